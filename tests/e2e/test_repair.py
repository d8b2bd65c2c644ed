"""`repair`: its plan, SQLite, and files of rows."""

import itertools
import json
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import pytest

from bad_disk import KILLED, BadDisk
from product import ENVIRONMENT, FAIL, INCONCLUSIVE, PASS, USAGE
from takings import IN_SQLITE, REPAIRED_WINDOWS, RIGHT, SALES, WRONG, fill, reconcile, sql
from tills import Sale, dump_of, pipeline_of, rows_of, stamp, steady_sales

COLUMNS = "window_start text, till text, n integer, total text"
VERSIONED = IN_SQLITE | {"version": "rev", "status": "state"}
APPLY = ("--sqlite", "rows.db", "--apply")
ALL_ROWS = "select * from takings order by 1, 2"


def failing(paritydrill, *arguments, **options):
    return reconcile(paritydrill, *arguments, **options).expect(FAIL).report["packet"]


def tuples(rows):
    return [tuple(row.values()) for row in rows]


def repaired_rows():
    return [(*row, 4 if row[0] in REPAIRED_WINDOWS else 3, "final") for row in tuples(RIGHT)]


@pytest.fixture
def packet(paritydrill):
    fill(paritydrill, f"{COLUMNS}, rev integer, state", (row | {"rev": 3, "state": "final"} for row in WRONG))
    return failing(paritydrill, VERSIONED)


def test_the_plan_changes_nothing(paritydrill, packet):
    before = (paritydrill.folder / "rows.db").read_bytes()
    plan = paritydrill("repair", packet, "--sqlite", "rows.db", "--json").expect(PASS).report
    assert (plan["state"], plan["version"]) == ("planned", "4")
    assert [
        (w["window_start"], w["wrong_cells"], w["rows_before"], w["rows_after"]) for w in plan["windows"]
    ] == [
        (stamp(0), 1, 2, 2),
        (stamp(1200), 2, 3, 2),
    ]
    assert [plan[f"rows_{kind}"] for kind in ("changed", "added", "removed", "version_only")] == [2, 0, 1, 2]
    assert [(row["change"], row["window_start"], row["group"]["till"]) for row in plan["rows"]] == [
        ("changed", stamp(0), "a"),
        ("changed", stamp(1200), "a"),
        ("removed", stamp(1200), "z"),
    ]
    assert {each["measure"]: [Decimal(each["before"]), Decimal(each["after"])] for each in plan["sums"]} == {
        name: [
            sum(Decimal(row[name]) for row in rows if row["window_start"] in REPAIRED_WINDOWS)
            for rows in (WRONG, RIGHT)
        ]
        for name in ("n", "total")
    }
    from_packet = paritydrill("repair", packet, "--json").expect(PASS).report
    assert (from_packet["rows"], from_packet["sums"]) == (plan["rows"], plan["sums"])
    assert "--apply" in paritydrill("repair", packet).expect(PASS).stdout
    paritydrill("repair", packet, "--postgres", "repair.sql").expect(PASS)
    assert not (paritydrill.folder / "repair.sql").exists()
    assert (paritydrill.folder / "rows.db").read_bytes() == before


def test_windows_are_repaired_once_and_recorded(paritydrill, packet):
    began = datetime.now().timestamp()
    paritydrill("repair", packet, *APPLY, "--approver", "finance's on-call").expect(PASS)
    assert sql(paritydrill, ALL_ROWS) == repaired_rows()
    ((at, *record),) = sql(paritydrill, "select * from paritydrill_restatements")
    assert began - 1 <= datetime.fromisoformat(at).timestamp() <= datetime.now().timestamp()
    report = reconcile(paritydrill, VERSIONED).expect(PASS).report
    assert "events_missing" in record.pop(4)
    assert json.loads(record.pop(3)) == REPAIRED_WINDOWS
    assert record == ["takings", "takings", "4", "finance's on-call", report["snapshot"]["sha256"], 1, 4]

    after = (paritydrill.folder / "rows.db").read_bytes()
    assert paritydrill("repair", packet, *APPLY, "--json").expect(PASS).report["state"] == "done_already"
    assert "Nothing needs" in paritydrill("repair", report["packet"], *APPLY).expect(PASS).stdout
    assert (paritydrill.folder / "rows.db").read_bytes() == after


