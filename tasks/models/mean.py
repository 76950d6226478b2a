"""The mean rating, for every pair."""

import numpy as np

from nightreel.tasks.models.contract import Model
from nightreel.tasks.models.factors import Factors, biases_only
from nightreel.tasks.models.training_set import Statistic, TrainingSet

GLOBAL_MEAN = Statistic("global_mean")


def global_mean(train: TrainingSet) -> float:
    return float(train.statistic(GLOBAL_MEAN)["mu"][0])


class Mean(Model):
    """Predicts the mean rating for every pair.

    That is mu, the floor for every other rating model.
    """

    predicts_ratings = True

    def statistics(self) -> tuple[Statistic, ...]:
        return (GLOBAL_MEAN,)

    def fit(self, train: TrainingSet) -> Factors:
        users, items, _ = train.shape
        zeros = np.zeros(users, np.float32), np.zeros(items, np.float32)
        return biases_only(train.scale, global_mean(train), *zeros)
