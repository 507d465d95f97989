"""What holds for every command: inputs survive, text stays text, and leaving is quiet."""

import csv
import logging
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from unittest import mock

import click
import pytest
from bs4 import BeautifulSoup
from click.testing import CliRunner

import sparsechain as sc
from sparsechain.cli import main
from sparsechain.studies.exact.display import matrices_latex
from tests.awkward import SHOWN, awkward_system
from tests.cli.listing import leaves
from tests.conftest import ROOT

CASES = ROOT / "tests/cases"
WRITERS = [
    "solve --target 010 --states",
    "sweep --csv",
    "curve --target 010 --csv",
    "mature --target 010 --stage all:5 --csv",
    "export --target 010 -o chain.npz --index",
    "report --target 010 -o",
    "report -o",
    "plot curves --target 010 -o",
    "plot states --target 010 -o",
    "plot distance --target 010 -o",
    "plot map -o",
    "plot targets -o",
    "generations --parents 010 --sentences 5 --csv",
    "generations --parents 010 --sentences 5 --plot",
]
AWKWARD = """
from sparsechain import option
size = option("size", 2)
parameters = {f"=p{n}$^$\\x1b[2J": ("a\\x1b[2J", "b") for n in range(size)}
names = {"=N$^$\\x1b[2J": "0" * size}
forms = range(size)
def sentences(p, form):
    yield f"=s{form}\\x1b[2J {p[list(parameters)[form]]}"
"""


def run(*words):
    return CliRunner().invoke(main, list(words), color=True)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CASES / "gw3.tsv", "table.tsv")
    rows = "".join(f"{sentence}\t1\n" for sentence in sc.load("table.tsv").sentences)
    (tmp_path / "counts.tsv").write_text(f"sentence\tweight\n{rows}")


@pytest.mark.parametrize(
    ("words", "source"),
    [
        (words, source)
        for words in WRITERS
        for source in ("system", "weights", "corpus")
        if not (source == "corpus" and words.startswith("generations"))
    ],
)
def test_no_command_overwrites_its_input(words, source):
    file, option = "counts.tsv", [f"--{source}", "counts.tsv"]
    if source == "system":
        file, option = "table.tsv", []
    os.symlink(file, "link.png")
    result = run(*words.split(), "link.png", "table.tsv", *option)
    assert result.exit_code == 2 and "is an input of this run" in result.output


@pytest.mark.parametrize("file", ["folder/table.tsv", "counts.tsv"])
def test_no_result_overwrites_its_input(file):
    os.mkdir("folder")
    os.rename("table.tsv", "folder/table.tsv")
    system, weights = sc.load("folder/table.tsv"), {"weights": "counts.tsv"}
    for write in [
        sc.solve(system, "010", corpus="counts.tsv").write_states,
        sc.sweep(system, corpus="counts.tsv").write_csv,
        sc.curve(system, "010", **weights).write_csv,
        sc.mature(system, "010", "all:5", **weights).write_csv,
        sc.generations(system, "010", 5, generations=1, **weights).write_csv,
    ]:
        with pytest.raises(sc.InputError, match="is an input of this run"):
            write(file)


@pytest.mark.parametrize(
    "words",
    [
        "generations --parents 00 --sentences 5 --csv out.csv --plot out.svg",
        "generations --parents 00 --sentences 5 --parameters --plot out.svg",
        "mature --target 00 --stage all:5 --csv out.csv --simulate 10",
        "scale --sizes 2,3 --timed 0 --csv out.csv --plot out.svg",
        "info --no-estimate --marks out.csv",
    ],
)
def test_awkward_text_stays_text(tmp_path, words):
    (tmp_path / "$^$\x1b[2J.py").write_text(AWKWARD)
    result = run(*words.split(), "$^$\x1b[2J.py")
    assert result.exit_code == 0 and "\x1b" not in result.output and "\\x1b" in result.output
    for table in tmp_path.glob("out.csv"):
        rows = csv.reader(
            table.read_text().splitlines(), delimiter="\t" if "info" in words else ","
        )
        assert not [cell for row in rows for cell in row if cell.startswith("=")]
    for picture in tmp_path.glob("out.svg"):
        assert "\x1b" not in picture.read_text()


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("words", ["languages", "slurm --store results --targets 00"])
def test_data_is_unchanged_but_on_a_terminal(tmp_path, words, terminal, capsys, monkeypatch):
    (tmp_path / "\x1b[2J.py").write_text(AWKWARD)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
    main([*words.split(), "\x1b[2J.py"], standalone_mode=False)
    printed = capsys.readouterr().out
    assert ("\x1b[2J" in printed, "\\x1b[2J" in printed) == (not terminal, terminal)


def test_latex_has_no_control_character_or_bare_quote():
    latex = matrices_latex(sc.exact_chain(awkward_system(), "010"), True)
    assert r"\texttt{\char34}q\texttt{\char34}" in latex and r"\textbackslash{}x1b[2J" in latex
    assert "\x1b" not in latex and '"' not in latex


def test_an_impure_curve_is_of_first_reaching():
    words = "curve", "gw3", "--target", "010", "--sentences", "5"
    assert "Chance of being in the goal" in run(*words).stdout
    assert "Chance of first reaching the goal" in run(*words, "--noise", "0.1").stdout


