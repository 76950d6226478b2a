"""The report in each state that a home can be in, as headless Chromium shows it."""

from datetime import timedelta
from math import sin

import pytest

from nightreel.tasks.models.registry import MODELS
from nightreel.tasks.report.page import write_report
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.records import Delivery, Outcome, RunRecord
from tests.support.nights import DAY, START
from tests.support.reports import MARKUP, later, plotted, report_on, table_rows, texts


def following(first, changes_by_day):
    """A night per day after `first`. On day n, n of 80 active users took something."""
    nights = [first]
    for day, changes in enumerate(changes_by_day, 1):
        outcome = Outcome(
            served_run_id=nights[-1].run_id, active_users=80, hit_users=day, changed_share=0.25
        )
        evaluations = [
            e.model_copy(update={"value": e.value * (1 + sin(day) / 20)})
            if e.metric == "ndcg"
            else e
            for e in first.evaluations
        ]
        profile = first.profile.model_copy(update={"rows": first.profile.rows + 100 * day})
        figures = {"outcome": outcome, "evaluations": evaluations, "profile": profile}
        nights.append(later(first, day, **figures | changes))
    return nights[1:]


def test_an_old_page_says_that_it_is_out_of_date(demo_home, show):
    page = show(demo_home, age=timedelta(days=7))
    assert page.inner_text("h1") == "Published 7 days ago"
    assert "Out of date" in page.inner_text("#verdict")
    assert "Nothing needs doing" not in page.inner_text("#verdict")


def test_a_failed_night(home, night, show):
    failed = later(RunRecord(kind="night", status="failed", error=MARKUP), 1)
    page = show(report_on(home, failed))
    assert page.inner_text("h1") == "The last night failed 3 hours ago"
    assert f"Still serving lists of 10 from {night.served_model}" in page.inner_text(".serving")
    assert texts(page, ".notice:visible span")[0] == f"The last night failed. {MARKUP}"
    assert "Nothing needs doing" not in page.inner_text("#verdict")
    assert page.evaluate("window.ran") is None


def test_a_failed_model(shop, show, monkeypatch):
    def run_out_of_memory(*_):
        raise MemoryError

    monkeypatch.setattr(MODELS["svd"], "fit", run_out_of_memory)
    shop.night(models="item_cf,svd")
    page = show(shop.home)
    assert page.inner_text("h1") == "Published 3 hours ago"
    (failure,) = [text for text in texts(page, ".notice.warning span") if "svd" in text]
    assert failure.startswith("The model svd failed. Memory ran out.")
    assert "went on without it" in failure
    assert "Nothing needs doing" not in page.inner_text("#verdict")


def test_a_failed_delivery_and_the_run_that_makes_up_for_it(home, night, show):
    delivery = Delivery(to="postgresql://app@db/shop", schema_name="nightreel")
    error = f"The warehouse has the lists, but delivery to {delivery.name} failed."
    page = show(report_on(home, later(night, 1, delivery=delivery, error=error)))
    assert page.inner_text("h1") == "Published, but not delivered 3 hours ago"
    assert texts(page, ".notice:visible span")[0] == error

    done = delivery.model_copy(update={"is_done": True})
    retry = later(RunRecord(kind="night", status="unchanged", delivery=done), 2)
    top = show(report_on(home, retry)).inner_text("#verdict")
    assert "Delivered to postgresql://app@db/shop (schema nightreel)." in top
    assert "Nothing needs doing" in top


def test_a_rollback(shop, cli, show):
    first = shop.night()
    shop.write([*shop.rows, (1, 2, 5, START + 100 * DAY)])
    shop.night(models="popular")
    assert cli("rollback", "--home", shop.home.root).code == 0
    page = show(shop.home)
    assert page.inner_text("h1") == "Rolled back 3 hours ago"
    assert "from item_cf" in page.inner_text(".serving")
    assert f"a rollback restored the night {first.run_id}" in page.inner_text("#verdict")

    shop.night(force=True)
    page = show(shop.home)
    assert page.inner_text("#past-nights").count("(rolled back)") == 1
    assert "popular" not in page.locator(".tile", has_text="Against the night before").inner_text()


@pytest.mark.thorough
def test_nothing_served_after_an_evaluation_and_a_search(shop, cli, show):
    options = (shop.source, "--home", shop.home.root, "--models", "baseline")
    assert cli("evaluate", *options).code == 0
    assert cli("tune", *options, "--trials", 3).code == 0
    assert cli("report", "--home", shop.home.root).out.strip() == str(shop.home.report)
    page = show(shop.home)
    assert page.inner_text("h1") == "Nothing is served yet"
    assert "baseline" in table_rows(page, "#leaderboard-evaluate")
    assert len(plotted(page, "baseline: RMSE by trial")[1]["y"]) == 3


def test_nothing_served_after_a_failed_first_night(shop, show):
    with pytest.raises(NightreelError):
        shop.night(source=shop.folder / "missing.csv")
    write_report(shop.home)
    page = show(shop.home)
    assert page.inner_text("h1") == "Nothing is served yet"
    assert "missing.csv" in page.inner_text(".notice.bad:visible")


def test_a_change_of_top_n_and_of_the_served_model(home, night, show):
    longer = {"settings": night.settings | {"top_n": 200}}
    nights = following(night, [{}, longer, longer, longer | {"served_model": "ease"}])
    page = show(report_on(home, *nights))
    (line,) = plotted(page, "Hit rate")
    assert line["y"] == [1 / 80, 2 / 80, None, 3 / 80, 4 / 80, None, None]
    assert [y is None for y in plotted(page, "Backtest quality")[0]["y"]].count(True) == 2
    assert "top_n went from 10 to 200" in page.inner_text("#past-nights")

    rows = table_rows(page, "#past-nights").values()
    assert [(row["Model"], row["List length"], row["Hit rate"]) for row in rows][:3] == [
        ("ease", "200", "\N{EN DASH}"),
        (night.served_model, "200", "5.0%"),
        (night.served_model, "200", "3.8%"),
    ]
    credit = f"4 of 80 active users took one of the 200 items that {night.served_model} listed"
    assert credit in page.inner_text("#verdict")


def test_sixty_nights_can_be_read_by_keyboard(home, night, show):
    changes = [{"served_model": "ease"} if 30 <= day < 50 else {} for day in range(1, 70)]
    page = show(report_on(home, *following(night, changes)))
    rows = table_rows(page, "#past-nights").values()
    assert [row["Hit rate"] for row in rows][1:] == [f"{n / 80:.1%}" for n in range(69, 10, -1)]
    page.locator("#past-nights summary").press("Enter")
    assert not page.locator("#past-nights table").is_visible()
