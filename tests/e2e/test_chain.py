"""A pipeline of two jobs, with a topic between them."""

import shlex
import sys
from pathlib import Path
from typing import Any

from product import FAIL, INCONCLUSIVE, PASS, USAGE, Outcome, Product
from sales import CONTRACT, Cluster

JOB = shlex.join([sys.executable, str(Path(__file__).with_name("chain_job.py"))])


def drill(product: Product, *flags: object, **keys: Any) -> Outcome:
    """The second job is silent for longer than drain.settle before each batch."""
    pipeline = {
        "contract": CONTRACT,
        "command": f"{JOB} clean & {JOB} add 0.3 & wait",
        "ready": {"log": "add is reading"},
        "drain": {"settle": "100ms"},
        "chain": [{"name": "add"}],
        "results": {"hourly_sales": {"mode": "append"}},
        **keys,
    }
    scenario = {
        "pipeline": pipeline,
        "traffic": {"events": 600, "span": "3 windows"},
        "faults": [{"duplicate_burst": {"at": "1.5 windows", "events": 20}}],
    }
    return product.judge("run", product.write("chain.yaml", scenario), *flags)


def test_the_drill_waits_for_the_slow_second_job(paritydrill: Product, kafka: str) -> None:
    report = drill(paritydrill, "--bootstrap", kafka).expect(PASS).report
    assert report["cells"]["compared"] == 3 * 5
    assert report["events"]["duplicates"] == 20


def test_a_fault_of_the_first_job_shows_in_the_second_ones_rows(paritydrill: Product) -> None:
    command = f"{JOB} copy & {JOB} add 0 & wait"
    report = drill(paritydrill, "--cluster", "embedded", command=command).expect(FAIL).report
    assert {finding["cause"] for finding in report["findings"]} == {"duplicate_counted"}


def test_a_second_job_that_never_reads_is_named(paritydrill: Product) -> None:
    keys = {"command": f"{JOB} clean", "ready": {"log": "clean is reading"}, "drain": {"timeout": "2s"}}
    outcome = drill(paritydrill, "--cluster", "embedded", **keys).expect(INCONCLUSIVE)
    assert "-chain-1, partition 0" in str(outcome)


def test_a_topic_between_the_jobs_that_exists_needs_allowing(paritydrill: Product, kafka: str) -> None:
    topic = Cluster(kafka).make_topic(1)
    outcome = drill(paritydrill, "--bootstrap", kafka, chain=[{"name": "add", "topic": topic}])
    assert f"--allow-topic {topic}" in str(outcome.expect(USAGE))


def test_a_running_pipeline_names_its_chain(paritydrill: Product) -> None:
    outcome = drill(paritydrill, command=None).expect(USAGE)
    assert "name the `topic` and the `group` of add" in str(outcome)
