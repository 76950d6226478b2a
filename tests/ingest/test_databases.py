"""Databases and buckets, on real servers."""

import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from uuid import UUID

import duckdb
import pytest

from nightreel.tasks.config.input import Input
from nightreel.tasks.ingest import databases, parse
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.history import read_history
from tests.support.nights import read, served, two_tastes, write_csv
from tests.support.servers import PASSWORD

BERLIN = timezone(timedelta(hours=1))
HEADER = ("user_id", "item_id", "rating", "created_at")
EVENTS = [
    (str(UUID(int=user)), f"café-{item:03}", rating - 0.5, datetime.fromtimestamp(time, BERLIN))
    for user, item, rating, time in two_tastes()
]
STORED = sorted((*row[:3], row[3].astimezone(UTC).replace(tzinfo=None)) for row in EVENTS)
ITEMS = (
    "create table products (sku varchar(20), name text, price numeric(6, 2), stock int);"
    "insert into products values ('café-001', 'Tea', 2.5, null);"
)


def filled(types, time="{}"):
    """The SQL that makes the tables `orders` and `products`."""
    columns = ", ".join(f"{name} {kind}" for name, kind in zip(HEADER, types, strict=True))
    rows = ", ".join(f"('{u}', '{i}', {r}, '{time.format(t)}')" for u, i, r, t in EVENTS)
    return f"create table orders ({columns}); insert into orders values {rows}; {ITEMS}"


@pytest.fixture
def in_postgres(postgres):
    zone = f"alter database {postgres.name} set timezone = 'Asia/Tokyo';"
    postgres.sql(zone + filled(["uuid", "text", "numeric(2, 1)", "timestamptz"]))
    return postgres.url


@pytest.fixture
def in_mariadb(mariadb):
    tables = filled(["uuid", "varchar(20)", "decimal(2, 1)", "timestamp"], "{:%F %T}")
    mariadb.sql(f"set time_zone = '+01:00'; {tables}")
    return mariadb.url


@pytest.fixture
def in_sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as con:
        con.executescript(filled(["text", "text", "numeric", "text"]))
    return f"sqlite:///{tmp_path}/shop.db"


