"""Picking the largest of some values without sorting them."""

import numpy as np

from nightreel.tasks.models.kernels.neighbors import add_product, scratch
from nightreel.tasks.models.kernels.parallel import bare_kernel
from nightreel.tasks.models.kernels.sparse import (
    count_tokens,
    entries,
    keep_entries,
    scale_rows,
    transpose,
)
from nightreel.tasks.models.training_set import Floats, Indices, Offsets, Rows

_TINY = 1e-15  # the product of two smaller values could round to 0


@bare_kernel
def largest(values: Floats, count: int, out: Indices) -> int:
    """Write to `out` where the `count` largest values are, and return how many there were.

    Negative values are left out. Ties go to the earlier one, and `out` is in ascending order.
    """
    # Floats that are not negative are ordered as their bits are. Bisecting on those takes a few
    # passes that the processor vectorises, which is several times faster than a heap.
    bits = values.view(np.int32)
    low, high, above = 0, 2**31 - 1, 0  # fewer than `count`, namely `above`, reach `high`
    while len(bits) > count and low + 1 < high:
        middle, reaching = np.int32((low + high) // 2), np.int32(0)
        for position in range(len(bits)):
            reaching = np.int32(reaching + np.int32(bits[position] >= middle))
        if reaching > count:
            low = int(middle)
        else:
            high, above = int(middle), int(reaching)
            if reaching == count:
                break
    found, ties = 0, count - above
    for position in range(len(bits)):
        if bits[position] >= low:
            if bits[position] < high:
                if not ties:
                    continue
                ties -= 1
            out[found] = position
            found += 1
    return found


def strongest(rows: Rows, count: int) -> Rows:
    """Each row's `count` largest entries among those that are positive."""
    out = _room_for(np.minimum(np.diff(rows.indptr), count))
    _copy_largest(rows, count, out)
    out = _trimmed(out)
    return out if (is_positive := out.values > _TINY).all() else keep_entries(out, is_positive)


def strongest_products(left: Rows, right: Rows, scale: Floats, count: int) -> Rows:
    """The `count` largest of each row of left x right, whose columns are multiplied by `scale`.

    Every entry of both must be positive, since a sum of 0 marks a column as untouched.
    """
    out = _room_for(np.full(len(left.indptr) - 1, count))
    _multiply(left, right, scale, count, out, *scratch(len(scale)))
    return _trimmed(out)


def best_postings(attributes: Rows, item_weight: Floats, most: int) -> Rows:
    """Tokens x items: each token's `most` items of the highest token weight times `item_weight`."""
    return strongest(transpose(scale_rows(attributes, item_weight), count_tokens(attributes)), most)


def _room_for(lengths: Offsets) -> Rows:
    size = lengths.sum()
    return Rows(np.r_[0, lengths.cumsum()], np.empty(size, np.int32), np.empty(size, np.float32))


def _trimmed(rows: Rows) -> Rows:
    return Rows(rows.indptr, rows.indices[: rows.indptr[-1]], rows.values[: rows.indptr[-1]])


@bare_kernel
def _copy_largest(rows: Rows, count: int, out: Rows) -> None:
    for row in range(len(rows.indptr) - 1):
        own = slice(rows.indptr[row], rows.indptr[row + 1])
        _append_largest(rows.indices[own], rows.values[own], count, out, row)


@bare_kernel
def _multiply(
    left: Rows,
    right: Rows,
    scale: Floats,
    count: int,
    out: Rows,
    totals: Floats,
    touched: Indices,
    values: Floats,
) -> None:
    for row in range(len(left.indptr) - 1):
        columns = touched[: add_product(left, right, row, totals, touched)]
        for position, column in enumerate(columns):
            values[position], totals[column] = totals[column] * scale[column], 0
        _append_largest(columns, values[: len(columns)], count, out, row)


@bare_kernel
def _append_largest(columns: Indices, values: Floats, count: int, out: Rows, row: int) -> None:
    start = out.indptr[row]
    out.indptr[row + 1] = start + largest(values, count, out.indices[start:])
    for entry in entries(out, row):
        position = out.indices[entry]
        out.indices[entry], out.values[entry] = columns[position], values[position]
