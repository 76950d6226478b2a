"""Nightreel beside its peers. Results are printed as Markdown, and appended to a file.

uv run --with-requirements benchmarks/requirements.txt python -m benchmarks speed --data DIR
"""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from benchmarks import accuracy, macros, scale, tomorrow
from benchmarks.data import Data
from benchmarks.process import ProcessError
from benchmarks.product import with_server
from benchmarks.report import Report
from benchmarks.speed import nights, steps
from benchmarks.speed.cases import CASES, NIGHTS, SIZES

app = App(name="benchmarks", help=__doc__, default_parameter=Parameter(negative=()))
Sizes = Annotated[tuple[str, ...], Parameter(consume_multiple=True)]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Places:
    data: Annotated[Path | None, Parameter(env_var="NIGHTREEL_TEST_DATA")] = None
    """A folder that holds ml-100k, ml-1m and ml-latest-small, unzipped."""
    cache: Path = Path("build/benchmarks")
    """Where generated data is kept. Empty it after changing the generator."""
    out: Path = Path("build/benchmarks/results.md")
    """The file that results are appended to."""

    def open(self) -> tuple[Report, Data]:
        report = Report(self.out)
        report.describe_machine()
        return report, Data(self.data, self.cache)


_DEFAULT_PLACES = Places()


@app.command(name="speed")
def time_speed(
    *cases: str,
    sizes: Sizes = SIZES,
    seconds: float = 2,
    night_runs: int = 3,
    every_epoch: bool = False,
    places: Places = _DEFAULT_PLACES,
) -> None:
    """Time steps and whole nights beside the peers.

    Parameters
    ----------
    cases
        Names from speed/cases.py; all by default.
    sizes
        Data sets. On a standard one, only the cases that list it run; on any other, all do.
    seconds
        A step is repeated until it has taken this long.
    night_runs
        How often each night runs.
    every_epoch
        Run Surprise's SVD++ in full in the peers' night, which takes it most of an hour.
    """
    names = _choose(cases, [*CASES, *NIGHTS])
    report, data = places.open()
    if step_names := [name for name in names if name in CASES]:
        steps.compare(report, data, step_names, sizes, seconds)
    if night_pairs := [
        (name, size)
        for size in sizes
        for name in names
        if name in NIGHTS and (size == NIGHTS[name].size or size not in SIZES)
    ]:
        nights.compare(report, data, night_pairs, night_runs, every_epoch)


@app.command(name="compilation")
def time_compilation(*cases: str, places: Places = _DEFAULT_PLACES) -> None:
    """Time each step's first run, with numba's cache empty and filled."""
    names = _choose(cases, CASES)
    steps.compilation(*places.open(), names)


@app.command(name="accuracy")
def score_accuracy(*parts: str, places: Places = _DEFAULT_PLACES) -> None:
    """Score every model. Parts: ml-100k-ratings, ml-1m-ratings, ml-1m-lists, surprise, ranx."""
    names = _choose(parts, accuracy.PARTS)
    report, data = places.open()
    with with_server() as nightreel:
        for name in names:
            accuracy.PARTS[name](report, data, nightreel)


@app.command(name="tomorrow")
def score_tomorrow(*trials: str, places: Places = _DEFAULT_PLACES) -> None:
    """Score published lists on later rows. ml-1m-earlier and ml-1m-final run only when named."""
    names = _choose(trials or tomorrow.DEFAULT_TRIALS, tomorrow.TRIALS)
    report, data = places.open()
    with with_server() as nightreel:
        for name in names:
            tomorrow.run_trial(report, data, nightreel, name)


@app.command(name="macros")
def time_macros(*, sizes: Sizes = ("ml-1m",), places: Places = _DEFAULT_PLACES) -> None:
    """Time the SQL macros beside a plain lookup."""
    report, data = places.open()
    macros.start_table(report)
    with with_server() as nightreel:
        for size in sizes:
            macros.measure(report, nightreel, data.folder(size))


@app.command(name="scale")
def measure_scale(*, sizes: Sizes = scale.SIZES, places: Places = _DEFAULT_PLACES) -> None:
    """Measure the default night's time and memory, stage by stage."""
    report, data = places.open()
    with with_server() as nightreel:
        nightreel.night("demo")  # fills numba's cache
        scale.measure(report, nightreel, {size: data.folder(size) for size in sizes})


def _choose(asked: Sequence[str], known: Collection[str]) -> list[str]:
    if unknown := [name for name in asked if name not in known]:
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from {', '.join(known)}.")
    return list(asked or known)


if __name__ == "__main__":
    try:
        app()
    except ProcessError as error:
        sys.exit(str(error))