@pytest.fixture
def in_duckdb(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as con:
        con.execute(filled(["uuid", "text", "decimal(2, 1)", "timestamptz"]))
    return f"duckdb://{tmp_path}/shop.duckdb"


@pytest.fixture
def in_bucket(bucket, tmp_path):
    for day, rows in enumerate((EVENTS[:100], EVENTS[100:])):
        bucket.write(f"log/day={day}/a.csv", write_csv(tmp_path / "a", rows, HEADER).read_bytes())
    bucket.write("log/stock.csv", "sku,name,price,stock\ncafé-001,Tea,2.5,\n".encode())
    bucket.write("log/_temporary/a.csv", b"1,2\n")
    return f"{bucket.url}/log/"


@pytest.fixture(params=["postgres", "mariadb", "sqlite", "duckdb"])
def url(request):
    return request.getfixturevalue(f"in_{request.param}")


def test_a_table_gives_its_rows_and_another_the_attributes(load, url):
    users = "select distinct user_id, 7 as age from orders;"
    loaded = load(url, query="orders", items="products", users=users)
    assert loaded.events == STORED
    assert loaded.rows("items", "item_id title price stock") == [("café-001", "Tea", 2.5, None)]
    assert loaded.rows("users", "user_id age")[0] == (str(UUID(int=1)), 7)


def test_objects_that_are_not_read_are_reported(load, bucket):
    for key in ("log/all/2024/a.csv", "log/all/backfill/b.csv", "log/all/c.avro"):
        bucket.write(key, b"user,item\n1,7\n")
    loaded = load(f"{bucket.url}/log")
    assert (loaded.profile.rows, loaded.skipped) == (1, ("backfill", "c.avro"))


def test_an_interval_among_the_attributes_is_kept_as_text(load, tmp_path):
    with duckdb.connect(tmp_path / "music.duckdb") as con:
        con.execute("create table plays as select 1 as user_id, 7 as item_id")
        con.execute("create table tracks as select 7 as id, interval 3 minute as duration")
    loaded = load(f"duckdb:///{tmp_path}/music.duckdb", query="plays", items="tracks")
    assert loaded.rows("items", "duration") == [("00:03:00",)]


@pytest.mark.parametrize("address", ["host=db password=secret", "postgresql:/u:secret@db/x"])
def test_an_address_that_is_no_url_is_not_quoted(load, address):
    with pytest.raises(NightreelError, match="neither a file nor a URL") as caught:
        load(address)
    assert "secret" not in str(caught.value)


def test_a_mirrors_password_is_not_stored():
    assert "secret" not in Input(mirror="https://me:secret@example.com/ml").model_dump_json()


def test_a_bucket_is_read_like_a_folder(load, in_bucket):
    loaded = load(in_bucket, items=f"{in_bucket}stock.csv")
    assert loaded.events == STORED
    assert loaded.catalogue == [("café-001", "Tea", None)]
    assert load(f"{in_bucket}day=0/a.csv").profile.rows == 100
    with pytest.raises(NightreelError, match="nothing at s3://"):
        load(f"{in_bucket}lost")


@pytest.mark.thorough
def test_every_source_gives_the_lists_of_a_file(
    shop, in_postgres, in_mariadb, in_sqlite, in_duckdb, in_bucket
):
    shop.write(EVENTS, HEADER)
    shop.night()
    from_file = served(shop.home)
    for url in (in_postgres, in_mariadb, in_sqlite, in_duckdb):
        assert shop.night("input.query=orders", source=url).status == "published"
        assert served(shop.home) == from_file
    assert shop.night("input.pattern=a.csv", source=in_bucket).status == "published"
    assert served(shop.home) == from_file


def test_a_query_cannot_write_and_a_wrong_one_is_explained(load, url):
    for query in (
        "select 1) as a; delete from orders; select * from (select 1",
        "delete from orders",
    ):
        with pytest.raises(NightreelError):
            load(url, query=query)
    with pytest.raises(NightreelError, match="odrers"):
        load(url, query="odrers")
    with pytest.raises(NightreelError, match="no rows"):
        load(url, query="select * from orders where rating > 9")
    assert load(url, query="select * from orders -- all").profile.rows == len(EVENTS)


def test_postgresql_types_that_arrow_lacks(load, postgres):
    postgres.sql(
        """
        create type step as enum ('view', 'Buy');
        create schema "My Shop";
        create table "My Shop"."Log" as select
            12345678901234567890123::numeric as user_id, 7.00::numeric as item_id,
            'Buy'::step as event, null::real as rating, date '2024-01-31' as date,
            '{"a": 1}'::jsonb as more, '10.0.0.1'::inet as address, interval '1 day' as took;
        create table stock as select 7::smallint as id, array['a', 'b'] as genres,
            true as is_new, '{"a": 1}'::jsonb as more, array[1.5] as sizes, 2::money as price;
        """
    )
    loaded = load(postgres.url, query="My Shop.Log", items="stock")
    assert loaded.events == [("12345678901234567890123", 7, None, datetime(2024, 1, 31))]
    assert loaded.profile.rows_by_kind == {"buy": 1}
    assert loaded.rows("items", "genres is_new more") == [("a|b", True, '{"a": 1}')]


@pytest.mark.parametrize(
    ("server", "variable"), [("postgres", "PGPASSWORD"), ("mariadb", "MYSQL_PWD")]
)
def test_a_password_may_come_from_the_environment(load, request, monkeypatch, server, variable):
    server, query = request.getfixturevalue(server), "select 1 as user_id, 2 as item_id"
    with pytest.raises(NightreelError) as caught:
        load(server.url.replace(PASSWORD, "wrong-secret"), query=query)
    assert "wrong-secret" not in str(caught.value)
    monkeypatch.setenv(variable, PASSWORD)
    assert load(server.url_without_password, query=query).profile.rows == 1


@pytest.mark.parametrize(
    ("url", "module", "line"),
    [
        ("postgresql://127.0.0.1/shop", "adbc_driver_postgresql", "adbc-driver-postgresql"),
        ("mysql://127.0.0.1/shop", "pymysql", "'pymysql"),
    ],
)
def test_a_missing_driver_gives_the_install_line(load, monkeypatch, url, module, line):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(NightreelError, match=f"pip install {line}"):
        load(url, query="orders")


def cut_after_the_first_rows(monkeypatch, cut):
    """Have the server drop the connection once some rows have arrived, and many have not."""
    check_rows, cuts = parse.check_rows, [cut]

    def check_and_cut(*arguments):
        while cuts:
            cuts.pop()()
        check_rows(*arguments)

    monkeypatch.setattr(parse, "check_rows", check_and_cut)


def test_a_connection_lost_during_the_read_changes_nothing(
    shop, postgres, in_postgres, monkeypatch
):
    shop.night("input.query=orders", source=in_postgres)
    before, cached = served(shop.home), set(shop.home.cache.iterdir())
    others = f"from pg_stat_activity where datname = '{postgres.name}' and pid != pg_backend_pid()"
    cut_after_the_first_rows(
        monkeypatch, lambda: postgres.sql(f"select pg_terminate_backend(pid) {others}")
    )
    many = "input.query=select orders.* from generate_series(1, 10000) cross join orders"
    with pytest.raises(NightreelError, match="could not be read"):
        shop.night(many, source=in_postgres, force=True)
    assert shop.statuses() == ["published", "failed"]
    assert (served(shop.home), set(shop.home.cache.iterdir())) == (before, cached)

    kept = [record.model_dump_json() for record in read_history(shop.home)]
    kept += [str(read(shop.home, "from runs")), shop.home.report.read_text()]
    assert not [text for text in kept if PASSWORD in text]


def test_a_mysql_connection_lost_during_the_read_is_no_short_table(load, mariadb, monkeypatch):
    def cut():
        others = f"db = '{mariadb.name}' and id != connection_id()"
        ((reader,),) = mariadb.sql(f"select id from information_schema.processlist where {others}")
        mariadb.sql(f"kill {reader}")

    monkeypatch.setattr(databases, "CURSOR_ROWS", 1000)
    cut_after_the_first_rows(monkeypatch, cut)
    many = "select seq as user_id, repeat('x', 1000) as item_id from seq_1_to_1000000"
    with pytest.raises(NightreelError, match="could not be read"):
        load(mariadb.url, query=many)


def test_the_order_of_a_querys_rows_is_no_change(load, in_sqlite):
    orders = ("user_id", "item_id")
    queries = (f"select * from orders order by {column}" for column in orders)
    assert len({load(in_sqlite, query=query).fingerprint for query in queries}) == 1