def test_further_results_show_as_tables_in_jupyter():
    system = awkward_system()
    for result, expected in [
        (sc.explain(system, "010"), "0.633333"),
        (sc.mature(system, "010", "all:5"), "0.633333"),
        (sc.generations(system, "010", 5, generations=2), SHOWN),
        (sc.scale("smooth", [4], timed=0), "learning_median"),
        (sc.solve_chain([[0.75, 0.25], [0, 1]], [1]), "3.4641"),
        (sc.estimate_sweep(system), "worker_bytes"),
    ]:
        page = BeautifulSoup(result._repr_html_(), "html.parser")
        assert page.table and expected in page.text and not page("b")


@pytest.mark.parametrize(
    ("cause", "status", "message"),
    [(MemoryError, 1, "out of memory"), (KeyboardInterrupt, 130, "Interrupted")],
)
def test_leaving_gives_one_line(monkeypatch, cause, status, message):
    def fail(*_, **__):
        raise cause

    monkeypatch.setattr("sparsechain.definitions.catalog._load_named", fail)
    result = run("solve", "gw3", "--target", "010")
    assert result.exit_code == status and message in result.stderr
    assert result.stderr.count("\n") == 1


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    command = sys.executable, "-m", "sparsechain", "languages", "gw3"
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


def test_every_command_refuses_a_repeat_that_it_would_drop():
    tried = 0
    for words, command in leaves():
        for option in command.params:
            if isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                result = run(*words, option.opts[0], "1", option.opts[-1], "2")
                assert result.exit_code == 2 and "is given 2 times" in result.stderr, words
                tried += 1
    assert tried > 100
    assert "2 times" in run("simulate", "gw3", "--compare", "--no-compare").stderr


def test_a_value_that_looks_like_an_option_is_no_repeat():
    assert run("solve", "gw3", "--target=010", "--states", "--target", "--json").exit_code == 0


def test_help_has_every_command_and_its_whole_summary():
    for words, command in leaves():
        listing = " ".join(run(*words[:-1], "-h").stdout.split())
        assert f"{words[-1]} {command.help.splitlines()[0]}" in listing
        assert "--verbose" in run(*words, "-h").stdout


@pytest.mark.parametrize("words", ["systems", "systems --verbose", "--verbose systems"])
def test_verbose_shows_debug_messages(monkeypatch, words):
    log = logging.getLogger("sparsechain.solvers")
    command = main.get_command(None, "systems")
    monkeypatch.setattr(command, "callback", lambda as_json: log.debug("route"))
    assert run(*words.split()).stderr == "route\n" * ("--verbose" in words)


INTERRUPTED_IMPORT = """
import runpy, signal, sys, time
module, how = sys.argv[1:]
signal.signal(signal.SIGINT, signal.default_int_handler)
class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)
class Finder:
    def find_spec(self, name, *_):
        if name == module and how == "ignored":
            Finalised()
            time.sleep(2)
        elif name == module:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if how == "plain":
                    raise
            raise ImportError("the extension failed to load")
sys.meta_path.insert(0, Finder())
sys.argv[1:] = "solve gw3 --target 010".split()
runpy.run_module("sparsechain", run_name="__main__")
"""


@pytest.mark.parametrize(
    "where", ["click plain", "sparsechain.cli.solve plain", "numpy replaced", "numpy ignored"]
)
def test_an_early_interrupt_gives_one_line(where):
    command = sys.executable, "-c", INTERRUPTED_IMPORT, *where.split()
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (130, "Interrupted.\n")


@pytest.mark.parametrize(
    "words",
    [
        "solve --target 010",
        "explain --target 010",
        "report --target 010 -o out.html",
        "export --target 010 -o out.dot",
        "plot distance --target 010 -o out.svg",
    ],
)
def test_a_lone_surrogate_is_spelled_out(words):
    """A file's name has one for each byte that is not UTF-8."""
    system = replace(sc.load("table.tsv"), name="\udcff.tsv")
    with mock.patch("sparsechain.definitions.catalog._load_named", return_value=system):
        result = run(*words.split(), "table.tsv")
    assert result.exit_code == 0
    assert "-o" in words or "\\udcff.tsv" in result.stdout


def test_a_result_with_a_lone_surrogate_can_be_printed():
    result = sc.solve(replace(sc.load("gw3"), name="\udcff"), "010")
    assert all("\\udcff" in text for text in (str(result), repr(result), repr(result.question)))


def test_text_that_cannot_be_encoded_gives_one_line():
    system = sc.load("table.tsv")
    system = replace(system, sentences=("\ud800", *system.sentences[1:]))
    with mock.patch("sparsechain.definitions.catalog._load_named", return_value=system):
        result = run("languages", "table.tsv")
    assert result.exit_code == 2 and "\\ud800" in result.stderr


def test_a_narrow_terminal_encoding_gets_escapes():
    shutil.copy("table.tsv", "语.tsv")
    result = CliRunner(charset="cp1252").invoke(main, ["solve", "语.tsv", "--target", "010"])
    assert result.exit_code == 0 and "\\u8bed.tsv" in result.stdout
