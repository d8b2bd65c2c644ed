"""Drills in Protobuf. tests/engines has the whole gate."""

from collections import Counter
from pathlib import Path
from typing import Any

import pytest
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from avros import exported, serve_registry
from engines import blamed_ids, failing_causes, log_of
from product import FAIL, PASS, Outcome, Product
from protobuf_drills import confluent_job, shop_contract
from protos import SHOP, dump, indexes, message_class

TRAFFIC = {"events": 400, "span": "3 windows", "partitions": 2, "stragglers": 0}
COPIES = {"duplicate_burst": {"at": "1.5 windows", "events": 5, "copies": 1}}
KINDS = [
    "truncated",
    "invalid_utf8",
    "bad_wire_type",
    "bad_message_index",
    "wrong_magic",
    "unknown_schema_id",
]
EMBEDDED = ("--cluster", "embedded")


def drill(product: Product, pipeline: Any, *faults: Any) -> Outcome:
    product.write("pipeline.yaml", pipeline)
    product.write("drill.yaml", {"seed": 3, "traffic": TRAFFIC, "faults": list(faults)})
    return product.judge("run", "drill.yaml", "--pipeline", "pipeline.yaml", *EMBEDDED)


def sale_class(product: Product) -> Any:
    return message_class((product.folder / "shop.desc").read_bytes(), "shop.Sale")


def sent(product: Product, report: Any, frame: int = 7) -> list[Any]:
    """The input as Python reads it; None for what it rejects."""
    kind, events = sale_class(product), []
    for line in exported(product, report["packet"]):
        assert frame == 0 or line["payload"][5:frame] == indexes(1)
        try:
            events.append(kind.FromString(line["payload"][frame:]))
        except DecodeError:
            events.append(None)
    return events


@pytest.mark.parametrize("framing", ["prefix", "header"])
def test_confluents_serializers_work_against_the_loopback_registry(
    paritydrill: Product, framing: str
) -> None:
    damage = {"malformed_event": {"at": "1 window", "events": len(KINDS), "kinds": KINDS}}
    change = {"schema_change": {"at": "2 windows", "rename": {"store": "shop"}, "remove": ["tip"]}}
    pipeline = confluent_job(paritydrill, f"{framing}s", framing=framing)
    report = drill(paritydrill, pipeline, COPIES, damage, change).expect(PASS).report
    assert report["cells"]["compared"] == 3 * 5
    assert (report["events"]["duplicates"], report["events"]["malformed"]) == (5, len(KINDS))
    assert log_of(report).count("skipped a record") == len(KINDS)


def test_a_planted_bug_is_named_and_replays_with_no_registry_or_protoc(paritydrill: Product) -> None:
    pipeline = confluent_job(paritydrill, "counts-copies")
    report = drill(paritydrill, pipeline, COPIES).expect(FAIL).report
    events = sent(paritydrill, report)
    assert failing_causes(report) == {"duplicate_counted"}
    assert blamed_ids(report, "duplicate_counted") == {
        name for name, n in Counter(e.id for e in events).items() if n > 1
    }

    (paritydrill.folder / "shop.proto").unlink()
    paritydrill.write("bin/protoc", "#!/bin/sh\nexit 1\n").chmod(0o755)
    env = {"PATH": f"{paritydrill.folder}/bin:{paritydrill.environment['PATH']}"}
    flags = (*EMBEDDED, "--set", f"pipeline.command={pipeline['command']}")
    again = paritydrill.judge("replay", report["packet"], *flags, env=env).expect(FAIL).report
    assert (again["replay"], again["events"]) == ("reproduced", report["events"])
    assert list(map(str, sent(paritydrill, again))) == list(map(str, events))


def test_bare_records_are_damaged_and_changed_as_python_sees_it(paritydrill: Product) -> None:
    fields = {
        "store": "string",
        "amount": "decimal",
        "amount.currency_code": {"type": "string", "values": ["EUR"]},
    }
    contract = shop_contract(paritydrill, framing="none", fields=fields)
    damage = {"malformed_event": {"at": "1 window", "events": 9, "kinds": KINDS[:3]}}
    change = {"schema_change": {"at": "2 windows", "add": {"coupon": 42}, "remove": ["items"]}}
    report = (
        drill(paritydrill, {"contract": contract, "engine": "reference"}, damage, change).expect(PASS).report
    )
    events = sent(paritydrill, report, frame=0)
    assert events.count(None) == report["events"]["malformed"] == 9
    shapes = Counter(
        (e.amount.currency_code, e.items == 0, *((f.field_number, f.data) for f in UnknownFieldSet(e)))
        for e in events
        if e
    )
    assert set(shapes) == {("EUR", False), ("EUR", True, (9, 42))}
    assert len({e.amount.units for e in events if e}) > 50


