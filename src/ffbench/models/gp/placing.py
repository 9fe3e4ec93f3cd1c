"""From positions and static covariates to the scaled places that a kernel takes."""

import math

import torch
from torch import Tensor

from ffbench.core.errors import require
from ffbench.core.problem import Problem
from ffbench.core.records import Observations, Queries
from ffbench.models.gp.kernel import TINY, Places
from ffbench.models.gp.neighbourhoods import Neighbourhoods
from ffbench.models.solved import Learned


class Placing(Learned):
    """Lengths are in units of a neighbourhood's radius, and covariates in standard deviations among the sensors."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.domain, self.names = problem.domain, problem.static
        none = torch.zeros(len(self.names), dtype=torch.float64)
        self.values = {"radius": max(self.domain.size) / 3, "centre": none, "weight": none}
        self.values |= {"positions": none.new_zeros(0, 2), "static": none.new_zeros(0, len(none))}

    def fit(self, record: Observations) -> None:
        reporting = record.reporting.cpu()
        positions = record.positions.cpu().double()[reporting]
        static = self.checked(record.static, len(reporting))[reporting]
        coordinates = self._embedded(positions)
        groups = coordinates[Neighbourhoods(coordinates).members]
        radius = groups.var(1, correction=0).sum(1).sqrt().median().item()
        centre = static.nanmean(0).nan_to_num()
        spread = (static - centre).square().nanmean(0).sqrt()
        weight = torch.where(spread > 1e-9 * centre.abs(), 1 / spread, 0)  # 0 if it is constant, or never known
        self.values = {"radius": radius or max(self.domain.size), "centre": centre, "weight": weight}
        self.values |= {"positions": positions, "static": static}

    def checked(self, static: Tensor | None, count: int) -> Tensor:
        """(count, K) in float64; NaN if there are none. A model that was fitted without covariates ignores them."""
        if static is None or not self.names:
            return torch.full((count, len(self.names)), torch.nan, dtype=torch.float64)
        require(static.shape == (count, len(self.names)), f"Each place needs the static covariates {self.names}.")
        return static.cpu().double().nan_to_num(torch.nan, torch.nan, torch.nan)

    def given(self, record: Observations, queries: Queries) -> Tensor:
        """(N, K), the covariates of each query's sensor, or else its own."""
        sensors = queries.sensors.cpu()
        of_sensors = self.checked(record.static, len(record.positions))[sensors]
        return torch.where((sensors >= 0)[:, None], of_sensors, self.checked(queries.static, len(queries)))

    def of_sensors(self, record: Observations) -> tuple[Places, Tensor]:
        return self.places(record, record.positions.cpu().double(), self.checked(record.static, len(record.positions)))

    def places(self, record: Observations | None, positions: Tensor, static: Tensor) -> tuple[Places, Tensor]:
        """The places, and the standard deviation (N, K) of each covariate that was NaN.

        Such a covariate is an inverse-distance mean of those of the record's sensors, or without a record of the fit's.
        """
        centre, weight = self.values["centre"].cpu(), self.values["weight"].cpu()
        static = torch.where(weight > 0, (static - centre) * weight, 0)
        unknown = torch.zeros_like(static)
        if static.isnan().any():
            sensors, known = self.values["positions"].cpu(), self.values["static"].cpu()
            if record is not None:
                sensors, known = record.positions.cpu().double(), self.checked(record.static, len(record.positions))
            for block in static.isnan().any(1).nonzero()[:, 0].split(max(2**21 // len(sensors), 1)):
                nearness = self.domain.inverse_distance(positions[block], sensors, 2)
                mean, std = _weighted_moments(nearness, (known - centre) * weight)
                unknown[block] = std * static[block].isnan()
                static[block] = torch.where(static[block].isnan(), mean, static[block])
        return Places(self._embedded(positions) / self.values["radius"], static), unknown

    def _embedded(self, positions: Tensor) -> Tensor:
        """A periodic domain becomes a torus in four dimensions, where every kernel stays positive definite."""
        if not self.domain.periodic:
            return positions
        radii = positions.new_tensor(self.domain.size) / (2 * math.pi)
        return torch.cat([radii * (positions / radii).cos(), radii * (positions / radii).sin()], 1)


def _weighted_moments(weights: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """The mean and standard deviation (N, K) of ``values`` (S, K), which may be NaN, under ``weights`` (N, S)."""
    total = (weights @ (~values.isnan()).double()).clamp(min=TINY**2)
    mean, square = (weights @ values.nan_to_num() ** power / total for power in (1, 2))
    return mean, (square - mean**2).clamp(min=0).sqrt()
