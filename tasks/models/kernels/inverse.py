"""The inverse of a large symmetric positive-definite matrix.

LAPACK's threads round differently for each thread count, and spin when cores are shared. This is
the sweep operator (Goodnight 1979) in blocks: as many operations, in tiles that are fixed.
"""

import numpy as np
from scipy.linalg import lapack

from nightreel.tasks.models.kernels.parallel import in_parallel, serial_blas
from nightreel.tasks.models.training_set import Floats

_BLOCK = 256
_TILE_COLUMNS = 4 * _BLOCK


@serial_blas
def invert_upper(matrix: Floats) -> None:
    """Turn the upper triangle into that of minus the inverse. The lower one is scratch space.

    Raises `LinAlgError` if rounding leaves the matrix short of positive definite.
    """
    for start in range(0, len(matrix), _BLOCK):
        _sweep(matrix, slice(start, start + _BLOCK))


def upper_rows(matrix: Floats, rows: slice) -> Floats:
    """Whole rows of a symmetric matrix, from its upper triangle."""
    corner = np.triu(matrix[rows, rows])
    corner += np.triu(corner, 1).T
    return np.hstack([matrix[: rows.start, rows].T, corner, matrix[rows, rows.stop :]])


def _sweep(matrix: Floats, pivot: slice) -> None:
    size = len(matrix)
    strip = upper_rows(matrix, pivot)
    root = _inverse_root(strip[:, pivot])
    half = np.empty_like(strip)

    def solve(start: int) -> None:
        columns = slice(start, start + _BLOCK)
        np.matmul(root, strip[:, columns], out=half[:, columns])
        strip[:, columns] = -root.T @ root if start == pivot.start else root.T @ half[:, columns]

    def update(corner: tuple[int, int]) -> None:
        top, left = corner
        rows, columns = slice(top, top + _BLOCK), slice(left, left + _TILE_COLUMNS)
        matrix[rows, columns] -= half[:, rows].T @ half[:, columns]

    in_parallel(solve, range(0, size, _BLOCK))
    tops = (top for top in range(0, size, _BLOCK) if top != pivot.start)
    in_parallel(update, [(top, left) for top in tops for left in range(top, size, _TILE_COLUMNS)])
    matrix[: pivot.start, pivot] = strip[:, : pivot.start].T
    matrix[pivot, pivot.start :] = strip[:, pivot.start :]


def _inverse_root(block: Floats) -> Floats:
    """The inverse of the Cholesky factor."""
    return lapack.strtri(np.linalg.cholesky(block), lower=True)[0]
