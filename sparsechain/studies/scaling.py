"""How learning, and the cost of analysing it, grow with the number of parameters."""

import logging
import math
import os
import platform
import re
from collections.abc import Iterable
from importlib.metadata import version

import numpy as np
from llvmlite.binding import get_host_cpu_name
from scipy.special import bdtr

from sparsechain.definitions.catalog import describe_builtins, load
from sparsechain.learners.definition import LearnerLike, find_learner
from sparsechain.modelling.question import Question, ask
from sparsechain.modelling.sources import listed
from sparsechain.runtime.arrays import Floats
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.saving import PathLike
from sparsechain.store.overview import learnable_interval
from sparsechain.store.records import Record
from sparsechain.studies.costs import STAGES, measure_cost
from sparsechain.studies.scaling_results import TAIL, Point, margin
from sparsechain.studies.scaling_results import Scaling as Scaling
from sparsechain.sweeps.running import sweep
from sparsechain.sweeps.scope import scrambled

log = logging.getLogger(__name__)


def scale(
    family: PathLike | Iterable[PathLike],
    sizes: str | Iterable[int] = "4-12:2",
    *,
    size_option: str | None = None,
    learner: LearnerLike | Iterable[LearnerLike] = "tla",
    goal: str = "language",
    sample: int = 100,
    seed: int = 0,
    timed: int = 3,
    store: PathLike | None = None,
    jobs: int | None = None,
    rebuild: bool = False,
    progress: bool = True,
) -> Scaling:
    """Find how learning, and the cost of analysing it, grow with the number of parameters.

    Parameters
    ----------
    family : str, path or iterable
        A built-in or a definition file that has an option for its size, or several of them.
    sizes : str or iterable of int
        Text is as "4,8,12", "4-12" or, with a step, "4-12:2".
    size_option : str, optional
        The option that takes the size, if it is not the family's first.
    learner : str, path, function or iterable
        One learner or several.
    goal : str
        See `ask`.
    sample, seed : int
        The number of targets to solve at each size, and the seed that draws them.
    timed : int
        How many of those targets to solve afresh on one core, to measure time and memory.
    store : path, optional
        The folder that keeps the sweeps' results.
    jobs : int, optional
        The most cores that the sweeps use.
    rebuild : bool
        Compile each system again, ignoring its cached copy.
    progress : bool
        Show progress on standard error.

    Returns
    -------
    Scaling

    Examples
    --------
    >>> found = sc.scale("coupon", [2, 3, 4], timed=0, jobs=1)
    >>> [(fit.figure, round(fit.power, 1)) for fit in found.growth]
    [('learning_median', 2.7), ('gap_median', -2.0)]
    """
    given = [family] if isinstance(family, str | os.PathLike) else family
    families = list(dict.fromkeys(os.fspath(each) for each in given))
    learners = {each.name: each for each in map(find_learner, listed(learner))}
    if not families or not learners:
        raise InputError("the list of families or of learners is empty: give at least one")
    least, *others = _sizes(sizes)
    # The ends come first, so that a size that is refused is refused early.
    order = [least, *reversed(others)]
    names = [(each, size, _sized(each, size, size_option)) for size in order for each in families]
    points, inputs = [], set[PathLike]()
    for each, size, name in names:
        if progress:
            log.info("Sweeping %s", name)
        system = load(name, jobs=jobs, rebuild=rebuild)
        for rule in learners.values():
            question = ask(system, learner=rule, goal=goal)
            swept = sweep(
                system,
                sample=sample,
                seed=seed,
                store=store,
                jobs=jobs,
                progress=progress,
                learner=rule,
                goal=goal,
            )
            points.append(_point(question, each, size, swept.records[0], timed))
            inputs.update(swept.inputs)
    points.sort(key=lambda p: (families.index(p.family), [*learners].index(p.learner), p.size))
    setting: dict[str, str | int] = {"goal": goal, "sample": sample, "seed": seed, "timed": timed}
    return Scaling(", ".join(families), points, tuple(inputs), setting | _machine())


def _machine() -> dict[str, str]:
    return {
        "processor": f"{platform.machine()} {get_host_cpu_name()}",
        "platform": platform.system(),
        "python": platform.python_version(),
        **{name: version(name) for name in ("sparsechain", "numpy", "scipy", "numba")},
    }


