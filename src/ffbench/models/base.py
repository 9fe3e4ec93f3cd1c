"""The model contract: given visible observations and query coordinates, return predictions."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from lightning.pytorch import LightningModule
from torch import Tensor

from ffbench.core.errors import require, require_at_least, require_positive
from ffbench.core.hardware import keep_freed_memory
from ffbench.core.problem import Problem
from ffbench.core.records import Examples, Observations, Prediction, Queries, Question
from ffbench.core.sampling import Sampling


@dataclass(frozen=True)
class Budget:
    """How a model is trained: AdamW, with the rate rising over the first tenth and then falling as a cosine.

    Args:
        steps: Optimiser steps.
        batch_size: Contexts per step and process.
        learning_rate: The peak rate.
        weight_decay: AdamW's decay.
        clip: The largest gradient norm; 0 turns clipping off.
        rounds: How many times the run validates and saves checkpoints. Lightning calls a round an epoch.
        patience: Stop after this many rounds without a better validation RMSE.
    """

    steps: int = 2000
    batch_size: int = 256
    learning_rate: float = 3e-3
    weight_decay: float = 1e-4
    clip: float = 1.0
    rounds: int = 5
    patience: int = 12

    def __post_init__(self) -> None:
        require_at_least(1, steps=self.steps, batch_size=self.batch_size, rounds=self.rounds, patience=self.patience)
        require_at_least(0, weight_decay=self.weight_decay, clip=self.clip)
        require_positive(learning_rate=self.learning_rate)

    def steps_per_round(self, steps: int) -> int:
        return math.ceil(steps / self.rounds)


class Model(LightningModule, ABC):
    """Owns the scaling, and answers every kind of evaluation step through :meth:`predict`.

    A model is constructed from its settings, then bound to a :class:`Problem`, which builds its weights.
    """

    name: ClassVar[str]
    """The model's name in scores and tables."""
    sees_adjacent_times: ClassVar[bool] = True
    """False for models that read one frame at a time, which tables mark."""

    problem: Problem
    mean: Tensor
    std: Tensor

    def __init__(self, sampling: Sampling, budget: Budget) -> None:
        super().__init__()
        self.sampling, self.budget = sampling, budget

    @property
    def label(self) -> str:
        return self.name

    @property
    def width_out(self) -> int:
        """How many of the problem's outputs the model estimates. The rest come out as their prior mean, zero."""
        return len(self.problem.channels)

    def bind(self, problem: Problem) -> None:
        keep_freed_memory()
        self.problem, self.sampling = problem, replace(self.sampling, horizon=problem.horizon)
        dtype = torch.float64 if problem.precise else torch.float32
        self.register_buffer("mean", torch.tensor(problem.mean, dtype=dtype), persistent=False)
        self.register_buffer("std", torch.tensor(problem.std, dtype=dtype), persistent=False)
        self.build(problem)

    @abstractmethod
    def build(self, problem: Problem) -> None:
        """Create the layers, parameters and buffers."""

    def calibrate(self, record: Observations, validation: Examples) -> None:
        """Set what depends on the training readings, once before training. Keep it in parameters or buffers."""

    def recalibrate(self, validation: Examples) -> None:
        """Adjust to the validation readings, each time that training has found better weights."""

    @abstractmethod
    def estimate(self, record: Observations, queries: Queries) -> Prediction:
        """The first :attr:`width_out` outputs in original units, for one group of queries."""

    def groups(self, record: Observations, queries: Queries) -> Iterator[Tensor]:
        """The indices of the queries that are estimated together."""
        return self.sampling.groups(record, queries)

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def gauges(self) -> dict[str, float]:
        """Learned quantities worth plotting against the step."""
        return {}

    @torch.no_grad()
    def predict(self, record: Observations, queries: Queries) -> Prediction:
        """Estimate every output (N, outputs) in original units. The record may hold sensors never trained on."""
        require(hasattr(self, "problem"), f"This {self.label} is not fitted; use ffbench.runner.fit or load_model.")
        channels = self.problem.channels
        require(record.values.shape[-1] == len(channels), f"The readings must have the channels {channels}.")
        require(queries.coordinates.isfinite().all(), "A query's coordinates are not finite; give each an x, y and t.")
        record, queries = record.to(self.device, self.mean.dtype), queries.to(self.device)
        answer = Prediction(self.mean.new_zeros(len(queries), len(self.problem.outputs)))
        for group in self.groups(record, queries) if len(queries) else ():
            part = self.estimate(record, queries[group])
            answer.mean[group, : self.width_out] = part.mean.to(answer.mean)
            if part.quantiles is not None:
                if answer.quantiles is None:
                    answer.quantiles = answer.mean.new_zeros(*answer.mean.shape, part.quantiles.shape[-1])
                answer.quantiles[group, : self.width_out] = part.quantiles.to(answer.mean)
        return answer

    def validation_step(self, question: Question) -> Prediction:  # type: ignore[override]
        return self.predict(question.record, question.queries)

    test_step = validation_step  # type: ignore[assignment]

    def predict_step(self, question: Question) -> Prediction:
        return self.validation_step(question)
