"""`run` with no scenario. Most tests run one small shard; tests/soak runs the whole gate."""

import re
import shlex
import socket
import uuid
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pytest

from gates import gate_job, listed
from product import ENVIRONMENT, FAIL, INCONCLUSIVE, PASS, ROOT, USAGE, Outcome, Product
from sales import CONTRACT

BUILT_IN = {"contract": CONTRACT, "engine": "reference"}
STOCK = {path.stem for path in ROOT.glob("scenarios/*.yaml")}
SMALL = ("--cluster", "embedded", "--set", "traffic.events=1000")


def pipeline(product: Product, base: dict[str, Any] = BUILT_IN, **keys: Any) -> Path:
    return product.write("job.yaml", {**base, **keys})


def gate(product: Product, path: Path, *flags: object) -> Outcome:
    return product.judge("run", "--pipeline", path, *SMALL, *flags)


def applying(product: Product, path: Path, *flags: object) -> list[str]:
    return [name for name, reason in listed(product, path, *SMALL, *flags).items() if reason is None]


def shard_of(product: Product, path: Path, name: str) -> tuple[str, str]:
    """The flag for a shard that holds this scenario alone."""
    dealt_first = [each for each in applying(product, path) if each != "broker-outage"]
    return "--shard", f"{dealt_first.index(name) + 1}/1000"


def junit(product: Product, name: str = "junit-*.xml") -> dict[str, str]:
    """What became of each test case, once the counts are seen to agree."""
    (path,) = product.out.glob(name)
    root = ElementTree.parse(path).getroot()
    cases = {case.attrib["name"]: case[0].tag for case in root.iter("testcase")}
    counts = [list(cases.values()).count(tag) for tag in ("failure", "error", "skipped")]
    assert [int(root.attrib[key]) for key in ("tests", "failures", "errors", "skipped")] == [
        len(cases),
        *counts,
    ]
    return cases


def test_every_stock_scenario_is_run_or_has_a_reason(paritydrill: Product) -> None:
    events = {key: value for key, value in dict(CONTRACT["events"]).items() if key != "dedup"}  # type: ignore[arg-type]
    path = pipeline(paritydrill, contract={**CONTRACT, "events": events})
    reasons = listed(paritydrill, path)
    assert set(reasons) == STOCK
    assert next(iter(reasons)) == "baseline"
    assert reasons["crash-pipeline"] is reasons["broker-outage"] is None
    assert "no dedup" in str(reasons["correction-burst"])
    assert "--cluster local" in str(reasons["aborted-transaction"])
    assert "an example to copy" in str(reasons["command"])
    theirs = listed(paritydrill, path, "--bootstrap", "127.0.0.1:1")
    assert theirs["aborted-transaction"] is None
    assert "no broker of your own cluster" in str(theirs["broker-outage"])
    assert not (paritydrill.folder / "reports").exists()


def test_shards_are_even_and_lose_nothing_even_on_different_clusters(paritydrill: Product) -> None:
    path = pipeline(paritydrill)
    clusters = [("--cluster", "embedded"), ("--cluster", "local"), ("--bootstrap", "127.0.0.1:1")]
    mixed = [listed(paritydrill, path, "--shard", f"{n + 1}/3", *flags) for n, flags in enumerate(clusters)]
    assert sorted(name for shard in mixed for name in shard) == sorted(STOCK)
    sizes = [len(applying(paritydrill, path, "--shard", f"{n}/3")) for n in (1, 2, 3)]
    assert max(sizes) - min(sizes) <= 1


def test_a_sound_pipeline_passes_with_one_junit_file(paritydrill: Product) -> None:
    path = pipeline(paritydrill)
    # Left-out scenarios are dealt last, so this count puts the first of them beside `baseline`.
    shard = ("--shard", f"1/{len(applying(paritydrill, path))}")
    reasons = listed(paritydrill, path, *shard)
    outcome = gate(paritydrill, path, *shard).expect(PASS)
    assert outcome.report["name"] == "baseline"
    (left_out,) = set(reasons) - {"baseline"}
    assert junit(paritydrill, "**/junit*.xml") == {"baseline": "system-out", left_out: "skipped"}
    assert "[1/1] baseline: passed" in outcome.stderr
    assert f"Left out {left_out}: {reasons[left_out]}" in outcome.stderr
    assert "The gate passed: 1 of 1" in (paritydrill.out / "summary-1.md").read_text()


def test_it_stops_at_a_failure_and_prints_how_to_repeat_it(paritydrill: Product) -> None:
    path = pipeline(paritydrill, defect="processing_time")
    outcome = gate(paritydrill, path, "--fail-fast").expect(FAIL)
    cases = junit(paritydrill, "junit.xml")
    assert set(cases) == STOCK
    assert [name for name, tag in cases.items() if tag != "skipped"] == ["baseline"]
    assert cases["baseline"] == "failure"
    (command,) = re.findall("To repeat baseline:\n(.*)", outcome.stderr)
    again = paritydrill(*shlex.split(command)[1:], "--json").expect(FAIL).report
    assert again["cells"]["compared"] == outcome.report["cells"]["compared"]


