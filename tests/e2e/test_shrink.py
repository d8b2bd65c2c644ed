"""`shrink` cuts a failure down to a scenario that fails the same way, and passes once the bug is mended."""

import json
import signal
from pathlib import Path
from typing import Any

import pytest
import yaml

from disruptions import SPAN, trial
from incidents import (
    FIXED,
    built_in,
    causes_of,
    events_of,
    failing_run,
    failures_of,
    handed_over,
    read_all,
    script_of,
)
from product import ENVIRONMENT, FAIL, INCONCLUSIVE, PASS, USAGE, Product
from sales import Cluster, job
from tills import reconcile, rows_of, stamp, steady_sales

EMBEDDED = ("--cluster", "embedded")


def shrink(product: Product, packet: object, *flags: object) -> Any:
    report = product.judge("shrink", packet, *flags).expect(PASS).report
    assert report["shrink"]["confirmed"]
    assert report["shrink"]["cause"] in causes_of(report)
    return report


def rerun(product: Product, report: Any, code: int, *flags: object) -> Any:
    return product.judge("run", report["shrink"]["scenario"], *flags).expect(code).report


@pytest.fixture
def copies(paritydrill: Product) -> Any:
    """From files: someone's job counted the second copy of s8."""
    sales = steady_sales()
    sales.insert(12, sales[8])
    return reconcile(paritydrill, sales, rows_of(sales)).expect(FAIL).report["packet"]


def test_100000_events_with_copies_become_two(paritydrill_fast: Product) -> None:
    original = failing_run(paritydrill_fast, "fault-recovery", "no_dedup", 100_000)
    report = shrink(paritydrill_fast, handed_over(paritydrill_fast, original))
    assert report["shrink"]["scenario"] == str(paritydrill_fast.out / "shrunk.yaml")
    assert report["shrink"]["original_events"] == original["events"]["read"] - original["closing_events"]
    first, second = events_of(report)
    assert first == second
    assert any(first["receipt_id"] in names for *_, names in failures_of(original))
    assert [names for *_, names in failures_of(rerun(paritydrill_fast, report, FAIL))] == [
        [first["receipt_id"]]
    ]
    rerun(paritydrill_fast, report, PASS, *FIXED)
    assert json.loads(Path(report["packet"]).with_name("report.json").read_text())["verdict"] == "fail"


def test_a_death_keeps_an_event_for_the_mended_pipeline_to_count(paritydrill_fast: Product) -> None:
    original = failing_run(paritydrill_fast, "malformed-event", "crash_on_malformed", 600)
    report = shrink(paritydrill_fast, original["packet"])
    events = rerun(paritydrill_fast, report, PASS, *FIXED)["events"]
    assert (report["shrink"]["cause"], report["shrink"]["events"]) == ("pipeline_died", 2)
    assert events["malformed"] + events["rejected_schema"] == 1


def test_a_crash_is_kept_and_a_freeze_is_not(paritydrill_fast: Product) -> None:
    """The job keeps its totals in memory, and resumes from its offsets."""
    crash = {"crash_pipeline": {"at": "0.5 windows", "events": 0}}
    path = trial(
        paritydrill_fast, None, crash, {"freeze_pipeline": {**SPAN, "hold": "0s"}}, events=90, partitions=1
    )
    flags = ("--pipeline", paritydrill_fast.write("jobs/forgets.yaml", job("resumes")), *EMBEDDED)
    original = paritydrill_fast.judge("run", path, *flags).expect(FAIL).report
    report = shrink(paritydrill_fast, original["packet"], *flags)
    scenario = yaml.safe_load(Path(report["shrink"]["scenario"]).read_text())
    assert (scenario["pipeline"], "faults" in scenario) == ("../jobs/forgets.yaml", False)
    kinds = [next(iter(item)) for item in script_of(report) if "wait" not in item]
    crash_at = kinds.index("crash")
    assert (kinds[crash_at - 2 : crash_at + 2], len(kinds) <= 10) == (
        ["partition", "sync", "crash", "partition"],
        True,
    )
    rerun(
        paritydrill_fast, report, PASS, "--pipeline", paritydrill_fast.write("sound.yaml", job()), *EMBEDDED
    )


