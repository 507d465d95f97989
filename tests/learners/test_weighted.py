import itertools
import math
import random

import numpy as np
import pytest

from sparsechain.learners.parses import Parses
from sparsechain.learners.weighted import diagrams
from sparsechain.learners.weighted.drift import DriftPaths
from sparsechain.learners.weighted.evidence import Evidence
from sparsechain.learners.weighted.expectation import Averager
from sparsechain.learners.weighted.progress import Progress
from sparsechain.learners.weighted.rules import find_rule
from sparsechain.learners.weighted.runs import WeightRunner
from sparsechain.learners.weighted.sampling import Sampler
from sparsechain.runtime import bitset
from sparsechain.runtime.workspace import using_cores
from tests import weight_reference as reference

RULES = ["variational", "naive", "naive:3", "expectation"]
RADICES = (2, 3, 2, 4)
LANGUAGES = reference.random_languages(RADICES, seed=1)
HEARD = {"s0": 0.4, "s1": 0.3, "s2": 0.2, "unknown": 0.1}


def evidence_of(radices, languages, heard):
    system = reference.system_of(radices, languages)
    numbers = np.array([system.sentence_numbers.get(sentence, -1) for sentence in heard])
    return Evidence(Parses.of(system, numbers, np.array(list(heard.values())), 0))


def weights_after(evidence, learner, rate, marks, runs, key=0):
    groups = WeightRunner(evidence, find_rule(learner), rate, key).run(runs, np.array(marks))
    return np.concatenate([group.recorded for group in groups])


def errors_apart(ours, theirs):
    """The largest difference of two samples' means, in standard errors or else in roundings."""
    variance = sum(each.var(axis=0, ddof=1) / len(each) for each in (ours, theirs))
    return (abs(ours.mean(axis=0) - theirs.mean(axis=0)) / np.sqrt(variance + 1e-24)).max()


@pytest.fixture(scope="module")
def evidence():
    return evidence_of(RADICES, LANGUAGES, HEARD)


@pytest.mark.parametrize("radices", [(2,), (36, 2), (3, 5, 2, 2, 3), (2,) * 8, (2, 2, 2, 17)])
def test_a_diagram_sums_as_the_grammars_do(radices):
    languages = reference.random_languages(radices, seed=2)
    system, generator = reference.system_of(radices, languages), np.random.default_rng(0)
    found = diagrams.Diagrams.of(system.space, [system.legal])
    weights = [generator.dirichlet(np.ones(radix)) for radix in radices]
    flat, passes = np.concatenate(weights), diagrams.Passes.of(found)
    mass = sum(math.prod(w[v] for w, v in zip(weights, g, strict=True)) for g in languages)
    assert diagrams.mass_of(found, 0, flat, passes) == (pytest.approx(mass, rel=1e-12), 0)
    lifts = np.zeros(len(flat))
    passes.flows[found.roots[0]] = 1
    diagrams.add_lifts(found, 0, flat, passes, lifts)
    expected = reference.posterior(weights, "x", dict.fromkeys(languages, "x"))
    assert flat * (1 + lifts) == pytest.approx(np.concatenate(expected), abs=1e-13)


def test_merging_keeps_every_set_and_repeats_no_node():
    system = reference.system_of(RADICES, LANGUAGES)
    some = system.legal & np.uint64(0x0123456789ABCDEF)
    apart = diagrams.Diagrams.of(system.space, [some, system.legal & ~system.legal, some])
    merged, generator = apart.merged(), np.random.default_rng(0)
    weights = np.concatenate([generator.dirichlet(np.ones(radix)) for radix in RADICES])
    passes = diagrams.Passes.of(merged)
    diagrams.mass_of(merged, 0, weights, passes)
    masses = [diagrams.mass_of(apart, k, weights, diagrams.Passes.of(apart))[0] for k in range(3)]
    assert passes.masses[merged.roots].tolist() == masses
    assert 2 * len(merged.nodes) == len(apart.nodes) > 0


