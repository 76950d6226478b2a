"""Figures as the report writes them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from nightreel.warehouse.records import Estimate

MISSING = "\N{EN DASH}"
Tone = Literal["good", "plain", "warning", "bad"]


@dataclass(frozen=True)
class Table:
    """Rows of text. On a phone each becomes a block, named by its first cell."""

    headings: list[str]
    rows: list[list[str]]


def figure(value: float | None, spec: str = ".3f") -> str:
    return MISSING if value is None else format(value, spec).replace("-", "\N{MINUS SIGN}")


def count(number: int | None, noun: str = "") -> str:
    if number is None:
        return MISSING
    return f"{number:,} {noun}{'' if number == 1 else 's'}" if noun else f"{number:,}"


def interval(estimate: Estimate | None, spec: str = ".3f") -> str:
    if estimate is None or estimate.low is None:
        return MISSING
    return f"{figure(estimate.low, spec)} to {figure(estimate.high, spec)}"


def tone_of(gain: Estimate | None) -> Tone:
    """Good or bad only if the whole interval of a difference is on one side of zero."""
    if gain is None or gain.low is None or gain.high is None:
        return "plain"
    return "good" if gain.low > 0 else "bad" if gain.high < 0 else "plain"


def judgement(gain: Estimate | None) -> str:
    if gain and gain.low is None:
        return "Too few users to tell"
    clear = {"good": "Clearly better", "bad": "Clearly worse"}
    return clear.get(tone_of(gain), "No clear difference")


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
