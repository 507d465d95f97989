"""Tables as LaTeX, to be read with \\input."""

import logging
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from sparsechain.formats.categories import Columns, python_rows
from sparsechain.formats.notebook import cell_text
from sparsechain.formats.text import visible

PAGE_ROWS = 45
EMPTY = "--"
log = logging.getLogger(__name__)
# Signs that linguists put in names, and that LaTeX has only in mathematics.
_SIGNS = (
    "α alpha β beta γ gamma δ delta ε varepsilon ζ zeta η eta θ theta ι iota κ kappa λ lambda μ mu "
    "ν nu ξ xi π pi ρ rho σ sigma ς varsigma τ tau υ upsilon φ varphi χ chi ψ psi ω omega Γ Gamma "
    "Δ Delta Θ Theta Λ Lambda Ξ Xi Π Pi Σ Sigma Υ Upsilon Φ Phi Ψ Psi Ω Omega ∅ emptyset ≤ leq "
    "≥ geq ≠ neq ≈ approx ≫ gg ≪ ll → rightarrow ← leftarrow ↔ leftrightarrow ⇒ Rightarrow "
    "⊂ subset ⊃ supset ∈ in ∧ wedge ∨ vee ∞ infty ⟨ langle ⟩ rangle"
)
# Combining marks, and their commands: the grave, acute, circumflex, tilde, macron, breve, dot,
# diaeresis, ring, double acute and caron above, and the dot, cedilla and macron below.
_ABOVE = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c"
_BELOW = "\u0323\u0327\u0331"
_ACCENTS = dict(zip(_ABOVE + _BELOW, "`'^~=u.\"rHvdcb", strict=True))
# TeX cannot put two marks on one side of a letter.
_ACCENTED = re.compile(
    f"([A-Za-z])(?=[\u0300-\u036f])([{_BELOW}]?)([{_ABOVE}]?)(?![\u0300-\u036f])"
)
# What pdfLaTeX cannot set without a package.
_FOREIGN = re.compile("[^\x00-\xffıłŁœŒ–—‘’“”…†‡•]|[ðÐþÞ«»]")
_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "#$%&_{}"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # Only the typewriter font has a straight one, and babel makes the bare character a command.
        '"': r"\texttt{\char34}",
        "−": "$-$",
        "′": "$'$",
        "″": r"$^{\prime\prime}$",
    }
    | {sign: f"$\\{name}$" for sign, name in re.findall(r"(\S) (\w+)", _SIGNS)}
)


def escaped(text: str) -> str:
    """One line that prints as it reads, in any cell."""
    plain = unicodedata.normalize("NFC", visible(" ".join(text.split()))).translate(_ESCAPES)
    # After a line break, [ and * would be its options. The pairs would be ligatures.
    plain = re.sub(r"^(?=[\[*])|(?<=([-,`']))(?=\1)|(?<=[!?])(?=`)", "{}", plain)
    decomposed = unicodedata.normalize("NFD", plain)
    return unicodedata.normalize("NFC", _ACCENTED.sub(_accented, decomposed))


def _accented(found: re.Match[str]) -> str:
    """A letter of Latin-1 stays as it is. pdfLaTeX knows only some of the others."""
    if not _FOREIGN.search(unicodedata.normalize("NFC", found[0])):
        return found[0]
    letter, below, above = found.groups()
    if above and letter in "ij":
        letter = f"\\{letter}"  # without its dot
    for mark in above + below:
        letter = rf"\{_ACCENTS[mark]}{{{letter}}}"
    return letter


def powers_of_ten(text: str) -> str:
    """For mathematics: 1e-05 becomes 1 times 10 to the -5."""
    return re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", text)


def number(value: Any, text: str) -> str:
    """A number that Python has written as `text`."""
    if isinstance(value, float) and not math.isfinite(value):
        return EMPTY if math.isnan(value) else rf"${'-' * (value < 0)}\infty$"
    text = powers_of_ten(text)
    return f"${text}$" if "times" in text or text.startswith("-") else text


def line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def tabular(alignment: str, head: Sequence[str], body: Sequence[str], notes: Sequence[str]) -> str:
    """From finished lines, with the notes as comments. What overruns a page is a longtable."""
    kind, top = "tabular", [r"\hline", *head, r"\hline"]
    comments = [f"% {visible(' '.join(note.split()))}" for note in notes]
    if foreign := " ".join(dict.fromkeys(_FOREIGN.findall("".join([*head, *body])))):
        advice = f"The table needs XeLaTeX or LuaLaTeX, and a font that has these: {foreign}"
        log.warning("%s", advice)
        comments.append(f"% {advice}")
    if len(body) > PAGE_ROWS:
        kind, top = "longtable", [*top, r"\endhead"]
        comments.append(r"% This needs \usepackage{longtable}.")
    opening, closing = rf"\begin{{{kind}}}{{{alignment}}}", rf"\end{{{kind}}}"
    return "\n".join([*comments, opening, *top, *body, r"\hline", closing, ""])


def columns_latex(columns: Columns) -> str:
    """Every column, with six digits."""

    def is_number(value: Any) -> bool:
        return isinstance(value, int | float) and not isinstance(value, bool)

    rows = list(python_rows(columns, 0, len(next(iter(columns.values())))))
    body = [
        line([number(v, cell_text(v)) if is_number(v) else escaped(cell_text(v)) for v in row])
        for row in rows
    ]
    alignment = "".join("lr"[any(is_number(r[n]) for r in rows)] for n in range(len(columns)))
    return tabular(alignment, [line([*map(escaped, columns)])], body, [])
