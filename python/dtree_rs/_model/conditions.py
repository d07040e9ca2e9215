"""What a branch asks of a row. Every export renders this one description."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from .._input.feature import Feature
from .._input.schema import Schema
from .display import Bound, show_levels, show_number_threshold, show_threshold

SPREAD = -1
"""In place of a branch: the row goes down all of them in part."""
STAY = -2
"""In place of a branch: the row gets this node's own answer."""


NO_LOW, NO_HIGH = Bound(-math.inf), Bound(math.inf)


@dataclass(frozen=True, slots=True)
class Condition:
    """The values of one feature that take a branch, or a series of branches.

    A number must lie in `(low, high]`. A level's code must be in `codes`, or with `negated` must not
    be. Ordered levels are given both ways.
    """

    feature: int
    name: str
    about: Feature
    missing: bool
    """Whether a missing value meets it."""
    low: Bound = NO_LOW
    high: Bound = NO_HIGH
    codes: frozenset[int] = frozenset()
    negated: bool = False
    spread: bool = False
    """Whether a missing value meets it in part."""

    def __and__(self, other: Self) -> Self:
        if self.negated and other.negated:
            codes = self.codes | other.codes
        elif self.negated or other.negated:
            codes = other.codes - self.codes if self.negated else self.codes - other.codes
        else:
            codes = self.codes & other.codes
        low, high = max(self.low, other.low, key=_value), min(self.high, other.high, key=_value)
        missing, negated = self.missing and other.missing, self.negated and other.negated
        return type(self)(
            self.feature, self.name, self.about, missing, low, high, codes, negated, self.spread
        )

    @property
    def levels(self) -> list[Any]:
        """The levels that `codes` stand for."""
        return [(self.about.levels or ())[code] for code in sorted(self.codes)]

    def describe(
        self,
        *,
        exact: bool = False,
        decimals: int | None = None,
        mention_missing: bool = True,
        max_length: int | None = None,
        row: float = math.nan,
    ) -> str:
        """Words such as `30 < age <= 45 or missing`.

        Thresholds are short unless `exact`, but stay on the same side of a `row`'s value. A list of levels
        is cut short at about `max_length` characters.
        """
        if self.about.levels is not None:
            test, takes_any = self._levels_test(max_length), self.negated
        else:
            takes_any = self.low.value < self.high.value
            test = self._range_test(exact, decimals, row) if takes_any else None
        if test is None:
            if takes_any:
                return f"{self.name} is {'anything' if self.missing else 'not missing'}"
            return f"{self.name} is {'missing' if self.missing else 'impossible'}"
        return _with_missing(test, self.missing, self.spread) if mention_missing else test

    def _levels_test(self, max_length: int | None) -> str | None:
        levels = show_levels(self.levels, self.about, max_length)
        if len(self.codes) == 1:
            return f"{self.name} {'!=' if self.negated else '=='} {levels}"
        return f"{self.name} {'not in' if self.negated else 'in'} {{{levels}}}" if self.codes else None

    def _range_test(self, exact: bool, decimals: int | None, row: float) -> str | None:
        def show(bound: Bound) -> str:
            return show_threshold(Bound(bound.value) if exact else bound, self.about, decimals, row)

        has_low, has_high = math.isfinite(self.low.value), math.isfinite(self.high.value)
        if has_low and has_high:
            return f"{show(self.low)} < {self.name} <= {show(self.high)}"
        if not has_low and not has_high:
            return None
        if self.about.kind == "boolean":
            return f"{self.name} == {has_low}"
        return _above(self.name, show(self.low)) if has_low else _up_to(self.name, show(self.high))

    def __str__(self) -> str:
        return self.describe()


def _value(bound: Bound) -> float:
    return bound.value


def _up_to(name: str, threshold: str) -> str:
    return f"{name} <= {threshold}"


def _above(name: str, threshold: str) -> str:
    return f"{name} > {threshold}"


def _with_missing(test: str, missing: bool, spread: bool) -> str:
    if missing:
        return f"{test} or missing"
    return f"{test} or partly if missing" if spread else test


def describe_number_split(
    name: str, threshold: float, below: float, above: float, missing: int | None, decimals: int | None
) -> tuple[str, str]:
    """What `Condition.describe` gives for the two branches of a finite threshold on a plain number.

    `missing` is the branch of missing values, or None to leave them unmentioned.
    """
    shown = show_number_threshold(threshold, below, above, decimals)
    left, right = _up_to(name, shown), _above(name, shown)
    if missing is None:
        return left, right
    spread = missing == SPREAD
    return _with_missing(left, missing == 0, spread), _with_missing(right, missing == 1, spread)


class Test(NamedTuple):
    """One node's split."""

    feature: int
    threshold: float
    below: float
    above: float
    n_branches: int
    missing: int
    unlisted: int
    levels: Sequence[tuple[int, int]]
    """Codes, each with its branch."""

    def _codes(self, about: Feature) -> list[list[int]]:
        if about.ordered:
            codes = list(range(len(about.levels or ())))
            n_left = len(codes) if self.threshold == math.inf else math.floor(self.threshold) + 1
            return [codes[:n_left], codes[n_left:]]
        branches: list[list[int]] = [[] for _ in range(self.n_branches)]
        for code, branch in self.levels:
            branches[branch].append(code)
        if about.is_categorical and not math.isnan(self.below):
            # Boosting's cut of an order of all levels lists only one side.
            listed = {code for code, _ in self.levels}
            branches[self.unlisted] = sorted(set(about.codes.values()) - listed)
        return branches

    def categories(self, schema: Schema) -> list[list[Any]] | None:
        """The levels that are listed for each branch, or None if the feature has none."""
        about = schema.feature(self.feature)
        return (
            None
            if about.levels is None
            else [[about.levels[code] for code in codes] for codes in self._codes(about)]
        )

    def conditions(self, schema: Schema) -> list[Condition]:
        """One for each branch."""
        about = schema.feature(self.feature)
        subject, spread = (self.feature, schema.name(self.feature), about), self.missing == SPREAD
        bounds, codes, rest = (
            [(NO_LOW, NO_HIGH)] * self.n_branches,
            [frozenset[int]()] * self.n_branches,
            STAY,
        )
        if not about.is_categorical:
            bound = Bound(self.threshold, self.below, self.above)
            bounds = [(NO_LOW, bound), (bound, NO_HIGH)]
        if about.levels is not None:
            # A level that the ordered type did not declare is encoded as missing.
            codes, rest = (
                list(map(frozenset, self._codes(about))),
                self.missing if about.ordered else self.unlisted,
            )
        if rest >= 0:
            codes[rest] = frozenset[int]().union(*codes[:rest], *codes[rest + 1 :])
            if spread:
                codes[rest], rest = frozenset(about.codes.values()) - codes[rest], STAY
        return [
            Condition(
                *subject, branch == self.missing, *bounds[branch], codes[branch], branch == rest, spread
            )
            for branch in range(self.n_branches)
        ]

    def leftover(self, schema: Schema) -> Condition | None:
        """The values that take no single branch: they are spread, or get the node's own answer."""
        about = schema.feature(self.feature)
        strangers = about.is_categorical and (self.missing == SPREAD or self.unlisted == STAY)
        if self.missing >= 0 and not strangers:
            return None
        codes = frozenset(about.codes.values() if strangers else ())
        return Condition(
            self.feature,
            schema.name(self.feature),
            about,
            self.missing < 0,
            NO_HIGH,
            NO_HIGH,
            codes,
            strangers,
        )
