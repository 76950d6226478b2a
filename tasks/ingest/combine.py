"""The task that makes the source's folder from its parts. `source.py` says what that holds."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nightreel.tasks.config.input import Input
from nightreel.tasks.ingest import agreement
from nightreel.tasks.ingest.folders import list_names
from nightreel.tasks.ingest.parse import Note, check_rows, define_macros, read_notes
from nightreel.tasks.ingest.typed import read_parquet
from nightreel.tasks.store import Job
from nightreel.warehouse.database import Connection, define, fetch_row, query, quote_text, run
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.records import Profile

MAX_KINDS = 100
TABLES = ("events", "items", "users", "rejected_rows")
# Whole numbers are then packed as differences, which is quicker to write than a dictionary.
FOR_NUMBERS = "parquet_version v2, dictionary_size_limit 128, compression uncompressed"


class RowsByFile(NamedTuple):
    accepted: dict[str, int]  # not of the test file
    rejected: dict[str, int]
    without_user: dict[str, int]


def combine_parts(
    job: Job, parts: Sequence[Path], items: Path | None, users: Path | None, input: Input
) -> None:
    notes = read_notes(parts)
    check_rows(sum(note.rows for note in notes), input)
    if not any(note.rows for note in notes if not note.is_test):
        raise NightreelError(f"{list_names([note.name for note in notes])}: no rows of events.")
    with job.connect() as con:
        how_read = _how_read(notes) + _judge_rows(con, parts, notes, input)
        counts = _rows_by_file(con, notes)
        text_ids = agreement.text_ids(con)
        _write_events(con, job.out / "events.parquet", text_ids)
        how_read += [
            f"{role}_id is text, since the one on {line} is not a plain whole number."
            for role, line in text_ids.items()
        ]
        run(con, "ingest/rejected_rows")
        how_read += _attributes(con, "item", items, "item" in text_ids)
        how_read += _attributes(con, "user", users, "user" in text_ids)
        catalogue_rows = len(con.table("items"))
        run(con, "ingest/event_titles")
        for table in ("items", "users"):
            con.table(table).order(f"{table[:-1]}_id").write_parquet(f"{job.out / table}.parquet")
        con.table("rejected_rows").write_parquet(str(job.out / "rejected_rows.parquet"))

        rejected = dict(con.sql("select file, count(*) from rejected_rows group by 1").fetchall())
        unended = {
            file: line
            for note in notes
            if not note.is_test
            for file, line in note.unended_lines.items()
        }
        pairs, repeated_rows = _count_pairs(con)
        profile = Profile(
            **fetch_row(con, "ingest/profile"),
            ratings=pairs,
            repeated_rows=repeated_rows,
            rows=sum(counts.accepted.values()),
            rows_by_file=counts.accepted,
            rejected_rows=sum(counts.rejected.values()),
            rejected_by_file=dict(sorted((rejected | counts.rejected).items())),
            rows_without_user=sum(counts.without_user.values()),
            rows_without_user_by_file=counts.without_user,
            rows_by_kind=_rows_by_kind(con),
            has_times="time" in agreement.shared_roles(notes),
            user_id_type="text" if "user" in text_ids else "integer",
            item_id_type="text" if "item" in text_ids else "integer",
            how_read=how_read,
            catalogue_rows=catalogue_rows,
            unended_files=sorted(unended),
            files_with_bad_end=_with_rejected_line(con, unended),
        )
        (job.out / "profile.json").write_text(profile.model_dump_json(), encoding="utf-8")
        (job.out / "fingerprint.txt").write_text(_fingerprint(con, profile))


def _judge_rows(
    con: Connection, parts: Sequence[Path], notes: list[Note], input: Input
) -> list[str]:
    """Create the view `judged_rows`, and say in which order its dates were read."""
    roles = agreement.shared_roles(notes)
    define_macros(con)
    files = (path for part in parts for path in sorted(part.glob("rows-*.parquet")))
    read_parquet(con, files).create_view("part_files")
    run(con, "ingest/part_rows")
    order = agreement.date_order(con, input.date_order)
    test_file = next((note.name for note in notes if note.is_test), None)
    run(
        con,
        "ingest/judged_rows",
        **agreement.rating_rules(con, input, test_file),
        is_month_first=order == "month-first",
        test_file=test_file,
        roles=sorted(roles),
    )
    return [f"Dates such as 01/02/2024 were read {order}."] if order else []


def _write_events(con: Connection, path: Path, text_ids: dict[str, str]) -> None:
    """Also creates the views `accepted_rows` and `events`."""
    define(
        con,
        "ingest/accepted_rows",
        user_id_type="varchar" if "user" in text_ids else "bigint",
        item_id_type="varchar" if "item" in text_ids else "bigint",
    )
    run(con, "ingest/believable_times")
    query(con, "ingest/events").create_view("dated_rows")
    options = "" if text_ids else f", {FOR_NUMBERS}"
    con.execute(f"copy dated_rows to {quote_text(path)} (format parquet{options})").fetchall()
    read_parquet(con, [path]).create_view("events")


def _rows_by_file(con: Connection, notes: list[Note]) -> RowsByFile:
    """Rows that were too malformed to reach a query count as the query's."""
    owners = {file: note.name for note in notes for file in note.files}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for file, outcome, rows in query(con, "ingest/rows_by_file").fetchall():
        counts[outcome][owners.get(file, file)] += rows
    for is_test in (False, True):
        names = [note.name for note in notes if note.is_test == is_test]
        if names and not any(counts["accepted"][name] for name in names):
            raise _no_usable_rows(con, names)
    accepted = {note.name: counts["accepted"][note.name] for note in notes if not note.is_test}
    return RowsByFile(accepted, dict(counts["rejected"]), dict(counts["without_user"]))


