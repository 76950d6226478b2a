"""The most rated items, for everyone."""

import numpy as np

from nightreel.tasks.models.contract import Model
from nightreel.tasks.models.factors import Factors, biases_only
from nightreel.tasks.models.training_set import Statistic, TrainingSet

POPULARITY = Statistic("popularity")


class Popular(Model):
    """Lists the items that the most users rated.

    The score is |N(i)|, the same for everyone.
    """

    def statistics(self) -> tuple[Statistic, ...]:
        return (POPULARITY,)

    def fit(self, train: TrainingSet) -> Factors:
        users = train.statistic(POPULARITY)["users"].astype(np.float32)
        return biases_only(train.scale, 0.0, np.zeros(train.shape.users, np.float32), users)
