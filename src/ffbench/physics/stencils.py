"""Derivatives from a field's values around a point, for fields that autograd cannot follow."""

import torch
from torch import Tensor

from ffbench.core.errors import FFBenchError
from ffbench.physics.derivatives import Autograd
from ffbench.physics.equations import Equation

OFFSETS = torch.tensor(
    [[1, 0, 0], [0, 1, 0], [0, 0, 1], [-1, 0, 0], [0, -1, 0], [0, 0, -1], [0, 0, 0], [1, 1, 0], [-1, -1, 0]]
)
"""In (x, y, t). The first 6 give first derivatives, the first 7 second ones, and all 9 also the mixed one in space."""
SIZES = (6, 7, 9)


def local_polynomial(values: Tensor, points: Tensor, reach: Tensor) -> tuple[Tensor, Autograd]:
    """A field (N, C) whose derivatives at ``points`` (N, 3) are the centred differences of ``values``.

    Args:
        values: (size, N, C), at ``points + OFFSETS[:size] * reach``.
        points: Where the derivatives are taken.
        reach: (3,), the stencil's half-width along each axis.
    """
    d = Autograd(points.detach().requires_grad_())
    away = ((d.points - points.detach()) / reach).T[..., None]
    ahead, behind = values[:3], values[3:6]
    slopes = ((ahead - behind) / 2 * away).sum(0)
    if len(values) == 6:
        return values.mean(0) + slopes, d
    centre = values[6]
    bends = ahead + behind - 2 * centre
    field = centre + slopes + (bends / 2 * away.square()).sum(0)
    if len(values) == 9:
        twist = (values[7] + values[8] - 2 * centre - bends[0] - bends[1]) / 2
        field = field + twist * away[0] * away[1]
    return field, d


@torch.inference_mode(False)
@torch.enable_grad()
def stencil_size(equation: Equation, points: Tensor) -> int:
    """How many of :data:`OFFSETS` the equation needs, by which derivatives change its residual at ``points``."""
    d = Autograd(points.double().clone().requires_grad_())
    x, y, t = (d.points - d.points.detach()).unbind(1)
    linear = 1 + 0.7 * x + 1.3 * y + t
    quadratic = linear + 1.13 * x**2 + 0.71 * y**2
    mixed = quadratic + x * y
    whole = mixed + (x + 0.59 * y) ** 3 + (0.83 * x + y) ** 4

    def residual(field: Tensor) -> Tensor:
        return equation.residual([(channel + 1) * field for channel in range(len(equation.channels))], d)

    for size, field in zip(SIZES, (linear, quadratic, mixed), strict=True):
        if torch.equal(residual(field), residual(whole)):
            return size
    raise FFBenchError(
        f"{equation.name} has derivatives beyond the second, which differences do not give; "
        "use a coordinate network such as siren_pinn."
    )
