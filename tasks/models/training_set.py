"""What a model is given to learn from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int32]
Offsets = NDArray[np.int64]
Columns = Mapping[str, NDArray[Any]]


class Rows(NamedTuple):
    """A sparse matrix by row, as a tuple so that kernels take it whole."""

    indptr: Offsets  # row r is indptr[r]:indptr[r + 1] of the other two
    indices: Indices  # in a training set, ascending within a row
    values: Floats


@dataclass(frozen=True)
class Statistic:
    """A table that `sql/statistics/<name>.sql` computes from the training rows.

    The file reads `train`, its `parameters` as `$name`, and its `inputs` by their names. Its
    columns are numbers, with no nulls.
    """

    name: str
    parameters: tuple[tuple[str, float], ...] = ()
    inputs: tuple["Statistic", ...] = ()


# Columns item_idx, other_item_idx, users (all int32): each pair once, smaller index first,
# in no fixed order. In a large catalogue only pairs of the most rated items are counted.
COOCCURRENCE = Statistic("cooccurrence")


class Shape(NamedTuple):
    """The size of a training set."""

    users: int
    items: int
    ratings: int


@dataclass(frozen=True)
class TrainingSet:
    """Deduplicated training rows. Positions follow the sorted ids, and each has a rating."""

    shape: Shape
    by_user: Rows  # users x items; the values are ratings, all 1 when the source has none
    # Days before the newest training row, aligned with `by_user`; None without times.
    # A row with no believable time is as old as the oldest.
    age_days: Floats | None
    scale: tuple[float, float]  # lowest and highest rating
    statistic: Callable[[Statistic], Columns]  # only those that the model declared
    seed: int
    newest_day: float = 0.0  # time of the newest row, in days since 1970


class Pairs(NamedTuple):
    """User and item positions to predict; -1 marks an id that training never saw."""

    user_idx: Indices
    item_idx: Indices
    age_days: Floats | None = None  # on the training set's clock, so negative after it
