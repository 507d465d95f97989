import csv
import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from threadpoolctl import threadpool_info

import sparsechain
from sparsechain.cli import main
from sparsechain.formats.csv_writer import write_csv
from sparsechain.modelling import question
from sparsechain.runtime import machine, team
from sparsechain.runtime.workspace import using_cores
from sparsechain.store import run as runs

TABLE = "grammar,sentence\n0*,a\n1*,b\n*0,c\n*1,d\n"


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_solve_gives_figures_states_and_words():
    result = sparsechain.solve("gw3", "SVO-V2")
    # From 100 and 110 the chances are 2/5 and 2/3; 101 and 111 are hopeless.
    assert result.success_mean == pytest.approx((4 + 2 / 5 + 2 / 3) / 8)
    assert result.gap_bounds[0] <= 1 / 12 <= result.gap_bounds[1]
    assert result.states.set_index("grammar").success["100"] == pytest.approx(2 / 5)
    assert "Not learnable" in str(result)
    assert not hasattr(result, "nonsense")


def test_a_repeat_computes_nothing(tmp_path, monkeypatch):
    def both():
        states = tmp_path / "states.csv"
        words = invoke("solve", "gw3", "--target", "010", "--states", states).stdout
        return words, states.read_text(), invoke("solve", "gw3", "--target", "010", "--json").stdout

    first = both()
    monkeypatch.setattr("sparsechain.modelling.analysis.Analysis", None)
    assert both() == first
    assert json.loads(first[2])["traps"] == 1


def test_only_a_computed_result_has_statistics():
    first, again = (sparsechain.solve("gw3", "010") for _ in range(2))
    assert first.statistics is first.analysis.solution.statistics and again.statistics is None


def test_solve_and_sweep_share_their_results(monkeypatch):
    sparsechain.solve("gw3", "000")
    swept = sparsechain.sweep("gw3")
    assert swept.computed == 7
    monkeypatch.setattr("sparsechain.modelling.analysis.Analysis", None)
    assert sparsechain.solve("gw3", "101").gap == swept.table.gap[5]


def test_no_result_is_stale(tmp_path, monkeypatch):
    table = tmp_path / "table.csv"
    table.write_text(TABLE)
    assert sparsechain.solve(table, "00").heard == 2
    table.write_text(TABLE + "00,e\n")
    assert sparsechain.solve(table, "00").heard == 3
    assert sparsechain.solve(table, "00", weights={"a": 1}).heard == 1
    before = sparsechain.solve(table, "00").run.name
    monkeypatch.setattr(question, "NUMERICS_VERSION", -1)
    assert sparsechain.solve(table, "00").run.name != before


