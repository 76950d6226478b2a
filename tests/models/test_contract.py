"""What every registered model must do. A new model is enrolled by its line in the registry."""

import pickle
import tracemalloc
from functools import cache
from typing import Literal, get_args, get_origin

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError

from nightreel.tasks.models.contract import Predictor, Search
from nightreel.tasks.models.kernels.parallel import use_threads
from nightreel.tasks.models.ranker import top_n
from nightreel.tasks.models.registry import MODELS
from nightreel.tasks.models.training_set import Pairs
from tests.support.training import all_lists, all_scores, training_set

# Whether any other model is personal is read from its scores. These must never stop being so.
PERSONAL = {
    *("svd", "funk_svd", "bias_svd", "als", "svdpp", "bayesian_svdpp"),
    *("item_cf", "user_cf", "fism", "ease", "ials", "blend"),
}
# Some of the blend's settings act through lessons from earlier windows, which `fit` has none of.
SETTINGS = [
    (name, setting)
    for name, model in MODELS.items()
    if name != "blend"
    for setting in model.model_fields
]
RATING_MODELS = [name for name, model in MODELS.items() if model.predicts_ratings]
every_model = pytest.mark.parametrize("name", MODELS)


def dated(ratings):
    """The training set of a dense matrix in which NaN is unrated, spread over 100 days."""
    users, items = np.nonzero(~np.isnan(ratings))
    seconds = 10**9 + np.random.default_rng(0).integers(100 * 86_400, size=len(users))
    return training_set(users, items, ratings[users, items], seconds)[0]


@cache
def ordinary(users=120, items=70):
    """Noisy ratings with three planted tastes."""
    rng = np.random.default_rng(0)
    taste = rng.normal(size=(users, 3)) @ rng.normal(size=(3, items))
    ratings = np.clip(np.rint(3 + 0.7 * taste + rng.normal(0, 0.5, taste.shape)), 1, 5)
    return dated(np.where(rng.random(taste.shape) < 0.08 * ratings, ratings, np.nan))


@cache
def fitted(name):
    return MODELS[name]().fit(ordinary())


@cache
def two_camps(dislikes):
    """Users love most items of their own parity, and give one star to a share of the rest."""
    rng = np.random.default_rng(0)
    is_own = np.add.outer(np.arange(200), np.arange(200)) % 2 == 0
    is_rated = rng.random(is_own.shape) < np.where(is_own, 0.7, dislikes)
    np.fill_diagonal(is_rated, False)
    return dated(np.where(is_rated, np.where(is_own, 5.0, 1.0), np.nan)), is_own


def is_personal(name):
    """Whether some user puts two items in the opposite order to the first user."""
    scores = all_scores(fitted(name), ordinary())
    scores[np.isinf(scores)] = np.nan
    order = np.argsort(scores[0])[: np.isfinite(scores[0]).sum()]
    return (np.diff(scores[:, order]) < -1e-4).any()


@every_model
def test_a_personal_model_gives_each_camp_its_own_items(name):
    if not is_personal(name):
        assert name not in PERSONAL
        return
    # A rating model learns from what people dislike; the others, from what they leave alone.
    train, is_own = two_camps(dislikes=0.7 if name in RATING_MODELS else 0)
    first = all_lists(MODELS[name]().fit(train), train, 1).item_idx
    assert (first >= 0).all()
    assert np.take_along_axis(is_own, first, 1).all()


@cache
def one_favourite():
    """All but ten users love the first item, which is also where a model with no opinion starts."""
    rng = np.random.default_rng(0)
    ratings = np.where(rng.random((200, 40)) < 0.25, rng.integers(1, 4, (200, 40)), np.nan)
    ratings[:, 0] = 5
    ratings[:10, 0] = np.nan
    return dated(ratings)


@every_model
def test_finds_the_item_that_everyone_else_loves(name):
    train = one_favourite()
    assert (all_lists(MODELS[name]().fit(train), train, 1).item_idx[:10] == 0).mean() >= 0.9


@every_model
def test_lists_are_the_best_scores_among_allowed_unseen_items(name):
    train, scorer = ordinary(), fitted(name)
    allowed = np.arange(train.shape.items) % 3 > 0
    users = np.arange(train.shape.users, dtype=np.int32)
    scores = all_scores(scorer, train)
    assert (scores < np.inf).all()
    scores[:, ~allowed] = -np.inf
    scores[np.repeat(users, np.diff(train.by_user.indptr)), train.by_user.indices] = -np.inf

    items, listed_scores = top_n(scorer, users, train.by_user, allowed, 50)

    assert_allclose(listed_scores, -np.sort(-scores)[:, :50], atol=1e-4)
    own_scores = np.where(items >= 0, np.take_along_axis(scores, items, 1), -np.inf)
    assert_allclose(listed_scores, own_scores, atol=1e-4)
    assert all(len(set(row[row >= 0])) == (row >= 0).sum() for row in items)


