"""The figures of a scaling study, and the laws of growth that are fitted to them."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np
from scipy.special import stdtrit

from sparsechain.formats.csv_writer import save_table
from sparsechain.formats.figures import table
from sparsechain.formats.notebook import json_html
from sparsechain.runtime.arrays import Array, Floats
from sparsechain.runtime.saving import PathLike
from sparsechain.studies.costs import STAGES

FITTED = {
    "learning_median": "sentences to learn",
    "gap_median": "gap",
    "seconds": "seconds",
    "peak_bytes": "memory",
}
TAIL = 0.025  # on each side of every interval


@dataclass(frozen=True)
class Point:
    """One family, size and learner. Means and medians are over the solved targets.

    `_low` and `_high` are the ends of a 95% interval. None has no value.
    """

    learner: str
    size: int
    parameters: int
    grammars: int
    targets: int
    solved: int
    failed: int
    learnable: float | None = None
    learnable_low: float | None = None
    learnable_high: float | None = None
    problem_states_mean: float | None = None
    success_mean: float | None = None
    learning_median: float | None = None
    learning_max: float | None = None
    gap_median: float | None = None
    seconds: float | None = None
    assembly_seconds: float | None = None
    classes_seconds: float | None = None
    times_seconds: float | None = None
    gap_seconds: float | None = None
    peak_bytes: float | None = None
    learning_median_low: float | None = None
    learning_median_high: float | None = None
    seconds_low: float | None = None
    seconds_high: float | None = None
    family: str = ""


@dataclass(frozen=True)
class Growth:
    """Two least-squares fits to a figure's logarithm: as factor^n, and as n^power.

    A misfit is the root mean square of the residuals, so 0.1 is about 10%. `_low` and `_high` are
    the ends of Student's 95% interval, which assumes that the law holds.
    """

    learner: str
    figure: str
    factor: float
    factor_misfit: float
    power: float
    power_misfit: float
    factor_low: float
    factor_high: float
    power_low: float
    power_high: float
    family: str


@dataclass(frozen=True, repr=False)
class Scaling:
    """How learning, and the cost of analysing it, grow. `str` gives the tables.

    Attributes
    ----------
    family : str
        The family or, with commas between them, the families.
    points : list of Point
    setting : dict
        What repeats the study: the goal, sample, seed, timed targets, processor and versions.
    """

    family: str
    points: list[Point]
    inputs: tuple[PathLike, ...] = ()  # the files that it came from
    setting: dict[str, str | int] = field(default_factory=dict)

    _repr_html_ = json_html

    @property
    def _lines(self) -> dict[str, list[Point]]:
        several, lines = len({point.family for point in self.points}) > 1, dict[str, list[Point]]()
        for point in self.points:
            lines.setdefault(f"{point.family} " * several + point.learner, []).append(point)
        return lines

    @property
    def learners(self) -> list[str]:
        """With several families, each learner comes after its family's name, as "xbar tla"."""
        return list(self._lines)

    def series(self, learner: str, figure: str) -> Floats:
        """One field of the points of one of `learners`, by size, with NaN for no value."""
        return np.array([getattr(point, figure) for point in self._lines[learner]], float)

    @property
    def growth(self) -> list[Growth]:
        """For the figures that are positive at three or more parameter counts."""
        found = []
        for line, (first, *_) in self._lines.items():
            for figure in FITTED:
                values = self.series(line, figure)
                counts, values = self.series(line, "parameters")[values > 0], values[values > 0]
                if len(set(counts)) >= 3:
                    rate, rate_margin, rate_misfit = _fit(counts, np.log(values))
                    power, power_margin, power_misfit = _fit(np.log(counts), np.log(values))
                    fit = Growth(
                        learner=first.learner,
                        figure=figure,
                        factor=math.exp(rate),
                        factor_misfit=rate_misfit,
                        power=power,
                        power_misfit=power_misfit,
                        factor_low=math.exp(rate - rate_margin),
                        factor_high=math.exp(rate + rate_margin),
                        power_low=power - power_margin,
                        power_high=power + power_margin,
                        family=first.family,
                    )
                    found.append(fit)
        return found

    def write_csv(self, path: PathLike) -> None:
        """Write one row for each point, which ends with the setting."""
        columns: dict[str, Array] = {}
        for each in fields(Point):
            kind = {str: object, int: int}.get(each.type, float)  # type: ignore[arg-type]
            columns[each.name] = np.array([getattr(p, each.name) for p in self.points], kind)
        for name, value in self.setting.items():
            columns[name] = np.full(len(self.points), value, object if type(value) is str else None)
        save_table(path, columns, self.inputs)

    def to_json(self) -> dict[str, Any]:
        points, growth = list(map(asdict, self.points)), list(map(asdict, self.growth))
        return {"family": self.family, "points": points, "growth": growth, "setting": self.setting}

    def __repr__(self) -> str:
        sizes = ", ".join(map(str, sorted({point.size for point in self.points})))
        return f"<Scaling of {self.family} at sizes {sizes}>"

    def __str__(self) -> str:
        return "\n\n".join(self._tables())

    def _tables(self) -> Iterator[str]:
        points = [(line, point) for line, points in self._lines.items() for point in points]
        keys = "learner", "parameters"
        titles = "targets", "learnable", "problem states", "success", "sentences", "gap"
        rows = [[line, _size(point), *_learning(point)] for line, point in points]
        yield (
            f"Learning in {self.family}: "
            "mean problem states and success, median sentences and gap\n"
            + table(rows, (*keys, *titles))
        )
        rows = [
            [
                line,
                _size(point),
                *(_number(getattr(point, f"{stage}_seconds"), ".4f") for stage in STAGES),
                _ranged(point, "seconds", ".4f"),
                f"{point.peak_bytes / 1e6:,.2f}",
            ]
            for line, point in points
            if point.peak_bytes is not None
        ]
        if rows:
            yield f"Seconds for one target\n{table(rows, (*keys, *STAGES, 'total', 'peak MB'))}"
        names = {(point.family, point.learner): line for line, point in points}
        rows = [
            [
                names[fit.family, fit.learner],
                FITTED[fit.figure],
                *(_ranged(fit, "factor", ".2f"), f"{fit.factor_misfit:.2f}"),
                *(_ranged(fit, "power", ".2f"), f"{fit.power_misfit:.2f}"),
            ]
            for fit in self.growth
        ]
        if rows:
            laws = "learner", "figure", "as b^n: b", "misfit", "as n^k: k", "misfit"
            yield f"Fitted growth with n parameters\n{table(rows, laws)}"
        setting = ", ".join(f"{name} {value}" for name, value in self.setting.items())
        yield f"Brackets hold 95% intervals.\nSetting: {setting}."


