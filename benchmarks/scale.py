"""The default night as the data grows."""

from pathlib import Path

from benchmarks.process import scratch
from benchmarks.product import Nightreel, published
from benchmarks.report import Report, figure, megabytes

SIZES = ("generated-1m", "generated-10m", "generated-25m", "generated-sparse")
_SHAPE = "select count(*), count(distinct user_id), count(distinct item_id) from ratings"
_STAGES = "select stage, seconds, peak_memory_bytes from stage_timings"


def measure(report: Report, nightreel: Nightreel, source: Path) -> None:
    with scratch() as home:
        night = nightreel("run", source, "--home", home)
        ratings, users, items = published(home, _SHAPE).iloc[0]
        stages = published(home, _STAGES)
        file_bytes = (home / "warehouse.duckdb").stat().st_size
    report.table(
        f"Scale: {source.name}",
        f"One default night on {ratings:,} ratings by {users:,} users of {items:,} items, with a "
        f"Prefect server up. The published file takes {megabytes(file_bytes)} MB.",
        *("Stage", "Seconds", "Peak MB"),
    )
    for stage, seconds, peak_bytes in stages.itertuples(index=False):
        report.row(stage, figure(seconds), megabytes(peak_bytes))
    report.row("**whole process**", figure(night.seconds), megabytes(night.peak_bytes))
