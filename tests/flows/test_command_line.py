import csv
import io
import json
import shlex
import subprocess
import sys

import duckdb
import pytest

from tests.support.nights import column, read, write_csv
from tests.support.processes import free_port, program, without_server

NASTY = [
    "=1+1",
    "<script>alert(1)</script>",
    "[bold]x[/bold]",
    "O'Hara; drop table items; --",
    'a "b"',
]


@pytest.mark.parametrize("command", ["run", "serve", "evaluate", "tune"])
@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("nothing.csv", "nothing.csv"),
        ("demo --models bias_sdv", "Did you mean bias_svd?"),
        ("demo --set ease.regg=3", "Did you mean ease.reg?"),
        ("demo --set ease.reg=lots", "ease.reg cannot be 'lots'"),
        ("demo --set top_n", "KEY=VALUE"),
        ("demo --top-n 0", "top_n cannot be 0"),
        ("demo --config nothing.toml", "nothing.toml does not exist"),
        ("demo --set rules.deny_items=nothing.txt", "nothing.txt"),
    ],
)
def test_a_mistake_gets_one_line_before_anything_starts(
    cli, tmp_path, monkeypatch, command, mistake, message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{free_port()}/api")  # never asked
    done = cli(command, *mistake.split())
    assert (done.code, done.out, done.err.count("\n")) == (1, "", 1)
    assert message in done.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("mistake", [("--cron", "nightly"), ("--timezone", "Europe/Berlim")])
def test_a_bad_schedule_is_refused(cli, tmp_path, mistake):
    done = cli("serve", "demo", "--home", tmp_path, *mistake)
    assert (done.code, mistake[1] in done.err) == (1, True)


def test_options_beat_overrides_which_beat_the_config_file(cli, shop):
    shop.id_file("deny.txt", [1])
    config = shop.folder / "nightreel.toml"
    config.write_text('top_n = 2\nseed = 1\nmodels = ["ease"]\n[rules]\ndeny_items = "deny.txt"')
    options = ("--config", config, "--set", "seed=2", "--set", "top_n=3", "--top-n", "4")
    assert cli("run", shop.source, "--home", shop.home.root, *options).code == 0
    used = json.loads(column(shop.home, "select settings from runs")[0])
    assert (used["models"], used["seed"], used["top_n"]) == (["ease"], 2, 4)
    assert used["rules"]["deny_items"] == str(shop.folder / "deny.txt")


@pytest.mark.parametrize("has_server", [True, False])
def test_run_shows_progress_and_ends_with_what_to_try(shop, has_server):
    environment = None if has_server else without_server()
    command = [program("nightreel"), "run", shop.source, "--models", "popular"]
    done = subprocess.run(
        command, cwd=shop.folder, env=environment, capture_output=True, text=True, check=True
    )
    assert "720 ratings by 60 users" in done.stderr
    assert "Serving popular" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    suggestion = shlex.split(done.stdout.split("Try next:")[1].split("nightreel", 1)[1])
    shown = subprocess.check_output([program("nightreel"), *suggestion], cwd=shop.folder)
    assert len(shown.splitlines()) == 2 + 10


def test_light_commands_load_neither_prefect_nor_numba(demo_home):
    script = """
import sys
from nightreel.flows.cli import app
home = ["--home", sys.argv[1]]
app(["--help"])
for words in (["recommend", "1"], ["sql", "from runs"], ["status"]):
    app(words + home)
assert not {"prefect", "numba"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, demo_home.root], check=True, capture_output=True)


def test_similar_takes_an_id_or_words_of_a_title(cli, demo_home):
    ((item, title),) = read(
        demo_home, "select item_id, title from items order by users desc limit 1"
    )
    nearest = "select similar_item_id from similar_items where item_id = ? and rank <= 10"
    for name in (item, " ".join(reversed(title.upper().split()))):
        done = cli("similar", name, "--home", demo_home.root, "--format", "json")
        assert [row["similar_item_id"] for row in json.loads(done.out)] == column(
            demo_home, nearest, item
        )
    assert cli("similar", "no such film", "--home", demo_home.root).code == 1


def test_a_reason_with_no_title_is_shown_by_its_id(cli, shop):
    shop.night()
    first, *_ = json.loads(cli("recommend", 1, "--home", shop.home.root, "--format", "json").out)
    row = cli("recommend", 1, "--home", shop.home.root).out.splitlines()[2]
    assert row.split()[-2] == str(first["because_item_id"])


@pytest.mark.parametrize("hours", ["inf", "1e12"])
def test_status_takes_an_age_with_no_limit(cli, demo_home, hours):
    assert cli("status", "--home", demo_home.root, "--max-age-hours", hours).code == 0


def test_sql_cannot_change_the_warehouse(cli, demo_home):
    done = cli("sql", "drop table recommendations", "--home", demo_home.root)
    assert (done.code, "read-only" in done.err) == (1, True)


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
def test_export_round_trips_and_overwrites_only_when_told(cli, demo_home, tmp_path, suffix):
    command = ("export", "items", tmp_path / f"items.{suffix}", "--home", demo_home.root)
    assert cli(*command).code == 0
    assert duckdb.execute(f"from '{command[2]}'").fetchall() == read(demo_home, "from items")
    assert (cli(*command).code, cli(*command, "--overwrite").code) == (1, 0)


def test_titles_ids_and_paths_stay_text(cli, shop):
    folder = shop.folder / 'it\'s; [bold] {a} %s $x <script> "=q"'
    name = dict(enumerate(NASTY, 1))
    titles = [(name.get(i, i), f"{NASTY[i % 5]}\x1b[2J\x9b2J") for i in range(1, 41)]
    items = write_csv(folder / "items.csv", titles, ("item_id", "title"))
    rows = [(name.get(u, u), name.get(i, i), r, t) for u, i, r, t in shop.rows]
    home = ("--home", folder / "home")
    options = ("--models", "popular", "--top-n", "40", "--set", f"input.items={items}")
    night = cli("run", write_csv(folder / "=ratings.csv", rows), *home, *options)
    assert (night.code, "Warning" in night.err) == (0, False)
    assert all(text in night.out for text in NASTY)
    assert "\x1b" not in night.out
    assert "<script>alert" not in (folder / "home/report.html").read_text()
    for user in NASTY:
        listed = cli("recommend", user, *home, "--format", "json")
        assert (listed.err, len(json.loads(listed.out))) == ("", 28)
        assert "\x9b" not in listed.out

    as_json = json.loads(cli("sql", "from items", *home, "--format", "json").out)
    assert {(r["item_id"], r["title"]) for r in as_json} == {(str(i), t) for i, t in titles}
    cli("export", "items", folder / "out.csv", *home)
    cli("export", "items", folder / "verbatim.csv", *home, "--verbatim")
    for text in (
        cli("sql", "from items", *home, "--format", "csv").out,
        (folder / "out.csv").read_text(),
    ):
        cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
        assert "'=1+1" in cells
        assert not any(cell.startswith("=") for cell in cells)
    assert "\n=1+1," in (folder / "verbatim.csv").read_text()
