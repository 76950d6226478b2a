"""The MovieLens splits on which reference figures are known. Each skips without the data."""

import random
from functools import cache
from typing import NamedTuple

import numpy as np

from tests.support.training import real_data


class Ratings(NamedTuple):
    """Columns in file order. `training_set(*ratings)` takes them as they are."""

    users: np.ndarray
    items: np.ndarray
    ratings: np.ndarray
    seconds: np.ndarray

    def where(self, keep):
        return Ratings(*(column[keep] for column in self))


class Split(NamedTuple):
    train: Ratings
    test: Ratings


@cache
def movielens(name):
    """A ratings file of ML-100K or ML-1M."""
    text = real_data(name).read_text().replace("::", " ")
    return Ratings(*np.fromstring(text, np.int64, sep=" ").reshape(-1, 4).T)


def hold_out(rows, is_test):
    return Split(rows.where(~is_test), rows.where(is_test))


def ml100k_fold(fold=1):
    """One of the five 80/20 splits that come with ML-100K."""
    return Split(movielens(f"ml-100k/u{fold}.base"), movielens(f"ml-100k/u{fold}.test"))


@cache
def ml1m_rating_split():
    """A random tenth of ML-1M held out, for RMSE."""
    rows = movielens("ml-1m/ratings.dat")
    return hold_out(rows, np.random.default_rng(0).random(len(rows.users)) < 0.1)


@cache
def ml1m_ranking_split():
    """An eighth of ML-1M held out, as in Xiang Liang's *Recommender Systems in Practice*."""
    rows = movielens("ml-1m/ratings.dat")
    draw = random.Random(1).randint
    return hold_out(rows, np.array([draw(0, 7) == 0 for _ in rows.users]))
