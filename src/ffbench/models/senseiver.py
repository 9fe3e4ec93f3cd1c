"""Senseiver: attention from a small latent array to the sensors, and from queries to it (Santos et al., 2023)."""

import math

import torch
from torch import Tensor, nn

from ffbench.core.errors import require_at_least
from ffbench.core.problem import Problem
from ffbench.core.sampling import Sample
from ffbench.models.base import Budget
from ffbench.models.frames import Frames
from ffbench.models.layers import Block, fast_precision, with_flags
from ffbench.models.network import Network


class EncoderBlock(nn.Module):
    """One cross-attention layer from the latents to the sensors, then self-attention among the latents."""

    def __init__(self, width: int, heads: int, self_layers: int) -> None:
        super().__init__()
        self.cross = Block(width, heads, width, cross=True)
        self.mix = nn.Sequential(*(Block(width, heads, width) for _ in range(self_layers)))

    def forward(self, latents: Tensor, sensors: Tensor, visible: Tensor) -> Tensor:
        return self.mix(self.cross(latents, visible, sensors))


class Senseiver(Network):
    """Reads one frame. It learns from past dense fields where the regime has them, and otherwise by hiding sensors.

    A frame with no readings gives the training mean.

    Args:
        latents: The size of the latent array.
        width: The width of latents, sensor tokens and queries.
        heads: Attention heads in the encoder; the decoder has one.
        blocks: Encoder blocks. All but the first share their weights.
        self_layers: Self-attention layers per block.
        frequencies: Frequencies of the positional encoding per axis, evenly spaced from 1.
        highest_frequency: The last of them, in cycles across the domain.
        hide_rate: The share of a training frame's sensors that become its targets.
        budget: The training settings.
    """

    name = "senseiver"
    sees_adjacent_times = False

    def __init__(
        self,
        latents: int = 8,
        width: int = 64,
        heads: int = 4,
        blocks: int = 3,
        self_layers: int = 1,
        frequencies: int = 16,
        highest_frequency: float = 16.0,
        hide_rate: float = 0.1,
        budget: Budget = Budget(steps=3000, batch_size=64, learning_rate=2e-3),
    ) -> None:
        require_at_least(1, latents=latents, width=width, blocks=blocks, frequencies=frequencies)
        require_at_least(0, self_layers=self_layers, highest_frequency=highest_frequency)
        super().__init__(Frames(batch_size=budget.batch_size, hide_rates=(hide_rate,)), budget)
        self.latent_count, self.width, self.heads, self.blocks = latents, width, heads, blocks
        self.self_layers, self.frequencies, self.highest_frequency = self_layers, frequencies, highest_frequency

    def build(self, problem: Problem) -> None:
        width, encoded = self.width, 4 * self.frequencies
        self.sensor_values = nn.Linear(2 * len(problem.channels), width)
        self.sensor_place = nn.Linear(encoded, width, bias=False)
        self.latents = nn.Parameter(0.02 * torch.randn(1, self.latent_count, width))
        self.encoder = nn.ModuleList(
            EncoderBlock(width, self.heads, self.self_layers) for _ in range(min(self.blocks, 2))
        )
        self.query = nn.Linear(encoded, width)  # its bias is the decoder's learned vector
        self.decoder = Block(width, 1, width, cross=True)
        self.head = nn.Linear(width, self.width_out)

    def encode_position(self, positions: Tensor) -> Tensor:
        """(N, 4 × frequencies): sin(π f p) and cos(π f p) for both coordinates p in [−1, 1]."""
        place = 2 * self.problem.domain.to_unit(positions) - 1
        frequencies = torch.linspace(1, self.highest_frequency, self.frequencies, device=place.device)
        phases = (math.pi * place[..., None] * frequencies).flatten(1)
        return torch.cat([phases.sin(), phases.cos()], 1)

    def forward(self, sample: Sample) -> Tensor:
        values = sample.values[:, :, 0]
        visible = ~values.isnan().all(-1)
        with fast_precision(self, values):
            sensors = self.sensor_values(with_flags(values)) + self.sensor_place(
                self.encode_position(sample.positions[0])
            )
            latents = self.latents.to(sensors.dtype)
            for block in range(self.blocks):
                latents = self.encoder[min(block, 1)](latents, sensors, visible)
            queries = self.query(self.encode_position(sample.queries.positions))
            decoded = self._decode(queries, latents, sample.owner)
        return self.head(decoded.to(values.dtype)) * visible.any(1)[sample.owner, None]

    def _decode(self, queries: Tensor, latents: Tensor, owner: Tensor) -> Tensor:
        """(N, D). Each frame's queries share a row, so its latents are projected once for all of them."""
        counts = owner.bincount(minlength=len(latents))
        slot = owner.argsort(stable=True).argsort() - (counts.cumsum(0) - counts)[owner]
        rows = queries.new_zeros(len(latents), int(counts.max()), self.width).index_put((owner, slot), queries)
        return self.decoder(rows, memory=latents)[owner, slot]
