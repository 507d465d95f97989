"""A sweep's start-by-target map, and its distributions over targets."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Unpack

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import PercentFormatter

from sparsechain.definitions.catalog import load
from sparsechain.grammars.space import Parameter, Space
from sparsechain.grammars.system import System
from sparsechain.grammars.targets import short_label
from sparsechain.modelling.question import Options, SystemLike
from sparsechain.output.plots import style
from sparsechain.output.plots.titles import axis_titles, goal_line
from sparsechain.runtime.arrays import Array, Floats, Integers
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.saving import PathLike
from sparsechain.store.overview import title
from sparsechain.store.records import Record
from sparsechain.store.runs import Runs
from sparsechain.sweeps.running import sweep
from sparsechain.sweeps.scope import Targets, choose_targets, refuse_weight_learner

# The starts of a map are kept in the store, at 40 bytes a pair.
MOST_PAIRS = 2**26
MOST_CELLS = 512  # along each side
MOST_TICKS = 16
MOST_STRIPS = 6
MOST_BLOCKS = 64  # in a strip
STRIP = 0.032  # its thickness, as a share of the map
BINS = 40


def sweep_for_map(
    system: System,
    targets: Targets | None = None,
    *,
    sample: int | None = None,
    seed: int | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    **options: Unpack[Options],
) -> Runs:
    """A sweep that keeps its starts. One that cannot be drawn is refused before it begins."""
    refuse_weight_learner(options)
    codes = choose_targets(system, targets, sample, seed)
    if len(codes) * system.grammar_count > MOST_PAIRS:
        raise InputError(
            f"a map of {len(codes):,} targets and {system.grammar_count:,} starts is past the "
            f"limit of {MOST_PAIRS:,} pairs: give --sample "
            f"{max(1, MOST_PAIRS // system.grammar_count)} or less, or use `plot targets`"
        )
    # A file of targets may be a pipe, which can be read only once.
    named = None if targets is None else system.space.texts(codes).astype(str).tolist()
    return sweep(
        system, named, sample=sample, seed=seed, store=store, jobs=jobs, keep_states=True, **options
    )


def plot_map(
    runs: Runs, *, time: bool = False, system: SystemLike | None = None, axes: Axes | None = None
) -> Axes:
    """Draw success, or learning time, for each start and target.

    Strips along the axes show the values of the parameters that make the blocks.
    Past 512 a side, a cell is the mean of adjacent grammars.

    Parameters
    ----------
    runs : Runs
        One run, from a sweep with `keep_states=True`.
    time : bool
        Show the mean learning time, instead of the chance of success.
    system : str, path or System, optional
        The system that was swept, for a run that was kept without it. It labels the starts.
    axes : Axes, optional
        Where to draw, instead of on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> axes = sc.plot_map(sc.sweep("gw3", keep_states=True, jobs=1), system="gw3")
    >>> axes.images[0].get_array().shape
    (8, 8)
    """
    loaded = None if system is None else load(system)
    record, *others = _solved(runs)
    if others:
        raise InputError(f"a map shows one run, and there are {len(others) + 1}: pick one by --run")
    solved, figure = record.rows.solved, "learning_mean" if time else "success"
    targets, starts = solved["target"].astype(str), int(solved["grammars"][0])
    cells = _cells(record, targets, starts, figure)
    axes = style.canvas(axes, (8, 7))
    axes.grid(False)
    scale = Normalize(0, None if time else 1)
    if time and style.is_wide(cells):
        scale = LogNorm(cells[cells > 0].min(), np.nanmax(cells), clip=True)
        cells = np.maximum(cells, scale.vmin or 0)
    shades = matplotlib.colormaps[style.SHADES].with_extremes(bad="0.85")
    extent = (-0.5, starts - 0.5, len(targets) - 0.5, -0.5)
    picture = axes.imshow(cells, shades, scale, aspect="auto", interpolation="none", extent=extent)
    chance_title, time_title = axis_titles("long_run_goal" not in solved)
    meaning = f"{time_title} (grey: never)" if time else chance_title
    axes.figure.colorbar(picture, axes.inset_axes((1.04, 0.1, 0.04, 0.8)), label=meaning)
    space, names = record.plan.space, record.plan.names if loaded is None else loaded.names
    _label_side(axes, "y", space, names, solved["code"], "target")
    codes = _starts(record, starts) if loaded is None else loaded.grammars
    if codes is None:
        axes.set_xlabel("start, in the order of the grammars")
    else:
        _label_side(axes, "x", space, names, codes, "start")
    style.title(axes, f"{title(record.plan)}\n{goal_line(record.plan.options['goal'])}")
    return axes


def _cells(record: Record, targets: Array, starts: int, figure: str) -> Floats:
    """Means of the figures that are defined. One target's are in memory at a time."""
    height, width = min(len(targets), MOST_CELLS), min(starts, MOST_CELLS)
    edges = np.arange(width) * starts // width
    totals, counts = np.zeros((2, height, width))
    for number, target in enumerate(targets):
        values, row = record.states(target)[figure], number * height // len(targets)
        totals[row] += np.add.reduceat(np.nan_to_num(values), edges)
        counts[row] += np.add.reduceat(~np.isnan(values), edges, dtype=float)
    cells: Floats = np.divide(totals, counts, out=np.full_like(totals, np.nan), where=counts > 0)
    return cells


