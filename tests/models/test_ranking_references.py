"""The ranking models, by default settings, against known top-10 figures on MovieLens 1M."""

from functools import cache

import numpy as np
import pytest

from nightreel.tasks.models.registry import MODELS
from tests.support.protocols import ml1m_ranking_split
from tests.support.training import all_lists, positions, training_set


@cache
def prepared():
    split = ml1m_ranking_split()
    train, user_ids, item_ids = training_set(*split.train)
    users = positions(user_ids, split.test.users)
    # The last column takes the items that training never saw.
    relevant = np.zeros((len(user_ids), len(item_ids) + 1), bool)
    relevant[users, positions(item_ids, split.test.items)] = True
    return train, relevant, np.bincount(users, minlength=len(user_ids))


def figures(name):
    train, relevant, wanted = prepared()
    tested = wanted > 0
    listed = all_lists(MODELS[name]().fit(train), train).item_idx
    hits = (np.take_along_axis(relevant, listed, 1) & (listed >= 0))[tested]
    listed = listed[tested][listed[tested] >= 0]
    gains = 1 / np.log2(np.arange(2, 12))
    return {
        "precision": hits.mean(),
        "pooled_recall": hits.sum() / wanted.sum(),
        "coverage": len(np.unique(listed)) / train.shape.items,
        "popularity": np.log1p(np.bincount(train.by_user.indices))[listed].mean(),
        "ndcg": (hits @ gains / gains.cumsum()[np.minimum(wanted[tested], 10) - 1]).mean(),
    }


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("popular", [0.1285, 0.0617, 0.0247, 7.724, 0.1507]),
        ("item_cf", [0.2201, 0.1057, 0.1935, 7.248, 0.2675]),
        ("user_cf", [0.2524, 0.1212, 0.2033, 7.289, 0.3113]),
        ("ease", [0.2926, 0.1405, 0.3033, 7.100, 0.3589]),
    ],
)
def test_closed_forms_match(name, expected):
    assert list(figures(name).values()) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize(
    ("name", "metric", "least"), [("fism", "precision", 0.265), ("ials", "ndcg", 0.345)]
)
def test_learned_models_reach(name, metric, least):
    assert figures(name)[metric] >= least
