"""The whole gate for 20 seeds, with every core kept busy. Too slow for CI: ./dev soak."""

import pytest

from gates import gate_job, listed
from product import PASS, ROOT, Product

pytest_plugins = ["conftest"]  # the fixtures of tests/e2e


@pytest.mark.usefixtures("busy_cores")
@pytest.mark.parametrize("job", ["built-in", "python"])
@pytest.mark.parametrize("seed", range(1, 21))
def test_a_sound_pipeline_passes(paritydrill_fast: Product, job: str, seed: int) -> None:
    built_in = ROOT / "fixtures/receipts/pipeline.yaml"
    path = built_in if job == "built-in" else paritydrill_fast.write("job.yaml", gate_job())
    flags = ("--cluster", "embedded", "--seed", seed)
    reports = paritydrill_fast.judge("run", "--pipeline", path, *flags, timeout=1800).expect(PASS).lines
    reasons = listed(paritydrill_fast, path, *flags)
    assert [report["name"] for report in reports] == [name for name in reasons if reasons[name] is None]
    assert all(report["cells"]["compared"] > 0 for report in reports)
