"""One run as a user has it: its question, its rows, and the system and starts kept with it."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from sparsechain.definitions.catalog import SystemLike, describe_builtins, load
from sparsechain.definitions.system_file import from_datasets
from sparsechain.grammars.targets import GrammarLike, find_setting
from sparsechain.modelling.question import Question
from sparsechain.runtime.arrays import Integers
from sparsechain.runtime.errors import InputError
from sparsechain.store import files
from sparsechain.store.folder import Store
from sparsechain.store.frozen_systems import read_frozen
from sparsechain.store.overview import overview, title
from sparsechain.store.plans import Plan
from sparsechain.store.questions import question_of
from sparsechain.store.rows import Rows, Table
from sparsechain.store.run import NAME_LENGTH, Run
from sparsechain.store.states import homes_of

log = logging.getLogger(__name__)
# Reads some arrays when they are needed. It gives None if their file is gone or damaged.
Reader = Callable[[], Table | None]


@dataclass(frozen=True, repr=False)
class Record:
    """One run: the answers to one question. `str` sums it up.

    Attributes
    ----------
    name : str
        A digest of the question, as `sparsechain store list` shows it.
    missing : ndarray
        The codes of the planned targets that have no result yet, with those that failed.
    plan : Plan
        What was asked: its `options`, its `targets`, and the system's `space` and `names`.
    rows : Rows
        The figures, as a dict of arrays for the `solved` targets and one for the `unsolved`.
    """

    plan: Plan
    rows: Rows
    homes: Mapping[str, Reader]  # of the starts that were kept, by the target's digits
    systems: tuple[Reader, ...] = ()  # any of which may give the run's frozen system

    @classmethod
    def in_store(cls, run: Run, plan: Plan, rows: Rows) -> "Record":
        homes = homes_of(run, plan.space)
        readers = {target: partial(home.states, plan.space) for target, home in homes.items()}
        frozen = partial(read_frozen, run.store, plan.about.get("frozen_system", "none"))
        return cls(plan, rows, readers, (frozen,))

    @classmethod
    def join(cls, records: list["Record"]) -> "Record":
        """One run from its parts in several stores or files."""
        if len(records) == 1:
            return records[0]
        homes = {target: home for record in records for target, home in record.homes.items()}
        plan = Plan.join([record.plan for record in records])
        # The system that has the latest names comes first.
        keeping = sorted(records, key=lambda record: record.plan.about is not plan.about)
        systems = tuple(read for record in keeping for read in record.systems)
        return cls(plan, Rows.join(record.rows for record in records), homes, systems)

    def frozen(self) -> Table | None:
        """The datasets of the run's system, if it was kept."""
        return next(filter(None, (read() for read in self.systems)), None)

    def question(self, system: SystemLike | None = None) -> Question:
        """The run's question, from the system, the input and the rule that were kept with it.

        Parameters
        ----------
        system : str, path, DataFrame or System, optional
            For a run that was kept without its system. A built-in need not be given.

        Returns
        -------
        Question

        Examples
        --------
        >>> _ = sc.sweep("gw3", noise=0.1, store="results", jobs=1)
        >>> sc.open_runs("results").records[0].question()
        <Question on gw3: learner tla, goal language, noise 0.1>
        """
        name = self.plan.about["system"]
        if frozen := self.frozen():
            system = from_datasets(frozen, f"the system of run {self.name}")
        elif system is None and name.partition(":")[0] in describe_builtins():
            system = name
        if system is None or (loaded := load(system)).digest != self.plan.about["system_digest"]:
            raise InputError(
                f"run {self.name} was kept without its system: sweep {name} again, as it was then, "
                "with the same options"
            )
        return question_of(self.plan, loaded)

    @property
    def name(self) -> str:
        return str(self.plan.about["digest"][:NAME_LENGTH])

    @property
    def missing(self) -> Integers:
        return self.plan.targets[~np.isin(self.plan.targets, self.rows.settled)]

    def states(self, target: GrammarLike) -> Table:
        """The figures of every start, for a target that was swept with `keep_states`.

        Parameters
        ----------
        target : str, int or mapping
            Digits, a name, a number, or each parameter's value.

        Returns
        -------
        dict of ndarray
            The figures of `Result.states`, in the order of the legal grammars.

        Examples
        --------
        >>> record = sc.sweep("gw3", keep_states=True, jobs=1).records[0]
        >>> float(record.states("SVO-V2")["success"].min())
        0.0
        """
        space = self.plan.space
        digits = space.text(find_setting(space, self.plan.names, target))
        if digits in self.homes and (states := self.homes[digits]()):
            return states
        raise InputError(f"the starts of {target} are not kept: sweep it with --keep-states")

    def __repr__(self) -> str:
        return f"<Record {self.name} of {title(self.plan)} ({len(self.rows):,} rows)>"

    def __str__(self) -> str:
        return overview(self.plan, self.rows)


def stored_records(store: Store, prefix: str) -> Iterator[Record]:
    """The runs whose names begin so."""
    for folder in sorted(store.root.glob("runs/*/")):
        if not folder.name.startswith(prefix):
            continue
        run = Run(store, folder.name)
        plans = [plan for path in folder.glob("plan-*.h5") if (plan := files.load(path, Plan.read))]
        if plans:
            yield Record.in_store(run, Plan.join(plans), Rows.join(run.batches().values()))
        elif any(folder.glob("rows-*.h5")):
            log.warning("Run %s has no sound plan: run its sweep again to restore it.", run.name)
