"""What a snapshot that falls short can and cannot show about a query's rows."""

from collections import Counter
from decimal import Decimal

import pytest

from auctions import START_MS, as_dump, make_bids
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


def judge(paritydrill, metric, records, rows, *arguments):
    events = {"id": "bid_id", "time": {"field": "at", "format": "epoch_ms"}, "fields": {"price": "decimal"}}
    paritydrill.write("contract.yaml", {"events": events, "metrics": [{"name": "m"} | metric]})
    paritydrill.write("pipeline.yaml", {"contract": "contract.yaml", "results": {"m": {"mode": "append"}}})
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
