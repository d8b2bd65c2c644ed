"""Drills in Avro, with the loopback registry and with a stand-in for a user's."""

import json
import shlex
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from uuid import UUID

import pytest

from avros import (
    MILLIS,
    SALE,
    Registry,
    container,
    contract,
    decode,
    exported,
    id_of,
    kept_schemas,
    record,
    serve_registry,
)
from engines import blamed_ids, failing_causes, log_of
from product import ENVIRONMENT, FAIL, PASS, USAGE, Outcome, Product
from sales import Cluster
from servers import PASSWORD

TRAFFIC = {"events": 400, "span": "3 windows", "partitions": 2, "stragglers": 0}
COPIES = {"duplicate_burst": {"at": "1.5 windows", "events": 5, "copies": 1}}
FRAME_DAMAGE = {
    "malformed_event": {
        "at": "1 window",
        "events": 3,
        "kinds": ["truncated", "wrong_magic", "unknown_schema_id"],
    }
}


@pytest.fixture
def registry() -> Iterator[Registry]:
    with serve_registry() as registry:
        yield registry


def python_job(manner: str, **events: Any) -> dict[str, Any]:
    return {
        "contract": contract(avsc="sale.avsc", **events),
        "command": shlex.join([sys.executable, str(Path(__file__).with_name("avro_job.py")), manner]),
        "ready": {"log": "is reading"},
        "drain": {"settle": "200ms"},
        "results": {"hourly_sales": {"mode": "upsert", "key_format": "avro", "value_format": "avro"}},
    }


def built_in(**events: Any) -> dict[str, Any]:
    return {"contract": contract(**events), "engine": "reference"}


def drill(
    product: Product,
    pipeline: Any,
    *flags: object,
    schema: Any = SALE,
    faults: Any = (),
    traffic: Any = TRAFFIC,
    **options: Any,
) -> Outcome:
    product.write("sale.avsc", json.dumps(schema))
    product.write("pipeline.yaml", pipeline)
    product.write("drill.yaml", {"seed": 3, "traffic": traffic, "faults": list(faults)})
    flags = flags or ("--cluster", "embedded")
    return product.judge("run", "drill.yaml", "--pipeline", "pipeline.yaml", *flags, **options)


def sent(product: Product, report: Any) -> list[Any]:
    """The input that has a known schema's prefix, read by fastavro under the packet's schemas."""
    schemas = kept_schemas(report["packet"])
    payloads = [line["payload"] for line in exported(product, report["packet"])]
    return [decode(schemas[str(id_of(p))], p[5:]) for p in payloads if p[0] == 0 and schemas[str(id_of(p))]]


@pytest.mark.parametrize("framing", ["prefix", "header"])
def test_confluents_client_works_against_the_loopback_registry(paritydrill: Product, framing: str) -> None:
    pipeline = python_job(f"{framing}s", framing=framing)
    faults = [COPIES, FRAME_DAMAGE, {"schema_change": {"at": "2 windows"}}]
    report = drill(paritydrill, pipeline, faults=faults).expect(PASS).report
    assert report["cells"]["compared"] == 3 * 5
    assert (report["events"]["duplicates"], report["events"]["malformed"]) == (5, 3)
    assert log_of(report).count("passed over a record") == 3
    kept = {tag: schema for tag, schema in kept_schemas(report["packet"]).items() if schema}
    assert sorted(schema["name"] for schema in kept.values()) == [
        "shop.Cell",
        "shop.Figures",
        "shop.Sale",
        "shop.Sale",
    ]
    assert {tag.isdigit() for tag in kept} == {framing == "prefix"}


def test_a_failure_names_the_true_events_and_replays_under_other_ids(
    paritydrill: Product, registry: Registry
) -> None:
    wrong_ids = {"malformed_event": {"at": "1 window", "events": 2, "kinds": ["unknown_schema_id"]}}
    report = drill(paritydrill, python_job("counts-copies"), faults=[COPIES, wrong_ids]).expect(FAIL).report
    events = sent(paritydrill, report)
    assert failing_causes(report) == {"duplicate_counted"}
    assert blamed_ids(report, "duplicate_counted") == {
        name for name, n in Counter(e["id"] for e in events).items() if n > 1
    }

    flags = (
        "--pipeline",
        "pipeline.yaml",
        "--cluster",
        "embedded",
        f"--set=pipeline.registry={registry.url}",
    )
    again = paritydrill.judge("replay", report["packet"], *flags).expect(FAIL).report
    assert (again["replay"], again["events"]) == ("reproduced", report["events"])
    assert sent(paritydrill, again) == events
    assert kept_schemas(again["packet"])["41"] == SALE
    assert registry.subjects == {}, "the run's subjects go with its topics"


