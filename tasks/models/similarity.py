"""Which items are alike, from the co-occurrence counts.

With c shared users, the similarity is the cosine c / sqrt(|N(i)| |N(j)|) times
(c - 1) / (c - 1 + shrinkage), as in Koren and Bell 2011. So any shrinkage at all counts a single
shared user as a coincidence, and none leaves the plain cosine.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from nightreel.tasks.models.parallel import bare_kernel, in_parallel, kernel, thread_count
from nightreel.tasks.models.ranker import Lists, empty_lists, insert
from nightreel.tasks.models.sparse import Flags, column_counts, even_spans, keep_entries, transpose
from nightreel.tasks.models.training_set import (
    COOCCURRENCE,
    Floats,
    Indices,
    Offsets,
    Rows,
    TrainingSet,
)

_ROWS_AT_ONCE = 1024


class Similar(NamedTuple):
    """The nearest neighbours of each item or user, best first. A short row ends in -1, 0 and 0."""

    idx: Indices
    similarity: Floats
    shared: Indices  # users that both items have, or items that both users have

    @classmethod
    def from_lists(cls, lists: Lists, sizes: Offsets, shrinkage: float = 0.0) -> "Similar":
        """Take over `lists`, keeping similarities above 0. `sizes` are the rating counts."""
        idx, similarity = lists
        idx[similarity <= 0] = -1
        np.maximum(similarity, 0, out=similarity)
        shared = np.empty_like(idx)
        for start in range(0, len(idx), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            # Cheaper than carrying c through the ranking: c (c - 1) = t (c - 1 + shrinkage).
            t = similarity[rows] * np.sqrt(sizes[rows, None] * sizes[idx[rows]])
            c = (1 + t + np.sqrt((t - 1) ** 2 + 4 * t * shrinkage)) / 2 if shrinkage else t
            shared[rows] = np.rint(c) * (t > 0)
        return cls(idx, similarity, shared)

    def as_rows(self) -> Rows:
        """The similarities as a sparse matrix, each row best first."""
        found = self.idx >= 0
        return Rows(np.r_[0, found.sum(axis=1).cumsum()], self.idx[found], self.similarity[found])


class _Counts(NamedTuple):
    first: Indices
    second: Indices
    shared: Indices
    sizes: Offsets  # users of each item
    shrinkage: float


def similar_items(train: TrainingSet, allowed: Flags, n: int, shrinkage: float) -> Similar:
    """Each item's `n` most similar allowed items. Ties go to the smaller position."""
    counts = _counts(train, shrinkage)
    lists = empty_lists(train.shape.items, n)
    _keep_nearest(counts, allowed, lists, np.zeros(train.shape.items, np.float32))
    return Similar.from_lists(lists, counts.sizes, shrinkage)


def because(
    train: TrainingSet, users: Indices, item_idx: Indices, liked: Flags, shrinkage: float
) -> Indices:
    """For each listed item (users x n), the most similar one that its user liked.

    `liked` is aligned with `train.by_user`. Gives -1 where the list has ended, and where no liked
    item is in a counted pair with the listed one.
    """
    counts = _counts(train, shrinkage)
    slots = np.flatnonzero(item_idx.ravel() >= 0)
    # By listed item: the slots, and their users, that need a reason for it.
    by_slot = Rows(np.arange(len(slots) + 1), item_idx.ravel()[slots], np.zeros(len(slots), "f4"))
    indptr, order, _ = transpose(by_slot, train.shape.items)
    slots = slots[order]
    askers = Rows(indptr, users[slots // item_idx.shape[1]].astype(np.int32), by_slot.values)
    likes = keep_entries(train.by_user, liked)

    best = empty_lists(len(slots), 1)
    # A pair is stored once. Taking one direction at a time halves the memory.
    for side in (counts, counts._replace(first=counts.second, second=counts.first)):
        explain = partial(_explain, _by_first(side, np.diff(indptr) > 0), askers, likes, best)
        in_parallel(explain, even_spans(indptr, 4 * thread_count()))
    reasons = np.full(item_idx.shape, -1, np.int32)
    reasons.flat[slots] = best.item_idx
    return reasons


def _counts(train: TrainingSet, shrinkage: float) -> _Counts:
    pairs = train.statistic(COOCCURRENCE)
    sizes = column_counts(train.by_user, train.shape.items)
    return _Counts(
        pairs["item_idx"], pairs["other_item_idx"], pairs["users"], sizes, float(shrinkage)
    )


@bare_kernel
def _similarity(counts: _Counts, pair: int) -> np.float32:
    shared = counts.shared[pair]
    cosine = shared / np.sqrt(counts.sizes[counts.first[pair]] * counts.sizes[counts.second[pair]])
    support = (shared - 1) / (shared - 1 + counts.shrinkage) if counts.shrinkage else 1.0
    return np.float32(cosine * support)


@bare_kernel
def _keep_nearest(counts: _Counts, allowed: Flags, lists: Lists, floor: Floats) -> None:
    """`floor` repeats each list's last score, close enough together to stay in the cache."""
    for pair in range(len(counts.shared)):
        similarity = _similarity(counts, pair)
        item, other = counts.first[pair], counts.second[pair]
        for _ in range(2):
            if similarity >= floor[item] and similarity > 0 and allowed[other]:
                insert(lists.item_idx[item], lists.score[item], other, similarity)
                floor[item] = lists.score[item, -1]
            item, other = other, item


@kernel
def _by_first(counts: _Counts, wanted: Flags) -> Rows:
    """The similarities of the pairs whose first item is wanted, unordered within a row."""
    indptr = np.zeros(len(wanted) + 2, np.int64)
    for item in counts.first:
        indptr[item + 2] += wanted[item]
    for item in range(len(wanted)):
        indptr[item + 2] += indptr[item + 1]
    others, similarities = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)
    for pair, item in enumerate(counts.first):
        if wanted[item]:
            entry = indptr[item + 1]  # moves from the start of the item's row to its end
            others[entry], similarities[entry] = counts.second[pair], _similarity(counts, pair)
            indptr[item + 1] += 1
    return Rows(indptr[:-1], others, similarities)


@kernel
def _explain(similar: Rows, askers: Rows, likes: Rows, best: Lists, span: tuple[int, int]) -> None:
    nearness = np.full(len(similar.indptr), -np.inf, np.float32)  # to the listed item
    for item in range(span[0], span[1]):
        entries = range(similar.indptr[item], similar.indptr[item + 1])
        for entry in entries:
            nearness[similar.indices[entry]] = similar.values[entry]
        for slot in range(askers.indptr[item], askers.indptr[item + 1]):
            user = askers.indices[slot]
            reason, score = best.item_idx[slot, 0], best.score[slot, 0]
            for entry in range(likes.indptr[user], likes.indptr[user + 1]):
                other = likes.indices[entry]
                if nearness[other] > score or (nearness[other] == score and other < reason):
                    reason, score = other, nearness[other]
            best.item_idx[slot, 0], best.score[slot, 0] = reason, score
        for entry in entries:
            nearness[similar.indices[entry]] = -np.inf
