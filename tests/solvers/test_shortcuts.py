"""The methods for chains of a special shape, against plain linear algebra."""

import random

import numpy as np
import pytest
from scipy.sparse import csc_array, csgraph, csr_array
from scipy.sparse.linalg import splu

from sparsechain import System, synthetic
from sparsechain.grammars.space import Space
from sparsechain.learners.parses import Parses
from sparsechain.modelling.analysis import Analysis
from sparsechain.modelling.choices import GOALS
from sparsechain.modelling.question import ask
from sparsechain.solvers.chains.sparse import SparseChain
from sparsechain.solvers.linear import walk
from sparsechain.solvers.linear.certify import Refinement
from sparsechain.solvers.linear.hadamard import potential
from sparsechain.solvers.powers.basis import Basis
from sparsechain.solvers.routes import Route, closing
from sparsechain.solvers.solution import Solution
from sparsechain.studies.curves import curve_of
from tests import reference


def system_of(size, rows, excluded=()):
    space = Space.binary(size)
    masks, values = np.array([space.pattern(row) for row, _ in rows]).T
    texts, excluded = [text for _, text in rows], [space.pattern(row) for row in excluded]
    numbers = np.arange(len(rows))
    return System.from_rows("made", space, texts, numbers, masks, values, excluded=excluded)


def with_untested_parameters(seed):
    """Of three further parameters, each does nothing or only adds a sentence."""
    rng = random.Random(seed)
    tested = rng.sample(range(11), 8)
    family = synthetic.FAMILIES[rng.choice(["smooth", "blocks", "sparse"])]
    rows = [({tested[p]: v for p, v in row.items()}, text) for row, text in family(8, rng)]
    untested = sorted({*range(11)} - {*tested})
    rows += [({parameter: 1}, f"extra {parameter}") for parameter in untested[: seed % 4]]
    system = system_of(11, rows)
    return system, rng.getrandbits(11) & ~system.space.pattern(dict.fromkeys(untested, 1))[0]


@pytest.mark.parametrize("seed", range(12))
@closing(Route.FLOW)
def test_one_copy_stands_for_all(seed):
    system, target = with_untested_parameters(seed)
    start = system.space.text(random.Random(seed).getrandbits(11))
    question = ask(system, goal=GOALS[seed % 3], start=start)
    analysis = Analysis(question, target)
    solution, by_grammar = analysis.solution, analysis.model.by_grammar
    assert solution.reduced.copies.count == 8
    moves = reference.dense_moves(system, target, None, "tla")
    transient, goal = by_grammar(solution.classes.transient), by_grammar(solution.goal)
    _, labels = csgraph.connected_components(csr_array(moves), connection="strong")
    leaving = ((moves > 0) & (labels[:, None] != labels)).any(axis=1)
    assert (transient == np.isin(labels, labels[leaving])).all()
    assert analysis.summary.traps == len({*labels[~transient & ~goal]})
    block = (np.diag(moves.sum(axis=1)) - moves)[np.ix_(transient, transient)]
    solve = splu(csc_array(block)).solve
    found = {name: column[transient] for name, column in analysis.states.items()}
    success = solve(moves[transient] @ goal)
    np.testing.assert_allclose(found["absorption_mean"], solve(np.ones(len(block))), rtol=2e-9)
    np.testing.assert_allclose(found["success"], success, atol=1e-9)
    hopeful = ~by_grammar(solution.classes.hopeless)[transient]
    assert (np.isnan(found["learning_mean"]) == ~hopeful).all()
    learning = solve(success)[hopeful] / success[hopeful]
    np.testing.assert_allclose(found["learning_mean"][hopeful], learning, rtol=1e-8)
    chances, matrix = goal * 1.0, csr_array(moves + np.diag(1 - moves.sum(axis=1)))
    for _ in range(300):
        chances = matrix @ chances
    curve = curve_of(analysis, [300]).chances
    assert curve["uniform"] == pytest.approx([chances.mean()], abs=1e-6)
    assert curve["worst"] == pytest.approx([chances.min()], abs=1e-6)
    assert curve["chosen"] == pytest.approx([chances[question.start]], abs=1e-6)


def test_a_parameter_that_decides_which_grammars_are_legal_makes_no_copies():
    rows = list(synthetic.coupon(9, None))
    assert Analysis(ask(system_of(10, rows)), 0).model.chain.copies.count == 2
    assert Analysis(ask(system_of(10, rows, [{0: 1, 9: 1}])), 0).model.chain.copies is None


@pytest.mark.parametrize("bits", [6, 7, 12, 13, 15])
def test_the_potential_inverts_the_laplacian(bits):
    source, states = np.random.default_rng(bits).normal(size=2**bits), np.arange(2**bits)
    found = potential(source.copy(), 3.0)
    around = np.mean([found[states ^ 1 << bit] for bit in range(bits)], axis=0)
    np.testing.assert_allclose(found - around, source - source.mean(), atol=1e-12)
    assert found.mean() == pytest.approx(3 * source.mean())


