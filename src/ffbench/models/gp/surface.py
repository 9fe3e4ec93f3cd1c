"""One channel of a record: fitting its kernels, and estimating it at any place.

A reading is its station's mean plus a swing. The means are one draw of a Gaussian process, and the swings at each step
are a draw of another, whose variance changes from step to step.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ffbench.core.interpolation import interpolate_in_time
from ffbench.models.gp import kernel
from ffbench.models.gp.completion import Series, complete
from ffbench.models.gp.kernel import TINY, Pairs, Places, System
from ffbench.models.gp.neighbourhoods import Neighbourhoods

MOST_BLOCKS = 6
"""How many of a large network's neighbourhoods the kernels are fitted to."""
MOST_DRAWS = 15
"""Steps are not independent, so a long record counts as this many against the prior."""
SWING_NOISE_POWER = 0.75
MEAN_NOISE_POWER = 0.25
CLEARLY = 4.0
"""A margin in log posterior density."""
NEGLIGIBLE = 0.01
"""Swings that differ between stations by less than this share of the means' variance say nothing about the means."""
STEADINESS = 4
"""How many stations' worth of weight the usual variance has in that of a step."""


class Stations:
    """The stations that have readings of a channel, with their series complete.

    Attributes:
        row: Each sensor of the record's index among them, or -1.
        busy: (T,), whether any of them reports at the step. ``seen`` and ``series`` have only those steps.
    """

    def __init__(self, places: Places, readings: Tensor) -> None:
        seen = ~readings.isnan()
        reporting, self.busy = seen.any(1), seen.any(0)
        self.row = torch.where(reporting, reporting.cumsum(0) - 1, -1)
        self.places, readings = places[reporting], readings[reporting][:, self.busy]
        self.seen = ~readings.isnan()
        self.neighbourhoods = Neighbourhoods(self.places.coordinates)
        self.series = Series(torch.empty_like(readings), torch.empty_like(readings))
        for index, members in enumerate(self.neighbourhoods.members):
            core = self.neighbourhoods.core(index)
            part = complete(readings[members], self.places.coordinates[members])[core]
            self.series.values[members[core]], self.series.doubt[members[core]] = part.values, part.doubt

    def fit_kernels(self) -> Tensor:
        """(2, parameters): that of the means, and that of the swings."""
        members = self.neighbourhoods.members
        blocks = members[torch.linspace(0, len(members) - 1, min(len(members), MOST_BLOCKS)).long()]
        pairs = Pairs(self.places[blocks], self.places[blocks])
        usual, spread = kernel.prior(self.places.static.shape[1])
        steps = self.seen.shape[1]
        swings, noise = usual, torch.ones(blocks.shape, dtype=torch.float64)
        scatter = torch.stack([self.series[block].scatter() for block in blocks])
        if scatter.abs().max() > TINY:
            draws = min(steps - 1, MOST_DRAWS)
            swings = kernel.most_likely(pairs, scatter, noise, draws, (usual, spread), usual)[0]
            noise = own_noise(kernel.among(swings, pairs, noise), scatter, steps)
            swings = kernel.most_likely(pairs, scatter, noise**SWING_NOISE_POWER, draws, (usual, spread), swings)[0]
        levels = self.series.values.mean(1)[blocks]
        levels = levels - levels.mean(1, keepdim=True)
        products = levels[:, :, None] * levels[:, None]
        # One draw says little, so the means' kernel stays near that of the swings unless it is clearly unlike it.
        noise = noise**MEAN_NOISE_POWER
        alike, alike_cost = kernel.most_likely(pairs, products, noise, 1, (swings, spread / 2), swings)
        free, free_cost = kernel.most_likely(pairs, products, noise, 1, (usual, spread), usual)
        swings_differ = scatter.diagonal(dim1=1, dim2=2).mean() - scatter.mean() > NEGLIGIBLE * levels.square().mean()
        return torch.stack([alike if swings_differ and alike_cost < free_cost + CLEARLY else free, swings])


def own_noise(matrix: Tensor, scatter: Tensor, steps: int) -> Tensor:
    """(..., S): the variance that no other station explains, over what the covariance ``matrix`` expects of it.

    Quirks that several stations share are not counted, since a new place may share them too.
    """
    count = matrix.shape[-1]
    if count < 3:
        return torch.ones_like(matrix[..., 0])
    expected = System(matrix)
    shrinkage = (0.01 + count / steps / 2) * expected.scale(scatter)[..., None, None]
    ratio = (expected.precision / System(scatter + shrinkage * matrix).precision).diagonal(dim1=-2, dim2=-1)
    return (ratio / ratio.median(-1, keepdim=True).values).clamp(min=0.3)


@dataclass(eq=False)
class Estimate:
    """The weighted sums of the stations' ``values`` and of their ``squares``, and the variance of the first."""

    values: Tensor
    squares: Tensor
    variance: Tensor

    def __getitem__(self, index: tuple[Tensor, ...] | Tensor) -> Estimate:
        return Estimate(self.values[index], self.squares[index], self.variance[index])


