"""The libraries' rating models, each fed by its quickest way in."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix, diags, hstack, identity

from benchmarks.peers.fitted import THREADS, Array, Embedding, Settings, Train, one_blas_thread


def cornac_mf(train: Train, settings: Settings, use_bias: bool = True) -> Embedding:
    from cornac.data import Dataset
    from cornac.models import MF

    # Dataset.from_uir would loop over the rows in Python, and a seed would mean one thread.
    rows = train.user_idx(), train.ratings.indices.astype(np.int64), train.ratings.data
    model = MF(
        k=settings["factors"],
        max_iter=settings["epochs"],
        learning_rate=settings["learning_rate"],
        lambda_reg=settings["reg"],
        use_bias=use_bias,
        num_threads=THREADS,
    ).fit(Dataset(*train.ratings.shape, {}, {}, rows))
    return Embedding(
        model.u_factors, model.i_factors, model.global_mean, model.u_biases, model.i_biases
    )


def cornac_plain_mf(train: Train, settings: Settings) -> Embedding:
    return cornac_mf(train, settings, use_bias=False)


def cmfrec_als(train: Train, settings: Settings) -> Embedding:
    from cmfrec import CMF

    model = CMF(
        k=settings["factors"],
        niter=settings["epochs"],
        lambda_=settings["reg"],
        scale_lam=True,
        finalize_chol=False,
        precompute_for_predictions=False,
        nthreads=THREADS,
    )
    with one_blas_thread():
        model.fit(train.ratings.tocoo(copy=False))
    return Embedding(model.A_, model.B_, model.glob_mean_, model.user_bias_, model.item_bias_)


def surprise_svd(train: Train, settings: Settings) -> Embedding:
    from surprise import SVD

    model = SVD(**_surprise_settings(settings)).fit(_surprise_rows(train))
    return Embedding(model.pu, model.qi, model.trainset.global_mean, model.bu, model.bi)


def surprise_svdpp(train: Train, settings: Settings) -> Embedding:
    from surprise import SVDpp

    model = SVDpp(cache_ratings=True, **_surprise_settings(settings)).fit(_surprise_rows(train))
    users = model.pu + _implicit_feedback(train.ones()) @ model.yj
    return Embedding(users, model.qi, model.trainset.global_mean, model.bu, model.bi)


def _surprise_settings(settings: Settings) -> Settings:
    return {
        "n_factors": settings["factors"],
        "n_epochs": settings["epochs"],
        "lr_all": settings["learning_rate"],
        "reg_all": settings["reg"],
        "init_std_dev": settings["initial_sd"],
        "random_state": 0,
    }


def _surprise_rows(train: Train) -> Any:
    from surprise import Trainset

    ratings = train.ratings
    pairs = list(zip(ratings.indices.tolist(), ratings.data.tolist(), strict=True))
    by_user = {user: pairs[a:b] for user, (a, b) in enumerate(pairwise(ratings.indptr.tolist()))}
    scale = ratings.data.min(), ratings.data.max()
    return Trainset(by_user, {}, *ratings.shape, ratings.nnz, scale, {}, {})


def _implicit_feedback(ones: csr_matrix) -> csr_matrix:
    return diags(np.diff(ones.indptr) ** -0.5) @ ones


@dataclass(frozen=True)
class Sampled:
    """A model that averages over its samples."""

    predict: Callable[[Array, Array, Array], Array]  # users, items, age in days


def myfm_svdpp(train: Train, settings: Settings) -> Sampled:
    """Implicit feedback on both sides and a feature per day, in myFM's fast relational form."""
    from myfm import MyFMRegressor, RelationBlock

    ones = train.ones()
    users, items = ones.shape
    days = int(train.age_days.max()) + 1
    user_features = hstack([identity(users), _implicit_feedback(ones)], format="csr")
    item_features = hstack([identity(items), _implicit_feedback(ones.T.tocsr())], format="csr")

    def features(user_idx: Array, item_idx: Array, age_days: Array) -> dict[str, Any]:
        day = np.clip(age_days, 0, days - 1).astype(np.int64)
        blocks = [RelationBlock(user_idx, user_features), RelationBlock(item_idx, item_features)]
        return {"X": identity(days, format="csr")[day], "X_rel": blocks}

    model = MyFMRegressor(rank=settings["factors"]).fit(
        **features(train.user_idx(), ones.indices, train.age_days),
        y=train.ratings.data,
        n_iter=settings["samples"],
        group_shapes=[days, users, items, items, users],
    )
    return Sampled(lambda *pairs: model.predict(**features(*pairs), n_workers=THREADS))
