"""Matrix factorisation with no biases, by stochastic gradient descent."""

from collections.abc import Callable
from dataclasses import replace
from math import sqrt

from nightreel.tasks.models.bias_svd import BiasSvd
from nightreel.tasks.models.factors import Factors
from nightreel.tasks.models.kernels.iterative import Stars
from nightreel.tasks.models.kernels.sgd import Grid, Rates, Weights
from nightreel.tasks.models.mean import global_mean
from nightreel.tasks.models.training_set import TrainingSet


class FunkSvd(BiasSvd):
    """Learns user and item factors, with no biases, by gradient descent.

    p_u . q_i, on squared error with L2 (Funk 2006). The product is a rating from 1 to 5, mapped
    onto the data's own scale. A pair with an unknown user or item is predicted as mu.
    """

    def fit(self, train: TrainingSet) -> Factors:
        return replace(super().fit(train), unknown_rating=global_mean(train))

    def centre(self, train: TrainingSet) -> float:
        return Stars.of(train).offset

    def epoch(
        self, train: TrainingSet, grid: Grid, weights: Weights, rates: Rates
    ) -> Callable[[], float]:
        # Start every product at the mean: a rarely rated item would never climb there from zero.
        stars = Stars.of(train)
        root = sqrt((global_mean(train) - stars.offset) / stars.size)
        weights.user_factors[:, 0] += root
        weights.item_factors[:, 0] += root
        return super().epoch(train, grid, weights, rates._replace(bias=0))
