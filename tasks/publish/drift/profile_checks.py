"""The checks on the two nights' profiles: rows set aside, types and columns."""

from collections.abc import Iterator

from nightreel.tasks.config.settings import Gate
from nightreel.tasks.publish.drift.comparison import FEW
from nightreel.tasks.publish.fault import Fault
from nightreel.warehouse.records import Profile

FEW_REJECTED_ROWS = 10  # in a small file these pass whatever their share, up to half the source
SMALLEST_JUMP = 0.2  # in the share of rows that have no user


def rejection_faults(tonight: Profile, last: Profile | None, gate: Gate) -> Iterator[Fault]:
    for file, accepted in tonight.rows_by_file.items():  # so never the items file
        rejected = tonight.rejected_by_file.get(file, 0)
        rows = accepted + rejected
        tolerated = max(gate.max_rejected_share * rows, min(FEW_REJECTED_ROWS, tonight.rows))
        if rejected - (_usual_rejections(file, rows, last) if last else 0) > tolerated:
            message = f"{rejected:,} of the {rows:,} rows of {file} were rejected."
            yield Fault("rejected_rows", f"{message} The limit is gate.max_rejected_share.")


def cut_off_faults(tonight: Profile, last: Profile) -> Iterator[Fault]:
    """A new file has no earlier size, but a cut leaves a last line that is unended and wrong."""
    if last.rows_by_file.keys() <= set(last.unended_files):
        return  # this exporter never ends its last line
    for file in sorted(set(tonight.unended_files) - set(last.unended_files)):
        if file in tonight.files_with_bad_end or tonight.stray_times > last.stray_times:
            yield Fault("file_cut_off", f"The file {file} ends in the middle of a line.")


def column_faults(tonight: Profile, last: Profile) -> Iterator[Fault]:
    # A rare kind may be absent by chance, and a short source may have one rating or one time.
    kinds = [
        kind
        for kind, rows in last.rows_by_kind.items()
        if rows * min(tonight.rows / last.rows, 1) >= FEW and kind not in tonight.rows_by_kind
    ]
    for what, is_lost in (
        ("ratings", last.has_ratings and not tonight.has_ratings),
        ("times", last.has_times and not tonight.has_times),
        (f"events of the kind {', '.join(map(repr, kinds))}", kinds),
    ):
        if is_lost:
            yield Fault("columns_lost", f"The source used to have {what}, and now has none.")
    if tonight.rows >= FEW and last.has_varied_ratings and not tonight.has_varied_ratings:
        yield Fault("ratings_changed", "The ratings used to vary, and are now all the same.")
    if tonight.rows >= FEW and last.is_dated and not tonight.is_dated:
        yield Fault("times_changed", "The times used to vary, and are now all the same.")


def missing_user_faults(tonight: Profile, last: Profile, new_pairs: int) -> Iterator[Fault]:
    """Rows with no user are ordinary, as guests' orders are, until their share jumps."""
    is_counted_apart = "rows_without_user" in last.model_fields_set  # format 1 rejects them
    before = last.rows_without_user if is_counted_apart else last.rejected_rows
    usual = _share(before, last.rows)
    # One day's share varies far more than the source's: a real shop's 25% reaches 87%.
    known_days = [_share(*rows) for rows in _rows_by_file(last).values() if sum(rows) >= 5 * FEW]
    day_limit = _jump_from(max([min(2 * usual, (1 + usual) / 2), *known_days]))

    parts = {"the source": (tonight.rows_without_user, tonight.rows, _jump_from(usual))}
    for file, rows in _rows_by_file(tonight).items():
        if file not in last.rows_by_file and file not in last.rows_without_user_by_file:
            parts[file] = (*rows, day_limit)
    # Rows that have lost their user, as when an account is closed, are not new.
    growth = tonight.rows - last.rows
    new_without = tonight.rows_without_user - before + min(growth, 0)
    parts["the new data"] = (new_without, max(growth, new_pairs), day_limit)
    for what, (without, with_user, limit) in parts.items():
        if without >= FEW and (share := _share(without, with_user)) > limit:
            message = f"{share:.0%} of the rows of {what} have no user, where {usual:.0%} is usual."
            yield Fault("rows_without_user", message)


def _jump_from(share: float) -> float:
    """Twice the share, but no more than half way to all rows."""
    return min(share + max(share, SMALLEST_JUMP), (1 + share) / 2)


def _rows_by_file(profile: Profile) -> dict[str, tuple[int, int]]:
    """Those without a user and those with one, for each file that has some without."""
    by_file = profile.rows_without_user_by_file
    return {file: (rows, profile.rows_by_file.get(file, 0)) for file, rows in by_file.items()}


def _share(rows: int, other_rows: int) -> float:
    return rows / max(rows + other_rows, 1)


def _usual_rejections(file: str, rows: int, last: Profile) -> float:
    """As many as the file had, or for a new name the share that the source had."""
    if file in last.rows_by_file:
        return last.rejected_by_file.get(file, 0)
    rejected = sum(last.rejected_by_file.get(other, 0) for other in last.rows_by_file)
    return rows * _share(rejected, last.rows)
