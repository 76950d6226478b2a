import pytest

from nightreel.flows.rollback import roll_back
from nightreel.warehouse.errors import NightreelError
from tests.support.nights import DAY, START, column, mentions_of_user, read, served, write_csv

OFFERED = """
    select user_id, item_id from recommendations
    union all select user_id, item_id from shelves
    union all select user_id, item_id from model_recommendations
    union all select user_id, because_item_id from recommendations
    union all select user_id, because_item_id from shelves
    union all select null, similar_item_id from similar_items
    union all select null, item_id from fallback_items
    union all select null, item_id from shelf_fallback_items
"""


def everything(home):
    """The rows of each table that describes one night."""
    history = "select table_name from duckdb_columns() where column_name = 'run_id'"
    own = set(column(home, "show tables")) - set(column(home, history))
    return {t: read(home, f"from {t} order by all") for t in own | {"recommendations", "shelves"}}


@pytest.mark.thorough
def test_it_restores_the_lists_keeps_the_history_and_outlasts_an_unchanged_night(shop, cli):
    first = shop.night("shelves.short.top_n=2")
    before = everything(shop.home)
    second = shop.night(top_n=3)
    said = cli("rollback", "--home", shop.home.root).out
    assert first.run_id in said
    assert "left out as erased: 0" in said
    assert shop.night(top_n=3).status == "unchanged"
    assert everything(shop.home) == before
    kinds = column(shop.home, "select kind from runs order by run_id")
    assert kinds == ["night", "night", "rollback"]
    for table in ("evaluations", "served_history"):
        nights = column(shop.home, f"select distinct run_id from {table} order by 1")
        assert nights == [first.run_id, second.run_id]
    assert all(column(shop.home, "select comment from duckdb_columns() where not internal"))
    with pytest.raises(NightreelError, match="No night before"):
        roll_back(shop.home)
    roll_back(shop.home, second.run_id)
    assert len(served(shop.home)) == 3 * 60


@pytest.mark.parametrize(
    "damage",
    [
        lambda user, item: (user + 100000, item),
        pytest.param(lambda user, item: (0, item), marks=pytest.mark.thorough),
        pytest.param(lambda user, item: (item, user), marks=pytest.mark.thorough),
        pytest.param(lambda user, item: (f"u{user}", item), marks=pytest.mark.thorough),
    ],
    ids=["re-keyed", "zeroed", "swapped", "text"],
)
def test_the_good_night_comes_back_whole_after_a_damaged_one(shop, damage):
    good = shop.night()
    before, history = everything(shop.home), read(shop.home, "from served_history order by all")
    shop.write([(*damage(user, item), *rest) for user, item, *rest in shop.rows])
    shop.night(force=True)
    record = roll_back(shop.home)
    assert (record.restored_run_id, record.erased_users) == (good.run_id, 0)
    assert "taken for damaged" in record.warnings[0]
    assert everything(shop.home) == before
    assert read(shop.home, "from served_history order by all") == history


@pytest.mark.thorough
def test_the_gate_then_compares_with_the_restored_night(shop):
    shop.night()
    rekeyed = [(user + 100000, *rest) for user, *rest in shop.rows]
    shop.write(rekeyed)
    shop.night(force=True)
    roll_back(shop.home)
    shop.write(rekeyed[1:])
    with pytest.raises(NightreelError, match="ids_changed"):
        shop.night()
    shop.write(shop.rows[1:])
    assert shop.night().status == "published"


def test_an_erased_user_stays_erased_though_a_damaged_night_followed(shop):
    rows = [(f"user-{user}-x", *rest) for user, *rest in shop.rows]
    people = [(f"user-{user}-x", f"user-{user}-x@example.com") for user in range(1, 61)]
    users = write_csv(shop.folder / "people.csv", people, ("user_id", "email"))
    settings = (f"input.users={users}", "shelves.short.top_n=2", "rules.max_nights=5")
    shop.write([*rows, ("user-1-x", 1, "unreadable", 0)])
    good = shop.night(*settings, models="user_cf,bias_svd")
    assert {"shelves", "shelf_history"} < set(mentions_of_user(shop.home, "user-1-x"))
    write_csv(users, people[1:], ("user_id", "email"))
    shop.night(*settings, source=write_csv(shop.folder / "later.csv", rows[12:]))
    shop.write([(f"other-{user}", *rest) for user, *rest in shop.rows[12:500]])
    shop.night("rules.max_nights=", force=True)
    assert roll_back(shop.home, good.run_id).erased_users == 1
    assert mentions_of_user(shop.home, "user-1-x") == []
    assert b"user-1-x" not in shop.home.warehouse.read_bytes()
    assert len(served(shop.home)) == 10 * 59


@pytest.mark.parametrize(
    ("rows", "erased"),
    [
        (lambda rows: rows[:360], 30),
        (lambda rows: rows[12::2], 1),
        (lambda rows: [(user + 100000, *rest) for user, *rest in rows[24:]], 60),
    ],
    ids=["half the users", "half the rows and one user", "re-keyed less two users"],
)
@pytest.mark.thorough
def test_it_asks_where_erasure_and_damage_look_alike(shop, cli, rows, erased):
    good = shop.night()
    shop.write(rows(shop.rows))
    shop.night(force=True)
    damaged = shop.home.warehouse.read_bytes()
    command = ("rollback", "--home", shop.home.root, "--to", good.run_id)
    asked = cli(*command)
    assert (asked.code, "--missing-users" in asked.err) == (1, True)
    assert shop.home.warehouse.read_bytes() == damaged
    assert cli(*command, "--missing-users", "restore").code == 0
    assert len(served(shop.home)) == 600
    done = cli(*command, "--missing-users", "erase")
    if erased == 60:
        assert (done.code, len(served(shop.home))) == (1, 600)
    else:
        assert f"left out as erased: {erased}" in done.out
        assert len(served(shop.home)) == 10 * (60 - erased)


