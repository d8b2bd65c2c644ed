"""Replays and shrunk scenarios fail every time. Too slow for CI: ./dev soak."""

import pytest

from incidents import FIXED, captured_pause, causes_of, expect_ten_reproductions, failing_run
from product import FAIL, PASS, Product

pytest_plugins = ["conftest"]  # the fixtures of tests/e2e

FRESH = ("--cluster", "embedded")


def test_a_drill_recurs(paritydrill_fast: Product, kafka: str) -> None:
    original = failing_run(paritydrill_fast, "pause-partition", "drop_late", 20_000, "--bootstrap", kafka)
    assert causes_of(original) == {"late_dropped"}
    expect_ten_reproductions(paritydrill_fast, original, FRESH, (*FIXED, "--cluster", "local"))


def test_a_capture_recurs(paritydrill_fast: Product, kafka: str) -> None:
    original = captured_pause(paritydrill_fast, kafka, 20_000)
    assert causes_of(original) == {"late_dropped"}
    expect_ten_reproductions(paritydrill_fast, original, FRESH, FIXED)


@pytest.mark.parametrize(
    ("scenario", "defect"),
    [("fault-recovery", "no_dedup"), ("fault-recovery", "drop_late"), ("pause-partition", "drop_late")],
)
def test_100000_events_shrink_to_a_sure_failure(
    paritydrill_fast: Product, scenario: str, defect: str
) -> None:
    packet = failing_run(paritydrill_fast, scenario, defect, 100_000)["packet"]
    shrunk = paritydrill_fast.judge("shrink", packet).expect(PASS).report["shrink"]
    assert shrunk["events"] <= 10
    for _ in range(10):
        assert shrunk["cause"] in causes_of(
            paritydrill_fast.judge("run", shrunk["scenario"]).expect(FAIL).report
        )
