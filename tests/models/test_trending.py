import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightreel.tasks.models.popular import Popular
from nightreel.tasks.models.trending import Trending
from tests.support.training import training_set

DAY = 86_400


def scores(items, days, **chosen):
    seconds = None if days is None else np.multiply(days, DAY)
    train, _, _ = training_set(np.arange(len(items)), items, None, seconds)
    return Trending(**chosen).fit(train).item_bias


def test_a_rating_halves_with_each_half_life():
    found = scores([0, 0, 0, 1, 1], [20, 10, 0, 20, 20], half_life_days=10)
    assert found == pytest.approx([1 + 0.5 + 0.25, 2])


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 300)), min_size=1, max_size=40),
    st.floats(0.5, 500),
)
def test_scores_follow_the_plain_sum(rows, half_life):
    items, days = np.array(rows).T
    sums = np.bincount(items, 0.5 ** ((days.max() - days) / half_life))[np.unique(items)]
    expected = np.where(sums > 1, sums, 1 + np.log(sums))
    assert scores(items, days, half_life_days=half_life) == pytest.approx(expected, 1e-5, 1e-5)


def test_long_quiet_items_keep_their_order():
    found = scores([0, 1, 1, 2, 3], [0, 0, 0, 50, 9_000], half_life_days=1)
    assert np.isfinite(found).all()
    assert (np.diff(found) > 0).all()


def test_without_times_it_is_popular():
    train, _, _ = training_set(np.arange(6), [0, 1, 1, 1, 2, 2])
    assert Trending().fit(train).item_bias.tolist() == Popular().fit(train).item_bias.tolist()


@pytest.mark.parametrize("span_days", [0.1, 10, 10_000])
def test_the_default_half_life_follows_the_pace_of_the_data(span_days):
    items, moments = np.repeat([0, 1, 2], [800, 150, 50]), np.linspace(0, 1, 1_000)
    found = scores(items, moments * span_days)
    assert found.argsort().tolist() == [0, 1, 2]
    assert found == pytest.approx(scores(items, moments), rel=1e-3)
