"""The one top-N ranker."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nightreel.tasks.models.contract import Scorer
from nightreel.tasks.models.training_set import Floats, Indices, Rows


class Lists(NamedTuple):
    """Best first. A short list ends in item -1."""

    item_idx: Indices  # users x n
    score: Floats  # users x n


def top_n(scorer: Scorer, users: Indices, seen: Rows, allowed: NDArray[np.bool_], n: int) -> Lists:
    """Each user's best `n` allowed, unseen items. Ties go to the smaller position."""
    lists = Lists(np.full((len(users), n), -1, np.int32), np.zeros((len(users), n), np.float32))
    for start in range(0, len(users), 256):
        block = users[start : start + 256]
        out = np.empty((len(block), len(allowed)), np.float32)
        scorer.score(block, out)
        out[:, ~allowed] = -np.inf
        for row, user in enumerate(block):
            out[row, seen.indices[seen.indptr[user] : seen.indptr[user + 1]]] = -np.inf
            best = np.argsort(-out[row], kind="stable")[:n]
            best = best[out[row, best] > -np.inf]
            lists.item_idx[start + row, : len(best)] = best
            lists.score[start + row, : len(best)] = out[row, best]
    return lists