@every_model
def test_one_user_scores_as_in_a_block(name):
    alone = np.empty((1, ordinary().shape.items), np.float32)
    fitted(name).score(np.int32([7]), alone)
    assert_allclose(alone[0], all_scores(fitted(name), ordinary())[7], atol=1e-4)


@pytest.mark.parametrize("name", RATING_MODELS)
def test_predicts_within_the_scale_for_known_and_unknown_ids(name):
    assert isinstance(fitted(name), Predictor)
    ratings = fitted(name).predict(Pairs(np.int32([0, -1, 0, -1]), np.int32([0, 0, -1, -1])))
    assert ((ratings >= 1) & (ratings <= 5)).all()
    assert ratings[-1] == pytest.approx(ordinary().by_user.values.mean(), abs=0.3)


@pytest.fixture(
    scope="module",
    params=[
        [[4]],
        [[4, 4, 4]],
        [[1], [5]],
        [[0, np.nan], [np.nan, 0]],
        [[5, 1, np.nan], [2, 3, 4]],
    ],
    ids=["one rating", "one user", "one item", "no overlap", "one item unseen"],
)
def tiny(request):
    ratings = np.array(request.param, float)
    return ratings, dated(ratings)


@every_model
def test_copes_with_tiny_data(name, tiny):
    ratings, train = tiny
    scorer = MODELS[name]().fit(train)
    assert (all_scores(scorer, train) < np.inf).all()
    for row, items in zip(ratings, all_lists(scorer, train).item_idx, strict=True):
        listed, unseen = items[items >= 0].tolist(), np.flatnonzero(np.isnan(row)).tolist()
        assert listed == unseen or (not listed and ratings.shape == (2, 2))


@every_model
def test_repeats_exactly_and_survives_pickling(name):
    train = ordinary()
    first = all_lists(fitted(name), train)
    for scorer in (MODELS[name]().fit(train), pickle.loads(pickle.dumps(fitted(name)))):
        again = all_lists(scorer, train)
        assert_array_equal(again.item_idx, first.item_idx)
        assert_array_equal(again.score, first.score)


def brief(name):
    """The model with few passes over the data, if it makes passes."""
    return MODELS[name](**{key: 3 for key in ("epochs", "samples") if (name, key) in SETTINGS})


@every_model
def test_the_thread_count_changes_no_list(name):
    train = ordinary(1500, 300)  # enough to be cut into several jobs
    lists = []
    for threads in (1, 2):
        with use_threads(threads):
            lists.append(all_lists(brief(name).fit(train), train))
    assert_array_equal(lists[0].item_idx, lists[1].item_idx)
    assert_allclose(lists[0].score, lists[1].score, rtol=1e-5)


def other_values(field):
    """Values to try: a setting's choices, the ends of its search range, and some round numbers."""
    if get_origin(field.annotation) is Literal:
        return get_args(field.annotation)
    searched = [end for m in field.metadata if isinstance(m, Search) for end in (m.low, m.high)]
    return (*searched, 0.5, 5, True, False)


@pytest.mark.parametrize(("name", "setting"), SETTINGS)
def test_responds_to_each_setting(name, setting):
    field = MODELS[name].model_fields[setting]
    assert field.description
    usual = all_scores(fitted(name), ordinary())
    for value in other_values(field):
        try:
            model = MODELS[name](**{setting: value})
        except ValidationError:
            continue
        if not np.array_equal(all_scores(model.fit(ordinary()), ordinary()), usual):
            return
    pytest.fail("No other value changed a score.")


@every_model
def test_search_ranges_are_valid_and_unknown_settings_are_not(name):
    for setting, field in MODELS[name].model_fields.items():
        for search in (m for m in field.metadata if isinstance(m, Search)):
            assert MODELS[name](**{setting: search.low}) != MODELS[name](**{setting: search.high})
    with pytest.raises(ValidationError):
        MODELS[name](no_such_setting=1)


@every_model
def test_the_docstring_opens_with_a_short_sentence(name):
    summary = MODELS[name].__doc__.split("\n\n")[0]
    assert len(summary) < 70
    assert summary.endswith(".")


@cache
def crowd():
    """150,000 users with 2 of 2,000 items each."""
    rng = np.random.default_rng(0)
    first = rng.integers(2000, size=150_000)
    items = np.column_stack([first, (first + rng.integers(1, 50, len(first))) % 2000]).ravel()
    ratings, seconds = rng.integers(1, 6, len(items)), rng.integers(10**7, size=len(items))
    return training_set(np.arange(len(items)) // 2, items, ratings, 10**9 + seconds)[0]


@every_model
def test_many_light_users_need_no_dense_array(name):
    train = crowd()
    fitted(name)  # compiling is slow under the tracer
    tracemalloc.start()
    try:
        with use_threads(2):
            lists = all_lists(brief(name).fit(train), train, 3)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (lists.item_idx[:, 0] >= 0).mean() > 0.9
    assert peak < 4 * train.shape.users * train.shape.items / 3
    assert peak < brief(name).memory_bytes(train.shape) + 100e6
