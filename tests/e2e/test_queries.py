"""SQL and commands as the truth: tables, rows, coverage, errors, and what a packet keeps."""

import json
import sys
from pathlib import Path

import duckdb
import pytest

from auctions import MAP, SESSIONS, START_MS, TOTAL, make_bids, named_events, reconcile
from product import ENVIRONMENT, FAIL, INCONCLUSIVE, PASS, USAGE

BIDS = make_bids(1, 400)
ROWS = MAP.run([], BIDS)
EVENT = {
    "id": "e-1",
    "ts": "2026-05-04T10:00:00.250Z",
    "shop": {"city": "Oslo"},
    "amount": "12345678901234567890.12",
}
FIELDS = {"shop.city": "string", "amount": "decimal", "lines[].sku": "string", "lines[].qty": "integer"}


def write_contract(paritydrill, metric):
    paritydrill.write(
        "contract.yaml",
        {"events": {"id": "id", "time": "ts", "fields": FIELDS}, "metrics": [{"name": "m"} | metric]},
    )


def judge(paritydrill, metric, events, rows, layout=None, flags=()):
    write_contract(paritydrill, metric)
    paritydrill.write("pipeline.yaml", {"contract": "contract.yaml", "results": {"m": layout or {}}})
    paritydrill.write("events.jsonl", events)
    paritydrill.write("rows.txt", rows)
    return paritydrill.judge(
        "reconcile", "pipeline.yaml", "--events", "events.jsonl", "--results", "rows.txt", *flags
    )


def holes(outcome):
    return [hole["reason"] for hole in outcome.report["coverage"][0]["holes"]]


def record(offset, value, key=None):
    return {
        "topic": "t",
        "partition": 0,
        "offset": offset,
        "ts": START_MS,
        "key": key,
        "payload": value and json.dumps(value),
    }


def test_a_table_has_structs_lists_exact_decimals_and_the_records_place(paritydrill):
    hostile = "'); drop table events; --\n.shell touch pwned\n"
    events = [
        EVENT | {"lines": [{"sku": hostile, "qty": 2}, {"sku": None, "qty": "3"}]},
        EVENT | {"id": "e-2", "lines": [{"qty": "x"}]},
    ]
    sql = """select id, ts, shop.city as city, amount + 1 as more, line.sku as sku, line.qty * 2 as twice,
             _offset as at_line from events, unnest(lines) u(line)"""
    write_contract(paritydrill, {"sql": sql, "key": ["id", "twice"]})
    outcome = paritydrill(
        "batch", "contract.yaml", "--events", paritydrill.write("events.jsonl", events)
    ).expect(PASS)
    same = {
        "ts": "2026-05-04T10:00:00.250Z",
        "city": "Oslo",
        "more": "12345678901234567891.12",
        "at_line": "1",
    }
    assert [(row["window_start"], row["group"], row["values"]) for row in outcome.lines] == [
        (None, {"id": "e-1", "twice": "4"}, same | {"sku": hostile}),
        (None, {"id": "e-1", "twice": "6"}, same | {"sku": None}),
    ]
    assert "1 are malformed" in outcome.stderr


def test_select_star_compares_whole_records_however_they_are_written(paritydrill):
    events = [EVENT | {"amount": 180, "lines": [{"sku": "a", "qty": 2, "note": "x"}]}]
    row = {
        "ID": "e-1",
        "ts": 1777888800250,
        "Shop": {"city": "Oslo", "zip": 1},
        "amount": "1.8E+2",
        "lines": [{"QTY": 2.0, "sku": "a"}],
    }
    metric = {"sql": "select * from events", "key": ["id"]}
    judge(paritydrill, metric, events, [row]).expect(PASS)
    [finding] = (
        judge(paritydrill, metric, events, [row | {"lines": [{"sku": "a", "qty": 3}]}])
        .expect(FAIL)
        .report["findings"]
    )
    assert (finding["cause"], finding["window_start"], finding["group"]) == (
        "value_altered",
        None,
        {"id": "e-1"},
    )
    assert (finding["expected"]["lines"], finding["observed"]["lines"]) == (
        '[{"sku":"a","qty":"2"}]',
        '[{"sku":"a","qty":"3"}]',
    )


