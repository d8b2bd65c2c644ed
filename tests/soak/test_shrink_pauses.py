"""Shrinking a paused partition waits for an idle timeout in every trial. Too slow for CI: ./dev soak."""

from disruptions import trial
from incidents import FIXED, events_of, failing_run, failures_of, script_of
from product import FAIL, INCONCLUSIVE, PASS, Product
from test_shrink import rerun, shrink

pytest_plugins = ["conftest"]  # the fixtures of tests/e2e


def test_a_paused_partition_keeps_its_hold(paritydrill_fast: Product) -> None:
    pause = {"pause_partition": {"at": "0.5 windows", "for": "1 window", "partition": 1}}
    path = trial(paritydrill_fast, None, pause, {"malformed_event": {}})
    original = failing_run(paritydrill_fast, path, "drop_late", 900)
    report = shrink(paritydrill_fast, original["packet"])
    events = events_of(report)
    assert len(events) <= 10
    assert any("wait" in item for item in script_of(report))
    ((_, _, cause, names),) = failures_of(report)
    assert (cause, names) == ("late_dropped", [events[-1]["receipt_id"]])
    rerun(paritydrill_fast, report, PASS, *FIXED)


def test_a_paused_event_is_not_written_as_late_on_purpose(paritydrill_fast: Product) -> None:
    """`reorder` marks all that the pause held, as the pause itself did in a format 1 packet."""
    pause = {"pause_partition": {"at": "0.5 windows", "for": "1 window", "partition": 1}}
    path = trial(paritydrill_fast, None, pause, {"reorder": {}}, events=300)
    flags = ("--set", "contract.metrics.0.lateness.policy=drop", "--set", "pipeline.defect=drop_late")
    original = paritydrill_fast.judge("run", path, *flags).expect(FAIL).report
    outcome = paritydrill_fast.judge("shrink", original["packet"], "--budget", "90s")
    # The smallest such failure rests on an idle timeout, so it need not recur three times in a row.
    assert outcome.code in (PASS, INCONCLUSIVE), outcome
    assert "still late_dropped" in outcome.stderr
    report = outcome.report
    assert report["shrink"]["cause"] == "late_dropped"
    assert not any(item.get("late") for item in script_of(report))
    rerun(paritydrill_fast, report, PASS, *FIXED)
