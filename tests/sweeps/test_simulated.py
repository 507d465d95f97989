import csv
from dataclasses import replace

import pandas
import pytest

import sparsechain as sc
from sparsechain.modelling.summary import COLUMNS
from sparsechain.store.simulated import mean_share

OPTIONS = {"learner": "variational", "rate": 0.05, "runs": 20, "seed": 3}
CERTIFIED = [name for name in COLUMNS if name not in ("target", "grammars", "heard", "sentences")]


def test_a_row_has_the_figures_of_simulate():
    swept = sc.sweep("xbar:6", jobs=1, **OPTIONS)
    assert swept.computed < len(swept.table)
    for row in swept.table[::5].itertuples():
        found = sc.simulate("xbar:6", row.target, jobs=1, **OPTIONS)
        assert row.simulated_in_goal_low == found.simulated.in_goal.low
        assert row.simulated_all_settled == found.simulated.all_parameters.share.simulated
        assert (
            row.simulated_evidenced_sentences == found.simulated.with_evidence.sentences.simulated
        )
        assert (row.drift_end, row.drift_goal_chance) == (found.drift.end, found.drift.goal_chance)
        assert row.drift_no_evidence == ", ".join(found.drift.no_evidence)


def test_shards_processes_and_resuming_give_the_same_rows(tmp_path, monkeypatch):
    whole = sc.sweep("xbar:6", jobs=1, **OPTIONS).table
    monkeypatch.setattr("sparsechain.sweeps.running.PARALLEL_GRAMMARS", 0)
    first = sc.sweep("xbar:6", shard="0/2", store=tmp_path, jobs=2, **OPTIONS)
    rest = sc.sweep("xbar:6", store=tmp_path, jobs=1, **OPTIONS)
    assert abs(first.computed - rest.computed) <= 1
    assert sc.sweep("xbar:6", store=tmp_path, jobs=1, **OPTIONS).computed == 0
    sc.open_runs(tmp_path).write_hdf5(tmp_path / "merged.h5")
    pandas.testing.assert_frame_equal(sc.open_runs(tmp_path / "merged.h5").table, whole)


@pytest.mark.parametrize(
    "change",
    [{"rate": 0.1}, {"runs": 21}, {"seed": 4}, {"cap": 9}, {"level": 0.9}, {"noise": 0.1}],
)
def test_no_row_is_served_for_other_options(change):
    assert sc.sweep("gw3", "010", jobs=1, **OPTIONS).computed == 1
    assert sc.sweep("gw3", "010", jobs=1, **OPTIONS | change).computed == 1


def test_simulated_rows_never_pass_for_certified_ones(tmp_path):
    options = OPTIONS | {
        "learner": ["tla", "variational"],
        "rate": [0.05, 0.1],
        "noise": [None, 0.1],
    }
    swept = sc.sweep("gw3", jobs=1, csv=tmp_path / "rows.csv", **options)
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text("utf-8-sig").splitlines()))
    assert len(rows) == 8 * 2 * 3
    for row in rows:
        exact = row["learner"] == "tla"
        assert row["method"] == ("certified" if exact else "simulated")
        assert any(row[name] for name in (*CERTIFIED, "long_run_goal")) == exact
        assert bool(row["simulated_in_goal"]) != exact
        assert not exact or (row["learnable"] in ("true", "false") and row["grammars"] == "8")
    for record in swept.records:
        assert ("simulated, not certified" in str(record)) != record.plan.is_certified
        assert ("solved" in str(record)) == record.plan.is_certified


def test_the_drift_alone_with_a_target_that_hears_nothing():
    frame = pandas.DataFrame({"grammar": ["00", "01", "10", "11"], "sentence": [*"aabb"]})
    space = sc.Space((sc.Parameter("tête"), sc.Parameter("küche")))
    system = replace(sc.load(frame), space=space)
    swept = sc.sweep(system, learner="expectation", runs=0, weights={"a": 1}, jobs=1)
    table = swept.table
    assert list(table.drift_no_evidence[:2]) == ["küche"] * 2 and set(table.method) == {"drift"}
    assert table.drift_end[2:].isna().all() and "hears nothing" in table.reason[3]
    assert "küche (2)" in str(swept) and "imulated" not in str(swept) and not swept.failures


def test_targets_that_share_their_runs_count_once_in_the_interval():
    def reach(sentences):
        frame = pandas.DataFrame({"grammar": ["00", "01", "10", "11"], "sentence": [*sentences]})
        (record,) = sc.sweep(frame, jobs=1, **OPTIONS).records
        mean, low, _ = mean_share(record.plan, record.rows.solved, "in_goal")
        return mean - low

    assert reach("aaaa") == pytest.approx(2 * reach("abcd"))


def test_a_script_carries_the_options_of_the_runs(tmp_path):
    script = sc.slurm_script("gw3", store=tmp_path, cap=50, **OPTIONS)
    assert all(f"--{name}={value}" in script for name, value in (OPTIONS | {"cap": 50}).items())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learner": "naive", "keep_states": True}, "one start"),
        ({"runs": 5}, "--runs is for a learner with weights"),
        ({"seed": 5}, "give --sample"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(sc.InputError, match=message):
        sc.sweep("gw3", jobs=1, **options)
