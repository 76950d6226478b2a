"""The models that need no library beyond NumPy."""

import numpy as np

from benchmarks.peers.fitted import Array, Embedding, Settings, Train


def mean(train: Train, settings: Settings) -> Embedding:
    users, items = train.ratings.shape
    return _biases(train, train.ratings.data.mean(), np.zeros(users), np.zeros(items))


def baseline(train: Train, settings: Settings, sweeps: int = 1) -> Embedding:
    users, items, mu = train.user_idx(), train.ratings.indices, train.ratings.data.mean()
    errors, user_bias = train.ratings.data - mu, np.zeros(train.ratings.shape[0])
    for _ in range(sweeps):
        item_bias = _shrunk_mean(items, errors - user_bias[users], settings["item_reg"])
        user_bias = _shrunk_mean(users, errors - item_bias[items], settings["user_reg"])
    return _biases(train, mu, user_bias, item_bias)


def baseline_independent(train: Train, settings: Settings) -> Embedding:
    mu = train.ratings.data.mean()
    errors = train.ratings.data - mu
    user_bias = _shrunk_mean(train.user_idx(), errors, settings["user_reg"])
    item_bias = _shrunk_mean(train.ratings.indices, errors, settings["item_reg"])
    return _biases(train, mu, user_bias, item_bias)


def baseline_least_squares(train: Train, settings: Settings) -> Embedding:
    return baseline(train, {"user_reg": settings["reg"], "item_reg": settings["reg"]}, sweeps=10)


def popular(train: Train, settings: Settings) -> Embedding:
    return _biases(train, 0, None, np.bincount(train.ratings.indices))


def trending(train: Train, settings: Settings) -> Embedding:
    return _biases(train, 0, None, decayed_counts(train, settings["half_life_days"]))


def decayed_counts(train: Train, half_life_days: float) -> Array:
    return np.bincount(train.ratings.indices, np.exp2(-train.age_days / half_life_days))


def _shrunk_mean(groups: Array, errors: Array, reg: float) -> Array:
    return np.bincount(groups, errors) / (np.bincount(groups) + reg)


def _biases(train: Train, mu: float, user_bias: Array | None, item_bias: Array) -> Embedding:
    user_factors, item_factors = (np.empty((size, 0), np.float32) for size in train.ratings.shape)
    return Embedding(user_factors, item_factors, mu, user_bias, item_bias)
