import csv
import inspect
from unittest import mock

import pytest
from click.testing import CliRunner

import sparsechain as sc
from sparsechain.cli import main

TARGET = ["--target", "110"]
GENERATIONS = ["generations", "--parents", "110", "--sentences", "9", "--generations", "2"]
MATURE = ["mature", *TARGET, "--stage", "v2:5"]


def run(command, *arguments):
    return CliRunner().invoke(main, [command, "gw3", *map(str, arguments)])


@pytest.mark.parametrize(
    ("words", "study"),
    [
        (["curve", *TARGET], lambda **options: sc.curve("gw3", "110", **options)),
        (["parameters", *TARGET], lambda **options: sc.parameters("gw3", "110", **options)),
        (["batch", *TARGET], lambda **options: sc.batch("gw3", "110", **options)),
        (MATURE, lambda **options: sc.mature("gw3", "110", "v2:5", **options)),
        (GENERATIONS, lambda **options: sc.generations("gw3", "110", 9, generations=2, **options)),
    ],
)
def test_a_result_prints_as_its_command_does_and_names_its_input(words, study, tmp_path):
    path = tmp_path / "heard.csv"
    path.write_text("sentence,weight\nV S,3\nAdv V S,1\nS V,1\n")
    found = study(weights=path)
    assert run(*words, "--weights", path).stdout == f"{found}\n"
    assert str(path) in str(found)
    assert found.to_json()["input"] == str(path)


@pytest.mark.parametrize(
    ("words", "option", "value"),
    [
        (["batch", *TARGET], "learner", "greedy"),
        (["batch", *TARGET], "start", "000"),
        (["parameters", *TARGET], "goal", "exact"),
        (["parameters", *TARGET], "confidence", "0.9"),
        (MATURE, "seed", "1"),
        (GENERATIONS, "cap", "5"),
        ([*GENERATIONS, "--simulate", "5"], "cap", "5"),
        ([*GENERATIONS, "--parameters"], "top", "2"),
    ],
)
def test_an_option_that_plays_no_part_is_named(words, option, value):
    assert "no part" not in run(*words).stderr
    assert f"{option} plays no part" in run(*words, f"--{option}", value).stderr


def test_the_outcomes_by_parameter_as_a_table(tmp_path):
    run("parameters", "--target", "010", "--sentences", "0,10", "--csv", tmp_path / "a.csv")
    header, *rows = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert header == ["parameter", "value", "after_0", "after_10", "end"]
    assert rows[2][:2] == ["v2", "0"]
    assert list(map(float, rows[2][2:])) == pytest.approx([0.5, 0.543304, 19 / 30], abs=1e-6)


def taking_a_system_and_jobs():
    functions = filter(inspect.isfunction, (getattr(sc, name) for name in sc.__all__))
    for function in functions:
        parameters = inspect.signature(function).parameters
        if "jobs" in parameters and parameters.keys() & {"system", "first"}:
            positional = (p for p in parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD)
            required = sum(p.default is p.empty for p in positional)
            yield pytest.param(function, required, id=function.__name__)


@pytest.mark.parametrize(("function", "required"), list(taking_a_system_and_jobs()))
def test_jobs_also_caps_the_compiling_of_a_system(function, required):
    with (
        mock.patch("sparsechain.definitions.catalog._load_builtin", side_effect=LookupError) as m,
        pytest.raises(LookupError),
    ):
        function(*["gw3", "010", "any"][:required], jobs=1)
    assert m.call_args.args[-1] == 1
