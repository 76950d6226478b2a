"""Users' pairs from newest to oldest, and how much each says about its user's taste."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nightreel.tasks.models.kernels.parallel import kernel
from nightreel.tasks.models.training_set import (
    Doubles,
    Events,
    Floats,
    Indices,
    Offsets,
    Rows,
    TrainingSet,
)

Numbers = NDArray[Any]

_CLOCK_TICKS = 400
_LEAST_KIND_WEIGHT = 0.01
_LIKING_SLOPE = 1.5  # how fast a pair's weight falls as its rating falls below its user's mean


class Clock(NamedTuple):
    """Measures an age as the share of the pairs that are newer, which suits data of any pace."""

    age_days: Floats
    share: Doubles

    @classmethod
    def of(cls, train: TrainingSet) -> "Clock":
        ages = np.sort(np.zeros(1, np.float32) if train.age_days is None else train.age_days)
        shares = np.linspace(0, 1, _CLOCK_TICKS) ** 3  # most ticks lie in the recent past
        ticks = np.unique(ages[(shares * (len(ages) - 1)).astype(int)])
        return cls(ticks, np.searchsorted(ages, ticks) / len(ages))

    def read(self, age_days: Floats) -> Floats:
        return np.interp(age_days, self.age_days, self.share).astype(np.float32)


class History(NamedTuple):
    """Some users' pairs, newest first. All but `indptr` have one value per pair."""

    indptr: Offsets
    item_idx: Indices
    pair: Indices  # its position in the training set's `by_user`
    first_event: Indices  # its position in the training set's `events`
    age: Floats  # of its latest event, on the Clock
    steps: Floats  # how many of the user's pairs are newer
    visit_size: Floats  # how many of the user's pairs are of the same day
    liking: Floats  # its rating less the user's mean, as a share of the scale; -1 if negative
    weight: Floats  # what it says for the user's taste, from 0 to 1

    @property
    def lengths(self) -> Offsets:
        return np.diff(self.indptr)

    def row_of_pairs(self) -> Indices:
        return np.repeat(np.arange(len(self.lengths), dtype=np.int32), self.lengths)

    def recent_weights(self, half_life: float, floor: float = 0.1) -> Floats:
        """Each pair's weight, fading with its age down to a `floor`."""
        return self.weight * (decay(self.age, half_life) + floor)

    def rows(self, values: Floats) -> Rows:
        return Rows(self.indptr, self.item_idx, values.astype(np.float32, copy=False))

    def sum(self, values: Numbers) -> Numbers:
        """From a value per pair to one per user. Each user has at least one pair."""
        return np.add.reduceat(values, self.indptr[:-1])

    def spread(self, values: Numbers) -> Floats:
        """From a value per user to one per pair."""
        return np.repeat(values.astype(np.float32), self.lengths)


def decay(ages: Floats, half_life: float) -> Floats:
    """The floor keeps products of these clear of denormal numbers, which are slow."""
    return np.exp2(np.maximum(ages * np.float32(-1 / half_life), -30))


def kind_weights(train: TrainingSet) -> Floats:
    """By kind: 1 for a goal, 0 for a negative, else the share of its pairs that reach a goal."""
    weights = np.array(train.kinds.is_goal, np.float32)
    for kind in np.flatnonzero(~np.logical_or(train.kinds.is_goal, train.kinds.is_negative)):
        first_events = np.cumsum(train.pairs.events) - train.pairs.events
        has_kind = np.logical_or.reduceat(train.events.kind_idx == kind, first_events)
        share = np.count_nonzero(train.pairs.goal_events[has_kind]) / (has_kind.sum() + 1)
        weights[kind] = max(share, _LEAST_KIND_WEIGHT)
    return weights


def history_of(train: TrainingSet, users: Indices, clock: Clock, by_kind: Floats) -> History:
    """`by_kind` is what `kind_weights` gave."""
    rows = train.by_user
    lengths = rows.indptr[users + 1] - rows.indptr[users]
    indptr = np.r_[0, lengths.cumsum()]
    pair, first_event, days, best = _newest_first(
        rows.indptr, train.pairs.events, train.events, by_kind, users, indptr
    )
    ratings, is_negative = rows.values[pair], train.pairs.is_negative[pair]
    means = np.add.reduceat(ratings, indptr[:-1], dtype=np.float64) / lengths
    liking = ratings - np.repeat(means.astype(np.float32), lengths)
    liking /= train.scale[1] - train.scale[0] or 1
    liking[is_negative] = -1
    # The root, since even a view that seldom leads to a purchase shows some taste.
    weight = np.sqrt(best) * np.clip(1 + _LIKING_SLOPE * liking, 0.05, 1) * ~is_negative
    steps, visit_size = _steps_and_visits(indptr, days)
    return History(
        indptr,
        rows.indices[pair],
        pair,
        first_event,
        clock.read(days),
        steps,
        visit_size,
        liking,
        weight,
    )


@kernel
def _newest_first(
    first_pair: Offsets,
    counts: Indices,
    events: Events,
    by_kind: Floats,
    users: Indices,
    indptr: Offsets,
) -> tuple[Indices, Indices, Floats, Floats]:
    """For each pair: its position, its first event, its age in days, and its best kind's weight."""
    pair, first_event = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.int32)
    days, best = np.empty(indptr[-1], np.float32), np.zeros(indptr[-1], np.float32)
    for row, user in enumerate(users):
        own = counts[first_pair[user] : first_pair[user + 1]]
        stops = events.indptr[user] + np.cumsum(own)
        order = np.argsort(events.age_days[stops - 1], kind="mergesort")
        for entry, at in enumerate(order, indptr[row]):
            pair[entry], first_event[entry] = first_pair[user] + at, stops[at] - own[at]
            days[entry] = events.age_days[stops[at] - 1]
            for event in range(first_event[entry], stops[at]):
                best[entry] = max(best[entry], by_kind[events.kind_idx[event]])
    return pair, first_event, days, best


@kernel
def _steps_and_visits(indptr: Offsets, days: Floats) -> tuple[Floats, Floats]:
    steps, visit_size = np.empty_like(days), np.empty_like(days)
    for row in range(len(indptr) - 1):
        first, stop = indptr[row], indptr[row + 1]
        tie = visit = first
        for entry in range(first, stop):
            if days[entry] > days[tie]:
                tie = entry
            steps[entry] = tie - first
            if entry + 1 == stop or np.floor(days[entry + 1]) > np.floor(days[entry]):
                visit_size[visit : entry + 1] = entry + 1 - visit
                visit = entry + 1
    return steps, visit_size
