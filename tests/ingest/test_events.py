"""Logs as shops and sites write them: kinds, guests, gaps, stray values, and a query over them."""

from datetime import date, datetime

import numpy as np
import pytest

from nightreel.tasks.ingest.rating_scale import believable_range, value_for_unrated
from nightreel.warehouse.errors import NightreelError
from tests.support.training import real_data

ORDERS = "InvoiceNo,stock_code,Description,Quantity,invoice_date,CustomerID\n" + "".join(
    f"{900 + n},A{n % 3},Mug {n % 3},{quantity},2024-03-01 08:26,{customer}\n"
    for n, (quantity, customer) in enumerate([(6, "501.0"), (-2, 502), (4, 501), (1, "")])
)


def with_ratings(ratings):
    return "user,item,rating\n" + "".join(f"{n},7,{rating}\n" for n, rating in enumerate(ratings))


def test_order_lines_need_no_setting(read):
    loaded = read(ORDERS)
    assert [row[:3] for row in loaded.events] == [
        (501, "A0", None),
        (501, "A2", None),
        (502, "A1", None),
    ]
    assert loaded.catalogue == [(f"A{n}", f"Mug {n}", None) for n in range(3)]
    assert (loaded.profile.rows_without_user, loaded.profile.rejected_rows) == (1, 0)


def test_a_query_sees_typed_columns_of_all_the_files(load, write):
    write(ORDERS, "shop=1/a.csv")
    source = write("customer_id;sku;quantity;time\n503;1.10;2;2024-03-02\n9;1\n", "shop=2/a.csv")
    query = "select * exclude (shop) from source where Quantity > 0 and shop < 3"
    loaded = load(source.parent.parent, query=query)
    assert [row[:2] for row in loaded.events] == [(501, "A0"), (501, "A2"), (503, "1.10")]
    assert loaded.rows("rejected_rows", "file line") == [("shop=2/a.csv", 3)]
    assert loaded.profile.rejected_rows == 1


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("orders", "SELECT over the table `source`"),
        ("select * from source where Quantiy > 0", "Quantiy"),
        ("select 1; drop table source", "one SELECT"),
        ("select * from 'other.csv'", "could not be read"),
        ("select * from source where false", "no rows"),
    ],
)
def test_a_wrong_query_is_explained(read, query, cause):
    with pytest.raises(NightreelError, match=cause):
        read(ORDERS, query=query)


def test_kinds_of_event_and_ratings_on_some_rows_only(read):
    log = "user,item,event_type,rating\n1,2,View,\n1,2,view,NA\n1,2,review,4\n1,3,,\n"
    loaded = read(log)
    assert loaded.rows("events", "kind rating") == [("view", None), ("view", None), ("review", 4)]
    assert loaded.profile.rows_by_kind == {"view": 2, "review": 1}
    assert loaded.rejected == [(5, "no kind of event")]
    assert read(log.replace("event_type", "how"), event="how").profile.rows_by_kind["view"] == 2
    assert read(log, event="none").profile.rows_by_kind == {}


def test_a_column_of_too_many_kinds_names_the_setting(read):
    with pytest.raises(NightreelError, match=r"columns\.event"):
        read("user,item,event\n" + "".join(f"1,2,e{n}\n" for n in range(101)))


@pytest.mark.parametrize(
    ("folder", "day"), [("date=2024-03-01", 1), ("year=2024/month=3/day=2", 2), ("2024-03-03", 3)]
)
def test_times_come_from_the_folders_of_a_file_that_has_none(load, write, tmp_path, folder, day):
    write("user,item\n1,2\n", f"{folder}/part-0.csv")
    assert load(tmp_path).events == [(1, 2, None, datetime(2024, 3, day))]


def test_a_list_of_items_beside_the_ratings_names_its_setting(load, write, tmp_path):
    write("user_id,book_id\n1,2\n", "ratings.csv")
    books = write("book_id,title\n2,Emma\n", "books.csv")
    with pytest.raises(NightreelError, match=r"input\.items"):
        load(tmp_path)
    assert load(tmp_path, items=books).catalogue == [(2, "Emma", None)]


def test_a_stray_rating_is_rejected(read):
    loaded = read(with_ratings([*[1, 2, 3, 4, 5] * 6, 1787776000]))
    assert loaded.rejected == [(32, "the rating is far outside the range of the others")]


