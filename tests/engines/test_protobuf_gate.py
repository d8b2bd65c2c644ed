"""The whole gate, on a job that reads and writes Protobuf with Confluent's serializers."""

from product import PASS, Product
from protobuf_drills import confluent_job

pytest_plugins = ["conftest"]  # the fixtures of tests/e2e


def test_a_job_on_confluents_serializers_passes_the_gate(paritydrill: Product, kafka: str) -> None:
    pipeline = confluent_job(paritydrill, "prefixes")
    # It closes no window, so it counts every late event.
    metric = pipeline["contract"]["metrics"][0]
    pipeline["contract"]["metrics"] = [{**metric, "lateness": {"allowed": "5m", "policy": "restate"}}]
    paritydrill.write("job.yaml", pipeline)
    outcome = paritydrill.judge(
        "run", "--pipeline", "job.yaml", "--bootstrap", kafka, "--jobs", 6, timeout=1800
    )
    reports = outcome.expect(PASS).lines
    assert {"malformed-event", "schema-change", "crash-pipeline"} <= {report["name"] for report in reports}
    assert all(report["cells"]["compared"] > 0 for report in reports)
