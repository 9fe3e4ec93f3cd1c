"""Several fitted models as one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from ffbench.core.problem import Problem
from ffbench.core.records import Observations, Prediction, Queries
from ffbench.models.base import Model
from ffbench.models.control import Control
from ffbench.models.solved import Solved


class ByChannel(Solved):
    """Takes each channel from one of several models. The fits that ``impute`` saved in format 1 open as this.

    Args:
        models: Each reads some of the channels.
        problems: What each model is bound to, in plain values. They name its channels.
        owners: For each channel, the model that estimates it.
    """

    name = "by_channel"

    def __init__(self, models: list[Model], problems: list[dict[str, Any]], owners: list[int]) -> None:
        super().__init__()
        self.models: Any = nn.ModuleList(models)
        self.problems, self.owners = problems, owners
        del self.settings["models"]

    def describe(self) -> dict[str, Any]:
        config = super().describe()
        return config | {"init_args": config["init_args"] | {"models": [model.describe() for model in self.models]}}

    def build(self, problem: Problem) -> None:
        for model, plain in zip(self.models, self.problems, strict=True):
            model.bind(Problem.from_plain(plain))

    def groups(self, record: Observations, queries: Queries) -> Iterator[Tensor]:
        yield torch.arange(len(queries), device=self.device)

    def estimate(self, record: Observations, queries: Queries) -> Prediction:
        channels = self.problem.channels
        mean = self.mean.new_zeros(len(queries), len(channels))
        answers = []
        for index, model in enumerate(self.models):
            read = [channels.index(name) for name in model.problem.channels]
            answer = model.predict(replace(record, values=record.values[..., read]), queries)
            owned = [(own, channel) for own, channel in enumerate(read) if self.owners[channel] == index]
            for own, channel in owned:
                mean[:, channel] = answer.mean[:, own]
            if not isinstance(model, Control):  # a control's interval is the calibration's own
                answers.append((answer, owned))
        quantiles = self.calibration.quantiles(Prediction(mean), record, queries)
        for answer, owned in answers:
            for own, channel in owned:
                quantiles[:, channel] = answer.quantiles[:, own]
        return Prediction(mean, quantiles)
