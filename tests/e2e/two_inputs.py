"""A shop's sales and its refunds: two inputs with the same IDs, and a metric over each.

The refunds have their own field names and format of time. The expected rows are those of tills.py.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from product import Outcome, Product
from tills import MIDNIGHT, Sale, dump_of, pipeline_of, rows_of, steady_sales


def steady_refunds(partitions: int = 1) -> list[Sale]:
    """Each has the ID of a sale, and comes 5 s after it."""
    return [
        replace(sale, second=sale.second + 5, amount=sale.amount / 4 + 1, sent=sale.second + 5)
        for sale in steady_sales(partitions=partitions)
    ]


def stamped_sales(partitions: int = 2) -> list[Sale]:
    return [replace(sale, sent=sale.second) for sale in steady_sales(partitions=partitions)]


def refund_of(sale: Sale) -> dict[str, Any]:
    when = int((MIDNIGHT.timestamp() + sale.second) * 1000)
    return {"ref": sale.id, "when": when, "till": sale.till, "paid": str(sale.amount), **sale.fields}


def refunds_as_csv(refunds: Iterable[Sale]) -> str:
    lines = [",".join(map(str, refund_of(each).values())) + "\n" for each in refunds]
    return "ref,when,till,paid\n" + "".join(lines)


def refunds_as_dump(refunds: list[Sale], first_offset: int = 0) -> list[dict[str, Any]]:
    return [
        {**line, "topic": "refunds", "payload": json.dumps(refund_of(refund))}
        for line, refund in zip(dump_of(refunds, first_offset), refunds, strict=True)
    ]


def two_input_pipeline(
    sales: Mapping[str, Any] = {}, refunds: Mapping[str, Any] = {}, **keys: Any
) -> dict[str, Any]:
    one = pipeline_of(sales)["contract"]
    (takings,) = one["metrics"]
    inputs = {
        "sales": one["events"],
        "refunds": {
            "id": "ref",
            "time": {"field": "when", "format": "epoch_ms"},
            "fields": {"paid": "decimal", "till": "string"},
            "dedup": {"by": ["ref"]},
            **refunds,
        },
    }
    measures = {"n": "count", "total": {"sum": "paid"}}
    metrics = [
        {**takings, "name": "paid_back", "input": "refunds", "measures": measures},
        {**takings, "input": "sales"},
    ]
    results = {name: {"mode": "append"} for name in ("takings", "paid_back")}
    return {"contract": {"inputs": inputs, "metrics": metrics}, "results": results, **keys}


def reconcile_both(
    product: Product,
    files: tuple[Any, Any],
    counted: tuple[Iterable[Sale], Iterable[Sale]],
    *flags: object,
    **pipeline: Any,
) -> Outcome:
    """Each pair is of the sales and the refunds: their files, and what the pipeline counted."""
    return product.judge(
        "reconcile",
        product.write("pipeline.yaml", json.dumps(two_input_pipeline(**pipeline))),
        *("--events", f"refunds={product.write('refunds.txt', files[1])}"),
        *("--events", f"sales={product.write('sales.jsonl', files[0])}"),
        *("--results", f"takings={product.write('takings.jsonl', rows_of(counted[0]))}"),
        *("--results", f"paid_back={product.write('paid_back.jsonl', rows_of(counted[1]))}"),
        *flags,
    )


def causes_of(outcome: Outcome) -> list[tuple[str | None, str, list[str]]]:
    """Each finding's metric, cause and IDs."""
    return sorted((f["metric"], f["cause"], sorted(f["event_ids"])) for f in outcome.report["findings"])
