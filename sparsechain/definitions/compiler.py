"""From a definition file to a system: its forms are explored, in parallel when that pays."""

import logging
import math
import os
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from sparsechain.definitions.checks import CompileCost, disagreement, estimate_cost
from sparsechain.definitions.definition import Definition
from sparsechain.definitions.legality import Legality, excluded_patterns
from sparsechain.definitions.reader import Request
from sparsechain.definitions.rows import CompiledForms, describe_form, explore, explore_share
from sparsechain.definitions.sources import ProcessState
from sparsechain.grammars.space import Pattern
from sparsechain.grammars.system import System
from sparsechain.runtime.errors import ComputeError, InputError
from sparsechain.runtime.machine import cores, require_memory
from sparsechain.runtime.processes import in_processes

log = logging.getLogger(__name__)
MAX_CALLS = 2e9
# About what it costs to start workers, and so the least work worth sending to one.
SHARE_SECONDS = 3.0
CHECKED_GRAMMARS = 24


def compile_definition(request: Request, jobs: int | None) -> System:
    """Run a definition on every grammar, and check the result against some plain calls."""
    with request.run() as definition:
        excluded = excluded_patterns(definition)
        legality = Legality(definition, excluded)
        cost = estimate_cost(definition, legality)
        _announce(request.name, cost, len(definition.forms))
        small = cost.seconds < SHARE_SECONDS
        parts = [explore(definition, legality, definition.forms)] if small else []
    parts = parts or _explore_in_shares(request, definition, excluded, cost, jobs)
    system = _assemble(request.name, definition, parts, excluded)

    code: dict[str, str] = {}
    with request.run() as fresh:
        for read in (definition.code, *(part.code for part in parts), fresh.code):
            for path, text in read.items():
                if code.setdefault(path, text) != text:
                    raise ComputeError(f"{path} changed while {request.name} compiled: run again")
        if message := disagreement(system, fresh, CHECKED_GRAMMARS):
            raise InputError(message)
    folder = f"{definition.path.parent}{os.sep}"
    by_name = {Path(path.removeprefix(folder)).as_posix(): text for path, text in code.items()}
    return replace(system, code=by_name, files=tuple(code))


def _announce(name: str, cost: CompileCost, forms: int) -> None:
    advice = "read each parameter late, and only for the forms that it affects"
    cause = "every call reads every parameter, so " * cost.reads_everything
    size = f"{cause}{forms:,} forms take about {float(f'{cost.calls:.2g}'):,.0f} calls"
    if cost.calls > MAX_CALLS:
        raise InputError(f"{name}: {size}, and the limit is {MAX_CALLS:,.0f}: {advice}")
    if cost.reads_everything and cost.calls > 1e4:
        log.warning("Compiling %s: %s (%.0f s of one core); %s.", name, size, cost.seconds, advice)
    elif cost.seconds >= SHARE_SECONDS:
        log.info("Compiling %s: %s (%.0f s of one core).", name, size, cost.seconds)


def _explore_in_shares(
    request: Request,
    definition: Definition,
    excluded: Sequence[Pattern],
    cost: CompileCost,
    jobs: int | None,
) -> list[CompiledForms]:
    from tqdm import tqdm

    forms = list(enumerate(map(describe_form, definition.forms)))
    workers = min(cores(jobs), len(forms))
    count = min(len(forms), workers * min(50, math.ceil(cost.seconds / SHARE_SECONDS / workers)))
    # Neighbouring forms tend to cost alike, so dealing them out in turn evens the shares.
    calls = (
        partial(explore_share, request, ProcessState(), excluded, forms[first::count])
        for first in range(count)
    )
    shares = in_processes(workers, calls)
    try:
        return list(tqdm(shares, "Compiling", count, leave=False, unit="part", disable=None))
    except BrokenExecutor:
        raise ComputeError(
            f"a worker died while compiling {request.name}, perhaps for lack of memory: "
            "try fewer --jobs"
        ) from None


def _assemble(
    name: str, definition: Definition, parts: list[CompiledForms], excluded: Sequence[Pattern]
) -> System:
    require_memory(64 * sum(len(part.labels) for part in parts), f"compiling {name}")
    offsets = np.cumsum([0, *(len(part.sentences) for part in parts[:-1])])
    labels = np.concatenate([part.labels + at for part, at in zip(parts, offsets, strict=True)])
    patterns = np.concatenate([part.patterns for part in parts])
    frequencies = np.concatenate([part.frequencies for part in parts])
    if definition.frequency:
        # Sums must not depend on how the forms were shared out, or the digest would.
        order = np.argsort(frequencies[labels])
        labels, patterns = labels[order], patterns[order]
    return System.from_rows(
        name,
        definition.space,
        [sentence for part in parts for sentence in part.sentences],
        labels,
        (patterns >> 32).astype(np.uint32),
        patterns.astype(np.uint32),
        frequencies[labels] if definition.frequency else None,
        excluded,
        definition.names,
    )
