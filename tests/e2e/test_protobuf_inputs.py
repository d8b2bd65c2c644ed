"""Dumps of Protobuf: framings, where the schema comes from, and what is refused."""

import base64
import json
import uuid
from collections.abc import Iterator
from typing import Any

import pytest
from google.protobuf import descriptor_pb2

from avros import Registry, serve_registry
from product import FAIL, PASS, USAGE, Outcome, Product
from protos import COMMON, SHOP, SHOP_FILES, descriptor_set, dump, indexes, message_class, prefix

START_S = 1_772_359_200
GUID = uuid.UUID(int=7)
NO_PROTOC = {"PATH": "/nonexistent"}
FROM_FILE = {"proto": "shop.proto", "message": "shop.Sale"}
METRIC = {
    "name": "sales",
    "window": "1h",
    "group_by": ["buyer.channel"],
    "measures": {
        "sales": "count",
        "revenue": {"sum": "amount"},
        "tips": {"count": "tip"},
        "fewest": {"min": "items"},
    },
}


@pytest.fixture(scope="module")
def descriptors() -> bytes:
    return descriptor_set(SHOP_FILES)


@pytest.fixture(scope="module")
def sale(descriptors: bytes) -> bytes:
    """Of -0.75, with a tip of 0. Its channel and its 0 items are defaults, and take no bytes."""
    kind = message_class(descriptors, "shop.Sale")
    event = kind(id="a", at={"seconds": START_S}, amount={"nanos": -750_000_000}, buyer={}, tip=0)
    return bytes(event.SerializeToString())


@pytest.fixture
def registry() -> Iterator[Registry]:
    with serve_registry() as registry:
        yield registry


def contract(product: Product, **keys: Any) -> dict[str, Any]:
    for name, text in SHOP_FILES.items():
        product.write(name, text)
    return {"events": {"format": "protobuf", "id": "id", "time": "at", **keys}, "metrics": [METRIC]}


def batch(product: Product, events: Any, env: Any = {}, **keys: Any) -> Outcome:  # noqa: B006
    product.write("contract.yaml", contract(product, **keys))
    product.write("events", events)
    return product("batch", "contract.yaml", "--events", "events", env=env)


def count(outcome: Outcome) -> int:
    """Of the records that were read as `sale`."""
    (cell,) = outcome.expect(PASS).lines
    number = int(cell["values"]["sales"])
    assert cell["group"] == {"buyer.channel": "WEB"}
    assert [float(cell["values"][name]) for name in ("revenue", "tips", "fewest")] == [
        -0.75 * number,
        number,
        0,
    ]
    return number


def in_header(body: bytes, *path: int) -> dict[str, Any]:
    return {"payload": body, "headers": ["__value_schema_id", b"\1" + GUID.bytes + indexes(*path)]}


def test_each_record_may_have_its_own_framing(paritydrill: Product, sale: bytes) -> None:
    framed = [
        prefix(7, 1) + sale,
        prefix(8, 2, 4) + sale,
        in_header(sale, 1),
        b"\1" + GUID.bytes + b"\0" + sale,
    ]
    cut = [b"\0\0\0", prefix(7, 1)[:5], prefix(7, 1)[:6], b"\0\0\0\0\7\2\1" + sale, in_header(sale[:-1], 1)]
    events = dump([sale, *framed, *cut])
    assert count(batch(paritydrill, events, **FROM_FILE)) == 5
    assert count(batch(paritydrill, events, **FROM_FILE, framing="prefix")) == 4
    assert count(batch(paritydrill, dump([sale, framed[0]]), **FROM_FILE, framing="none")) == 1


def test_json_that_a_tool_printed_has_its_defaults(paritydrill: Product) -> None:
    event = {
        "id": "a",
        "at": "2026-03-01T10:00:00Z",
        "amount": {"nanos": -750_000_000},
        "buyer": {},
        "tip": 0,
    }
    assert count(batch(paritydrill, [event], **FROM_FILE)) == 1


