"""Drills of the example pipelines, and the truth about them from sources that are not the judge."""

import json
import re
import subprocess
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, TopicPartition

from product import FAIL, ROOT, Outcome, Product
from sales import Cluster, query

# How each engine logs a record that it drops as late. Flink SQL only counts them.
DROP_LINES = {
    "kafka-streams": r"Skipping record for expired window.* partition=\[(\d+)\] offset=\[(\d+)\]",
    "quix": r"Skipping window processing for the closed window.*\[(\d+)\] offset=(\d+)",
}

Events = dict[tuple[int, int], Any]


def build(pipeline: str) -> Path:
    """`pipeline` is a file under fixtures/, such as "quix/naive"."""
    path = ROOT / "fixtures" / f"{pipeline}.yaml"
    subprocess.run([ROOT / "fixtures/launch.sh", "--build"], cwd=path.parent, check=True)
    return path


def drill(product: Product, kafka: str, pipeline: str, scenario: object, *flags: object) -> Outcome:
    path = build(pipeline)
    return product.judge("run", scenario, "--pipeline", path, "--bootstrap", kafka, *flags, timeout=900)


def read_events(kafka: str, topic: str, read: Callable[[bytes], Any] = json.loads) -> Events:
    """By partition and offset."""
    count = Cluster(kafka).count_offsets(topic)
    events: Events = {}
    with closing(Consumer({"bootstrap.servers": kafka, "group.id": "unused"})) as consumer:
        partitions = consumer.list_topics(topic, timeout=60).topics[topic].partitions
        consumer.assign([TopicPartition(topic, partition, 0) for partition in partitions])
        while len(events) < count:
            message = consumer.poll(60)
            assert message is not None
            events[message.partition() or 0, message.offset() or 0] = read(message.value() or b"")
    return events


def fail_on_kept_topic(product: Product, kafka: str, pipeline: str, scenario: str) -> tuple[Any, Events]:
    """The report of a drill that must fail, and its input as another client reads it."""
    topic = Cluster(kafka).make_topic(4)
    flags = ("--set", f"pipeline.topics.input={topic}", "--allow-topic", topic)
    report = drill(product, kafka, pipeline, scenario, *flags).expect(FAIL).report
    return report, read_events(kafka, topic)


def log_of(report: Any) -> str:
    lines = query(Path(report["packet"]), "SELECT line FROM logs WHERE source = 'pipeline'")
    return "\n".join(line for (line,) in lines)


def logged_drops(engine: str, report: Any, events: Events) -> list[str]:
    places = re.findall(DROP_LINES[engine], log_of(report))
    return [events[int(partition), int(offset)]["receipt_id"] for partition, offset in places]


def copied_ids(events: Events) -> set[str]:
    counts = Counter(event["receipt_id"] for event in events.values())
    return {name for name, count in counts.items() if count > 1}


def failing_causes(report: Any) -> set[str]:
    return {finding["cause"] for finding in report["findings"] if finding["severity"] == "fail"}


def blamed_ids(report: Any, cause: str) -> set[str]:
    return {
        name for finding in report["findings"] if finding["cause"] == cause for name in finding["event_ids"]
    }
