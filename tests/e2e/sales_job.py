"""A small pipeline that knows the harness only by its environment: hourly sales for each store.

Its one argument picks how it behaves. Only as "follows-fastest" does it close windows, and drop late events.
"""

import json
import os
import sys
from collections import defaultdict
from decimal import Decimal

from confluent_kafka import OFFSET_STORED, Consumer, Producer, TopicPartition

HOUR_MS = 3_600_000
LATENESS_MS = 300_000


def estimate(amounts: list[Decimal]) -> list[Decimal]:
    """Past a cell's first hundred events, keeps those with an even number of cents, and counts them twice."""
    return amounts[:100] + 2 * [amount for amount in amounts[100:] if amount * 100 % 2 == 0]


def main(manner: str) -> None:
    address = {"bootstrap.servers": os.environ["PARITYDRILL_BOOTSTRAP"]}
    for line in os.environ.get("PARITYDRILL_CLIENT_SETTINGS", "").splitlines():
        name, _, value = line.partition("=")
        address[name] = value.replace("\\n", "\n")
    topic = os.environ["PARITYDRILL_INPUT_TOPIC"]
    producer = Producer(address)
    consumer = Consumer(
        {
            **address,
            "group.id": os.environ["PARITYDRILL_GROUP"],
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
            "fetch.wait.max.ms": 10,
            "isolation.level": "read_uncommitted" if manner == "reads-uncommitted" else "read_committed",
        }
    )
    if manner == "joins":
        print("protocol", address.get("group.protocol", "classic"), flush=True)
        consumer.subscribe(
            [topic],
            on_assign=lambda _, gained: print("partitions", len(gained), flush=True),
            on_revoke=lambda _, lost: print("partitions", -len(lost), flush=True),
        )
    else:
        partitions = consumer.list_topics(topic).topics[topic].partitions
        start = OFFSET_STORED if manner == "resumes" else 0
        consumer.assign([TopicPartition(topic, partition, start) for partition in partitions])
    print(f"job {os.getpid()} is reading", flush=True)

    seen = set()
    latest_ms = 0
    cells: dict[tuple[int, str], list[Decimal]] = defaultdict(list)
    while True:
        changed = set()
        last_read = {}
        for message in consumer.consume(1000, 0.02):
            if message.error():
                continue
            last_read[message.partition() or 0] = message.offset() or 0
            event = json.loads(message.value() or b"", parse_float=Decimal)
            if manner == "strict":
                assert set(event) == {"id", "at", "store", "amount"}, "unknown member"
            latest_ms = max(latest_ms, event["at"])
            closes_ms = (event["at"] // HOUR_MS + 1) * HOUR_MS + LATENESS_MS
            if manner == "follows-fastest" and closes_ms <= latest_ms:
                print("dropped", event["id"], event["amount"], flush=True)
            elif event["id"] not in seen or manner == "counts-copies":
                seen.add(event["id"])
                cell = (event["at"] // HOUR_MS * HOUR_MS, event["store"])
                cells[cell].append(event["amount"])
                changed.add(cell)
        for start, store in changed if manner != "mute" else ():
            amounts = estimate(cells[start, store]) if manner == "samples" else cells[start, store]
            row = {"window_start": start, "store": store, "sales": len(amounts), "revenue": str(sum(amounts))}
            producer.produce(os.environ["PARITYDRILL_RESULTS_TOPIC_HOURLY_SALES"], json.dumps(row))
        producer.flush()
        if last_read and manner != "never-commits":
            step = 0 if manner == "commits-last-read" else 1
            offsets = [TopicPartition(topic, number, offset + step) for number, offset in last_read.items()]
            consumer.commit(offsets=offsets, asynchronous=False)


if __name__ == "__main__":
    main(sys.argv[1])
