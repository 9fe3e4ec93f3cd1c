"""The base of the gradient-trained models: loss, optimiser, scaling and the physics option."""

import math
import warnings
from abc import abstractmethod
from dataclasses import replace

import torch
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor

from ffbench.core.problem import Problem
from ffbench.core.records import Observations, Prediction, Queries
from ffbench.core.sampling import Batch, Points, Sample, Sampling
from ffbench.core.stopping import stoppable
from ffbench.models.base import Budget, Model
from ffbench.models.physics_loss import DifferenceLoss, Physics, PhysicsLoss, equation_of
from ffbench.models.progress import Progress
from ffbench.models.trainers import QUIET, TRAINER_DEFAULTS, chosen_device, hardware_of, make_trainer
from ffbench.regimes.loaders import TrainingLoader


class Network(Model):
    """A subclass builds its layers and maps a standardised :class:`Sample` to standardised outputs."""

    def __init__(self, sampling: Sampling, budget: Budget, physics: Physics | None = None) -> None:
        super().__init__(sampling, budget)
        self.physics = physics

    @property
    def label(self) -> str:
        return f"{self.name}_pinn" if self.physics else self.name

    @property
    def width_out(self) -> int:
        """Only an equation can train the channels that no sensor reads."""
        return len(equation_of(self.problem).channels if self.physics else self.problem.channels)

    def bind(self, problem: Problem) -> None:
        super().bind(problem)
        if self.physics:
            reads_context = not isinstance(self.sampling, Points) or self.sampling.sensors > 0
            self.physics_loss = (DifferenceLoss if reads_context else PhysicsLoss)(self.physics, problem)

    @abstractmethod
    def forward(self, sample: Sample) -> Tensor:
        """(N, width_out). ``sample.values`` are standardised, and NaN where nothing is visible."""

    def loss(self, sample: Sample, targets: Tensor) -> Tensor:
        """The data loss against standardised ``targets`` (N, C), which are NaN for absent channels."""
        error = self(sample)[:, : targets.shape[1]] - targets.nan_to_num()
        return mean_where_known(error.square(), targets)

    def standardised(self, sample: Sample) -> Sample:
        return replace(sample, values=((sample.values - self.mean) / self.std).float())

    def estimate(self, record: Observations, queries: Queries) -> Prediction:
        return Prediction(self._field(record, queries)[:, : len(self.problem.outputs)])

    def _field(self, record: Observations, queries: Queries) -> Tensor:
        """(N, width_out) in original units. An equation may have more channels than the data."""
        outputs = self(self.standardised(self.sampling.gather(record, self.problem.domain, queries)))
        if self.physics:
            return self.physics_loss.centre + self.physics_loss.scale * outputs
        return self.mean + self.std * outputs

    def training_step(self, batch: Batch) -> Tensor:
        loss = self.loss(self.standardised(batch.sample), ((batch.targets - self.mean) / self.std).float())
        if not self.physics:
            return loss

        def field(coordinates: Tensor) -> Tensor:
            return self._field(batch.record, Queries.anywhere(coordinates))

        if isinstance(self.physics_loss, DifferenceLoss):
            return loss + self.physics_loss.penalty(field, batch.record)
        return loss + self.physics_loss(field, loss, list(self.parameters()), self.global_step)

    def diagnostics(self) -> dict[str, float]:
        is_balanced = self.physics and not isinstance(self.physics_loss, DifferenceLoss)
        return {"physics/balance": self.physics_loss.balance.item()} if is_balanced else {}

    def optimise(self, record: Observations, quiet: bool) -> None:
        steps, progress = self.budget.steps, Progress(f"training {self.label}", not quiet)
        limits = {"max_steps": steps, "limit_val_batches": 0, "callbacks": [progress]}
        trainer = make_trainer(TRAINER_DEFAULTS | QUIET | limits | hardware_of(chosen_device()))
        device = trainer.strategy.root_device
        batches = TrainingLoader(trainer, record.to(device), self.problem.domain, self.sampling, steps, self.seed)
        with stoppable(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "You defined a `validation_step`")
            warnings.filterwarnings("ignore", "GPU available but not used")
            trainer.fit(self.train(), batches)
        self.to(device)

    def optimiser(self) -> torch.optim.Optimizer:
        rate, decay = self.budget.learning_rate, self.budget.weight_decay
        fused = not any(parameter.is_complex() for parameter in self.parameters())
        return torch.optim.AdamW(
            self.parameters(), rate, (0.9, 0.99), weight_decay=decay, foreach=not fused, fused=fused
        )

    def configure_optimizers(self) -> OptimizerLRScheduler:
        steps, optimiser = self.trainer.max_steps, self.optimiser()
        warm = math.ceil(steps / 10)

        def rate(step: int) -> float:
            if step < warm:
                return (step + 1) / warm
            return (1 + math.cos(math.pi * (step - warm) / max(steps - warm, 1))) / 2

        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, rate)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def mean_where_known(losses: Tensor, targets: Tensor) -> Tensor:
    """The mean of ``losses`` over the entries whose target is not NaN."""
    known = ~targets.isnan()
    return (losses * known).sum() / known.sum()
