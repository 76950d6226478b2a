"""Every comparison of speed: who meets whom, at which settings and sizes, and the aim."""

from typing import Any, NamedTuple

SIZES = ("ml-100k", "ml-1m", "generated-10m", "generated-25m")
SMALL, MEDIUM = SIZES[:2], SIZES[:3]


class Side(NamedTuple):
    label: str
    step: str
    model: str = ""
    settings: dict[str, Any] | None = None  # in place of the case's


class Peer(NamedTuple):
    side: Side
    aim: float | None  # how many times faster Nightreel should be
    sizes: tuple[str, ...] = SIZES


class Case(NamedTuple):
    ours: Side
    settings: dict[str, Any]
    peers: tuple[Peer, ...]


class Night(NamedTuple):
    models: tuple[str, ...] | None  # None for the default ones
    without: tuple[str, ...]
    aim: float | None
    size: str


def _ours(model: str, step: str = "fit") -> Side:
    return Side("Nightreel", f"ours:{step}", model)


def _rater(label: str, function: str) -> Side:
    return Side(label, "theirs:fit_rater", f"raters:{function}")


def _ranker(label: str, function: str) -> Side:
    return Side(label, "theirs:fit_ranker", f"rankers:{function}")


# Surprise's defaults, but for the start, which is fixed in Cornac. A tolerance of 0 makes
# Nightreel run every epoch, as the peers do.
_SGD = {"factors": 100, "epochs": 20, "learning_rate": 0.005, "reg": 0.02}
_SGD |= {"initial_sd": 0.01, "tolerance": 0}
_EASE = Peer(_ranker("irspack", "irspack_ease"), 2, MEDIUM)
# 100 epochs over the ratings visit as many cells as 20 with four negatives for each.
_AS_MANY_CELLS = _SGD | {"factors": 64, "epochs": 100, "reg": 0.05}

CASES = {
    "bias_svd": Case(
        _ours("bias_svd"),
        _SGD,
        (
            Peer(_rater("Cornac MF", "cornac_mf"), 2),
            Peer(_rater("Surprise SVD", "surprise_svd"), 1, SMALL),
        ),
    ),
    "funk_svd": Case(
        _ours("funk_svd"),
        # Cornac's products climb from 0 to the mean, which spreads its factors. Ours start there.
        _SGD | {"initial_sd": 0.04},
        (Peer(_rater("Cornac MF", "cornac_plain_mf"), 2),),
    ),
    "svdpp": Case(
        _ours("svdpp"),
        _SGD | {"factors": 20, "learning_rate": 0.007},
        (Peer(_rater("Surprise SVD++", "surprise_svdpp"), 200, SMALL),),
    ),
    "bayesian_svdpp": Case(
        _ours("bayesian_svdpp"),
        {"factors": 32, "samples": 30},  # both sides take time in proportion to the samples
        (Peer(_rater("myFM", "myfm_svdpp"), 5, ("ml-1m",)),),
    ),
    "als": Case(
        _ours("als"),
        {"factors": 50, "epochs": 15, "reg": 0.05, "tolerance": 0},
        (Peer(_rater("cmfrec", "cmfrec_als"), 3, MEDIUM),),
    ),
    "ials": Case(
        _ours("ials"),
        {"factors": 64, "epochs": 15, "reg": 30, "alpha": 1, "tolerance": 0},
        (
            Peer(_ranker("irspack", "irspack_ials"), 2),
            Peer(_ranker("implicit", "implicit_ials"), 2),
        ),
    ),
    "ease_from_counts": Case(_ours("ease", "fit_from_statistics"), {"reg": 500}, (_EASE,)),
    "ease_with_counts": Case(_ours("ease"), {"reg": 500}, (_EASE._replace(aim=None),)),
    "user_cf": Case(
        _ours("user_cf"),
        {"neighbors": 80},
        (Peer(_ranker("irspack", "irspack_user_cf"), 2, SMALL),),
    ),
    "top_n_factors": Case(
        _ours("", "rank_by_factors"),
        {"factors": 64},
        (Peer(Side("implicit", "theirs:rank_by_factors"), 3),),
    ),
    "top_n_neighbours": Case(
        _ours("item_cf", "rank_by_neighbours"),
        {"neighbors": 20},
        (Peer(Side("implicit", "theirs:rank_by_neighbours"), 3, MEDIUM),),
    ),
    "fism": Case(
        _ours("fism"),
        {"factors": 64, "epochs": 20, "negatives": 4, "tolerance": 0},
        (
            Peer(
                Side("bias_svd, as many cells", "ours:fit", "bias_svd", _AS_MANY_CELLS), 0.5, SMALL
            ),
        ),
    ),
    "cooccurrence": Case(
        _ours("", "count"),
        {"neighbors": 20},
        (
            Peer(Side("plain self-join", "ours:count_by_self_join"), 5, ("ml-1m",)),
            Peer(Side("implicit's cosine fit", "theirs:fit_cosine"), 1 / 3),
        ),
    ),
}

NIGHTS = {
    "night": Night(None, (), 5, "ml-1m"),
    "night_without_svdpp": Night(None, ("svdpp",), None, "ml-1m"),
    "night_of_ials": Night(("ials",), (), 2, "generated-10m"),
}
