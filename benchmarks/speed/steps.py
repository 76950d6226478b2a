"""Single steps beside their peers, and what they cost the first time."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.data import Data
from benchmarks.process import run_python, scratch
from benchmarks.report import Report, figure, megabytes, verdict
from benchmarks.speed.cases import CASES, SIZES, Case, Side
from benchmarks.speed.problem import Problem
from benchmarks.speed.worker import MOST_RUNS, Job, Timing

TINY = "generated-tiny"
QUICK_SECONDS, QUICK_TURNS = 1, 3

Measured = TypeVar("Measured", bound=tuple[Any, ...])


@dataclass
class Timer:
    """Times each side in a process of its own."""

    data: Data
    folder: Path
    budget_seconds: float

    def meet(self, case: Case, peer: Side, size: str) -> list[Timing]:
        """Ours and the peer's. Quick steps take turns, as one slow moment would decide them."""
        jobs = [self._job(side, case, size, self.budget_seconds) for side in (case.ours, peer)]
        turns = [list(map(_run, jobs))]
        if max(timing.seconds for timing in turns[0]) < QUICK_SECONDS:
            turns += [list(map(_run, jobs)) for _ in range(QUICK_TURNS - 1)]
        return medians(turns)

    def first_runs(self, case: Case) -> tuple[float, float]:
        """Seconds on a tiny problem with numba's cache empty, and then with it filled."""
        with scratch() as cache:
            job, env = self._job(case.ours, case, TINY, 0), {"NUMBA_CACHE_DIR": str(cache)}
            return _run(job, env).first_run_seconds, _run(job, env).first_run_seconds

    def _job(self, side: Side, case: Case, size: str, budget_seconds: float) -> str:
        settings, files = side.settings or case.settings, (self._file(TINY), self._file(size))
        return json.dumps(Job(side.step, side.model, settings, *files, budget_seconds))

    def _file(self, size: str) -> str:
        path = self.folder / f"{size}.npz"
        if not path.exists():
            Problem.save(self.data.folder(size), path)
        return str(path)


def compare(
    report: Report, data: Data, names: Sequence[str], sizes: Sequence[str], budget_seconds: float
) -> None:
    """A size that is not a standard one meets every peer."""
    report.table(
        "Steps",
        "Both sides start from the same sparse matrix in memory, at the settings of `cases.py`, "
        f"and may use every core. Medians of up to {MOST_RUNS} runs in {budget_seconds:g} s, after "
        f"a warm-up on tiny data; under {QUICK_SECONDS} s, the median of {QUICK_TURNS} such turns. "
        "Accuracy is on a random tenth held out. Memory is the whole process's peak. Each pair "
        "of figures is Nightreel's, then the peer's.",
        *("Step", "Data", "Peer", "Seconds", "Faster by", "Aim", "Met", "Accuracy", "MB", "Runs"),
    )
    with scratch() as folder:
        timer = Timer(data, folder, budget_seconds)
        meetings = [(name, peer) for name in names for peer in CASES[name].peers]
        for size, (name, peer) in product(sizes, meetings):
            if size in SIZES and size not in peer.sizes:
                continue
            ours, theirs = timer.meet(CASES[name], peer.side, size)
            report.row(
                *(name, size, peer.side.label),
                f"{figure(ours.seconds)} / {figure(theirs.seconds)}",
                *against_aim(theirs.seconds / ours.seconds, peer.aim),
                f"{ours.accuracy} / {theirs.accuracy}",
                f"{megabytes(ours.peak_bytes)} / {megabytes(theirs.peak_bytes)}",
                f"{ours.runs} / {theirs.runs}",
            )


def compilation(report: Report, data: Data, names: Sequence[str]) -> None:
    report.table(
        "First runs",
        "Seconds for a step's first call in a process, on tiny data. Numba compiles once after "
        "installation; later processes load its cache.",
        *("Step", "Compiling", "From the cache"),
    )
    with scratch() as folder:
        timer = Timer(data, folder, 0)
        for name in names:
            report.row(name, *map(figure, timer.first_runs(CASES[name])))


def medians(turns: Sequence[Sequence[Measured]]) -> list[Measured]:
    """Each side's middle result. A turn holds one for each side, whose first field is seconds."""
    return [sorted(results)[len(turns) // 2] for results in zip(*turns, strict=True)]


def against_aim(ratio: float, aim: float | None) -> tuple[str, str, str]:
    if aim is None:
        return f"{figure(ratio)}x", "", ""
    return f"{figure(ratio)}x", f"{aim:.3g}x", verdict(ratio >= aim)


def _run(job: str, env: Mapping[str, str] | None = None) -> Timing:
    done = run_python("-m", "benchmarks.speed.worker", job, env={**os.environ, **(env or {})})
    return Timing(*json.loads(done.output.splitlines()[-1]))