@pytest.mark.parametrize(
    ("learner", "family", "excluded", "most_fixed", "kind"),
    [
        ("single-value", "coupon", [], 512, "_Cube"),
        ("single-value", "nested", [], 512, "_Cube"),
        ("single-value", "nested", [], 0, "_Preconditioned"),
        ("single-value", "smooth", [{0: 1, 5: 1}], 512, "_Preconditioned"),
        ("random-walk", "nested", [{0: 1, 5: 1}], 512, "CompleteWalk"),
        ("greedy", "nested", [], 512, "LowRank"),
        ("greedy", "sparse", [{0: 1, 5: 1}], 512, "LowRank"),
    ],
)
def test_special_correctors_need_no_fallback(
    learner, family, excluded, most_fixed, kind, monkeypatch
):
    monkeypatch.setattr(walk, "MOST_FIXED", most_fixed)
    rows = list(synthetic.FAMILIES[family](9, random.Random(1)))
    question = ask(system_of(9, rows, excluded), learner=learner)
    analysis = Analysis(question, 0)
    chain, active = analysis.model.chain, analysis.solution.classes.transient
    corrector = chain.corrector(active)
    assert type(corrector).__name__ == kind
    moves = reference.dense_moves(question.system, analysis.target, None, learner)
    transient = analysis.model.by_grammar(active)
    block = (np.diag(moves.sum(axis=1)) - moves)[np.ix_(transient, transient)] * chain.unit
    refinement, ones = Refinement(chain, active, corrector), np.ones(len(block))
    for found, matrix in [
        (refinement.solve(np.ones(chain.size), 1e-10), block),
        (refinement.solve_transposed(1.0 * active, 1e-10), block.T),
    ]:
        values = analysis.model.by_grammar(found.values)[transient]
        np.testing.assert_allclose(values, np.linalg.solve(matrix, ones), rtol=1e-9)


@pytest.mark.parametrize("name", ["order:16,seed=1", "sparse:15,seed=1", "xbar:16"])
def test_products_by_runs_of_tiles(name):
    system, rng = ask(name).system, np.random.default_rng(0)
    sentences = rng.choice(len(system.sentences), 60, replace=False)
    parses = Parses.of(system, sentences, rng.random(60), origin=12345)
    matrix, vector = parses.rows(parses.places), rng.random(64 * parses.legal.size)
    for bits, by_position, by_sentence in [
        (matrix, parses.held, parses.held_by),
        (~matrix, parses.missed, parses.missed_by),
    ]:
        found = by_position(parses.weights)
        np.testing.assert_allclose(found[parses.places], bits @ parses.weights, rtol=1e-13)
        assert not np.delete(found, parses.places).any()
        np.testing.assert_allclose(by_sentence(vector), vector[parses.places] @ bits, rtol=1e-12)


@pytest.mark.parametrize(("tolerance", "error"), [(1e-3, 2e-7), (1e-12, 1e-13)])
def test_a_basis_gives_back_what_it_took_in(tolerance, error):
    # Arnoldi's method on this spectrum is more than plain Gram-Schmidt survives.
    spectrum, basis, latest = 0.5 ** np.linspace(0, 40, 20001), Basis(20001, 50), np.ones(20001)
    reading = basis.reader(lambda row: float(row[77]))
    for _ in range(50):
        vector = spectrum * latest
        vector /= vector.max()
        coordinates = basis.absorb(latest := vector.copy(), tolerance)
        allowed = error * np.abs(vector).max()
        assert np.abs(basis.combination(coordinates) - vector).max() < allowed
        assert reading(coordinates) == pytest.approx(vector[77], abs=allowed)
        assert basis.peaks(coordinates[None]) == pytest.approx([1], abs=allowed)
    directions = np.array([basis.combination(row) for row in np.eye(50)])
    np.testing.assert_allclose(directions @ directions.T, np.eye(50), atol=1e-5)


@pytest.mark.parametrize("leak", [1e-4, 1e-5, 1e-6])
def test_slow_modes_that_nearly_tie_are_told_apart_in_few_solves(leak):
    """Two rings leak almost alike. Both feed each other, but only rarely, by way of a long path."""
    size, path = 40, 12
    moves = np.zeros((2 * (size + path) + 1,) * 2)
    for ring, rate in enumerate((1e-3, 1e-3 * (1 + 3e-5))):
        first, other = ring * (size + path), (1 - ring) * (size + path)
        states = first + np.arange(size)
        moves[states, np.roll(states, 1)] = moves[states, np.roll(states, 7)] = 0.3
        moves[states, -1] = rate
        steps = first + size + np.arange(path)
        moves[first, steps[0]] = leak
        moves[steps, [*steps[1:], other]], moves[steps, -1] = 0.05, 0.5
    chain = SparseChain.of(csr_array(moves), 1.0)
    states = np.arange(chain.size)
    solution = Solution(chain, states >= 0, states == chain.size - 1)
    _ = solution.absorption.square
    direct = Route.NARROW_ELIMINATION, Route.COMPONENTS, Route.ELIMINATION
    with closing(*direct, Route.NEWTON, Route.LOCAL_MODE):
        gap = solution.gap
    wanted = np.linalg.eigvals((np.diag(moves.sum(axis=1)) - moves)[:-1, :-1]).real.min()
    assert gap.low * (1 - 1e-10) <= wanted <= gap.high * (1 + 1e-10)
    assert gap.high - gap.low <= 1e-6 * gap.low
    assert solution.statistics.routes[Route.ITERATION] <= 20
