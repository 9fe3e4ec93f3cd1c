"""The model ``gp``."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ffbench.core.errors import require
from ffbench.core.problem import Problem
from ffbench.core.records import QUANTILES, Examples, Observations, Prediction, Queries
from ffbench.models.control import Control, steps_of
from ffbench.models.gp import kernel
from ffbench.models.gp.kernel import Pairs, Places
from ffbench.models.gp.placing import Placing
from ffbench.models.gp.scale import Scale
from ffbench.models.gp.surface import Stations, Surface

PLACES_AT_ONCE = 128
QUERIES_AT_ONCE = 2**16
MOST_LEFT_OUT = 300_000


class GaussianProcess(Control):
    """A Gaussian process over place and static covariates, such as elevation. It has no settings.

    Each channel has one kernel for the stations' means and one for their swings about those means, both fitted by
    likelihood. Noisy stations count for less, skewed readings are modelled as square roots, and the quantiles are those
    of leaving each station out. A sensor's own gaps come from the other sensors and its readings on either side. In
    forecasting it is persistence.
    """

    name = "gp"
    kernels: Tensor
    """(C, 2, parameters): those of the means and of the swings."""
    variances: Tensor
    """(C, 3): the factors on the two kernels, and the variance of the network's level."""

    def build(self, problem: Problem) -> None:
        super().build(problem)
        channels = len(problem.channels)
        self.placing = Placing(problem)
        self.scales = torch.nn.ModuleList(Scale() for _ in range(channels))
        self.register_buffer("kernels", kernel.prior(len(problem.static))[0].repeat(channels, 2, 1))
        self.register_buffer("variances", torch.ones(channels, 3, dtype=torch.float64))
        self._forget()
        self.register_load_state_dict_post_hook(GaussianProcess._forget)

    def _forget(self, *_: Any) -> None:
        self._conditioned: tuple[Observations, list[Surface | None]] | None = None

    def calibrate(self, record: Observations, validation: Examples | None = None) -> None:
        self.placing.fit(record)
        places = self.placing.of_sensors(record)[0]
        surfaces: list[Surface | None] = []
        for channel, scale in enumerate(self._scales()):
            readings = record.values[..., channel].cpu().double()
            scale.choose(readings)
            stations = Stations(places, scale.forward(readings))
            kernels = stations.fit_kernels()
            surface = Surface(kernels, stations)
            self.kernels[channel] = kernels
            self.variances[channel] = _variances(surface)
            if len(surface.means) > 2:
                steps = stations.busy.nonzero()[:, 0]
                count = min(len(steps), max(MOST_LEFT_OUT // len(surface.means), 1))
                steps = steps[torch.randperm(len(steps), generator=torch.Generator().manual_seed(0))[:count]]
                scale.calibrate(surface.left_out(steps), readings[stations.row >= 0][:, steps])
            surfaces.append(surface)
        self._conditioned = record, surfaces

    def _scales(self) -> list[Scale]:
        return list(self.scales)  # type: ignore[arg-type]

    def _surfaces(self, record: Observations) -> list[Surface | None]:
        """Each channel conditioned on ``record``, or None if it has no reading there. The last record's are kept."""
        if self._conditioned is None or self._conditioned[0] is not record:
            places = self.placing.of_sensors(record)[0]
            surfaces: list[Surface | None] = []
            for channel, scale in enumerate(self._scales()):
                values = scale.forward(record.values[..., channel].cpu().double())
                empty = values.isnan().all()
                surfaces.append(None if empty else Surface(self.kernels[channel].cpu(), Stations(places, values)))
            self._conditioned = record, surfaces
        return self._conditioned[1]

    def groups(self, record: Observations, queries: Queries) -> Iterator[Tensor]:
        """Queries at one place go together, so that its weights are solved once."""
        order = queries.positions[:, 1].argsort(stable=True)
        order = order[queries.positions[order, 0].argsort(stable=True)]
        starts = _changes(queries.positions[order]).nonzero()[PLACES_AT_ONCE::PLACES_AT_ONCE, 0]
        for part in order.tensor_split(starts.cpu()):
            yield from part.split(QUERIES_AT_ONCE)

    def interpolate(self, record: Observations, queries: Queries) -> Prediction:
        steps, sensors = steps_of(record, queries).cpu(), queries.sensors.cpu()
        described = torch.cat([queries.positions.cpu().double(), self.placing.given(record, queries)], 1)
        is_first = _changes(described.nan_to_num(torch.inf))
        place_of = is_first.cumsum(0) - 1
        places, unknown = self.placing.places(record, described[is_first, :2], described[is_first, 2:])
        distinct_steps, step_of = steps.unique(return_inverse=True)

        means, quantiles = [], []
        for channel, (scale, surface) in enumerate(zip(self._scales(), self._surfaces(record), strict=True)):
            if surface is None:
                mean = torch.full((len(steps),), self.problem.mean[channel], dtype=torch.float64)
                spread = mean[:, None] + self.problem.std[channel] * torch.special.ndtri(QUANTILES)
            else:
                mean, spread = scale.inverse(surface.at(places, unknown, distinct_steps)[place_of, step_of])
                rows = torch.where(sensors >= 0, surface.stations.row[sensors], -1)
                own = rows >= 0
                mean[own], spread[own] = scale.inverse_at_stations(surface.at_stations(rows[own], steps[own]))
            means.append(mean)
            quantiles.append(spread)
        return Prediction(torch.stack(means, 1), torch.stack(quantiles, 1))

    def covariance(
        self,
        positions: Tensor,
        others: Tensor,
        static: Tensor | None = None,
        other_static: Tensor | None = None,
        channel: int = 0,
    ) -> Tensor:
        """The field's covariance (N, M) between ``positions`` (N, 2) and ``others`` (M, 2), before any reading.

        It is in the channel's units squared, in float64, and without :meth:`noise`. Covariates (N, K) and (M, K) that
        are NaN or not given are interpolated between those of the sensors that the model was fitted to.
        """
        rows, columns = self._placed(positions, static), self._placed(others, other_static)
        kernels, (*factors, level) = self.kernels[channel].cpu(), self.variances[channel].cpu()
        blocks = []
        for block in torch.arange(len(positions)).split(max(2**20 // max(len(others), 1), 1)):
            pairs = Pairs(rows[block], columns)
            blocks.append(sum(size * kernel.covariance(own, pairs) for own, size in zip(kernels, factors, strict=True)))
        return (torch.cat(blocks) + level) * self._scales()[channel].slope ** 2  # type: ignore[arg-type]

    def noise(self, channel: int = 0) -> float:
        """The variance of what a typical sensor shares with no other place, in the channel's units squared."""
        nuggets = torch.stack([kernel.nugget(own) for own in self.kernels[channel]])
        return (nuggets @ self.variances[channel, :2]).item() * self._scales()[channel].slope ** 2

    def _placed(self, positions: Tensor, static: Tensor | None) -> Places:
        require(positions.shape[1:] == (2,), f"Positions need the shape (N, 2), not {tuple(positions.shape)}.")
        return self.placing.places(None, positions.cpu().double(), self.placing.checked(static, len(positions)))[0]


def _changes(rows: Tensor) -> Tensor:
    """(N,), whether each of ``rows`` (N, D) differs from the one before."""
    return torch.cat([rows.new_ones(1, dtype=torch.bool), (rows[1:] != rows[:-1]).any(1)])


def _variances(surface: Surface) -> Tensor:
    means = torch.stack([local.mean_scale for local in surface.locals]).mean()
    swings = torch.stack([local.step_scales.mean() for local in surface.locals]).mean()
    return torch.stack([means, swings, means + surface.stations.series.values.mean(0).var(correction=0)])
