"""Writing the lists, and the macros that read them, into the draft warehouse."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from nightreel.tasks.arrow_files import read_matrices
from nightreel.tasks.lists.fill import read_filled
from nightreel.tasks.lists.policy import Policy
from nightreel.tasks.lists.specs import MAIN
from nightreel.tasks.publish import table_rows
from nightreel.tasks.publish.table_rows import Ids
from nightreel.tasks.publish.tables import ServedFiles, open_draft, write_table
from nightreel.tasks.store import Job
from nightreel.tasks.train.rank import read_lists
from nightreel.tasks.windows.window import TrainingFiles
from nightreel.warehouse.database import Connection, attach_read_only, define, id_types, query, run


def write_list_tables(
    job: Job,
    draft: Path,
    training: TrainingFiles,
    served: ServedFiles,
    model_lists: Mapping[str, Sequence[Path]],
    policy: Policy,
    previous: Path | None,
    run_id: str,
) -> None:
    """`previous` is the warehouse whose `shelf_history` this one continues."""
    top_n = policy.lists[0].top_n
    with open_draft(job, draft) as con:
        ids = Ids.of_training(training).with_new_users(
            query(con, "publish/new_users").to_arrow_table()
        )
        for table in ("recommendations", "shelves", "fallback_items", "shelf_fallback_items"):
            define(con, f"publish/tables/{table}", **id_types(con))
        for spec in policy.lists:
            explained = read_matrices(served.explained / f"list-{spec.name}.arrow")
            rows = table_rows.served_rows(
                ids, read_filled(served.filled, spec.name), served.model, explained
            )
            stranger = table_rows.served_rows(
                ids, read_filled(served.filled, spec.name, "stranger"), served.model
            )
            insert_list(con, spec.name, rows, stranger, run_id)
        write_table(con, "shelf_settings", table_rows.list_setting_rows(policy))
        own = ((name, read_lists(blocks, MAIN, top_n)) for name, blocks in model_lists.items())
        write_table(con, "model_recommendations", table_rows.model_list_rows(ids, own))
        similar = read_matrices(served.similar_items / "similar.arrow")
        write_table(con, "similar_items", table_rows.similar_item_rows(ids, similar))
        _write_history(con, policy.max_nights, previous)
        for name in ("recommend", "recommend_for", "predict", "comments"):
            define(con, f"publish/macros/{name}", top_n=top_n, **id_types(con))


def insert_list(
    con: Connection, name: str, rows: pa.Table, stranger: pa.Table, run_id: str
) -> None:
    """Add one list's rows, and those that it has for a stranger."""
    tables = ("shelves", "shelf_fallback_items") if name else ("recommendations", "fallback_items")
    for table, listed in zip(tables, (rows, stranger), strict=True):
        con.register("new_rows", listed)
        labelled = query(con, "publish/listed_rows", shelf=name, run_id=run_id)
        labelled.select(*con.table(table).columns).insert_into(table)


def _write_history(con: Connection, max_nights: int | None, previous: Path | None) -> None:
    run(con, "publish/tables/served_history")
    run(con, "publish/tables/shelf_history", is_needed=max_nights is not None)
    if max_nights and previous:
        attach_read_only(con, previous, "previous")
        run(con, "publish/previous/carry_shelf_history", max_nights=max_nights)
