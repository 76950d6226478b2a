"""What the blend knows of a user and an item. Most signals are logs: weights act as powers."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nightreel.tasks.models.ease import ItemWeights
from nightreel.tasks.models.parallel import bare_kernel, kernel
from nightreel.tasks.models.sparse import Flags, keep_entries, take_rows
from nightreel.tasks.models.training_set import (
    Columns,
    Floats,
    Indices,
    Offsets,
    Rows,
    Statistic,
    TrainingSet,
)

PERIODS = Statistic("periods")
ITEM_SIGNALS = Statistic("item_signals", inputs=(PERIODS,))

# Each signal's weight before anything is learned: (with times, without).
_PAIR_PRIORS = {
    "strong taste": (0.05, 0.1),
    "taste": (0.7, 1.5),
    "recent taste": (0.25, 0.0),
    "recent likes": (0.05, 0.0),
    "passed over": (-0.1, 0.0),
    "mainstream match": (0.2, 0.1),
}
_ITEM_PRIORS = {
    "short trend": (0.1, 0.0),
    "long trend": (0.35, 0.0),
    "medium trend, returning users": (0.25, 0.0),
    "long trend, returning users": (0.15, 0.0),
    "seen by active users": (0.0, 0.0),
    "newness": (0.2, 0.0),
    "popularity": (0.0, 0.1),
    "well rated": (0.05, 0.0),
    "heavy users' item": (-0.2, 0.0),
}
PRIORS = _PAIR_PRIORS | _ITEM_PRIORS

_RECENT_HALF_LIFE = 10  # in a user's own ratings, not in days
_RECENT_RATINGS = 60
_TRENDING_CANDIDATES = 4_000

Slots = NDArray[np.intp]  # users x k; positions among the candidates


@dataclass(frozen=True)
class Block:
    """The signals of some users for every candidate."""

    pair: Floats  # signals x users x candidates
    item: Floats  # candidates x signals
    traits: Floats  # users x traits
    is_seen: Flags  # users x candidates

    def weigh(self, weights: Floats) -> Floats:
        """The weighted sums, users x candidates; minus infinity where seen."""
        scores = np.tensordot(weights[: len(self.pair)], self.pair, 1)
        scores += self.item @ weights[len(self.pair) :]
        scores[self.is_seen] = -np.inf
        return scores

    def at(self, slots: Slots) -> Floats:
        """users x slots x signals, in the order of PRIORS."""
        pair = self.pair[:, np.arange(len(slots))[:, None], slots]
        return np.concatenate([np.moveaxis(pair, 0, -1), self.item[slots]], axis=-1)


@dataclass(frozen=True)
class Signals:
    """All that is needed to make any user's signals."""

    candidates: Indices  # the items that `ease` models, then the trending ones that it does not
    slot: Indices  # of each item among the candidates, or -1
    ease: ItemWeights  # scores by slot
    recent: Rows  # users x items; weights that fall from each user's newest rating
    likes: Rows  # the same entries; the rating less the user's mean
    user_periods: Floats  # users x periods; ratings given
    period_items: Floats  # periods x candidates; share of the period's ratings
    item: Floats  # candidates x signals
    mainstream: Floats  # by user: how popular their recent items are, against other users'
    traits: Floats  # users x traits

    def block(self, users: Indices) -> Block:
        pair = np.empty((len(_PAIR_PRIORS), len(users), len(self.candidates)), np.float32)
        strong_taste, taste, recent_taste, recent_likes, passed_over, mainstream_match = pair
        is_seen = self.marks(self.ease.history, users)
        # `strong_taste` is scratch space until the last turn leaves its own values there.
        for history, damped in (
            (self.likes, recent_likes),
            (self.recent, recent_taste),
            (self.ease.history, taste),
        ):
            replace(self.ease, history=history).score(users, strong_taste)
            _standardise(strong_taste, is_seen, damped)
        # How often the user would have picked the item by now, by following the crowd.
        np.matmul(self.user_periods[users], self.period_items, out=passed_over)
        passed_over += 0.05
        np.log(passed_over, out=passed_over)
        popularity = self.item[:, list(_ITEM_PRIORS).index("popularity")].copy()
        np.outer(self.mainstream[users], popularity, out=mainstream_match)
        return Block(pair, self.item, self.traits[users], is_seen)

    def marks(self, rows: Rows, users: Indices) -> Flags:
        """users x candidates: which have an entry in `rows`."""
        indptr, items, _ = take_rows(rows, users)
        row, slot = np.repeat(np.arange(len(users)), np.diff(indptr)), self.slot[items]
        marks = np.zeros((len(users), len(self.candidates)), np.bool_)
        marks[row[slot >= 0], slot[slot >= 0]] = True
        return marks


def gather_signals(train: TrainingSet, ease: ItemWeights) -> Signals:
    """The signals of a training set. Without times, every row is equally new."""
    rows, periods = train.by_user, train.statistic(PERIODS)
    ages = np.zeros_like(rows.values) if train.age_days is None else train.age_days
    item = _item_signals(train, periods)
    trending = np.argsort(-item["short trend"] - item["long trend"], kind="stable")
    others = np.setdiff1d(trending[:_TRENDING_CANDIDATES], ease.items)
    candidates = np.r_[ease.items, others].astype(np.int32)
    slot = np.full(train.shape.items, -1, np.int32)
    slot[candidates] = np.arange(len(candidates))

    newer, liking = _places_in_history(rows.indptr, ages, rows.values)
    is_recent = newer < _RECENT_RATINGS
    recent = keep_entries(rows._replace(values=newer), is_recent)
    recent = recent._replace(values=np.exp2(-recent.values / _RECENT_HALF_LIFE))
    user_periods, item_periods = _count_by_period(
        rows, ages, periods["age_days"].astype(np.float32), train.shape.items
    )
    period_items = (item_periods[candidates] / np.maximum(item_periods.sum(axis=0), 1)).T
    traits = _traits(rows.indptr, ages, recent, item, float(periods["age_days"][3]))
    return Signals(
        candidates=candidates,
        slot=slot,
        ease=replace(ease, items=slot[ease.items]),
        recent=recent,
        likes=recent._replace(values=liking[is_recent]),
        user_periods=user_periods,
        period_items=np.ascontiguousarray(period_items),
        item=np.column_stack([item[name][candidates] for name in _ITEM_PRIORS]).astype(np.float32),
        mainstream=traits["mainstream"].astype(np.float32),
        traits=np.column_stack(list(traits.values())).astype(np.float32),
    )


