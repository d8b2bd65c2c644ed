"""A pipeline for the contract of two_inputs.py, which publishes running rows.

Its first argument names the input whose duplicates it counts, if any.
With a second, it publishes a zero before each row.
"""

import json
import os
import sys
from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition

WINDOW_MS = 600_000
METRICS = {"sales": "TAKINGS", "refunds": "PAID_BACK"}


def read_event(name: str, event: Any) -> tuple[str, int, Decimal] | None:
    """Its ID, time and amount, if it counts."""
    if name == "refunds":
        return event["ref"], int(event["when"]), Decimal(event["paid"])
    at_ms = round(datetime.fromisoformat(event["at"]).timestamp() * 1000)
    counts = event["schema"] == 1 and event["kind"] != "test"
    return (event["id"], at_ms, Decimal(event["amount"])) if counts else None


def main(counts_duplicates_of: str = "", zeros: str = "") -> None:
    address = {"bootstrap.servers": os.environ["PARITYDRILL_BOOTSTRAP"]}
    inputs = {os.environ[f"PARITYDRILL_INPUT_TOPIC_{name.upper()}"]: name for name in METRICS}
    settings = {"group.id": os.environ["PARITYDRILL_GROUP"], "enable.auto.commit": False}
    consumer, producer = Consumer({**address, **settings, "fetch.wait.max.ms": 10}), Producer(address)
    consumer.assign(
        [
            TopicPartition(topic, partition, 0)
            for topic in inputs
            for partition in consumer.list_topics(topic).topics[topic].partitions
        ]
    )
    print("reading", flush=True)

    seen = set()
    cells: dict[tuple[str, int, str], list[Decimal]] = defaultdict(list)
    while True:
        changed = set()
        offsets = {}
        for message in consumer.consume(5000, 0.02):
            if message.error():
                continue
            topic = str(message.topic())
            offsets[topic, message.partition() or 0] = (message.offset() or 0) + 1
            name, event = inputs[topic], json.loads(message.value() or b"", parse_float=str)
            if (read := read_event(name, event)) and (
                name == counts_duplicates_of or (name, read[0]) not in seen
            ):
                seen.add((name, read[0]))
                cell = name, read[1] // WINDOW_MS * WINDOW_MS, event["till"]
                cells[cell].append(read[2])
                changed.add(cell)
        for name, start_ms, till in changed:
            amounts = cells[name, start_ms, till]
            row = {"window_start": start_ms, "till": till, "n": len(amounts), "total": str(sum(amounts))}
            for each in [{**row, "n": 0, "total": "0"}, row] if zeros else [row]:
                producer.produce(os.environ[f"PARITYDRILL_RESULTS_TOPIC_{METRICS[name]}"], json.dumps(each))
        producer.flush()
        if offsets:
            places = [TopicPartition(*place, offset) for place, offset in offsets.items()]
            consumer.commit(offsets=places, asynchronous=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
