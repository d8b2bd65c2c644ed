"""Hourly sales with Protobuf on both sides, through confluent-kafka's own serializers.

Its arguments are a descriptor set of protos.SHOP, and how it behaves. It keeps nothing, and reads its
input from the start each time.
"""

import os
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from protos import message_class

NANOS = 10**9


def main(descriptors: bytes, manner: str) -> None:
    sale, cell, figures = (message_class(descriptors, f"shop.{name}") for name in ("Sale", "Cell", "Figures"))
    address = {"bootstrap.servers": os.environ["PARITYDRILL_BOOTSTRAP"]}
    topic, results = os.environ["PARITYDRILL_INPUT_TOPIC"], os.environ["PARITYDRILL_RESULTS_TOPIC"]
    registry = SchemaRegistryClient({"url": os.environ["PARITYDRILL_REGISTRY"], "max.retries": 0})
    settings = {"schema.id.serializer": header_schema_id_serializer} if manner == "headers" else {}
    read = ProtobufDeserializer(sale, {}, registry)
    write_key = ProtobufSerializer(cell, registry, settings)
    write_value = ProtobufSerializer(figures, registry, settings)
    producer = Producer(address)
    group = {"group.id": os.environ["PARITYDRILL_GROUP"], "enable.auto.commit": False}
    consumer = Consumer({**address, **group, "fetch.wait.max.ms": 10})
    partitions = consumer.list_topics(topic).topics[topic].partitions
    consumer.assign([TopicPartition(topic, partition, 0) for partition in partitions])
    print(f"job {os.getpid()} is reading", flush=True)

    seen = set()
    cells: dict[tuple[int, str], list[int | None]] = defaultdict(list)
    while True:
        changed = set()
        messages = [message for message in consumer.consume(1000, 0.02) if not message.error()]
        for message in messages:
            try:
                event: Any = read(
                    message.value(), SerializationContext(topic, MessageField.VALUE, message.headers())
                )
                if not event.HasField("at"):
                    raise ValueError
            except Exception as failure:
                print("skipped a record:", type(failure).__name__, flush=True)
                continue
            if event.id not in seen or manner == "counts-copies":
                seen.add(event.id)
                place = (event.at.seconds // 3600 * 3600, event.store)
                cells[place].append(
                    event.amount.units * NANOS + event.amount.nanos if event.HasField("amount") else None
                )
                changed.add(place)
        for start, store in changed:
            amounts = [amount for amount in cells[start, store] if amount is not None]
            revenue = (
                {"value": sum(amounts).to_bytes(16, "big", signed=True), "scale": 9} if amounts else None
            )
            headers: Any = []
            key = write_key(
                cell(window_start={"seconds": start}, store=store),
                SerializationContext(results, MessageField.KEY, headers),
            )
            value = write_value(
                figures(sales=len(cells[start, store]), revenue=revenue),
                SerializationContext(results, MessageField.VALUE, headers),
            )
            producer.produce(results, value, key, headers=headers)
        producer.flush()
        if messages:
            consumer.commit(asynchronous=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]).read_bytes(), sys.argv[2])
