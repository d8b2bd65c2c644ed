"""A pipeline that is running before the drill comes, and a producer that goes on beside it."""

import json
import subprocess
import threading
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from confluent_kafka import Producer

from product import Product
from sales import Cluster, query, wait_for

EVENTS = {
    "id": "id",
    "time": {"field": "at", "format": "epoch_ms"},
    "key": "store",
    "fields": {"store": {"type": "string", "distinct": 4}, "amount": "decimal"},
    "dedup": {"by": ["id"]},
}
METRIC = {
    "name": "takings",
    "window": {"size": "1s"},
    "group_by": ["store"],
    "measures": {"sales": "count", "revenue": {"sum": "amount"}},
    "lateness": {"allowed": "500ms", "policy": "restate"},
}


def contract(alerts: Mapping[str, Any] = {}, events: Mapping[str, Any] = {}, **metric: Any) -> dict[str, Any]:
    """`alerts` gives each alert's `when`, by its name."""
    return {
        "owner": "sales-data",
        "events": {**EVENTS, **events},
        "metrics": [{**METRIC, **metric}],
        "alerts": [{"name": name, "when": when} for name, when in alerts.items()],
    }


def live(product: Product, pipeline: dict[str, Any], seconds: int, *faults: Any, **keys: Any) -> Path:
    traffic = {"events": 50 * seconds, "span": f"{seconds}s", "start": "now", "speed": "1x", "partitions": 2}
    return product.write(
        "live.yaml", {"pipeline": pipeline, "traffic": traffic, "faults": list(faults), **keys}
    )


def states_of(report: Any) -> dict[str, str]:
    return {alert["name"]: alert["state"] for alert in report["alert_states"]}


def slas_of(report: Any) -> dict[str, str]:
    return {sla["kind"]: sla["verdict"] for sla in report["slas"]}


def samples(packet: Path, signal: str, partition: int, fault: int) -> list[int]:
    """The values while the fault of this index was in force."""
    began, ended = query(packet, "SELECT began_ms, ended_ms FROM faults ORDER BY id")[fault]
    where = f"signal = '{signal}' AND partition = {partition} AND at_ms BETWEEN {began} AND {ended}"
    return [value for (value,) in query(packet, f"SELECT value FROM lags WHERE {where} ORDER BY id")]


@dataclass(frozen=True)
class Staging:
    cluster: Cluster
    topic: str  # also the name of the pipeline's group
    pipeline: dict[str, Any]

    @property
    def flags(self) -> tuple[str, ...]:
        return ("--bootstrap", self.cluster.address, "--allow-topic", self.topic)


@contextmanager
def running_pipeline(product: Product, kafka: str, terms: dict[str, Any]) -> Iterator[Staging]:
    """The reference pipeline, started by hand on four partitions."""
    cluster = Cluster(kafka)
    topic, results = cluster.make_topic(4), cluster.make_topic(1)
    names = {
        "BOOTSTRAP": kafka,
        "INPUT_TOPIC": topic,
        "RESULTS_TOPIC": results,
        "GROUP": topic,
        "IDLE_TIMEOUT_MS": "500",
    }
    log = product.folder / "pipeline.log"
    with (
        log.open("w") as output,
        subprocess.Popen(
            [product.binary, "reference", product.write("contract.yaml", terms)],
            env={**product.environment, **{f"PARITYDRILL_{name}": value for name, value in names.items()}},
            stdout=output,
            stderr=output,
        ) as job,
    ):
        try:
            wait_for(lambda: "partitions assigned" in log.read_text() or job.poll() is not None)
            assert job.poll() is None, log.read_text()
            pipeline = {
                "contract": terms,
                "group": topic,
                "topics": {"input": topic},
                "results": {"takings": {"topic": results, "status": "status"}},
                "watermark": {"scope": "min", "idle_timeout": "500ms"},
                "drain": {"settle": "300ms"},
                "freeze": f"kill -s STOP {job.pid}",
                "thaw": f"kill -s CONT {job.pid}",
            }
            yield Staging(cluster, topic, pipeline)
        finally:
            job.kill()


@contextmanager
def other_producer(staging: Staging, *partitions: int) -> Iterator[None]:
    """Writes sales of the same stores' windows, from before the drill until after it."""
    producer = Producer({"bootstrap.servers": staging.cluster.address})
    stop = threading.Event()

    def write() -> None:
        for partition in partitions:
            sale = {"id": uuid.uuid4().hex, "at": int(time.time() * 1000), "store": "theirs", "amount": 2.5}
            producer.produce(staging.topic, json.dumps(sale), partition=partition)
        producer.poll(0)

    def go_on() -> None:
        while not stop.wait(0.04):
            write()

    write()
    assert producer.flush(60) == 0
    thread = threading.Thread(target=go_on)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        producer.flush(60)
