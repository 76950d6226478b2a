"""The one place that spreads work over threads.

Kernels are compiled with `nogil` and run from a pool. Unlike numba's `parallel`, that is safe
when several tasks share a process, as on a Dask worker, and it compiles several times faster.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import numba
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

Job = TypeVar("Job")
Result = TypeVar("Result")

# No "nnan" or "ninf": divergence checks and the ranker rely on both.
_options = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
kernel = numba.njit(nogil=True, cache=True, **_options)
# For kernels that neither make nor return an array. They skip reference counts, which threads
# would fight over at every slice of a shared array.
bare_kernel = numba.njit(nogil=True, cache=True, _nrt=False, **_options)
# For the few lines that such a kernel calls in its innermost loop.
inlined = numba.njit(forceinline=True, _nrt=False, no_cpython_wrapper=True, **_options)

_threads: ContextVar[int] = ContextVar("threads", default=os.cpu_count() or 1)
_blas = ThreadpoolController().select(user_api="blas")
_pool = cache(ThreadPoolExecutor)


@contextmanager
def use_threads(count: int) -> Iterator[None]:
    """Run kernels and BLAS on `count` threads."""
    token = _threads.set(count)
    try:
        with _blas.limit(limits=count):
            yield
    finally:
        _threads.reset(token)


def thread_count() -> int:
    return _threads.get()


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Do each job on some thread, with BLAS held to one thread meanwhile. Do not nest."""
    with _blas.limit(limits=1):
        return list(_pool(thread_count()).map(work, jobs))
