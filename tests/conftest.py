import gc
import os

import pytest
import torch

from ffbench.models import Linear

torch.set_num_threads(1)
gc.set_threshold(50_000)  # each full collection walks the libraries' million objects


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """Keep simulations and W&B's files out of the user's folders, and give each subprocess one thread."""
    root = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FFBENCH_CACHE", str(root / "cache"))
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setenv("PYTHONPATH", os.path.dirname(__file__), prepend=os.pathsep)
        for name in ("DATA", "CACHE", "CONFIG", "ARTIFACT"):
            patch.setenv(f"WANDB_{name}_DIR", str(root / "wandb"))
        yield


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def one_control(monkeypatch):
    """Scoring five controls is most of the work of a tiny run. Each of them is tested as a model."""
    monkeypatch.setattr("ffbench.runner.scoring.CONTROLS", (Linear,))


@pytest.fixture
def undrawn(monkeypatch):
    """Drawing the report's figures is most of the work of a small ``impute``. They are still put together."""
    monkeypatch.setattr("ffbench.report.network_page.inline_svg", lambda figure: "")


@pytest.fixture
def data_folder(tmp_path, monkeypatch):
    """An empty FFBENCH_DATA."""
    monkeypatch.setenv("FFBENCH_DATA", str(tmp_path / "data"))
    return tmp_path / "data"
