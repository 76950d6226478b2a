"""The second stage: a weighted sum of the signals, and boosted trees that correct it.

Both raise the softmax probability of the candidates that users went on to take.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nightreel.tasks.models.contract import FitError
from nightreel.tasks.models.training_set import Doubles, Floats
from nightreel.tasks.rerank.samples import Sample, join
from nightreel.tasks.rerank.signals.pairs import Signals, as_matrix, count_candidates
from nightreel.tasks.rerank.trees import NO_TREES, RUN, Trees, tree_scores

# The weights before anything is learned. Those of other signals start at 0.
PRIOR = {
    "related": 0.5,
    "ease, whole": 0.3,
    "neighbors, whole": 0.1,
    "neighbors, liked": 0.1,
    "succession, latest": 0.1,
    "words, whole": 0.1,
    "audience match, whole": 0.3,
    "admirers match, whole": 0.2,
    "trend, short": 0.15,
    "trend, medium": 0.15,
    "returning users, long": 0.1,
    "growth, long": 0.1,
    "well rated": 0.2,
    "heavy users' item": -0.2,
    "passed over": -0.2,
    "own item": 1.0,
    "own visits": 0.5,
    "own events, medium": 0.3,
}
_PRIOR_STRENGTH = 30.0  # in users
_NEWTON_STEPS = 10
_TREES = 100
_TREE_SETTINGS = {
    "num_leaves": 20,
    "learning_rate": 0.095,
    "extra_trees": True,
    "feature_fraction": 0.4,
    "max_bin": 31,
    "bin_construct_sample_cnt": 20_000,
    "lambda_l2": 30,
    "min_sum_hessian_in_leaf": 3,
    # With one thread the result cannot depend on their number, and none spins on a busy machine.
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
_FEWEST_USERS_FOR_TREES = 600  # a user counts once in each window


@dataclass(frozen=True)
class Learned:
    weights: dict[str, float]  # by signal
    trees: Trees  # they read those signals in that order, and then the weighted sum

    def score(self, signals: Signals) -> Floats:
        size = count_candidates(signals)
        matrix = _with_sum(signals, self.weights, size + -size % RUN)
        return (matrix[-1] + tree_scores(self.trees, matrix))[:size]


def learn(samples: Sequence[Sample], seed: int) -> Learned:
    """With little to learn from, the weights stay near the prior and there are no trees."""
    if not (samples := [sample for sample in samples if len(sample.counts)]):
        return Learned(PRIOR, NO_TREES)
    sample = join(samples)
    weights = learn_weights(sample)
    if len(sample.counts) < _FEWEST_USERS_FOR_TREES:
        return Learned(weights, NO_TREES)
    matrix = _with_sum(sample.signals, weights, len(sample.wanted))
    return Learned(weights, learn_trees(sample, matrix, seed))


def learn_weights(sample: Sample) -> dict[str, float]:
    """A conditional logit with an L2 pull towards the prior, by Newton's method."""
    names = [name for name, values in sample.signals.items() if np.ptp(values) > 0 or name in PRIOR]
    matrix, by_row = as_matrix(sample.signals, names), sample.weight.repeat(sample.counts)
    prior = np.array([PRIOR.get(name, 0) for name in names], np.float32)
    starts = sample.counts.cumsum() - sample.counts

    def loss(weights: Floats) -> float:
        surprise = -np.log(sample.chances(weights @ matrix) + 1e-30)
        pull = _PRIOR_STRENGTH / 2 * np.square(weights - prior).sum()
        return float((by_row * sample.wanted * surprise).sum(dtype=np.float64) + pull)

    weights, best = prior, loss(prior)
    for _ in range(_NEWTON_STEPS):
        chances = sample.chances(weights @ matrix)
        slope = matrix @ (by_row * (chances - sample.wanted)) + _PRIOR_STRENGTH * (weights - prior)
        spread = np.add.reduceat(matrix * chances, starts, axis=1).repeat(sample.counts, axis=1)
        spread -= matrix
        spread *= np.sqrt(by_row * chances)
        step = np.linalg.solve(spread @ spread.T + _PRIOR_STRENGTH * np.eye(len(names)), slope)
        # A whole step may overshoot while the weights are far from their best.
        trials = ((weights - step / 2**halvings).astype(np.float32) for halvings in range(8))
        weights = next((trial for trial in trials if loss(trial) < best), weights)
        before, best = best, loss(weights)
        if before - best < 3e-4 * best:
            break
    return dict(zip(names, weights.tolist(), strict=True))


def learn_trees(sample: Sample, matrix: Floats, seed: int) -> Trees:
    """The last row of `matrix` is the score that the trees add to."""
    try:
        import lightgbm  # it is slow to import, and only this task needs it
    except OSError:
        raise FitError(
            "LightGBM cannot be loaded. Install the OpenMP library: "
            "libgomp1 on Debian, or libomp on macOS."
        ) from None

    by_row = sample.weight.repeat(sample.counts)

    def slopes(corrections: Doubles, _: object) -> tuple[Floats, Floats]:
        chances = sample.chances(matrix[-1] + corrections.astype(np.float32))
        return by_row * (chances - sample.wanted), by_row * chances * (1 - chances)

    settings = _TREE_SETTINGS | {"objective": slopes, "seed": seed}
    booster = lightgbm.train(settings, lightgbm.Dataset(matrix.T, sample.wanted), _TREES)
    return Trees.of(booster.dump_model())


def _with_sum(signals: Signals, weights: dict[str, float], width: int) -> Floats:
    """A row for each signal that has a weight, and a last row for their weighted sum."""
    matrix = as_matrix(signals, [*weights, "weighted sum"], width)
    matrix[-1] = np.array(list(weights.values()), np.float32) @ matrix[:-1]
    return matrix
