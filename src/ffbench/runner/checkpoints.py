"""Reading and writing checkpoints. They hold only tensors and plain values, and load with ``weights_only=True``."""

import pickle
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO
from torch import Tensor

from ffbench.core.errors import FFBenchError, require
from ffbench.core.files import atomic
from ffbench.core.problem import Problem
from ffbench.evaluation.record import require_format
from ffbench.models import Model
from ffbench.runner import configs
from ffbench.runner.configs import Config
from ffbench.runner.parser import Runner

OWN_CLASS = re.compile(r"ffbench\.(models|regimes|sources|physics)(\.[a-z_0-9]+)?\.[A-Z]\w*")


@dataclass
class Fold:
    """How far one fold's training has come.

    Attributes:
        problem: What its model was bound to, in plain values.
        fingerprints: Those of its data and split.
        weights: The best weights so far.
        rmse: Their validation RMSE.
        stale: Rounds since then.
        curve: (step, seconds, validation RMSE) per round.
        seconds: Time spent fitting.
        done: Whether training is over.
    """

    problem: dict[str, Any]
    fingerprints: dict[str, str]
    weights: dict[str, Tensor] = field(default_factory=dict)
    rmse: float = float("inf")
    stale: int = 0
    curve: list[list[float]] = field(default_factory=list)
    seconds: float = 0.0
    done: bool = False

    def restore(self, model: Model) -> Model:
        """Bind a new ``model`` and give it the weights."""
        model.bind(Problem.from_plain(self.problem))
        try:
            model.load_state_dict(self.weights)
        except RuntimeError as error:
            raise FFBenchError("The checkpoint's weights do not fit this model; drop the --model options.") from error
        return model.eval()


@dataclass
class History:
    """What ffbench adds to a Lightning checkpoint: the run's identity, its config, and every fold begun so far."""

    identity: str
    config: Config
    split: str
    folds: list[Fold] = field(default_factory=list)


def portable(settings: Config) -> Config:
    """The part of a config that a checkpoint keeps: no trainer setting that could name a class, a path or a service."""
    trainer = {key: value for key, value in settings.get("trainer", {}).items() if isinstance(value, int | float)}
    return {key: settings[key] for key in ("seed_everything", "model", "data")} | {"trainer": trainer}


def read_checkpoint(path: Path, own_configs: list[Config]) -> tuple[History, dict[str, Tensor]]:
    """A checkpoint's history and its own weights. It may name only ffbench classes or those in ``own_configs``."""
    require(path.is_file(), f"There is no checkpoint at {path}; give the path of a run's best.ckpt or last.ckpt.")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        saved = checkpoint["ffbench"]
        require_format(saved["format"], path)
        folds = [Fold(**fold) for fold in saved["folds"]]
        history = History(saved["identity"], portable(saved["config"]), saved["split"], folds)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, TypeError, ValueError) as error:
        raise FFBenchError(f"{path} is damaged or is not an ffbench checkpoint; use the run's other one.") from error
    for name in sorted(configs.classes_in(history.config) - configs.classes_in(own_configs)):
        require(
            OWN_CLASS.fullmatch(name),
            f"{path} names the class {name}, which is not ffbench's. If you trust it, pass a --config that names it.",
        )
    return history, checkpoint["state_dict"]


def load_model(path: str | Path, config: Sequence[str] = (), fold: int = 0) -> Model:
    """The fitted model of a checkpoint, ready to :meth:`~ffbench.models.Model.predict`. It needs no data.

    Args:
        path: best.ckpt or last.ckpt.
        config: Your own config files, if the checkpoint names classes of yours.
        fold: Which model of a k-fold run.
    """
    history, weights = read_checkpoint(Path(path), [configs.read_experiment(str(name)) for name in config])
    require(0 <= fold < len(history.folds), f"fold must be between 0 and {len(history.folds) - 1}.")
    history.folds[-1].weights = weights
    with torch.random.fork_rng():
        return history.folds[fold].restore(Runner("predict", [history.config]).new_model())


class SafeCheckpointIO(TorchCheckpointIO):
    """Renames within the run folder, so that a kill never leaves half a checkpoint."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with atomic(Path(path)) as scratch:
            torch.save(checkpoint, scratch)
