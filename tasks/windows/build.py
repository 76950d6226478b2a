"""Writing one window: its training events and pairs, and its held-out pairs."""

from math import inf
from pathlib import Path

import numpy as np
import pyarrow as pa

from nightreel.tasks.arrow_files import write_table
from nightreel.tasks.models.training_set import Columns, Doubles, Kinds, Shape
from nightreel.tasks.store import Job
from nightreel.tasks.windows.events import split_events
from nightreel.tasks.windows.pairs import Merged, lowest_liked_ratings, merge_events
from nightreel.tasks.windows.plan import Cutoff
from nightreel.tasks.windows.window import WindowSummary


def build_window(job: Job, cutoff: Cutoff, kinds: Kinds, seed: int, *, sorted_events: Path) -> None:
    """`Window` reads the files. The cutoff's digest stands for the events in the folder's name."""
    events, held_out_events, ids, newest_day = split_events(sorted_events, cutoff)
    users, items = len(ids["user"]), len(ids["item"])
    _write_ids(job.out, ids, events)

    merged = merge_events(events, kinds)
    rated = merged.rating[~np.isnan(merged.rating)]
    rated = rated if len(rated) else np.ones(1)
    mu = float(rated.mean())
    user_idx = events["user_idx"][merged.last_event]
    liked_from = lowest_liked_ratings(user_idx, merged.rating, mu, users)
    pairs = _pairs(events, merged, mu, liked_from)
    write_table(job.out / "pairs.arrow", pairs)
    if len(merged.events) < len(events["user_idx"]):  # or else the pairs are the events
        kept = ("user_idx", "item_idx", "kind_idx", "age_days")
        write_table(job.out / "events.arrow", {name: events[name] for name in kept})
    _write_held_out(job.out, held_out_events, pairs, kinds, mu, liked_from)
    if cutoff.train_until == inf:
        _write_exact_values(job.out, events, merged)
    item_users = np.bincount(pairs["item_idx"], minlength=items).astype(np.int32)
    write_table(job.out / "item_users.arrow", {"users": item_users})

    summary = WindowSummary(
        shape=Shape(users, items, len(user_idx)),
        scale=(rated.min(), rated.max()),
        newest_day=newest_day,
        mean_rating=mu,
        kinds=kinds,
        seed=seed,
        has_all_rows=cutoff.train_until == inf,
        repeat_share=1 - np.count_nonzero(merged.goal_events) / max(merged.goal_events.sum(), 1),
    )
    (job.out / "summary.json").write_text(summary.model_dump_json(), encoding="utf-8")


def _write_ids(folder: Path, ids: dict[str, pa.ChunkedArray], events: Columns) -> None:
    user_idx, item_idx = (np.arange(len(ids[side]), dtype=np.int32) for side in ("user", "item"))
    last_times = np.fmax.reduceat(events["event_at"], np.searchsorted(events["user_idx"], user_idx))
    users = {"user_id": ids["user"], "user_idx": user_idx, "last_rated_at": last_times}
    write_table(folder / "users.arrow", users)
    write_table(folder / "items.arrow", {"item_id": ids["item"], "item_idx": item_idx})


def _pairs(events: Columns, merged: Merged, mu: float, liked_from: Doubles) -> Columns:
    of_last_event = ("user_idx", "item_idx", "kind_idx", "age_days")
    pairs = {name: events[name][merged.last_event] for name in of_last_event}
    is_rated = ~np.isnan(merged.rating)
    is_rated_low = merged.rating < liked_from[pairs["user_idx"]]
    return pairs | {
        "rating": np.where(is_rated, merged.rating, mu).astype(np.float32),
        "events": merged.events,
        "goal_events": merged.goal_events,
        "is_rated": is_rated,
        "is_negative": merged.is_negative,
        "is_liked": ~merged.is_negative & ~is_rated_low,
    }


def _write_held_out(
    folder: Path, events: Columns, training: Columns, kinds: Kinds, mu: float, liked_from: Doubles
) -> None:
    merged = merge_events(events, kinds)
    new_users = max(int(events["user_idx"].max(initial=0)) + 1 - len(liked_from), 0)
    pairs = _pairs(events, merged, mu, np.r_[liked_from, np.full(new_users, mu)])
    known, wanted = (
        (side["user_idx"].astype(np.int64) << 32) + side["item_idx"] for side in (training, pairs)
    )
    found = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    is_known = known[found] == wanted
    columns = {name: events[name][merged.last_event] for name in ("user_id", "item_id")}
    columns |= {name: pairs[name] for name in ("user_idx", "item_idx", "rating", "age_days")}
    columns |= {
        "is_goal": (merged.goal_events > 0) & ~merged.is_negative,
        "is_liked": pairs["is_liked"],
        "is_repeat": is_known & (training["goal_events"][found] > 0),
        "is_first_rating": pairs["is_rated"] & ~(is_known & training["is_rated"][found]),
    }
    write_table(folder / "held_out.arrow", columns)


def _write_exact_values(folder: Path, events: Columns, merged: Merged) -> None:
    """Models make do with 32-bit ratings and ages, but the published `ratings` must be exact."""
    times = events["event_at"]
    columns = {
        "exact_rating": merged.rating,
        "rated_at": times[merged.last_event],
        "first_event_at": times[merged.last_event - merged.events + 1],
    }
    with_nulls = {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
    write_table(folder / "exact_values.arrow", with_nulls)
