"""A scenario's `expect`: the run passes only if the known weakness, and no other, shows."""

from typing import Any

import pytest

from product import FAIL, INCONCLUSIVE, PASS, ROOT, USAGE, Outcome, Product

COPIES = {"duplicate_burst": {"at": "1.5 windows", "events": 20}}
TOO_LATE = {"duplicate_burst": {"at": "9 windows"}}
KNOWN = {"verdict": "fail", "cause": "duplicate_counted"}


def drill(product: Product, defect: str, fault: Any, expect: dict[str, Any]) -> Outcome:
    contract = str(ROOT / "fixtures/receipts/contract.yaml")
    scenario = {
        "pipeline": {"engine": "reference", "contract": contract, "defect": defect},
        "traffic": {"events": 1000, "span": "3 windows"},
        "faults": [fault],
        "expect": expect,
    }
    return product.judge("run", product.write("known.yaml", scenario))


@pytest.mark.parametrize(
    ("defect", "fault", "expect", "code", "words"),
    [
        ("no_dedup", COPIES, KNOWN, PASS, "the verdict is fail, as expected"),
        ("no_dedup", COPIES, {"verdict": "fail"}, PASS, "the verdict is fail, as expected"),
        ("none", COPIES, KNOWN, FAIL, "expected fail, but the verdict is pass"),
        ("no_dedup", COPIES, {"verdict": "pass"}, FAIL, "expected pass, but the verdict is fail"),
        ("no_dedup", COPIES, {"cause": "late_dropped"}, FAIL, "it fails as duplicate_counted"),
        ("no_dedup", COPIES, {"cause": ["duplicate_counted", "events_lost"]}, FAIL, "the cause events_lost"),
        ("none", TOO_LATE, KNOWN, INCONCLUSIVE, "expected fail, but the verdict is inconclusive"),
        ("none", TOO_LATE, {"verdict": "inconclusive"}, PASS, "the verdict is inconclusive, as expected"),
    ],
)
def test_the_expectation_decides_the_verdict(
    paritydrill: Product, defect: str, fault: Any, expect: dict[str, Any], code: int, words: str
) -> None:
    report = drill(paritydrill, defect, fault, expect).expect(code).report
    (check,) = (check for check in report["checks"] if check["name"] == "expect")
    assert words in check["summary"]
    assert check["verdict"] == report["verdict"]


def test_the_packet_keeps_the_expectation_and_the_findings(paritydrill: Product) -> None:
    packet = drill(paritydrill, "no_dedup", COPIES, KNOWN).expect(PASS).report["packet"]
    report = paritydrill("check", packet, "--json").expect(PASS).report
    assert {finding["cause"] for finding in report["findings"]} == {"duplicate_counted"}


def test_a_pass_has_no_cause(paritydrill: Product) -> None:
    outcome = drill(paritydrill, "none", COPIES, {"verdict": "pass", "cause": "late_dropped"})
    assert "only a failure has a cause" in outcome.expect(USAGE).stderr
