"""Running a stored sweep again, from nothing but its store or merged file."""

import logging
import tempfile

from sparsechain.formats.csv_writer import check_table
from sparsechain.modelling.summary import ENDING_COLUMNS
from sparsechain.runtime import machine
from sparsechain.runtime.errors import InputError
from sparsechain.runtime.saving import PathLike
from sparsechain.store.folder import Store
from sparsechain.store.runs import open_runs
from sparsechain.sweeps.running import Sweep, SweepSettings, run_questions

log = logging.getLogger(__name__)


def repeat_runs(
    *sources: PathLike,
    run: str = "",
    store: PathLike | None = None,
    jobs: int | None = None,
    csv: PathLike | None = None,
    progress: bool = True,
) -> Sweep:
    """Compute stored runs again, from the system, input and rule that were kept with them.

    No code of a user's definition or learner is run. Kept starts are not computed again.

    Parameters
    ----------
    *sources, run
        See `open_runs`.
    store : path, optional
        Keep the new results here, and resume from what is here. By default nothing is reused or
        kept.
    jobs, csv, progress
        See `sweep`.

    Returns
    -------
    Sweep

    Examples
    --------
    >>> sc.sweep("gw3", noise=0.1, jobs=1).write_hdf5("gw3.h5")
    >>> repeat_runs("gw3.h5", jobs=1)
    <Sweep of gw3: learner tla, goal language, noise 0.1, input uniform (8 rows)>
    """
    cores, runs = machine.cores(jobs), open_runs(*sources, run=run)
    if not runs.records:
        raise InputError("there is no sweep to repeat: name a merged file, or a sweep's store")
    if csv is not None:
        check_table(csv, sum(len(record.plan.targets) for record in runs.records), runs.inputs)
    questions, repeats = [record.question() for record in runs.records], []
    with tempfile.TemporaryDirectory() as scratch:
        opened = Store.at(scratch if store is None else store)
        for record, question in zip(runs.records, questions, strict=True):
            plan, endings = record.plan, ENDING_COLUMNS[0] in record.rows.solved
            if question.digest != plan.about["digest"]:
                log.info(
                    "Run %s is from sparsechain %s. Its repeat has another name, and may differ.",
                    *(record.name, plan.about["sparsechain_version"]),
                )
            settings = SweepSettings(opened, cores, endings=endings, progress=progress)
            repeats.append(run_questions([question], plan.targets, plan.sample, settings))
    records = [record for each in repeats for record in each.records]
    result = Sweep(records, runs.inputs, sum(each.computed for each in repeats))
    if csv is not None:
        result.write_csv(csv)
    return result
