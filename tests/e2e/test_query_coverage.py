"""What a snapshot that falls short can and cannot show about a query's rows."""

from collections import Counter
from decimal import Decimal

import pytest

from auctions import INPUTS, START_MS, as_dump, make_bids, run_total
from product import FAIL, INCONCLUSIVE, PASS

BIDS = make_bids(2, 1500)
WINDOWS = {
    "sql": """select time_bucket(interval 20 second, "at") as begins, count(*) as bids, sum(price) as volume
              from events group by all""",
    "key": ["begins"],
    "time": "begins + interval 20 second",
}
COPY = {"sql": 'select bid_id, price, "at" from events', "key": ["bid_id"], "time": "at"}
MAY_DROP = {"lateness": {"allowed": "1s", "max_dropped": 20}}


def count_windows(bids):
    counts, volumes = Counter(), Counter()
    for bid in bids:
        counts[bid["at"] // 20_000] += 1
        volumes[bid["at"] // 20_000] += Decimal(bid["price"])
    return [{"begins": n * 20_000, "bids": counts[n], "volume": str(volumes[n])} for n in sorted(counts)]


def judge(paritydrill, metric, records, rows, *arguments, shape=None, mode="append"):
    events = {"id": "bid_id", "time": {"field": "at", "format": "epoch_ms"}, "fields": {"price": "decimal"}}
    paritydrill.write(
        "contract.yaml", {"events": events | (shape or {}), "metrics": [{"name": "m"} | metric]}
    )
    paritydrill.write("pipeline.yaml", {"contract": "contract.yaml", "results": {"m": {"mode": mode}}})
    paritydrill.write("events.jsonl", records)
    paritydrill.write("rows.jsonl", rows)
    return paritydrill.judge(
        "reconcile", "pipeline.yaml", "--events", "events.jsonl", "--results", "rows.jsonl", *arguments
    )


def first_hole(outcome):
    return outcome.expect(INCONCLUSIVE).report["coverage"][0]["holes"][0]["reason"]


def test_partitions_that_begin_at_different_times_excuse_only_their_first_windows(paritydrill):
    cut = [record for record in as_dump(BIDS) if record["offset"] >= (90 if record["partition"] == 1 else 5)]
    judge(paritydrill, WINDOWS, cut, count_windows(BIDS)).expect(PASS)
    judge(paritydrill, WINDOWS, cut, count_windows(BIDS[:1200] + BIDS[1201:])).expect(FAIL)


def test_a_dump_that_skips_a_partition_proves_no_surplus(paritydrill_fast):
    records = [record for record in as_dump(BIDS) if record["partition"] != 1]
    assert first_hole(judge(paritydrill_fast, WINDOWS, records, count_windows(BIDS))) == "input_gap"


def test_skipped_offsets_do_not_excuse_the_altered_copy_of_a_recorded_event(paritydrill_fast):
    records = [record | {"offset": 2 * record["offset"]} for record in as_dump(BIDS)]
    judge(paritydrill_fast, COPY, records, [*BIDS[:9], BIDS[9] | {"price": 0}, *BIDS[10:]]).expect(FAIL)
    assert (
        first_hole(judge(paritydrill_fast, COPY, records, [*BIDS, BIDS[9] | {"bid_id": "x"}])) == "input_gap"
    )


def test_a_period_with_few_events_does_not_pass(paritydrill_fast):
    days = ["--since", "2026-05-03T00:00:00Z", "--until", "2026-05-05T00:00:00Z"]
    assert (
        first_hole(judge(paritydrill_fast, WINDOWS, as_dump(BIDS), count_windows(BIDS), *days)) == "no_events"
    )


def test_a_stretch_of_malformed_records_does_not_pass(paritydrill_fast):
    bids = [bid | {"price": "?"} if 500 <= n < 850 else bid for n, bid in enumerate(BIDS)]
    outcome = judge(paritydrill_fast, WINDOWS, as_dump(bids), count_windows(BIDS[:500] + BIDS[850:]))
    assert first_hole(outcome) == "unreadable_records"


def test_an_appended_row_is_judged_at_once_if_later_events_only_add_rows(paritydrill_fast):
    slow = {"lateness": {"allowed": "1m"}}
    judge(paritydrill_fast, COPY | slow, as_dump(BIDS), [*BIDS[:-1], BIDS[-1] | {"price": 0}]).expect(FAIL)
    judge(paritydrill_fast, WINDOWS | slow, as_dump(BIDS[:-9]), count_windows(BIDS)).expect(PASS)


def test_a_row_far_past_the_events_is_not_one_of_the_newest(paritydrill_fast):
    ghost = {"bid_id": "x", "price": 1, "at": START_MS + 10**11}
    assert first_hole(judge(paritydrill_fast, COPY, as_dump(BIDS), [*BIDS, ghost])) == "future_event"


@pytest.mark.parametrize(("lateness", "code"), [(MAY_DROP, INCONCLUSIVE), ({}, FAIL)])
def test_a_sorted_file_makes_no_event_late(paritydrill_fast, lateness, code):
    exported = sorted(BIDS, key=lambda bid: int(bid["bid_id"][2:]) % 2)
    rows = count_windows(BIDS[:701] + BIDS[702:])
    report = judge(paritydrill_fast, WINDOWS | lateness, exported, rows, "--complete").expect(code).report
    assert "late_dropped" not in {finding["cause"] for finding in report["findings"]}


def test_a_wrong_clock_does_not_make_a_loss_acceptable(paritydrill_fast):
    ahead = BIDS[700] | {"bid_id": "x", "at": START_MS + 10**10}
    records = [
        record | {"ts": START_MS + n} for n, record in enumerate(as_dump([*BIDS[:9], ahead, *BIDS[9:]]))
    ]
    rows = count_windows(BIDS[:700] + BIDS[701:])
    judge(paritydrill_fast, WINDOWS | MAY_DROP, records, rows).expect(INCONCLUSIVE)


def test_an_event_may_not_be_both_counted_and_on_the_late_topic(paritydrill):
    metric = WINDOWS | {"lateness": {"policy": "side_output"}}
    late = BIDS[700] | {"bid_id": "x", "at": START_MS + 30_000}
    records = [record | {"ts": START_MS + n} for n, record in enumerate(as_dump([*BIDS, late]))]
    paritydrill.write("late.jsonl", [late])
    judge(paritydrill, metric, records, count_windows(BIDS), "--late", "late.jsonl").expect(PASS)
    both = judge(paritydrill, metric, records, count_windows([*BIDS, late]), "--late", "late.jsonl")
    assert [finding["cause"] for finding in both.expect(FAIL).report["findings"]] == ["duplicate_counted"]


def with_late_bids(*delays):
    """Bids 700 to 799 make one window. A copy of bid 710 comes after each of these bids."""
    sent = list(BIDS)
    for after in sorted(delays, reverse=True):
        sent.insert(after, BIDS[710] | {"bid_id": f"x-{after}"})
    return [record | {"ts": START_MS + n} for n, record in enumerate(as_dump(sent))]


def findings(outcome):
    return {(each["cause"], each["severity"], each["evidence"]) for each in outcome.report["findings"]}


def test_an_event_may_not_be_dropped_while_its_row_is_open(paritydrill):
    outcome = judge(paritydrill, WINDOWS | MAY_DROP, with_late_bids(790), count_windows(BIDS))
    assert findings(outcome.expect(FAIL)) == {("late_dropped", "fail", "exact")}


def test_only_the_events_that_came_after_their_row_are_dropped(paritydrill_fast):
    """A count cannot tell which events it lacks."""
    counts = WINDOWS | MAY_DROP | {"ignore": ["volume"]}
    rows = count_windows([*BIDS, BIDS[710], BIDS[710]])
    outcome = judge(paritydrill_fast, counts, with_late_bids(780, 790, 830, 840), rows)
    assert findings(outcome.expect(PASS)) == {("late_dropped", "accepted", "candidates")}


def test_an_event_that_is_too_late_for_its_own_row_may_be_dropped_from_later_ones(paritydrill_fast):
    sql = """select bid_id, "at", count(*) over (order by "at" range interval 30 second preceding) as bids
             from events"""
    rows = [bid | {"bids": min(n + 1, 151)} for n, bid in enumerate(BIDS)]
    judge(paritydrill_fast, COPY | MAY_DROP | {"sql": sql}, with_late_bids(790), rows).expect(PASS)


def test_a_group_of_one_event_is_not_taken_for_a_map(paritydrill_fast):
    """The pipeline has read a second bid of the last group, which the dump lacks."""
    metric = {
        "sql": """select time_bucket(interval 200 millisecond, "at") as begins, count(*) as bids
                  from events group by 1""",
        "key": ["begins"],
        "time": "begins + interval 200 millisecond",
    }
    rows = [{"begins": bid["at"], "bids": 1 + (bid is BIDS[-1])} for bid in BIDS]
    judge(paritydrill_fast, metric, as_dump(BIDS), rows).expect(PASS)


def test_first_events_that_are_whole_groups_do_not_make_a_map(paritydrill_fast):
    """The first tenth of the dump is the rest of a window."""
    bids = [bid | {"auction_id": "a-0"} for bid in BIDS[:550]]
    judge(paritydrill_fast, WINDOWS, as_dump(bids)[50:], count_windows(bids)).expect(PASS)


def test_an_appended_row_may_reflect_a_later_version_of_its_event(paritydrill_fast):
    rows = [*BIDS[:-1], BIDS[-1] | {"price": 0}]
    keeps_last = {"dedup": {"by": ["bid_id"], "keep": "last"}}
    judge(paritydrill_fast, COPY, as_dump(BIDS), rows, shape=keeps_last).expect(PASS)


LAST_WINDOW = count_windows(BIDS)[-1]


@pytest.mark.parametrize(
    ("last_rows", "code"),
    [
        ([LAST_WINDOW | {"volume": "1"}], FAIL),
        ([LAST_WINDOW, LAST_WINDOW], FAIL),
        ([LAST_WINDOW | {"bids": 101, "volume": "1"}], PASS),
    ],
    ids=["another sum", "twice", "a later refund"],
)
def test_the_last_appended_window_is_judged_unless_it_counts_more(paritydrill_fast, last_rows, code):
    judge(paritydrill_fast, WINDOWS, as_dump(BIDS), count_windows(BIDS)[:-1] + last_rows).expect(code)


def test_redact_keeps_the_count_that_closed_a_window(paritydrill_fast):
    rows = count_windows(BIDS[:1450] + BIDS[1451:])
    packet = judge(paritydrill_fast, WINDOWS, as_dump(BIDS), rows).expect(FAIL).report["packet"]
    assert "m.bids" in paritydrill_fast("redact", packet, "--out", "copy.db").expect(PASS).stdout
    paritydrill_fast("check", "copy.db").expect(FAIL)


def test_a_sum_alone_does_not_close_the_last_window(paritydrill_fast):
    sums = WINDOWS | {"ignore": ["bids"]}
    rows = [*count_windows(BIDS)[:-1], LAST_WINDOW | {"volume": "1"}]
    judge(paritydrill_fast, sums, as_dump(BIDS), rows).expect(PASS)


SELLERS = [{"auction_id": f"a-{n}", "seller": f"s-{n % 7}", "at": START_MS - 60_000} for n in range(75)]
SOLD = [
    {"bid_id": bid["bid_id"], "seller": f"s-{int(bid['auction_id'][2:]) % 7}", "at": bid["at"]}
    for bid in BIDS
]


@pytest.mark.parametrize(
    ("sellers", "rows", "code"),
    [
        (SELLERS, SOLD, PASS),
        (SELLERS, SOLD[:1000], FAIL),
        (SELLERS, [], INCONCLUSIVE),
        (SELLERS[:60], SOLD, INCONCLUSIVE),
    ],
    ids=["right", "stopped", "waits for the table", "the table is cut short"],
)
def test_a_table_that_was_loaded_once_keeps_no_row_open(paritydrill_fast, sellers, rows, code):
    sql = 'select bid_id, seller, b."at" from bids b join auctions using (auction_id)'
    contract = {"inputs": INPUTS, "metrics": [{"name": "m", "sql": sql, "key": ["bid_id"], "time": "at"}]}
    write = paritydrill_fast.write
    paritydrill_fast.judge(
        "reconcile",
        write("pipeline.yaml", {"contract": contract, "results": {"m": {"mode": "append"}}}),
        *("--events", f"auctions={write('auctions.jsonl', as_dump(sellers))}"),
        *("--events", f"bids={write('bids.jsonl', as_dump(BIDS))}"),
        *("--results", write("rows.jsonl", rows)),
    ).expect(code)


TOTALS = {
    "sql": "select bidder, count(*) as bids, sum(price) as volume from events group by 1",
    "key": ["bidder"],
}
COUNTS = TOTALS | {"ignore": ["volume"]}
LATEST = {"sql": 'select bidder, arg_max(bid_id, "at") as bid_id from events group by 1', "key": ["bidder"]}
HIGH = {"sql": "select bid_id, price from events where price >= 30", "key": ["bid_id"]}
HIGH_BIDS = [bid for bid in BIDS if Decimal(bid["price"]) >= 30]
ALL_TOTALS = run_total([], BIDS)
UNTIMED = {
    "totals, cut at the end": (TOTALS, as_dump(BIDS[:1400]), ALL_TOTALS, INCONCLUSIVE),
    "counts, which any repeats would fit": (COUNTS, as_dump(BIDS[:1497]), ALL_TOTALS, INCONCLUSIVE),
    "upserts that were right for a time": (LATEST, as_dump(BIDS[:1400]), BIDS, INCONCLUSIVE),
    "a map, cut at the end": (HIGH, as_dump(BIDS[:1400]), HIGH_BIDS, INCONCLUSIVE),
    "a map, cut at the start": (HIGH, BIDS[100:], HIGH_BIDS, INCONCLUSIVE),
    "totals that count a run twice": (TOTALS, BIDS, run_total([], BIDS + BIDS[700:705]), FAIL),
    "a sum that is too high": (TOTALS, BIDS, [ALL_TOTALS[0] | {"volume": "99999"}, *ALL_TOTALS[1:]], FAIL),
    "upserts that never were right": (LATEST, BIDS, [*BIDS[:-1], BIDS[-1] | {"bid_id": "x"}], FAIL),
    "a map with no filter": (HIGH, BIDS, BIDS, FAIL),
    "a map that is cut, and lacks a row": (HIGH, BIDS[:1400], HIGH_BIDS[1:], FAIL),
}


@pytest.mark.parametrize(("metric", "events", "rows", "code"), UNTIMED.values(), ids=UNTIMED)
def test_a_query_with_no_time_does_not_fail_by_a_short_file(paritydrill_fast, metric, events, rows, code):
    shape = {"fields": {"price": "decimal", "bidder": "string"}}
    outcome = judge(paritydrill_fast, metric, events, rows, shape=shape, mode="upsert").expect(code)
    assert code == FAIL or first_hole(outcome) == "input_ends"
