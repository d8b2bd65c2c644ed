"""`batch` on the same events as JSON and as Avro: python tests/bench/avro_speed.py BINARY FOLDER [COUNT]."""

import json
import resource
import subprocess
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import fastavro
from workload import events_file

CONTRACT = Path(__file__).resolve().parents[2] / "fixtures/receipts/contract.yaml"
ROUNDS = 7
TYPES = {
    "receipt_id": "string",
    "occurred_at": {"type": "long", "logicalType": "timestamp-millis"},
    "store": "string",
    "type": {"type": "enum", "name": "Type", "symbols": ["sale", "refund", "heartbeat"]},
    "amount": {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2},
    "revision": "int",
    "schema_version": "int",
    "channel": ["null", "string"],
}


def as_avro(lines: Path) -> Path:
    path = lines.with_suffix(".avro")
    if not path.exists():
        schema = {
            "type": "record",
            "name": "Receipt",
            "fields": [{"name": n, "type": t} for n, t in TYPES.items()],
        }
        with lines.open() as source, path.with_suffix(".new").open("wb") as out:
            events = (json.loads(line, parse_float=Decimal) for line in source)
            timed = (
                {**e, "occurred_at": datetime.fromisoformat(e["occurred_at"][:-1] + "+00:00")} for e in events
            )
            fastavro.writer(out, schema, timed)
        path.with_suffix(".new").rename(path)
    return path


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main(binary: str, folder: str, count: str = "1000000") -> None:
    lines = events_file(Path(folder), int(count))
    times: dict[Path, list[float]] = {lines: [], as_avro(lines): []}
    answers = set()
    for _ in range(ROUNDS):
        for path, taken in times.items():
            before = cpu_seconds()
            answers.add(subprocess.check_output([binary, "batch", CONTRACT, "--events", path, "--quiet"]))
            taken.append(cpu_seconds() - before)
    if len(answers) != 1:
        sys.exit("the answers differ")
    for path, taken in times.items():
        print(f"{path.name}: a median of {sorted(taken)[ROUNDS // 2]:.3f} CPU seconds in {ROUNDS} runs")


if __name__ == "__main__":
    main(*sys.argv[1:])
