"""Seeded random contracts and lines, each choice beside its spelling in SQLite."""

import json
import random
from dataclasses import dataclass
from typing import Any

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# Each choice is the contract's spelling beside SQL's. SQL holds money in cents, so that it too is exact.
FILTERS = [
    ({"kind": "sale"}, "kind = 'sale'"),
    ({"kind": ["sale", "refund"]}, "kind IN ('sale', 'refund')"),
    ({"kind": {"not": "ping"}}, "kind <> 'ping'"),
    ({"kind": ["refund", None]}, "(kind = 'refund' OR kind IS NULL)"),
    ({"price": {"min": 0, "max": 70.5}}, "price BETWEEN 0 AND 7050"),
    ({"quantity": {"exists": True}, "gift": False}, "quantity IS NOT NULL AND NOT gift"),
    ({"shop.name": {"exists": False}}, "shop IS NULL"),
]
OPERANDS = [
    ("price", "price"),
    ("quantity", "quantity * 100"),
    ("quantity * price", "quantity * price"),
    ("(quantity - 2) * -price + 0.25", "(quantity - 2) * -price + 25"),
]
COLUMNS = {"shop.name": "shop", "kind": "kind", "quantity": "quantity"}
DEDUPS = [
    (None, "line", "line"),
    ({"keep": "first"}, "id", "line"),
    ({"keep": "last"}, "id", "line DESC"),
    ({"keep": {"highest": "revision"}}, "id", "revision DESC, line"),
    ({"by": ["id", "shop.name"]}, "id, shop", "line"),
    ({"by": ["id", "kind"], "keep": "last"}, "id, kind", "line DESC"),
]
WINDOWS = [
    (HOUR, HOUR),
    (7 * MINUTE, 7 * MINUTE),
    (DAY, DAY),
    (HOUR, 20 * MINUTE),
    (50 * MINUTE, 15 * MINUTE),
]


def random_line(chance: random.Random) -> str:
    event: dict[str, Any] = {
        "id": f"e{chance.randrange(400)}",
        # Whole minutes are common, so that many events lie on a boundary.
        "at": 1_772_323_200_000 + chance.randrange(-120, 120) * MINUTE + chance.choice([0, 0, -1, 31_007]),
        "revision": chance.randrange(4),
        "v": chance.choice([1, 1, 1, 2, 2, 3]),
    }
    optional = {
        "shop": {"name": chance.choice(["north", "süd", 'the "best"', ""])},
        "kind": chance.choice(["sale", "sale", "refund", "ping"]),
        "quantity": chance.randrange(-2, 6),
        "price": chance.randrange(-2000, 10000) / 100,
        "gift": chance.random() < 0.3,
    }
    for name, value in optional.items():
        if chance.random() < 0.93:
            event[name] = value if chance.random() < 0.93 else None
    if chance.random() < 0.06:
        spoilt = [("id", None), ("at", "noon"), ("quantity", 1.5), ("price", [1]), ("kind", 7)]
        event.update([chance.choice(spoilt)])
    line = json.dumps(event, ensure_ascii=chance.random() < 0.5)
    return line if chance.random() < 0.98 else line[: chance.randrange(8, len(line))]


def random_filter(chance: random.Random, owner: dict[str, Any]) -> str:
    if chance.random() < 0.6:
        return "true"
    owner["where"], sql = chance.choice(FILTERS)
    return sql


def random_measure(chance: random.Random, kind: str) -> tuple[dict[str, Any], str]:
    """The SQL gives the figure as the text of a fraction."""
    operand, sql = chance.choice(list(COLUMNS.items()) if kind.startswith("count") else OPERANDS)
    if kind == "count" and chance.random() < 0.5:
        operand = sql = "*"
    measure = {kind: operand}
    only = f"FILTER (WHERE {random_filter(chance, measure)})"
    return measure, {
        "count": f"count({sql}) {only}",
        "count_distinct": f"count(DISTINCT {sql}) {only}",
        "avg": f"sum({sql}) {only} || '/' || (100 * count({sql}) {only})",
    }.get(kind, f"{kind}({sql}) {only} || '/100'")


def random_metric(chance: random.Random, name: str) -> tuple[dict[str, Any], str]:
    size, every = chance.choice(WINDOWS)
    group_by = chance.sample(sorted(COLUMNS), chance.randrange(3))
    kinds = ["count", "sum", "min", "max", "avg", "count_distinct"]
    measures = {kind: random_measure(chance, kind) for kind in kinds}
    metric = {
        "name": name,
        "window": {"size": f"{size}ms", "every": f"{every}ms"},
        "group_by": group_by,
        "measures": {kind: measure for kind, (measure, _) in measures.items()},
    }
    keys = ", ".join(["start", *(f"CAST({COLUMNS[field]} AS TEXT)" for field in group_by)])
    return (
        metric,
        f"""
        WITH hops(n) AS (VALUES (0), (1), (2), (3), (4)),
             placed AS (SELECT *, (at / {every} - n) * {every} AS start FROM counted, hops)
        SELECT start + {size}, {keys}, {", ".join(sql for _, sql in measures.values())}
        FROM placed WHERE at < start + {size} AND {random_filter(chance, metric)} GROUP BY {keys}""",
    )


@dataclass(frozen=True)
class Draw:
    contract: dict[str, Any]
    lines: list[str]
    counted: str  # the SQL for the events that count
    queries: list[str]  # for each metric


def draw(seed: int) -> Draw:
    chance = random.Random(seed)
    lines = [random_line(chance) for _ in range(800)]
    dedup, same_event, best_first = DEDUPS[seed % len(DEDUPS)]
    accepted = chance.choice([[1], [1, 2], [1, 2, 3]])
    events = {
        "id": "id",
        "time": {"field": "at", "format": "epoch_ms"},
        "fields": {"kind": "string", "quantity": "integer", "price": "decimal", "gift": "boolean"},
        "schema": {"field": "v", "accept": accepted},
        "dedup": dedup,
    }
    where = random_filter(chance, events)
    metrics = [random_metric(chance, f"m{i}") for i in range(3)]
    counted = f"""
        SELECT * FROM (
            SELECT *, row_number() OVER (PARTITION BY {same_event} ORDER BY {best_first}) AS place
            FROM events WHERE v <= {max(accepted)})
        WHERE place = 1 AND {where}"""
    contract = {"events": events, "metrics": [metric for metric, _ in metrics]}
    return Draw(contract, lines, counted, [query for _, query in metrics])