ONE = {"sql": "select id, 2.5 as n from events", "key": ["id"]}
TWINS = {"sql": "select 'a' as name, 0.1::double + 0.2::double as n from events, range(2)"}
A, B = {"id": "e-1", "n": 2.5}, {"id": "e-1", "n": 9}


@pytest.mark.parametrize(
    ("metric", "layout", "rows", "code"),
    [
        (ONE, {"mode": "append"}, [A, A], FAIL),
        (ONE, {"mode": "append", "delivery": "at_least_once"}, [A, A], PASS),
        (ONE, {"mode": "append", "delivery": "at_least_once"}, [B, A], FAIL),
        (ONE, {"mode": "upsert"}, [B, A], PASS),
        (
            ONE,
            {"mode": "upsert"},
            [record(0, A, "k"), record(1, A | {"id": "x"}, "x"), record(2, None, "x")],
            PASS,
        ),
        (ONE, {"mode": "upsert"}, [record(0, A, "k"), record(1, None, "k")], FAIL),
        (ONE, {"mode": "upsert", "version": "v"}, [A | {"v": 2}, B | {"v": 1}], PASS),
        (ONE, {}, [A, A], USAGE),
        (ONE, {}, "id,n\ne-1,2.5\ne-1,2.5\n", FAIL),
        (ONE, {}, "ID;N\ne-1;2,5\n", PASS),
        (
            ONE,
            {"mode": "changelog"},
            [{"op": "c", "after": B}, {"op": "c", "after": A}, {"op": "d", "before": B}],
            PASS,
        ),
        (ONE, {"mode": "changelog"}, [{"op": "c", "after": B}, {"op": "c", "after": A}], FAIL),
        (ONE, {"columns": {"n": "total.value"}}, [{"id": "e-1", "total": {"value": 2.5}}], PASS),
        (ONE, {}, [{"id": "e-1", "total": 2.5}], USAGE),
        (ONE | {"ignore": "n"}, {}, [B], PASS),
        (ONE, {}, [A | {"n": 2.504}], FAIL),
        (ONE | {"tolerance": {"n": 0.01}}, {}, [A | {"n": 2.504}], PASS),
        (TWINS, {}, [{"name": "a", "n": 0.3}] * 2, PASS),
        (TWINS, {}, [{"name": "a", "n": 0.3}] * 3, FAIL),
        (TWINS, {}, [{"name": "a", "n": 0.3}, {"name": "a", "n": 0.31}], FAIL),
        (TWINS, {"mode": "upsert"}, [{"name": "a", "n": 0.3}], USAGE),
    ],
)
def test_rows_are_folded_and_compared_by_their_layout(paritydrill_fast, metric, layout, rows, code):
    judge(paritydrill_fast, metric, [EVENT], rows, layout, ["--complete"]).expect(code)


@pytest.mark.parametrize("time", ["ends", "ends + interval 1 second"])
def test_a_row_is_open_until_every_partition_has_passed_its_time(paritydrill_fast, time):
    metric = SESSIONS.metric | {"time": time}
    rows = SESSIONS.run([], make_bids(1, 500))
    report = reconcile(paritydrill_fast, metric, BIDS, rows).report
    assert report["cells"]["mismatched"] == 0
    assert report["cells"]["open"] > 0
    assert (
        reconcile(paritydrill_fast, metric, BIDS, rows, "--complete").expect(FAIL).report["cells"]["open"]
        == 0
    )


def test_since_selects_rows_by_their_time(paritydrill_fast):
    metric = {"sql": 'select bid_id, "at" from bids', "key": ["bid_id"], "time": "at"}
    reconcile(paritydrill_fast, metric, BIDS, BIDS[:5] + BIDS[6:]).expect(FAIL)
    reconcile(paritydrill_fast, metric, BIDS, BIDS[:5] + BIDS[6:], "--since", "2026-05-04T00:00:02Z").expect(
        PASS
    )


