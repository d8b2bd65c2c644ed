"""`run` with a user's own pipeline: starting it, waiting for it, and leaving nothing behind."""

import json
import os
import re
import shlex
import signal
import socket
import subprocess
from pathlib import Path
from typing import Any

import pytest

from product import ENVIRONMENT, FAIL, INCONCLUSIVE, PASS, USAGE, Outcome, Product
from sales import CONTRACT, Cluster, job, query, wait_for

EMBEDDED = ("--cluster", "embedded")
COPIES = {"duplicate_burst": {"at": "1.5 windows", "events": 20}}
POISON = {"malformed_event": {"at": "1.5 windows", "events": 2}}


def scenario(paritydrill: Product, pipeline: dict[str, Any], *faults: Any, **traffic: Any) -> Path:
    traffic = {"events": 600, "span": "3 windows", "partitions": 2, **traffic}
    content = {"scenario": "trial", "pipeline": pipeline, "traffic": traffic, "faults": list(faults)}
    return paritydrill.write("trial.yaml", content)


def drill(paritydrill: Product, pipeline: dict[str, Any], *faults: Any, **traffic: Any) -> Outcome:
    return paritydrill.judge("run", scenario(paritydrill, pipeline, *faults, **traffic), *EMBEDDED)


def recorded(paritydrill: Product, sql: str) -> list[Any]:
    return query(paritydrill.out / "trial/packet.db", sql)


def meta(paritydrill: Product) -> dict[str, str]:
    return dict(recorded(paritydrill, "SELECT name, value FROM meta"))


def test_a_python_pipeline_passes_on_real_kafka_and_nothing_is_left(paritydrill: Product, kafka: str) -> None:
    cluster = Cluster(kafka)
    before = cluster.topics()
    path = scenario(paritydrill, job("joins", ready={"group": True}), COPIES)
    report = paritydrill.judge("run", path, "--bootstrap", kafka).expect(PASS).report
    assert report["cluster"] == "external"
    assert report["cells"]["compared"] == 3 * 5
    assert report["events"]["duplicates"] >= 20
    reasons = [checkpoint["reason"] for checkpoint in report["checkpoints"]]
    assert reasons == ["before duplicate_burst", "after duplicate_burst", "end"]
    assert sum(report["checkpoints"][-1]["offsets"].values()) == int(meta(paritydrill)["sends.acknowledged"])
    assert set(report["lags"]["producer_to_broker"]) == set(report["lags"]["consumer_backlog"]) == {"0", "1"}
    assert cluster.topics() == before


def test_a_python_pipeline_that_counts_copies_fails(paritydrill: Product) -> None:
    report = drill(paritydrill, job("counts-copies"), COPIES).expect(FAIL).report
    assert {finding["cause"] for finding in report["findings"]} == {"duplicate_counted"}


@pytest.mark.parametrize(
    ("manner", "drain"), [("commits-last-read", {}), ("never-commits", {"offsets": False, "settle": "2s"})]
)
def test_other_ways_of_committing_drain(paritydrill: Product, manner: str, drain: dict[str, Any]) -> None:
    pipeline = job(manner, drain={"settle": "2s", **drain}, watermark={"scope": "min"})
    drill(paritydrill, pipeline, closing=False, events=200).expect(PASS)


def test_a_pipeline_that_publishes_nothing_fails(paritydrill: Product) -> None:
    report = drill(paritydrill, job("mute")).expect(FAIL).report
    assert {finding["cause"] for finding in report["findings"]} == {"window_missing"}


def test_a_pipeline_that_never_takes_its_input_is_inconclusive(paritydrill: Product) -> None:
    pipeline = {"contract": CONTRACT, "command": "sleep 600", "drain": {"timeout": "500ms"}}
    drill(paritydrill, pipeline).expect(INCONCLUSIVE)
    assert "drain.timeout" in meta(paritydrill)["undrained"]


def test_a_pipeline_that_dies_before_it_is_ready_shows_its_log(paritydrill: Product) -> None:
    outcome = drill(paritydrill, job(command="printf 'no such jar'; exit 7")).expect(ENVIRONMENT)
    assert "status 7" in outcome.stderr
    assert "no such jar" in outcome.stderr


def test_a_pipeline_that_is_never_ready_names_the_key(paritydrill: Product) -> None:
    pipeline = job(command="sleep 600", ready={"command": "false", "timeout": "300ms"})
    assert "ready.command" in drill(paritydrill, pipeline).expect(ENVIRONMENT).stderr


def test_a_pipeline_that_dies_in_the_drill_fails(paritydrill: Product) -> None:
    drill(paritydrill, job(), POISON).expect(FAIL)
    assert meta(paritydrill)["died"] == "exited with status 1"
    assert ("Traceback (most recent call last):",) in recorded(paritydrill, "SELECT line FROM logs")


