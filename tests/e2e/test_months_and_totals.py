"""Calendar windows and running totals. The right windows are worked out by hand."""

import json
import sqlite3

import duckdb
import pytest

from product import FAIL, PASS, USAGE

MEASURES = {"n": "count", "total": {"sum": "cents"}}


def contract(window):
    metric = {"name": "m", "window": window, "group_by": ["shop"], "measures": MEASURES}
    return {
        "events": {"id": "id", "time": "at", "fields": {"shop": {"type": "string", "distinct": 3}}},
        "metrics": [metric],
    }


def sale(name, at, shop="a", cents=1):
    return {"id": name, "at": at, "shop": shop, "cents": cents}


@pytest.mark.parametrize(
    ("window", "at", "windows"),
    [
        ("1mo", "2024-02-29T23:59:59.999Z", [("2024-02-01T00", "2024-03-01T00")]),
        (
            {"size": "1mo", "zone": "Europe/Berlin"},
            "2026-02-28T23:00:00Z",
            [("2026-02-28T23", "2026-03-31T22")],
        ),
        (
            {"size": "3mo", "zone": "America/New_York"},
            "2026-01-01T04:59:59Z",
            [("2025-10-01T04", "2026-01-01T05")],
        ),
        ({"size": "1y", "offset": "3mo5d"}, "2025-04-05T12:00:00Z", [("2024-04-06T00", "2025-04-06T00")]),
        ({"size": "1mo", "offset": "-1d"}, "2024-02-29T00:00:00Z", [("2024-02-29T00", "2024-03-31T00")]),
        (
            {"size": "2mo", "every": "1mo"},
            "2026-01-31T00:00:00Z",
            [("2025-12-01T00", "2026-02-01T00"), ("2026-01-01T00", "2026-03-01T00")],
        ),
        ("none", "2026-01-31T00:00:00Z", [("", "")]),
    ],
)
def test_the_windows_of_an_event(paritydrill, monkeypatch, window, at, windows):
    batch = (
        "batch",
        paritydrill.write("c.yaml", contract(window)),
        "--events",
        paritydrill.write("e", [sale("x", at)]),
    )
    cells = paritydrill(*batch).expect(PASS).lines
    assert [((cell["window_start"] or "")[:13], (cell["window_end"] or "")[:13]) for cell in cells] == windows
    monkeypatch.chdir(paritydrill.folder)
    duckdb.connect().execute(paritydrill(*batch, "--sql", "duckdb").expect(PASS).stdout)
    rows = [json.loads(line) for line in (paritydrill.folder / "m.jsonl").read_text().splitlines()]
    assert sorted(row.get("window_start", "")[:13] for row in rows) == [start for start, _ in windows]


@pytest.mark.parametrize(
    ("window", "words"),
    [
        ({"size": "1y", "every": "7d"}, "both be in months"),
        ({"size": "1d", "offset": "1mo"}, "needs a size in months"),
        ({"size": "1mo", "offset": "30d"}, "not every month"),
        ("1mo2d", "whole months"),
    ],
)
def test_a_window_that_mixes_months_and_days_is_refused(paritydrill, window, words):
    assert (
        words in paritydrill("validate", paritydrill.write("c.yaml", contract(window))).expect(USAGE).stderr
    )


@pytest.mark.parametrize(
    "window",
    [
        {"size": "1mo", "zone": "Europe/Berlin", "offset": "6h"},
        {"size": "1y", "every": "3mo", "offset": "1mo"},
        "none",
    ],
)
def test_the_built_in_pipeline_passes_a_drill(paritydrill, window):
    paritydrill.write("pipeline.yaml", {"contract": contract(window), "engine": "reference"})
    paritydrill.write("drill.yaml", {"seed": 1, "traffic": {"events": 300, "span": "4 windows"}})
    outcome = paritydrill.judge("run", "drill.yaml", "--pipeline", "pipeline.yaml", "--cluster", "embedded")
    assert outcome.expect(PASS).report["cells"]["compared"] >= 3


def test_wrong_totals_are_named_and_repaired(paritydrill):
    events = [
        sale("x", "2026-01-31T00:00:00Z", "a", 500),
        sale("y", "2020-01-01T00:00:00Z", "a", 31),
        sale("z", "2026-02-01T00:00:00Z", "b", 7),
    ]
    rows = [{"shop": "a", "n": 1, "total": 500}, {"shop": "b", "n": 1, "total": 7}]
    with sqlite3.connect(paritydrill.folder / "t.db") as table:
        table.execute("CREATE TABLE m (shop TEXT, n INTEGER, total INTEGER)")
        table.executemany("INSERT INTO m VALUES (:shop, :n, :total)", rows)
    files = ("--events", paritydrill.write("e", events), "--results", paritydrill.write("r", rows))
    pipeline = paritydrill.write("p.yaml", {"contract": contract("none")})
    report = (
        paritydrill.judge(
            "reconcile", pipeline, *files, "--complete", "--since", "2026-02-01", "--history", "h.db"
        )
        .expect(FAIL)
        .report
    )
    assert [(finding["window_start"], finding["event_ids"]) for finding in report["findings"]] == [
        (None, ["y"])
    ]
    assert "shop=a" in paritydrill("inspect", report["packet"], "--window", "none").expect(PASS).stdout
    paritydrill(
        "repair", report["packet"], "--sqlite", "t.db", "--apply", "--approver", "ops", "--history", "h.db"
    ).expect(PASS)
    assert table.execute("SELECT * FROM m ORDER BY shop").fetchall() == [("a", 2, 531), ("b", 1, 7)]
    assert "as running totals" in paritydrill("catalog", "--history", "h.db").expect(PASS).stdout
