"""The peak memory of `reconcile` and `diff` under --memory 64MiB, beside the same work with ample memory."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
from timing import Cost, measure
from trials import Bench, Row, require

SMALL, AMPLE = "64MiB", "8GiB"
START_MS = 1772323200000
PIPELINE = {
    "contract": {
        "events": {
            "id": "id",
            "time": {"field": "at", "format": "epoch_ms"},
            "fields": {"shop": "string", "amount": "decimal"},
            "dedup": {"by": ["id"]},
        },
        "metrics": [
            {
                "name": "sales",
                "window": {"size": "1m"},
                "group_by": ["shop"],
                "measures": {"n": "count", "total": {"sum": "amount"}},
            }
        ],
    },
    "results": {"sales": {"mode": "upsert", "window_start": {"format": "epoch_ms"}}},
}


@dataclass(frozen=True)
class Shape:
    """Each cell has one event. Its rows count up to one more than that if it is wrong."""

    name: str
    windows: int
    shops: int
    is_wrong: bool = True
    rows_per_cell: int = 1

    @property
    def cells(self) -> int:
        return self.windows * self.shops


def shapes(count: int) -> list[Shape]:
    cells, upserts = count // 10, count * 3 // 10
    return [
        Shape(f"{cells:,} wrong cells of 1,000 groups", cells // 1000, 1000),
        Shape(f"{cells:,} wrong cells of one window", 1, cells),
        Shape(f"{upserts:,} upserts of 100 cells", 1, 100, False, upserts // 100),
    ]


def write_files(shape: Shape, folder: Path) -> None:
    """Within a window, the events and the rows are each in an order of their own."""
    with duckdb.connect() as sql:
        sql.execute(f"""
            create table events as
            select 'e-' || range as id, {START_MS} + range // {shape.shops} * 60000 as "at",
              's-' || range % {shape.shops} as shop, ((1 + hash(range) % 9999) / 100)::decimal(9, 2) as amount
            from range({shape.cells});
            copy (from events order by "at", hash(id, 1)) to '{folder}/events.jsonl';
            copy (select "at" as window_start, shop, 1 + {int(shape.is_wrong)} as n,
                    amount + {int(shape.is_wrong)} - back as total
                  from events, range({shape.rows_per_cell}) rows(back)
                  order by back desc, "at", hash(id, 2)) to '{folder}/rows.jsonl'""")


def reconcile(bench: Bench, shape: Shape, folder: Path, memory: str) -> tuple[Cost, Any]:
    """Leaves its packet in the folder, named for the memory."""
    files = ("--events", folder / "events.jsonl", "--results", folder / "rows.jsonl", "--complete")
    pipeline = bench.write("memory.yaml", PIPELINE)
    cost, (report,) = bench.judge(
        "reconcile", pipeline, *files, "--memory", memory, exit_code=int(shape.is_wrong)
    )
    require(report["cells"]["mismatched"] == shape.cells * shape.is_wrong, "other cells are wrong")
    shutil.move(report["packet"], folder / f"{memory}.db")
    return cost, [report[part] for part in ("verdict", "cells", "causes", "findings", "totals")]


def diff(bench: Bench, shape: Shape, folder: Path, memory: str) -> Cost:
    output = folder / "diff.json"
    packets = (folder / f"{SMALL}.db", folder / f"{AMPLE}.db")
    cost = measure([bench.binary, "diff", *packets, "--json", "--memory", memory], output)
    require(json.loads(output.read_text())["same_cells"] == shape.cells, "diff did not pair every cell")
    return cost


def row_of(work: str, small: Cost, ample: Cost) -> Row:
    ratio = f"{small.seconds / ample.seconds:.1f} × the time"
    return Row(f"{work}, `--memory {SMALL}`", str(small), f"`--memory {AMPLE}`: {ample}", ratio)


def memory(bench: Bench) -> Iterator[Row]:
    """One round, since it is the peak that matters."""
    folder = bench.folder / "memory"
    folder.mkdir(exist_ok=True)
    for shape in shapes(bench.count):
        write_files(shape, folder)
        small, small_report = reconcile(bench, shape, folder, SMALL)
        ample, ample_report = reconcile(bench, shape, folder, AMPLE)
        require(small_report == ample_report, "the report depends on --memory")
        yield row_of(f"`reconcile`, {shape.name}", small, ample)
        yield row_of(
            "`diff` of two such packets", *(diff(bench, shape, folder, size) for size in (SMALL, AMPLE))
        )
    shutil.rmtree(folder)
