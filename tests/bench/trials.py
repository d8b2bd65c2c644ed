"""Each piece of work beside its peer. A trial refuses to give a figure for a wrong answer."""

import csv
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import workload
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic
from timing import Cost, measure, medians

ROOT = Path(__file__).resolve().parents[2]
CONTRACT = ROOT / "fixtures/receipts/contract.yaml"
CORE = ["baseline", "pause-partition", "duplicate-burst", "malformed-event", "clock-skew", "fault-recovery"]
PARTITIONS = 4


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str = ""
    ratio: str = ""


def require(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"no figure is given, since {what}")


@dataclass(frozen=True)
class Bench:
    binary: Path
    folder: Path
    count: int
    rounds: int

    @property
    def events(self) -> Path:
        return workload.events_file(self.folder, self.count)

    def write(self, name: str, content: Any) -> Path:
        path = self.folder / name
        path.write_text(json.dumps(content))
        return path

    def judge(self, *arguments: object, exit_code: int = 0) -> tuple[Cost, list[Any]]:
        shutil.rmtree(self.folder / "runs", ignore_errors=True)
        output = self.folder / "reports.jsonl"
        cost = measure([self.binary, *arguments, "--out", self.folder / "runs", "--json"], output, exit_code)
        return cost, [json.loads(line) for line in output.read_text().splitlines()]

    def batch(self, events: Path, contract: Path = CONTRACT) -> Cost:
        return measure([self.binary, "batch", contract, "--events", events], self.folder / "ours.jsonl")

    def duckdb(self, events: Path) -> Cost:
        sql = f"copy ({workload.QUERY.format(path=events)}) to '/dev/stdout' (format csv)"
        script = "import duckdb, sys; duckdb.execute('set enable_progress_bar = false;' + sys.argv[1])"
        return measure([sys.executable, "-c", script, sql], self.folder / "duckdb.csv")

    def require_equal_answers(self) -> None:
        with (self.folder / "duckdb.csv").open() as table:
            theirs = {
                (row["window_start"].replace(" ", "T") + "Z", row["store"]): (
                    row["receipts"],
                    Decimal(row["revenue"]),
                )
                for row in csv.DictReader(table)
            }
        ours = {
            (cell["window_start"], cell["group"]["store"]): (
                cell["values"]["receipts"],
                Decimal(cell["values"]["revenue"]),
            )
            for cell in map(json.loads, (self.folder / "ours.jsonl").read_text().splitlines())
        }
        require(len(ours) > 0 and ours == theirs, "batch and DuckDB disagree")

    def reconcile(self, pipeline: Path, results: Path, lost: set[str], *source: object) -> Cost:
        cost, (report,) = self.judge(
            "reconcile", pipeline, *source, "--results", results, "--complete", exit_code=1 if lost else 0
        )
        named = {name for finding in report["findings"] for name in finding["event_ids"]}
        require(report["events"]["read"] == self.count, "reconcile did not read every event")
        require(named >= lost and report["cells"]["mismatched"] <= len(lost), "reconcile named other events")
        return cost

    @contextmanager
    def kafka(self) -> Iterator[str]:
        """A broker of the bench's own, in the state folder that bench.py sets."""
        try:
            yield subprocess.check_output([self.binary, "cluster", "up"], text=True).strip()
        finally:
            subprocess.run([self.binary, "cluster", "down"], check=True, capture_output=True)


@contextmanager
def topic(bootstrap: str) -> Iterator[str]:
    name = f"bench-{os.urandom(4).hex()}"
    admin = AdminClient({"bootstrap.servers": bootstrap})
    admin.create_topics([NewTopic(name, PARTITIONS)])[name].result()
    yield name
    admin.delete_topics([name])[name].result()


def speed(ours: Cost, peer: Cost) -> str:
    return f"{peer.seconds / ours.seconds:.2f} × the speed"


def files(bench: Bench) -> Iterator[Row]:
    events = bench.events
    pipeline = bench.write("files.yaml", {"contract": str(CONTRACT)})
    short, lost = workload.published_file(events)
    duckdb, batch, agreeing, explaining = medians(
        bench.rounds,
        lambda: bench.duckdb(events),
        lambda: bench.batch(events),
        lambda: bench.reconcile(pipeline, bench.folder / "duckdb.csv", set(), "--events", events),
        lambda: bench.reconcile(pipeline, short, lost, "--events", events),
    )
    bench.require_equal_answers()
    memory = f", {batch.peak_bytes / duckdb.peak_bytes:.2f} × the memory"
    yield Row("`batch`", str(batch), f"DuckDB: {duckdb}", speed(batch, duckdb) + memory)
    yield Row("`reconcile`, all cells right", str(agreeing), "the same", speed(agreeing, duckdb))
    yield Row("`reconcile`, ten cells to explain", str(explaining), "the same", speed(explaining, duckdb))
    raw = events.stat().st_size
    packed = next((bench.folder / "runs").glob("*/packet.db")).stat().st_size
    yield Row(
        "Its packet",
        f"{packed / 1e6:,.0f} MB",
        f"the events: {raw / 1e6:,.0f} MB",
        f"{packed / raw:.2f} × the size",
    )


