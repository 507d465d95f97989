"""Files that sparsechain 0.1.0 wrote. `exported.csv` and `states.csv` are its own reading of them.

The five runs have noise, a start, a confidence, a corpus with kept starts, one shard of a mixture,
weights with failed targets, and a sample of a many-valued system with targets that hear nothing.
"""

import csv
from pathlib import Path

import h5py
import numpy as np
import pytest

import sparsechain as sc

STORE = Path(__file__).parents[1] / "stores" / "version-1-options"


def columns(path):
    with open(path, encoding="utf-8", newline="") as file:
        return [*zip(*csv.reader(file), strict=True)]


def content(path):
    """Every attribute and array of an HDF5 file."""
    found = {}

    def visit(name, node):
        found.update({(name, key): repr(value) for key, value in node.attrs.items()})
        if isinstance(node, h5py.Dataset):
            found[name] = node.dtype, node[()].tobytes()

    with h5py.File(path) as file:
        file.visititems(visit)
    return found


@pytest.mark.parametrize("source", [STORE, STORE / "merged.h5"])
def test_every_value_is_read(source, tmp_path):
    runs, expected = sc.open_runs(source), columns(STORE / "exported.csv")
    runs.write_csv(tmp_path / "all.csv")
    assert columns(tmp_path / "all.csv")[: len(expected)] == expected
    runs.write_hdf5(tmp_path / "all.h5")
    assert content(tmp_path / "all.h5") == content(STORE / "merged.h5")
    assert [len(record.missing) for record in runs.records] == [0, 0, 0, 5, 6]
    assert runs.failures == 6 and "3 hearing nothing" in str(runs)
    states = runs.records[1].states("010")
    for name, *cells in columns(STORE / "states.csv")[1:]:
        np.testing.assert_array_equal(states[name], [float(cell or "nan") for cell in cells])


def test_a_merged_file_is_read_once(tmp_path):
    (path := tmp_path / "all.h5").write_bytes((STORE / "merged.h5").read_bytes())
    record = sc.open_runs(path).records[1]
    path.unlink()
    assert record.states("010")["success"][0] == 0.5