def test_the_history_gets_the_restatement_once(paritydrill, packet):
    paritydrill("repair", packet, *APPLY, "--history", "events.jsonl").expect(USAGE)
    assert sql(paritydrill, "select max(rev) from takings") == [(3,)]
    for _ in range(2):
        paritydrill("repair", packet, *APPLY, "--history", "history.db", "--approver", "finance").expect(PASS)
    (metric,) = paritydrill("catalog", "--history", "history.db", "--json").expect(PASS).report["metrics"]
    (record,) = metric["restatements"]
    assert [record[key] for key in ("version", "since", "until", "windows", "approver")] == [
        "4",
        stamp(0),
        stamp(1800),
        2,
        "finance",
    ]
    assert "events_missing" in record["cause"]
    assert record["target"] == f"takings in {paritydrill.folder}/rows.db"


@pytest.mark.parametrize("fills", [False, True], ids=["killed", "disk full"])
@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_stopped_at_every_write_a_reader_sees_old_or_new(paritydrill_fast, tmp_path, journal, fills):
    paritydrill = paritydrill_fast
    # Wide rows, so that the repair spans several pages.
    fill(paritydrill, f"{COLUMNS}, pad default '{'x' * 1500}'", WRONG)
    sql(paritydrill, f"pragma journal_mode = {journal}")
    packet = failing(paritydrill)
    disk = BadDisk.build(tmp_path)
    original = shutil.copy(tmp_path / "rows.db", tmp_path / "original")
    old, new = (sorted(tuples(WRONG)), 0), (tuples(RIGHT), 3)
    seen = []
    for at in itertools.count(1):
        for leftover in tmp_path.glob("rows.db-*"):
            leftover.unlink()
        shutil.copy(original, tmp_path / "rows.db")
        outcome = disk.run(paritydrill, "repair", packet, *APPLY, file="rows.db", at=at, fills=fills)
        rows = [row[:4] for row in sql(paritydrill, ALL_ROWS)]
        ((records,),) = sql(paritydrill, "select count(*) from sqlite_master where name like 'paritydrill%'")
        seen.append((rows, records))
        if outcome.code == PASS:
            break
        outcome.expect(ENVIRONMENT if fills else KILLED)
        assert seen[-1] in ([old] if fills else [old, new])
    assert seen[0] == old
    assert seen[-1] == new
    assert len(seen) > 8


def test_a_repair_that_was_killed_can_be_run_again(paritydrill, packet, tmp_path):
    journal = tmp_path / "rows.db-journal"
    disk = BadDisk.build(tmp_path)
    before = (tmp_path / "rows.db").read_bytes()
    for at in itertools.count(1):
        journal.unlink(missing_ok=True)
        disk.run(paritydrill, "repair", packet, *APPLY, file="rows.db", at=at).expect(KILLED)
        if (tmp_path / "rows.db").read_bytes() != before:
            break
    assert "was killed" in reconcile(paritydrill, VERSIONED).expect(ENVIRONMENT).stderr
    paritydrill("repair", packet, *APPLY).expect(PASS)
    assert sql(paritydrill, ALL_ROWS) == repaired_rows()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("update takings set n = n + 7 where till = 'b'", "never saw"),
        ("update takings set rev = 9", "rev=9"),
        (f"insert into takings values ('{stamp(0)}', 'new', 1, '2', 3, 'final')", "till=new"),
        ("delete from takings", "no rows in these windows"),
    ],
)
def test_a_table_that_has_moved_on_needs_force(paritydrill, packet, change, message):
    sql(paritydrill, change)
    before = sql(paritydrill, ALL_ROWS)
    assert message in paritydrill("repair", packet, *APPLY).expect(USAGE).stderr
    assert sql(paritydrill, ALL_ROWS) == before
    paritydrill("repair", packet, *APPLY, "--force").expect(PASS)
    assert sql(paritydrill, "select * from takings where rev = 4 order by 1, 2") == [
        row for row in repaired_rows() if row[4] == 4
    ]


