"""Which files a format has, written all together or not at all."""

from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

from sparsechain.definitions.catalog import load
from sparsechain.grammars.targets import GrammarLike
from sparsechain.modelling.analysis import Analysis, analysing
from sparsechain.modelling.question import Options, SystemLike, ask
from sparsechain.output.exports import formats
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.runtime.saving import PathLike, check_output, output
from sparsechain.studies.results import warn_of_unused

# The first file is the one that the user names. The others differ from it in their endings.
FILES: dict[str, dict[str, formats.FormatWriter]] = {
    "npz": {".npz": formats.npz},
    "mtx": {".mtx": formats.matrix_market},
    "dot": {".dot": formats.graphviz},
    "storm": {
        ".tra": formats.storm_transitions,
        ".lab": formats.storm_labels,
        ".rew": formats.storm_rewards,
    },
    "prism": {
        ".tra": formats.prism_transitions,
        ".lab": formats.prism_labels,
        ".srew": formats.prism_rewards,
        ".sta": formats.prism_states,
    },
}
MOST_DOT_GRAMMARS, MOST_DOT_EDGES = 2**14, 2**20


@checked_keywords
def export(
    system: SystemLike,
    target: GrammarLike,
    path: PathLike,
    *,
    format: str | None = None,
    index: PathLike | None = None,
    jobs: int | None = None,
    **options: Unpack[Options],
) -> list[Path]:
    """Write one target's chain for another program.

    Parameters
    ----------
    system : str, path, DataFrame or System
        A built-in name, a language table or a definition file.
    target : str, int or mapping
        A grammar's digits, its name, its number or its parameters' values.
    path : path
        The file to write. Storm and PRISM take several, which are written beside it.
    format : {"npz", "mtx", "dot", "storm", "prism"}, optional
        The path's ending implies the first three.
    index : path, optional
        A CSV file for each state's number, grammar and marks.
    jobs : int, optional
        The most cores to use.
    **options
        See `ask`.

    Returns
    -------
    list of Path
        The files that were written.

    Examples
    --------
    >>> [file.name for file in sc.export("gw3", "SVO-V2", "chain.tra", format="storm")]
    ['chain.tra', 'chain.lab', 'chain.rew']
    """
    question = ask(load(system, jobs=jobs), **options)
    warn_of_unused(question, "an exported chain", "confidence")
    with analysing(question, target, jobs) as analysis:
        return _write(analysis, path, format, index)


def _write(
    analysis: Analysis, path: PathLike, format: str | None, index: PathLike | None
) -> list[Path]:
    inputs = analysis.question.inputs
    named = check_output(path, inputs)
    format = _format_of(named, format)
    first, *others = FILES[format].items()
    files = [(named, first[1]), *((named.with_suffix(ending), write) for ending, write in others)]
    if index is not None:
        files.append((check_output(index, inputs), formats.state_table))
    if len({check_output(file, inputs).resolve() for file, _ in files}) < len(files):
        raise InputError(f"{index} is also a file of the chain: name another for the index")
    source, count = formats.Source(analysis), analysis.question.system.grammar_count
    if format == "dot" and (count > MOST_DOT_GRAMMARS or source.matrix.nnz > MOST_DOT_EDGES):
        raise InputError(
            f"a Graphviz file is for at most {MOST_DOT_GRAMMARS:,} grammars and "
            f"{MOST_DOT_EDGES:,} edges: use another format, or `sparsechain plot distance`"
        )
    with ExitStack() as stack:
        for file, write in files:
            write(stack.enter_context(output(file)), source)
    return [file for file, _ in files]


def _format_of(path: Path, format: str | None) -> str:
    ending = path.suffix.lower().replace(".gv", ".dot")
    fitting = [name for name, files in FILES.items() if ending == next(iter(files))]
    if format is None and len(fitting) == 1:
        return fitting[0]
    if format is None:
        raise InputError(
            f"{path} does not tell the format: end it with .npz, .mtx or .dot, or with .tra and "
            "give --format storm or --format prism"
        )
    if format not in FILES:
        raise InputError(f"there is no format {format!r}: use one of {', '.join(FILES)}")
    if format not in fitting:
        raise InputError(f"{path} is to be {format}: end it with {next(iter(FILES[format]))}")
    return format
