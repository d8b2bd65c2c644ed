"""Records as Kafka's command-line tools print them."""

import json
from collections.abc import Iterable

Record = tuple[bytes | None, bytes | None]
FIRST_TIMESTAMP = 1_772_400_000_000


def kcat_string(data: bytes | None) -> bytes:
    """kcat escapes quotes and controls, and writes every other byte as it is."""
    return json.dumps(None if data is None else data.decode("latin-1"), ensure_ascii=False).encode("latin-1")


def as_kcat(records: Iterable[Record], partitions: int = 1) -> bytes:
    """Deals the records out to the partitions, then prints one whole partition after another."""
    line = b'{"topic":"t","partition":%d,"offset":%d,"tstype":"create","ts":%d,"key":%b,"payload":%b}\n'
    return b"".join(
        line % (i % partitions, i // partitions, FIRST_TIMESTAMP + i, kcat_string(key), kcat_string(value))
        for i, (key, value) in sorted(enumerate(records), key=lambda item: item[0] % partitions)
    )


def as_rpk(records: Iterable[Record]) -> bytes:
    text = ""
    for i, (key, value) in enumerate(records):
        parts = {name: part.decode() for name, part in [("key", key), ("value", value)] if part}
        place = {"timestamp": FIRST_TIMESTAMP + i, "partition": 0, "offset": i}
        text += json.dumps({"topic": "t", **parts, **place}, indent=2) + "\n"
    return text.encode()


def as_console(records: Iterable[Record]) -> bytes:
    """kafka-console-consumer with every print option."""
    return b"".join(
        b"CreateTime:%d\tPartition:0\tOffset:%d\tNO_HEADERS\t%b\t%b\n"
        % (FIRST_TIMESTAMP + i, i, key or b"null", value or b"null")
        for i, (key, value) in enumerate(records)
    )
