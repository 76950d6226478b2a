from math import log2

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from nightreel.tasks.evaluate.metrics import (
    clipped,
    mean_estimate,
    pooled_metrics,
    ranking_metrics,
    rating_metrics,
)


def measure(lists, relevant, n):
    padded = np.array([[*items, *[-1] * (n - len(items))] for items in lists], np.int32)
    pairs = [(row, item) for row, items in enumerate(relevant) for item in items]
    return ranking_metrics(padded, *np.array(pairs, np.int32).T)


def slow_metrics(items, relevant, n):
    ranks = [rank for rank, item in enumerate(items, 1) if item in relevant]
    best = min(n, len(relevant))
    return {
        "precision": len(ranks) / n,
        "recall": len(ranks) / len(relevant),
        "ndcg": sum(1 / log2(r + 1) for r in ranks) / sum(1 / log2(r + 2) for r in range(best)),
        "map": sum(hits / rank for hits, rank in enumerate(ranks, 1)) / best,
        "mrr": 1 / ranks[0] if ranks else 0,
        "hit_rate": min(len(ranks), 1),
    }


def test_a_case_worked_on_paper():
    found = measure([[0, 10, 1], [11, 5, 12]], [[0, 1, 2, 3, 4], [5]], 3)
    assert found["precision"].mean() == pytest.approx(0.5)
    assert found["recall"].mean() == pytest.approx(0.7)
    assert found["ndcg"][0] == pytest.approx(0.704, abs=5e-4)
    assert found["map"][0] == pytest.approx(0.556, abs=5e-4)


def test_pooled_metrics_skip_empty_slots():
    found = pooled_metrics(np.array([[0, 1], [1, -1]]), 3, 6, np.array([1, 3, 9, 9]))
    expected = {"pooled_recall": 0.5, "coverage": 0.5, "popularity": np.log(2 * 4 * 4) / 3}
    assert found == pytest.approx(expected)


def test_an_unknown_item_is_missed_even_by_an_empty_slot():
    assert measure([[4]], [[-1, 4]], 3)["recall"] == pytest.approx([0.5])


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.lists(st.integers(0, 9), max_size=4, unique=True),
            st.sets(st.integers(-1, 9), min_size=1),
        ),
        min_size=1,
        max_size=5,
    )
)
def test_ranking_metrics_equal_their_definitions(users):
    found = measure(*zip(*users, strict=True), 4)
    for row, (items, relevant) in enumerate(users):
        mine = {metric: values[row] for metric, values in found.items()}
        assert mine == pytest.approx(slow_metrics(items, relevant, 4))


def test_the_interval_of_a_mean_is_students():
    values = np.random.default_rng(0).random(12)
    found = mean_estimate(values)
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    assert (found.low, found.high) == pytest.approx(tuple(expected))


def test_an_interval_stays_within_what_the_metric_can_be():
    one_hit = np.r_[1.0, np.zeros(19)]
    assert mean_estimate(one_hit).low < clipped(mean_estimate(one_hit)).low == 0
    assert clipped(mean_estimate(1 - one_hit)).high == 1


def test_repeating_a_users_rows_does_not_narrow_the_rmse_interval():
    errors, users = np.random.default_rng(0).normal(size=30), np.arange(30)
    once = rating_metrics(errors, np.zeros(30), users)
    often = rating_metrics(errors.repeat(9), np.zeros(270), users.repeat(9))
    assert once["rmse"].value == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert once["mae"].value == pytest.approx(np.abs(errors).mean())
    assert often["rmse"].model_dump() == pytest.approx(once["rmse"].model_dump())
