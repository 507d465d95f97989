"""A small chain's moves, in rings by Hamming distance from the target."""

import itertools
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyArrowPatch

from sparsechain.grammars.system import System
from sparsechain.grammars.targets import name_of
from sparsechain.output.plots import style
from sparsechain.output.plots.titles import plot_title
from sparsechain.runtime.arrays import Array
from sparsechain.runtime.errors import InputError
from sparsechain.store.solving import Result
from sparsechain.studies.transitions import marks_of, matrix_of

MOST_GRAMMARS = 64
MOST_LABELLED_MOVES = 24
RADIUS = 0.33  # of a grammar; rings are at least 1 apart
ROLES = {
    "goal": style.SKY,
    "trap": style.VERMILION,
    "must fail": style.VERMILION,
    "may fail": "#F0E442",
    "succeeds": "white",
}


class Node(NamedTuple):
    text: str
    ring: int
    role: str


class Move(NamedTuple):
    source: int
    end: int
    chance: float


def require_drawable(system: System) -> None:
    if system.grammar_count > MOST_GRAMMARS:
        raise InputError(
            f"{system.name} has {system.grammar_count:,} grammars, and a state diagram is for at "
            f"most {MOST_GRAMMARS}: use `sparsechain plot distance`"
        )


def plot_states(result: Result, axes: Axes | None = None) -> Axes:
    """Draw the moves between at most 64 grammars, in rings by distance from the target.

    The chance of staying put is left out.

    Parameters
    ----------
    result : Result
        What `solve` returned.
    axes : Axes, optional
        Where to draw, instead of on a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> print(sc.plot_states(sc.solve("gw3", "SVO-V2")).get_title("left"))
    Target 010 (SVO-V2) of gw3, learner tla
    Goal: any grammar with the target's language
    """
    require_drawable(system := result.question.system)
    analysis = result.analysis
    model, classes = analysis.roaming, analysis.solution.classes
    if len(states := model.listing) > MOST_GRAMMARS:
        raise InputError(
            f"with its memory or illegal starts this chain has {len(states):,} states, and a state "
            f"diagram is for at most {MOST_GRAMMARS}: use `sparsechain plot distance`"
        )
    entries, marks = matrix_of(analysis).tocoo(), marks_of(analysis)
    failing = classes.hopeless[states], classes.problem[states]
    roles = np.select([marks["goal"], marks["trap"], *failing], list(ROLES)[:-1], "succeeds")
    space, codes = system.space, model.codes[states].tolist()
    rings = (space.decode(model.codes[states]) != space.decode(result.code)).sum(axis=1).tolist()
    words = [
        [space.text(code), name_of(system, code), model.memory_of(state).strip()]
        for code, state in zip(codes, states.tolist(), strict=True)
    ]
    nodes = [
        Node("\n".join(filter(None, lines)), ring, str(role))
        for lines, ring, role in zip(words, rings, roles, strict=True)
    ]
    moves = map(Move, entries.row.tolist(), entries.col.tolist(), entries.data.tolist())
    return draw_rings(nodes, [m for m in moves if m.source != m.end], plot_title(result), axes)


def draw_rings(
    nodes: Sequence[Node], moves: Sequence[Move], title: str, axes: Axes | None = None
) -> Axes:
    places = _layout(nodes, moves)
    reach = float(abs(places).max()) + 1.3 * RADIUS
    side = min(max(6.0, 1.5 * reach), 11.0)
    axes = style.canvas(axes, (side, side + 0.6))
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    axes.set_axis_off()
    for radius in np.unique(abs(places).round(6)):
        axes.add_patch(Circle((0, 0), radius, fill=False, color="0.88", zorder=0))
    width = 72 * side * RADIUS / reach  # of a grammar, in points
    for node, place in zip(nodes, places, strict=True):
        disc = Circle(_point(place), RADIUS, zorder=3, **_look(node.role))
        axes.add_patch(disc)
        text = style.literal(node.text, 8)
        size = min(10, 1.3 * width / max(map(len, text.split("\n"))))
        axes.text(*_point(place), text, ha="center", va="center", size=size, usetex=False, zorder=4)
    _draw_moves(axes, places, moves)
    style.title(axes, title)
    keys = []
    for role in (role for role in ROLES if any(node.role == role for node in nodes)):
        look = _look(role)
        marker = {"mfc": look["facecolor"], "mec": look["edgecolor"], "mew": look["linewidth"]}
        keys.append((Line2D([], [], marker="o", markersize=11, linestyle="", **marker), role))
    style.legend(axes, keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=5, columnspacing=1)
    return axes


