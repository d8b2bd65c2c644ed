"""The GitHub Actions example, checked by actionlint, which Go fetches and builds."""

from installed import call
from product import ROOT


def test_actionlint_accepts_the_example() -> None:
    linter = "github.com/rhysd/actionlint/cmd/actionlint@v1.7.7"
    assert call("go", "run", linter, ROOT / "fixtures/ci/github.yml") == ""
