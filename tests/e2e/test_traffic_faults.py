"""The stock scenarios of the traffic faults: a sound pipeline passes each, and an unsound one fails."""

import re
from typing import Any

import pytest
import yaml

from product import FAIL, INCONCLUSIVE, PASS, Outcome, Product
from sales import CONTRACT, job
from test_scenarios import CONTRACTS, RECEIPTS, drill, failures, logged, scenario, verdicts

STOCK = [
    "traffic-spike",
    "hot-key",
    "late-events",
    "reorder",
    "boundary-events",
    "correction-burst",
    "schema-change",
    "field-corruption",
    "random",
]
SMALL = "traffic.events=6000"


def summary(report: Any, name: str) -> str:
    return next(check["summary"] for check in report["checks"] if check["name"] == name)


def named(findings: list[Any]) -> set[str]:
    return {event for finding in findings for event in finding["event_ids"]}


def drill_job(product: Product, name: str, pipeline: dict[str, Any]) -> Outcome:
    path = product.write("job.yaml", pipeline)
    flags = ["--pipeline", path, "--cluster", "embedded", "--set", "traffic.events=2400"]
    return product.judge("run", scenario(name), *flags)


@pytest.mark.parametrize("cluster", ["embedded", "kafka"])
def test_the_reference_pipeline_is_exact(
    paritydrill: Product, request: pytest.FixtureRequest, cluster: str
) -> None:
    flags = ["--bootstrap", request.getfixturevalue("kafka")] if cluster == "kafka" else []
    reports = paritydrill.judge("run", *map(scenario, STOCK), "--set", SMALL, *flags).expect(PASS).lines
    assert [report["name"] for report in reports] == STOCK
    for report in reports:
        assert report["cells"]["compared"] > 400
        assert report["cells"]["mismatched"] == report["cells"]["open"] == 0
        assert report["faults"]
        assert all(fault["hits"] > 0 for fault in report["faults"])


@pytest.mark.parametrize(
    ("written", "status"), [([], PASS), ([{"pause_partition": {"for": "1h", "hold": "0s"}}], INCONCLUSIVE)]
)
def test_a_drawn_fault_may_miss_and_a_written_one_may_not(
    paritydrill_fast: Product, written: list[Any], status: int
) -> None:
    """The first pause leaves nothing to a later one of the same partition."""
    faults = [
        {"pause_partition": {"hold": "0s"}},
        {"random": {"count": 3, "kinds": ["pause_partition"]}},
        *written,
    ]
    path = paritydrill_fast.write("drawn.yaml", {"scenario": "drawn", "seed": 2, "faults": faults})
    report = paritydrill_fast.judge("run", path, "--set", "traffic.events=1000").expect(status).report
    assert {fault["hits"] > 0 for fault in report["faults"][1:4]} == {True, False}
    assert ("fault 5" if written else "that `random` drew touched none") in summary(report, "faults")


@pytest.mark.parametrize("name", CONTRACTS)
def test_they_suit_other_contracts_or_say_why_not(paritydrill_fast: Product, name: str) -> None:
    misfits = {
        "no_id": {
            "hot-key": "no events.key or group_by",
            "correction-burst": "has no dedup",
            "field-corruption": "no measure of the contract reads a number",
        }
    }.get(name, {})
    contract = paritydrill_fast.write("contract.yaml", yaml.safe_load(CONTRACTS[name]))
    settings = ["--set", f"pipeline.contract={contract}", "--set", SMALL]
    outcome = paritydrill_fast.judge("run", *map(scenario, STOCK), *settings)
    reports = outcome.expect(INCONCLUSIVE if misfits else PASS).lines
    assert len(reports) == len(STOCK)
    for report in reports:
        assert report["verdict"] == ("inconclusive" if report["name"] in misfits else "pass")
        assert misfits.get(report["name"], "") in summary(report, "faults")


