"""Random schemas and bytes, both ways between us and Python's protobuf."""

import csv
import io
import json
import random
from decimal import Decimal
from typing import Any

import pytest
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError

from avros import exported
from product import INCONCLUSIVE, PASS, Product
from proto_models import damage, item, random_body, random_path, random_schema, show_object, show_path
from protos import descriptor_set, dump, message_class

START_MS = 1_772_323_200_000
EVENTS = {
    "proto": "p.proto",
    "message": "p.M0",
    "id": "@key",
    "time": {"field": "@timestamp", "format": "epoch_ms"},
}
METRIC = {"name": "all", "window": "1h", "measures": {"events": "count"}}

each_seed = pytest.mark.parametrize("seed", range(6))


def prepare(product: Product, seed: int) -> tuple[random.Random, Any]:
    draw = random.Random(seed)
    text = random_schema(draw, "proto2" if seed % 3 == 2 else "proto3")
    product.write("p.proto", text)
    return draw, message_class(descriptor_set({"p.proto": text}), "p.M0")


def random_bodies(draw: random.Random, kind: Any) -> dict[bytes, Any]:
    """With the message that Python reads from each, or None. Every other one is damaged."""
    bodies: dict[bytes, Any] = {}
    for number in range(400):
        body = random_body(draw, kind.DESCRIPTOR)
        body = damage(draw, body) if number % 2 else body
        try:
            bodies[body] = kind.FromString(body)
            show_object(bodies[body])
        except UnicodeDecodeError:
            del bodies[body]  # Python parses such a key of a proto2 map, but cannot give it.
        except DecodeError:
            bodies[body] = None
    assert 50 < list(bodies.values()).count(None) < 200
    return bodies


def parse(text: str) -> Any:
    return json.loads(text, parse_float=Decimal)


@each_seed
def test_we_read_and_reject_what_python_does(paritydrill: Product, seed: int) -> None:
    draw, kind = prepare(paritydrill, seed)
    bodies = random_bodies(draw, kind)
    paritydrill.write("events.kcat", dump(list(bodies)))
    paritydrill.write("rows.jsonl", "")
    paritydrill.write(
        "pipeline.yaml", {"contract": {"events": {**EVENTS, "framing": "none"}, "metrics": [METRIC]}}
    )
    files = ("--events", "events.kcat", "--results", "rows.jsonl")
    report = paritydrill.judge("reconcile", "pipeline.yaml", *files).expect(INCONCLUSIVE).report
    table = paritydrill("export", report["packet"], "events", "--format", "csv").expect(PASS).stdout
    assert report["events"]["malformed"] == list(bodies.values()).count(None)
    rows = csv.DictReader(io.StringIO(table, newline=""))
    for row, (body, message) in zip(rows, bodies.items(), strict=True):
        assert message is None or show_object(message) == parse(row["record_payload"]), body.hex()


@each_seed
def test_a_path_leads_to_what_python_finds_there(paritydrill: Product, seed: int) -> None:
    draw, kind = prepare(paritydrill, seed)
    bodies = random_bodies(draw, kind)
    paths = sorted({random_path(draw, kind.DESCRIPTOR) for _ in range(40)})
    metrics = [{**METRIC, "name": f"m{i}", "group_by": ["@key", path]} for i, path in enumerate(paths)]
    paritydrill.write("contract.yaml", {"events": {**EVENTS, "framing": "none"}, "metrics": metrics})
    paritydrill.write("events.kcat", dump(list(bodies)))
    cells = paritydrill("batch", "contract.yaml", "--events", "events.kcat").expect(PASS).lines
    messages = list(bodies.values())
    assert len(cells) == len(paths) * (len(messages) - messages.count(None))
    for cell in cells:
        (_, offset), (path, text) = cell["group"].items()
        wanted = show_path(messages[int(offset)], path)
        assert wanted == text or (text is not None and wanted == parse(text)), (
            path,
            list(bodies)[int(offset)].hex(),
        )


@pytest.mark.parametrize("seed", [1, 2])
def test_python_reads_what_we_write_and_what_we_make_up(paritydrill: Product, seed: int) -> None:
    draw = random.Random(seed)
    text = random_schema(draw, "proto2" if seed == 2 else "proto3")
    text += "message Event { optional int64 at = 1; optional M0 inner = 2; }"
    paritydrill.write("p.proto", text)
    kind = message_class(descriptor_set({"p.proto": text}), "p.Event")
    sent = [kind(at=START_MS + i) for i in range(100)]
    for event in sent:
        event.inner.MergeFromString(random_body(draw, event.inner.DESCRIPTOR, is_valid=True))
        event.DiscardUnknownFields()
    # As Protobuf's own JSON: names in camel case, no defaults, and large integers as strings.
    paritydrill.write("events.jsonl", [MessageToDict(event) for event in sent])
    events = {
        "proto": "p.proto",
        "message": "p.Event",
        "framing": "none",
        "time": {"field": "at", "format": "epoch_ms"},
    }
    paritydrill.write(
        "pipeline.yaml", {"contract": {"events": events, "metrics": [METRIC]}, "engine": "reference"}
    )
    paritydrill.write("drill.yaml", {"traffic": {"from": "events.jsonl", "partitions": 1, "stragglers": 0}})
    report = paritydrill.judge("run", "drill.yaml", "--pipeline", "pipeline.yaml").expect(PASS).report
    read = [kind.FromString(line["payload"]) for line in exported(paritydrill, report["packet"])]
    assert [MessageToDict(event) for event in read[:100]] == [MessageToDict(event) for event in sent]
    closing = read[100:]
    assert closing, "these come from the generator"
    assert all(event.at > START_MS and len(event.inner.ListFields()) > 8 for event in closing)


def test_the_limits_of_the_encoding_are_pythons(paritydrill: Product) -> None:
    text = (
        'syntax = "proto3"; package p; message M0 { M0 a = 1; map<int32, M0> m = 2; repeated fixed32 r = 3; }'
    )
    paritydrill.write("p.proto", text)
    kind = message_class(descriptor_set({"p.proto": text}), "p.M0")
    bodies = [b"\x20" + b"\xff" * n + b"\x7f" for n in (9, 10)]  # a long value
    bodies += [
        b"\xa0" + b"\x80" * n + end + b"\0" for n in (3, 4) for end in (b"\0", b"\x0f", b"\x10")
    ]  # tag
    bodies += [b"\x22" + b"\x80" * n + b"\0" for n in (4, 5, 9)]  # length
    bodies += [b"\x23\x2c", b"\x24", b"\x23\0\0\x24", b"\x1a\3abc", b""]
    for number, wire in [(1, 2), (2, 2), (9, 3)]:
        body = b""
        for depth in range(1, 103):
            body = item(number, wire, body)
            bodies += [body] if depth > 98 else []

    def is_read(body: bytes) -> bool:
        try:
            return kind.FromString(body) is not None
        except DecodeError:
            return False

    metric = {**METRIC, "group_by": ["@key"]}
    paritydrill.write("contract.yaml", {"events": EVENTS, "metrics": [metric]})
    paritydrill.write("events.kcat", dump(bodies))
    cells = paritydrill("batch", "contract.yaml", "--events", "events.kcat").expect(PASS).lines
    assert {int(cell["group"]["@key"]) for cell in cells} == {
        i for i, body in enumerate(bodies) if is_read(body)
    }
