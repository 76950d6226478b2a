"""The truncated SVD of the rating matrix with its gaps filled."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from nightreel.tasks.models.baseline_independent import BaselineIndependent
from nightreel.tasks.models.contract import Model, Search
from nightreel.tasks.models.factors import Factors
from nightreel.tasks.models.kernels.lanczos import largest_basis, top_eigenvectors
from nightreel.tasks.models.kernels.parallel import bare_kernel, in_parallel, serial_blas
from nightreel.tasks.models.kernels.simd import LANES, fma, load, padded, splat, store
from nightreel.tasks.models.kernels.sparse import entries, even_spans, to_scipy
from nightreel.tasks.models.training_set import Doubles, Floats, Rows, Shape, Statistic, TrainingSet

_MEANS = BaselineIndependent(user_reg=0, item_reg=0)
_SPANS = 8  # fixed, so that sums round alike on any number of threads


class Svd(Model):
    """Fills the unrated cells and keeps the strongest patterns.

    These are the top singular triplets (Sarwar et al. 2000). The filled matrix is never built:
    it is S + a b', with S sparse and a b' the fill. A pair with an unknown user or item is
    predicted as mu.
    """

    predicts_ratings = True

    factors: Annotated[int, Field(ge=1, le=2048), Search(4, 128, log=True)] = 10
    """How many singular triplets to keep."""
    fill: Literal["global_mean", "user_mean", "item_mean", "zero"] = "item_mean"
    """What an unrated cell holds. `zero` makes good lists and poor predictions."""

    def statistics(self) -> tuple[Statistic, ...]:
        return _MEANS.statistics()

    def memory_bytes(self, shape: Shape) -> int:
        basis = min(shape.items, largest_basis(self.factors))
        search = 8 * basis * (shape.items + 4 * basis)  # the basis, and its own eigenproblem
        return 24 * shape.ratings + search + 24 * shape.users * self.factors

    @serial_blas
    def fit(self, train: TrainingSet) -> Factors:
        users, items, _ = train.shape
        indptr, indices, ratings = train.by_user
        means = _MEANS.fit(train)
        a, b = self._fill(means)
        gaps = ratings - np.repeat(a, np.diff(indptr)) * b[indices]
        rows = Rows(indptr, indices, gaps.astype(np.float32))
        sparse = to_scipy(rows, items)
        sparse.data = gaps  # in double precision
        # The Gram matrix of the filled one is S'S + cross b' + b cross'.
        cross = sparse.T @ a + (a * a).sum() / 2 * b

        def gram_times(block: Doubles) -> Doubles:
            # The fill dwarfs S, so its terms are kept in double precision.
            filled = np.outer(cross, b @ block) + np.outer(b, cross @ block)
            return _sparse_gram_times(rows, block) + filled

        count = min(self.factors, users, items)
        right = top_eigenvectors(gram_times, items, count, np.random.default_rng(train.seed))
        left = sparse @ right + np.outer(a, b @ right)
        biases = np.zeros(users, np.float32), np.zeros(items, np.float32)
        factors = left.astype(np.float32), right.astype(np.float32)
        return Factors(0.0, *biases, *factors, train.scale, unknown_rating=means.mu)

    def _fill(self, means: Factors) -> tuple[Doubles, Doubles]:
        """A number per user and one per item, whose product fills an unrated cell."""
        per_user, per_item = np.ones(len(means.user_bias)), np.ones(len(means.item_bias))
        return {
            "global_mean": (means.mu * per_user, per_item),
            "user_mean": (means.mu * per_user + means.user_bias, per_item),
            "item_mean": (per_user, means.mu * per_item + means.item_bias),
            "zero": (0 * per_user, per_item),
        }[self.fill]


def _sparse_gram_times(rows: Rows, block: Doubles) -> Doubles:
    """S' S block, for up to LANES columns."""
    items, columns = block.shape
    vectors = padded(items, LANES)
    vectors[:, :columns] = block

    def part(span: tuple[int, int]) -> Floats:
        out = padded(items, LANES)
        _add_gram_product(rows, *span, vectors, out)
        return out

    parts = np.stack(in_parallel(part, even_spans(rows.indptr, _SPANS)))
    return parts.sum(axis=0, dtype=np.float64)[:, :columns]


@bare_kernel
def _add_gram_product(rows: Rows, first: int, last: int, vectors: Floats, out: Floats) -> None:
    _, items, values = rows
    for user in range(first, last):
        product = splat(0)
        for entry in entries(rows, user):
            product = fma(splat(values[entry]), load(vectors, items[entry] * LANES), product)
        for entry in entries(rows, user):
            at = items[entry] * LANES
            store(out, at, fma(splat(values[entry]), product, load(out, at)))
