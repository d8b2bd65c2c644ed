"""Seeded random Avro schemas and values, and the JSON that docs/avro.md says each value reads as."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from random import Random
from typing import Any
from uuid import UUID

EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


@dataclass(frozen=True)
class Model:
    schema: Any
    kind: str  # JSON's; the branches of a union differ in it, so that a value says which it is
    draw: Callable[[], tuple[Any, Any]]  # a value for fastavro, and the same as JSON


def twice(value: Any) -> tuple[Any, Any]:
    return value, value


class Modeller:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.count = 0
        self.named: list[Model] = []

    def name(self) -> str:
        self.count += 1
        return f"space{self.count % 3}.T{self.count}"

    def integer(self, bits: int) -> int:
        edge = 1 << self.random.choice([bits - 1, self.random.randrange(bits)])
        return self.random.choice([-edge, edge - 1, self.random.randrange(-edge, edge)])

    def text(self) -> str:
        return "".join(self.random.choices('az09 "\\\n\0é€😀', k=self.random.choice([0, 3, 70])))

    def real(self, single: bool) -> tuple[Any, Any]:
        if single:
            spelt = f"{self.random.randrange(-99999, 99999)}e{self.random.randrange(-20, 20)}"
            return struct.unpack("f", struct.pack("f", float(spelt)))[0], Decimal(spelt)
        value = self.random.choice(
            [round(self.random.uniform(-900, 900), 2), self.random.lognormvariate(0, 99)]
        )
        return value, Decimal(repr(value))

    def octets(self, size: int) -> tuple[Any, Any]:
        value = self.random.randbytes(size)
        return value, value.hex()

    def instant(self, unit_us: int, zoned: bool) -> tuple[Any, Any]:
        value = EPOCH + timedelta(
            microseconds=self.random.randrange(-(10**15), 4 * 10**15) // unit_us * unit_us
        )
        bare = value.replace(tzinfo=None)
        digits = (
            "microseconds" if bare.microsecond % 1000 else "milliseconds" if bare.microsecond else "seconds"
        )
        return value if zoned else bare, bare.isoformat(timespec=digits) + "Z" * zoned

    def decimal(self) -> Model:
        precision = self.random.randint(1, 38)
        scale = self.random.randint(0, precision)
        bases: list[dict[str, Any]] = [{"type": "bytes"}, {"type": "fixed", "name": self.name(), "size": 16}]
        base = self.random.choice(bases)
        return Model(
            {**base, "logicalType": "decimal", "precision": precision, "scale": scale},
            "number",
            lambda: twice(Decimal(f"{self.random.randrange(1 - 10**precision, 10**precision)}e-{scale}")),
        )

    def scalar(self) -> Model:
        random = self.random
        size = random.randrange(20)
        unit, unit_us = random.choice([("millis", 1000), ("micros", 1)])

        def logical(base: str, name: str) -> Any:
            return {"type": base, "logicalType": name}

        def spelt(value: Any) -> tuple[Any, Any]:
            return value, str(value)

        return random.choice(
            [
                Model("null", "null", lambda: twice(None)),
                Model("boolean", "boolean", lambda: twice(random.random() < 0.5)),
                Model("int", "number", lambda: twice(self.integer(32))),
                Model("long", "number", lambda: twice(self.integer(64))),
                Model("float", "number", lambda: self.real(True)),
                Model("double", "number", lambda: self.real(False)),
                Model("string", "string", lambda: twice(self.text())),
                Model("bytes", "string", lambda: self.octets(random.randrange(80))),
                Model(
                    {"type": "fixed", "name": self.name(), "size": size}, "string", lambda: self.octets(size)
                ),
                Model(
                    {"type": "enum", "name": self.name(), "symbols": ["A", "B", "C"]},
                    "string",
                    lambda: twice(random.choice("ABC")),
                ),
                self.decimal(),
                Model(logical("string", "uuid"), "string", lambda: spelt(UUID(bytes=random.randbytes(16)))),
                Model(
                    logical("int", "date"),
                    "string",
                    lambda: spelt(date.fromordinal(random.randint(1, 10**6))),
                ),
                Model(logical("long", f"timestamp-{unit}"), "string", lambda: self.instant(unit_us, True)),
                Model(
                    logical("long", f"local-timestamp-{unit}"), "string", lambda: self.instant(unit_us, False)
                ),
            ]
        )

    def record(self, fields: dict[str, Model]) -> Model:
        def draw() -> tuple[Any, Any]:
            return split({name: model.draw() for name, model in fields.items()})

        members = [{"name": name, "type": model.schema} for name, model in fields.items()]
        return Model({"type": "record", "name": self.name(), "fields": members}, "object", draw)

    def union(self, depth: int) -> Model:
        known = len(self.named)
        by_kind = {}
        for _ in range(3):
            model = self.any(depth, False)
            by_kind[model.kind] = model
            del self.named[known:]  # a later branch may take this one's place
        branches = list({branch_name(model.schema): model for model in by_kind.values()}.items())

        def draw() -> tuple[Any, Any]:
            name, branch = self.random.choice(branches)
            value, shown = branch.draw()
            return (name, value), shown  # left to itself, fastavro would write bytes as an array of numbers

        return Model([model.schema for _, model in branches], "union", draw)

    def any(self, depth: int, may_be_union: bool = True) -> Model:
        random = self.random
        shape = random.choice(["scalar"] * 3 + ["record", "array", "map", "union", "reference"] * (depth > 0))
        if shape == "reference" and self.named and may_be_union:
            return random.choice(self.named)
        if shape == "union" and may_be_union:
            return self.union(depth - 1)
        if shape == "record":
            model = self.record({f"m{i}": self.any(depth - 1) for i in range(random.randint(1, 4))})
            self.named += [Model(model.schema["name"], "object", model.draw)] * may_be_union
            return model
        if shape not in ("array", "map"):
            return self.scalar()
        item = self.any(depth - 1)

        def draw() -> tuple[Any, Any]:
            value, shown = split({f"{i}{self.text()}": item.draw() for i in range(random.randrange(4))})
            return (value, shown) if shape == "map" else (list(value.values()), list(shown.values()))

        schema = {"type": shape, "items" if shape == "array" else "values": item.schema}
        return Model(schema, "array" if shape == "array" else "object", draw)


def split(pairs: dict[str, tuple[Any, Any]]) -> tuple[Any, Any]:
    return {name: pair[0] for name, pair in pairs.items()}, {name: pair[1] for name, pair in pairs.items()}


def without_branch_names(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: without_branch_names(item) for name, item in value.items()}
    if isinstance(value, list):
        return [without_branch_names(item) for item in value]
    return without_branch_names(value[1]) if isinstance(value, tuple) else value


def branch_name(schema: Any) -> str:
    return schema if isinstance(schema, str) else str(schema.get("name", schema["type"]))
