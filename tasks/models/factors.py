"""The fitted form of every model that is biases plus a dot product."""

from dataclasses import dataclass

import numpy as np

from nightreel.tasks.models.training_set import Floats, Indices, Pairs


@dataclass(frozen=True)
class Factors:
    """mu + user_bias[u] + item_bias[i] + user_factors[u] . item_factors[i]"""

    mu: float
    user_bias: Floats
    item_bias: Floats
    user_factors: Floats  # users x k; k is 0 for a model of biases alone
    item_factors: Floats  # items x k
    scale: tuple[float, float]
    losses: tuple[float, ...] = ()  # training loss per epoch
    # When set, a pair with an unknown user or item is predicted as this, whatever the biases.
    unknown_rating: float | None = None

    def score(self, users: Indices, out: Floats) -> None:
        np.matmul(self.user_factors[users], self.item_factors.T, out=out)
        out += self.item_bias
        out += (self.mu + self.user_bias[users])[:, None]

    def predict(self, pairs: Pairs) -> Floats:
        users, items = pairs.user_idx, pairs.item_idx
        known = (users >= 0) & (items >= 0)
        dots = np.einsum("ij,ij->i", self.user_factors[users], self.item_factors[items])
        ratings = self.mu + self.user_bias[users] * (users >= 0) + dots * known
        ratings += self.item_bias[items] * (items >= 0)
        if self.unknown_rating is not None:
            ratings[~known] = self.unknown_rating
        return np.clip(ratings, *self.scale)


def biases_only(train_scale: tuple[float, float], mu: float, user: Floats, item: Floats) -> Factors:
    """A scorer with no factors, from a bias per user and per item."""
    return Factors(
        mu,
        user,
        item,
        np.empty((len(user), 0), np.float32),
        np.empty((len(item), 0), np.float32),
        train_scale,
    )
