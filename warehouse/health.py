"""Whether a home needs attention."""

import os
import stat
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from statistics import median_low

from nightreel.warehouse.history import being_served, finished_nights
from nightreel.warehouse.home import Home
from nightreel.warehouse.records import RunRecord

WEEKEND = 2  # quiet nights that never count as a stop
RECENT_GROWTHS = 30
FULL_BELOW_BYTES = 2**20


def problems(home: Home, history: list[RunRecord], now: datetime, max_age: timedelta) -> list[str]:
    """A sentence for each reason to wake someone."""
    nights = finished_nights(history)
    if not nights:
        return [f"No night has finished in {home.root}."]
    found, last = [], nights[-1]
    if last.status == "failed":
        found.append(f"The last night failed. {last.error}")
    if (fault := delivery_fault(home, history)) and fault not in "".join(found):
        found.append(fault)
    if now - last.ended_at > max_age:
        found.append(f"No night has run for {describe(now - last.started_at)}.")
    if being_served(history) and not home.warehouse.exists():
        found.append(f"{home.warehouse} is missing.")
    if obstacle := _write_obstacle(home):
        found.append(f"No night can run in {home.root}: {obstacle}.")
    if grew_at := _stalled_since(nights):
        found.append(f"The source used to grow, and has not for {describe(now - grew_at)}.")
    return found


def delivery_fault(home: Home, history: list[RunRecord]) -> str | None:
    """Why the destination lacks the lists that are being served, if it does."""
    served = being_served(history)
    if served is None or served.delivery is None or served.delivery.is_done:
        return None
    # A night counts as unchanged only once it has delivered, or if publish.to is no longer set.
    if any(run.status == "unchanged" and run.run_id > served.run_id for run in history):
        return None
    if served is history[-1] and not served.error and home.is_locked():  # it is still delivering
        return None
    unfinished = f"Delivery to {served.delivery.name} did not finish. {served.delivery_advice}"
    return served.error or unfinished


def describe(span: timedelta) -> str:
    seconds = span.total_seconds()
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} seconds"


def _write_obstacle(home: Home) -> str | None:
    """A night that cannot write leaves no record. The answer is the same for every account."""
    disk = os.statvfs(home.root)
    if disk.f_flag & os.ST_RDONLY:
        return "its disk is read-only"
    has_no_blocks = disk.f_blocks and disk.f_bavail * disk.f_frsize < FULL_BELOW_BYTES
    if has_no_blocks or (disk.f_files and not disk.f_favail):
        return "its disk is full"
    for folder in filter(Path.exists, (home.root, home.work, home.history, home.publications)):
        if not folder.stat().st_mode & stat.S_IWUSR:
            return f"the folder {folder.name} is read-only"
    return None


def _stalled_since(nights: list[RunRecord]) -> datetime | None:
    """When the source last grew, if it has since been quiet for far longer than usual."""
    runs = [n for n in nights if n.source == nights[-1].source and n.status != "failed"]
    published = [(index, night) for index, night in enumerate(runs) if night.status == "published"]
    grown = [index for (_, old), (index, new) in pairwise(published) if _has_grown(old, new)]
    if len(grown) < 2:
        return None
    indexes = [published[0][0], *grown][-RECENT_GROWTHS:]
    times = [runs[index].started_at for index in indexes]
    longest_gap = max(later - earlier - 1 for earlier, later in pairwise(indexes))  # in nights
    usual_pause = median_low(
        (later - earlier).total_seconds() for earlier, later in pairwise(times)
    )
    quiet_nights = len(runs) - 1 - indexes[-1]
    # The clock is asked too, so that a few runs by hand in one afternoon raise no alarm.
    is_overdue = (runs[-1].started_at - times[-1]).total_seconds() > usual_pause
    return times[-1] if is_overdue and quiet_nights > max(WEEKEND, 2 * longest_gap) else None


def _has_grown(before: RunRecord, after: RunRecord) -> bool:
    """More ratings, or newer ones, since a rolling window grows without getting bigger."""
    old, new = before.source_read, after.source_read
    is_newer = bool(old.newest_at and new.newest_at and new.newest_at > old.newest_at)
    return is_newer or new.ratings > old.ratings