def test_a_value_that_may_mean_unrated_makes_the_run_ask(read):
    log = with_ratings([0] * 30 + [5, 6, 7, 7, 8, 8, 8, 9, 10] * 2)
    with pytest.raises(NightreelError, match=r"input\.unrated.*input\.query"):
        read(log)
    by_query = read(log, query="select user, item, nullif(rating, 0) as rating from source")
    assert by_query.events == read(log, unrated=0).events
    assert [row[2] for row in by_query.events].count(None) == 30
    assert read(log, unrated="none").events[0][2] == 0


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "ratings",
    [
        RNG.zipf(1.7, 5000),
        RNG.zipf(2.5, 5000) - 1,
        RNG.lognormal(3, 2, 5000).round(),
        RNG.integers(0, 6, 5000),
        RNG.uniform(-10, 10, 5000),
        RNG.choice([0, 1], 5000),
        RNG.choice([1, 2, 3, 4, 5], 5000, p=[0.001, 0.002, 0.007, 0.02, 0.97]),
    ],
    ids=["plays", "plays from 0", "seconds", "0 to 5", "-10 to 10", "thumbs", "nearly all 5"],
)
def test_real_scales_and_long_tails_are_believed(ratings):
    values, rows = np.unique(ratings.astype(float), return_counts=True)
    lowest, highest = believable_range(values, rows)
    assert lowest <= values[0] < values[-1] <= highest
    assert value_for_unrated(values, rows) is None


def test_attributes_keep_their_columns_and_get_a_type_that_fits_every_cell(read, write):
    items = write(
        "id;name;price;stock;zip;sold;since;users;size\n"
        "7;Tea;2,50;3;01234;true;2024-01-31;a;1\n8;Mug;4;;99999;false;;b;XL\n",
        "products.csv",
    )
    users = write('{"id": 1, "tags": ["a"], "age": 30}\n{"id": 2, "age": null}\n', "people.jsonl")
    loaded = read("user,item\n1,7\n", items=items, users=users)
    assert loaded.table("items").to_pylist()[0] == {
        "item_id": 7,
        "title": "Tea",
        "genres": None,
        "price": 2.5,
        "stock": 3,
        "zip": "01234",
        "sold": True,
        "since": date(2024, 1, 31),
        "source_users": "a",
        "size": "1",
        "name": "Tea",
    }
    assert loaded.rows("users", "user_id tags age") == [(1, ["a"], 30), (2, None, None)]


@pytest.mark.parametrize(
    ("cells", "order", "first"),
    [
        (["2 Jan 2024", "2024/01/31"], "auto", date(2024, 1, 2)),
        (["1/2/2024 8:26", "1/31/2024"], "auto", datetime(2024, 1, 2, 8, 26)),
        (["01.02.2024", "03.04.2024"], "day-first", date(2024, 2, 1)),
        (["01.02.2024", "03.04.2024"], "auto", "01.02.2024"),
    ],
)
def test_an_attribute_is_a_date_where_it_can_be_only_one(read, write, cells, order, first):
    users = write("id,joined\n1,{}\n2,{}\n".format(*cells), "people.csv")
    assert read("user,item\n1,7\n", users=users, date_order=order).rows("users", "joined")[0] == (
        first,
    )


@pytest.mark.thorough
def test_online_retail_without_its_returns(load):
    loaded = load(real_data("online-retail"), query="select * from source where Quantity > 0")
    assert (loaded.profile.rows, loaded.profile.users, loaded.rejected) == (397_924, 4_339, [])
    assert ("85123A", "WHITE HANGING HEART T-LIGHT HOLDER", None) in loaded.catalogue


def test_attributes_with_two_possible_ids_are_not_guessed(read, write):
    items = write("id,sku,name\n7,8,Tea\n8,9,Mug\n", "products.csv")
    with pytest.raises(NightreelError, match=r"columns\.catalogue_item"):
        read("user,item\n1,8\n", items=items)
    assert read("user,item\n1,8\n", items=items, catalogue_item="id").catalogue[1][:2] == (8, "Mug")
    with pytest.raises(NightreelError, match="Name it user_id"):
        read("user,item\n1,8\n", users=write("id,account_id\n1,2\n", "people.csv"))


def test_a_name_that_merely_ends_in_id_is_typed(read, write):
    users = write("id,amount_paid,is_valid,plan_id\n1,12.50,true,1.10\n", "people.csv")
    found = read("user,item\n1,7\n", users=users).rows("users", "amount_paid is_valid plan_id")
    assert found == [(12.5, True, "1.10")]


def test_under_a_query_a_files_own_times_beat_its_folder_and_a_cut_one_is_rejected(load, write):
    rows = "user,item,InvoiceDate\n1,7,2024-01-05\n2,7,2024-01-3"
    loaded = load(write(rows, "log/2024-01-31/a.csv").parents[1], query="select * from source")
    assert [str(row[-1].date()) for row in loaded.events] == ["2024-01-05"]
    assert loaded.profile.files_with_bad_end == ["2024-01-31/a.csv"]


def test_a_bad_row_in_the_middle_is_no_bad_end(read):
    profile = read("user,item,rating\n1,7,3\n2,7,good\n3,7,4").profile
    assert (profile.unended_files, profile.files_with_bad_end) == (["data.csv"], [])


@pytest.mark.parametrize(("time", "minute"), [("2024013114", 0), ("202401311430", 30)])
def test_a_date_written_as_digits_may_go_on_to_the_hour_or_minute(read, time, minute):
    ((*_, found),) = read(f"user,item,timestamp\n1,7,{time}\n").events
    assert str(found) == f"2024-01-31 14:{minute:02}:00"
