"""The grammar of each row, in a table with a column for each parameter."""

import logging
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from sparsechain.grammars.space import DIGITS, Parameter
from sparsechain.grammars.spelling import fold
from sparsechain.runtime.errors import InputError
from sparsechain.tables import labels
from sparsechain.tables.columns import Column, refuse_errors
from sparsechain.tables.grammars import NO_SETTINGS, Patterns, checked_space
from sparsechain.tables.numbers import readings
from sparsechain.tables.sheets import Sheet
from sparsechain.tables.titles import NAME_TITLES, REMARKS, plain

log = logging.getLogger(__name__)

# `name [first|second]`, unless it is an entry of a legend, which heads no column.
DECLARATION = re.compile(r"(?!# parameter \d+: )(.+?)\s*\[(.*\|.*)\]", re.DOTALL)
SWITCHES = (
    ("0", "1"),
    ("-", "+"),
    ("-1", "1"),
    ("no", "yes"),
    ("n", "y"),
    ("false", "true"),
    ("off", "on"),
    ("left", "right"),
    ("first", "final"),
    ("initial", "final"),
)
# Titles of remarks that a linguist might also give to a parameter, as `extra` for extrametricality.
_REMARK_OR_PARAMETER = re.compile(r".* .*|extra|number|count|index|reference|name|label")


class DoubtError(InputError):
    """A column may be a parameter or not."""


def from_columns(columns: Sequence[Column], sentences: Column) -> tuple[Patterns, set[int]]:
    """The patterns, and the places of the parameters' columns.

    Columns that declare their values are parameters; the others are judged by their cells.
    """
    found = [pair for column in columns if (pair := parameter_in(column))]
    named = any(plain(column.title) in NAME_TITLES and column.texts != [""] for column in columns)
    if named and not found:
        raise sentences.sheet.error(sentences.lines[0], NO_SETTINGS)
    patterns = patterns_of(found, sentences)
    if named and len(found) == 1:
        # Beside the languages' names, a lone column of words is as likely to be their family.
        ((parameter, column),) = found
        if parameter.values not in SWITCHES and not DECLARATION.fullmatch(column.title):
            raise doubt(column, parameter)
    places = {column.place for _, column in found}
    unused = [column for column in columns if column.title and column.place not in places]
    _refuse_doubts(patterns, [column for _, column in found], unused, sentences)
    report(patterns, sentences.sheet)
    return patterns, places


def patterns_of(found: Sequence[tuple[Parameter, Column]], rows: Column) -> Patterns:
    """The pattern of each of the rows, from each parameter's column."""
    names = [parameter.name for parameter, _ in found]
    if not found or len(set(names)) < len(names):
        raise rows.sheet.error(
            rows.lines[0], "the header must have a grammar column, or one column for each parameter"
        )
    space = checked_space([parameter for parameter, _ in found], rows.sheet, rows.lines[0])
    masks, values = np.zeros((2, len(rows.codes)), np.uint32)
    for (parameter, column), field, shift in zip(found, space.fields, space.shifts, strict=True):
        numbers = {value: number for number, value in enumerate(parameter.values)}
        masks |= np.array([field * (text != "*") for text in column.texts], np.uint32)[column.codes]
        shifted = [numbers.get(text, 0) << shift for text in column.texts]
        values |= np.array(shifted, np.uint32)[column.codes]
    return Patterns(space, masks, values)


def report(patterns: Patterns, sheet: Sheet) -> None:
    declarations = ", ".join(map(declaration, patterns.space.parameters))
    log.info(
        "%s: the parameters, with their values from digit 0 up, are %s.", sheet.name, declarations
    )


def doubt(column: Column, parameter: Parameter) -> DoubtError:
    problem = (
        f"{column.title!r} may be a parameter or a remark: title it '{declaration(parameter)}' or "
        f"'# {column.title}', or 'grammatical' if it holds judgements"
    )
    return DoubtError(*column.sheet.error(column.lines[0], problem).args)


