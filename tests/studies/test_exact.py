import json
from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner

from sparsechain import InputError, read_table
from sparsechain.cli import main
from sparsechain.studies.exact import exact_chain
from sparsechain.studies.exact.chain import fraction_text
from sparsechain.studies.exact.display import decimal_text
from tests.memo_reference import KINDS, some_target, transition_matrix
from tests.tables.helpers import languages, random_system, saved

PAIR = "grammar\tsentence\n1\ta\n*\tb\n"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.mark.parametrize("learner", KINDS)
@pytest.mark.parametrize("seed", [0, 1, 2, 4, 7, 8, 13, 14, 19, 20])
def test_random_systems_agree_with_the_definition_and_the_solver(seed, learner):
    system = random_system(seed, weighted=seed % 2)
    target = some_target(system, seed)
    start = some_target(system, seed + 1) if seed % 3 == 1 else None
    chain = exact_chain(system, target, learner=learner, start=start)
    expected = transition_matrix(system, languages(system)[target], learner)
    assert chain.matrix == expected.tolist()

    solved = chain.analysis.states | chain.analysis.summary.row()
    solved |= {"absorption_variance_max": solved["absorption_sd_max"] ** 2}
    for name, value in chain.summary.items():
        assert float("nan" if value is None else value) == pytest.approx(solved[name], nan_ok=True)
    for name, column in chain.states.items():
        values = chain.analysis.states[name.replace("variance", "sd")]
        values = values**2 if "variance" in name else values
        np.testing.assert_allclose(np.array(column, float), values, rtol=1e-7, atol=1e-7)

    matrix = expected.astype(float)
    lazy = (matrix + np.identity(len(matrix))) / 2
    limit = np.linalg.matrix_power(lazy, 2**20)
    np.testing.assert_allclose(np.array(chain.limit, float), limit, atol=1e-8)
    for power in range(4):
        trace = sum(each.multiplicity * each.value**power for each in chain.spectrum)
        assert trace == pytest.approx(np.linalg.matrix_power(matrix, power).trace())


def test_the_limit_shares_a_cycle_by_time_spent(tmp_path):
    table = "grammar\tsentence\n000\ta\n000\tb\n000\tc\n110\ta\n111\tb\n111\tc\n"
    chain = exact_chain(saved(tmp_path, table), "000")
    assert chain.limit[1] == chain.limit[2] == [0, Fraction(1, 3), Fraction(2, 3)]


@pytest.mark.parametrize(
    ("first", "second"),
    [("0.1", "0.7"), ("1/3", "2"), ("0.12345678901234567890123", "1e-30"), (1 / 3, 1e5)],
)
def test_weights_count_as_written(tmp_path, first, second):
    system = read_table(saved(tmp_path, PAIR))
    file = saved(tmp_path, f"sentence\tweight\na\t{first}\nb\t{second}\n", "weights.tsv")
    a, b = Fraction(str(first)), Fraction(str(second))
    for weights in (file, {"a": a, "b": b}):
        assert exact_chain(system, "1", weights=weights).matrix[0][1] == a / (a + b)


def test_frequencies_that_were_split_and_summed_stay_exact(tmp_path):
    table = "grammar\tsentence\tweights\n1\ta\t0.1\n*\tb\t0.2\n1\tb\t1/3\n"
    assert exact_chain(saved(tmp_path, table), "1").matrix[0][1] == Fraction(3, 19)


def test_a_tiny_gap_keeps_its_digits():
    weights = {"Adv V S": 1, "V S": 1e-30, "Adv V O S": 3e-30, "Adv V O1 O2 S": 2e-30}
    chain = exact_chain("gw3", "110", weights=weights, learner="greedy")
    assert chain.spectrum[1].gap.real == pytest.approx(chain.analysis.summary.gap, rel=1e-6, abs=0)
    assert decimal_text(1 - Fraction(1, 10**30)) == "1 - 1e-30"


def test_the_limit_is_256_grammars():
    chain = exact_chain("rugged:8", 77)
    expected = chain.analysis.summary.absorption_mean
    assert float(chain.summary["absorption_mean"]) == pytest.approx(expected, rel=1e-9)
    assert len(fraction_text(Fraction(1, 10**5000))) == 5003
    with pytest.raises(InputError, match="at most 256"):
        exact_chain("rugged:9", 77)


def test_matrix_command():
    arguments = "matrix", "gw3", "--target", "SVO-V2"
    assert "31/36" in run(*arguments, "--exact").stdout
    assert "0.861111" in run(*arguments).stdout
    assert r"$\frac{31}{36}$" in run(*arguments, "--exact", "--latex").stdout
    assert json.loads(run(*arguments, "--exact", "--json").stdout)["limit"][4][7] == "3/5"
    assert json.loads(run(*arguments, "--json").stdout)["limit"][4][7] == 0.6


def test_latex_keeps_names_as_text(tmp_path):
    source = 'parameters = ["p"]\nnames = {r"a_b&\\input{x}%": "1"}\nforms = [0]\n'
    source += 'def sentences(p, form):\n    return ["x" if p.p else "y"]\n'
    result = run("matrix", saved(tmp_path, source, "named.py"), "--target", "1", "--latex")
    assert r"1 (a\_b\&\textbackslash{}input\{x\}\%) &" in result.stdout, result.output


def test_solve_gives_fractions(tmp_path):
    weights = saved(tmp_path, "sentence\tweight\na\t1/3\nb\t2\n", "weights.tsv")
    arguments = "solve", saved(tmp_path, PAIR), "--target", "1", "--weights", weights, "--exact"
    found = json.loads(run(*arguments, "--json").stdout)
    assert found["absorption_mean"] == pytest.approx(3.5)
    assert found["exact"]["absorption_mean"] == "7/2"
    assert found["exact"]["states"]["0"]["absorption_variance"] == "42"
    assert "7/2" in run(*arguments).stdout
    refused = run("solve", "rugged:9", "--target", "id:0", "--exact")
    assert (refused.exit_code, refused.stdout) == (2, "")
