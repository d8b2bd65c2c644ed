"""The YAML files, as a user meets them: `validate`, its messages, and the pages that describe the keys."""

import re

import pytest

from product import PASS, ROOT, USAGE, Product

CONTRACT = """\
events:
  time: at
metrics:
  - name: sales
    definition: Sales at the café
    window: {size: 1h}
    measures: {n: count}
"""
SHIPPED = sorted([*ROOT.glob("scenarios/*.yaml"), *ROOT.glob("fixtures/receipts/*.yaml")])


def test_the_shipped_files_are_valid(paritydrill: Product) -> None:
    assert len(SHIPPED) >= 8
    for path in SHIPPED:
        paritydrill("validate", path).expect(PASS)


def test_a_mistake_is_placed_in_the_file_that_holds_it(paritydrill: Product) -> None:
    paritydrill.write("drills/s.yaml", "pipeline: ../job/p.yaml\ntraffic: {events: 10}\n")
    paritydrill.write("job/p.yaml", "engine: reference\ncontract: c.yaml\n")
    paritydrill.write("job/c.yaml", CONTRACT.replace("size", "sise"))
    for command in ["validate", "run"]:
        message = paritydrill(command, "drills/s.yaml").expect(USAGE).stderr
        assert "job/c.yaml:6:14: unknown key 'sise'; did you mean 'size'?" in message
    assert not (paritydrill.folder / "reports").exists()


@pytest.mark.parametrize(
    "content",
    [
        CONTRACT.replace("\n", "\r\n").encode("utf-8-sig"),
        CONTRACT.encode("utf-16"),
        f"---\n{CONTRACT}...\n".encode(),
    ],
    ids=["Notepad", "PowerShell", "document markers"],
)
def test_a_contract_saved_another_way_means_the_same(paritydrill: Product, content: bytes) -> None:
    events = paritydrill.write("events", [{"at": "2026-03-01T10:30:00Z"}])
    cell = paritydrill("batch", paritydrill.write("c.yaml", content), "--events", events).expect(PASS).report
    assert (cell["window_start"], cell["values"]) == ("2026-03-01T10:00:00Z", {"n": "1"})


def test_set_changes_the_answer_and_is_checked(paritydrill: Product) -> None:
    events = paritydrill.write("events", [{"at": "2026-03-01T10:30:00Z"}])
    batch = ["batch", paritydrill.write("c.yaml", CONTRACT), "--events", events, "--set"]
    cell = paritydrill(*batch, "metrics.sales.window.size=1d").expect(PASS).report
    assert cell["window_end"] == "2026-03-02T00:00:00Z"
    message = paritydrill(*batch, "metrics.sales.window.zome=UTC").expect(USAGE).stderr
    assert "--set metrics.sales.window.zome=UTC: unknown key 'zome'; did you mean 'zone'?" in message


@pytest.mark.parametrize(
    ("page", "sources"),
    [
        ("contract.md", ["contract.c", "input.c", "fields.c", "metric.c"]),
        ("pipeline.md", ["pipeline.c", "result_layout.c"]),
    ],
)
def test_a_page_names_every_key_and_its_examples_are_valid(
    paritydrill: Product, page: str, sources: list[str]
) -> None:
    text = (ROOT / "docs" / page).read_text()
    tables = "".join((ROOT / "harness/spec" / source).read_text() for source in sources)
    keys = set(re.findall(r'\{"(\w+)", read_', tables))
    assert len(keys) > 30
    assert keys - set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text)))) == set()

    contract, *_ = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/contract.md").read_text(), re.DOTALL)
    paritydrill.write("contract.yaml", contract)
    for example in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL):
        paritydrill("validate", paritydrill.write("example.yaml", example)).expect(PASS)