def margin(deviation: float, freedom: int) -> float:
    """Half of Student's interval, for an estimate with this standard error."""
    return float(stdtrit(freedom, 1 - TAIL) * deviation)


def _fit(across: Floats, values: Floats) -> tuple[float, float, float]:
    """A line's slope, its margin, and the misfit."""
    line, covariance = np.polyfit(across, values, 1, cov=True)
    misfit = float(np.std(values - np.polyval(line, across)))
    return float(line[0]), margin(math.sqrt(covariance[0, 0]), len(across) - 2), misfit


def _number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)


def _ranged(row: Point | Growth, name: str, form: str) -> str:
    value, low, high = (getattr(row, name + end) for end in ("", "_low", "_high"))
    interval = "" if low == high else f" ({_number(low, form)} to {_number(high, form)})"
    return _number(value, form) + interval


def _size(point: Point) -> str:
    """The parameters, and the size too if a family's size counts something else."""
    return f"{point.parameters}" + f" (size {point.size})" * (point.size != point.parameters)


def _learning(point: Point) -> list[str]:
    return [
        f"{point.solved:,} of {point.grammars:,}",
        _ranged(point, "learnable", ".0%"),
        _number(point.problem_states_mean, ",.1f"),
        _number(point.success_mean, ".3f"),
        _ranged(point, "learning_median", ",.1f"),
        _number(point.gap_median, ".3g"),
    ]
