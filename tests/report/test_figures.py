"""The figures of a real night's report, against its warehouse."""

from itertools import pairwise

import pytest

from nightreel.tasks.report.subject import Subject
from nightreel.tasks.report.tiles import tiles
from nightreel.tasks.report.verdict import notices
from nightreel.warehouse.home import Home
from nightreel.warehouse.records import Estimate, Evaluation, Outcome, ShelfEvaluation
from tests.support.nights import START, column, read, write_csv
from tests.support.reports import MARKUP, later, plotted, table_rows, texts

MINUS = "\N{MINUS SIGN}"


def tiles_of(*nights):
    subject = Subject(Home.at("unused"), list(nights), nights[-1], nights[-1])
    return {tile.label: tile for tile in tiles(subject)}


def test_a_night_agrees_with_its_warehouse(demo_home, night, show):
    page = show(demo_home)
    found = read(demo_home, "select model, metric, value, low, high from evaluations")
    figures = {(model, metric): ends for model, metric, *ends in found}
    check_first_screen(page, demo_home, night, figures)
    check_leaderboard(page, figures)
    check_users(page, demo_home)
    assert texts(page, "#training h3") == ["The blend's weights", *night.losses]
    (stages,) = plotted(page, "Where the time went")
    assert sum(stages["x"]) == pytest.approx(sum(stage.seconds for stage in night.stages))
    assert not any("blend" in label for label in stages["y"]), "a model has one time, its fit's"


def check_first_screen(page, home, night, figures):
    assert page.inner_text("h1") == "Published 3 hours ago"
    (users,) = column(home, "select count(*) from users")
    ndcg, low, high = figures[night.served_model, "ndcg"]
    gain = night.gain_over_popular
    top = page.inner_text("#verdict")
    for words in (
        f"from {night.served_model} to {users:,} users",
        "Nothing needs doing",
        "made up",
        f"{ndcg:.3f}",
        f"Over {figures[night.served_model, 'users'][0]:,.0f} users",
        f"{low:.3f} to {high:.3f}",
        f"{ndcg / figures['popular', 'ndcg'][0] - 1:+.0%}",
        f"{gain.low:+.3f} to {gain.high:+.3f}",
    ):
        assert words in top
    box = page.locator("#verdict").bounding_box()
    assert box["height"] <= page.viewport_size["height"]


def check_leaderboard(page, figures):
    rows = table_rows(page, "#leaderboard-night")
    ndcg = {model: ends[0] for (model, metric), ends in figures.items() if metric == "ndcg"}
    assert set(rows) == set(ndcg)
    assert [ndcg[model] for model in rows] == sorted(ndcg.values(), reverse=True)
    for model, row in rows.items():
        assert row["NDCG@10"] == f"{ndcg[model]:.3f}"
        assert row["Coverage"] == f"{figures[model, 'coverage'][0]:.1%}"
        assert row["Fit, s"] == f"{figures[model, 'fit_seconds'][0]:.2f}"

    # Each name stands at the end of the line from its own dot, clear of the next name.
    chart = page.get_by_label("Accuracy against coverage")
    lines, names = chart.evaluate("plot => [plot.data[0], plot.layout.annotations]")
    for number, name in enumerate(names):
        dot = lines["x"][3 * number], lines["y"][3 * number]
        assert dot == (figures[name["text"], "coverage"][0], ndcg[name["text"]])
        assert lines["y"][3 * number + 1] == name["y"]
    tops = [label.bounding_box()["y"] for label in chart.locator(".annotation-text").all()]
    assert all(lower - upper >= 12 for upper, lower in pairwise(tops))


def check_users(page, home):
    users = texts(page, "#users summary bdi")
    assert len(users) == 3
    statement = """
        select listed.title, reason.title from recommendations as listed
        left join items as reason on reason.item_id = listed.because_item_id
        where user_id = ? order by rank
    """
    for user, card in zip(users, page.locator("#users article").all(), strict=True):
        titles, reasons = zip(*read(home, statement, int(user)), strict=True)
        listed = card.locator(".listed").first
        assert texts(listed, "td > bdi") == list(titles)
        assert texts(listed, "a") == [reason for reason in reasons if reason]
        for link in listed.locator("a").all():
            row = card.locator(f".history {link.get_attribute('href')} bdi")
            assert row.inner_text() == link.inner_text()


