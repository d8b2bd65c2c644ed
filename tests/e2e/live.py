"""Topics of real Kafka that a test fills as a producer and a pipeline would, and then reconciles."""

import copy
import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, IsolationLevel, Producer, TopicPartition
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AclBinding,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    OffsetSpec,
)

from product import Outcome, Product
from sales import CONTRACT, Cluster, wait_for

MINUTE_MS = 60_000
HOUR_MS = 60 * MINUTE_MS
DAY_MS = 24 * HOUR_MS
START_MS = 1772323200000  # 2026-03-01T00:00:00Z
STORES = ["north", "south"]


@dataclass(frozen=True)
class Sale:
    id: str
    at: int
    partition: int
    timestamp: int | None = None  # Kafka's, where it is not the event's time
    key: str | None = None  # where it is not the ID

    @property
    def store(self) -> str:
        return STORES[self.partition]

    @property
    def amount(self) -> int:
        return zlib.crc32(self.id.encode()) % 100_000

    @property
    def value(self) -> dict[str, Any]:
        return {"id": self.id, "at": self.at, "store": self.store, "amount": self.amount}


def hour(number: float) -> int:
    return START_MS + int(number * HOUR_MS)


def stamp(number: float) -> str:
    return datetime.fromtimestamp(hour(number) / 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def steady_sales(start_ms: int = START_MS, hours: int = 12) -> list[Sale]:
    """Six an hour on each of two partitions, which are the two stores'."""
    times = range(start_ms + MINUTE_MS, start_ms + hours * HOUR_MS, 5 * MINUTE_MS)
    return [Sale(f"sale-{i}", at, i % 2) for i, at in enumerate(times)]


def without_one(sales: list[Sale], at_ms: int, partition: int = 0) -> list[Sale]:
    """As a pipeline that loses the partition's first sale from that time on."""
    lost = next(sale for sale in sales if sale.at >= at_ms and sale.partition == partition)
    return [sale for sale in sales if sale is not lost]


def rekeyed(sales: list[Sale], key: Callable[[Sale], str]) -> list[Sale]:
    return [replace(sale, key=key(sale)) for sale in sales]


class Live:
    """An input topic and a results topic, of two partitions each."""

    def __init__(self, paritydrill: Product, address: str) -> None:
        self.paritydrill = paritydrill
        self.cluster = Cluster(address)
        self.input, self.results = self.cluster.make_topic(2), self.cluster.make_topic(2)
        self.group = f"group-of-{self.input}"
        self.contract: dict[str, Any] = copy.deepcopy(CONTRACT)
        self.window_ms, self.offset_ms = HOUR_MS, 0
        self.pipeline: dict[str, Any] = {}
        self.producer = Producer({"bootstrap.servers": address})

    def begin_transaction(self) -> Producer:
        producer = Producer({"bootstrap.servers": self.cluster.address, "transactional.id": self.input})
        producer.init_transactions(120)
        producer.begin_transaction()
        return producer

    def end_transaction(self, producer: Producer, topic: str, aborts: bool = False) -> None:
        """Commits or aborts, and waits for the markers, which the broker writes afterwards."""
        (producer.abort_transaction if aborts else producer.commit_transaction)(60)
        asked = [TopicPartition(topic, partition) for partition in range(len(STORES))]

        def ends(isolation: IsolationLevel) -> list[int]:
            specs = {each: OffsetSpec.latest() for each in asked}  # type: ignore[no-untyped-call]
            answers = self.cluster.admin.list_offsets(specs, isolation_level=isolation)
            return [answers[each].result().offset for each in asked]

        wait_for(lambda: ends(IsolationLevel.READ_COMMITTED) == ends(IsolationLevel.READ_UNCOMMITTED))

    def send(self, sales: Iterable[Sale], producer: Producer | None = None, **members: Any) -> None:
        producer = self.producer if producer is None else producer
        for sale in sales:
            value, timestamp = json.dumps({**sale.value, **members}), sale.timestamp or sale.at
            producer.produce(self.input, value, sale.key or sale.id, sale.partition, timestamp=timestamp)
        assert producer.flush(240) == 0

    def publish(
        self, counted: Iterable[Sale], producer: Producer | None = None, key: str = "{0} {1}"
    ) -> None:
        """A row for each window and store, in order, stamped with the window's end."""
        producer = self.producer if producer is None else producer
        cells: dict[tuple[int, int], list[int]] = defaultdict(list)
        for sale in counted:
            start = sale.at - (sale.at - self.offset_ms) % self.window_ms
            cells[start, sale.partition].append(sale.amount)
        for (start, partition), amounts in sorted(cells.items()):
            store = STORES[partition]
            row = json.dumps(
                {"window_start": start, "store": store, "sales": len(amounts), "revenue": sum(amounts)}
            )
            end = start + self.window_ms
            producer.produce(self.results, row, key.format(store, start), partition, timestamp=end)
        assert producer.flush(240) == 0

    def delete_before(self, topic: str, partition: int, offset: int) -> None:
        for done in self.cluster.admin.delete_records([TopicPartition(topic, partition, offset)]).values():
            done.result()

    def configure(self, kind: str, name: str, settings: dict[str, str]) -> None:
        entries = [
            ConfigEntry(*each, incremental_operation=AlterConfigOpType.SET) for each in settings.items()
        ]
        resource = ConfigResource(kind, name, incremental_configs=entries)
        self.cluster.admin.incremental_alter_configs([resource])[resource].result()
        wait_for(
            lambda: (
                settings.items()
                <= {
                    (entry.name, entry.value)
                    for entry in self.cluster.admin.describe_configs([resource])[resource].result().values()
                }
            )
        )

    def make_compacted(self, topic: str) -> None:
        """Each batch begins a segment, and the broker cleans all but the last within moments."""
        broker = str(next(iter(self.cluster.admin.list_topics(timeout=60).brokers)))
        self.configure("broker", broker, {"log.cleaner.backoff.ms": "100"})
        eager = {"segment.ms": "1", "min.cleanable.dirty.ratio": "0.0"}
        self.configure("topic", topic, {"cleanup.policy": "compact", **eager})

    def forbid_describing_settings(self, topic: str) -> None:
        rules = [
            AclBinding("topic", topic, "literal", "User:*", "*", operation, "allow")
            for operation in ("read", "write")
        ]
        for done in self.cluster.admin.create_acls(rules).values():
            done.result()
        resource = ConfigResource("topic", topic)
        wait_for(lambda: self.cluster.admin.describe_configs([resource])[resource].exception())

    def consumer(self) -> "closing[Consumer]":
        settings = {"group.id": self.group, "enable.auto.commit": False, "enable.partition.eof": True}
        return closing(
            Consumer({"bootstrap.servers": self.cluster.address, "fetch.wait.max.ms": 10, **settings})
        )

    def count_records(self, topic: str, partition: int) -> int:
        with self.consumer() as consumer:
            consumer.assign([TopicPartition(topic, partition, 0)])
            count = 0
            while (message := consumer.poll(60)) is not None and not message.error():
                count += 1
        return count

    def commit(self, offsets: list[int]) -> None:
        with self.consumer() as consumer:
            places = [TopicPartition(self.input, *each) for each in enumerate(offsets)]
            consumer.commit(offsets=places, asynchronous=False)

    def write_pipeline(self) -> Path:
        content = {
            "contract": self.contract,
            "group": self.group,
            "drain": {"settle": "10ms"},
            "topics": {"input": self.input},
            "results": {"hourly_sales": {"topic": self.results}},
            **self.pipeline,
        }
        return self.paritydrill.write("pipeline.yaml", content)

    def reconcile(self, *flags: str) -> Outcome:
        path = self.write_pipeline()
        return self.paritydrill.judge("reconcile", path, "--bootstrap", self.cluster.address, *flags)
