"""Random schemas and values, both ways between us and fastavro."""

import csv
import io
import json
from decimal import Decimal
from typing import Any

import pytest

from avro_models import Model, Modeller, without_branch_names
from avros import container, decode, exported, id_of, kept_schemas
from product import INCONCLUSIVE, PASS, Product

SCHEMAS = 100
START_MS = 1_772_323_200_000
CONTRACT = {
    "events": {"avsc": "wide.avsc", "time": {"field": "at", "format": "epoch_ms"}},
    "metrics": [{"name": "all", "window": "1h", "measures": {"events": "count"}}],
}

each_seed = pytest.mark.parametrize("seed", [1, 2, 3])


def wide_model(product: Product, seed: int) -> Model:
    """One record, with a field of each of many random schemas."""
    modeller = Modeller(seed)
    fields = {f"f{i}": modeller.any(4) for i in range(SCHEMAS)}
    model = modeller.record({"at": Model("long", "number", lambda: (START_MS, START_MS)), **fields})
    product.write("wide.avsc", json.dumps(model.schema))
    product.write("pipeline.yaml", {"contract": CONTRACT, "engine": "reference"})
    return model


def spell(value: Any) -> str:
    """JSON, with decimals exact."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(name)}:{spell(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(spell, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value)


def differences(found: Any, wanted: Any) -> list[Any]:
    pairs = zip(found, wanted, strict=True)
    return [
        (name, a.get(name), b.get(name))
        for a, b in pairs
        for name in a | b
        if a.get(name, ...) != b.get(name, ...)
    ]


@each_seed
def test_we_read_what_fastavro_writes(paritydrill: Product, seed: int) -> None:
    model = wide_model(paritydrill, seed)
    values, shown = zip(*(model.draw() for _ in range(30)), strict=True)
    paritydrill.write("events.avro", container(model.schema, list(values)))
    paritydrill.write("rows.jsonl", "")
    files = ("--events", "events.avro", "--results", "rows.jsonl")
    packet = paritydrill.judge("reconcile", "pipeline.yaml", *files).expect(INCONCLUSIVE).report["packet"]
    table = paritydrill("export", packet, "events", "--format", "csv").expect(PASS).stdout
    csv.field_size_limit(1 << 24)
    rows = csv.DictReader(io.StringIO(table, newline=""))
    assert differences([json.loads(row["record_payload"], parse_float=Decimal) for row in rows], shown) == []


@each_seed
def test_fastavro_reads_what_we_write_and_what_we_make_up(paritydrill: Product, seed: int) -> None:
    model = wide_model(paritydrill, seed)
    values, shown = zip(*(model.draw() for _ in range(30)), strict=True)
    paritydrill.write("events.jsonl", "".join(spell(event) + "\n" for event in shown))
    paritydrill.write("drill.yaml", {"traffic": {"from": "events.jsonl", "partitions": 1, "stragglers": 0}})
    report = paritydrill.judge("run", "drill.yaml", "--pipeline", "pipeline.yaml").expect(PASS).report
    payloads = [line["payload"] for line in exported(paritydrill, report["packet"])]
    assert kept_schemas(report["packet"]) == {str(id_of(payloads[0])): model.schema}
    read = [decode(model.schema, payload[5:]) for payload in payloads]
    assert differences(read[:30], without_branch_names(list(values))) == []
    closing = read[30:]
    assert closing, "these come from the generator"
    assert all(event["at"] > START_MS and len(event) == SCHEMAS + 1 for event in closing)
