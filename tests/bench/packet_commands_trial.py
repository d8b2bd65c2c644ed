"""The peak memory of `inspect`, `export`, `repair` and `redact` under --memory 64MiB, on large packets."""

import hashlib
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import duckdb
from timing import MIB, measure
from trials import Bench, Row, require

SMALL, AMPLE = "64MiB", "8GiB"
START = "2026-03-01T00:00:00Z"
START_MS = 1772323200000
CONTRACT = {
    "events": {
        "id": "id",
        "time": {"field": "at", "format": "epoch_ms"},
        "fields": {"shop": "string", "cents": "integer"},
        "dedup": {"by": ["id"]},
    },
    "metrics": [
        {
            "name": "sales",
            "window": {"size": "1m"},
            "group_by": ["shop"],
            "measures": {"n": "count", "cents": {"sum": "cents"}},
        }
    ],
}
READINGS = [
    *(
        ("inspect", *mode, *form)
        for mode in ((), ("--event", "e-7"), ("--window", START))
        for form in ((), ("--json",))
    ),
    *(
        ("export", part, "--format", form)
        for part in ("events", "expected", "observed", "findings")
        for form in ("jsonl", "csv")
    ),
    ("repair",),
    ("repair", "--json"),
]

Table = list[tuple[int, str, int, int]]


@dataclass(frozen=True)
class Shape:
    name: str
    events: int
    windows: int
    shops: int
    wrong_cells: int
    rows_per_cell: int = 1


def shapes(count: int) -> list[Shape]:
    cells = count // 10
    return [
        Shape(f"{count * 4 // 10:,} events", count * 4 // 10, 10, 1000, 10),
        Shape(f"{cells:,} wrong cells", cells, cells // 1000, 1000, cells),
        Shape(f"{count * 3 // 10:,} upserts of 100 cells", count // 100, 1, 100, 10, count * 3 // 1000),
    ]


def make_packet(bench: Bench, shape: Shape, folder: Path) -> tuple[Table, Table]:
    """Gives the right rows, and those that were published last."""
    with duckdb.connect() as sql:
        sql.execute(f"""
            create table events as
            select 'e-' || range as id,
              {START_MS} + range * {shape.windows * 60000} // {shape.events} as "at",
              's-' || range % {shape.shops} as shop, (1 + hash(range) % 9999)::int as cents
            from range({shape.events});
            create table cells as
            select "at" // 60000 * 60000 as window_start, shop, count(*) as n, sum(cents)::bigint as cents
            from events group by all order by all;
            create table published as select * replace (cents + (rowid < {shape.wrong_cells})::int as cents)
            from cells;
            copy events to '{folder}/events.jsonl';
            copy (select p.* replace (cents - back as cents)
                  from published p, range({shape.rows_per_cell}) r(back)
                  order by back desc, window_start, shop) to '{folder}/rows.jsonl'""")
        right, published = (
            sql.execute(f"from {name} order by all").fetchall() for name in ("cells", "published")
        )
    layout = {"mode": "upsert", "window_start": {"format": "epoch_ms"}}
    pipeline = bench.write("sales.yaml", {"contract": CONTRACT, "results": {"sales": layout}})
    files = ("--events", folder / "events.jsonl", "--results", folder / "rows.jsonl")
    _, (report,) = bench.judge("reconcile", pipeline, *files, "--complete", exit_code=1)
    require(report["cells"]["mismatched"] == shape.wrong_cells, "other cells are wrong than were made so")
    shutil.move(report["packet"], folder / "packet.db")
    return right, published


def digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


class Peaks:
    """Runs commands in a packet's folder, and keeps the greatest peak of each under the small budget."""

    def __init__(self, bench: Bench, folder: Path) -> None:
        self.binary = bench.binary
        self.folder = folder
        self.packet = folder / "packet.db"
        self.output = folder / "output"
        self.bytes: dict[str, float] = defaultdict(float)

    def run(self, command: str, *arguments: object, memory: str = SMALL) -> None:
        cost = measure([self.binary, command, *arguments, "--memory", memory], self.output)
        if memory == SMALL:
            self.bytes[command] = max(self.bytes[command], cost.peak_bytes)

    def require_same(self, command: str, *arguments: object, written: Path | None = None) -> None:
        digests = set()
        for memory in (SMALL, AMPLE):
            self.run(command, self.packet, *arguments, memory=memory)
            digests.add((digest(self.output), written and digest(written)))
            for path in self.folder.glob("repaired*"):
                path.unlink()
        require(len(digests) == 1, f"the output of {command} {arguments} depends on --memory")

    def repair_and_undo(self, right: Table, published: Table) -> None:
        path = self.folder / "table.db"
        with closing(sqlite3.connect(path)) as table:
            table.execute("create table sales (window_start integer, shop text, n integer, cents integer)")
            table.executemany("insert into sales values (?, ?, ?, ?)", published)
            table.commit()
            for what, rows in (((self.packet,), right), (("--undo", "last"), published)):
                self.run("repair", *what, "--sqlite", path, "--apply", "--json")
                require(
                    table.execute("select * from sales").fetchall() == rows, f"repair {what} left wrong rows"
                )

    def redact(self, wrong_cells: int) -> None:
        copy = self.folder / "redacted.db"
        self.run("redact", self.packet, "--out", copy)
        with closing(sqlite3.connect(copy)) as packet:
            (wrong,) = packet.execute("select count(*) from cells where state = 'wrong'").fetchone()
        require(wrong == wrong_cells, "the redacted copy has other wrong cells")


def packet_commands(bench: Bench) -> Iterator[Row]:
    """One round is enough, since a peak does not vary as a time does."""
    folder = bench.folder / "packet-commands"
    for shape in shapes(bench.count):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        right, published = make_packet(bench, shape, folder)
        peaks = Peaks(bench, folder)
        for command, *arguments in READINGS:
            peaks.require_same(command, *arguments)
        for flag in ("--rows", "--postgres"):
            peaks.require_same("repair", flag, folder / "repaired", "--apply", written=folder / "repaired")
        peaks.repair_and_undo(right, published)
        peaks.redact(shape.wrong_cells)
        yield Row(
            f"A packet of {shape.name}, `--memory {SMALL}`",
            ", ".join(f"`{command}` {peak / MIB:,.0f} MiB" for command, peak in peaks.bytes.items()),
        )
    shutil.rmtree(folder)
