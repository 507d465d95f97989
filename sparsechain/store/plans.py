"""What a sweep was asked, in a form that needs neither the system nor this program."""

import hashlib
import json
import platform
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsechain.formats.text import encodable, visible
from sparsechain.grammars.space import Parameter, Space
from sparsechain.grammars.targets import first_names
from sparsechain.runtime.arrays import Array, Integers
from sparsechain.store import files
from sparsechain.store.rows import Table
from sparsechain.store.run import NAME_LENGTH, Run

if TYPE_CHECKING:
    from sparsechain.modelling.question import Question

CERTIFIED = "certified"
UNITS = (
    "absorption_* and learning_* count sentences heard; success_* and weight_outside are "
    "probabilities; eigenvalue and gap* are per sentence; error_bound is relative; NaN is undefined"
)
SIMULATED_UNITS = (
    "nothing is certified: simulated_* come from runs, with intervals from _low to _high, and "
    "drift_* from the limit of a small rate; *_sentences count sentences heard; NaN is undefined"
)
# These are no part of a run's digest, so they may change from one of its sweeps to the next.
LABELS = ("system", "parameters", "names", "input_name", "options", "frozen_system")
LIBRARIES = ("numpy", "scipy", "numba", "llvmlite", "h5py")


@dataclass(frozen=True)
class Plan:
    """`about` holds text and numbers. `sample` is the targets drawn at random, if any were."""

    about: dict[str, Any]
    weights: Table
    targets: Integers
    sample: Integers
    corpus: Table = field(default_factory=dict)  # exactly as it was heard

    @classmethod
    def of(cls, question: "Question", targets: Integers, sample: Integers | None = None) -> "Plan":
        heard = question.corpus
        corpus = {} if heard is None else {"number": heard.sentences, "weight": heard.weights}
        sample = targets[:0] if sample is None else sample
        return cls(_about(question), _weights(question), targets, sample, corpus)

    @classmethod
    def join(cls, plans: Sequence["Plan"]) -> "Plan":
        """All that was asked of one question, with the largest sample and the latest labels."""
        targets = np.unique(np.concatenate([plan.targets for plan in plans]))
        sample = max((plan.sample for plan in plans), key=len)
        latest = _latest([plan.about for plan in plans])
        corpus = max((plan.corpus for plan in plans), key=len)
        return cls(latest, plans[0].weights, targets, sample, corpus)

    @property
    def options(self) -> dict[str, Any]:
        return dict(json.loads(self.about["options"]))

    @property
    def input(self) -> str:
        """The file of the weights or the corpus, or else the kind of input."""
        return str(self.about.get("input_name", self.about["input"]))

    @property
    def method(self) -> str:
        """One of "certified", and for a learner with weights "simulated" or "drift"."""
        return str(self.about.get("method", CERTIFIED))

    @property
    def is_certified(self) -> bool:
        """If not, the rows have none of a summary's figures."""
        return self.method == CERTIFIED

    @property
    def is_resumable(self) -> bool:
        """Under another version of the numerics, the same sweep starts a new run."""
        from sparsechain.modelling.question import NUMERICS_VERSION

        return bool(self.about["numerics_version"] == NUMERICS_VERSION)

    @cached_property
    def space(self) -> Space:
        parameters = json.loads(self.about["parameters"]).items()
        return Space(tuple(Parameter(name, tuple(values)) for name, values in parameters))

    @cached_property
    def names(self) -> dict[str, int]:
        """The code of each grammar that has a name."""
        return dict(json.loads(self.about.get("names", "{}")))

    @cached_property
    def shown_names(self) -> dict[int, str]:
        """The first name of each grammar that has any, by its code."""
        return first_names(self.names)

    def layout(self) -> tuple[dict[str, Array], dict[str, Any]]:
        """The arrays by their paths in a file, and the attributes."""
        arrays = {f"weights/{name}": column for name, column in self.weights.items()}
        arrays |= {f"corpus/{name}": column for name, column in self.corpus.items()}
        arrays |= {"planned": self.targets, "sample": self.sample}
        return arrays, self.about

    def save(self, run: Run) -> None:
        """Save the plan, unless the run has it with the same labels, as later shards find."""
        name = hashlib.sha256(self.targets.tobytes() + bytes(bool(len(self.sample)))).hexdigest()
        path = run.folder / f"plan-{name[:16]}.h5"
        paths = list(run.folder.glob("plan-*.h5"))
        saved = {
            each: files.load(each, lambda file: dict(file.attrs), run.repair) for each in paths
        }
        latest = _latest([about for about in saved.values() if about])
        if not saved.get(path) or any(latest.get(key) != self.about.get(key) for key in LABELS):
            arrays, about = self.layout()
            # Another machine's clock may be ahead.
            saved_at = max(time.time(), latest.get("saved_at", 0) + 1e-3)
            files.save(path, arrays, **about, saved_at=saved_at)

    @classmethod
    def read(cls, group: Any) -> "Plan":
        weights, corpus = (files.arrays_of(group.get(name, {})) for name in ("weights", "corpus"))
        return cls(dict(group.attrs), weights, group["planned"][()], group["sample"][()], corpus)


