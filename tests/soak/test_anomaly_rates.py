"""Two days of Poisson traffic with log-normal amounts: few false alarms, and real faults found."""

import os
import random
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

from product import FAST_BINARY, PASS, Product
from tills import stamp

SEEDS = 20
HOUR = 3600
HALVED, HUNDREDFOLD = 30 * HOUR, 40 * HOUR
MEASURES = {"n": "count"} | {kind: {kind: "amount"} for kind in ("sum", "avg", "min", "max")}


def traffic(seed: int, per_minute: float, sigma: float, fault_s: int) -> Iterator[tuple[float, Decimal]]:
    chance, second = random.Random(seed), 0.0
    while (second := second + chance.expovariate(per_minute / 60)) < 48 * HOUR:
        amount = Decimal(f"{chance.lognormvariate(3, sigma):.2f}")
        if not (HALVED <= second < HALVED + fault_s and chance.random() < 0.5):
            yield second, amount * (100 if HUNDREDFOLD <= second < HUNDREDFOLD + fault_s else 1)


def anomalies(product: Product, window_s: int, events: Iterator[tuple[float, Decimal]]) -> list[Any]:
    cells: dict[float, list[Decimal]] = {}
    lines = ["at,amount\n"]
    for second, amount in events:
        cells.setdefault(int(second) // window_s * window_s, []).append(amount)
        lines.append(f"{stamp(int(second))},{amount}\n")
    rows = [
        {"window_start": stamp(start), "n": len(each), "avg": f"{sum(each) / len(each):.6f}"}
        | {kind.__name__: str(kind(each)) for kind in (sum, min, max)}
        for start, each in cells.items()
    ]
    metric = {"name": "m", "window": f"{window_s}s", "measures": MEASURES}
    product.write("pipeline.yaml", {"contract": {"events": {"time": "at"}, "metrics": [metric]}})
    files = "--events", product.write("e.csv", "".join(lines)), "--results", product.write("r.jsonl", rows)
    product.judge("reconcile", "pipeline.yaml", *files, "--complete", "--history", "h.db").expect(PASS)
    return list(product("triage", "--history", "h.db", "--json").report["items"])


@pytest.mark.parametrize(
    ("window_s", "per_minute", "sigma"), [(60, 15, 1), (300, 10, 1.5), (900, 10, 2), (HOUR, 10, 1)]
)
def test_steady_traffic_is_quiet_and_faults_are_found(
    tmp_path: Path, window_s: int, per_minute: float, sigma: float
) -> None:
    false_alarms = 0
    for seed in range(SEEDS):
        steady, faulty = (Product(FAST_BINARY, tmp_path / f"{seed}{n}", os.environ) for n in "ab")
        false_alarms += len(anomalies(steady, window_s, traffic(seed, per_minute, sigma, 0)))
        found = anomalies(faulty, window_s, traffic(seed, per_minute, sigma, HOUR))
        for subject, start in (("events", HALVED), ("sum", HUNDREDFOLD)):
            assert any(
                item["subject"] == subject
                and item["since"] < stamp(start + HOUR)
                and item["until"] > stamp(start)
                for item in found
            ), (seed, subject, found)
    print(f"{false_alarms} false alarms in {SEEDS} runs")
    assert false_alarms <= SEEDS
