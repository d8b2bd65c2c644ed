"""sales_job.py's figures with Avro on both sides, through confluent-kafka's own serialisers.

Its one argument picks how it behaves.
"""

import json
import os
import sys
from collections import defaultdict
from datetime import datetime
from decimal import Decimal
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from avros import MILLIS, MONEY, record

KEY = record("shop.Cell", window_start=MILLIS, store="string")
FIGURES = record("shop.Figures", sales="long", revenue=MONEY)


def main(manner: str) -> None:
    address = {"bootstrap.servers": os.environ["PARITYDRILL_BOOTSTRAP"]}
    topic, results = os.environ["PARITYDRILL_INPUT_TOPIC"], os.environ["PARITYDRILL_RESULTS_TOPIC"]
    registry = SchemaRegistryClient({"url": os.environ["PARITYDRILL_REGISTRY"], "max.retries": 0})
    settings = {"schema.id.serializer": header_schema_id_serializer} if manner == "headers" else {}
    read = AvroDeserializer(registry)
    write_key = AvroSerializer(registry, json.dumps(KEY), conf=settings)
    write_value = AvroSerializer(registry, json.dumps(FIGURES), conf=settings)
    producer = Producer(address)
    consumer = Consumer({**address, "group.id": os.environ["PARITYDRILL_GROUP"], "fetch.wait.max.ms": 10})
    partitions = consumer.list_topics(topic).topics[topic].partitions
    consumer.assign([TopicPartition(topic, partition, 0) for partition in partitions])
    print(f"job {os.getpid()} is reading", flush=True)

    seen = set()
    cells: dict[tuple[datetime, str], list[Decimal]] = defaultdict(list)
    while True:
        changed = set()
        messages = [message for message in consumer.consume(1000, 0.02) if not message.error()]
        for message in messages:
            try:
                event: Any = read(
                    message.value(), SerializationContext(topic, MessageField.VALUE, message.headers())
                )
                cell = (event["at"].replace(minute=0, second=0, microsecond=0), event["store"])
            except Exception as failure:
                print("passed over a record:", type(failure).__name__, flush=True)
                continue
            if event["id"] not in seen or manner == "counts-copies":
                seen.add(event["id"])
                cells[cell].append(event["amount"])
                changed.add(cell)
        for start, store in changed:
            amounts = cells[start, store]
            headers: Any = []
            key = write_key(
                {"window_start": start, "store": store},
                SerializationContext(results, MessageField.KEY, headers),
            )
            value = write_value(
                {"sales": len(amounts), "revenue": sum(amounts)},
                SerializationContext(results, MessageField.VALUE, headers),
            )
            producer.produce(results, value, key, headers=headers)
        producer.flush()
        if messages:
            consumer.commit(asynchronous=False)


if __name__ == "__main__":
    main(sys.argv[1])
