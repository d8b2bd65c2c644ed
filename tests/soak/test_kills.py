"""kill -9 at 50 random moments of a drill. Too slow for CI: ./dev soak."""

import os
import random
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

from product import FAST_BINARY, INCONCLUSIVE, PASS, Product
from remains import verdict_of_remains

KILLS = 50


def test_no_kill_leaves_a_corrupt_packet_or_a_false_pass(tmp_path: Path) -> None:
    # A killed run cannot remove its scratch folder, so that goes in ours.
    product = Product(FAST_BINARY, tmp_path, {**os.environ, "TMPDIR": str(tmp_path)})
    arguments = ("run", "fault-recovery", "--cluster", "embedded", "--out", product.out, "--json")
    began = time.monotonic()
    whole = product(*arguments).expect(PASS).report
    length = time.monotonic() - began
    moments = random.Random(1)
    verdicts: Counter[int | None] = Counter()
    while verdicts.total() < KILLS:
        shutil.rmtree(product.out, ignore_errors=True)
        with product.start(*arguments) as run:
            try:
                run.wait(moments.uniform(0, length))
            except subprocess.TimeoutExpired:
                run.kill()
                run.wait()
                verdicts[verdict_of_remains(product, whole)] += 1
    print(f"exit codes of check: {dict(verdicts)}")
    assert verdicts[INCONCLUSIVE] > 0
