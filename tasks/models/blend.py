"""Personal taste mixed with what is rising now, in proportions learned on earlier windows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar, cast

import numpy as np
from pydantic import Field
from scipy.special import softmax

from nightreel.tasks.models.blend_learning import (
    SHORTLIST,
    Lesson,
    Network,
    fade,
    join,
    learn_network,
    learn_weights,
)
from nightreel.tasks.models.blend_signals import (
    ITEM_SIGNALS,
    PERIODS,
    PRIORS,
    Signals,
    Slots,
    gather_signals,
)
from nightreel.tasks.models.contract import Model, Scorer
from nightreel.tasks.models.ease import Ease, ItemWeights
from nightreel.tasks.models.parallel import in_parallel, use_threads
from nightreel.tasks.models.ranker import Contest, enter_tile
from nightreel.tasks.models.training_set import (
    Floats,
    Indices,
    Rows,
    Shape,
    Statistic,
    TrainingSet,
)

__all__ = ["Blend", "Blended", "Lesson"]

_BLOCK_USERS = 256
_LESSON_USERS = 1_000
_SAMPLE = 160  # items per user in a lesson
_SURELY_SAMPLED = 70  # the best of them, so that the sample holds the shortlist
_IDEAL_GAINS = np.cumsum(1 / np.log2(np.arange(2, 12, dtype=np.float32)))


@dataclass(frozen=True)
class Blended:
    """Scores by a weighted sum of signals, then reorders each user's shortlist."""

    signals: Signals
    weights: dict[str, float]  # in the order of PRIORS
    network: Network | None

    def score(self, users: Indices, out: Floats) -> None:
        out.fill(-np.inf)
        for rows, scores in self._blocks(users):
            out[rows[:, None], self.signals.candidates] = scores

    def nominate(self, contest: Contest) -> None:
        for rows, scores in self._blocks(contest.users):
            enter_tile(contest, rows, self.signals.candidates, scores)

    def _blocks(self, users: Indices) -> Iterator[tuple[Slots, Floats]]:
        """(positions in `users`, their scores for the candidates)"""
        weights = np.array(list(self.weights.values()), np.float32)
        for start in range(0, len(users), _BLOCK_USERS):
            block = self.signals.block(users[start : start + _BLOCK_USERS])
            scores = block.weigh(weights)
            if self.network:
                best = _largest(scores, SHORTLIST)
                listed = np.take_along_axis(scores, best, 1)
                (full,) = np.nonzero(np.isfinite(listed).all(axis=1))
                change = self.network.correct(
                    block.at(best)[full], block.traits[full], listed[full]
                )
                # Only ever upwards, so that the shortlist stays ahead of the rest.
                scores[full[:, None], best[full]] += change - change.min(axis=1, keepdims=True)
            yield start + np.arange(len(scores)), scores


