"""The hybrid's local part: attention along time and across sensors."""

import torch
from torch import Tensor, nn

from ffbench.core.errors import require
from ffbench.models.layers import attend_with_bias, mlp


class BiasedAttention(nn.Module):
    """Pre-norm self-attention over the middle axis of (B, N, D), with an additive bias."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        require(heads > 0 and width % heads == 0, f"width ({width}) must be a multiple of heads ({heads}).")
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.project, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width, bias=False)

    def forward(self, tokens: Tensor, bias: Tensor) -> Tensor:
        query, key, value = self.project(self.norm(tokens)).chunk(3, -1)
        return self.out(attend_with_bias(query, key, value, self.heads, bias.to(query.dtype)))


class SpaceTimeBlock(nn.Module):
    """Attention across sensors, attention along time with a bias per lag, and a feed-forward step.

    With ``convolve`` there is no attention along time, and the feed-forward step also reads the two adjacent steps.
    """

    def __init__(self, width: int, heads: int, window: int, dropout: float, convolve: bool = False) -> None:
        super().__init__()
        self.across = BiasedAttention(width, heads)
        if not convolve:
            self.along = BiasedAttention(width, heads)
            slopes = 2.0 ** -torch.arange(heads)[:, None]
            self.lag_bias = nn.Parameter((-slopes * torch.arange(1 - window, window).abs()).flatten())
        self.feed = nn.Sequential(nn.LayerNorm(width), mlp(3 * width if convolve else width, 2 * width, width))
        self.dropout, self.convolve = dropout, convolve

    def forward(self, tokens: Tensor, sensor_bias: Tensor) -> Tensor:
        """(B, S, W, D) to the same, given ``sensor_bias`` (B, heads, S, S)."""
        batch, sensors, window, width = tokens.shape
        frames = tokens.transpose(1, 2).reshape(batch * window, sensors, width)
        mixed = self.across(frames, sensor_bias.to(tokens.dtype).repeat_interleave(window, 0))
        tokens = tokens + self._drop(mixed.view(batch, window, sensors, width).transpose(1, 2))
        if self.convolve:
            norm, feed = self.feed
            padded = nn.functional.pad(norm(tokens), (0, 0, 1, 1))
            adjacent = torch.cat([padded[:, :, shift : shift + window] for shift in range(3)], -1)
            return tokens + self._drop(feed(adjacent))
        steps = torch.arange(window, device=tokens.device)
        lag_bias = self.lag_bias.view(1, -1, 2 * window - 1)[..., steps[:, None] - steps + window - 1]
        tokens = tokens + self._drop(self.along(tokens.flatten(0, 1), lag_bias).view_as(tokens))
        return tokens + self._drop(self.feed(tokens))

    def _drop(self, branch: Tensor) -> Tensor:
        """Dropout with one mask for a sensor's whole window, which costs a fraction of one per token."""
        if not (self.training and self.dropout):
            return branch
        return branch * nn.functional.dropout(torch.ones_like(branch[:, :, :1]), self.dropout)
