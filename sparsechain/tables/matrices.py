"""Reading any Markov chain from files: all that `export` writes but Graphviz, and tables."""

import io
import logging
import os
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from scipy.sparse import coo_array, load_npz

from sparsechain.grammars.system import clean_sentence
from sparsechain.runtime.arrays import Mask
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.saving import PathLike
from sparsechain.solvers.absorbing import ChainResult, solve_chain
from sparsechain.solvers.matrices import check_size
from sparsechain.solvers.states import States, StatesLike
from sparsechain.tables import marks
from sparsechain.tables.columns import read_columns
from sparsechain.tables.layouts import Layout, choose_layout
from sparsechain.tables.matrix_tables import read_matrix_table
from sparsechain.tables.numbers import parse_numbers
from sparsechain.tables.sheets import Sheet, lines_of, open_sheets, reading, utf8_of
from sparsechain.tables.titles import plain

log = logging.getLogger(__name__)
# An index may title these in any letter case.
EXPORTED_SETS = ("goal", "init", "trap")


def read_chain(
    path: PathLike,
    goal: StatesLike | None = None,
    *,
    start: StatesLike | None = None,
    index: PathLike | None = None,
    normalize: bool = False,
    jobs: int | None = None,
) -> ChainResult:
    """Read a Markov chain from a file, and analyse it as `solve_chain` does.

    Parameters
    ----------
    path : path
        A .npz, .npy, .mtx or .tra file, or a table of the matrix or of its transitions.
    goal : str, labels, state numbers or a mask, optional
        Text has commas between states. It may name a set of states from the .lab file or the
        index, or a .npy file that holds them. By default it is the set `goal`.
    start : the same, optional
        By default it is the set `init`, or else any state.
    index : path, optional
        The table of states that `export` writes, for their labels and sets.
    normalize : bool
        Divide each row by its sum.
    jobs : int, optional
        Use at most this many cores.

    Returns
    -------
    ChainResult

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("walk.csv").write_text("from,to,chance\\na,b,1\\nb,a,3/4\\nb,end,1/4\\n")
    >>> round(float(sc.read_chain("walk.csv", "end").absorption_mean["a"]), 6)
    8.0
    """
    file = Path(path).expanduser()
    matrix, labels = _matrix(file)
    size, sets, inputs = matrix.shape[0], {}, [file]
    if file.suffix.lower() == ".tra" and (sets_file := file.with_suffix(".lab")).exists():
        with _parsing(sets_file):
            sets = _label_sets(sets_file, size)
        inputs.append(sets_file)
    if index is not None:
        named, listed = _index(index, size)
        labels, sets = named or labels, sets | listed
        inputs.append(Path(index).expanduser())
    if goal is None and "goal" not in sets:
        remedy = f"one of {', '.join(sets)}, or states" if sets else "its states"
        raise InputError(f"{path} does not say what the goal is: give --goal with {remedy}")
    states = States(size, labels)

    def chosen(given: StatesLike | None, default: str, what: str) -> StatesLike | None:
        if not isinstance(given, str | os.PathLike):
            return sets.get(default) if given is None else given
        text = os.fspath(given)
        if text.lower().endswith(".npy"):
            inputs.append(Path(text).expanduser())
            with _parsing(inputs[-1]):
                return states.mask(np.load(inputs[-1]), what)
        return _typed(text, states, sets, what)

    ends, first = chosen(goal, "goal", "goal"), chosen(start, "init", "start")
    if isinstance(first, np.ndarray) and first.dtype == np.bool_ and first.all():
        first = None
    result = solve_chain(matrix, ends, start=first, labels=labels, normalize=normalize, jobs=jobs)
    return replace(result, inputs=tuple(map(os.path.abspath, inputs)))


def _typed(text: str, states: States, sets: dict[str, Mask], what: str) -> Mask:
    """States as they are typed: labels, numbers and the names of sets, with commas between."""
    labels, text = set(states.labels or ()), clean_sentence(text)
    words = [text] if text in labels else [word.strip() for word in text.split(",")]
    if len(words) == states.size > 2 and set(words) <= {"0", "1"}:
        return np.array([word == "1" for word in words])
    mask = np.zeros(states.size, np.bool_)
    for word in words:
        if word in sets and word not in labels:
            mask |= sets[word]
        elif word.isdecimal() and word not in labels:
            mask[states.number(int(word), what)] = True
        elif sets and word not in labels:
            raise InputError(f"the {what} {word!r} is unknown: give states, or {', '.join(sets)}")
        else:
            mask[states.number(word, what)] = True
    return mask


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    """The libraries' complaints about a file, as bad input."""
    with reading(path):
        try:
            yield
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, OverflowError, zipfile.BadZipFile) as error:
            raise OSError(str(error).partition("\n")[0]) from error