@pytest.mark.parametrize(
    ("name", "defect", "cause", "confession"),
    [
        ("late-events", "drop_late", "late_dropped", "dropped late event "),
        ("late-events", "half_lateness", "late_dropped", "dropped late event "),
        ("reorder", "half_lateness", "late_dropped", "dropped late event "),
        ("correction-burst", "ignore_corrections", "stale_correction", "ignored a correction of "),
        ("correction-burst", "no_dedup", "stale_correction", "counted a copy of "),
        ("crash-pipeline", "commit_early", "events_lost", "skipped event "),
        ("crash-pipeline", "replay_after_restart", "events_reprocessed", "counted again "),
    ],
)
def test_a_defect_is_traced_to_its_true_events(
    paritydrill_fast: Product, name: str, defect: str, cause: str, confession: str
) -> None:
    report = drill(paritydrill_fast, name, f"pipeline.defect={defect}").expect(FAIL).report
    true_ids = set(logged(paritydrill_fast, report, confession))
    exact = [finding for finding in failures(report) if finding["evidence"] == "exact"]
    assert {finding["cause"] for finding in exact} == {cause}
    # Where a kill or a race decides the events, two may share an amount and leave their cell in doubt.
    assert named(exact) <= true_ids <= named(failures(report))
    assert len(named(exact)) >= 0.8 * len(true_ids)


@pytest.mark.parametrize(
    ("defect", "cause", "confession"),
    [
        ("commit_early", "events_lost", "skipped event "),
        ("replay_after_restart", "events_reprocessed", "counted again "),
    ],
)
def test_a_faulty_restart_on_real_kafka_names_just_the_true_events(
    paritydrill: Product, kafka: str, defect: str, cause: str, confession: str
) -> None:
    trial = {"traffic": {"events": 6000}, "faults": [{"crash_pipeline": {"at": "2.5 windows", "events": 0}}]}
    flags = ["--bootstrap", kafka, "--set", f"pipeline.defect={defect}"]
    report = paritydrill.judge("run", paritydrill.write("trial.yaml", trial), *flags).expect(FAIL).report
    assert {(finding["cause"], finding["evidence"]) for finding in failures(report)} == {(cause, "exact")}
    assert named(failures(report)) == set(logged(paritydrill, report, confession))


@pytest.mark.parametrize(
    "defect", ["commit_early", "replay_after_restart", "shed_load", "ignore_corrections"]
)
def test_those_defects_hide_without_their_fault(paritydrill_fast: Product, defect: str) -> None:
    report = drill(paritydrill_fast, "baseline", f"pipeline.defect={defect}").expect(PASS).report
    assert verdicts(report)["backpressure"] == "not checked"


def test_boundary_events_show_a_window_that_includes_its_end(paritydrill_fast: Product) -> None:
    settings = ["pipeline.defect=inclusive_end", "traffic.stragglers=0", "traffic.start=2026-03-01T00:00:01Z"]
    drill(paritydrill_fast, "baseline", *settings).expect(PASS)
    report = drill(paritydrill_fast, "boundary-events", *settings).expect(FAIL).report
    assert [finding["cause"] for finding in failures(report)] == ["boundary_mismatch"]


def test_a_schema_change_breaks_a_strict_reader(paritydrill: Product) -> None:
    drill_job(paritydrill, "baseline", job("strict")).expect(PASS)
    report = drill_job(paritydrill, "schema-change", job("strict")).expect(FAIL).report
    assert {finding["cause"] for finding in failures(report)} == {"pipeline_died"}


def test_a_version_that_is_not_accepted_is_rejected(paritydrill: Product) -> None:
    report = drill(paritydrill, "schema-change", SMALL).expect(PASS).report
    assert report["events"]["rejected_schema"] >= report["faults"][1]["hits"] > 0


@pytest.mark.parametrize("name", ["traffic-spike", "hot-key"])
def test_shed_load_is_reported_as_dropped(paritydrill_fast: Product, name: str) -> None:
    report = drill(paritydrill_fast, name, "pipeline.defect=shed_load", SMALL).expect(FAIL).report
    shed = logged(paritydrill_fast, report, "shed event ")
    assert verdicts(report)["backpressure"] == verdicts(report)["parity"] == "fail"
    assert summary(report, "backpressure").startswith("dropped: ")
    assert "the contract says spill" in summary(report, "backpressure")
    assert named([each for each in failures(report) if each["evidence"] == "exact"]) <= set(shed)
    if name == "traffic-spike":
        assert f"by {len(shed)} events in all" in summary(report, "backpressure")


