"""A learner's chain on a small system, solved in fractions.

With A = I - Q on the transient states and h the chance of an outcome, A m = h gives
m = E[T; outcome], and A u = m gives E[T²; outcome] = 2u - m.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np
from flint import fmpq, fmpq_mat

from sparsechain.formats.figures import table
from sparsechain.grammars.system import System
from sparsechain.grammars.targets import GrammarLike, find_grammar, label
from sparsechain.modelling.analysis import Analysis
from sparsechain.modelling.question import Options, SystemLike, WeightsLike, ask
from sparsechain.runtime.arrays import Array, Integers, Mask
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.studies.exact.spectrum import Eigenvalue, as_fraction, eigenvalues
from sparsechain.studies.exact.steps import exact_steps
from sparsechain.studies.exact.weights import exact_weights

MOST_GRAMMARS, MOST_STATES = 256, 512


@checked_keywords
def exact_chain(
    system: SystemLike, target: GrammarLike, **options: Unpack[Options]
) -> "ExactChain":
    """The chain of up to 256 grammars, in fractions.

    Parameters
    ----------
    system : str, path, DataFrame or System
        A built-in name, a language table or a definition file.
    target : str, int or mapping
        A grammar's digits, its name, its number or its parameters' values.
    **options
        See `ask`. The input must be the target's own language.

    Returns
    -------
    ExactChain

    Examples
    --------
    >>> sc.exact_chain("gw3", "SVO-V2").summary["success_mean"]
    Fraction(19, 30)
    """
    question = ask(system, **options)
    analysis = Analysis(question, find_grammar(question.system, target))
    return ExactChain(analysis, options.get("weights"), options.get("weights_column"))


def require_small(system: System) -> None:
    if system.grammar_count > MOST_GRAMMARS:
        raise InputError(
            f"{system.name} has {system.grammar_count:,} grammars, and fractions and matrices "
            f"are for at most {MOST_GRAMMARS}: use solve without --exact, or fewer parameters"
        )


@dataclass(frozen=True, repr=False)
class ExactChain:
    """Rows, columns and lists follow `grammars`. Each part is computed when first used.

    A learner with a memory has further rows, such as `010 memory=1`. Where its grammar can never
    change again, the changes of its memory are left out.
    """

    analysis: Analysis
    weights_source: WeightsLike | None = None
    weights_column: str | None = None

    def __post_init__(self) -> None:
        question, system = self.analysis.question, self.analysis.question.system
        question.require_pure("fractions and matrices")
        if not question.traced.is_error_driven:
            raise InputError(
                "fractions and matrices are for a learner that keeps a grammar that parses the "
                f"sentence, and {question.learner} may leave one: use solve without --exact"
            )
        require_small(system)
        if (count := len(self._rows)) > MOST_STATES:
            raise InputError(
                f"with its memory or illegal starts this chain has {count:,} states, and fractions "
                f"and matrices are for at most {MOST_STATES}: use solve without --exact"
            )

    def __repr__(self) -> str:
        question = self.analysis.question
        target = label(question.system, self.analysis.target)
        return (
            f"<ExactChain of {question.system.name}: target {target}, learner {question.learner}>"
        )

    @property
    def _rows(self) -> Integers:
        return self.analysis.model.listing

    def _named(self, name: Callable[[int], str]) -> list[str]:
        model = self.analysis.model
        return [name(int(model.codes[s])) + model.memory_of(s) for s in self._rows.tolist()]

    @cached_property
    def grammars(self) -> list[str]:
        return self._named(self.analysis.question.system.space.text)

    @cached_property
    def labels(self) -> list[str]:
        return self._named(partial(label, self.analysis.question.system))

    @cached_property
    def matrix(self) -> list[list[Fraction]]:
        """The chance that one sentence takes the row's grammar to the column's."""
        return _fractions(np.identity(len(self.grammars), object) - self._generator)

    @cached_property
    def limit(self) -> list[list[Fraction]]:
        """The limit of the matrix's powers; in a cycle, the share of time at each grammar."""
        generator, transient = self._generator, self._transient
        closed = [members for members in self._components if not (members & transient).any()]
        ends = np.array(closed).T.astype(int).astype(object)
        shares = np.zeros(ends.T.shape, object)
        for row, members in zip(shares, closed, strict=True):
            # The balance equations, with one replaced by the sum of the shares.
            equations = generator[np.ix_(members, members)].T.copy()
            equations[0] = 1
            first = np.identity(len(equations), object)[:, :1]
            row[members] = _array(_flint(equations).solve(_flint(first)))[:, 0]
        chances = self._chances(ends)
        return _fractions(chances[:, ends.argmax(axis=1)] * shares.sum(axis=0))

    @cached_property
    def spectrum(self) -> list[Eigenvalue]:
        """The matrix's distinct eigenvalues, largest modulus first."""
        return eigenvalues(_flint(self._generator[np.ix_(part, part)]) for part in self._components)

    @cached_property
    def states(self) -> dict[str, list[Fraction | None]]:
        """The figures of every start, None where undefined. Variances stand in for deviations."""
        chances, first = self._outcomes, self._first_moments
        second = 2 * self._solve(first) - first
        figures: dict[str, list[Fraction | None]] = {}
        figures["success"] = [as_fraction(chance) for chance in chances[:, -1]]
        for name, place in (("absorption", 0), ("learning", -1)):
            rows = list(zip(chances[:, place], first[:, place], second[:, place], strict=True))
            figures[f"{name}_mean"] = [as_fraction(m / h) if h else None for h, m, _ in rows]
            figures[f"{name}_variance"] = [
                as_fraction(s / h - (m / h) ** 2) if h else None for h, m, s in rows
            ]
        return figures

    @cached_property
    def summary(self) -> dict[str, Fraction | None]:
        """The rational figures of the solver's summary, over the same starts."""
        (starts,) = self.analysis.start[self._rows].nonzero()
        defined = {
            name: [value for start in starts if (value := column[start]) is not None]
            for name, column in self.states.items()
        }
        successes, times = self._outcomes[starts, -1].sum(), self._first_moments[starts].sum(axis=0)
        return {
            "success_mean": as_fraction(successes / len(starts)),
            "success_min": min(defined["success"]),
            "absorption_mean": as_fraction(times[0] / len(starts)),
            "absorption_max": max(defined["absorption_mean"]),
            "absorption_variance_max": max(defined["absorption_variance"]),
            "learning_mean": as_fraction(times[-1] / successes) if successes else None,
            "learning_max": max(defined["learning_mean"], default=None),
        }

    def to_json(self) -> dict[str, Any]:
        """The summary's fractions and every start's, as strings."""

        def text(number: Fraction | None) -> str | None:
            return None if number is None else fraction_text(number)

        states = {
            grammar: {name: text(column[place]) for name, column in self.states.items()}
            for place, grammar in enumerate(self.grammars)
        }
        return {name: text(number) for name, number in self.summary.items()} | {"states": states}

    def __str__(self) -> str:
        fields = self.to_json()
        states = [
            [name, *(cell or "undefined" for cell in cells.values())]
            for name, cells in zip(self.labels, fields.pop("states").values(), strict=True)
        ]
        summary = [[name, cell or "undefined"] for name, cell in fields.items()]
        return f"As fractions\n{table(summary)}\n\n{table(states, ('start', *self.states))}"

    @cached_property
    def _generator(self) -> Array:
        """I - T, from the rule's steps on each sentence."""
        model = self.analysis.model
        weights = exact_weights(self.analysis, self.weights_source, self.weights_column)
        generator = -exact_steps(model, weights)
        generator[model.chain.outflow[self._rows] == 0] = fmpq(0)
        np.fill_diagonal(generator, -generator.sum(axis=1))
        return generator

    @cached_property
    def _transient(self) -> Mask:
        return self.analysis.solution.classes.transient[self._rows]

    @cached_property
    def _components(self) -> Sequence[Mask]:
        labels = self.analysis.solution.classes.labels[self._rows]
        return list(np.unique(labels)[:, None] == labels)

    @cached_property
    def _outcomes(self) -> Array:
        """The chances of ending anywhere and, if that differs, of ending in the goal."""
        solution = self.analysis.solution
        certain = np.full((len(self.grammars), 1), fmpq(1), object)
        if not solution.classes.trapped.any():
            return certain
        goal = solution.goal[self._rows]
        return np.hstack([certain, self._chances(certain * goal[:, None].astype(int))])

    @cached_property
    def _first_moments(self) -> Array:
        return self._solve(self._outcomes)

    def _chances(self, ends: Array) -> Array:
        """Of ending in the closed states that each column marks."""
        chances: Array = ends + self._solve(-_array(_flint(self._generator) * _flint(ends)))
        return chances

    def _solve(self, sources: Array) -> Array:
        """A⁻¹ times the transient rows, and zero on the others."""
        transient, solved = self._transient, np.full(sources.shape, fmpq(0), object)
        if transient.any():
            block = _flint(self._generator[np.ix_(transient, transient)])
            # FLINT would otherwise multiply the matrix's rows by the sources' long denominators.
            numerators, denominator = _flint(sources[transient]).numer_denom()
            solved[transient] = _array(block.solve(fmpq_mat(numerators)) / denominator)
        return solved


def fraction_text(number: Fraction) -> str:
    # Python refuses to print an integer of more than 4,300 digits.
    return str(fmpq(number.numerator, number.denominator))


def _flint(array: Array) -> fmpq_mat:
    return fmpq_mat(array.tolist())


def _array(matrix: fmpq_mat) -> Array:
    return np.array(matrix.tolist(), object)


def _fractions(array: Array) -> list[list[Fraction]]:
    return [[as_fraction(entry) for entry in row] for row in array]
