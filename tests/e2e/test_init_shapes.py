"""`init` on samples of many shapes: it finds what the job does, or says that it has not."""

import json
import random
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import pytest
import yaml

from product import PASS, USAGE, Outcome, Product

Row = dict[str, Any]
START = datetime(2026, 3, 27, tzinfo=UTC)  # Europe's clocks change two days later.
HOUR = timedelta(hours=1)
WARNING = "WARNING: the draft does not reproduce the sample"


def sales(hours: int = 6, count: int = 240) -> list[Row]:
    draw = random.Random(hours)
    return [
        {
            "event_id": f"e{number}",
            "at": (START + timedelta(seconds=second)).isoformat(),
            "shop": draw.choice(["north", "south", "west"]),
            "status": draw.choice(["paid", "paid", "open", "void"]),
            "is_test": draw.random() < 0.2,
            "units": draw.randrange(1, 40),
            "cents": draw.randrange(-900, 9000),
        }
        for number, second in enumerate(sorted(draw.sample(range(hours * 3600), count)))
    ]


def hour(at: datetime) -> datetime:
    return at.replace(minute=0, second=0)


def day(at: datetime, zone: str) -> datetime:
    return hour(at.astimezone(ZoneInfo(zone))).replace(hour=0)


def totals(events: list[Row], windows: Callable[[datetime], list[Any]] = lambda at: [hour(at)]) -> list[Row]:
    cells = defaultdict(list)
    for event in events:
        for window in windows(datetime.fromisoformat(event["at"])):
            label = window.astimezone(UTC).isoformat() if isinstance(window, datetime) else window
            cells[label, event["shop"]].append(event["cents"])
    return [
        {**({"w": label} if label else {}), "shop": shop, "n": len(cents), "takings": sum(cents)}
        for (label, shop), cents in cells.items()
    ]


def init(paritydrill: Product, events: list[Row], rows: list[Row] | None = None) -> Outcome:
    results = ("--results", paritydrill.write("rows.jsonl", rows)) if rows else ()
    return paritydrill("init", "--events", paritydrill.write("events.jsonl", events), *results)


def contract(paritydrill: Product) -> Any:
    return yaml.safe_load((paritydrill.folder / "contract.yaml").read_text())


def reproduced(paritydrill: Product, events: list[Row], rows: list[Row]) -> Any:
    outcome = init(paritydrill, events, rows).expect(PASS)
    assert f"reproduces {len(rows)} of the sample's {len(rows)} rows" in outcome.stdout
    assert WARNING not in outcome.stdout
    files = ("--events", "events.jsonl", "--results", "rows.jsonl", "--complete")
    paritydrill.judge("reconcile", "pipeline.yaml", *files).expect(PASS)
    drafted = contract(paritydrill)
    assert drafted["metrics"][0]["measures"] == {"n": "count", "takings": {"sum": "cents"}}
    return drafted


WINDOWS = {
    "start": (6, lambda at: [hour(at)], {"size": "1h"}),
    "end": (6, lambda at: [hour(at) + HOUR], {"size": "1h"}),
    "hopping": (6, lambda at: [hour(at) - n * HOUR for n in range(3)], {"size": "3h", "every": "1h"}),
    "local days": (120, lambda at: [day(at, "Europe/Berlin")], {"size": "1d", "zone": "Europe/Berlin"}),
    "local dates": (
        120,
        lambda at: [str(day(at, "Asia/Tokyo").date())],
        {"size": "1d", "zone": "Asia/Tokyo"},
    ),
    "months": (3000, lambda at: [day(at, "UTC").replace(day=1)], {"size": "1mo"}),
    "local months": (
        3000,
        lambda at: [day(at, "America/New_York").replace(day=1)],
        {"size": "1mo", "zone": "America/New_York"},
    ),
    "running total": (6, lambda _: [None], "none"),
}


@pytest.mark.parametrize("name", WINDOWS)
def test_the_window_is_found(paritydrill: Product, name: str) -> None:
    hours, windows, expected = WINDOWS[name]
    events = sales(hours)
    drafted = reproduced(paritydrill, events, totals(events, windows))
    assert drafted["metrics"][0]["window"] == expected
    assert "where" not in drafted["events"]
    layout = yaml.safe_load((paritydrill.folder / "pipeline.yaml").read_text())["results"]["totals"]
    assert ("window_end" in layout) == (name == "end")


