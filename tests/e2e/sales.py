"""The contract that sales_job.py keeps, and a look at a cluster through a client that is not ours."""

import shlex
import sqlite3
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

CONTRACT = {
    "contract": "sales",
    "events": {
        "id": "id",
        "time": {"field": "at", "format": "epoch_ms"},
        "key": "store",
        "fields": {"store": {"type": "string", "distinct": 5}, "amount": "decimal"},
        "dedup": {"by": ["id"]},
    },
    "metrics": [
        {
            "name": "hourly_sales",
            "window": {"size": "1h"},
            "group_by": ["store"],
            "measures": {"sales": "count", "revenue": {"sum": "amount"}},
            "lateness": {"allowed": "5m", "policy": "drop"},
        }
    ],
}


def job(manner: str = "sound", **keys: Any) -> dict[str, Any]:
    """A pipeline file for sales_job.py."""
    return {
        "contract": CONTRACT,
        "command": shlex.join([sys.executable, str(Path(__file__).with_name("sales_job.py")), manner]),
        "ready": {"log": "job [0-9]+ is reading"},
        "drain": {"settle": "200ms"},
        **keys,
    }


def query(packet: Path, sql: str) -> list[Any]:
    with closing(sqlite3.connect(packet, timeout=60)) as database:
        return database.execute(sql).fetchall()


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


class Cluster:
    def __init__(self, address: str) -> None:
        self.address = address
        self.admin = AdminClient({"bootstrap.servers": address})

    def topics(self) -> set[str]:
        return {name for name in self.admin.list_topics(timeout=60).topics if not name.startswith("__")}

    def groups(self) -> set[str]:
        return {group.group_id for group in self.admin.list_consumer_groups().result().valid}

    def make_topic(self, partitions: int) -> str:
        name = f"theirs-{uuid.uuid4().hex}"
        self.admin.create_topics([NewTopic(name, partitions, 1)])[name].result()
        wait_for(lambda: name in self.topics() and self.is_served(name))
        return name

    def is_served(self, topic: str) -> bool:
        """Until then a producer's first batch may be refused, and be retried behind its second."""
        try:
            self.count_offsets(topic)
        except KafkaException:
            return False
        return True

    def count_offsets(self, topic: str) -> int:
        with closing(Consumer({"bootstrap.servers": self.address, "group.id": "unused"})) as consumer:
            partitions = consumer.list_topics(topic, timeout=60).topics[topic].partitions
            ends = [consumer.get_watermark_offsets(TopicPartition(topic, each), 60) for each in partitions]
        return sum(end for _, end in ends)
