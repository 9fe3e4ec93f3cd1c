"""A shipped model on a regime, trained step by step so that its speed can be read off."""

import itertools
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import torch
from lightning.pytorch.loggers import CSVLogger

from ffbench.models import Model
from ffbench.models.checkpoint import Fold, History
from ffbench.models.progress import Progress
from ffbench.models.trainers import QUIET, TRAINER_DEFAULTS, best_accelerator
from ffbench.regimes import Regime
from ffbench.runner.parser import Runner, split_arguments
from ffbench.runner.run_checkpoint import RunCheckpoint
from ffbench.runner.time_cap import Stopwatch
from ffbench.runner.training import bound_model

DEVICE = torch.device(best_accelerator())


def prepared(*arguments: object, regime: Regime | None = None, calibrated: bool = True) -> tuple[Model, Regime]:
    """What `ffbench fit` would train with these arguments. ``regime`` saves loading the same data again."""
    runner = Runner("fit", *split_arguments("fit", [str(each) for each in arguments])[1:])
    if regime:
        runner.regime = regime
    else:
        runner.regime.select()
    return bound_model(runner, prepared=calibrated).to(DEVICE), runner.regime


def training(model: Model, regime: Regime, batches: int = 0) -> Iterator[None]:
    """Takes a step each time that it is advanced, without Lightning. With ``batches``, so many are drawn beforehand."""
    record, optimiser = regime.current.training_record.to(DEVICE), model.optimiser()
    readings, generator = record.visible.nonzero(), torch.Generator(DEVICE)
    model.trainer = count = SimpleNamespace(global_step=0, accumulate_grad_batches=1)  # all that a model reads

    def draw() -> object:
        drawn = torch.randint(len(readings), (model.sampling.batch_size,), device=DEVICE)
        return model.sampling.draw(record, regime.current.problem.domain, readings[drawn], generator)

    for batch in itertools.cycle([draw() for _ in range(batches)]) if batches else iter(draw, None):
        loss = model.train().training_step(batch)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), model.budget.clip or torch.inf)
        optimiser.step()
        count.global_step += 1
        yield


def seconds_per_step(model: Model, regime: Regime, seconds: float, folder: Any = None) -> float:
    """Under Lightning, with the loader. With a ``folder``, also with all the logging of `ffbench fit`."""
    watch = Stopwatch(seconds)
    arguments = TRAINER_DEFAULTS | QUIET | {"accelerator": DEVICE.type}
    if folder:
        checkpoints = RunCheckpoint(folder, History({}, [Fold({}, {})]), model)
        arguments |= {"logger": CSVLogger(folder), "enable_checkpointing": True, "log_every_n_steps": 1}
        arguments["callbacks"] = [Progress("overhead"), checkpoints]
    watch.time(model.train(), regime, arguments)
    model.to(DEVICE).eval()
    return watch.per_step
