"""A sweep as a table for a paper or a regression, and as a file that can be repeated."""

import io
import json
import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sparsechain as sc
from sparsechain.formats.categories import Categories
from sparsechain.formats.csv_writer import write_csv
from sparsechain.modelling.summary import COLUMNS, ENDING_COLUMNS
from sparsechain.sweeps import equal_chains
from sparsechain.sweeps.repeating import repeat_runs
from tests.store.test_solve import invoke
from tests.sweeps.test_sweep import TWINS, VERSION_1

# It has equivalent grammars, supersets, mirror images and a parameter with three values.
THEORY = r"""
parameters = {"head": ("left", "right"), "drop": ("-", "+"), "wh": ("a", "b", "c"), "x": (0, 1)}
names = {"R&D_100%": "0000", "[Other]": "1121"}
forms = [0]

def sentences(p, form):
    yield f"head {p.head}"
    yield f"wh {p.wh}"
    if p.drop == "+":
        yield f"dropped {p.head} {p.x}"
"""
RULE = """
def step(grammar, sentence, random):
    if grammar.parses(sentence):
        return grammar
    return grammar.changed(random.choice(grammar.parameters[:3]))
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(equal_chains, "SEARCH_SHARE", 1e9)
    for name, text in {"theory.py": THEORY, "rule.py": RULE, "twins.csv": TWINS}.items():
        Path(name).write_text(text)


def test_rows_say_which_grammar_they_are_about():
    naming = ["name", "id", "system", "input", "p_head", "p_drop", "p_wh", "p_x"]
    result = sc.sweep("theory.py", csv="t.csv", jobs=1)
    sc.solve("theory.py", "0000").write_states("s.csv")
    table, starts = (pd.read_csv(name, dtype=str) for name in ("t.csv", "s.csv"))
    assert list(table) == [*COLUMNS, "reason", "learner", "goal", *naming] == list(result.table)
    settings = list(product(("left", "right"), "-+", "abc", "01"))
    for found in (table, starts, result.table):
        assert list(found)[-8:] == naming
        assert list(found[naming[4:]].itertuples(index=False)) == settings
        assert list(map(int, found.id)) == list(range(24))
        assert (found.name[0], found.name[23]) == ("R&D_100%", "[Other]")
        assert set(found.system + " " + found.input) == {"theory.py uniform"}


def test_systems_share_a_table_and_old_stores_gain_the_columns():
    sc.sweep("theory.py", "0000", store="new")
    table = sc.open_runs("new", VERSION_1).table
    assert list(table.id) == [0, *range(8)] and list(table.p_wh.isna()) == [False] + [True] * 8
    assert sc.open_runs(VERSION_1).records[0].question().system.name == "gw3"


def test_a_run_of_earlier_numerics_is_marked_and_is_not_said_to_resume(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sparsechain.modelling.question.NUMERICS_VERSION", 0)
        sc.sweep("gw3", shard="0/2", store="both", jobs=1)
    sc.sweep("gw3", shard="1/2", store="both", jobs=1)
    assert invoke("store", "list", "both").stdout.count("from an earlier version") == 1
    warnings = invoke("store", "export", "both", "--csv", "both.csv").stderr
    assert warnings.count("would start a new run") == warnings.count("Run its sweep") == 1


def test_categories_are_written_as_their_texts():
    random, texts = np.random.default_rng(0), ("a,b", "=1", "-", "+V2", "é")
    columns = {f"c{n}": Categories(random.integers(-1, 5, 5000), texts) for n in range(11)}
    plain = {name: np.ma.array(c[:], mask=c.places < 0) for name, c in columns.items()}
    write_csv(joint := io.BytesIO(), columns)
    write_csv(apart := io.BytesIO(), plain)
    assert joint.getvalue() == apart.getvalue() and b",'+V2," in joint.getvalue()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"goal": "exact"},
        {"goal": "superset", "start": "0110"},
        {"goal": "superset", "start": "**1*", "learner": "patient"},
        {"goal": "consistent", "weights": {"head left": 1, "head right": 1}},
        {"noise": 0.1},
    ],
)
def test_each_target_has_its_own_endings(options):
    system = sc.load("theory.py")
    result = sc.sweep(system, endings=True, jobs=1, **options)
    # A start that is a pattern has no mirror images.
    assert result.computed <= (18 if "*" in options.get("start", "") else 11)
    for row in result.table.itertuples():
        own = sc.solve(system, row.target, store="alone", **options)
        assert row[-4:] == pytest.approx(list(own.account.endings.values()), abs=1e-7)
        assert row.success_mean == pytest.approx(own.success_mean)


def test_endings_are_added_to_a_run_and_stored():
    plain = sc.sweep("twins.csv", jobs=1).table
    assert sc.sweep("twins.csv", "0000,1111", endings=True).computed == 2
    assert sc.open_runs().table.ends_target.notna().sum() == 2
    whole = sc.sweep("twins.csv", endings=True, jobs=1).table
    assert whole[list(ENDING_COLUMNS)].sum(axis=1).tolist() == pytest.approx([1] * 16)
    assert sc.sweep("twins.csv", endings=True).computed == 0
    pd.testing.assert_frame_equal(sc.open_runs().table, whole)
    pd.testing.assert_frame_equal(sc.sweep("twins.csv").table, plain)
    assert "ends_target" not in sc.solve("twins.csv", "0000").row()
    assert invoke("sweep", "gw3", "--endings", "--learner", "naive").exit_code == 2


@pytest.mark.parametrize(("more", "rows", "width"), [([], 2, 7), (["--endings"], 6, 8)])
def test_a_latex_table_has_the_runs_side_by_side_if_they_fit(more, rows, width):
    words = "theory.py --targets 0000,1121 --learner tla,greedy,any-parse --csv t.tex"
    assert invoke("sweep", *words.split(), *more).exit_code == 0
    text = Path("t.tex").read_text()
    lines = [line for line in text.splitlines() if line.endswith(r"\\")][-rows:]
    cells = [line.removesuffix(r" \\").split(" & ") for line in lines]
    assert len(re.search(r"tabular\}\{(\w+)", text)[1]) == width and {*map(len, cells)} == {width}
    assert (cells[0][0], cells[-1][0]) == (r"R\&D\_100\%", "{}[Other]")
    assert f"{100 * sc.solve('theory.py', 0).success_mean:.1f}" in cells[0][1:3]


def test_any_table_can_be_latex_up_to_a_limit():
    sc.solve("theory.py", 0).write_states("s.tex")
    assert r"0000 & R\&D\_100\% & 1 & 0 &" in Path("s.tex").read_text()
    with pytest.raises(sc.InputError, match="LaTeX"):
        sc.sweep("rugged:14", csv="t.tex")


def test_the_summary_names_the_hardest_targets_and_counts_sentences():
    words = ["sweep", "gw3", "--confidence", "0.9"]
    text, found = invoke(*words).stdout, json.loads(invoke(*words, "--json").stdout)
    result = sc.sweep("gw3", confidence=0.9)
    assert found == result.to_json() and list(found["rows"][0]) == list(result.table)
    table = result.table.round(6).sort_values(
        ["success_mean", "learning_mean"], ascending=[True, False], kind="stable"
    )
    assert [each["name"] for each in found["runs"][0]["hardest"]] == list(table.name[:5])
    assert re.findall(r"\((.*)\)", text.partition("Hardest")[2]) == list(table.name[:5])
    most = table["needed_worst_0.9"][table.learnable].max()
    assert re.search(rf"90% from the worst start +never for 3 targets; .* most {most:.0f},", text)


def test_a_trap_is_told_by_its_parameters():
    system = sc.load("gw3")
    (name, value), _, (last, other) = system.space.spell(7).items()
    assert re.search(rf"111 \(.*% +{name}={value}, {last}={other}", str(sc.solve(system, "010")))


@pytest.mark.parametrize(
    "content",
    [
        b"SVO-V2\n001\n",
        b"\xef\xbb\xbf# mine\r\n\r\n SVO-V2 \r\n001",
        b"SVO-V2, 001\n",
        b'note;Target\n"a, b";010\n;001\n',
        b"id\n1\n2\n",
        b"My targets\n\ngrammar,note\n010,a;b;c\n001,\n",
        "name\tn\nSVO-V2\t1\n001\t2\n".encode("utf-16"),
    ],
)
def test_targets_come_from_a_file(content):
    Path("list").write_bytes(content)
    assert list(sc.sweep("gw3", "list").table.target) == ["001", "010"]
    assert "is an input" in invoke("sweep", "gw3", "--targets", "list", "--csv", "list").stderr


def test_a_file_of_targets_may_be_a_sweeps_table_and_its_faults_are_placed():
    for name in ("t.csv", "t.xlsx"):
        sc.sweep("gw3", [1, 2], csv=name)
        assert list(sc.sweep("gw3", Path(name)).table.target) == ["001", "010"]
    Path("bad.txt").write_text("010\n\n10\n")
    for name, message in {"bad.txt": "line 3: grammar 10", "no.txt": "cannot be read"}.items():
        with pytest.raises(sc.InputError, match=message):
            sc.sweep("gw3", name)
    script = sc.slurm_script("xbar:8", targets=range(200), store="s", sample=None, endings=True)
    assert "targets.txt" in script and " --endings " in script


@pytest.mark.parametrize(
    "options",
    [
        {"learner": "rule.py", "weights": "counts.csv", "endings": True, "start": "0110"},
        {"corpus": {"wh a": 0.3, "head left": 7, "unknown": 2}, "sample": 5, "confidence": 0.5},
        {"mixture": "0000:0.1,1121:0.7,0010:0.3", "noise": 0.1, "targets": "0000,0010"},
    ],
)
def test_a_run_is_repeated_from_its_merged_file_alone(options):
    Path("counts.csv").write_text("sentence,weight\nwh a,0.3\nhead left,7\n")
    digest = sc.load("theory.py").digest
    first = sc.sweep("theory.py", store="s", jobs=1, csv="first.csv", **options)
    assert invoke("store", "merge", "s", "--output", "all.h5").exit_code == 0
    sc.remove_run(first.records[0].name, "s")
    assert not list(Path("s").rglob("*.h5"))
    for name in ("theory.py", "rule.py", "counts.csv"):
        Path(name).unlink()
    again = repeat_runs("all.h5", jobs=1, csv="again.csv")
    assert again.computed == first.computed and again.records[0].name == first.records[0].name
    assert Path("again.csv").read_text() == Path("first.csv").read_text()
    assert str(again) == str(first) and sc.load("all.h5").digest == digest
    assert json.loads(again.records[0].plan.about["versions"])["numpy"] == np.__version__


def test_a_merged_file_must_hold_one_system_to_be_one():
    sc.open_runs(VERSION_1).write_hdf5("old.h5")
    for system in ("gw3", "twins.csv"):
        sc.sweep(system, [0])
    sc.open_runs().write_hdf5("two.h5")
    for name, message in {"old.h5": "holds results", "two.h5": "several systems"}.items():
        with pytest.raises(sc.InputError, match=message):
            sc.load(name)
    assert invoke("store", "repeat", "two.h5").stdout.count("1 solved") == 2


def test_solve_reads_the_kept_starts_of_every_member_of_a_class(monkeypatch):
    system = sc.load("theory.py")
    alone = [sc.solve(system, number, store="alone").states for number in range(24)]
    assert sc.sweep(system, keep_states=True, jobs=1).computed < 12
    monkeypatch.setattr("sparsechain.modelling.analysis.Analysis", None)
    for number, expected in enumerate(alone):
        pd.testing.assert_frame_equal(sc.solve(system, number).states, expected)


def test_a_simulated_run_says_so_in_every_form():
    first = sc.sweep("gw3", [1, 2], learner=["tla", "variational"], runs=4, cap=50, store="s")
    head = first.to_latex().splitlines()[-6:-4]
    assert head[0].endswith(r"Sentences & Simulated (\%) & Drift (\%) \\")
    assert [run["method"] for run in first.to_json()["runs"]] == ["certified", "simulated"]
    assert {r.name for r in repeat_runs("s", jobs=1).records} == {r.name for r in first.records}
