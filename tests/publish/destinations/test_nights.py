"""Real nights and rollbacks, with `publish.to`."""

from contextlib import chdir
from itertools import product

import pytest
from prefect.client.orchestration import get_client
from prefect.client.schemas import filters
from prefect.logging.handlers import APILogWorker

from nightreel.tasks.config.loading import load_settings
from nightreel.warehouse.errors import NightreelError
from nightreel.warehouse.history import read_history
from nightreel.warehouse.records import now
from tests.support.docs import blocks, page
from tests.support.nights import DAY, START, read, write_csv
from tests.support.servers import PASSWORD


def open_folder(parent):
    """A connection to `parent/lists`, made by the manual's example."""
    (example,), names = blocks("py", page("publishing.md")), {}
    with chdir(parent):
        exec(example, names)
    return names["con"]


def delivered(postgres):
    return postgres.sql("select run_id from nightreel.publication")[0][0]


def test_both_destinations_answer_as_the_warehouse_does_and_the_rules_hold(shop, postgres):
    dbapi = pytest.importorskip("adbc_driver_postgresql.dbapi")
    items = [(item, f"Thing {item}", item % 5, item) for item in range(1, 41)]
    users = [(user, user % 5) for user in range(1, 62)]  # the last has no events
    rules = [
        f"input.items={write_csv(shop.folder / 'i.csv', items, ('id', 'title', 'ban', 'price'))}",
        f"input.users={write_csv(shop.folder / 'u.csv', users, ('user_id', 'region'))}",
        "rules.where=item.price > 4 and item.ban is distinct from user.region",
        "shelves.cheap.where=item.price <= 20",
        "shelves.cheap.top_n=4",
    ]
    shop.night(*rules, f"publish.to={postgres.url}")
    assert shop.night(*rules, f"publish.to={shop.folder / 'lists'}").status == "unchanged"

    folder = open_folder(shop.folder)
    with dbapi.connect(postgres.url) as con, con.cursor() as cursor:
        for user, shelf in product((1, 2, "'7'", 61, 999, "'ann'"), ("null", "'cheap'")):
            call = f"recommend({user}, shelf := {shelf})"
            expected = read(shop.home, f"from {call}")
            assert len(expected) == (10 if shelf == "null" else 4), call
            assert cursor.execute(f"select * from nightreel.{call}").fetchall() == expected, call
            assert folder.execute(f"from {call}").fetchall() == expected, call
            for user_id, _, item, *_ in expected:
                assert 4 < item <= (40 if shelf == "null" else 20)
                assert user_id in (None, 999) or item % 5 != user_id % 5


def test_a_failed_delivery_is_made_up_for_and_leaves_no_secret(shop, postgres, cli):
    started, right = now(), f"publish.to={postgres.url}"
    wrong = right.replace(PASSWORD, f"not-{PASSWORD}")
    first = shop.night(right)
    shop.write([*shop.rows, (1, 2, 5, START + 100 * DAY)])
    for _ in range(2):
        with pytest.raises(NightreelError, match="password authentication failed"):
            shop.night(wrong)
        status = cli("status", "--home", shop.home.root)
        assert (status.code, status.err.count("Problem")) == (1, 1)
        assert "delivery to postgresql://" in " ".join(status.err.split())
        assert delivered(postgres) == first.run_id
    shop.night(right)
    assert shop.statuses() == ["published", "published", "failed", "unchanged"]
    assert delivered(postgres) == read_history(shop.home)[1].run_id
    assert cli("status", "--home", shop.home.root).code == 0

    stored = [path.read_bytes() for path in shop.home.root.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in content for content in stored)
    assert PASSWORD not in str(read(shop.home, "from runs"))
    in_prefect = stored_by_prefect(since=started, naming=postgres.name)
    assert "password authentication failed" in in_prefect
    assert PASSWORD not in in_prefect


def stored_by_prefect(since, naming):
    """The flow runs whose parameters hold `naming`, with their task runs and logs, as text."""
    APILogWorker.drain_all()
    with get_client(sync_client=True) as client:
        recent = filters.FlowRunFilter(start_time={"after_": since})
        runs = client.read_flow_runs(flow_run_filter=recent)
        runs = [run for run in runs if naming in str(run.parameters)]
        ids = {"any_": [run.id for run in runs]}
        tasks = client.read_task_runs(flow_run_filter=filters.FlowRunFilter(id=ids))
        logs = client.read_logs(filters.LogFilter(flow_run_id=ids))
    return "".join(found.model_dump_json() for found in (*runs, *tasks, *logs))


def test_erasure_and_rollback_reach_the_destination(shop, postgres, cli, monkeypatch):
    settings = (f"publish.to={postgres.url}", "shelves.more.top_n=3")
    first = shop.night(*settings)
    shop.write([row for row in shop.rows if row[0] != 7])
    shop.night(*settings)
    mentions = "".join(
        f"select 1 from nightreel.{table} where user_id = 7;"
        for table in ("recommendations", "shelves", "known_users")
    )
    assert postgres.sql(mentions) == []

    # The history has the destination, but not its password.
    monkeypatch.delenv("PGPASSWORD", raising=False)
    failed = cli("rollback", "--home", shop.home.root)
    assert failed.code == 1
    assert f"rollback --to {first.run_id}" in " ".join(failed.err.split())
    assert cli("status", "--home", shop.home.root).code == 1
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert cli("rollback", "--to", first.run_id, "--home", shop.home.root).code == 0
    assert postgres.sql("select distinct run_id from nightreel.recommend(1)") == [(first.run_id,)]
    assert cli("status", "--home", shop.home.root).code == 0
    assert postgres.sql(mentions) == []


def test_a_night_killed_after_the_swap_still_owes_its_delivery(shop, cli):
    night = shop.night(f"publish.to={shop.folder / 'lists'}")
    night.delivery.is_done = False  # as in the record that is written before the swap
    (shop.home.history / f"{night.run_id}.json").write_text(night.model_dump_json())
    with shop.home.lock():
        assert cli("status", "--home", shop.home.root).code == 0, "it may still be delivering"
    assert "did not finish" in " ".join(cli("status", "--home", shop.home.root).err.split())
    assert "publish.to no longer names" in shop.night().warnings[0]
    assert cli("status", "--home", shop.home.root).code == 0


@pytest.mark.parametrize("folder", ["home/work/lists", "exports/lists"])
def test_a_folder_that_nights_read_or_clear_is_refused(shop, folder):
    source = write_csv(shop.folder / "exports/a.csv", shop.rows).parent
    with pytest.raises(NightreelError, match=r"publish\.to"):
        shop.night(f"publish.to={shop.folder / folder}", source=source)


@pytest.mark.parametrize("key", ["publish.to", "input.items", "input.users"])
def test_the_stored_settings_hold_no_secret(key):
    stored = load_settings(overrides=[f"{key}=s3://key:hunter2@bucket/x"]).model_dump_json()
    assert "s3://key@bucket/x" in stored


@pytest.mark.parametrize(
    "to", ["mysql://u:pw@db/x", "postgresql:/u:pw@db/x", "u:pw@db/x", "host=db password=pw"]
)
def test_an_address_is_never_taken_for_a_folder(to):
    with pytest.raises(NightreelError, match="takes a postgresql:// URL") as refusal:
        load_settings(overrides=[f"publish.to={to}"])
    assert "pw" not in str(refusal.value)
