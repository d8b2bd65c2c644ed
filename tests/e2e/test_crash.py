"""The crash_pipeline fault, and jobs that outlive their launcher."""

from pathlib import Path
from typing import Any

import pytest

from product import ENVIRONMENT, FAIL, INCONCLUSIVE, PASS, Outcome, Product
from sales import CONTRACT, Cluster, job, query

CRASH = {"crash_pipeline": {"at": "1.5 windows", "events": 20}}
JOB = job()["command"]
# The job leaves the launcher's process group, so only `stop:` can end it.
DETACHED = {
    "command": f'setsid {JOB} & echo $! >"$PARITYDRILL_STATE_DIR/pid"; echo $! >>started',
    "alive": 'grep -q "^State:.[^Z]" "/proc/$(cat "$PARITYDRILL_STATE_DIR/pid")/status"',
    "stop": 'kill -KILL "$(cat "$PARITYDRILL_STATE_DIR/pid")" && cat "$PARITYDRILL_STATE_DIR/pid" >>stopped',
}


def drill(product: Product, pipeline: dict[str, Any], *faults: Any, flags: tuple[str, ...] = ()) -> Outcome:
    traffic = {"events": 600, "span": "3 windows", "partitions": 2}
    path = product.write("trial.yaml", {"pipeline": pipeline, "traffic": traffic, "faults": list(faults)})
    return product.judge("run", path, *(flags or ("--cluster", "embedded")))


def crash_steps(report: Any) -> list[str]:
    sql = "SELECT kind FROM steps WHERE kind IN ('kill', 'stop', 'restart') ORDER BY rowid"
    return [kind for (kind,) in query(Path(report["packet"]), sql)]


def test_the_reference_pipeline_survives_a_kill_and_a_stop(paritydrill: Product) -> None:
    report = paritydrill.judge("run", "crash-pipeline").expect(PASS).report
    assert crash_steps(report) == ["kill", "restart", "stop", "restart"]
    assert [fault["hits"] for fault in report["faults"]] == [200, 200]
    starts = query(Path(report["packet"]), "SELECT line FROM logs WHERE line LIKE '%partitions assigned%'")
    assert len(starts) == 3


@pytest.mark.parametrize("scenario", ["late-after-restart", "sparse-traffic"])
def test_the_reference_pipeline_passes_what_real_engines_fail(paritydrill: Product, scenario: str) -> None:
    assert paritydrill.judge("run", scenario).expect(PASS).report["cells"]["compared"] > 0


def test_a_pipeline_that_loses_its_state_fails(paritydrill: Product) -> None:
    crash = {"crash_pipeline": {"at": "1.5 windows", "events": 0}}
    report = drill(paritydrill, job(restart=job("resumes")["command"]), crash).expect(FAIL).report
    assert {finding["cause"] for finding in report["findings"]} == {"events_lost"}
    assert {finding["window_start"] for finding in report["findings"]} == {"2026-03-01T01:00:00Z"}


@pytest.mark.parametrize(("how", "warned"), [("kill", False), ("stop", True)])
def test_only_a_stop_warns_the_pipeline(paritydrill: Product, how: str, warned: bool) -> None:
    pipeline = job(command=f"trap 'touch warned; exit' TERM; {JOB} & wait", restart=JOB)
    drill(paritydrill, pipeline, {"crash_pipeline": {"at": "1.5 windows", "how": how}}).expect(PASS)
    assert (paritydrill.folder / "warned").exists() == warned


def test_a_pipeline_that_does_not_come_back_fails(paritydrill: Product) -> None:
    report = drill(paritydrill, job(restart="echo corrupt state; exit 7"), CRASH).expect(FAIL).report
    (death,) = (finding for finding in report["findings"] if finding["cause"] == "pipeline_died")
    assert "did not come back after the crash: it exited with status 7" in death["detail"]
    assert "corrupt state" in death["detail"]


def test_a_java_exception_is_shown_ahead_of_its_frames(paritydrill: Product) -> None:
    trace = "echo 'TableException: no such column'; seq 50 | sed 's/^/\\tat Planner.step/'; exit 1"
    assert "no such column" in drill(paritydrill, job(command=trace)).expect(ENVIRONMENT).stderr


def test_a_job_that_outlives_its_launcher_is_crashed_and_stopped(paritydrill: Product) -> None:
    drill(paritydrill, job(**DETACHED), CRASH).expect(PASS)
    started = (paritydrill.folder / "started").read_text().split()
    assert len(started) == 2
    assert (paritydrill.folder / "stopped").read_text().split() == started


def test_a_job_whose_alive_command_fails_has_died(paritydrill: Product) -> None:
    poison = {"malformed_event": {"at": "1.5 windows", "kinds": ["not_json"]}}
    report = drill(paritydrill, job(**DETACHED), poison).expect(FAIL).report
    assert "failed its `alive:` command" in report["summary"]


@pytest.mark.parametrize(
    ("hooks", "hits", "calls"),
    [
        ({}, 0, []),
        ({"stop": "echo stop >>calls", "restart": "echo restart >>calls"}, 20, ["stop", "restart"]),
    ],
)
def test_an_attached_pipeline_is_crashed_only_through_its_commands(
    paritydrill: Product, kafka: str, hooks: dict[str, str], hits: int, calls: list[str]
) -> None:
    cluster = Cluster(kafka)
    topic = cluster.make_topic(2)
    pipeline = {
        "contract": CONTRACT,
        "topics": {"input": topic},
        "results": {"hourly_sales": {"topic": cluster.make_topic(1)}},
        "drain": {"settle": "100ms"},
        **hooks,
    }
    record = paritydrill.write("calls", "")
    outcome = drill(paritydrill, pipeline, CRASH, flags=("--bootstrap", kafka, "--allow-topic", topic))
    assert outcome.code in (FAIL, INCONCLUSIVE), "nothing reads that topic"
    assert outcome.report["faults"][0]["hits"] == hits
    assert record.read_text().split() == calls
