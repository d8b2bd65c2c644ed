"""A pipeline written for nested order events, which relies on their whole shape.

Its arguments: how it behaves, and where its rows go (topic, sqlite, or a psql command).
"""

import json
import os
import sqlite3
import subprocess
import sys
import uuid
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition

Row = tuple[str, str, int, str]
TABLE = "create table hourly (hour {time}, town text, n integer, takings {amount}, primary key (hour, town))"
UPSERT = (
    "insert into hourly values ('{}', '{}', {}, '{}') "
    "on conflict (hour, town) do update set n = excluded.n, takings = excluded.takings"
)


def open_sink(sink: list[str], address: dict[str, Any]) -> Callable[[list[Row]], object]:
    producer = Producer(address)

    def publish(rows: list[Row]) -> None:
        for row in rows:
            named = dict(zip(("hour", "town", "n", "takings"), row, strict=True))
            producer.produce(os.environ["PARITYDRILL_RESULTS_TOPIC"], json.dumps(named))
        producer.flush()

    def execute(script: str) -> None:
        if sink == ["sqlite"]:
            database = sqlite3.connect(os.environ["PARITYDRILL_STATE_DIR"] + "/results.db", timeout=60)
            database.executescript(f"begin immediate; {script}; commit")
            database.close()
        else:
            subprocess.run(sink, input=script.encode(), check=True)

    if sink == ["topic"]:
        return publish
    types = ("text", "text") if sink == ["sqlite"] else ("timestamptz", "numeric")
    execute("drop table if exists hourly;" + TABLE.format(time=types[0], amount=types[1]))
    return lambda rows: execute(";".join(UPSERT.format(*row) for row in rows))


def main(manner: str, *sink: str) -> None:
    address = {"bootstrap.servers": os.environ["PARITYDRILL_BOOTSTRAP"]}
    topic = os.environ["PARITYDRILL_INPUT_TOPIC"]
    write = open_sink(list(sink), address)
    consumer = Consumer(
        {
            **address,
            "group.id": os.environ["PARITYDRILL_GROUP"],
            "enable.auto.commit": False,
            "fetch.wait.max.ms": 10,
        }
    )
    consumer.assign(
        [TopicPartition(topic, each, 0) for each in consumer.list_topics(topic).topics[topic].partitions]
    )
    print("reading", flush=True)

    seen = set()
    cells: dict[tuple[str, str], list[Decimal]] = defaultdict(list)
    while True:
        changed = set()
        offsets = {}
        for message in consumer.consume(5000, 0.02):
            if message.error():
                continue
            offsets[message.partition() or 0] = (message.offset() or 0) + 1
            try:
                event = json.loads(message.value() or b"")
                name = uuid.UUID(event["meta"]["eventId"])
                at = datetime.strptime(event["meta"]["occurredAt"], "%Y-%m-%d %H:%M:%S")
                amount = Decimal(event["order"]["total"].strip())
                wanted = event["meta"]["source"]["live"] is True and event["order"]["lines"][0]["qty"] > 0
            except (ValueError, KeyError, ArithmeticError):
                continue
            if wanted and (name not in seen or manner == "counts-copies"):
                seen.add(name)
                cell = (f"{at:%Y-%m-%dT%H}:00:00Z", event["order"]["shop"]["city"])
                cells[cell].append(amount)
                changed.add(cell)
        if changed:
            write([(*cell, len(cells[cell]), str(sum(cells[cell]))) for cell in changed])
        if offsets:
            consumer.commit(
                offsets=[TopicPartition(topic, *each) for each in offsets.items()], asynchronous=False
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
