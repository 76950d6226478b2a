"""Whole nights on logs with repeats and kinds of event."""

import pytest

from nightreel.warehouse.errors import NightreelError
from tests.support.nights import DAY, START, column, read

HEADER = ("user_id", "item_id", "event", "timestamp")
KINDS = ("events.goal=buy", "events.negative=return")


@pytest.fixture
def grocer(shop):
    """User 99 has viewed item 1, bought 3 twice, returned 5, and bought 7 after returning it."""
    own = [
        (1, "view"),
        (3, "buy"),
        (3, "buy"),
        (5, "buy"),
        (5, "return"),
        (7, "return"),
        (7, "buy"),
    ]
    rows = [(user, item, "buy", time) for user, item, _, time in shop.rows]
    shop.write([*rows, *((99, *event, START + day * DAY) for day, event in enumerate(own))], HEADER)
    return shop


@pytest.mark.parametrize(
    ("repeats", "own_items"), [("never", {1}), ("allow", {1, 3, 7}), ("only", {3, 7})]
)
def test_a_view_is_no_repeat_and_a_return_rules_an_item_out(grocer, repeats, own_items):
    grocer.night(*KINDS, f"repeats={repeats}", models="popular", top_n=40)
    listed = set(column(grocer.home, "select item_id from recommend(99)"))
    assert listed & {1, 3, 5, 7} == own_items
    assert len(listed) == len(own_items) + (0 if repeats == "only" else 36)


def test_ratings_says_how_often_and_since_when(grocer):
    grocer.night(*KINDS)
    facts = "item_id, events, goal_events, is_negative, date_diff('day', first_event_at, rated_at)"
    assert read(grocer.home, f"select {facts} from ratings where user_id = 99") == [
        (1, 1, 0, False, 0),
        (3, 2, 2, False, 1),
        (5, 2, 1, True, 1),
        (7, 2, 1, False, 1),
    ]


def test_a_row_dated_far_ahead_counts_as_its_pairs_oldest(shop):
    user, item, _, time = max(shop.rows, key=lambda row: row[3])
    others = [row for row in shop.rows if row[:2] != (user, item)]
    shop.write([*others, (user, item, 5, time), (user, item, 1, START + 30_000 * DAY)])
    shop.night("repeats=allow", models="blend", top_n=40)
    pair = f"where user_id = {user} and item_id = {item}"
    assert column(shop.home, f"select rating from ratings {pair}") == [5]
    assert column(shop.home, f"select model from recommendations {pair}") == ["blend"]


def test_the_blend_serves_two_values_of_repeats_with_nothing_to_learn_from(grocer):
    record = grocer.night(*KINDS, "blend.windows=0", "shelves.again.repeats=only", models="blend")
    assert (record.served_model, record.failed_models) == ("blend", {})
    assert set(column(grocer.home, "select item_id from recommend(99, shelf := 'again')")) == {3, 7}


def test_a_misspelt_kind_stops_the_night_and_an_absent_one_is_named(grocer):
    with pytest.raises(NightreelError, match="Did you mean return"):
        grocer.night("events.negative=returns")
    assert "dislike" in grocer.night("events.negative=dislike").warnings[0]


def test_on_the_demo_shop_the_blend_beats_each_customers_own_items(shop):
    settings = ("events.goal=buy", "repeats=allow", "new_items=1")
    record = shop.night(*settings, source="demo-shop", models="blend")
    assert (record.served_model, record.baseline_model) == ("blend", "own_items")
    assert record.gain_over_baseline.low > 0
    assert column(shop.home, "select distinct shelf from shelves") == ["again"]
    unrated, new = "avg((rating is null)::int) from ratings", "count(*) from items where users = 0"
    assert 0.5 < column(shop.home, f"select {unrated}")[0] < 1
    assert column(shop.home, f"select {new}")[0] > 10
