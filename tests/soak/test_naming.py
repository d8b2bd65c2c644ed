"""The figures of docs/findings.md for weak evidence and for large cells. Too slow for CI: ./dev soak."""

import pytest

from product import Product
from test_explanations import TRIALS, WEAK, Setting, basket, judge_trials, log_normal

pytest_plugins = ["conftest"]  # the fixtures of tests/e2e


@pytest.mark.parametrize(("price", "trials", "least"), [(log_normal, 500, 0.85), (basket, 50, 0.4)])
def test_single_faults_are_named(paritydrill_fast: Product, price, trials: int, least: float) -> None:
    solved = judge_trials(paritydrill_fast, trials, Setting(price, large=True, most_faults=1))
    assert sum(solved) >= least * len(solved)


@pytest.mark.parametrize("variant", WEAK)
def test_weak_evidence_never_gives_a_wrong_exact(paritydrill_fast: Product, variant: str) -> None:
    judge_trials(paritydrill_fast, TRIALS, WEAK[variant])