class Blend(Model):
    """A weighted sum of taste, trends and item traits, whose top a small network reorders.

    Both learn from what users rated next in earlier windows; `docs/blend.md` has the whole of it.
    """

    parts: ClassVar[tuple[str, ...]] = ("ease",)

    windows: Annotated[int, Field(ge=0, le=20)] = 3
    """How many windows before the backtest it learns from. Each costs one fit of `ease`."""
    window_fraction: Annotated[float, Field(gt=0, le=0.2)] = 0.025
    """The share of the training rows in each of those windows."""

    def statistics(self) -> tuple[Statistic, ...]:
        return (*Ease().statistics(), PERIODS, ITEM_SIGNALS)

    def memory_bytes(self, shape: Shape) -> int:
        return Ease().memory_bytes(shape) + 32 * shape.ratings + 128 * shape.users

    def fit(self, train: TrainingSet) -> Blended:
        """With no window to learn from, the weights are the prior ones."""
        return self.combine(train, {"ease": Ease().fit(train)}, ())

    def lesson(self, train: TrainingSet, parts: Mapping[str, Scorer], outcome: Rows) -> Lesson:
        """What the window after `train` teaches; `outcome` is users x items of its ratings."""
        signals, prior = _signals(train, parts), _prior(train)
        active = np.flatnonzero(np.diff(outcome.indptr)).astype(np.int32)
        users = np.sort(np.random.default_rng(train.seed).permutation(active)[:_LESSON_USERS])
        blocks = np.array_split(users, len(users) // 64 + 1)

        def sample(weights: Floats) -> Lesson:
            return join(
                in_parallel(
                    lambda some: _sample(signals, some, outcome, weights, train.seed), blocks
                )
            )

        # The prior may rank poorly here, so its sample serves only to draw a better one.
        rough = sample(prior)
        with use_threads(1):
            weights = learn_weights(rough, prior)
        return sample(weights)

    def combine(
        self, train: TrainingSet, parts: Mapping[str, Scorer], lessons: Sequence[Lesson]
    ) -> Blended:
        """The scorer for `train`, having learned from `lessons`, oldest first."""
        weights, network = _prior(train), None
        if lessons:
            # One thread, since learning would amplify any difference in rounding.
            with use_threads(1):
                lesson = join(fade(lessons))
                weights = learn_weights(lesson, weights)
                network = learn_network(lesson, weights, train.seed)
        named = dict(zip(PRIORS, weights.tolist(), strict=True))
        return Blended(_signals(train, parts), named, network)


def _signals(train: TrainingSet, parts: Mapping[str, Scorer]) -> Signals:
    return gather_signals(train, cast(ItemWeights, parts["ease"]))


def _prior(train: TrainingSet) -> Floats:
    timed, timeless = np.array(list(PRIORS.values()), np.float32).T
    return timeless if train.age_days is None else timed


def _sample(signals: Signals, users: Indices, outcome: Rows, weights: Floats, seed: int) -> Lesson:
    """Priority sampling (Duffield, Lund and Thorup 2007) that favours likely items and hits."""
    block, is_hit = signals.block(users), signals.marks(outcome, users)
    scores = np.maximum(block.weigh(weights), -1e9)
    size = softmax(scores / 1.5, axis=1) + 1e-12
    size += is_hit / np.maximum(is_hit.sum(axis=1, keepdims=True, dtype=np.float32), 1) / 4
    np.put_along_axis(size, _largest(scores, _SURELY_SAMPLED), 1e9, 1)
    luck = np.random.default_rng([seed, *users[:1]]).random(size.shape, np.float32)
    priority = np.where(block.is_seen, 0, size / (1 - luck))

    # Padding gives every lesson one width. The first item left out sets the bar for the rest.
    padded = np.pad(priority, ((0, 0), (0, max(_SAMPLE + 1 - priority.shape[1], 0))))
    slots = _largest(padded, _SAMPLE + 1)
    drawn = np.take_along_axis(padded, slots, 1)
    slots = np.minimum(slots[:, :-1], priority.shape[1] - 1)
    stands_for = np.maximum(drawn[:, -1:] / np.take_along_axis(size, slots, 1), 1)
    stands_for *= drawn[:, :-1] > 0
    hits = np.take_along_axis(is_hit, slots, 1) & (stands_for > 0)
    worth = 1 / _IDEAL_GAINS[np.minimum(np.diff(outcome.indptr)[users], 10) - 1]
    parts = block.at(slots), stands_for, hits, block.traits, worth, np.ones(len(users))
    return Lesson(*(part[hits.any(axis=1)].astype(np.float32) for part in parts))


def _largest(values: Floats, count: int) -> Slots:
    """Where each row's `count` largest values are, largest first."""
    count = min(count, values.shape[1])
    slots = np.argpartition(values, -count, axis=1)[:, -count:]
    order = np.argsort(-np.take_along_axis(values, slots, 1), axis=1, kind="stable")
    return np.take_along_axis(slots, order, 1)