def test_a_disruption_that_is_needed_is_placed_by_the_script(paritydrill_fast: Product, kafka: str) -> None:
    fault = {"aborted_transaction": {"at": "1.5 windows", "events": 2}}
    path = trial(paritydrill_fast, job("reads-uncommitted"), fault, events=60)
    original = paritydrill_fast.judge("run", path, "--bootstrap", kafka).expect(FAIL).report
    report = shrink(paritydrill_fast, original["packet"], "--trust", "--bootstrap", kafka)
    scenario = yaml.safe_load(Path(report["shrink"]["scenario"]).read_text())
    assert scenario["faults"] == [{"aborted_transaction": {"events": 2}}]
    assert [item for item in script_of(report) if "value" not in item] == [{"begin": 1}, {"end": 1}]
    assert (report["shrink"]["cause"], report["shrink"]["events"]) == ("aborted_counted", 1)


def test_any_bytes_and_a_lookup_table_survive_the_file(paritydrill: Product, kafka: str) -> None:
    value = f'{{"id":"it\'s #1: \\"é\u2028\\"",\n\t"at":"{stamp(5)}",'
    value += '"till":"a","amount":1.50,"schema":1,"kind":"sale"}'
    headers = [
        {"key": "h", "value": "null"},
        {"key": "h", "value_base64": "/w=="},
        {"key": "", "value": None},
    ]
    record = {"partition": 1, "key_base64": "/wA=", "value": value, "headers": headers}
    paritydrill.write("tables/towns.csv", "till,town\na,Oslo\n")
    lookup = {"file": "tables/towns.csv", "on": "till", "fields": ["town"]}
    pipeline = built_in(
        paritydrill, defect="no_dedup", events={"lookup": lookup}, metric={"group_by": ["town"]}
    )
    scenario = json.dumps(
        {"pipeline": str(pipeline), "traffic": {"partitions": 2, "script": [record, record]}}
    )
    original = paritydrill.judge("run", paritydrill.write("s.yaml", scenario)).expect(FAIL).report
    (paritydrill.folder / "tables/towns.csv").unlink()
    report = shrink(paritydrill, original["packet"], "--real-events")
    assert failures_of(report)[0][1] == {"town": "Oslo"}
    assert failures_of(shrink(paritydrill, original["packet"]))[0][1] == {"town": "Oslo"}

    topic = Cluster(kafka).make_topic(2)
    flags = ("--bootstrap", kafka, "--set", f"pipeline.topics.input={topic}", "--allow-topic", topic)
    rerun(paritydrill, report, INCONCLUSIVE, *flags, "--set", "traffic.closing=false")
    assert (
        read_all(kafka, topic)
        == [(1, b"\xff\x00", value.encode(), [("h", b"null"), ("h", b"\xff"), ("", None)])] * 2
    )


def test_a_packets_hooks_do_not_reach_the_file(paritydrill_fast: Product) -> None:
    hooks = ("--set", "pipeline.on_fail=true paged", "--set", "pipeline.on_alert=true paged")
    original = failing_run(paritydrill_fast, "duplicate-burst", "no_dedup", 2000, *hooks)
    assert "on_fail" in paritydrill_fast("inspect", original["packet"], "--show", "pipeline").stdout
    assert (
        "on_fail" not in Path(shrink(paritydrill_fast, original["packet"])["shrink"]["scenario"]).read_text()
    )


def test_the_budget_stops_the_search_and_no_file_is_overwritten(paritydrill: Product, copies: Any) -> None:
    earlier = paritydrill.write("out/shrunk.yaml", "mine")
    flags = ("--pipeline", built_in(paritydrill, defect="no_dedup"), "--budget", "1ms", "--out", "out")
    said = paritydrill("shrink", copies, *flags).expect(PASS).stdout
    assert (
        "SHRUNK  duplicate_counted, from 121 events to 3 events, 1 crash: out/shrunk-2.yaml\n5 trials" in said
    )
    assert "The budget ran out" in said
    assert earlier.read_text() == "mine"


def test_a_failure_that_does_not_recur_is_inconclusive(paritydrill_fast: Product, copies: Any) -> None:
    before = set(paritydrill_fast.out.iterdir())
    outcome = paritydrill_fast.judge("shrink", copies, "--pipeline", built_in(paritydrill_fast))
    report = outcome.expect(INCONCLUSIVE).report
    assert "duplicate_counted did not recur even with all the input" in report["summary"]
    assert (report["shrink"]["scenario"], set(paritydrill_fast.out.iterdir())) == (None, before)


