"""Sparse tables that link each item to its `count` most related items.

Each sum reads a bounded number of entries for a pair, so time grows no faster than the rows.
"""

import numpy as np

from nightreel.tasks.models.kernels.parallel import in_parallel, kernel
from nightreel.tasks.models.kernels.selection import best_postings, strongest, strongest_products
from nightreel.tasks.models.kernels.simd import prefetch
from nightreel.tasks.models.kernels.sparse import (
    entries,
    even_spans,
    scale_rows,
    stack,
    transpose,
)
from nightreel.tasks.models.training_set import Floats, Indices, Rows
from nightreel.tasks.rerank.signals.history import History

_JOBS = 16
_HALF_LIFE = 0.2  # on the Clock
_OLD_WEIGHT = 0.02  # what the oldest pairs still count for
_MOST_USERS = 300  # of an item, and as many items of a user: the newest stand for the rest
_SUCCESSION_USERS = 1000  # the same, for the cheaper succession links
_SUCCESSION_STEPS = 10
_STEP_DECAY = 0.8
_LOOK_AHEAD = 6  # pairs whose surroundings are being fetched from memory
_BACKWARDS = 0.4  # what an item counts for if it came before, and not after
_ITEMS_PER_TOKEN = 100


def neighbor_links(history: History, items: int, count: int) -> Rows:
    """Cosine similarity, in which recent pairs and short histories count for more."""
    weights = history.recent_weights(_HALF_LIFE, _OLD_WEIGHT)
    weights /= history.spread(np.sqrt(history.lengths))
    by_user = history.rows(np.sqrt(weights))
    scale = _item_totals(history, weights, items) ** -0.5
    by_item = strongest(transpose(by_user, items), _MOST_USERS)
    return scale_rows(_products(by_item, strongest(by_user, _MOST_USERS), scale, count), scale)


def succession_links(history: History, items: int, count: int) -> Rows:
    """What users took within a few steps after each item, and to a lesser degree before it."""
    weights = history.recent_weights(_HALF_LIFE, _OLD_WEIGHT)
    by_pair = Rows(np.arange(len(weights) + 1), history.item_idx, weights)
    pairs = strongest(transpose(by_pair, items), _SUCCESSION_USERS)  # items x positions in history
    scale = _item_totals(history, weights, items) ** -0.25
    # Multiplying by this adds up the repetitions in a row.
    identity = Rows(np.arange(items + 1), np.arange(items, dtype=np.int32), np.ones_like(scale))
    user = history.row_of_pairs()

    def link(span: tuple[int, int]) -> Rows:
        nearby = _nearby_items(pairs, *span, history, user)
        return strongest_products(nearby, identity, scale, count)

    links = stack(*in_parallel(link, even_spans(pairs.indptr, len(pairs.values) // 50_000 + 1)))
    # With `scale`, this gives a measure between a cosine and the chance of coming next.
    counted = np.diff(np.r_[0, pairs.values.cumsum(dtype=np.float64)][pairs.indptr])
    return scale_rows(links, (counted + 3 * weights.mean() + 1e-6) ** -0.75)


def attribute_links(attributes: Rows, activity: Floats, count: int) -> Rows:
    """Items with the same words and categories, among the most active items that have each."""
    by_token = best_postings(attributes, activity**0.1, _ITEMS_PER_TOKEN)
    return _products(attributes, by_token, np.ones_like(activity), count)


def _item_totals(history: History, weights: Floats, items: int) -> Floats:
    """With one average pair added, so that no item's is 0."""
    totals = np.bincount(history.item_idx, weights, items) + weights.mean() + 1e-6
    return totals.astype(np.float32)


def _products(left: Rows, right: Rows, scale: Floats, count: int) -> Rows:
    def multiply(span: tuple[int, int]) -> Rows:
        rows = left._replace(indptr=left.indptr[span[0] : span[1] + 1])
        return strongest_products(rows, right, scale, count)

    return stack(*in_parallel(multiply, even_spans(left.indptr, _JOBS)))


@kernel
def _nearby_items(pairs: Rows, start: int, stop: int, history: History, user: Indices) -> Rows:
    """For the items from `start` to `stop`, those near each of their `pairs`, with repetition.

    `user` is by position in `history`.
    """
    room = 2 * _SUCCESSION_STEPS * (pairs.indptr[stop] - pairs.indptr[start]) + 1
    indptr, size = np.zeros(stop - start + 1, np.int64), np.uint64(0)
    items, values = np.empty(room, np.int32), np.empty(room, np.float32)
    by_offset = _STEP_DECAY ** np.abs(np.arange(-_SUCCESSION_STEPS, _SUCCESSION_STEPS + 1))
    by_offset[_SUCCESSION_STEPS] = 0
    for item in range(start, stop):
        for entry in entries(pairs, item):
            soon = pairs.indices[np.minimum(np.int64(entry) + _LOOK_AHEAD, len(pairs.indices) - 1)]
            prefetch(user, soon)
            for position in (soon - _SUCCESSION_STEPS, soon + _SUCCESSION_STEPS):
                prefetch(history.item_idx, position)
                prefetch(history.weight, position)
                prefetch(history.steps, position)
            at = pairs.indices[entry]
            first = max(history.indptr[user[at]], at - _SUCCESSION_STEPS)
            end = min(history.indptr[user[at] + 1], at + _SUCCESSION_STEPS + 1)
            own_steps, own_weight = history.steps[at], pairs.values[entry]
            for other in range(np.uint64(first), np.uint64(end)):
                # Steps are whole numbers, so this is 1 for a later item and -1 for an earlier one.
                order = max(min(own_steps - history.steps[other], 1), -1)
                way = (1 + _BACKWARDS) / 2 + order * (1 - _BACKWARDS) / 2
                nearness = by_offset[np.uint64(np.int64(other) - at + _SUCCESSION_STEPS)]
                items[size] = history.item_idx[other]
                values[size] = own_weight * history.weight[other] * way * nearness
                size += np.uint64(values[size] > 0)
        indptr[item - start + 1] = size
    return Rows(indptr, items, values)
