"""The phrases that the results of the learners with weights share."""

import textwrap
from collections.abc import Callable

from sparsechain.formats.figures import counted, percent
from sparsechain.grammars.targets import label_of
from sparsechain.modelling.narrative import GOAL_PHRASES, input_line
from sparsechain.modelling.question import Question
from sparsechain.modelling.weighted.figures import Drift, Simulated


def weight_heading(question: Question, target: str, rate: float) -> str:
    system = question.system
    lines = [
        f"Target {label_of(system, target)} of {system.name}.",
        f"Learner: {question.learner}, rate {rate:g}. Goal: {GOAL_PHRASES[question.goal]}.",
    ]
    if not question.is_pure or question.weights is not None:
        lines.append(input_line(question))
    return "\n".join(lines)


def runs_phrase(runs: int, seed: int, level: float) -> str:
    return f"{counted(runs, 'run')} with seed {seed}, and {100 * level:.10g}% intervals"


def with_interval(figure: Simulated, text: Callable[[float], str]) -> str:
    if figure.simulated is None:
        return "-"
    if figure.high is None:
        return f"{text(figure.simulated)} (one run)"
    return f"{text(figure.simulated)} ({text(figure.low)} to {text(figure.high)})"


def chance_text(chance: float) -> str:
    return f"{chance:.4f}"


def _place(drift: Drift) -> str:
    if drift.in_goal is None:
        return "not yet in the goal"
    if drift.in_goal:
        return "in the goal"
    return "outside the goal" if drift.goal_chance < 1e-3 else "not wholly in the goal"


def drift_words(drift: Drift) -> str:
    chance = percent(round(drift.goal_chance, 4))
    lines = [
        f"As the rate falls, the weights follow the drift, which is solved with no sampling. "
        f"It ends at {drift.end}, {_place(drift)}: a grammar drawn there is in it "
        f"with chance {chance}. The estimated error of a weight is {drift.error:.1e}."
    ]
    remarks = (
        ("With no evidence there, so they can only drift at random", drift.no_evidence),
        ("On a ridge between several ends, so chance decides", drift.tipping),
        ("Evidence too rare for the drift to have come to rest", drift.faint),
    )
    lines += [f"{title}: {', '.join(names)}." for title, names in remarks if names]
    return "\n".join(textwrap.fill(line, 96) for line in lines)
