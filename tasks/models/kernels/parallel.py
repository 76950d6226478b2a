"""The one place that spreads work over threads.

Kernels are compiled with `nogil` and run from a pool. Unlike numba's `parallel`, that is safe
when several tasks share a process, as on a Dask worker, and it compiles several times faster.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator, ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock
from typing import TypeVar

import numba
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

from nightreel.tasks.models.kernels.compiling import cached_njit

Job = TypeVar("Job")
Result = TypeVar("Result")

# No "nnan" or "ninf": divergence checks and the ranker rely on both.
_options = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
kernel = cached_njit(nogil=True, **_options)
# For kernels that neither make nor return an array. They skip reference counting, which makes
# threads contend at every slice of a shared array.
bare_kernel = cached_njit(nogil=True, _nrt=False, **_options)
# For the few lines that such a kernel calls in its innermost loop.
inlined = numba.njit(forceinline=True, _nrt=False, no_cpython_wrapper=True, **_options)

# By default, one for each core that this process may use.
_threads: ContextVar[int] = ContextVar("threads", default=numba.config.NUMBA_DEFAULT_NUM_THREADS)


class _SerialBlas(ContextDecorator):
    """Holds BLAS to one thread, as its rounding changes with the number of them.

    That limit belongs to the whole process, so it stays until the last task that needs it leaves.
    Only the outermost use takes any time, so put one around a loop of `in_parallel`.
    """

    def __init__(self) -> None:
        self._blas = ThreadpoolController().select(user_api="blas")
        self._lock, self._holders, self._limit = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                _on_a_new_thread(self._hold)
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                _on_a_new_thread(self._limit.close)

    def _hold(self) -> None:
        self._limit.enter_context(self._blas.limit(limits=1))


def _on_a_new_thread(work: Callable[[], None]) -> None:
    """Once a thread has set OpenBLAS's limit, no other can change it until that thread ends."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(work).result()


serial_blas = _SerialBlas()


@contextmanager
def use_threads(count: int) -> Iterator[None]:
    """Spread `in_parallel` over `count` threads, and let BLAS add none of its own."""
    token = _threads.set(count)
    try:
        with serial_blas:
            yield
    finally:
        _threads.reset(token)


def thread_count() -> int:
    return _threads.get()


def in_parallel(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """The result of each job, in order. BLAS is held to one thread meanwhile."""
    waiting = list(jobs)
    with serial_blas:
        if min(thread_count(), len(waiting)) < 2:
            return list(map(work, waiting))
        return list(_pool(thread_count()).map(work, waiting))


@contextmanager
def alongside(work: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Start work that uses one core, while the block goes on. Yields a call for its result."""
    if thread_count() < 2:
        yield work
        return
    with serial_blas, ThreadPoolExecutor(1, initializer=_threads.set, initargs=(1,)) as thread:
        yield thread.submit(work).result


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    """Its threads count as one each, so that a nested `in_parallel` never waits for the pool."""
    return ThreadPoolExecutor(threads, initializer=_threads.set, initargs=(1,))
