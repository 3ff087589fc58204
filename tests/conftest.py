import os
import threading
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the test workers fill the cores already
settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Keep reviews out of the user's own folder, and fail a test that leaves a thread behind."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("LENSFIND_HOME", str(folder))
    before = set(threading.enumerate())
    yield folder
    new = set(threading.enumerate()) - before
    assert not [t for t in new if not t.daemon and not t.name.startswith("asyncio")]  # Zarr's own


@pytest.fixture(scope="session")
def samples():
    if not os.environ.get("LENSFIND_SAMPLES"):
        pytest.skip("LENSFIND_SAMPLES does not name the folder of real data")
    return Path(os.environ["LENSFIND_SAMPLES"])


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    """A folder of 160 mocks with their truth. Leave it as it is."""
    from lensfind_core.runtime.batches import finish
    from tests.making import mocks

    folder = tmp_path_factory.mktemp("survey")
    finish(mocks(160, seed=1).write(folder))
    return folder


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The file of a paper finder that has seen nothing of `survey`."""
    from lensfind_core.finder.options import TrainingOptions
    from lensfind_core.finder.training import train
    from lensfind_core.finder.training_sets import TrainingSet
    from lensfind_core.runtime.batches import finish
    from tests.making import mocks

    path, cutouts = tmp_path_factory.mktemp("model") / "paper.lfmodel", mocks(300, seed=2)
    labels = cutouts.truth_table().numbers("is_lens")
    finish(train(TrainingSet(cutouts, labels, "mocks"), TrainingOptions(finder="paper"))).save(path)
    return path


@pytest.fixture
def lensfind(capfd, monkeypatch):
    """Run the command line; return its status, its output and its errors."""
    from lensfind_app.cli import main

    def run(*arguments, status=0):
        monkeypatch.setattr("sys.argv", ["lensfind", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        captured = capfd.readouterr()
        assert (stop.value.code or 0) == status, captured.err
        return captured

    return run
