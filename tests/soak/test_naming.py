"""The figures of docs/findings.md for cells of 1,000 events. Too slow for CI: ./dev soak."""

from dataclasses import replace

import pytest

from product import Product
from test_explanations import Setting, basket, judge_trials, log_normal

pytest_plugins = ["conftest"]  # the fixtures of tests/e2e

TRIALS = 500
LARGE = Setting(log_normal, large=True, most_faults=1)


@pytest.mark.parametrize(("price", "least"), [(log_normal, 0.85), (basket, 0.5)])
def test_single_faults_are_named(paritydrill_fast: Product, price, least: float) -> None:
    solved = judge_trials(paritydrill_fast, TRIALS, replace(LARGE, price=price))
    assert sum(solved) >= least * len(solved)


@pytest.mark.parametrize("setting", [replace(LARGE, most_faults=2), replace(LARGE, unknown=True)])
def test_other_faults_are_never_named_wrongly(paritydrill_fast: Product, setting: Setting) -> None:
    judge_trials(paritydrill_fast, TRIALS, setting)
