"""An option means the same in every command, and every example in the help runs."""

import inspect
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import sparsechain as sc
from bench.commands import COMMANDS as TIMED
from bench.commands import WITH_LEARNERS
from sparsechain.cli import main
from sparsechain.cli._main import GROUPS
from sparsechain.cli._options import SHARED, SharedOption, flag_of
from sparsechain.learners.listing import describe_learners
from tests.cli.listing import leaves

COMMANDS = {" ".join(words): command for words, command in leaves()}
# A command's own option under a shared flag. Each is the same idea in another form.
OWN_FORMS = {
    "chain": {"--goal", "--start", "--confidence"},  # of states and steps
    "design delay": {"--sentences"},  # one number
    "generations": {"--sentences", "--start"},  # one number, and a population
    "plot curves": {"--target", "--targets"},  # a list
}
# The table of states, which `export` writes and `chain` reads.
OWN_TWICE = {"--index": {"chain", "export"}}


def options_of(command):
    return [each for each in command.params if isinstance(each, click.Option)]


def test_a_flag_is_declared_once():
    shared, forms, owners = set(map(flag_of, SHARED)), defaultdict(set), defaultdict(set)
    for name, command in COMMANDS.items():
        for option in options_of(command):
            for flag in () if isinstance(option, SharedOption) else option.opts:
                (forms[name].add(flag) if flag in shared else owners[flag].add(name))
    assert forms == OWN_FORMS
    assert {flag: names for flag, names in owners.items() if len(names) > 1} == OWN_TWICE


def test_a_shared_option_keeps_its_type_and_its_help():
    seen = defaultdict(list)
    for command in COMMANDS.values():
        for option in options_of(command):
            if isinstance(option, SharedOption):
                kind = getattr(option.type, "each", option.type).to_info_dict()
                seen[option.opts[0]].append((option.name, option.opts, option.help, kind))
    assert set(seen) == set(map(flag_of, SHARED))
    for flag, uses in seen.items():
        assert len(uses) > 1 and all(use == uses[0] for use in uses), flag


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("solve", "solve"),
        ("sweep", "sweep"),
        ("explain", "explain"),
        ("simulate", "simulate"),
        ("scale", "scale"),
        ("slurm", "slurm_script"),
        ("compare", "compare_learning"),
        ("generations", "generations"),
        ("generations", "simulate_generations"),
        ("mature", "simulate_maturation"),
        ("design start", "best_start"),
        ("design delay", "best_delay"),
        ("design input", "best_input"),
    ],
)
def test_a_default_is_the_python_function_s(name, function):
    wanted = inspect.signature(getattr(sc, function)).parameters
    for option in options_of(COMMANDS[name]):
        pair = option.default, getattr(wanted.get(option.name), "default", None)
        if all(isinstance(default, int | float | str) for default in pair):
            assert option.type(pair[0]) == option.type(pair[1]), option.name


def test_every_option_is_described_within_80_columns():
    for name, command in COMMANDS.items():
        for option in options_of(command):
            assert option.help and (option.is_flag or option.metavar), (name, option.name)
        described, _, examples = (
            CliRunner().invoke(main, f"{name} -h").stdout.partition("\nExample")
        )
        lines = described.splitlines()
        assert max(map(len, lines)) <= 80 and not any(line.endswith(" ") for line in lines)
        assert lines[-1].startswith("  -h, --help")
        assert examples.count(f"  sparsechain {name}") == len(command.examples) > 0


def test_every_command_is_in_one_group():
    listed = " ".join(GROUPS.values()).split()
    assert all(listed.count(name) == 1 for name in main.list_commands(None))


def test_the_benchmark_has_every_command_and_every_new_learner():
    lines = [f"{job.line} " for job in TIMED.values()]
    # `compile` has nothing to do there, as the kernels are compiled beforehand.
    assert {name for name in COMMANDS if not any(x.startswith(f"{name} ") for x in lines)} <= {
        "compile"
    }
    timed = {learner.partition(":")[0] for _, learner, _ in WITH_LEARNERS}
    listed = {learner.partition(":")[0] for learner in describe_learners()}
    assert listed - timed == {"tla", "single-value", "greedy", "random-walk"}  # the memo's


def test_help_loads_no_numerical_library():
    script = (
        "import sys; from sparsechain.cli import main\n"
        "for words in sys.argv[1:]: main([*words.split(), '--help'], standalone_mode=False)\n"
        "sys.exit('numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, "", *COMMANDS], check=True, capture_output=True)


def make_files(words):
    """Those that an example reads."""
    Path("walk.csv").write_text("from,to,probability\nhome,home,0.5\nhome,end,0.5\nend,end,1\n")
    if words[0] == "chain":
        sc.export("gw3", "SVO-V2", "chain.npz", index="states.csv")
    if words[0] == "store" or "--stored" in words:
        for store in {"results", "first", "second"}.intersection(words) or ["results"]:
            swept = sc.sweep("gw3", store=store, keep_states=True, jobs=1)
        if words[1] == "repeat":
            swept.write_hdf5("merged.h5")


# test_compiling.py runs `compile`.
@pytest.mark.parametrize(
    "line", [f"{n} {each}" for n, c in COMMANDS.items() if n != "compile" for each in c.examples]
)
def test_an_example_runs(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")  # starting workers would take most of the time
    make_files(words := shlex.split(line))
    if words[:2] == ["store", "remove"]:
        words[2] = sc.open_runs("results").records[0].name[: len(words[2])]
    result = CliRunner().invoke(main, words)
    assert result.exit_code == 0, result.output
    assert "is ignored" not in result.stderr


@pytest.mark.parametrize(
    "line", ["design start gw3 --confidence 0.9", "design input gw3 --target 010 --noise 0.1"]
)
def test_an_option_that_a_command_cannot_honour_is_refused(line):
    result = CliRunner().invoke(main, line)
    assert result.exit_code == 2 and "No such option" in result.stderr