def _no_usable_rows(con: Connection, files: list[str]) -> NightreelError:
    commonest = query(con, "ingest/commonest_rejection", files=files).fetchall()
    if not commonest:
        return NightreelError(f"{list_names(files)}: no rows of events.")
    ((reason, file, line, text, count),) = commonest
    hint = " If there is none, set columns.time to none." if reason == "no time" else ""
    return NightreelError(
        f"The source has no usable row. The commonest fault ({count:,} rows, "
        f"first on line {line:,} of {file}): {reason}.{hint}",
        f"That line is: {text}" if text else "",
    )


def _with_rejected_line(con: Connection, lines: dict[str, int]) -> list[str]:
    last = con.sql("select file, max(line) from rejected_rows group by file order by file")
    return [file for file, line in last.fetchall() if lines.get(file) == line]


def _rows_by_kind(con: Connection) -> dict[str, int]:
    kinds = query(con, "ingest/rows_by_kind").limit(MAX_KINDS + 1).fetchall()
    if len(kinds) > MAX_KINDS:
        raise NightreelError(
            f"The source has more than {MAX_KINDS} kinds of event. "
            "Set columns.event to the column that holds them, or to none."
        )
    return dict(kinds)


def _count_pairs(con: Connection) -> tuple[int, int]:
    """Distinct pairs, and further rows of them. Sorting hashes is far quicker than grouping."""
    hashes = con.sql("select hash(hash(user_id), item_id) as pair from events").fetchnumpy()["pair"]
    hashes.sort()
    repeated = int(np.count_nonzero(hashes[1:] == hashes[:-1]))
    return len(hashes) - repeated, repeated


def _fingerprint(con: Connection, profile: Profile) -> str:
    """A sum of hashes does not depend on the order in which a database returned the rows."""
    digest = hashlib.sha256(profile.model_dump_json(exclude={"how_read"}).encode())
    for table in map(con.table, TABLES):
        total = table.aggregate("sum(hash(hash(*columns(*))))").fetchall()
        digest.update(repr((table.columns, table.types, total)).encode())
    return digest.hexdigest()[:32]


def _how_read(notes: list[Note]) -> list[str]:
    names_by_how = defaultdict(list)
    for note in notes:
        over = f" over {list_names(note.files, 2)}" if note.files else ""
        names_by_how[note.how].append(note.name + over)
    return [f"{list_names(names, 2)}: {how}." for how, names in names_by_how.items()]


def _attributes(con: Connection, subject: str, folder: Path | None, is_text: bool) -> list[str]:
    """Create `items` or `users`, add the bad rows to `rejected_rows`, and say how it was read."""
    names = {"id": f"{subject}_id", "table": f"{subject}s"}
    name, how = json.loads((folder / "how.json").read_bytes()) if folder else (None, None)
    if folder and (folder / "rows.parquet").exists():
        read_parquet(con, [folder / "rows.parquet"]).create_view("attribute_rows")
        read_parquet(con, [folder / "malformed.parquet"]).create_view("malformed_rows")
    else:
        columns = ["item_id", "title", "genres"] if subject == "item" else ["user_id"]
        define(con, "ingest/no_attributes", columns=", ".join(f"'' as {name}" for name in columns))
    define(con, "ingest/attributes", **names, id_type="varchar" if is_text else "bigint")
    rejected_before = len(con.table("rejected_rows"))
    run(con, "ingest/rejected_attributes", file=name, subject=subject)
    kept = f"{len(con.table(names['table'])):,} {subject}s"
    if rejected := len(con.table("rejected_rows")) - rejected_before:
        kept += f", {rejected:,} rejected"
    return [f"{name}: {how}; {kept}."] if folder else []
