"""The largest weights of EASE (Steck 2019), among the items with most recent activity.

The model `ease` reads plain counts from SQL. Here recent pairs and short histories count for more.
"""

import numpy as np

from nightreel.tasks.models.kernels.inverse import invert_upper, upper_rows
from nightreel.tasks.models.kernels.parallel import bare_kernel, in_parallel
from nightreel.tasks.models.kernels.selection import strongest
from nightreel.tasks.models.kernels.sparse import (
    entries,
    even_spans,
    keep_entries,
    stack,
    transpose,
)
from nightreel.tasks.models.training_set import Floats, Indices, Rows
from nightreel.tasks.rerank.signals.history import History

_MOST_ITEMS = 3_200
_COVERED_SHARE = 0.98  # of the recent activity
_FEWEST_USERS = 8  # of an item
_MOST_ITEMS_OF_USER = 500
_MOST_PRODUCTS = 10**9  # in the Gram matrix; beyond them, the users longest idle are left out
_HALF_LIFE = 0.3  # on the Clock
_REG = 40
_ROWS_PER_JOB = 256


def ease_links(history: History, items: int, count: int) -> Rows:
    """At most `count` for each item."""
    weights = history.recent_weights(_HALF_LIFE)
    kept = _kept_items(history, weights, items)
    if not len(kept):
        return Rows(np.zeros(items + 1, np.int64), kept, np.zeros(0, np.float32))
    gram = _gram(_weighted_pairs(history, weights, kept, items), len(kept))
    # A penalty that grows with an item's count acts as dropout does (Steck 2020).
    np.fill_diagonal(gram, _REG + 2 * gram.diagonal())
    invert_upper(gram)

    def link(start: int) -> Rows:
        block = upper_rows(gram, slice(start, start + _ROWS_PER_JOB)) / -gram.diagonal()
        np.fill_diagonal(block[:, start:], 0)
        indptr, cells = np.arange(len(block) + 1) * len(kept), np.arange(block.size, dtype=np.int32)
        best = strongest(Rows(indptr, cells, np.abs(block).ravel()), count)
        return Rows(best.indptr, kept[best.indices % len(kept)], block.ravel()[best.indices])

    links = stack(*in_parallel(link, range(0, len(kept), _ROWS_PER_JOB)))
    return links._replace(indptr=links.indptr[np.searchsorted(kept, np.arange(items + 1))])


def _kept_items(history: History, weights: Floats, items: int) -> Indices:
    """In ascending order. The inverse takes cubic time, so the least active items are left out."""
    activity = np.bincount(history.item_idx, weights, items)
    order = np.argsort(-activity, kind="stable")
    is_needed = activity[order].cumsum() - activity[order] < _COVERED_SHARE * activity.sum()
    has_evidence = np.bincount(history.item_idx, minlength=items)[order] >= _FEWEST_USERS
    return np.sort(order[is_needed & has_evidence][:_MOST_ITEMS]).astype(np.int32)


def _weighted_pairs(history: History, weights: Floats, kept: Indices, items: int) -> Rows:
    """Users x kept items."""
    lengths, position = history.lengths, np.full(items, -1, np.int32)
    position[kept] = np.arange(len(kept))
    by_idle_time = np.argsort(history.age[history.indptr[:-1]], kind="stable")
    products = np.cumsum(lengths[by_idle_time].clip(max=_MOST_ITEMS_OF_USER) ** 2)
    user_weight = (lengths / lengths.mean() + 1) ** -0.5
    user_weight[by_idle_time[products > _MOST_PRODUCTS]] = 0
    rows = Rows(
        history.indptr, position[history.item_idx], np.sqrt(weights * history.spread(user_weight))
    )
    return strongest(
        keep_entries(rows, (rows.indices >= 0) & (rows.values > 0)), _MOST_ITEMS_OF_USER
    )


def _gram(by_user: Rows, items: int) -> Floats:
    by_item, gram = transpose(by_user, items), np.zeros((items, items), np.float32)
    in_parallel(
        lambda span: _add_rows(by_item, *span, by_user, gram), even_spans(by_item.indptr, 16)
    )
    return gram


@bare_kernel
def _add_rows(by_item: Rows, start: int, stop: int, by_user: Rows, gram: Floats) -> None:
    for item in range(start, stop):
        sums = gram[item]
        for entry in entries(by_item, item):
            value = by_item.values[entry]
            for other in entries(by_user, by_item.indices[entry]):
                sums[np.uint32(by_user.indices[other])] += value * by_user.values[other]
