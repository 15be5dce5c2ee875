import gc
import os
import random
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import pytest

import masklab
from masklab.compute import threads
from masklab.traces import plan

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40
)
hypothesis.settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
# At Python's default of 700, going through all that the tests import takes 7% of their time.
gc.set_threshold(50_000)


def pytest_addoption(parser):
    parser.addoption("--pictures", action="store_true", help="Render the figures of every report.")


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since a worker often waits for the disk."""
    return threads() + 1


@pytest.fixture(autouse=True)
def blank_pictures(request, monkeypatch):
    """Each report still plots its figures. But matplotlib takes most of a report's time to render
    them, so it does that only where a test is about pictures, and under `make acceptance`."""
    is_marked = any(map(request.node.get_closest_marker, ("pictures", "acceptance")))
    if not (is_marked or request.config.getoption("--pictures")):
        monkeypatch.setattr("masklab.reporting.page._svg", lambda figure: b"")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """A test that gives no seed still draws the same ones in every run."""
    plan.secrets = SimpleNamespace(randbits=random.Random(item.nodeid).getrandbits)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def leaky_file(tmp_path_factory):
    """Fixed against random, with no masks. Do not change it."""
    path = tmp_path_factory.mktemp("traces") / "leaky.h5"
    masklab.capture(
        "pyjamask128", path, shares=1, gadget="v1", traces=1000, region="round1.sbox", seed=1
    )
    return path


@pytest.fixture(scope="session")
def random_file(tmp_path_factory):
    """Random inputs, with no masks. Do not change it."""
    path = tmp_path_factory.mktemp("traces") / "random.h5"
    masklab.capture(
        "pyjamask128",
        path,
        shares=1,
        gadget="v1",
        traces=1500,
        region="round1.sbox",
        plan="random",
        seed=2,
    )
    return path


@pytest.fixture
def public():
    """Other people's files, which the repository does not hold."""
    folder = Path(os.environ.get("MASKLAB_PUBLIC_DATA", ROOT.parent / "shared" / "public"))
    if not folder.is_dir():
        pytest.skip("the public trace files are absent; set MASKLAB_PUBLIC_DATA to their folder")
    return folder


@pytest.fixture
def few_alignment_trials(monkeypatch):
    """For programs that branch at every step, whose runs are each emulated alone."""
    monkeypatch.setattr("masklab.bench.alignment.MOST_RUNS", 64)
