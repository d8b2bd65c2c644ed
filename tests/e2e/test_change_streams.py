"""Change streams as input. The right figures are SQLite's, of the table that the changes leave."""

import json
from typing import Any

import duckdb
import pytest

from avros import MILLIS, container, record
from change_streams import FORMATS, START_S, as_debezium, contract, figures_of, history, stream_of
from dumps import as_kcat
from engines import blamed_ids, failing_causes, log_of
from product import FAIL, INCONCLUSIVE, PASS, USAGE, Outcome, Product

ROW = {"id": 1, "made": "2026-03-02T09:00:00Z", "shop": "a", "cents": 5, "state": "paid"}
ROW_TYPE = record("row", id="long", made=MILLIS, shop="string", cents="long", state="string")
ENVELOPE = record(
    "envelope",
    before=["null", ROW_TYPE],
    after=["null", "row"],
    source=record("source", ts_ms="long", lsn=["null", "long"]),
    op="string",
)


def reconcile(product: Product, definition: Any, events: Any, rows: Any, *flags: str) -> Outcome:
    pipeline = product.write("pipeline.yaml", {"contract": definition})
    files = ("--events", product.write("events", events), "--results", product.write("rows", rows))
    return product.judge("reconcile", pipeline, *files, *flags)


def totals(product: Product, events: Any, changes: str, **settings: Any) -> Outcome:
    definition = contract(changes)
    definition["events"] |= settings
    return product("batch", product.write("c.yaml", definition), "--events", product.write("events", events))


def total_of(outcome: Outcome) -> int:
    return sum(int(cell["values"]["total"]) for cell in outcome.expect(PASS).lines)


@pytest.mark.parametrize("changes", FORMATS)
def test_the_latest_state_of_each_row_counts(paritydrill, changes):
    records, rows = stream_of(changes, 1)
    report = (
        reconcile(paritydrill, contract(changes), as_kcat(records), rows, "--complete").expect(PASS).report
    )
    assert report["cells"]["compared"] == len(rows)
    assert report["events"]["malformed"] == 0
    assert len(paritydrill("export", report["packet"], "events").expect(PASS).lines) == len(records)
    paritydrill("redact", report["packet"], "--out", "redacted.db").expect(PASS)


@pytest.mark.parametrize("changes", FORMATS)
def test_the_generated_sql_agrees(paritydrill, changes, monkeypatch):
    records, rows = stream_of(changes, 2)
    script = paritydrill("batch", paritydrill.write("c.yaml", contract(changes)), "--sql", "duckdb").expect(
        PASS
    )
    monkeypatch.chdir(paritydrill.folder)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        columns = [[item and item.decode() for item in column] for column in zip(*records, strict=True)]
        database.execute(
            "CREATE TABLE records AS SELECT unnest(?::TEXT[]) AS kafka_key, unnest(?) AS value, "
            "unnest(range(?)) AS arrival",
            [*columns, len(records)],
        )
        database.execute(script.stdout)
    found = [json.loads(line) for line in (paritydrill.folder / "m.jsonl").read_text().splitlines()]
    assert sorted((row["window_start"][:13], row["shop"], row["n"], int(row["total"])) for row in found) == [
        (row["window_start"][:13], row["shop"], row["n"], row["total"]) for row in rows
    ]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("bug", "cause"),
    [
        ("ignores deletes", "delete_ignored"),
        ("ignores updates", "stale_correction"),
        ("adds updates", "stale_correction"),
    ],
)
def test_a_mishandled_change_gets_its_own_cause(paritydrill, bug, cause, seed):
    statements, _ = history(seed)
    records = [item for statement in statements for item in as_debezium(statement)]
    table: dict[int, Any] = {}
    extra = []
    for change in (json.loads(value) for _, value in records if value and b'"op"' in value):
        if change["op"] == "d":
            if bug != "ignores deletes":
                del table[change["before"]["id"]]
        elif change["op"] != "u" or bug != "ignores updates":
            extra += [table[change["after"]["id"]]] if change["op"] == "u" and bug == "adds updates" else []
            table[change["after"]["id"]] = change["after"]
    rows = figures_of([*table.values(), *extra])
    report = (
        reconcile(paritydrill, contract("debezium"), as_kcat(records), rows, "--complete").expect(FAIL).report
    )
    assert {finding["cause"] for finding in report["findings"] if finding["evidence"] == "exact"} == {cause}


