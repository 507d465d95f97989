"""The manual's examples run. Those that are slow, or need a file or a cluster, at least parse."""

import ast
import re
import shlex
from importlib import import_module
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import sparsechain
from sparsechain.cli import main
from tests.conftest import ROOT

MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = {path.name: path for path in [ROOT / "README.md", *MANUAL]}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```|^    (sparsechain [^\n]*)", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^(?:\$ )?(?:scripts/run )?sparsechain (.*)", re.MULTILINE)
OUTSIDE = r"COLAG_2011|child_directed|--scheduler|^slurm "
SLOW = r"\bcolag\b|:(1[5-9]|2\d)\b|^sweep xbar:1\d(?!.*--sample)|^store status|^scale |scale\("
NOT_RUN = re.compile(f"{OUTSIDE}|{SLOW}")
PYTHON_FILE = re.compile(r"\w+\.py\b")
# A whole definition file, which is saved under the name that the next command gives it.
DEFINITION = re.compile(r"^parameters = .*^def sentences\(", re.DOTALL | re.MULTILINE)
# A piece of a definition file, which cannot run alone.
FRAGMENT = re.compile(r"\boption\(|^if .*\bp\.", re.MULTILINE)
# The tutorial's first definition. Commands on it are shown with all that they print.
FIRST = "clauses.py"
# The last digits of an error bound depend on the processor.
BOUND = re.compile(r"at most \d\.\de-\d\d")
FILES = {
    "languages.csv": "grammar,sentence\n0,a\n1,b\n",
    "weights.csv": "sentence,weight\na,1\nb,2\n",
    "corpus.txt": "a\t1\t3\nb\t2\t4\n",
}


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def words_of(line):
    """Without a comment, a redirection, or the brackets around optional words."""
    return shlex.split(re.sub(r" [>&|].*|[][]", "", line), comments=True)


def parse(words):
    command, context = main, None
    while isinstance(command, click.Group):
        context = click.Context(command, context)
        name, *words = words
        command = command.get_command(context, name)
        assert command, f"there is no command {name}"
    command.make_context(name, words, context)


def check_names(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom):
            assert all(hasattr(import_module(node.module), each.name) for each in node.names)
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("sc", "sparsechain"):
            assert hasattr(sparsechain, node.attr)


def can_run(code):
    return not NOT_RUN.search(code) and all(map(Path.exists, map(Path, PYTHON_FILE.findall(code))))


def run_commands(block, printed, whole):
    """A console block shows all that its command prints, or else some of the lines."""
    for line in COMMAND.findall(block):
        parse(words := words_of(line))
        if not can_run(" ".join(words)):
            continue
        result = CliRunner().invoke(main, words)
        assert result.exit_code == 0, f"{line}\n{result.output}"
        if printed:
            shown = block.partition(f"{line}\n")[2].partition("$ sparsechain")[0]
            shown, found = (BOUND.sub("", each).splitlines() for each in (shown, result.stdout))
            assert shown == (
                found if whole else [each for each in found if each in shown][-len(shown) :]
            )


@pytest.mark.parametrize("page", PAGES)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs/images").mkdir(parents=True)
    for name, content in FILES.items():
        (tmp_path / name).write_text(content)
    text, names = text_of(page).replace("\\\n", ""), {}
    for match in BLOCK.finditer(text):
        language, block, indented = match.groups()
        if language != "python":
            run_commands(block or indented or "", language == "console", FIRST in match[0])
            continue
        check_names(block)
        if DEFINITION.search(block):
            name = PYTHON_FILE.search(COMMAND.search(text, match.end())[0])[0]
            assert name != FIRST or len(block.splitlines()) <= 30
            Path(name).write_text(block, encoding="utf-8")
        elif can_run(block) and not FRAGMENT.search(block):
            exec(block, names)


def test_the_tutorial_shows_its_output():
    assert "```console\n$ sparsechain solve clauses.py" in text_of("tutorial.md")


@pytest.mark.parametrize("words", ["solv gw3", "solve gw3 --target 010 --learnr tla", "plot mop"])
def test_a_wrong_example_does_not_parse(words):
    with pytest.raises((AssertionError, click.UsageError)):
        parse(words.split())


def test_every_command_and_function_is_listed():
    listed = re.findall(r"^\| `(\w+)` \|", text_of("commands.md"), re.MULTILINE)
    assert sorted(filter(str.islower, listed)) == main.list_commands(None)
    functions = {name for name in sparsechain.__all__ if name.islower()} - {"ask", "option"}
    assert functions <= set(re.findall(r"`(\w+)", text_of("python.md")))
