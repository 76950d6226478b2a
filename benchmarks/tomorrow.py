"""How well the published lists foresee what people rate next."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.data import Data
from benchmarks.movielens import read_ratings
from benchmarks.peers.fitted import index_rows
from benchmarks.peers.rankers import implicit_ials
from benchmarks.process import scratch
from benchmarks.product import Nightreel, published
from benchmarks.report import Report, verdict
from benchmarks.scoring import N, list_rows, metrics_by_user
from benchmarks.splits import Split, random_eighth, time_window


class Trial(NamedTuple):
    data: str
    starts: range | None  # of the windows, in percent of the rows by time; None for no times


TRIALS = {
    "ml-100k": Trial("ml-100k", range(90, 100, 2)),
    "ml-latest-small": Trial("ml-latest-small", range(90, 100, 2)),
    "fast-releases": Trial("generated-fast", range(90, 100, 2)),
    "ml-1m-without-times": Trial("ml-1m", None),
    "ml-1m-earlier": Trial("ml-1m", range(80, 90, 2)),
    "ml-1m-final": Trial("ml-1m", range(90, 100, 2)),
}
# The newest tenth of ML-1M is kept for scoring a finished design, so it must be asked for by name.
DEFAULT_TRIALS = ("ml-100k", "ml-latest-small", "fast-releases", "ml-1m-without-times")
PEER_REGS = (10, 30, 100, 200)
SERVED, PEER = "served", "implicit ALS"


def run_trial(report: Report, data: Data, nightreel: Nightreel, name: str) -> None:
    source, starts = TRIALS[name]
    rows = read_ratings(data.folder(source))
    if starts is None:
        splits = {"A random eighth": random_eighth(rows)}
    else:
        splits = {f"From {p}%": time_window(rows, p / 100, (p + starts.step) / 100) for p in starts}
    scored = {label: _ndcg(nightreel, split, starts is not None) for label, split in splits.items()}
    by_user = pd.concat(scored, names=["window"])
    means = by_user.groupby("window", sort=False).mean().T
    means["Mean"] = means.mean(axis=1)
    means = means.sort_values("Mean", ascending=False)
    peers = [str(label) for label in means.index if label.startswith(PEER)]
    report.table(
        f"Tomorrow: {name}",
        f"NDCG@{N} of the users with rows on both sides of the cut. A default night is given the "
        f"earlier rows alone. {PEER} has the best of {len(PEER_REGS)} settings, with hindsight.",
        *("Lists", *means.columns),
    )
    for label, row in means.drop(peers[1:]).iterrows():
        report.row(label, *(f"{ndcg:.4f}" for ndcg in row))
    report.row("users", *map(len, scored.values()), "")

    best = means.drop([SERVED, "blend", *peers], errors="ignore").index[0]
    gain, margin = paired_interval(by_user[SERVED] - by_user[best])
    report.write(
        f"\nServed minus the best single model, `{best}`: {gain:+.4f}, with a paired 95% interval "
        f"of {gain - margin:+.4f} to {gain + margin:+.4f}. Above it or within the interval: "
        f"{verdict(gain + margin >= 0)}. "
        f"Served over {PEER}: {means['Mean'][SERVED] / means['Mean'][peers[0]]:.2f}x."
    )


def paired_interval(differences: pd.Series) -> tuple[float, float]:
    """The mean over windows, and its 95% margin. A user in several windows counts as one draw."""
    windows = differences.groupby("window")
    shares = (differences - windows.transform("mean")) / windows.transform("size") / windows.ngroups
    return windows.mean().mean(), 1.96 * float(np.linalg.norm(shares.groupby("user_id").sum()))


def _ndcg(nightreel: Nightreel, split: Split, has_times: bool) -> pd.DataFrame:
    """Users x lists."""
    held_out = split.test[split.test["user_id"].isin(split.train["user_id"])]
    lists = _our_lists(
        nightreel, split.train if has_times else split.train.drop(columns="timestamp")
    )
    train, user_ids, item_ids = index_rows(split.train)
    users = user_ids.get_indexer(pd.Index(held_out["user_id"].unique()))
    for reg in PEER_REGS:
        model = implicit_ials(train, {"factors": 64, "epochs": 15, "reg": reg, "alpha": 1})
        items, _ = model.top_n(users, train.ratings)
        rows = list_rows(user_ids.to_numpy()[users], item_ids.to_numpy()[items])
        lists[f"{PEER}, reg {reg}"] = rows
    return pd.DataFrame(
        {name: metrics_by_user(own, held_out)["ndcg"] for name, own in lists.items()}
    )


def _our_lists(nightreel: Nightreel, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    with scratch() as folder:
        source, home = folder / "ratings.csv", folder / "home"
        rows.to_csv(source, index=False)
        nightreel("run", source, "--home", home)
        served = published(home, "select user_id, rank, item_id from recommendations")
        by_model = published(home, "from model_recommendations").groupby("model")
    return {SERVED: served} | {str(name): own for name, own in by_model}
