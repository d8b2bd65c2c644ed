"""Changes that merely fit the figures are not given as the cause."""

from collections import defaultdict

import pytest

from auctions import MAP, START_MS, TOTAL, as_dump, make_bids, named_events, partition_of, reconcile
from product import FAIL

BIDS = make_bids(1, 400)
TUMBLING = {
    "sql": 'select time_bucket(interval 10 second, "at") as begins, count(*) as bids, sum(price) as volume'
    " from bids group by all",
    "key": ["begins"],
    "time": "begins + interval 10 second",
}


def causes(report):
    return {(finding["cause"], finding["evidence"]) for finding in report["findings"]}


def tumble(bids, shift_ms=0):
    windows = defaultdict(list)
    for bid in bids:
        windows[bid["at"] // 10_000 * 10_000 + shift_ms].append(bid | {"bidder": "all"})
    return [TOTAL.run([], own)[0] | {"begins": begins} for begins, own in windows.items()]


@pytest.mark.parametrize(
    ("metric", "rows", "words"),
    [
        (MAP.metric, "", "was not published"),
        (
            TUMBLING,
            as_dump(BIDS[0] | row for row in tumble(BIDS, 7_200_000)),
            "8 published rows are not expected and not judged",
        ),
        (TUMBLING, tumble(BIDS[:50] + BIDS[100:]), "was not published"),
    ],
    ids=["no rows", "local time", "a whole window"],
)
def test_rows_that_are_absent_whole_blame_no_events(paritydrill, metric, rows, words):
    report = reconcile(paritydrill, metric, BIDS, rows).expect(FAIL).report
    assert causes(report) == {("row_missing", "none")}
    assert words in report["findings"][0]["detail"]


def test_the_end_of_every_partition_is_no_restart(paritydrill):
    report = reconcile(paritydrill, MAP.metric, BIDS, MAP.run([], BIDS[:360])).expect(FAIL).report
    assert causes(report) == {("events_missing", "exact")}
    assert "the job has stopped" in report["findings"][0]["detail"]


def test_dead_letters_prove_which_events_are_absent(paritydrill):
    run = [bid for bid in BIDS if partition_of(bid) == 0][20:24]
    paritydrill.write("dead.jsonl", run)
    rows = TOTAL.run([], [bid for bid in BIDS if bid not in run])
    report = (
        reconcile(paritydrill, TOTAL.metric, BIDS, rows, "--dead-letters", "dead.jsonl").expect(FAIL).report
    )
    assert causes(report) == {("events_missing", "proven")}
    assert named_events(report) == {bid["bid_id"] for bid in run}


def test_a_retry_that_is_removed_was_not_late(paritydrill):
    report = (
        reconcile(paritydrill, TOTAL.metric, BIDS + BIDS[10:40:10], TOTAL.run([], BIDS)).expect(FAIL).report
    )
    assert {finding["cause"] for finding in report["findings"]} == {"events_missing"}


def test_the_candidates_of_a_count_include_the_true_event(paritydrill):
    metric = {"sql": "select bidder, count(*) as bids from bids group by bidder", "key": ["bidder"]}
    report = reconcile(paritydrill, metric, BIDS, TOTAL.run([], BIDS[:300] + BIDS[301:])).expect(FAIL).report
    [finding] = report["findings"]
    assert set(finding["event_ids"]) == {
        bid["bid_id"] for bid in BIDS if bid["bidder"] == BIDS[300]["bidder"]
    }


def judge(paritydrill, metric, files, rows):
    """`files` has each input's definition and records."""
    inputs = {name: definition for name, (definition, _) in files.items()}
    paritydrill.write(
        "pipeline.yaml",
        {"contract": {"contract": "c", "inputs": inputs, "metrics": [{"name": "m"} | metric]}},
    )
    paritydrill.write("rows.jsonl", rows)
    events = []
    for name, (_, records) in files.items():
        paritydrill.write(f"{name}.jsonl", records)
        events += ["--events", f"{name}={name}.jsonl"]
    outcome = paritydrill.judge(
        "reconcile", "pipeline.yaml", *events, "--results", "rows.jsonl", "--complete"
    )
    return outcome.expect(FAIL).report


INPUT = {
    "id": "bid_id",
    "time": {"field": "at", "format": "epoch_ms"},
    "fields": {"auction_id": "string", "bidder": "string", "price": "decimal"},
}


@pytest.mark.parametrize("cause", ["delete_ignored", "stale_correction"])
def test_ignored_changes_are_named_under_a_query(paritydrill, cause):
    changed = BIDS[5:50:10]
    changes = [{"op": "c", "before": None, "after": bid} for bid in BIDS[:60]]
    if cause == "delete_ignored":
        changes += [{"op": "d", "before": bid, "after": None} for bid in changed]
    else:
        changes += [
            {"op": "u", "before": None, "after": bid | {"price": price}}
            for price in ("1.11", "2.22")
            for bid in changed
        ]
    files = {"bids": (INPUT | {"changes": "debezium"}, changes)}
    report = judge(paritydrill, TOTAL.metric, files, TOTAL.run([], BIDS[:60]))
    assert causes(report) == {(cause, "exact")}
    assert named_events(report) == {bid["bid_id"] for bid in changed}


def test_a_row_of_a_union_names_its_own_event_and_input(paritydrill):
    bids = [bid | {"bidder": "ann"} for bid in BIDS[:40]]
    metric = {"sql": "select bidder, price from a union all select bidder, price from b"}
    files = {"a": (INPUT, as_dump(bids[:20])), "b": (INPUT, as_dump(bids[20:]))}
    report = judge(paritydrill, metric, files, bids[:5] + bids[8:])
    assert sorted(finding["event_ids"] for finding in report["findings"]) == [["b-5"], ["b-6"], ["b-7"]]
    assert all("this event of a" in finding["detail"] for finding in report["findings"])


def judge_cells(paritydrill, bids, counted, window="10s", start_of=lambda bid: bid["at"] // 10_000 * 10_000):
    metric = {
        "window": window,
        "group_by": ["auction_id"],
        "measures": {"bids": "count", "volume": {"sum": "price"}},
    }
    cells = defaultdict(list)
    for bid in counted:
        cells[start_of(bid), bid["auction_id"]].append(bid | {"bidder": "all"})
    rows = [
        TOTAL.run([], own)[0] | {"window_start": start, "auction_id": auction}
        for (start, auction), own in cells.items()
    ]
    return judge(paritydrill, metric, {"bids": (INPUT, as_dump(bids))}, rows)


KEYED = [bid | {"auction_id": f"a-{place % 4}"} for place, bid in enumerate(BIDS)]


def test_cells_of_a_stopped_job_are_no_restart(paritydrill):
    report = judge_cells(paritydrill, KEYED, KEYED[:280])
    assert causes(report) == {("events_missing", "exact"), ("window_missing", "exact")}


def test_a_group_that_is_a_partition_may_have_been_read_again(paritydrill):
    report = judge_cells(paritydrill, KEYED, KEYED + KEYED[1::4])
    assert causes(report) == {("fan_out", "candidates")}
    assert "partition was read again" in report["findings"][0]["detail"]


def test_a_chain_of_moved_events_names_no_window(paritydrill):
    report = judge_cells(
        paritydrill, KEYED, KEYED, start_of=lambda bid: (bid["at"] + 3000) // 10_000 * 10_000
    )
    assert {finding["cause"] for finding in report["findings"]} == {"wrong_window"}
    assert all("other windows of its group" in finding["detail"] for finding in report["findings"])


def test_a_shift_that_sparse_events_leave_open_is_a_range(paritydrill):
    day_ms, minute_ms = 86_400_000, 60_000
    bids = [
        bid | {"at": START_MS + place // 2 * day_ms + (5, 130)[place % 2] * minute_ms}
        for place, bid in enumerate(KEYED[::4][:20])
    ]
    report = judge_cells(
        paritydrill, bids, bids, "1d", lambda bid: (bid["at"] - 120 * minute_ms) // day_ms * day_ms
    )
    assert "between 15m and 2h later" in report["findings"][0]["detail"]
