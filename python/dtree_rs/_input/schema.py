"""What a model knows about its features, and the encoding of new rows by it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .column import EXACT_INTEGERS
from .feature import NUMBER, NUMERIC, Feature
from .table import ENGINE_TYPES, Table, select
from .types import Array, Encoded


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
        if type(data) is dict and (row := self._encode_row(data)) is not None:
            return row
        table = Table(data if self.names is None else select(data, self.names))
        places = self._find_columns(table, owner)
        plain = all(feature == Feature("boolean") for feature in self.special.values())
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

    def _encode_row(self, row: dict[Any, Any]) -> Array | None:
        """The short way for one row of floats, small integers and known levels; None for any other."""
        values = []
        for index, name in enumerate(self.names or ()):
            value, feature = row.get(name, row), self.special.get(index, NUMBER)
            if feature.levels is not None and type(value) in (str, int) and value in feature.codes:
                value = feature.codes[value]
            elif value is None:
                value = np.nan
            elif (
                feature.levels is not None
                or feature.kind not in NUMERIC
                or not (type(value) is float or (type(value) in (int, bool) and abs(value) <= EXACT_INTEGERS))
            ):
                return None
            values.append(value)
        return np.array([values], np.float64) if values else None


def stack(columns: list[Array]) -> Array:
    """Columns side by side, as float32 only if that holds them all exactly."""
    narrow = all(np.can_cast(column.dtype, np.float32) for column in columns)
    matrix = np.empty((len(columns[0]), len(columns)), np.float32 if narrow else np.float64, order="F")
    for index, column in enumerate(columns):
        matrix[:, index] = column
    return matrix
