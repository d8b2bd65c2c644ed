"""How often a planted run is named exactly, under four kinds of query. docs/sql.md has the figures."""

import pytest

from auctions import JOBS, plant_runs

SEEDS = 12


@pytest.mark.parametrize("job", JOBS)
def test_most_runs_are_named_and_none_wrongly(paritydrill, job):
    tally = plant_runs(paritydrill, JOBS[job], range(100, 100 + SEEDS), 2000)
    print(job, tally)
    assert tally["wrong"] == 0
    assert tally["exact"] >= 0.85 * SEEDS
