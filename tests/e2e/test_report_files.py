"""junit.xml, summary.md and --prometheus, each read by a tool that is not ours."""

import csv
import io
import json
import os
import re
import subprocess
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest
from junitparser import Error, Failure, JUnitXml, Skipped
from markdown_it import MarkdownIt

from hostile import OWNER, TEXTS, reconcile_hostile
from product import ENVIRONMENT, FAIL, INCONCLUSIVE, PASS, USAGE, Outcome, Product
from tills import reconcile, rows_of, steady_sales

SMALL = ("--set", "traffic.events=2000")
SALES = steady_sales()
TWICE = SALES[40]


def beside(outcome: Outcome, name: str) -> Path:
    return Path(outcome.report["packet"]).with_name(name)


def double_count(product: Product, *flags: object) -> Outcome:
    sales = [*SALES[:41], TWICE, *SALES[41:]]
    return reconcile(product, sales, rows_of(sales), "--complete", *flags).expect(FAIL)


def cases_of(path: Path) -> dict[str, list[Any]]:
    """Each case's results, once the counts that the file declares are seen to be true."""
    (suite,) = JUnitXml.fromfile(str(path))
    declared = (suite.tests, suite.failures, suite.errors, suite.skipped)
    suite.update_statistics()
    assert declared == (suite.tests, suite.failures, suite.errors, suite.skipped)
    return {case.name: case.result for case in suite}


def kinds_of(path: Path) -> dict[str, type]:
    return {name: type(results[0]) for name, results in cases_of(path).items() if results}


def test_a_failure_is_a_junit_failure_that_names_the_events(paritydrill: Product) -> None:
    (failure,) = cases_of(beside(double_count(paritydrill), "junit.xml"))["parity"]
    assert isinstance(failure, Failure)
    assert failure.message == "1 of 8 cells differ from the expected figures: duplicate_counted"
    assert failure.text.startswith(f"The published total figure is {TWICE.amount:,} too high.")
    assert f"events: {TWICE.id}\n" in failure.text


def test_an_inconclusive_check_is_an_error_and_an_unobserved_one_is_skipped(paritydrill: Product) -> None:
    late = "faults.0.duplicate_burst.at=99 windows"
    outcome = paritydrill.judge("run", "duplicate-burst", *SMALL, "--set", late).expect(INCONCLUSIVE)
    kinds = kinds_of(beside(outcome, "junit.xml"))
    assert (kinds["faults"], kinds["false_zero"], kinds.get("parity")) == (Error, Skipped, None)
    assert Failure not in kinds.values()


def test_an_expected_failure_leaves_the_suite_green(paritydrill: Product) -> None:
    flags = ("--set", "pipeline.defect=no_dedup", "--set", "expect.cause=duplicate_counted")
    outcome = paritydrill.judge("run", "duplicate-burst", *SMALL, *flags).expect(PASS)
    kinds = kinds_of(beside(outcome, "junit.xml"))
    assert "parity" in kinds
    assert set(kinds.values()) == {Skipped}


def rendered(path: Path) -> tuple[set[str], list[str]]:
    """The kinds of element in a Markdown file, and the text of each paragraph or table cell."""
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(path.read_text())
    kinds = {token.type for block in blocks for token in [block, *(block.children or [])]}
    return kinds, ["".join(token.content for token in block.children) for block in blocks if block.children]


def test_the_summary_opens_with_the_verdict_and_the_money(paritydrill: Product) -> None:
    _, texts = rendered(beside(double_count(paritydrill), "summary.md"))
    total = sum(sale.amount for sale in SALES)
    assert texts[0] == "Failed: contract"
    assert texts[1].startswith(f"The published total figure is {TWICE.amount:,} too high. Duplicate events")
    row = texts.index("total")
    assert texts[row + 1 : row + 3] == [f"{total:,}", f"{total + TWICE.amount:,}"]
    assert f"events: {TWICE.id}" in texts


@pytest.mark.parametrize(("text", "shown"), TEXTS.items(), ids=range(len(TEXTS)))
def test_users_text_stays_text(paritydrill: Product, text: str, shown: str) -> None:
    terminal = reconcile_hostile(paritydrill, [text]).expect(FAIL).stdout
    folder = paritydrill.out / "contract"
    (failure,) = cases_of(folder / "junit.xml")["parity"]
    kinds, texts = rendered(folder / "summary.md")
    for output in (terminal, failure.text, "\n".join(texts) + "\n"):
        assert f"@key={shown}: n 5, not 4" in output
        assert f"events: id-{shown}\n" in output
        assert not re.search("[\0-\t\v-\x1f\ufffd]", output)
    assert not kinds & {"html_inline", "html_block", "link_open", "image", "em_open", "s_open"}
    assert "Owner: " + OWNER.replace("\x1b", "\\x1b") in texts
    (finding,) = json.loads((folder / "report.json").read_text())["findings"]
    valid = re.sub("[\udc80-\udcff]", "\ufffd", text)
    assert (finding["group"], finding["event_ids"]) == ({"@key": valid}, [f"id-{valid}"])


