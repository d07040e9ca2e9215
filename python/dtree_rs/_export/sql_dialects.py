"""Names, values, conditions and the choice of a class in each dialect of SQL."""

import math
import re
import sys
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from .._input.column import EXACT_INTEGERS, TIME_KINDS
from .._model.conditions import Condition
from .._model.display import Bound, show_label

_ESCAPE = re.compile(r"\\x([89a-f][0-9a-f])")


class Dialect:
    """Standard SQL. Each engine's class overrides what it reads differently."""

    name = "ansi"
    quote = '"'
    folds_case = False
    """Whether quoted names that differ only in case are the same."""
    time_unit, microseconds = "us", 1
    """The finest unit of its times, and the size of that."""
    least, greatest = "LEAST", "GREATEST"
    first_row = "FETCH FIRST 1 ROW ONLY"

    def refuse(self, what: str) -> ValueError:
        return ValueError(f"SQL in the {self.name} dialect cannot express {what}.")

    def identifier(self, name: str) -> str:
        if "\0" in name or not name:
            raise self.refuse(f"the column name {name!r}")
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def literal(self, value: Any) -> str:
        if isinstance(value, bool | int | Decimal):
            return str(value).upper()
        if isinstance(value, float):
            # An exponent makes it a double; without one it would be a decimal.
            return repr(value) if "e" in repr(value) else f"{value!r}e0"
        text = show_label(value)
        if "\0" in text:
            raise self.refuse(f"the text {text!r}")
        return self.string(text)

    def string(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def double(self, expression: str) -> str:
        """An expression of float literals, which some engines would take for a decimal."""
        return f"CAST({expression} AS DOUBLE PRECISION)"

    def number(self, column: str) -> str:
        """A numeric column with the value that the engine's driver gives."""
        return column

    def without_nan(self, number: str) -> str:
        """A number, or NULL for NaN. Engines that have NaN take it to be above every other value."""
        return f"CASE WHEN {number} <= {sys.float_info.max!r} THEN {number} END"

    def text(self, column: str) -> str:
        """A column of text or bytes, in a form that compares exactly."""
        return column

    def text_or_bytes(self, column: str) -> str:
        """The same, where the bytes may not be UTF-8."""
        return self.text(column)

    def bytes_literals(self, levels: list[bytes]) -> list[str]:
        """What else that column must be compared with, if the engine does not read \\x escapes as bytes."""
        return []

    def time(self, column: str, kind: str) -> str:
        """A column of dates, times or durations, in the form of `time_literal`."""
        return column

    def time_literal(self, ticks: int, kind: str) -> str:
        if kind == "duration":
            return f"INTERVAL '{_seconds(ticks)}' SECOND"
        if kind == "datetime":
            return f"TIMESTAMP '{self._clock(ticks)}'"
        return f"TIMESTAMP WITH TIME ZONE '{self._clock(ticks)}+00:00'"

    def _clock(self, ticks: int) -> str:
        return str(np.datetime64(ticks, self.time_unit)).replace("T", " ")  # type: ignore[call-overload]

    def condition(self, condition: Condition) -> str:
        """An expression that is true for the values that meet it, and false or NULL for all others."""
        value = known = self.identifier(condition.name)
        kind, levels = condition.about.kind, condition.levels
        if kind == "number" and not any(type(one) is int and abs(one) > EXACT_INTEGERS for one in levels):
            value = self.number(value)
            known = self.without_nan(value)
        elif kind in TIME_KINDS:
            value = known = self.time(value, kind)
        elif kind == "text" and all(type(level) is str for level in levels):
            value = self.text_or_bytes(value) if _undecoded(levels) else self.text(value)
        if condition.about.levels is not None:
            test = self._levels_test(condition, known if condition.negated and kind == "number" else value)
        else:
            test = self._range_test(condition, value, known)
        tests = [test] * bool(test) + [f"{known} IS NULL"] * condition.missing
        return f"({' OR '.join(tests)})" if len(tests) > 1 else tests[0] if tests else "1 = 0"

    def _levels_test(self, condition: Condition, value: str) -> str:
        is_time = condition.about.kind in TIME_KINDS
        levels = [
            self._time(Bound(one, one), condition) if is_time else self.literal(one)
            for one in condition.levels
        ]
        levels += self.bytes_literals(_undecoded(condition.levels))
        if levels:
            return f"{value} {'NOT IN' if condition.negated else 'IN'} ({', '.join(levels)})"
        return f"{value} IS NOT NULL" if condition.negated else ""

    def _range_test(self, condition: Condition, value: str, known: str) -> str:
        if condition.low.value >= condition.high.value:
            return ""
        is_low = math.isfinite(condition.low.value)
        bound = condition.low if is_low else condition.high
        if bound.value == math.inf:
            return f"{known} IS NOT NULL"
        if condition.about.kind == "boolean":
            return f"{value} = {self.literal(is_low)}"
        limit = (
            self._time(bound, condition) if condition.about.kind in TIME_KINDS else self.literal(bound.value)
        )
        return f"{known} > {limit}" if is_low else f"{value} <= {limit}"

    def _time(self, bound: Bound, condition: Condition) -> str:
        ticks = int(bound.value // self.microseconds)
        if bound.below > ticks * self.microseconds or bound.above < (ticks + 1) * self.microseconds:
            raise self.refuse(f"a split of {condition.name!r} that is finer than its times")
        if condition.about.kind == "duration" and not self.has_duration(ticks):
            raise self.refuse(f"the durations of {condition.name!r}")
        return self.time_literal(ticks, condition.about.kind)

    def has_duration(self, ticks: int) -> bool:
        return True

    def best_label(self, labels: list[str], index: str, score: str) -> str:
        """The first label with the highest `score`, which reads a label's place from the variable `index`.

        Any name that starts with `index` is free to use.
        """
        places = ", ".join(f"({place})" for place in range(len(labels)))
        return (
            f"(WITH {index}_places ({index}) AS (VALUES {places})\n"
            f"SELECT {switch(index, labels)}\n"
            f"FROM (SELECT {index}, {score} AS {index}_score FROM {index}_places) AS {index}_scores\n"
            f"ORDER BY {index}_score DESC, {index} {self.first_row})"
        )


def switch(index: str, options: list[str]) -> str:
    """The option at the place that the variable `index` holds."""
    clauses = " ".join(f"WHEN {place} THEN {option}" for place, option in enumerate(options))
    return f"CASE {index} {clauses} END"


def _undecoded(levels: Iterable[Any]) -> list[bytes]:
    """The bytes that some levels may stand for. A level holds a byte that is not UTF-8 as an escape."""
    escaped = [level for level in levels if type(level) is str and _ESCAPE.search(level)]
    as_surrogates = [_ESCAPE.sub(lambda found: chr(0xDC00 + int(found[1], 16)), level) for level in escaped]
    candidates = [level.encode(errors="surrogateescape") for level in as_surrogates]
    return [raw for raw, level in zip(candidates, escaped, strict=True) if show_label(raw) == level]


def _seconds(microseconds: int) -> str:
    return f"{Decimal(microseconds).scaleb(-6):f}"


class SQLite(Dialect):
    # It reads an unknown name in double quotes as a string, which would hide a missing column.
    name, quote, folds_case = "sqlite", "`", True
    time_unit, microseconds = "ms", 1000
    least, greatest = "MIN", "MAX"
    first_row = "LIMIT 1"

    def double(self, expression: str) -> str:
        return expression

    def without_nan(self, number: str) -> str:
        return number

    def text(self, column: str) -> str:
        return f"CAST({column} AS TEXT) COLLATE BINARY"

    def bytes_literals(self, levels: list[bytes]) -> list[str]:
        return [f"CAST(X'{level.hex()}' AS TEXT)" for level in levels]

    def time(self, column: str, kind: str) -> str:
        return f"strftime('%Y-%m-%d %H:%M:%f', {column})"

    def time_literal(self, ticks: int, kind: str) -> str:
        return f"'{self._clock(ticks)}'"

    def has_duration(self, ticks: int) -> bool:
        return False


class _HasDoubles(Dialect):
    def double(self, expression: str) -> str:
        return expression

    def number(self, column: str) -> str:
        return f"CAST({column} AS DOUBLE)"

    def without_nan(self, number: str) -> str:
        return f"NULLIF({number}, CAST('NaN' AS DOUBLE))"


class DuckDB(_HasDoubles):
    name, folds_case = "duckdb", True

    def time(self, column: str, kind: str) -> str:
        return f"epoch_us({column})" if kind == "duration" else column

    def time_literal(self, ticks: int, kind: str) -> str:
        return str(ticks) if kind == "duration" else super().time_literal(ticks, kind)

    def best_label(self, labels: list[str], index: str, score: str) -> str:
        # In a correlated subquery, DuckDB 2.0 gives wrong answers for long IN lists.
        candidates = f"[{{'loss': -{score}, 'place': {index}}} FOR {index} IN range({len(labels)})]"
        return switch(f"struct_extract(list_min({candidates}), 'place')", labels)


class Spark(_HasDoubles):
    name, quote, folds_case = "spark", "`", True

    def identifier(self, name: str) -> str:
        # Spark replaces ${...} before it parses a query.
        if "${" in name:
            raise self.refuse(f"the column name {name!r}")
        return super().identifier(name)

    def string(self, text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"

    def bytes_literals(self, levels: list[bytes]) -> list[str]:
        return [f"CAST(X'{level.hex()}' AS STRING)" for level in levels]

    def time_literal(self, ticks: int, kind: str) -> str:
        return super().time_literal(ticks, kind).replace(" WITH TIME ZONE", "")

    def best_label(self, labels: list[str], index: str, score: str) -> str:
        # Spark allows correlated subqueries in few places. Structs compare field by field.
        candidate = f"named_struct('loss', -{score}, 'place', {index})"
        candidates = f"transform(sequence(0, {len(labels) - 1}), {index} -> {candidate})"
        return f"element_at(array({', '.join(labels)}), array_min({candidates}).place + 1)"


class Postgres(Dialect):
    name = "postgres"

    def string(self, text: str) -> str:
        # An escape string means the same whatever standard_conforming_strings is.
        return "E" + super().string(text.replace("\\", "\\\\")) if "\\" in text else super().string(text)

    def number(self, column: str) -> str:
        # Drivers read a REAL from its text, as 0.2, where a plain cast would give 0.20000000298.
        return self.double(f"CAST({column} AS TEXT)")

    def without_nan(self, number: str) -> str:
        return f"NULLIF({number}, 'NaN')"

    def time(self, column: str, kind: str) -> str:
        return f"EXTRACT(EPOCH FROM {column})" if kind == "duration" else column

    def time_literal(self, ticks: int, kind: str) -> str:
        return _seconds(ticks) if kind == "duration" else super().time_literal(ticks, kind)


class MySQL(Dialect):
    name, quote, folds_case = "mysql", "`", True

    def string(self, text: str) -> str:
        # What a backslash means depends on sql_mode, so none is written.
        parts = list(map(super().string, text.split("\\")))
        return parts[0] if len(parts) == 1 else f"CONCAT({', CHAR(92 USING ascii), '.join(parts)})"

    def double(self, expression: str) -> str:
        return expression

    def number(self, column: str) -> str:
        # Drivers read a FLOAT from its text.
        return f"(CAST({column} AS CHAR) + 0e0)"

    def without_nan(self, number: str) -> str:
        return number

    def text(self, column: str) -> str:
        # The usual collations ignore case, accents and trailing spaces.
        return f"CAST(CAST({column} AS CHAR) AS BINARY)"

    def text_or_bytes(self, column: str) -> str:
        return f"IF(CHARSET({column}) = 'binary', CAST({column} AS BINARY), {self.text(column)})"

    def bytes_literals(self, levels: list[bytes]) -> list[str]:
        return [f"X'{level.hex()}'" for level in levels]

    def time(self, column: str, kind: str) -> str:
        return f"UNIX_TIMESTAMP({column})" if kind == "zoned datetime" else column

    def time_literal(self, ticks: int, kind: str) -> str:
        if kind == "duration":
            minutes, rest = divmod(abs(ticks), 60 * 10**6)
            return f"TIME '{'-' * (ticks < 0)}{minutes // 60}:{minutes % 60}:{_seconds(rest)}'"
        return _seconds(ticks) if kind == "zoned datetime" else super().time_literal(ticks, kind)

    def has_duration(self, ticks: int) -> bool:
        return abs(ticks) < 838 * 3600 * 10**6

    def best_label(self, labels: list[str], index: str, score: str) -> str:
        # In MariaDB a derived table cannot read the outer row, but ORDER BY can. RAND() turns off its
        # subquery cache, which would give "LYON" the answer for "Lyon" under the usual collations.
        places = " UNION ALL ".join(f"SELECT {place} AS {index}" for place in range(len(labels)))
        return (
            f"(SELECT {switch(index, labels)}\n"
            f"FROM ({places}) AS {index}_places WHERE RAND() >= 0\n"
            f"ORDER BY {score} DESC, {index} LIMIT 1)"
        )


DIALECTS = {kind.name: kind() for kind in (Dialect, SQLite, DuckDB, Postgres, MySQL, Spark)}
