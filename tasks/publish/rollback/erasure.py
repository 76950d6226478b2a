"""Telling the users who have been erased from those whom a damaged night has lost."""

from typing import Literal, NamedTuple

from nightreel.tasks.config.settings import Gate
from nightreel.tasks.publish.drift.comparison import Comparison, compare
from nightreel.tasks.publish.drift.old_pair_checks import few_users, loss_faults
from nightreel.tasks.publish.previous import SAME_USERS_SHARE
from nightreel.tasks.store import Job
from nightreel.warehouse.database import Connection, attach_read_only, define, fetch_row, run
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.home import Home
from nightreel.warehouse.records import RunRecord

MissingUsers = Literal["ask", "erase", "restore"]


class SoundNights(NamedTuple):
    nights: list[RunRecord]  # from the restored one to the newest whose word is taken
    warnings: list[str]


def find_sound_nights(
    job: Job, home: Home, nights: list[RunRecord], answer: MissingUsers
) -> SoundNights:
    """Compare each later night with the first, newest first, until one can be believed."""
    target, warnings = nights[0], list[str]()
    for nights_apart, night in reversed(list(enumerate(nights[1:], 1))):
        with job.connect() as con:
            attach_read_only(con, home.kept_copy(target.run_id), "previous")
            attach_read_only(con, home.kept_copy(night.run_id), "later")
            define(con, "publish/rollback/later_source", **target.source_read.id_types)
            change = compare(con, night.source_read, target.source_read)
            counts = fetch_row(con, "publish/rollback/missing_users")
        missing = change.old.gone_users + counts["without_events"]
        verdict = _judge(change, Gate(**target.settings["gate"]), missing, nights_apart)
        if verdict == "ask" and answer == "ask":
            raise _question(night, missing, counts["users"])
        if verdict == "ask" or (missing and answer == "restore" and night is nights[-1]):
            verdict = answer
        if verdict == "erase":
            return SoundNights(nights[: nights_apart + 1], warnings)
        spared = f", and the {missing:,} users that it lacks do not count as erased"
        warnings.append(
            f"The night {night.run_id} is taken for damaged, so its attributes are not used"
            f"{spared if missing else ''}."
        )
    return SoundNights([target], warnings)


def erase_users(con: Connection) -> int:
    """Remove whoever the attached `sound` lacks from each table in use. Returns their number."""
    run(con, "publish/rollback/erased_users")
    for table, column in con.execute(
        "select table_name, column_name from duckdb_columns() "
        "where database_name = current_database() and column_name similar to '(.+_)?user_id' "
        "and (table_name not in ('users', 'items') or column_index = 1)"  # the rest are attributes
    ).fetchall():
        define(con, "publish/rollback/erase_from", table=table, id_column=column)
    return len(con.table("erased_users"))


def _judge(change: Comparison, gate: Gate, missing: int, nights_apart: int) -> MissingUsers:
    """What to do about the users whom the later night lacks."""
    old, users = change.old, change.last.users
    few = nights_apart * few_users(users)
    unexplained = missing - (old.gone_users - old.lost_users)  # by a rolling window
    if _has_other_ids(change):
        # Such a night cannot say who has left, but it may still show that a few have.
        seems_to_lack_few = 0 < unexplained <= few or 0 < users - change.tonight.users <= few
        return "ask" if seems_to_lack_few else "restore"
    has_lost_pairs = any(loss_faults(change, gate))
    if unexplained > few or old.gone_users > users / 2 or (missing and has_lost_pairs):
        return "ask"
    return "erase"


def _has_other_ids(change: Comparison) -> bool:
    old = change.old
    return old.carried < SAME_USERS_SHARE * min(old.pairs - old.expired, change.tonight.ratings)


def _question(night: RunRecord, missing: int, users: int) -> NightreelError:
    return NightreelError(
        f"The night {night.run_id} lacks {missing:,} of the {users:,} users to restore, and "
        "rollback cannot tell erased users from damage there. Nothing has changed. Run it again "
        "with --missing-users erase to leave them all out, or with --missing-users restore if "
        "none of them had to be erased."
    )
