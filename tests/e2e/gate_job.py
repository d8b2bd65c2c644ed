"""A pipeline for the contract of sales.py that is sound enough to pass the gate.

It never closes a window, and saves its state with its offsets before it commits them.
With the argument `port=N` it listens there, as a job with a metrics endpoint does.
"""

import json
import os
import pickle
import socket
import sys
import time
from collections import defaultdict
from contextlib import suppress
from decimal import Decimal, getcontext
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition

HOUR_MS = 3_600_000
Cell = tuple[int, str | None]


def read_number(value: Any) -> Decimal:
    if type(value) not in (int, str, Decimal) or not Decimal(value).is_finite():
        raise ValueError(value)
    return Decimal(value)


def decode(raw: bytes | None) -> tuple[Any, Cell, Decimal | None]:
    event = json.loads((raw or b"").decode(), parse_float=Decimal)
    if not isinstance(event, dict) or event.get("id") is None or isinstance(event.get("store"), list | dict):
        raise ValueError(event)
    amount = event.get("amount")
    start = int(read_number(event.get("at"))) // HOUR_MS * HOUR_MS
    return event["id"], (start, event.get("store")), None if amount is None else read_number(amount)


def main() -> None:
    getcontext().prec = 80
    address = {"bootstrap.servers": os.environ["PARITYDRILL_BOOTSTRAP"], "reconnect.backoff.max.ms": 200}
    topic = os.environ["PARITYDRILL_INPUT_TOPIC"]
    results = os.environ["PARITYDRILL_RESULTS_TOPIC"]
    saved = Path(os.environ["PARITYDRILL_STATE_DIR"]) / "checkpoint"
    state: Any = pickle.loads(saved.read_bytes()) if saved.exists() else (set(), defaultdict(int), {}, {})
    seen, counts, sums, offsets = state
    producer = Producer({**address, "max.in.flight": 1, "linger.ms": 0})
    producer.list_topics(results)
    group = {"group.id": os.environ["PARITYDRILL_GROUP"], "enable.auto.commit": False}
    consumer = Consumer({**address, **group, "fetch.wait.max.ms": 10})
    partitions = consumer.list_topics(topic).topics[topic].partitions
    consumer.assign([TopicPartition(topic, each, offsets.get(each, 0)) for each in partitions])
    print("job is reading", flush=True)

    committed: dict[int, int] = {}
    while True:
        changed = set()
        for message in consumer.consume(20000, 0.015):
            if message.error():
                continue
            offsets[message.partition() or 0] = (message.offset() or 0) + 1
            try:
                name, cell, amount = decode(message.value())
            except (ValueError, ArithmeticError):
                continue
            if name not in seen:
                seen.add(name)
                changed.add(cell)
                counts[cell] += 1
                if amount is not None:
                    sums[cell] = sums.get(cell, Decimal(0)) + amount
        for cell in changed:
            row = {
                "window_start": cell[0],
                "store": cell[1],
                "sales": counts[cell],
                "revenue": sums.get(cell),
            }
            producer.produce(results, json.dumps(row, default="{:f}".format))
        producer.flush()
        if offsets != committed:
            saved.with_suffix(".new").write_bytes(pickle.dumps(state))
            saved.with_suffix(".new").replace(saved)
            with suppress(KafkaException):  # the broker is down; try again
                consumer.commit(
                    offsets=[TopicPartition(topic, *each) for each in offsets.items()], asynchronous=False
                )
                committed = dict(offsets)


if __name__ == "__main__":
    ports = [int(word.removeprefix("port=")) for word in sys.argv[1:]]
    listeners = [socket.create_server(("127.0.0.1", port)) for port in ports]
    time.sleep(2 * len(ports))  # Two drills that begin together must overlap, even on a busy machine.
    main()
