"""Random numbers inside kernels, from a state that each job owns, so that threads share none."""

import numpy as np
from numpy.typing import NDArray

from nightreel.tasks.models.kernels.parallel import inlined


def job_seeds(rng: np.random.Generator, jobs: int) -> NDArray[np.uint64]:
    """A starting state for each job."""
    return rng.integers(2**63, size=jobs, dtype=np.uint64)


@inlined
def draw_below(bound: int, seed: np.uint64) -> tuple[np.int64, np.uint64]:
    """A whole number under `bound`, and the next seed: the top 31 bits of Knuth's MMIX sequence."""
    seed = seed * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(seed >> np.uint64(33)) * bound >> 31, seed
