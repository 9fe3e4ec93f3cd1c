"""Assimilation on the open domain with the simulator's own upwind scheme, which older checkpoints use."""

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ffbench.core.problem import Problem
from ffbench.core.records import Observations
from ffbench.models.assimilation.regression import (
    CHUNK,
    Basis,
    Normal,
    Posterior,
    between_steps,
    corners,
    on_grid,
    readings_of,
    total,
)
from ffbench.physics.derivatives import FiniteDifferences
from ffbench.physics.equations import TransportEquation

GROUPS = 32
TRUST = (0.001, 0.01, 0.1, 1.0)


class UpwindBasis(Basis):
    """The weights are the source and the start at the nodes of two coarse grids, each under a Matérn prior.

    The equation is solved on a grid of the model's own. That grid sets the numerical diffusion, which dwarfs the
    equation's. Its errors are also correlated in time, so the likelihood is tempered: every reading is weighted by
    ``trust``, at most 1. The grid and that weight are chosen by cross-validation over groups of sensors.
    """

    grid: Tensor
    trust: Tensor

    def __init__(self, equation: TransportEquation, problem: Problem, nodes: int, grids: Sequence[int]) -> None:
        super().__init__(7, problem.std[0])
        self.equation, self.domain, self.grids, self.sides = (
            equation,
            problem.domain,
            grids,
            (nodes, (nodes + 1) // 2 + 1),
        )
        self.duration = (problem.domain.steps - 1) * problem.domain.time_step
        self.register_buffer("grid", torch.tensor(grids[0]))
        self.register_buffer("trust", torch.tensor(1.0))
        self._responses: tuple[list, Tensor] | None = None

    def prior(self, settings: Tensor, count: int) -> Tensor:
        roots = []
        for side, (amplitude, length, level) in zip(self.sides, settings[1:].exp().view(2, 3), strict=True):
            axis = torch.linspace(0, 1, side).to(settings)
            nodes = torch.cartesian_prod(axis, axis)
            r = math.sqrt(3) * torch.cdist(nodes, nodes) / (0.15 * length)
            covariance = amplitude**2 * ((1 + r) * torch.exp(-r) + 1e-6 * torch.eye(len(r)).to(r)) + level**2
            roots.append(2 * self.size * torch.linalg.cholesky(covariance + 1e-12 * level**2 * torch.eye(len(r)).to(r)))
        return torch.block_diag(*roots)

    def _solve(self, weights: Tensor) -> Iterator[Tensor]:
        """The fields (E, x, y) of weights (M, E) at evenly spaced times across the record, by Heun's method."""
        grid, equation = int(self.grid), self.equation
        parts = zip(weights.float().T.split([side**2 for side in self.sides], 1), self.sides, strict=True)
        source, u = (
            functional.interpolate(part.reshape(-1, 1, side, side), grid, mode="bilinear", align_corners=True)[:, 0]
            for part, side in parts
        )
        axis, d = torch.linspace(0, 1, grid, device=u.device), FiniteDifferences(1 / (grid - 1))
        x, y = axis[:, None], axis[None, :]
        count = math.ceil(self.duration * (1 / equation.longest_step(d.spacing) + equation.sponge_rate / 2))
        step, damping = self.duration / count, equation.damping(x, y)

        def advanced(u: Tensor, t: Tensor) -> Tensor:
            slope = equation.tendency(0, [u], d, x, y, t).add_(source).addcmul_(damping, u, value=-1)
            u = u.add(slope, alpha=step)
            u[:, 0], u[:, -1] = u[:, 1], u[:, -2]  # zero gradient at every edge keeps the problem linear
            u[:, :, 0], u[:, :, -1] = u[:, :, 1], u[:, :, -2]
            return u

        yield u
        for index, t in enumerate(torch.arange(count, device=u.device) * step):
            u = advanced(advanced(u, t), t + step).lerp_(u, 0.5)
            if index % 4 == 0:
                u = functional.hardshrink(u, 1e-12)  # subnormal numbers are very slow
            yield u

    def _places(self, steps: Tensor, count: int) -> Tensor:
        return steps.double() * (count - 1) / (self.domain.steps - 1)

    def _by_group(self, record: Observations) -> list[Normal]:
        """The normal equations of each of :data:`GROUPS` groups of sensors."""
        key = [int(self.grid), record.values.device, record.positions.tolist()]
        if self._responses is None or self._responses[0] != key:
            around = corners(record.positions, int(self.grid))
            i, j, shares = (torch.stack(part, 1) for part in zip(*around, strict=True))
            units = torch.eye(sum(side**2 for side in self.sides), device=record.values.device)
            self._responses = key, torch.stack([(u[:, i, j] * shares).sum(-1).T for u in self._solve(units)])
        responses, groups = self._responses[1], []
        sensors, steps, values = readings_of(record)
        for group in range(GROUPS):
            chunks = (sensors % GROUPS == group).nonzero()[:, 0].split(CHUNK)
            features = (between_steps(responses, self._places(steps[i], len(responses)), sensors[i]) for i in chunks)
            groups.append(total(Normal.of(part.double(), values[i]) for part, i in zip(features, chunks, strict=True)))
        return groups

    def normal(self, record: Observations) -> Normal:
        return total(self._by_group(record)) * self.trust.item()

    def tune(self, record: Observations) -> Normal:
        trials = []
        for grid in self.grids:
            self.grid.fill_(grid)
            self.settings.zero_()
            groups = self._by_group(record)
            everything = total(groups)
            for trust in TRUST:
                self.fit_settings(everything * trust, iterations=20)
                root, noise = self.prior(self.settings, len(everything.moment)), self.noise(self.settings)
                error = everything.left_out_error(groups, trust, root, noise)
                trials.append((error, grid, trust, self.settings.clone()))
        _, grid, trust, settings = min(trials, key=lambda trial: trial[0])
        self.grid.fill_(grid)
        self.trust.fill_(trust)
        self.settings.copy_(settings)
        return self.normal(record)

    def field(self, mean: Tensor, deviations: Tensor) -> Posterior:
        solved = self._solve(torch.cat([mean[:, None], deviations], 1))
        moments = torch.stack([torch.stack([u[0], u[1:].square().mean(0)], -1) for u in solved])
        return on_grid(moments, self.domain.steps)
