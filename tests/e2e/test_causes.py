"""Each cause, planted by hand in otherwise correct rows."""

from ctypes import c_float
from dataclasses import replace
from decimal import Decimal
from random import Random

import pytest

from product import FAIL, INCONCLUSIVE, PASS
from tills import WINDOW, Sale, dump_of, findings_of, reconcile, rows_of, stamp, steady_sales


def exact(cause, *ids):
    return cause, "exact", "fail", sorted(ids)


def judge(product, sales, rows, *flags, **pipeline):
    return reconcile(product, sales, rows, "--complete", *flags, **pipeline).expect(FAIL)


def with_straggler(second=590, after=700):
    sales = steady_sales()
    straggler = Sale("straggler", second, Decimal("1234.56"))
    sales.insert(sum(sale.second <= after for sale in sales), straggler)
    return sales, straggler


def test_a_late_event_is_named_with_the_event_that_moved_the_watermark(paritydrill):
    sales, straggler = with_straggler(after=610)
    outcome = judge(paritydrill, sales, rows_of(s for s in sales if s is not straggler))
    assert findings_of(outcome) == [exact("late_dropped", "straggler")]
    finding = outcome.report["findings"][0]
    assert (finding["window_start"], finding["group"]) == (stamp(0), {"till": "a"})
    assert (finding["expected"]["n"], finding["observed"]["n"]) == ("16", "15")
    assert "within the allowed lateness of 30s" in finding["detail"]
    assert "event s30 had moved the watermark" in finding["detail"]


@pytest.mark.parametrize(
    ("watermark", "cause"),
    [
        ({"scope": "max"}, "late_dropped"),
        ({"scope": "min", "idle_timeout": "1s"}, "late_dropped"),
        ({"scope": "key"}, "late_dropped"),
        ({"scope": "min"}, "events_lost"),
        ({"scope": "partition"}, "events_lost"),
    ],
    ids=str,
)
def test_the_scope_decides_whether_another_partition_makes_an_event_late(paritydrill, watermark, cause):
    sales, straggler = with_straggler()
    straggler.partition = 1
    outcome = judge(paritydrill, sales, rows_of(s for s in sales if s is not straggler), watermark=watermark)
    assert findings_of(outcome) == [exact(cause, "straggler")]


def test_each_partition_may_lose_its_own_suffix_of_late_events(paritydrill):
    sales = steady_sales()
    late = [Sale(f"late{n}", 500 + n, Decimal(1000 + 317 * n * n) / 100, partition=n % 2) for n in range(30)]
    dropped = [sale for n, sale in enumerate(late) if n >= (10 if n % 2 else 24)]
    outcome = judge(paritydrill, sales + late, rows_of(s for s in sales + late if s not in dropped))
    assert findings_of(outcome) == [exact("late_dropped", *(sale.id for sale in dropped))]


@pytest.mark.parametrize(
    ("kept", "scope", "max_dropped", "code", "cause"),
    [
        ({1, 7}, "max", 99, PASS, "late_dropped"),
        ({1, 7}, "max", 0, FAIL, "late_dropped"),
        ({1, 7, 30, 41}, "max", 99, INCONCLUSIVE, "unexplained"),
        ({1, 7, 30, 41}, "max", 0, FAIL, "unexplained"),
        ({1, 7}, "partition", 99, FAIL, "unexplained"),
    ],
    ids=str,
)
def test_a_job_that_re_keys_may_keep_any_late_events(paritydrill, kept, scope, max_dropped, code, cause):
    sales, chance = steady_sales(), Random(3)
    late = [Sale(f"late{n}", 500 + n, Decimal(chance.randrange(10**7)) / 100) for n in range(60)]
    rows = rows_of(sales + [late[n] for n in kept])
    metric = {"lateness": {"allowed": "30s", "max_dropped": max_dropped}}
    outcome = reconcile(
        paritydrill, sales + late, rows, "--complete", metric=metric, watermark={"scope": scope}
    )
    ((found, _, _, ids),) = findings_of(outcome.expect(code))
    dropped = sorted(sale.id for n, sale in enumerate(late) if n not in kept)
    assert (found, ids) == (cause, dropped if cause == "late_dropped" else [])


def test_copies_that_were_counted(paritydrill):
    sales = steady_sales()
    sales[10:10] = [replace(sales[4]), replace(sales[4]), replace(sales[6])]
    assert findings_of(judge(paritydrill, sales, rows_of(sales))) == [exact("duplicate_counted", "s4", "s6")]


