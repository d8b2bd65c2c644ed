"""A small model of a shop's tills and of a pipeline over them, for tests of the judge.

The expected rows are added up here, in Python's decimals, with no help from the product.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from product import Outcome, Product

MIDNIGHT = datetime(2026, 5, 4, tzinfo=UTC)
WINDOW = 600
LATENESS = 30

Cell = tuple[int, str | None]


@dataclass(eq=False)
class Sale:
    id: str
    second: float
    amount: Decimal
    till: str | None = "a"
    partition: int = 0
    fields: dict[str, Any] = field(default_factory=dict)
    sent: float | None = None

    @property
    def cell(self) -> Cell:
        return int(self.second // WINDOW * WINDOW), self.till

    @property
    def payload(self) -> str:
        body = {"id": self.id, "at": stamp(self.second), "till": self.till, "amount": str(self.amount)}
        return json.dumps({**body, "kind": "sale", "revision": 1, "schema": 1, **self.fields})


def stamp(second: float) -> str:
    text = (MIDNIGHT + timedelta(seconds=second)).isoformat(timespec="milliseconds")
    return text.replace(".000+", "+").replace("+00:00", "Z")


def steady_sales(windows: int = 4, partitions: int = 1, tills: Sequence[str | None] = "ab") -> list[Sale]:
    """A sale every 20 s, in order, with amounts that are all different and far apart."""
    return [
        Sale(
            f"s{n}",
            n * 20 + 7,
            Decimal((n + 3) ** 3 * 7919 % 899_981 + 100) / 100,
            tills[n % len(tills)],
            n // len(tills) % partitions,
        )
        for n in range(windows * WINDOW // 20)
    ]


def rows_of(
    counted: Iterable[Sale], place: Callable[[Sale], Cell] = lambda sale: sale.cell
) -> list[dict[str, Any]]:
    cells: dict[Cell, list[Decimal]] = {}
    for sale in counted:
        cells.setdefault(place(sale), []).append(sale.amount)
    return [
        {"window_start": stamp(start), "till": till, "n": len(amounts), "total": str(sum(amounts))}
        for (start, till), amounts in sorted(cells.items(), key=str)
    ]


def dump_of(sales: Iterable[Sale], first_offset: int = 0) -> list[dict[str, Any]]:
    """The sales as `kcat -J` prints them, arriving in this order."""
    offsets: dict[int, int] = {}
    lines = []
    for number, sale in enumerate(sales):
        offset = offsets[sale.partition] = offsets.get(sale.partition, first_offset - 1) + 1
        sent = MIDNIGHT.timestamp() + (9_000_000 + number if sale.sent is None else sale.sent)
        place = {"topic": "sales", "partition": sale.partition, "offset": offset, "ts": int(sent * 1000)}
        lines.append({**place, "key": sale.till, "payload": sale.payload})
    return lines


def pipeline_of(
    events: Mapping[str, Any] = {},
    metric: Mapping[str, Any] = {},
    results: Mapping[str, Any] = {},
    **keys: Any,
) -> dict[str, Any]:
    contract = {
        "events": {
            "id": "id",
            "time": "at",
            "fields": {"till": "string", "amount": "decimal", "kind": "string", "revision": "integer"},
            "schema": {"field": "schema", "accept": [1]},
            "dedup": {"keep": {"highest": "revision"}},
            "where": {"kind": {"not": "test"}},
            **events,
        },
        "metrics": [
            {
                "name": "takings",
                "window": {"size": f"{WINDOW}s"},
                "group_by": ["till"],
                "measures": {"n": "count", "total": {"sum": "amount"}},
                "lateness": {"allowed": f"{LATENESS}s"},
                **metric,
            }
        ],
    }
    return {"contract": contract, "results": {"takings": {"mode": "append", **results}}, **keys}


def reconcile(
    product: Product,
    sales: Iterable[Sale],
    rows: list[Any],
    *flags: object,
    first_offset: int = 0,
    **pipeline: Any,
) -> Outcome:
    return product.judge(
        "reconcile",
        product.write("pipeline.yaml", json.dumps(pipeline_of(**pipeline))),
        *("--events", product.write("events.jsonl", dump_of(sales, first_offset))),
        *("--results", product.write("results.jsonl", rows)),
        *flags,
    )


def findings_of(outcome: Outcome) -> list[tuple[str, str, str, list[str]]]:
    """Each finding's cause, evidence, severity and IDs."""
    return sorted(
        (f["cause"], f["evidence"], f["severity"], sorted(f["event_ids"])) for f in outcome.report["findings"]
    )


def verdict_of(outcome: Outcome, check: str) -> str:
    return str(next(item["verdict"] for item in outcome.report["checks"] if item["name"] == check))
