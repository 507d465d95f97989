"""A sweep's throughput from an empty store, and the search for equal chains that precedes it."""

from functools import partial

import numpy as np
import pytest

import sparsechain
from sparsechain.sweeps.equal_chains import equal_chains


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(("name", "sample"), [("smooth:12", 4096), ("smooth:18", 128)])
def test_sweep(benchmark, tmp_path_factory, name, sample, jobs):
    system = sparsechain.load(name)

    def sweep(size):
        store = tmp_path_factory.mktemp("store")
        return sparsechain.sweep(system, sample=size, jobs=jobs, store=store, progress=False)

    sweep(1)
    benchmark.group = name
    result = benchmark.pedantic(sweep, [sample], rounds=3)
    assert result.computed == sample and not result.failures


@pytest.mark.parametrize(
    ("name", "chains"), [("colag", 1682), ("xbar:12", 1359), ("xbar:18", 25682), ("xbar:20", 45259)]
)
def test_finding_equal_chains(benchmark, name, chains):
    question = sparsechain.ask(name)
    arguments = question, question.system.grammars
    found = benchmark.pedantic(equal_chains, arguments, rounds=3, warmup_rounds=1)
    assert len(np.unique(found.leaders)) == chains


@pytest.mark.parametrize("name", ["morphosyntax:13", "colag", "xbar:13", "stress:13", "xbar:15"])
def test_whole_theory(race, tmp_path, name):
    options = {"jobs": 1, "progress": False}
    sparsechain.sweep(name, sample=20, seed=0, store=tmp_path / "warm", **options)
    sweep = partial(sparsechain.sweep, name, store=tmp_path / "timed", **options)
    assert not race("whole sweeps", name, "sparsechain", sweep).failures
