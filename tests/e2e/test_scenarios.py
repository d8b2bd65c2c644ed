"""The stock scenarios against the reference pipeline: honest, and with each planted defect."""

import json
import re
import shlex
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest
import yaml

from product import FAIL, INCONCLUSIVE, PASS, ROOT, Outcome, Product

STOCK = ["baseline", "pause-partition", "duplicate-burst", "malformed-event", "clock-skew", "fault-recovery"]
RECEIPTS = yaml.safe_load((ROOT / "fixtures/receipts/contract.yaml").read_text())

CONTRACTS = {
    "drop": """
        events: {id: id, time: t, key: shop, dedup: {keep: last}}
        metrics:
          - {name: m, window: 1m, group_by: shop, measures: {n: count, total: {sum: price * quantity}},
             lateness: {allowed: 20s}}
    """,
    "side_output": """
        events: {id: id, time: {field: t, format: epoch_ms}, dedup: {}, on_malformed: dead_letter}
        metrics:
          - {name: m, window: 10m, group_by: [status, version], measures: {n: count, total: {sum: amount}},
             lateness: {allowed: 1m, policy: side_output}}
    """,
    "hopping": """
        events: {id: id, time: {field: t, format: epoch_s}, key: sensor, dedup: {keep: last, within: 5m}}
        metrics:
          - name: m
            window: {size: 15m, every: 5m}
            group_by: sensor
            measures: {low: {min: x}, high: {max: x}, mean: {avg: x}, users: {count_distinct: user}}
            lateness: {allowed: 2m, policy: restate}
    """,
    "zone": """
        events: {id: meta.id, time: meta.at, dedup: {}}
        metrics:
          - {name: m, window: {size: 1d, zone: America/New_York}, group_by: shop.city,
             measures: {total: {sum: amount}}, lateness: {allowed: 2h, policy: restate, horizon: 6h}}
    """,
    "no_id": """
        events: {time: t}
        metrics: [{name: m, window: {size: 30s, time: processing}, measures: {n: count}}]
    """,
    "several_metrics": """
        events: {id: id, time: t, key: shop, dedup: {}}
        metrics:
          - {name: sales, window: 1h, where: {kind: sale}, group_by: shop, measures: {total: {sum: amount}},
             lateness: {allowed: 10m, policy: restate}}
          - name: refunds
            window: 20m
            where: {kind: refund}
            measures: {n: count, large: {count: "*", where: {amount: {min: 4000}}}}
            lateness: {allowed: 2m}
    """,
}


def scenario(name: str) -> Path:
    return ROOT / "scenarios" / f"{name}.yaml"


def drill(product: Product, name: str, *settings: str) -> Outcome:
    flags = [word for setting in settings for word in ("--set", setting)]
    return product.judge("run", scenario(name), *flags)


def verdicts(report: Any) -> dict[str, str]:
    return {check["name"]: check["verdict"] for check in report["checks"]}


def failures(report: Any) -> list[Any]:
    return [finding for finding in report["findings"] if finding["severity"] == "fail"]


def query(packet: Path, statement: str) -> list[Any]:
    with closing(sqlite3.connect(packet)) as database:
        return database.execute(statement).fetchall()


def logged(product: Product, report: Any, prefix: str) -> list[str]:
    """The rest of each line of the pipeline's log that begins so. The judge never reads these."""
    lines = query(product.folder / report["packet"], "SELECT line FROM logs WHERE source = 'pipeline'")
    return [line.removeprefix(prefix) for (line,) in lines if line.startswith(prefix)]


def assert_all_pass(outcome: Outcome) -> None:
    reports = outcome.expect(PASS).lines
    assert [report["name"] for report in reports] == STOCK
    for report in reports:
        assert report["cells"]["compared"] >= 12
        assert report["cells"]["open"] == 0
        assert all(fault["hits"] > 0 for fault in report["faults"])


def test_every_stock_scenario_is_listed() -> None:
    documented = re.findall(r"^\| `(\S+\.yaml)` \|", (ROOT / "docs/scenarios.md").read_text(), re.MULTILINE)
    assert sorted(path.name for path in (ROOT / "scenarios").glob("*.yaml")) == sorted(documented)


def test_stock_scenarios_pass_on_the_embedded_cluster(paritydrill: Product) -> None:
    assert_all_pass(paritydrill.judge("run", *map(scenario, STOCK)))


def test_stock_scenarios_pass_on_real_kafka(paritydrill_fast: Product, kafka: str) -> None:
    assert_all_pass(paritydrill_fast.judge("run", *map(scenario, STOCK), "--bootstrap", kafka))


@pytest.mark.parametrize("name", CONTRACTS)
def test_stock_scenarios_suit_other_contracts(paritydrill_fast: Product, name: str) -> None:
    contract = paritydrill_fast.write("contract.yaml", yaml.safe_load(CONTRACTS[name]))
    settings = ["--set", f"pipeline.contract={contract}", "--set", "traffic.events=6000"]
    assert_all_pass(paritydrill_fast.judge("run", *map(scenario, STOCK), *settings))


@pytest.mark.parametrize(
    ("defect", "name", "cause", "confession"),
    [
        ("no_dedup", "duplicate-burst", "duplicate_counted", "counted a copy of "),
        ("no_dedup", "fault-recovery", "duplicate_counted", "counted a copy of "),
        ("drop_late", "pause-partition", "late_dropped", "dropped late event "),
        ("drop_late", "fault-recovery", "late_dropped", "dropped late event "),
    ],
)
def test_a_miscount_is_traced_to_its_true_events(
    paritydrill_fast: Product, defect: str, name: str, cause: str, confession: str
) -> None:
    report = drill(paritydrill_fast, name, f"pipeline.defect={defect}").expect(FAIL).report
    findings = failures(report)
    true_ids = set(logged(paritydrill_fast, report, confession))
    assert verdicts(report)["parity"] == "fail"
    assert {finding["cause"] for finding in findings} == {cause}
    assert len(true_ids) >= 100
    assert {event for finding in findings for event in finding["event_ids"]} == true_ids


