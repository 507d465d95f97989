"""Success and learning time by Hamming distance from the target."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sparsechain.grammars.system import System
from sparsechain.output.plots import style
from sparsechain.output.plots.titles import axis_titles, plot_title
from sparsechain.runtime.arrays import Array, Floats
from sparsechain.store.solving import Result


def distances(system: System, target: int) -> Array:
    """The number of parameters in which each legal grammar differs from the target."""
    differences, counts = system.grammars ^ target, np.zeros(system.grammar_count, np.uint8)
    for field in system.space.fields:
        counts += differences & field != 0
    return counts


def plot_distance(result: Result, axes: tuple[Axes, Axes] | None = None) -> tuple[Axes, Axes]:
    """Draw success and learning time by the start's distance from the target.

    Each panel has the mean, the middle half and the range over all starts at each distance.
    Learning time leaves out the starts that never succeed.

    Parameters
    ----------
    result : Result
        What `solve` returned.
    axes : pair of Axes, optional
        Where to draw, instead of on a new figure.

    Returns
    -------
    pair of Axes
        The panels of success and of time.

    Examples
    --------
    >>> success, time = sc.plot_distance(sc.solve("gw3", "SVO-V2"))
    >>> success.figure.savefig("distance.svg")
    """
    chance_title, time_title = axis_titles(result.question.is_pure)
    rings, states = distances(result.question.system, result.code), result.states
    left, right = style.pair(axes, plot_title(result))
    _draw_spread(left, rings, states["success"].to_numpy(), style.BLUE)
    left.set(ylabel=chance_title, ylim=(-0.03, 1.03))
    times = states["learning_mean"].to_numpy()
    _draw_spread(right, rings, times, style.VERMILION)
    right.set(ylabel=time_title, xlim=left.get_xlim())
    if style.is_wide(times):
        right.set_yscale("symlog", linthresh=1)
    right.set_ylim(bottom=0)
    return left, right


def _draw_spread(axes: Axes, rings: Array, values: Floats, colour: str) -> None:
    defined = ~np.isnan(values)
    rings, values = rings[defined], values[defined]
    places = np.flatnonzero(np.bincount(rings))
    groups = [values[rings == ring] for ring in places]
    least, low, high, most = np.transpose([np.quantile(g, (0, 0.25, 0.75, 1)) for g in groups])
    band: dict[str, Any] = {"color": colour, "linewidth": 0}
    entries = [
        (axes.plot(places, [g.mean() for g in groups], "o-", color=colour, ms=4)[0], "mean"),
        (axes.fill_between(places, low, high, alpha=0.3, **band), "middle half"),
        (axes.fill_between(places, least, most, alpha=0.12, **band), "all starts"),
    ]
    axes.set_xlabel("parameters set wrongly at the start")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    style.legend(axes, entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
