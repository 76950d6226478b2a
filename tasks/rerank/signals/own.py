"""What a user's own events say about the items that they have met: what comes back, and when."""

import numpy as np

from nightreel.tasks.models.training_set import Flags, Floats, TrainingSet
from nightreel.tasks.rerank.signals.history import Clock, History, decay

_HALF_LIVES = {"short": 0.01, "medium": 0.05, "long": 0.25}  # on the Clock
_VISIT_HALF_LIVES = {"latest": 1.5, "recent": 6}
_KIND_HALF_LIFE = 0.02
_MOST_KINDS = 12


def own_signals(
    train: TrainingSet, history: History, clock: Clock, by_kind: Floats
) -> dict[str, Floats]:
    """A value for each pair of `history`. A visit is a day on which the user had an event."""
    counts = train.pairs.events[history.pair]
    first = np.cumsum(counts) - counts
    last = first + counts - 1
    event = np.arange(counts.sum()) + np.repeat(history.first_event - first, counts)
    days, kind = train.events.age_days[event], train.events.kind_idx[event]
    ages = clock.read(days)

    def total(values: Floats | Flags) -> Floats:
        return np.add.reduceat(values, first, dtype=np.float32)

    user = np.repeat(np.arange(len(history.lengths)), history.sum(counts))
    visits, visit = np.unique((user << 32) + days.astype(np.int64), return_inverse=True)
    first_visit = np.searchsorted(visits >> 32, np.arange(len(history.indptr)))
    visits_ago = (visit - first_visit[user]).astype(np.float32)
    opens_visit = np.diff(visit, prepend=-1) != 0
    opens_visit[first] = True
    own_visits = total(opens_visit)
    usual_gap = (days[first] - days[last]) / np.maximum(own_visits - 1, 1)
    overdue = np.log((days[last] + 1) / (usual_gap + 1)) * (own_visits > 1)

    signals = {
        "own item": np.ones_like(own_visits),
        "own events": np.log(counts, dtype=np.float32),
        "own visits": np.log(own_visits),
        "own share of visits": np.log(own_visits / history.spread(np.diff(first_visit) + 1)),
        "own share of visits since the first": np.log(own_visits / (visits_ago[first] + 2)),
        "own visits since the last": np.log1p(visits_ago[last]),
        "own steps since the last": np.log1p(history.steps),
        "own time since the last": np.log1p(ages[last] / 0.002),
        "own time since the first": np.log1p(ages[first] / 0.002),
        "own overdue": overdue,
        "own off schedule": np.abs(overdue),
        "own rating": history.liking,
    }
    for name, half_life in _VISIT_HALF_LIVES.items():
        signals[f"own visits, {name}"] = np.log1p(
            4 * total(opens_visit * decay(visits_ago, half_life))
        )
    for name, half_life in _HALF_LIVES.items():
        signals[f"own events, {name}"] = np.log1p(4 * total(decay(ages, half_life)))
    if not all(train.kinds.is_goal):
        is_goal, visit_starts = np.take(train.kinds.is_goal, kind), np.flatnonzero(opens_visit)
        opens_goal_visit = np.zeros_like(opens_visit)
        opens_goal_visit[visit_starts] = np.logical_or.reduceat(is_goal, visit_starts)
        last_goal_days = np.minimum.reduceat(np.where(is_goal, days, np.inf), first)
        since_goal = (days < last_goal_days.repeat(counts)) * decay(ages, _KIND_HALF_LIFE)
        signals["own visits with a goal"] = np.log(total(opens_goal_visit).clip(1))
        signals["own events since a goal"] = np.log1p(4 * total(since_goal))
    if len(by_kind) > 1:
        recent = decay(ages, _KIND_HALF_LIFE)
        for number in np.argsort(-by_kind, kind="stable")[:_MOST_KINDS]:
            name, is_kind = f"own events of kind {train.kinds.names[number]}", kind == number
            signals[name] = np.log1p(total(is_kind))
            signals[f"{name}, recent"] = np.log1p(4 * total(is_kind * recent))
    return signals
