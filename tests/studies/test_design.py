import itertools
import json
import random

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from sparsechain import InputError, best_delay, best_input, best_start, load, mature_sweep, solve
from sparsechain.cli import main
from sparsechain.grammars.space import Space
from sparsechain.grammars.system import System
from sparsechain.modelling.question import ask
from sparsechain.studies.design.rescaling import factors_of
from sparsechain.sweeps.equal_chains import equal_chains
from tests import reference
from tests.studies.test_maturation import dense_matrix

RADICES = (2, 3, 2)


def run(*words):
    return CliRunner().invoke(main, [*map(str, words), "--jobs", "1"])


def dense(languages, target, goal="language", heard=None, held=(), delay=0):
    """Each start's chance of success, and E[T; success] if there is no delay."""
    heard = heard or dict.fromkeys(languages[target], 1)
    matrix = dense_matrix(languages, RADICES, heard, "tla")
    goals = reference.goal_of(languages, target, heard, goal)
    inside = np.array([setting in goals for setting in sorted(languages)])
    # Doubling: after k rounds, `power` is that of 2^k steps and `moment` counts them.
    power, moment, steps = matrix, (matrix @ inside) * ~inside, 1
    for _ in range(20):
        late = power @ (moment + steps * (power @ inside) * ~inside)
        power, moment, steps = power @ power, moment + late, 2 * steps
    free = [index for index in range(len(RADICES)) if index not in held]
    first = np.linalg.matrix_power(dense_matrix(languages, RADICES, heard, "tla", free), delay)
    return first @ power @ inside, moment


@pytest.fixture
def mirrors(monkeypatch):
    """Mirror images are sought however small the system."""
    monkeypatch.setattr("sparsechain.sweeps.equal_chains.SEARCH_SHARE", 1e9)


def mirrored_system():
    """Swapping the second parameter's values, of which there are three, maps it onto itself."""
    space = reference.random_system(random.Random(0), RADICES)[0].space
    cubes = [{1: v, 0: a, 2: b} for v in range(3) for a, b in ((0, 0), (1, 1))]
    cubes += [{1: v} for v in range(3)] + [{0: 0, 2: 1}, {0: 1}]
    masks, values = np.array([space.pattern(cube) for cube in cubes]).T
    names = [f"s{number}" for number in range(len(cubes))]
    languages = {
        setting: {
            name
            for name, cube in zip(names, cubes, strict=True)
            if all(setting[index] == value for index, value in cube.items())
        }
        for setting in itertools.product(*map(range, RADICES))
    }
    return System.from_rows("m", space, names, np.arange(len(cubes)), masks, values), languages


def example(seed):
    return reference.random_system(random.Random(seed), RADICES) if seed else mirrored_system()


def test_the_mirrored_example_has_mirror_images(mirrors):
    system, _ = mirrored_system()
    classes = equal_chains(ask(system), system.grammars)
    assert (classes.origins != classes.images).any()


@pytest.mark.parametrize("goal", ["exact", "language", "superset"])
@pytest.mark.parametrize("seed", range(4))
def test_every_start_agrees_with_brute_force(seed, goal, mirrors):
    system, languages = example(seed)
    success, moment = np.mean([dense(languages, target, goal) for target in languages], axis=0)
    found = best_start(system, goal=goal, start=system.space.text(system.grammars[1]), jobs=1)
    assert found.table.success_mean.to_numpy() == pytest.approx(success)
    assert found.table.learning_mean.to_numpy() == pytest.approx(moment / success)
    assert found.baseline_success == pytest.approx(success[1])
    tied = success > success.max() - 1e-9
    assert found.ties == tied.sum() - 1
    assert found.best.success_mean == pytest.approx(success.max())
    assert found.best.learning_mean == pytest.approx((moment / success)[tied].min())


def test_the_best_start_of_colag():
    found = json.loads(run("design", "start", "colag", "--json").stdout)
    assert found["best"]["start"] == "1100001100001"
    assert round(found["baseline_success"], 2) == 0.15
    assert round(found["best"]["success_mean"], 2) == 0.52


