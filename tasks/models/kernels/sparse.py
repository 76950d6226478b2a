"""Sparse matrices by row: transposing, counting and selecting."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nightreel.tasks.models.kernels.parallel import inlined
from nightreel.tasks.models.training_set import Flags, Floats, Indices, Offsets, Rows, TrainingSet


def to_scipy(rows: Rows, n_columns: int) -> csr_array:
    """The same matrix for SciPy, sharing its indices and values."""
    # SciPy would widen the indices to match 64-bit offsets.
    indptr = rows.indptr.astype(np.int32) if len(rows.indices) < 2**31 else rows.indptr
    return csr_array((rows.values, rows.indices, indptr), shape=(len(indptr) - 1, n_columns))


def from_scipy(matrix: csr_array) -> Rows:
    indptr, indices = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False)
    return Rows(indptr, indices, matrix.data.astype(np.float32, copy=False))


def transpose(rows: Rows, n_columns: int) -> Rows:
    """The same matrix by column."""
    by_column = to_scipy(rows, n_columns).tocsc()
    return Rows(
        by_column.indptr.astype(np.int64),
        by_column.indices.astype(np.int32, copy=False),
        by_column.data,
    )


def take_rows(rows: Rows, chosen: Indices) -> Rows:
    """A matrix of the chosen rows."""
    starts = rows.indptr[chosen]
    lengths = rows.indptr[chosen + 1] - starts
    indptr = np.r_[0, np.cumsum(lengths)]
    taken = np.arange(indptr[-1]) + np.repeat(starts - indptr[:-1], lengths)
    return Rows(indptr, rows.indices[taken], rows.values[taken])


def listed_rows(idx: Indices, values: Floats) -> Rows:
    """The sparse matrix of some lists, in which -1 is padding. Each row keeps its order."""
    found = idx >= 0
    return Rows(np.r_[0, found.sum(axis=1).cumsum()], idx[found], values[found])


def stack(*matrices: Rows) -> Rows:
    """The rows of one matrix after those of another."""
    indptrs, indices, values = zip(*matrices, strict=True)
    lengths = np.concatenate([np.diff(indptr) for indptr in indptrs])
    return Rows(np.r_[0, lengths.cumsum()], np.concatenate(indices), np.concatenate(values))


def keep_entries(rows: Rows, keep: Flags) -> Rows:
    """The matrix without the entries whose flag is false."""
    taken = np.flatnonzero(keep)
    return Rows(np.searchsorted(taken, rows.indptr), rows.indices[taken], rows.values[taken])


def with_empty_rows(rows: Rows, count: int) -> Rows:
    """The matrix with empty rows added at its end, so that it has `count`."""
    return rows._replace(indptr=np.pad(rows.indptr, (0, count + 1 - len(rows.indptr)), "edge"))


def binary(rows: Rows) -> Rows:
    """The matrix with a 1 for each entry."""
    return rows._replace(values=np.ones_like(rows.values))


def positives(train: TrainingSet) -> Rows:
    """Users x items, with a 1 for each pair that is not negative. A row or column may be empty."""
    is_negative = train.pairs.is_negative
    return binary(keep_entries(train.by_user, ~is_negative) if is_negative.any() else train.by_user)


def scale_rows(rows: Rows, scale: Floats) -> Rows:
    """The matrix with each row multiplied by its own factor."""
    factors = np.repeat(scale.astype(np.float32), np.diff(rows.indptr))
    return rows._replace(values=rows.values * factors)


def column_counts(rows: Rows, n_columns: int) -> Offsets:
    """The number of entries in each column."""
    return np.bincount(rows.indices, minlength=n_columns)


def count_tokens(attributes: Rows) -> int:
    """The columns of items x tokens, which are at least one."""
    return int(attributes.indices.max(initial=0)) + 1


def in_rows(lists: Indices, row: NDArray[np.integer], item: Indices) -> Flags:
    """Which cells of `lists` are among the (row, item) pairs. An item of -1 matches nothing."""
    # A search, since `np.isin` is slow to hash keys like these.
    pairs = np.r_[np.sort((row.astype(np.int64) << 32) + item), -1]
    cells = (np.arange(len(lists))[:, None] << 32) + lists
    return (pairs[np.searchsorted(pairs[:-1], cells)] == cells) & (lists >= 0)


@inlined
def entries(rows: Rows, row: int) -> range:
    """For kernels: a row's positions, unsigned, so that no lookup tests for a negative one."""
    return range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1]))


def even_spans(indptr: Offsets, parts: int) -> list[tuple[int, int]]:
    """Up to `parts` (start, stop) ranges that cover the rows, with about as many entries each."""
    cuts = indptr.searchsorted(np.arange(1, parts) * indptr[-1] // parts)
    return list(pairwise(sorted({0, *cuts.tolist(), len(indptr) - 1})))