def _starts(record: Record, count: int) -> Integers | None:
    """The legal grammars, unless the run neither covers them all nor holds its system."""
    if len(record.plan.targets) == count:
        return record.plan.targets
    with suppress(InputError):
        return record.question().system.grammars
    return None


def _label_side(
    axes: Axes, side: str, space: Space, names: Mapping[str, int], codes: Integers, meaning: str
) -> None:
    """A strip for each parameter that makes blocks, and beyond the strips the grammars' names."""
    along, across = (0, 1) if side == "x" else (1, 0)
    blocks: dict[Parameter, tuple[Floats, Integers]] = {}
    for parameter, field, shift in zip(space.parameters, space.fields, space.shifts, strict=True):
        values = (codes & field) >> shift
        firsts = np.flatnonzero(np.diff(values, prepend=-1))
        if 1 < len(firsts) <= MOST_BLOCKS and len(blocks) < MOST_STRIPS:
            blocks[parameter] = np.append(firsts, len(codes)) - 0.5, values[firsts]
    outer = axes
    if blocks:
        box = [0.0, 0.0, 1.0, 1.0]
        box[across], box[across + 2] = -0.008 - STRIP * len(blocks), STRIP * len(blocks)
        outer = axes.inset_axes((box[0], box[1], box[2], box[3]))
        outer.spines[:].set_visible(False)
        outer.set(**{f"{side}lim": (axes.get_xlim(), axes.get_ylim())[along]})
        outer.set(**{f"{'xy'[across]}lim": (0, len(blocks))})
        (axes.xaxis, axes.yaxis)[along].set_ticks([])
        # Narrow blocks have no room for their values, so the starts' titles give the darkest.
        titles = [
            style.literal(each.name + f" (dark: {each.values[values.max()]})" * across, 99)
            for each, (_, values) in blocks.items()
        ]
        axis = (outer.xaxis, outer.yaxis)[across]
        # The two sides' titles would share a corner, so each goes to the far end of its strips.
        (outer.yaxis.tick_right, outer.xaxis.tick_top)[along]()
        axis.set_ticks(np.arange(len(blocks)) + 0.5, titles, size=8, usetex=False)
        axis.set_tick_params(length=0, labelrotation=90 * along)
    for place, (parameter, (edges, values)) in enumerate(blocks.items()):
        bar, greys = outer.barh if side == "x" else outer.bar, 0.93 - 0.3 * values / values.max()
        bar(place + 0.5, np.diff(edges), 0.9, edges[:-1], color=greys.astype(str))
        for first, last, value in zip(edges, edges[1:], values, strict=False):
            text = parameter.values[value]
            if (last - first) / len(codes) > 0.018 * (len(text) + 0.5):
                middle = (first + last) / 2, place + 0.5
                look: dict[str, Any] = {"size": 7, "rotation": 90 * along, "usetex": False}
                text = style.literal(text)
                outer.text(middle[along], middle[across], text, ha="center", va="center", **look)
    is_few = len(codes) <= MOST_TICKS
    ticks: dict[int, list[str]] = {}
    for place in np.flatnonzero(np.isin(codes, list(names.values())) | is_few).tolist():
        # Neighbours whose names would overlap share a tick.
        near = next((other for other in ticks if place - other < len(codes) / 50), place)
        ticks.setdefault(near, []).append(short_label(space, names, int(codes[place])))
    axis = (outer.xaxis, outer.yaxis)[along]
    texts = [
        style.literal(", ".join(each[:2]) + " …" * (len(each) > 2), 30) for each in ticks.values()
    ]
    axis.set_ticks(list(ticks), texts, size=8, usetex=False, rotation=90 * across)
    axis.set_label_text(meaning)


