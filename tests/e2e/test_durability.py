"""Whenever its writer is killed or its disk fills, a packet opens, and passes only if it is whole."""

import itertools
import resource
import shutil
import subprocess

import pytest

from bad_disk import KILLED, BadDisk
from product import ENVIRONMENT, INCONCLUSIVE, PASS
from remains import verdict_of_remains
from tills import dump_of, pipeline_of, rows_of, steady_sales


@pytest.mark.parametrize("fills", [False, True], ids=["killed", "disk full"])
def test_stopped_at_every_write(paritydrill_fast, tmp_path, fills):
    paritydrill = paritydrill_fast
    sales = steady_sales()
    arguments = (
        *("reconcile", paritydrill.write("pipeline.yaml", pipeline_of()), "--out", paritydrill.out),
        *("--events", paritydrill.write("events.jsonl", dump_of(sales))),
        *("--results", paritydrill.write("results.jsonl", rows_of(sales))),
    )
    whole = paritydrill(*arguments, "--json").expect(PASS).report
    disk = BadDisk.build(tmp_path)
    verdicts = []
    for at in itertools.count(1):
        shutil.rmtree(paritydrill.out)
        outcome = disk.run(paritydrill, *arguments, file=f"{paritydrill.out}/", at=at, fills=fills)
        verdicts.append(verdict_of_remains(paritydrill, whole))
        if outcome.code == PASS:
            break
        outcome.expect(ENVIRONMENT if fills else KILLED)
        assert not fills or "disk is full" in outcome.stderr or "No space left" in outcome.stderr
    # A reconcile that fails removes its unfinished packet.
    stages = [None, PASS] if fills else [None, INCONCLUSIVE, PASS]
    assert [verdict for verdict, _ in itertools.groupby(verdicts)] == stages


def test_a_drill_whose_disk_fills_is_exit_4_and_no_pass(paritydrill, tmp_path):
    arguments = ("run", "baseline", "--out", paritydrill.out)
    disk = BadDisk.build(tmp_path)
    outcome = disk.run(paritydrill, *arguments, file="/packet.db-journal", at=8, fills=True)
    assert "disk is full" in outcome.expect(ENVIRONMENT).stderr
    assert verdict_of_remains(paritydrill, None) == INCONCLUSIVE


def test_a_limit_on_file_size_is_exit_4(paritydrill):
    sales = steady_sales()
    done = subprocess.run(
        [
            *(paritydrill.binary, "reconcile", paritydrill.write("pipeline.yaml", pipeline_of())),
            *("--events", paritydrill.write("events.jsonl", dump_of(sales))),
            *("--results", paritydrill.write("results.jsonl", rows_of(sales))),
        ],
        capture_output=True,
        text=True,
        cwd=paritydrill.folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert (done.returncode, "cannot write" in done.stderr) == (ENVIRONMENT, True), done.stderr
