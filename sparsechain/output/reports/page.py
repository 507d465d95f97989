"""Sections as one HTML file that needs no network."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from sparsechain.formats.text import visible
from sparsechain.output.plots.titles import heading
from sparsechain.output.reports.sweep import sweep_sections
from sparsechain.output.reports.target import target_sections
from sparsechain.runtime.saving import PathLike, check_output, output
from sparsechain.store.runs import Runs
from sparsechain.store.solving import Result


def report(
    result: Result | Runs, path: PathLike, *, command: str | None = None, jobs: int | None = None
) -> None:
    """Write one HTML page, which needs no network, on a target or a sweep.

    Parameters
    ----------
    result : Result or Runs
        What `solve`, `sweep` or `open_runs` returned.
    path : path
        The file to write.
    command : str, optional
        Shown as the way to reproduce the result, instead of a command made from its options.
    jobs : int, optional
        The most cores for the few solves that explain a sweep's failures.

    Examples
    --------
    >>> sc.report(sc.solve("gw3", "SVO-V2"), "page.html")
    """
    check_output(path, result.inputs)
    if isinstance(result, Result):
        title, sections = heading(result), target_sections(result, command)
    else:
        systems = dict.fromkeys(record.plan.about["system"] for record in result.records)
        title, sections = f"Sweep of {', '.join(systems)}", sweep_sections(result, command, jobs)
    pages = Environment(
        loader=PackageLoader("sparsechain.output.reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
    )
    page = pages.get_template("page.html").render(title=title, sections=sections)
    with output(path) as stream:
        stream.write(page.encode())


def _visible(value: Any) -> str:
    return visible(str(value))