def _sizes(given: str | Iterable[int]) -> list[int]:
    sizes: set[int] = set()
    for part in given.split(",") if isinstance(given, str) else map(str, given):
        found = re.fullmatch(r"(\d{1,4})(?:(?:-|–|\.\.)(\d{1,4})(?::([1-9]\d?))?)?", part.strip())
        if not found or int(found[2] or found[1]) < int(found[1]):
            raise InputError(f"cannot read the sizes {part!r}: give 4,8,12 or 4-12 or 4-12:2")
        sizes.update(range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1)))
    if not sizes:
        raise InputError("the list of sizes is empty: give at least one")
    return sorted(sizes)


def _sized(family: str, size: int, option: str | None) -> str:
    script = re.fullmatch(r"(.*?\.py)(?::(.*))?", family)
    if not script and os.path.isfile(family) and family not in describe_builtins():
        raise InputError(f"{family} is a table, of one size: give a built-in or a definition file")
    name, options = script.groups("") if script else family.partition(":")[::2]
    if options and "=" not in options.partition(",")[0] and option is None:
        raise InputError(f"{family} has a size already: drop it, and give the sizes with --sizes")
    setting = f"{option}={size}" if option else str(size)
    return f"{name}:{','.join(filter(None, (options, setting) if option else (setting, options)))}"


def _point(question: Question, family: str, size: int, record: Record, timed: int) -> Point:
    system, rows, solved = question.system, record.rows, record.rows.solved
    figures: dict[str, float] = {}
    if solved:
        yes, count, failed = solved["learnable"].sum(), len(solved["code"]), len(rows.failed)
        # With every target tried, only those that failed are in doubt.
        census = yes / (count + failed), (yes + failed) / (count + failed)
        sampled = learnable_interval(record.plan, rows)
        low, high = sampled or census
        figures = {"learnable": yes / count, "learnable_low": low, "learnable_high": high}
        figures |= {
            "problem_states_mean": solved["problem_states"].mean(),
            "success_mean": solved["success_mean"].mean(),
            "learning_median": np.median(solved["learning_mean"]),
            "learning_max": solved["learning_mean"].max(),
            "gap_median": np.median(solved["gap"]),
        }
        ends = _median_interval(solved["learning_mean"], sampled is not None, failed)
        figures |= dict(zip(("learning_median_low", "learning_median_high"), ends, strict=False))
        if timed > 0:
            codes = solved["code"][np.argsort(scrambled(solved["code"]))[:timed]]
            figures |= _costs(question, codes.tolist())
    return Point(
        question.learner,
        size,
        len(system.space),
        system.grammar_count,
        len(rows),
        len(solved.get("code", ())),
        len(rows.failed),
        family=family,
        **{name: float(value) for name, value in figures.items()},
    )


def _median_interval(values: Floats, sampled: bool, unknown: int) -> tuple[float, ...]:
    """Between two order statistics, whatever the distribution. Empty if there are too few values.

    The unknown values might lie on either side.
    """
    count, ordered = len(values) + unknown, np.sort(values)
    rank = (count - 1) / 2
    if sampled:
        rank = np.count_nonzero(bdtr(np.arange(count), count, 0.5) <= TAIL) - 1.0
    if (rank := rank - unknown) < 0:
        return ()
    ends = np.interp([rank, len(values) - 1 - rank], np.arange(len(values)), ordered)
    return tuple(ends.tolist())


def _costs(question: Question, targets: list[int]) -> dict[str, float]:
    timings, peaks = zip(*(measure_cost(question, target) for target in targets), strict=True)
    figures = {f"{stage}_seconds": np.mean([each[stage] for each in timings]) for stage in STAGES}
    totals = np.array([sum(each.values()) for each in timings])
    mean, count = totals.mean(), len(totals)
    if count > 1:
        doubt = margin(totals.std(ddof=1) / math.sqrt(count), count - 1)
        figures |= {"seconds_low": max(mean - doubt, 0), "seconds_high": mean + doubt}
    return figures | {"seconds": mean, "peak_bytes": max(peaks)}
