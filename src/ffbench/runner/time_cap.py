"""How many steps a model can take within a time.

The steps are counted before the run, so that its schedule is a function of the step and the run can be repeated.
"""

import copy
import time
from contextlib import suppress
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer

from ffbench.core.errors import require
from ffbench.models import Model
from ffbench.models.trainers import QUIET, make_trainer
from ffbench.regimes import Regime

WARM_UP = 3
"""The first steps, which also compile, allocate and fill caches."""
LONGEST_TIMING = 2.0


def clock(accelerator: object) -> float:
    """Processor time on one CPU thread, so that other work on the machine costs a run no steps; else the wall clock."""
    return time.process_time() if accelerator == "cpu" and torch.get_num_threads() == 1 else time.perf_counter()


class _Timed(Exception):
    """Leaves the trainer without the hooks that end a fit."""


class Stopwatch(Callback):
    """Times the steps of a fit for ``seconds`` after its warm-up, and then abandons it.

    Attributes:
        warm_up: The seconds until the warm-up was over.
        per_step: The seconds of each step after that.
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def time(self, model: Model, regime: Regime, arguments: dict[str, Any]) -> None:
        """``arguments`` are the Trainer's."""
        limits = {"max_steps": 10**9, "max_epochs": -1, "limit_val_batches": 0}
        trainer = make_trainer(arguments | limits | {"callbacks": [*arguments.get("callbacks", []), self]})
        require(trainer.world_size == 1, "--seconds times one process; with several, set model.budget.steps instead.")
        self._began = clock(trainer.strategy.root_device.type)
        with suppress(_Timed):
            trainer.fit(model, datamodule=regime)

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any) -> None:
        if pl_module.device.type == "cuda":
            torch.cuda.synchronize(pl_module.device)
        steps, elapsed = trainer.global_step - WARM_UP, clock(pl_module.device.type) - self._began
        if steps <= 0:
            self.warm_up = elapsed
        elif elapsed - self.warm_up > self.seconds:
            self.per_step = (elapsed - self.warm_up) / steps
            raise _Timed


def affordable_steps(model: Model, regime: Regime, arguments: dict[str, Any], seconds: float) -> tuple[int, float]:
    """The steps that take ``seconds``, and the time of what the model does once only. Its weights stay as they are."""
    weights, watch = copy.deepcopy(model.state_dict()), Stopwatch(min(max(seconds, 0) / 10, LONGEST_TIMING))
    watch.time(model, regime, arguments | QUIET | {"callbacks": []})
    model.load_state_dict(weights)
    model.zero_grad()
    once = max(watch.warm_up - WARM_UP * watch.per_step, 0.0)
    return max(int((seconds - once) / watch.per_step), 1), once
