"""Whether a home is well, judged from its history alone."""

from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_low

from nightreel.warehouse.history import being_served
from nightreel.warehouse.home import Home
from nightreel.warehouse.records import RunRecord

WEEKEND = 2  # quiet nights that never count as a stop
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
    runs = [n for n in nights if n.source == nights[-1].source and n.status != "failed"]
    published = [(place, night) for place, night in enumerate(runs) if night.status == "published"]
    grown = [place for (_, old), (place, new) in pairwise(published) if _has_grown(old, new)]
    if len(grown) < 2:
        return None
    places = [published[0][0], *grown][-RECENT_GROWTHS:]
    times = [runs[place].started_at for place in places]
    longest_lull = max(later - earlier - 1 for earlier, later in pairwise(places))  # in nights
    usual_pause = median_low(
        (later - earlier).total_seconds() for earlier, later in pairwise(times)
    )
    quiet_nights = len(runs) - 1 - places[-1]
    # The clock is asked too, so that a few runs by hand in one afternoon raise no alarm.
    is_overdue = (runs[-1].started_at - times[-1]).total_seconds() > usual_pause
    return times[-1] if is_overdue and quiet_nights > max(WEEKEND, 2 * longest_lull) else None


def _has_grown(before: RunRecord, after: RunRecord) -> bool:
    """More ratings, or newer ones, since a rolling window grows without getting bigger."""
    old, new = before.source_read, after.source_read
    is_newer = bool(old.newest_at and new.newest_at and new.newest_at > old.newest_at)
    return is_newer or new.ratings > old.ratings
