"""The methods that compete to fill a variable, behind one interface."""

import math
import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from numpy.typing import NDArray

from ffbench.core.domain import Domain
from ffbench.core.gaps import Gaps
from ffbench.core.patches import PATCH, WHOLE
from ffbench.core.problem import Problem
from ffbench.core.records import Examples, Observations, Queries
from ffbench.io.reading.variables import Variable
from ffbench.models import Budget, Hybrid, InverseDistance, Kriging, Linear, Mean, Model, Smoother
from ffbench.models.layers import Warp
from ffbench.models.progress import Progress
from ffbench.models.trainers import QUIET, TRAINER_DEFAULTS, best_accelerator, make_trainer
from ffbench.regimes.loaders import TrainingLoader

KINDS: dict[str, type[Model]] = {kind.name: kind for kind in (Linear, Smoother, Mean, InverseDistance, Kriging, Hybrid)}
"""The simplest first, which wins a tie."""
SPATIAL = (InverseDistance.name, Kriging.name)
STEPS_A_MINUTE = 800
PASSES = 25
"""Training sees no reading more often than this, on average."""


@dataclass(eq=False)
class Answer:
    """One variable's estimates (N,), and how far its uncalibrated interval reaches on either side."""

    estimate: NDArray
    below: NDArray
    above: NDArray

    @classmethod
    def of(cls, variable: Variable, mean: NDArray, below: NDArray, above: NDArray) -> Answer:
        """From those of the variable's channels (N, channels)."""
        estimate, least = variable.decode(mean), 10.0**-variable.decimals
        if not variable.turn:
            return cls(estimate, np.maximum(below[:, 0], least), np.maximum(above[:, 0], least))
        # A short mean vector leaves its direction open.
        reach = (below + above).mean(1) / 2 / np.hypot(*mean.T).clip(0.2) * variable.turn / (2 * math.pi) + least
        return cls(estimate, reach, reach)

    def misses(self, variable: Variable, readings: NDArray) -> NDArray:
        """The factor by which the interval would have to grow to hold each reading."""
        error = variable.error(self.estimate, readings)
        return np.abs(error) / np.where(error > 0, self.below, self.above)


