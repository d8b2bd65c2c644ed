"""Overlapping windows are made from panes, and must equal DuckDB's join of events to windows."""

import random
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import duckdb
import pytest

from product import FAIL, PASS

MINUTE = 60_000
AUTUMN = 1729990800000  # when the clocks of Berlin went back in 2024
SPRING = 1711846800000
MEASURES = {
    "n": "count",
    "priced": {"count": "price"},
    "total": {"sum": "price"},
    "least": {"min": "price"},
    "most": {"max": "price"},
}
JOINED = """
select first, past, shop, count(*), count(price), sum(price), min(price), max(price), count(distinct price)
from read_json('{folder}/events.jsonl',
               columns = {{moment: 'bigint', shop: 'varchar', price: 'decimal(18, 3)'}})
join read_json('{folder}/windows.jsonl') on moment >= first and moment < past
group by all order by 1, 3
"""


def windows_around(middle, size_minutes, every_minutes, zone):
    """A window of a day ends when the local clock first shows its starting time again."""
    for start in range(middle - 5 * 1440 * MINUTE, middle + 5 * 1440 * MINUTE, MINUTE):
        local = datetime.fromtimestamp(start / 1000, ZoneInfo(zone))
        if int(local.replace(tzinfo=timezone.utc).timestamp()) // 60 % every_minutes == 0:
            next_day = (local + timedelta(days=1)).replace(fold=0)
            yield (
                start,
                int(next_day.timestamp()) * 1000 if size_minutes == 1440 else start + size_minutes * MINUTE,
            )


def expected_cells(paritydrill, windows):
    paritydrill.write("windows.jsonl", [{"first": first, "past": past} for first, past in windows])
    with duckdb.connect() as database:
        return database.execute(JOINED.format(folder=paritydrill.folder)).fetchall()


def write_events(paritydrill, middle, count, reach_minutes):
    chance = random.Random(count)
    events = [
        {
            "id": f"e{i}",
            "moment": middle + chance.randrange(-reach_minutes * 2, reach_minutes * 2) * MINUTE // 2,
            "shop": chance.choice(["a"] * 20 + ["b"] * 4 + ["rare"]),
            "price": chance.choice(
                [None, str(chance.randrange(-999, 999)), f"{chance.randrange(10**7) / 1000}"]
            ),
        }
        for i in range(count)
    ]
    paritydrill.write("events.jsonl", events)
    return events


def contract_of(window, measures):
    events = {"id": "id", "time": {"field": "moment", "format": "epoch_ms"}, "fields": {"price": "decimal"}}
    return {
        "events": events,
        "metrics": [{"name": "m", "window": window, "group_by": "shop", "measures": measures}],
    }


def as_row(cell):
    times = [
        int(datetime.fromisoformat(cell[key]).timestamp()) * 1000 for key in ("window_start", "window_end")
    ]
    return (*times, cell["group"]["shop"], *(v if v is None else Decimal(v) for v in cell["values"].values()))


@pytest.mark.parametrize(
    ("size", "every", "zone", "middle"),
    [
        (1440, 1, "UTC", AUTUMN),
        (50, 15, "UTC", AUTUMN),
        (120, 5, "Europe/Berlin", SPRING),
        (1440, 15, "Europe/Berlin", AUTUMN),
    ],
)
@pytest.mark.parametrize(("memory", "has_distinct"), [("1GiB", False), ("1MiB", False), ("1MiB", True)])
def test_batch_equals_duckdb(paritydrill, size, every, zone, middle, memory, has_distinct):
    write_events(paritydrill, middle, 200 if has_distinct else 1500, 2000)
    measures = MEASURES | ({"prices": {"count_distinct": "price"}} if has_distinct else {})
    paritydrill.write(
        "contract.yaml", contract_of({"size": f"{size}m", "every": f"{every}m", "zone": zone}, measures)
    )
    cells = (
        paritydrill("batch", "contract.yaml", "--events", "events.jsonl", "--memory", memory)
        .expect(PASS)
        .lines
    )
    expected = expected_cells(paritydrill, windows_around(middle, size, every, zone))
    assert [as_row(cell) for cell in cells] == [row[: 3 + len(measures)] for row in expected]


def test_reconcile_passes_right_rows_and_names_a_lost_event(paritydrill):
    events = write_events(paritydrill, AUTUMN, 400, 300)
    paritydrill.write("pipeline.yaml", {"contract": contract_of({"size": "2h", "every": "5m"}, MEASURES)})
    lost = next(event for event in events if "." in (event["price"] or ""))
    for name, counted in (("short", [event for event in events if event is not lost]), ("right", events)):
        paritydrill.write("events.jsonl", counted)
        rows = [
            {
                "window_start": first,
                "shop": shop,
                **{m: v if v is None else str(v) for m, v in zip(MEASURES, values, strict=False)},
            }
            for first, _, shop, *values in expected_cells(paritydrill, windows_around(AUTUMN, 120, 5, "UTC"))
        ]
        paritydrill.write(f"{name}.jsonl", rows)
    reconcile = ("reconcile", "pipeline.yaml", "--events", "events.jsonl", "--complete", "--results")
    assert paritydrill.judge(*reconcile, "right.jsonl").expect(PASS).report["cells"]["compared"] == len(rows)
    report = paritydrill.judge(*reconcile, "short.jsonl").expect(FAIL).report
    assert report["cells"]["mismatched"] == 24
    assert {name for finding in report["findings"] for name in finding["event_ids"]} == {lost["id"]}
