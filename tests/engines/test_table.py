"""Every example pipeline against the stock scenarios. Too slow for CI: ./dev engines."""

import re
import subprocess

import pytest

from engines import (
    DROP_LINES,
    blamed_ids,
    build,
    copied_ids,
    drill,
    fail_on_kept_topic,
    failing_causes,
    log_of,
    logged_drops,
)
from incidents import expect_ten_reproductions
from product import FAIL, PASS, ROOT, Product

pytest_plugins = ["conftest"]  # the fixtures of tests/e2e

HOUR_MS = 3_600_000
CORE = ["baseline", "pause-partition", "duplicate-burst", "malformed-event", "clock-skew", "fault-recovery"]

each_engine = pytest.mark.parametrize("engine", ["kafka-streams", "flink-sql", "quix"])


@each_engine
def test_the_sound_job_passes_the_gate(paritydrill_fast: Product, kafka: str, engine: str) -> None:
    flags = ("--pipeline", build(f"{engine}/pipeline"), "--bootstrap", kafka)
    outcome = paritydrill_fast.judge("run", *flags, timeout=7200).expect(PASS)
    reports = {report["name"]: report for report in outcome.lines}
    assert all(reports[name]["cells"]["compared"] >= 12 * 12 for name in (*CORE, "crash-pipeline"))
    assert {"late-after-restart", "aborted-transaction", "awkward-text", "restart-twice"} <= set(reports)
    assert [name for name, report in reports.items() if failing_causes(report)] == []


@each_engine
def test_the_sound_job_outlasts_a_broker(paritydrill_fast: Product, engine: str) -> None:
    """The gate leaves this scenario out on a cluster that it did not start."""
    flags = ("--pipeline", build(f"{engine}/pipeline"), "--cluster", "local")
    report = paritydrill_fast.judge("run", "broker-outage", *flags, timeout=900).expect(PASS).report
    assert report["faults"][0]["hits"] > 0


def test_kafka_streams_reopens_a_window_that_it_keeps_no_longer(
    paritydrill_fast: Product, kafka: str
) -> None:
    by_default = "--set=pipeline.command=RETENTION_MINUTES=65 exec ../launch.sh"
    outcome = drill(paritydrill_fast, kafka, "kafka-streams/pipeline", "late-after-restart", by_default)
    assert failing_causes(outcome.expect(FAIL).report) == {"window_reopened"}


PAUSES = ["pause-partition", "fault-recovery"]
# Input that is keyed by store already goes back to its own partition, which the others then cannot pass.
BY_RECEIPT = "--set=contract.events.key=receipt_id"
REKEYED = {"kafka-streams": [], "quix": [BY_RECEIPT]}


@pytest.mark.parametrize("engine", REKEYED)
@pytest.mark.parametrize("scenario", [name for name in (*CORE, "crash-pipeline") if name not in PAUSES])
def test_the_job_that_re_keys_passes(
    paritydrill_fast: Product, kafka: str, engine: str, scenario: str
) -> None:
    outcome = drill(paritydrill_fast, kafka, f"{engine}/rekeyed", scenario, *REKEYED[engine])
    assert outcome.expect(PASS).report["cells"]["compared"] >= 12 * 12


@pytest.mark.parametrize("engine", REKEYED)
@pytest.mark.parametrize("scenario", PAUSES)
def test_the_job_that_re_keys_drops_a_paused_partitions_backlog(
    paritydrill_fast: Product, kafka: str, engine: str, scenario: str
) -> None:
    flags = ["--set=expect.cause=late_dropped", BY_RECEIPT]
    report = drill(paritydrill_fast, kafka, f"{engine}/rekeyed", scenario, *flags).expect(PASS).report
    failures = [finding for finding in report["findings"] if finding["severity"] == "fail"]
    assert all("while partition 1 was behind" in finding["detail"] for finding in failures)
    assert len(blamed_ids(report, "late_dropped")) == len(re.findall(DROP_LINES[engine], log_of(report)))


