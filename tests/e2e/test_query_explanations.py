"""Events that are named for a query about which the judge knows nothing."""

import pytest

from auctions import (
    JOBS,
    JOIN,
    MAP,
    SESSIONS,
    TOTAL,
    make_auctions,
    make_bids,
    named_events,
    partition_of,
    plant_runs,
    reconcile,
)
from product import FAIL, INCONCLUSIVE, PASS

BIDS = make_bids(1, 400)
AUCTIONS = make_auctions(21)
COUNT = {"sql": "select bidder, count(*) as bids from bids group by bidder", "key": ["bidder"]}


def ids(bids):
    return {bid["bid_id"] for bid in bids}


def causes(report):
    return {(finding["cause"], finding["evidence"], finding["severity"]) for finding in report["findings"]}


@pytest.mark.parametrize("job", JOBS)
def test_planted_runs_are_named_and_none_wrongly(paritydrill_fast, job):
    assert plant_runs(paritydrill_fast, JOBS[job], range(2), 600) == {"exact": 2, "unnamed": 0, "wrong": 0}


def test_duplicates_are_named_as_a_class(paritydrill):
    bids = [*BIDS, BIDS[380], BIDS[390]]
    report = (
        reconcile(paritydrill, TOTAL.metric, bids, TOTAL.run([], bids), inputs={"bids": {"dedup": {}}})
        .expect(FAIL)
        .report
    )
    assert causes(report) == {("duplicate_counted", "exact", "fail")}
    assert named_events(report) == {"b-380", "b-390"}


def test_runs_on_several_partitions_are_named_together(paritydrill_fast):
    again = [bid for bid in BIDS[200:230] if partition_of(bid) < 2]
    report = reconcile(paritydrill_fast, TOTAL.metric, BIDS, TOTAL.run([], BIDS + again)).expect(FAIL).report
    assert causes(report) == {("events_reprocessed", "exact", "fail")}
    assert named_events(report) == ids(again)


def test_a_count_cannot_tell_one_event_from_another(paritydrill):
    report = reconcile(paritydrill, COUNT, BIDS, TOTAL.run([], BIDS[:100] + BIDS[101:])).expect(FAIL).report
    assert [finding["evidence"] for finding in report["findings"]] == ["candidates"]


def test_lost_auctions_are_named_and_not_their_bids(paritydrill):
    rows = JOIN.run(
        [auction for auction in AUCTIONS if auction["auction_id"] not in ("a-1", "a-5", "a-9")], BIDS
    )
    report = reconcile(paritydrill, JOIN.metric, BIDS, rows).expect(FAIL).report
    assert causes(report) == {("events_lost", "exact", "fail")}
    assert named_events(report) == {"a-1", "a-5", "a-9"}


def test_a_missing_row_that_fits_either_side_of_a_join_names_neither_for_sure(paritydrill_fast):
    metric = {
        "sql": 'select bid_id, a.auction_id from auctions a join bids b on b."at" = a."at"',
        "key": ["bid_id"],
    }
    rows = [{"bid_id": f"b-{20 * n}", "auction_id": f"a-{n}"} for n in range(20) if n != 3]
    [finding] = reconcile(paritydrill_fast, metric, BIDS, rows).expect(FAIL).report["findings"]
    assert (finding["evidence"], set(finding["event_ids"])) == ("candidates", {"a-3", "b-60"})


def test_scattered_losses_are_no_run(paritydrill):
    rows = MAP.run([], BIDS)
    report = (
        reconcile(paritydrill, MAP.metric, BIDS, [row for place, row in enumerate(rows) if place % 50 != 7])
        .expect(FAIL)
        .report
    )
    assert causes(report) == {("events_missing", "exact", "fail")}
    assert named_events(report) == ids(rows[7::50])


def test_no_event_is_named_unless_the_whole_answer_fits(paritydrill_fast):
    rows = MAP.run([], BIDS)
    wrong = [rows[0] | {"net": "1"}, *rows[2:], rows[5], {"bid_id": "b-x", "net": "2"}]
    report = reconcile(paritydrill_fast, MAP.metric, BIDS, wrong).expect(FAIL).report
    assert {(finding["cause"], finding["group"]["bid_id"]) for finding in report["findings"]} == {
        ("value_altered", rows[0]["bid_id"]),
        ("row_missing", rows[1]["bid_id"]),
        ("repeated_row", rows[5]["bid_id"]),
        ("row_unexpected", "b-x"),
    }
    assert all(finding["evidence"] == "none" and finding["event_ids"] == [] for finding in report["findings"])
    assert report["cells"]["mismatched"] == 4


LATE = [BIDS[10], BIDS[20], BIDS[30]]
WITH_LATE = [bid for bid in BIDS if bid not in LATE] + LATE


@pytest.mark.parametrize(
    ("lateness", "code", "severity"),
    [
        ({"allowed": "5s"}, FAIL, "fail"),
        ({"allowed": "5s", "max_dropped": 2}, PASS, "accepted"),
        ({"allowed": "5s", "max_dropped": 1}, FAIL, "fail"),
    ],
)
def test_some_late_events_are_dropped_within_the_budget_or_past_it(paritydrill, lateness, code, severity):
    rows = SESSIONS.run([], [bid for bid in BIDS if bid not in LATE[:2]])
    report = (
        reconcile(paritydrill, SESSIONS.metric | {"lateness": lateness}, WITH_LATE, rows).expect(code).report
    )
    assert causes(report) == {("late_dropped", "exact", severity)}
    assert named_events(report) == ids(LATE[:2])


def test_a_budget_for_late_events_excuses_no_other_row(paritydrill_fast):
    rows = TOTAL.run([], [bid for bid in BIDS if bid not in LATE])
    other = next(row for row in rows if row["bidder"] not in {bid["bidder"] for bid in LATE})
    other["volume"] = "1"
    metric = TOTAL.metric | {"lateness": {"allowed": "5s", "max_dropped": 9}}
    report = reconcile(paritydrill_fast, metric, WITH_LATE, rows).expect(FAIL).report
    assert causes(report) == {("late_dropped", "candidates", "accepted"), ("value_altered", "none", "fail")}


def test_late_events_must_reach_the_late_topic(paritydrill):
    metric = TOTAL.metric | {"lateness": {"allowed": "5s", "policy": "side_output"}}
    rows = TOTAL.run([], [bid for bid in BIDS if bid not in LATE])
    reconcile(paritydrill, metric, WITH_LATE, rows).expect(INCONCLUSIVE)
    paritydrill.write("late.jsonl", LATE)
    report = reconcile(paritydrill, metric, WITH_LATE, rows, "--late", "late.jsonl").expect(PASS).report
    assert causes(report) == {("late_dropped", "proven", "accepted")}
    paritydrill.write("late.jsonl", LATE[:2])
    reconcile(paritydrill, metric, WITH_LATE, rows, "--late", "late.jsonl").expect(FAIL)