def test_a_count_alone_names_copies_only_if_many_cells_bear_the_rule_out(paritydrill):
    sales = steady_sales(windows=12)
    count_only = {"metric": {"measures": {"n": "count"}}}
    one = [*sales[:5], replace(sales[4]), *sales[5:]]
    assert {f[1] for f in findings_of(judge(paritydrill, one, rows_of(one), **count_only))} == {"candidates"}

    copied = [sale for n, sale in enumerate(sales) if n % 30 in (4, 5)]
    many = [twin for sale in sales for twin in ([sale, replace(sale)] if sale in copied else [sale])]
    assert findings_of(judge(paritydrill, many, rows_of(many), **count_only)) == sorted(
        exact("duplicate_counted", s.id) for s in copied
    )


@pytest.mark.parametrize("cause", ["events_lost", "events_reprocessed"])
def test_a_run_of_offsets_on_one_partition(paritydrill, cause):
    sales = steady_sales(partitions=3, tills="a")
    run = [sale for sale in sales[36:46] if sale.partition == 1]
    counted = sales + run if cause == "events_reprocessed" else [sale for sale in sales if sale not in run]
    outcome = judge(paritydrill, sales, rows_of(counted))
    assert findings_of(outcome) == [exact(cause, "s37", "s40", "s43")]
    assert "partition 1, offsets 12 to 14" in outcome.report["findings"][0]["detail"]


def test_a_copy_counts_anew_once_its_id_is_forgotten(paritydrill):
    sales = steady_sales()
    soon, later = replace(sales[2]), replace(sales[4])
    arrived = [*sales[:8], soon, *sales[8:11], later, *sales[11:]]
    events = {
        "dedup": {"within": "100s"}
    }  # The clock has moved 100 s when one comes, and 120 s for the other.
    reconcile(paritydrill, arrived, rows_of([*sales, later]), events=events).expect(PASS)
    outcome = judge(paritydrill, arrived, rows_of(sales), events=events)
    assert findings_of(outcome) == [exact("events_lost", "s4")]
    assert "after dedup.within" in outcome.report["findings"][0]["detail"]


def test_an_average_tells_as_well_as_a_sum(paritydrill):
    sales = steady_sales()
    rows = rows_of(sale for sale in sales if sale.id != "s44")
    for row in rows:
        row["mean"] = str(round(Decimal(row["total"]) / row["n"], 6))
    outcome = judge(paritydrill, sales, rows, metric={"measures": {"n": "count", "mean": {"avg": "amount"}}})
    assert findings_of(outcome) == [exact("events_lost", "s44")]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"schema": 9}, "malformed_counted"),
        ({"revision": "x"}, "malformed_counted"),
        ({"kind": "test"}, "filter_mismatch"),
    ],
    ids=str,
)
def test_a_record_that_should_not_count(paritydrill, fields, cause):
    sales = steady_sales()
    sales[8].fields = fields
    assert findings_of(judge(paritydrill, sales, rows_of(sales))) == [exact(cause, "s8")]


def test_a_kind_of_event_that_is_left_out_whole(paritydrill):
    sales = steady_sales(tills="a")
    refunds = sales[3::13]
    for sale in refunds:
        sale.fields = {"kind": "refund"}
    outcome = judge(paritydrill, sales, rows_of(sale for sale in sales if sale not in refunds))
    assert {finding[:3] for finding in findings_of(outcome)} == {("filter_mismatch", "exact", "fail")}
    assert sorted(name for f in findings_of(outcome) for name in f[3]) == sorted(sale.id for sale in refunds)
    assert "kind = refund" in outcome.report["findings"][0]["detail"]


def test_aborted_records_that_were_counted(paritydrill):
    sales = steady_sales()
    aborted = [Sale("x1", 100, Decimal("4321.09")), Sale("x2", 110, Decimal("77.13"))]
    dump = paritydrill.write("aborted.jsonl", dump_of(aborted))
    outcome = judge(paritydrill, sales, rows_of(sales + aborted), "--aborted", dump)
    assert findings_of(outcome) == [exact("aborted_counted", "x1", "x2")]
    assert outcome.report["events"]["read"] == len(sales)


def test_a_correction_that_was_ignored(paritydrill):
    sales = steady_sales()
    corrected = [*sales[:9], replace(sales[8], amount=Decimal("3.21"), fields={"revision": 2}), *sales[9:]]
    assert findings_of(judge(paritydrill, corrected, rows_of(sales))) == [exact("stale_correction", "s8")]