@pytest.mark.parametrize(
    ("conduct", "declared", "code"),
    [
        ("spilled", "spill", PASS),
        ("spilled", "drop", PASS),
        ("dropped", "drop", PASS),
        ("dropped", "sample", FAIL),
        ("dropped", None, FAIL),
        ("sampled", "sample", PASS),
        ("sampled", "drop", FAIL),
    ],
)
def test_conduct_under_load_is_held_against_the_contract(
    paritydrill: Product, conduct: str, declared: str | None, code: int
) -> None:
    contract = {**CONTRACT, "metrics": [{**CONTRACT["metrics"][0], "backpressure": declared}]}
    pipeline = {
        "spilled": {"engine": "reference", "contract": contract},
        "dropped": {"engine": "reference", "contract": contract, "defect": "shed_load"},
        "sampled": job("samples", contract=contract),
    }[conduct]
    report = drill_job(paritydrill, "traffic-spike", pipeline).expect(code).report
    assert summary(report, "backpressure").startswith(f"{conduct}: ")
    assert verdicts(report)["backpressure"] == verdicts(report)["parity"] == report["verdict"]
    excused = [finding for finding in report["findings"] if "backpressure allows" in finding["detail"]]
    assert bool(excused) == (code == PASS and conduct != "spilled")
    if excused:
        events = len(logged(paritydrill, report, "shed event ")) if conduct == "dropped" else r"\d+"
        loss = rf"\((.* and )?{events} events {conduct}, [\d.]+% of revenue"
        assert re.search(f"shed under load, which the contract allows {loss}", report["summary"])


@pytest.mark.parametrize(
    ("defect", "fault"),
    [
        ("commit_early", {"crash_pipeline": {"at": "8.5 windows", "events": 0}}),
        ("no_dedup", {"duplicate_burst": {"at": "5.5 windows"}}),
    ],
)
def test_leave_to_drop_excuses_no_other_miscount(paritydrill: Product, defect: str, fault: Any) -> None:
    spike = {"traffic_spike": {"at": "5 windows", "for": "1 windows", "times": 3}}
    trial = paritydrill.write("trial.yaml", {"traffic": {"events": 3000}, "faults": [spike, fault]})
    settings = ["--set", f"pipeline.defect={defect}", "--set", "contract.metrics.0.backpressure=drop"]
    report = paritydrill.judge("run", trial, *settings).expect(FAIL).report
    assert {finding["severity"] for finding in report["findings"]} == {"fail"}
    assert not summary(report, "backpressure").startswith("dropped")


def test_an_assert_catches_corruption_and_reconcile_names_the_windows(paritydrill: Product) -> None:
    rule = "contract.metrics.0.asserts=[revenue <= receipts * 900]"
    clean = drill(paritydrill, "field-corruption", SMALL, rule, "faults=[]").expect(PASS).report
    dirty = drill(paritydrill, "field-corruption", SMALL, rule).expect(FAIL).report
    spoilt = {"2026-03-01T04:00:00Z", "2026-03-01T05:00:00Z"}  # 4.75 to 5.25 windows
    assert verdicts(clean)["asserts"] == verdicts(dirty)["parity"] == "pass"
    assert {(finding["cause"], finding["window_start"]) for finding in failures(dirty)} == {
        ("assert_failed", window) for window in spoilt
    }

    # The same seed with no fault gives the events as they should have been.
    mended = paritydrill.write(
        "mended.jsonl", paritydrill("export", clean["packet"], "events").expect(PASS).stdout
    )
    rows = paritydrill.write(
        "rows.jsonl", paritydrill("export", dirty["packet"], "observed").expect(PASS).stdout
    )
    pipeline = paritydrill.write("pipeline.yaml", {"contract": RECEIPTS})
    flags = [
        "--complete",  # or the rows might hold corrections that came after the export
        "--events",
        mended,
        "--results",
        rows,
        "--until",
        "2026-03-01T12:00:00Z",
    ]  # closing events follow
    rebuild = paritydrill.judge("reconcile", pipeline, *flags).expect(FAIL).report
    assert {finding["window_start"] for finding in failures(rebuild)} == spoilt
    assert rebuild["cells"]["compared"] > 400
    assert all(finding["evidence"] != "exact" for finding in failures(rebuild))
