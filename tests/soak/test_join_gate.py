"""Every stock scenario that applies, on a job with two inputs and a query. Too slow for CI: ./dev soak."""

import pytest

from joins import join_job
from product import PASS, Product

pytest_plugins = ["conftest"]  # the fixtures of tests/e2e


@pytest.mark.usefixtures("busy_cores")
@pytest.mark.parametrize("seed", range(1, 4))
def test_a_sound_join_passes(paritydrill_fast: Product, seed: int) -> None:
    path = paritydrill_fast.write("job.yaml", join_job(watermark={"scope": "min"}))
    flags = ("--cluster", "embedded", "--seed", seed, "--set", "traffic.events=4000")
    reports = paritydrill_fast.judge("run", "--pipeline", path, *flags, timeout=3600).expect(PASS).lines
    assert len(reports) >= 15