def test_a_registry_that_only_a_packet_names_is_never_called(
    paritydrill: Product, registry: Registry
) -> None:
    registry.add("sales-value", SALE)
    pipeline = built_in(format="avro", registry=registry.url, subject="sales-value")
    report = drill(paritydrill, pipeline).expect(PASS).report
    assert all("/subjects/paritydrill-" in request for request in registry.changes())
    assert registry.subjects == {"sales-value": [41]}
    registry.requests.clear()
    again = paritydrill.judge("replay", report["packet"], "--shift", "2d").expect(PASS).report
    assert registry.requests == []
    moved = zip(sent(paritydrill, report), sent(paritydrill, again), strict=True)
    assert {(new["at"] - old["at"]).total_seconds() for old, new in moved} == {2 * 86400}


def test_on_a_topic_that_is_not_ours_a_schema_is_only_looked_up(
    paritydrill: Product, registry: Registry, kafka: str
) -> None:
    topic = Cluster(kafka).make_topic(2)
    pipeline = {**built_in(avsc="sale.avsc", registry=registry.url), "topics": {"input": topic}}
    flags = ("--bootstrap", kafka, "--allow-topic", topic)
    registry.add(f"{topic}-value", record("shop.Sale", id="string"))
    assert (
        f"no version of the subject {topic}-value"
        in drill(paritydrill, pipeline, *flags).expect(USAGE).stderr
    )
    assert Cluster(kafka).count_offsets(topic) == 0
    number = registry.add(f"{topic}-value", {**SALE, "doc": "One sale."})
    report = drill(paritydrill, pipeline, *flags).expect(PASS).report
    assert list(kept_schemas(report["packet"])) == [str(number)]
    assert [request for request in registry.changes() if topic in request] == []


def test_a_subject_that_was_there_before_our_topic_is_left_alone(
    paritydrill: Product, registry: Registry
) -> None:
    registry.add("sales-value", SALE)
    pipeline = {**built_in(avsc="sale.avsc", registry=registry.url), "topics": {"input": "sales"}}
    drill(paritydrill, pipeline).expect(PASS)
    assert [request for request in registry.changes() if "sales" in request] == []


def test_a_refusal_is_exit_4_and_no_credential_is_recorded(paritydrill: Product, registry: Registry) -> None:
    talkative = f'echo "token: $PARITYDRILL_REGISTRY_TOKEN"; exec {paritydrill.binary} reference'
    pipeline = {**built_in(avsc="sale.avsc", registry=registry.url), "command": talkative}
    env = {"PARITYDRILL_REGISTRY_TOKEN": PASSWORD}
    refused = drill(paritydrill, pipeline, env=env).expect(ENVIRONMENT)
    assert "HTTP 401" in refused.stderr
    registry.authorization = f"Bearer {PASSWORD}"
    report = drill(paritydrill, pipeline, env=env).expect(PASS).report
    assert "token: [redacted]" in log_of(report)
    written = [path.read_bytes() for path in paritydrill.out.rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in content for content in [*written, refused.stderr.encode()])


def test_the_generator_keeps_to_what_the_schema_allows(paritydrill: Product) -> None:
    stores = {"type": "enum", "name": "Store", "symbols": ["NORTH", "SOUTH", "EAST"]}
    small = {"type": "bytes", "logicalType": "decimal", "precision": 3, "scale": 2}
    chain = record("Link", next=["null", "Link"])
    schema = record(
        "Sale",
        id={"type": "string", "logicalType": "uuid"},
        at=MILLIS,
        store=stores,
        amount=small,
        chain=chain,
    )
    paritydrill.write("key.avsc", json.dumps(record("Key", store="string")))
    report = (
        drill(paritydrill, built_in(avsc="sale.avsc", key_avsc="key.avsc"), schema=schema).expect(PASS).report
    )
    events = sent(paritydrill, report)
    assert report["events"]["accepted"] == len({event["id"] for event in events}) == len(events)
    assert all(isinstance(event["id"], UUID) for event in events)
    assert {event["store"] for event in events} == {"NORTH", "SOUTH", "EAST"}
    assert 9 < max(event["amount"] for event in events) < 10
    keys = [
        decode(record("Key", store="string"), line["key"][5:])
        for line in exported(paritydrill, report["packet"])
    ]
    assert keys == [{"store": event["store"]} for event in events]


