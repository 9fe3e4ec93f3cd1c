"""The leak test: a model that is fitted again with garbage in all that it may not see must not change."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
import xarray as xr
from lightning_utilities import apply_to_collection
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.regimes import PastFields, Regime
from ffbench.regimes.split import Split
from ffbench.runner.jobs import fit
from ffbench.runner.parser import Runner, split_arguments
from ffbench.sources.base import Role

VISIBLE = ("outage_role", "outage_context", "lends_gaps", "static", "covariates")
"""The variables of a dataset that hold no answers."""


def check_leaks(arguments: Sequence[str]) -> None:
    """``ffbench leaks``, which takes the configs and settings of ``fit`` and keeps no files."""
    options, files, overrides = split_arguments("leaks", arguments)
    runner = Runner("leaks", files, overrides)
    require(not (options.out or options.ckpt_path or options.wandb), "leaks keeps no run; give it only configs.")
    require(not isinstance(runner.regime, PastFields), "This regime shows past fields to models; test on another.")
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(StringIO()):

        def fitted(name: str) -> Path:
            return fit([*arguments, "--trainer.devices=1", "--trainer.num_nodes=1", "--out", str(Path(scratch, name))])

        honest = fitted("honest")
        with poisoning(forecast_origin(honest)):
            poisoned = fitted("poisoned")
        if changed := difference(honest, poisoned):
            require(
                not difference(honest, fitted("again")),
                "Two honest fits differ, so leaks cannot be told; seed the model, or pass --trainer.accelerator cpu.",
            )
            raise FFBenchError(f"The model leaks: hidden values changed {changed}. Let it read only what it is given.")
    print("No leak: the weights and predictions are the same when every hidden value is garbage.")


@contextmanager
def poisoning(origin: int | None = None) -> Iterator[None]:
    """Within the block, once noise and split are fixed, all that no model may see is overwritten with finite garbage.

    That is the dense field, the clean readings, a simulation's inputs and every test target, or in forecasting every
    reading after the step ``origin``.
    """
    honest_distribute, honest_select = Regime.distribute, Regime.select

    def distribute(regime: Regime, dataset: xr.Dataset, roles: NDArray) -> Split:
        rng, dataset = np.random.default_rng(0), dataset.copy()
        for name in [name for name in dataset.data_vars if name not in VISIBLE]:
            array = dataset[name]
            garbage = rng.random(array.shape, np.float32)
            garbage += 1
            garbage *= 50
            if name == "readings":
                secret = roles == Role.TEST if origin is None else np.arange(roles.shape[1])[None] > origin
                garbage = np.where(np.atleast_3d(secret) & array.notnull().to_numpy(), garbage, array)
            dataset[name] = array.copy(data=garbage)
        regime.dataset = dataset
        return honest_distribute(regime, dataset, roles)

    def select(regime: Regime, fold: int = 0) -> Split:
        vars(regime).pop("dataset", None)  # another fold's garbage is this fold's training data
        return honest_select(regime, fold)

    with mock.patch.multiple(Regime, distribute=distribute, select=select):
        yield


def forecast_origin(folder: Path) -> int | None:
    """The step from which a run makes its first two forecasts, or None if it makes none."""
    if not (horizon := _horizon(folder)):
        return None
    tested = xr.load_dataset(folder / "predictions.nc")["observed"].count(["sensor", "channel"]).to_numpy()
    return int(np.flatnonzero(tested)[0]) + 1 - horizon


def difference(honest: Path, other: Path) -> str | None:
    """What first differs between the weights and predictions of two run folders, if anything does."""
    for name in ("best.ckpt", "last.ckpt"):
        try:
            np.testing.assert_equal(_fitted(honest / name), _fitted(other / name))
        except AssertionError:
            return "its weights"
    origin = forecast_origin(honest)
    compared = slice(None if origin is None else origin + _horizon(honest) + 1)  # later targets rightly see garbage
    for path in honest.glob("*.nc"):
        first, second = (
            xr.load_dataset(folder / path.name).isel(time=compared).drop_vars(["observed", "true"], errors="ignore")
            for folder in (honest, other)
        )
        if not first.equals(second):
            return "its predictions"
    return None


def _horizon(folder: Path) -> int:
    return json.loads((folder / "run.json").read_bytes())["horizon"]


def _fitted(path: Path) -> Any:
    checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    folds = [(fold["problem"], fold["weights"]) for fold in checkpoint["ffbench"]["folds"]]
    return apply_to_collection([checkpoint["state_dict"], folds], torch.Tensor, torch.Tensor.numpy)
