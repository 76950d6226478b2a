"""The blend's kernels and learners, against slow and obvious twins."""

from functools import cache

import lightgbm
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax

from nightreel.tasks.models.kernels.selection import largest, strongest, strongest_products
from nightreel.tasks.models.kernels.sparse import count_tokens, from_scipy
from nightreel.tasks.rerank import candidates, learning
from nightreel.tasks.rerank.contract import Request
from nightreel.tasks.rerank.pool import SUMS, pools
from nightreel.tasks.rerank.samples import Sample
from nightreel.tasks.rerank.signals import ease_links, links
from nightreel.tasks.rerank.signals.index import build_index
from nightreel.tasks.rerank.signals.pairs import dots, word_match
from nightreel.tasks.rerank.signals.profiles import profiles_of
from nightreel.tasks.rerank.trees import Trees, tree_scores
from tests.support.nights import DAY
from tests.support.reranking import as_dense, eligibility, eligible_cells
from tests.support.training import training_set

USERS, ITEMS = 50, 40


@cache
def small():
    """(events, training set, index, profiles), with repeats, ties in time and titles."""
    rng = np.random.default_rng(0)
    events = (
        rng.integers(USERS, size=900),
        rng.integers(ITEMS, size=900),
        rng.integers(60, size=900) / 4,
    )
    titles = [" ".join(rng.choice(list("abcdefgh"), 2)) for _ in range(ITEMS)]
    catalogue = pa.table({"item_id": np.arange(ITEMS), "title": titles})
    ratings = rng.integers(1, 6, size=900)
    train, _, _ = training_set(*events[:2], ratings, events[2] * DAY, catalogue=catalogue)
    index = build_index(train)
    return events, train, index, profiles_of(train, index, train.ranked_users)


def own_span(history, user):
    return range(history.indptr[user], history.indptr[user + 1])


@settings(deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from([0, 1e-30, 1, 1.0000001, 2, 3e38]), max_size=40), st.integers(0, 20)
)
def test_largest_matches_a_stable_sort(values, count):
    values, out = np.array(values, np.float32), np.empty(count, np.int32)
    expected = np.sort(np.argsort(-values, kind="stable")[:count])
    np.testing.assert_array_equal(out[: largest(values, count, out)], expected)


def test_strongest_entries_and_products_match_dense_ones():
    rng = np.random.default_rng(0)
    left, right = rng.random((2, 30, 30)) * (rng.random((2, 30, 30)) < 0.2)
    scale, rows = rng.random(30, np.float32), [from_scipy(csr_array(m)) for m in (left, right)]
    for found, dense in (
        (strongest(rows[0], 5), left),
        (strongest_products(*rows, scale, 5), left @ right * scale),
    ):
        expected = dense * (dense >= np.sort(dense)[:, [-5]])
        np.testing.assert_allclose(as_dense(found, 30), expected, rtol=1e-5)


def test_histories_and_own_signals_match_the_events():
    (users, items, days), _, _, profiles = small()
    history, own, ages = profiles.history, profiles.own, days.max() - days
    for user in range(USERS):
        mine, span = users == user, own_span(history, user)
        latest = np.array([ages[mine & (items == history.item_idx[at])].min() for at in span])
        assert sorted(history.item_idx[span]) == sorted(set(items[mine]))
        assert (np.diff(latest) >= 0).all()
        for at, age in zip(span, latest, strict=True):
            visits = set(ages[mine & (items == history.item_idx[at])].astype(int))
            since = {day for day in ages[mine].astype(int) if day < min(visits)}
            assert history.steps[at] == (latest < age).sum()
            assert history.visit_size[at] == (latest.astype(int) == int(age)).sum()
            assert np.exp(own["own visits"][at]) == pytest.approx(len(visits), 1e-5)
            assert np.expm1(own["own visits since the last"][at]) == pytest.approx(len(since), 1e-5)


