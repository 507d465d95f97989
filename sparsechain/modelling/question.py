"""All that decides a result, apart from the target."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any, TypeAlias, TypedDict, TypeVar

from sparsechain.definitions.catalog import SystemLike as SystemLike
from sparsechain.definitions.catalog import load
from sparsechain.formats.text import visible
from sparsechain.grammars.system import System
from sparsechain.grammars.targets import GrammarLike, find_grammar
from sparsechain.learners.definition import LearnerLike, find_learner
from sparsechain.learners.rule import Rule
from sparsechain.modelling.choices import GOALS
from sparsechain.modelling.confidence import doubt_of
from sparsechain.modelling.inputs import Input, noise_input, target_input
from sparsechain.modelling.sources import (
    MixtureLike,
    input_files,
    noise_rate,
    read_corpus,
    read_mixture,
    read_weights,
)
from sparsechain.modelling.sources import WeightsLike as WeightsLike
from sparsechain.modelling.starts import ANY_SETTING, start_pattern
from sparsechain.runtime.arrays import Floats
from sparsechain.runtime.errors import InputError

# Raise this with any change that can alter a stored number, so that none is served stale.
NUMERICS_VERSION = 3
MOST_SENTENCES = 10**150

One = TypeVar("One")
Several: TypeAlias = One | Sequence[One]
SentenceCounts = str | int | Iterable[int]  # of sentences; text has commas between them

# Every field of a question is in one of these. The store's key covers the first two.
KEYED_CONTENT = ("system", "weights", "traced", "start_pattern")
KEYED_OPTIONS = ("learner", "goal", "start", "confidence", "noise", "mixture", "corpus")
UNKEYED = ("inputs", "input_name")


@dataclass(frozen=True, eq=False, repr=False)
class Question:
    """A system, an input, a learner, a goal and a start, all checked. `ask` makes one."""

    system: System
    weights: Floats | None = None  # one for each sentence of the system
    learner: str = "tla"  # a name to print
    goal: str = "language"
    start: int | None = None  # or that of the pattern, or else any legal grammar
    confidence: tuple[float, ...] | None = None  # for which to count the sentences needed
    noise: float | None = None  # the share of the input from outside the target's language
    mixture: dict[int, float] | None = None  # the grammars heard instead, and their shares
    corpus: Input | None = None  # what is heard instead
    inputs: tuple[str, ...] = ()  # the files that it came from
    input_name: str | None = None  # the file of the weights or the corpus, as headings show it
    start_pattern: str | None = None  # the settings to start from, with equal chances
    traced: Rule = None  # type: ignore[assignment]  # the learner's rule; by default, from its name

    def __post_init__(self) -> None:
        if self.traced is None or self.traced.learner.name != self.learner:
            learner = find_learner(self.learner)
            vars(self).update(learner=learner.name, traced=learner.rule(self.system.space))
        if self.goal not in GOALS:
            raise InputError(f"there is no goal {self.goal!r}: use one of {', '.join(GOALS)}")
        for level in self.confidence or ():
            doubt_of(level)
        if self.corpus is not None and (self.weights is not None or self.mixture is not None):
            raise InputError("a corpus is the whole input: drop it, or the weights and the mixture")
        for code in self.mixture or ():
            if self.weights is not None and not self.weights[self.system.language(code)].any():
                raise InputError(
                    f"no sentence of {self.system.space.text(code)} has a weight: give one a "
                    "weight above 0, or drop that grammar from the mixture"
                )

    def __repr__(self) -> str:
        shown = self.options | {"start": self.start_text}
        if self.weights is not None or self.corpus is not None:
            shown["weights" if self.corpus is None else "corpus"] = self.input_name or "given"
        options = ", ".join(f"{name} {value}" for name, value in shown.items() if value is not None)
        return visible(f"<Question on {self.system.name}: {options}>")

    @property
    def _hears_own_language(self) -> bool:
        return self.noise is None and self.mixture is None and self.corpus is None

    @property
    def is_pure(self) -> bool:
        """Whether the goal absorbs: it parses all the input, and the learner then keeps it."""
        return self._hears_own_language and self.traced.is_error_driven

    @property
    def starts_anywhere(self) -> bool:
        """Whether the learner may start at an illegal setting."""
        return self.start_pattern == ANY_SETTING

    def require_pure(self, what: str) -> None:
        if not self._hears_own_language:
            raise InputError(
                f"only the target's own language can be the input of {what}: "
                "drop --noise, --mixture and --corpus"
            )

    def heard(self, target: int) -> Input:
        """The input of a learner with this target."""
        system, weights = self.system, self.weights
        if self.mixture is not None:
            shares = self.mixture.items()
            heard = Input.mixed([(target_input(system, g, weights), share) for g, share in shares])
        else:
            heard = self.corpus or target_input(system, target, weights)
        if self.noise is None:
            return heard
        return Input.mixed([(heard, 1 - self.noise), (noise_input(system, target), self.noise)])

    @property
    def options(self) -> dict[str, Any]:
        """The keyed options, as JSON can hold them."""
        options = {name: getattr(self, name) for name in KEYED_OPTIONS}
        if self.start_pattern is not None:
            options["start"] = self.start_pattern
        if self.mixture is not None:
            text = self.system.space.text
            options["mixture"] = ",".join(f"{text(g)}:{w}" for g, w in self.mixture.items())
        if self.corpus is not None:
            options["corpus"] = self.corpus.digest[:32]
        return options

    @property
    def start_text(self) -> str | None:
        return self.start_pattern if self.start is None else self.system.space.text(self.start)

    @cached_property
    def digest(self) -> str:
        """Names the content: equal digests give equal results for equal targets."""
        # An option at its default is left out, so adding one keeps the stored results.
        chosen = {key: value for key, value in self.options.items() if value is not None}
        chosen["rule"] = self.traced.digest
        if not self.traced.learner.is_builtin:
            # A built-in keeps its name as well, so that a sweep of tla and reach:1 has both.
            del chosen["learner"]
        if self.start_text is not None:
            # Rows without this column cannot share a table with rows that have it.
            chosen["columns"] = ["learnable_from_start"]
        head = json.dumps([NUMERICS_VERSION, self.system.digest, chosen], sort_keys=True)
        weights = b"" if self.weights is None else self.weights.tobytes()
        return hashlib.sha256(head.encode() + weights).hexdigest()


class InputOptions(TypedDict, total=False):
    """The keywords that say what the learner hears. `ask` describes them."""

    weights: WeightsLike | None
    weights_column: str | None
    noise: float | None
    mixture: MixtureLike | None
    corpus: WeightsLike | None


class Options(InputOptions, total=False):
    """The keywords that make a question. `ask` describes them."""

    learner: LearnerLike
    goal: str
    start: GrammarLike | None
    confidence: str | float | Iterable[float] | None


class ListedOptions(TypedDict, total=False):
    """The keywords of `Options`, where a list gives a question for each of its values."""

    weights: Several[WeightsLike | None]
    weights_column: Several[str | None]
    noise: Several[float | None]
    mixture: Several[MixtureLike | None]
    corpus: Several[WeightsLike | None]
    learner: Several[LearnerLike]
    goal: Several[str]
    start: Several[GrammarLike | None]
    confidence: str | float | Iterable[float] | None


def ask(
    system: SystemLike,
    *,
    weights: WeightsLike | None = None,
    weights_column: str | None = None,
    learner: LearnerLike = "tla",
    goal: str = "language",
    start: GrammarLike | None = None,
    confidence: str | float | Iterable[float] | None = None,
    noise: float | None = None,
    mixture: MixtureLike | None = None,
    corpus: WeightsLike | None = None,
) -> Question:
    """Load and check everything that decides a result, apart from the target.

    Other functions take these keywords as their `**options`.

    Parameters
    ----------
    system : str, path, DataFrame or System
        A built-in name, a language table or a definition file.
    weights : path, mapping, Series or DataFrame, optional
        A weight for each sentence, instead of the system's own frequencies. The learner hears
        the target's sentences in these proportions.
    weights_column : str, optional
        The title or number of the column to read, in the file of `weights` or `corpus`.
    learner : str, path or function
        The rule by which the learner changes its grammar: a built-in's name such as "reach:2", a
        Python file, or a function that takes one step, as the manual's page on learners describes.
    goal : {"exact", "language", "superset", "consistent"}
        The grammars that count as success.
    start : str, int or mapping, optional
        The learner's first grammar. By default it is drawn from all legal grammars. A pattern
        such as "**0" draws it from those that match, and "any-setting" from illegal ones too.
    confidence : float, str or iterable, optional
        Chances of being in the goal, for which to count the sentences needed.
    noise : float, optional
        The share of the input that is drawn from outside the target's language.
    mixture : str or mapping, optional
        Grammars whose languages are heard instead, with their weights: "010:0.8,011:0.2".
    corpus : path, mapping, Series or DataFrame, optional
        Counted sentences to hear instead, whichever languages have them.

    Returns
    -------
    Question

    Examples
    --------
    >>> sc.ask("gw3", start="SOV-V2", noise=0.05)
    <Question on gw3: learner tla, goal language, start 000, noise 0.05>
    """
    found = find_learner(learner)
    loaded = load(system)
    pattern = start_pattern(loaded, start)
    files = input_files(loaded, {"weights": weights, "corpus": corpus, "learner": found})
    return Question(
        loaded,
        weights=None if weights is None else read_weights(weights, loaded, column=weights_column),
        learner=found.name,
        goal=goal,
        start=None if start is None or pattern else find_grammar(loaded, start),
        confidence=None if confidence is None else _confidences(confidence),
        noise=None if noise is None else noise_rate(noise),
        mixture=None if mixture is None else read_mixture(loaded, mixture),
        corpus=None if corpus is None else read_corpus(loaded, corpus, weights_column),
        inputs=files,
        input_name=_input_name(corpus if weights is None else weights, weights_column),
        start_pattern=pattern,
        traced=found.rule(loaded.space),
    )


def _input_name(given: WeightsLike | None, column: str | None) -> str | None:
    if not isinstance(given, str | os.PathLike):
        return None
    return visible(os.fspath(given) + ("" if column is None else f" (column {column})"))


def _numbers(given: str | float | Iterable[float], name: str, example: str) -> list[Decimal]:
    """One number, several, or text with commas between them."""
    if isinstance(given, str):
        items = given.split(",")
    else:
        items = [str(item) for item in (given if isinstance(given, Iterable) else [given])]
    try:
        numbers = [Decimal(item) for item in items]
        # "1,000" and "0,95" are one number to some people.
        clear = not any(item[:1] == "0" and item[1:2].isdigit() for item in items)
        if clear and all(number.is_finite() for number in numbers):
            return numbers
    except InvalidOperation:
        pass
    raise InputError(f"cannot read {name} {','.join(items)!r}: give numbers, as in {example}")


def _confidences(given: str | float | Iterable[float]) -> tuple[float, ...] | None:
    return tuple(sorted(set(map(float, _numbers(given, "confidence", "0.95,0.99"))))) or None


def sentence_counts(given: SentenceCounts) -> list[int]:
    counts = _numbers(given, "sentences", "10,1000,1e9")
    for count in counts:
        if not 0 <= count <= MOST_SENTENCES or count != int(count):
            raise InputError(
                f"there cannot be {count} sentences: give a whole number from 0 to "
                f"{MOST_SENTENCES:.0e}"
            )
    return [int(count) for count in counts]
