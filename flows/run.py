"""One flow run: its hold on the home, and how it has Prefect run each task."""

import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Concatenate, TypeVar

from prefect import Task as PrefectTask
from prefect.cache_policies import NO_CACHE, CacheKeyFnPolicy

from nightreel.flows.private import original_errors, redacted_errors
from nightreel.flows.progress import Progress, Stage, log
from nightreel.flows.workers import Workers, open_workers
from nightreel.tasks.config.settings import Settings
from nightreel.tasks.models.contract import FitError
from nightreel.tasks.report.page import try_report
from nightreel.tasks.store import PREFECT_RESULT, Arguments, Job, Store, Task, is_intact
from nightreel.warehouse.attempt import Attempt, attempt
from nightreel.warehouse.errors import ClusterError, NightreelError, public_message
from nightreel.warehouse.home import Home
from nightreel.warehouse.records import RunRecord

Result = TypeVar("Result")


@dataclass(frozen=True)
class Run:
    attempt: Attempt
    settings: Settings
    store: Store
    progress: Progress
    workers: Workers
    # Each folder that this run has used, as the object that its task returned. Prefect draws the
    # graph by following those objects into later tasks.
    used: dict[Path, Path] = field(default_factory=dict)
    # What has been submitted and not yet waited for, so that no folder is built twice at once.
    pending: dict[Path, Callable[[], Path]] = field(default_factory=dict)

    @property
    def record(self) -> RunRecord:
        return self.attempt.record

    def stage(
        self, step: str, window: str | None = None, model: str | None = None
    ) -> AbstractContextManager[None]:
        """Announce and time what the block does."""
        return self.progress.stage(Stage(step, window, model))

    def cached(
        self, task: Task[Arguments], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Path:
        """The task's folder, which an earlier night may have left."""
        path = self.store.path_of(task, *args, **kwargs)
        if path not in self.used:
            is_reused = is_intact(path)
            building = self._building(self.progress.current, path, task, args, kwargs)
            prefect_task = _cached_task(task.__name__, self.store.folder, is_reused)
            with original_errors():
                self.used[path] = prefect_task(**building)
            self.progress.note_task(is_reused)
        return self.used[path]

    def submit(
        self,
        stage: Stage,
        task: Task[Arguments],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Callable[[], Path]:
        """Like `cached`, but on the workers. Call the result to wait for the folder."""
        path = self.store.path_of(task, *args, **kwargs)
        if path in self.used:
            return lambda: self.used[path]
        if path in self.pending:
            return self.pending[path]
        is_reused = is_intact(path)
        building = self._building(stage, path, task, args, kwargs)
        building["function"] = partial(self.workers.call, self.store.build)
        future = self.workers.threads.submit(
            _cached_task(task.__name__, self.store.folder, is_reused), building
        )

        def wait() -> Path:
            self.pending.pop(path, None)
            with original_errors():
                self.used[path] = future.result()
            self.progress.note_task(is_reused)
            return self.used[path]

        self.pending[path] = wait
        return wait

    def two_at_once(self) -> "Run":
        """The same run, but two of the tasks that it submits may run together."""
        return replace(self, workers=self.workers._replace(threads=self.workers.two_threads))

    def on_spare_thread(self) -> "Run":
        """The same run, but what it submits does not queue behind the other tasks."""
        return replace(self, workers=self.workers._replace(threads=self.workers.spare_thread))

    def fresh(
        self, task: Task[Arguments], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Path:
        """Run the task, whatever earlier nights did. Its folder is named by its contents."""
        parameters = self._building(self.progress.current, None, task, args, kwargs)
        with original_errors():
            path = _prefect_task(task.__name__)(**parameters)
        self.progress.note_task(is_reused=False)
        return self.used.setdefault(path, path)

    def call(
        self,
        task: Callable[Concatenate[Job, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Run a task that decides something, or that writes outside the store."""
        job = Job(
            self.attempt.folder / task.__name__, self.store.threads, self.store.database_bytes
        )
        job.out.mkdir(exist_ok=True)
        label = str(self.progress.current)
        with original_errors():
            return _prefect_task(task.__name__)(label, task, (job, *args), kwargs)

    def discard(self, folders: list[Path]) -> None:
        """Free the disk of folders that no later task will read."""
        for folder in folders:
            if self.used.pop(folder, None):
                shutil.rmtree(folder)

    @contextmanager
    def trying(self, model: str) -> Iterator[None]:
        """If the block fails, report that the model did, and let the others go on."""
        try:
            yield
        except (OSError, ClusterError):  # such as a full disk, which is no one model's fault
            raise
        except Exception as error:
            # The traceback may quote a row, so it goes to a logger that Prefect does not store.
            logging.getLogger("nightreel").info("The model %s failed.", model, exc_info=True)
            is_explained = isinstance(error, FitError)
            cause = str(error) if is_explained else public_message(error)
            self.record.deserves_retry |= not is_explained
            self.record.failed_models[model] = cause
            self.warn(
                f"The model {model} failed. {cause} The run went on without it. "
                "Mend the cause, or leave it out of the setting models."
            )

    def warn(self, message: str | None) -> None:
        if message and message not in self.record.warnings:
            self.record.warnings.append(message)
            log.warning(message)

    def _building(
        self, stage: Stage, path: Path | None, task: Task[...], args: Any, kwargs: Any
    ) -> dict[str, Any]:
        """The parameters with which `_execute` builds a folder."""
        return {
            "label": str(stage),
            "function": self.store.build,
            "args": (path, task, *args),
            "kwargs": kwargs,
        }


def _execute(label: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    with redacted_errors():
        return function(*args, **kwargs)


@cache
def _prefect_task(name: str) -> PrefectTask[..., Any]:
    options = {"cache_policy": NO_CACHE, "persist_result": False, "task_run_name": "{label}"}
    return PrefectTask(_execute, name=name, **options)  # type: ignore[arg-type]


@cache
def _cached_task(name: str, store: Path, is_intact: bool) -> PrefectTask[..., Any]:
    """Prefect caches the folder's path, in the folder. It cannot tell if the rest is damaged."""
    return _prefect_task(name).with_options(
        cache_policy=CacheKeyFnPolicy(cache_key_fn=_cache_key),
        result_storage=store,
        persist_result=True,
        refresh_cache=not is_intact,
    )


def _cache_key(_context: object, parameters: dict[str, Any]) -> str:
    return f"{parameters['args'][0].name}/{PREFECT_RESULT}"


@contextmanager
def reported_attempt(path: str | Path, record: RunRecord) -> Iterator[Attempt]:
    """Hold the home. Afterwards the report shows how the run ended, be it well or badly."""
    if "PREFECT__WORKER_NAME" in os.environ and not Path(path).expanduser().is_absolute():
        raise NightreelError(
            "A work pool may delete the folder that a run starts in, and the home with it. "
            f"Give `home` as an absolute path, not {path}."
        )
    home = Home.at(path)
    try:
        with attempt(home, record) as current:
            yield current
    finally:
        if home.warehouse.exists() and (warning := try_report(home)):
            log.warning(warning)


@contextmanager
def open_run(current: Attempt, settings: Settings) -> Iterator[Run]:
    """A night keeps its tasks' folders for the next one. Other runs leave none."""
    record = current.record
    record.settings = settings.model_dump(mode="json")
    folder = current.home.cache if record.kind == "night" else current.folder / "cache"
    store = Store(folder, settings.thread_count, settings.database_bytes)
    earlier, used = store.folders(), dict[Path, Path]()
    try:
        with open_workers(settings, current) as workers:
            yield Run(current, settings, store, Progress(record.stages), workers, used)
    finally:
        # Only what the last published night used is kept, and so nothing of an erased user.
        store.keep_only(set(used) if record.status == "published" else earlier)
