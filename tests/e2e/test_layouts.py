"""Each engine's result layout passes with right figures, and fails on the one cell that has a wrong one."""

import base64
import json
import struct
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import pytest

from dumps import Record, as_kcat
from product import FAIL, PASS, USAGE, Outcome, Product

TEN_O_CLOCK_MS = 1_709_287_200_000
EVENTS = [
    {"at": "2024-03-01T10:00:00Z", "shop": "a", "amount": 60},
    {"at": "2024-03-01T10:00:59Z", "shop": "a", "amount": 40},
    {"at": "2024-03-01T10:00:30Z", "shop": "b", "amount": -12.5},
    {"at": "2024-03-01T10:01:00Z", "shop": "a", "amount": 0.1},
]
MEASURES = {"n": "count", "total": {"sum": "amount"}}


@dataclass(frozen=True)
class Cell:
    minute: int
    shop: str
    n: int
    total: Decimal

    @property
    def start_ms(self) -> int:
        return TEN_O_CLOCK_MS + self.minute * 60_000

    @property
    def window_key(self) -> bytes:
        return self.shop.encode() + struct.pack(">q", self.start_ms)

    @property
    def key(self) -> dict[str, Any]:
        return {"window_start": f"2024-03-01 10:{self.minute:02}:00", "shop": self.shop}

    @property
    def values(self) -> dict[str, Any]:
        return {"n": self.n, "total": float(self.total)}

    @property
    def row(self) -> dict[str, Any]:
        return {**self.key, **self.values}


CELLS = [Cell(0, "a", 2, Decimal(100)), Cell(0, "b", 1, Decimal("-12.5")), Cell(1, "a", 1, Decimal("0.1"))]


def dump(value: Any) -> bytes:
    return json.dumps(value).encode()


def flink(cell: Cell) -> list[Record]:
    return [(None, dump(cell.row).replace(b"100.0", b"1E+2"))]


def flink_local_time(cell: Cell) -> list[Record]:
    return [(None, dump(cell.row).replace(b" 10:", b" 11:"))]


def flink_upsert(cell: Cell) -> list[Record]:
    gone = dump({**cell.key, "shop": "gone"})
    key = dump(cell.key)
    early = dump({"n": 0, "total": 1})
    return [(key, early), (key, None), (key, dump(cell.values)), (gone, early), (gone, None)]


def debezium(cell: Cell) -> list[Record]:
    early = {**cell.row, "total": 1}
    changes = [(None, early, "c"), (early, None, "d"), (None, cell.row, "c")]
    return [(None, dump({"before": before, "after": after, "op": op})) for before, after, op in changes]


def streams_long(cell: Cell) -> list[Record]:
    return [(cell.window_key, struct.pack(">q", count + 1)) for count in range(cell.n)]


def streams_double(cell: Cell) -> list[Record]:
    return [(cell.window_key, struct.pack(">d", cell.total))]


def streams_printed(cell: Cell) -> list[Record]:
    return [(f"[{cell.shop}@{cell.start_ms}/{cell.start_ms + 60_000}]".encode(), dump(cell.values))]


def ksqldb(cell: Cell) -> list[Record]:
    return [(cell.window_key, dump(cell.values).upper())]


def spark(cell: Cell) -> list[Record]:
    window = {"start": f"2024-03-01T11:{cell.minute:02}:00.000+01:00"}
    return [
        (None, dump({"window": window, "shop": cell.shop, "count(1)": cell.n, "total": float(cell.total)}))
    ]


def quix(cell: Cell) -> list[Record]:
    return [
        (cell.shop.encode(), dump({**cell.values, "start": cell.start_ms, "end": cell.start_ms + 60_000}))
    ]


def quix_lone(cell: Cell) -> list[Record]:
    return [(cell.shop.encode(), dump({"start": cell.start_ms, "value": cell.n}))]


def connect(cell: Cell) -> list[Record]:
    decimal = {
        "field": "total",
        "name": "org.apache.kafka.connect.data.Decimal",
        "parameters": {"scale": "2"},
    }
    total = base64.b64encode(int(cell.total * 100).to_bytes(2, "big", signed=True)).decode()
    payload = {**cell.row, "window_start": cell.start_ms, "total": total}
    return [(None, dump({"schema": {"type": "struct", "fields": [decimal]}, "payload": payload}))]


def framed(cell: Cell) -> list[Record]:
    return [(None, b"\0\0\0\0\x2a" + dump(cell.row))]


def renamed(cell: Cell) -> list[Record]:
    row = {
        "until": cell.start_ms // 1000 + 60,
        "by": {"store": cell.shop},
        "c": cell.n,
        "sum": str(cell.total),
    }
    return [(None, dump(row))]


