"""The words with which plots and reports say what was asked."""

from collections.abc import Container

from sparsechain.grammars.targets import label
from sparsechain.modelling.narrative import GOAL_PHRASES, headline
from sparsechain.modelling.question import Question
from sparsechain.store.solving import Result


def heading(result: Result) -> str:
    """The target, the learner and the input."""
    question, system = result.question, result.question.system
    named = f"Target {label(system, result.code)} of {system.name}"
    return f"{named}, learner {question.learner}{input_phrases(question)}"


def plot_title(result: Result) -> str:
    """The heading, the goal, and the answer where a plot of all starts would hide it."""
    question = result.question
    title = f"{heading(result)}\n{goal_line(question.goal)}"
    if question.is_pure and question.start_text is None:
        return title
    return f"{title}\n{headline(question, result.summary)}"


def goal_line(goal: str) -> str:
    return f"Goal: {GOAL_PHRASES[goal]}"


def input_phrases(question: Question, apart_from: Container[str] = ()) -> str:
    """How the input differs from the system's own, to end a title."""
    name = None if "weights_column" in apart_from else question.input_name
    sources = {
        "weights": question.weights is not None and f"weights {name or 'as given'}",
        "corpus": question.corpus and f"hearing {name or 'a corpus'}",
        "mixture": question.mixture and "hearing a mixture",
        "noise": question.noise and f"noise {question.noise}",
    }
    return "".join(f", {text}" for key, text in sources.items() if text and key not in apart_from)


def axis_titles(is_pure: bool) -> tuple[str, str]:
    """Of the chance of success, and of the learning time."""
    if is_pure:
        return "chance of success", "mean sentences to learn, when it does"
    return "chance of first reaching the goal", "mean sentences to first reach it"
