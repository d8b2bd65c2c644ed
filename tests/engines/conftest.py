"""The end-to-end tests' fixtures, for a run of this folder alone."""

import runpy

from product import ROOT

FIXTURES = runpy.run_path(str(ROOT / "tests/e2e/conftest.py"))
kafka = FIXTURES["kafka"]
paritydrill_fast = FIXTURES["paritydrill_fast"]
