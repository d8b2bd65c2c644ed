"""The commands that read a packet, on a metric with a query."""

import csv
import io
import json
import re
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing

import pytest

import avros
import protos
from auctions import JOIN, SESSIONS, TOTAL, make_auctions, make_bids, reconcile
from product import FAIL, PASS, USAGE

BIDS = make_bids(2, 60)
NO_DUCKDB = {
    "PATH": "/nonexistent",
    "XDG_CACHE_HOME": "/nonexistent",
    "PARITYDRILL_DUCKDB_URL": "file:///none",
}
LOST = [bid for bid in BIDS if bid["bid_id"] != "b-30"]
BANDS = {"sql": "select case when price > 50 then 'high' else 'low' end as window_start from bids"}
BAND_ROWS = [{"window_start": "high" if float(bid["price"]) > 50 else "low"} for bid in BIDS]


def failed(paritydrill, metric, rows, *flags, bids=BIDS, **options):
    return reconcile(paritydrill, metric, bids, rows, *flags, **options).expect(FAIL).report


def contents(paritydrill, packet):
    """Its tables, and every record of every stream."""
    with closing(sqlite3.connect(paritydrill.folder / packet)) as database:
        frames = b"".join(frame for (frame,) in database.execute("select zstd from chunks"))
        records = subprocess.run(["zstd", "-dc"], input=frames, capture_output=True, check=True).stdout
        return "\n".join([records.decode("latin-1"), *database.iterdump()])


def redact(paritydrill, report):
    said = paritydrill("redact", report["packet"], "--out", "copy.db", env=NO_DUCKDB).expect(PASS).stdout
    copy = paritydrill("check", "copy.db", "--json", env=NO_DUCKDB).expect(FAIL).report
    assert shapes(copy) == shapes(report)
    return said, copy


def shapes(report):
    return Counter((each["cause"], each["evidence"], len(each["event_ids"])) for each in report["findings"])


@pytest.mark.parametrize(
    ("job", "more"),
    [(JOIN, {}), (TOTAL, {}), (SESSIONS, {"time": "ends + interval 1 second"})],
    ids=["join", "total", "sessions"],
)
def test_a_redacted_copy_has_the_findings_and_no_names(paritydrill, job, more):
    rows = job.run(make_auctions(4), LOST)
    rows += [rows[0] | {"bidder": "p-99"}] if more else []
    redact(paritydrill, failed(paritydrill, job.metric | more, rows, "--complete"))
    assert not re.findall(r"\b[abps]-\d+\b", contents(paritydrill, "copy.db"))


def test_whole_numbers_lists_and_the_sql_are_redacted(paritydrill):
    bids = [
        bid | {"account": 77_000_100 + n, "lines": [{"sku": f"secret-{n}", "cost": "1.25"}]}
        for n, bid in enumerate(BIDS)
    ]
    fields = {"price": "decimal", "account": "integer", "lines[].sku": "string", "lines[].cost": "decimal"}
    metric = {
        "sql": "select bid_id, account as owner, price, lines from bids where bid_id <> 'secret-name'",
        "key": ["bid_id"],
    }
    rows = [
        {name: bid[name] for name in ("bid_id", "price", "lines")} | {"owner": bid["account"]} for bid in bids
    ]
    rows[1]["lines"] = json.dumps(rows[1]["lines"])
    rows[2] |= {"lines": [{"sku": "secret-other", "cost": 1.25}], "price": "3.5"}
    report = failed(paritydrill, metric, rows, bids=bids, inputs={"bids": {"fields": fields}})
    said, copy = redact(paritydrill, report)
    assert "m.price" in said
    assert "owner" not in said.split("\n")[1]
    assert copy["findings"][0]["observed"]["price"] == "3.5"
    assert not re.findall(r"secret|\b770001\d\d\b", contents(paritydrill, "copy.db"))

    paritydrill("check", "copy.db", "--trust").expect(FAIL)
    assert (
        "is redacted" in paritydrill("check", "copy.db", "--contract", "contract.yaml").expect(USAGE).stderr
    )


def test_a_sample_keeps_its_rows_when_redacted(paritydrill):
    rows = [row | {"bids": 0} for row in TOTAL.run([], BIDS)]
    report = failed(paritydrill, TOTAL.metric, rows, "--sample", "50%", "--complete")
    assert 0 < len(report["findings"]) < len(rows)
    redact(paritydrill, report)