def _look(role: str) -> dict[str, Any]:
    face = tuple((1 + part) / 2 for part in to_rgb(ROLES[role]))
    rim = 2.2 if role in ("goal", "trap") else 0.7
    return {"facecolor": face, "edgecolor": style.INK, "linewidth": rim}


def _point(place: complex) -> tuple[float, float]:
    return place.real, place.imag


def _draw_moves(axes: Axes, places: Array, moves: Sequence[Move]) -> None:
    likeliest = max((move.chance for move in moves), default=1)
    labelled = len(moves) <= MOST_LABELLED_MOVES
    for source, end, chance in moves:
        way = (places[end] - places[source]) / abs(places[end] - places[source])
        # Arrows keep to their right, so that two between the same grammars stay apart.
        tail = places[source] + way * (RADIUS - 0.05j)
        head = places[end] - way * (RADIUS + 0.05j)
        arrow = FancyArrowPatch(_point(tail), _point(head), arrowstyle="-|>", mutation_scale=11)
        arrow.set(
            color="0.3", linewidth=0.4 + 1.3 * chance / likeliest, alpha=1 if labelled else 0.5
        )
        axes.add_artist(arrow)
        if labelled:
            beside = _point(0.55 * tail + 0.45 * head - 0.17j * way)
            axes.text(*beside, _chance_text(chance), ha="center", va="center", size=8.5)


def _chance_text(chance: float) -> str:
    fraction = Fraction(chance).limit_denominator(999)
    return str(fraction) if abs(fraction - chance) < 1e-13 * chance else f"{chance:.2g}"


def _layout(nodes: Sequence[Node], moves: Sequence[Move]) -> Array:
    """Places as complex numbers. Turns and swaps within a ring are kept while they untangle it."""
    rings = np.array([node.ring for node in nodes])
    members = [np.flatnonzero(rings == ring) for ring in np.unique(rings) if ring]
    places, radius = np.zeros(len(nodes), complex), 0.0
    for ring in members:
        radius = max(radius + 1.3, 2.8 * RADIUS * len(ring) / (2 * np.pi))
        places[ring] = radius * 1j * np.exp(2j * np.pi * np.arange(len(ring)) / len(ring))
    pairs = np.array(sorted({(min(move[:2]), max(move[:2])) for move in moves}), int).reshape(-1, 2)
    if len(pairs) > 4 * len(nodes):
        return places  # no order untangles a dense chain
    least = _tangle(places, pairs)
    for ring in members * 4:
        for first, second in itertools.combinations(ring, 2):
            trial = places.copy()
            trial[[first, second]] = places[[second, first]]
            if (tangle := _tangle(trial, pairs)) < least:
                places, least = trial, tangle
        for turn in np.exp(2j * np.pi * np.arange(1, 24) / 24):
            trial = places.copy()
            trial[ring] *= turn
            if (tangle := _tangle(trial, pairs)) < least:
                places, least = trial, tangle
    return places


def _tangle(places: Array, pairs: Array) -> float:
    """The arrows' squared lengths, with a charge for each grammar that one runs through."""
    tails, spans = places[pairs[:, :1]], places[pairs[:, 1:]] - places[pairs[:, :1]]
    along = (places - tails) / spans
    crossed = (abs(along.real - 0.5) < 0.49) & (abs(along.imag) * abs(spans) < 1.4 * RADIUS)
    return round(float((abs(spans) ** 2).sum() + 20 * crossed.sum()), 6)
