"""The look that all plots share, and how they are saved. No global setting is changed."""

import io
import math
import textwrap
import threading
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.textpath import text_to_path

from sparsechain.formats.text import visible
from sparsechain.runtime.arrays import Floats
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.saving import PathLike, check_output, output

# Okabe and Ito's colours stay apart under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, INK = "#CC79A7", "#56B4E9", "#222222"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK)
DASHES = ("-", "--", "-.", ":")
MARKERS = "os^DvPX<"
TITLE_POINTS = 11
# Times that differ by more than this get a logarithmic axis.
LINEAR_RATIO = 100
SHADES = "viridis"
FORMATS = ("png", "svg", "pdf")
# Journals refuse Type 3 fonts, and a fixed salt makes an SVG the same each time.
_SAVING: Any = {"pdf.fonttype": 42, "svg.hashsalt": "sparsechain"}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_settings_lock = threading.Lock()


class _Figure(Figure):
    """Shows itself in Jupyter, though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        return image(self, "png", dpi=100)


def new_figure(size: tuple[float, float] = (6.4, 4.2)) -> Figure:
    return _Figure(size, layout=ConstrainedLayoutEngine(w_pad=0.11))


def canvas(axes: Axes | None = None, size: tuple[float, float] = (6.4, 4.2)) -> Axes:
    """The given axes, or those of a new figure, in the common look."""
    axes = new_figure(size).add_subplot() if axes is None else axes
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    return axes


def line(number: int) -> dict[str, Any]:
    """The look of a plot's nth line. Dashes tell the lines apart in black and white."""
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": DASHES[number % len(DASHES)]}


def looks(lines: Sequence[tuple[Hashable, Hashable]]) -> list[dict[str, Any]]:
    """For each line's learner and input: colour means the learner, and dashes the input.

    A marker repeats the colour, for print in black and white.
    """
    learners, inputs = (list(dict.fromkeys(each)) for each in zip(*lines, strict=True))
    return [
        {
            "color": COLOURS[colour % len(COLOURS)],
            "marker": MARKERS[colour % len(MARKERS)],
            "markersize": 4,
            # Past the named dashes, each has one more dot.
            "linestyle": DASHES[n] if n < len(DASHES) else (0, (4, 1, *(1, 1) * (n - 2))),
        }
        for colour, n in ((learners.index(learner), inputs.index(each)) for learner, each in lines)
    ]


def is_wide(times: Floats) -> bool:
    positive = times[times > 0]
    return bool(len(positive) and positive.max() > LINEAR_RATIO * positive.min())


def literal(text: str, width: int = 70) -> str:
    """A user's text for any label: wrapped, and never read as mathematics."""
    lines = (textwrap.fill(visible(part), width) for part in text.split("\n"))
    return "\n".join(lines).replace("$", r"\$")


def _fitted(text: str, inches: float) -> str:
    """`literal`, with lines that are no wider than this in a title."""
    font = FontProperties(size=TITLE_POINTS)
    for width in range(int(16 * inches) + 8, 0, -2):
        lines = (wrapped := literal(text, width)).split("\n")
        widths = (text_to_path.get_text_width_height_descent(x, font, False)[0] for x in lines)
        if max(widths) <= 72 * inches:
            break
    return wrapped


def title(axes: Axes, text: str) -> None:
    inches = axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    axes.set_title(_fitted(text, inches), loc="left", fontsize=TITLE_POINTS, usetex=False)


def heading(figure: Figure, text: str) -> None:
    """The title above all panels."""
    text = _fitted(text, 0.96 * figure.get_figwidth())
    figure.suptitle(text, x=0.01, ha="left", fontsize=TITLE_POINTS, usetex=False)


def legend(owner: Axes | Figure, entries: Iterable[tuple[Any, str]], **placing: Any) -> None:
    """Entries are artists and their names. Matplotlib would drop a label that begins with _."""
    artists, names = zip(*entries, strict=True)
    box = owner.legend(
        artists, [" "] * len(names), frameon=False, fontsize=9, handlelength=3, **placing
    )
    for label, name in zip(box.get_texts(), names, strict=True):
        label.set(text=literal(name, 48), usetex=False)


def legend_below(owner: Axes | Figure, entries: Sequence[tuple[Any, str]]) -> None:
    """In as many columns as fit."""
    letters = int(14 * owner.figure.bbox.width / owner.figure.dpi)
    columns = max(1, min(4, letters // (10 + max(len(name) for _, name in entries))))
    columns = math.ceil(len(entries) / math.ceil(len(entries) / columns))
    if isinstance(owner, Figure):
        legend(owner, entries, loc="outside lower center", ncols=columns)
    else:
        legend(owner, entries, loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=columns)


def format_of(path: PathLike, inputs: Iterable[PathLike] = ()) -> str:
    """Call this before computing: it refuses a file that `save` would refuse."""
    kind = Path(path).suffix[1:].lower()
    if kind not in FORMATS:
        raise InputError(f"{path} is no picture's name: end it with .png, .svg or .pdf")
    check_output(path, inputs)
    return kind


def image(drawn: Axes | Figure, kind: str, dpi: int = 200) -> bytes:
    figure, stream = drawn.figure.figure, io.BytesIO()
    with _settings_lock, matplotlib.rc_context(_SAVING):
        figure.savefig(stream, format=kind, dpi=dpi, metadata=_UNDATED.get(kind))
    return stream.getvalue()


def save(drawn: Axes | Figure, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Write PNG, SVG or PDF, as the name says, whole or not at all."""
    content = image(drawn, format_of(path, inputs))
    with output(path) as stream:
        stream.write(content)


def pair(axes: tuple[Axes, Axes] | None, text: str) -> tuple[Axes, Axes]:
    """Two panels: the given ones, or those of a new figure under this heading."""
    if axes is None:
        figure = new_figure((9, 4))
        heading(figure, text)
        axes = figure.add_subplot(121), figure.add_subplot(122)
    return canvas(axes[0]), canvas(axes[1])