def test_two_causes_in_one_cell_give_two_findings(paritydrill):
    sales, straggler = with_straggler()
    sales.insert(5, replace(sales[4]))
    outcome = judge(paritydrill, sales, rows_of(sale for sale in sales if sale is not straggler))
    assert findings_of(outcome) == [exact("duplicate_counted", "s4"), exact("late_dropped", "straggler")]
    assert outcome.report["cells"]["mismatched"] == 1


def test_an_event_that_went_to_another_cell_is_not_called_lost(paritydrill):
    sales = steady_sales()
    outcome = judge(paritydrill, sales, rows_of(replace(s, till="b") if s.id == "s8" else s for s in sales))
    assert findings_of(outcome) == [
        ("events_lost", "candidates", "fail", ["s8"]),
        ("unexplained", "none", "fail", []),
    ]


def test_an_event_that_went_to_an_open_cell_is_not_called_lost(paritydrill):
    sales = steady_sales()
    rows = rows_of(replace(s, second=s.second + WINDOW) if s.id == "s88" else s for s in sales)
    outcome = reconcile(paritydrill, sales, rows, results={"mode": "upsert"}).expect(FAIL)
    assert findings_of(outcome) == [("events_lost", "candidates", "fail", ["s88"])]


def test_a_row_that_was_overwritten_blames_no_event(paritydrill):
    sales = steady_sales()
    rows = rows_of(sales)
    rows[0] |= {"n": 9, "total": "31415.92"}
    assert findings_of(judge(paritydrill, sales, rows)) == [("unexplained", "none", "fail", [])]


