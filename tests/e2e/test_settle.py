"""`check --results`: later rows against the same snapshot."""

import sqlite3
from contextlib import closing

import pytest

from product import FAIL, INCONCLUSIVE, PASS, USAGE
from tills import findings_of, pipeline_of, reconcile, rows_of, stamp, steady_sales

SALES = steady_sales()


def without(*names, sales=SALES):
    return rows_of(sale for sale in sales if sale.id not in names)


def check(paritydrill, packet, rows, *flags):
    return paritydrill.judge("check", packet, "--results", paritydrill.write("later.jsonl", rows), *flags)


def settlement(outcome):
    return next(item["summary"] for item in outcome.report["checks"] if item["name"] == "settlement")


@pytest.fixture
def packet(paritydrill):
    return reconcile(paritydrill, SALES, without("s8", "s40")).expect(FAIL).report["packet"]


def test_corrected_rows_settle_the_snapshot(paritydrill, packet):
    before = paritydrill("check", packet, "--json").report
    outcome = check(paritydrill, packet, rows_of(SALES)).expect(PASS)
    assert settlement(outcome) == "of 2 cells that differed: 2 settled, 0 still to correct; 0 newly wrong"
    assert outcome.report["snapshot"] == before["snapshot"]
    assert paritydrill("check", packet, "--json").report == before
    assert paritydrill("check", outcome.report["packet"], "--json").report == outcome.report


def test_what_remains_and_what_went_wrong_are_named(paritydrill, packet):
    outcome = check(paritydrill, packet, without("s40", "s70")).expect(FAIL)
    assert settlement(outcome) == "of 2 cells that differed: 1 settled, 1 still to correct; 1 newly wrong"
    assert [ids for *_, ids in findings_of(outcome)] == [["s40"], ["s70"]]


def test_windows_that_the_snapshot_saw_only_begin_stay_open(paritydrill):
    """The snapshot ends in the middle of the fourth window, which the later rows have whole."""
    packet = (
        reconcile(paritydrill, SALES[:105], without("s8", sales=SALES[:90])).expect(FAIL).report["packet"]
    )
    report = check(paritydrill, packet, rows_of(steady_sales(windows=6))).expect(PASS).report
    assert report["cells"] == {"compared": 6, "mismatched": 0, "open": 6, "partial": 0}


def test_a_wrong_row_is_not_settled_by_leaving_it_out(paritydrill):
    """Only its row had closed the last window."""
    packet = reconcile(paritydrill, SALES, without("s100")).expect(FAIL).report["packet"]
    outcome = check(paritydrill, packet, rows_of(SALES[:90])).expect(FAIL)
    assert "0 settled, 1 still to correct" in settlement(outcome)


def test_a_new_row_with_no_events_is_wrong(paritydrill, packet):
    ghost = {"window_start": stamp(600), "till": "z", "n": 1, "total": "1.00"}
    outcome = check(paritydrill, packet, [*rows_of(SALES), ghost]).expect(FAIL)
    assert settlement(outcome).endswith("2 settled, 0 still to correct; 1 newly wrong")


def test_append_follows_the_recorded_rows(paritydrill):
    first = without("s8")
    packet = reconcile(paritydrill, SALES, first, results={"mode": "upsert"}).expect(FAIL).report["packet"]
    corrections = [row for row in rows_of(SALES) if row not in first]
    check(paritydrill, packet, corrections, "--append").expect(PASS)
    check(paritydrill, packet, corrections).expect(FAIL)


def test_another_layout_reads_the_new_rows(paritydrill, packet):
    rows = [{**row, "n": None, "count": row["n"]} for row in rows_of(SALES)]
    layout = paritydrill.write("table.yaml", pipeline_of(results={"measures": {"n": "count"}}))
    check(paritydrill, packet, rows, "--pipeline", layout).expect(PASS)


def test_a_killed_runs_snapshot_settles_nothing(paritydrill, packet):
    with closing(sqlite3.connect(packet)) as database, database:
        database.execute("delete from seal")
    check(paritydrill, packet, rows_of(SALES)).expect(INCONCLUSIVE)


def test_a_missing_file_leaves_no_folder(paritydrill, packet):
    outcome = paritydrill.judge("check", packet, "--results", "absent.csv").expect(USAGE)
    assert "absent.csv" in outcome.stderr
    assert len(list(paritydrill.out.iterdir())) == 1
