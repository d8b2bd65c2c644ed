"""Two jobs for the contract of sales.py. `clean` drops duplicates, and `add` totals what it passes on.

`copy` is `clean` with a bug: it drops none.
`add` closes a window once any event is five minutes past it, and sleeps for the seconds of its second
argument before each batch.
"""

import json
import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition

HOUR_MS = 3_600_000
LATENESS_MS = 300_000


def serve(source: str, group: str, sink: str, handle: Callable[[list[Any]], Iterator[Any]]) -> None:
    address = {"bootstrap.servers": os.environ["PARITYDRILL_BOOTSTRAP"]}
    producer = Producer({**address, "max.in.flight": 1, "linger.ms": 0})
    settings = {"group.id": os.environ[group], "enable.auto.commit": False, "fetch.wait.max.ms": 10}
    consumer = Consumer({**address, **settings})
    topic = os.environ[source]
    partitions = consumer.list_topics(topic).topics[topic].partitions
    consumer.assign([TopicPartition(topic, partition, 0) for partition in partitions])
    print(f"{sys.argv[1]} is reading", flush=True)
    while True:
        messages = [message for message in consumer.consume(10000, 0.015) if not message.error()]
        if messages:
            for row in handle([json.loads(each.value() or b"", parse_float=Decimal) for each in messages]):
                producer.produce(os.environ[sink], json.dumps(row, default=str))
            producer.flush()
            consumer.commit(asynchronous=False)


def clean() -> None:
    seen: set[str] = set()

    def handle(events: list[Any]) -> Iterator[Any]:
        for event in events:
            if event["id"] not in seen or sys.argv[1] == "copy":
                seen.add(event["id"])
                yield event

    serve("PARITYDRILL_INPUT_TOPIC", "PARITYDRILL_GROUP", "PARITYDRILL_CHAIN_TOPIC_ADD", handle)


def add() -> None:
    amounts: dict[tuple[int, str], list[Decimal]] = defaultdict(list)
    latest = 0

    def handle(events: list[Any]) -> Iterator[Any]:
        nonlocal latest
        time.sleep(float(sys.argv[2]))
        for event in events:
            latest = max(latest, event["at"])
            start = event["at"] // HOUR_MS * HOUR_MS
            if start + HOUR_MS + LATENESS_MS > latest:
                amounts[start, event["store"]].append(Decimal(event["amount"]))
        for start, store in [cell for cell in amounts if cell[0] + HOUR_MS + LATENESS_MS <= latest]:
            sales = amounts.pop((start, store))
            yield {"window_start": start, "store": store, "sales": len(sales), "revenue": sum(sales)}

    serve("PARITYDRILL_CHAIN_TOPIC_ADD", "PARITYDRILL_CHAIN_GROUP_ADD", "PARITYDRILL_RESULTS_TOPIC", handle)


if __name__ == "__main__":
    {"clean": clean, "copy": clean, "add": add}[sys.argv[1]]()
