"""MovieLens files as data frames."""

from pathlib import Path

import pandas as pd

COLUMNS = ["user_id", "item_id", "rating", "timestamp"]


def read_ratings(path: Path) -> pd.DataFrame:
    """The rows of a ratings file, or of a release's folder, in file order."""
    if path.is_dir():
        path = _first_of(path, "u.data", "ratings.dat", "ratings.csv")
    if path.suffix == ".dat":
        # Splitting on single colons keeps pandas on its fast parser.
        return pd.read_csv(path, sep=":", usecols=[0, 2, 4, 6], names=COLUMNS)
    if path.suffix == ".csv":
        return pd.read_csv(path, engine="pyarrow").set_axis(COLUMNS, axis=1)
    return pd.read_csv(path, sep="\t", names=COLUMNS)


def read_items(folder: Path) -> pd.DataFrame:
    path = _first_of(folder, "u.item", "movies.dat", "movies.csv")
    names = ["item_id", "title", "genres"]
    if path.suffix == ".csv":
        return pd.read_csv(path, header=0, names=names)
    if path.suffix == ".dat":
        return pd.read_csv(path, sep="::", names=names, encoding="latin-1", engine="python")
    return pd.read_csv(path, sep="|", usecols=[0, 1], names=names[:2], encoding="latin-1")


def _first_of(folder: Path, *names: str) -> Path:
    return next(folder / name for name in names if (folder / name).exists())
