"""The control ``mean``."""

from typing import Literal

import torch
from torch import Tensor

from ffbench.core.records import Observations, Prediction, Queries
from ffbench.models.control import Control, or_else, steps_of


class Mean(Control):
    """A plain average. Where it has nothing to average, it gives the training mean.

    Args:
        over: ``time`` gives each sensor its own constant, and ``network`` gives each step the mean of the sensors
            that report then. By default validation chooses.
    """

    name = "mean"

    def __init__(self, over: Literal["time", "network"] | None = None) -> None:
        super().__init__((0, 1) if over is None else (float(over == "network"),))

    def interpolate(self, record: Observations, queries: Queries) -> Prediction:
        if self.setting:
            return Prediction(or_else(self.once(record, _over_sensors)[steps_of(record, queries)], self.mean))
        constants = self.once(record, _over_time)[queries.sensors]
        return Prediction(or_else(constants.masked_fill(queries.sensors[:, None] < 0, torch.nan), self.mean))


def _over_sensors(values: Tensor) -> Tensor:
    return values.nanmean(0)


def _over_time(values: Tensor) -> Tensor:
    return values.nanmean(1)
