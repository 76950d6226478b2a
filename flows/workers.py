"""Where the tasks that fit and rank are run: in this process, or on a Dask cluster."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from prefect.task_runners import ThreadPoolTaskRunner

from nightreel.tasks.config.settings import Settings
from nightreel.warehouse.attempt import Attempt
from nightreel.warehouse.errors import NightreelError

CLUSTER_TASKS_AT_ONCE = 64  # each holds a local thread, which only waits


class Workers(NamedTuple):
    """Prefect's tasks always run in this process, so a cluster needs no route to its server."""

    threads: ThreadPoolTaskRunner[Any]
    two_threads: ThreadPoolTaskRunner[Any]  # in place of `threads`, if two tasks fit in memory
    spare_thread: ThreadPoolTaskRunner[Any]  # for tasks that use one core and little memory
    call: Callable[..., Any]  # call(function, *args, **kwargs) runs the function on a worker


@contextmanager
def open_workers(settings: Settings, attempt: Attempt) -> Iterator[Workers]:
    if settings.dask_address is None:
        # Each task uses every core, so a second one only fills the gaps that the first leaves.
        at_once = min(settings.thread_count, 2)
        with (
            ThreadPoolTaskRunner[Any](max_workers=1) as threads,
            ThreadPoolTaskRunner[Any](max_workers=at_once) as two_threads,
            ThreadPoolTaskRunner[Any](max_workers=1) as spare_thread,
        ):
            yield Workers(threads, two_threads, spare_thread, operator.call)
        return
    try:
        from nightreel.flows.cluster import open_cluster
    except ImportError:
        raise NightreelError("dask_address needs Nightreel's `dask` extra installed.") from None
    # The cluster closes first, which frees the threads that are still waiting for it.
    with (
        ThreadPoolTaskRunner[Any](max_workers=CLUSTER_TASKS_AT_ONCE) as threads,
        open_cluster(settings.dask_address, settings.dask_wait_seconds, attempt.folder) as cluster,
    ):
        yield Workers(threads, threads, threads, cluster.call)
