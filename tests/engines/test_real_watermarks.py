"""What advances each real engine's watermark: it must drop just the events that its preset says it may."""

import json
from pathlib import Path
from typing import Any

import pytest
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

from engines import blamed_ids, drill
from product import PASS, ROOT, Product

pytest_plugins = ["conftest"]  # the fixtures of tests/e2e

MIDNIGHT_MS = 1_772_323_200_000
FLAGS = [
    "--set=contract.events.where.amount={min: 1}",
    "--set=contract.metrics.sales.lateness.max_dropped=9",
]


def receipt(name: str, minute: int, amount: object, store: str = "a") -> dict[str, Any]:
    return {
        "receipt_id": name,
        "occurred_at": MIDNIGHT_MS + minute * 60_000,
        "store": store,
        "amount": amount,
    }


def probes() -> list[list[dict[str, Any]]]:
    """For each kind of record: an event, a record of that kind two hours on, and an event that trails it."""
    leaders = {
        "filtered": ("cheap", 0.5),
        "copy": ("before-copy", 200),
        "malformed": ("bad", "n/a"),
        "counted": ("good", 200),
    }
    return [
        [
            receipt(f"before-{kind}", 180 * n + 10, 100 + n),
            receipt(name, 180 * n + 130, amount),
            receipt(kind, 180 * n + 20, 3 ** (n + 1)),
        ]
        for n, (kind, (name, amount)) in enumerate(leaders.items())
    ]


def expect_drops(report: Any, names: set[str]) -> None:
    assert blamed_ids(report, "late_dropped") == names
    (advice,) = report["lateness"]
    assert {"allowed_ms": advice["allowed_ms"], "events": len(names)} in advice["would_drop"]


def script_of(product: Product, sends: list[dict[str, Any]]) -> Path:
    steps = [step for send in sends for step in (send, {"sync": True})]
    return product.write("probes.yaml", {"traffic": {"partitions": 1, "script": steps}})


@pytest.mark.parametrize(
    ("engine", "dropped"),
    [
        ("kafka-streams", {"counted"}),
        ("quix", {"counted"}),
        ("flink-sql", {"counted", "filtered", "copy", "malformed"}),
    ],
)
def test_what_makes_an_event_late(
    paritydrill_fast: Product, kafka: str, engine: str, dropped: set[str]
) -> None:
    script = script_of(paritydrill_fast, [{"value": event} for probe in probes() for event in probe])
    # With Flink's own format, which reads the time of a malformed record.
    command = "--set=pipeline.command=LEAST_AMOUNT=1 FORMAT=lenient-json exec ../launch.sh"
    outcome = drill(paritydrill_fast, kafka, f"{engine}/pipeline", script, command, *FLAGS)
    expect_drops(outcome.expect(PASS).report, dropped)


def test_quix_keeps_time_by_the_key_that_it_re_keys_to(paritydrill_fast: Product, kafka: str) -> None:
    sends = [
        {"partition": 0, "key": "till-1", "value": receipt("first", 10, 100)},
        {"partition": 1, "key": "till-2", "value": receipt("ahead", 130, 200)},
        {"partition": 0, "key": "till-1", "value": receipt("same-store", 20, 3)},
        {"partition": 1, "key": "till-2", "value": receipt("same-key", 20, 9, store="b")},
    ]
    outcome = drill(paritydrill_fast, kafka, "quix/rekeyed", script_of(paritydrill_fast, sends), *FLAGS)
    expect_drops(outcome.expect(PASS).report, {"same-store"})


def run_on_spark(folder: Path, batches: list[list[dict[str, Any]]]) -> list[Any]:
    """The filter is written after withWatermark, and Spark moves it in front."""
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.session.timeZone": "UTC",
    }
    (folder / "in").mkdir()
    spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    try:
        query = (
            spark.readStream.schema(
                "receipt_id STRING, occurred_at LONG, store STRING, amount DECIMAL(12, 2)"
            )
            .json(str(folder / "in"))
            .withColumn("at", sql.timestamp_millis("occurred_at"))
            .withWatermark("at", "5 minutes")
            .where("amount >= 1")
            .dropDuplicates(["receipt_id"])
            .groupBy(sql.window("at", "1 hour"), "store")
            .agg(sql.count("*").alias("receipts"), sql.sum("amount").alias("revenue"))
            .writeStream.format("memory")
            .queryName("sales")
            .option("checkpointLocation", str(folder / "checkpoint"))
            .start()
        )
        for number, batch in enumerate(batches):
            (folder / "next").write_text("".join(json.dumps(event) + "\n" for event in batch))
            (folder / "next").rename(folder / "in" / f"{number}.json")
            query.processAllAvailable()
        query.stop()
        return [json.loads(row) for row in spark.table("sales").toJSON().collect()]
    finally:
        spark.stop()


def test_what_makes_an_event_late_in_spark(paritydrill_fast: Product) -> None:
    batches = [batch for probe in probes() for batch in (probe[:2], probe[2:])]
    # Only a window that a counted event has closed is owed: not the one that this filtered event lies beyond.
    batches.append([receipt("last", 800, 50), receipt("cheap-last", 850, 0.5)])
    rows = run_on_spark(paritydrill_fast.folder, batches)
    pipeline = {"engine": "spark", "contract": str(ROOT / "fixtures/kafka-streams/contract.yaml")}
    outcome = paritydrill_fast.judge(
        *("reconcile", paritydrill_fast.write("pipeline.yaml", pipeline), *FLAGS),
        *(
            "--events",
            paritydrill_fast.write("events.jsonl", [event for batch in batches for event in batch]),
        ),
        *("--results", paritydrill_fast.write("results.jsonl", rows)),
    )
    expect_drops(outcome.expect(PASS).report, {"counted", "copy"})
    assert outcome.report["cells"]["open"] == 1
