"""Running one side of a comparison in a Python process of its own."""

import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple


class ProcessError(Exception):
    """A measured process exited with an error."""


class Finished(NamedTuple):
    seconds: float
    peak_bytes: int  # resident, of the largest single process
    output: str


def run_python(*arguments: object, env: Mapping[str, str] | None = None) -> Finished:
    command = [sys.executable, "-m", "benchmarks.stopwatch", sys.executable, *map(str, arguments)]
    root = Path(__file__).parent.parent
    done = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        raise ProcessError(f"{' '.join(command[3:])} failed:\n{done.stderr[-3000:]}")
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    seconds, peak_bytes = figures.split()
    return Finished(float(seconds), int(peak_bytes), output)


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="nightreel-benchmark-") as folder:
        yield Path(folder)
