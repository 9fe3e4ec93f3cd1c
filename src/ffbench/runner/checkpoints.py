"""Opening a checkpoint with the user's own configs, and writing one atomically."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from ffbench.core.files import atomic
from ffbench.models import Model
from ffbench.models.checkpoint import classes_in
from ffbench.runner import configs


def load_model(path: str | Path, config: Sequence[str] = (), fold: int = 0) -> Model:
    """The fitted model of a checkpoint, ready to :meth:`~ffbench.models.Model.predict`. It needs no data.

    Args:
        path: best.ckpt or last.ckpt.
        config: Your own config files, if the checkpoint names classes of yours.
        fold: Which model of a k-fold run.
    """
    trusted = classes_in([configs.read_experiment(str(name)) for name in config])
    return Model.load_from_checkpoint(path, fold=fold, trusted=trusted)


class SafeCheckpointIO(TorchCheckpointIO):
    """Renames within the run folder, so that a kill never leaves half a checkpoint."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with atomic(Path(path)) as scratch:
            torch.save(checkpoint, scratch)