def test_workers_give_the_same_figures(monkeypatch):
    options = {"stages": "all,-v2:20", "start": "100"}
    alone = mature_sweep("gw3", jobs=1, **options)
    monkeypatch.setattr("sparsechain.runtime.machine.cores", lambda jobs: 2)
    monkeypatch.setattr("sparsechain.studies.many_targets.PARALLEL_SECONDS", 0)
    assert mature_sweep("gw3", **options) == alone


def test_targets_without_input_are_left_out():
    weights = {"S V O": 1, "S Aux V O": 2}
    system = load("gw3")
    numbers = [system.sentence_numbers[sentence] for sentence in weights]
    heard = [f"{g:03b}" for g in range(8) if np.isin(numbers, system.language(g)).any()]
    mean = np.mean([solve("gw3", target, weights=weights).success_mean for target in heard])
    for found in (
        best_start("gw3", weights=weights),
        mature_sweep("gw3", "v2:5", weights=weights),
    ):
        assert (found.target_count, found.unheard) == (len(heard), 8 - len(heard)) != (8, 0)
        assert found.baseline_success == pytest.approx(mean)


@pytest.mark.parametrize("seed", range(4))
def test_delays_agree_with_brute_force(seed, mirrors):
    system, languages = example(seed)
    sets = [held for size in range(3) for held in itertools.combinations(range(3), size)]
    expected = {
        tuple(f"p{index}" for index in held): np.array(
            [dense(languages, target, held=held, delay=30)[0][0] for target in sorted(languages)]
        )
        for held in sets
    }
    found = best_delay(system, sentences=30, start=system.space.text(system.grammars[0]), jobs=1)
    means = {held: chances.mean() for held, chances in expected.items()}
    assert found.exhaustive
    assert {tuple(each.parameters): each.success_mean for each in found.tried} == pytest.approx(
        means
    )
    assert found.best.success_mean == pytest.approx(max(means.values()))
    rows = found.sweep.table
    assert rows.success_mean.to_numpy() == pytest.approx(expected[tuple(found.best.parameters)])
    assert rows.baseline_success.to_numpy() == pytest.approx(expected[()])


@pytest.mark.parametrize(
    ("system", "options"),
    [
        ("morphosyntax:8", {"start": "id:0", "sample": 24}),
        ("morphosyntax:8", {"start": "any-setting", "sample": 3}),
        ("xbar:5", {"learner": "reach:2", "goal": "exact", "sample": 4}),
        ("gw3", {"learner": "one-way", "start": "000"}),
        ("gw3", {"learner": "patient:2"}),
        ("gw3", {"noise": 0.1, "start": "**0"}),
        ("halle-vergnaud", {"sentences": 10**6, "targets": "02110,21031"}),
    ],
)
def test_the_search_agrees_with_a_sweep_of_each_delay(system, options, mirrors):
    options = {"sentences": 40, "jobs": 1} | options
    found = best_delay(system, most=1, **options)
    length = options.pop("sentences")
    for each in found.tried[0], found.tried[-1]:
        stage = ",".join(["all", *(f"-{name}" for name in each.parameters)])
        swept = mature_sweep(system, f"{stage}:{length}", **options)
        assert abs(each.success_mean - swept.success_mean) <= each.error + swept.error < 1e-8


def test_only_a_delay_that_rescales_has_factors():
    rule, patient = (ask("gw3", learner=name).traced for name in ("tla", "patient:2"))
    assert factors_of(rule, rule.freeing([0, 1])).tolist() == [0, 1.5, 1.5]
    assert factors_of(rule, ask("gw3", learner="single-value").traced) is None
    assert factors_of(rule.freeing([0, 1]), rule) is None
    assert factors_of(patient, patient.freeing([0, 1])) is None


def test_a_search_with_no_room_to_keep_states_finds_the_same(monkeypatch):
    monkeypatch.setattr("sparsechain.studies.design.delays.FEW_SETS", 2)
    kept = best_delay("gw3", start="**0")
    monkeypatch.setattr("sparsechain.studies.design.rescaling.KEPT_SHARE", 0)
    assert best_delay("gw3", start="**0") == kept


