"""Every study takes every learner and start, and gives what the plain chain gives."""

import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner

import sparsechain as sc
from sparsechain.cli import main
from sparsechain.learners import LEARNERS
from sparsechain.learners.listing import source_of
from tests.conftest import ROOT
from tests.learners import plain
from tests.learners.test_chains import Case

SOME = ["patient:3", "one-way", "reach:2", "any-parse", "nearest-grammar", plain.takes_turns]


def matrix_of(moves):
    matrix = np.array([[float(own.get(end, 0)) for end in moves] for own in moves.values()])
    return matrix + np.diag(1 - matrix.sum(axis=1))


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("learner", [*SOME, plain.restless])
@pytest.mark.parametrize("seed", [0, 2, 3, 4, 7])
def test_curves_and_the_long_run(learner, seed):
    case = Case(seed, learner)
    moves = case.moves()
    goal = np.array([g in case.goal for g, _ in moves])
    legal = np.array([g in case.languages and not m for g, m in moves])
    found = sc.curve(case.system, case.target, sentences=[0, 3, 40], **case.options)
    for place, count in enumerate(found.sentences):
        chances = np.linalg.matrix_power(matrix_of(moves), count) @ goal
        expected = {"worst": chances[legal].min(), "uniform": chances[legal].mean()}
        expected |= {"chosen": chances[case.starts(moves)].mean()} if case.start else {}
        assert {start: each[place] for start, each in found.chances.items()} == pytest.approx(
            expected
        )

    roaming = plain.moves_of(learner, case.languages, case.radices, case.heard, (), seed in (2, 3))
    start = case.starts(roaming) / case.starts(roaming).sum()
    lazy = (matrix_of(roaming) + np.eye(len(roaming))) / 2
    shares = start @ np.linalg.matrix_power(lazy, 2**22)
    right = [shares @ [g[i] == case.setting[i] for g, _ in roaming] for i in range(3)]
    outcomes = sc.parameters(case.system, case.target, **case.options)
    assert [each.end for each in outcomes.parameters] == pytest.approx(right, abs=1e-6)
    result = sc.solve(case.system, case.target, **case.options)
    assert str(result).startswith("Target")
    if not result.question.is_pure:
        by_grammar = [shares @ [g == own for g, _ in roaming] for own in case.languages]
        assert list(result.states["long_run"]) == pytest.approx(by_grammar, abs=1e-6)


@pytest.mark.parametrize("learner", ["patient:3", "one-way", "reach:2", plain.second_try])
@pytest.mark.parametrize(("name", "start"), [("xbar:5", None), ("xbar:9", "any-setting")])
def test_maturation_agrees_with_simulation(learner, name, start):
    system = sc.load(name)
    first, second, *_ = (each.name for each in system.space.parameters)
    stages = [f"{first}:2", f"all,-{second}:31", "all:5", f"all,-{first}"]
    settings = {"learner": learner, "start": start, "runs": 4000, "level": 1 - 1e-6}
    found = sc.simulate_maturation(system, int(system.grammars[9]), stages, **settings)
    assert found.estimates["success_mean"].exact > 0
    assert all(each.agrees for each in found.estimates.values()), found


def test_one_endless_stage_is_a_plain_solve():
    for learner in LEARNERS:
        staged = sc.mature("gw3", "010", ["all:3"], learner=learner)
        assert staged.learning_mean == pytest.approx(
            sc.solve("gw3", "010", learner=learner).learning_mean
        )
    with pytest.raises(sc.InputError, match="no parameter can be held back"):
        sc.mature("gw3", "010", "v2:3", learner="any-parse")


@pytest.mark.parametrize("learner", ["patient:2", "nearest-grammar", "one-way"])
def test_generations_agree_with_simulation(learner):
    settings = {"generations": 2, "learner": learner, "start": "**0"}
    exact = sc.generations("gw3", "010:1,101:2", 9, **settings).shares
    sampled = sc.simulate_generations("gw3", "010:1,101:2", 9, runs=40_000, **settings).shares
    assert sampled == pytest.approx(exact, abs=0.015)


