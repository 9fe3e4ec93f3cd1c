"""Assimilation on the open domain: linear inversion for the unknown source and start."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from ffbench.core.problem import Problem
from ffbench.core.records import Observations
from ffbench.models.assimilation.modal import DECISIVE, Group, ModalBasis
from ffbench.models.assimilation.propagator import Corrections, Propagator
from ffbench.models.assimilation.regression import Normal, Posterior, between_steps, on_grid, total
from ffbench.models.assimilation.series import Series, grouped
from ffbench.physics.equations import TransportEquation

NODES = 48
"""Per side of the solver's grid."""
CYCLES = (2, 4, 6, 8, 12, 16)
"""The candidates for the most cycles across the domain that the source has. The start has half as many."""
SEARCH_CYCLES, MOST_SEARCHES, NUDGE, LONGEST_STEP = 12, 5, 1e-3, 0.05
"""The search for the corrections: its modes, its steps, the step of its finite differences, and its longest step."""
CORRECTION_PRIOR = (0.03, 0.03, 0.02)
"""Standard deviations of the :class:`Corrections`."""
SPECTRA = ((0.08, 1.0), (0.2, 2.0))
"""The first guess of the length, and the smoothness, of the source's Matérn prior and of the start's."""
TRUSTS = (1.0, 0.1, 0.01, 0.001)
EDGE_ERROR = 10.0
"""How many times larger the solver's error is taken to be at the edge, where schemes differ most, than inside."""