def test_todays_rules_hold_on_every_path_and_the_gaps_are_filled(shop):
    def describe(sold_out, suffix=""):
        items = [
            (n, f"Film {n}{suffix}", n not in sold_out, n % 8, 18 * (n == 5)) for n in range(41)
        ]
        header = ("item_id", "title", "in_stock", "brand", "min_age")
        return f"input.items={write_csv(shop.folder / 'items.csv', items[1:], header)}"

    ages = [(user, 10 if user < 30 else 40) for user in range(1, 61)]
    users = f"input.users={write_csv(shop.folder / 'people.csv', ages, ('user_id', 'age'))}"
    settings = (users, "max_per.brand=2", "shelves.low.where=item.item_id < 20")
    shop.night(describe([]), *settings)
    rows = "select * exclude (rank, because_item_id, score) from recommendations"
    before = read(shop.home, f"{rows} where item_id > 5")
    where = "rules.where=item.in_stock and item.min_age <= user.age"
    deny = f"rules.deny_items={shop.id_file('deny.txt', [1])}"
    shop.night(describe([3], " (garbled)"), *settings, where, deny)
    shop.id_file("deny.txt", [1, 2])  # denied since, and no night has seen it yet
    roll_back(shop.home, overrides=[f"rules.deny_items={shop.id_file('more.txt', [4])}"])

    offered = read(shop.home, OFFERED)
    assert not {1, 2, 3, 4} & {item for _, item in offered}
    assert min(user or 0 for user, item in offered if item == 5) >= 30
    assert set(before) < set(read(shop.home, rows))
    lists = "select list(rank order by rank), count(distinct item_id) from recommendations"
    assert read(shop.home, f"{lists} group by user_id") == [([*range(1, 11)], 10)] * 60
    brands = "select count(*) from recommendations group by user_id, item_id % 8"
    assert max(column(shop.home, brands)) == 2
    assert max(column(shop.home, "select item_id from shelves")) < 20
    assert not read(shop.home, "from recommendations join ratings using (user_id, item_id)")
    assert not read(shop.home, "from items where title like '%garbled%'")
    assert all(column(shop.home, "select comment from duckdb_columns() where not internal"))


@pytest.mark.thorough
def test_an_attribute_that_the_last_night_lost_comes_from_the_night_before(shop):
    def night(in_stock, **options):
        path = write_csv(shop.folder / "items.csv", in_stock.items(), ("item_id", "in_stock"))
        return shop.night(f"input.items={path}", "rules.where=item.in_stock", **options)

    stock = dict.fromkeys(range(1, 41), True)
    good = night(stock)
    night(stock | {39: False})
    night({1: False, 2: True}, force=True)
    roll_back(shop.home, good.run_id)
    assert column(shop.home, "select item_id from items where not is_allowed") == [1, 39]
    assert len(served(shop.home)) == 600


@pytest.mark.thorough
def test_users_that_a_rolling_window_dropped_are_left_out_without_a_question(shop):
    shop.write(shop.rows + [(user, 1, 3, START - DAY) for user in range(101, 121)])
    shop.night()
    shop.write([*shop.rows, (1, 2, 3, START + 101 * DAY)])
    shop.night()
    assert roll_back(shop.home).erased_users == 20


@pytest.mark.thorough
def test_it_stops_if_a_rule_file_has_gone(shop):
    deny = shop.id_file("deny.txt", [1])
    good = shop.night()
    shop.night(f"rules.deny_items={deny}")
    deny.unlink()
    with pytest.raises(NightreelError, match="has gone"):
        roll_back(shop.home)
    roll_back(shop.home, overrides=["rules.deny_items="])
    assert read(shop.home, "from recommendations where item_id = 1")
    roll_back(shop.home, good.run_id, overrides=[f"rules.deny_items={shop.id_file('new', [1])}"])
    assert not read(shop.home, "from recommendations where item_id = 1")


def test_it_returns_to_what_readers_had_and_not_to_a_night_that_was_rolled_back(shop):
    good = shop.night()
    shop.night(top_n=3)
    roll_back(shop.home)
    shop.night(top_n=4)
    assert roll_back(shop.home).restored_run_id == good.run_id


def test_it_keeps_a_restored_item_that_nobody_has_liked(shop):
    shop.write([*shop.rows, (1, 500, 1, START)])
    again = "shelves.again.repeats=only", "shelves.again.top_n=20"
    shop.night(*again, models="own_items")
    assert read(shop.home, "from shelves where item_id = 500")
    order = "select item_id from shelves where user_id = 1 order by rank"
    before = column(shop.home, order)
    shop.night(*again, models="own_items", top_n=3)
    roll_back(shop.home, overrides=[f"rules.deny_items={shop.id_file('deny.txt', [2])}"])
    assert column(shop.home, order) == before


def test_it_sends_no_trial_to_a_destination_unasked(shop):
    trial = shop.night(source="demo", models="popular")
    shop.night(f"publish.to={shop.folder / 'lists'}")
    with pytest.raises(NightreelError, match=f"add --to {trial.run_id}"):
        roll_back(shop.home)
