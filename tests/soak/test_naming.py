"""The figures of docs/findings.md for cells of 1,000 events. Too slow for CI: ./dev soak."""

import pytest

from product import Product
from test_explanations import Setting, basket, judge_trials, log_normal

pytest_plugins = ["conftest"]  # the fixtures of tests/e2e


@pytest.mark.parametrize(("price", "trials", "least"), [(log_normal, 500, 0.85), (basket, 50, 0.4)])
def test_single_faults_are_named(paritydrill_fast: Product, price, trials: int, least: float) -> None:
    solved = judge_trials(paritydrill_fast, trials, Setting(price, large=True, most_faults=1))
    assert sum(solved) >= least * len(solved)