def test_export_and_diff_count_every_copy(paritydrill):
    one = failed(paritydrill, BANDS, BAND_ROWS + [{"window_start": "odd"}] * 2, "--complete")["packet"]
    (paritydrill.folder / "one.db").write_bytes((paritydrill.folder / one).read_bytes())
    expected = paritydrill("export", "one.db", "expected").expect(PASS).lines
    assert sorted(map(str, (row["group"] for row in expected))) == sorted(map(str, BAND_ROWS))
    table = list(
        csv.DictReader(io.StringIO(paritydrill("export", "one.db", "observed", "--format", "csv").stdout))
    )
    assert Counter(row["window_start"] for row in table)["odd"] == 2
    assert len(table) == len(BAND_ROWS) + 2
    assert len(paritydrill("export", "one.db", "findings", "--metric", "m").lines) == 1

    other = failed(paritydrill, BANDS, BAND_ROWS + [{"window_start": "odd"}] * 3, "--complete")["packet"]
    (cell,) = paritydrill("diff", "one.db", other, "--json").report["cells"]
    assert (cell["observed_rows_a"], cell["observed_rows_b"]) == (2, 3)


def test_inspect_shows_a_row_and_its_records(paritydrill):
    bidder = BIDS[30]["bidder"]
    rows = [{"bidder": bidder, "bids": 99, "volume": "1"}, *TOTAL.run([], LOST)]
    report = failed(paritydrill, TOTAL.metric, rows, layout={"mode": "upsert"})
    own = [bid for bid in BIDS if bid["bidder"] == bidder]
    shown = paritydrill(
        "inspect", report["packet"], "--key", f"bidder={bidder}", "--metric", "m", "--json"
    ).report
    assert [cell["expected"]["bids"] for cell in shown["cells"]] == [str(len(own))]
    assert [record["values"]["bids"] for record in shown["records"]] == ["99", str(len(own) - 1)]
    traced = paritydrill("inspect", report["packet"], "--event", "b-30", "--json").report
    assert [row["group"] for row in traced["rows"]] == [{"bidder": bidder}]
    assert "no such row" in paritydrill("inspect", report["packet"], "--key", "nobody").expect(USAGE).stderr


@pytest.mark.parametrize(("limit", "verdict"), [("1%", "fail"), ("2%", "not observed")])
def test_service_levels(paritydrill, limit, verdict):
    metric = {"sql": "select bid_id from bids", "sla": {"correctness": limit, "freshness": "1m"}}
    report = failed(paritydrill, metric, [{"bid_id": bid["bid_id"]} for bid in LOST])
    (check,) = (check for check in report["checks"] if check["name"] == "sla")
    assert check["verdict"].replace("_", " ") == verdict
    assert ("1.66667%" if verdict == "fail" else "cannot be measured for a query: freshness") in check[
        "summary"
    ]


ROW_SCHEMA = avros.record("Row", bidder="string", bids="long", volume="double", email="string")
ROW_PROTO = """syntax = "proto3";
message Row { string bidder = 1; int64 bids = 2; double volume = 3; string email = 4; }"""


def as_avro(paritydrill, rows):
    return {}, avros.container(ROW_SCHEMA, rows)


def as_protobuf(paritydrill, rows):
    paritydrill.write("row.proto", ROW_PROTO)
    message = protos.message_class(protos.descriptor_set({"row.proto": ROW_PROTO}), "Row")
    layout = {"value_format": "protobuf", "proto": "row.proto", "message": "Row"}
    return layout, protos.dump([message(**row).SerializeToString() for row in rows])


def as_changelog(paritydrill, rows):
    old = rows[0] | {"bids": 77}
    changes = [{"op": "c", "before": None, "after": row} for row in [old, *rows[1:]]]
    return {"mode": "changelog"}, [*changes, {"op": "u", "before": old, "after": rows[0]}]


@pytest.mark.parametrize("encode", [as_avro, as_protobuf, as_changelog])
def test_rows_of_any_format_are_judged_and_redacted(paritydrill, encode):
    rows = [row | {"volume": float(row["volume"]), "email": "secret"} for row in TOTAL.run([], LOST)]
    layout, content = encode(paritydrill, rows)
    report = failed(paritydrill, TOTAL.metric, content, layout={"mode": "append"} | layout)
    assert [finding["event_ids"] for finding in report["findings"]] == [["b-30"]]
    redact(paritydrill, report)
    assert not re.findall(r"secret|\b[abps]-\d+\b", contents(paritydrill, "copy.db"))


def test_the_answers_of_a_command_are_redacted(paritydrill):
    bids = [bid | {"phone": 77_000_100 + n} for n, bid in enumerate(BIDS)]
    metric = {"command": 'cat "$PARITYDRILL_EVENTS_BIDS"', "key": ["bid_id"]}
    redact(paritydrill, failed(paritydrill, metric, bids[:30] + bids[31:], bids=bids))
    assert not re.findall(r"\b770001\d\d\b|\b[abps]-\d+\b", contents(paritydrill, "copy.db"))
