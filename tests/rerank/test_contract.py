"""What every registered reranker must do."""

import pickle
from functools import cache

import numpy as np
import pytest

from nightreel.tasks.models.kernels.parallel import use_threads
from nightreel.tasks.rerank.contract import Request, Targets
from nightreel.tasks.rerank.registry import RERANKERS
from tests.support.reranking import (
    Split,
    eligibility,
    eligible_cells,
    film_splits,
    learn_from,
    rank_all,
)
from tests.support.training import training_set

pytestmark = pytest.mark.parametrize("name", RERANKERS)


@cache
def learned(name):
    return learn_from(RERANKERS[name](), film_splits()[:-1])


def narrowed(train, repeats, share):
    """Three groups of users, each allowed its own random share of the items."""
    rng = np.random.default_rng(0)
    group = rng.integers(3, size=train.shape.users, dtype=np.int32)
    allowed = rng.random((3, train.shape.items)) < share
    return eligibility(train, repeats)._replace(group=group, allowed=allowed)


def assert_full_and_eligible(lists, request):
    cells, listed = eligible_cells(request.eligible), lists.item_idx >= 0
    lengths = np.minimum(cells.sum(axis=1), request.depth)
    assert (listed == (np.arange(request.depth) < lengths[:, None])).all()
    assert np.take_along_axis(cells, lists.item_idx, axis=1)[listed].all()
    assert all(len(set(row[row >= 0])) == n for row, n in zip(lists.item_idx, lengths, strict=True))
    assert np.isfinite(lists.score[listed]).all()
    assert (lists.score[:, :-1] >= lists.score[:, 1:]).all()


@pytest.mark.parametrize("repeats", ["never", "allow", "only"])
def test_each_list_is_as_full_as_its_eligible_items_allow(name, repeats):
    train = film_splits()[-1].train
    shapes = ((1, 10), (0.3, 10), (0.02, 10), (0, 10), (0.9, 300))
    requests = [Request(narrowed(train, repeats, share), depth) for share, depth in shapes]
    ranked = rank_all(RERANKERS[name](), train, learned(name), requests)
    for lists, request in zip(ranked, requests, strict=True):
        assert_full_and_eligible(lists, request)


@pytest.mark.parametrize("repeats", ["never", "allow"])
def test_further_requests_leave_the_first_alone(name, repeats):
    reranker, train = RERANKERS[name](), film_splits()[-1].train
    first = Request(eligibility(train, repeats), 70)
    shelf = Request(narrowed(train, repeats, 0.5), 200)
    alone, beside = (
        rank_all(reranker, train, learned(name), r)[0] for r in ([first], [first, shelf])
    )
    np.testing.assert_array_equal(alone.item_idx, beside.item_idx)


def test_lists_are_the_same_on_any_number_of_threads_and_after_pickling(name):
    reranker, (*earlier, last) = RERANKERS[name](), film_splits()
    found = []
    for threads in (1, 3):
        with use_threads(threads):
            fitted = pickle.loads(pickle.dumps(learn_from(reranker, earlier)))
            found.append(rank_all(reranker, last.train, fitted)[0])
    np.testing.assert_array_equal(found[0].item_idx, found[1].item_idx)
    np.testing.assert_array_equal(found[0].score, found[1].score)


def test_it_ranks_with_nothing_to_learn_from(name):
    reranker, (train, later) = RERANKERS[name](), film_splits()[-1]
    nobody = Targets(*(column[:0] for column in later))
    unknown_items = Targets(*(column[:1] for column in later))._replace(
        item_idx=np.array([train.shape.items], np.int32)
    )
    for splits in ([], [Split(train, nobody), Split(train, unknown_items)]):
        (lists,) = rank_all(reranker, train, learn_from(reranker, splits))
        assert_full_and_eligible(lists, Request(eligibility(train), 10))


def test_it_ranks_for_no_users(name):
    reranker, train = RERANKERS[name](), film_splits()[-1].train
    nobody, requests = np.zeros(0, np.int32), [Request(eligibility(train), 10)]
    (lists,) = reranker.rank(train, reranker.index(train), learned(name), nobody, requests)
    assert lists.item_idx.shape == (0, 10)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("repeats", ["never", "allow", "only"])
@pytest.mark.parametrize(
    "rows",
    [
        {"users": [1], "items": [1]},
        {"users": [1, 1, 2, 2], "items": [1, 2, 1, 2], "ratings": [3, 3, 3, 3]},
        {"users": [1, 2, 3], "items": [1, 2, 3], "seconds": [0, 1e9, 2e9], "ratings": [-5, 0, 1e9]},
        {
            "users": [1, 1, 2, 3],
            "items": [1, 1, 2, 3],
            "kinds": ["buy", "hide", "hide", "view"],
            "goal": ["buy"],
            "negative": ["hide"],
        },
    ],
    ids=["one row", "all seen", "extreme values", "nothing positive but a view"],
)
def test_tiny_data_gives_full_lists(name, rows, repeats):
    reranker, (train, _, _) = RERANKERS[name](), training_set(**rows)
    request, one = Request(eligibility(train, repeats), 10), np.ones(1, np.float32)
    later = Targets(
        np.zeros(1, np.int32), np.array([train.shape.items - 1], np.int32), one, one > 0
    )
    fitted = learn_from(reranker, [Split(train, later)], repeats)
    assert_full_and_eligible(rank_all(reranker, train, fitted, [request])[0], request)


def test_it_learns_from_many_users_who_are_all_alike(name):
    users = np.arange(200, dtype=np.int32)
    reranker, (train, _, _) = RERANKERS[name](), training_set(users, 0 * users)
    request, ones = Request(eligibility(train, "only"), 10), np.ones(200, np.float32)
    fitted = learn_from(reranker, [Split(train, Targets(users, 0 * users, ones, ones > 0))], "only")
    assert_full_and_eligible(rank_all(reranker, train, fitted, [request])[0], request)
