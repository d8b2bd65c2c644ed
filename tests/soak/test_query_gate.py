"""The last step of docs/sql-guide.md."""

from product import PASS, ROOT


def test_the_guides_job_passes_the_gate(paritydrill):
    paritydrill.judge(
        "run",
        "--pipeline",
        ROOT / "fixtures/paid-orders/pipeline.yaml",
        "--cluster",
        "embedded",
        timeout=1800,
    ).expect(PASS)
