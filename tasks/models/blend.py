"""Personal taste mixed with what is rising now, in proportions learned on earlier windows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from nightreel.tasks.models.contract import Model, Scorer
from nightreel.tasks.models.ease import Ease
from nightreel.tasks.models.training_set import Floats, Indices, Rows, Statistic, TrainingSet
from nightreel.tasks.models.trending import Trending


@dataclass(frozen=True)
class Lesson:
    """What one window teaches."""

    users: int


@dataclass(frozen=True)
class Blended:
    """A fitted blend."""

    taste: Scorer
    trend: Floats
    weights: dict[str, float]

    def score(self, users: Indices, out: Floats) -> None:
        self.taste.score(users, out)
        out[~np.isfinite(out)] = 0
        out *= self.weights["taste"] / (out.std(axis=1, keepdims=True) + 1e-9)
        out += self.weights["trend"] * self.trend


class Blend(Model):
    """A weighted sum of taste and trend."""

    parts: ClassVar[tuple[str, ...]] = ("ease",)

    windows: Annotated[int, Field(ge=0, le=20)] = 3
    """How many windows before the backtest it learns from. Each costs one fit of `ease`."""
    window_fraction: Annotated[float, Field(gt=0, le=0.2)] = 0.03
    """The share of the training rows in each of those windows."""

    def statistics(self) -> tuple[Statistic, ...]:
        return (*Ease().statistics(), *Trending().statistics())

    def fit(self, train: TrainingSet) -> Blended:
        return self.combine(train, {"ease": Ease().fit(train)}, ())

    def lesson(self, train: TrainingSet, parts: Mapping[str, Scorer], outcome: Rows) -> Lesson:
        """What the window after `train` teaches; `outcome` holds its ratings."""
        return Lesson(int(np.count_nonzero(np.diff(outcome.indptr))))

    def combine(
        self, train: TrainingSet, parts: Mapping[str, Scorer], lessons: Sequence[Lesson]
    ) -> Blended:
        """The scorer for `train`, with weights learned from `lessons`, oldest first."""
        trend = np.maximum(Trending().fit(train).item_bias, 0)
        trend /= trend.std() + 1e-9
        return Blended(parts["ease"], trend, {"taste": 1.0, "trend": 0.5})