class TransportBasis(ModalBasis):
    """The weights are the cosine modes of the source and of the start, and then two errors for each sensor.

    Those stand for what the solver gets wrong there, as multiples of the response to a uniform source and to a
    uniform start. Without them, thousands of readings would force such errors into the source.

    Attributes:
        corrections: The :class:`Corrections` to the equation, estimated from the readings.
        trust: The weight of every reading, at most 1. It is lower where the solver's errors are too large even so.
    """

    corrections: Tensor
    trust: Tensor

    def __init__(self, equation: TransportEquation, problem: Problem, modes: int) -> None:
        super().__init__(9, problem.std[0], modes)
        self.equation, self.domain = equation, problem.domain
        self.most = min(modes, NODES // 2)
        self.register_buffer("corrections", torch.zeros(3, dtype=torch.float64))
        self.register_buffer("trust", torch.tensor(1.0))

    def _propagator(self, corrections: Tensor) -> Propagator:
        return Propagator(self.equation, self.domain, NODES, Corrections(*corrections.tolist()), corrections.device)

    def _lattices(self) -> tuple[Tensor, Tensor]:
        """The half-cycles (K, 2) along x and y of the source's modes and of the start's, from the longest wave up."""
        limit, device = 2 * int(self.modes), self.modes.device
        lattice = torch.cartesian_prod(torch.arange(limit), torch.arange(limit))
        squares, order = lattice.square().sum(1).sort(stable=True)
        return lattice[order][squares < limit**2].to(device), lattice[order][4 * squares < limit**2].to(device)

    def _cosines(self) -> Tensor:
        """(NODES, half-cycles), each with a mean square of one."""
        halves = torch.arange(2 * int(self.modes), device=self.modes.device)
        axis = torch.linspace(0, 1, NODES, device=self.modes.device)
        return torch.cos(math.pi * axis[:, None] * halves) * (1 + (halves > 0)).sqrt()

    def prior(self, settings: Tensor, count: int) -> Tensor:
        roots = []
        scales = settings[1:7].exp().view(2, 3)
        for lattice, (amplitude, stretch, level), (guess, nu) in zip(self._lattices(), scales, SPECTRA, strict=True):
            length, wavenumbers = guess * stretch, math.pi * lattice[1:].double().norm(dim=1)
            spectrum = (1 + (length * wavenumbers) ** 2 / (2 * nu)) ** (-(nu + 1) / 2)
            roots += [2 * level[None], 2.5 * amplitude * length * spectrum]
        sensors = (count - sum(map(len, roots))) // 2
        return self.size * torch.cat([*roots, self._errors(settings).repeat(sensors)])

    def _errors(self, settings: Tensor) -> Tensor:
        """The standard deviations (2,) of a sensor's two errors, relative to :attr:`size`."""
        return 0.05 * settings[7:].exp()

    def _edge_factor(self, x: Tensor, y: Tensor) -> Tensor:
        return 1 + (EDGE_ERROR - 1) * self.equation.sponge(x, y)

    def cycles(self, count: int) -> Tensor:
        source, start = (lattice.double().norm(dim=1) for lattice in self._lattices())
        return torch.cat([source // 2 + 1, start // 1 + 1, source.new_zeros(count - len(source) - len(start))])

    def _design(self, record: Observations) -> list[Series]:
        """Each sensor's series, with the features of the modes and then of its own two errors."""
        propagator, (source, start), cosines = self._propagator(self.corrections), self._lattices(), self._cosines()
        design = []
        for positions, values in zip(record.positions.split(64), record.values.split(64), strict=True):
            to_source = propagator.source_responses(positions, cosines)[:, :, source[:, 0], source[:, 1]]
            to_start = propagator.start_responses(positions, cosines)
            for index, position in enumerate(positions):
                series = Series.of(values[index, :, 0], propagator.knots, self.domain.steps)
                places = propagator.places(series.frames)
                sources = between_steps(to_source[:, index], places / propagator.stride)
                along_x, along_y = between_steps(to_start[:, index], places).unbind(1)
                starts = along_x[:, start[:, 0]] * along_y[:, start[:, 1]]
                errors = torch.cat([sources[:, :1], starts[:, :1]], 1) * self._edge_factor(*position)
                design.append(replace(series, features=torch.cat([sources, starts, errors], 1)))
        return design

    def groups(self, record: Observations) -> list[Group]:
        return [group * self.trust.item() for group in grouped(self._design(record))]

    def tune(self, record: Observations) -> Normal:
        self.modes.fill_(min(SEARCH_CYCLES, self.most))
        for _ in range(MOST_SEARCHES):
            if self._correct(record) < DECISIVE:
                break
        self.modes.fill_(self.most)
        candidates = {self.most, *(cycles for cycles in CYCLES if cycles < self.most)}
        groups, _ = self.choose_modes(self.groups(record), list(candidates))
        self.measure_widening(groups)
        normal = total(group.normal for group in groups)
        self.misfit.copy_(self._misfit(record, normal))
        return normal

    def _misfit(self, record: Observations, normal: Normal) -> Tensor:
        """By how much the residuals clearly exceed the noise, which shows in the changes between adjacent readings."""
        changes = record.values[..., 0].double().diff(dim=1)
        changes = changes[changes.isfinite()]
        if not len(changes):
            return changes.new_zeros(())
        weights = normal.posterior(self.prior(self.settings, len(normal.moment)), self.noise(self.settings))[0]
        weights[sum(map(len, self._lattices())) :] = 0  # the sensors' own errors are no part of the field
        noise = changes.square().mean() / 2 * (1 + 3 / math.sqrt(len(changes)))  # three standard errors high
        return (normal.squared_error(weights) / normal.count - noise).clamp(min=0).sqrt()

    def _correct(self, record: Observations) -> float:
        """One Gauss-Newton step on the weights and the corrections together. Returns the gain in log likelihood."""
        design = self._design(record)
        normal = self._choose_trust(record, grouped(design))
        root, noise = self.prior(self.settings, len(normal.moment)), self.noise(self.settings)
        weights = normal.posterior(root, noise)[0]

        nudges = NUDGE * torch.eye(4, dtype=torch.float64, device=weights.device)[:, 1:]  # the first row is none
        estimates = [self._at_sensors(record, weights, self.corrections + nudge, design) for nudge in nudges]
        for series, now, *nudged in zip(design, *estimates, strict=True):
            slopes = (torch.stack(nudged, 1) - now[:, None]) / NUDGE
            series.features = torch.cat([slopes, series.features], 1)
            series.means = series.means + slopes.double() @ self.corrections
        joint = total(group.normal for group in grouped(design)) * self.trust.item()
        mean, spread = joint.posterior(torch.cat([root.new_tensor(CORRECTION_PRIOR), root]), noise)
        covariance, proposed = spread[:3] @ spread[:3].T, mean[:3]
        if proposed[2] < 0:  # negative diffusion is unstable, so take the best corrections that have no smear
            proposed = proposed - covariance[2] * proposed[2] / covariance[2, 2]
        step = (proposed - self.corrections).clamp(-LONGEST_STEP, LONGEST_STEP)
        self.corrections += step
        return (step @ torch.linalg.solve(covariance, step)).item() / 2

    def _choose_trust(self, record: Observations, groups: list[Group]) -> Normal:
        """If the readings cannot be fitted, lower it while that helps to predict the sensors that are left out.

        Returns:
            The normal equations, weighted by it.
        """
        everything, best, kept = total(group.normal for group in groups), math.inf, self.settings
        for trust in TRUSTS:
            self.settings.zero_()
            self.fit_settings(everything * trust, iterations=20)
            if trust == 1 and not self._misfit(record, everything):
                self.trust.fill_(1)
                return everything
            root, noise = self.prior(self.settings, len(everything.moment)), self.noise(self.settings)
            error = everything.left_out_error([group.normal for group in groups], trust, root, noise)
            if error > best:
                break
            best, kept = error, self.settings.clone()
            self.trust.fill_(trust)
        self.settings.copy_(kept)
        return everything * self.trust.item()

    def _at_sensors(
        self, record: Observations, weights: Tensor, corrections: Tensor, design: list[Series]
    ) -> list[Tensor]:
        """The field of ``weights`` (M,) at the times (B,) of each sensor's series."""
        propagator = self._propagator(corrections)
        along_x, along_y = propagator.sampler(record.positions)
        solved = propagator.solve(*self._maps(weights[:, None]))
        read = torch.stack([(along_x @ u[0] * along_y).sum(1) for u in solved])
        return [between_steps(own, propagator.places(each.frames)) for own, each in zip(read.T, design, strict=True)]

    def _maps(self, weights: Tensor) -> list[Tensor]:
        """The sources and the starts (E, x, y) of ``weights`` (M, E)."""
        cosines, maps = self._cosines(), []
        for lattice in self._lattices():
            own, weights = weights[: len(lattice)].float(), weights[len(lattice) :]
            maps.append((own.T[:, None] * cosines[:, lattice[:, 0]]) @ cosines[:, lattice[:, 1]].T)
        return maps

    def field(self, mean: Tensor, deviations: Tensor) -> Posterior:
        propagator, errors = self._propagator(self.corrections), mean.new_zeros(len(mean), 2)
        errors[0, 0], errors[len(self._lattices()[0]), 1] = self.size * self._errors(self.settings)
        axis = torch.linspace(0, 1, NODES, device=mean.device)
        edges = self._edge_factor(axis[:, None], axis) ** 2

        def moments(u: Tensor) -> Tensor:
            squares = u.square()
            return torch.stack([u[0], edges * squares[1:3].sum(0) + squares[3:].mean(0) + self.misfit**2], -1)

        solved = propagator.solve(*self._maps(torch.cat([mean[:, None], errors, deviations], 1)))
        return on_grid(torch.stack([moments(u) for u in solved]), self.domain.steps)

    def diagnostics(self) -> dict[str, float]:
        return super().diagnostics() | {"trust": self.trust.item()} | Corrections(*self.corrections.tolist())._asdict()
