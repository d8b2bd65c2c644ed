"""A table of the tills' takings that lacks some sales, for tests of `repair`."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any

from product import Outcome, Product
from tills import Sale, dump_of, pipeline_of, rows_of, stamp, steady_sales

SALES = steady_sales()
# s8 is in the first window and s70 in the third. The third also has a row for a till that sold nothing.
GHOST = {"window_start": stamp(1200), "till": "z", "n": 1, "total": "1.00"}
WRONG = [*rows_of(sale for sale in SALES if sale.id not in ("s8", "s70")), GHOST]
RIGHT = sorted(rows_of(SALES), key=lambda row: row["window_start"])
REPAIRED_WINDOWS = [stamp(0), stamp(1200)]
IN_SQLITE = {"sqlite": {"file": "rows.db", "query": "select * from takings"}}


def sql(product: Product, statement: str) -> list[Any]:
    with closing(sqlite3.connect(product.folder / "rows.db")) as database, database:
        return database.execute(statement).fetchall()


def fill(product: Product, columns: str, rows: Iterable[Mapping[str, Any]]) -> None:
    """Each row's values go in the first columns."""
    with closing(sqlite3.connect(product.folder / "rows.db")) as database, database:
        database.execute(f"create table takings ({columns})")
        names = [name for _, name, *_ in database.execute("pragma table_info(takings)")]
        for row in rows:
            listed = ", ".join(f'"{name}"' for name in names[: len(row)])
            marks = ", ".join("?" * len(row))
            database.execute(f"insert into takings ({listed}) values ({marks})", list(row.values()))


def reconcile(
    product: Product,
    results: Mapping[str, Any] = IN_SQLITE,
    sales: Sequence[Sale] = SALES,
    flags: Sequence[str] = ("--complete",),
    **pipeline: Any,
) -> Outcome:
    return product.judge(
        "reconcile",
        product.write("pipeline.yaml", pipeline_of(results=results, **pipeline)),
        *("--events", product.write("events.jsonl", dump_of(sales))),
        *flags,
    )
