"""The transport equation on the unit square, solved with one small matrix exponential per axis and step.

The wind is the same everywhere, so a step factors into a matrix along x and one along y. In space the scheme is of
fifth order, and in time it is exact for a steady wind. It shares neither with the simulator.
"""

import cmath
import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ffbench.core.domain import Domain
from ffbench.models.assimilation.regression import between_steps
from ffbench.physics.equations import TransportEquation

FIRST_DERIVATIVE = {-3: -2 / 60, -2: 15 / 60, -1: -1.0, 0: 20 / 60, 1: 30 / 60, 2: -3 / 60}
"""Weights by offset, for a wind towards higher indices."""
SECOND_DERIVATIVE = {-1: 1.0, 0: -2.0, 1: 1.0}
SPEEDS = 33
"""The exponentials are computed at this many speeds, and interpolated between them."""
STRIDE = 4
"""The usual number of steps between the knots, at which responses to the source are computed."""
TINY = 1e-12
"""Smaller values are set to zero, since subnormal numbers are very slow."""
KNOT_CHUNK, LAG_CHUNK = 25, 24


class Corrections(NamedTuple):
    """How the field may depart from the stated equation.

    Attributes:
        gain: The logarithm of a factor on the wind's speed.
        turn: An angle by which the wind is turned anticlockwise, in radians.
        smear: A dispersion length: the diffusivity along each axis rises by half of it times the speed along that
            axis. The field of a first-order scheme has its grid spacing.
    """

    gain: float = 0.0
    turn: float = 0.0
    smear: float = 0.0


class Propagator:
    """Steps of the equation across the record, on ``nodes`` nodes per side.

    Attributes:
        matrices: (steps, 2, nodes, nodes), each step's matrix along x and along y.
        knots: The number of intervals between knots, each of ``stride`` steps.
    """

    def __init__(
        self, equation: TransportEquation, domain: Domain, nodes: int, corrections: Corrections, device: torch.device
    ) -> None:
        self.nodes, self.frames = nodes, domain.steps
        duration = (domain.steps - 1) * domain.time_step
        fastest = max(abs(speed) for velocity in equation.wind for speed in velocity)
        needed = max(duration * max(fastest * (nodes - 1), 2.5 * equation.sponge_rate), 1)
        self.knots = min(math.ceil(needed / STRIDE), domain.steps - 1)
        self.stride = math.ceil(needed / self.knots)
        count = self.knots * self.stride
        self.step = duration / count

        times = (torch.arange(4 * count, dtype=torch.float64) + 0.5) * self.step / 4
        stated = torch.view_as_complex(equation.velocity(times).view(count, 4, 2).mean(1))
        wind = torch.view_as_real(stated * cmath.exp(complex(corrections.gain, corrections.turn))).flatten()
        speeds = torch.linspace(0, max(wind.abs().max().item(), TINY), SPEEDS, dtype=torch.float64)
        axis = torch.linspace(0, 1, nodes, dtype=torch.float64)
        damping = equation.damping(axis, torch.full_like(axis, 0.5))
        rates = _rates(speeds, equation.diffusivity, corrections.smear, damping)
        table = functional.hardshrink(torch.linalg.matrix_exp(self.step * rates), TINY).float()
        matrices = between_steps(table, wind.abs() / speeds[1])
        matrices[wind < 0] = matrices[wind < 0].flip(1, 2)
        self.matrices = matrices.view(count, 2, nodes, nodes).to(device)
        # The two matrices damp the corners twice, which this factor undoes.
        excess = damping[:, None] + damping - equation.damping(axis[:, None], axis)
        self.corners = torch.exp(self.step * excess).float().to(device)

    def places(self, frames: Tensor) -> Tensor:
        """The record's time steps, counted in the solver's."""
        return frames.double() * len(self.matrices) / (self.frames - 1)

    def solve(self, source: Tensor, start: Tensor) -> Iterator[Tensor]:
        """The fields (E, x, y) of sources and starts (E, x, y), at the start and after each step."""
        u, half = start, source * (self.step / 2)
        yield u
        for along_x, along_y in self.matrices:
            u = functional.hardshrink(torch.addcmul(half, along_x @ (u + half) @ along_y.T, self.corners), TINY)
            yield u

    def sampler(self, positions: Tensor) -> Tensor:
        """(2, N, nodes), the weights that interpolate linearly to ``positions`` (N, 2) along x and along y."""
        places = positions.T.clamp(0, 1)[..., None] * (self.nodes - 1)
        return (1 - (places - torch.arange(self.nodes, device=places.device)).abs()).clamp(min=0)

    def start_responses(self, positions: Tensor, shapes: Tensor) -> Tensor:
        """(steps + 1, S, 2, K): what sensors read of ``shapes`` (nodes, K) along each axis.

        The response to a start that is the product of two shapes is the product of theirs, but for the corners.
        """
        states, sampler = shapes.expand(2, -1, -1), self.sampler(positions)
        readings = [sampler @ states]
        for matrices in self.matrices:
            states = functional.hardshrink(matrices @ states, TINY)
            readings.append(sampler @ states)
        return torch.stack(readings).transpose(1, 2)

    def source_responses(self, positions: Tensor, shapes: Tensor) -> Tensor:
        """(knots + 1, S, K, K): what sensors read of sources that are products of two ``shapes`` (nodes, K)."""
        ends = torch.arange(self.knots + 1, device=shapes.device) * self.stride
        return torch.cat([shapes.T @ self._footprints(positions, part) @ shapes for part in ends.split(KNOT_CHUNK)])

    def _footprints(self, positions: Tensor, ends: Tensor) -> Tensor:
        """(E, S, x, y): how much the source at each node adds to each sensor at the steps ``ends`` (E,).

        This is the adjoint: each sensor is traced back in time, until the air that it reads has left the domain.
        """
        traces = self.sampler(positions).expand(len(ends), -1, -1, -1)
        total = traces.new_zeros(len(ends), len(positions), self.nodes, self.nodes)
        for first in range(0, int(ends.max()) + 1, LAG_CHUNK):
            kept = []
            for lag in range(first, first + LAG_CHUNK):
                kept.append(traces)
                traces = functional.hardshrink(traces @ self.matrices[(ends - lag - 1).clamp(min=0)], TINY)
            lags = torch.arange(first, first + LAG_CHUNK, device=ends.device)
            trapezoid = ((lags < ends[:, None]).float() + ((lags > 0) & (lags <= ends[:, None])).float()) / 2
            along_x, along_y = torch.stack(kept, -2).unbind(1)
            total += (along_x * (self.step * trapezoid)[:, None, :, None]).mT @ along_y
            if traces.abs().sum(-1).prod(1).max() < 1e-4:
                break
        return total


def _rates(speeds: Tensor, diffusivity: float, smear: float, damping: Tensor) -> Tensor:
    """The equation's matrices (speeds, nodes, nodes) along one axis, with zero gradient beyond the edges."""
    nodes = len(damping)
    rows, identity = torch.arange(nodes), torch.eye(nodes, dtype=torch.float64)

    def stencil(weights: dict[int, float]) -> Tensor:
        terms = [weight * identity[(rows + offset).clamp(0, nodes - 1)] for offset, weight in weights.items()]
        return torch.stack(terms).sum(0)

    first, second = stencil(FIRST_DERIVATIVE) * (nodes - 1), stencil(SECOND_DERIVATIVE) * (nodes - 1) ** 2
    first[0] = 0  # the air that blows in is like that at the edge
    speeds = speeds[:, None, None]
    return (diffusivity + smear * speeds / 2) * second - speeds * first - damping.diag()
