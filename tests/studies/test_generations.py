import csv
import json
import math
import random
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from sparsechain import InputError, load, solve, transition_matrix
from sparsechain.cli import main
from sparsechain.studies.change import generations
from sparsechain.studies.simulation.generations import simulate_generations
from tests import reference
from tests.reference import LEARNERS
from tests.studies.test_maturation import dense_matrix


def dense_power(matrix, sentences):
    if sentences < math.inf:
        return np.linalg.matrix_power(matrix, sentences)
    # The lazy chain has the same long run, and no period.
    matrix = (matrix + np.eye(len(matrix))) / 2
    for _ in range(60):
        matrix = matrix @ matrix
        matrix /= matrix.sum(axis=1, keepdims=True)
    return matrix


@pytest.mark.parametrize("sentences", [9, math.inf])
@pytest.mark.parametrize("speech", ["uniform", "weights", "frequencies"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_generations_agree_with_dense_matrices(learner, speech, sentences):
    rng = random.Random(f"{learner} {speech} {sentences}")
    radices = rng.choice([[2, 3, 2], [2] * 4])
    system, languages = reference.random_system(rng, radices)
    settings, weights = sorted(languages), None
    rates = np.array([[s in languages[each] for s in system.sentences] for each in settings], float)
    if speech == "weights":
        weights = {sentence: rng.random() for sentence in system.sentences[1:]}
        rates *= [0, *weights.values()]
    if speech == "frequencies":
        system = replace(system, frequencies=np.array([rng.random() for _ in system.masks]))
        matches = system.grammars[:, None] & system.masks == system.values
        rates = np.add.reduceat(matches * system.frequencies, system.starts[:-1], axis=1)
    rates /= np.maximum(rates.sum(axis=1, keepdims=True), 1e-300)
    parents, start = ({"".join(map(str, s)): rng.random() for s in settings} for _ in range(2))
    expected = [np.array(list(parents.values())) / sum(parents.values())]
    for _ in range(3):
        said = zip(system.sentences, expected[-1] @ rates, strict=True)
        matrix = dense_matrix(languages, radices, {s: w for s, w in said if w}, learner)
        expected.append(list(start.values()) @ dense_power(matrix, sentences) / sum(start.values()))
    options = {"start": start, "learner": learner, "weights": weights, "jobs": 1}
    found = generations(system, parents, sentences, generations=3, **options)
    assert found.shares == pytest.approx(np.array(expected), abs=1e-7)


@pytest.mark.parametrize("noise", [0.1, 1e-9])
@pytest.mark.parametrize("parents", [{"010": 1.0}, {"010": 0.7, "111": 0.3}])
def test_noise_is_from_outside_each_parents_own_language(parents, noise):
    system = load("gw3")
    said = dict.fromkeys(system.sentences, 0.0)
    for grammar, share in parents.items():
        own = set(system.language(int(grammar, 2)).tolist())
        for number, sentence in enumerate(system.sentences):
            chance = (1 - noise) / len(own) if number in own else noise / (len(said) - len(own))
            said[sentence] += share * chance
    expected = solve(system, "010", corpus=said).states["long_run"].to_numpy()
    found = generations(system, parents, "inf", generations=1, noise=noise, jobs=1)
    assert found.shares[1] == pytest.approx(expected, abs=1e-6)


def test_chosen_parameters_are_shown_alone():
    words = "generations gw3 --parents SVO-V2 --sentences 9 --generations 1 --noise 0.1 --only"
    shown = CliRunner().invoke(main, [*words.split(), "V2,spec_final"]).stdout
    assert "noise 0.1" in shown and "generation v2=1 spec_final=1 0 " in " ".join(shown.split())
    assert "no parameter 'v3'" in CliRunner().invoke(main, [*words.split(), "v3"]).stderr


def test_the_first_children_of_one_language_end_as_a_plain_solve_says():
    found = generations("rugged:9", "011010010", "inf", generations=1)
    plain = solve("rugged:9", "011010010", goal="exact")
    assert found.share("011010010")[1] == pytest.approx(plain.success_mean, abs=1e-7)


@pytest.mark.parametrize("sentences", [128, "inf"])
def test_shares_still_add_up_after_languages_die_out(sentences):
    found = generations("gw3", "SVO-V2", sentences, generations=300, jobs=1)
    assert found.shares.sum(axis=1) == pytest.approx(1, abs=1e-14)
    assert found.shares.min() >= 0


@pytest.mark.parametrize(
    ("system", "sentences", "learner"),
    [*(("gw3", 12, learner) for learner in LEARNERS), ("gw3", "inf", "tla"), ("xbar:9", 30, "tla")],
)
def test_simulated_children_agree(system, sentences, learner):
    options = {"generations": 2, "learner": learner, "jobs": 1}
    arguments = system, {2: 0.7, 5: 0.3}, sentences
    exact = generations(*arguments, **options)
    sampled = simulate_generations(*arguments, runs=20_000, cap=3000, **options)
    for name, shares in exact.parameters().items():
        assert sampled.parameters()[name] == pytest.approx(shares, abs=0.015)
    assert sampled.shares == pytest.approx(exact.shares, abs=0.015)


@pytest.mark.parametrize(
    ("parents", "options", "message"),
    [
        ("SVO-V3", {}, "did you mean"),
        ({"010": -1}, {}, "weight"),
        ("010", {"generations": 10**9}, "give 0 to"),
        ("010", {"weights": {"Adv V S": 1}}, "hears nothing"),
    ],
)
def test_bad_input_is_refused(parents, options, message):
    with pytest.raises(InputError, match=message):
        generations(load("gw3"), parents, 10, **options)


def test_an_option_that_needs_a_target_is_refused():
    with pytest.raises(TypeError, match=r"generations\(\) .* 'goal'"):
        generations("gw3", "010", 10, goal="exact")


def test_parameter_values_are_one_grammar():
    values = {"spec_final": 0, "comp_final": 1, "v2": 0}
    assert generations("gw3", values, 10, generations=0).share("010") == [1]


def test_the_command_prints_writes_and_draws(tmp_path):
    table, picture = tmp_path / "a.csv", tmp_path / "a.svg"
    arguments = ["generations", "gw3", "--parents", "SVO-V2", "--sentences", "128"]
    files = ["--csv", str(table), "--plot", str(picture)]
    found = json.loads(CliRunner().invoke(main, [*arguments, "--json", *files]).stdout)
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert [float(row["grammar_010"]) for row in rows] == found["grammars"]["010"]
    assert [float(row["parameter_v2=1"]) for row in rows] == found["parameters"]["v2=1"]
    assert "010 (SVO-V2)" in picture.read_text()
    assert f"{found['grammars']['010'][5]:.4f}" in CliRunner().invoke(main, arguments).stdout
    assert "100 children" in CliRunner().invoke(main, [*arguments, "--simulate", "100"]).stdout


@pytest.mark.parametrize("frequent", [False, True])
@pytest.mark.parametrize("noise", [None, 0.2])
def test_sentences_with_the_same_patterns_add_up(frequent, noise):
    """Each of gw3's kinds has several sentences, here with unequal weights or frequencies."""
    system, rng = load("gw3"), np.random.default_rng(0)
    has = system.grammars[:, None] & system.masks == system.values
    weights, rates = None, has * 1.0
    if frequent:
        system = replace(system, frequencies=rng.random(len(system.masks)))
        rates *= system.frequencies
    has, rates = (np.add.reduceat(each, system.starts[:-1], axis=1) for each in (has, rates))
    if not frequent:
        weights = dict(zip(system.sentences, rng.random(len(system.sentences)), strict=True))
        rates = (has > 0) * np.array(list(weights.values()))
    assert len(np.unique(has > 0, axis=1).T) < len(system.sentences) / 2
    own, other = (each / each.sum(axis=1, keepdims=True) for each in (rates, has == 0))
    parents = rng.dirichlet(np.ones(8))
    said = parents @ (own + (noise or 0) * (other - own))
    matrix = transition_matrix(system, 0, corpus=dict(zip(system.sentences, said, strict=True)))
    options = {"generations": 1, "weights": weights, "noise": noise}
    found = generations(system, dict(enumerate(parents)), 9, **options)
    assert found.shares[1] == pytest.approx(dense_power(matrix.toarray(), 9).mean(0), abs=1e-12)
