"""The words that title a table's columns, and those that begin its notes."""

import re

# CoLAG's illocutionary forces, which begin its sentences.
FORCES = ("DEC", "Q", "IMP")
GRAMMAR_TITLES = ("grammar", "grammars")
SENTENCE_TITLES = ("sentence", "sentences")
NAME_TITLES = (*GRAMMAR_TITLES, "language", "languages", "name")
WEIGHT_TITLES = ("weight", "weights")
# Titles of columns that say something about a row, and are no part of the system.
REMARKS = re.compile(
    r"(.* )?(note|comment|remark|source|reference|citation|gloss|translation|example|description"
    r"|id|index|row|number|count|frequency|freq|date|author|checked|extra|grammar|language|name"
    r"|label)s?( \d+)?|no\.?|unnamed.*|"
)
NOTE = re.compile(r"(notes?|sources?|legend|key|n\.?b)[.:]\s", re.IGNORECASE)


def plain(title: str) -> str:
    """A column's title without case, decoration or a remark in brackets."""
    # `weight [light|heavy]` declares a parameter, and is not the column of weights.
    title = re.sub(r"\s*[(\[][^|]*$", "", title)
    return re.sub(r"[\s_-]+", " ", title).strip("#*: ").casefold()


def is_force(text: str) -> bool:
    return text.upper() in FORCES