def test_succession_counts_what_comes_next_most():
    history = small()[3].history
    weights, expected = (
        history.recent_weights(links._HALF_LIFE, links._OLD_WEIGHT),
        np.zeros((ITEMS, ITEMS)),
    )
    for user in range(USERS):
        for at in own_span(history, user):
            for other in own_span(history, user):
                if 0 < abs(at - other) <= links._SUCCESSION_STEPS:
                    order = np.sign(history.steps[at] - history.steps[other])
                    way = np.interp(order, [-1, 1], [links._BACKWARDS, 1])
                    count = (
                        weights[at] * history.weight[other] * links._STEP_DECAY ** abs(at - other)
                    )
                    expected[history.item_idx[at], history.item_idx[other]] += way * count
    totals = np.bincount(history.item_idx, weights) + weights.mean()
    expected *= np.outer((totals + 2 * weights.mean()) ** -0.75, totals**-0.25)
    np.testing.assert_allclose(
        as_dense(links.succession_links(history, ITEMS, ITEMS), ITEMS), expected, rtol=1e-4
    )


def test_ease_links_match_the_closed_form(monkeypatch):
    monkeypatch.setattr(ease_links, "_COVERED_SHARE", 1)
    history, kept = small()[3].history, np.arange(ITEMS, dtype=np.int32)
    weights = history.recent_weights(ease_links._HALF_LIFE)
    pairs = as_dense(ease_links._weighted_pairs(history, weights, kept, ITEMS), ITEMS)
    gram = pairs.T @ pairs
    inverse = np.linalg.inv(gram + np.diag(ease_links._REG + gram.diagonal()))
    expected = np.eye(ITEMS) - inverse / inverse.diagonal()
    np.testing.assert_allclose(
        as_dense(ease_links.ease_links(history, ITEMS, ITEMS), ITEMS), expected, atol=1e-6
    )


def test_a_large_source_keeps_only_the_strongest_links(monkeypatch):
    _, train, index, _ = small()
    monkeypatch.setattr("nightreel.tasks.rerank.signals.index._PAIRS_WITH_ALL_LINKS", 1)
    monkeypatch.setattr("nightreel.tasks.rerank.signals.index._LEAST_LINK_SHARE", 0.05)
    every, fewer = (as_dense(i.links["neighbors"], ITEMS) for i in (index, build_index(train)))
    np.testing.assert_allclose(np.sort(fewer)[:, -5:], np.sort(every)[:, -5:])
    assert (np.count_nonzero(fewer, axis=1) == 5).all()