def fickle(product: Product, later: str) -> list[object]:
    """A packet, and flags for a job that counts copies at its first start, and from then on does this."""
    sound = job()["command"]
    command = (
        f"if mkdir started; then exec {job('counts-copies')['command']}; else {later.format(sound=sound)}; fi"
    )
    path = trial(product, job("counts-copies"), {"duplicate_burst": {"at": "1h", "events": 1}}, events=30)
    packet = product.judge("run", path, *EMBEDDED).expect(FAIL).report["packet"]
    return [packet, "--pipeline", product.write("fickle.yaml", {**job(), "command": command}), *EMBEDDED]


def test_a_failure_that_came_once_is_not_confirmed(paritydrill_fast: Product) -> None:
    outcome = paritydrill_fast.judge("shrink", *fickle(paritydrill_fast, "exec {sound}"))
    assert not outcome.expect(INCONCLUSIVE).report["shrink"]["confirmed"]
    assert (paritydrill_fast.out / "shrunk.yaml").read_text().startswith("# Not confirmed")


def test_an_error_in_a_trial_leaves_the_smallest_so_far(paritydrill_fast: Product) -> None:
    outcome = paritydrill_fast.judge("shrink", *fickle(paritydrill_fast, "exit 7")).expect(ENVIRONMENT)
    assert "paritydrill: trial 2: " in outcome.stderr
    assert (paritydrill_fast.out / "shrunk.yaml").read_text().startswith("# Not confirmed")


def test_an_interrupt_leaves_the_smallest_so_far(paritydrill: Product, copies: Any) -> None:
    scratch = paritydrill.folder / "scratch"
    scratch.mkdir()
    flags = ("--pipeline", built_in(paritydrill, defect="no_dedup"), "--out", "cut")
    with paritydrill.start("shrink", copies, *flags, env={"TMPDIR": str(scratch)}) as process:
        assert process.stderr is not None
        assert process.stderr.readline().startswith("trial 2: still duplicate_counted")
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 128 + signal.SIGINT
    assert [path.name for path in (paritydrill.folder / "cut").iterdir()] == ["shrunk.yaml"]
    assert list(scratch.iterdir()) == []


def test_what_cannot_be_shrunk_is_refused(paritydrill: Product, copies: Any) -> None:
    def refusal(packet: object, *flags: object) -> str:
        return paritydrill("shrink", packet, "--out", "cut", *flags).expect(USAGE).stderr

    pipeline = ("--pipeline", built_in(paritydrill))
    sound = reconcile(paritydrill, steady_sales(), rows_of(steady_sales())).expect(PASS).report["packet"]
    assert "no failure of its pipeline to shrink" in refusal(sound, *pipeline)
    assert "has no command that starts it" in refusal(copies)
    assert "'lost'; it has duplicate_counted" in refusal(copies, *pipeline, "--cause", "lost")
    assert "--budget" in refusal(copies, *pipeline, "--budget", "soon")
    assert "is not a" in refusal(paritydrill.write("other.db", "text"), *pipeline)
    assert not (paritydrill.folder / "cut").exists()


@pytest.mark.parametrize(
    ("faults", "script", "message"),
    [
        ([], [{"begin": 1}], "has no fault 1"),
        ([{"rebalance": {}}], [{"end": 1}], "no `begin` before its `end`"),
        ([{"rebalance": {}}], [{"begin": 1}, {"begin": 1}], "begun already"),
        ([{"rebalance": {"at": "1h"}}], [{"begin": 1}], "takes no `at` or `for`"),
        ([{"reorder": {}}], [{"begin": 1}], "give reorder an `at`"),
        ([], [{"crash": "kill", "value": "x"}], "an item of its own"),
        ([], [{"crash": "gently"}], "kill"),
        ([{"rebalance": {}}], [{"begin": None}], "begin must be a single value"),
        ([], [{"value": "x", "headers": [{"value": "x"}]}], "the header has no key"),
    ],
)
def test_a_bad_action_in_a_script_is_named(
    paritydrill: Product, faults: Any, script: Any, message: str
) -> None:
    path = paritydrill.write("s.yaml", {"faults": faults, "traffic": {"script": script}})
    errors = paritydrill("run", path, "--dry-run").expect(USAGE).stderr
    assert "s.yaml:" in errors
    assert message in errors