def _matrix(path: Path) -> tuple[Any, Sequence[Hashable] | None]:
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    if ending in (".dot", ".gv"):
        raise InputError(f"{path} is a drawing, with rounded chances: export another format")
    if ending not in (".npz", ".npy", ".mtx", ".tra"):
        return read_matrix_table(path)
    with _parsing(path):
        if ending == ".npz":
            matrix = load_npz(path)
            if matrix.format in ("csr", "csc", "bsr"):
                matrix.check_format()
        elif ending == ".npy":
            matrix = np.load(path)
        elif ending == ".mtx":
            content = utf8_of(path)
            rows, _, entries, *_ = scipy.io.mminfo(io.BytesIO(content))
            check_size(rows, entries)
            matrix = scipy.io.mmread(io.BytesIO(content))
        else:
            matrix = _explicit(path)
        check_size(matrix.shape[0], 0)
    return matrix, None


def _explicit(path: Path) -> coo_array:
    """Storm's file starts with `dtmc`, and PRISM's with the numbers of states and transitions."""
    lines = lines_of(utf8_of(path))
    head = next((line for line in lines if line.strip()[:1] not in "#"), "").lower().split()
    if head != ["dtmc"] and not (len(head) == 2 and all(map(str.isdecimal, head))):
        raise InputError(
            f"{path} starts with {' '.join(head)[:40]!r}: give a discrete-time chain, which "
            "starts with dtmc, or with its numbers of states and transitions"
        )
    with warnings.catch_warnings(action="ignore"):
        steps = np.loadtxt(lines, "i8,i8,f8", usecols=(0, 1, 2), ndmin=1)
    sources, ends, chances = steps["f0"], steps["f1"], steps["f2"]
    size = int(head[0]) if len(head) == 2 else int(max(sources.max(), ends.max())) + 1
    check_size(size, len(steps))
    if len(head) == 2 and len(steps) != int(head[1]):
        raise InputError(
            f"{path} has {len(steps):,} of its {int(head[1]):,} transitions: export it again"
        )
    matrix = coo_array((chances, (sources, ends)), (size, size))
    if missing := np.count_nonzero(np.bincount(sources, minlength=size) == 0):
        log.warning("%s: %d of the states have no transitions, and so absorb.", path, missing)
    return matrix


def _label_sets(path: Path, size: int) -> dict[str, Mask]:
    """Storm's file lists each state's sets by name. PRISM's numbers them in its first line."""
    text = "".join(lines_of(utf8_of(path)))
    if "#DECLARATION" in text:
        head, _, body = text.partition("#END")
        names = {name: name for name in head.partition("#DECLARATION")[2].split()}
    else:
        head, _, body = re.sub(r"(?m)^#.*\n", "", text).strip().partition("\n")
        names = dict(re.findall(r'(\d+)="([^"]*)"', head))
    members = defaultdict(list)
    for state, *keys in filter(None, map(str.split, body.replace(":", " ").splitlines())):
        if not 0 <= int(state) < size:
            raise InputError(
                f"{path} has the state {state}, which the chain lacks: export both again"
            )
        for key in keys:
            members[names[key]].append(int(state))
    return {name: np.bincount(members[name], minlength=size) > 0 for name in names.values()}


def _index(path: PathLike, size: int) -> tuple[list[str] | None, dict[str, Mask]]:
    """The labels in a table of states, and a set for each column of marks."""

    def header(sheet: Sheet, place: int) -> Layout | None:
        row = sheet.head[place]
        return Layout(sheet, place + 1, row) if "state" in map(plain, row) else None

    if (layout := choose_layout(open_sheets(path), [header])) is None:
        raise InputError(
            f"{path} has no column 'state': give the table that `export --index` writes"
        )
    columns = read_columns(layout, range(len(layout.titles)))
    numbers = columns[list(map(plain, layout.titles)).index("state")]

    def refuse(row: int, problem: str) -> InputError:
        return layout.sheet.error(numbers.lines[row], f"the state {numbers.cell(row)!r} {problem}")

    order = np.argsort(states := parse_numbers(numbers, refuse))
    if not np.array_equal(states[order], np.arange(size)):
        raise InputError(
            f"{path} is another chain's: give one row to each state from 0 to {size - 1}"
        )
    labels, sets = None, {}
    for column in columns.values():
        if (title := plain(column.title)) in ("grammar", "label", "name"):
            if labels is None and column.texts != [""]:
                labels = [column.texts[code] for code in column.codes[order].tolist()]
        elif column is not numbers and column.title and marks.are_marks(filter(None, column.texts)):
            sets[title if title in EXPORTED_SETS else column.title] = marks.ticked(column)[order]
    return labels, sets
