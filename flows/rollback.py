"""Serving an earlier night again. It needs no Prefect server, which may be what is broken."""

from collections.abc import Sequence
from pathlib import Path

from nightreel.flows.swap import swap_in
from nightreel.tasks.config.loading import load_settings
from nightreel.tasks.publish.destinations.delivery import (
    deliver_served,
    planned_delivery,
    require_free_folder,
    rollback_destination,
)
from nightreel.tasks.publish.rollback.erasure import MissingUsers, find_sound_nights
from nightreel.tasks.publish.rollback.restore import restore_night
from nightreel.tasks.publish.rollback.rules import rules_today
from nightreel.tasks.publish.rollback.target import find_target, kept_nights, published_since
from nightreel.tasks.store import Job
from nightreel.warehouse.attempt import attempt
from nightreel.warehouse.history import read_history
from nightreel.warehouse.home import Home
from nightreel.warehouse.publication import draft_path, expire_copies
from nightreel.warehouse.records import RunRecord


def roll_back(
    home: Home,
    run_id: str | None = None,
    config: Path | None = None,
    overrides: Sequence[str] = (),
    missing_users: MissingUsers = "ask",
) -> RunRecord:
    """Restore the night `run_id`, by default the one that readers had before the served one.

    Rules in the settings hold on top of those of the newest night.
    """
    settings = load_settings(config, overrides)
    # Checked before the attempt starts, so that a mistake leaves no trace.
    target = find_target(home, read_history(home), run_id)
    require_free_folder(settings.publish, home, target.source or "")
    record = RunRecord(
        kind="rollback", settings=settings.model_dump(mode="json", include={"rules"})
    )
    with attempt(home, record) as current:
        target = find_target(home, current.earlier, run_id)
        record.restored_run_id, record.source = target.run_id, target.source
        record.served_model, record.rating_model = target.served_model, target.rating_model
        record.profile = target.profile
        destination = rollback_destination(settings.publish, current.earlier, target.run_id)
        record.delivery = planned_delivery(destination)

        draft, since = draft_path(current), published_since(current.earlier, target)
        job = Job(draft.parent, settings.thread_count, settings.database_bytes)
        rules = rules_today(since, settings)
        nights = kept_nights(home, since)
        sound, record.warnings = find_sound_nights(job, home, nights, missing_users)
        record.erased_users = restore_night(job, draft, home, sound, rules)
        record.reason = f"A rollback restored the night {target.run_id}."
        swap_in(current)
        kept = len(kept_nights(home, current.earlier))  # so only older rollbacks expire
        expire_copies(home, [*current.earlier, record], kept)
        record.delivery = deliver_served(current, destination)
    return record
