"""The limits of docs/limits.md: input at one is taken, and input past it is refused by name."""

import gzip
import io
import json
import os
import sqlite3
from collections import Counter
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import fastavro
import pytest

from product import ENVIRONMENT, FAIL, INCONCLUSIVE, PASS, USAGE

MIB = 1 << 20
START = 1772323200000
EVENTS = {"id": "id", "time": {"field": "at", "format": "epoch_ms"}, "fields": {"cents": "decimal"}}
METRIC = {"name": "m", "window": {"size": "1h"}, "measures": {"n": "count"}}


def contract(events=None, **metric):
    return {"contract": "c", "events": EVENTS | (events or {}), "metrics": [METRIC | metric]}


def scenario(**keys):
    return {"pipeline": {"engine": "reference", "contract": contract()}, "traffic": {"events": 10}} | keys


def nested(depth):
    return "[" * depth + "]" * depth


def event(more=""):
    return f'{{"id":"a","at":{START}{more}}}\n'


def padded(text, size):
    return text + "\n#" + "." * (size - len(text) - 2)


SPECS = {
    "bytes": (16 * MIB, "limit of 16 MiB", lambda n: padded(json.dumps(contract()), n)),
    "directives": (
        32,
        "limit of 32 %TAG",
        lambda n: "".join(f"%TAG !t{i}! x:\n" for i in range(n)) + "---\n" + json.dumps(contract()),
    ),
    # The ID and the time are two of them.
    "fields": (
        256,
        "limit of 256 fields",
        lambda n: contract({"fields": {f"f{i}": "string" for i in range(n - 2)}}),
    ),
    "metrics": (64, "64", lambda n: contract() | {"metrics": [METRIC | {"name": f"m{i}"} for i in range(n)]}),
    "measures": (32, "32", lambda n: contract(measures={f"n{i}": "count" for i in range(n)})),
    "windows": (1440, "limit of 1440 windows", lambda n: contract(window={"size": f"{n}m", "every": "1m"})),
    "duration": (36500, "at most 100 years", lambda n: contract(lateness={"allowed": f"{n}d"})),
    "faults": (64, "limit of 64 faults", lambda n: scenario(faults=[{"reorder": {}} for _ in range(n)])),
    "partitions": (1024, "1024", lambda n: scenario(traffic={"events": 10, "partitions": n})),
}


@pytest.mark.parametrize("name", SPECS)
def test_a_yaml_file(paritydrill_fast, name):
    limit, message, make = SPECS[name]
    paritydrill_fast("validate", paritydrill_fast.write("at.yaml", make(limit)).name).expect(PASS)
    paritydrill_fast.write("past.yaml", make(limit + 1))
    refusal = paritydrill_fast("validate", "past.yaml").expect(USAGE).stderr
    assert "past.yaml" in refusal
    assert message in refusal


INPUTS = {
    "a line": (15 * MIB, 17 * MIB, "limit of 16 MiB", lambda n: event(f',"x":"{"." * n}"')),
    "an array": (15 * MIB, 17 * MIB, "limit of 16 MiB", lambda n: "[" + event(f',"x":"{"." * n}"') + "]"),
    "a table": (15 * MIB, 17 * MIB, "limit of 16 MiB", lambda n: f'id,at,x\na,{START},"{"." * n}"\n'),
    "depth": (128, 129, "limit of 128 levels", lambda n: event(f',"x":{nested(n - 1)}')),
    "digits": (38, 39, "limit of 38 exact digits", lambda n: event(f',"cents":{"7" * n}')),
    "kcat": (
        65535,
        65536,
        "limit of 65535",
        lambda n: json.dumps({"topic": "t", "partition": n, "offset": 0, "payload": event()}),
    ),
    "console": (65535, 65536, "limit of 65535", lambda n: f"Partition:{n}\tOffset:0\t{event()}"),
}


@pytest.mark.parametrize("name", INPUTS)
def test_a_record(paritydrill_fast, name):
    within, past, message, make = INPUTS[name]
    batch = ("batch", paritydrill_fast.write("contract.yaml", contract()), "--events", "-")
    (cell,) = paritydrill_fast(*batch, stdin=make(within).encode()).expect(PASS).lines
    assert cell["values"] == {"n": "1"}
    assert message in paritydrill_fast(*batch, stdin=make(past).encode()).expect(USAGE).stderr


def test_an_endless_record_is_not_read_to_its_end(paritydrill_fast):
    # 64 GiB, were it all expanded.
    packed = gzip.compress(b'{"id":"') + gzip.compress(b"." * 16 * MIB) * 64
    batch = ("batch", paritydrill_fast.write("contract.yaml", contract()), "--events", "-")
    assert "limit of 16 MiB" in paritydrill_fast(*batch, stdin=packed * 64).expect(USAGE).stderr


def test_a_lookup_file(paritydrill_fast):
    os.truncate(paritydrill_fast.write("shops.csv", "id,region\n"), 256 * MIB + 1)
    lookup = {"file": "shops.csv", "on": "id", "fields": ["region"]}
    path = paritydrill_fast.write("contract.yaml", contract({"lookup": lookup}))
    assert "limit of 256 MiB" in paritydrill_fast("validate", path).expect(USAGE).stderr


