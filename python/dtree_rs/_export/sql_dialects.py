"""Names, values and conditions in each dialect of SQL."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._conditions import Bound, Condition
from .._input.column import TIME_KINDS


@dataclass(frozen=True)
class Dialect:
    name: str
    quote: str = '"'
    number: str = "{}"
    """A numeric column as a double in which NaN, if the engine has it, is NULL."""
    folds_case: bool = False
    """Whether quoted names that differ only in case are the same."""

    def refuse(self, what: str) -> ValueError:
        return ValueError(f"SQL in the {self.name} dialect cannot express {what}.")

    def identifier(self, name: str) -> str:
        # Spark replaces ${...} before it parses a query.
        if "\0" in name or not name or (self.name == "spark" and "${" in name):
            raise self.refuse(f"the column name {name!r}")
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def literal(self, value: Any) -> str:
        if isinstance(value, bool | int):
            return str(value).upper()
        if isinstance(value, float):
            # An exponent makes it a double; without one it would be a decimal.
            return repr(value) if "e" in repr(value) else f"{value!r}e0"
        text = str(value)
        if "\0" in text:
            raise self.refuse(f"the text {text!r}")
        if self.name == "spark":
            return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"
        return "'" + text.replace("'", "''") + "'"

    def condition(self, condition: Condition) -> str:
        """An expression that is true for the values that meet it, and false or NULL for all others."""
        column, kind = self.identifier(condition.name), condition.about.kind
        if kind == "number" and not any(
            type(level) is int and abs(level) > 2**53 for level in condition.levels
        ):
            column = self.number.format(column)
        elif kind in TIME_KINDS and self.name == "sqlite":
            if kind == "duration":
                raise self.refuse(f"the durations of {condition.name!r}")
            column = f"strftime('%Y-%m-%d %H:%M:%f', {column})"
        tests = []
        if condition.about.levels is not None:
            levels = [
                self._time(Bound(level), condition) if kind in TIME_KINDS else self.literal(level)
                for level in condition.levels
            ]
            if levels:
                tests.append(f"{column} {'NOT IN' if condition.negated else 'IN'} ({', '.join(levels)})")
            elif condition.negated:
                tests.append(f"{column} IS NOT NULL")
        elif condition.low.value < condition.high.value:
            is_low = math.isfinite(condition.low.value)
            bound = condition.low if is_low else condition.high
            if bound.value == math.inf:
                tests.append(f"{column} IS NOT NULL")
            elif kind == "boolean":
                tests.append(f"{column} = {self.literal(is_low)}")
            else:
                limit = self._time(bound, condition) if kind in TIME_KINDS else self.literal(bound.value)
                tests.append(f"{column} {'>' if is_low else '<='} {limit}")
        tests += [f"{column} IS NULL"] * condition.missing
        return f"({' OR '.join(tests)})" if len(tests) > 1 else tests[0] if tests else "1 = 0"

    def _time(self, bound: Bound, condition: Condition) -> str:
        unit, size = ("ms", 1000) if self.name == "sqlite" else ("us", 1)
        ticks = int(bound.value // size)
        if (
            bound.value if math.isnan(bound.below) and condition.about.levels else bound.below
        ) > ticks * size or (bound.above < (ticks + 1) * size):
            raise self.refuse(f"a split of {condition.name!r} that is finer than its times")
        if condition.about.kind == "duration":
            seconds = f"{'-' * (ticks < 0)}{abs(ticks) // 10**6}.{abs(ticks) % 10**6:06}"
            return (
                f"INTERVAL '{seconds}' SECOND" if self.name == "ansi" else f"INTERVAL '{ticks} microseconds'"
            )
        text = str(np.datetime64(ticks, unit)).replace("T", " ")  # type: ignore[call-overload]
        if self.name == "sqlite":
            return f"'{text}'"
        if condition.about.kind == "datetime":
            return f"TIMESTAMP '{text}'"
        return f"TIMESTAMP{' WITH TIME ZONE' * (self.name != 'spark')} '{text}+00:00'"


_WITHOUT_NAN = "NULLIF(CAST({{}} AS {0}), CAST('NaN' AS {0}))"
DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect("ansi"),
        # SQLite reads an unknown name in double quotes as a string, which would hide a missing column.
        Dialect("sqlite", "`", folds_case=True),
        Dialect("duckdb", number=_WITHOUT_NAN.format("DOUBLE"), folds_case=True),
        Dialect("postgres", number=_WITHOUT_NAN.format("DOUBLE PRECISION")),
        Dialect("spark", "`", _WITHOUT_NAN.format("DOUBLE"), folds_case=True),
    )
}
