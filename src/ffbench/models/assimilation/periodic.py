"""Assimilation on a periodic domain: a Gaussian process whose basis is the equation's own waves."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ffbench.core.problem import Problem
from ffbench.core.records import QUANTILES, Observations
from ffbench.models.assimilation.modal import DECISIVE, GROUPS, Group, ModalBasis, probed
from ffbench.models.assimilation.regression import CHUNK, Normal, Posterior, readings_of, total
from ffbench.models.assimilation.waves import Forcing, Waves, free_waves, half_lattice, operator, scaled
from ffbench.physics.equations import Equation

DISPERSION_PRIOR = (0.03, 0.2, 0.05, 0.02)
FIRST_STEPS, GROWTH, STAGE_READINGS, LAST_READINGS = 48, 1.6, 4000, 48_000
NUDGE, PERIODS = 1e-7, 10
FIRST_MODES, MORE_MODES = 10, 3
"""The search for the number of modes starts with the first, and adds the second for as long as the most are best."""


class PeriodicBasis(ModalBasis):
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
    wave_cycles: Tensor

    def __init__(self, equation: Equation, problem: Problem, modes: int) -> None:
        super().__init__(4, problem.std[0], modes)
        self.most = modes
        self.equation, self.domain, self.forcing = equation, problem.domain, Forcing.of(equation, problem.domain)
        self.reference = 2 * math.pi * modes / max(problem.domain.size)
        self.register_buffer("lattice", half_lattice(problem.domain, modes), persistent=False)
        self.register_buffer("dispersion", torch.zeros(4, dtype=torch.float64))
        wavevectors = self._solutions(self.dispersion)[0].wavevectors.repeat(2, 1)
        self.register_buffer("families", wavevectors.abs().unique(dim=0, return_inverse=True)[1], persistent=False)
        self.register_buffer("wavenumbers", wavevectors.norm(dim=1) * max(problem.domain.size) / 15, persistent=False)
        self.register_buffer("wave_cycles", self._cycles_of(wavevectors), persistent=False)
        self.register_buffer("emphasis", torch.ones_like(self.wavenumbers))

    def _cycles_of(self, wavevectors: Tensor) -> Tensor:
        return (wavevectors * wavevectors.new_tensor(self.domain.size) / (2 * math.pi)).round().norm(dim=1)

    @property
    def _used(self) -> Tensor:
        """Which of all the weights are in use."""
        return self.wave_cycles <= self.modes

    def cycles(self, count: int) -> Tensor:
        return self.wave_cycles[self._used]

    def _solutions(self, dispersion: Tensor) -> tuple[Waves, Callable[[Tensor, Tensor], Tensor]]:
        """The free waves, and the forced part as a function of positions and times."""
        lattice = self.lattice[self._cycles_of(self.lattice) <= self.modes]
        waves, forcing = free_waves(self.equation, lattice, dispersion, self.reference), self.forcing
        if forcing is None:
            return waves, lambda positions, times: torch.zeros_like(times)
        rates = operator(self.equation, forcing.wavevectors.to(dispersion), dispersion, self.reference)[:, 0, 0]
        response = forcing.response(rates)
        return waves, lambda positions, times: forcing.at(response, positions, times)

    def prior(self, settings: Tensor, count: int) -> Tensor:
        """A Matérn-like spectrum with an amplitude, a length and a smoothness."""
        amplitude, length, smoothness = settings[1:].exp()
        shape = (1 + (self.wavenumbers * length) ** 2 / (3 * smoothness)) ** (-1.5 * smoothness)
        return (self.size * amplitude / 3 * shape * self.emphasis)[self._used]

    def _readings(self, record: Observations) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The sensor (N,), position (N, 2), time (N,) and value (N,) of every visible reading, in time order."""
        sensors, steps, values = readings_of(record)
        return sensors, record.positions.double()[sensors], steps.double() * self.domain.time_step, values

    def groups(self, record: Observations) -> list[Group]:
        (waves, forced), (sensors, x, t, y), groups = self._solutions(self.dispersion), self._readings(record), []
        for group in range(min(GROUPS, len(record.positions))):
            own = (sensors % GROUPS == group).nonzero()[:, 0]
            normal = total(Normal.of(waves.at(x[i], t[i]), y[i] - forced(x[i], t[i])) for i in own.split(CHUNK))
            groups.append(Group(normal, waves.at(x[probed(own)], t[probed(own)])))
        return groups

    def tune(self, record: Observations) -> Normal:
        for most in [*range(FIRST_MODES, self.most, MORE_MODES), self.most]:
            self.modes.fill_(most)
            self._fit_dispersion(record)
            groups, lead = self.choose_modes(self.groups(record), range(1, most + 1))
            if self.modes < most or lead < DECISIVE:
                break
        normal = total(group.normal for group in groups)
        self._emphasise(normal)
        self.measure_widening(groups)
        if self.forcing is not None:
            self._measure_misfit(record, normal)
        return normal

    def _fit_dispersion(self, record: Observations) -> None:
        """Phases drift with time, so it is fitted on a short span first, and then on ever longer ones."""
        _, positions, times, values = self._readings(record)
        generator, span = torch.Generator().manual_seed(0), FIRST_STEPS * self.domain.time_step
        while True:
            within = int((times <= times[0] + span).sum())
            chosen = torch.randperm(within, generator=generator)[:STAGE_READINGS]
            self._refine(positions[chosen], times[chosen], values[chosen], steps=3)
            if within == len(times):
                break
            span *= GROWTH
        if len(times) > STAGE_READINGS:
            chosen = torch.randperm(len(times), generator=generator)[:LAST_READINGS]
            self._refine(positions[chosen], times[chosen], values[chosen], steps=1)

    def _refine(self, positions: Tensor, times: Tensor, values: Tensor, steps: int) -> None:
        """Gauss-Newton steps on the amplitudes and the dispersion together."""
        widths, size = values.new_tensor(DISPERSION_PRIOR), int(self._used.sum())
        for step in range(steps):
            waves, forced = self._solutions(self.dispersion)
            features, known = waves.at(positions, times), forced(positions, times)
            normal = Normal.of(features, values - known)
            if step == 0:
                self.fit_settings(normal, iterations=6)
            root, noise = self.prior(self.settings, size), self.noise(self.settings)
            weights, columns = normal.posterior(root, noise)[0], []
            for nudge in NUDGE * torch.eye(4, device=values.device):
                nudged, nudged_forced = self._solutions(self.dispersion + nudge)
                drift = times * (features @ scaled(weights, nudged.rates - waves.rates))
                columns.append((drift + nudged_forced(positions, times) - known) / NUDGE)
            slopes = torch.stack(columns, 1)
            joint = normal.extended(features, slopes, values - known + slopes @ self.dispersion)
            self.dispersion.copy_(joint.posterior(torch.cat([root, widths]), noise)[0][size:])

    def _measure_misfit(self, record: Observations, normal: Normal) -> None:
        """The forced response has no weights, so its error is in no posterior. But it is slow, and shows in the mean
        residual of a sensor over a long period, as more than the noise of that mean.
        """
        (waves, forced), (sensors, x, t, y) = self._solutions(self.dispersion), self._readings(record)
        noise = self.noise(self.settings)
        weights = normal.posterior(self.prior(self.settings, len(normal.moment)), noise)[0]
        chunks = torch.arange(len(y), device=y.device).split(CHUNK)
        residuals = y - torch.cat([waves.at(x[i], t[i]) @ weights + forced(x[i], t[i]) for i in chunks])
        periods = torch.arange(len(y), device=y.device) * PERIODS // len(y)
        _, cells, counts = (sensors * PERIODS + periods).unique(return_inverse=True, return_counts=True)
        excess = (cells.bincount(residuals) / counts).square() - noise**2 / counts
        doubt = excess.std(correction=0) / math.sqrt(len(excess))  # one standard error is added, to be safe
        self.misfit.copy_((excess.mean().clamp(min=0) + doubt).sqrt())

    def _emphasise(self, normal: Normal) -> None:
        """Automatic relevance determination, with one prior scale for each family of mirror-image waves.

        These are MacKay's updates, with the smooth spectrum as one pseudo-observation. It is refitted after each.
        """

        used = self._used
        families = self.families[used]

        def per_family(values: Tensor) -> Tensor:
            return families.bincount(values)[families]

        for _ in range(12):
            root = self.prior(self.settings, len(families)).clamp(min=1e-100)
            mean, spread = normal.posterior(root, self.noise(self.settings))
            determined = 1 - (spread / root[:, None]).square().sum(1)
            squares = (mean / root * self.emphasis[used]) ** 2
            self.emphasis[used] = ((per_family(squares) + 1) / (per_family(determined) + 1)).sqrt()
            self.fit_settings(normal, iterations=4)

    def field(self, mean: Tensor, deviations: Tensor) -> Posterior:
        waves, forced = self._solutions(self.dispersion)
        # A scheme may hold the unread channels half a step early or late, which no reading can show.
        lag = scaled(mean, waves.rates) * self.domain.time_step / 2 / torch.special.ndtri(QUANTILES[-1])
        weights = waves.weights_by_channel(torch.cat([mean[:, None], lag[:, None], deviations], 1))
        weights[:, 0, 1] = 0

        def at(coordinates: Tensor) -> tuple[Tensor, Tensor]:
            positions, times = coordinates[:, :2].double(), coordinates[:, 2].double() * self.domain.time_step
            values = torch.tensordot(waves.at(positions, times), weights, 1)
            values[:, 0, 0] += forced(positions, times)
            variance = values[..., 2:].square().mean(-1)
            variance[:, 0] += self.misfit**2
            return values[..., 0], (variance.sqrt() + values[..., 1].abs()).square()

        return at
