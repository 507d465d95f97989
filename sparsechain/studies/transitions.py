"""A learner's chain as a SciPy matrix, with the states that matter marked.

The states are those of `Model.listing`: the legal grammars in order, for a learner with no memory.
"""

from typing import Unpack

from scipy.sparse import csr_array, diags_array

from sparsechain.definitions.catalog import load
from sparsechain.grammars.targets import GrammarLike
from sparsechain.learners.rule import Draw
from sparsechain.modelling.analysis import Analysis, analysing
from sparsechain.modelling.question import Options, SystemLike, ask
from sparsechain.runtime.arrays import Mask
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.runtime.machine import require_memory
from sparsechain.solvers.residuals import ROUNDING

MOST_DENSE_GRAMMARS = 2**13
BYTES_PER_DENSE_ENTRY = 48


@checked_keywords
def transition_matrix(
    system: SystemLike, target: GrammarLike, *, jobs: int | None = None, **options: Unpack[Options]
) -> csr_array:
    """The chance that one sentence takes the learner from each grammar to each other.

    Parameters
    ----------
    system : str, path, DataFrame or System
        A built-in name, a language table or a definition file.
    target : str, int or mapping
        A grammar's digits, its name, its number or its parameters' values.
    jobs : int, optional
        The most cores to use.
    **options
        See `ask`.

    Returns
    -------
    scipy.sparse.csr_array
        Entry [s, k] is the chance of a step from s to k, in the order of `system.grammars`. With
        the start "any-setting", the rows are all settings in order. A learner with a memory has
        further rows, for the grammars with each other memory: `export` writes an index of them.

    Examples
    --------
    >>> sc.transition_matrix("gw3", "SVO-V2").shape
    (8, 8)
    """
    with analysing(ask(load(system, jobs=jobs), **options), target, jobs) as analysis:
        return matrix_of(analysis)


def matrix_of(analysis: Analysis) -> csr_array:
    question, count = analysis.question, analysis.question.system.grammar_count
    if question.traced.draws - {Draw.NEAREST}:
        if count > MOST_DENSE_GRAMMARS:
            raise InputError(
                f"the {question.learner} learner may jump to any grammar, so its matrix has up to "
                f"{count**2:,} entries, and the limit is {MOST_DENSE_GRAMMARS:,} grammars: use tla "
                "or single-value, or use solve, which needs no matrix"
            )
        require_memory(BYTES_PER_DENSE_ENTRY * count**2, "the dense matrix")
    chain, states = analysis.roaming.chain, analysis.roaming.listing
    moves = chain.block(states).matrix
    moves.data /= chain.unit
    moves.sort_indices()
    staying = 1 - chain.outflow[states] / chain.unit
    # Where the learner always moves, what is left is rounding, and no edge.
    staying[staying <= (chain.roundings + 2) * ROUNDING] = 0
    return moves + diags_array(staying, format="csr")


def marks_of(analysis: Analysis) -> dict[str, Mask]:
    """For each row: the possible starts, the goal, the traps, and every closed class.

    Noise can draw the learner out of the goal, which still counts as closed.
    """
    classes, model = analysis.solution.classes, analysis.roaming
    goal = model.marked(getattr(analysis.goals, analysis.question.goal))
    marks = {
        "init": analysis.start > 0,
        "goal": goal,
        "trap": classes.trapped,
        "closed": goal | classes.trapped,
    }
    return {name: mask[model.listing] for name, mask in marks.items()}
