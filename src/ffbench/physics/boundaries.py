"""The Orlanski radiation condition, u_t + c u_n = 0, for the simulator and for residuals."""

import torch
from torch import Tensor


def phase_speed(u_t: Tensor, u_n: Tensor, fastest: float) -> Tensor:
    """The outward speed c = −u_t / u_n within [0, ``fastest``]; 0 where the field is flat along the normal."""
    return torch.where(u_n == 0, 0, -u_t / u_n).clamp(0, fastest)


def radiation_residual(u_t: Tensor, u_n: Tensor, fastest: float) -> Tensor:
    """u_t + c u_n relative to the size of its terms. It is zero for whatever leaves at up to ``fastest``."""
    with torch.no_grad():
        speed = phase_speed(u_t, u_n, fastest)
        size = torch.hypot(u_t, u_n) + 1e-3
    return (u_t + speed * u_n) / size


def apply_open_boundary(new: Tensor, old: Tensor, wind: Tensor) -> None:
    """Set the edges of ``new`` (x, y) in place: radiation where ``wind`` (2,) blows out, zero gradient elsewhere."""
    for axis, velocity in enumerate(wind.tolist()):
        after, before = new.movedim(axis, 0), old.movedim(axis, 0)
        for edge, inward in ((0, 1), (-1, -1)):
            near, far = edge + inward, edge + 2 * inward
            if velocity * inward < 0:
                courant = phase_speed(after[near] - before[near], before[near] - before[far], 1.0)
                after[edge] = torch.lerp(before[edge], before[near], courant)
            else:
                after[edge] = after[near]
