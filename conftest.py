"""What the tests and the docstrings' examples share."""

import gc
import os
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

import sparsechain

os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parent / ".pytest_cache" / "kernels"))
# The workers have a core each, and spare BLAS threads would spin against them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Dozens of tests start a process, and each would compile the whole package's source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
TESTS_OF_LOADING = {"tables", "test_definitions.py", "test_freshness.py"}
collect_ignore = ["sparsechain/__main__.py", "tests/sweeps/sweep_process.py"]


def pytest_collection_finish():
    # The garbage collector would otherwise keep searching every library and every test.
    gc.freeze()


@pytest.fixture(scope="session")
def compiled_systems(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "systems"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(autouse=True)
def empty_cache(request, tmp_path_factory, compiled_systems, monkeypatch):
    """It has no results. Systems are shared, except where loading them is what is tested."""
    folder = tmp_path_factory.mktemp(uuid.uuid4().hex, numbered=False)
    if not TESTS_OF_LOADING.intersection(request.path.parts[-2:]):
        with suppress(OSError):  # Windows may allow no links
            (folder / "systems").symlink_to(compiled_systems, target_is_directory=True)
    monkeypatch.setenv("SPARSECHAIN_CACHE", str(folder))
    return folder


@pytest.fixture(autouse=True)
def example_setting(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace["sc"] = sparsechain
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
