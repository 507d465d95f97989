"""Compiling every kernel beforehand, by rehearsing a small job of each kind.

numba compiles a kernel again for each type of its arguments. So a chain is rehearsed with each type
of edge weight and of vector, and along each of the solvers' routes.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from tqdm import tqdm

from sparsechain.definitions.catalog import load
from sparsechain.grammars.effects import ineffective_parameters
from sparsechain.modelling.analysis import Analysis
from sparsechain.modelling.question import ask
from sparsechain.runtime import machine, team
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.kernel_cache import kernels_folder
from sparsechain.runtime.processes import in_processes
from sparsechain.runtime.workspace import using_cores
from sparsechain.solvers.absorbing import solve_chain
from sparsechain.solvers.chains.base import Chain
from sparsechain.solvers.chains.sparse import carry
from sparsechain.solvers.linear.region import Region
from sparsechain.solvers.residuals import Residual
from sparsechain.solvers.routes import Route, closing
from sparsechain.solvers.spectral.local import enclose_local
from sparsechain.studies.change import generations
from sparsechain.studies.curves import curve
from sparsechain.studies.design.defaults import best_start
from sparsechain.studies.design.delays import best_delay
from sparsechain.studies.design.teaching import best_input
from sparsechain.studies.explanation import explain
from sparsechain.studies.outcomes import parameters
from sparsechain.studies.simulation import simulate
from sparsechain.studies.speech import Speech
from sparsechain.studies.theory.triggering import triggers
from sparsechain.survey import compare_systems, sentence_marks, survey_system
from sparsechain.sweeps.running import sweep

BYTES_PER_PROCESS = 2**30
MOST_DETOURED_BITS = 12  # above this, the slow routes are left out
# A sentence's weight by its number. The edges then take one byte, two, a short float or a single.
WEIGHTS: dict[str, Callable[[int], float]] = {
    "uniform": lambda number: 1,
    "counts": lambda number: 257 + number % 7,
    "shares": lambda number: 1 / (3 + number % 7),
    "rare": lambda number: 1 / 3 if number % 2 else 1e-10,
}
# A system and a learner for each way of storing a chain. The first is large enough for threads.
CHAINS = {
    "large cube": ("coupon:18", "tla"),
    "small cube": ("rugged:9", "tla"),
    "cube with copies": ("nested:16", "tla"),
    "blind walk": ("smooth:10", "single-value"),
    "blind walk with gaps": ("xbar:14", "single-value"),
    "several flips": ("coupon:15", "reach:2"),
    "layers": ("coupon:14", "patient:2"),
    "jumps": ("smooth:9", "greedy"),
    "blind jumps": ("xbar:9", "random-walk"),
    "listed jumps": ("smooth:6", "nearest-grammar"),
    "rows": ("coupon:6", "tla"),
}
_FLOW = Route.FLOW, Route.FLOW_GAP
# The routes to close, so that the solvers take the others.
DETOURS = [
    (),
    _FLOW,
    (*_FLOW, Route.LOCAL_MODE, Route.NEWTON),
    (*_FLOW, Route.CUBE),
    (*_FLOW, Route.CUBE, Route.NARROW_ELIMINATION, Route.COMPONENTS),
]


def compile_kernels(*, jobs: int | None = None, progress: bool = True) -> Path:
    """Compile every kernel for this processor, so that no later job has to.

    Parameters
    ----------
    jobs : int, optional
        The most cores to use.
    progress : bool
        Show a progress bar on a terminal.

    Returns
    -------
    Path
        The folder that holds the kernels.

    Examples
    --------
    >>> folder = sc.compile_kernels()  # doctest: +SKIP
    """
    folder, rehearsals = kernels_folder(), list(_rehearsals())
    if not machine.can_create(folder):
        raise InputError(f"{folder} cannot be written: set SPARSECHAIN_CACHE to a folder that can")
    processes = max(1, min(machine.cores(jobs), machine.free_memory() // BYTES_PER_PROCESS))
    done = in_processes(processes, (partial(_quietly, each) for each in rehearsals))
    for _ in tqdm(done, "Compiling", len(rehearsals), False, disable=not progress or None):
        pass
    return folder


def _rehearsals() -> Iterator[Callable[[], None]]:
    yield from (_rehearse_weights, _rehearse_matrices, _rehearse_surveys)
    for (system, learner), weigh in product(CHAINS.values(), WEIGHTS.values()):
        yield partial(_rehearse_chain, system, learner, weigh)
    yield from (_rehearse_studies, _rehearse_rarities)


def _quietly(rehearsal: Callable[[], None]) -> None:
    log = logging.getLogger("sparsechain")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with using_cores(1):
            rehearsal()
    finally:
        log.setLevel(level)


def _rehearse_chain(name: str, learner: str, weigh: Callable[[int], float]) -> None:
    system = load(name, jobs=1)
    weights = {sentence: weigh(number) for number, sentence in enumerate(system.sentences)}
    question = ask(system, learner=learner, weights=weights)
    target = int(system.grammars[system.grammar_count // 3])
    for threads in (1, 2):
        with team.of_size(threads):
            _call_every_method(Analysis(question, target).model.chain)
    for detour in DETOURS if system.space.bits <= MOST_DETOURED_BITS else DETOURS[:2]:
        with closing(*detour):
            analysis = Analysis(question, target)
            _ = analysis.summary, analysis.states, analysis.arrivals


def _call_every_method(chain: Chain) -> None:
    ones, moving = np.ones(chain.size), chain.outflow > 0
    for transposed in (False, True):
        chain.product(ones, transposed)
    chain.subtract(ones, Residual.zero(chain.size))
    chain.subtract_transposed(ones, Residual.zero(chain.size))
    chain.escape(chain.components(), ones)
    chain.reaching(~moving)
    chain.block(np.flatnonzero(moving)[:8])
    for dtype in (np.float64,) if chain.wanders else (np.float32, np.float64):
        vector, inverse = ones.astype(dtype), np.zeros(chain.size, dtype)
        chain.sweep(vector, None, inverse)
        chain.sweep_transposed(vector, inverse)


def _rehearse_studies() -> None:
    for system in ("gw3", "xbar:10"):
        target = "id:5"
        curve(system, target, jobs=1)
        parameters(system, target, sentences=[10**4], jobs=1)
        explain(system, target, jobs=1)
        generations(system, target, 100, generations=2, jobs=1)
        best_input(system, target, steps=2, jobs=1)
        best_delay(system, sample=8, seed=0, most=1, jobs=1, progress=False)
        simulate(system, target, runs=10, learner="any-parse", jobs=1)
    # A smaller system would not be searched for mirror images.
    best_start("xbar:8", jobs=1, progress=False)
    with TemporaryDirectory() as store:
        sweep("gw3", store=store, keep_states=True, jobs=1, progress=False)


def _rehearse_surveys() -> None:
    ineffective_parameters(load("gw3"))
    survey_system("gw3")
    sentence_marks("gw3")
    compare_systems("gw3", "xbar:3")
    triggers("gw3", progress=False)


def _rehearse_weights() -> None:
    for learner in ("naive", "expectation"):
        simulate("gw3", "id:5", learner=learner, runs=2, cap=10, jobs=1)


def _rehearse_matrices() -> None:
    solve_chain([[0.5, 0.5], [0, 1]], {1}, jobs=1).to_json()


def _rehearse_rarities() -> None:
    """The kernels that no small job can be relied on to reach."""
    system = (question := ask("rugged:9")).system
    with_frequencies = replace(system, frequencies=np.ones(len(system.masks)))
    Speech(with_frequencies).of(np.ones(system.grammar_count))
    solution = Analysis(question, 0).solution
    region = Region(solution.chain, solution.classes.transient)
    enclose_local(region, solution.absorption.square, solution.gap.low / 2)
    states = np.zeros(1, np.int32)
    for taken, added in product((np.float32, np.float64), repeat=2):
        carry(states, states, np.zeros(1), np.zeros(1, taken), np.zeros(1, added))
