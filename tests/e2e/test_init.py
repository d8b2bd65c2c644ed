"""`init`: from samples to files that gate a pipeline."""

import json
from pathlib import Path
from typing import Any

import pytest
import yaml
from confluent_kafka import Producer

import orders
from product import FAIL, PASS, USAGE, Product
from sales import Cluster


def written(paritydrill: Product, name: str) -> Any:
    return yaml.safe_load((paritydrill.folder / f"{name}.yaml").read_text())


def init_orders(paritydrill: Product, manner: str) -> Path:
    events = paritydrill.write("events.jsonl", orders.events())
    paritydrill(
        "init", "--events", events, "--results", paritydrill.write("rows.jsonl", orders.rows())
    ).expect(PASS)
    pipeline = paritydrill.folder / "pipeline.yaml"
    command = json.dumps(orders.job(manner, "topic"))
    pipeline.write_text(pipeline.read_text().replace("\ncommand:\n", f"\ncommand: {command}\n"))
    return pipeline


def test_with_only_the_command_filled_in_a_sound_pipeline_passes(paritydrill: Product, kafka: str) -> None:
    pipeline = init_orders(paritydrill, "sound")
    flags = ("--pipeline", pipeline, "--bootstrap", kafka, "--set", "traffic.events=6000")
    report = paritydrill.judge("run", "fault-recovery", *flags).expect(PASS).report
    assert report["cells"]["compared"] > len(orders.CITIES)
    assert report["events"]["duplicates"] > 0
    assert report["events"]["malformed"] > 0


def test_and_one_that_counts_copies_fails(paritydrill: Product) -> None:
    pipeline = init_orders(paritydrill, "counts-copies")
    scenario = paritydrill.write("trial.yaml", orders.SCENARIO)
    report = (
        paritydrill.judge("run", scenario, "--pipeline", pipeline, "--cluster", "embedded")
        .expect(FAIL)
        .report
    )
    assert {finding["cause"] for finding in report["findings"]} == {"duplicate_counted"}


def test_the_files_reconcile_the_samples_they_came_from(paritydrill: Product) -> None:
    pipeline = init_orders(paritydrill, "sound")
    files = ("--events", "events.jsonl", "--results", "rows.jsonl", "--complete")
    report = paritydrill.judge("reconcile", pipeline, *files).expect(PASS).report
    assert report["cells"]["compared"] == len(orders.rows())
    assert written(paritydrill, "contract")["events"]["example"] == orders.events()[0]


def test_events_alone_come_from_a_topic(paritydrill: Product, kafka: str) -> None:
    topic = Cluster(kafka).make_topic(2)
    producer = Producer({"bootstrap.servers": kafka})
    for event in orders.events():
        producer.produce(topic, json.dumps(event), event["meta"]["eventId"])
    producer.produce(topic, "not json")
    producer.flush()
    outcome = paritydrill("init", "--topic", topic, "--bootstrap", kafka, "--window", "5m").expect(PASS)
    assert "1 of the sample's records" in outcome.stderr
    paritydrill("validate", "contract.yaml", "pipeline.yaml").expect(PASS)
    contract = written(paritydrill, "contract")
    assert contract["events"]["id"] == contract["events"]["key"] == "meta.eventId"
    assert contract["events"]["time"] == {"field": "meta.occurredAt", "format": "%Y-%m-%d %H:%M:%S"}
    metric = contract["metrics"][0]
    assert (metric["window"], metric["group_by"]) == ({"size": "5m"}, ["order.shop.city"])
    assert metric["measures"] == {"events": "count", "total": {"sum": "order.total"}}


def test_measures_are_told_by_their_values_in_tables(paritydrill: Product) -> None:
    readings = [
        (1772359200 + 20 * n, f"00{n % 2}", n * n % 47, f"u{n % 4 if n < 30 else n % 6}") for n in range(90)
    ]
    events = "ts;site;load kw;user\n" + "".join(";".join(map(str, each)) + "\n" for each in readings)
    rows = "window_end,place,a,b,c,d\n"
    for start in range(1772359200, 1772361000, 600):
        for site in ("000", "001"):
            cell = [each for each in readings if start <= each[0] < start + 600 and each[1] == site]
            loads = [each[2] for each in cell]
            users = len({each[3] for each in cell})
            rows += f"{start + 600},{site},{max(loads)},{sum(loads) / len(loads):.3f},{users},-1\n"
    outcome = paritydrill(
        "init", "--events", "-", "--results", paritydrill.write("rows.csv", rows), stdin=events.encode()
    )
    assert "not worked out: d\n" in outcome.expect(PASS).stderr
    metric = written(paritydrill, "contract")["metrics"][0]
    assert (metric["window"], metric["group_by"]) == ({"size": "10m"}, ["site"])
    assert metric["measures"] == {
        "a": {"max": "`load kw`"},
        "b": {"avg": "`load kw`"},
        "c": {"count_distinct": "user"},
    }
    files = ("--events", paritydrill.write("events.csv", events), "--results", "rows.csv", "--complete")
    assert (
        paritydrill.judge("reconcile", "pipeline.yaml", *files).expect(PASS).report["cells"]["compared"] == 6
    )


def test_odd_names_and_values_survive(paritydrill: Product) -> None:
    event = {"@timestamp": "2026-03-01T10:00:00Z", "a.b": "x", "null": "#\n\x7f\x85", "<<": {}, "": [[], 1.5]}
    paritydrill("init", "--events", paritydrill.write("one.jsonl", [event])).expect(PASS)
    assert written(paritydrill, "contract")["events"]["example"] == event
    cells = paritydrill("batch", "contract.yaml", "--events", "one.jsonl").expect(PASS).lines
    assert [cell["values"] for cell in cells] == [{"events": "1"}]


@pytest.mark.parametrize("name", ["contract.yaml", "pipeline.yaml"])
def test_nothing_is_overwritten(paritydrill: Product, name: str) -> None:
    mine = paritydrill.write(f"drill/{name}", "mine")
    outcome = paritydrill(
        "init", "--events", paritydrill.write("events.jsonl", orders.events()), "--out", "drill"
    )
    assert name in outcome.expect(USAGE).stderr
    assert (list(mine.parent.iterdir()), mine.read_text()) == ([mine], "mine")


@pytest.mark.parametrize(
    ("sample", "flags", "message"),
    [
        ("", (), "has no record"),
        ([{"a": 1}], (), "name it with --time"),
        ([{"at": "2026-03-01T10:00:00Z", "shop": "a"}], ("--group-by", "shp"), "the nearest is 'shop'"),
        ([{"at": "2026-03-01T10:00:00Z"}], ("--engine", "flnk"), "flink"),
        ([{"at": "2026-03-01T10:00:00Z"}], ("--results", "sample"), "no column of the results"),
    ],
)
def test_a_bad_sample_is_refused(
    paritydrill: Product, sample: Any, flags: tuple[str, ...], message: str
) -> None:
    assert (
        message
        in paritydrill("init", "--events", paritydrill.write("sample", sample), *flags).expect(USAGE).stderr
    )
    assert not list(paritydrill.folder.glob("*.yaml"))
