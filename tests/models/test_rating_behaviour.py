"""Rating models on odd scales, on tiny data, on any threads, and when training goes wrong."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nightreel.tasks.models.contract import FitError
from nightreel.tasks.models.kernels.parallel import use_threads
from nightreel.tasks.models.registry import MODELS
from nightreel.tasks.models.training_set import Pairs
from tests.support.training import training_set

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RATING_MODELS = [name for name, kind in MODELS.items() if kind.predicts_ratings]
BY_DESCENT = ["funk_svd", "bias_svd", "svdpp"]
DAY = 86400


def quick_model(name):
    return MODELS[name](**({"samples": 20} if name == "bayesian_svdpp" else {}))


def tastes(n_users=60, n_items=40):
    """(users, items, ratings) for half the cells, from 1 to 5, with a pattern and noise."""
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((n_users, n_items)) < 0.5)
    liking = np.where(users % 2 == items % 2, 4, 2)
    return users, items, liking + rng.integers(-1, 2, len(users))


@cache
def on_scale(low, high):
    users, items, stars = tastes()
    return training_set(users, items, low + (stars - 1) * (high - low) / 4)[0]


def pairs(users, items, age_days=None):
    ages = None if age_days is None else np.float32(age_days)
    return Pairs(np.int32(users), np.int32(items), ages)


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-10, 10), (1000, 1001), (0, 1e9)])
@pytest.mark.parametrize("name", RATING_MODELS)
def test_another_scale_gives_the_same_predictions_on_that_scale(name, low, high):
    users, items, _ = tastes()
    size, asked = (high - low) / 4, pairs(users, items[::-1])
    expected = quick_model(name).fit(on_scale(1, 5)).predict(asked)
    predicted = 1 + (quick_model(name).fit(on_scale(low, high)).predict(asked) - low) / size
    if name == "svd":  # singular vectors move with the origin
        assert np.corrcoef(predicted, expected)[0, 1] > 0.95
    else:
        assert_allclose(predicted, expected, atol=0.01)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(([0, 0, 1, 1], [0, 1, 0, 1], [1, 1, 1, 660]), id="an outlier"),
        pytest.param(([0, 0, 1, 1], [0, 1, 1, 2], [0, 0, 3, 5]), id="a user of zeros"),
        pytest.param(([0, 0, 1, 1], [0, 1, 1, 2], [4, 4, 4, 4]), id="constant"),
        pytest.param(([0, 0, 1, 1], [0, 1, 1, 2], [0, 0, 0, 0]), id="all zero"),
        pytest.param(([0, 0, 0], [0, 1, 2], [1, 3, 5]), id="one user"),
        pytest.param(([0], [0], [2]), id="one rating"),
    ],
)
def odd_data(request):
    users, items, ratings = request.param
    return users, items, ratings, training_set(*request.param, np.arange(len(users)) * DAY)[0]


@pytest.mark.parametrize("name", RATING_MODELS)
def test_odd_data_trains_with_the_defaults(name, odd_data):
    users, items, ratings, train = odd_data
    fitted = quick_model(name).fit(train)
    weights = fitted.user_bias, fitted.item_bias, fitted.user_factors, fitted.item_factors
    assert all(array.dtype == np.float32 and np.isfinite(array).all() for array in weights)
    predicted = fitted.predict(pairs([*users, -1, 0, -1], [*items, 0, -1, -1]))
    assert ((min(ratings) <= predicted) & (predicted <= max(ratings))).all()


@pytest.mark.parametrize("name", ["svd", "funk_svd"])
def test_models_with_no_biases_predict_the_mean_for_a_stranger(name):
    users, items, ratings = tastes()
    fitted = quick_model(name).fit(training_set(users, items, ratings)[0])
    assert not fitted.user_bias.any()
    assert not fitted.item_bias.any()
    assert_allclose(fitted.predict(pairs([-1, 0], [0, -1])), ratings.mean(), rtol=1e-6)


@pytest.mark.parametrize("rows", [tastes(), ([0, 0, 1, 1], [0, 1, 0, 1], [1, 1, 1, 660])])
@pytest.mark.parametrize("name", BY_DESCENT)
def test_divergence_is_an_error(name, rows):
    with pytest.raises(FitError, match=r"diverged.*learning_rate"):
        MODELS[name](learning_rate=5).fit(training_set(*rows)[0])


@pytest.mark.parametrize("name", [*BY_DESCENT, "als"])
def test_training_stops_when_the_loss_settles(name):
    train = on_scale(1, 5)
    full = MODELS[name](epochs=40, tolerance=0).fit(train).losses
    assert len(full) == 40
    assert full[-1] < full[0]
    settled = np.flatnonzero(np.abs(np.diff(full)) < 0.02 * np.array(full[:-1]))[0]
    assert MODELS[name](epochs=40, tolerance=0.02).fit(train).losses == full[: settled + 2]


@pytest.fixture(scope="module")
def enough_for_threads():
    users, items, ratings = tastes(600, 400)
    return training_set(users, items, ratings, (users + items) % 7 * DAY)[0]


@pytest.mark.parametrize("name", RATING_MODELS)
def test_threads_change_no_bit(name, enough_for_threads):
    fits = []
    for count in (1, 2, 3):
        with use_threads(count):
            fits.append(quick_model(name).fit(enough_for_threads))
    for fitted in fits[1:]:
        assert fitted.losses == fits[0].losses
        for part in ("user_bias", "item_bias", "user_factors", "item_factors"):
            assert_array_equal(getattr(fitted, part), getattr(fits[0], part))


def test_bayesian_svdpp_knows_a_generous_day_and_assumes_a_usual_one():
    users, items, ratings = tastes()
    days = np.random.default_rng(1).integers(0, 2, len(users))
    train = training_set(users, items, ratings + days, (days + 0.5) * DAY)[0]
    fitted = MODELS["bayesian_svdpp"](samples=60).fit(train)
    generous, harsh, tomorrow = (
        fitted.predict(pairs(users, items, np.full(len(users), age))) for age in (0, 1, -1)
    )
    assert (generous - harsh).mean() == pytest.approx(1, abs=0.15)
    assert tomorrow.mean() == pytest.approx((ratings + days).mean(), abs=0.05)
    assert_array_equal(tomorrow, fitted.predict(pairs(users, items)))