def test_a_record_that_the_cluster_refuses_never_passes(paritydrill: Product) -> None:
    event = {"id": "a", "at": 1772323200000, "store": "s", "amount": 1}
    script = [{"partition": 0, "value": event}, {"partition": 0, "value": {**event, "pad": "x" * 1_100_000}}]
    drill(paritydrill, job(), script=script).expect(INCONCLUSIVE)
    assert "too large" in meta(paritydrill)["hole"]


def test_hooks_fill_the_packet_and_a_failing_one_is_noted(paritydrill: Product) -> None:
    hooks = {"version": {"command": "echo broken >&2; false"}, "checkpoint": {"command": "echo cp-9"}}
    report = drill(paritydrill, job(**hooks)).expect(PASS).report
    assert [checkpoint["id"] for checkpoint in report["checkpoints"]] == ["cp-9"]
    [(note,)] = recorded(paritydrill, "SELECT line FROM logs WHERE source = 'harness'")
    assert "version hook failed" in note
    assert "broken" in note


def test_checkpoints_are_the_built_in_pipelines_own(paritydrill: Product) -> None:
    report = drill(paritydrill, {"contract": CONTRACT, "engine": "reference"}, COPIES).expect(PASS).report
    lines = [line.split() for (line,) in recorded(paritydrill, "SELECT line FROM logs")]
    its_own = {words[1]: json.loads(words[3]) for words in lines if words[0] == "checkpoint"}
    before, after, _ = (checkpoint["offsets"] for checkpoint in report["checkpoints"])
    assert sum(after.values()) - sum(before.values()) == report["events"]["duplicates"]
    for checkpoint in report["checkpoints"]:
        assert checkpoint["offsets"] == its_own[checkpoint["id"]]


def test_the_version_is_the_commit_of_the_pipelines_folder(paritydrill: Product) -> None:
    def git(*arguments: str) -> str:
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=paritydrill.folder, text=True)

    paritydrill.write("job.txt", "one")
    git("init", "--quiet")
    git("add", "job.txt")
    git("commit", "--quiet", "--message", "one")
    commit = git("rev-parse", "HEAD").strip()
    assert drill(paritydrill, job()).report["versions"]["pipeline"] == commit
    paritydrill.write("job.txt", "two")
    assert drill(paritydrill, job()).report["versions"]["pipeline"] == f"{commit}-dirty"


def test_a_secret_reaches_the_pipeline_and_not_the_packet(paritydrill: Product) -> None:
    secret = "correct-horse-battery"
    pipeline = job(command='echo "$PARITYDRILL_CLIENT_SETTINGS" | tee given.txt; false')
    settings = paritydrill.write("client.conf", f"sasl.password={secret}\n")
    outcome = paritydrill.judge("run", scenario(paritydrill, pipeline), *EMBEDDED, "-F", settings)
    assert secret in (paritydrill.folder / "given.txt").read_text()
    assert "sasl.password=[redacted]" in outcome.expect(ENVIRONMENT).stderr
    assert not any(secret.encode() in path.read_bytes() for path in (paritydrill.out / "trial").iterdir())


def test_an_unreachable_broker_is_an_environment_error(paritydrill: Product) -> None:
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        outcome = paritydrill.judge("run", "baseline", "--bootstrap", address).expect(ENVIRONMENT)
    assert address in outcome.stderr
    assert not paritydrill.out.exists()


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["baseline", "no-such-drill"], "fault-recovery"),
        (["baseline", "--cluster", "remote"], "embedded"),
        (["baseline", "--cluster", "embedded", "--bootstrap", "127.0.0.1:1"], "not both"),
        (["baseline", "-X", "no.such.setting=1"], "no.such.setting"),
        (["baseline", "--seed", "soon"], "--seed"),
        (["baseline", "--set", "pipeline.engine=generic"], "command:"),
        (["baseline", "--set", "pipeline.ready.group=true"], "ready.group"),
    ],
)
def test_a_mistake_stops_the_run_before_it_begins(
    paritydrill: Product, arguments: list[str], told: str
) -> None:
    assert told in paritydrill.judge("run", *arguments).expect(USAGE).stderr
    assert not paritydrill.out.exists()


def test_a_dry_run_starts_nothing_and_counts_what_a_run_sends(paritydrill: Product) -> None:
    path = scenario(paritydrill, job(command=f"touch started; {job()['command']}"), COPIES)
    plan = paritydrill.judge("run", path, "--dry-run").expect(PASS).report
    assert "duplicate_burst" in paritydrill("run", path, "--dry-run").expect(PASS).stdout
    assert [each.name for each in paritydrill.folder.iterdir()] == ["trial.yaml"]
    paritydrill.judge("run", path, *EMBEDDED).expect(PASS)
    assert recorded(paritydrill, "SELECT sum(end_offset) FROM partitions") == [(plan["sends"],)]


