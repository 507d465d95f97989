"""Showing what a system generates: one grammar form by form, or its whole language table."""

import os
from pathlib import Path
from typing import TextIO

from sparsechain.definitions.catalog import SystemLike, is_definition, load, locate
from sparsechain.definitions.reader import Request
from sparsechain.grammars.targets import GrammarLike, find_setting
from sparsechain.runtime.errors import InputError


def generate(
    system: str | os.PathLike[str], grammar: GrammarLike, form: str | int | None = None
) -> list[tuple[int, object, list[str]]]:
    """Run one grammar of a definition on its forms. Nothing is compiled, so this suits debugging.

    Parameters
    ----------
    system : str or path
        A definition file, or a built-in that is one.
    grammar : str, int or mapping
        Digits, a name, a number, or each parameter's value.
    form : str or int, optional
        Only this form, by how it prints or by its number, counted from 1.

    Returns
    -------
    list of tuple
        For each form: its number, the form, and its sentences.

    Examples
    --------
    >>> sc.generate("gw3", "SVO-V2", form=1)[0][2]
    ['S V']
    """
    source, options = locate(system)
    if not isinstance(source, Path) or not is_definition(source):
        raise InputError(f"{system} is no definition and has no forms: use `languages --grammar`")
    with Request(os.fspath(system), source, options).run() as definition:
        settings = definition.settings(find_setting(definition.space, definition.names, grammar))
        if not definition.is_legal(settings):
            raise InputError(f"grammar {grammar} is illegal in {system}: choose a legal one")
        return [
            (index + 1, each, [sentence for sentence, _ in definition.generate(settings, each)])
            for index in (range(len(definition.forms)) if form is None else definition.find(form))
            for each in [definition.forms[index]]
        ]


def write_table(system: SystemLike, stream: TextIO, *, grammar: GrammarLike | None = None) -> None:
    """Write a tab-separated language table that reads back as the same system.

    Parameters
    ----------
    system : str, path, DataFrame or System
        Anything that `load` takes.
    stream : text file
        Where to write.
    grammar : str, mapping or int, optional
        One grammar, whose language alone is written. An integer is its code in `system.grammars`.

    Examples
    --------
    >>> import io
    >>> sc.write_table("gw3", stream := io.StringIO(), grammar="SVO-V2")
    >>> stream.getvalue().splitlines()[1].split("\\t")
    ['010', 'Adv S Aux V']
    """
    from sparsechain import tables

    tables.write_table(load(system), stream, grammar=grammar)
