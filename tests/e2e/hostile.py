"""A failing reconciliation in which every name is text that some format would like to interpret."""

import json
from decimal import Decimal
from typing import Any

from product import Outcome, Product
from tills import Sale, pipeline_of, rows_of

# As it is in the data, and as a person is shown it. A lone surrogate stands for the raw byte.
TEXTS = {
    "</script><img src=x onerror=alert(1)>": "</script><img src=x onerror=alert(1)>",
    "<!--<script>": "<!--<script>",
    "=cmd()": "=cmd()",
    "]]>&amp;": "]]>&amp;",
    "a|b`c*d*[e](f)": "a|b`c*d*[e](f)",
    '"\\{{data}}': '"\\{{data}}',
    "\x1b[2Jred\x07": "\\x1b[2Jred\\x07",
    "two\nlines": "two\\x0alines",
    "bad\udcff\udcc3": "bad\\xff\\xc3",
}
OWNER = "<b>@all</b> | ]]> \x1b[0m"


def as_bytes(lines: list[dict[str, Any]]) -> bytes:
    text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    return text.encode(errors="surrogateescape")


def record(offset: int, key: object, value: dict[str, Any], **headers: str) -> dict[str, Any]:
    """As `kcat -J` prints it. Only keys and headers can hold bytes that are not UTF-8."""
    place = {"topic": "t", "partition": 0, "offset": offset, "ts": offset}
    flat = [part for pair in headers.items() for part in pair]
    return {**place, "key": key, "headers": flat, "payload": json.dumps(value)}


def reconcile_hostile(product: Product, texts: list[str], *flags: object) -> Outcome:
    """Each text is a till, and with "id-" before it the ID of a sale there that was counted twice."""
    sales = []
    for n, text in enumerate(texts):
        sales += [Sale(f"s{n}-{k}", 10 + k, Decimal(100 + 7**k) / 100, text) for k in range(3)]
        sales += [Sale(f"id-{text}", 20, Decimal("4321.09") + n, text)] * 2
    events = [
        record(n, sale.till, {**json.loads(sale.payload), "id": None, "till": None}, id=sale.id)
        for n, sale in enumerate(sales)
    ]
    rows = [record(n, row["till"], {**row, "till": None}) for n, row in enumerate(rows_of(sales))]
    pipeline = pipeline_of(
        events={"id": "@header.id"},
        metric={"group_by": ["@key"], "definition": OWNER, "upstream": OWNER},
        results={"group": {"@key": "@key"}},
    )
    pipeline["contract"]["owner"] = OWNER
    return product(
        "reconcile",
        product.write("pipeline.yaml", json.dumps(pipeline)),
        *("--events", product.write("<i>events|.jsonl", as_bytes(events))),
        *("--results", product.write("rows.jsonl", as_bytes(rows))),
        *("--complete", "--out", product.out, *flags),
    )
