"""Times whole processes, ours and a peer's in turn, and keeps the medians."""

import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

MIB = 1 << 20


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: float = 0
    cpu_seconds: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s" + (f", {self.peak_bytes / MIB:,.0f} MiB" if self.peak_bytes else "")


def measure(command: Sequence[object], output: Path, exit_code: int = 0) -> Cost:
    """The peak is that of the largest process among the command and the children that it waited for.

    GNU time reads it, since a child of ours would begin with our own peak.
    """
    with output.open("wb") as out:
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "--format=%U %S %M", *map(str, command)], stdout=out, stderr=subprocess.PIPE, text=True
        )
        seconds = time.perf_counter() - start
    if done.returncode != exit_code:
        raise SystemExit(f"{done.args} gave exit {done.returncode}\n{done.stderr[-2000:]}")
    user, system, peak_kib = map(float, done.stderr.split()[-3:])
    return Cost(seconds, peak_kib * 1024, user + system)


def medians(rounds: int, *contenders: Callable[[], Cost]) -> list[Cost]:
    """Each round runs every contender once, so that a noisy minute hits all alike."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [
        Cost(*map(median, zip(*map(astuple, costs), strict=True))) for costs in zip(*results, strict=True)
    ]
