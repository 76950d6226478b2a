"""Whole nights on the inputs that recommenders commonly trip over."""

import random

import pytest

from nightreel.tasks.config.settings import RECOMMENDERS
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.home import Home
from tests.support.nights import DAY, HEADER, START, column, read, served

EVERY_MODEL = list(RECOMMENDERS)
LISTS = "select * from model_recommendations order by model, user_id, rank"


def test_lists_do_not_depend_on_the_run_the_row_order_or_the_threads(shop):
    shop.night("threads=2", models=EVERY_MODEL)
    shop.write(random.Random(0).sample(shop.rows, len(shop.rows)))
    other = Home.at(shop.folder / "other")
    record = shop.night("threads=1", models=EVERY_MODEL, home=other.root)
    assert record.failed_models == {}
    assert served(other) == served(shop.home)
    assert read(other, LISTS) == read(shop.home, LISTS)


def test_users_ranked_in_several_tasks_get_the_same_lists(shop, monkeypatch):
    shop.night(models="item_cf,user_cf,ease")
    monkeypatch.setattr("nightreel.tasks.windows.window.USERS_PER_TASK", 25)
    other = Home.at(shop.folder / "other")
    shop.night(models="item_cf,user_cf,ease", home=other.root)
    assert read(other, LISTS) == read(shop.home, LISTS)


def test_three_items_give_lists_of_one_and_of_none(shop):
    shop.write([(u, i, u + i, START + u * i) for u, i in [(1, 1), (1, 2), (2, 1), (2, 2), (2, 3)]])
    record = shop.night(models=EVERY_MODEL)
    assert record.failed_models == {}
    assert read(shop.home, "select user_id, item_id from recommendations") == [(1, 3)]
    assert read(shop.home, "from recommend(2)") == []


def test_a_single_row_publishes(shop):
    shop.write(shop.rows[:1])
    record = shop.night(models=None)
    assert (record.status, record.failed_models) == ("published", {})
    assert len(read(shop.home, "from recommend(-1)")) == 1


@pytest.mark.parametrize("has_column", [True, False])
def test_rating_models_sit_out_when_there_is_nothing_to_predict(shop, has_column):
    header = HEADER[: 3 if has_column else 2]
    shop.write([(user, item, 4)[: len(header)] for user, item, *_ in shop.rows], header)
    record = shop.night(models="bias_svd,item_cf,trending")
    assert "rating models were skipped" in " ".join(record.warnings)
    assert {e.split for e in record.evaluations} == {"random"}
    assert column(shop.home, "select distinct rating from ratings") == [4 if has_column else None]
    assert column(shop.home, "select distinct predicted_rating from recommendations") == [None]
    with pytest.raises(NightreelError, match="Choose a ranking model"):
        shop.night(models="bias_svd")


def test_short_lists_are_filled_from_trending_and_say_so(shop):
    shop.night(top_n=12)  # each taste has only 8 unseen items
    kinds = "select distinct model, is_fallback from recommendations where"
    assert read(shop.home, f"{kinds} rank > 8") == [("trending", True)]
    assert read(shop.home, f"{kinds} rank = 1") == [("item_cf", False)]
    assert len(served(shop.home)) == 12 * 60
    falling = "select score <= lag(score, 1, score) over (partition by user_id order by rank)"
    assert all(column(shop.home, f"{falling} from recommendations"))


def test_an_item_given_one_star_is_seen_and_never_the_reason(shop):
    shop.write([*shop.rows, (99, 1, 1, START), (99, 3, 5, START), (98, 1, 1, START)])
    shop.night()
    reasons = "select distinct because_item_id from recommendations where user_id = ?"
    assert set(column(shop.home, reasons, 99)) == {3}
    assert column(shop.home, reasons, 98) == [None]
    assert not read(shop.home, "from recommendations where user_id > 90 and item_id = 1")


def test_two_obscure_items_with_one_user_are_not_each_others_best_match(shop):
    shop.write([*shop.rows, (2, 102, 5, START), (2, 103, 5, START)])
    shop.night()
    assert not read(shop.home, "from similar_items where item_id = 102 and similar_item_id = 103")
    assert column(shop.home, "select min(shared_users) from similar_items where rank = 1")[0] > 3


def test_ids_come_back_as_given(shop):
    rename = {1: "007", 3: "7"}
    shop.write([(rename.get(u, u + 100), rename.get(i, i + 100), r, t) for u, i, r, t in shop.rows])
    shop.night(f"rules.deny_items={shop.id_file('deny.txt', ['007'])}")
    for given, user in (("007", "007"), ("7", "7"), (7, "7")):
        own = read(shop.home, "from recommendations where user_id = ? order by rank", user)
        assert read(shop.home, "from recommend(?)", given) == own
    offered = column(shop.home, "select item_id from recommendations")
    assert ("7" in offered, "007" in offered) == (True, False)


def test_a_date_ten_years_ahead_is_reported_and_leaves_trending_alone(shop):
    order = "select item_id from fallback_items order by rank limit 10"
    shop.night("trending.half_life_days=5")
    before = column(shop.home, order)
    shop.write([*shop.rows, (1, 999, 5, START + 3650 * DAY)])
    record = shop.night("trending.half_life_days=5")
    assert "dated far from all others" in record.warnings[0]
    assert column(shop.home, order) == before


@pytest.mark.parametrize("rule", ["deny", "allow"])
def test_rules_hold_on_every_path_and_before_the_cut(shop, rule):
    allowed = set(range(3, 39))
    ids = allowed if rule == "allow" else {1, 2, 39, 40}
    setting = f"rules.{rule}_items={shop.id_file('ids.txt', ids)}"
    shop.night(setting, models="item_cf,popular", top_n=3)
    for statement, rows in {
        "select item_id from recommendations": 3 * 60,
        "select item_id from model_recommendations where model = 'popular'": 3 * 60,
        "select similar_item_id from similar_items where item_id = 1": 18,
        "select item_id from recommend(-1)": 3,
        "select item_id from recommend_for([1, 2])": 3,
        "select item_id from recommend_for([])": 3,
    }.items():
        offered = column(shop.home, statement)
        assert (len(offered), set(offered) - allowed) == (rows, set()), statement


def test_a_model_that_fails_is_named_and_the_others_publish(shop):
    record = shop.night("bias_svd.learning_rate=5", models="bias_svd,popular")
    assert (record.served_model, list(record.failed_models)) == ("popular", ["bias_svd"])
    assert "bias_svd failed" in column(shop.home, "select warnings[1] from runs")[0]
    with pytest.raises(NightreelError, match="Every model failed"):
        shop.night("bias_svd.learning_rate=5", models="bias_svd")


def test_a_model_too_big_for_memory_is_refused_with_its_estimate(shop):
    record = shop.night("memory_limit=1KB", models="blend,ease,popular")
    assert record.served_model == "popular"
    assert "needs about" in record.failed_models["ease"]
    assert "memory_limit" in record.failed_models["ease"]
    assert "needs about" in record.failed_models["blend"]


def test_a_cap_that_leaves_items_out_is_reported(shop):
    record = shop.night("cooccurrence.max_pairs=100")
    assert "cooccurrence.max_pairs" in record.warnings[0]
    assert 0 < len(read(shop.home, "from item_cooccurrence")) <= 100
    assert len(served(shop.home)) == 600


def test_a_models_cap_is_a_warning_only_if_that_model_is_wanted(shop):
    settings = ("ease.max_items=10", "served_model=popular")
    assert shop.night(*settings, models=None).warnings == []
    assert "ease.max_items" in shop.night(*settings, models="ease,popular").warnings[0]
