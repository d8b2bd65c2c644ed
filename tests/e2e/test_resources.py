"""No answer depends on --threads or --memory. The events fill many chunks, and 1MiB makes all spill."""

import duckdb
import pytest

from product import ENVIRONMENT, FAIL, PASS, USAGE

CONTRACT = {
    "contract": "visits",
    "events": {
        "id": "id",
        "time": {"field": "at", "format": "epoch_ms"},
        "fields": {"page": "string", "visitor": "string", "cents": "integer", "revision": "integer"},
        "dedup": {"keep": {"highest": "revision"}},
    },
    "metrics": [
        {
            "name": "by_page",
            "window": {"size": "10m"},
            "group_by": ["page"],
            "measures": {"visits": "count", "cents": {"sum": "cents"}},
        },
        {"name": "reach", "window": {"size": "1d"}, "measures": {"people": {"count_distinct": "visitor"}}},
    ],
}
# Copies of an ID lie a third of the file apart, and one line in 997 has no time.
LINES = """
    create table lines as
    select n, 'v' || n % 40000 as id, if(n % 997 = 5, null, 1772323200000 + n * 1000) as "at",
           'p' || hash(n, 1) % 300 as page, 'u' || hash(n, 2) % 30000 as visitor,
           (hash(n, 3) % 100000)::int as cents, (hash(n, 4) % 3)::int as revision, repeat('.', 40) as padding
    from range(60000) lines(n);
    create table kept as from lines where "at" is not null
    qualify row_number() over (partition by id order by revision desc, n) = 1
"""
BY_PAGE = """
    select strftime(epoch_ms("at" // 600000 * 600000), '%Y-%m-%dT%H:%M:%SZ') as window_start, page,
           count(*)::text as visits, sum(cents)::text as cents
    from kept where {} group by all order by 1, 2
"""
SETTINGS = [("--threads", 1), ("--threads", 5, "--memory", "1MiB"), ("--memory", "0.5 GB")]


@pytest.fixture
def sql(paritydrill):
    with duckdb.connect() as database:
        database.execute(LINES)
        database.execute(f"copy (from lines order by n) to '{paritydrill.folder}/events.jsonl'")
        paritydrill.write("contract.yaml", CONTRACT)
        yield database


@pytest.mark.parametrize("flags", SETTINGS)
def test_batch_equals_duckdb(paritydrill, sql, flags):
    outcome = paritydrill("batch", "contract.yaml", "--events", "events.jsonl", *flags).expect(PASS)
    *cells, reach = outcome.lines
    found = [(c["window_start"], c["group"]["page"], *c["values"].values()) for c in cells]
    assert found == sql.execute(BY_PAGE.format("true")).fetchall()
    assert (reach["values"]["people"],) == sql.execute(
        "select count(distinct visitor)::text from kept"
    ).fetchone()
    assert "of 60000 records, 61 are malformed" in outcome.stderr
    assert outcome.stderr.index("line:6:") < outcome.stderr.index("line:59826:")


def test_reconcile_finds_the_same(paritydrill, sql):
    (lost,) = sql.execute("select id from kept order by n desc offset 9000 limit 1").fetchone()
    rows = BY_PAGE.format(f"id <> '{lost}'")
    sql.execute(f"copy ({rows}) to '{paritydrill.folder}/rows.csv'")
    paritydrill.write("pipeline.yaml", {"contract": {**CONTRACT, "metrics": CONTRACT["metrics"][:1]}})
    files = ("--events", "events.jsonl", "--results", "rows.csv", "--complete")
    reports = [
        paritydrill.judge("reconcile", "pipeline.yaml", *files, *f).expect(FAIL).report for f in SETTINGS
    ]
    assert [finding["event_ids"] for finding in reports[0]["findings"]] == [[lost]]
    (kept,) = sql.execute("select count(*) from kept").fetchone()
    assert reports[0]["events"]["accepted"] == kept
    assert reports[0]["events"]["duplicates"] == 60000 - 61 - kept
    for part in ("findings", "events", "cells", "snapshot"):
        assert reports[0][part] == reports[1][part] == reports[2][part]


