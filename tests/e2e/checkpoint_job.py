"""A small pipeline for the contract of tills.py, which keeps its state and offsets in a checkpoint.

With BUG=forgets-ids a restart loses the IDs. It never closes a window, so no event is late for it.
"""

import json
import os
import pickle
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

WINDOW = 600
ADDRESS: dict[str, Any] = {"bootstrap.servers": os.environ["PARITYDRILL_BOOTSTRAP"]}
CHECKPOINT = Path(os.environ["PARITYDRILL_STATE_DIR"]) / "checkpoint"


def restore(bug: str) -> dict[str, Any]:
    if not CHECKPOINT.exists():
        return {"seen": set(), "cells": {}, "offsets": {}}
    state: dict[str, Any] = pickle.loads(CHECKPOINT.read_bytes())
    return {**state, "seen": set()} if bug == "forgets-ids" else state


def make_changelog(name: str) -> None:
    """Fails if an earlier run left one, whose state this run would take for its own."""
    admin = AdminClient(ADDRESS)
    as_for_windows = {"cleanup.policy": "compact,delete", "retention.ms": "86400000"}
    admin.create_topics([NewTopic(name, 1, 1, config=as_for_windows)])[name].result()


def main() -> None:
    topic = os.environ.get("INPUT") or os.environ["PARITYDRILL_INPUT_TOPIC"]
    group = os.environ["PARITYDRILL_GROUP"]
    if os.environ.get("CHANGELOG") and not CHECKPOINT.exists():
        make_changelog(f"{group}-changelog")
    state = restore(os.environ.get("BUG", ""))
    producer = Producer(ADDRESS)
    consumer = Consumer({**ADDRESS, "group.id": group, "enable.auto.commit": False, "fetch.wait.max.ms": 10})
    partitions = consumer.list_topics(topic).topics[topic].partitions
    consumer.assign([TopicPartition(topic, each, state["offsets"].get(each, 0)) for each in partitions])
    producer.list_topics(os.environ["PARITYDRILL_RESULTS_TOPIC"])
    print("job is reading", flush=True)
    while True:
        messages = [message for message in consumer.consume(1000, 0.02) if not message.error()]
        for message in messages:
            state["offsets"][message.partition()] = (message.offset() or 0) + 1
            event = json.loads(message.value() or b"", parse_float=Decimal)
            if event["id"] in state["seen"]:
                continue
            state["seen"].add(event["id"])
            start = int(datetime.fromisoformat(event["at"]).timestamp()) // WINDOW * WINDOW * 1000
            amounts = state["cells"].setdefault((start, event["till"]), [])
            amounts.append(Decimal(event["amount"]))
            row = {
                "window_start": start,
                "till": event["till"],
                "n": len(amounts),
                "total": str(sum(amounts)),
            }
            producer.produce(os.environ["PARITYDRILL_RESULTS_TOPIC"], json.dumps(row))
        if messages:
            producer.flush()
            CHECKPOINT.with_suffix(".new").write_bytes(pickle.dumps(state))
            CHECKPOINT.with_suffix(".new").replace(CHECKPOINT)
            offsets = [TopicPartition(topic, *position) for position in state["offsets"].items()]
            consumer.commit(offsets=offsets, asynchronous=False)


if __name__ == "__main__":
    main()
