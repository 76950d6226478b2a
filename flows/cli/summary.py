"""What a finished run prints."""

from nightreel.flows.cli.options import Format, Reading
from nightreel.flows.cli.output import command_line, print_line, print_records
from nightreel.flows.cli.reading import print_list
from nightreel.warehouse.database import fetch_row, quote_text
from nightreel.warehouse.leaderboard import gains_over_outside_lists, leaderboard
from nightreel.warehouse.reading import open_published
from nightreel.warehouse.records import Evaluation, RunRecord

SAMPLE_ROWS = 10


def print_evaluations(record: RunRecord, how: Format) -> None:
    if how != "table":
        _print_figures(record.evaluations, how)
        return
    print_records(leaderboard(record), how)
    if gains := gains_over_outside_lists(record):
        print_line("\nGains over your lists, user by user, with their 95% intervals:")
        _print_figures(gains, how)
    for name, cause in record.failed_models.items():
        print_line(f"FAILED {name}: {cause}")


def _print_figures(evaluations: list[Evaluation], how: Format) -> None:
    keys = ("model", "split", "metric", "value", "low", "high")
    print_records([{key: getattr(e, key) for key in keys} for e in evaluations], how)


def print_night(record: RunRecord, options: Reading) -> None:
    """The leaderboard, the verdict, one user's list, and what to try next."""
    if options.format == "table" and record.evaluations:
        print_line()
    print_evaluations(record, options.format)
    if options.format != "table" or record.status != "published":
        return
    print_line(f"\nServing {record.served_model}. {record.reason}")
    home = options.open()
    with open_published(home) as con:
        example = fetch_row(con, "reading/first_user")
        if (user := example["user_id"]) is not None:
            print_line(f"\nFor user {user}:")
            print_list(con, user, SAMPLE_ROWS, "table")
    literal = quote_text(user) if example["is_text"] else user or 1
    command = ["sql", f"select rank, item_id, title from recommend({literal})"]
    print_line(f"\nPublished {options.home / home.warehouse.name}")
    if home.report.exists():
        print_line(f"Report:   {options.home / home.report.name}")
    print_line(f"Try next: {command_line(*command, *options.home_arguments())}")
