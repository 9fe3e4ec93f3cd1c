"""The control ``kriging``."""

import warnings

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ffbench.core.errors import require_at_least
from ffbench.core.interpolation import interpolate_in_time
from ffbench.core.problem import Problem
from ffbench.core.records import Examples, Observations, Prediction, Queries
from ffbench.core.sampling import Points
from ffbench.models.control import SeriesControl

LAG_BINS = 12
LEAST_NUGGET = 1e-4


class Kriging(SeriesControl):
    """Ordinary kriging from the sensors that report at the query's step; ``linear`` when none does.

    GSTools fits one exponential variogram per channel to all training steps. Nearly every step has its own set of
    reporting sensors, so the systems are solved here in batches rather than by one library call each.

    Args:
        neighbours: How many of the nearest reporting sensors are used.
    """

    name = "kriging"
    sees_adjacent_times = False
    variograms: Tensor
    """(C, 3): the partial sill and nugget of standardised values, and the length scale."""

    def __init__(self, neighbours: int = 24) -> None:
        require_at_least(1, neighbours=neighbours)
        super().__init__()
        self.neighbourhood = Points(batch_size=1, sensors=neighbours)

    def build(self, problem: Problem) -> None:
        super().build(problem)
        self.register_buffer("variograms", torch.ones(len(problem.channels), 3, dtype=torch.float64))

    def complete(self, values: Tensor) -> Tensor:
        return interpolate_in_time(values)

    def calibrate(self, record: Observations, validation: Examples) -> None:
        distances = self.problem.domain.distances(record.positions, record.positions)
        for channel, values in enumerate(((record.values - self.mean) / self.std).double().unbind(-1)):
            halves, counts = pair_differences(values)
            pairs = (counts > 0).triu(1)
            fitted = self._fit(distances[pairs].numpy(), halves[pairs].numpy(), counts[pairs].numpy())
            self.variograms[channel] = torch.tensor(fitted)

    def _fit(self, distances: NDArray, halves: NDArray, counts: NDArray) -> tuple[float, float, float]:
        """Fit to each pair of sensors' distance and :func:`pair_differences`."""
        import gstools

        spacing = self.problem.spacing
        bins = np.array_split(np.argsort(distances), max(min(LAG_BINS, len(distances)), 1))
        if len(bins) < 3:  # too few pairs for three parameters
            return 1.0, LEAST_NUGGET, spacing
        lags = np.array([distances[pairs].mean() for pairs in bins], float) / spacing
        semivariance = np.array([halves[pairs].sum() / counts[pairs].sum() for pairs in bins])
        model = gstools.Exponential(dim=2)
        model.set_arg_bounds(var=[1e-6, 100.0], len_scale=[0.05, 1000.0], nugget=[LEAST_NUGGET, 10.0])
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Covariance of the parameters")  # which is not used
            model.fit_variogram(lags, semivariance, init_guess="current", loss="linear", max_eval=100_000)
        return float(model.var), float(model.nugget), float(model.len_scale) * spacing

    def interpolate(self, record: Observations, queries: Queries) -> Prediction:
        sample = self.neighbourhood.gather(record, self.problem.domain, queries)
        offsets = self.problem.domain.offset(sample.positions, queries.positions[:, None]).double()
        means, variances = [], []
        for values, variogram in zip(sample.values[:, :, 0].unbind(-1), self.variograms, strict=True):
            weights, variance = kriging_weights(offsets, ~values.isnan(), variogram)
            means.append((weights * values.nan_to_num()).sum(1))
            variances.append(variance + variogram[1] * (queries.sensors >= 0))
        mean, std = torch.stack(means, 1), torch.stack(variances, 1).clamp(min=0).sqrt()
        silent = mean.isnan()
        if silent.any():
            mean = torch.where(silent, super().interpolate(record, queries).mean, mean)
            std = std.masked_fill(silent, 1.0)
        return Prediction.gaussian(mean, self.std * std)


def pair_differences(series: Tensor) -> tuple[Tensor, Tensor]:
    """For each pair of ``series`` (S, T), half their summed squared difference, and the number of shared steps."""
    seen, series = (~series.isnan()).to(series.dtype), series.nan_to_num()
    squares = series.square() @ seen.T
    return (squares + squares.T) / 2 - series @ series.T, seen @ seen.T


def kriging_weights(offsets: Tensor, seen: Tensor, variogram: Tensor) -> tuple[Tensor, Tensor]:
    """The weights (N, K) of sensors at ``offsets`` (N, K, 2) from each place, and the field's variance (N,) there."""
    (sill, nugget, length), seen = variogram, seen.double()  # absent sensors decouple, and get no weight
    among = sill * torch.exp(-torch.cdist(offsets, offsets) / length) * seen[:, :, None] * seen[:, None, :]
    among = among + nugget * torch.eye(offsets.shape[1], device=offsets.device)
    towards = sill * torch.exp(-offsets.norm(dim=-1) / length) * seen
    simple, level = torch.linalg.solve(among, torch.stack([towards, seen], -1)).unbind(-1)
    multiplier = (1 - simple.sum(1)) / level.sum(1)  # makes the weights sum to one; infinite with no sensor
    weights = simple + multiplier[:, None] * level
    return weights, sill - (weights * towards).sum(1) + multiplier
