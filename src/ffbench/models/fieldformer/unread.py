"""FieldFormer's head for the channels that no sensor reads."""

import torch
from torch import Tensor, nn

from ffbench.models.layers import mlp

TERMS = 3
"""A sensor's level, slope and curvature."""
GAIN = 3.0
"""Lets the weights reach their size within a few hundred steps."""


class LinearHead(nn.Module):
    """A weighted sum of the nearby sensors' trends in time, with weights that depend on where each sensor lies.

    A velocity is a product of a direction and a rate of change. A head on pooled tokens does not find such a product
    from the residual alone. This one has it built in, and starts at zero.
    """

    def __init__(self, read: int, unread: int) -> None:
        super().__init__()
        last = nn.Linear(32, unread * TERMS * read)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.weigh = nn.Sequential(mlp(4, 32, 32), nn.GELU(), last)

    def forward(self, space: Tensor, time: Tensor, values: Tensor) -> Tensor:
        """(N, unread), from offsets (N, K, 2) in spacings and (N, W) in radii, and standardised values (N, K, W, C)."""
        nearness = 1 / (1 + 4 * space.square().sum(-1, keepdim=True))
        share = nearness / nearness.sum(1, keepdim=True)
        trends = _trends(time, values).flatten(2)
        weights = self.weigh(torch.cat([space, nearness, share], -1)).unflatten(-1, (-1, trends.shape[-1]))
        return GAIN * (share * (weights * trends[:, :, None]).sum(-1)).sum(1)


def _trends(time: Tensor, values: Tensor) -> Tensor:
    """(N, K, C, 3, 1): the ridge fit of a parabola to each series' visible readings."""
    series = values.mT[..., None]
    basis = torch.stack([torch.ones_like(time), time, time.square() - 1 / 3], -1)[:, None, None] * ~series.isnan()
    ridge = 0.1 * torch.eye(TERMS, device=time.device)
    return torch.linalg.solve(basis.mT @ basis + ridge, basis.mT @ series.nan_to_num())