def test_a_given_newer_schema_keeps_values_by_number(paritydrill: Product) -> None:
    paritydrill.write(
        "newer.proto",
        SHOP.replace("string store = 3", "string shop = 3").replace("int32 items", "sint64 items"),
    )
    pipeline = {"contract": shop_contract(paritydrill), "engine": "reference"}
    report = (
        drill(paritydrill, pipeline, {"schema_change": {"at": "1 window", "proto": "newer.proto"}})
        .expect(PASS)
        .report
    )
    events = sent(paritydrill, report)
    assert len({event.store for event in events}) == 5
    assert {event.items % 2 for event in events[:100]} == {0, 1}
    assert {event.items % 2 for event in events[200:400]} == {0}, "zigzag doubles them, to a reader of int32"


def test_imports_are_registered_under_subjects_of_the_run_and_deleted(paritydrill: Product) -> None:
    with serve_registry() as registry:
        contract = shop_contract(paritydrill, registry=registry.url)
        drill(paritydrill, {"contract": contract, "engine": "reference"}).expect(PASS)
        changes = registry.changes()
        assert all("/subjects/paritydrill-" in request for request in changes)
        assert "-value-common%2Fbuyer.proto" in changes[0]
        assert "-value-common%2Fbuyer.proto" in changes[-1], "what is referred to goes last"
        assert registry.subjects == {}


def test_init_drafts_a_contract_that_a_drill_can_run(paritydrill: Product) -> None:
    shop_contract(paritydrill)
    paritydrill("init", "--proto", "shop.proto", "--message", "shop.Sale").expect(PASS)
    report = drill(paritydrill, {"contract": "contract.yaml", "engine": "reference"}).expect(PASS).report
    assert all(event.buyer.email and event.amount.currency_code for event in sent(paritydrill, report))


def test_a_redacted_packet_keeps_its_findings_and_replays_bare(paritydrill: Product) -> None:
    contract = shop_contract(paritydrill, where={"buyer.channel": ["WEB", "APP"]})
    kind, start_s, secret = sale_class(paritydrill), 1_772_359_200, "ada@example.org"
    sales = [
        kind(
            id=f"{secret}{i}",
            at={"seconds": start_s + 1200 * i},
            store=secret,
            amount={"units": 1 << i},
            notes=[secret],
            buyer={"email": secret, "channel": i % 3},
        )
        for i in range(9)
    ]
    unknown_field = b"\x7a" + bytes([len(secret)]) + secret.encode()
    paritydrill.write(
        "events",
        dump([sale.SerializeToString() + unknown_field for sale in sales] + [b"\n\x7f" + secret.encode()]),
    )
    paritydrill.write("rows", [{"window_start": start_s * 1000, "store": secret, "sales": 1, "revenue": 1}])
    paritydrill.write("pipeline.yaml", {"contract": contract, "engine": "reference"})
    files = ("--events", "events", "--results", "rows", "--complete")
    report = paritydrill.judge("reconcile", "pipeline.yaml", *files).expect(FAIL).report
    copy = Path(paritydrill.folder / "redacted.db")
    paritydrill("redact", report["packet"], "--out", copy).expect(PASS)
    again = paritydrill("check", copy, "--json").expect(FAIL).report
    assert [f["expected"] for f in again["findings"]] == [f["expected"] for f in report["findings"]]
    assert again["events"] == report["events"]
    assert not any(b"example" in line["payload"] for line in exported(paritydrill, copy))

    replayed = paritydrill.judge("replay", copy, *EMBEDDED).report
    assert "judged 2026-03-01T10:00:00Z to 2026-03-01T13:00:00Z" in replayed["summary"]
    events = sent(paritydrill, replayed, frame=0)
    assert len(events) > 10, "closing events follow, as bare as the rest"
    assert events.count(None) == 1


def test_a_shrunk_scenario_runs(paritydrill: Product) -> None:
    pipeline = {"contract": shop_contract(paritydrill), "engine": "reference", "defect": "no_dedup"}
    change = {"schema_change": {"at": "0.5 windows"}}
    packet = drill(paritydrill, pipeline, change, COPIES).expect(FAIL).report["packet"]
    paritydrill("shrink", packet, "--out", "small").expect(PASS)
    (scenario,) = (paritydrill.folder / "small").rglob("*.yaml")
    assert failing_causes(paritydrill.judge("run", scenario).expect(FAIL).report) == {"duplicate_counted"}