@pytest.mark.parametrize("form", ["text", "base64"])
def test_a_registry_gives_the_schema_and_its_references(
    paritydrill: Product, registry: Registry, descriptors: bytes, sale: bytes, form: str
) -> None:
    files = {
        f.name: base64.b64encode(f.SerializeToString()).decode()
        for f in descriptor_pb2.FileDescriptorSet.FromString(descriptors).file
    }
    common, shop = (COMMON, SHOP) if form == "text" else (files["common/buyer.proto"], files["shop.proto"])
    registry.add("common/buyer.proto", common, schemaType="PROTOBUF")
    references = [{"name": "common/buyer.proto", "subject": "common/buyer.proto", "version": 1}]
    number = registry.add("t-value", shop, schemaType="PROTOBUF", references=references)
    registry.schemas[str(GUID)] = registry.schemas[str(number)]
    # The third is a message with no time, and the last two name what the registry lacks.
    events = dump(
        [
            prefix(number, 1) + sale,
            in_header(sale, 1),
            *(prefix(*at) + sale for at in [(number, 2), (number, 3), (9, 1)]),
        ]
    )
    assert (
        count(batch(paritydrill, events, NO_PROTOC if form == "base64" else {}, registry=registry.url)) == 2
    )


def test_the_contracts_file_names_the_fields_of_a_newer_writer(
    paritydrill: Product, registry: Registry, sale: bytes
) -> None:
    registry.add("common", COMMON, schemaType="PROTOBUF")
    references = [{"name": "common/buyer.proto", "subject": "common", "version": 1}]
    number = registry.add(
        "t-value", SHOP.replace(" amount ", " price "), schemaType="PROTOBUF", references=references
    )
    assert (
        count(batch(paritydrill, dump([prefix(number, 1) + sale]), **FROM_FILE, registry=registry.url)) == 1
    )


def test_indexes_that_serializers_count_differently_need_the_name(
    paritydrill: Product, registry: Registry
) -> None:
    text = """syntax = "proto3"; import "google/protobuf/timestamp.proto";
        message Outer { map<string, string> tags = 1;
          message A { string id = 1; google.protobuf.Timestamp at = 2; int32 items = 3; }
          message B { string id = 1; google.protobuf.Timestamp at = 2; int32 items = 4; } }"""
    events = dump(
        [prefix(registry.add("t-value", text, schemaType="PROTOBUF"), 0, 1) + b"\x12\0\x18\3\x20\4"]
    )
    assert (
        "say which it is with `message`"
        in batch(paritydrill, events, registry=registry.url).expect(USAGE).stderr
    )
    for name, items in [("Outer.A", "3"), ("Outer.B", "4")]:
        (cell,) = batch(paritydrill, events, registry=registry.url, message=name).expect(PASS).lines
        assert cell["values"]["fewest"] == items


def test_without_protoc_a_descriptor_set_will_do(
    paritydrill: Product, descriptors: bytes, sale: bytes
) -> None:
    refusal = batch(paritydrill, dump([sale]), NO_PROTOC, **FROM_FILE).expect(USAGE).stderr
    assert "apt install protobuf-compiler" in refusal
    assert "or give a descriptor set" in refusal
    paritydrill.write("shop.bin", descriptors)
    assert count(batch(paritydrill, dump([sale]), NO_PROTOC, proto="shop.bin", message="shop.Sale")) == 1


def test_imports_are_found_from_the_root_of_a_tree(paritydrill: Product, sale: bytes) -> None:
    paritydrill.write("v1/sales/shop.proto", "\ufeff" + SHOP.replace("\n", "\r\n"))
    assert count(batch(paritydrill, dump([sale]), proto="v1/sales/shop.proto", message="shop.Sale")) == 1


