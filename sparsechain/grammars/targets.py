"""The ways to name one grammar: digits, a name, a number, or parameter by parameter."""

import numbers
import operator
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from sparsechain.grammars.space import DIGITS, Parameter, Space
from sparsechain.grammars.spelling import match, suggest
from sparsechain.grammars.system import System
from sparsechain.runtime.errors import InputError

# Digits, a name, `id:611` or `head=left/drop=1`; a number; or each parameter's value by its name.
GrammarLike: TypeAlias = str | int | Mapping[str, object]
_TRUTH_NAMES = {False: ("false", "no", "off", "-"), True: ("true", "yes", "on", "+")}


def find_grammar(system: System, target: GrammarLike) -> int:
    """The code of a legal grammar."""
    code = find_setting(system.space, system.names, target)
    if not system.is_legal(code):
        spelled = "/".join(f"{name}={value}" for name, value in system.space.spell(code).items())
        raise InputError(
            f"grammar {target} ({spelled}) is illegal in {system.name}, as it has no sentences: "
            "choose a legal one"
        )
    return code


def find_target(system: System, target: GrammarLike) -> int:
    """`find_grammar`, for one grammar alone: it reads the patterns once and calls no kernel."""
    code = find_setting(system.space, system.names, target)
    return code if len(system.language(code)) else find_grammar(system, target)


def first_names(names: Mapping[str, int]) -> dict[int, str]:
    """The name to show for each code that has any: the first that it was given."""
    return {code: name for name, code in reversed(list(names.items()))}


def name_of(system: System, code: int) -> str | None:
    return _first_name(system.names, code)


def _first_name(names: Mapping[str, int], code: int) -> str | None:
    return next((name for name, named in names.items() if named == code), None)


def find_setting(space: Space, names: Mapping[str, int], target: GrammarLike) -> int:
    """The code of a setting, legal or not."""
    if isinstance(target, numbers.Integral):
        return _by_number(space, operator.index(target))
    # A row of a DataFrame has items too.
    if hasattr(target, "items"):
        return _by_parameter(space, [(str(name), value) for name, value in target.items()])
    text = str(target).strip()
    if text in names:
        return names[text]
    digits = [DIGITS.find(letter) for letter in text.lower()]
    if (
        len(digits) == len(space)
        and min(digits) >= 0
        and all(map(int.__lt__, digits, space.radices))
    ):
        return space.encode(digits)
    if (place := match(text, list(names))) is not None:
        return list(names.values())[place]
    if text.lower().startswith("id:"):
        if not text[3:].strip().isdecimal() or len(text) > 30:
            raise InputError(f"grammar {text}: give a number from 0 to {space.size - 1} after id:")
        return _by_number(space, int(text[3:]))
    if "=" in text:
        pairs = (part.partition("=") for part in text.split("/"))
        return _by_parameter(space, [(name.strip(), value.strip()) for name, _, value in pairs])
    raise InputError(_explain(space, names, text, digits))


def value_label(value: object) -> str:
    """The name of a parameter's value. False and True are 0 and 1."""
    return str(int(value) if isinstance(value, bool | np.bool_) else value)


def _by_parameter(space: Space, pairs: Sequence[tuple[str, object]]) -> int:
    """The code that gives each named parameter a value, by the value's name or else its number."""
    known = [parameter.name for parameter in space.parameters]
    chosen: dict[int, int] = {}
    for name, value in pairs:
        if (index := match(name, known)) is None:
            raise InputError(f"there is no parameter {name!r}: {suggest(name, known)}")
        if index in chosen:
            raise InputError(f"parameter {name} is set twice: set it once")
        chosen[index] = _digit(space.parameters[index], value)
    if missing := [name for index, name in enumerate(known) if index not in chosen]:
        raise InputError(f"the grammar leaves out {', '.join(missing)}: set every parameter")
    return space.pattern(chosen)[1]


def _digit(parameter: Parameter, value: object) -> int:
    values, text = list(parameter.values), value_label(value)
    spellings = [text]
    if isinstance(value, bool | np.bool_):
        # The values may be ("yes", "no"), where True is not digit 1.
        spellings += _TRUTH_NAMES[bool(value)]
    elif isinstance(value, float) and value.is_integer():
        spellings.append(str(int(value)))
    digits = [str(digit) for digit in range(len(values))]
    for known in (values, digits, ["False", "True"] if values == ["0", "1"] else []):
        for spelling in spellings:
            if (digit := match(spelling, known)) is not None:
                return digit
    raise InputError(f"parameter {parameter.name} has no value {text!r}: {suggest(text, values)}")


def _by_number(space: Space, number: int) -> int:
    if not 0 <= number < space.size:
        raise InputError(f"there is no grammar id:{number}: give 0 to {space.size - 1}")
    code = 0
    for radix, shift in zip(space.radices[::-1], space.shifts[::-1], strict=True):
        number, value = divmod(number, radix)
        code |= value << shift
    return code


def _explain(space: Space, names: Mapping[str, int], text: str, digits: list[int]) -> str:
    if not (text.isascii() and text.isdigit()):
        remedy = f"give {len(space)} digits, id:NUMBER, or name=value/name=value/..."
        return f"there is no grammar {text!r}: {suggest(text, names) if names else remedy}"
    if len(text) > len(space) == len(text.lstrip("0")):
        return (
            f"grammar {text} has {len(text)} digits and there are {len(space)} parameters: give "
            "one digit each, or restore the table's leading zeros if a spreadsheet stripped them"
        )
    if len(text) != len(space):
        return (
            f"grammar {text} has {len(text)} digits and there are {len(space)} parameters: "
            f"give one digit each, with any leading zeros, or write id:{text} for a number"
        )
    index = next(index for index, digit in enumerate(digits) if digit >= space.radices[index])
    return (
        f"grammar {text} sets {space.parameters[index].name} to {digits[index]}: "
        f"give it 0 to {space.radices[index] - 1}, or write id:{text} for a number"
    )


def label(system: System, code: int) -> str:
    """A grammar's digits, and its name if it has one."""
    return label_in(system.space, system.names, code)


def label_of(system: System, grammar: GrammarLike) -> str:
    """`label`, for a legal grammar that is named in any way."""
    return label(system, find_grammar(system, grammar))


def label_in(space: Space, names: Mapping[str, int], code: int) -> str:
    """The same without the system, as for a stored run's `plan.space` and `plan.names`."""
    name, text = short_label(space, names, code), space.text(code)
    return text if name == text else f"{text} ({name})"


def short_label(space: Space, names: Mapping[str, int], code: int) -> str:
    """A grammar's name, or its digits if it has none: for titles and crowded lines."""
    return _first_name(names, code) or space.text(code)


def differences(space: Space, code: int, target: int) -> str:
    """The values in which a grammar differs from the target, as in `head=left, v2=1`."""
    own = space.spell(target)
    return ", ".join(f"{n}={value}" for n, value in space.spell(code).items() if value != own[n])
