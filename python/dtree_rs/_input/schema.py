"""What a model knows about its features, and the encoding of new rows by it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from types import NoneType
from typing import Any

import numpy as np

from .checks import is_whole
from .column import EXACT_INTEGERS, TIME_KINDS
from .feature import NUMBER, NUMERIC, Feature
from .single_row import read_single_row
from .table import ENGINE_TYPES, Table, select
from .types import Array, Encoded

_BOOLEAN = Feature("boolean")
_PLAIN_VALUES = frozenset((float, int, bool, NoneType))


@dataclass(frozen=True)
class Schema:
    n_features: int
    names: tuple[str, ...] | None = None
    special: Mapping[int, Feature] = field(default_factory=dict)
    """The features that are not plain numbers."""
    incomplete: frozenset[int] = frozenset()
    """The features that had missing values in training."""
    unseen_is_missing: bool = True
    """Whether a level that training did not have is encoded as missing, or else as -1."""

    def feature(self, index: int) -> Feature:
        return self.special.get(index, NUMBER)

    def name(self, index: int) -> str:
        return f"feature_{index}" if self.names is None else self.names[index]

    def index_of(self, feature: Any) -> int:
        """The feature with this name or index. A whole number is an index, unless it is too large for one."""
        if is_whole(feature) and not isinstance(feature, bool) and 0 <= feature < self.n_features:
            return int(feature)
        names = [self.name(index) for index in range(self.n_features)]
        if str(feature) in names:
            return names.index(str(feature))
        close = "".join(f" Did you mean {name!r}?" for name in get_close_matches(str(feature), names, 1))
        raise ValueError(
            f"There is no feature {feature!r}; give a name, or an index below {self.n_features}.{close}"
        )

    def n_levels(self) -> list[int | None]:
        """For the engine: each categorical feature's number of levels, or nothing if all are numbers."""
        features = map(self.feature, range(self.n_features if self.special else 0))
        return [len(one.codes) if one.is_categorical else None for one in features]

    def encode(self, data: Any, owner: str = "Model") -> Encoded:
        """New rows, with their columns matched by name or else by position."""
        if (
            type(data) is np.ndarray
            and not self.special
            and data.ndim == 2
            and data.shape[1] == self.n_features
            and data.dtype in ENGINE_TYPES
            and data.flags.aligned
        ):
            return data
        if (values := self._read_row(data)) is not None and (row := self._encode_row(values)) is not None:
            return row
        table = Table(data if self.names is None else select(data, self.names))
        places = self._find_columns(table, owner)
        plain = all(feature == _BOOLEAN for feature in self.special.values())
        if plain and places is None and (numbers := table.numbers(booleans=True)) is not None:
            return numbers
        unseen = np.nan if self.unseen_is_missing else -1.0
        return stack(
            [
                self.feature(index).encode(table.column(place), table.label(place), unseen)
                for index, place in enumerate(range(self.n_features) if places is None else places)
            ]
        )

    def _find_columns(self, table: Table, owner: str) -> list[int] | None:
        """Each feature's place in the table, or None if that is its own."""
        if self.names is None or table.names is None or table.names == self.names:
            if table.n_columns != self.n_features:
                raise ValueError(
                    f"X has {table.n_columns} features, but {owner} is expecting "
                    f"{self.n_features} features as input."
                )
            return None
        places = {name: place for place, name in enumerate(table.names)}
        if absent := [name for name in self.names if name not in places]:
            raise ValueError(
                f"X lacks {len(absent)} of the columns that {owner} was fitted on: {absent[:10]}."
            )
        return [places[name] for name in self.names]

    def _read_row(self, data: Any) -> list[Any] | None:
        """Each feature's value, if `data` is one row that plainly has them all."""
        if not self.names:
            return None
        if type(data) is dict:
            try:
                return [data[name] for name in self.names]
            except KeyError:
                return None
        return None if self._row_names is None else read_single_row(data, self._row_names)

    @cached_property
    def _row_names(self) -> list[str] | None:
        """The columns of a table whose one row can go the short way, or None if none can."""
        names = list(self.names or ())
        has_times = any(feature.kind in TIME_KINDS for feature in self.special.values())
        return None if has_times or len(set(names)) < len(names) else names

    def _encode_row(self, values: list[Any]) -> Array | None:
        """The short way for one row of floats, small integers and known levels; None for any other."""
        for index, feature in self.special.items():
            if feature.levels is None and feature.kind in NUMERIC:
                continue
            value = values[index]
            if type(value) in (str, int) and value in feature.codes:
                values[index] = feature.codes[value]
            elif value is not None:
                return None
        types = set(map(type, values))
        if not types <= _PLAIN_VALUES:
            return None
        if int in types and max([abs(value) for value in values if type(value) is int]) > EXACT_INTEGERS:
            return None
        # NumPy reads None as NaN.
        return np.array([values], np.float64)


def stack(columns: list[Array]) -> Array:
    """Columns side by side, as float32 only if that holds them all exactly."""
    narrow = all(np.can_cast(column.dtype, np.float32) for column in columns)
    matrix = np.empty((len(columns[0]), len(columns)), np.float32 if narrow else np.float64, order="F")
    for index, column in enumerate(columns):
        matrix[:, index] = column
    return matrix
