"""What the results of studies have in common."""

import logging
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

from sparsechain.formats.notebook import json_html
from sparsechain.grammars.targets import find_grammar
from sparsechain.modelling.narrative import heading
from sparsechain.modelling.question import Question

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Study:
    """`str` gives the result as its command prints it."""

    question: Question = field(repr=False, compare=False)

    def _repr_html_(self) -> str:
        return json_html(self)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The files that it came from, which are never overwritten."""
        return self.question.inputs

    def to_json(self) -> dict[str, Any]:
        """Every figure, and as `input` the file of the weights or the corpus."""
        return figures_of(self) | {"input": self.question.input_name}


@dataclass(frozen=True)
class TargetStudy(Study):
    """A study of one grammar, whose digits are `target`."""

    target: str

    @property
    def heading(self) -> str:
        return heading(self.question, find_grammar(self.question.system, self.target))


def figures_of(result: Any) -> dict[str, Any]:
    """Like `asdict`, but without the fields that are not compared, such as a question."""
    names = (each.name for each in fields(result) if each.compare)
    return {name: _plain(getattr(result, name)) for name in names}


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return figures_of(value)
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return type(value)(map(_plain, value)) if type(value) in (list, tuple) else value


def warn_of_unused(question: Question, study: str, *options: str) -> None:
    """Say which of these options were given, as they change nothing in this study."""
    for each in fields(question):
        name = each.name.removesuffix("_pattern")
        if name in options and getattr(question, each.name) != each.default:
            log.warning("The %s plays no part in %s, and is ignored.", name, study)