@pytest.mark.parametrize("command", ["solve --target 00 --states", "sweep --csv"])
@pytest.mark.parametrize("output", ["table.csv", "weights.csv", "link", "none/out.csv", "."])
def test_a_bad_output_is_refused_and_nothing_is_written(tmp_path, monkeypatch, command, output):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text(TABLE)
    (tmp_path / "weights.csv").write_text("sentence,weight\na,1\n")
    (tmp_path / "link").symlink_to("table.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = invoke(*command.split(), output, "table.csv", "--weights", "weights.csv", "--store", "s")
    assert done.exit_code == 2 and done.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_table_in_another_folder_is_an_input(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text(TABLE)
    assert invoke("solve", table, "--target", "00", "--states", table).exit_code == 2
    assert invoke("sweep", table, "--csv", table).exit_code == 2
    with pytest.raises(sparsechain.InputError):
        sparsechain.solve(table, 0).write_states(table)
    with pytest.raises(sparsechain.InputError):
        sparsechain.sweep(table).write_hdf5(table)
    assert table.read_text() == TABLE


def test_a_definitions_own_files_are_inputs_too(tmp_path):
    (tmp_path / "words.py").write_text("words = 'ab'")
    (tmp_path / "mine.py").write_text(
        "from words import words\n"
        "parameters = {'x': (0, 1)}\nforms = [0]\ndef sentences(p, form):\n    yield words[p.x]\n"
    )
    for name in ("words.py", "mine.py"):
        done = invoke("solve", tmp_path / "mine.py", "--target", 0, "--states", tmp_path / name)
        assert "is an input" in done.stderr


def test_solve_imports_no_heavy_library():
    sparsechain.load("gw3")
    program = (
        "import sys, sparsechain; str(sparsechain.solve('gw3', '010'));"
        "assert not {'pandas', 'joblib', 'tqdm', 'matplotlib'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_csv_holds_every_bit():
    numbers = np.random.default_rng(0).integers(0, 2**64, 9000, np.uint64).view(float)
    numbers[:4] = np.nan, np.inf, 5e-324, 0
    texts = np.full(len(numbers), 'a, "b"', object)
    stream = io.BytesIO()
    write_csv(stream, {"x": numbers, "text": np.ma.array(texts, mask=np.arange(9000) == 1)})
    rows = list(csv.DictReader(io.StringIO(stream.getvalue().decode())))
    np.testing.assert_array_equal([float(row["x"] or "nan") for row in rows], numbers)
    assert rows[:2] == [{"x": "", "text": 'a, "b"'}, {"x": "inf", "text": ""}]


def test_the_cap_evicts_only_what_is_cheap(empty_cache, monkeypatch):
    sparsechain.sweep("gw3", learner="greedy", keep_states=True)
    with monkeypatch.context() as patch:
        patch.setattr(runs, "CHEAP_SECONDS", 0)
        sparsechain.solve("gw3", 0)
    lasting = set(empty_cache.glob("results/*/runs/**/*.h5"))
    monkeypatch.setenv("SPARSECHAIN_CACHE_GB", "3e-5")
    for target in range(1, 8):
        sparsechain.solve("gw3", target)
    cheap = list(empty_cache.glob("results/*/cheap/*"))
    assert 0 < sum(map(os.path.getsize, cheap)) <= 30_000
    assert any("-111-" in path.name for path in cheap)
    assert len(lasting) == 11 and set(empty_cache.glob("results/*/runs/**/*.h5")) == lasting


def test_using_cores_caps_blas_and_our_own_threads():
    with using_cores(2):
        assert team.threads() == 2
        assert {pool["num_threads"] for pool in threadpool_info()} == {2}
        with using_cores(1):
            assert {pool["num_threads"] for pool in threadpool_info()} == {1}
    assert team.threads() == 1


@pytest.mark.parametrize(
    ("line", "folder", "names"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/job/step",
            "memory/job",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_memory_is_what_the_control_group_leaves(tmp_path, monkeypatch, line, folder, names):
    (tmp_path / "cgroup").write_text(line)
    (tmp_path / folder / "step").mkdir(parents=True)
    (tmp_path / folder / "step" / names[0]).write_text("max\n")
    (tmp_path / folder / names[0]).write_text("9000\n")
    (tmp_path / folder / names[1]).write_text("5000\n")
    (tmp_path / folder / "memory.stat").write_text(f"anon 1\n{names[2]} 300\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIPS", tmp_path / "cgroup")
    assert machine.free_memory() == 4300


def test_slurm_limits_cores_and_memory(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "300")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "2")
    assert machine.cores(8) == 1
    assert machine.free_memory() < 600 * 2**20


def test_a_stored_result_is_shown_without_the_numerical_libraries(tmp_path):
    script = f"""
import sys, sparsechain
print(sparsechain.solve("gw3", "SVO-V2", store={str(tmp_path)!r}))
print(sorted({{"numba", "scipy", "pandas"}} & set(sys.modules)))
"""
    first, again = (
        subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
        for _ in range(2)
    )
    assert first[:-1] == again[:-1]
    assert "numba" in first[-1]
    assert again[-1] == "[]"
