"""A table's legend: further cells of its header, which keep the names that bits alone would lose.

An entry is `# parameter 2: comp [first|final]` or `# grammar 010: SVO-V2`. No cell stands below it,
so a program that skips the header sees only the table.
"""

import re
from contextlib import suppress

from sparsechain.grammars.space import Parameter, Space
from sparsechain.grammars.system import System
from sparsechain.grammars.targets import find_setting
from sparsechain.runtime.errors import InputError
from sparsechain.tables.layouts import Layout
from sparsechain.tables.parameters import DECLARATION, declaration

_ENTRY = re.compile(r"# parameter (\d{1,2}): (.+)|# grammar (\w+): (.+)")


def legend_of(system: System) -> list[str]:
    space, entries = system.space, []
    if space.is_binary and space != Space.binary(len(space)):
        for number, parameter in enumerate(space.parameters, 1):
            # A value with | in its name cannot be declared.
            plain = any("|" in value for value in parameter.values)
            entries.append(
                f"parameter {number}: {parameter.name if plain else declaration(parameter)}"
            )
    entries += (f"grammar {space.text(code)}: {name}" for name, code in system.names.items())
    return ["# " + " ".join(entry.splitlines()) for entry in entries]


def find_legend(layout: Layout) -> list[int]:
    """The places of its entries."""
    return [place for place, title in enumerate(layout.titles) if _ENTRY.fullmatch(title)]


def read_legend(layout: Layout, space: Space) -> tuple[Space, dict[str, int]]:
    """The space with its parameters' names, and the names of grammars."""
    parameters, names = list(space.parameters), {}
    for found in filter(None, map(_ENTRY.fullmatch, layout.titles)):
        if found[3]:
            with suppress(InputError):
                names[found[4]] = find_setting(space, {}, found[3])
                continue
        elif 0 < int(found[1]) <= len(space):
            place, declared = int(found[1]) - 1, DECLARATION.fullmatch(found[2])
            name, values = (declared[1], declared[2].split("|")) if declared else (found[2], "01")
            if len(set(values)) == len(values) == space.radices[place]:
                parameters[place] = Parameter(name, tuple(values))
                continue
        raise layout.sheet.error(
            layout.start, f"the title {found[0]!r} does not fit the table: correct it, or delete it"
        )
    return Space(tuple(parameters)), names