@pytest.mark.parametrize("policy", ["restate", "side_output", "drop"])
def test_waiting_half_the_lateness_fails(paritydrill: Product, policy: str) -> None:
    metric = {**RECEIPTS["metrics"][0], "lateness": {"allowed": "5m", "policy": policy}}
    contract = paritydrill.write("contract.yaml", {**RECEIPTS, "metrics": [metric]})
    settings = [f"pipeline.contract={contract}", "pipeline.defect=half_lateness", "traffic.events=4000"]
    report = drill(paritydrill, "baseline", *settings).expect(FAIL).report
    blamed = {event for finding in failures(report) for event in finding["event_ids"]}
    assert {finding["cause"] for finding in failures(report)} == {"late_dropped"}
    assert len(blamed) >= 6
    assert blamed <= set(logged(paritydrill, report, "dropped late event "))


def test_a_false_zero_fails_though_it_is_corrected(paritydrill_fast: Product) -> None:
    report = drill(paritydrill_fast, "pause-partition", "pipeline.defect=false_zero").expect(FAIL).report
    assert verdicts(report)["false_zero"] == "fail"
    assert verdicts(report)["parity"] == "pass"
    assert "2026-03-01T02:00:00Z" in {finding["window_start"] for finding in failures(report)}


def test_a_crash_on_a_bad_record_fails(paritydrill: Product) -> None:
    outcome = drill(paritydrill, "malformed-event", "pipeline.defect=crash_on_malformed").expect(FAIL)
    assert verdicts(outcome.report)["pipeline"] == "fail"
    assert "cannot parse the record at" in outcome.stdout


def test_windows_by_processing_time_fail(paritydrill: Product) -> None:
    outcome = drill(paritydrill, "baseline", "pipeline.defect=processing_time", "traffic.events=4000")
    assert verdicts(outcome.expect(FAIL).report)["parity"] == "fail"


def test_a_fault_that_touched_nothing_is_inconclusive(paritydrill: Product) -> None:
    idle = {"traffic": {"events": 500}, "faults": [{"duplicate_burst": {"at": "100 windows"}}]}
    report = paritydrill.judge("run", paritydrill.write("idle.yaml", idle)).expect(INCONCLUSIVE).report
    assert [fault["hits"] for fault in report["faults"]] == [0]
    assert verdicts(report)["parity"] == "pass"


def test_the_seed_fixes_the_snapshot(paritydrill_fast: Product) -> None:
    first, again, other = (
        drill(paritydrill_fast, "fault-recovery", "traffic.events=5000", f"seed={seed}").expect(PASS).report
        for seed in (3, 3, 4)
    )
    assert first["snapshot"]["sha256"] == again["snapshot"]["sha256"] != other["snapshot"]["sha256"]


def test_threads_do_not_change_what_is_sent(paritydrill_fast: Product) -> None:
    run = ("run", scenario("fault-recovery"), "--set", "traffic.events=5000", "--threads")
    one, two = (paritydrill_fast.judge(*run, threads).expect(PASS).report for threads in (1, 2))
    assert one["snapshot"]["sha256"] == two["snapshot"]["sha256"]
    assert [fault["hits"] for fault in one["faults"]] == [fault["hits"] for fault in two["faults"]] != []


def test_a_copied_packet_gives_the_same_findings(paritydrill: Product) -> None:
    settings = ["traffic.events=5000", "pipeline.defect=drop_late"]
    report = drill(paritydrill, "fault-recovery", *settings).expect(FAIL).report
    copy = shutil.copy(paritydrill.folder / report["packet"], paritydrill.folder / "copy.db")
    shutil.rmtree(paritydrill.out)
    again = paritydrill("check", copy, "--json").expect(FAIL).report
    assert report["findings"]
    for part in ("findings", "checks", "events", "cells", "snapshot"):
        assert again[part] == report[part]


def test_checkpoints_match_the_pipelines_own(paritydrill: Product) -> None:
    report = drill(paritydrill, "fault-recovery", "traffic.events=5000").expect(PASS).report
    lines = [re.fullmatch(r"(\S+) offsets (.*)", line) for line in logged(paritydrill, report, "checkpoint ")]
    own = {line[1]: json.loads(line[2]) for line in lines if line}
    checkpoints = report["checkpoints"]
    assert len(checkpoints) > 2 * len(report["faults"])
    assert [checkpoint["offsets"] for checkpoint in checkpoints] == [own[c["id"]] for c in checkpoints]
    assert sum(checkpoints[-1]["offsets"].values()) == report["events"]["read"]


KILLER = """
import os, subprocess, sys

for checkpoints in (3, 9, 2, 20):
    child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, text=True)
    for line in child.stdout:
        print(line, end="", flush=True)
        checkpoints -= line.startswith("checkpoint")
        if checkpoints == 0:
            child.kill()
    child.wait()
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_the_reference_resumes_exactly_after_being_killed(paritydrill: Product) -> None:
    command = [sys.executable, paritydrill.write("killer.py", KILLER), paritydrill.binary, "reference"]
    setting = f"pipeline.command={shlex.join(map(str, command))}"
    report = drill(paritydrill, "fault-recovery", "traffic.events=20000", setting).expect(PASS).report
    assert len(logged(paritydrill, report, "partitions assigned")) == 5
    assert report["events"]["duplicates"] == 1000
