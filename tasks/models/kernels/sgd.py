"""Stochastic gradient descent on biases and factors, threaded and yet repeatable.

Users and items are each cut into bands, and the ratings into the grid of cells that makes.
The cells of one diagonal share no user and no item, so threads take them with no locks
(Gemulla et al. 2011). The grid follows the data alone, never the number of threads.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nightreel.tasks.models.kernels.draws import draw_below, job_seeds
from nightreel.tasks.models.kernels.parallel import bare_kernel, in_parallel
from nightreel.tasks.models.kernels.simd import LANES, fma, load, prefetch, splat, store, total
from nightreel.tasks.models.kernels.sparse import column_counts
from nightreel.tasks.models.training_set import Floats, Offsets, Rows

_RATING = np.dtype([("user", np.int32), ("item", np.int32), ("value", np.float32)])
_SMALLEST_CELL = 5_000  # ratings; less work than this is not worth handing to a thread
_MOST_BANDS = 32
_LOOK_AHEAD = 8  # ratings


class Weights(NamedTuple):
    """What descent learns, in place. The factors are `simd.padded`."""

    user_bias: Floats
    item_bias: Floats
    user_factors: Floats
    item_factors: Floats


class Rates(NamedTuple):
    """Learning rates, and the weight of the L2 penalty."""

    bias: float
    user: float
    item: float
    reg: float


class Grid:
    """The ratings, shuffled within each cell."""

    def __init__(self, by_user: Rows, n_items: int, rng: np.random.Generator) -> None:
        self.size = len(by_user.indices)
        bands = 1
        while bands < _MOST_BANDS and self.size >= _SMALLEST_CELL * (2 * bands) ** 2:
            bands *= 2
        per_item = column_counts(by_user, n_items)
        item_band = (np.cumsum(per_item) - per_item) * bands // self.size
        first_users = np.searchsorted(by_user.indptr, np.arange(bands + 1) * self.size // bands)
        seeds = job_seeds(rng, bands)

        def cut(band: int) -> list[NDArray[np.void]]:
            first, last = first_users[band : band + 2]
            ratings = np.empty(by_user.indptr[last] - by_user.indptr[first], _RATING)
            starts, sizes = np.zeros((2, bands), np.int64)
            _deal(by_user, first, last, item_band, seeds[band], starts, sizes, ratings)
            return np.split(ratings, starts[1:])

        cells = in_parallel(cut, range(bands))
        self.diagonals = [
            [cells[band][(band + shift) % bands] for band in range(bands)] for shift in range(bands)
        ]

    def descend(self, weights: Weights, rates: Rates) -> float:
        """One step per rating. Returns the mean squared error met on the way."""
        work = partial(_descend, *weights, *map(np.float32, rates))
        return sum(sum(in_parallel(work, cells)) for cells in self.diagonals) / self.size


@bare_kernel
def _deal(
    by_user: Rows,
    first: int,
    last: int,
    item_band: Offsets,
    seed: np.uint64,
    starts: Offsets,
    sizes: Offsets,
    out: NDArray[np.void],
) -> None:
    """Shuffle some users' ratings into `out` by item band, and fill `starts` and `sizes`."""
    indptr, items, values = by_user
    for entry in range(indptr[first], indptr[last]):
        sizes[item_band[items[entry]]] += 1
    for band in range(len(starts) - 1):
        starts[band + 1] = starts[band] + sizes[band]
    for band in range(len(starts)):
        sizes[band] = 0
    for user in range(first, last):
        for entry in range(indptr[user], indptr[user + 1]):
            band = item_band[items[entry]]
            sizes[band] += 1
            # An inside-out Fisher-Yates shuffle.
            drawn, seed = draw_below(sizes[band], seed)
            place = starts[band] + drawn
            out[starts[band] + sizes[band] - 1] = out[place]
            rating = out[place]
            rating["user"], rating["item"], rating["value"] = user, items[entry], values[entry]


@bare_kernel
def _descend(
    user_bias: Floats,
    item_bias: Floats,
    p: Floats,
    q: Floats,
    bias_rate: np.float32,
    user_rate: np.float32,
    item_rate: np.float32,
    reg: np.float32,
    ratings: NDArray[np.void],
) -> float:
    width = p.shape[1]
    zero, keep = splat(0), splat(1 - item_rate * reg)
    loss = 0.0
    for n in range(len(ratings)):
        user, item = np.uint32(ratings[n]["user"]), np.uint32(ratings[n]["item"])
        coming = ratings[min(n + _LOOK_AHEAD, len(ratings) - 1)]
        dot = zero
        for f in range(0, width, LANES):
            prefetch(p, coming["user"] * width + f)
            prefetch(q, coming["item"] * width + f)
            dot = fma(load(p, user * width + f), load(q, item * width + f), dot)
        error = ratings[n]["value"] - user_bias[user] - item_bias[item] - total(dot)
        loss += error * error
        user_bias[user] += bias_rate * (error - reg * user_bias[user])
        item_bias[item] += bias_rate * (error - reg * item_bias[item])
        user_step, item_step = splat(user_rate * error), splat(item_rate * error)
        for f in range(0, width, LANES):
            p_u, q_i = load(p, user * width + f), load(q, item * width + f)
            store(p, user * width + f, fma(user_step, q_i, fma(keep, p_u, zero)))
            store(q, item * width + f, fma(item_step, p_u, fma(keep, q_i, zero)))
    return loss