class Local:
    """The two processes, conditioned on one neighbourhood.

    Attributes:
        mean_scale: The factor on the means' kernel.
        step_scales: (T,), the factor on the swings' kernel at each step.
    """

    def __init__(self, kernels: Tensor, stations: Stations, members: Tensor) -> None:
        self.kernels, self.places, self.members = kernels, stations.places[members], members
        series, seen = stations.series[members], stations.seen[members]
        pairs = Pairs(self.places, self.places)
        equal = torch.ones(len(members), dtype=torch.float64)
        noise = own_noise(kernel.among(kernels[1], pairs, equal), series.scatter(), seen.shape[1])
        self.noises = noise**MEAN_NOISE_POWER, noise**SWING_NOISE_POWER
        self.systems = [System(kernel.among(own, pairs, each)) for own, each in zip(kernels, self.noises, strict=True)]

        means, swings = series.values.mean(1), series.swings()
        means = means - means.mean()
        self.mean_scale = self.systems[0].scale(means[:, None] * means)
        energy = (swings * (self.systems[1].precision @ swings)).sum(0).clamp(min=0)
        freedom = (seen.sum(0) - 1).clamp(min=0)
        usual = energy.sum() / freedom.sum().clamp(min=1)
        self.step_scales = (energy + STEADINESS * usual) / (freedom + STEADINESS)
        if len(members) == 1:  # nothing shows how places differ, so they may differ as much as times do
            self.step_scales = self.step_scales + swings.square().mean()

    def at(self, places: Places) -> list[tuple[Tensor, Tensor]]:
        """For each process, the weights (N, M) and the unscaled variance (N,) of a new station's reading."""
        pairs = Pairs(places, self.places)
        solved = []
        for own, system in zip(self.kernels, self.systems, strict=True):
            weights, variance = system.solve(kernel.covariance(own, pairs), kernel.variance(own, places))
            solved.append((weights, variance + kernel.nugget(own)))
        return solved

    def left_out(self) -> list[tuple[Tensor, Tensor]]:
        """As :meth:`at`, for each member from the others, and as if its noise were typical."""
        solved = []
        for own, system, noise in zip(self.kernels, self.systems, self.noises, strict=True):
            diagonal = system.precision.diag()
            weights = torch.eye(len(diagonal)) - system.precision / diagonal[:, None]
            solved.append((weights, 1 / diagonal + kernel.nugget(own) * (1 - noise)))
        return solved


class Surface:
    """A channel at any place and at every step of its record."""

    def __init__(self, kernels: Tensor, stations: Stations) -> None:
        self.stations = stations
        self.locals = [Local(kernels, stations, members) for members in stations.neighbourhoods.members]
        values, busy = stations.series.values, stations.busy
        self.means, self.mean_squares = values.mean(1), values.clamp(min=0).square().mean(1)
        self.latest = (busy.cumsum(0) - 1).clamp(min=0)
        self.series = stations.series
        if not busy.all():
            gappy = values.new_full((len(values), len(busy), 1), torch.nan)
            gappy[:, busy, 0] = values
            self.series = Series(interpolate_in_time(gappy)[..., 0], self.series.doubt[:, self.latest])
        # Where no station reports, the whole network's level is in doubt too.
        self.blackout = ~busy * stations.series.swings().square().mean()

    def at(self, places: Places, unknown: Tensor, steps: Tensor) -> Estimate:
        """(N, U) at N places and U steps. ``unknown`` (N, K) is the standard deviation of estimated covariates."""
        estimate = self._at(places, steps)
        for column in unknown.any(0).nonzero()[:, 0]:
            shifted = places.static + unknown * (torch.arange(unknown.shape[1]) == column)
            estimate.variance += (self._at(Places(places.coordinates, shifted), steps).values - estimate.values) ** 2
        return estimate

    def _at(self, places: Places, steps: Tensor) -> Estimate:
        shares = self.stations.neighbourhoods.shares(places.coordinates)
        total = shares.new_zeros(3, len(shares), len(steps))
        for index in shares.any(0).nonzero()[:, 0].tolist():
            near, local = shares[:, index] > 0, self.locals[index]
            part = self._weighted(local, local.at(places[near]), steps)
            total[:, near] += shares[near, index, None] * torch.stack([part.values, part.squares, part.variance])
        return Estimate(*total)

    def at_stations(self, rows: Tensor, steps: Tensor) -> Estimate:
        """(N,), from the stations' own complete series."""
        values = self.series.values[rows, steps]
        return Estimate(values, values.clamp(min=0).square(), self.series.doubt[rows, steps] + self.blackout[steps])

    def left_out(self, steps: Tensor) -> Estimate:
        """(S, U), each station from the others."""
        total = self.means.new_zeros(3, len(self.means), len(steps))
        for index, local in enumerate(self.locals):
            core = self.stations.neighbourhoods.core(index)
            part = self._weighted(local, local.left_out(), steps)[core]
            total[:, local.members[core]] = torch.stack([part.values, part.squares, part.variance])
        return Estimate(*total)

    def _weighted(self, local: Local, solved: list[tuple[Tensor, Tensor]], steps: Tensor) -> Estimate:
        (mean_weights, mean_variance), (weights, swing_variance) = solved
        members = local.members
        values, doubt = self.series.values[members[:, None], steps], self.series.doubt[members[:, None], steps]

        def summed(series: Tensor, means: Tensor) -> Tensor:
            return weights @ series + ((mean_weights - weights) @ means[members])[:, None]

        variance = local.mean_scale * mean_variance[:, None] + weights.square() @ doubt + self.blackout[steps]
        variance += swing_variance[:, None] * local.step_scales[self.latest[steps]]
        return Estimate(summed(values, self.means), summed(values.clamp(min=0).square(), self.mean_squares), variance)
