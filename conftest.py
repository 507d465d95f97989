"""What the tests and the docstrings' examples share."""

import os
from pathlib import Path

import pytest

import sparsechain

# Each test gets an empty cache of results and systems; compiled kernels are shared.
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parent / ".pytest_cache" / "kernels"))
# The workers have a core each, and spare BLAS threads would spin against them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
collect_ignore = ["sparsechain/__main__.py", "tests/sweeps/sweep_process.py"]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("SPARSECHAIN_CACHE", str(folder))
    return folder


@pytest.fixture(autouse=True)
def example_setting(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace["sc"] = sparsechain
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
