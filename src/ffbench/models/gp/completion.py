"""Completing the stations' series, so that a place is the same weighted sum of them at every step."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ffbench.core.interpolation import Bridge
from ffbench.models.gp.kernel import TINY

ROUNDS = 3
ITERATIONS = 12
MOST_PERSISTENCE = 0.98


@dataclass(eq=False)
class Series:
    """Complete ``values`` (S, T), and the variance (S, T) of their error, which is zero at a reading."""

    values: Tensor
    doubt: Tensor

    def swings(self) -> Tensor:
        """(S, T), the departures from each station's mean."""
        return self.values - self.values.mean(1, keepdim=True)

    def scatter(self) -> Tensor:
        """(S, S), the covariance of the swings, with the variance that the estimated values lack."""
        swings = self.swings()
        rounding = 1e-9 * swings.square().mean()  # keeps it positive definite where all series are alike
        return swings @ swings.T / swings.shape[1] + (self.doubt.mean(1) + rounding).diag()

    def __getitem__(self, stations: Tensor) -> Series:
        return Series(self.values[stations], self.doubt[stations])


def complete(readings: Tensor, coordinates: Tensor) -> Series:
    """Estimate the NaN of ``readings`` (S, T), where every station has a reading.

    The swings are taken as Gaussian, with the stations' own covariance and one autocorrelation in time. The covariance
    and the gaps are estimated in turn.
    """
    seen = ~readings.isnan()
    if seen.all():
        return Series(readings, torch.zeros_like(readings))
    series = _level_plus_offset(readings)
    usual = _usual_correlation(coordinates)
    for _ in range(ROUNDS):
        swings = series.swings()
        local = (swings - swings.mean(0)).square().mean(1) + series.doubt.mean(1)
        spread = (local + 1e-6 * swings.square().mean() + TINY).sqrt()
        shrinkage = 0.03 + len(readings) / readings.shape[1]
        precision = torch.linalg.inv(series.scatter() + shrinkage * usual * spread * spread[:, None])
        residuals = precision @ swings / precision.diag()[:, None] * seen
        persistence = _autocorrelation(residuals, seen)
        residual_variance = residuals.square().sum(1, keepdim=True) / seen.sum(1, keepdim=True)
        values = series.values + _correction(swings, ~seen, precision, persistence)
        series = Series(values, residual_variance * ~seen)
    return Series(series.values, series.doubt * _unbridged_share(seen, persistence))


def _level_plus_offset(readings: Tensor) -> Series:
    """A first estimate: the network's level at the step plus the station's usual offset from it."""
    offsets = readings.nanmean(1, keepdim=True)
    for _ in range(5):
        level = (readings - offsets).nanmean(0).nan_to_num()
        offsets = (readings - level).nanmean(1, keepdim=True)
    estimates, gaps = level + offsets, readings.isnan()
    doubt = (readings - estimates).square().nanmean(1, keepdim=True) * gaps
    return Series(torch.where(gaps, estimates, readings), doubt)


def _usual_correlation(coordinates: Tensor) -> Tensor:
    """(S, S), towards which the covariance of a short record is shrunk."""
    distances = torch.cdist(coordinates, coordinates, compute_mode="donot_use_mm_for_euclid_dist")
    return 0.75 * (-distances / distances.mean().clamp(min=TINY)).exp() + 0.25 * torch.eye(len(distances))


def _autocorrelation(residuals: Tensor, seen: Tensor) -> float:
    pairs = (seen[:, 1:] & seen[:, :-1]).sum().clamp(min=1)
    lagged = (residuals[:, 1:] * residuals[:, :-1]).sum() / pairs
    return (lagged / (residuals.square().sum() / seen.sum()).clamp(min=TINY)).clamp(0, MOST_PERSISTENCE).item()


def _correction(swings: Tensor, gaps: Tensor, precision: Tensor, persistence: float) -> Tensor:
    """The change (S, T) in the gaps that makes the swings most likely, by preconditioned conjugate gradients."""

    def gradient(values: Tensor) -> Tensor:
        whitened = values * (1 + persistence**2)
        whitened[:, 1:].sub_(values[:, :-1], alpha=persistence)
        whitened[:, :-1].sub_(values[:, 1:], alpha=persistence)
        whitened[:, [0, -1]] -= persistence**2 * values[:, [0, -1]]
        return (precision @ whitened).mul_(gaps)

    diagonal = precision.diag()[:, None]
    change, residual = torch.zeros_like(swings), -gradient(swings)
    direction = residual / diagonal
    size = (residual * direction).sum().item()
    for _ in range(ITERATIONS):
        if size < TINY:
            break
        response = gradient(direction)
        step = size / (direction * response).sum().item()
        change.add_(direction, alpha=step)
        residual.sub_(response, alpha=step)
        scaled = residual / diagonal
        previous, size = size, (residual * scaled).sum().item()
        direction = scaled.add_(direction, alpha=size / previous)
    return change


def _unbridged_share(seen: Tensor, persistence: float) -> Tensor:
    """(S, T), the share of an autoregression's variance that the readings on either side of a gap leave."""
    before, after = (persistence ** (2 * steps.double()) for steps in Bridge(seen).gaps(slice(None)))
    return (1 - before) * (1 - after) / (1 - before * after).clamp(min=TINY)
