"""Announcing, timing and measuring the stages of a run."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import psutil
from prefect.logging.configuration import ensure_logging_setup

from nightreel.warehouse.records import StageTiming

ensure_logging_setup()  # now, since setting up later would drop the handlers that we add
# Children of Prefect's run logger, so that their lines reach the run's page in its UI.
log = logging.getLogger("prefect.flow_runs.nightreel")
stage_log = log.getChild("stages")

SAMPLE_SECONDS = 0.05


class Progress:
    """Appends to `stages`. The time left comes from `last_time`, or else from a count of stages."""

    def __init__(self, stages: list[StageTiming], last_time: Sequence[StageTiming]) -> None:
        self.stages = stages
        self.last_seconds = {timing.stage: timing.seconds for timing in last_time}
        self.expected_stages = 0

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        stage_log.info("%s%s", name, self._time_left())
        started = time.perf_counter()
        with _memory_samples() as samples:
            yield
        seconds = round(time.perf_counter() - started, 3)
        self.stages.append(StageTiming(stage=name, seconds=seconds, peak_memory_bytes=max(samples)))

    def _time_left(self) -> str:
        if self.last_seconds:
            done = sum(self.last_seconds.get(timing.stage, 0) for timing in self.stages)
            total = sum(self.last_seconds.values())
        else:
            done, total = len(self.stages), self.expected_stages
        if not 0 < done < total:
            return ""
        left = sum(timing.seconds for timing in self.stages) * (total - done) / done
        wait = f"{left / 60:.0f} min" if left >= 90 else f"{max(left, 1):.0f} s"
        return f" ({done / total:.0%}, about {wait} left)"


@contextmanager
def _memory_samples() -> Iterator[list[int]]:
    """Resident bytes of this process, sampled until the block ends."""
    process, is_done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def sample() -> None:
        while not is_done.wait(SAMPLE_SECONDS):
            samples.append(process.memory_info().rss)

    threading.Thread(target=sample, daemon=True).start()
    try:
        yield samples
    finally:
        is_done.set()
