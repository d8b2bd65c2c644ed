"""The pipeline itself as the truth."""

from product import FAIL, PASS, USAGE
from sales import CONTRACT, job

METRIC = {"name": "hourly_sales", "truth": "calm_run", "key": ["window_start", "store"], "timescale": "1h"}
SMALL = ["--set", "traffic.events=600", "--cluster", "embedded"]


def pipeline(paritydrill, manner, **keys):
    return paritydrill.write("pipeline.yaml", job(manner, contract=CONTRACT | {"metrics": [METRIC]}, **keys))


def test_a_job_that_faults_do_not_change_passes_and_the_report_says_what_that_shows(paritydrill):
    report = (
        paritydrill.judge("run", "duplicate-burst", "--pipeline", pipeline(paritydrill, "sound"), *SMALL)
        .expect(PASS)
        .report
    )
    assert report["cells"]["compared"] > 20
    assert any("not whether its logic is right" in note for note in report["notes"])


def test_a_job_that_counts_duplicates_differs_from_its_calm_run(paritydrill):
    report = (
        paritydrill.judge(
            "run", "duplicate-burst", "--pipeline", pipeline(paritydrill, "counts-copies"), *SMALL
        )
        .expect(FAIL)
        .report
    )
    assert {finding["cause"] for finding in report["findings"]} == {"duplicate_counted"}
    assert (
        paritydrill("check", report["packet"], "--json").expect(FAIL).report["findings"] == report["findings"]
    )
    paritydrill("redact", report["packet"], "--out", "copy.db").expect(PASS)


def test_files_are_reconciled_against_a_calm_run(paritydrill):
    paritydrill.write(
        "events.jsonl",
        [{"id": f"e-{n}", "at": 3_600_000 * (n // 4), "store": "a", "amount": 1.5} for n in range(8)],
    )
    rows = [{"window_start": 3_600_000 * hour, "store": "a", "sales": 4, "revenue": 6} for hour in range(2)]
    command = [
        "reconcile",
        pipeline(paritydrill, "sound"),
        "--events",
        "events.jsonl",
        "--results",
        "rows.jsonl",
        "--cluster",
        "embedded",
    ]
    paritydrill.write("rows.jsonl", rows)
    paritydrill.judge(*command).expect(PASS)
    paritydrill.write("rows.jsonl", [rows[0], rows[1] | {"revenue": 7}])
    [finding] = paritydrill.judge(*command).expect(FAIL).report["findings"]
    assert (finding["cause"], finding["expected"]["revenue"]) == ("value_altered", "6")


def test_a_calm_run_needs_a_command_that_starts_the_pipeline(paritydrill):
    path = paritydrill.write("pipeline.yaml", {"contract": CONTRACT | {"metrics": [METRIC]}})
    assert "has no `command`" in paritydrill("validate", path).expect(USAGE).stderr
