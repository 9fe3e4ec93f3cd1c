"""The physics option: equation residuals and boundary terms by autograd."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from ffbench.core.errors import FFBenchError, require_at_least, require_positive
from ffbench.core.problem import Problem
from ffbench.models.layers import full_precision
from ffbench.physics.boundaries import radiation_residual
from ffbench.physics.derivatives import Autograd
from ffbench.physics.equations import TransportEquation, equation_from

Field = Callable[[Tensor], Tensor]
"""Maps coordinates (N, 3: x, y, step) to outputs in original units."""

BALANCE_EVERY = 10


@dataclass(frozen=True)
class Physics:
    """The weights and sizes of the physics terms.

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

    def __post_init__(self) -> None:
        require_at_least(0, **vars(self))
        require_positive(points=self.points, huber_steps=self.huber_steps, source_grid=self.source_grid)
        require_at_least(4, boundary_points=self.boundary_points)


class PhysicsLoss(nn.Module):
    """What is added to the data loss. It knows the equation, and never the starting field or the source map."""

    centre: Tensor
    scale: Tensor
    balance: Tensor

    def __init__(self, settings: Physics, problem: Problem) -> None:
        super().__init__()
        if problem.equation is None:
            raise FFBenchError(
                "The physics option needs a simulation with a known equation; drop physics for this data."
            )
        self.settings, self.domain, self.equation = settings, problem.domain, equation_from(problem.equation)
        unread = len(problem.outputs) - len(problem.channels)
        self.register_buffer("centre", torch.tensor(problem.mean + [0.0] * unread), persistent=False)
        self.register_buffer("scale", problem.std[0] * torch.tensor(self.equation.amplitudes), persistent=False)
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
            boundary = self.periodic(field) if self.domain.periodic else self.open_edges(field)
        if step % BALANCE_EVERY == 0:
            ratio = _gradient_norm(data_loss, parameters) / _gradient_norm(residual, parameters).clamp(min=1e-12)
            self.balance = ratio if step == 0 else (self.balance + ratio) / 2
        return self.settings.weight * self.balance * residual + boundary

    def residual(self, field: Field, unit_points: Tensor) -> Tensor:
        """(N, outputs) in units of :attr:`rate`, at points (N, 3) of the unit box."""
        values, d = self._differentiate(field, unit_points)
        source: Tensor | float = 0.0
        if self.source is not None:
            places = 2 * unit_points[None, None, :, :2] - 1
            source = self.rate[0] * functional.grid_sample(self.source, places, align_corners=True).flatten()
        return self.equation.residual(values.unbind(1), d, source) / self.rate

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
        points = self._uniform(self.settings.boundary_points)
        side = torch.arange(len(points), device=points.device) % 4
        across, far = functional.one_hot(side % 2, 3), (side // 2)[:, None]
        normal = across * (2 * far - 1)
        edge = points * (1 - across) + across * far

        depth = self.equation.sponge_width * torch.rand_like(points[:, :1])
        layer = self.domain.from_unit(edge - normal * depth)
        sponge = (self.equation.sponge(layer[:, 0], layer[:, 1])[:, None] * field(layer) / self.scale).square().mean()

        values, d = self._differentiate(field, edge)
        gradient = d.gradient(values[:, 0] / self.scale[0])
        outflow = (self.equation.velocity(d.points[:, 2]) * normal[:, :2]).sum(1) > 0
        radiation = radiation_residual(gradient[:, 2], (gradient * normal).sum(1), self.settings.fastest_wave)
        return self.settings.sponge_weight * sponge + self.settings.radiation_weight * _huber(radiation * outflow)

    def _uniform(self, count: int) -> Tensor:
        return torch.rand(count, 3, device=self.scale.device)

    def _differentiate(self, field: Field, unit_points: Tensor) -> tuple[Tensor, Autograd]:
        """The field's values, and derivatives with respect to x, y and the equation's own time."""
        per_step = unit_points.new_tensor([1, 1, self.domain.time_step])
        points = (self.domain.from_unit(unit_points) * per_step).requires_grad_()
        return field(points / per_step), Autograd(points)


def _huber(residual: Tensor) -> Tensor:
    return functional.huber_loss(residual, torch.zeros_like(residual))


def _gradient_norm(loss: Tensor, parameters: list[nn.Parameter]) -> Tensor:
    gradients = torch.autograd.grad(loss, parameters, retain_graph=True, materialize_grads=True)
    return torch.nn.utils.get_total_norm(gradients)