def test_a_dump_that_begins_late_proves_a_missing_row_but_not_a_total(paritydrill_fast):
    total = reconcile(
        paritydrill_fast, TOTAL.metric, BIDS[100:], TOTAL.run([], BIDS), first_offset=25
    ).expect(INCONCLUSIVE)
    assert holes(total) == ["input_starts"]
    reconcile(paritydrill_fast, MAP.metric, BIDS[100:], ROWS, first_offset=25).expect(INCONCLUSIVE)
    report = (
        reconcile(paritydrill_fast, MAP.metric, BIDS[100:], ROWS[:200] + ROWS[201:], first_offset=25)
        .expect(FAIL)
        .report
    )
    assert named_events(report) == {ROWS[200]["bid_id"]}


def test_results_that_begin_late_prove_no_missing_row(paritydrill_fast):
    rows = [record(offset, row) for offset, row in enumerate(ROWS)]
    assert holes(reconcile(paritydrill_fast, MAP.metric, BIDS, rows[9:]).expect(INCONCLUSIVE)) == [
        "results_start"
    ]


def test_an_empty_input_proves_nothing(paritydrill_fast):
    assert holes(reconcile(paritydrill_fast, MAP.metric, [], ROWS).expect(INCONCLUSIVE)) == ["no_events"]


def test_a_tie_that_the_query_leaves_open_is_no_failure(paritydrill_fast):
    events = [EVENT | {"id": name} for name in "abc"]
    sql = "select first(id) as id from events"
    assert (
        "another order"
        in judge(paritydrill_fast, {"sql": sql}, events, [{"id": "b"}]).expect(INCONCLUSIVE).report["summary"]
    )
    judge(
        paritydrill_fast,
        {"sql": "select first(id order by _arrival) as id from events"},
        events,
        [{"id": "b"}],
    ).expect(FAIL)


@pytest.mark.parametrize(
    ("lines", "place", "words"),
    [
        (["sql: |", "  select id,", "    amont from events"], "contract.yaml:6", "amont"),
        (["sql: |", "  select id", "  from events where )"], "contract.yaml:6", "syntax error"),
        (["sql: drop table events"], "contract.yaml:4", "one SELECT"),
        (["sql: select 1; select 2"], "contract.yaml:4", "one SELECT"),
        (["sql: select * from read_csv('../contract.yaml')"], "contract.yaml:4", "disabled"),
        (["sql: select id from events", "key: [name]"], "contract.yaml:4", "not one of the columns: id"),
        (["sql: select id from events", "time: soon"], "contract.yaml:4", "soon"),
        (["sql: {file: q.sql}"], "q.sql:2", "nowhere"),
    ],
)
def test_validate_gives_the_line_of_a_bad_query(paritydrill_fast, lines, place, words):
    paritydrill_fast.write("q.sql", "\ufeffselect id\r\nfrom nowhere;\r\n".encode("utf-16-le"))
    paritydrill_fast.write(
        "contract.yaml",
        "events: {id: id, time: ts}\nmetrics:\n  - name: m\n" + "".join(f"    {line}\n" for line in lines),
    )
    message = paritydrill_fast("validate", "contract.yaml").expect(USAGE).stderr
    assert f"{place}:" in message
    assert words in message


def test_a_key_must_identify_a_row(paritydrill):
    assert "2 rows have the key" in judge(paritydrill, ONE, [EVENT, EVENT], [A]).expect(USAGE).stderr


def test_a_query_is_stopped_at_its_deadline_and_leaves_no_file(paritydrill):
    write_contract(
        paritydrill, {"sql": "select sum(range) as n from events, range(1000000000000)", "timeout": "2s"}
    )
    scratch = paritydrill.write("tmp/events.jsonl", [EVENT]).parent
    outcome = paritydrill(
        "batch", "contract.yaml", "--events", "tmp/events.jsonl", env={"TMPDIR": str(scratch)}
    )
    assert "did not finish in 2s" in outcome.expect(ENVIRONMENT).stderr
    assert [path.name for path in scratch.iterdir()] == ["events.jsonl"]


def without_duckdb(paritydrill):
    wheel = paritydrill.write("wheel.zip", "not the wheel")
    return {
        "PATH": "/nowhere",
        "PARITYDRILL_CACHE": str(paritydrill.folder / "cache"),
        "PARITYDRILL_DUCKDB_URL": wheel.as_uri(),
    }