def _about(question: "Question") -> dict[str, Any]:
    # Reading a plan needs none of these, and they are slow to import.
    from importlib.metadata import version

    from sparsechain.modelling.question import NUMERICS_VERSION
    from sparsechain.modelling.weighted.question import WeightQuestion
    from sparsechain.store.rules import rule_json

    system = question.system
    options = {name: value for name, value in question.options.items() if value is not None}
    if question.start is not None:
        options["start"] = question.start_text
    about = {
        "system": visible(system.name),
        "system_digest": system.digest,
        "parameters": json.dumps({p.name: p.values for p in system.space.parameters}),
        "names": json.dumps({name: int(code) for name, code in system.names.items()}),
        "input": _kind_of_input(question),
        "options": json.dumps(options),
        "digest": question.digest,
        "numerics_version": NUMERICS_VERSION,
        "sparsechain_version": version("sparsechain"),
        "units": UNITS,
    }
    labels = [about[key] for key in ("system_digest", "system", "parameters", "names")]
    content = json.dumps([labels, dict(system.code)]).encode()
    about["frozen_system"] = hashlib.sha256(content).hexdigest()[:NAME_LENGTH]
    about["versions"] = _versions()
    if isinstance(question, WeightQuestion):
        about |= {"method": question.method, "units": SIMULATED_UNITS}
    elif not (learner := question.traced.learner).is_builtin:
        about["rule"] = rule_json(question.traced)
        if learner.source:
            source = learner.source.decode(errors="backslashreplace")
            about["learner_source"] = visible(source.replace("\r", ""))
    if question.input_name is not None:
        about["input_name"] = question.input_name
    return about


def _kind_of_input(question: "Question") -> str:
    if question.weights is not None:
        return "weights"
    if question.corpus is not None:
        return "corpus"
    return "uniform" if question.system.frequencies is None else "the system's frequencies"


def _weights(question: "Question") -> Table:
    """The system's sentences to which the weights or the corpus give a weight, as text."""
    system, weights, corpus = question.system, question.weights, question.corpus
    if weights is None and corpus is not None:
        weights, known = np.zeros(len(system.sentences)), corpus.sentences >= 0
        weights[corpus.sentences[known]] = corpus.chances[known]
    if weights is None:
        return {}
    texts = [encodable(system.sentences[number]).encode() for number in np.flatnonzero(weights)]
    return {"sentence": np.array(texts), "weight": weights[weights > 0]}


@cache
def _versions() -> str:
    from importlib.metadata import version

    return json.dumps({"python": platform.python_version()} | {n: version(n) for n in LIBRARIES})


def _latest(abouts: list[dict[str, Any]]) -> dict[str, Any]:
    return max(abouts, key=lambda about: about.get("saved_at", 0), default={})
