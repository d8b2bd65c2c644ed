"""`repair` of a query's rows: to a file, to SQLite and to PostgreSQL."""

import json
import re
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing
from datetime import datetime

import pytest

import servers
from auctions import START_MS, make_bids, reconcile
from product import FAIL, INCONCLUSIVE, PASS, USAGE

BIDS = make_bids(1, 12)
BIDS[3]["bidder"] = BIDS[4]["bidder"] = None
BIDS[5]["bidder"] = "o'; drop table m; --"
KEYED = {"sql": 'select bidder, bid_id, price, "at" as seen from bids', "key": ["bidder", "bid_id"]}
RIGHT = [
    {"bidder": bid["bidder"], "bid_id": bid["bid_id"], "price": float(bid["price"]), "seen": bid["at"]}
    for bid in BIDS
]
# One altered, one repeated, one missing and one that should not be there. b-4 shares a null with b-3.
WRONG = [
    *RIGHT[:3],
    RIGHT[3] | {"price": 1.5},
    RIGHT[4],
    *RIGHT[6:],
    RIGHT[7],
    {"bidder": "p-1", "bid_id": "extra", "price": 2.0, "seen": START_MS},
]
MULTISET = {"sql": "select case when price > 50 then 'high' end as band from bids"}
BANDS = [{"band": "high" if float(bid["price"]) > 50 else None} for bid in BIDS]
CASES = {
    "keyed": (KEYED, "bidder text, bid_id text, price numeric, seen bigint", RIGHT, WRONG),
    "multiset": (
        MULTISET,
        "band text",
        BANDS,
        [row for row in BANDS if row["band"] is None] + [{"band": "high"}, {"band": None}, {"band": None}],
    ),
}


def bag(rows):
    return Counter(json.dumps(row, sort_keys=True) for row in rows)


def failed_packet(paritydrill, metric, rows, *flags):
    return reconcile(paritydrill, metric, BIDS, rows, *flags).expect(FAIL).report["packet"]


class Sqlite:
    def __init__(self, paritydrill):
        self.paritydrill = paritydrill

    def __call__(self, statement):
        with closing(sqlite3.connect(self.paritydrill.folder / "r.db")) as database, database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(statement)]

    def rows(self, columns):
        return self(f"select {columns} from m")

    def repair(self, *arguments):
        outcome = self.paritydrill("repair", *arguments, "--sqlite", "r.db", "--apply")
        return outcome.code == PASS, outcome.stderr


class Postgres:
    def __init__(self, paritydrill, command):
        self.paritydrill, self.command = paritydrill, command
        self("drop schema public cascade; create schema public")

    def __call__(self, statement):
        return subprocess.run(
            [*self.command, "-Atc", statement], capture_output=True, text=True, check=True
        ).stdout

    def rows(self, columns):
        return json.loads(self(f"select json_agg(t) from (select {columns} from m) as t"))

    def repair(self, *arguments):
        script = self.paritydrill.folder / "script.sql"
        script.unlink(missing_ok=True)
        self.paritydrill("repair", *arguments, "--postgres", script, "--apply").expect(PASS)
        done = subprocess.run([*self.command, "-f", script], capture_output=True, text=True)
        return done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def server():
    with servers.postgres() as command:
        yield command


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, paritydrill):
    if request.param == "sqlite":
        return Sqlite(paritydrill)
    return Postgres(paritydrill, request.getfixturevalue("server"))


def literal(value):
    return "null" if value is None else "'" + str(value).replace("'", "''") + "'"


def fill(database, columns, rows):
    database(f"create table m ({columns}, note text)")
    values = ", ".join(f"({', '.join(map(literal, [*row.values(), n]))})" for n, row in enumerate(rows))
    database(f"insert into m values {values}")


@pytest.mark.parametrize("case", CASES)
def test_a_table_is_repaired_once_and_the_repair_undone(paritydrill, database, case):
    metric, columns, right, wrong = CASES[case]
    fill(database, columns, wrong)
    before = bag(database.rows("*"))
    packet = failed_packet(paritydrill, metric, wrong, "--complete")
    for _ in range(2):
        is_done, message = database.repair(packet)
        assert is_done, message
        assert bag(database.rows(", ".join(right[0]))) == bag(right)
    assert "1" in str(database("select count(*) as n from paritydrill_repairs"))
    if case == "keyed":
        assert {"bid_id": "b-3", "note": "3"} in database.rows("bid_id, note")
        # A row of another key may change without standing in the undo's way.
        database("update m set note = 'x' where bid_id = 'b-4'")
    is_done, message = database.repair("--undo", "last")
    assert is_done, message
    database("update m set note = '4' where note = 'x'")
    assert bag(database.rows("*")) == before


@pytest.mark.parametrize(
    ("case", "change"),
    [
        ("keyed", "update m set price = 77 where bid_id = 'b-3'"),
        ("multiset", "insert into m values (null, 'later')"),
    ],
)
def test_a_row_that_the_packet_never_saw_stops_the_repair(paritydrill, database, case, change):
    metric, columns, _, wrong = CASES[case]
    fill(database, columns, wrong)
    packet = failed_packet(paritydrill, metric, wrong, "--complete")
    database(change)
    before = bag(database.rows("*"))
    is_done, message = database.repair(packet)
    assert not is_done
    assert "never saw" in message
    assert bag(database.rows("*")) == before


