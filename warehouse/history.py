"""Reading the runs of a home, finished or not.

A run that was killed leaves its private folder behind, and the files there say how far it got:

    started.json                           it failed, or is still running
    ready.json, with the staged warehouse  likewise
    ready.json alone                       the swap happened, so it published
"""

from pathlib import Path

from pydantic import ValidationError

from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.home import Home, run_entries
from nightreel.warehouse.records import RunRecord

STARTED = "started.json"
READY = "ready.json"
STAGED = "warehouse.duckdb"


def read_history(home: Home) -> list[RunRecord]:
    """Every run, oldest first. Safe to call while a run is going on."""
    # Unfinished runs are read first: one that ends meanwhile is then met among the finished.
    unfinished = [read_unfinished(folder) for folder in run_entries(home.work)]
    is_live = bool(unfinished) and home.is_locked()
    records = {r.run_id: r if is_live else as_dead(r) for r in unfinished if r is not None}
    records |= {path.stem: _read(path) for path in run_entries(home.history, ".json")}
    return [records[run_id] for run_id in sorted(records)]


def read_unfinished(folder: Path) -> RunRecord | None:
    """The record in a private folder; None if it has none yet, or none any more."""
    try:
        is_swapped = (folder / READY).exists() and not (folder / STAGED).exists()
        return _read(folder / (READY if is_swapped else STARTED))
    except FileNotFoundError:
        return None


def as_dead(record: RunRecord) -> RunRecord:
    """The record of a run whose process is gone."""
    if record.status != "running":
        return record
    error = "The run was killed, or its machine stopped, before it could finish."
    return record.model_copy(update={"status": "failed", "error": error})


def finished_nights(history: list[RunRecord]) -> list[RunRecord]:
    """Those that tried to publish, however they ended."""
    return [r for r in history if r.kind == "night" and r.status not in ("running", "skipped")]


def published_nights(history: list[RunRecord]) -> list[RunRecord]:
    return [r for r in history if r.kind == "night" and r.status == "published"]


def being_served(history: list[RunRecord]) -> RunRecord | None:
    """The night or rollback whose lists readers see."""
    return next((record for record in reversed(history) if record.changed_lists), None)


def served_night(history: list[RunRecord]) -> RunRecord | None:
    """The night that made the lists which readers see."""
    served = being_served(history)
    return next((r for r in history if served and r.run_id == served.lists_run_id), None)


def _read(path: Path) -> RunRecord:
    try:
        return RunRecord.model_validate_json(path.read_bytes())
    except ValidationError:
        raise NightreelError(f"The record {path} is damaged. Restore it, or move it.") from None