def plot_targets(runs: Runs, axes: tuple[Axes, Axes] | None = None) -> tuple[Axes, Axes]:
    """Draw histograms, over a sweep's targets, of mean success and mean learning time.

    With noise, a mixture or a corpus, the first is of the long-run share of time in the goal.

    Parameters
    ----------
    runs : Runs
        What `sweep` or `open_runs` returned. Each run gets a histogram in each panel.
    axes : pair of Axes, optional
        Where to draw, instead of on a new figure.

    Returns
    -------
    pair of Axes
        The panels of success and of time.

    Examples
    --------
    >>> success, time = sc.plot_targets(sc.sweep("gw3", noise=0.05, jobs=1))
    >>> success.get_xlabel()
    'long-run share of time in the goal'
    """
    records = _solved(runs)
    systems = ", ".join(dict.fromkeys(record.plan.about["system"] for record in records))
    heading = title(records[0].plan) if len(records) == 1 else f"The targets of {systems}"
    if len(goals := {r.plan.options["goal"] for r in records}) == 1:
        heading += f"\n{goal_line(goals.pop())}"
    left, right = style.pair(axes, heading)
    times = np.concatenate([record.rows.solved["learning_mean"] for record in records])
    if style.is_wide(times):
        right.set_xscale("log")
        edges = np.geomspace(times[times > 0].min(), np.nanmax(times), BINS + 1)
    else:
        edges = np.linspace(0, np.fmax.reduce(times, initial=1), BINS + 1)
    entries = []
    facts = [_facts(record) for record in records]
    looks = style.looks([(own.pop("learner"), str(own)) for own in facts])
    for record, name, look in zip(records, run_names(records), looks, strict=True):
        solved = record.rows.solved
        # A goal that is never left has a long-run share equal to the chance of reaching it.
        _histogram(
            left,
            solved.get("long_run_goal", solved["success_mean"]),
            np.linspace(0, 1, BINS + 1),
            look,
        )
        entries.append((_histogram(right, solved["learning_mean"], edges, look), name))
    is_pure = not any("long_run_goal" in record.rows.solved for record in records)
    chance_title, time_title = axis_titles(is_pure)
    left.set_xlabel(chance_title if is_pure else "long-run share of time in the goal")
    left.set_ylabel("share of targets")
    right.set(xlabel=time_title, ylabel="share of targets")
    if len(records) > 1:
        style.legend(left, entries, loc="upper left")
    return left, right


def _histogram(axes: Axes, values: Floats, edges: Floats, look: dict[str, Any]) -> Any:
    shares = np.histogram(values.clip(edges[0], edges[-1]), edges)[0] / len(values)
    axes.stairs(shares, edges, fill=True, color=look["color"], alpha=0.2)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return axes.stairs(shares, edges, linewidth=1.5, color=look["color"], ls=look["linestyle"])


def _facts(record: Record) -> dict[str, Any]:
    plan = record.plan
    return {"system": plan.about["system"], **plan.options, "input": plan.input}


def run_names(records: list[Record]) -> list[str]:
    """What tells each run from the others."""
    facts = [_facts(record) for record in records]
    names = [
        ", ".join(f"{k} {v}" for k, v in own.items() if any(each.get(k) != v for each in facts))
        for own in facts
    ]
    return [
        name if name and names.count(name) == 1 else f"{name} run {record.name[:8]}".strip()
        for name, record in zip(names, records, strict=True)
    ]


def _solved(runs: Runs) -> list[Record]:
    records = [record for record in runs.records if record.rows.solved]
    if not records:
        raise InputError(
            "no target has been solved, so there is nothing to plot: run a sweep first"
        )
    for record in records:
        if not record.plan.is_certified:
            raise InputError(
                f"run {record.name} is of a learner with weights, and this plot is of certified "
                "figures: pick another run by --run"
            )
    return records
