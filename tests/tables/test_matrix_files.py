"""Chains from files, and the command that reads them."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

import sparsechain as sc
from sparsechain.cli import main
from sparsechain.tables.matrices import read_chain
from tests.tables.helpers import saved

CLEAN = ",new,trial,paid,lost\nnew,0.1,0.6,0,0.3\ntrial,0,0.2,0.5,0.3\npaid,0,0,1,0\nlost,0,0,0,1\n"
BARE = "0.1,0.6,0,0.3\n0,0.2,0.5,0.3\n0,0,1,0\n0,0,0,1\n"
NUMBERED = "state,4,3,2,1\n1,0.3,0,0.6,0.1\n2,0.3,0.5,0.2,0\n3,0,1,0,0\n4,1,0,0,0"
TABLES = {
    "clean": (CLEAN, "paid"),
    "corner": ("from \\ to" + CLEAN, "paid"),
    "no corner": (CLEAN[1:].replace(",", " "), "paid"),
    "decimal commas": (CLEAN.replace(",", ";").replace(".", ","), "paid"),
    "title and note": ("Funnel, by month\n\n" + CLEAN + "\nSource: ours", "paid"),
    "blanks": (",lost,new,paid,trial\nnew,30%,1/10,,0.6\ntrial,0.3,,0.5,0.2\npaid,,,,", "paid"),
    "numbered": (NUMBERED, "3"),
    "bare": (BARE, "2"),
    "spaces": (BARE.replace(",", "  "), "2"),
    "titles only": ("new,trial,paid,lost\n" + BARE, "paid"),
    "numbers as titles": ("0,1,2,3\n" + BARE, "2"),
    "labels only": (CLEAN.partition("\n")[2], "paid"),
    "steps": (
        "From,To,Probability\nnew,trial,.6\nnew,new,.1\nnew,lost,.3\ntrial,paid,.5\ntrial,trial,.2\n"
        "trial,lost,.3",
        "paid",
    ),
}


@pytest.mark.parametrize("form", TABLES)
def test_every_table_is_the_same_chain(tmp_path, form):
    content, goal = TABLES[form]
    found = np.asarray(read_chain(saved(tmp_path, content), goal).success)
    assert found[:2] == pytest.approx([5 / 12, 5 / 8]) and len(found) == 4


def test_states_that_differ_only_in_case_stay_apart_with_a_warning(tmp_path, caplog):
    result = read_chain(saved(tmp_path, "from,to,p\na,end,0.25\na,END,0.75"), "end")
    assert result.success["a"] == pytest.approx(0.25)
    assert "'END' and 'end' are read as two states" in caplog.text


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in ([None, "a", "b"], ["a", 1.125, "3,375"], ["b", None, "0,5"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    result = read_chain(tmp_path / "a.xlsx", "b", normalize=True)
    assert result.absorption_mean["a"] == pytest.approx(4 / 3)


@pytest.mark.parametrize(
    ("name", "format"), [("c.npz", None), ("c.mtx", None), ("c.tra", "storm"), ("c.tra", "prism")]
)
def test_exports_read_back(tmp_path, name, format):
    path, index = tmp_path / name, tmp_path / "index.csv"
    sc.export("gw3", "010", path, format=format, index=index, start="000", jobs=1)
    truth, result = sc.solve("gw3", "010", start="000", jobs=1), read_chain(path, index=index)
    assert list(result.labels) == [f"{code:03b}" for code in range(8)]
    assert result.success.tolist() == pytest.approx(truth.states.success.tolist())
    assert result.to_json()["absorption_mean"] == pytest.approx(truth.absorption_mean)
    closed = read_chain(path, "goal,trap", index=None if format else index)
    assert closed.learnable


@pytest.mark.parametrize(
    ("name", "content", "goal", "message"),
    [
        ("c.csv", CLEAN, None, "does not say what the goal is"),
        ("c.csv", CLEAN, "payed", "did you mean 'paid'"),
        ("c.csv", NUMBERED, "0", "0 is no state"),
        ("c.csv", CLEAN.replace("0.6", "lots"), "paid", "line 2: in column 3, 'lots' is not a num"),
        ("c.csv", CLEAN.replace("0.6", "#REF!"), "paid", "the error #REF!"),
        ("c.csv", CLEAN.replace("0.6", "1e-999"), "paid", "beyond double precision"),
        ("c.csv", BARE[:-8], "2", "3 rows of 4 cells"),
        ("c.csv", CLEAN.replace("\ntrial", "\ntrail"), "paid", "'trail' and the column 'trial'"),
        ("c.csv", "", "2", "is empty"),
        ("c.csv", "new,paid\n", "2", "found no matrix"),
        ("c.csv", "from,chance\na,0.5\na,0.5\nb,1\n", "b", "line 1: .* no column 'to'"),
        ("c.npz", "text", "2", "cannot be read"),
        ("c.npy", "text", "2", "cannot be read"),
        ("c.mtx", "text", "2", "cannot be read"),
        (
            "c.mtx",
            f"%%MatrixMarket matrix coordinate real general\n{2**32} {2**32} 0\n",
            "0",
            "limit",
        ),
        ("c.tra", f"dtmc\n0 {2**32 + 1} 1\n", "0", "the limit is"),
        ("c.tra", "2 3\n0 1 1\n1 1 1\n", "0", "2 of its 3 transitions"),
        ("c.tra", "2 1\n0 2 1\n", "0", "cannot be read"),
        ("c.tra", "dtmc\n", "0", "cannot be read"),
        ("c.tra", "mdp\n0 0 1 1\n", "0", "discrete-time chain"),
        ("c.dot", "digraph {}", "0", "drawing"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, name, content, goal, message):
    with pytest.raises(sc.InputError, match=message):
        read_chain(saved(tmp_path, content, name), goal)


def test_a_matrix_and_an_index_that_a_spreadsheet_has_saved(tmp_path):
    matrix = saved(tmp_path, "state,a,b,Notes\na,0.75,0.25,checked\nb,0,1,", "c.csv")
    index = saved(tmp_path, "State;Label;GOAL\n1,00;;1,00\n0,00;;0,00", "index.csv")
    assert read_chain(matrix, index=index).absorption_mean["a"] == pytest.approx(4)
    with pytest.raises(sc.InputError, match="line 3: the state 'n/a' is not a number"):
        read_chain(matrix, index=saved(tmp_path, "state,goal\n0,0\nn/a,1", "index.csv"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.tra", "dtmc\n0 0 0.75\n0 1 0.25\n1 1 1\n"),
        ("c.mtx", "%%MatrixMarket matrix array real general\n2 2\n0.75\n0\n0.25\n1\n"),
    ],
)
def test_other_programs_files_as_windows_saves_them(tmp_path, name, text, encoding):
    path = saved(tmp_path, text.replace("\n", "\r\n").encode(encoding), name)
    assert read_chain(path, "1").absorption_mean[0] == pytest.approx(4)


def test_the_command(tmp_path):
    path, states = str(saved(tmp_path, CLEAN, "c.csv")), str(tmp_path / "states.csv")
    np.save(tmp_path / "goal.npy", np.arange(4) == 2)
    words = ["chain", path, "--goal", str(tmp_path / "goal.npy"), "--start", "new", "--jobs", "1"]
    extras = ["--visits", "--gap", "--steps", "2", "--confidence", "0.25", "--states", states]
    found = json.loads(CliRunner().invoke(main, [*words, *extras, "--json"]).stdout)
    assert found["endings"] == pytest.approx({"lost": 7 / 12, "paid": 5 / 12})
    assert found["visits"] == pytest.approx({"new": 10 / 9, "trial": 5 / 6})
    assert found["gap"] == pytest.approx(0.8)
    assert found["curve"]["chances"]["chosen"] == pytest.approx([0.3])
    assert found["curve"]["quantiles"][-1]["steps"] == 2
    assert pd.read_csv(states, index_col="state").success["trial"] == pytest.approx(5 / 8)
    assert "41.67%" in CliRunner().invoke(main, [*words, *extras]).stdout
    for option in ("--states", "--csv"):
        assert CliRunner().invoke(main, [*words, option, path]).exit_code == 2
    both = CliRunner().invoke(main, ["chain", path, "--goal", "paid", "--goal", "lost"])
    assert "Every state surely reaches the goal" in both.stdout
