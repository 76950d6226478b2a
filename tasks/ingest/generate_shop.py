"""A generated grocer's log, for `demo-shop`: views, carts, purchases, and reviews of a few.

Each customer has some staples, which they buy again at their own pace, and browses their two
favourite aisles. Some products are new, and have no events yet.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from nightreel.tasks.ingest.generate import LAST_SECOND
from nightreel.tasks.models.training_set import Doubles

CUSTOMERS, DAYS, NEW_SHARE = 600, 365, 0.04
AISLES = {
    "Bakery": "Bagels Baguette Brioche Crumpets Rolls Sourdough",
    "Dairy": "Butter Cheddar Cream Kefir Milk Yoghurt",
    "Drinks": "Cocoa Coffee Cordial Juice Lemonade Tea",
    "Fruit": "Apples Cherries Figs Grapes Pears Plums",
    "Pantry": "Flour Honey Lentils Oats Pasta Rice",
    "Snacks": "Almonds Biscuits Crackers Crisps Popcorn Pretzels",
    "Vegetables": "Beans Carrots Leeks Onions Peppers Spinach",
    "Wine": "Merlot Port Prosecco Riesling Rioja Sherry",
}
BRANDS = ("Brindle", "Fogwick", "Pemberlow", "Quillhaven", "Saltmarsh")
RANGES = ("Everyday", "Organic")


def write_shop(folder: Path) -> None:
    """Write `events.csv`, `items.csv` and `users.csv`. The same files every time."""
    rng = np.random.default_rng(11)
    items = pa.Table.from_pylist(
        [
            {"title": f"{brand} {range_} {noun}", "aisle": aisle, "brand": brand}
            for (aisle, nouns), brand, range_ in product(AISLES.items(), BRANDS, RANGES)
            for noun in nouns.split()
        ]
    )
    aisles, brands = (np.array(items[name]) for name in ("aisle", "brand"))
    items = items.add_column(0, "item_id", [np.arange(1, len(items) + 1)])
    items = items.append_column("in_stock", [rng.random(len(items)) < 0.9])
    items = items.append_column("min_age", [np.where(aisles == "Wine", 18, 0)])
    demand = rng.lognormal(sigma=1, size=len(items)) * (rng.random(len(items)) > NEW_SHARE)
    quality = np.random.default_rng(12).uniform(2, 5, len(items))  # in stars
    ages, events = rng.integers(16, 80, CUSTOMERS), []
    for user, age in enumerate(ages, start=1):
        taste = demand * np.where(np.isin(aisles, rng.choice(list(AISLES), 2)), 12, 1)
        taste *= np.where(brands == rng.choice(BRANDS), 5, 1) * (age >= np.array(items["min_age"]))
        events += _events_of(user, taste / taste.sum(), quality, rng)
    users = pa.table({"user_id": np.arange(1, CUSTOMERS + 1), "age": ages})
    names = ("user_id", "item_id", "event", "rating", "timestamp")
    log = pa.table(list(zip(*events, strict=True)), names).sort_by("timestamp")
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in {"events": log, "items": items, "users": users}.items():
        pyarrow.csv.write_csv(table, folder / f"{name}.csv")


def _events_of(
    user: int, taste: Doubles, quality: Doubles, rng: np.random.Generator
) -> list[tuple[int, int, str, int | None, int]]:
    """`taste` is the chance of each product. What is put in the cart is often bought next time."""
    gaps = {item: rng.uniform(15, 90) for item in rng.choice(len(taste), 5, p=taste)}  # in days
    due, events = dict.fromkeys(gaps, 0.0), []
    for day in np.sort(rng.uniform(0, DAYS, 4 + rng.poisson(10))):
        viewed = rng.choice(len(taste), 1 + rng.poisson(1), p=taste)
        carted = viewed[rng.random(len(viewed)) < 0.3]
        bought = [item for item, when in due.items() if when <= day]
        due |= {item: day + gaps.get(item, np.inf) for item in bought}
        due |= {item: day for item in carted if rng.random() < 0.7}
        second = LAST_SECOND - int((DAYS - day) * 86_400)
        visit = {"view": viewed.tolist(), "cart": carted.tolist(), "buy": bought}
        for minute, (kind, some) in enumerate(visit.items()):
            for item in some:
                is_reviewed = kind == "buy" and rng.random() < 0.1
                stars = min(round(quality[item] + rng.uniform(-1, 1)), 5) if is_reviewed else None
                events.append((user, int(item) + 1, kind, stars, second + 60 * minute))
    return events