def india(time):
    return time.astimezone(timezone(timedelta(hours=5, minutes=30)))


@pytest.mark.parametrize(
    ("spell", "layout"),
    [
        (lambda time: time.strftime("%Y-%m-%d %H:%M:%S"), {}),
        (lambda time: time.strftime("%Y-%m-%dT%H:%M"), {}),
        (lambda time: time.strftime("%Y-%m-%dT%H:%M:%S.%fZ"), {}),
        (lambda time: india(time).isoformat(), {}),
        (lambda time: india(time).strftime("%Y-%m-%d %H:%M:%S"), {"zone": "Asia/Kolkata"}),
        (lambda time: int(time.timestamp()) * 1000, {}),
        (lambda time: int(time.timestamp()), {"format": "epoch_s"}),
        (lambda time: time.strftime("%d.%m.%Y %H:%M"), {"format": "%d.%m.%Y %H:%M"}),
    ],
)
def test_times_are_spelled_as_the_table_spells_them(paritydrill, spell, layout):
    def spelled(rows):
        return [row | {"window_start": spell(datetime.fromisoformat(row["window_start"]))} for row in rows]

    fill(paritydrill, "at, till, n, total", spelled(WRONG))
    packet = failing(paritydrill, IN_SQLITE | {"window_start": {"field": "at", **layout}})
    paritydrill("repair", packet, *APPLY).expect(PASS)
    assert sql(paritydrill, ALL_ROWS) == tuples(spelled(RIGHT))


def test_a_table_with_other_names_both_bounds_and_another_metric(paritydrill):
    def shared(rows, metric):
        end = {stamp(second): stamp(second + 600) for second in range(0, 2400, 600)}
        return [row | {"end": end[row["window_start"]], "metric": metric} for row in rows]

    columns = 'hour, "Till", n, "sum of money", window_end, metric, note default 0'
    fill(paritydrill, columns, shared(WRONG, "takings") + shared(WRONG, "refunds"))
    query = "select hour as window_start, till, n, [sum of money] as total from takings"
    query += " where metric = 'takings'"
    results = {"sqlite": {"file": "rows.db", "query": query}}
    packet = failing(paritydrill, results)
    assert "--column total=COLUMN" in paritydrill("repair", packet, *APPLY).expect(USAGE).stderr
    names = ("--column", "window_start=hour", "--column", "total=sum of money")
    assert paritydrill("repair", packet, *APPLY, *names, "--json").report["columns_kept"] == ["note"]
    assert sorted(row[:-1] for row in sql(paritydrill, ALL_ROWS)) == sorted(
        tuples(shared(RIGHT, "takings") + shared(WRONG, "refunds"))
    )


def test_averages_nulls_and_quotes_in_floating_point_columns(paritydrill):
    sales = steady_sales(tills=[None, "'); drop table takings; --", "007"])
    rows = [row | {"mean": float(row["total"]) / row["n"]} for row in rows_of(sales)]
    fill(paritydrill, "window_start, till, n, total real, mean real", [row | {"n": 0} for row in rows])
    metric = {"measures": {"n": "count", "total": {"sum": "amount"}, "mean": {"avg": "amount"}}}
    paritydrill("repair", failing(paritydrill, sales=sales, metric=metric), *APPLY).expect(PASS)
    reconcile(paritydrill, sales=sales, metric=metric).expect(PASS)
    assert {row[:2]: row[2:] for row in sql(paritydrill, ALL_ROWS)} == {
        (at, till): (n, float(total), pytest.approx(mean, rel=1e-13))
        for at, till, n, total, mean in tuples(rows)
    }


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("window_start, till, n, total real", "does not keep the rebuilt rows"),
        ("window_start, till, n check (n < 16), total", "CHECK constraint failed"),
    ],
)
def test_rows_that_the_table_cannot_hold_are_rolled_back(paritydrill, columns, message):
    fill(paritydrill, columns, RIGHT)
    before = sql(paritydrill, ALL_ROWS)
    packet = failing(paritydrill, sales=[*SALES, Sale("vast", 2399, Decimal("12345678901234567890.12"))])
    assert message in paritydrill("repair", packet, *APPLY).expect(USAGE).stderr
    assert sql(paritydrill, ALL_ROWS) == before