def test_a_local_search_says_so(monkeypatch):
    monkeypatch.setattr("sparsechain.studies.design.delays.FEW_SETS", 2)
    found = best_delay("gw3", start="**0")
    assert (found.best.parameters, found.exhaustive, len(found.tried)) == (["v2"], False, 6)
    assert "not exhaustive" in str(found)
    assert best_delay("gw3", start="**0", exhaustive=True).exhaustive
    assert len(best_delay("gw3", start="**0", most=1).tried) == 4


def test_delaying_verb_movement_in_colag(tmp_path):
    options = "--start", "0" * 13, "--goal", "superset", "--stage", "all,-v_to_i:1000"
    run("mature", "colag", "--targets", "English,French", *options, "--csv", tmp_path / "t.csv")
    rows = pd.read_csv(tmp_path / "t.csv", index_col="name").round(2)
    assert rows.baseline_success.to_dict() == {"English": 0.61, "French": 0.75}
    assert rows.success_mean.to_dict() == {"English": 1, "French": 0}


@pytest.mark.parametrize("seed", range(1, 5))
def test_the_best_input_is_a_local_optimum(seed):
    system, languages = example(seed)
    for target in sorted(languages)[::3]:
        found = best_input(system, "".join(map(str, target)), factor=3, jobs=1)

        def figures(heard, target=target):
            success, moment = np.mean(dense(languages, target, heard=heard), axis=1)
            return success, moment / success

        success, time = figures(found.weights)
        assert (found.success_mean, found.learning_mean) == pytest.approx((success, time))
        assert found.converged
        for sentence, step in itertools.product(found.weights, (0.95, 1.05)):
            near = found.weights | {sentence: found.weights[sentence] * step}
            if max(near.values()) <= 9 * min(near.values()):
                other_success, other_time = figures(near)
                assert other_success <= success + 1e-6
                assert found.objective != "time" or other_time >= time * (1 - 1e-6)


def test_sentences_that_the_same_grammars_parse_keep_their_proportions():
    weights = {"Adv S V": 1, "S V": 1, "S V O": 1, "S Aux V": 1, "Adv S V O": 1, "Adv S Aux V O": 3}
    found = best_input("gw3", "010", start="000", weights=weights)
    assert found.weights["Adv S Aux V O"] == pytest.approx(3 * found.weights["Adv S V O"])
    assert found.learning_mean < found.baseline_learning_mean


@pytest.mark.parametrize("name", ["w.tsv", "w.csv", "w.xlsx"])
def test_the_weights_read_back(name, tmp_path):
    texts = ["=1+1", '"a", b', "- é", "#x"]
    masks, values = np.array([[0, 0], [1, 1], [2, 2], [3, 3]]).T
    system = System.from_rows("awkward", Space.binary(2), texts, np.arange(4), masks, values)
    found = best_input(system, "11")
    found.write_weights(tmp_path / name)
    assert found.objective == "time"
    assert found.learning_mean < found.baseline_learning_mean
    again = solve(system, "11", weights=tmp_path / name)
    assert (again.heard, again.learning_mean) == (4, pytest.approx(found.learning_mean))


def test_an_unfinished_or_needless_search_says_so():
    assert "stopped short" in str(best_input("gw3", "010", start="100", steps=1))
    assert "can never reach it" in str(best_input("gw3", "010", start="111"))
    assert "begins in the goal." in str(best_input("gw3", "010", start="010"))


@pytest.mark.parametrize(
    "words",
    [
        "design start gw3 --start any-setting",
        "design delay gw3 --sentences inf",
        "design delay gw3 --learner greedy",
        "design input gw3 --target 010 --factor nan",
        "mature gw3 --stage v2:1 --target 010 --sample 2",
        "mature gw3 --stage v2:1 --simulate 5",
    ],
)
def test_refusals(words):
    result = run(*words.split())
    assert (result.exit_code, result.stderr[:6]) == (2, "Error:")


def test_no_target_has_input():
    with pytest.raises(InputError, match="none of the targets"):
        best_start("gw3", "000", weights={"S V O": 1})


def test_a_file_of_targets_is_not_overwritten(tmp_path):
    (path := tmp_path / "targets.txt").write_text("```\nSVO-V2\nSOV+V2\n```\n")
    for found in best_start("gw3", path), best_delay("gw3", path).sweep:
        assert found.target_count == 2
        with pytest.raises(InputError, match="is an input"):
            found.write_csv(path)