def test_shelves_and_kinds_of_event_agree_with_the_warehouse(shop, show):
    shelf = ["shelves.wine.where=item.aisle = 'Wine'", "shelves.wine.top_n=4"]
    night = shop.night("events.goal=buy", *shelf, source="demo-shop", models="blend")
    page = show(shop.home)
    found = read(shop.home, "select shelf, model, metric, value, low, high from shelf_evaluations")
    figures = {tuple(row[:3]): row[3:] for row in found}
    rows = table_rows(page, "#shelves")
    assert {name: row["List length"] for name, row in rows.items()} == {"again": "10", "wine": "4"}
    for name, row in rows.items():
        ndcg = {model: figures[name, model, "ndcg"][0] for s, model, _ in figures if s == name}
        assert row["NDCG"] == f"{ndcg.pop(night.served_model):.3f}"
        assert row["Its NDCG"] == f"{ndcg[row['Baseline']]:.3f}" == f"{max(ndcg.values()):.3f}"
        assert row["Users scored"] == f"{figures[name, night.served_model, 'users'][0]:,.0f}"
        _, low, high = figures[name, row["Baseline"], "served_gain"]
        if name == "wine":
            assert (low, row["Verdict"]) == (None, "Too few users to tell")
        else:
            assert row["95% interval"].replace(MINUS, "-") == f"{low:+.3f} to {high:+.3f}"

    user = int(texts(page, "#users summary bdi")[0])
    titles = column(shop.home, "select title from recommend(?, shelf := 'wine')", user)
    assert texts(page.locator(".listed", has_text="Shelf wine"), "td > bdi") == titles

    kinds = table_rows(page, "#kinds")
    (events,) = column(shop.home, "select sum(events) from ratings")
    assert sum(int(row["Events"].replace(",", "")) for row in kinds.values()) == events
    assert float(kinds["view"]["Worth"]) < float(kinds["cart"]["Worth"]) < 1
    assert kinds["buy"]["Worth"] == "1.00"


def test_rejected_rows_are_shown_and_users_text_stays_text(shop, show):
    rows = [(f"{MARKUP}{user}", *rest) for user, *rest in shop.rows]
    source = write_csv(shop.folder / "<b>'$x'.csv", [*rows, ("someone", 1, "good", START)])
    titles = [(item, f"{item} {MARKUP}", MARKUP) for item in range(1, 41)]
    items = write_csv(shop.folder / "films.csv", titles, ("item_id", "title", "genres"))
    shop.night(f"input.items={items}", source=source)
    page = show(shop.home)
    shown = texts(page, "#users td bdi, #users summary bdi")
    assert len(shown) > 30
    assert all(MARKUP in text for text in shown)
    assert "Rejected rows: 1." in page.inner_text("#verdict")
    assert f"{source.name}, line {len(rows) + 2}" in page.inner_text("#data")
    assert page.evaluate("window.ran") is None


@pytest.mark.thorough
def test_bare_pairs_too_few_for_a_backtest(shop, show):
    shop.write([("ann", "007"), ("bob", "7")], ("user_id", "item_id"))
    shop.night()
    page = show(shop.home)
    assert "no backtest" in page.inner_text("#verdict")
    assert page.locator("#leaderboard-night").count() == 0
    assert sorted(texts(page, ".listed td > bdi")) == ["Item 007", "Item 7"]
    assert "no ratings" in page.inner_text("#data")


@pytest.mark.parametrize(
    ("value", "shown", "tone"),
    [(0.4, "+0.200", "good"), (0.23, "+0.030", "plain"), (0.1, f"{MINUS}0.100", "bad")],
)
def test_a_change_since_the_night_before_is_judged_against_noise(night, value, shown, tone):
    def scoring(days, ndcg):
        figure = {"value": ndcg, "low": ndcg - 0.02, "high": ndcg + 0.02}
        found = Evaluation(model=night.served_model, split="time", metric="ndcg", **figure)
        return later(night, days, evaluations=[found])

    tile = tiles_of(scoring(0, 0.2), scoring(1, value))["Against the night before"]
    assert (tile.value, tile.tone) == (shown, tone)


def test_a_loss_to_popularity_is_said_plainly(night):
    loss = Estimate(value=-0.05, low=-0.07, high=-0.03)
    tile = tiles_of(later(night, 0, popular_ndcg=0.2, gain_over_popular=loss))["Against popular"]
    assert (tile.value, tile.tone) == (f"{MINUS}25%", "bad")


def test_a_shelf_that_loses_to_its_baseline_is_named_on_the_first_screen(demo_home, night):
    gains = [
        ShelfEvaluation(
            shelf=shelf, model="popular", metric="served_gain", value=-1, low=-2, high=high
        )
        for shelf, high in (("weak", -0.5), ("unclear", 0.5))
    ]
    night = later(night, 0, shelf_evaluations=gains)
    found = notices(Subject(demo_home, [night], night, night))
    assert "better: weak." in {notice.label: notice.text for notice in found}["Weak shelves"]


def test_only_nights_of_one_audience_are_compared(night):
    other = later(night, 1, source="other.csv")
    assert "first night" in tiles_of(night, other)["Against the night before"].detail
    outcome = Outcome(served_run_id=night.run_id, active_users=0, hit_users=0, changed_share=0)
    renamed = later(night, 1, source="other.csv", outcome=outcome)
    assert tiles_of(night, renamed)["Against the night before"].value == "Same"
