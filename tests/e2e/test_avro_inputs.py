"""Avro in files and dumps: the same answer as from JSON, and a registry that fails us."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from random import Random
from typing import Any

import pytest
import yaml

from avros import (
    MILLIS,
    MONEY,
    ROW,
    SALE,
    Registry,
    container,
    contract,
    encode,
    framed,
    record,
    serve_registry,
)
from dumps import as_kcat
from product import ENVIRONMENT, FAIL, PASS, USAGE, Outcome, Product
from servers import PASSWORD, free_ports, run

START = datetime(2026, 3, 1, tzinfo=timezone.utc)
START_MS = int(START.timestamp()) * 1000
HOUR_MS = 3_600_000
SALE_1 = {"id": "a", "at": START_MS, "store": "north", "amount": Decimal("12.50")}


@pytest.fixture
def registry() -> Iterator[Registry]:
    with serve_registry() as registry:
        yield registry


def batch(product: Product, dump: bytes, *, env: dict[str, str] = {}, **events: Any) -> Outcome:  # noqa: B006
    product.write("contract.yaml", contract(**events))
    return product("batch", "contract.yaml", "--events", product.write("events", dump), env=env)


def dump_of(*payloads: bytes) -> bytes:
    return as_kcat([(None, payload) for payload in payloads])


def totals(outcome: Outcome) -> dict[str, tuple[str, Decimal]]:
    cells = outcome.expect(PASS).lines
    return {c["group"]["store"]: (c["values"]["sales"], Decimal(c["values"]["revenue"])) for c in cells}


def faulty_day() -> tuple[list[Any], list[Any]]:
    """Events, and the rows of a job that counts one copy and loses one event."""
    random = Random(9)
    events = [
        {
            "id": f"e{i}",
            "at": START_MS + i * 7200,
            "store": f"s{i % 3}",
            "amount": Decimal(random.randrange(10**6)) / 100,
        }
        for i in range(2000)
    ]
    events.insert(101, events[100])
    cells: dict[Any, list[Decimal]] = {}
    for event in events:
        if event["id"] != "e1200":
            cells.setdefault((event["at"] // HOUR_MS * HOUR_MS, event["store"]), []).append(event["amount"])
    return events, [
        {"window_start": start, "store": store, "sales": len(amounts), "revenue": sum(amounts)}
        for (start, store), amounts in cells.items()
    ]


def as_json(value: dict[str, Any]) -> bytes:
    return json.dumps(value, default=lambda number: f"{number:.2f}").encode()


@pytest.mark.parametrize("form", ["null", "deflate", "snappy", "zstandard", "dump"])
def test_avro_gives_the_findings_that_json_gives(paritydrill: Product, registry: Registry, form: str) -> None:
    def judge(pipeline: dict[str, Any], events: bytes, rows: bytes) -> Any:
        files = [
            "--events",
            paritydrill.write("events", events),
            "--results",
            paritydrill.write("rows", rows),
        ]
        path = paritydrill.write("pipeline.yaml", pipeline)
        return paritydrill.judge("reconcile", path, *files, "--complete", "--threads", 3).expect(FAIL).report

    events, rows = faulty_day()
    if form == "dump":
        plain = judge({"contract": contract()}, dump_of(*map(as_json, events)), dump_of(*map(as_json, rows)))
        sale, row = registry.add("sales-value", SALE), registry.add("rows-value", ROW)
        pipeline = {
            "contract": contract(format="avro", registry=registry.url),
            "results": {"hourly_sales": {"value_format": "avro"}},
        }
        dumps = (
            dump_of(*(framed(sale, SALE, e) for e in events)),
            dump_of(*(framed(row, ROW, r) for r in rows)),
        )
        report = judge(pipeline, *dumps)
    else:
        plain = judge({"contract": contract()}, *(b"\n".join(map(as_json, each)) for each in (events, rows)))
        report = judge({"contract": contract()}, container(SALE, events, form), container(ROW, rows, form))
    assert [(f["cause"], f["event_ids"]) for f in report["findings"]] in (
        [("duplicate_counted", ["e100"]), ("events_lost", ["e1200"])],
        [("events_lost", ["e1200"]), ("duplicate_counted", ["e100"])],
    )
    for part in ("findings", "events", "cells"):
        assert report[part] == plain[part]

    assert len(registry.requests) == (2 if form == "dump" else 0), "each schema is fetched once"
    registry.refusal = (500, b"")
    assert paritydrill.judge("check", report["packet"]).expect(FAIL).report["findings"] == report["findings"]
    assert (
        "s1"
        in paritydrill("inspect", report["packet"], "--event", "e100").expect(PASS).stdout.split('"store"')[1]
    )
    assert len(registry.requests) <= 2


def test_several_writers_references_and_both_framings_share_a_topic(
    paritydrill: Product, registry: Registry
) -> None:
    cents = {
        "type": "fixed",
        "name": "money.Amount",
        "size": 6,
        "logicalType": "decimal",
        "precision": 9,
        "scale": 3,
    }
    micros = {"type": "long", "logicalType": "timestamp-micros"}
    newer = record(
        "shop.Sale", amount=cents, note=["null", "string"], store=["null", "string"], at=micros, id="string"
    )
    referring = json.loads(json.dumps(newer))
    referring["fields"][0]["type"] = "money.Amount"
    registry.add("money/amount", cents)
    references = [{"name": "money.Amount", "subject": "money/amount", "version": 1}]
    first, second = registry.add("t-value", SALE), registry.add("t-value", referring, references=references)
    guid = "00112233-4455-6677-8899-aabbccddeeff"
    registry.schemas[guid] = registry.schemas[str(first)]
    later = {"id": "b", "at": START + timedelta(microseconds=1), "store": "north", "note": None}
    lines = dump_of(
        framed(first, SALE, SALE_1),
        framed(second, newer, {**later, "amount": Decimal("0.125")}),
        encode(SALE, {**SALE_1, "id": "", "amount": Decimal("100.00")}),
    ).split(b'"key"')
    header = json.dumps(
        ["__value_schema_id", (b"\1" + bytes.fromhex(guid.replace("-", ""))).decode("latin-1")],
        ensure_ascii=False,
    )
    lines[2] += b'"headers":' + header.encode("latin-1") + b","
    outcome = batch(paritydrill, b'"key"'.join(lines), format="avro", registry=registry.url)
    assert totals(outcome) == {"north": ("3", Decimal("112.625"))}


def test_the_contracts_schema_gives_defaults_and_aliases(paritydrill: Product, registry: Registry) -> None:
    older = record("shop.Sale", id="string", at=MILLIS, total=MONEY)
    reader = json.loads(json.dumps(SALE))
    reader["fields"][2]["default"] = "head office"
    reader["fields"][3]["aliases"] = ["total"]
    paritydrill.write("sale.avsc", json.dumps(reader))
    dump = dump_of(framed(registry.add("t-value", older), older, {**SALE_1, "total": Decimal("7.00")}))
    outcome = batch(paritydrill, dump, avsc="sale.avsc", registry=registry.url)
    assert totals(outcome) == {"head office": ("1", 7)}


def test_files_stand_in_for_a_registry(paritydrill: Product) -> None:
    other = record("shop.Sale", store="string", id="string", at=MILLIS, amount=MONEY)
    paritydrill.write("sale.avsc", json.dumps(SALE))
    paritydrill.write("other.avsc", json.dumps(other))
    both = dump_of(framed(7, SALE, SALE_1), framed(8, other, {**SALE_1, "id": "b"}))
    assert totals(batch(paritydrill, dump_of(framed(7, SALE, SALE_1)), avsc="sale.avsc"))["north"][0] == "1"
    assert (
        totals(batch(paritydrill, dump_of(encode(SALE, SALE_1)), avsc="sale.avsc", framing="none"))["north"][
            0
        ]
        == "1"
    )
    assert "the schemas 7 and 8" in batch(paritydrill, both, avsc="sale.avsc").expect(USAGE).stderr
    assert totals(batch(paritydrill, both, format="avro", schemas={7: "sale.avsc", 8: "other.avsc"})) == {
        "north": ("2", 25)
    }
    assert "nowhere to find" in batch(paritydrill, both, format="avro").expect(USAGE).stderr


def test_bytes_that_do_not_fit_are_malformed(paritydrill: Product, registry: Registry) -> None:
    good = framed(registry.add("t-value", SALE), SALE, SALE_1)
    bad = [good[:-1], good + b"\0", b"\1" + good[1:], framed(999, SALE, SALE_1), b"", as_json(SALE_1)]
    paritydrill.write("pipeline.yaml", {"contract": contract(format="avro", registry=registry.url)})
    row = {"window_start": START_MS, "store": "north", "sales": 1, "revenue": 12.5}
    files = [
        "--events",
        paritydrill.write("e", dump_of(good, *bad)),
        "--results",
        paritydrill.write("r", [row]),
    ]
    report = paritydrill.judge("reconcile", "pipeline.yaml", *files, "--complete").report
    assert (report["events"]["accepted"], report["events"]["malformed"]) == (1, len(bad))
    assert paritydrill.judge("check", report["packet"]).report["events"] == report["events"]


@pytest.mark.parametrize(
    ("refusal", "told"),
    [
        ((403, b'{"error_code":40301,"message":"User is denied"}'), "HTTP 403: User is denied"),
        ((500, b'{"error_code":50001,"message":"Store is down"}'), "HTTP 500: Store is down"),
        ((404, b"<html>no such page</html>"), "HTTP 404: <html>no such page"),
        ((200, b"<html>please log in</html>"), "not in JSON"),
        ((200, b"{}"), "no schema in it"),
        ("slow", "timed out"),
        ("down", "did not answer"),
    ],
)
def test_a_registry_that_fails_is_no_count_of_malformed_events(
    paritydrill: Product, registry: Registry, refusal: Any, told: str
) -> None:
    url = f"http://127.0.0.1:{free_ports(1)[0]}" if refusal == "down" else registry.url
    env = {"PARITYDRILL_REGISTRY_TIMEOUT_MS": "100"} if refusal == "slow" else {}
    if refusal == "slow":
        registry.awake.clear()
    elif refusal != "down":
        registry.refusal = refusal
    outcome = batch(paritydrill, dump_of(framed(1, SALE, SALE_1)), env=env, format="avro", registry=url)
    assert told in outcome.expect(ENVIRONMENT).stderr
    assert outcome.stdout == ""


@pytest.mark.parametrize(
    ("variables", "header"),
    [
        ({"USER": "drill", "PASSWORD": PASSWORD}, "Basic ZHJpbGw6Y29ycmVjdC1ob3JzZS00NzEx"),
        ({"TOKEN": PASSWORD}, f"Bearer {PASSWORD}"),
    ],
)
def test_credentials_and_tls_come_from_the_environment(
    paritydrill: Product, variables: dict[str, str], header: str
) -> None:
    pem = paritydrill.folder / "server.pem"
    subject = ["-subj", "/CN=registry", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", pem]
    run("openssl", "req", "-x509", *key, "-out", pem, *subject)
    env = {f"PARITYDRILL_REGISTRY_{name}": value for name, value in variables.items()}
    with serve_registry(pem) as registry:
        dump = dump_of(framed(registry.add("t-value", SALE), SALE, SALE_1))
        keys = {"format": "avro", "registry": registry.url}
        assert "certificate" in batch(paritydrill, dump, env=env, **keys).expect(ENVIRONMENT).stderr
        env["PARITYDRILL_REGISTRY_CA"] = str(pem)
        refused = batch(paritydrill, dump, env=env, **keys).expect(ENVIRONMENT).stderr
        assert "HTTP 401: Unauthorized" in refused
        assert header.split()[1] not in refused
        registry.authorization = header
        assert totals(batch(paritydrill, dump, env=env, **keys))["north"][0] == "1"


@pytest.mark.parametrize("variable", ["USER", "TOKEN"])
def test_credentials_are_not_sent_unencrypted(
    paritydrill: Product, registry: Registry, variable: str
) -> None:
    # 0.0.0.0 is no loopback address, yet leads to this test's own registry.
    url = registry.url.replace("127.0.0.1", "0.0.0.0")
    env = {f"PARITYDRILL_REGISTRY_{variable}": PASSWORD, "no_proxy": "*"}
    outcome = batch(paritydrill, dump_of(framed(1, SALE, SALE_1)), env=env, format="avro", registry=url)
    assert "would get its credentials unencrypted" in outcome.expect(USAGE).stderr
    assert registry.requests == []


def test_what_is_not_avro_is_refused_by_name(paritydrill: Product, registry: Registry) -> None:
    number = registry.add("t-value", "message Sale {}", schemaType="PROTOBUF")
    dump = dump_of(b"\0" + number.to_bytes(4, "big") + b"\0\x08\x01")
    assert "Protobuf" in batch(paritydrill, dump, format="avro", registry=registry.url).expect(USAGE).stderr
    assert "Protobuf" in batch(paritydrill, dump).expect(USAGE).stderr
    with_login = registry.url.replace("//", f"//drill:{PASSWORD}@")
    refused = batch(paritydrill, dump, format="avro", registry=with_login).expect(USAGE).stderr
    assert "may not hold credentials" in refused
    assert PASSWORD not in refused


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_a_damaged_container_is_refused(paritydrill: Product, codec: str) -> None:
    whole = container(SALE, faulty_day()[0], codec)
    assert "cut short" in batch(paritydrill, whole[:-40]).expect(USAGE).stderr
    assert "sync marker" in batch(paritydrill, whole[:-1] + bytes([whole[-1] ^ 1])).expect(USAGE).stderr


@pytest.mark.parametrize("source", ["schema", "subject", "container", "dump"])
def test_init_reads_avro(paritydrill: Product, registry: Registry, source: str) -> None:
    events, _ = faulty_day()
    number = registry.add("sales-value", SALE)
    dump = dump_of(*(framed(number, SALE, event) for event in events))
    flags = {
        "schema": ["--avsc", paritydrill.write("sale.avsc", json.dumps(SALE))],
        "subject": ["--registry", registry.url, "--subject", "sales-value"],
        "container": ["--events", paritydrill.write("sales.avro", container(SALE, events, "deflate"))],
        "dump": ["--events", paritydrill.write("sales.kcat", dump), "--registry", registry.url],
    }[source]
    paritydrill("init", *flags, "--out", "drill").expect(PASS)
    drafted = yaml.safe_load((paritydrill.folder / "drill/contract.yaml").read_text())
    assert json.loads((paritydrill.folder / "drill" / drafted["events"]["avsc"]).read_text()) == SALE
    assert (drafted["events"]["id"], drafted["events"]["time"]["field"]) == ("id", "at")
    assert drafted["metrics"][0]["group_by"] == ["store"]
    cells = paritydrill("batch", "drill/contract.yaml", "--events", "sales.kcat").expect(PASS).lines
    assert (
        sum(Decimal(cell["values"]["amount"]) for cell in cells)
        == sum(e["amount"] for e in events) - events[100]["amount"]
    )