def avro(bench: Bench) -> Iterator[Row]:
    """A fifth of the events, since Python writes the container file."""
    lines = workload.events_file(bench.folder, bench.count // 5)
    container = workload.avro_file(lines)
    as_json, as_avro = medians(bench.rounds, lambda: bench.batch(lines), lambda: bench.batch(container))
    bench.duckdb(lines)
    bench.require_equal_answers()
    yield Row(
        "`batch` on Avro, a fifth of the events", str(as_avro), f"on JSON: {as_json}", speed(as_avro, as_json)
    )


def protobuf(bench: Bench) -> Iterator[Row]:
    """A fifth of the events, since Python writes the dumps."""
    lines = workload.events_file(bench.folder, bench.count // 5)
    contract = workload.protobuf_contract(bench.folder, CONTRACT)
    plain, framed = workload.kcat_files(lines)
    as_json, as_protobuf = medians(
        bench.rounds, lambda: bench.batch(plain), lambda: bench.batch(framed, contract)
    )
    bench.duckdb(lines)
    bench.require_equal_answers()
    yield Row(
        "`batch` on a dump of Protobuf, a fifth of the events",
        str(as_protobuf),
        f"of JSON: {as_json}",
        speed(as_protobuf, as_json),
    )


def drills(bench: Bench) -> Iterator[Row]:
    large, core = medians(
        bench.rounds,
        lambda: bench.judge("run", "fault-recovery", "--set", "traffic.events=1000000")[0],
        lambda: bench.judge("run", *CORE)[0],
    )
    yield Row("`fault-recovery` with a million events, embedded", str(large))
    yield Row("The six core scenarios, embedded", str(core))


def send(bench: Bench) -> Iterator[Row]:
    """Half the events. Each is timed by its own clock, from the first send to the last acknowledgement."""
    count = bench.count // 2
    idle = {
        "command": "sleep 3600",
        "watermark": {"scope": "min"},
        "drain": {"offsets": False, "settle": "50ms"},
    }
    pipeline = bench.write("idle.yaml", {"contract": str(CONTRACT), **idle})
    lines = workload.events_file(bench.folder, 200_000)
    jars = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "paritydrill/kafka/libs/*"

    def ours(bootstrap: str) -> Cost:
        events = ("--set", f"traffic.events={count}")
        _, (report,) = bench.judge(
            "run", "baseline", "--pipeline", pipeline, "--bootstrap", bootstrap, *events, exit_code=1
        )
        require(report["events"]["read"] >= count, "not every event was read back")
        with closing(sqlite3.connect(report["packet"])) as packet:
            (sending_ms,) = packet.execute("select value from meta where name = 'sending_ms'").fetchone()
        return Cost(int(sending_ms) / 1000)

    def theirs(bootstrap: str) -> Cost:
        output = bench.folder / "perf-test.txt"
        with topic(bootstrap) as name:
            tool = ["java", "-cp", jars, "org.apache.kafka.tools.ProducerPerformance", "--topic", name]
            load = ["--num-records", count, "--throughput", -1, "--payload-file", lines]
            tuning = ["--command-property", "acks=all", "linger.ms=20", "batch.size=1000000"]
            measure([*tool, *load, "--bootstrap-server", bootstrap, *tuning], output)
        sent, rate = re.findall(r"(\d+) records sent, ([\d.]+) records/sec", output.read_text())[-1]
        require(int(sent) == count, "kafka-producer-perf-test did not send every record")
        return Cost(count / float(rate))

    with bench.kafka() as bootstrap:
        drill, peer = medians(bench.rounds, lambda: ours(bootstrap), lambda: theirs(bootstrap))
    yield Row(
        "Generating and sending half the events to Kafka",
        str(drill),
        f"kafka-producer-perf-test: {peer}",
        speed(drill, peer),
    )


def live(bench: Bench) -> Iterator[Row]:
    bench.duckdb(bench.events)
    with bench.kafka() as bootstrap, topic(bootstrap) as name:
        kcat = ["kcat", "-b", bootstrap, "-t", name]
        subprocess.run([*kcat, "-P", "-X", "linger.ms=20", "-l", bench.events], check=True)
        pipeline = bench.write("live.yaml", {"contract": str(CONTRACT), "topics": {"input": name}})
        queues = ["-X", "queued.min.messages=1000000", "-X", "queued.max.messages.kbytes=1048576"]
        ours, peer = medians(
            bench.rounds,
            lambda: bench.reconcile(pipeline, bench.folder / "duckdb.csv", set(), "--bootstrap", bootstrap),
            lambda: measure([*kcat, "-C", "-e", "-q", *queues], Path(os.devnull)),
        )
    yield Row("`reconcile` from a live topic", str(ours), f"`kcat -C`: {peer}", speed(ours, peer))


def large(bench: Bench) -> Iterator[Row]:
    """Ten times the events, in the default --memory of 1GiB."""
    larger = replace(bench, count=10 * bench.count)
    pipeline = bench.write("files.yaml", {"contract": str(CONTRACT)})
    bench.duckdb(bench.events)
    rows = (bench.folder / "duckdb.csv").rename(bench.folder / "tenth.csv")
    bench.duckdb(larger.events)
    costs = medians(
        bench.rounds,
        lambda: bench.batch(bench.events),
        lambda: bench.batch(larger.events),
        lambda: bench.reconcile(pipeline, rows, set(), "--events", bench.events),
        lambda: larger.reconcile(pipeline, bench.folder / "duckdb.csv", set(), "--events", larger.events),
    )
    bench.require_equal_answers()
    for command, (usual, tenfold) in (("batch", costs[:2]), ("reconcile", costs[2:])):
        ratio = f"{tenfold.seconds / 10 / usual.seconds:.2f} × the time for an event"
        yield Row(f"`{command}`, ten times the events", str(tenfold), f"a tenth of them: {usual}", ratio)


TRIALS = {trial.__name__: trial for trial in (files, avro, protobuf, drills, send, live, large)}
