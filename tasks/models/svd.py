"""The truncated SVD of the rating matrix with its gaps filled."""

from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.sparse import csr_array

from nightreel.tasks.models.baseline_independent import BaselineIndependent
from nightreel.tasks.models.contract import Model, Search
from nightreel.tasks.models.factors import Factors
from nightreel.tasks.models.parallel import bare_kernel, in_parallel, thread_count, use_threads
from nightreel.tasks.models.simd import LANES, fma, load, padded, splat, store
from nightreel.tasks.models.sparse import even_spans
from nightreel.tasks.models.training_set import Floats, Rows, Shape, Statistic, TrainingSet

Doubles = NDArray[np.float64]

_MEANS = BaselineIndependent(user_reg=0, item_reg=0)
_SPANS = 8  # fixed, so that sums round alike on any number of threads
_SETTLED = 1e-4  # the relative change in every squared singular value that ends the search


class Svd(Model):
    """Fills the unrated cells, and keeps the top singular triplets (Sarwar et al. 2000).

    The filled matrix is never built: it is S + a b', with S sparse and a b' the fill.
    A pair with an unknown user or item is predicted as mu.
    """

    predicts_ratings = True

    factors: Annotated[int, Field(ge=1, le=2048), Search(4, 128, log=True)] = 10
    """How many singular triplets to keep."""
    fill: Literal["global_mean", "user_mean", "item_mean", "zero"] = "item_mean"
    """What an unrated cell holds. `zero` makes good lists and poor predictions."""

    def statistics(self) -> tuple[Statistic, ...]:
        return _MEANS.statistics()

    def memory_bytes(self, shape: Shape) -> int:
        basis = shape.items * min(shape.items, _largest_basis(self.factors))
        return 24 * shape.ratings + 8 * basis + 24 * shape.users * self.factors

    def fit(self, train: TrainingSet) -> Factors:
        users, items, _ = train.shape
        indptr, indices, ratings = train.by_user
        means = _MEANS.fit(train)
        a, b = self._fill(means)
        gaps = ratings - np.repeat(a, np.diff(indptr)) * b[indices]
        rows = Rows(indptr, indices, gaps.astype(np.float32))
        sparse = csr_array((gaps, indices, indptr), shape=(users, items))
        cross = sparse.T @ a + (a * a).sum() / 2 * b
        threads = thread_count()

        def gram_times(block: Doubles) -> Doubles:
            # The fill dwarfs S, so its terms are kept in double precision.
            filled = np.outer(cross, b @ block) + np.outer(b, cross @ block)
            with use_threads(threads):
                return _sparse_gram_times(rows, block) + filled

        count = min(self.factors, users, items)
        # The dense products are thin: BLAS's threads would only spin against the kernel's.
        with use_threads(1):
            right = _top_eigenvectors(gram_times, items, count, np.random.default_rng(train.seed))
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


def _largest_basis(count: int) -> int:
    return 6 * count + 16 * LANES


def _top_eigenvectors(
    times: Callable[[Doubles], Doubles], size: int, count: int, rng: np.random.Generator
) -> Doubles:
    """Block Lanczos on a symmetric matrix, of which `times` multiplies a block of columns.

    A pass over the ratings costs about the same for LANES columns as for the one of SciPy's.
    """
    limit = min(size, _largest_basis(count))
    basis, projected = np.empty((limit, size)), np.zeros((limit, limit))
    block = np.zeros((size, LANES))
    values: NDArray[np.floating] = np.zeros(count)
    for start in range(0, limit, LANES):
        stop = min(start + LANES, limit)
        # A trace of noise supplies new directions when the matrix has no more to give.
        block = block[:, : stop - start]
        block += (rng.random(block.shape) - 0.5) * (np.abs(block).max() * 1e-10 or 1)
        for _ in range(2):
            block -= basis[:start].T @ (basis[:start] @ block)
        basis[start:stop] = np.linalg.qr(block).Q.T
        block = times(basis[start:stop].T)
        projected[start:stop, :stop] = (basis[:stop] @ block).T
        if stop >= count:
            before, values = values, np.linalg.eigvalsh(projected[:stop, :stop])[-count:]
            if np.allclose(before, values, rtol=_SETTLED, atol=0):
                break
    vectors = np.linalg.eigh(projected[:stop, :stop]).eigenvectors
    return basis[:stop].T @ vectors[:, : -count - 1 : -1]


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
    indptr, items, values = rows
    for user in range(first, last):
        product = splat(0)
        for entry in range(indptr[user], indptr[user + 1]):
            product = fma(splat(values[entry]), load(vectors, items[entry] * LANES), product)
        for entry in range(indptr[user], indptr[user + 1]):
            at = items[entry] * LANES
            store(out, at, fma(splat(values[entry]), product, load(out, at)))