def test_an_undo_keeps_a_later_change(paritydrill, database):
    fill(database, CASES["keyed"][1], WRONG)
    assert database.repair(failed_packet(paritydrill, KEYED, WRONG, "--complete"))[0]
    database("update m set note = 'later' where bid_id = 'b-3'")
    is_done, message = database.repair("--undo", "last")
    assert not is_done
    assert "have changed since" in message


@pytest.mark.parametrize("case", CASES)
def test_the_file_of_rows_and_its_record_make_the_right_rows(paritydrill, case):
    metric, _, right, wrong = CASES[case]
    packet = failed_packet(paritydrill, metric, wrong, "--complete")
    paritydrill("repair", packet, "--rows", "new.jsonl", "--apply").expect(PASS)
    new = [json.loads(line) for line in (paritydrill.folder / "new.jsonl").read_text().splitlines()]
    record = json.loads((paritydrill.folder / "new.jsonl.restatement.json").read_text())
    old = [
        row | ({"price": float(row["price"])} if case == "keyed" else {})
        for row in record["replaced"] + record["removed"]
    ]
    assert bag(wrong) - bag(old) + bag(new) == bag(right)
    assert record["rows_written"] == len(new)
    paritydrill.write("fixed.jsonl", right)
    paritydrill.judge("check", packet, "--results", "fixed.jsonl").expect(PASS)
    paritydrill.write("fixed.jsonl", [*right, wrong[-1]])
    paritydrill.judge("check", packet, "--results", "fixed.jsonl").expect(FAIL)


def test_rows_that_later_events_could_have_made_are_left(paritydrill):
    plan = (
        paritydrill("repair", failed_packet(paritydrill, KEYED, WRONG), "--json").expect(INCONCLUSIVE).report
    )
    assert [(row["change"], row["group"]["bid_id"]) for row in plan["rows"]] == [("removed", "b-7")]
    assert [held["wrong_cells"] for held in plan["held"]] == [3]

    later = RIGHT[0] | {"bid_id": "later", "seen": START_MS + 3_600_000}
    packet = failed_packet(paritydrill, KEYED | {"time": "seen"}, [*RIGHT, later], "--complete")
    plan = paritydrill("repair", packet, "--json").expect(INCONCLUSIVE).report
    assert plan["rows"] == []
    assert "reaches further" in plan["held"][0]["reason"]


def test_a_list_is_never_written(paritydrill):
    metric = {"sql": "select bid_id, [price] as prices from bids", "key": ["bid_id"]}
    packet = failed_packet(paritydrill, metric, [{"bid_id": "b-0", "prices": [1]}], "--complete")
    assert "prices is a list" in paritydrill("repair", packet).expect(USAGE).stderr


def test_the_history_has_the_failure_the_repair_and_its_undo(paritydrill):
    database = Sqlite(paritydrill)
    fill(database, CASES["keyed"][1], WRONG)
    history = ["--history", "history.db"]
    packet = failed_packet(paritydrill, KEYED, WRONG, "--complete", *history)
    assert re.search(r"last_verdict +fail", paritydrill("catalog", *history).stdout)
    assert database.repair(packet, *history)[0]

    table = {"sqlite": {"file": "r.db", "query": "select * from m"}}
    paritydrill.write(
        "polled.yaml", {"pipeline": "polled", "contract": "contract.yaml", "results": {"m": table}}
    )
    events = ["--events", "auctions=auctions.jsonl", "--events", "bids=bids.jsonl"]
    paritydrill.judge("reconcile", "polled.yaml", *events).expect(PASS)
    assert database.repair("--undo", "last", *history)[0]
    assert (
        paritydrill.judge("reconcile", "polled.yaml", *events).expect(FAIL).report["cells"]["mismatched"] == 4
    )
    with closing(sqlite3.connect(paritydrill.folder / "history.db")) as stored:
        assert stored.execute("select cause = 'undo' from restatements order by id").fetchall() == [
            (0,),
            (1,),
        ]


def test_times_booleans_and_versions_are_written_as_the_table_has_them(paritydrill, database):
    metric = {
        "sql": "select \"at\" as seen, price > 0 as is_paid from bids where bid_id in ('b-0', 'b-1', 'b-2')",
        "key": ["seen"],
    }
    rows = [
        {"seen": "2026-05-04T00:00:00Z", "is_paid": 1, "rev": 3},
        {"seen": "2026-05-04T00:00:00.200Z", "is_paid": 0, "rev": 5},
    ]
    fill(database, "seen timestamptz, is_paid boolean, rev int", rows)
    layout = {"mode": "upsert", "version": "rev"}
    report = reconcile(paritydrill, metric, BIDS, rows, "--complete", layout=layout).expect(FAIL).report
    is_done, message = database.repair(report["packet"])
    assert is_done, message
    stored = database.rows("seen, is_paid, rev")
    assert sorted(
        (datetime.fromisoformat(row["seen"]).microsecond, row["is_paid"], row["rev"]) for row in stored
    ) == [(0, 1, 3), (200_000, 1, 6), (400_000, 1, 6)]
