"""Continuous reconciliation on real Kafka: ten minutes of kills, and what a pass costs."""

import os
import signal
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from conftest import kafka, product_in  # noqa: F401
from live import HOUR_MS, Live, hour, steady_sales
from product import FAST_BINARY, PASS, Product
from sales import wait_for
from watching import LAST, ask, judged_until_ms, kill_at_random, start_watcher


@pytest.fixture
def owner(tmp_path: Path) -> Iterator[Product]:
    product = product_in(tmp_path, FAST_BINARY)
    try:
        product("cluster", "up", timeout=900).expect(PASS)
        yield product
    finally:
        product("cluster", "down").expect(PASS)


def test_killed_watchers_judge_every_window_once_through_an_outage(owner: Product) -> None:
    live = Live(owner, owner("cluster", "up").expect(PASS).stdout.strip())
    (note,) = (owner.folder / "state").rglob("broker.txt")
    broker = Path("/proc") / note.read_text().split()[0]
    command = (broker / "cmdline").read_text().split("\0")[:-1]
    assert str(owner.folder) in command[-1], "it must be this test's own broker"
    # The controller takes the broker back only once its old session has ended.
    for setting in ("broker.session.timeout.ms=9000", "initial.broker.registration.timeout.ms=240000"):
        command += ["--override", setting]
    with ExitStack() as stack:

        def outage() -> None:
            os.kill(int(broker.name), signal.SIGKILL)
            time.sleep(30)
            again = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=note.parent))
            stack.callback(again.kill)

        kill_at_random(live, 600, 8, outage)


def usage_of(process: "subprocess.Popen[bytes]") -> tuple[float, int]:
    """Its CPU seconds, and the kB that it has resident."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return seconds, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") // 1024


@pytest.mark.parametrize("is_backfill", [False, True])
def test_a_pass_costs_no_more_after_a_thousand_windows(
    request: pytest.FixtureRequest, tmp_path: Path, is_backfill: bool
) -> None:
    owner = product_in(tmp_path, FAST_BINARY)
    live = Live(owner, request.getfixturevalue("kafka"))
    live.write_pipeline()
    watcher = start_watcher(live, "--every", "300ms", "--keep", 3)
    sales = steady_sales(hours=1031)
    reached, costs = 0, {}

    def grow_to(hours: int) -> None:
        nonlocal reached
        now_ms = int(time.time() * 1000) if is_backfill else None
        live.publish(sales[max(reached - 1, 0) * 12 : (hours - 1) * 12])
        live.send(replace(sale, timestamp=now_ms) for sale in sales[reached * 12 : hours * 12])
        reached = hours
        wait_for(lambda: judged_until_ms(owner) == hour(hours) - HOUR_MS)

    def count_passes() -> int:
        return int(ask(owner, "select max(id) from runs")[0][0])

    try:
        for mark in (100, 1000):
            for hours in range(mark, reached, -20)[::-1]:
                grow_to(hours)
            before, passes, sizes = usage_of(watcher)[0], count_passes(), []
            for hours in range(mark + 1, mark + 31):
                grow_to(hours)
                sizes.append(usage_of(watcher)[1])
            seconds = (usage_of(watcher)[0] - before) / (count_passes() - passes)
            read = live.reconcile(*LAST).report["events"]["read"]
            costs[mark] = (read, seconds, statistics.median(sizes))
    finally:
        watcher.terminate()
        assert watcher.wait() == 0
    print(f"events read, CPU seconds and resident kB: {costs}; {count_passes()} passes")
    assert costs[1000][0] == costs[100][0]
    assert costs[1000][1] < 1.5 * costs[100][1]
    assert costs[1000][2] < 1.1 * costs[100][2]
    assert len(list(owner.out.iterdir())) <= 20 * 3
