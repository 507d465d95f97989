"""`compile_kernels` leaves nothing for later jobs to compile."""

import json
import pkgutil
import subprocess
import sys
from importlib import import_module

import pytest
from numba.extending import is_jitted

import sparsechain as sc
from sparsechain import synthetic
from sparsechain.cli import main
from tests.conftest import ROOT

END_OF_COMMAND = "Now the later jobs."


def kernels():
    modules = pkgutil.walk_packages(sc.__path__, "sparsechain.")
    return {
        f"{each.py_func.__module__}.{each.__name__}": each
        for module in modules
        if not module.name.endswith("__main__")
        for each in vars(import_module(module.name)).values()
        if is_jitted(each)
    }


def later_jobs():
    """On systems that are not rehearsed."""
    for learner in ("tla", "single-value", "greedy", "nearest-grammar", "reach:2", "patient:2"):
        sc.sweep("stress:8", sample=2, seed=1, learner=learner, endings=True, progress=False)
        str(sc.solve("blocks:14", "id:77", learner=learner, noise=0.02))
    sc.solve("rugged:14", "id:77", weights=synthetic.weights("rugged", 14, skew=3))
    sc.sweep("colag", sample=50, noise=0.01, jobs=1, progress=False)
    sc.solve("smooth:18", "id:77")
    sc.curve("order:12", "id:77")
    sc.mature("order:12", "id:77", "all:5000")
    for learner in ("variational", "naive:5", "expectation"):
        sc.sweep("stress:8", sample=1, seed=1, learner=learner, runs=2, cap=100, progress=False)


def rehearse():
    """In a new process a kernel has only the signatures that were needed, cached or not."""
    everything = kernels()

    def used():
        return {
            (name, str(types)) for name, each in everything.items() for types in each.signatures
        }

    main(["compile", "--jobs", "1"], standalone_mode=False)
    print(END_OF_COMMAND, file=sys.stderr)
    rehearsed = used()
    called_by_kernels = {n for each in everything.values() for n in each.py_func.__code__.co_names}
    unused = [
        name
        for name, each in everything.items()
        if not each.signatures and each.__name__ not in called_by_kernels
    ]
    later_jobs()
    print(json.dumps({"unused": unused, "later": sorted(used() - rehearsed)}))


def test_every_kernel_is_rehearsed_with_the_types_that_jobs_need():
    command = [sys.executable, "-c", f"from {__name__} import rehearse; rehearse()"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"unused": [], "later": []}
    (said,) = done.stderr.partition(END_OF_COMMAND)[0].splitlines()
    assert said.startswith("The compiled code is in")


def test_a_cache_that_cannot_be_written_is_refused(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    with pytest.raises(sc.InputError, match="cannot be written"):
        sc.compile_kernels()
