"""Which night a rollback restores, and which later ones bear on it."""

from nightreel.tasks.publish.previous import comparable
from nightreel.warehouse import publication
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.history import being_served, published_nights, served_night
from nightreel.warehouse.home import Home
from nightreel.warehouse.records import RunRecord


def kept_nights(home: Home, history: list[RunRecord]) -> list[RunRecord]:
    return published_nights(publication.kept(home, history))


def find_target(home: Home, history: list[RunRecord], run_id: str | None) -> RunRecord:
    """The night `run_id`, by default the one that readers had before the served one."""
    kept = {night.run_id: night for night in kept_nights(home, history)}
    if run_id is None:
        return _night_before(home, history, kept)
    if run_id not in kept:
        raise NightreelError(f"The night {run_id} is not kept. Kept: {', '.join(kept) or 'none'}.")
    return kept[run_id]


def _night_before(home: Home, history: list[RunRecord], kept: dict[str, RunRecord]) -> RunRecord:
    served = being_served(history)
    if served is None or not (older := [k for k in kept if k < served.lists_run_id]):
        raise NightreelError(f"No night before the served one is kept in {home.root}.")
    # That is not the newest of the older nights if a rollback had already replaced it.
    replaced = served_night([run for run in history if run.run_id < served.lists_run_id])
    target = replaced if replaced and replaced.run_id in kept else kept[max(older)]
    is_delivered = any(run.delivery for run in history if run.run_id >= served.run_id)
    if is_delivered and not comparable([target], served.source):
        raise NightreelError(
            f"The night before the served one was a trial of {target.source}, and its lists would "
            f"go to publish.to. If you want that, add --to {target.run_id}."
        )
    return target


def published_since(history: list[RunRecord], target: RunRecord) -> list[RunRecord]:
    """The target and the nights and rollbacks after it. A built-in source stands apart."""
    since = [r for r in comparable(history, target.source) if r.run_id >= target.run_id]
    return [record for record in since if comparable([target], record.source)]
