"""Sets of targets. A model gets their queries; only the evaluation callback asks for their truth."""

import copy
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import torch
import xarray as xr
from numpy.typing import NDArray
from torch import Tensor

from ffbench.core.records import Queries
from ffbench.core.sampling import MOST_QUERIES

TIME_BLOCKS = 100
PERIOD = 48


@dataclass(eq=False)
class Truth:
    """The right answers (N, C), the same without noise if known, and each target's bootstrap block (N,)."""

    values: Tensor
    clean: Tensor | None
    blocks: Tensor


def sensor_positions(dataset: xr.Dataset) -> Tensor:
    """(S, 2)."""
    return torch.from_numpy(np.stack([dataset["x"].to_numpy(), dataset["y"].to_numpy()], 1)).float()


def spread_periods(steps: Tensor, most: int) -> Tensor:
    """Which of ``steps`` (N,) to keep so that about ``most`` remain, in whole periods spread through them all."""
    every = max(math.ceil(len(steps) / most), 1)
    return (steps // PERIOD).unique(return_inverse=True)[1] % every == 0


class Targets(ABC):
    """Targets in time order, cut into chunks that do not depend on the model or on the number of processes.

    Attributes:
        regime: The regime under which they are scored, or None if they are only drawn.
        variables: The names of their channels.
        count: How many there are.
        blocks: The number of bootstrap blocks.
    """

    def __init__(self, dataset: xr.Dataset, regime: str | None, variables: list[str], count: int) -> None:
        self.dataset, self.regime, self.variables, self.count = dataset, regime, variables, count
        self.blocks = TIME_BLOCKS

    @property
    def chunks(self) -> list[slice]:
        size = MOST_QUERIES
        return [slice(k * size, min((k + 1) * size, self.count)) for k in range(math.ceil(self.count / size))]

    @abstractmethod
    def queries(self, chunk: slice) -> Queries: ...

    @abstractmethod
    def truth(self, chunk: slice) -> Truth: ...

    def thinned(self, most: int) -> Targets:
        """About ``most`` of them, if they are of a kind that can be many."""
        return self

    def _time_blocks(self, steps: NDArray) -> Tensor:
        return torch.from_numpy(steps * TIME_BLOCKS // self.dataset.sizes["time"])


class Readings(Targets):
    """The readings under ``mask`` (S, T). The bootstrap resamples time blocks, or with ``by_sensor`` sensors."""

    def __init__(self, dataset: xr.Dataset, regime: str, mask: NDArray, by_sensor: bool = False) -> None:
        self.steps, self.sensors = (np.ascontiguousarray(index) for index in np.nonzero(mask.T))
        super().__init__(dataset, regime, dataset["channel"].to_numpy().tolist(), len(self.steps))
        self.by_sensor = by_sensor
        if by_sensor:
            self.blocks = dataset.sizes["sensor"]

    def thinned(self, most: int) -> Targets:
        kept, fewer = spread_periods(torch.from_numpy(self.steps), most).numpy(), copy.copy(self)
        fewer.steps, fewer.sensors, fewer.count = self.steps[kept], self.sensors[kept], int(kept.sum())
        return fewer

    def queries(self, chunk: slice) -> Queries:
        sensors, steps = torch.tensor(self.sensors[chunk]), torch.tensor(self.steps[chunk])
        return Queries.at_sensors(sensor_positions(self.dataset), sensors, steps)

    def truth(self, chunk: slice) -> Truth:
        sensors, steps = self.sensors[chunk], self.steps[chunk]

        def read(name: str) -> Tensor:
            return torch.from_numpy(self.dataset[name].to_numpy()[sensors, steps])

        blocks = torch.from_numpy(sensors) if self.by_sensor else self._time_blocks(steps)
        return Truth(read("readings"), read("clean") if "clean" in self.dataset else None, blocks)


class FieldPoints(Targets):
    """Points of the dense field, numbered in (time, x, y) order. With ``points`` None, all of them, never listed."""

    def __init__(self, dataset: xr.Dataset, regime: str | None, points: NDArray | None) -> None:
        self.shape, self.points = dataset["field"].shape[:3], points
        count = math.prod(self.shape) if points is None else len(points)
        super().__init__(dataset, regime, dataset["component"].to_numpy().tolist(), count)

    def _indices(self, chunk: slice) -> tuple[NDArray, ...]:
        points = np.arange(chunk.start, chunk.stop) if self.points is None else self.points[chunk]
        return tuple(np.unravel_index(points, self.shape))

    def queries(self, chunk: slice) -> Queries:
        steps, i, j = self._indices(chunk)
        x, y = self.dataset["grid_x"].to_numpy()[i], self.dataset["grid_y"].to_numpy()[j]
        return Queries.anywhere(torch.from_numpy(np.stack([x, y, steps], 1)))

    def truth(self, chunk: slice) -> Truth:
        index = self._indices(chunk)
        return Truth(torch.tensor(self.dataset["field"].to_numpy()[index]), None, self._time_blocks(index[0]))


class Snapshots(FieldPoints):
    """The whole grid at four fixed times from the step ``first`` on, for pictures."""

    def __init__(self, dataset: xr.Dataset, first: int = 0) -> None:
        frames, width, height = dataset["field"].shape[:3]
        self.steps = first + np.unique(np.rint(np.array([0.02, 0.15, 0.4, 0.85]) * (frames - 1 - first)).astype(int))
        super().__init__(dataset, None, (self.steps[:, None] * width * height + np.arange(width * height)).ravel())
