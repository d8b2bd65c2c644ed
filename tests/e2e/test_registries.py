"""What real registries ask of a client: contexts, rate limits, two deletes, and framings of their own."""

import json
import time
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import pytest

from avros import MILLIS, MONEY, ROW, SALE, Registry, contract, encode, framed, record, serve_registry
from dumps import as_kcat
from product import ENVIRONMENT, PASS, USAGE, Outcome, Product

START_MS = 1772323200000
SALE_1 = {"id": "a", "at": START_MS, "store": "north", "amount": Decimal("12.50")}
# The same bytes fit it, with the ID and the store exchanged.
SWAPPED = record("shop.Sale", store="string", at=MILLIS, id="string", amount=MONEY)
BODY = encode(SALE, SALE_1)
GLUE_ID = bytes.fromhex("b7b4a7f09c964e4aa687fb5de9ef0c63")


@pytest.fixture
def registry() -> Iterator[Registry]:
    with serve_registry() as registry:
        yield registry


def dump(payload: bytes, header: str = "", key: bytes | None = None) -> bytes:
    headers = json.dumps([header, "\0\0\0\0\0\0\0\x07"] if header else []).encode()
    return as_kcat([(key, payload)]).replace(b'"key"', b'"headers":' + headers + b',"key"', 1)


def batch(product: Product, events: bytes, **keys: Any) -> Outcome:
    return product("batch", product.write("c.yaml", contract(**keys)), "--events", product.write("e", events))


def store_of(outcome: Outcome) -> str:
    return str(outcome.expect(PASS).report["group"]["store"])


def reconcile(product: Product, registry: Registry, row_id: int) -> Outcome:
    pipeline = {
        "contract": contract(format="avro", registry=registry.url),
        "topics": {"input": "sales"},
        "results": {"hourly_sales": {"topic": "rows", "value_format": "avro"}},
    }
    row = {"window_start": START_MS, "store": "north", "sales": 1, "revenue": SALE_1["amount"]}
    files = {"events": dump(framed(41, SALE, SALE_1)), "results": dump(framed(row_id, ROW, row))}
    flags = [f"--{name}={product.write(name, content)}" for name, content in files.items()]
    return product.judge("reconcile", product.write("p.yaml", pipeline), *flags, "--complete")


def test_an_id_and_its_references_are_read_in_the_subjects_context(
    paritydrill: Product, registry: Registry
) -> None:
    assert registry.add("other-value", SWAPPED) == 41
    registry.add("names", {"type": "fixed", "name": "shop.Name", "size": 1})
    registry.add(":.eu:names", record("shop.Name", text="string"))
    referring = record("shop.Sale", id="string", at=MILLIS, store="string", amount=MONEY, clerk="shop.Name")
    references = [{"name": "shop.Name", "subject": "names", "version": 1}]
    registry.in_context[":.eu:sales-value", "41"] = {
        "schema": json.dumps(referring),
        "references": references,
    }
    keys = {"format": "avro", "registry": registry.url}
    events = dump(framed(41, SALE, SALE_1) + encode("string", "Ann"))
    assert store_of(batch(paritydrill, events, subject=":.eu:sales-value", **keys)) == "north"
    assert store_of(batch(paritydrill, dump(framed(41, SALE, SALE_1)), **keys)) == "a"


def test_a_topic_gives_the_subject(paritydrill: Product, registry: Registry) -> None:
    registry.add("other-value", SWAPPED)
    registry.in_context["sales-value", "41"] = {"schema": json.dumps(SALE)}
    registry.in_context["rows-value", "7"] = registry.in_context["rows-value", "41"] = {
        "schema": json.dumps(ROW)
    }
    assert reconcile(paritydrill, registry, 7).expect(PASS).report["cells"]["compared"] == 1
    refused = reconcile(paritydrill, registry, 41).expect(USAGE).stderr
    assert "the schema ID 41 is not the same schema for the subjects" in refused