def test_a_mass_below_the_least_double_keeps_its_proportions():
    system = reference.system_of((2,) * 8, {(1,) * 7 + (0,): "a", (0,) + (1,) * 7: "a"})
    one = bitset.pack(np.arange(256) == 0b11111110)
    found = diagrams.Diagrams.of(system.space, [one, system.legal])
    weights = np.array([[1, 3e-140, *[1, 1e-140] * 7]])
    assert found.shares(0, 1, weights) == pytest.approx([0.75])


@pytest.mark.parametrize("learner", RULES)
def test_runs_agree_with_the_definition(evidence, learner):
    generator = random.Random(0)
    setting = learner, 0.2, 40, LANGUAGES, HEARD, RADICES, generator
    theirs = np.array([reference.run(*setting) for _ in range(250)])
    ours = weights_after(evidence, learner, 0.2, [40], 4000)[:, 0]
    assert errors_apart(ours, theirs) < 3.5
    assert errors_apart(ours**2, theirs**2) < 3.5


@pytest.mark.parametrize("learner", ["naive", "naive:3"])
def test_guided_runs_agree_with_the_definition(learner):
    radices = 3, 2, 2, 3
    languages = {
        grammar: own
        for grammar, own in reference.random_languages(radices, seed=3, legal=1).items()
        if (grammar[0], grammar[3]) in {(0, 1), (2, 0), (2, 1)}
    }
    evidence, generator = evidence_of(radices, languages, HEARD), random.Random(0)
    assert len(Sampler.of(evidence, find_rule(learner), 0.1).tested)
    setting = learner, 0.1, 70, languages, HEARD, radices, generator
    theirs = np.array([reference.run(*setting) for _ in range(120)])
    ours = weights_after(evidence, learner, 0.1, [70], 4000)[:, 0]
    assert errors_apart(ours, theirs) < 3.5
    assert errors_apart(ours**2, theirs**2) < 3.5


@pytest.mark.parametrize("learner", RULES)
def test_the_drift_agrees_with_the_definition(evidence, learner):
    ours = DriftPaths(evidence, find_rule(learner)).at(np.array([6.0])).mean(axis=0)[0]
    assert ours == pytest.approx(reference.drift(learner, 6, LANGUAGES, HEARD, RADICES), abs=2e-6)


@pytest.mark.parametrize("learner", RULES)
def test_runs_approach_the_drift_as_the_rate_falls(evidence, learner):
    path = DriftPaths(evidence, find_rule(learner)).at(np.array([4.0])).mean(axis=0)
    runs = [weights_after(evidence, learner, 4 / m, [m], 64)[:, 0] for m in (40, 400, 4000)]
    far, nearer, nearest = (np.sqrt(((each - path) ** 2).mean()) for each in runs)
    # A run strays by the root of the rate, and the mean of the runs by less.
    assert far > 2 * nearer > 4 * nearest
    assert errors_apart(runs[-1], np.vstack([path, path])) < 4


@pytest.mark.parametrize("learner", RULES)
def test_a_run_depends_on_nothing_but_its_number_and_key(evidence, learner):
    alone = weights_after(evidence, learner, 0.05, [700], 3)[:, 0]
    with using_cores(2):
        among = weights_after(evidence, learner, 0.05, [0, 1, 333, 700, 900], 70)[:3, 3]
    assert np.array_equal(alone, among)
    assert len(np.unique(alone, axis=0)) == 3
    assert not np.array_equal(alone, weights_after(evidence, learner, 0.05, [700], 3, key=1)[:, 0])


@pytest.mark.parametrize("learner", ["variational", "expectation"])
@pytest.mark.parametrize("value", [0, 1])
def test_a_weight_keeps_its_digits_at_either_end(learner, value):
    evidence = evidence_of((2,), {(value,): "a", (1 - value,): "b"}, {"a": 1.0})
    early, late = weights_after(evidence, learner, 0.01, [2000, 12000], 8)[..., 1 - value].T
    assert late / early == pytest.approx(0.99**10000, rel=1e-9, abs=0)


