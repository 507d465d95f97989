"""Writing a system as a language table that reads back as the same system."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TextIO

import numpy as np

from sparsechain.formats.csv_writer import FORMULA_SIGNS
from sparsechain.formats.text import encodable
from sparsechain.grammars.space import Pattern, Space
from sparsechain.grammars.system import System
from sparsechain.grammars.targets import GrammarLike, find_grammar
from sparsechain.runtime.arrays import Array
from sparsechain.runtime.errors import InputError
from sparsechain.tables import legends
from sparsechain.tables.marks import STARRED
from sparsechain.tables.parameters import declaration
from sparsechain.tables.sheets import is_error

BATCH_ROWS = 1 << 17


def cell(text: str) -> str:
    """Text for a tab-separated file.

    A leading space, which readers here ignore, stops a spreadsheet from running it as a formula.
    """
    if text.startswith(FORMULA_SIGNS):
        text = " " + text
    if text.startswith('"') or any(mark in text for mark in "\t\n\r"):
        return '"' + text.replace('"', '""') + '"'
    return text


def write_rows(stream: TextIO, rows: Iterable[Iterable[str]]) -> None:
    """Write rows whose cells are ready for a tab-separated file."""
    stream.write(encodable("\n".join(map("\t".join, rows)) + "\n"))


def write_table(system: System, stream: TextIO, *, grammar: GrammarLike | None = None) -> None:
    """`sparsechain.write_table`, for a system that is loaded."""
    space = system.space
    code = (
        grammar
        if grammar is None or isinstance(grammar, int | np.integer)
        else find_grammar(system, grammar)
    )
    for sentence in system.sentences:
        if not sentence or is_error(sentence) or encodable(sentence) != sentence:
            raise InputError(
                f"no table can hold the sentence {sentence!a} of {system.name}: respell it"
            )
    if not space.is_binary and any("|" in name for p in space.parameters for name in p.values):
        raise InputError(f"{system.name} has a value with | in its name, which no header can hold")
    with_bits = space.is_binary or grammar is not None
    titles = ["grammar"] * with_bits
    if not space.is_binary:
        titles += map(declaration, space.parameters)
    titles += ["sentence"] + ["weight"] * (system.frequencies is not None)
    # Without a judgement, a leading star would be taken for one.
    judged = any(map(STARRED.match, system.sentences))
    legend = legends.legend_of(system) if grammar is None else []
    write_rows(stream, [map(cell, titles + ["grammatical"] * judged + legend)])
    for part in _legal_parts(system) if code is None else [_one_language(system, code)]:
        columns = [space.texts(part.values, part.masks).astype(str).tolist()] * with_bits
        if not space.is_binary:
            columns += _value_columns(part)
        sentences = np.array([cell(sentence) for sentence in part.sentences], object)
        columns.append(sentences.repeat(np.diff(part.starts)).tolist())
        if part.frequencies is not None:
            weights, codes = np.unique(part.frequencies, return_inverse=True)
            columns.append(np.array(list(map(repr, weights.tolist())), object)[codes].tolist())
        rows = len(part.masks)
        columns += [["1"] * rows] * judged
        write_rows(stream, zip(*columns, strict=True))


def _value_columns(part: System) -> Iterator[list[str]]:
    space = part.space
    for parameter, field, shift in zip(space.parameters, space.fields, space.shifts, strict=True):
        names = np.array([*map(cell, parameter.values), "*"], object)
        numbers = (part.values & field).astype(np.int64) >> shift
        yield names[np.where(part.masks & field, numbers, -1)].tolist()


def _one_language(system: System, grammar: int) -> System:
    sentences, weights = system.weighted_language(grammar)
    masks, values = (np.full(len(sentences), code) for code in (sum(system.space.fields), grammar))
    frequencies = None if system.frequencies is None else weights
    return System.from_rows(
        system.name, system.space, system.sentences, sentences, masks, values, frequencies
    )


def _legal_parts(system: System) -> Iterator[System]:
    """The system, some whole sentences at a time, in patterns that match no illegal setting."""
    space, starts = system.space, system.starts
    illegal = sorted(
        {*system.excluded} - {*space.unused_patterns()}, key=lambda p: p[0].bit_count()
    )
    cuts = np.searchsorted(starts, np.arange(0, starts[-1], BATCH_ROWS))
    for first, last in pairwise(np.unique([*cuts, len(system.sentences)]).tolist()):
        span = slice(starts[first], starts[last])
        masks, values = system.masks[span], system.values[span]
        pieces = np.stack([masks, values, np.arange(len(masks), dtype=np.uint32)])
        for pattern in illegal:
            pieces = _without(space, pieces, pattern)
        masks, values, rows = pieces
        if len(rows):
            owners = np.arange(last - first).repeat(np.diff(starts[first : last + 1]))[rows]
            frequencies = None if system.frequencies is None else system.frequencies[span][rows]
            yield System.from_rows(
                system.name, space, system.sentences[first:last], owners, masks, values, frequencies
            )


def _without(space: Space, pieces: Array, pattern: Pattern) -> Array:
    """Cut a pattern out of columns of (mask, value, row). What is left of each is disjoint."""
    mask, value = pattern
    meets = (pieces[1] ^ value) & pieces[0] & mask == 0
    if not meets.any():
        return pieces
    kept, inside = [pieces[:, ~meets]], pieces[:, meets]
    for field, shift, radix in zip(space.fields, space.shifts, space.radices, strict=True):
        if mask & field:
            free = inside[0] & field == 0
            kept += (
                inside[:, free] | np.array([[field], [other << shift], [0]], np.uint32)
                for other in range(radix)
                if other << shift != value & field
            )
            inside = inside | np.array([[field], [value & field], [0]], np.uint32)
    return np.hstack(kept)