def test_an_id_under_another_subject_is_still_found(paritydrill: Product, registry: Registry) -> None:
    registry.add("shop.Sale", SALE)
    registry.in_context["sales-value", "41"] = None
    events = dump(framed(41, SALE, SALE_1))
    assert (
        store_of(batch(paritydrill, events, format="avro", registry=registry.url, subject="sales-value"))
        == "north"
    )


def test_retry_after_is_heeded_up_to_a_limit(paritydrill: Product, registry: Registry) -> None:
    events = dump(framed(registry.add("t-value", SALE), SALE, SALE_1))
    registry.retry_after = ["0", "0", "2"]
    began = time.monotonic()
    assert store_of(batch(paritydrill, events, format="avro", registry=registry.url)) == "north"
    assert time.monotonic() - began >= 2
    assert len(registry.requests) == 4
    registry.retry_after = ["Fri, 01 Jan 2100 00:00:00 GMT"]
    refused = batch(paritydrill, events, format="avro", registry=registry.url).expect(ENVIRONMENT)
    assert "HTTP 429 asks for a wait of" in refused.stderr


@pytest.mark.parametrize("deleted_before", [False, True])
def test_only_a_subject_that_is_all_ours_is_deleted_for_good(
    paritydrill: Product, registry: Registry, deleted_before: bool
) -> None:
    registry.soft_deleted = {"sales-value": [registry.add("other", SWAPPED)]} if deleted_before else {}
    paritydrill.write("sale.avsc", json.dumps(SALE))
    pipeline = {
        "contract": contract(avsc="sale.avsc", registry=registry.url),
        "engine": "reference",
        "topics": {"input": "sales"},
    }
    scenario = {"pipeline": pipeline, "traffic": {"events": 100, "span": "2 windows", "partitions": 1}}
    paritydrill.judge("run", paritydrill.write("drill.yaml", scenario)).expect(PASS)
    assert "POST /sr/subjects/sales-value/versions" in registry.changes()
    assert list(registry.subjects) == (["other"] if deleted_before else [])
    assert list(registry.soft_deleted) == (["sales-value"] if deleted_before else [])


@pytest.mark.parametrize("keys", [{}, {"avsc": "sale.avsc"}], ids=["json", "avro"])
@pytest.mark.parametrize(
    ("events", "name"),
    [
        (dump(b"\3\0" + GLUE_ID + BODY), "AWS Glue"),
        (dump(b"\3\5" + GLUE_ID + b"x\x9c"), "AWS Glue"),
        (dump(b"\0" + (7).to_bytes(8, "big") + BODY), "Apicurio's 8-byte schema ID"),
        (dump(BODY, "apicurio.value.globalId"), "Apicurio's header apicurio.value.globalId"),
        (dump(BODY, "apicurio.value.contentId"), "Apicurio's header apicurio.value.contentId"),
    ],
    ids=["Glue", "Glue with zlib", "Apicurio's prefix", "Apicurio's global ID", "Apicurio's content ID"],
)
def test_another_registrys_framing_is_refused_by_name(
    paritydrill: Product, keys: dict[str, str], events: bytes, name: str
) -> None:
    paritydrill.write("sale.avsc", json.dumps(SALE))
    assert name in batch(paritydrill, events, **keys).expect(USAGE).stderr


def test_so_is_a_keys(paritydrill: Product) -> None:
    paritydrill.write("sale.avsc", json.dumps(SALE))
    events = dump(framed(7, SALE, SALE_1), key=b"\3\0" + GLUE_ID + b"\2a")
    refused = batch(paritydrill, events, avsc="sale.avsc", key_format="avro").expect(USAGE)
    assert "its key is framed for the AWS Glue" in refused.stderr


def test_apicurios_header_is_no_obstacle_where_the_schema_is_not_needed(paritydrill: Product) -> None:
    paritydrill.write("sale.avsc", json.dumps(SALE))
    header = "apicurio.value.globalId"
    assert store_of(batch(paritydrill, dump(BODY, header), avsc="sale.avsc", framing="none")) == "north"
    assert store_of(batch(paritydrill, dump(json.dumps(SALE_1, default=str).encode(), header))) == "north"