def test_ctrl_c_leaves_no_child_no_topic_and_a_packet_that_opens(paritydrill: Product, kafka: str) -> None:
    cluster = Cluster(kafka)
    before = cluster.topics()
    path = scenario(paritydrill, job(), events=100_000, speed="1x")
    packet = paritydrill.out / "trial/packet.db"
    with paritydrill.start("run", path, "--bootstrap", kafka, "--out", paritydrill.out) as process:
        try:
            wait_for(lambda: cluster.topics() > before)
            wait_for(lambda: query(packet, "SELECT * FROM lags WHERE signal = 'consumer_backlog'"))
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(120) == 128 + signal.SIGINT
    assert cluster.topics() == before
    [child] = re.findall(r"job (\d+) is reading", json.dumps(query(packet, "SELECT line FROM logs")))
    command = Path(f"/proc/{child}/cmdline")
    assert not command.exists() or not command.read_bytes()
    assert "interrupted" in meta(paritydrill)["stopped"]
    paritydrill("check", packet).expect(INCONCLUSIVE)


def test_anothers_topic_gets_records_only_when_allowed(paritydrill: Product, kafka: str) -> None:
    cluster = Cluster(kafka)
    topic = cluster.make_topic(2)
    path = scenario(
        paritydrill, {"contract": CONTRACT, "engine": "reference", "topics": {"input": topic}}, POISON
    )

    def run(*flags: str) -> Outcome:
        return paritydrill.judge("run", path, "--bootstrap", kafka, *flags)

    assert f"--allow-topic {topic}" in run().expect(USAGE).stderr
    assert (
        f"--allow-topic {topic}" in run("--allow-topic", "other", "--allow-irreversible").expect(USAGE).stderr
    )
    assert "--allow-irreversible" in run("--allow-topic", topic).expect(USAGE).stderr
    assert cluster.count_offsets(topic) == 0
    run("--allow-topic", topic, "--allow-irreversible").expect(PASS)
    assert cluster.count_offsets(topic) == int(meta(paritydrill)["sends.acknowledged"])


def test_a_pipeline_that_is_already_running_is_drilled_where_it_is(paritydrill: Product, kafka: str) -> None:
    cluster = Cluster(kafka)
    events, results = cluster.make_topic(2), cluster.make_topic(1)
    names = {
        "BOOTSTRAP": kafka,
        "INPUT_TOPIC": events,
        "RESULTS_TOPIC_HOURLY_SALES": results,
        "GROUP": events,
    }
    environment = {**os.environ, **{f"PARITYDRILL_{name}": value for name, value in names.items()}}
    topics = {"topics": {"input": events}, "results": {"hourly_sales": {"topic": results}}}
    path = scenario(paritydrill, job(command=None, ready=None, group=events, **topics), COPIES)
    with subprocess.Popen(shlex.split(job()["command"]), env=environment, stdout=subprocess.PIPE) as running:
        try:
            assert running.stdout is not None
            assert b"is reading" in running.stdout.readline()
            outcome = paritydrill.judge("run", path, "--bootstrap", kafka, "--allow-topic", events)
            assert running.poll() is None
        finally:
            running.kill()
    # It gets no closing events, so the last window stays open.
    cells = outcome.expect(PASS).report["cells"]
    assert (cells["compared"], cells["open"]) == (2 * 5, 5)
    assert {events, results} <= cluster.topics()


@pytest.mark.parametrize("real", [False, True], ids=["embedded", "real"])
def test_named_topics_that_we_make_serve_scenario_after_scenario(
    paritydrill: Product, kafka: str, real: bool
) -> None:
    names = {"topics": {"input": "named-input"}, "results": {"hourly_sales": {"topic": "named-results"}}}
    path = scenario(paritydrill, {"contract": CONTRACT, "engine": "reference", "group": "named", **names})
    outcome = paritydrill.judge("run", path, path, *(("--bootstrap", kafka) if real else EMBEDDED))
    first, second = outcome.expect(PASS).lines
    assert first["events"] == second["events"]
    assert not Cluster(kafka).topics() & {"named-input", "named-results"}


def test_the_embedded_cluster_loses_none_of_a_million_events(paritydrill_fast: Product) -> None:
    flags = [
        "--set",
        "traffic.events=1000000",
        "--set",
        "traffic.span=1 window",
        "--set",
        "traffic.stragglers=0",
    ]
    report = paritydrill_fast.judge("run", "baseline", *flags).expect(PASS).report
    assert report["events"]["read"] >= 1_000_000


def test_the_embedded_cluster_refuses_to_outrun_a_pipeline_with_no_offsets(paritydrill: Product) -> None:
    pipeline = job("never-commits", drain={"offsets": False}, watermark={"scope": "min"})
    assert "--cluster local" in drill(paritydrill, pipeline, events=100_000).expect(USAGE).stderr