@pytest.fixture
def many_wrong_cells(paritydrill):
    """Of 1,500 cells, a third lack an event and a third have no row. Each row is published twice."""
    events, rows = [], []
    for cell in range(1500):
        start, page = 1772323200000 + cell * 7 % 5 * 600000, f"p{cell // 5 * 11 % 300}"
        cents = [1000 + cell * 7919 % 90001, 100000 + cell * 104729 % 90001]
        events += [{"id": f"v{cell}-{i}", "at": start + i, "page": page, "cents": cents[i]} for i in (0, 1)]
        for count in [(1, 2), (0, 1), ()][cell % 3]:
            rows.append({"window_start": start, "page": page, "visits": count, "cents": sum(cents[:count])})
    paritydrill.write("events.jsonl", sorted(events, key=lambda event: event["at"]))
    paritydrill.write("rows.jsonl", rows)
    contract = {**CONTRACT, "metrics": CONTRACT["metrics"][:1]}
    paritydrill.write("pipeline.yaml", {"contract": contract, "results": {"by_page": {"mode": "upsert"}}})
    return ("reconcile", "pipeline.yaml", "--events", "events.jsonl", "--results", "rows.jsonl", "--complete")


def test_many_wrong_cells_give_the_same_report_from_disk(paritydrill, many_wrong_cells):
    ample = paritydrill.judge(*many_wrong_cells).expect(FAIL).report
    tiny = paritydrill.judge(*many_wrong_cells, "--memory", "1MiB").expect(FAIL).report
    assert tiny["cells"]["mismatched"] == 1000
    for part in ("findings", "causes", "totals", "cells", "checks", "coverage", "notes"):
        assert tiny[part] == ample[part]
    outcome = paritydrill("diff", ample["packet"], tiny["packet"], "--memory", "1MiB").expect(PASS)
    assert "Findings: 0 changed, 1000 the same. Cells: 0 changed, 1500 the same." in outcome.stdout


def test_cells_that_cannot_go_to_disk_give_no_verdict(paritydrill, many_wrong_cells):
    nowhere = {"TMPDIR": str(paritydrill.folder / "missing")}
    outcome = paritydrill(*many_wrong_cells, "--memory", "1MiB", env=nowhere).expect(ENVIRONMENT)
    assert "set TMPDIR to a larger disk" in outcome.stderr
    assert outcome.stdout == ""


def test_an_id_is_forgotten_by_a_clock_that_earlier_chunks_moved(paritydrill):
    def visit(name, minute):
        return {"id": name, "at": 1772323200000 + minute * 60000, "page": name[0], "padding": "." * 2000}

    filler = [visit(f"x{i}", 0) for i in range(1200)]
    events = [visit("a", 0), visit("b", 0), *filler[:600], visit("b", 0), visit("y", 61), *filler[600:]]
    paritydrill.write("events.jsonl", [*events, visit("a", 0)])
    paritydrill.write("contract.yaml", CONTRACT)
    within = ("--set", "events.dedup={keep: first, within: 1h}")
    cells = paritydrill("batch", "contract.yaml", "--events", "events.jsonl", *within).expect(PASS).lines
    assert [(cell["group"]["page"], cell["values"]["visits"]) for cell in cells[:2]] == [
        ("a", "2"),
        ("b", "1"),
    ]


def test_only_a_small_budget_needs_the_disk(paritydrill, sql):
    batch = ("batch", "contract.yaml", "--events", "events.jsonl")
    nowhere = {"TMPDIR": str(paritydrill.folder / "missing")}
    paritydrill(*batch, env=nowhere).expect(PASS)
    outcome = paritydrill(*batch, "--memory", "1M", env=nowhere).expect(ENVIRONMENT)
    assert "set TMPDIR to a larger disk" in outcome.stderr
    assert outcome.stdout == ""


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("--memory", "1024"),
        ("--memory", "lots"),
        ("--memory", "-1G"),
        ("--memory", "1e30G"),
        ("--threads", 0),
    ],
)
def test_bad_values_are_refused(paritydrill, flag, value):
    assert flag in paritydrill("batch", "contract.yaml", "--events", "-", flag, value).expect(USAGE).stderr