@pytest.mark.parametrize("light", [0.2, 1e-30, 1e-140])
def test_expectation_aims_at_the_parsers_however_unlikely_they_are(light):
    languages = {(1, 1, 1, 0): "a", (0, 1, 1, 1): "a", (0, 0, 0, 0): "b"}
    evidence = evidence_of((2,) * 4, languages, {"a": 1.0})
    ones = np.array([3, 1, 1, 1]) * light
    progress = Progress.of(evidence.slots, 0.5, np.array([1]), False, 0, range(1))
    progress.weights[:] = np.c_[1 - ones, ones].ravel()
    Averager.of(evidence).advance(0, 1, np.arange(1), 1, progress)
    odds = ones / (1 - ones)
    first = odds[0] / (odds[0] + odds[3])
    moved = (ones + np.array([first, 1, 1, 1 - first])) / 2
    assert progress.weights[0] == pytest.approx(np.c_[1 - moved, moved].ravel(), rel=1e-12)


@pytest.mark.parametrize("light", [0, 1, 2])
def test_a_light_value_is_drawn_with_its_weight(light):
    """At a tiny rate every draw is rewarded, so the weight counts the draws of its value."""
    evidence, rate = evidence_of((3,), {(v,): "a" for v in range(3)}, {"a": 1.0}), 1e-9
    sampler, runs = Sampler.of(evidence, find_rule("variational"), rate), 512
    turns = 8 * sampler.period
    for weight, expected in ((1e-4, 1e-4 * runs * turns), (1e-15, 0)):
        progress = Progress.of(evidence.slots, rate, np.array([turns]), False, 0, range(runs))
        progress.weights[:] = np.roll([weight, 0.3, 0.7 - weight], light)
        sampler.advance(0, runs, np.arange(runs), turns, progress)
        draws = (progress.weights[:, light] - weight * (1 - rate) ** turns).sum() / rate
        assert draws == pytest.approx(expected, abs=3.5 * math.sqrt(expected) + 1e-9)


def test_a_few_legal_grammars_among_a_million_are_drawn_with_their_chances():
    generator = random.Random(0)
    grammars = [tuple(generator.choices((0, 1), k=20)) for _ in range(3)]
    evidence = evidence_of((2,) * 20, dict.fromkeys(grammars, "a"), {"a": 1.0})
    ours = weights_after(evidence, "variational", 0.1, [2], 2000)[:, 0, 1::2]
    exact = np.zeros(20)
    for first, second in itertools.product(grammars, repeat=2):
        ones = 0.45 + 0.1 * np.array(first)
        chance = reference.legal_chances([(1 - w, w) for w in ones], grammars)[second] / 3
        exact += chance * (0.9 * ones + 0.1 * np.array(second))
    assert errors_apart(ours, np.vstack([exact, exact])) < 3.5


def test_weights_that_are_driven_onto_an_illegal_grammar_do_not_hang():
    evidence = evidence_of((2,) * 6, {(0,) * 6: "a"}, {"unknown": 1.0})
    weights = weights_after(evidence, "naive", 0.5, [100, 1000], 4)
    assert weights[:, 0, 0::2] == pytest.approx(0.5**101, rel=1e-9, abs=0)
    assert (weights[:, 1, 1::2] == 1).all()


@pytest.mark.parametrize("learner", RULES)
def test_settling_is_the_first_passing_of_the_threshold(learner):
    languages = {(0, 0): "ab", (0, 1): "ab", (0, 2): "ab", (1, 0): "a", (1, 2): "c"}
    evidence, cap = evidence_of((2, 3), languages, {"a": 0.5, "b": 0.5}), 1500
    (found,) = WeightRunner(evidence, find_rule(learner), 0.04, 0).run(40, np.array([cap]), True)
    paths = weights_after(evidence, learner, 0.04, range(cap + 1), 40)
    tops = evidence.slots.per_parameter(np.maximum, paths)
    assert found.settled_at.any()
    assert np.array_equal(found.settled_at, (tops > 0.98).argmax(axis=1))
    ends = np.where(found.settled_at.all(axis=1), found.settled_at.max(axis=1), cap)
    assert np.array_equal(found.heard, ends)
    for run, parameter in np.argwhere(found.settled_at):
        slot = evidence.slots.starts[parameter] + found.settled_on[run, parameter]
        assert paths[run, found.settled_at[run, parameter], slot] > 0.98
