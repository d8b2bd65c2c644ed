"""The batch answer equals that of two SQL engines, which get the same lines and share no code with it."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import datetime, timezone
from fractions import Fraction
from typing import Any

import duckdb
import pytest

from product import PASS, USAGE, Product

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

WELL_FORMED = """
    CREATE TABLE events AS
    WITH parsed AS MATERIALIZED (SELECT rowid AS line, text FROM lines WHERE json_valid(text))
    SELECT line, json_extract(text, '$.id') AS id, json_extract(text, '$.at') AS at,
           json_extract(text, '$.shop.name') AS shop, json_extract(text, '$.kind') AS kind,
           json_extract(text, '$.quantity') AS quantity, json_extract(text, '$.gift') AS gift,
           json_extract(text, '$.revision') AS revision, json_extract(text, '$.v') AS v,
           CAST(round(json_extract(text, '$.price') * 100) AS INTEGER) AS price
    FROM parsed
    WHERE id IS NOT NULL AND typeof(at) = 'integer' AND typeof(kind) IN ('text', 'null')
      AND typeof(quantity) IN ('integer', 'null')
      AND coalesce(json_type(text, '$.price'), 'null') IN ('real', 'integer', 'null')
"""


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


def epoch_ms(text: str) -> int:
    return round(datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp() * 1000)


def figures(values: Any) -> list[Fraction | None]:
    return [None if value is None else Fraction(value) for value in values]


@pytest.mark.parametrize("seed", range(60))
def test_a_random_contract_equals_sqlite(paritydrill: Product, seed: int) -> None:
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
    paritydrill.write("contract.yaml", {"events": events, "metrics": [metric for metric, _ in metrics]})
    paritydrill.write("events", "\n".join(lines))
    cells = paritydrill("batch", "contract.yaml", "--events", "events").expect(PASS).lines
    assert cells

    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE lines (text)")
        database.executemany("INSERT INTO lines VALUES (?)", [(line,) for line in lines])
        database.execute(WELL_FORMED)
        database.execute(f"""
            CREATE TABLE counted AS SELECT * FROM (
                SELECT *, row_number() OVER (PARTITION BY {same_event} ORDER BY {best_first}) AS place
                FROM events WHERE v <= {max(accepted)})
            WHERE place = 1 AND {where}""")
        for metric, query in metrics:
            expected = {row[:-6]: figures(row[-6:]) for row in database.execute(query)}
            own = [cell for cell in cells if cell["metric"] == metric["name"]]
            assert len(own) == len(expected)
            for cell in own:
                bounds = epoch_ms(cell["window_end"]), epoch_ms(cell["window_start"])
                wanted = expected.pop((*bounds, *(cell["group"][field] for field in metric["group_by"])))
                for kind, figure in zip(metric["measures"], wanted, strict=True):
                    [actual] = figures([cell["values"][kind]])
                    if kind == "avg" and actual is not None and figure is not None:
                        assert abs(actual - figure) < Fraction(1, 10**6), cell
                    else:
                        assert actual == figure, (kind, cell)


FILE_COLUMNS = "{moment: 'TIMESTAMPTZ', shop: 'TEXT', price: 'DECIMAL(38, 6)'}"
LOCAL_DAY = "date_trunc('day', moment)"
# A shorter window is a real span: the instant, less how far the local clock is past a multiple of the size.
REAL_SPAN = "moment - to_milliseconds(epoch_ms(moment::TIMESTAMP) % {})"


@pytest.mark.parametrize(
    ("zone", "change", "sizes"),
    [
        ("Europe/Berlin", "2024-03-31", ["15m", "1h", "1d"]),
        ("Europe/Berlin", "2024-10-27", ["15m", "1h", "1d"]),
        ("America/New_York", "2024-11-03", ["30m", "1h", "1d"]),
        ("America/St_Johns", "2024-03-10", ["1h", "1d"]),
        ("America/Sao_Paulo", "2018-02-18", ["1h", "1d"]),
        ("America/Sao_Paulo", "2018-11-04", ["1h", "1d"]),
        ("Australia/Lord_Howe", "2024-04-07", ["30m", "1d"]),
        ("Australia/Lord_Howe", "2024-10-06", ["30m", "1d"]),
        ("Asia/Kathmandu", "2024-01-01", ["1h", "1d"]),
    ],
)
def test_windows_across_a_clock_change_equal_duckdb(
    paritydrill: Product, zone: str, change: str, sizes: list[str]
) -> None:
    chance = random.Random(zone + change)
    middle = epoch_ms(f"{change}T00:00:00Z") // 1000
    moments = [middle + chance.randrange(-2 * 1440, 2 * 1440) * 60 for _ in range(3000)]
    events = paritydrill.write(
        "events.jsonl",
        [
            {
                "moment": datetime.fromtimestamp(moment, timezone.utc).isoformat(),
                "shop": chance.choice(["a", "b", None]),
                "price": f"{chance.randrange(10**12)}.{chance.randrange(10**6):06}",
            }
            for moment in moments
        ],
    )
    measures = {"n": "count", "total": {"sum": "price"}}
    metrics = [
        {"name": size, "window": {"size": size, "zone": zone}, "group_by": "shop", "measures": measures}
        for size in sizes
    ]
    paritydrill.write("contract.yaml", {"events": {"time": "moment"}, "metrics": metrics})
    cells = paritydrill("batch", "contract.yaml", "--events", events).expect(PASS).lines

    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute(f"SET TimeZone = '{zone}'")
        for size in sizes:
            start = (
                LOCAL_DAY
                if size == "1d"
                else REAL_SPAN.format(int(size[:-1]) * (HOUR if "h" in size else MINUTE))
            )
            rows = database.execute(
                f"""SELECT epoch_ms({start}), shop, count(*), sum(price)
                    FROM read_json(?, columns = {FILE_COLUMNS})
                    GROUP BY ALL""",
                [str(events)],
            ).fetchall()
            actual = {
                (epoch_ms(cell["window_start"]), cell["group"]["shop"]): figures(cell["values"].values())
                for cell in cells
                if cell["metric"] == size
            }
            assert actual == {row[:2]: figures(row[2:]) for row in rows}


def test_a_sum_that_overflows_is_an_error(paritydrill: Product) -> None:
    metric = {"name": "m", "window": "1h", "measures": {"total": {"sum": "x"}}}
    paritydrill.write("contract.yaml", {"events": {"time": "at"}, "metrics": [metric]})
    paritydrill.write("events", [{"at": "2026-03-01T10:00:00Z", "x": 9 * 10**37}] * 2)
    outcome = paritydrill("batch", "contract.yaml", "--events", "events").expect(USAGE)
    assert "overflow" in outcome.stderr
    assert outcome.stdout == ""
