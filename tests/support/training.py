"""Training sets for model tests, built by the product's own tasks."""

import os
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from nightreel.tasks.config.settings import EventKinds
from nightreel.tasks.models.eligibility import all_but
from nightreel.tasks.models.kernels.parallel import thread_count
from nightreel.tasks.models.ranker import top_n
from nightreel.tasks.store import Job, Store
from nightreel.tasks.windows.attributes import describe_items
from nightreel.tasks.windows.build import build_window
from nightreel.tasks.windows.cooccurrence import MAX_PAIRS
from nightreel.tasks.windows.events import sort_events
from nightreel.tasks.windows.kinds import find_kinds
from nightreel.tasks.windows.plan import Cutoff, Timeline
from nightreel.tasks.windows.statistics import compute_statistics
from nightreel.tasks.windows.window import TrainingFiles

_scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)


def real_data(name):
    """A path in the folder of real data sets. With no such folder named, the test is skipped."""
    if not (folder := os.environ.get("NIGHTREEL_TEST_DATA")):
        pytest.skip("NIGHTREEL_TEST_DATA is not set")
    assert (Path(folder) / name).exists(), f"NIGHTREEL_TEST_DATA has no {name}"
    return Path(folder).resolve() / name


def write_source(folder, users, items, ratings=None, seconds=None, kinds=None, catalogue=None):
    """A source folder as ingest writes it. `catalogue` has item_id, title and genres."""
    count = len(users)
    seconds = None if seconds is None else np.asarray(seconds, float)
    events = pa.table(
        {
            "user_id": users,
            "item_id": items,
            "rating": pa.nulls(count, pa.float64())
            if ratings is None
            else pa.array(np.asarray(ratings, float), from_pandas=True),
            "kind": pa.nulls(count, pa.string()) if kinds is None else kinds,
            "event_at": pa.nulls(count, pa.timestamp("us"))
            if seconds is None
            else (seconds * 1e6).astype("datetime64[us]"),
            "event_day": pa.nulls(count, pa.float64()) if seconds is None else seconds / 86400,
            "is_test": np.zeros(count, bool),
        }
    )
    no_text = pa.nulls(0, pa.string())
    no_items = pa.table({"item_id": events["item_id"][:0], "title": no_text, "genres": no_text})
    folder.mkdir(parents=True)
    for name, table in {
        "events": events,
        "items": no_items if catalogue is None else catalogue,
        "users": events.select(["user_id"])[:0],
        "rejected_rows": pa.table({"file": no_text}),
    }.items():
        pq.write_table(table, folder / f"{name}.parquet")
    return folder


def new_store():
    return Store(Path(_scratch.name) / uuid4().hex, thread_count(), 2**31)


def window_at(store, source, cutoff, kinds, seed=0):
    events = store.make(sort_events, source, kinds, cutoff.timeline)
    return store.make(build_window, cutoff, kinds, seed, sorted_events=events)


def all_rows_window(store, source, seed=0, **goals):
    """The folders of the window and of its items' attributes."""
    found = find_kinds(Job(source, 1, 2**31), source, EventKinds(**goals))
    window = window_at(store, source, Cutoff("all rows", Timeline()), found, seed)
    return window, store.make(describe_items, window, source, True)


def training_set(
    users, items, ratings=None, seconds=None, seed=0, kinds=None, catalogue=None, **goals
):
    """(TrainingSet, sorted user ids, sorted item ids), with any statistic computed on demand."""
    store = new_store()
    source = write_source(store.folder / "source", users, items, ratings, seconds, kinds, catalogue)
    window, attributes = all_rows_window(store, source, seed, **goals)

    @cache
    def statistic(wanted):
        folders = compute_statistics(store.make, window, [wanted], MAX_PAIRS)
        return TrainingFiles(window, attributes, folders).load().statistic(wanted)

    train = replace(TrainingFiles(window, attributes, {}).load(), statistic=statistic)
    return train, np.unique(users), np.unique(items)


def positions(known_ids, ids):
    """Positions of `ids` among the sorted `known_ids`, or -1."""
    found = np.minimum(np.searchsorted(known_ids, ids), len(known_ids) - 1)
    return np.where(known_ids[found] == ids, found, -1).astype(np.int32)


def training_set_of(rated, seed=0):
    """The TrainingSet of a dense 0/1 matrix, and that matrix without empty rows and columns."""
    train, users, items = training_set(*np.nonzero(rated), seed=seed)
    return train, np.asarray(rated, float)[np.ix_(users, items)]


def random_training_set(seed, users, items, density):
    """Like `training_set_of`, for random ratings with a long tail of items."""
    chance = density * 2 / np.sqrt(1 + np.arange(items) * 12 / items)
    rng = np.random.default_rng(seed)
    rated = rng.random((users, items)) < rng.permutation(chance)
    rated[0, 0] = True
    return training_set_of(rated)


def all_scores(scorer, train):
    """Users x items, read back from lists that are long enough to hold every item."""
    users, items, _ = train.shape
    no_history = train.by_user._replace(indptr=np.zeros(users + 1, np.int64))
    lists = top_n(scorer, np.arange(users), all_but(no_history, items), items)
    scores = np.full((users, items + 1), -np.inf, np.float32)
    np.put_along_axis(scores, lists.item_idx, lists.score, axis=1)
    return scores[:, :items]


def all_lists(scorer, train, n=10):
    users = np.arange(train.shape.users, dtype=np.int32)
    return top_n(scorer, users, all_but(train.by_user, train.shape.items), n)
