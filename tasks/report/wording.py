"""Figures as the report writes them."""

from collections.abc import Callable
from datetime import datetime

from nightreel.warehouse.records import Estimate

MISSING = "\N{EN DASH}"


def figure(value: float | None, spec: str = ".3f") -> str:
    return MISSING if value is None else format(value, spec).replace("-", "\N{MINUS SIGN}")


def count(number: int, noun: str = "") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}" if noun else f"{number:,}"


def interval(estimate: Estimate | None, spec: str = ".3f") -> str:
    if estimate is None or estimate.low is None:
        return MISSING
    return f"{figure(estimate.low, spec)} to {figure(estimate.high, spec)}"


def moment(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


def duration(seconds: float) -> str:
    return f"{seconds / 60:.1f} min" if seconds >= 120 else f"{seconds:.1f} s"


FILTERS: dict[str, Callable[..., str]] = {
    "figure": figure,
    "count": count,
    "interval": interval,
    "moment": moment,
    "duration": duration,
}
