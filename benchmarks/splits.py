"""Ways of holding rows out."""

import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.movielens import read_ratings


class Split(NamedTuple):
    train: pd.DataFrame
    test: pd.DataFrame

    def write(self, folder: Path) -> tuple[Path, Path]:
        paths = folder / "train.csv", folder / "test.csv"
        for rows, path in zip(self, paths, strict=True):
            rows.to_csv(path, index=False)
        return paths


def standard_fold(ml_100k: Path, fold: int) -> Split:
    """One of the five 80/20 splits that come with ML-100K."""
    return Split(read_ratings(ml_100k / f"u{fold}.base"), read_ratings(ml_100k / f"u{fold}.test"))


def random_tenth(rows: pd.DataFrame) -> Split:
    return _hold_out(rows, np.random.default_rng(0).random(len(rows)) < 0.1)


def random_eighth(rows: pd.DataFrame) -> Split:
    """The split of Xiang Liang's *Recommender Systems in Practice*."""
    draw = random.Random(1).randint
    return _hold_out(rows, np.array([draw(0, 7) == 0 for _ in range(len(rows))]))


def time_window(rows: pd.DataFrame, start: float, end: float) -> Split:
    """Train on the rows up to one quantile of time, and test on those up to a later one."""
    cutoff, last = np.quantile(rows["timestamp"], [start, end], method="lower")
    known = rows[rows["timestamp"] <= last]
    return _hold_out(known, known["timestamp"].to_numpy() > cutoff)


def _hold_out(rows: pd.DataFrame, is_test: NDArray[np.bool_]) -> Split:
    return Split(rows[~is_test], rows[is_test])
