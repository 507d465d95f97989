"""The columns that say which grammar a row is about, for a paper or a regression."""

from collections.abc import Sequence

import numpy as np

from sparsechain.formats.categories import Categories
from sparsechain.runtime.arrays import Array, Integers
from sparsechain.store.plans import Plan


def naming_columns(parts: Sequence[tuple[Plan, Integers]]) -> dict[str, Array | Categories]:
    """`name`, `id`, `system`, `input` and `p_NAME`, for each run's sorted codes in turn.

    A parameter's cell is empty in the rows of a system that lacks it.
    """
    total, first = sum(len(codes) for _, codes in parts), 0
    names, systems, inputs = np.full((3, total), "", object)
    ids = np.zeros(total, np.int64)
    values: dict[str, dict[str, int]] = {}
    places: dict[str, Array] = {}
    for plan, codes in parts:
        rows, space = slice(first, first := first + len(codes)), plan.space
        systems[rows], inputs[rows] = plan.about["system"], plan.input
        for code, name in plan.shown_names.items():
            names[rows][slice(*codes.searchsorted([code, code + 1]))] = name
        narrow = codes.astype(np.int32)
        for parameter, field, shift in zip(
            space.parameters, space.fields, space.shifts, strict=True
        ):
            digits, title = (narrow & field) >> shift, f"p_{parameter.name}"
            ids[rows] *= len(parameter.values)
            ids[rows] += digits
            if title not in places:
                values[title], places[title] = {}, np.full(total, -1, np.int16)
            known = values[title]
            own = [known.setdefault(value, len(known)) for value in parameter.values]
            places[title][rows] = np.array(own, np.int16)[digits]
    columns: dict[str, Array | Categories]
    columns = {"name": names, "id": ids, "system": systems, "input": inputs}
    return columns | {title: Categories(places[title], tuple(values[title])) for title in places}