FILTERS = {
    "one value": (lambda event: event["status"] == "paid", {"status": ["paid"]}),
    "all but one": (lambda event: event["status"] != "void", {"status": {"not": ["void"]}}),
    "a flag": (lambda event: not event["is_test"], {"is_test": [False]}),
    "a limit": (lambda event: event["units"] > 10, {"units": {"min": 11}}),
    "a group": (lambda event: event["shop"] != "west", {"shop": {"not": ["west"]}}),
}


@pytest.mark.parametrize("name", FILTERS)
def test_a_filter_is_found_even_where_rows_give_their_end(paritydrill: Product, name: str) -> None:
    passes, expected = FILTERS[name]
    rows = totals(list(filter(passes, sales())), lambda at: [hour(at) + HOUR])
    assert reproduced(paritydrill, sales(), rows)["events"]["where"] == expected


@pytest.mark.parametrize("form", ["debezium", "maxwell", "upsert"])
def test_a_change_stream_is_found(paritydrill: Product, form: str) -> None:
    table: dict[int, Row] = {}
    records = []
    for number, sale in enumerate(sales()):
        key = number - 3 if number % 4 == 3 else number
        old = table.get(key)
        row = {"order_id": key, "at": (old or sale)["at"], "shop": sale["shop"], "cents": sale["cents"]}
        table[key] = row
        op = "c" if old is None else "d" if number % 8 == 7 and form != "upsert" else "u"
        if op == "d":
            del table[key]
        kind = {"c": "insert", "u": "update", "d": "delete"}[op]
        forms = {
            "debezium": {"op": op, "before": old, "after": None if op == "d" else row},
            "maxwell": {"database": "shop", "table": "orders", "type": kind, "data": row},
            "upsert": row,
        }
        records.append(forms[form])
    events = reproduced(paritydrill, records, totals(list(table.values())))["events"]
    assert (events["changes"], events["id"]) == (form, "order_id")


def named(field: str, repeat: str) -> list[Row]:
    events = [{field: event.pop("event_id"), **event} for event in sales()]
    again = {"none": [], "copies": events[:5], "others": [{**event, "cents": 1} for event in events[:5]]}
    return events + again[repeat]


@pytest.mark.parametrize(
    ("field", "repeat", "counted", "deduplicates", "message"),
    [
        ("user_id", "none", 240, False, "no field seems to name an event"),
        ("userid", "others", 245, False, "no field seems to name an event"),
        ("customerId", "copies", 245, False, "sent twice counts twice"),
        ("order_id", "none", 240, False, "cannot tell whether a repeat of order_id"),
        ("order_id", "others", 245, False, "no field seems to name an event"),
        ("order_id", "copies", 240, True, "every repeat of order_id in the sample is a copy"),
        ("event_id", "none", 240, True, "cannot tell whether a repeat of event_id"),
        ("id", "others", 245, False, "5 of the records repeat an earlier id with other values"),
    ],
)
def test_only_copies_are_deduplicated(
    paritydrill: Product, field: str, repeat: str, counted: int, deduplicates: bool, message: str
) -> None:
    outcome = init(paritydrill, named(field, repeat)).expect(PASS)
    assert message in outcome.stderr
    assert "not checked" in outcome.stdout
    assert ("dedup" in contract(paritydrill)["events"]) == deduplicates
    cells = paritydrill("batch", "contract.yaml", "--events", "events.jsonl").expect(PASS).lines
    assert sum(int(cell["values"]["events"]) for cell in cells) == counted


def test_a_job_that_counts_copies_is_not_taken_for_right(paritydrill: Product) -> None:
    events = named("event_id", "copies")
    outcome = init(paritydrill, events, totals(events)).expect(PASS)
    assert WARNING in outcome.stdout
    assert "the results count every copy" in outcome.stderr
    assert "dedup" in contract(paritydrill)["events"]


def test_a_filter_on_two_fields_is_not_found_and_says_so(paritydrill: Product) -> None:
    rows = totals([event for event in sales() if event["status"] == "paid" and event["units"] > 17])
    outcome = init(paritydrill, sales(), rows).expect(PASS)
    assert WARNING in outcome.stdout
    assert "filter on one field or rule for repeats was found" in outcome.stdout
    assert "docs/sql-guide.md" in outcome.stdout
    assert (paritydrill.folder / "contract.yaml").read_text().startswith("# WARNING")


