"""Watchers on real Kafka, beside a model of a pipeline that runs in real time."""

import json
import random
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from confluent_kafka import Producer

from live import STORES, Live, Sale
from product import Product
from sales import query, wait_for

LAST = ("--since", "last", "--history", "history.db")
HOOKS = {
    f"on_{event}": f'echo "{event} $PARITYDRILL_ALERT_ID $PARITYDRILL_REPORT" >> pages'
    for event in ("fail", "inconclusive", "error")
}


def pages(product: Product) -> list[str]:
    """The verdict of each command that has run."""
    return [line.split()[0] for line in page_lines(product)]


def page_lines(product: Product) -> list[str]:
    path = product.folder / "pages"
    return path.read_text().splitlines() if path.exists() else []


def ask(product: Product, sql: str) -> list[Any]:
    return query(product.folder / "history.db", sql)


def items(product: Product) -> list[tuple[str, str]]:
    return ask(product, "select kind, cause from queue where kind != 'anomaly'")


def judged_until_ms(product: Product) -> int:
    path = product.folder / "m.prom"
    lines = path.read_text().splitlines() if path.exists() else []
    times = [float(line.split()[-1]) for line in lines if line.startswith("paritydrill_judged_until")]
    return round(min(times, default=0) * 1000)


def start_watcher(live: Live, *flags: object) -> "subprocess.Popen[bytes]":
    product = live.paritydrill
    common = ("--bootstrap", live.cluster.address, "--out", "out", "--prometheus", "m.prom", "--quiet")
    with (product.folder / "log").open("ab") as log:
        return subprocess.Popen(
            [product.binary, "reconcile", "pipeline.yaml", *LAST, *common, *map(str, flags)],
            stdout=log,
            stderr=log,
            cwd=product.folder,
            env=product.environment,
        )


def feed(live: Live, start_ms: int, windows: int, wrong: int) -> None:
    """Sends each window's sales when it ends, and then the rows of the one before. One row lacks a sale."""
    earlier: list[Sale] = []
    for number in range(windows + 1):
        begins_ms = start_ms + number * live.window_ms
        time.sleep(max((begins_ms + live.window_ms) / 1000 - time.time(), 0))
        sales = [Sale(f"sale-{number}-{i}", begins_ms + i * live.window_ms // 8, i % 2) for i in range(8)]
        live.send(sales)
        live.publish(earlier)
        earlier = sales[1:] if number == wrong else sales


def kill_at_random(live: Live, windows: int, life_s: float, midway: Callable[[], None] | None = None) -> None:
    """Two watchers share a history. Between them they must judge each window once, and report one bug."""
    product = live.paritydrill
    live.window_ms = 1000
    live.contract["metrics"][0] |= {"window": "1s", "lateness": {"allowed": "100ms"}}
    live.pipeline = HOOKS
    live.producer = Producer({"bootstrap.servers": live.cluster.address, "enable.idempotence": True})
    live.write_pipeline()
    start_ms = int(time.time()) * 1000
    end_ms, wrong = start_ms + windows * 1000, windows * 2 // 3
    flags = ("--every", "300ms", "--keep", 1_000_000)
    watchers = [start_watcher(live, *flags) for _ in range(2)]
    chance, kills = random.Random(1), 0
    try:
        with ThreadPoolExecutor() as pool:
            fed = pool.submit(feed, live, start_ms, windows, wrong)
            outage = None
            while not fed.done():
                time.sleep(chance.uniform(0, life_s))
                if midway and not outage and time.time() * 1000 > (start_ms + end_ms) / 2:
                    outage = pool.submit(midway)
                which = chance.randrange(2)
                assert watchers[which].poll() is None, (product.folder / "log").read_text()[-2000:]
                watchers[which].kill()
                watchers[which].wait()
                watchers[which] = start_watcher(live, *flags)
                kills += 1
            fed.result()
            if outage:
                outage.result()
        wait_for(lambda: judged_until_ms(product) == end_ms and not ask(product, "select * from alerts"))
    finally:
        for watcher in watchers:
            watcher.terminate()
        codes = [watcher.wait() for watcher in watchers]
    assert set(codes) <= {0, 143, -15}, "only one that has not begun may die of the signal"

    packets = [Path(packet) for (packet,) in ask(product, "select packet from runs order by id")]
    reports = [json.loads(packet.with_name("report.json").read_text()) for packet in packets]
    judged = [report for report in reports if report["cells"]["compared"]]
    periods = [period_of(report) for report in judged]
    print(f"{kills} kills, {len(reports)} passes, {len(judged)} with windows; pages: {pages(product)}")
    assert (periods[0][0], periods[-1][1]) == (start_ms, end_ms)
    assert all(one[1] == other[0] for one, other in pairwise(periods))
    assert sum(report["cells"]["compared"] for report in judged) == windows * len(STORES)
    assert [report["cells"]["mismatched"] for report in reports if report["verdict"] == "fail"] == [1]
    assert ask(product, "select since_ms, times from queue where kind != 'anomaly'") == [
        (start_ms + wrong * 1000, 1)
    ]
    # A kill while the command runs repeats it, with the same ID.
    assert len({line for line in page_lines(product) if line.startswith("fail")}) == 1


def period_of(report: Any) -> tuple[int, int]:
    (coverage,) = report["coverage"]
    since, until = (datetime.fromisoformat(coverage[key]) for key in ("from", "to"))
    return round(since.timestamp() * 1000), round(until.timestamp() * 1000)