@each_engine
def test_the_naive_job_drops_stragglers(paritydrill_fast: Product, kafka: str, engine: str) -> None:
    report, events = fail_on_kept_topic(paritydrill_fast, kafka, f"{engine}/naive", "baseline")
    assert failing_causes(report) == {"late_dropped"}
    if engine in DROP_LINES:
        dropped = set(logged_drops(engine, report, events))
    else:
        # With no record from the engine: the stragglers, which are dated at a window's last millisecond.
        dropped = {
            event["receipt_id"] for event in events.values() if (event["occurred_at"] + 1) % HOUR_MS == 0
        }
    assert blamed_ids(report, "late_dropped") == dropped


@each_engine
def test_the_naive_job_counts_copies(paritydrill_fast: Product, kafka: str, engine: str) -> None:
    report, events = fail_on_kept_topic(paritydrill_fast, kafka, f"{engine}/naive", "duplicate-burst")
    assert failing_causes(report) == {"duplicate_counted", "late_dropped"}
    blamed = blamed_ids(report, "duplicate_counted")
    assert len(blamed) >= 200, "the first burst is on time, so all of it is counted"
    assert blamed <= copied_ids(events)
    if engine in DROP_LINES:
        assert blamed == copied_ids(events) - set(logged_drops(engine, report, events))


@each_engine
def test_the_naive_job_dies_on_a_bad_record(paritydrill_fast: Product, kafka: str, engine: str) -> None:
    report = drill(paritydrill_fast, kafka, f"{engine}/naive", "malformed-event").expect(FAIL).report
    assert "pipeline_died" in failing_causes(report)


def test_a_kafka_streams_failure_replays(paritydrill_fast: Product, kafka: str) -> None:
    original = drill(paritydrill_fast, kafka, "kafka-streams/naive", "pause-partition").expect(FAIL).report
    assert failing_causes(original) == {"late_dropped"}
    naive, sound = (
        ("--pipeline", ROOT / f"fixtures/kafka-streams/{name}.yaml") for name in ("naive", "pipeline")
    )
    expect_ten_reproductions(
        paritydrill_fast, original, (*naive, "--bootstrap", kafka), (*sound, "--bootstrap", kafka)
    )


def test_flink_loses_days_in_shanghai(paritydrill_fast: Product, kafka: str) -> None:
    report = drill(paritydrill_fast, kafka, "flink-sql/daily", "sparse-traffic").expect(FAIL).report
    assert "window_missing" in failing_causes(report)
    assert failing_causes(report) <= {"window_missing", "events_lost"}


def test_flink_keeps_the_same_days_in_utc(paritydrill_fast: Product, kafka: str) -> None:
    in_utc = [
        *("--set", "contract.metrics.sales.window.zone=UTC"),
        *("--set", "pipeline.results.sales.window_start.zone=UTC"),
        *("--set", "pipeline.command=WINDOW=\"'1' DAY\" ZONE=UTC exec ../launch.sh"),
    ]
    drill(paritydrill_fast, kafka, "flink-sql/daily", "sparse-traffic", *in_utc).expect(PASS)


def test_the_packet_holds_flinks_checkpoints_and_the_commit(paritydrill_fast: Product, kafka: str) -> None:
    report = drill(paritydrill_fast, kafka, "flink-sql/pipeline", "crash-pipeline").expect(PASS).report
    completed = re.findall(r"Completed checkpoint (\d+) for job (\w+)", log_of(report))
    recorded = [checkpoint["id"] for checkpoint in report["checkpoints"] if checkpoint["id"]]
    assert set(recorded) <= {f"{job}/chk-{number}" for number, job in completed}
    assert len({name.split("/")[0] for name in recorded}) >= 2, "each start has its own job ID"
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    assert report["versions"]["pipeline"] == subprocess.check_output(describe, cwd=ROOT, text=True).strip()


@each_engine
@pytest.mark.parametrize("seed", range(1, 11))
def test_ten_seeds_pass(paritydrill_fast: Product, kafka: str, engine: str, seed: int) -> None:
    drill(paritydrill_fast, kafka, f"{engine}/pipeline", "fault-recovery", "--seed", seed).expect(PASS)
