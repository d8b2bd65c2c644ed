"""Random Protobuf schemas, bytes that use all that the encoding allows, and what Python reads from them."""

import base64
import math
import random
import struct
from datetime import datetime, timedelta
from decimal import Context, Decimal, InvalidOperation
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field

from protos import varint

INTEGERS = [f"{kind}{bits}" for kind in ("int", "uint", "sint", "fixed", "sfixed") for bits in (32, 64)]
SCALARS = [*INTEGERS, "bool", "string", "bytes", "float", "double"]
TIMESTAMP, MONEY = "google.protobuf.Timestamp", "google.type.Money"
BINARY_DECIMAL, TEXT_DECIMAL = "confluent.type.Decimal", "google.type.Decimal"
WRAPPERS = [f"google.protobuf.{name}Value" for name in ("Int64", "UInt32", "Float", "Bool", "String")]
ONE_VALUE = [TIMESTAMP, MONEY, BINARY_DECIMAL, TEXT_DECIMAL, *WRAPPERS]
IMPORTS = [
    "google/protobuf/timestamp",
    "google/protobuf/wrappers",
    "google/type/money",
    "google/type/decimal",
]
DEFAULTS = {
    "string": '"é\\n"',
    "bytes": '"\\001\\n\\377"',
    "bool": "true",
    "double": "-inf",
    "E": "B",
    "sint32": "-7",
}
TEXTS = ["", "a", "k.1", 'q"\\\n', "é€", "+1.50", ".5", "-2e3"]
MESSAGES = 4
EXACT = Context(prec=400)


def random_schema(draw: random.Random, syntax: str) -> str:
    """Messages M0 to M3 of the package p, which may hold one another."""
    lines = [f'syntax = "{syntax}"; package p;', 'import "confluent/type/decimal.proto";']
    lines += [f'import "{name}.proto";' for name in IMPORTS]
    lines.append("enum E { A = 0; B = 1; C = -5; D = 70000; }")
    for index in range(MESSAGES):
        numbers = draw.sample([*range(1, 24), 300, 2047, 2048, 2**29 - 1], 16)
        lines.append(f"message M{index} {{")
        members = []
        for number in numbers:
            kind = draw.choice(
                draw.choice([SCALARS, SCALARS, ONE_VALUE, ["E", f"M{draw.randrange(MESSAGES)}"]])
            )
            field, form = f"{kind} f_{number} = {number}", draw.random()
            if form < 0.15:
                members.append(f"{field};")
            elif form < 0.3:
                lines.append(f"repeated {field};")
            elif form < 0.4:
                key = draw.choice([*INTEGERS, "bool", "string", "string"])
                lines.append(f"map<{key}, {kind}> f_{number} = {number};")
            elif syntax == "proto3":
                lines.append(f"{'optional' if form < 0.55 else ''} {field};")
            elif form < 0.5:
                label = draw.choice(["optional", "repeated"])
                lines.append(f"{label} group G{number} = {number} {{ optional {kind} inner = 1; }}")
            elif form < 0.75 and kind in [*SCALARS, "E"]:
                lines.append(f"optional {field} [default = {DEFAULTS.get(kind, 7)}];")
            else:
                lines.append(f"optional {field};")
        lines += [
            f"oneof o{i} {{ {' '.join(part)} }}" for i in (0, 1) if (part := members[3 * i : 3 + 99 * i])
        ]
        lines.append("}")
    return "\n".join(lines)


def wire_type(field: Any) -> int:
    kinds = {
        1: (Field.TYPE_DOUBLE, Field.TYPE_FIXED64, Field.TYPE_SFIXED64),
        2: (Field.TYPE_STRING, Field.TYPE_BYTES, Field.TYPE_MESSAGE),
        3: (Field.TYPE_GROUP,),
        5: (Field.TYPE_FLOAT, Field.TYPE_FIXED32, Field.TYPE_SFIXED32),
    }
    return next((wire for wire, types in kinds.items() if field.type in types), 0)


def random_number(draw: random.Random, wire: int) -> bytes:
    if wire == 0:
        return varint(draw.choice([0, 1, 2, -5, 70000, draw.getrandbits(draw.choice([7, 29, 33, 64]))]))
    real = struct.pack("<d" if wire == 1 else "<f", draw.choice([0, 0.1, -2.5, math.inf]))
    return draw.choice([real, draw.randbytes(len(real))])


def item(number: int, wire: int, payload: bytes) -> bytes:
    length = varint(len(payload)) if wire == 2 else b""
    return varint(number << 3 | wire) + length + payload + (varint(number << 3 | 4) if wire == 3 else b"")