def test_a_window_that_the_snapshot_ends_in_is_left(paritydrill):
    """The table's last window is right, and has events that the snapshot lacks."""
    fill(paritydrill, COLUMNS, WRONG)
    packet = failing(paritydrill, sales=SALES[:100], flags=())
    report = paritydrill("repair", packet, *APPLY, "--all", "--json").expect(PASS).report
    assert [window["window_start"] for window in report["windows"]] == [stamp(0), stamp(600), stamp(1200)]
    assert sql(paritydrill, ALL_ROWS) == tuples(RIGHT)


def test_a_dump_that_is_cut_short_on_one_partition_repairs_no_further(paritydrill):
    sales = steady_sales(partitions=2)
    fill(paritydrill, COLUMNS, RIGHT)
    cut = [sale for sale in sales if sale.partition == 0 or sale.second < 900]
    packet = reconcile(paritydrill, sales=cut, flags=()).expect(INCONCLUSIVE).report["packet"]
    assert "Nothing can be repaired" in paritydrill("repair", packet, *APPLY).expect(INCONCLUSIVE).stdout
    assert sql(paritydrill, ALL_ROWS) == tuples(RIGHT)


@pytest.mark.parametrize("flags", [(), ("--complete",)])
def test_rows_older_than_a_short_export_stay(paritydrill, flags):
    """The export begins inside the second window, and its offsets begin at 0. The third window is wrong."""
    fill(paritydrill, COLUMNS, [*RIGHT[:4], RIGHT[4] | {"n": 1}, *RIGHT[5:]])
    packet = reconcile(paritydrill, sales=SALES[45:], flags=flags).report["packet"]
    report = paritydrill("repair", packet, *APPLY, "--force", "--json").expect(INCONCLUSIVE).report
    assert [window["window_start"] for window in report["held"]] == [stamp(0), stamp(600)]
    assert sql(paritydrill, ALL_ROWS) == tuples(RIGHT)


@pytest.mark.parametrize(("horizon", "repaired"), [({}, []), ({"horizon": "20m"}, [stamp(0)])])
def test_a_correction_that_came_after_the_export_stays(paritydrill, horizon, repaired):
    """The export ends at 00:49:47. The first window is wrong, and the third counts a later event."""
    sales = steady_sales(windows=8)
    rows = sorted(tuples(rows_of([*sales[1:], Sale("late", 1300, Decimal(5))])))
    fill(paritydrill, COLUMNS, (dict(enumerate(row)) for row in rows))
    metric = {"lateness": {"allowed": "30s", "policy": "restate", **horizon}}
    packet = reconcile(paritydrill, IN_SQLITE | {"mode": "upsert"}, sales[:150], (), metric=metric).report[
        "packet"
    ]
    report = paritydrill("repair", packet, *APPLY, "--json").expect(INCONCLUSIVE).report
    assert [window["window_start"] for window in report["windows"]] == repaired
    assert sql(paritydrill, ALL_ROWS)[1:] == rows[1:]


def test_a_figure_within_its_tolerance_stays(paritydrill):
    near = RIGHT[1] | {"total": str(Decimal(RIGHT[1]["total"]) + Decimal("0.01"))}
    fill(paritydrill, COLUMNS, [RIGHT[0] | {"n": 1}, near, *RIGHT[2:]])
    metric = {"measures": {"n": "count", "total": {"sum": "amount", "tolerance": "0.05"}}}
    paritydrill("repair", failing(paritydrill, metric=metric), *APPLY).expect(PASS)
    assert sql(paritydrill, ALL_ROWS) == tuples([RIGHT[0], near, *RIGHT[2:]])


