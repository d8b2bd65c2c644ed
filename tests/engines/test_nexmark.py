"""The jobs of fixtures/nexmark, judged by their SQL. Too slow for CI: ./dev engines."""

from typing import Any

import pytest

from engines import drill
from product import FAIL, PASS, Product

pytest_plugins = ["conftest"]  # the fixtures of tests/e2e

FEWER = "--set=traffic.events=4000"
# What the planted bug of each metric does to its rows.
BUGS = {
    "flink-sql": {
        "real_bids": "row_unexpected",
        "timely_bids": "events_missing",
        "reserves_met": "events_missing",
        "bidder_sessions": "value_altered",
        "top_bids": "value_altered",
        "bidder_totals": "value_altered",
    },
    "kafka-streams": {"timely_bids": "row_unexpected", "bidding_wars": "row_unexpected"},
}


def failures(report: Any) -> set[tuple[str, str]]:
    return {(each["metric"], each["cause"]) for each in report["findings"] if each["severity"] == "fail"}


@pytest.mark.parametrize("engine", BUGS)
@pytest.mark.parametrize("scenario", ["baseline", "duplicate-burst", "late-events", "crash-pipeline"])
@pytest.mark.parametrize("seed", range(1, 6))
def test_the_sound_job_passes(
    paritydrill_fast: Product, kafka: str, engine: str, scenario: str, seed: int
) -> None:
    outcome = drill(paritydrill_fast, kafka, f"nexmark/{engine}/pipeline", scenario, FEWER, "--seed", seed)
    report = outcome.expect(PASS).report
    assert {each["metric"] for each in report["coverage"]} == set(BUGS[engine])
    assert report["cells"]["compared"] >= 4000


@pytest.mark.parametrize("engine", BUGS)
def test_each_planted_bug_is_caught(paritydrill_fast: Product, kafka: str, engine: str) -> None:
    planted = "--set=pipeline.command=PLANTED=true exec ../../launch.sh"
    outcome = drill(paritydrill_fast, kafka, f"nexmark/{engine}/pipeline", "baseline", FEWER, planted)
    assert failures(outcome.expect(FAIL).report) >= set(BUGS[engine].items())
