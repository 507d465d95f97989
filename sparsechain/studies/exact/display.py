"""A chain's matrices and spectrum as text, JSON and LaTeX."""

import re
from collections.abc import Callable, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from sparsechain.formats.figures import table
from sparsechain.formats.latex import escaped, line, powers_of_ten, tabular
from sparsechain.studies.exact.chain import ExactChain, fraction_text
from sparsechain.studies.exact.spectrum import Eigenvalue

DIGITS = 6
TITLES = {"matrix": "Transition matrix", "limit": "Limit"}
Writer = Callable[[Fraction], str]


def decimal_text(number: Fraction) -> str:
    """Six digits, which never round a number to 1."""
    rounded = Context(DIGITS).divide(Decimal(number.numerator), Decimal(number.denominator))
    if rounded == 1 and number < 1:
        return f"1 - {decimal_text(1 - number)}"
    return f"{rounded:g}"


def matrices_json(chain: ExactChain, exact: bool) -> dict[str, Any]:
    write = fraction_text if exact else float
    spectrum = [
        {
            "real": each.value.real,
            "imaginary": each.value.imag,
            "gap": each.gap.real,
            "multiplicity": each.multiplicity,
        }
        | ({"fraction": None if each.fraction is None else write(each.fraction)} if exact else {})
        for each in chain.spectrum
    ]
    matrices = {name: [list(map(write, row)) for row in getattr(chain, name)] for name in TITLES}
    return {"grammars": chain.grammars, **matrices, "spectrum": spectrum}


def matrix_text(
    matrix: Sequence[Sequence[Fraction]], rows: list[str], columns: list[str], write: Writer
) -> str:
    """Zeros are left blank, as in the memo."""
    return table(_cells(matrix, rows, write), ("", *columns))


def matrices_text(chain: ExactChain, exact: bool) -> str:
    write = fraction_text if exact else decimal_text
    parts = [
        f"{title}\n{matrix_text(getattr(chain, name), chain.labels, chain.grammars, write)}"
        for name, title in TITLES.items()
    ]
    rows = [[_eigenvalue_text(each, write), str(each.multiplicity)] for each in chain.spectrum]
    return "\n\n".join([*parts, f"Spectrum\n{table(rows, ('eigenvalue', 'multiplicity'))}"])


def matrices_latex(chain: ExactChain, exact: bool) -> str:
    """Three tables: the matrix, its limit and its spectrum."""
    plain = fraction_text if exact else decimal_text

    def write(number: Fraction) -> str:
        return _mathematics(plain(number))

    names = [escaped(name) for name in chain.labels]
    parts = [
        _tabular(title, ["", *chain.grammars], _cells(getattr(chain, name), names, write))
        for name, title in TITLES.items()
    ]
    rows = [
        [_mathematics(_eigenvalue_text(each, plain)), str(each.multiplicity)]
        for each in chain.spectrum
    ]
    parts.append(_tabular("Spectrum", ["eigenvalue", "multiplicity"], rows))
    return "\n\\bigskip\n".join(parts).rstrip()


def _cells(matrix: Sequence[Sequence[Fraction]], rows: list[str], write: Writer) -> list[list[str]]:
    return [
        [name, *(write(entry) if entry else "" for entry in row)]
        for name, row in zip(rows, matrix, strict=True)
    ]


def _eigenvalue_text(eigenvalue: Eigenvalue, write: Writer) -> str:
    if eigenvalue.fraction is not None:
        return write(eigenvalue.fraction)
    real, imaginary = decimal_text(1 - Fraction(eigenvalue.gap.real)), eigenvalue.value.imag
    if not imaginary:
        return real
    return f"{real} {'-' if imaginary < 0 else '+'} {decimal_text(Fraction(abs(imaginary)))} i"


def _mathematics(number: str) -> str:
    number = re.sub(r"(\d+)/(\d+)", r"\\frac{\1}{\2}", number)
    return f"${powers_of_ten(number)}$"


def _tabular(title: str, head: list[str], rows: list[list[str]]) -> str:
    # Without the space, the fractions of neighbouring rows would touch.
    body = [f"{line(row)}[1ex]" for row in rows]
    return tabular("l|" + "c" * (len(head) - 1), [line(head)], body, [title])
