"""The baseline whose two biases are fitted together."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import LinearOperator, cg

from nightreel.tasks.models.contract import Model, Search
from nightreel.tasks.models.factors import Factors, biases_only
from nightreel.tasks.models.mean import GLOBAL_MEAN, global_mean
from nightreel.tasks.models.parallel import in_parallel
from nightreel.tasks.models.training_set import Shape, Statistic, TrainingSet

Doubles = NDArray[np.float64]


class BaselineLeastSquares(Model):
    """mu + b_u + b_i, minimising squared error + reg (sum of b_u^2 + sum of b_i^2).

    Conjugate gradient solves the normal equations. An unknown user or item has no bias.
    """

    predicts_ratings = True

    reg: Annotated[float, Field(ge=0), Search(0, 25)] = 5
    """Shrinks each bias as this many ratings with no bias would."""

    def statistics(self) -> tuple[Statistic, ...]:
        return (GLOBAL_MEAN,)

    def memory_bytes(self, shape: Shape) -> int:
        return 24 * shape.ratings + 64 * (shape.users + shape.items)

    def fit(self, train: TrainingSet) -> Factors:
        users, items, _ = train.shape
        indptr, indices, ratings = train.by_user
        mu = global_mean(train)
        matrix = csr_array((ratings - np.float64(mu), indices, indptr), shape=(users, items))

        def across(biases: Doubles) -> Doubles:
            """Each user's sum over their items' entries of `biases`, then each item's likewise."""
            halves = (matrix, biases[users:]), (matrix.T, biases[:users])
            return np.concatenate(in_parallel(lambda half: half[0] @ half[1], halves))

        ones = np.ones(users + items)
        totals = across(ones)
        matrix.data[:] = 1
        diagonal = across(ones) + self.reg
        normal = LinearOperator(2 * ones.shape, lambda b: diagonal * b + across(b), dtype=float)
        biases, _ = cg(normal, totals, rtol=1e-6, maxiter=1000, M=diags_array(1 / diagonal))
        return biases_only(train.scale, mu, *np.split(biases.astype(np.float32), [users]))
