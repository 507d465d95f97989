import signal
from functools import lru_cache
from pathlib import Path

import pytest

from sparsechain import synthetic
from sparsechain.solvers.routes import Route, closing

ROOT = Path(__file__).resolve().parent.parent
DIRECT = Route.NARROW_ELIMINATION, Route.SMALL_COMPONENTS, Route.COMPONENTS
CLOSED = {"elimination": (), "flow": DIRECT, "iteration": (*DIRECT, Route.FLOW, Route.FLOW_GAP)}


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which is kept beside the repository."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the validation data in ../shared, which is not redistributable")
    return folder


@pytest.fixture(params=CLOSED)
def method(request, monkeypatch):
    """Small chains are eliminated. The other runs treat them as if they were large."""
    if request.param != "elimination":
        monkeypatch.setattr("sparsechain.learners.assembly.LEAST_CUBE_BITS", 6)
        monkeypatch.setattr("sparsechain.store.solving.SPARSE_BITS", 0)
    with closing(*CLOSED[request.param]):
        yield


@pytest.fixture(autouse=True, scope="session")
def synthetic_systems_made_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(synthetic, "system", lru_cache(32)(synthetic.system))
        yield


@pytest.fixture(autouse=True, scope="session")
def interruptible():
    """A shell's background jobs ignore Ctrl-C, and so would the processes that tests interrupt."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
