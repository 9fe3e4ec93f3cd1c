"""Assimilation on a periodic domain: a Gaussian process whose basis is the equation's own waves."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ffbench.core.problem import Problem
from ffbench.core.records import Observations
from ffbench.models.assimilation.regression import CHUNK, Basis, Normal, Posterior, readings_of, total
from ffbench.models.assimilation.waves import Forcing, Waves, free_waves, half_lattice, operator
from ffbench.physics.equations import Equation

DISPERSION_PRIOR = (0.03, 0.2, 0.05, 0.02)
FIRST_STEPS, GROWTH, STAGE_READINGS = 48, 1.6, 5000


class PeriodicBasis(Basis):
    """The forced response, plus free waves with unknown amplitudes.

    Attributes:
        dispersion: The corrections of :func:`ffbench.models.assimilation.waves.operator`, estimated from the readings.
        emphasis: Each wave's prior standard deviation, relative to a smooth spectrum.
    """

    dispersion: Tensor
    emphasis: Tensor
    families: Tensor
    lattice: Tensor
    wavenumbers: Tensor

    def __init__(self, equation: Equation, problem: Problem, modes: int) -> None:
        super().__init__(4, problem.std[0])
        self.equation, self.domain, self.forcing = equation, problem.domain, Forcing.of(equation, problem.domain)
        self.reference = 2 * math.pi * modes / max(problem.domain.size)
        self.register_buffer("lattice", half_lattice(problem.domain, modes), persistent=False)
        self.register_buffer("dispersion", torch.zeros(4, dtype=torch.float64))
        wavevectors = self._solutions(self.dispersion)[0].wavevectors.repeat(2, 1)
        self.register_buffer("families", wavevectors.abs().unique(dim=0, return_inverse=True)[1], persistent=False)
        self.register_buffer("wavenumbers", wavevectors.norm(dim=1) * max(problem.domain.size) / 15, persistent=False)
        self.register_buffer("emphasis", torch.ones_like(self.wavenumbers))

    def _solutions(self, dispersion: Tensor) -> tuple[Waves, Callable[[Tensor, Tensor], Tensor]]:
        """The free waves, and the forced part as a function of positions and times."""
        waves, forcing = free_waves(self.equation, self.lattice, dispersion, self.reference), self.forcing
        if forcing is None:
            return waves, lambda positions, times: torch.zeros_like(times)
        rates = operator(self.equation, forcing.wavevectors.to(dispersion), dispersion, self.reference)[:, 0, 0]
        response = forcing.response(rates)
        return waves, lambda positions, times: forcing.at(response, positions, times)

    def prior(self, settings: Tensor) -> Tensor:
        """A Matérn-like spectrum with an amplitude, a length and a smoothness."""
        amplitude, length, smoothness = settings[1:].exp()
        shape = (1 + (self.wavenumbers * length) ** 2 / (3 * smoothness)) ** (-1.5 * smoothness)
        return self.size * amplitude / 3 * shape * self.emphasis

    def _readings(self, record: Observations) -> tuple[Tensor, Tensor, Tensor]:
        sensors, steps, values = readings_of(record)
        return record.positions.double()[sensors], steps.double() * self.domain.time_step, values

    def normal(self, record: Observations) -> Normal:
        waves, forced = self._solutions(self.dispersion)
        chunks = zip(*(part.split(CHUNK) for part in self._readings(record)), strict=True)
        return total(Normal.of(waves.at(x, t), y - forced(x, t)) for x, t, y in chunks)

    def tune(self, record: Observations) -> None:
        """Phases drift with time, so the dispersion is fitted on a short span first, and then on ever longer ones."""
        positions, times, values = self._readings(record)
        generator, span = torch.Generator().manual_seed(0), FIRST_STEPS * self.domain.time_step
        while True:
            within = int((times <= times[0] + span).sum())
            chosen = torch.randperm(within, generator=generator)[:STAGE_READINGS]
            self._refine(positions[chosen], times[chosen], values[chosen])
            if within == len(times):
                break
            span *= GROWTH
        normal = self.normal(record)
        self.fit_settings(normal)
        self._emphasise(normal)

    def _refine(self, positions: Tensor, times: Tensor, values: Tensor) -> None:
        """Gauss-Newton steps on the amplitudes and the dispersion together."""
        widths, size = values.new_tensor(DISPERSION_PRIOR), len(self.emphasis)

        def estimate(dispersion: Tensor, weights: Tensor) -> Tensor:
            waves, forced = self._solutions(dispersion)
            return waves.at(positions, times) @ weights + forced(positions, times)

        for iteration in range(3):
            waves, forced = self._solutions(self.dispersion)
            features, free = waves.at(positions, times), values - forced(positions, times)
            normal = Normal.of(features, free)
            if iteration == 0:
                self.fit_settings(normal, iterations=6)
            root, noise = self.prior(self.settings), self.noise(self.settings)
            weights = normal.posterior(root, noise)[0]
            now = features @ weights + values - free
            nudges = torch.eye(4, device=values.device) * 1e-7
            slopes = torch.stack([(estimate(self.dispersion + h, weights) - now) / 1e-7 for h in nudges], 1)
            joint = Normal.of(torch.cat([features, slopes], 1), free + slopes @ self.dispersion)
            self.dispersion.copy_(joint.posterior(torch.cat([root, widths]), noise)[0][size:])

    def _emphasise(self, normal: Normal) -> None:
        """Automatic relevance determination, with one prior scale for each family of mirror-image waves.

        These are MacKay's updates, with the smooth spectrum as one pseudo-observation. It is refitted after each.
        """

        def per_family(values: Tensor) -> Tensor:
            return self.families.bincount(values)[self.families]

        for _ in range(12):
            root = self.prior(self.settings).clamp(min=1e-100)
            mean, spread = normal.posterior(root, self.noise(self.settings))
            determined = 1 - (spread / root[:, None]).square().sum(1)
            self.emphasis.copy_(
                ((per_family((mean / root * self.emphasis) ** 2) + 1) / (per_family(determined) + 1)).sqrt()
            )
            self.fit_settings(normal, iterations=4)

    def field(self, mean: Tensor, deviations: Tensor) -> Posterior:
        waves, forced = self._solutions(self.dispersion)
        weights = waves.weights_by_channel(torch.cat([mean[:, None], deviations], 1))

        def at(coordinates: Tensor) -> tuple[Tensor, Tensor]:
            positions, times = coordinates[:, :2].double(), coordinates[:, 2].double() * self.domain.time_step
            values = torch.tensordot(waves.at(positions, times), weights, 1)
            values[:, 0, 0] += forced(positions, times)
            return values[..., 0], values[..., 1:].square().mean(-1)

        return at
