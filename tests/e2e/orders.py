"""Samples of the events that orders_job.py was written for, and of its rows."""

import random
import shlex
import sys
import uuid
from collections import defaultdict
from decimal import Decimal
from pathlib import Path
from typing import Any

CITIES = ["Oslo", "São Paulo", "Lyon", "Pune", "Cork", "Graz", "Kobe", "Lima"]
SCENARIO = {
    "scenario": "trial",
    "traffic": {"events": 600, "span": "3 windows", "partitions": 2},
    "faults": [{"duplicate_burst": {"at": "1.5 windows", "events": 20}}],
}


def job(manner: str, *sink: str) -> str:
    return shlex.join([sys.executable, str(Path(__file__).with_name("orders_job.py")), manner, *sink])


def events() -> list[dict[str, Any]]:
    draw = random.Random(5)
    return [
        {
            "meta": {
                "ingestedAt": 1772359200000 + number,
                "eventId": str(uuid.UUID(int=draw.getrandbits(128))),
                "occurredAt": f"2026-03-01 {10 + number // 100}:{draw.randrange(60):02}:07",
                "source": {"app": "till \N{SHOPPING TROLLEY}", "live": True, "trace": None},
            },
            "order": {
                "items": draw.randrange(1, 9),
                "total": f"{draw.randrange(100, 90000) / 100:.2f}",
                "shop": {"city": draw.choice(CITIES), "zip": "0150"},
                "lines": [{"sku": "a: b", "qty": 2}],
            },
        }
        for number in range(300)
    ]


def rows() -> list[dict[str, Any]]:
    cells = defaultdict(list)
    for event in events():
        hour = f"2026-03-01T{event['meta']['occurredAt'][11:13]}:00:00Z"
        cells[hour, event["order"]["shop"]["city"]].append(Decimal(event["order"]["total"]))
    return [
        {"hour": hour, "town": town, "n": len(amounts), "takings": str(sum(amounts))}
        for (hour, town), amounts in cells.items()
    ]