def test_an_accepted_loss_stays_unless_all_is_asked(paritydrill):
    sales = [*SALES[:5], *SALES[6:40], SALES[5], *SALES[40:]]
    fill(paritydrill, COLUMNS, rows_of(sale for sale in SALES if sale is not SALES[5]))
    metric = {"lateness": {"allowed": "30s", "max_dropped": 1}}
    packet = reconcile(paritydrill, sales=sales, metric=metric).expect(PASS).report["packet"]
    report = paritydrill("repair", packet, *APPLY, "--json").expect(PASS).report
    assert (report["state"], report["accepted_cells"]) == ("nothing_to_do", 1)
    strict = ("--set", "contract.metrics.0.lateness.max_dropped=0")
    assert paritydrill("repair", packet, *strict, "--json").report["state"] == "planned"
    report = paritydrill("repair", packet, *APPLY, "--all", "--until", stamp(1200), "--json").report
    assert [window["window_start"] for window in report["windows"]] == [stamp(0), stamp(600)]
    assert sql(paritydrill, ALL_ROWS) == tuples(RIGHT)


def test_a_rebuilt_range_keeps_one_version(paritydrill, packet):
    results = VERSIONED | {"rebuilt": [{"since": stamp(0), "until": stamp(1200)}]}
    paritydrill("repair", failing(paritydrill, results), *APPLY, "--version", 20).expect(PASS)
    assert [row[4] for row in sql(paritydrill, ALL_ROWS)] == [20] * 6 + [3] * 2
    reconcile(paritydrill, results).expect(PASS)


def test_a_version_that_is_a_time(paritydrill):
    fill(paritydrill, f"{COLUMNS}, updated", (row | {"updated": "2026-05-05 08:00:00.250"} for row in WRONG))
    packet = failing(paritydrill, IN_SQLITE | {"version": "updated"})
    paritydrill("repair", packet, *APPLY).expect(PASS)
    assert sql(paritydrill, "select max(updated) from takings") == [("2026-05-05 08:00:01.000",)]


def test_a_file_of_rows_settles_the_packet(paritydrill, packet):
    arguments = ("repair", packet, "--rows", "fix.jsonl", "--apply", "--approver", "finance", "--json")
    assert paritydrill(*arguments).expect(PASS).report["state"] == "applied"
    rows = [json.loads(line) for line in (paritydrill.folder / "fix.jsonl").read_text().splitlines()]
    assert rows == [
        row | {"rev": 4, "state": "final"} for row in RIGHT if row["window_start"] in REPAIRED_WINDOWS
    ]
    record = (paritydrill.folder / "fix.jsonl.restatement.json").read_text()
    assert (json.loads(record)["windows"], json.loads(record)["approver"]) == (REPAIRED_WINDOWS, "finance")
    old = [row | {"rev": 3, "state": "final"} for row in WRONG if row not in RIGHT]
    assert sorted(json.loads(record)["replaced"], key=str) == sorted(old[:-1], key=str)
    assert json.loads(record)["removed"] == old[-1:]
    assert paritydrill(*arguments).expect(PASS).report["state"] == "done_already"
    assert (paritydrill.folder / "fix.jsonl.restatement.json").read_text() == record
    kept = [
        row | {"rev": 3, "state": "final"} for row in WRONG if row["window_start"] not in REPAIRED_WINDOWS
    ]
    paritydrill.judge("check", packet, "--results", paritydrill.write("now.jsonl", kept + rows)).expect(PASS)