def floor(second, size=WINDOW):
    return int(second // size * size)


@pytest.mark.parametrize(
    ("cause", "place", "metric"),
    [
        ("zone_mismatch", lambda s: floor(s.second + 7200), {}),
        (
            "zone_mismatch",
            lambda s: floor(s.second, 3600),
            {"window": {"size": "1h", "zone": "Asia/Kolkata"}},
        ),
        ("time_unit_mismatch", lambda s: floor((1777852800 + s.second) / 1000) - 1777852800, {}),
        ("wrong_clock", lambda s: floor(s.sent), {}),
    ],
    ids=["local labels", "another grid", "seconds as milliseconds", "send time"],
)
def test_another_idea_of_time_is_said_once_for_the_metric(paritydrill, cause, place, metric):
    sales = steady_sales(windows=24)
    for sale in sales:
        sale.sent = sale.second + 95
    outcome = judge(paritydrill, sales, rows_of(sales, lambda s: (place(s), s.till)), metric=metric)
    assert findings_of(outcome) == [exact(cause)]
    assert outcome.report["findings"][0]["window_start"] is None
    assert outcome.report["findings"][0]["cells"] == outcome.report["cells"]["mismatched"]


@pytest.mark.parametrize("also_in_its_own", [True, False])
def test_an_event_on_a_boundary_counted_in_the_window_before(paritydrill, also_in_its_own):
    sales = steady_sales()
    sales[30].second = WINDOW
    counted = [s for s in sales if also_in_its_own or s is not sales[30]] + [
        replace(sales[30], second=WINDOW - 1)
    ]
    assert findings_of(judge(paritydrill, sales, rows_of(counted))) == [exact("boundary_mismatch", "s30")]


def test_a_boundary_is_told_when_few_of_many_groups_are_wrong(paritydrill):
    sales = steady_sales(tills="abcdefgh")
    sales[30].second = WINDOW
    counted = [replace(s, second=WINDOW - 1) if s is sales[30] else s for s in sales]
    assert findings_of(judge(paritydrill, sales, rows_of(counted))) == [exact("boundary_mismatch", "s30")]


def test_one_row_among_many_that_fits_a_boundary_by_luck_is_not_blamed_on_it(paritydrill):
    amounts = [(till, window, 1000 + 7919 * till + 31 * window) for till in range(40) for window in (0, 1)]
    sales = [Sale(f"s{t}-{w}", w * WINDOW, Decimal(cents) / 100, f"t{t}") for t, w, cents in amounts]
    rows = rows_of(sales)
    for row in rows[:40]:
        row["total"] = str(Decimal(row["total"]) + 1)
    rows[0] = rows_of([replace(sales[1], second=0), sales[0]])[0]
    assert "boundary_mismatch" not in {cause for cause, *_ in findings_of(judge(paritydrill, sales, rows))}


def test_float_sums_fail_unless_a_tolerance_is_declared(paritydrill):
    sales = steady_sales()
    rows = rows_of(sales)
    for row in rows[:3]:
        row["total"] = str(Decimal(row["total"]) + Decimal("7e-12"))
    assert findings_of(judge(paritydrill, sales, rows)) == [exact("float_rounding")]
    tolerant = {"measures": {"n": "count", "total": {"sum": "amount", "tolerance": 0.001}}}
    reconcile(paritydrill, sales, rows, "--complete", metric=tolerant).expect(PASS)


def test_sums_in_single_precision_are_recomputed(paritydrill):
    sales = steady_sales()
    rows = rows_of(sales)
    for row in rows:
        total = c_float(0)
        for sale in sales:
            if (stamp(sale.cell[0]), sale.till) == (row["window_start"], row["till"]):
                total = c_float(total.value + c_float(float(sale.amount)).value)
        row["total"] = total.value
    assert findings_of(judge(paritydrill, sales, rows)) == [exact("float_rounding")]


def test_a_whole_cent_is_not_rounding(paritydrill):
    sales = [replace(sale, amount=sale.amount * 1_000_000) for sale in steady_sales()]
    rows = rows_of(sales)
    rows[0]["total"] = str(Decimal(rows[0]["total"]) + Decimal("0.01"))
    assert findings_of(judge(paritydrill, sales, rows)) == [("unexplained", "none", "fail", [])]


def test_a_missing_row_and_a_zero_row_are_different_things(paritydrill):
    sales = steady_sales()
    rows = rows_of(sales)
    first_cell = [sale.id for sale in sales if sale.cell == (0, "a")]
    missing = judge(paritydrill, sales, rows[1:])
    assert findings_of(missing) == [exact("window_missing", *first_cell)]
    assert missing.report["findings"][0]["observed"] is None
    zero = judge(paritydrill, sales, [rows[0] | {"n": 0, "total": 0}, *rows[1:]])
    assert findings_of(zero) == [exact("false_zero", *first_cell)]


def test_a_row_with_no_events_has_no_expected_figures(paritydrill):
    sales = steady_sales()
    outcome = judge(paritydrill, sales, rows_of([*sales, Sale("ghost", 5, Decimal(1), "z")]))
    assert [(f["group"], f["expected"]) for f in outcome.report["findings"]] == [({"till": "z"}, None)]


def test_a_repeated_row_fails_unless_identical_and_declared(paritydrill):
    sales = steady_sales()
    rows = rows_of(sales)
    declared = {"results": {"delivery": "at_least_once"}}
    assert findings_of(judge(paritydrill, sales, rows + rows[:1])) == [exact("repeated_row")]
    reconcile(paritydrill, sales, rows + rows[:1], **declared).expect(PASS)
    assert findings_of(judge(paritydrill, sales, [rows[0] | {"n": 2}, *rows], **declared)) == [
        exact("repeated_row")
    ]


def test_rows_that_add_up_to_the_cell(paritydrill):
    sales = steady_sales(tills="a")
    assert findings_of(judge(paritydrill, sales, rows_of(sales[:10]) + rows_of(sales[10:]))) == [
        exact("split_row")
    ]


def test_a_null_group_that_is_never_published(paritydrill):
    sales = steady_sales()
    sales[8].till = None
    outcome = judge(paritydrill, sales, rows_of(sale for sale in sales if sale.till))
    assert findings_of(outcome) == [exact("null_group_dropped", "s8")]
    assert outcome.report["findings"][0]["group"] == {"till": None}


def test_a_late_event_that_replaces_a_finished_cell(paritydrill):
    sales, straggler = with_straggler()
    rows = rows_of(sale for sale in sales if sale is not straggler) + rows_of([straggler])
    lenient = {"lateness": {"allowed": "30s", "max_dropped": 5}}
    outcome = judge(paritydrill, sales, rows, results={"mode": "upsert"}, metric=lenient)
    assert findings_of(outcome) == [exact("window_reopened", "straggler")]


def test_a_partition_that_falls_silent_is_named(paritydrill):
    sales = [s for s in steady_sales(partitions=2) if s.partition == 0 or s.second < 700]
    outcome = reconcile(paritydrill, sales, rows_of(s for s in sales if s.second < WINDOW)).expect(
        INCONCLUSIVE
    )
    assert findings_of(outcome) == [("stalled_partition", "none", "warn", [])]
    assert "partition 1 stopped" in outcome.report["summary"]
