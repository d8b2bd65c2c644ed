"""Joins each payment to its order, if it is dated within ten minutes of it, and counts the payments by hour.

With the argument `forgets` it lets go of an event fifteen minutes after it, by the greatest time that it has
seen. `repeats` plants a bug: it takes a repeated payment for a new one.
"""

import json
import os
import pickle
import sys
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition

HOUR_MS = 3_600_000
WITHIN_MS = 600_000
KEPT_MS = WITHIN_MS + 300_000
IDS = {"orders": "order_id", "payments": "payment_id"}
INPUTS = {os.environ[f"PARITYDRILL_INPUT_TOPIC_{name.upper()}"]: name for name in IDS}


class State:
    def __init__(self) -> None:
        self.offsets: dict[tuple[str, int], int] = {}
        self.seen: set[tuple[str, str]] = set()
        self.kept: dict[tuple[str, str], list[Any]] = {}
        self.counts: Counter[int] = Counter()
        self.latest = 0

    def take(self, name: str, event: Any) -> Iterator[tuple[str, Any]]:
        identity = name, event[IDS[name]]
        if identity in self.seen and (name == "orders" or "repeats" not in sys.argv):
            return
        self.seen.add(identity)
        self.latest = max(self.latest, event["at"])
        self.kept.setdefault((name, event["order_id"]), []).append(event)
        if name == "payments":
            start = event["at"] // HOUR_MS * HOUR_MS
            self.counts[start] += 1
            yield "HOURLY_PAYMENTS", {"window_start": start, "payments": self.counts[start]}
        for other in self.kept.get(("payments" if name == "orders" else "orders", event["order_id"]), []):
            order, payment = (event, other) if name == "orders" else (other, event)
            is_kept = "forgets" not in sys.argv or other["at"] + KEPT_MS >= self.latest
            if is_kept and 0 <= payment["at"] - order["at"] <= WITHIN_MS:
                yield "PAID_ORDERS", {"payment_id": payment["payment_id"], "total": order["total"]}


def as_integer(value: Any) -> int:
    if type(value) not in (int, str, Decimal) or Decimal(value) != int(Decimal(value)):
        raise ValueError(value)
    return int(Decimal(value))


def as_text(value: Any) -> str | None:
    if isinstance(value, list | dict):
        raise ValueError(value)
    return value if value is None or isinstance(value, str) else str(value).lower()


def decode(name: str, raw: bytes | None) -> Any:
    """None if it is malformed."""
    try:
        fields = json.loads((raw or b"").decode(), parse_float=Decimal)
        event: Any = {each: as_text(fields.get(each)) for each in IDS.values()}
        event["at"] = as_integer(fields.get("at"))
        event["total"] = None if fields.get("total") is None else as_integer(fields["total"])
    except (ValueError, ArithmeticError, AttributeError):
        return None
    refers_by_text = name == "orders" or isinstance(fields.get("order_id"), str | None)
    return event if event[IDS[name]] is not None and refers_by_text else None


def main() -> None:
    address = {"bootstrap.servers": os.environ["PARITYDRILL_BOOTSTRAP"]}
    saved = Path(os.environ["PARITYDRILL_STATE_DIR"]) / "checkpoint"
    state: State = pickle.loads(saved.read_bytes()) if saved.exists() else State()
    producer = Producer({**address, "max.in.flight": 1, "linger.ms": 0})
    group = {"group.id": os.environ["PARITYDRILL_GROUP"], "enable.auto.commit": False}
    consumer = Consumer({**address, **group, "fetch.wait.max.ms": 10})
    consumer.assign(
        [
            TopicPartition(topic, partition, state.offsets.get((topic, partition), 0))
            for topic in INPUTS
            for partition in consumer.list_topics(topic).topics[topic].partitions
        ]
    )
    print("job is reading", flush=True)

    committed: dict[tuple[str, int], int] = {}
    while True:
        for message in consumer.consume(20000, 0.01):
            if message.error():
                continue
            topic = message.topic() or ""
            event = decode(INPUTS[topic], message.value())
            state.offsets[topic, message.partition() or 0] = (message.offset() or 0) + 1
            for metric, row in state.take(INPUTS[topic], event) if event else ():
                producer.produce(os.environ[f"PARITYDRILL_RESULTS_TOPIC_{metric}"], json.dumps(row))
        if state.offsets != committed:
            producer.flush()
            saved.with_suffix(".new").write_bytes(pickle.dumps(state))
            saved.with_suffix(".new").replace(saved)
            committed = dict(state.offsets)
            offsets = [TopicPartition(*place, offset) for place, offset in committed.items()]
            consumer.commit(offsets=offsets, asynchronous=False)


if __name__ == "__main__":
    main()
