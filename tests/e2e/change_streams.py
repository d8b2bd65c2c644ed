"""A table in SQLite that is changed at random, and its changes as each tool writes them."""

import json
import random
import sqlite3
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from dumps import Record

START_S = 1772442000
FORMATS = ["debezium", "maxwell", "canal", "upsert"]
Row = dict[str, Any]


def contract(changes: str, **metric: Any) -> dict[str, Any]:
    return {
        "events": {"changes": changes, "id": "id", "time": "made", "where": {"state": {"not": "void"}}},
        "metrics": [
            {
                "name": "m",
                "window": "1h",
                "group_by": ["shop"],
                "measures": {"n": "count", "total": {"sum": "cents"}, "most": {"max": "cents"}},
            }
            | metric
        ],
    }


@dataclass
class Statement:
    """One statement's rows, each as it was and as it is. A truncate has none."""

    kind: str
    at_s: int
    position: int
    rows: list[tuple[Row | None, Row | None]] = field(default_factory=list)


def figures_of(rows: list[Row]) -> list[Row]:
    with sqlite3.connect(":memory:") as database:
        database.row_factory = sqlite3.Row
        database.execute("CREATE TABLE t (id, made, shop, cents, state)")
        database.executemany("INSERT INTO t VALUES (:id, :made, :shop, :cents, :state)", rows)
        found = database.execute(
            "SELECT substr(made, 1, 13) || ':00:00Z' AS window_start, shop, count(*) AS n, "
            "sum(cents) AS total, max(cents) AS most FROM t WHERE state <> 'void' GROUP BY 1, 2 ORDER BY 1, 2"
        )
        return [dict(row) for row in found]


def history(seed: int, truncates: bool = False, count: int = 120) -> tuple[list[Statement], list[Row]]:
    """The statements, and the table that they leave."""
    draw = random.Random(seed)
    table: dict[int, Row] = {}
    deleted: list[int] = []
    statements = []
    ids = iter(range(1, 10**6))

    def fresh(key: int, at_s: int) -> Row:
        made = datetime.fromtimestamp(at_s, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        state = "void" if draw.random() < 0.1 else "paid"
        return {
            "id": key,
            "made": made,
            "shop": draw.choice("abc"),
            "cents": draw.randrange(10**8),
            "state": state,
        }

    for number in range(count):
        kind = "snapshot" if number < 5 else draw.choice(["insert"] * 3 + ["update", "update", "delete"])
        kind = (
            "truncate" if truncates and number == 30 else "insert" if number >= 5 and len(table) < 3 else kind
        )
        statement = Statement(kind, START_S + number * 120, 1000 + number * 10)
        if kind == "truncate":
            table.clear()
        elif kind in ("snapshot", "insert"):
            for _ in range(draw.choice([1, 1, 3])):
                key = deleted.pop() if deleted and draw.random() < 0.1 else next(ids)
                table[key] = fresh(key, statement.at_s)
                statement.rows.append((None, table[key]))
        else:
            for key in draw.sample(sorted(table), draw.choice([1, 1, 2])):
                old = table.pop(key)
                if kind == "delete":
                    deleted.append(key)
                    statement.rows.append((old, None))
                    continue
                other = fresh(next(ids), statement.at_s)
                columns = [
                    "cents",
                    *(name for name in ("id", "made", "shop", "state") if draw.random() < 0.2),
                ]
                new = old | {name: other[name] for name in columns}
                table[new["id"]] = new
                statement.rows.append((old, new))
        statements.append(statement)
    return statements, list(table.values())


def record(key: Any, value: Any) -> Record:
    return (
        None if key is None else json.dumps(key).encode(),
        None if value is None else json.dumps(value).encode(),
    )


def changed_columns(old: Row, new: Row) -> Row:
    return {name: value for name, value in old.items() if new[name] != value}


def as_debezium(statement: Statement) -> list[Record]:
    """As from PostgreSQL with the default replica identity, where a delete gives the key and zeros."""

    def change(key: Any, op: str, before: Row | None, after: Row | None) -> Record:
        source = {"table": "orders", "ts_ms": statement.at_s * 1000, "lsn": statement.position}
        return record(key, {"before": before, "after": after, "source": source, "op": op})

    records = [change(None, "t", None, None)] if statement.kind == "truncate" else []
    for old, new in statement.rows:
        if old and (not new or new["id"] != old["id"]):
            key = {"id": old["id"]}
            records += [
                change(key, "d", key | {"made": "", "shop": "", "cents": 0, "state": ""}, None),
                record(key, None),
            ]
        if new:
            op = "r" if statement.kind == "snapshot" else "u" if old and old["id"] == new["id"] else "c"
            records.append(change({"id": new["id"]}, op, None, new))
    return [*records, record(None, {"ts_ms": statement.at_s * 1000})]


def as_maxwell(statement: Statement) -> list[Record]:
    head = {"database": "shop", "table": "orders", "ts": statement.at_s}
    if statement.kind == "snapshot":
        rows = [record(None, head | {"type": "bootstrap-insert", "data": new}) for _, new in statement.rows]
        return [record(None, head | {"type": "bootstrap-start", "data": {}}), *rows]
    return [
        record(
            None,
            head
            | {"type": statement.kind, "xid": statement.position, "xoffset": number, "data": new or old}
            | ({"old": changed_columns(old, new)} if old and new else {}),
        )
        for number, (old, new) in enumerate(statement.rows)
    ]


def as_canal(statement: Statement) -> list[Record]:
    def strings(row: Row | None) -> Row:
        return {name: str(value) for name, value in (row or {}).items()}

    head = {"database": "shop", "table": "orders", "es": statement.at_s * 1000, "isDdl": not statement.rows}
    kind = "INSERT" if statement.kind == "snapshot" else statement.kind.upper()
    data = [strings(new or old) for old, new in statement.rows] or None
    olds = [strings(changed_columns(old, new)) for old, new in statement.rows if old and new] or None
    alter = head | {"isDdl": True, "type": "ALTER", "data": None, "old": None}
    return [record(None, head | {"type": kind, "data": data, "old": olds}), record(None, alter)]


def as_upsert(statement: Statement) -> list[Record]:
    records = []
    for old, new in statement.rows:
        if old and (not new or new["id"] != old["id"]):
            records.append(record(old["id"], None))
        if new:
            records.append(record(new["id"], new))
    return records


def stream_of(changes: str, seed: int) -> tuple[list[Record], list[Row]]:
    """With old statements sent again, where the format can tell. Also gives the right rows."""
    statements, table = history(seed, truncates=changes in ("debezium", "canal"))
    if changes != "upsert":
        statements[90:90] = statements[50:70]
    write = {"debezium": as_debezium, "maxwell": as_maxwell, "canal": as_canal, "upsert": as_upsert}[changes]
    return [item for statement in statements for item in write(statement)], figures_of(table)
