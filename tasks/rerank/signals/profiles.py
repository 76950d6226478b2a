"""What the blend knows of some users: their histories, their traits and who resembles them."""

from dataclasses import dataclass

import numpy as np

from nightreel.tasks.models.kernels.selection import strongest, strongest_products
from nightreel.tasks.models.kernels.sparse import keep_entries, to_scipy
from nightreel.tasks.models.training_set import Floats, Indices, Rows, TrainingSet
from nightreel.tasks.rerank.signals.embeddings import unit
from nightreel.tasks.rerank.signals.history import History, decay, history_of
from nightreel.tasks.rerank.signals.index import Index, count_by_period
from nightreel.tasks.rerank.signals.own import own_signals

# Item signals in which users differ: some want what is popular, say, and others what is new.
LEANINGS = ("popularity", "growth, long", "newness", "well rated", "heavy users' item")
_SIMILAR_USERS = 40
_SIMILAR_BY_ITEMS = {"whole": 100, "recent": 20}  # by view, how many of the user's items count
_WHOLE_AGE, _RECENT_AGE = 1.0, 0.1  # half-lives on the Clock
_RECENT_STEPS, _LATEST_STEPS, _LIKED_STEPS = 15, 1.5, 50  # half-lives in the user's own pairs


@dataclass(frozen=True)
class Profiles:
    """A row is a position in `users`."""

    users: Indices
    history: History
    views: dict[str, Floats]  # ways to weigh the pairs of `history`
    own: dict[str, Floats]  # by signal, a value for each pair
    traits: dict[str, Floats]  # by signal, a value for each row
    vectors: dict[str, Floats]  # by view, rows x dimensions, of length 1
    periods: Floats  # rows x periods: how many pairs
    similar_users: dict[str, Rows]  # by view, rows x users


def profiles_of(train: TrainingSet, index: Index, users: Indices) -> Profiles:
    history = history_of(train, users, index.clock, index.kind_weights)
    own = own_signals(train, history, index.clock, index.kind_weights)
    views = _views(history, own["own visits"])
    similar = {
        view: _similar_users(index, users, strongest(history.rows(views[view]), items))
        for view, items in _SIMILAR_BY_ITEMS.items()
    }
    traits = _traits(index, history, own, views["recent"])
    vectors = {
        view: unit(to_scipy(history.rows(weights), train.shape.items) @ index.embeddings.items)
        for view, weights in views.items()
    }
    periods = count_by_period(history, history.row_of_pairs(), len(users))
    return Profiles(users, history, views, own, traits, vectors, periods, similar)


def _views(history: History, log_visits: Floats) -> dict[str, Floats]:
    before_last = history.age - history.spread(history.age[history.indptr[:-1]])
    weight = history.weight * (1 + log_visits / 2)
    return {
        "whole": weight * decay(before_last, _WHOLE_AGE),
        "recent": weight * decay(history.steps, _RECENT_STEPS) * decay(before_last, _RECENT_AGE),
        "latest": weight * decay(history.steps, _LATEST_STEPS),
        "liked": history.liking * (decay(history.steps, _LIKED_STEPS) + 0.1),
    }


def _traits(
    index: Index, history: History, own: dict[str, Floats], recent: Floats
) -> dict[str, Floats]:
    newest, shares = history.indptr[:-1], recent / history.spread(history.sum(recent) + 1e-9)
    traits = {name: history.sum(shares * index.items[name][history.item_idx]) for name in LEANINGS}
    traits |= {
        "items": np.log(history.lengths),
        "visits": (own["own visits"] - own["own share of visits"])[newest],
        "repeats": history.sum(own["own visits"]) / history.lengths,
        "idle time": np.log(history.age[newest] + 1e-4),
        "tenure": np.maximum.reduceat(own["own time since the first"], newest),
        "activity": np.log(history.sum(decay(history.age, 0.05)) + 1e-3),
    }
    return {f"user's {name}": values.astype(np.float32) for name, values in traits.items()}


def _similar_users(index: Index, users: Indices, items: Rows) -> Rows:
    similar = strongest_products(items, index.item_users, index.user_scale, _SIMILAR_USERS)
    similar = keep_entries(similar, similar.indices != np.repeat(users, np.diff(similar.indptr)))
    return similar._replace(values=similar.values**2)  # so that the closest count most
