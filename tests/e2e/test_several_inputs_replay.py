"""`replay` and `shrink` of a packet that has two inputs."""

import shlex
import sys
from pathlib import Path

import pytest
import yaml

from product import FAIL, PASS, Product
from tills import dump_of
from two_inputs import (
    causes_of,
    reconcile_both,
    refunds_as_csv,
    stamped_sales,
    steady_refunds,
    two_input_pipeline,
)

SALES, REFUNDS = stamped_sales(partitions=3), steady_refunds()


def job(product: Product, *arguments: str) -> tuple[object, ...]:
    """The flags that name it."""
    command = shlex.join([sys.executable, str(Path(__file__).with_name("two_inputs_job.py")), *arguments])
    pipeline = two_input_pipeline(command=command, ready={"log": "reading"}, drain={"settle": "100ms"})
    return "--pipeline", product.write("job.yaml", {**pipeline, "results": None}), "--cluster", "embedded"


@pytest.fixture
def packet(paritydrill_fast: Product) -> str:
    """From a dump of three partitions and a plain file. The refund s40 was counted twice."""
    refunds = [*REFUNDS[:41], *REFUNDS[40:]]
    files = dump_of([*SALES[:41], *SALES[40:]]), refunds_as_csv(refunds)
    return str(reconcile_both(paritydrill_fast, files, (SALES, refunds)).expect(FAIL).report["packet"])


def test_a_replay_sends_each_record_to_its_own_topic(paritydrill_fast: Product, packet: str) -> None:
    product = paritydrill_fast
    again = product.judge("replay", packet, *job(product, "refunds"), "--crash-at", "none").expect(FAIL)
    assert causes_of(again) == [("paid_back", "duplicate_counted", ["s40"])]
    partitions = product("inspect", again.report["packet"], "--json").report["partitions"]
    assert [each["input"] for each in partitions] == ["sales"] * 3 + ["refunds"]
    fixed = (
        product.judge("replay", again.report["packet"], *job(product), "--shift", "3d").expect(PASS).report
    )
    assert [fixed["inputs"][name]["duplicates"] for name in ("sales", "refunds")] == [1, 1]
    assert {each["from"] for each in fixed["coverage"]} == {"2026-05-07T00:00:00Z"}


def test_a_shrunk_scenario_says_which_input_each_event_is_of(paritydrill_fast: Product, packet: str) -> None:
    product = paritydrill_fast
    report = product.judge("shrink", packet, *job(product, "refunds")).report
    scenario = Path(report["shrink"]["scenario"])
    traffic = yaml.safe_load(scenario.read_text())["traffic"]
    assert traffic["partitions"] == {"sales": 3, "refunds": 1}
    assert [item["input"] for item in traffic["script"] if "value" in item] == ["refunds", "refunds"]
    assert "s40" not in scenario.read_text()
    assert [
        cause[:2] for cause in causes_of(product.judge("run", scenario, "--cluster", "embedded").expect(FAIL))
    ] == [("paid_back", "duplicate_counted")]


def test_a_pause_of_one_input_makes_no_false_zero_of_the_others_metric(paritydrill_fast: Product) -> None:
    product = paritydrill_fast
    pause = {"input": "sales", "partition": 1, "at": "1 window", "for": "1 window"}
    scenario = {"traffic": {"events": 300, "span": "3 windows"}, "faults": [{"pause_partition": pause}]}
    outcome = product.judge("run", product.write("pause.yaml", scenario), *job(product, "", "zeros"))
    zeros = [f for f in outcome.expect(FAIL).report["findings"] if f["check"] == "false_zero"]
    assert {f["metric"] for f in zeros} == {"takings"}
    assert "while partition sales/1 was paused" in zeros[0]["detail"]


def test_a_querys_row_is_shrunk_to_its_events(paritydrill_fast: Product) -> None:
    product = paritydrill_fast
    flags = job(product, "refunds")
    pipeline = yaml.safe_load((product.folder / "job.yaml").read_text())
    pipeline["contract"]["metrics"][0] = {
        "name": "paid_back",
        "sql": """select epoch_ms("when") // 600000 * 600000 as window_start, till, count(*) as n,
                  sum(paid) as total from refunds group by all""",
        "key": ["window_start", "till"],
    }
    product.write("job.yaml", pipeline)
    burst = {"input": "refunds", "at": "1 window", "events": 1}
    scenario = {"traffic": {"events": 200, "span": "2 windows"}, "faults": [{"duplicate_burst": burst}]}
    failed = product.judge("run", product.write("burst.yaml", scenario), *flags).expect(FAIL).report
    shrunk = product.judge("shrink", failed["packet"], *flags).report["shrink"]
    script = yaml.safe_load(Path(shrunk["scenario"]).read_text())["traffic"]["script"]
    assert [item["input"] for item in script if "value" in item] == ["refunds", "refunds"]
