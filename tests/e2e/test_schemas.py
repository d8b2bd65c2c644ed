"""The JSON Schemas, held to what the product reads and writes."""

import copy
import json
import re
from collections.abc import Iterator
from typing import Any

import pytest
import yaml
from jsonschema import Draft7Validator

from hostile import TEXTS, reconcile_hostile
from product import FAIL, INCONCLUSIVE, PASS, ROOT, USAGE, Product
from tills import pipeline_of, reconcile, rows_of, steady_sales

EACH, NAMED = 0, "takings"
QUERY_KEYS = [("sql",), ("command",), ("truth",), ("key",), ("time",), ("tolerance",)]
Path = tuple[str | int, ...]


def schema_of(product: Product, kind: str) -> Any:
    schema = json.loads(product("schema", kind).expect(PASS).stdout)
    Draft7Validator.check_schema(schema)
    return schema


def problems(schema: Any, value: Any) -> list[str]:
    return [f"{each.json_path}: {each.message[:200]}" for each in Draft7Validator(schema).iter_errors(value)]


class EditorLoader(yaml.SafeLoader):
    """YAML 1.2, as editors read it: `on` and dates are text."""


EditorLoader.yaml_implicit_resolvers = {
    first: [
        (tag, rule) for tag, rule in rules if not tag.endswith("timestamp") and first not in tuple("yYoO")
    ]
    for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def test_every_example_fits_its_schema(paritydrill: Product) -> None:
    schemas = {kind: schema_of(paritydrill, kind) for kind in ("contract", "pipeline", "scenario")}
    seen = set()
    manifest = ROOT / "fixtures/watching/cronjob.yaml"
    for path in {*ROOT.glob("scenarios/**/*.yaml"), *ROOT.glob("fixtures/*/*.yaml")} - {manifest}:
        document = json.loads(json.dumps(yaml.load(path.read_text(), EditorLoader)))
        kind = "contract" if "metrics" in document else "pipeline" if "contract" in document else "scenario"
        assert problems(schemas[kind], document) == [], path
        seen.add(kind)
    assert len(seen) == 3


def places(schema: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every place where the schema expects a value, with what it expects there."""
    yield path, schema
    for branch in ("then", "else"):
        yield from places(schema[branch], path) if branch in schema else ()
    for name, inner in schema.get("properties", {}).items():
        yield from places(inner, (*path, name))
    if isinstance(schema.get("additionalProperties"), dict):
        yield from places(schema["additionalProperties"], (*path, NAMED))
    if "items" in schema:
        yield from places(schema["items"], (*path, EACH))


def with_value(document: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    if path[0] == EACH:
        return [with_value(document[0] if isinstance(document, list) else None, path[1:], value)]
    members = document if isinstance(document, dict) else {}
    return {**members, path[0]: with_value(members.get(path[0]), path[1:], value)}


def base_of(kind: str) -> Any:
    pipeline = pipeline_of(results={"version": "v"})
    pipeline["contract"]["alerts"] = [{"name": "a", "when": {"watermark": {"above": "1m"}}}]
    scenario = {"pipeline": "pipeline.yaml", "traffic": {"events": 10}}
    return {"contract": pipeline["contract"], "pipeline": pipeline, "scenario": scenario}[kind]


def document_with(kind: str, path: Path, value: Any) -> Any:
    """A valid document with this value, and without the keys that its place excludes."""
    base = base_of(kind)
    if kind == "contract" and path[0] == "inputs":
        base["inputs"] = {NAMED: base.pop("events")}
    if kind == "contract" and path[:2] == ("metrics", EACH) and path[2:3] in QUERY_KEYS:
        base["metrics"] = [{"name": NAMED, **({} if path[2:3] in QUERY_KEYS[:3] else {"sql": "select 1"})}]
    return with_value(base, path, value)


def validate(product: Product, kind: str, documents: list[Any]) -> tuple[list[Any], str]:
    """Those that the product accepts, and what it says of the others."""
    product.write("pipeline.yaml", base_of("pipeline"))
    names = [product.write(f"{n}.json", json.dumps(each)).name for n, each in enumerate(documents)]
    outcome = product("validate", *names)
    accepted = re.findall(rf"^(\d+)\.json: a valid {kind}$", outcome.stdout, re.MULTILINE)
    return [documents[int(n)] for n in accepted], outcome.stderr


@pytest.mark.parametrize("kind", ["contract", "pipeline", "scenario"])
def test_whatever_the_product_accepts_the_schema_does(paritydrill_fast: Product, kind: str) -> None:
    schema = schema_of(paritydrill_fast, kind)
    probes = [
        "amount",
        "count",
        "1h",
        "5%",
        "UTC",
        0,
        2,
        True,
        None,
        [],
        ["amount"],
        {},
        [{}],
        {"amount": {}},
    ]
    documents = {
        json.dumps(document): document
        for path, expected in places(schema)
        for value in [*probes, *expected.get("enum", []), *([each] for each in expected.get("enum", []))]
        if path and (document := document_with(kind, path, value))
    }
    accepted, _ = validate(paritydrill_fast, kind, list(documents.values()))
    assert len(accepted) > 100
    assert {problem for document in accepted for problem in problems(schema, document)} == set()


@pytest.mark.parametrize("kind", ["contract", "pipeline", "scenario"])
def test_each_mapping_has_the_keys_that_the_product_names(paritydrill_fast: Product, kind: str) -> None:
    schema = schema_of(paritydrill_fast, kind)
    closed = [(path, each) for path, each in places(schema) if each.get("additionalProperties") is False][1:]
    documents = [document_with(kind, path, {"zzz": {}}) for path, _ in closed]
    assert all(problems(schema, document) for document in documents)
    accepted, said = validate(paritydrill_fast, kind, documents)
    assert accepted == []
    named = re.findall(r"(\d+)\.json:.* unknown \w+ 'zzz'.*\(valid here: (.*)\)", said)
    assert len(named) > len(closed) * 0.6, said
    for number, valid in named:
        path, expected = closed[int(number)]
        assert valid.split(", ") == list(expected["properties"]), path


@pytest.mark.parametrize(
    "scenario",
    [
        {"trafic": {}},
        {"traffic": {"span": "12 hours"}},
        {"traffic": {"partitions": 0}},
        {"faults": [{"duplicate_burst": {"events": "many"}}]},
        {"pipeline": {"engine": "flnk"}},
        {"pipeline": {"contract": {"events": {"time": "at"}}}},
    ],
)
def test_a_mistake_is_one_to_both(paritydrill: Product, scenario: Any) -> None:
    assert len(problems(schema_of(paritydrill, "scenario"), scenario)) == 1
    paritydrill("run", paritydrill.write("a.yaml", scenario), "--dry-run").expect(USAGE)


def fields_of(value: Any, schema: Any, root: Any) -> Iterator[tuple[int, str]]:
    """Each field of a report, with the identity of the part of the schema that must declare it."""
    schema = root["definitions"][schema["$ref"].split("/")[-1]] if "$ref" in schema else schema
    for item in value if isinstance(value, list) else ():
        yield from fields_of(item, schema["items"], root)
    for name, member in value.items() if isinstance(value, dict) else ():
        if "properties" in schema:
            assert name in schema["properties"], f"the schema lacks {name}"
            yield id(schema), name
        yield from fields_of(
            member, schema.get("properties", {}).get(name) or schema["additionalProperties"], root
        )


def test_reports_fit_their_schema_which_names_every_field(paritydrill_fast: Product) -> None:
    product, sales = paritydrill_fast, steady_sales()
    schema = schema_of(product, "report")
    faulty = ("--set", "traffic.events=3000", "--set", "pipeline.defect=no_dedup")
    drill = product.judge("run", "fault-recovery", *faulty).expect(FAIL).report
    baseline = ("--baseline", product.write("baseline.jsonl", rows_of(sales[1:])))
    reports = [
        drill,
        product.judge("replay", drill["packet"], "--set", "pipeline.defect=none").expect(PASS).report,
        product("check", ROOT / "fixtures/packets/format-1.db", "--json").report,
        reconcile(product, sales, rows_of(sales)[2:], *baseline).expect(FAIL).report,
        reconcile(product, sales[:5], [], "--sample", "50%").expect(INCONCLUSIVE).report,
        reconcile_hostile(product, list(TEXTS), "--json").expect(FAIL).report,
    ]
    seen = set()
    for report in reports:
        assert problems(schema, report) == []
        seen |= set(fields_of(report, schema, schema))
    assert {name for owner, name in seen if owner == id(schema)} == set(schema["properties"])
    broken = copy.deepcopy(drill)
    broken["findings"][0]["observed"]["revenue"] = 1.5
    del broken["cells"]["open"]
    assert len(problems(schema, broken)) == 2
