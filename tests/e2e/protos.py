"""Protobuf as protoc and Python's own library write and read it."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, timestamp_pb2, wrappers_pb2
from google.type import decimal_pb2 as text_decimal_pb2
from google.type import money_pb2

WELL_KNOWN = [timestamp_pb2, wrappers_pb2, decimal_pb2, text_decimal_pb2, money_pb2]

COMMON = """syntax = "proto3";
package shop.common;
enum Channel { WEB = 0; APP = 1; TILL = 2; }
message Buyer { string email = 1; Channel channel = 2; }
"""

SHOP = """syntax = "proto3";
package shop;
import "common/buyer.proto";
import "confluent/type/decimal.proto";
import "google/protobuf/timestamp.proto";
import "google/type/money.proto";
message Cell { google.protobuf.Timestamp window_start = 1; string store = 2; }
message Sale {
  string id = 1;
  google.protobuf.Timestamp at = 2;
  string store = 3;
  google.type.Money amount = 4;
  common.Buyer buyer = 5;
  repeated string notes = 6;
  optional int32 tip = 7;
  int32 items = 8;
}
message Figures { int64 sales = 1; confluent.type.Decimal revenue = 2; }
"""

SHOP_FILES = {"shop.proto": SHOP, "common/buyer.proto": COMMON}


def descriptor_set(files: dict[str, str]) -> bytes:
    """Of the first file, with its imports."""
    known = descriptor_pb2.FileDescriptorSet()
    for module in WELL_KNOWN:
        module.DESCRIPTOR.CopyToProto(known.file.add())
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text)
        Path(folder, "known").write_bytes(known.SerializeToString())
        flags = ["-I.", "--descriptor_set_in=known", "--include_imports", "--descriptor_set_out=out"]
        subprocess.run(["protoc", *flags, next(iter(files))], cwd=folder, check=True)
        return Path(folder, "out").read_bytes()


def message_class(descriptors: bytes, name: str) -> Any:
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(descriptors).file:
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def varint(number: int) -> bytes:
    number %= 1 << 64
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def indexes(*path: int) -> bytes:
    return b"\0" if path == (0,) else b"".join(varint(2 * n) for n in (len(path), *path))


def prefix(number: int, *path: int) -> bytes:
    return b"\0" + number.to_bytes(4, "big") + indexes(*path)


def dump(payloads: Sequence[bytes | dict[str, Any]]) -> bytes:
    """As kcat -J prints a partition. A record is a payload, or members of a line. Its key is its offset."""
    lines = []
    for offset, given in enumerate(payloads):
        line = {"topic": "t", "partition": 0, "offset": offset, "ts": 1_772_359_200_000, "key": str(offset)}
        line |= given if isinstance(given, dict) else {"payload": given}
        lines.append(json.dumps(line, ensure_ascii=False, default=lambda raw: raw.decode("latin-1")) + "\n")
    return "".join(lines).encode("latin-1")
