"""The "because you liked" of each listed item."""

from functools import partial

import numpy as np

from nightreel.tasks.models.kernels.parallel import in_parallel, kernel, thread_count
from nightreel.tasks.models.kernels.similarity import PairCounts, pair_counts, pair_similarity
from nightreel.tasks.models.kernels.sparse import entries, even_spans, keep_entries, transpose
from nightreel.tasks.models.ranker import Lists, empty_lists
from nightreel.tasks.models.training_set import Flags, Indices, Rows, TrainingSet

# A slot in a list takes about 50 bytes, and each batch of them a pass over the counts.
_SLOTS_AT_ONCE = 10_000_000
_JOBS_PER_THREAD = 4  # since slots differ in cost


def because(
    train: TrainingSet, users: Indices, item_idx: Indices, liked: Flags, shrinkage: float
) -> Indices:
    """For each listed item (users x n), the most similar one that its user liked.

    `liked` is aligned with `train.by_user`. Gives -1 where the list has ended, and where no liked
    item is in a counted pair with the listed one.
    """
    counts, likes = pair_counts(train, shrinkage), keep_entries(train.by_user, liked)
    reasons = np.full(item_idx.shape, -1, np.int32)
    size = _SLOTS_AT_ONCE // item_idx.shape[1] + 1
    for start in range(0, len(users), size):
        batch = slice(start, start + size)
        _fill(reasons[batch], counts, likes, users[batch], item_idx[batch])
    return reasons


def _fill(
    reasons: Indices, counts: PairCounts, likes: Rows, users: Indices, item_idx: Indices
) -> None:
    slots = np.flatnonzero(item_idx.ravel() >= 0)
    # By listed item: the slots, and their users, that need a reason for it.
    by_slot = Rows(np.arange(len(slots) + 1), item_idx.ravel()[slots], np.zeros(len(slots), "f4"))
    indptr, order, _ = transpose(by_slot, len(counts.sizes))
    slots = slots[order]
    askers = Rows(indptr, users[slots // item_idx.shape[1]].astype(np.int32), by_slot.values)

    best = empty_lists(len(slots), 1)
    # A pair is stored once. Taking one direction at a time halves the memory.
    for side in (counts, counts._replace(first=counts.second, second=counts.first)):
        explain = partial(_explain, _by_first(side, np.diff(indptr) > 0), askers, likes, best)
        in_parallel(explain, even_spans(indptr, _JOBS_PER_THREAD * thread_count()))
        del explain  # or its half would last while the next is made
    reasons.flat[slots] = best.item_idx


@kernel
def _by_first(counts: PairCounts, wanted: Flags) -> Rows:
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
            others[entry], similarities[entry] = counts.second[pair], pair_similarity(counts, pair)
            indptr[item + 1] += 1
    return Rows(indptr[:-1], others, similarities)


@kernel
def _explain(similar: Rows, askers: Rows, likes: Rows, best: Lists, span: tuple[int, int]) -> None:
    nearness = np.full(len(similar.indptr), -np.inf, np.float32)  # to the listed item
    for item in range(span[0], span[1]):
        for entry in entries(similar, item):
            nearness[similar.indices[entry]] = similar.values[entry]
        for slot in entries(askers, item):
            user = askers.indices[slot]
            reason, score = best.item_idx[slot, 0], best.score[slot, 0]
            for entry in entries(likes, user):
                other = likes.indices[entry]
                if nearness[other] > score or (nearness[other] == score and other < reason):
                    reason, score = other, nearness[other]
            best.item_idx[slot, 0], best.score[slot, 0] = reason, score
        for entry in entries(similar, item):
            nearness[similar.indices[entry]] = -np.inf