def test_a_file_of_rows_that_fails_leaves_neither_file(paritydrill_fast, packet, tmp_path):
    arguments = ("repair", packet, "--rows", "fix.jsonl", "--apply")
    disk = BadDisk.build(tmp_path)
    for at in itertools.count(1):
        outcome = disk.run(paritydrill_fast, *arguments, "--history", "h.db", file="h.db", at=at, fills=True)
        if outcome.code == PASS:
            break
        outcome.expect(ENVIRONMENT)
        assert not list(tmp_path.glob("fix.jsonl*"))
        (tmp_path / "h.db").unlink()
    assert at > 1
    # Near the limit on the length of a name, the record cannot be written, and then nor can the rows.
    for length in range(220, 256, 3):
        name = "r" * length
        done = paritydrill_fast("repair", packet, "--rows", name, "--apply").code == PASS
        assert len(list(tmp_path.glob("rrr*"))) == (2 if done else 0)
        for file in tmp_path.glob("rrr*"):
            file.unlink()
    assert not done

    (tmp_path / "fix.jsonl").unlink()
    record = (tmp_path / "fix.jsonl.restatement.json").read_text()
    assert "not this repair's" in paritydrill_fast(*arguments, "--version", 9).expect(USAGE).stderr
    assert [file.read_text() for file in tmp_path.glob("fix.jsonl*")] == [record]


def test_the_rows_settle_a_drill(paritydrill):
    drill = paritydrill.judge(
        "run", "duplicate-burst", "--set", "pipeline.defect=no_dedup", "--set", "traffic.events=400"
    )
    packet = drill.expect(FAIL).report["packet"]
    paritydrill("repair", packet, "--rows", "fix.jsonl", "--apply").expect(PASS)
    paritydrill.judge("check", packet, "--results", "fix.jsonl", "--append").expect(PASS)


def test_several_wrong_metrics_are_taken_one_at_a_time(paritydrill):
    fill(paritydrill, COLUMNS, WRONG)
    contract = pipeline_of()["contract"]
    contract["metrics"].append(contract["metrics"][0] | {"name": "again"})
    pipeline = {"contract": contract, "results": {"takings": dict(IN_SQLITE), "again": dict(IN_SQLITE)}}
    events = paritydrill.write("events.jsonl", dump_of(SALES))
    outcome = paritydrill.judge(
        "reconcile", paritydrill.write("two.yaml", json.dumps(pipeline)), "--events", events
    )
    packet = outcome.expect(FAIL).report["packet"]
    assert "--metric: takings, again" in paritydrill("repair", packet).expect(USAGE).stderr
    assert paritydrill("repair", packet, "--metric", "again", "--json").report["table_name"] == "again"


def test_a_partial_snapshot_is_no_ground(paritydrill, packet):
    sampled = reconcile(paritydrill, VERSIONED, flags=("--complete", "--sample", "90%")).report["packet"]
    assert "only a sample" in paritydrill("repair", sampled, *APPLY).expect(USAGE).stderr
    with closing(sqlite3.connect(packet)) as database, database:
        database.execute("delete from seal")
    assert "incomplete" in paritydrill("repair", packet, *APPLY).expect(USAGE).stderr


def test_bad_usage_is_named_and_loses_nothing(paritydrill, packet):
    before = (paritydrill.folder / "rows.db").read_bytes()
    for arguments, message in [
        ("--apply", "--apply needs one of"),
        ("--sqlite rows.db --rows x --apply", "only one of"),
        ("--sqlite absent.db --apply", "no such file"),
        ("--sqlite events.jsonl --apply", "not a database"),
        ("--sqlite rows.db --table other --apply", "has no table other"),
        ("--sqlite rows.db --column totl=x --apply", "NAME one of window_start"),
        ("--sqlite rows.db --column total= --apply", "needs every group and measure"),
        ("--sqlite rows.db --column total=n --apply", "two fields"),
        ("--sqlite rows.db --time-format epoch_s --apply", "not a time in the format epoch_s"),
        ("--sqlite rows.db --version 3 --apply", "must be later"),
        ("--rows x --time-format %F --apply", "would read as another"),
        ("--rows x.csv --apply", "JSON Lines"),
        ("--rows rows.db --apply --force", "exists, and is not this repair's"),
        ("--postgres postgresql://localhost/db --apply", "name of a file"),
    ]:
        assert message in paritydrill("repair", packet, *arguments.split()).expect(USAGE).stderr
    assert (paritydrill.folder / "rows.db").read_bytes() == before
    assert not list(paritydrill.folder.glob("absent*"))
