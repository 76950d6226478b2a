"""The commands that read the published file."""

from pathlib import Path

import duckdb

from nightreel.flows.cli.options import Count, Format, InHome, Reading
from nightreel.flows.cli.output import print_rows
from nightreel.flows.cli.terminal import say
from nightreel.warehouse.database import Connection, fetch_row, query, quote_text, sql_with
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.export import (
    FileFormat,
    format_of,
    require_outside_homes,
    require_writable,
    write_rows,
)
from nightreel.warehouse.reading import find_items, open_published, require_shelf, whole_table


def recommend(
    user: str,
    /,
    *,
    shelf: str | None = None,
    top_n: Count | None = None,
    options: Reading | None = None,
) -> None:
    """Show a user's list. A stranger gets what is trending.

    ```
    nightreel recommend 42 --format json
    nightreel recommend 42 --shelf again
    ```

    Args:
        user: The user's id, as in the source.
        shelf: Show this shelf, not the main list.
        top_n: Show no more than this many rows.
    """
    options = options or Reading()
    with open_published(options.open(), needs_lists=True) as con:
        if shelf is not None:
            require_shelf(con, shelf)
        if not fetch_row(con, "reading/is_known_user", user_id=user)["is_known"]:
            say(f"The user {user} has no events, so this is what is trending.")
        print_list(con, user, top_n, options.format, shelf)


def print_list(
    con: Connection, user: str, top_n: int | None, how: Format, shelf: str | None = None
) -> None:
    arguments = quote_text(user) + (f", shelf := {quote_text(shelf)}" if shelf else "")
    rows = con.sql(sql_with("reading/user_list", arguments=arguments, top_n=top_n or "all"))
    if how == "table":  # an item with no title is named by its id
        reason = "coalesce(because_you_liked, because_item_id::varchar) as because_you_liked"
        rows = rows.select(f"* exclude (score, because_item_id) replace ({reason})")
        if not rows.count("predicted_rating").fetchall()[0][0]:
            rows = rows.select("* exclude predicted_rating")
    print_rows(rows, how)


def similar(item: str, /, *, top_n: Count = 10, options: Reading | None = None) -> None:
    """Show the items nearest to one item.

    ```
    nightreel similar "toy story"
    ```

    Args:
        item: The item's id, or words from its title.
        top_n: Show no more than this many rows.
    """
    options = options or Reading()
    with open_published(options.open(), needs_lists=True) as con:
        (item_id, title), *others = find_items(con, item)
        say(f"Nearest to {title} (item {item_id}):" if title else f"Nearest to item {item_id}:")
        rows = query(con, "reading/similar_items", item_id=item_id, top_n=top_n)
        print_rows(rows, options.format)
    if others and str(item_id) != item:
        say("Also matching: " + "; ".join(f"{title} (item {id_})" for id_, title in others))


def sql(statement: str, /, *, options: Reading | None = None) -> None:
    """Query the published file, read-only.

    ```
    nightreel sql "from recommend_for([1, 2, 3])"
    nightreel sql "show tables"
    ```

    Args:
        statement: DuckDB SQL.
    """
    options = options or Reading()
    with open_published(options.open()) as con:
        try:
            if (rows := con.sql(statement)) is not None:
                print_rows(rows, options.format)
        except (duckdb.Error, OverflowError) as error:
            raise NightreelError(str(error)) from None


def export(
    table: str,
    file: Path,
    /,
    *,
    format: FileFormat | None = None,
    overwrite: bool = False,
    verbatim: bool = False,
    options: InHome | None = None,
) -> None:
    """Write a published table to Parquet, CSV or JSON Lines.

    ```
    nightreel export recommendations lists.parquet
    ```

    Args:
        table: Any table of the warehouse.
        file: Where to write it.
        format: By default, as the file's name ends.
        overwrite: Replace the file if it exists.
        verbatim: In CSV, do not put an apostrophe before text that a spreadsheet would run.
    """
    home = (options or InHome()).open()
    require_outside_homes(file)
    require_writable(file, ours="" if overwrite else None, advice="--overwrite replaces it.")
    with open_published(home) as con:
        write_rows(whole_table(con, table), file, format or format_of(file), verbatim)
    say(f"Wrote {table} to {file}.")