def test_confluents_field_options_need_no_file(paritydrill: Product, sale: bytes) -> None:
    text = SHOP.replace("package shop;", 'package shop; import "confluent/meta.proto";')
    paritydrill.write(
        "meta.proto", text.replace("items = 8", 'items = 8 [(confluent.field_meta) = {doc: "sold"}]')
    )
    assert count(batch(paritydrill, dump([sale]), proto="meta.proto", message="shop.Sale")) == 1


@pytest.mark.parametrize(
    ("content", "keys", "words"),
    [
        (SHOP, {}, "say which with `message`: shop.Cell, shop.Sale, shop.Figures"),
        (SHOP, {"message": "Sale"}, "no message with the full name Sale; it has shop.Cell"),
        ('syntax = "proto3";\nmessage A { strin a = 1; }', {}, 'bad.proto:2:13: "strin" is not defined'),
        ('edition = "2023";\nmessage A {}', {}, "editions are not supported"),
        (b"\n\x09\n\1a\x22", {}, "neither .proto text in UTF-8 nor a whole descriptor set"),
        (
            b"\n\x17\n\1a\x22\x12\n\1A\x12\x0d\n\1b\x18\1\x32\6.x.Foo",
            {},
            "x.Foo, is in a file that is missing",
        ),
    ],
)
def test_a_bad_schema_is_named(paritydrill: Product, content: Any, keys: Any, words: str) -> None:
    paritydrill.write("bad.proto", content)
    refusal = batch(paritydrill, "", proto="bad.proto", **keys).expect(USAGE).stderr
    assert "contract.yaml:" in refusal
    assert words in refusal


def test_events_and_results_may_share_a_file_and_its_id(
    paritydrill: Product, descriptors: bytes, sale: bytes
) -> None:
    cell = message_class(descriptors, "shop.Cell")(window_start={"seconds": START_S}).SerializeToString()
    figures = message_class(descriptors, "shop.Figures")(sales=3).SerializeToString()
    layout = {
        "proto": "shop.proto",
        "message": "shop.Figures",
        "key_proto": "shop.proto",
        "key_message": "shop.Cell",
    }
    whole = contract(paritydrill, **FROM_FILE) | {
        "metrics": [{**METRIC, "group_by": ["store"], "measures": {"sales": "count"}}]
    }
    paritydrill.write("pipeline.yaml", {"contract": whole, "results": {"sales": layout}})
    paritydrill.write("events", dump([prefix(1, 1) + sale] * 2))
    paritydrill.write("rows", dump([{"key": prefix(1, 0) + cell, "payload": prefix(1, 2) + figures}]))
    files = ("--events", "events", "--results", "rows", "--complete")
    report = paritydrill.judge("reconcile", "pipeline.yaml", *files).expect(FAIL).report
    (finding,) = report["findings"]
    assert (finding["group"], finding["expected"], finding["observed"]) == (
        {"store": ""},
        {"sales": "2"},
        {"sales": "3"},
    )
    (paritydrill.folder / "shop.proto").unlink()
    again = paritydrill("check", report["packet"], "--json", env=NO_PROTOC).expect(FAIL).report
    assert again["findings"] == report["findings"]


def test_init_drafts_a_contract_from_a_sample_of_bare_records(
    paritydrill: Product, descriptors: bytes
) -> None:
    kind = message_class(descriptors, "shop.Sale")
    sales = [
        kind(id=f"s{i}", at={"seconds": START_S + i}, store=f"shop-{i % 3}", amount={"units": i})
        for i in range(60)
    ]
    contract(paritydrill)
    paritydrill.write("events", dump([sale.SerializeToString() for sale in sales]))
    paritydrill(
        "init", "--events", "events", "--proto", "shop.proto", "--message", "shop.Sale", "--out", "new"
    ).expect(PASS)
    assert "framing: none" in (paritydrill.folder / "new/contract.yaml").read_text()
    cells = paritydrill("batch", "new/contract.yaml", "--events", "events", env=NO_PROTOC).expect(PASS).lines
    assert "570" in json.dumps(cells[0]["values"]), "0 + 3 + ... + 57"
