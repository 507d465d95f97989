"""Learning, and the cost of analysing it, against the number of parameters."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from sparsechain.output.plots import style
from sparsechain.output.plots.titles import goal_line
from sparsechain.runtime.errors import InputError
from sparsechain.studies.scaling_results import Point, Scaling

# Each figure's title, and the scale of its axis.
PANELS = {
    "learnable": ("Share learnable", "linear"),
    "problem_states_mean": ("Problem states (mean)", "symlog"),
    "learning_median": ("Sentences to learn (median)", "log"),
    "gap_median": ("Gap (median)", "log"),
    "seconds": ("Seconds for one target", "log"),
    "peak_bytes": ("Peak bytes", "log"),
}


def plot_scaling(
    scaling: Scaling, axes: Axes | None = None, figure: str = "learning_median"
) -> Axes:
    """Draw one figure against the number of parameters, with a line for each learner.

    Colour means the learner and dashes the family. A bar is a 95% interval.

    Parameters
    ----------
    scaling : Scaling
        What `scale` returned.
    axes : Axes, optional
        Where to draw, instead of on a new figure.
    figure : str
        "learnable", "problem_states_mean", "learning_median", "gap_median", "seconds" or
        "peak_bytes".

    Returns
    -------
    Axes

    Examples
    --------
    >>> axes = sc.plot_scaling(sc.scale("smooth", [3, 4], timed=0), figure="gap_median")
    >>> axes.figure.savefig("gaps.svg")
    """
    if figure not in PANELS:
        raise InputError(f"there is no figure {figure!r}: use one of {', '.join(PANELS)}")
    axes = style.canvas(axes)
    style.legend(axes, _draw(scaling, axes, figure))
    return axes


def _draw(scaling: Scaling, axes: Axes, figure: str) -> list[tuple[Line2D, str]]:
    """Returns the entries of a legend."""
    (title, scale), lines = PANELS[figure], []
    kinds = dict.fromkeys((point.learner, point.family) for point in scaling.points)
    looks = style.looks(list(kinds))
    # The bars are set a little apart, so that they do not hide one another.
    shifts = np.linspace(-1, 1, len(looks)) * min(0.2, 0.02 * (len(looks) - 1))
    for name, look, shift in zip(scaling.learners, looks, shifts, strict=True):
        counts = scaling.series(name, "parameters")
        lines += axes.plot(counts, scaling.series(name, figure), **look)
        if hasattr(Point, f"{figure}_low"):
            low, high = (scaling.series(name, f"{figure}_{end}") for end in ("low", "high"))
            axes.vlines(counts + shift, low, high, color=look["color"], alpha=0.6, linewidth=1)
    if figure == "learnable":
        axes.set_ylim(-0.03, 1.03)
    if any(np.any(np.asarray(each.get_ydata()) > 0) for each in lines):
        axes.set_yscale(scale)
    if scale == "symlog":
        axes.set_ylim(bottom=-0.2)
    axes.set_xlabel("parameters")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    style.title(axes, title)
    return list(zip(lines, scaling.learners, strict=True))


def plot_scaling_panels(scaling: Scaling) -> Figure:
    """Draw a panel for each figure of `plot_scaling` that has values, as `scale --plot` does.

    Parameters
    ----------
    scaling : Scaling
        What `scale` returned.

    Returns
    -------
    Figure

    Examples
    --------
    >>> sc.plot_scaling_panels(sc.scale("smooth", [3, 4], timed=0)).savefig("scaling.svg")
    """
    shown = [name for name in PANELS if any(getattr(p, name) is not None for p in scaling.points)]
    rows = (len(shown) + 1) // 2
    figure = style.new_figure((8.4, 1 + 2.7 * rows))
    for place, name in enumerate(shown):
        entries = _draw(scaling, style.canvas(figure.add_subplot(rows, 2, place + 1)), name)
    style.legend_below(figure, entries)
    goal = goal_line(str(scaling.setting["goal"]))
    style.heading(figure, f"Scaling of {scaling.family}, with bars for 95% intervals\n{goal}")
    return figure