@dataclass(eq=False)
class Method:
    """A fitted model of some of the channels.

    Attributes:
        warp: For a model without intervals, what says how errors grow with the level.
    """

    model: Model
    settings: dict[str, Any]
    channels: slice
    warp: Warp

    @classmethod
    def new(cls, name: str, settings: dict[str, Any], channels: slice, problem: Problem) -> Method:
        arguments = dict(settings)
        if name == Hybrid.name:
            arguments |= {"gaps": Gaps(**settings["gaps"]), "budget": Budget(**settings["budget"])}
        model = KINDS[name](**arguments)
        with torch.random.fork_rng():
            torch.manual_seed(0)
            model.bind(problem)
        return cls(model.eval(), settings, channels, Warp(len(problem.channels)))

    @classmethod
    def control(cls, name: str, channels: slice, names: list[str], domain: Domain, examples: Examples) -> Method:
        """``examples`` hold those ``channels`` alone."""
        method = cls.new(name, {}, channels, Problem.of(domain, names, examples.record))
        method.warp.fit(examples.record.values)
        if len(examples.queries) or name == Kriging.name:
            method.model.calibrate(examples.record, examples)
        return method

    @classmethod
    def hybrid(cls, names: list[str], domain: Domain, record: Observations, minutes: float, quiet: bool) -> Method:
        settings = _hybrid_settings(record, minutes)
        method = cls.new(Hybrid.name, settings, slice(0, len(names)), Problem.of(domain, names, record))
        model, steps = method.model, settings["budget"]["steps"]
        assert isinstance(model, Hybrid)
        model.warp.fit(record.values)
        trainer = make_trainer(
            TRAINER_DEFAULTS
            | QUIET
            | {"accelerator": best_accelerator(), "max_steps": steps, "gradient_clip_val": model.budget.clip}
            | {"limit_val_batches": 0, "callbacks": [_Deadline(60 * minutes), Progress("training hybrid", not quiet)]}
        )
        device = trainer.strategy.root_device
        with torch.random.fork_rng(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You defined a `validation_step`")
            trainer.fit(model.train(), TrainingLoader(trainer, record.to(device), domain, model.sampling, steps, 0))
        model.to(device).eval()
        return method

    def ask(self, positions: NDArray, values: NDArray, cells: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """The mean and its two reaches (N, channels) at the true ``cells`` (S, T), given ``values`` (S, T, C)."""
        record = Observations(torch.from_numpy(positions), torch.from_numpy(values[..., self.channels]))
        prediction = self.model.predict(record, queries_at(record, cells))
        mean = prediction.mean.cpu()
        if isinstance(self.model, Hybrid) and prediction.quantiles is not None:
            low, high = prediction.quantiles[..., [0, -1]].cpu().unbind(-1)
            least = (high - low) / 20
            return mean.numpy(), (mean - low).maximum(least).numpy(), (high - mean).maximum(least).numpy()
        reach = self.warp.slope(self.warp(mean)).numpy()
        return mean.numpy(), reach, reach

    def to_plain(self) -> dict[str, Any]:
        return {
            "name": self.model.name,
            "settings": self.settings,
            "channels": [self.channels.start, self.channels.stop],
            "problem": self.model.problem.to_plain(),
            "weights": {name: tensor.cpu() for name, tensor in self.model.state_dict().items()},
            "warp": dict(self.warp.state_dict()),
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Method:
        problem = Problem.from_plain(plain["problem"])
        method = cls.new(plain["name"], plain["settings"], slice(*plain["channels"]), problem)
        method.model.load_state_dict(plain["weights"])
        method.warp.load_state_dict(plain["warp"])
        method.model.to(best_accelerator() if plain["name"] == Hybrid.name else "cpu")
        return method


def queries_at(record: Observations, cells: NDArray) -> Queries:
    """In the order of ``numpy.nonzero``."""
    return Queries.at_sensors(record.positions, *torch.from_numpy(cells).nonzero(as_tuple=True))


def _hybrid_settings(record: Observations, minutes: float) -> dict[str, Any]:
    """Sizes that follow from the record's shape alone, so that a run can be repeated."""
    sensors, steps, channels = record.values.shape
    window, wide = 2 * min(6, max(steps // 4, 1)), channels > 4
    sensors = sensors if sensors <= WHOLE else PATCH
    batch = min(max((120 if wide else 300) // sensors, 4), 32)
    passes = PASSES * int(record.visible.sum()) // (batch * sensors * window)
    count = max(min(passes, round(STEPS_A_MINUTE * minutes)), 20)
    return {
        "window": window,
        "margin": min(48, steps),
        "width": 128 if wide else 64,
        "heads": 2,
        "mixes": 0 if sensors < 3 else 2 if wide else 4,
        "layers": 3 if count > 500 else 2,
        "dropout": 0.1 * (count == passes),
        "hide_sensors": 0.03 * (sensors > 3),
        "gaps": {"copied": 0.7, "points": 0.05, "blackouts": 0.05, "group_outages": 0.05},
        "budget": {"steps": count, "batch_size": batch, "learning_rate": 3e-3, "weight_decay": 0.05, "rounds": 1},
    }


class _Deadline(Callback):
    """On a machine too slow for the steps, hurries the learning rate's decay so that training ends in time."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.start = time.monotonic()

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        schedule = trainer.lr_scheduler_configs[0].scheduler
        due = ((time.monotonic() - self.start) / self.seconds - 0.1) / 0.9  # a slow start is forgiven
        schedule.last_epoch = max(schedule.last_epoch, int(due * trainer.max_steps))
        trainer.should_stop |= schedule.last_epoch >= trainer.max_steps