@pytest.mark.parametrize("followed", [3, ITEMS])
def test_the_pool_matches_dense_products(monkeypatch, followed):
    monkeypatch.setattr("nightreel.tasks.rerank.pool._FOLLOWED_PAIRS", followed * USERS)
    monkeypatch.setattr("nightreel.tasks.rerank.pool._FEWEST_PER_USER", 1)
    monkeypatch.setattr("nightreel.tasks.rerank.pool._ENTRIES", 300)  # so that it fills up often
    _, train, index, profiles = small()
    found = np.zeros((USERS, ITEMS, len(SUMS)))
    for rows, pool in pools(index, profiles, np.full((USERS, 1), -1, np.int32)):
        row = np.repeat(np.arange(USERS)[rows], np.diff(pool.indptr))
        found[row, pool.item_idx] = pool.sums[:, : len(SUMS)]
        np.testing.assert_allclose(pool.relatedness, pool.sums.clip(0).sum(axis=1), rtol=1e-5)
    is_new = eligible_cells(eligibility(train))
    for lane, (table, view) in enumerate(SUMS):
        if table in index.links:
            weights = profiles.views[view] * (profiles.history.steps < followed)
            history = as_dense(profiles.history.rows(weights), ITEMS)
            sums = history @ as_dense(index.links[table], ITEMS)
        else:
            sums = as_dense(profiles.similar_users[view], USERS) @ as_dense(index.user_items, ITEMS)
        peaks = (sums * is_new).max(axis=1, keepdims=True).clip(1e-6)
        np.testing.assert_allclose(found[..., lane] * peaks, sums, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("score", candidates.Quotas._fields)
def test_each_quota_takes_the_best_eligible_items(score, monkeypatch):
    monkeypatch.setattr(candidates, "_MOST_TIMES", 1)
    _, train, index, profiles = small()
    eligible = eligibility(train, "allow")._replace(allowed=np.arange(ITEMS)[None] % 3 > 0)
    (search,) = candidates.plan_searches(index, [Request(eligible, 1)])
    (every,) = candidates.find_candidates(index, profiles, [search])
    quotas = candidates.Quotas(1, 1, 1, 1)._replace(**{score: 4})
    (found,) = candidates.find_candidates(index, profiles, [search._replace(quotas=quotas)])
    scores = {
        "related": every.relatedness,
        "rising": every.relatedness * index.rise[every.item_idx],
        "trending": index.trend[every.item_idx],
        "own": candidates.own_scores(profiles)[every.pair],
    }[score]
    for user in range(USERS):
        span = [at for at in own_span(every, user) if (every.pair[at] >= 0) == (score == "own")]
        best = every.item_idx[sorted(span, key=lambda at: -scores[at])[:4]]
        assert set(every.item_idx[own_span(every, user)]) == set(np.flatnonzero(eligible.allowed))
        assert set(best) <= set(found.item_idx[own_span(found, user)])
        assert len(own_span(found, user)) <= sum(quotas)


def test_dots_and_word_matches_match_dense_products():
    _, train, index, profiles = small()
    searches = candidates.plan_searches(index, [Request(eligibility(train), 10)])
    (found,) = candidates.find_candidates(index, profiles, searches)
    cells = np.repeat(np.arange(USERS), np.diff(found.indptr)), found.item_idx
    vectors, audience = profiles.vectors["whole"], index.embeddings.audience
    np.testing.assert_allclose(
        dots(vectors, audience, found), (vectors @ audience.T)[cells], atol=1e-6
    )
    tokens = as_dense(train.attributes, count_tokens(train.attributes))
    tastes = as_dense(profiles.history.rows(profiles.views["liked"]), ITEMS) @ tokens
    cosines = tastes @ tokens.T / np.linalg.norm(tastes, axis=1, keepdims=True)
    np.testing.assert_allclose(
        word_match(train.attributes, index.tokens, profiles, "liked", found),
        cosines[cells],
        atol=1e-4,
    )


def test_trees_score_as_lightgbm_does():
    rng = np.random.default_rng(0)
    signals = rng.normal(size=(5, 1024)).astype(np.float32)
    signals[0] = np.float32(1) + np.spacing(np.float32(1)) * rng.integers(4, size=1024)  # adjacent
    labels = (signals[0] > np.median(signals[0])) * signals[1] + signals[2] ** 2
    booster = lightgbm.train(
        {"verbose": -1, "num_threads": 1}, lightgbm.Dataset(signals.T, labels), 20
    )
    scores = tree_scores(Trees.of(booster.dump_model()), signals)
    np.testing.assert_allclose(scores, booster.predict(signals.T, num_threads=1), atol=1e-5)


def test_the_weights_minimise_the_stated_loss():
    rng = np.random.default_rng(0)
    signals, stands_for = (
        rng.normal(size=(2, 400, 8)).astype(np.float32),
        rng.integers(1, 4, (400, 8)),
    )
    utility = 2 * signals[0] - signals[1] + rng.gumbel(size=(400, 8))
    wanted, weight = utility == utility.max(axis=1, keepdims=True), rng.random(400, np.float32)
    named = {"related": signals[0].ravel(), "planted": signals[1].ravel()}
    sample = Sample(
        named,
        np.full(400, 8),
        weight,
        wanted.ravel().astype(np.float32),
        np.log(stands_for, dtype=np.float32).ravel(),
    )

    def loss(weights):
        chances = log_softmax(np.tensordot(weights, signals, 1) + np.log(stands_for), axis=1)
        pull = np.square(weights - [learning.PRIOR["related"], 0]).sum()
        return learning._PRIOR_STRENGTH / 2 * pull - weight @ chances[wanted]

    found = list(learning.learn_weights(sample).values())
    np.testing.assert_allclose(found, minimize(loss, [0, 0]).x, atol=0.01)
