"""The checks that stand between a night and its readers, in the order in which they run.

The checks themselves are in `drift/`, and those of the rules on each list in `list_checks`.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from nightreel.tasks.config.settings import Gate, Rules, Settings
from nightreel.tasks.ingest.source import open_source
from nightreel.tasks.publish.drift import (
    new_pair_checks,
    old_pair_checks,
    profile_checks,
    result_checks,
)
from nightreel.tasks.publish.drift.comparison import compare
from nightreel.tasks.publish.fault import Fault, stop_on
from nightreel.tasks.publish.previous import comparable, previous_publication
from nightreel.tasks.store import Job
from nightreel.warehouse.attempt import Attempt
from nightreel.warehouse.database import Connection, attach_read_only, fetch_row, sql_with
from nightreel.warehouse.history import published_nights
from nightreel.warehouse.publication import draft_path, kept
from nightreel.warehouse.records import Profile, RunRecord


class Baseline(NamedTuple):
    """An earlier night that tonight's source should continue."""

    profile: Profile
    warehouse: Path


def check_intake(job: Job, source: Path, current: Attempt, settings: Settings) -> None:
    """Stop before any training if a rule has gone, or if the source looks damaged."""
    if nights := _earlier_nights(current):
        stop_on(_lost_rules(settings.rules, nights[-1]), "--force does not pass this check.")
    if current.record.is_forced:
        return
    tonight, (last, *before_force) = current.record.source_read, _baselines(current)
    if fault := _first_fault(job, source, tonight, last, settings.gate):
        # Damage that was forced through, and has now been mended, is no new change.
        is_mended = fault.check != "source_shrank" and any(
            not _first_fault(job, source, tonight, earlier, settings.gate)
            for earlier in before_force
        )
        stop_on([] if is_mended else [fault])


def check_results(job: Job, current: Attempt, settings: Settings) -> None:
    """Stop if the drafted lists are far fewer or worse than earlier ones."""
    previous = previous_publication(current)
    if current.record.is_forced or previous is None:
        return
    with job.connect() as con:
        attach_read_only(con, draft_path(current), "draft")
        attach_read_only(con, current.home.kept_copy(previous.run_id), "previous")
        # Other rules are meant to give other lists.
        keys, before = ("rules", "repeats"), _earlier_nights(current)[-1].settings
        is_alike = all(before.get(key) == current.record.settings[key] for key in keys)
        # All of a user's own items may sit out the same night.
        may_empty = settings.repeats == "only" and settings.rules.max_nights
        if is_alike and not may_empty:
            stop_on(result_checks.coverage_faults(con, settings.gate))
    stop_on(result_checks.quality_faults(current.record, _earlier_nights(current)))


def _earlier_nights(current: Attempt) -> list[RunRecord]:
    return published_nights(comparable(current.earlier, current.record.source))


def _lost_rules(rules: Rules, last: RunRecord) -> Iterator[Fault]:
    for name, value in last.settings["rules"].items():
        if value is not None and name not in rules.model_fields_set:
            yield Fault(
                "rule_lost",
                f"The night {last.run_id} had rules.{name}, and this one has not. Give it again, "
                f"or end it by running one night with --set rules.{name}= and no value.",
            )


def _baselines(current: Attempt) -> Sequence[Baseline | None]:
    """The night being served, if there is one, and the one before if that night was forced."""
    home, earlier = current.home, comparable(current.earlier, current.record.source)
    found = [Baseline(r.source_read, home.kept_copy(r.run_id)) for r in kept(home, earlier)]
    if not found and earlier and home.warehouse.exists():  # someone has deleted the copies
        found = [Baseline(earlier[-1].source_read, home.warehouse)]
    return found[::-1][: 1 + earlier[-1].is_forced] if found else [None]


def _first_fault(
    job: Job, source: Path, tonight: Profile, baseline: Baseline | None, gate: Gate
) -> Fault | None:
    with job.connect() as con:
        open_source(con, source)
        return next(_source_faults(con, tonight, baseline, gate), None)


def _source_faults(
    con: Connection, tonight: Profile, baseline: Baseline | None, gate: Gate
) -> Iterator[Fault]:
    """Only the first fault is asked for, so each check may count on those before it."""
    last = baseline.profile if baseline else None
    for fault in profile_checks.rejection_faults(tonight, last, gate):
        yield fault._replace(detail=fetch_row(con, "publish/checks/rejected_example")["example"])
    if baseline is None or last is None:
        return
    yield from _id_type_faults(con, tonight, last)
    yield from profile_checks.cut_off_faults(tonight, last)
    yield from profile_checks.column_faults(tonight, last)
    attach_read_only(con, baseline.warehouse, "previous")
    change = compare(con, tonight, last)
    yield from profile_checks.missing_user_faults(
        tonight, last, change.new.pairs if change.new else 0
    )
    yield from old_pair_checks.loss_faults(change, gate)
    yield from old_pair_checks.value_faults(change)
    yield from old_pair_checks.item_faults(change, gate)
    yield from new_pair_checks.new_event_faults(change)


def _id_type_faults(con: Connection, tonight: Profile, last: Profile) -> Iterator[Fault]:
    for column in ("user_id", "item_id"):
        before, after = (getattr(profile, f"{column}_type") for profile in (last, tonight))
        if before != after:
            message = f"The column {column} would change from {before} to {after}."
            examples = con.sql(sql_with("publish/checks/text_id", id_column=column)).fetchall()
            yield Fault("id_types", message, "".join(f"One id is {id!r}." for (id,) in examples))
