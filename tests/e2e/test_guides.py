"""The README and the guides: their commands work, and their links lead somewhere."""

import re
import sys
from pathlib import Path

import pytest

from guides import BLOCK, Step, follow, missing_lines
from installed import call
from product import ROOT, Product

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "name", ["README.md", "docs/ci.md", "docs/staging.md", "docs/incidents.md", "docs/sql-guide.md"]
)
def test_the_commands_of_a_guide_work(paritydrill_fast: Product, name: str) -> None:
    page = (ROOT / name).read_text()
    done = follow(
        page.replace(" fixtures/", f" {ROOT}/fixtures/").replace("\nfixtures/", "\n.../fixtures/"),
        paritydrill_fast,
    )
    assert any("paritydrill " in step.command for step, _ in done)
    if name in ("README.md", "docs/ci.md", "docs/sql-guide.md"):
        for step, printed in done:
            assert missing_lines(step, printed) == [], printed


def test_a_page_is_run_in_order_in_one_shell(paritydrill: Product) -> None:
    page = (
        "```yaml file=a/b.yaml\nit's: here\n```\n"
        "<!-- not run: it would fail -->\n```sh\nfalse\n```\n"
        "1. ```\n\n   ```sh\n   cd a\n   ```\n"
        "```console\n$ cat \\\n  b.yaml\nit's ...\n$ false    # exits 1\n```\n"
    )
    assert follow(page, paritydrill)[2:] == [
        (Step("cat \\\n  b.yaml", ["it's ..."]), "it's: here\n"),
        (Step("false    # exits 1"), ""),
    ]


def test_a_wrong_command_or_output_is_noticed(paritydrill: Product) -> None:
    assert missing_lines(Step("", ["one ... three", "four"]), "one two three\nfourteen\n") == ["four"]
    with pytest.raises(AssertionError, match="gave 2, not 0"):
        follow("```sh\nparitydrill rn | cat\n```\n", paritydrill)


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere() -> None:
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page() -> None:
    listed = re.findall(r"^\| \[.+?\]\((docs/[^)]+)\)", PAGES[0].read_text(), re.MULTILINE)
    assert sorted(set(listed)) == [f"docs/{page.name}" for page in PAGES[2:]]


@pytest.mark.parametrize(
    ("name", "schema"), [("github.yml", "github-workflows"), ("gitlab.yml", "gitlab-ci")]
)
def test_a_ci_example_fits_its_server_and_runs_the_guides_command(name: str, schema: str) -> None:
    example = ROOT / "fixtures/ci" / name
    call(sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}", example)
    (command,) = re.findall("paritydrill run .*", example.read_text())
    assert f"$ {command}\n" in (ROOT / "docs/ci.md").read_text()


def test_the_architecture_names_files_that_exist() -> None:
    paths = re.findall(r"`(\w+/[\w/.-]*)`", (ROOT / "docs/architecture.md").read_text())
    assert len(paths) > 50
    places = [ROOT, ROOT / "harness"]
    assert [p for p in paths if "NAME" not in p and not any((top / p).exists() for top in places)] == []