def _item_signals(train: TrainingSet, periods: Columns) -> Columns:
    item = train.statistic(ITEM_SIGNALS)
    users, log_ratings = item["users"], item["total_log_ratings"]
    rows_since = np.interp(
        item["first_rated_days_ago"],
        np.r_[0, periods["age_days"]],
        np.r_[0, periods["row_share"]],
    )
    usual_log_ratings = log_ratings.sum() / users.sum()
    rating_range = train.scale[1] - train.scale[0] or 1
    # The constants added keep rare items from looking extreme.
    return {
        "short trend": np.log(item["short_trend"] + 0.2),
        "long trend": np.log(item["long_trend"] + 0.2),
        "medium trend, returning users": np.log(item["medium_return_trend"] + 0.2),
        "long trend, returning users": np.log(item["long_return_trend"] + 0.2),
        "seen by active users": -np.log(1.05 - item["active_share"]),
        "newness": -np.log(rows_since + 0.002),
        "popularity": np.log1p(users),
        "well rated": 8 * item["total_liking"] / rating_range / (users + 10),
        "heavy users' item": 2 * (log_ratings - usual_log_ratings * users) / (users + 5),
    }


def _traits(
    indptr: Offsets, ages: Floats, recent: Rows, item: Columns, half_life_days: float
) -> Columns:
    """What kind of user each is."""
    shape = (len(indptr) - 1, len(item["popularity"]))
    weights = csr_array((recent.values, recent.indices, recent.indptr), shape=shape)
    trendiness = item["long trend, returning users"] - item["popularity"]
    kinds = np.column_stack([item["popularity"], trendiness, item["well rated"]])
    means = weights @ kinds / weights.sum(axis=1)[:, None]
    mainstream, trendy, discerning = (means - means.mean(axis=0)).T
    idle_days = np.minimum.reduceat(ages, indptr[:-1])
    return {
        "log ratings": np.log(np.diff(indptr)),
        "active": np.exp2(-idle_days / half_life_days),
        "has returned": np.maximum.reduceat(ages, indptr[:-1]) - idle_days > 1,
        "mainstream": mainstream,
        "trendy": 2 * trendy,
        "discerning": 2 * discerning,
    }


@kernel
def _places_in_history(indptr: Offsets, ages: Floats, ratings: Floats) -> tuple[Floats, Floats]:
    """For each row: how many of its user's rows are newer, and its rating less their mean."""
    newer, liking = np.empty_like(ages), np.empty_like(ratings)
    for user in range(len(indptr) - 1):
        start, stop = indptr[user], indptr[user + 1]
        order = start + np.argsort(ages[start:stop])
        total, ahead = 0.0, 0
        for place, row in enumerate(order):
            if ages[row] > ages[order[ahead]]:
                ahead = place
            newer[row] = ahead
            total += ratings[row] - ratings[start]  # exactly 0 when all are equal
        for row in order:
            liking[row] = ratings[row] - ratings[start] - total / len(order)
    return newer, liking


@kernel
def _count_by_period(rows: Rows, ages: Floats, ends: Floats, items: int) -> tuple[Floats, Floats]:
    """Ratings as users x periods, and as items x periods."""
    by_user = np.zeros((len(rows.indptr) - 1, len(ends)), np.float32)
    by_item = np.zeros((items, len(ends)), np.float32)
    for user in range(len(by_user)):
        for row in range(rows.indptr[user], rows.indptr[user + 1]):
            period = 0
            for end in ends[:-1]:
                period += ages[row] > end
            by_user[user, period] += 1
            by_item[rows.indices[row], period] += 1
    return by_user, by_item


@bare_kernel
def _standardise(scores: Floats, is_seen: Flags, damped: Floats) -> None:
    """Give each row mean 0 and spread 1 over its unseen items; no score counts as a score of 0.

    `damped` gets the same with long tails pulled in, much as by a log, which is slower.
    """
    zero, one = np.float32(0), np.float32(1)
    for user in range(len(scores)):
        row, seen, out = scores[user], is_seen[user], damped[user]
        count = total = squares = zero
        for slot in range(len(row)):
            row[slot] = zero if seen[slot] | (row[slot] == -np.inf) else row[slot]
            count += zero if seen[slot] else one
            total += row[slot]
        mean = total / max(count, one)
        for slot in range(len(row)):
            row[slot] = zero if seen[slot] else row[slot] - mean
            squares += row[slot] * row[slot]
        # The floor keeps rounding error in a flat row from being blown up into a signal.
        scale = one / np.float32(np.sqrt(squares / max(count, one)) + 1e-3 * abs(mean) + 1e-20)
        for slot in range(len(row)):
            row[slot] *= scale
            out[slot] = np.copysign(
                np.float32(4.5) * (np.sqrt(np.sqrt(one + abs(row[slot]))) - one), row[slot]
            )