@pytest.mark.parametrize(
    ("defect", "causes", "code", "words"),
    [
        ("no_dedup", "duplicate_counted", PASS, "as expected"),
        ("no_dedup", ["late_dropped"], FAIL, "it fails as duplicate_counted"),
        ("none", "duplicate_counted", FAIL, "expected fail, but the verdict is pass"),
    ],
)
def test_only_the_accepted_weakness_passes(
    paritydrill: Product, defect: str, causes: Any, code: int, words: str
) -> None:
    path = pipeline(paritydrill, defect=defect, expect={"duplicate-burst": causes})
    report = gate(paritydrill, path, *shard_of(paritydrill, path, "duplicate-burst")).expect(code).report
    assert words in report["summary"]
    paritydrill("check", report["packet"]).expect(code)


def test_an_accepted_weakness_hides_no_other_cause_and_no_replay(paritydrill: Product) -> None:
    path = pipeline(paritydrill, defect="no_dedup", expect={"duplicate-burst": "duplicate_counted"})
    drill = ("run", "duplicate-burst", "--pipeline", path, *SMALL)
    packet = paritydrill.judge(*drill).expect(PASS).report["packet"]
    paritydrill.judge("replay", packet, "--pipeline", path).expect(FAIL)
    corrections = "faults=[{duplicate_burst: {at: 1 windows}}, {correction_burst: {at: 3.5 windows}}]"
    report = (
        paritydrill.judge(*drill, "--set", corrections, "--set", "contract.events.dedup.keep=last")
        .expect(FAIL)
        .report
    )
    assert "duplicate_counted" in {finding["cause"] for finding in report["findings"]}
    assert "which expect.cause does not name" in report["summary"]


@pytest.mark.parametrize(
    ("keys", "flags", "told"),
    [
        ({"expect": {"duplicate-brust": "duplicate_counted"}}, [], "did you mean 'duplicate-burst'?"),
        ({"expect": {"duplicate-burst": "duplicates_counted"}}, [], "did you mean 'duplicate_counted'?"),
        ({"expect": {"duplicate-burst": []}}, [], "give the cause"),
        ({"expect": {"duplicate-burst": None}}, [], "give the cause"),
        (
            {"engine": "generic", "topics": {"input": "theirs"}},
            ["--bootstrap", "127.0.0.1:1"],
            "no `command:`",
        ),
        ({}, ["--shard", "3/2"], "--shard takes K/N"),
    ],
)
def test_a_mistake_stops_it_before_it_begins(
    paritydrill: Product, keys: dict[str, Any], flags: list[str], told: str
) -> None:
    path = pipeline(paritydrill, **keys)
    assert told in paritydrill.judge("run", "--pipeline", path, *flags).expect(USAGE).stderr
    assert not paritydrill.out.exists()
    if "expect" in keys:
        assert told in paritydrill("validate", path).expect(USAGE).stderr


def test_a_gate_that_judges_nothing_does_not_pass(paritydrill: Product) -> None:
    outcome = gate(paritydrill, pipeline(paritydrill), "--shard", f"{len(STOCK)}/1000").expect(INCONCLUSIVE)
    assert "judged nothing" in outcome.stderr
    assert sorted(junit(paritydrill).values()) == ["error", "skipped"]


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ({"command": "echo >> starts; exit 7", "ready": {"log": "up"}}, ENVIRONMENT),
        ({"command": "echo >> starts; echo up; exit 7", "ready": {"log": "up"}}, FAIL),
    ],
)
def test_a_job_that_does_not_start_is_tried_once(
    paritydrill: Product, keys: dict[str, Any], code: int
) -> None:
    outcome = gate(paritydrill, pipeline(paritydrill, {"contract": CONTRACT}, **keys)).expect(code)
    assert (paritydrill.folder / "starts").read_text() == "\n"
    assert "the gate stopped" in outcome.stderr
    assert junit(paritydrill, "junit.xml")["gate"] == "error"


@pytest.mark.parametrize("has_port", [False, True])
def test_a_job_with_a_fixed_port_is_drilled_one_at_a_time(paritydrill_fast: Product, has_port: bool) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    path = pipeline(paritydrill_fast, gate_job(*[f"port={port}"] * has_port))
    flags = ("--shard", "1/1000", "--seeds", 5, "--set", "traffic={events: 50, span: 2 windows}")
    outcome = gate(paritydrill_fast, path, *flags).expect(PASS)
    assert len(outcome.lines) == len(list(paritydrill_fast.out.glob("*/packet.db"))) == 5
    assert ("one scenario at a time: two drills at once" in outcome.stderr) == has_port


def test_a_fault_that_cannot_reach_the_job_is_left_out(paritydrill: Product, kafka: str) -> None:
    path = pipeline(paritydrill, gate_job())
    names = [
        name for name, reason in listed(paritydrill, path, "--bootstrap", kafka).items() if reason is None
    ]
    # `rebalance` is dealt last of those that apply, so this count puts it beside `baseline`.
    flags = ("--shard", f"1/{len(names) - 1}", "--bootstrap", kafka, "--set", "traffic.events=1000")
    outcome = paritydrill.judge("run", "--pipeline", path, *flags).expect(PASS)
    assert outcome.report["name"] == "baseline"
    assert "Left out rebalance: its consumer group shows no member" in outcome.stderr
    assert junit(paritydrill)["rebalance"] == "skipped"


def test_the_built_in_pipeline_keeps_its_named_group_for_a_second_scenario(
    paritydrill: Product, kafka: str
) -> None:
    path = pipeline(paritydrill, group=f"named-{uuid.uuid4().hex}", drain={"timeout": "30s"})
    flags = ("--pipeline", path, "--bootstrap", kafka, "--set", "traffic.events=300")
    assert len(paritydrill.judge("run", "baseline", "baseline", *flags).expect(PASS).lines) == 2
