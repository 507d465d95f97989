"""Every command beside its Python call, on a small and a large input, and then each learner.

Kernels and systems are compiled beforehand, and no result is stored from one round to the next. The
commands run in this process, so only the last two tables include starting Python.
"""

import shutil
import subprocess
import sys
from functools import partial
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import sparsechain as sc
from bench.commands import COMMANDS, LEARNER_FILE, WITH_LEARNERS
from sparsechain.cli import main
from sparsechain.learners.listing import source_of

SMALL = "gw3"
ROWS = [(name, None, job.large) for name, job in COMMANDS.items()] + WITH_LEARNERS
CASES = [
    pytest.param(name, learner, system, id="-".join(filter(None, [name, learner, system or SMALL])))
    for name, learner, large in ROWS
    for system in ([SMALL, large] if large else [None])
]


def invoke(words):
    result = CliRunner().invoke(main, words)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def warmed():
    """The rows that have run, and so have loaded their kernels."""
    return set()


@pytest.mark.parametrize("entrant", ["Python", "command"])
@pytest.mark.parametrize(("name", "learner", "system"), CASES)
def test_command(race, cache, warmed, tmp_path, monkeypatch, name, learner, system, entrant):
    monkeypatch.setenv("SPARSECHAIN_CACHE", str(cache))
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")  # one core, as not every command has --jobs
    monkeypatch.chdir(tmp_path)
    (tmp_path / LEARNER_FILE).write_text(source_of("tla"))
    loaded, job = sc.load(system or SMALL), COMMANDS[name]
    case = SimpleNamespace(
        system=system,
        target=loaded.space.text(int(loaded.grammars[loaded.grammar_count // 3])),
        parameter=loaded.space.parameters[0].name,
        size=max(8, len(loaded.space)),
        options={"learner": learner} if learner else {},
    )
    kept = cache.with_name(f"swept-{loaded.digest}")
    if name.startswith("store"):
        case.run = sc.sweep(system, store=kept, progress=False).records[0].name
    if name == "chain":
        sc.export(system, case.target, "chain.npz", index="states.csv")
    words = job.line.format(**vars(case)).split() + ["--learner", learner] * bool(learner)
    call = partial(job.call, case) if entrant == "Python" else partial(invoke, words)

    def afresh():
        for store in ("new", "again", *cache.glob("**/format-*")):
            shutil.rmtree(store, ignore_errors=True)
        if name.startswith("store"):
            shutil.copytree(kept, "new")
        call()

    if (row := " ".join(filter(None, [name, learner, system]))) not in warmed:
        warmed.add(row)
        afresh()
    race("learners" if learner else "commands", row, entrant, afresh, 3 if system == SMALL else 1)


@pytest.mark.parametrize("line", ["--help", "solve gw3 --target SVO-V2", "sweep gw3"])
def test_from_a_shell(race, cache, monkeypatch, line):
    monkeypatch.setenv("SPARSECHAIN_CACHE", str(cache))
    command = [sys.executable, "-m", "sparsechain", *line.split()]
    run = partial(subprocess.run, command, check=True, capture_output=True)
    race("from a shell, with the result stored", line, "command", run, rounds=3)


@pytest.mark.parametrize("line", ["solve colag --target English", "sweep colag", "compile"])
def test_first_run(race, tmp_path, monkeypatch, line):
    monkeypatch.setenv("SPARSECHAIN_CACHE", str(tmp_path))
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    command = [sys.executable, "-m", "sparsechain", *line.split()]
    run = partial(subprocess.run, command, check=True, capture_output=True)
    race("from a shell, with an empty cache", line, "command", run)
