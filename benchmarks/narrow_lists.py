"""Lists from a part of the catalogue: `python -m benchmarks.narrow_lists DATA TABLE`."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from benchmarks.league import EXAM, TOP_N, ndcg_by_user, night, targets, windows
from benchmarks.league_data import LOGS, Log
from benchmarks.scoring import list_rows

GENRES = ("Comedy", "Documentary", "Horror", "Sci-Fi", "Western")
DRAWS = 10


def new_items(data: Path) -> None:
    """Hide a random tenth of the items, and rank only those for the last tenth of the rows."""
    print("| Set | Nightreel | Lowest and highest draw | TF-IDF and ridge |\n|---|---|---|---|")
    for name in ("ml_1m", "online_retail"):
        log = LOGS[name](data)
        draws = [_hidden_items_ndcg(log, np.random.default_rng(seed)) for seed in range(DRAWS)]
        ours, theirs = np.transpose(draws)
        spread = f"{ours.min():.3f} to {ours.max():.3f}"
        print(f"| {name} | {ours.mean():.3f} | {spread} | {theirs.mean():.3f} |")


def _hidden_items_ndcg(log: Log, rng: np.random.Generator) -> list[float]:
    """Nightreel's, and then the peer's."""
    assert log.items is not None
    events, ids = log.events, np.sort(log.events.item_id.unique())
    hidden = rng.choice(ids, len(ids) // 10, replace=False)
    is_later = events.timestamp > events.timestamp.quantile(0.9, interpolation="lower")
    is_hidden = events.item_id.isin(hidden)
    train, later = events[~is_later & ~is_hidden], events[is_later & is_hidden]
    items = log.items.assign(is_hidden=log.items.item_id.isin(hidden))
    wanted = targets("New", train, later[later.user_id.isin(train.user_id)])
    ours = night(Log(train, items), "never", "popular", ["rules.where=item.is_hidden"])
    return [ndcg_by_user(lists, wanted).mean() for lists in (ours, _by_words(train, items))]


def _by_words(train: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """Hidden items by how their words match the user's, times their predicted popularity."""
    text = items.filter(["title", "genres"]).agg(" ".join, axis=1)
    words, is_hidden = TfidfVectorizer().fit_transform(text), items.is_hidden.to_numpy()
    pairs = train[["user_id", "item_id"]].drop_duplicates()
    user_idx, user_ids = pd.factorize(pairs.user_id)
    item_idx = pd.Index(items.item_id).get_indexer(pairs.item_id)
    history = csr_array((np.ones(len(pairs)), (user_idx, item_idx)), (len(user_ids), len(items)))
    users = history.sum(axis=0)
    ridge = Ridge(alpha=4).fit(words[users > 0], np.log(users[users > 0]))
    popularity = np.exp(ridge.predict(words[is_hidden]))
    scores = (history @ words @ words[is_hidden].T).toarray() * popularity
    best = np.argsort(-scores)[:, :TOP_N]
    return list_rows(user_ids.to_numpy(), items.item_id.to_numpy()[is_hidden][best])


def genres(data: Path) -> None:
    """Genre shelves on ML-1M, beside a filtered list of 200 and the genre's most popular films."""
    log, rows = LOGS["ml_1m"](data), []
    shelves = [f"shelves.{genre}.where=item.genres like '%{genre}%'" for genre in GENRES]
    for train, later in windows(log, EXAM):
        assert train.items is not None
        lists = {
            "Shelf": night(train, "never", "blend", shelves, "shelves"),
            "Popular in the genre": night(train, "never", "popular", shelves, "shelves"),
        }
        long_lists = night(train, "never", "blend", ["top_n=200"]).sort_values("rank")
        for genre in GENRES:
            films = train.items.item_id[train.items.genres.str.contains(genre)]
            wanted = targets("New", train.events, later[later.item_id.isin(films)])
            filtered = long_lists[long_lists.item_id.isin(films)]
            of_genre = {name: found[found.shelf == genre] for name, found in lists.items()}
            of_genre["Filtered list of 200"] = filtered.assign(
                rank=filtered.groupby("user_id").cumcount() + 1
            )
            figures = {name: ndcg_by_user(found, wanted).mean() for name, found in of_genre.items()}
            rows.append({"Genre": genre, **figures})
    means = pd.DataFrame(rows).groupby("Genre").mean()
    print(f"| Genre | {' | '.join(means.columns)} |\n|---|---|---|---|")
    for genre, figures in means.iterrows():
        print(f"| {genre} | {' | '.join(f'{figure:.3f}' for figure in figures)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the logs")
    parser.add_argument("table", choices=["new_items", "genres"])
    given = parser.parse_args()
    {"new_items": new_items, "genres": genres}[given.table](given.data)
