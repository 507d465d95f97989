"""The manual's examples run. Those that are slow, or need a file or a cluster, at least parse."""

import ast
import json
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
OUTSIDE = r"COLAG_2011|child_directed|--scheduler|^slurm |^compile"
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
            whole = FIRST in match[0] or page == "README.md"
            run_commands(block or indented or "", language == "console", whole)
            continue
        check_names(block)
        if DEFINITION.search(block):
            name = PYTHON_FILE.search(COMMAND.search(text, match.end())[0])[0]
            assert name != FIRST or len(block.splitlines()) <= 30
            Path(name).write_text(block, encoding="utf-8")
        elif can_run(block) and not FRAGMENT.search(block):
            exec(block, names)
    if "--csv mine.tex" in text:
        assert "English & 50.0" in Path("mine.tex").read_text()


def test_the_first_pages_show_their_output():
    assert "```console\n$ sparsechain sweep gw3" in text_of("README.md")
    assert "```console\n$ sparsechain solve clauses.py" in text_of("tutorial.md")


@pytest.mark.parametrize("words", ["solv gw3", "solve gw3 --target 010 --learnr tla", "plot mop"])
def test_a_wrong_example_does_not_parse(words):
    with pytest.raises((AssertionError, click.UsageError)):
        parse(words.split())


def test_the_manual_is_short_and_every_page_can_be_found():
    assert len(MANUAL) <= 18
    assert len(PAGES) == len(MANUAL) + 1, "two pages have one name"
    site = (ROOT / "zensical.toml").read_text(encoding="utf-8")
    for page in (path.relative_to(ROOT / "docs").as_posix() for path in MANUAL):
        assert f"(docs/{page})" in text_of("README.md") and f'"{page}"' in site


def test_the_source_names_only_pages_that_exist():
    sources = [*ROOT.glob("sparsechain/**/*.py"), *ROOT.glob("systems/*.py")]
    text = "".join(path.read_text(encoding="utf-8") for path in sources)
    named = set(re.findall(r"docs/[\w/-]+\.md", text))
    assert named and not [page for page in named if not (ROOT / page).exists()]


def test_every_command_is_listed():
    section = text_of("commands.md").partition("## Finding a command")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"`(\w+)`", section)) == sorted(main.list_commands(None))


def test_every_public_name_is_in_the_python_reference():
    listed = re.findall(r"^::: sparsechain\.(\w+)$", text_of("python.md"), re.MULTILINE)
    assert sorted(listed) == sorted(sparsechain.__all__)


def keys_in(value):
    """Those of a JSON value at any depth, apart from the grammars' digits."""
    if isinstance(value, list):
        return set().union(*map(keys_in, value))
    if isinstance(value, dict):
        return {key for key in value if not key.isdigit()} | keys_in(list(value.values()))
    return set()


@pytest.mark.parametrize(
    "command",
    [
        "solve --exact",
        "solve --noise 0.1 --start 011 --confidence 0.9",
        "sweep --noise 0,0.1 --mixture 010:1,011:1 --start 011 --confidence 0.9 --endings",
        "sweep --corpus counts.csv",
        "sweep --learner tla,variational --rate 0.1 --runs 2",
    ],
)
def test_the_model_defines_every_field(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("counts.csv").write_text("sentence,count\nS V,2\nS V O,1\n")
    rest = "--target 010 --states" if command.startswith("solve") else "--sample 2 --csv"
    result = CliRunner().invoke(main, f"{command} gw3 {rest} table.csv --json --jobs 1")
    assert result.exit_code == 0, result.output
    columns = Path("table.csv").read_text(encoding="utf-8-sig").splitlines()[0].split(",")
    fields = keys_in(json.loads(result.stdout)) | set(columns)
    assert {"target", "success_mean"} <= fields
    assert not undefined(fields)


def undefined(fields):
    rows = re.findall(r"^\|.*", text_of("model.md").partition("## The summary")[2], re.MULTILINE)
    names = re.findall(r"`(\w*[a-z]\w*)`", "".join(rows))
    # In a name such as `p_NAME`, the capitals stand for any text.
    defined = re.compile("|".join(re.sub("[A-Z]+", ".+", name) for name in names))
    return [field for field in fields if not defined.fullmatch(field)]


@pytest.mark.parametrize(
    "command",
    [
        "explain gw3 --target 010",
        "explain gw3",
        "triggers xbar:5",
        "design start gw3",
        "design delay gw3",
        "design input gw3 --target 010",
        "simulate gw3 --target 010 --runs 10",
    ],
)
def test_the_model_defines_the_fields_of_studies(command):
    result = CliRunner().invoke(main, f"{command} --json")
    assert result.exit_code == 0, result.output
    system = sparsechain.load("xbar:5" if "xbar" in command else "gw3")
    data = {*system.sentences, *(each.name for each in system.space.parameters)}
    assert not undefined(keys_in(json.loads(result.stdout)) - data)