def test_debezium_in_avro_and_in_connects_envelope(paritydrill):
    row = ROW | {"made": START_S * 1000}
    changes = [
        (None, row, "r"),
        (None, row | {"id": 2}, "c"),
        (None, row | {"cents": 7}, "u"),
        (row | {"id": 2}, None, "d"),
    ]
    values = [
        {"before": b, "after": a, "op": op, "source": {"ts_ms": 1, "lsn": None}} for b, a, op in changes
    ]
    assert total_of(totals(paritydrill, container(ENVELOPE, values), "debezium")) == 7
    cents = {"field": "cents", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "0"}}
    schema = {"type": "struct", "fields": [{"field": "after", "type": "struct", "fields": [cents]}]}
    wrapped = {"schema": schema, "payload": {"op": "c", "after": ROW | {"cents": "AQA="}}}
    assert total_of(totals(paritydrill, [wrapped], "debezium")) == 256


@pytest.mark.parametrize(
    ("first", "second"),
    [(b'{"id":1}', b'{"id":2}'), (b"order/1", b"order/2"), ((1).to_bytes(8), (2).to_bytes(8))],
)
def test_a_tombstone_finds_its_row_by_the_kafka_key(paritydrill, first, second):
    other = ROW | {"id": 2, "cents": 30}
    dump = as_kcat([(first, json.dumps(ROW).encode()), (second, json.dumps(other).encode()), (first, None)])
    assert total_of(totals(paritydrill, dump, "upsert")) == 30


def test_a_topic_of_several_tables_needs_a_choice(paritydrill):
    events = [
        {"table": "orders", "type": "insert", "data": ROW},
        {"table": "carts", "type": "delete", "data": ROW},
    ]
    assert "several tables (orders and carts" in totals(paritydrill, events, "maxwell").expect(USAGE).stderr
    assert total_of(totals(paritydrill, events, "maxwell", table="orders")) == 5
    assert (
        "the contract says `changes: canal`"
        in totals(paritydrill, [events[0] | {"database": "d"}], "canal").stderr
    )


def test_changes_out_of_order_with_no_log_position_are_inconclusive(paritydrill):
    events = [
        {"op": "u", "after": ROW | {"cents": 9}, "ts_ms": 2000},
        {"op": "c", "after": ROW, "ts_ms": 1000},
    ]
    rows = figures_of([ROW | {"cents": 9}])
    outcome = reconcile(paritydrill, contract("debezium"), events, rows, "--complete")
    assert "its latest state is not known" in outcome.expect(INCONCLUSIVE).report["summary"]
    for change in events:
        change["source"] = {"lsn": change["ts_ms"]}
    reconcile(paritydrill, contract("debezium"), events, rows, "--complete").expect(PASS)


@pytest.mark.parametrize("seed", range(2))
def test_a_snapshot_that_starts_after_rows_were_made_never_fails_a_right_job(paritydrill, seed):
    statements, table = history(seed, count=300)
    late = next(i for i in range(100, 300) if statements[i].kind == statements[i + 1].kind == "update")
    values = [value for statement in statements[late:] for _, value in as_debezium(statement) if value]
    reconcile(paritydrill, contract("debezium"), b"\n".join(values), figures_of(table)).expect(PASS)


def drill(product: Product, definition: Any, *faults: Any, defect: str = "none") -> Outcome:
    definition["events"]["fields"] = {
        "shop": {"type": "string", "distinct": 3},
        "state": {"type": "string", "values": ["paid", "paid", "void"]},
    }
    definition["metrics"].append(definition["metrics"][0] | {"name": "balance", "window": "none"})
    definition["metrics"][0]["lateness"] = {"allowed": "30m"}
    product.write("pipeline.yaml", {"contract": definition, "engine": "reference", "defect": defect})
    product.write(
        "drill.yaml",
        {"seed": 3, "traffic": {"events": 300, "span": "3 windows", "stragglers": 0}, "faults": list(faults)},
    )
    return product.judge("run", "drill.yaml", "--pipeline", "pipeline.yaml", "--cluster", "embedded")


@pytest.mark.parametrize("changes", [*FORMATS, "avro"])
def test_the_built_in_pipeline_passes_a_drill(paritydrill, changes):
    definition = contract("debezium" if changes == "avro" else changes)
    if changes == "avro":
        definition["events"]["avsc"] = paritydrill.write("envelope.avsc", json.dumps(ENVELOPE)).name
    faults = [
        {"duplicate_burst": {"at": "1.5 windows", "events": 40}},
        {"correction_burst": {"at": "2.5 windows", "events": 5}},
    ]
    report = drill(paritydrill, definition, *faults).expect(PASS).report
    assert report["events"]["malformed"] == 0
    assert any(" deletes" in note for note in report["notes"])


def test_a_drill_names_the_deletes_that_were_ignored(paritydrill):
    report = drill(paritydrill, contract("canal"), defect="ignore_deletes").expect(FAIL).report
    assert failing_causes(report) == {"delete_ignored"}
    assert all(
        f"ignored a delete of {name}" in log_of(report) for name in blamed_ids(report, "delete_ignored")
    )