@dataclass(frozen=True)
class Layout:
    write: Callable[[Cell], list[Record]]
    engine: str = "generic"
    keys: dict[str, Any] = field(default_factory=dict)
    measures: tuple[str, ...] = ("n", "total")


LAYOUTS = [
    Layout(flink, "flink-sql"),
    Layout(flink_local_time, "flink-sql", {"window_start": {"zone": "Europe/Berlin"}}),
    Layout(flink_upsert, "flink-sql", {"mode": "upsert"}),
    Layout(debezium, "flink-sql", {"mode": "changelog"}),
    Layout(streams_long, "kafka-streams", {"value_format": "int64"}, ("n",)),
    Layout(streams_double, "kafka-streams", {"value_format": "double"}, ("total",)),
    Layout(streams_printed, "kafka-streams"),
    Layout(ksqldb, "ksqldb"),
    Layout(spark, "spark", {"measures": {"n": "count(1)"}}),
    Layout(quix, "quix"),
    Layout(quix_lone, "quix", measures=("n",)),
    Layout(connect),
    Layout(framed),
    Layout(
        renamed,
        keys={
            "window_end": {"field": "until", "format": "epoch_s"},
            "group": {"shop": "by.store"},
            "measures": {"n": "c", "total": "sum"},
        },
    ),
]
GENERIC = Layout(flink)


def reconcile(paritydrill: Product, layout: Layout, results: bytes) -> Outcome:
    measures = {name: MEASURES[name] for name in layout.measures}
    metric = {"name": "sales", "window": "1m", "group_by": "shop", "measures": measures}
    contract = {"events": {"time": "at"}, "metrics": [metric]}
    pipeline = {"engine": layout.engine, "contract": contract, "results": {"sales": layout.keys}}
    return paritydrill.judge(
        *("reconcile", paritydrill.write("pipeline.yaml", pipeline), "--complete"),
        *("--events", paritydrill.write("events", EVENTS)),
        *("--results", paritydrill.write("results", results)),
    )


def published(layout: Layout, cells: list[Cell]) -> bytes:
    return as_kcat(record for cell in cells for record in layout.write(cell))


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.write.__name__)
def test_a_layout_is_read(paritydrill: Product, layout: Layout) -> None:
    report = reconcile(paritydrill, layout, published(layout, CELLS)).expect(PASS).report
    assert (report["cells"]["compared"], report["findings"]) == (3, [])

    wrong = replace(CELLS[1], n=5, total=Decimal("-12.75"))
    report = (
        reconcile(paritydrill, layout, published(layout, [CELLS[0], wrong, CELLS[2]])).expect(FAIL).report
    )
    [finding] = report["findings"]
    assert (finding["window_start"], finding["group"]) == ("2024-03-01T10:00:00Z", {"shop": "b"})
    assert {name: float(figure) for name, figure in finding["observed"].items()} == {
        name: wrong.values[name] for name in layout.measures
    }


def test_results_from_a_spreadsheet(paritydrill: Product) -> None:
    sheet = (
        "Sales by minute\r\n\r\nWindow Start;Shop;N;Total\r\n"
        "01.03.2024 10:00;a;2;100,00\r\n01.03.2024 10:00;b;1;-12,50\r\n01.03.2024 10:01;a;1;0,10\r\n"
        "Total;;4;87,60\r\n"
    )
    report = reconcile(paritydrill, GENERIC, sheet.encode("utf-8-sig")).expect(PASS).report
    assert report["cells"]["compared"] == 3


def test_one_unreadable_row_is_a_finding(paritydrill: Product) -> None:
    rows = b"\n".join([*(dump(cell.row) for cell in CELLS), b'{"window_start": "2024-'])
    report = reconcile(paritydrill, GENERIC, rows).expect(FAIL).report
    assert report["cells"]["mismatched"] == 0
    assert "line:4" in json.dumps(report["findings"])


@pytest.mark.parametrize(
    ("layout", "word"),
    [
        (Layout(lambda _: [(None, b"\0\0\0\0\x07\x80\xd4\xd3\x97\xbf\x63\x02a\x04")]), "Avro"),
        (Layout(lambda _: [(None, b"\0\0\0\0\x07\0\x08\x80\xaa\xd3\x12\x01a")]), "Protobuf"),
        (Layout(streams_long, "kafka-streams", measures=("n",)), "value_format"),
        (Layout(renamed), "window_start"),
        (Layout(spark, "spark"), "measures"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_layout_that_fits_no_row_is_refused(paritydrill: Product, layout: Layout, word: str) -> None:
    assert word in reconcile(paritydrill, layout, published(layout, CELLS)).expect(USAGE).stderr
