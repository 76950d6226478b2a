"""User-based collaborative filtering."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from nightreel.tasks.models.contract import Model, Search
from nightreel.tasks.models.neighbors import SparseProduct, add_product, scratch
from nightreel.tasks.models.parallel import bare_kernel
from nightreel.tasks.models.ranker import Contest, enter, top_n
from nightreel.tasks.models.simd import LANES, count_bits, fma, load, splat, store
from nightreel.tasks.models.similarity import Similar
from nightreel.tasks.models.sparse import binary, column_counts, keep_entries, transpose
from nightreel.tasks.models.training_set import Floats, Indices, Rows, Shape, TrainingSet

_STRIP = 8 * LANES  # users whose counts are kept in registers
_COMMON = 1 / 32  # the share of users above which an item is quicker, and smaller, as bits


@dataclass(frozen=True)
class UserNeighbors(SparseProduct):
    similar_users: Similar


class UserCF(Model):
    """Each of a user's nearest users gives their cosine similarity to all of their items."""

    neighbors: Annotated[int, Field(ge=1, le=2000), Search(10, 400, log=True)] = 80
    """How many nearest users each user keeps."""

    def memory_bytes(self, shape: Shape) -> int:
        return 24 * shape.users * self.neighbors + 32 * shape.ratings

    def fit(self, train: TrainingSet) -> UserNeighbors:
        history, count = binary(train.by_user), train.shape.users
        users = np.arange(count, dtype=np.int32)
        themselves = Rows(np.arange(count + 1), users, np.ones(count, np.float32))
        overlaps = _overlaps(history, train.shape)
        lists = top_n(overlaps, users, themselves, np.ones(count, np.bool_), self.neighbors)
        lists.score[:] *= overlaps.scale[:count, None]
        similar = Similar.from_lists(lists, np.diff(history.indptr))
        return UserNeighbors(similar.as_rows(), history, similar)


class _Overlaps(NamedTuple):
    """Scores other users by the items shared with them, times their `scale`.

    Nearly all sharing is over a few common items, whose users are kept as bits and counted
    a vector at a time. The other items take a sparse product.
    """

    rare: Rows  # users x items
    rare_by_item: Rows
    common: Rows  # users x rows of `bits`
    bits: NDArray[np.uint16]  # common items x (users / LANES)
    scale: Floats  # 1 / sqrt(history length), by user; padded to whole strips
    users: Indices

    def nominate(self, contest: Contest) -> None:
        _nominate(self, contest, *scratch(len(self.scale)))


def _overlaps(history: Rows, shape: Shape) -> _Overlaps:
    is_common = column_counts(history, shape.items) > _COMMON * shape.users
    common = keep_entries(history, is_common[history.indices])
    common = common._replace(indices=(np.cumsum(is_common, dtype=np.int32) - 1)[common.indices])
    rare = keep_entries(history, ~is_common[history.indices])
    scale = np.zeros(-(-shape.users // _STRIP) * _STRIP, np.float32)
    scale[: shape.users] = np.diff(history.indptr) ** -0.5
    bits = np.zeros((is_common.sum(), len(scale) // LANES), np.uint16)
    _set_bits(common, bits)
    users = np.arange(shape.users, dtype=np.int32)
    return _Overlaps(rare, transpose(rare, shape.items), common, bits, scale, users)


@bare_kernel
def _set_bits(common: Rows, bits: NDArray[np.uint16]) -> None:
    for user in range(len(common.indptr) - 1):
        for item in common.indices[common.indptr[user] : common.indptr[user + 1]]:
            bits[item, user // LANES] |= 1 << user % LANES


@bare_kernel
def _nominate(
    overlaps: _Overlaps, contest: Contest, shared: Floats, touched: Indices, scores: Floats
) -> None:
    common = overlaps.common
    for row, user in enumerate(contest.users):
        count = add_product(overlaps.rare, overlaps.rare_by_item, np.intp(user), shared, touched)
        items = common.indices[common.indptr[user] : common.indptr[user + 1]]
        if len(items):
            _score_everyone(items, overlaps.bits, overlaps.scale, shared, scores)
            enter(contest, row, overlaps.users, scores)
        else:
            for position, other in enumerate(touched[:count]):
                scores[position], shared[other] = shared[other] * overlaps.scale[other], 0
            enter(contest, row, touched[:count], scores)


@bare_kernel
def _score_everyone(
    items: Indices, bits: NDArray[np.uint16], scale: Floats, shared: Floats, scores: Floats
) -> None:
    """Set `scores` to `scale` times (`shared` + how many of `items` each has); clear `shared`."""
    zero = splat(0)
    for start in range(0, len(scale), _STRIP):
        a = b = c = d = e = f = g = h = zero
        for item in items:
            words = bits[item, start // LANES :]
            a, b = count_bits(a, words[0]), count_bits(b, words[1])
            c, d = count_bits(c, words[2]), count_bits(d, words[3])
            e, f = count_bits(e, words[4]), count_bits(f, words[5])
            g, h = count_bits(g, words[6]), count_bits(h, words[7])
        for number, counts in enumerate((a, b, c, d, e, f, g, h)):
            at = start + number * LANES
            all_shared = fma(splat(1), counts, load(shared, at))
            store(scores, at, fma(all_shared, load(scale, at), zero))
            store(shared, at, zero)
