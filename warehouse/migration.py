"""Bringing a home's kept copies from format 1 to format 2, which has shelves and events."""

import shutil
from pathlib import Path

from nightreel.warehouse.database import Connection, connect, define, id_types, quote_text, run
from nightreel.warehouse.files import whole_file


def add_shelves_and_events(copy: Path) -> None:
    """The lists stay as they are. A copy that is done already is left alone."""
    with connect(str(copy), read_only=True) as con:
        if ("shelves",) in con.execute("show tables").fetchall():
            return
    with whole_file(copy) as draft, connect() as con:
        con.execute(f"attach {quote_text(shutil.copyfile(copy, draft))} as kept; use kept")
        run(con, "publish/migration/format_1", run_id=copy.stem)
        _define_anew(con)
        con.execute("checkpoint kept")  # closing would do it too, but would hide a full disk


def _define_anew(con: Connection) -> None:
    for table in ("ratings", "similar_items", "shelf_settings"):
        con.execute(f"create or replace temp view new_rows as from old_{table}")
        run(con, f"publish/tables/{table}")
    for table in ("shelves", "shelf_fallback_items", "shelf_history", "same_items"):
        run(con, f"publish/tables/{table}", is_needed=False)
        con.execute(f"delete from {table}")  # some take their columns from a table that has rows
    ((top_n,),) = con.execute("select top_n from shelf_settings").fetchall()
    for macro in ("recommend", "recommend_for", "comments"):
        define(con, f"publish/macros/{macro}", top_n=top_n, **id_types(con))
