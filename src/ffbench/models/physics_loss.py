"""The physics option: equation residuals and boundary terms, by autograd or by differences."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from ffbench.core.errors import FFBenchError, require_at_least, require_positive
from ffbench.core.problem import Problem
from ffbench.core.records import Observations
from ffbench.models.layers import full_precision
from ffbench.physics.boundaries import radiation_residual
from ffbench.physics.derivatives import Autograd
from ffbench.physics.equations import Equation, TransportEquation, equation_from
from ffbench.physics.stencils import OFFSETS, local_polynomial, stencil_size

Field = Callable[[Tensor], Tensor]
"""Maps coordinates (N, 3: x, y, step) to outputs in original units."""

BALANCE_EVERY = 10
MOST_CHANGE = 0.25
"""Across a stencil, the share of their variance by which readings may change. Differences then err by about 2%."""


@dataclass(frozen=True)
class Physics:
    """The weights and sizes of the physics terms.

    A network of coordinates alone is differentiated by autograd, and one that reads a context by differences. The last
    three settings are for the second kind, which has no use for ``weight``, nor for a periodic or a radiation term.

    Args:
        weight: The residual's gradient norm, as a multiple of the data loss's.
        points: Collocation points per step.
        huber_steps: The penalty turns linear at a drift of one standard deviation in this many steps.
        boundary_points: Points per step for the boundary terms.
        periodic_weight: The weight of the mismatch between opposite faces.
        sponge_weight: The weight of the field's square within the absorbing layer.
        radiation_weight: The weight of the Orlanski condition on the open edges.
        fastest_wave: The largest speed that the Orlanski condition lets out.
        source_grid: Nodes per side of the learned source, for an equation whose source is unknown.
        difference_weight: The weight of the residual, measured as the change of standardised values that removes it.
        unread_weight: The weight of the unread channels' square, relative to the residual's.
        reach: The stencil's half-width in space, in sensor spacings.
    """

    weight: float = 0.2
    points: int = 256
    huber_steps: float = 20.0
    boundary_points: int = 64
    periodic_weight: float = 0.2
    sponge_weight: float = 0.03
    radiation_weight: float = 0.01
    fastest_wave: float = 2.0
    source_grid: int = 16
    difference_weight: float = 0.3
    unread_weight: float = 0.002
    reach: float = 0.4

    def __post_init__(self) -> None:
        require_at_least(0, **vars(self))
        require_positive(
            points=self.points, huber_steps=self.huber_steps, source_grid=self.source_grid, reach=self.reach
        )
        require_at_least(4, boundary_points=self.boundary_points)


def equation_of(problem: Problem) -> Equation:
    """The equation that the physics option is to use."""
    if problem.equation is None:
        raise FFBenchError(
            "The physics option needs a simulation with a known equation, or a source within "
            "ffbench.sources.WithEquation; drop physics for this data."
        )
    return equation_from(problem.equation)


class PhysicsLoss(nn.Module):
    """What is added to the data loss. It knows the equation, and never the starting field or the source map."""

    centre: Tensor
    scale: Tensor
    balance: Tensor

    def __init__(self, settings: Physics, problem: Problem) -> None:
        super().__init__()
        self.settings, self.domain, self.equation = settings, problem.domain, equation_of(problem)
        self.read = len(problem.channels)
        unread = [problem.std[0] * amplitude for amplitude in self.equation.amplitudes[self.read :]]
        dtype = torch.float64 if problem.precise else torch.float32
        self.register_buffer("centre", torch.tensor(problem.mean + [0.0] * len(unread), dtype=dtype), persistent=False)
        self.register_buffer("scale", torch.tensor(problem.std + unread, dtype=torch.float32), persistent=False)
        self.register_buffer("balance", torch.tensor(0.0))
        side = settings.source_grid
        self.source = nn.Parameter(torch.zeros(1, 1, side, side)) if self.equation.has_unknown_source else None

    @property
    def rate(self) -> Tensor:
        """The unit of each residual."""
        return self.scale / (self.settings.huber_steps * self.domain.time_step)

    def forward(self, field: Field, data_loss: Tensor, parameters: list[nn.Parameter], step: int) -> Tensor:
        with full_precision(), sdpa_kernel(SDPBackend.MATH):  # the fused kernels have no second derivative
            residual = _huber(self.residual(field, self._uniform(self.settings.points)))
            boundary = self.boundary(field)
        if step % BALANCE_EVERY == 0:
            ratio = _gradient_norm(data_loss, parameters) / _gradient_norm(residual, parameters).clamp(min=1e-12)
            self.balance = ratio if step == 0 else (self.balance + ratio) / 2
        return self.settings.weight * self.balance * residual + boundary

    def residual(self, field: Field, unit_points: Tensor) -> Tensor:
        """(N, outputs) in units of :attr:`rate`, at points (N, 3) of the unit box."""
        return self._residual(*self._differentiate(field, unit_points), unit_points)

    def _residual(self, values: Tensor, d: Autograd, unit_points: Tensor) -> Tensor:
        source: Tensor | float = 0.0
        if self.source is not None:
            places = 2 * unit_points[None, None, :, :2] - 1
            source = self.rate[0] * functional.grid_sample(self.source, places, align_corners=True).flatten()
        return self.equation.residual(values.unbind(1), d, source) / self.rate

    def boundary(self, field: Field) -> Tensor | float:
        """The weighted boundary terms. Only the transport equation states a condition for open edges."""
        if self.domain.periodic:
            return self.periodic(field)
        return self.open_edges(field) if isinstance(self.equation, TransportEquation) else 0.0

    def periodic(self, field: Field) -> Tensor:
        """The weighted mean square of the difference between opposite faces."""
        points = self._uniform(self.settings.boundary_points)
        across = functional.one_hot(torch.arange(len(points), device=points.device) % 2, 3)
        near = points * (1 - across)
        here, there = field(self.domain.from_unit(torch.cat([near, near + across]))).chunk(2)
        return self.settings.periodic_weight * ((here - there) / self.scale).square().mean()

    def open_edges(self, field: Field) -> Tensor:
        """The weighted sponge term, plus the Orlanski term where the wind blows out."""
        assert isinstance(self.equation, TransportEquation)
        edge, normal = self._edges()
        sponge = self._sponge(field, edge, normal)
        values, d = self._differentiate(field, edge)
        gradient = d.gradient(values[:, 0] / self.scale[0])
        outflow = (self.equation.velocity(d.points[:, 2]) * normal[:, :2]).sum(1) > 0
        radiation = radiation_residual(gradient[:, 2], (gradient * normal).sum(1), self.settings.fastest_wave)
        return sponge + self.settings.radiation_weight * _huber(radiation * outflow)

    def _edges(self) -> tuple[Tensor, Tensor]:
        """Points (N, 3) on the four sides of the unit box, and the outward normals there."""
        points = self._uniform(self.settings.boundary_points)
        side = torch.arange(len(points), device=points.device) % 4
        across, far = functional.one_hot(side % 2, 3), (side // 2)[:, None]
        return points * (1 - across) + across * far, across * (2 * far - 1)

    def _sponge(self, field: Field, edge: Tensor, normal: Tensor) -> Tensor:
        assert isinstance(self.equation, TransportEquation)
        depth = self.equation.sponge_width * torch.rand_like(edge[:, :1])
        layer = self.domain.from_unit(edge - normal * depth)
        damped = self.equation.sponge(layer[:, 0], layer[:, 1])[:, None] * field(layer) / self.scale
        return self.settings.sponge_weight * damped.square().mean()

    def _uniform(self, count: int) -> Tensor:
        return torch.rand(count, 3, device=self.scale.device)

    def _differentiate(self, field: Field, unit_points: Tensor) -> tuple[Tensor, Autograd]:
        """The field's values, and derivatives with respect to x, y and the equation's own time."""
        per_step = unit_points.new_tensor([1, 1, self.domain.time_step])
        points = (self.domain.from_unit(unit_points) * per_step).requires_grad_()
        return field(points / per_step), Autograd(points)


class DifferenceLoss(PhysicsLoss):
    """The physics terms of a network that reads a context.

    Its field jumps wherever the context changes: at every step, and between one set of nearest sensors and the next.
    Autograd sees only the smooth pieces, which can each solve the equation while the field does not. Differences span
    the jumps.

    The weight is fixed. Away from the sensors little else holds such a network, so a balanced residual, whose pull
    never fades, would drive it to the solution that is zero everywhere.
    """

    def __init__(self, settings: Physics, problem: Problem) -> None:
        super().__init__(settings, problem)
        self.space_reach, self.time_reach = settings.reach * problem.spacing, 0
        probes = self.domain.from_unit(torch.rand(64, 3, generator=torch.Generator().manual_seed(0)))
        self.size = stencil_size(self.equation, probes * torch.tensor([1, 1, self.domain.time_step]))

    def penalty(self, field: Field, record: Observations) -> Tensor:
        """What is added to the data loss. ``record`` holds the training readings."""
        self.time_reach = self.time_reach or time_reach(record.values)
        distance, values = self.distance(field, self._uniform(self.settings.points))
        unread = (values / self.scale)[..., self.read :]  # the equation leaves their steady part free
        prior = self.settings.unread_weight * unread.square().sum(-1).mean()
        loss = self.settings.difference_weight * (_huber(distance) + prior)
        if isinstance(self.equation, TransportEquation):
            return loss + self._sponge(field, *self._edges())
        return loss

    def distance(self, field: Field, unit_points: Tensor) -> tuple[Tensor, Tensor]:
        """The residual (N, outputs) near ``unit_points`` (N, 3), and the values (size, N, outputs) on its stencils.

        It is the length of the least change to those values, standardised, that would remove it. That puts it on the
        scale of the data loss for any equation and units.
        """
        reach = unit_points.new_tensor([self.space_reach, self.space_reach, self.time_reach])
        centres = self.domain.from_unit(unit_points)
        inside = self.time_reach + unit_points[:, 2] * max(self.domain.steps - 1 - 2 * self.time_reach, 0)
        centres[:, 2] = inside.round()
        around = (centres + OFFSETS[: self.size, None].to(reach) * reach).flatten(0, 1)
        if self.domain.periodic:  # so a stencil also joins the opposite faces
            around[:, :2] = self.domain.from_unit(self.domain.to_unit(around[:, :2]) % 1)
        values = field(around).unflatten(0, (self.size, -1))

        per_step = reach.new_tensor([1, 1, self.domain.time_step])
        residual = self._residual(*local_polynomial(values, centres * per_step, reach * per_step), unit_points)
        gains = []
        for channel in residual.unbind(1):
            (gradient,) = torch.autograd.grad(channel.sum(), values, retain_graph=True)
            gains.append(torch.linalg.vector_norm(gradient * self.scale, dim=(0, 2)))
        return residual / torch.stack(gains, 1), values


def time_reach(values: Tensor) -> int:
    """The widest half-width in steps, a power of two, across which readings (S, T, C) change little beyond noise."""

    def semivariance(lag: int) -> Tensor:
        return (values[:, lag:] - values[:, :-lag]).square().nanmean((0, 1)) / 2

    variance = (values - values.nanmean(1, keepdim=True)).square().nanmean((0, 1))
    limit, reach = torch.lerp(semivariance(1), variance, MOST_CHANGE), 1
    while 40 * reach <= values.shape[1] and (semivariance(4 * reach) <= limit).all():
        reach *= 2
    return reach


def _huber(residual: Tensor) -> Tensor:
    return functional.huber_loss(residual, torch.zeros_like(residual))


def _gradient_norm(loss: Tensor, parameters: list[nn.Parameter]) -> Tensor:
    gradients = torch.autograd.grad(loss, parameters, retain_graph=True, materialize_grads=True)
    return torch.nn.utils.get_total_norm(gradients)
