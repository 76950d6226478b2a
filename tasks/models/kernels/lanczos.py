"""The top eigenvectors of a large symmetric matrix that is never built."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from nightreel.tasks.models.kernels.simd import LANES
from nightreel.tasks.models.training_set import Doubles

_SETTLED = 1e-4  # the relative change in every eigenvalue that ends the search


def largest_basis(count: int) -> int:
    """The search ends at this many vectors. Only a flat spectrum needs nearly all of them."""
    return 6 * count + 16 * LANES


def top_eigenvectors(
    times: Callable[[Doubles], Doubles], size: int, count: int, rng: np.random.Generator
) -> Doubles:
    """Block Lanczos on a symmetric matrix, of which `times` multiplies a block of columns.

    A pass over the ratings costs about the same for LANES columns as for the one of SciPy's.
    """
    limit = min(size, largest_basis(count))
    basis, projected = np.empty((limit, size)), np.zeros((limit, limit))
    block = np.zeros((size, LANES))
    values: NDArray[np.floating] = np.zeros(count)
    for start in range(0, limit, LANES):
        stop = min(start + LANES, limit)
        # A trace of noise supplies new directions when the matrix has no more to give.
        block = block[:, : stop - start]
        block += (rng.random(block.shape) - 0.5) * (np.abs(block).max() * 1e-10 or 1)
        for _ in range(2):  # the second pass removes the rounding error of the first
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
