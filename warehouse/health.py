"""Whether a home is well, judged from its history alone."""

from datetime import datetime, timedelta
from itertools import pairwise

from nightreel.warehouse.history import being_served, published_nights
from nightreel.warehouse.home import Home
from nightreel.warehouse.records import RunRecord

STALL_FACTOR = 2.5  # a source has stopped once it is quiet for this many of its longest pauses
RECENT_GROWTHS = 30


def problems(home: Home, history: list[RunRecord], now: datetime, max_age: timedelta) -> list[str]:
    """A sentence for each reason to wake someone."""
    nights = [r for r in history if r.kind == "night" and r.status not in ("running", "skipped")]
    if not nights:
        return [f"No night has finished in {home.root}."]
    found, last = [], nights[-1]
    if last.status == "failed":
        found.append(f"The last night failed. {last.error}")
    if now - (last.finished_at or last.started_at) > max_age:
        found.append(f"No night has run for {describe(now - last.started_at)}.")
    if being_served(history) and not home.warehouse.exists():
        found.append(f"{home.warehouse} is missing.")
    if grew_at := _stalled_since(nights):
        found.append(f"The source used to grow, and has not for {describe(now - grew_at)}.")
    return found


def describe(span: timedelta) -> str:
    seconds = span.total_seconds()
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} seconds"


def _stalled_since(nights: list[RunRecord]) -> datetime | None:
    """When the source last grew, if it has since been quiet for far longer than is its habit."""
    published = published_nights(nights, nights[-1].source or "")
    grown = [after for before, after in pairwise(published) if _has_grown(before, after)]
    times = [night.started_at for night in published[:1] + grown][-RECENT_GROWTHS:]
    if len(grown) < 2:
        return None
    longest_pause = max(later - earlier for earlier, later in pairwise(times))
    quiet = [n for n in nights if n.started_at > times[-1] and n.status != "failed"]
    if len(quiet) >= 2 and quiet[-1].started_at - times[-1] > STALL_FACTOR * longest_pause:
        return times[-1]
    return None


def _has_grown(before: RunRecord, after: RunRecord) -> bool:
    """More ratings, or newer ones, since a rolling window grows without getting bigger."""
    old, new = before.source_read, after.source_read
    is_newer = bool(old.newest_at and new.newest_at and new.newest_at > old.newest_at)
    return is_newer or new.ratings > old.ratings