def avro_long(number):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, "long", number)
    return out.getvalue()


def avro_file(records=(), **more):
    fields = [
        {"name": "id", "type": "string"},
        {"name": "at", "type": "long"},
        {"name": "x", "type": "string"},
    ]
    out = io.BytesIO()
    schema = {"type": "record", "name": "Event", "fields": fields, **more}
    fastavro.writer(out, schema, [{"id": "a", "at": START, "x": x} for x in records])
    return out.getvalue()


AVRO_FILES = {
    "schema": ("limit of 4 MiB", lambda: avro_file(doc="." * 4 * MIB)),
    "huge schema": ("limit of 5 MiB", lambda: avro_file(doc="." * 6 * MIB)),
    "record": ("limit of 16 MiB", lambda: avro_file(["." * 16 * MIB])),
    "block": ("limit of 256 MiB", lambda: avro_file() + avro_long(1) + avro_long(256 * MIB + 1)),
}


@pytest.mark.parametrize("name", AVRO_FILES)
def test_an_avro_file(paritydrill_fast, name):
    message, make = AVRO_FILES[name]
    batch = ("batch", paritydrill_fast.write("contract.yaml", contract()), "--events", "-")
    assert message in paritydrill_fast(*batch, stdin=make()).expect(USAGE).stderr


def test_a_registrys_reply(paritydrill_fast):
    class Endless(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                while True:
                    self.wfile.write(b" " * MIB)

    with HTTPServer(("127.0.0.1", 0), Endless) as server:
        Thread(target=server.handle_request, daemon=True).start()
        avro = contract({"format": "avro", "registry": f"http://127.0.0.1:{server.server_port}"})
        record = {"topic": "t", "partition": 0, "offset": 0, "payload": "\0\0\0\0\1x"}
        write = paritydrill_fast.write
        outcome = paritydrill_fast("batch", write("c.yaml", avro), "--events", write("dump.json", [record]))
    assert "limit of 16 MiB" in outcome.expect(ENVIRONMENT).stderr


@pytest.mark.parametrize(("bad", "verdict"), [(1_000_000, "fail"), (1_000_001, "inconclusive")])
def test_dead_letters_are_traced_for_a_million_bad_records(paritydrill_fast, bad, verdict):
    write = paritydrill_fast.write
    outcome = paritydrill_fast.judge(
        *("reconcile", write("p.yaml", {"contract": contract({"on_malformed": "dead_letter"})})),
        *("--events", write("events.jsonl", event() + "{\n" * bad)),
        *("--results", write("rows.jsonl", [{"window_start": START, "n": 1}])),
        *("--dead-letters", write("letters.jsonl", ""), "--complete"),
    ).expect(FAIL if verdict == "fail" else INCONCLUSIVE)
    report = outcome.report
    (check,) = (check for check in report["checks"] if check["name"] == "dead_letter")
    assert check["verdict"] == verdict
    assert ("limit of 1000000" in check["summary"]) == (verdict == "inconclusive")
    assert (report["events"]["malformed"], len(report["bad_records"])) == (bad, 1000)


def test_findings_are_capped_and_say_so(paritydrill_fast):
    """30,000 cells are off by a fraction that no event explains, and the last 7 have no row."""
    write = paritydrill_fast.write
    cells = [(START + i // 100 * 3600_000, f"s{i % 100}") for i in range(30_007)]
    events = [{"id": i, "at": at + 1, "shop": shop, "cents": 5} for i, (at, shop) in enumerate(cells)]
    rows = [{"window_start": at, "shop": shop, "n": 1, "sum": 5.25} for at, shop in cells[:-7]]
    sums = contract(group_by=["shop"], measures={"n": "count", "sum": {"sum": "cents"}})
    outcome = paritydrill_fast(
        *("reconcile", write("p.yaml", {"contract": sums}), "--complete", "--out", "out"),
        *("--events", write("events.jsonl", events), "--results", write("rows.jsonl", rows)),
    ).expect(FAIL)
    assert "20007 of the 30007 findings are left out" in outcome.stdout

    folder = paritydrill_fast.out / "c"
    report = json.loads((folder / "report.json").read_text())
    listed = {"unexplained": 9993, "window_missing": 7}
    assert Counter(finding["cause"] for finding in report["findings"]) == listed
    assert (report["findings_omitted"], report["cells"]["mismatched"]) == (20007, 30007)

    with closing(sqlite3.connect(folder / "packet.db")) as packet:
        kept = packet.execute("select cause, count(*) from findings where evidence is not null group by 1")
        assert dict(kept.fetchall()) == listed
        ((cause, detail),) = packet.execute("select cause, detail from findings where evidence is null")
        assert (cause, detail.split(";")[0]) == ("unexplained", "20007 more findings are left out")
        assert packet.execute("select count(*) from cells where state = 'wrong'").fetchone() == (30007,)
    assert len(paritydrill_fast("export", folder, "findings").expect(PASS).lines) == 30007