def test_a_pattern_is_the_mean_of_its_grammars():
    target, pattern = "id:5", "*" * 8 + "010"
    states = sc.solve("xbar:11", target).states
    matching = states[states.grammar.str.endswith("010")]
    found = sc.solve("xbar:11", target, start=pattern)
    assert (found.start, found.success_mean) == (pattern, pytest.approx(matching.success.mean()))
    curve = sc.curve("xbar:11", target, start=pattern, sentences=[10**6])
    assert curve.chances["chosen"] == pytest.approx([found.success_mean])
    for bad, message in (("**", "each of the 3"), ("**2", "each of the 3")):
        with pytest.raises(sc.InputError, match=message):
            sc.ask("gw3", start=bad)


@pytest.mark.parametrize("start", [None, "any-setting"])
def test_a_sweep_of_every_learner_has_the_rows_of_single_solves(tmp_path, start):
    options = {"start": start, "jobs": 1}
    table = sc.sweep("xbar:5", learner=[*LEARNERS, plain.gives_up], store=tmp_path, **options).table
    assert table.learner.nunique() == 10
    for row in table.sample(25, random_state=0).itertuples():
        learner = plain.gives_up if row.learner == "gives_up" else row.learner
        alone = sc.solve("xbar:5", row.target, learner=learner, **options)
        assert (row.traps, row.absorption_mean) == (
            alone.traps,
            pytest.approx(alone.absorption_mean),
        )


def test_every_command_takes_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(run("learners", "patient"))
    assert all(name in run("learners") for name in (*LEARNERS, "variational"))
    asked = "gw3", "--target", "010", "--learner", "mine.py:3"
    expected = sc.solve("gw3", "010", learner="patient:3").learning_mean
    assert json.loads(run("solve", *asked, "--json"))["learning_mean"] == expected
    for command in ("curve", "parameters", "explain", "simulate"):
        assert "mine.py:3" in run(command, *asked, "--start", "**0")
    assert "memory=2" in run("matrix", *asked)
    assert "mine.py:3" in run("mature", *asked, "--stage", "all,-v2:5", "--simulate", 9)
    run("generations", "gw3", "--parents", "010", "--sentences", 9, *asked[3:])
    run("scale", "smooth", "--sizes", "3,4", "--learner", "tla,mine.py:3", "--jobs", 1)
    run("sweep", "gw3", "--learner", "tla,mine.py:3", "--jobs", 1, "--csv", "all.csv")
    assert {r["learner"] for r in csv.DictReader((tmp_path / "all.csv").open())} == {
        "tla",
        "mine.py:3",
    }
    run("report", *asked, "--start", "any-setting", "-o", "page.html")
    run("plot", "states", *asked, "-o", "states.png")
    run("export", *asked, "-o", "chain.tra", "--format", "prism", "--index", "index.csv")
    index = list(csv.DictReader((tmp_path / "index.csv").open()))
    assert {row["memory"] for row in index} == {"0", "1", "2"}
    assert len((tmp_path / "chain.sta").read_text().splitlines()) == 1 + len(index)
    refused = CliRunner().invoke(main, ["solve", *asked, "--states", "mine.py"])
    assert refused.exit_code == 2
    assert (tmp_path / "mine.py").read_text().strip() == source_of("patient")


def test_the_manual_has_the_figures_of_patience():
    for k in (1, 2, 3, 4):
        results = [sc.solve("gw3", "010", learner=f"patient:{k}", noise=n) for n in (0.05, 0.2, 0)]
        shares = [f"{each.long_run_goal:.4f}" for each in results[:2]]
        row = " | ".join([str(k), *shares, *(f"{each.learning_mean:,.1f}" for each in results)])
        assert f"| {row} |" in (ROOT / "docs/guide/learners.md").read_text(encoding="utf-8")
