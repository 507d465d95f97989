"""A whole curve against a solve of the same target. Each starts from the bare system."""

import pytest

from bench.problems import FAMILIES, Problem
from sparsechain.studies.curves import curve_of
from sparsechain.studies.outcomes import outcomes_of

JOBS = {
    "solve": lambda analysis: analysis.summary,
    "curve": curve_of,
    "by parameter": lambda analysis: outcomes_of(analysis, [1000]),
}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("name", [*FAMILIES, "xbar"])
def test_curves(race, size, seed, name, job):
    problem = Problem(name, size, seed)
    race("curves", name, job, lambda: JOBS[job](problem.analysis()), rounds=3)
