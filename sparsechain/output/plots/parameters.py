"""The order of acquisition: each parameter's chance of being set as in the target."""

import numpy as np
from matplotlib.axes import Axes

from sparsechain.grammars.targets import label_of
from sparsechain.modelling.narrative import start_phrase
from sparsechain.modelling.question import sentence_counts
from sparsechain.output.plots import style
from sparsechain.output.plots.titles import input_phrases
from sparsechain.runtime.arrays import Floats
from sparsechain.studies.outcome_results import Outcomes, ParameterChances
from sparsechain.studies.outcomes import time_course
from sparsechain.studies.weights.courses import ParameterWeights, WeightOutcomes

ACQUIRED = 0.9


def plot_parameters(
    outcomes: Outcomes,
    *,
    until: int | str | None = None,
    axes: Axes | None = None,
    jobs: int | None = None,
) -> Axes:
    """Draw each parameter's chance of having the target's value, as the sentences go by.

    The legend is in the order of acquisition: the order in which the chances pass 90% for good.
    The parameters that never do come last, the likeliest first. For a learner with weights, a line
    is the mean weight on the target's value, within its interval.

    Parameters
    ----------
    outcomes : Outcomes
        What `parameters` returned. Its `sentences` play no part.
    until : int or str, optional
        The last number of sentences. By default it is where all lines have levelled off.
    axes : Axes, optional
        Where to draw, instead of on a new figure.
    jobs : int, optional
        The most cores to use.

    Returns
    -------
    Axes

    Examples
    --------
    >>> axes = sc.plot_parameters(sc.parameters("gw3", "VOS-V2"))
    >>> axes.figure.savefig("order.pdf")
    """
    found = time_course(outcomes, None if until is None else max(sentence_counts(until)), jobs)
    question, system = found.question, found.question.system
    axes = style.canvas(axes, (8, max(4.4, 1.2 + 0.22 * len(found.parameters))))
    places, entries = np.array(found.sentences, float), {}
    for number, each in enumerate(found.parameters):
        look = style.line(number)
        entries[each.name] = axes.plot(places, each.after, **look)[0]
        if isinstance(each, ParameterWeights):
            axes.fill_between(places, each.low, each.high, color=look["color"], alpha=0.2, lw=0)
    axes.axhline(ACQUIRED, color="0.6", linewidth=0.8, zorder=1)
    meaning, origin = "chance of the target's value", f", from {start_phrase(question)}"
    if isinstance(found, WeightOutcomes):
        meaning = "mean weight on the target's value"
        method = f"simulated, {100 * found.level:.10g}% bands" if found.simulated else "drift"
        origin = f", rate {found.rate} ({method})"
    axes.set(xscale="log", xlabel="sentences heard", ylabel=meaning, ylim=(-0.02, 1.02))
    axes.margins(x=0)
    ranks = {each.name: _acquired(places, each) for each in found.parameters}
    ordered = sorted(found.parameters, key=lambda p: (ranks[p.name], -round(p.after[-1], 6)))
    never = f" (below {ACQUIRED:.0%})"
    style.legend(
        axes,
        [
            (entries[p.name], f"{p.name}={p.value}{never * (ranks[p.name] == np.inf)}")
            for p in ordered
        ],
        title=f"In order of passing {ACQUIRED:.0%}",
        title_fontsize=9,
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    target = label_of(system, found.target)
    asked = f"learner {question.learner}{origin}{input_phrases(question)}"
    style.title(axes, f"Target {target} of {system.name}, {asked}")
    return axes


def _acquired(sentences: Floats, parameter: ParameterChances) -> float:
    """Where the drawn line passes the mark for the last time: infinite if it ends below."""
    below = np.flatnonzero(np.array(parameter.after) < ACQUIRED)
    if not len(below):
        return 0.0
    if (last := below[-1]) == len(sentences) - 1:
        return np.inf
    return float(np.interp(ACQUIRED, parameter.after[last : last + 2], sentences[last : last + 2]))
