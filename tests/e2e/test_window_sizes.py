"""A contract with a minute's and a day's windows: traffic in bursts, and `run --metric`."""

import shlex
from typing import Any

from product import FAIL, PASS, USAGE, Outcome, Product
from sales import CONTRACT, query

METRICS = [
    {
        "name": name,
        "window": window,
        "group_by": ["store"],
        "measures": {"sales": "count", "revenue": {"sum": "amount"}},
        "lateness": {"allowed": "10s", "policy": "drop"},
    }
    for name, window in [("minutely", {"size": "1m"}), ("daily", {"size": "1d", "zone": "Europe/Berlin"})]
]


def drill(product: Product, *flags: object, **keys: Any) -> Outcome:
    pipeline = {"contract": {**CONTRACT, "metrics": METRICS}, "engine": "reference", **keys}
    scenario = {
        "pipeline": pipeline,
        "traffic": {"events": 2000, "span": "12 windows"},
        "faults": [{"clock_skew": {"at": "4.53 windows", "for": "0.001 windows", "by": "-1s"}}],
    }
    return product.judge("run", product.write("sizes.yaml", scenario), *flags)


def test_events_come_in_bursts_that_reach_every_day_and_every_fault(paritydrill: Product) -> None:
    report = drill(paritydrill).expect(PASS).report
    starts = {
        name: {
            start
            for (start,) in query(report["packet"], f"SELECT window_start FROM cells WHERE metric = '{name}'")
        }
        for name in ("minutely", "daily")
    }
    # 96 bursts of two minutes each, and one at each end of the traffic and at the fault.
    assert 2 * 96 <= len(starts["minutely"]) <= 2 * 99
    assert len(starts["daily"]) == 13
    assert report["faults"][0]["hits"] > 0


def test_a_bug_is_still_seen_in_both_metrics(paritydrill: Product) -> None:
    copies = "faults=[{duplicate_burst: {at: 2.5 windows, events: 20}}]"
    report = drill(paritydrill, "--set", copies, defect="no_dedup").expect(FAIL).report
    found = {(finding["metric"], finding["cause"]) for finding in report["findings"]}
    assert found == {("minutely", "duplicate_counted"), ("daily", "duplicate_counted")}


def test_boundary_events_go_to_every_day_but_not_to_every_minute(paritydrill: Product) -> None:
    report = (
        drill(paritydrill, "--set", "faults=[{boundary_events: {events: 1}}]", "--dry-run")
        .expect(PASS)
        .report
    )
    # Both sides of 12 midnights for the day; for the minute, of those and of 7 more times in each day.
    assert report["faults"][0]["hits"] == 2 * (12 + 8 * 12)


def test_one_metric_is_drilled_at_its_own_scale_and_the_job_keeps_its_topics(paritydrill: Product) -> None:
    check = 'test "$PARITYDRILL_RESULTS_TOPIC" = "${PARITYDRILL_RESULTS_TOPIC_MINUTELY:?}"'
    command = f"{check} && exec {shlex.quote(str(paritydrill.binary))} reference"
    for name, windows, other in [("minutely", 12, "daily"), ("daily", 13, "minutely")]:
        flags = ("--metric", name, "--cluster", "embedded", "--set", "faults=[]")
        report = drill(paritydrill, *flags, command=command).expect(PASS).report
        assert query(report["packet"], "SELECT count(DISTINCT window_start) FROM cells") == [(windows,)]
        assert other not in {entry["metric"] for entry in report["coverage"]}
        assert (
            paritydrill("check", report["packet"], "--json").expect(PASS).report["cells"] == report["cells"]
        )


def test_a_mistyped_metric_is_refused(paritydrill: Product) -> None:
    assert "did you mean 'daily'?" in drill(paritydrill, "--metric", "dayly").expect(USAGE).stderr
