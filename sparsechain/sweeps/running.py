"""A sweep from end to end."""

import logging
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Unpack

from tqdm import tqdm

from sparsechain.definitions import system_file
from sparsechain.definitions.catalog import SystemLike, load
from sparsechain.formats.csv_writer import check_table
from sparsechain.formats.figures import counted
from sparsechain.modelling.model import least_bytes
from sparsechain.modelling.question import Question
from sparsechain.modelling.sources import input_files
from sparsechain.modelling.weighted.question import SweepOptions
from sparsechain.runtime import machine
from sparsechain.runtime.arrays import Integers
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.keywords import checked_keywords
from sparsechain.runtime.saving import PathLike
from sparsechain.runtime.workspace import using_cores
from sparsechain.store.folder import Store
from sparsechain.store.frozen_systems import save_system
from sparsechain.store.plans import Plan
from sparsechain.store.records import Record
from sparsechain.store.run import Run
from sparsechain.store.runs import Runs
from sparsechain.sweeps.dispatch import Dispatcher
from sparsechain.sweeps.executors import Executor, ProcessExecutor, SerialExecutor
from sparsechain.sweeps.scope import Shard, Targets, require_chains, scope_of, target_file
from sparsechain.sweeps.stopping import Stop, holding_signals
from sparsechain.sweeps.work import worker_bytes
from sparsechain.sweeps.worklist import Worklist

# Fewer grammars than this, summed over the targets, are solved before workers could start.
PARALLEL_GRAMMARS = 2**12
log = logging.getLogger(__name__)


class _Progress(tqdm):  # type: ignore[misc]
    # tqdm's own thread would make it unsafe to fork workers.
    monitor_interval = 0


# Its own lock is for processes, and from Python 3.14 starts one more to keep track of it.
_Progress.set_lock(threading.RLock())


@dataclass(frozen=True, repr=False)
class Sweep(Runs):
    """What `sweep` returns: its runs, for the targets that it covered. `str` sums them up.

    It has every attribute and method of `Runs`.

    Attributes
    ----------
    table : pandas.DataFrame
        One row for each run and target: its figures, the question, and the target's names.
    failures : int
        The number of targets that could not be computed. The same sweep tries them again.
    records : list of Record
        One for each run, which is one combination of the options that were given as lists.
    computed : int
        The chains that this sweep solved itself. Targets whose chains are equal share a solve,
        and those that the store had need none.

    Examples
    --------
    >>> swept = sc.sweep("gw3", store="results", jobs=1)
    >>> swept.computed, sc.sweep("gw3", store="results", jobs=1).computed
    (8, 0)
    """

    computed: int = 0

    def _describe_file(self, path: PathLike) -> None:
        """No warning is needed, as the user asked for just these runs and targets."""


@dataclass(frozen=True)
class SweepSettings:
    """Where and how to sweep, all checked. `sweep` describes them."""

    store: Store
    cores: int
    shard: Shard = field(default_factory=Shard)
    scheduler: str | None = None
    jobs: int | None = None
    keep_states: bool = False
    endings: bool = False
    progress: bool = True