def random_body(draw: random.Random, message: Any, depth: int = 0, is_valid: bool = False) -> bytes:
    """Fields in any order, some twice, some unknown or of another wire type; lists packed or not.

    Unless `is_valid`, a Timestamp may be out of its range, which a parser does not check.
    """
    if message.full_name == TIMESTAMP and (is_valid or draw.random() < 0.7):
        nanos = draw.choice([0, 5_000_000, 999_999_999])
        return item(1, 0, varint(draw.randint(-(10**10), 10**10))) + item(2, 0, varint(nanos))
    items = []
    for _ in range(draw.randrange(min(2 * len(message.fields) + 1, 24 >> 2 * depth) + 1)):
        field = draw.choice(list(message.fields))
        number, wire = field.number, wire_type(field)
        if draw.random() < 0.05:
            wire = draw.choice([0, 1, 2, 3, 5])
            payload = item(1, 0, b"\1") if wire in (2, 3) else random_number(draw, wire)
            number = draw.choice([number, 5000])
        elif field.message_type:
            payload = random_body(
                draw, field.message_type, depth + (len(field.message_type.fields) > 3), is_valid
            )
        elif message.full_name == BINARY_DECIMAL and field.name == "scale":
            payload = varint(draw.randint(-3, 20))
        elif wire == 2:
            payload = (
                draw.choice(TEXTS).encode()
                if field.type == Field.TYPE_STRING
                else draw.randbytes(draw.randrange(12))
            )
        elif field.is_repeated and draw.random() < 0.5:
            wire, payload = 2, b"".join(random_number(draw, wire) for _ in range(draw.randrange(4)))
        else:
            payload = random_number(draw, wire)
        items.append(item(number, wire, payload))
    return b"".join(items)


def damage(draw: random.Random, body: bytes) -> bytes:
    at = draw.randrange(len(body) + 1)
    junk = draw.choice(
        [draw.randbytes(1), b"\xff" * draw.randint(1, 10), b"\x80" * draw.randint(1, 6) + b"\0"]
    )
    return draw.choice([body[:at], body[:at] + junk + body[at:], body[:at] + junk + body[at + len(junk) :]])


def show_real(value: float, single: bool) -> Any:
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return Real(value, single)


class Real:
    """Equal to any digits that give the same float or double."""

    def __init__(self, value: float, single: bool) -> None:
        self.value, self.form = value, "<f" if single else "<d"

    def __eq__(self, other: object) -> bool:
        is_number = isinstance(other, Decimal | int)
        return (
            is_number and struct.unpack(self.form, struct.pack(self.form, float(str(other))))[0] == self.value
        )

    def __repr__(self) -> str:
        return repr(self.value)


def show_time(seconds: int, nanos: int) -> str:
    if not (-62135596800 <= seconds < 253402300800 and 0 <= nanos < 10**9):
        return f"{seconds} s and {nanos} ns (no valid Timestamp)"
    fraction = f".{nanos:09}" if nanos % 10**6 else f".{nanos // 10**6:03}" if nanos else ""
    return f"{(datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat()}{fraction}Z"


def show_object(message: Any) -> dict[str, Any]:
    shown = {}
    for field in message.DESCRIPTOR.fields:
        shown[field.name] = show_field(message, field)
        if field.message_type and field.message_type.full_name == MONEY and not field.is_repeated:
            money = getattr(message, field.name)
            shown |= (
                {f"{field.name}.currency_code": money.currency_code} if message.HasField(field.name) else {}
            )
    return shown


def show_message(message: Any) -> Any:
    name = message.DESCRIPTOR.full_name
    if name == TIMESTAMP:
        return show_time(message.seconds, message.nanos)
    if name == MONEY:
        return EXACT.add(message.units, Decimal(f"{message.nanos}e-9"))
    if name == BINARY_DECIMAL:
        return Decimal(f"{int.from_bytes(message.value, 'big', signed=True)}e{-message.scale}")
    if name == TEXT_DECIMAL:
        try:
            return Decimal(message.value or 0) if message.value.strip() == message.value else message.value
        except InvalidOperation:
            return message.value
    return show_field(message, message.DESCRIPTOR.fields[0]) if name in WRAPPERS else show_object(message)


def show_value(field: Any, value: Any, in_list: bool = False) -> Any:
    if field.message_type:
        return (
            show_object(value) if in_list and field.message_type.full_name == MONEY else show_message(value)
        )
    if field.enum_type:
        return symbol.name if (symbol := field.enum_type.values_by_number.get(value)) else str(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode() if field.type == Field.TYPE_BYTES else NotText()
    return show_real(value, field.type == Field.TYPE_FLOAT) if isinstance(value, float) else value


class NotText:
    """A proto2 string that is not UTF-8, which JSON can only hint at."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and "\ufffd" in other


def show_field(message: Any, field: Any) -> Any:
    """As our JSON has it."""
    value = getattr(message, field.name)
    if field.message_type and field.message_type.GetOptions().map_entry:
        inner = field.message_type.fields_by_name["value"]
        return {
            str(k).lower() if isinstance(k, bool) else str(k): show_value(inner, v, True)
            for k, v in value.items()
        }
    if field.is_repeated:
        return [show_value(field, each, True) for each in value]
    is_null = field.has_presence and not message.HasField(field.name) and not field.has_default_value
    return None if is_null else show_value(field, value)


def random_path(draw: random.Random, message: Any) -> str:
    field = draw.choice(list(message.fields))
    goes_on = field.message_type and not field.is_repeated and draw.random() < 0.7
    return str(field.name) + (f".{random_path(draw, field.message_type)}" if goes_on else "")


def show_path(message: Any, path: str) -> Any:
    name, _, rest = path.partition(".")
    if not rest:
        return show_field(message, message.DESCRIPTOR.fields_by_name[name])
    return show_path(getattr(message, name), rest) if message.HasField(name) else None
