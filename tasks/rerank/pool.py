"""Following the links from users' histories, to all the items that they reach."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nightreel.tasks.models.kernels.parallel import bare_kernel, inlined
from nightreel.tasks.models.kernels.simd import (
    LANES,
    divide,
    fma,
    load,
    maximum,
    padded,
    prefetch,
    splat,
    store,
    total,
)
from nightreel.tasks.models.kernels.sparse import entries, keep_entries
from nightreel.tasks.models.training_set import Floats, Indices, Offsets, Rows
from nightreel.tasks.rerank.signals.index import Index
from nightreel.tasks.rerank.signals.profiles import Profiles

# Each sum is of one table's links from the pairs of a history, weighted by one view of it.
# An item's sums are the lanes of one vector, so there can be at most LANES.
SUMS = (
    *(("ease", view) for view in ("whole", "recent", "latest", "liked")),
    *(("neighbors", view) for view in ("whole", "recent", "latest", "liked")),
    *(("succession", view) for view in ("whole", "recent", "latest")),
    *(("same words", view) for view in ("whole", "latest")),
    *(("similar users", view) for view in ("whole", "recent")),
)
_ENTRIES = 2**17  # in a pool, so that it stays in the cache
_PREFETCHED_LINKS = 4 * LANES
# Links are followed from each user's newest pairs only. Every user gets an equal part of this
# many, and never less than the fewest. Pairs with the same time are followed or left together.
_FOLLOWED_PAIRS, _FEWEST_PER_USER = 4_000_000, 80


class Pool(NamedTuple):
    """For each of some users, the items that they reach: first their own, in History's order."""

    indptr: Offsets
    item_idx: Indices
    sums: Floats  # entries x LANES, each as a share of its peak
    peaks: Floats  # users x LANES: each sum's largest value among the items new to the user
    relatedness: Floats  # by entry, the total of its positive sums


class _Walk(NamedTuple):
    """One table of links, and the rows of it from which each user starts."""

    starts: Rows  # users x rows of `links`
    weights: Floats  # entries of `starts` x LANES
    lanes: Floats  # 1 for each sum that this table adds to
    links: Rows


def pools(index: Index, profiles: Profiles, extra: Indices) -> Iterator[tuple[slice, Pool]]:
    """(some rows of `profiles`, their pool). Each pool overwrites the one before it.

    `extra` is rows x any number of items to include although no link leads there, or -1.
    """
    items, rows = len(index.trend), len(profiles.users)
    room, position = _ENTRIES + items, np.full(items, -1, np.int32)
    pool = Pool(
        indptr=np.zeros(rows + 1, np.int64),
        item_idx=np.empty(room, np.int32),
        sums=padded(room, LANES),
        peaks=padded(rows, LANES),
        relatedness=np.empty(room, np.float32),
    )
    own, walks, first = profiles.history.rows(profiles.history.weight), _walks(index, profiles), 0
    while first < rows:
        count = _fill(pool, first, own, extra, walks, position)
        size = pool.indptr[count]
        filled = Pool(
            indptr=pool.indptr[: count + 1],
            item_idx=pool.item_idx[:size],
            sums=pool.sums[:size],
            peaks=pool.peaks[:count],
            relatedness=pool.relatedness[:size],
        )
        yield slice(first, first + count), filled
        first += count


def _walks(index: Index, profiles: Profiles) -> tuple[_Walk, ...]:
    history, walks = profiles.history, []
    most = max(_FOLLOWED_PAIRS // len(index.user_scale), _FEWEST_PER_USER)
    is_followed = history.steps < most
    starts = keep_entries(history.rows(history.weight), is_followed)
    by_view = np.zeros((len(starts.values), LANES), np.float32)
    for lane, (_, view) in enumerate(SUMS):
        by_view[:, lane] = profiles.views[view][is_followed]
    for name, links in index.links.items():
        lanes = np.zeros(LANES, np.float32)
        lanes[: len(SUMS)] = [table == name for table, _ in SUMS]
        walks.append(_Walk(starts, by_view, lanes, links))
    for view, similar in profiles.similar_users.items():
        lanes = np.eye(LANES, dtype=np.float32)[SUMS.index(("similar users", view))]
        walks.append(_Walk(similar, np.outer(similar.values, lanes), lanes, index.user_items))
    return tuple(walks)


@bare_kernel
def _fill(
    pool: Pool, first: int, own: Rows, extra: Indices, walks: tuple[_Walk, ...], position: Indices
) -> int:
    """Add the users from row `first` on while there is room, and return how many that was.

    `position` is by item: its entry for the user at hand, and otherwise -1.
    """
    size, row = np.int64(0), first
    while row < len(extra) and size + len(position) <= len(pool.item_idx):
        start = size
        for entry in entries(own, row):
            size = _reach(pool, position, own.indices[entry], size)
        first_new = size
        for item in extra[row]:
            if item >= 0:
                size = _reach(pool, position, item, size)
        for walk in walks:
            size = _follow(walk, row, pool, position, size)
        _divide_by_peaks(pool, row - first, start, first_new, size)
        for entry in range(start, size):
            position[pool.item_idx[entry]] = -1
        row += 1
        pool.indptr[row - first] = size
    return row - first


@inlined
def _follow(walk: _Walk, row: int, pool: Pool, position: Indices, size: int) -> int:
    last = walk.starts.indptr[row + 1] - 1
    for entry in entries(walk.starts, row):
        following = walk.links.indptr[walk.starts.indices[min(np.int64(entry) + 1, last)]]
        for ahead in range(following, following + _PREFETCHED_LINKS, LANES):
            prefetch(walk.links.indices, ahead)
            prefetch(walk.links.values, ahead)
        weights = fma(load(walk.weights, entry * LANES), load(walk.lanes, 0), splat(0))
        for link in entries(walk.links, walk.starts.indices[entry]):
            item = np.uint32(walk.links.indices[link])
            size = _reach(pool, position, item, size)
            at = position[item] * LANES
            store(pool.sums, at, fma(splat(walk.links.values[link]), weights, load(pool.sums, at)))
    return size


@inlined
def _reach(pool: Pool, position: Indices, item: int, size: int) -> int:
    """Give the item an entry if it has none, and return the pool's new size."""
    if position[item] >= 0:
        return size
    position[item], pool.item_idx[size] = size, item
    store(pool.sums, size * LANES, splat(0))
    return size + 1


@inlined
def _divide_by_peaks(pool: Pool, row: int, start: int, first_new: int, stop: int) -> None:
    zero, peak = splat(0), splat(1e-6)
    for entry in range(first_new, stop):
        peak = maximum(peak, load(pool.sums, entry * LANES))
    store(pool.peaks, row * LANES, peak)
    for entry in range(start, stop):
        shares = divide(load(pool.sums, entry * LANES), peak)
        store(pool.sums, entry * LANES, shares)
        pool.relatedness[entry] = total(maximum(shares, zero))
