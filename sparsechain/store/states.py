"""The figures of every start, which are stored once for targets whose chains are equal."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparsechain.grammars.space import Space
from sparsechain.runtime.arrays import Array, Integers
from sparsechain.store import files
from sparsechain.store.rows import Table
from sparsechain.store.run import Run


def save_states(path: Path, states: Mapping[str, Array]) -> None:
    files.save(path, states, columns=list(states))


def read_states(file: Any) -> Table:
    return files.arrays_of(file, list(file.attrs["columns"]))


class Home(NamedTuple):
    """The file of a target's starts. Those of a mirror image are there in another order."""

    path: Path
    mirror: tuple[Integers, int, int] | None = None  # the legal grammars, the origin, its image

    def states(self, space: Space) -> Table | None:
        states = files.load(self.path, read_states)
        if states is None or self.mirror is None:
            return states
        from sparsechain.store.mirrors import mirrored

        order = np.searchsorted(self.mirror[0], mirrored(space, *self.mirror))
        return {name: column[order] for name, column in states.items()}


def save_copies(run: Run, copies: Table, grammars: Integers) -> None:
    """Record that `targets` share the starts of `leaders`, mirrored from `origins` to `images`."""
    name = hashlib.sha256(np.concatenate(list(copies.values())).data).hexdigest()
    path = run.folder / f"copies-{name[:16]}.h5"
    if len(copies["targets"]) and not files.is_sound(path, run.repair):
        files.save(path, copies | {"grammars": grammars})


def homes_of(run: Run, space: Space) -> dict[str, Home]:
    """For each target whose starts a sweep has kept, by its digits."""
    pattern = run.lasting_part("*", "states")
    own = {path.name.partition("-")[0]: Home(path) for path in pattern.parent.glob(pattern.name)}
    homes = {}
    for path in run.folder.glob("copies-*.h5"):
        if copies := files.load(path, files.arrays_of, run.repair):
            targets, leaders = (space.texts(copies[n]).astype(str) for n in ("targets", "leaders"))
            for row in np.flatnonzero(np.isin(leaders, list(own))):
                mirror = copies["grammars"], copies["origins"][row], copies["images"][row]
                homes[str(targets[row])] = Home(own[leaders[row]].path, mirror=mirror)
    return homes | own


def swept_states(run: Run, space: Space, code: int) -> Table | None:
    """A target's starts, if a sweep has kept them."""
    home = homes_of(run, space).get(space.text(code))
    return None if home is None else home.states(space)