def test_users_text_stays_text_in_what_is_read_out_of_a_packet(paritydrill: Product) -> None:
    packet = reconcile_hostile(paritydrill, list(TEXTS), "--json").expect(FAIL).report["packet"]
    other = reconcile_hostile(paritydrill, ["plain"], "--json").report["packet"]
    for command in [
        ("inspect", packet),
        ("inspect", packet, "--window", "2026-05-04T00:00:00Z"),
        ("inspect", packet, "--event", "id-\x1b[2Jred\x07"),
        ("diff", packet, other),
    ]:
        outcome = paritydrill(*command)
        assert "\\x1b[2Jred\\x07" in outcome.stdout, str(outcome)
        assert not re.search("[\0-\t\v-\x1f\ufffd]", outcome.stdout + outcome.stderr)
    table = paritydrill("export", packet, "expected", "--format", "csv").expect(PASS).stdout
    cells = [cell for row in csv.reader(io.StringIO(table, newline="")) for cell in row]
    assert {"'=cmd()", "]]>&amp;", "a|b`c*d*[e](f)"} <= set(cells)
    assert not any(cell.startswith(("=", "@")) for cell in cells)


def test_a_pass_with_a_warning_does_not_say_that_nothing_needs_doing(paritydrill: Product) -> None:
    def next_step(versions: list[int]) -> Any:
        rows = [{**row, "v": version} for row, version in zip(rows_of(SALES), versions, strict=True)]
        outcome = reconcile(paritydrill, SALES, rows, "--complete", results={"version": "v"})
        return outcome.expect(PASS).report["brief"]["next_step"]

    assert next_step([1] * 8) == "Nothing needs doing."
    assert next_step([2] + [1] * 7).startswith("See the warning: ")


def gauges(path: Path) -> dict[str, Decimal]:
    checked = subprocess.run(["promtool", "check", "metrics"], input=path.read_bytes(), capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, b"")
    samples = [line.rsplit(" ", 1) for line in path.read_text().splitlines() if not line.startswith("#")]
    assert len(samples) == len(dict(samples)), "a series is repeated"
    return {name.removeprefix("paritydrill_"): Decimal(value) for name, value in samples}


def verdicts(path: Path) -> list[tuple[str, str]]:
    found = [re.fullmatch(r'verdict\{run="(.*)",verdict="(\w+)"}', n) for n, v in gauges(path).items() if v]
    return [(each[1], each[2]) for each in found if each]


def test_gauges_give_the_drift_and_replace_the_file_whole(paritydrill: Product) -> None:
    path = paritydrill.write("textfile/m.prom", "earlier\n")
    with path.open() as reader:
        outcome = double_count(paritydrill, "--prometheus", path)
        assert reader.read() == "earlier\n"
    assert os.listdir(path.parent) == ["m.prom"]
    found = gauges(path)
    assert found['overstated{run="contract",check="parity",metric="takings",measure="total"}'] == TWICE.amount
    assert found['cells{run="contract",state="mismatched"}'] == 1
    assert found['events{run="contract",class="accepted"}'] == len(SALES)
    assert not any("_max_" in name for name in found), "a lag that was not observed has no sample"
    path.unlink()
    paritydrill("check", outcome.report["packet"], "--prometheus", path).expect(FAIL)
    assert verdicts(path) == [("contract", "fail")]


def test_gauges_hold_each_of_several_runs(paritydrill: Product) -> None:
    flags = ("--set", "pipeline.defect=no_dedup", "--jobs", 2, "--prometheus", "m.prom", *SMALL)
    paritydrill("run", "baseline", "duplicate-burst", "baseline", *flags).expect(FAIL)
    path = paritydrill.folder / "m.prom"
    assert verdicts(path) == [("baseline", "pass"), ("duplicate-burst", "fail"), ("baseline-2", "pass")]
    assert 'producer_to_broker_max_seconds{run="baseline",partition="0"}' in gauges(path)


def test_a_label_is_text(paritydrill: Product) -> None:
    name = 'a"} 1\n\\\x1b'
    metric = {"measures": {name: "count"}}
    flags = ("--complete", "--prometheus", "m.prom")
    reconcile(paritydrill, SALES, rows_of(SALES), *flags, metric=metric, results={"measures": {name: "n"}})
    labels = r'run="contract",check="parity",metric="takings",measure="a\"} 1\\x0a\\\\x1b"'
    assert gauges(paritydrill.folder / "m.prom")[f"expected{{{labels}}}"] == len(SALES)


def test_an_old_pass_does_not_outlive_a_run_that_cannot_be_made(paritydrill: Product) -> None:
    path = paritydrill.folder / "m.prom"
    reconcile(paritydrill, SALES, rows_of(SALES), "--complete", "--prometheus", path).expect(PASS)
    assert verdicts(path) == [("contract", "pass")]
    paritydrill("reconcile", "pipeline.yaml", "--events", "gone", "--prometheus", path).expect(USAGE)
    assert verdicts(path) == [("contract", "error")]
    broken = ("--set", "pipeline.command=exit 7", "--cluster", "embedded")
    paritydrill("run", "baseline", *broken, "--prometheus", path).expect(ENVIRONMENT)
    assert verdicts(path) == [("baseline", "error")]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["nowhere/m.prom"], "cannot write nowhere/m.prom"),
        (["link"], "must be a plain file"),
        (["."], "must be a plain file"),
        (["m.prom", "--dry-run"], "--dry-run judges nothing"),
    ],
)
def test_a_bad_file_for_gauges_is_refused_first(paritydrill: Product, flags: list[str], message: str) -> None:
    (paritydrill.folder / "link").symlink_to("elsewhere")
    assert message in paritydrill("run", "baseline", "--prometheus", *flags).expect(USAGE).stderr
    assert os.listdir(paritydrill.folder) == ["link"]
