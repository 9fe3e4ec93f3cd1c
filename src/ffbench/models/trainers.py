"""Making Lightning's Trainer with the defaults that ffbench's models need."""

import logging
import warnings
from typing import Any

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from ffbench.core.errors import FFBenchError

TRAINER_DEFAULTS = {
    "devices": 1,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
    "use_distributed_sampler": False,
}
QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}


def hush_lightning() -> None:
    for library in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(library).setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", message=r".*LeafSpec.* is deprecated")  # raised within Lightning 2.6


def best_accelerator() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"  # Apple's GPUs lack the float64 that scoring needs


def make_trainer(arguments: dict[str, Any]) -> Trainer:
    hush_lightning()
    try:
        return Trainer(**arguments)
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise FFBenchError(f"The trainer settings are refused: {' '.join(str(error).split())}") from error