@checked_keywords
def sweep(
    system: SystemLike,
    targets: Targets | None = None,
    *,
    sample: int | None = None,
    seed: int | None = None,
    shard: str | tuple[int, int] | None = None,
    store: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    keep_states: bool = False,
    endings: bool = False,
    csv: PathLike | None = None,
    progress: bool = True,
    **options: Unpack[SweepOptions],
) -> Sweep:
    """Analyse every target, those named, or a random sample, reusing what the store has.

    A sweep that was stopped resumes when it is called again. A target that fails is recorded with
    its reason, and the sweep goes on.

    Parameters
    ----------
    system : str, path, DataFrame or System
    targets : grammar, list of grammars or path, optional
        Instead of every legal grammar. Text may have commas between them. A file has one on each
        line, or a column titled `target`, `grammar`, `name` or `id`.
    sample, seed : int, optional
        The number of targets to draw at random, and the seed of the draw (0 by default). The
        seed is also that of any simulated runs.
    shard : str or tuple, optional
        "I/N" or (I, N): do only part I of N, counted from 0.
    store : path, optional
        The folder for the results, instead of the default store.
    jobs : int, optional
        Use at most this many cores.
    scheduler : str, optional
        The address of a Dask cluster to run on.
    keep_states : bool
        Also store the figures of every start, for `Record.states`.
    endings : bool
        Also give the chances of ending at the target, an equivalent, a superset and elsewhere.
    csv : path, optional
        Write the table to this file: CSV, a workbook (.xlsx) or a table for a paper (.tex).
    progress : bool
        Show a progress bar on standard error.
    **options
        See `ask`. A list, such as `learner=["tla", "greedy"]`, makes a run for each of its values.
        A learner with weights is simulated, and also takes `rate`, `runs` (32 by default), `cap`
        and `level`: see `simulate`.

    Returns
    -------
    Sweep
        Its `table` has a row for each run and target, and `failures` counts those that failed.

    Examples
    --------
    >>> table = sc.sweep("gw3", learner=["tla", "greedy"], jobs=1).table
    >>> table.groupby("learner").learnable.sum().to_dict()
    {'greedy': 8, 'tla': 5}
    """
    cores, part, opened = machine.cores(jobs), Shard.of(shard), Store.at(store)
    loaded = load(system, jobs=jobs)
    questions, chosen = scope_of(loaded, targets, sample, seed, options)
    require_chains(options, keep_states=keep_states, endings=endings)
    inputs = input_files(loaded, options)
    if listing := target_file(loaded, targets):
        inputs += (str(listing),)
    if csv is not None:
        check_table(csv, len(questions) * len(chosen) // part.count, inputs)
    sampled = sample is not None and sample < loaded.grammar_count
    settings = SweepSettings(opened, cores, part, scheduler, jobs, keep_states, endings, progress)
    found = run_questions(questions, chosen, chosen if sampled else chosen[:0], settings)
    result = replace(found, inputs=inputs)
    log.info(
        "Finished: %s took %s. The store is %s.",
        counted(sum(len(record.rows) for record in result.records), "result"),
        counted(result.computed, "new solve"),
        opened.path,
    )
    if csv is not None:
        result.write_csv(csv)
    return result


def run_questions(
    questions: list[Question], targets: Integers, sample: Integers, settings: SweepSettings
) -> Sweep:
    """Sweep each question in turn. `sample` is those of the targets that were drawn at random."""
    records, computed, scheduler, shard = [], 0, settings.scheduler, settings.shard
    with holding_signals() as stop, ExitStack() as stack:

        @cache
        def cluster() -> Executor:
            with stop:
                executor = _dask_executor(str(scheduler), questions, settings.jobs)
            return stack.enter_context(closing(executor))

        for question in questions:
            run, system = Run.answering(question.digest, settings.store), question.system
            plan = Plan.of(question, targets, sample)
            with stop:
                worklist = Worklist(
                    question, run, targets, shard, settings.keep_states, settings.endings
                )
            # A sweep that cannot run is refused before its plan is saved.
            if len(worklist.todo):
                run.require_writable()
                if scheduler is None:
                    machine.require_memory(least_bytes(system), f"a target of {system.name}")
                else:
                    cluster()
            if run.is_writable:
                plan.save(run)
                save_system(run.store, plan.about["frozen_system"], system)
            remote = None if scheduler is None else cluster
            _complete(worklist, stop, settings.cores, remote, settings.progress)
            if shard.count > 1:
                plan = replace(plan, targets=worklist.targets, sample=sample[:0])
            record = Record.in_store(run, plan, worklist.rows)
            records.append(replace(record, systems=(partial(system_file.datasets, system),)))
            computed += len(worklist.todo)
    return Sweep(records, (), computed)


def _dask_executor(address: str, questions: list[Question], jobs: int | None) -> Executor:
    try:
        from sparsechain.sweeps.dask_executor import DaskExecutor
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install distributed") from error
    return DaskExecutor(address, questions, jobs)


def _complete(
    worklist: Worklist,
    stop: Stop,
    cores: int,
    cluster: Callable[[], Executor] | None,
    progress: bool,
) -> None:
    if len(worklist.todo):
        with _Progress(
            total=len(worklist.todo),
            desc=worklist.question.learner,
            unit=" solves",
            disable=not progress,
            delay=1,
            smoothing=0.05,
            # A log file gets a line a minute.
            mininterval=0.2 if sys.stderr.isatty() else 60,
        ) as bar:
            dispatcher = Dispatcher(worklist, stop, bar.update)
            try:
                if cluster is None:
                    _work_here(dispatcher, cores)
                else:
                    dispatcher.work(cluster())
            finally:
                worklist.checkpoint(force=True)
    worklist.checkpoints.close()


def _work_here(dispatcher: Dispatcher, cores: int) -> None:
    question = dispatcher.worklist.question
    serial = SerialExecutor(question, dispatcher.stop)
    with using_cores(1):
        # The first solve compiles the kernels for every worker, and shows what one needs.
        dispatcher.work(serial, until=lambda: dispatcher.memory > 0)
        affordable = int(machine.free_memory() // worker_bytes(question, dispatcher.memory))
        if affordable < min(cores, dispatcher.waiting):
            log.info("The job's memory allows %d of its %d cores.", max(1, affordable), cores)
        workers = min(cores, affordable, dispatcher.waiting)
        if workers < 2 or dispatcher.waiting * question.system.grammar_count < PARALLEL_GRAMMARS:
            dispatcher.work(serial)
        else:
            with closing(ProcessExecutor(question, dispatcher.stop, workers)) as executor:
                dispatcher.work(executor)
