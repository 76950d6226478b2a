"""Biased matrix factorisation by stochastic gradient descent."""

import numpy as np

from nightreel.tasks.models.contract import Model
from nightreel.tasks.models.factors import Factors
from nightreel.tasks.models.mean import GLOBAL_MEAN, global_mean
from nightreel.tasks.models.parallel import kernel
from nightreel.tasks.models.training_set import Statistic, TrainingSet


class BiasSvd(Model):
    """mu + b_u + b_i + p_u . q_i"""

    predicts_ratings = True

    factors: int = 64
    epochs: int = 30
    learning_rate: float = 0.01
    reg: float = 0.05
    tolerance: float = 0.0

    def statistics(self) -> tuple[Statistic, ...]:
        return (GLOBAL_MEAN,)

    def fit(self, train: TrainingSet) -> Factors:
        rng = np.random.default_rng(train.seed)
        n_users, n_items, n = train.shape
        mu = global_mean(train)
        order = rng.permutation(n)
        users = np.repeat(np.arange(n_users), np.diff(train.by_user.indptr))[order]
        items, values = train.by_user.indices[order], train.by_user.values[order] - mu
        p = rng.normal(0, 0.005, (n_users, self.factors)).astype(np.float32)
        q = rng.normal(0, 0.005, (n_items, self.factors)).astype(np.float32)
        bu, bi = np.zeros(n_users, np.float32), np.zeros(n_items, np.float32)
        rate, reg = np.float32(self.learning_rate), np.float32(self.reg)
        losses = [_epoch(users, items, values, p, q, bu, bi, rate, reg) for _ in range(self.epochs)]
        return Factors(mu, bu, bi, p, q, train.scale, tuple(losses))


@kernel
def _epoch(users, items, values, p, q, bu, bi, rate, reg):  # type: ignore[no-untyped-def]
    loss = 0.0
    for n in range(len(users)):
        u, i = users[n], items[n]
        error = values[n] - bu[u] - bi[i]
        for f in range(p.shape[1]):
            error -= p[u, f] * q[i, f]
        loss += error * error
        bu[u] += rate * (error - reg * bu[u])
        bi[i] += rate * (error - reg * bi[i])
        for f in range(p.shape[1]):
            a, b = p[u, f], q[i, f]
            p[u, f] += rate * (error * b - reg * a)
            q[i, f] += rate * (error * a - reg * b)
    return loss / len(users)