def declaration(parameter: Parameter) -> str:
    return f"{parameter.name} [{'|'.join(parameter.values)}]"


def _value(text: str) -> str:
    text = fold(unicodedata.normalize("NFKC", text)).removeprefix("'").rstrip(".")
    number = next(iter(readings(text).values()), None)
    if number is not None and abs(number) < 1e9 and number == int(number):
        return str(int(number))
    return " ".join(text.split())


def parameter_in(column: Column) -> tuple[Parameter, Column] | None:
    """The parameter that a column holds, and the column with its values spelled one way."""
    if column.title.startswith("#"):
        return None
    if declared := DECLARATION.fullmatch(column.title):
        name, values = declared[1], [value.strip() for value in declared[2].split("|")]
        if len(set(values) - {"", "*"}) < len(values):
            raise column.sheet.error(column.lines[0], f"give each value of {name} its own name")
        spellings = {_value(value): value for value in values}
        column = column.mapped(lambda t: t if t in values else spellings.get(_value(t), t))
    else:
        name, written, column = column.title, column, column.mapped(_value)
        values = _values(column)
        if not values:
            return None
        refuse_errors([written])
    for text in column.texts:
        if text not in (*values, "*"):
            raise column.error(
                text,
                f"{name} is {repr(text) if text else 'empty'}: write {', '.join(values)}, or * for "
                "any value; if the column is no parameter, start its title with #",
            )
    return Parameter(name, tuple(values)), column


def _values(column: Column) -> list[str]:
    """The values of an undeclared parameter, or none if the column holds remarks."""
    seen = set(column.texts) - {"", "*"}
    title = plain(column.title)
    switch = next((list(pair) for pair in SWITCHES if seen <= set(pair)), [])
    if column.texts == [""] or (REMARKS.fullmatch(title) and not _could_be(title, switch, seen)):
        return []
    if switch:
        return switch
    if not 2 <= len(seen) <= len(DIGITS) or column.holds("").mean() >= 0.5:
        return []
    if all(re.fullmatch("-?[0-9]{1,9}", text) for text in seen):
        return sorted(seen, key=int)
    # A stray entry among 0s and 1s is a slip, and no third value.
    slipped = next((list(pair) for pair in SWITCHES[:2] if set(pair) < seen), [])
    return slipped or sorted(seen, key=lambda text: (not text.startswith("-"), text))


def _could_be(title: str, switch: list[str], seen: set[str]) -> bool:
    """A switch called `number` or `null name` is a parameter, though one called `notes` is not."""
    return bool(switch and len(seen) == 2 and (" " in title or title == "number"))


def _refuse_doubts(
    patterns: Patterns, used: Sequence[Column], unused: Sequence[Column], sentences: Column
) -> None:
    """Stop at a parameter that may be a label, or a remark that may be a parameter."""
    known = {value for parameter in patterns.space.parameters for value in parameter.values}
    for column in unused:
        values = tuple(sorted(set(column.texts) - {"*"}))
        title, starred = plain(column.title), "*" in column.texts
        if not 1 <= len(values) <= 4 or "" in values or column.title.startswith("#"):
            continue
        if len(values) == 1:
            # The table shows one value of a parameter, whose others still count for the learner.
            if not REMARKS.fullmatch(title) and (starred or _value(values[0]) in known):
                raise doubt(column, Parameter(column.title, (*values, "...")))
        elif _REMARK_OR_PARAMETER.fullmatch(title) and (
            starred or labels.shares(labels.settings_of(patterns), column, sentences)
        ):
            raise doubt(column, Parameter(column.title, values))
    declared = [bool(DECLARATION.fullmatch(column.title)) for column in used]
    if (index := labels.most_doubtful(patterns, used, declared, sentences)) is not None:
        raise doubt(used[index], patterns.space.parameters[index])