def test_one_wrong_row_and_one_missing_row_are_counted(paritydrill: Product) -> None:
    rows = totals(sales())
    rows[7]["takings"] += 1
    del rows[10]
    outcome = init(paritydrill, sales(), rows).expect(PASS)
    assert WARNING in outcome.stdout
    assert "reproduces 16 of the sample's 17 rows.\nIt also gives 1 that the results lack" in outcome.stdout


def test_a_row_for_each_event_is_sent_to_sql(paritydrill: Product) -> None:
    rows = [{"event_id": event["event_id"], "euros": event["cents"] / 100} for event in sales()]
    assert "docs/sql-guide.md" in init(paritydrill, sales(), rows).expect(USAGE).stderr


def test_updates_with_their_window_and_group_in_the_key_are_read(paritydrill: Product) -> None:
    rows = totals(sales()[:100]) + totals(sales())
    dump = [
        {
            "topic": "totals",
            "partition": 0,
            "offset": offset,
            "key": json.dumps({"w": row.pop("w"), "shop": row.pop("shop")}),
            "payload": json.dumps(row),
        }
        for offset, row in enumerate(rows)
    ]
    assert "reproduces 18 of the sample's 18 rows" in init(paritydrill, sales(), dump).expect(PASS).stdout


def test_a_table_with_two_rows_for_a_cell_is_not_reproduced(paritydrill: Product) -> None:
    lines = [",".join(map(str, row.values())) + "\n" for row in totals(sales())]
    table = paritydrill.write("rows.csv", "w,shop,n,takings\n" + "".join(lines + lines[:2]))
    outcome = paritydrill("init", "--events", paritydrill.write("events.jsonl", sales()), "--results", table)
    assert WARNING in outcome.expect(PASS).stdout
    assert "The table has 2 more" in outcome.stdout


def test_a_window_in_a_binary_key_is_read(paritydrill: Product) -> None:
    dump = b""
    for offset, row in enumerate(totals(sales())):
        start_ms = int(datetime.fromisoformat(row.pop("w")).timestamp()) * 1000
        key = (row.pop("shop").encode() + start_ms.to_bytes(8, "big")).decode("latin-1")
        record = {"topic": "t", "partition": 0, "offset": offset, "key": key, "payload": json.dumps(row)}
        dump += json.dumps(record, ensure_ascii=False).encode("latin-1") + b"\n"
    events = paritydrill.write("events.jsonl", sales())
    outcome = paritydrill("init", "--events", events, "--results", paritydrill.write("rows.kcat", dump))
    assert "reproduces 18 of the sample's 18 rows" in outcome.expect(PASS).stdout


def test_results_of_a_longer_period_still_give_the_draft(paritydrill: Product) -> None:
    events = sales(24, 960)
    outcome = init(paritydrill, [event for event in events if event["at"] < "2026-03-27T03"], totals(events))
    assert "reproduces 9 of the sample's 72 rows" in outcome.expect(PASS).stdout
    assert "beyond the ends" in outcome.stdout
    assert contract(paritydrill)["metrics"][0]["measures"] == {"n": "count", "takings": {"sum": "cents"}}


def test_a_product_of_two_fields_is_found(paritydrill: Product) -> None:
    rows = totals([{**event, "cents": event["units"] * event["cents"]} for event in sales()])
    assert "reproduces 18 of" in init(paritydrill, sales(), rows).expect(PASS).stdout
    assert contract(paritydrill)["metrics"][0]["measures"]["takings"] == {"sum": "units * cents"}


def test_a_few_numbers_with_a_letter_are_not_malformed(paritydrill: Product) -> None:
    lines = [f"{'C' if n < 3 else ''}{500 + n // 3},2026-03-01 10:{n:02}:00,2\n" for n in range(60)]
    paritydrill.write("lines.csv", "InvoiceNo,at,quantity\n" + "".join(lines))
    paritydrill("init", "--events", "lines.csv").expect(PASS)
    cells = paritydrill("batch", "contract.yaml", "--events", "lines.csv").expect(PASS).lines
    assert sum(int(cell["values"]["events"]) for cell in cells) == 60


def test_records_that_the_draft_would_skip_are_counted(paritydrill: Product) -> None:
    events = sales()
    for event in events[:4]:
        del event["event_id"]
    assert "skips 4 of the sample's records" in init(paritydrill, events).expect(PASS).stderr
