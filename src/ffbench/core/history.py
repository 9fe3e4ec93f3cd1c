"""The statistics of past fields: their mean cycles, and the covariance of the departures from those."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ffbench.core.domain import Domain

YEAR = 8765.82
"""In hours."""
HARMONICS = 3
MOST_STEPS = 2000
"""Of a longer history, this many give the covariance by which sensors are placed."""
NUGGET = 0.04
"""The share of the mean variance that is added to each sensor's own, which keeps its weights small."""
STEPS_PER_SENSOR = 8
"""With this many steps of history for each sensor, half of the covariance is tapered."""


def cycle_basis(domain: Domain, steps: int, known: int) -> Tensor:
    """(steps, K): a constant, then cosines and sines of the year and the day if ``known`` steps hold two of those."""
    times = torch.arange(steps, dtype=torch.float64)
    columns = [torch.ones_like(times)]
    for period in (0 if domain.start is None else YEAR / domain.time_step, domain.day):
        for harmonic in range(1, HARMONICS + 1):
            if 2.01 * harmonic < period <= known / 2:
                angle = times * (2 * math.pi * harmonic / period)
                columns += [angle.cos(), angle.sin()]
    return torch.stack(columns, 1)


def mean_cycles(basis: Tensor, series: Tensor) -> Tensor:
    """The least-squares coefficients (K, P) of ``series`` (T, P), which may have NaN, on ``basis`` (T, K)."""
    size = basis.shape[1]
    products = (basis[:, :, None] * basis[:, None]).flatten(1)
    ridge = torch.diag(basis.new_tensor([1e-9] + [0.05] * (size - 1)))  # for series that cover part of a cycle
    parts = []
    for part in series.split(max(2**22 // len(series), 1), 1):
        normal = ((~part.isnan()).double().T @ products).view(-1, size, size) + ridge
        parts.append(torch.linalg.solve(normal, part.nan_to_num().double().T @ basis).T)
    return torch.cat(parts, 1)


def departures_from(basis: Tensor, cycles: Tensor, series: Tensor) -> Tensor:
    """``series`` (T, P) less its cycles, in its own precision."""
    return series - basis.to(series) @ cycles.to(series)


@dataclass(frozen=True)
class Taper:
    """Damps the sample covariance of distant places, which a short history gives mostly as noise.

    Attributes:
        lengths: Those of a Gaussian, along x and y.
        weight: The share of the covariance that is tapered. The rest keeps links at any distance.
    """

    domain: Domain
    lengths: tuple[float, float]
    weight: float

    @classmethod
    def fitted(cls, domain: Domain, positions: Tensor, departures: Tensor, weight: float) -> Taper:
        """With lengths from the correlations of ``departures`` (T, P), which are 0 where they are unknown."""
        from scipy.optimize import least_squares

        chosen = evenly(len(positions), 200)
        unit = torch.nn.functional.normalize(departures[:, chosen].double(), dim=0)
        correlation = (unit.T @ unit).flatten().numpy()
        side = max(domain.size)
        squares = (_separations(domain, positions[chosen], positions[chosen]).flatten(0, 1).numpy() / side) ** 2

        def misfit(log_lengths: np.ndarray) -> np.ndarray:
            return np.exp(-squares @ np.exp(-2 * log_lengths) / 2) - correlation

        x, y = side * np.exp(least_squares(misfit, [-2.0, -2.0], bounds=(-7, 2), xtol=1e-3).x)
        return cls(domain, (float(x), float(y)), weight)

    def __call__(self, rows: Tensor, columns: Tensor) -> Tensor:
        """The factors (N, M) between positions (N, 2) and (M, 2)."""
        scaled = _separations(self.domain, rows, columns) / torch.tensor(self.lengths)
        return 1 - self.weight + self.weight * (-scaled.square().sum(-1) / 2).exp()


def _separations(domain: Domain, rows: Tensor, columns: Tensor) -> Tensor:
    """(N, M, 2). On a periodic domain they are chords, which keep the taper positive definite."""
    offsets = (rows[:, None] - columns).double()
    periods = offsets.new_tensor(domain.size)
    return periods / math.pi * (math.pi * offsets / periods).sin() if domain.periodic else offsets


def evenly(count: int, most: int) -> Tensor:
    """At most ``most`` of the indices below ``count``, in order. A golden-ratio sequence never aligns with a grid."""
    if count <= most:
        return torch.arange(count)
    return (torch.arange(most, dtype=torch.float64) * (math.sqrt(5) - 1) / 2 % 1 * count).long().unique()


class HistoryCovariance:
    """The tapered sample covariance of one channel, as :mod:`ffbench.core.placement` takes it.

    Args:
        domain: That of the history.
        positions: (P, 2).
        series: (T, P), NaN where unknown.
        sensors: How many will read the field. More of them fit more of the sample's noise, so more is tapered.
        learned: (T,), the steps to learn from; by default all.

    Attributes:
        departures: (T, P), at every step, from the cycles of the learned ones.
    """

    def __init__(
        self, domain: Domain, positions: Tensor, series: Tensor, sensors: int, learned: Tensor | None = None
    ) -> None:
        steps = slice(None) if learned is None else learned
        basis = cycle_basis(domain, len(series), len(series[steps]))
        self.departures = departures_from(basis, mean_cycles(basis[steps], series[steps]), series)
        sample = self.departures[steps]
        self.positions, self._sample = positions, sample[evenly(len(sample), MOST_STEPS)].nan_to_num().double()
        weight = sensors / (sensors + len(self._sample) / STEPS_PER_SENSOR)
        self.taper = Taper.fitted(domain, positions, self._sample, weight)
        self._variances = self._sample.square().mean(0)
        self.noise = NUGGET * self._variances.mean().item() or 1.0

    def between(self, rows: Tensor, columns: Tensor) -> Tensor:
        right, places = self._sample[:, columns] / len(self._sample), self.positions[columns]
        blocks = rows.split(max(2**18 // max(len(columns), 1), 1))
        return torch.cat(
            [self._sample[:, each].T @ right * self.taper(self.positions[each], places) for each in blocks]
        )

    def variances(self, places: Tensor) -> Tensor:
        return self._variances[places]