def test_schema_change_switches_the_writers_schema(paritydrill: Product) -> None:
    paritydrill.write(
        "v3.avsc", json.dumps({**SALE, "fields": [{"name": "till", "type": "int"}, *SALE["fields"]]})
    )
    changes = [
        {
            "at": "1 window",
            "for": "0.5 windows",
            "add": {"tip": {"paid": True}},
            "rename": {"note": "remark"},
        },
        {"at": "2 windows", "avsc": "v3.avsc"},
    ]
    schema = {**SALE, "fields": [*SALE["fields"], {"name": "note", "type": "string"}]}
    faults = [{"schema_change": change} for change in changes]
    report = drill(paritydrill, built_in(avsc="sale.avsc"), schema=schema, faults=faults).expect(PASS).report
    events = sent(paritydrill, report)
    shapes = Counter(" ".join(event) for event in events)
    assert set(shapes) == {
        "id at store amount note",
        "tip remark amount store at id",
        "till id at store amount",
    }
    assert [fault["hits"] for fault in report["faults"]] == [
        shapes["tip remark amount store at id"],
        shapes["till id at store amount"],
    ]
    assert all(e["tip"] == {"paid": True} and e["remark"].startswith("note-") for e in events if "tip" in e)


def test_a_shrunk_scenario_keeps_each_writers_schema(paritydrill: Product) -> None:
    pipeline = built_in(avsc="sale.avsc") | {"defect": "no_dedup"}
    faults = [{"schema_change": {"at": "0.5 windows"}}, COPIES]
    report = drill(paritydrill, pipeline, faults=faults, traffic=TRAFFIC | {"events": 40}).expect(FAIL).report
    paritydrill("shrink", report["packet"], "--out", "small").expect(PASS)
    (scenario,) = (paritydrill.folder / "small").rglob("*.yaml")
    again = paritydrill.judge("run", scenario).expect(FAIL).report
    assert failing_causes(again) == {"duplicate_counted"}
    assert again["events"]["malformed"] == 0
    paritydrill("redact", again["packet"], "--out", "copy.db").expect(PASS)


def test_given_traffic_is_sent_in_the_contracts_format(paritydrill: Product) -> None:
    sale = {"id": "a", "at": 1_772_323_200_000, "store": "north", "amount": 2}
    report = (
        drill(paritydrill, built_in(avsc="sale.avsc"), traffic={"script": [{"partition": 1, "value": sale}]})
        .expect(PASS)
        .report
    )
    assert sent(paritydrill, report)[0]["amount"] == 2
    refused = drill(
        paritydrill, built_in(avsc="sale.avsc"), traffic={"script": [{"value": {**sale, "amount": "much"}}]}
    )
    assert "amount is much, which does not fit" in refused.expect(USAGE).stderr

    paritydrill.write(
        "sales.avro", container(record("Sale", id="string", at=MILLIS, store="string", amount="int"), [sale])
    )
    report = drill(paritydrill, built_in(), traffic={"from": "sales.avro"}).expect(PASS).report
    assert json.loads(exported(paritydrill, report["packet"])[0]["payload"]) == sale


@pytest.mark.parametrize(
    ("events", "schema", "told"),
    [
        ({"format": "avro"}, SALE, "needs a schema"),
        ({"avsc": "sale.avsc", "id": "di"}, SALE, "no field 'di'; the nearest is"),
        (
            {"avsc": "sale.avsc", "time": "at"},
            record("Sale", id="string", at="long", store="string", amount="int"),
            "epoch_ms",
        ),
        ({"avsc": "sale.avsc"}, record("Sale", id="Missing"), "the type Missing is not defined"),
    ],
)
def test_what_cannot_be_generated_is_refused(
    paritydrill: Product, events: Any, schema: Any, told: str
) -> None:
    assert told in drill(paritydrill, built_in(**events), schema=schema).expect(USAGE).stderr
