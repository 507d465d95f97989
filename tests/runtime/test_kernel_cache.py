"""A kernel on disk is used only while all the source that it can depend on is unchanged."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from sparsechain.runtime.imports import dependencies
from sparsechain.runtime.kernel_cache import UNUSED_SECONDS
from tests.conftest import ROOT

MODULES = {
    "constant": "FACTOR = 2\n",
    "relay": "from sparsechain.constant import FACTOR\n",
    "callee": """
from sparsechain import relay
from sparsechain.runtime.jit import kernel
@kernel
def scaled(x): return relay.FACTOR * x
""",
    "caller": """
from sparsechain.callee import (
    scaled,
)
from sparsechain.runtime.jit import kernel
@kernel
def answer(x): return scaled(x) + 1
""",
    "unrelated": "",
}
CALL = "from sparsechain.caller import answer; print(answer(10), len(answer.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "sparsechain"
    shutil.copytree(ROOT / "sparsechain" / "runtime", folder / "runtime")
    for name, text in {"__init__": "", **MODULES}.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def answer_and_hits(package):
    settings = {"NUMBA_CACHE_DIR": str(package.parent / "kernels"), "PYTHONPATH": ""}
    printed = subprocess.check_output(
        [sys.executable, "-B", "-c", CALL], cwd=package.parent, env=os.environ | settings
    )
    return tuple(map(int, printed.split()))


def test_an_edit_to_a_distant_constant_is_seen(package):
    """The hit also shows that numba's private cache attributes still work as we assume."""
    assert answer_and_hits(package) == (21, 0)
    (package / "unrelated.py").write_text("EDITED = True\n")
    assert answer_and_hits(package) == (21, 1)
    (package / "constant.py").write_text("FACTOR = 3\n")
    assert answer_and_hits(package) == (31, 0)


def test_only_our_long_unused_folders_are_dropped(package):
    home = package.parent / "kernels" / "sparsechain"
    ages = {f"old-{'a' * 24}": 1.1, f"recent-{'a' * 24}": 0.9, "notes": 2}
    for name, age in ages.items():
        (home / name).mkdir(parents=True)
        os.utime(home / name, (time.time() - age * UNUSED_SECONDS,) * 2)
    answer_and_hits(package)
    assert [(home / name).exists() for name in ages] == [False, True, True]


def test_assembly_depends_on_the_size_of_a_tile():
    assert "sparsechain.solvers.chains.bit_matrix" in dependencies(
        "sparsechain.learners.neighbours"
    )
