"""The default night as the data grows."""

import re
from collections.abc import Mapping
from pathlib import Path

from benchmarks.process import scratch
from benchmarks.product import Nightreel, published
from benchmarks.report import Report, figure
from nightreel.warehouse.history import read_history
from nightreel.warehouse.home import Home

SIZES = ("generated-1m", "generated-10m", "generated-25m", "generated-sparse")
# A stage counts towards the first pattern that its name starts with.
GROUPS = {
    "Read": "Find|Read|Check the source",
    "Split": "Split",
    "SQL statistics": "SQL",
    "Fit `ease`": "Fit ease",
    "Fit `user_cf`": "Fit user_cf",
    "Teach and fit the blend": "Teach|Fit blend",
    "Fit the other models": "Fit",
    "Rank by the blend": "Rank blend",
    "Rank by the others, and score": "Rank|Score",
    "Fill and explain": "Fill",
    "Write, check and publish": "",
}
_SHAPE = "select count(*), count(distinct user_id), count(distinct item_id) from ratings"


def measure(report: Report, nightreel: Nightreel, sources: Mapping[str, Path]) -> None:
    nights = [_night(nightreel, source) for source in sources.values()]
    report.table(
        "Scale",
        "One default night, with a Prefect server up: seconds over all cutoffs, and peak memory.",
        *("Stage", *sources),
    )
    for row in nights[0]:
        report.row(row, *(night[row] for night in nights))


def _night(nightreel: Nightreel, source: Path) -> dict[str, str]:
    with scratch() as home:
        night = nightreel("run", source, "--home", home)
        shape = published(home, _SHAPE).iloc[0]
        (record,) = read_history(Home.at(home))  # unlike the file, it has the last stage too
        file_bytes = (home / "warehouse.duckdb").stat().st_size
    cells = dict(zip(("Ratings", "Users", "Items"), map("{:,}".format, shape), strict=True))
    for group in GROUPS:
        own = [timing for timing in record.stages if _group(timing.stage) == group]
        cells[group] = _cost(sum(t.seconds for t in own), max(t.peak_memory_bytes for t in own))
    return cells | {
        "Whole process": _cost(night.seconds, night.peak_bytes),
        "Published file": f"{file_bytes / 1e9:.2f} GB",
    }


def _group(stage: str) -> str:
    return next(group for group, pattern in GROUPS.items() if re.match(pattern, stage))


def _cost(seconds: float, peak_bytes: int) -> str:
    return f"{figure(seconds)} s, {peak_bytes / 1e9:.1f} GB"
