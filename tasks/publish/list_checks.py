"""The gate's checks of the drafted lists. `--force` passes none of them.

They work from the published tables alone, and share no logic with the code that made the lists.
"""

from collections.abc import Iterator
from pathlib import Path

from nightreel.tasks.lists.policy import Policy, define_capped_values, define_resting
from nightreel.tasks.publish.fault import Fault, stop_on
from nightreel.tasks.store import Job
from nightreel.warehouse.database import (
    Connection,
    attach_read_only,
    define,
    quote_text,
    run,
    sql_with,
)

PROBLEMS = {
    "unique_keys": "rows repeat a key",
    "no_seen_items": "served rows go against the setting repeats",
    "no_denied_items": "items are offered against the rules",
    "finite_scores": "scores are not finite",
    "full_lists": "users have a list of the wrong length",
}
# Each short list is compared with the whole catalogue, so beyond this only a sample of them is.
_SHORT_LIST_CELLS = 2_000_000


def check_lists(job: Job, draft: Path, policy: Policy, previous: Path | None) -> None:
    with job.connect() as con:
        attach_read_only(con, draft, "draft")
        con.execute("use draft")
        counts = list_faults(con, policy, previous)
        faults = (Fault(check, f"{n:,} {PROBLEMS[check]}.") for check, n in counts if n)
        stop_on(faults, "Please report this as a bug.")


def list_faults(
    con: Connection, policy: Policy, previous: Path | None = None
) -> Iterator[tuple[str, int]]:
    """Each check's name and its number of faults, in the warehouse that `con` is using."""
    policy.install(con)
    define_resting(con, policy.max_nights, previous)
    run(con, "lists/same_things")
    run(con, "publish/checks/all_lists")
    general, own = policy.conditions(con)
    yield "unique_keys", _count(con, "unique_items")
    yield "no_seen_items", _count(con, "no_seen_items")
    yield "finite_scores", _count(con, "finite_scores")
    yield "no_denied_items", _count(con, "no_denied_items", condition=general.sql)
    sample = max(_SHORT_LIST_CELLS // len(con.table("items")), 20)
    for spec, condition in zip(policy.lists, own, strict=True):
        define_capped_values(con, spec)
        define(con, "publish/checks/one_list", shelf=quote_text(spec.name))
        yield "unique_keys", _count(con, "unique_keys")
        both = f"{general.sql} and {condition.sql}"
        yield "no_denied_items", _count(con, "list_rules", condition=both, top_n=spec.top_n)
        limits = {"top_n": spec.top_n, "repeats": quote_text(spec.repeats), "sample": sample}
        yield "full_lists", _count(con, "full_lists", condition=both, **limits)


def _count(con: Connection, check: str, **fragments: object) -> int:
    ((faults,),) = con.execute(sql_with(f"publish/checks/{check}", **fragments)).fetchall()
    return faults
