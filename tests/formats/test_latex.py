import shutil
import subprocess

import numpy as np
import pytest

import sparsechain as sc
from sparsechain.formats import latex
from sparsechain.formats.csv_writer import save_table
from sparsechain.studies.exact.display import matrices_latex
from tests.awkward import awkward_system


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("[+wh] X'' a--b ,,", "{}[+wh] X'{}' a-{}-b ,{},"),
        ("Français e\u0301", "Français é"),
        ("−V2 θ ∅ X′", r"$-$V2 $\theta$ $\emptyset$ X$'$"),
        ("ẹ\u0301 ī č", r"\d{\'{e}} \={\i} \v{c}"),
        ("Việt ế ə", r"Vi\d{\^{e}}t ế ə"),
    ],
)
def test_text_prints_as_it_reads(text, written):
    assert latex.escaped(text) == written


def test_text_that_needs_another_font_is_named(caplog):
    table = latex.columns_latex({"name": np.array(["ʃə ʃ", "é"], object)})
    assert "has these: ʃ ə\n" in table and "has these: ʃ ə" in caplog.text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_table_that_gives_no_warning_compiles(tmp_path, caplog):
    letters = [chr(code) for code in range(0x2C00)]
    plain = [
        each for each in letters if "%" not in latex.tabular("l", [], [latex.escaped(each)], [])
    ]
    assert len(plain) > 500
    caplog.clear()
    system = awkward_system()
    save_table(tmp_path / "letters.tex", {"_%&#${}~^\\<>": np.array([*plain, "%"], object)})
    sc.sweep(system, learner=["tla", "greedy"], csv=tmp_path / "sweep.tex", jobs=1)
    sc.mature(system, "010", "all:5").write_csv(tmp_path / "stages.tex")
    (tmp_path / "matrix.tex").write_text(matrices_latex(sc.exact_chain(system, "010"), True))
    assert r"$\infty$" in (tmp_path / "stages.tex").read_text() and "XeLaTeX" not in caplog.text
    tables = "".join(rf"\input{{{path.name}}}\par" for path in tmp_path.glob("*.tex"))
    page = r"\documentclass{article}\usepackage{longtable}\begin{document}"
    page += tables + r"\end{document}"
    command = "pdflatex", "-interaction=nonstopmode", "-draftmode", "-jobname=page", page
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert not [line for line in done.stdout.splitlines() if line.startswith("!")]
    assert done.returncode == 0 and b"Missing character" not in (tmp_path / "page.log").read_bytes()