def test_a_download_with_another_checksum_is_refused(paritydrill):
    write_contract(paritydrill, ONE)
    assert (
        "SHA-256"
        in paritydrill("validate", "contract.yaml", env=without_duckdb(paritydrill))
        .expect(ENVIRONMENT)
        .stderr
    )
    assert not [path for path in (paritydrill.folder / "cache").rglob("*") if path.is_file()]


def test_check_runs_nothing_unless_it_is_trusted(paritydrill):
    first = (
        reconcile(paritydrill, TOTAL.metric, BIDS, TOTAL.run([], BIDS[:50] + BIDS[51:])).expect(FAIL).report
    )
    again = (
        paritydrill("check", first["packet"], "--json", env=without_duckdb(paritydrill)).expect(FAIL).report
    )
    assert again["findings"] == first["findings"]
    assert named_events(again) == {"b-50"}
    changed = [
        "check",
        first["packet"],
        "--set",
        "contract.metrics.m.sql="
        + TOTAL.metric["sql"].replace("bids group", "bids where bid_id <> 'b-50' group"),
    ]
    assert "--trust" in paritydrill(*changed).expect(USAGE).stderr
    paritydrill(*changed, "--trust").expect(PASS)


JOB = """
import collections, decimal, json, os
prices = collections.defaultdict(list)
for line in open(os.environ["PARITYDRILL_EVENTS_BIDS"]):
    bid = json.loads(line)
    prices[bid["bidder"]].append(decimal.Decimal(bid["price"]))
print("bidder,bids,volume")
for bidder, own in prices.items():
    print(bidder, len(own), sum(own), sep=",")
"""


def test_a_command_is_the_truth_and_stays_out_of_the_packet(paritydrill):
    paritydrill.write("job.py", JOB)
    metric = {"command": f"TOKEN=hunter2-secret {sys.executable} job.py", "key": ["bidder"]}
    bids, options = [*BIDS, BIDS[390]], {"inputs": {"bids": {"dedup": {}}}}
    reconcile(
        paritydrill, metric, bids, TOTAL.run([], BIDS), **options, env=without_duckdb(paritydrill)
    ).expect(PASS)
    report = reconcile(paritydrill, metric, bids, TOTAL.run([], bids), **options).expect(FAIL).report
    assert named_events(report) == {"b-390"}
    assert not any(b"hunter2" in path.read_bytes() for path in Path(report["packet"]).parent.iterdir())
    (paritydrill.folder / "job.py").unlink()
    assert (
        paritydrill("check", report["packet"], "--json").expect(FAIL).report["findings"] == report["findings"]
    )
    assert "the command failed" in reconcile(paritydrill, metric, bids, ROWS).expect(ENVIRONMENT).stderr


def test_parquet_is_read_as_events_and_as_rows(paritydrill):
    paritydrill.write(
        "contract.yaml",
        {
            "events": {"time": "ts"},
            "metrics": [{"name": "m", "window": "1h", "measures": {"total": {"sum": "amount"}}}],
        },
    )
    paritydrill.write("pipeline.yaml", {"contract": "contract.yaml"})
    hour = "timestamp '2026-05-04 10:00:00'"
    duckdb.sql(f"select {hour} + to_minutes(range) as ts, 0.10 as amount from range(60)").write_parquet(
        str(paritydrill.folder / "e[1].parquet")
    )
    for total, code in ("6.00", PASS), ("6.01", FAIL):
        duckdb.sql(f"select {hour} as window_start, {total} as total").write_parquet(
            str(paritydrill.folder / "rows")
        )
        paritydrill.judge(
            "reconcile", "pipeline.yaml", "--events", "e[1].parquet", "--results", "rows", "--complete"
        ).expect(code)
    paritydrill.write("cut", (paritydrill.folder / "rows").read_bytes()[:-9])
    assert (
        "cut cannot be read as Parquet"
        in paritydrill("batch", "contract.yaml", "--events", "cut").expect(USAGE).stderr
    )
