"""A loaded system is never out of date, and the cache is used and survives damage."""

import importlib
import logging
import os
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest

from sparsechain import load, tables
from sparsechain.definitions import catalog, compiler, system_cache
from sparsechain.runtime.imports import dependencies

# Each source matters to one grammar in a million, so no sample of grammars can reveal an edit.
DEFINITION = """
import os
from pathlib import Path
from lexicon.words import WORD

parameters = [f"p{n}" for n in range(20)]
forms = range(20)
names = {"first": "0" * 20}
def frequency(form): return form + 0.5
def legal(p): return not p.p0 or p.p1
def sentences(p, form):
    if not all(p[name] for name in parameters):
        return "common"
    listed = " ".join(os.listdir(Path(__file__).with_name("folder")))
    return [WORD, Path("data.txt").read_text(), listed or "nothing", "own-old", *more()]
def more(): return []
"""


@pytest.fixture
def definition(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "folder").mkdir()
    (tmp_path / "lexicon").mkdir()
    (tmp_path / "lexicon" / "words.py").write_text("WORD = 'module-old'")
    (tmp_path / "data.txt").write_text("data-old")
    (tmp_path / "mine.py").write_text(DEFINITION)
    return tmp_path / "mine.py"


def edit(path):
    """Keep the size and the time, which is all that Python's bytecode cache looks at."""
    before = path.stat()
    path.write_text(path.read_text().replace("-old", "-new"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_definition_is_never_cached(definition, empty_cache, monkeypatch, caplog):
    monkeypatch.setattr(catalog, "SLOW_SECONDS", 0)
    with caplog.at_level(logging.INFO, "sparsechain"):
        load(definition)
    assert not list(empty_cache.rglob("*.h5"))
    assert f"sparsechain freeze {definition}" in caplog.text


@pytest.mark.parametrize("in_workers", [False, True])
@pytest.mark.parametrize(
    ("file", "word"), [("mine.py", "own"), ("lexicon/words.py", "module"), ("data.txt", "data")]
)
def test_an_edit_is_noticed(definition, monkeypatch, file, word, in_workers):
    if in_workers:
        monkeypatch.setattr(compiler, "SHARE_SECONDS", 1e-9)
    assert f"{word}-old" in load(definition).sentences
    edit(definition.parent / file)
    assert f"{word}-new" in load(definition).sentences


def test_an_edit_is_noticed_in_a_module_that_the_caller_imported(definition, monkeypatch):
    monkeypatch.syspath_prepend(definition.parent)
    words = importlib.import_module("lexicon.words")
    load(definition)
    edit(definition.parent / "lexicon" / "words.py")
    assert "module-new" in load(definition).sentences
    assert sys.modules.pop("lexicon.words") is words
    del sys.modules["lexicon"]


def test_a_definition_may_change_folder(definition, monkeypatch, tmp_path_factory):
    definition.write_text(DEFINITION + "os.chdir(Path(__file__).parent)")
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    monkeypatch.chdir(elsewhere)
    load(os.path.relpath(definition))
    assert elsewhere.samefile(".")
    edit(definition.with_name("data.txt"))
    assert "data-new" in load(definition).sentences


def test_a_new_file_in_a_listed_folder_is_noticed(definition):
    load(definition)
    (definition.parent / "folder" / "added").touch()
    assert "added" in load(definition).sentences


def extend(definition, text):
    definition.write_text(DEFINITION + text)


def test_a_file_read_in_a_thread_is_noticed(definition):
    extend(
        definition,
        "from concurrent.futures import ThreadPoolExecutor\n"
        "with ThreadPoolExecutor() as pool: word = pool.submit(Path('t').read_text).result()\n"
        "def more(): return [word]",
    )
    for word in ("first", "second"):
        definition.with_name("t").write_text(word)
        assert word in load(definition).sentences


def test_a_database_is_noticed_before_its_own_file_changes(definition):
    extend(
        definition,
        "import sqlite3\nbase = sqlite3.connect('words.db')\n"
        "words = [word for word, in base.execute('select word from words')]\nbase.close()\n"
        "def more(): return words",
    )
    with closing(sqlite3.connect("words.db", isolation_level=None)) as base:
        base.executescript("pragma journal_mode = wal; create table words (word)")
        for word in ("first", "second"):
            base.execute("insert into words values (?)", [word])
            assert word in load(definition).sentences


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_environment_is_noticed_by_modules_and_by_reused_workers(definition, monkeypatch, jobs):
    monkeypatch.setattr(compiler, "SHARE_SECONDS", 1e-9)
    definition.with_name("chosen.py").write_text("import os\nWORD = os.getenv('WORD', 'unset')")
    extend(definition, "import chosen\ndef more(): return [chosen.WORD]")
    for word in ("first", "second"):
        monkeypatch.setenv("WORD", word)
        assert word in load(definition, jobs=jobs).sentences
    monkeypatch.delenv("WORD")
    assert "unset" in load(definition, jobs=jobs).sentences


def test_a_module_loaded_by_its_path_is_noticed(definition, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    definition.with_name("other.py").write_text("WORD = 'other-old'")
    extend(
        definition,
        "import importlib.util as util\nspec = util.spec_from_file_location('other', 'other.py')\n"
        "spec.loader.exec_module(other := util.module_from_spec(spec))\n"
        "def more(): return [other.WORD]",
    )
    load(definition)
    edit(definition.with_name("other.py"))
    assert "other-new" in load(definition).sentences


def test_a_definition_that_another_loads_is_noticed_and_is_an_input(definition):
    base = definition.with_name("base.py")
    base.write_text("parameters, forms = ['a'], [1]\ndef sentences(p, form): return 'base-old'")
    extend(
        definition,
        "import sparsechain\nbase = sparsechain.load('base.py')\ndef more(): return base.sentences",
    )
    load(definition)
    edit(base)
    system = load(definition)
    assert "base-new" in system.sentences
    assert set(system.files) == {str(definition), str(base), str(base.parent / "lexicon/words.py")}


def test_a_builtin_is_compiled_once_unless_asked(monkeypatch):
    first = load("xbar:5")
    monkeypatch.setattr(compiler, "explore", None)
    second = load("xbar:size=5")
    assert second.name == "xbar:size=5"
    for part in ("digest", "space", "names", "code", "files"):
        assert getattr(second, part) == getattr(first, part)
    with pytest.raises(TypeError, match="not callable"):
        load("xbar:5", rebuild=True)


def test_an_edit_to_a_module_of_a_builtin_is_noticed(tmp_path, monkeypatch):
    folder = shutil.copytree(catalog.BUILTIN_FOLDER, tmp_path / "systems")
    monkeypatch.setattr(catalog, "BUILTIN_FOLDER", folder)
    (folder / "_words.py").write_text("WORD = 'shared-old'")
    (folder / "new.py").write_text(
        "import _words\nparameters, forms = ['a'], [1]\nsentences = lambda p, form: _words.WORD"
    )
    load("new")
    edit(folder / "_words.py")
    assert load("new").sentences == ("shared-new",)


@pytest.mark.parametrize(
    "module", ["definitions.walk", "grammars.system", "runtime.bitset", "tables"]
)
def test_the_cache_depends_on_the_source_that_builds_systems(module):
    assert f"sparsechain.{module}" in dependencies(catalog.__name__)


def test_other_package_source_compiles_again(monkeypatch):
    load("gw3")
    monkeypatch.setattr(system_cache, "source_digest", lambda module: "edited")
    monkeypatch.setattr(compiler, "explore", None)
    with pytest.raises(TypeError, match="not callable"):
        load("gw3")


def test_a_truncated_copy_is_rebuilt(empty_cache):
    first = load("gw3")
    (path,) = empty_cache.rglob("*.h5")
    size = path.stat().st_size
    os.truncate(path, size // 2)
    assert load("gw3").digest == first.digest
    assert path.stat().st_size == size


def test_an_unwritable_cache_is_no_error(definition, monkeypatch):
    monkeypatch.setenv("SPARSECHAIN_CACHE", str(definition / "under-a-file"))
    assert load("gw3").grammar_count == 8


def test_a_table_is_cached_by_its_content(tmp_path, monkeypatch):
    monkeypatch.setattr(catalog, "CACHED_TABLE_BYTES", 0)
    table = tmp_path / "table.tsv"
    table.write_text("grammar\tsentence\n01\ta-old\n01\ta-old\n10\tb\n")
    assert load(table).frequencies is None
    assert load(table, count_repeats=True).frequencies.tolist() == [2, 1]
    edit(table)
    assert load(table).sentences == ("a-new", "b")
    monkeypatch.setattr(tables, "read_table", None)
    assert load(table.rename(tmp_path / "moved.tsv")).sentences == ("a-new", "b")


def test_a_cached_table_repeats_what_its_reader_said(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(catalog, "CACHED_TABLE_BYTES", 0)
    table = tmp_path / "table.tsv"
    table.write_text("head\tsentence\nleft\ta\nright\tb\n")
    with caplog.at_level(logging.ERROR, "sparsechain"):
        load(table)
    with caplog.at_level(logging.INFO, "sparsechain"):
        moved = table.rename(tmp_path / "moved.tsv")
        tables.read_table(moved)
        said = caplog.messages
        caplog.clear()
        monkeypatch.setattr(tables, "read_table", None)
        load(moved)
    assert caplog.messages == said != []
