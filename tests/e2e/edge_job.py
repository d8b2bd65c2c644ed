"""Each shop's daily takings in Berlin, with checkpoints. Its argument names a bug to plant."""

import json
import os
import pickle
import sys
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

BUG = sys.argv[1]
ZONE = UTC if BUG == "utc-days" else ZoneInfo("Europe/Berlin")
LATENESS = timedelta(seconds=299 if BUG == "short-wait" else 300)
NEVER = datetime.min.replace(tzinfo=UTC)


def parse(raw: bytes) -> tuple[Any, datetime, str | None, Decimal | None]:
    event = json.loads(raw.decode("latin-1" if BUG == "latin-1" else "utf-8"), parse_float=Decimal)
    name, shop, amount = event.get("id"), event.get("shop"), event.get("amount")
    at = datetime.fromisoformat(event["at"])
    at = at.replace(tzinfo=UTC) if at.tzinfo is None or BUG == "offset-ignored" else at
    if (name is None and BUG != "no-id-counts") or not isinstance(shop, str | None):
        raise ValueError(event)
    if amount is not None and (type(amount) not in (str, int, Decimal) or not Decimal(amount).is_finite()):
        raise ValueError(event)
    if BUG == "null-crashes" and amount is None:
        sys.exit("no amount")
    return name, at, shop, None if amount is None else Decimal(amount)


def end_of(day: Any) -> datetime:
    start = datetime.combine(day, time(), ZONE)
    return (start.astimezone(UTC) if BUG == "24-hours" else start) + timedelta(days=1)


def watermark(state: dict[str, Any]) -> datetime:
    times = [each for each in state["times"].values() if each != NEVER or BUG != "seen-partitions"]
    return min(times, default=NEVER)


def take(state: dict[str, Any], partition: int, raw: bytes) -> None:
    try:
        name, at, shop, amount = parse(raw)
    except (ValueError, TypeError, KeyError, AttributeError, ArithmeticError):
        return
    identity = {"by-bytes": raw, "by-partition": (name, partition)}.get(BUG, name)
    day = at.astimezone(ZONE).date()
    is_forgotten = BUG == "forgets-closed" and end_of(day) + timedelta(days=10) < watermark(state)
    if identity not in state["seen"] and (end_of(day) + LATENESS > watermark(state) or is_forgotten):
        state["cells"].setdefault((day, shop), []).append(amount)
    state["seen"][identity] = True
    if BUG == "small-cache" and len(state["seen"]) > 500:
        del state["seen"][next(iter(state["seen"]))]
    state["times"][partition] = max(state["times"][partition], at)


def closed_rows(state: dict[str, Any]) -> list[str]:
    rows = []
    for day, shop in list(state["cells"]):
        if end_of(day) + LATENESS <= watermark(state):
            events = state["cells"].pop((day, shop))
            amounts = [each for each in events if each is not None]
            figures = [sum(amounts), max(amounts + [Decimal(0)] * (BUG == "max-from-0"))] if amounts else []
            row = {"window_start": str(day), "shop": shop, "n": len(events), "total": None, "top": None}
            rows.append(json.dumps(row | dict(zip(("total", "top"), map(str, figures), strict=False))))
    return rows


def main() -> None:
    address = {"bootstrap.servers": os.environ["PARITYDRILL_BOOTSTRAP"]}
    topic = os.environ["PARITYDRILL_INPUT_TOPIC"]
    checkpoint = Path(os.environ["PARITYDRILL_STATE_DIR"], "checkpoint")
    producer = Producer({**address, "linger.ms": 0})
    consumer = Consumer(
        {
            **address,
            "group.id": os.environ["PARITYDRILL_GROUP"],
            "enable.auto.commit": False,
            "fetch.wait.max.ms": 10,
        }
    )
    partitions = list(consumer.list_topics(topic).topics[topic].partitions)
    state: dict[str, Any] = {"seen": {}, "cells": {}, "times": dict.fromkeys(partitions, NEVER), "next": {}}
    if checkpoint.exists():
        state = pickle.loads(checkpoint.read_bytes())
        state["seen"] = {} if BUG == "ids-not-saved" else state["seen"]
        if BUG == "groups-saved-as-text":
            state["cells"] = {(day, str(shop)): cell for (day, shop), cell in state["cells"].items()}
        for each in partitions if BUG == "resumes-at-end" else []:
            state["next"][each] = consumer.get_watermark_offsets(TopicPartition(topic, each))[1]
    consumer.assign(
        [TopicPartition(topic, each, state["next"].get(each, OFFSET_BEGINNING)) for each in partitions]
    )
    print("reading", flush=True)
    unsent: list[str] = []
    while True:
        messages = [each for each in consumer.consume(5000, 0.01) if not each.error()]
        if not messages:
            continue
        for message in messages:
            take(state, message.partition() or 0, message.value() or b"")
            state["next"][message.partition()] = (message.offset() or 0) + 1
        rows = closed_rows(state)
        if BUG == "rows-after-commit":
            rows, unsent = unsent, rows
        for row in rows:
            producer.produce(os.environ["PARITYDRILL_RESULTS_TOPIC"], row)
        producer.flush()
        checkpoint.with_suffix(".new").write_bytes(pickle.dumps(state))
        checkpoint.with_suffix(".new").replace(checkpoint)
        consumer.commit(
            offsets=[TopicPartition(topic, *each) for each in state["next"].items()], asynchronous=False
        )


if __name__ == "__main__":
    main()
