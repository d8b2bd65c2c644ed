"""Flink SQL with avro-confluent, on real Kafka with a real schema registry: Apicurio's."""

import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pytest
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient

from avros import decode, id_of, kept_schemas
from engines import blamed_ids, copied_ids, drill, failing_causes, read_events
from product import FAIL, PASS, ROOT, Product
from sales import Cluster, wait_for
from servers import free_ports, run

pytest_plugins = ["conftest"]  # the fixtures of tests/e2e

RECEIPT = (ROOT / "fixtures/flink-sql/receipt.avsc").read_text()
HOUR_MS = 3_600_000


@pytest.fixture(scope="session")
def registry_jar() -> Path:
    source = Path(__file__).with_name("registry")
    digest = hashlib.sha256(b"".join(f.read_bytes() for f in sorted(source.rglob("*.*")))).hexdigest()
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    folder = cache / "paritydrill" / f"registry-{digest[:12]}"
    if not (folder / "complete").exists():
        shutil.copytree(source, folder, dirs_exist_ok=True)
        run("mvn", "--quiet", "--batch-mode", "--settings", "settings.xml", "package", cwd=folder)
        (folder / "complete").touch()
    return folder / "target/registry-1-runner.jar"


def client_of(url: str) -> SchemaRegistryClient:
    return SchemaRegistryClient({"url": url, "max.retries": 0})


@contextmanager
def real_registry(jar: Path) -> Iterator[str]:
    (port,) = free_ports(1)
    url = f"http://127.0.0.1:{port}/apis/ccompat/v6"
    address = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]

    def is_up() -> bool:
        with suppress(Exception):
            return client_of(url).get_subjects() == []
        return False

    with subprocess.Popen(["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", *address, "-jar", jar]) as server:
        try:
            wait_for(is_up)
            yield url
        finally:
            server.kill()


def test_the_sound_job_passes(paritydrill_fast: Product, kafka: str, registry_jar: Path) -> None:
    with real_registry(registry_jar) as url:
        outcome = drill(
            paritydrill_fast, kafka, "flink-sql/avro", "fault-recovery", f"--set=pipeline.registry={url}"
        )
        report = outcome.expect(PASS).report
        assert client_of(url).get_subjects() == []
    assert report["cells"]["compared"] >= 12 * 12
    assert (report["events"]["duplicates"], report["events"]["malformed"]) == (1000, 8)
    names = {schema["name"] for schema in kept_schemas(report["packet"]).values() if schema}
    assert names == {"Receipt", "record"}


def test_the_naive_job_is_blamed_for_the_true_events_and_its_packet_stands_alone(
    paritydrill_fast: Product, kafka: str, registry_jar: Path
) -> None:
    topic = Cluster(kafka).make_topic(4)
    with real_registry(registry_jar) as url:
        client_of(url).register_schema("other-value", Schema('"long"', "AVRO"))
        number = client_of(url).register_schema(f"{topic}-value", Schema(RECEIPT, "AVRO"))
        flags = [f"--set=pipeline.registry={url}", f"--set=pipeline.topics.input={topic}"]
        flags += ["--allow-topic", topic, "--allow-irreversible"]
        report = drill(paritydrill_fast, kafka, "flink-sql/avro-naive", "fault-recovery", *flags)
        report = report.expect(FAIL).report

    def read(payload: bytes) -> Any:
        with suppress(Exception):
            return (
                decode(json.loads(RECEIPT), payload[5:])
                if (payload[0], id_of(payload)) == (0, number)
                else None
            )

    events = {place: event for place, event in read_events(kafka, topic, read).items() if event}
    assert len(events) == report["events"]["read"] - 8
    assert failing_causes(report) == {"duplicate_counted", "late_dropped"}
    assert blamed_ids(report, "duplicate_counted") == copied_ids(events)
    # The stragglers are dated at a window's last millisecond, and the job waits for none of them.
    stragglers = {
        event["receipt_id"]
        for event in events.values()
        if (round(event["occurred_at"].timestamp() * 1000) + 1) % HOUR_MS == 0
    }
    assert stragglers
    assert stragglers <= blamed_ids(report, "late_dropped")

    again = paritydrill_fast.judge("check", report["packet"]).expect(FAIL).report
    assert again["findings"] == report["findings"]

    naive = ROOT / "fixtures/flink-sql/avro-naive.yaml"
    with real_registry(registry_jar) as url:
        flags = ["--pipeline", str(naive), "--bootstrap", kafka, f"--set=pipeline.registry={url}"]
        replayed = paritydrill_fast.judge("replay", report["packet"], *flags, timeout=900).expect(FAIL).report
    assert replayed["replay"] == "reproduced"
    assert replayed["events"] == report["events"]
    assert kept_schemas(replayed["packet"])["1"]["name"] == "Receipt"
    assert number != 1


@pytest.mark.parametrize(("scenario", "code"), [("schema-change", PASS), ("malformed-event", FAIL)])
def test_flinks_own_format_against_the_loopback_registry(
    paritydrill_fast: Product, kafka: str, scenario: str, code: int
) -> None:
    strict = "--set=pipeline.command=FORMAT=avro-confluent SKIP_BAD_RECORDS=false exec ../launch.sh"
    report = drill(paritydrill_fast, kafka, "flink-sql/avro", scenario, strict).expect(code).report
    assert ("pipeline_died" in failing_causes(report)) == (code == FAIL)
