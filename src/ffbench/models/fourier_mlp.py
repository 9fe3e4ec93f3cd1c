"""Fourier-MLP: a coordinate network on fixed sinusoidal features (Tancik et al., 2020)."""

import math

import torch
from torch import Tensor, nn

from ffbench.core.errors import require_at_least
from ffbench.core.problem import Problem
from ffbench.core.sampling import Points, Sample
from ffbench.models.base import Budget
from ffbench.models.layers import fast_precision, mlp
from ffbench.models.network import Network
from ffbench.models.physics_loss import Physics


class FourierMLP(Network):
    """Maps (x, y, t) to the field and reads no context. It wraps only where the domain does.

    Args:
        width: The width of the hidden layers.
        layers: Hidden layers.
        harmonics: Harmonics per spatial axis.
        periods: How many periods encode time, spaced geometrically from twice the record down to the shortest.
        shortest_period: That period, in steps. Data with a daily cycle also get its first harmonics.
        budget: The training settings.
        physics: Turns the physics terms on.
    """

    name = "fourier_mlp"
    frequencies: Tensor

    def __init__(
        self,
        width: int = 256,
        layers: int = 5,
        harmonics: int = 8,
        periods: int = 64,
        shortest_period: float = 100.0,
        budget: Budget = Budget(steps=6000, batch_size=1024, learning_rate=3e-3),
        physics: Physics | None = None,
    ) -> None:
        require_at_least(1, width=width, layers=layers, harmonics=harmonics, periods=periods)
        require_at_least(2, shortest_period=shortest_period)
        super().__init__(Points(batch_size=budget.batch_size), budget, physics)
        self.width, self.layers, self.harmonics = width, layers, harmonics
        self.periods, self.shortest_period = periods, shortest_period

    def build(self, problem: Problem) -> None:
        domain = problem.domain
        harmonics = torch.arange(1, self.harmonics + 1) / (1 if domain.periodic else 2)
        time = 1 / torch.logspace(math.log10(2 * domain.steps), math.log10(self.shortest_period), self.periods)
        if domain.day:
            time = torch.cat([time, torch.arange(1, 4) / domain.day])
        cycles = torch.block_diag(harmonics / domain.size[0], harmonics / domain.size[1], time)
        self.register_buffer("frequencies", 2 * math.pi * cycles, persistent=False)
        self.body = nn.Sequential(mlp(2 * cycles.shape[1], *[self.width] * self.layers), nn.GELU())
        self.head = nn.Linear(self.width, self.width_out)
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, sample: Sample) -> Tensor:
        phases = sample.queries.coordinates @ self.frequencies
        features = torch.cat([phases.sin(), phases.cos()], 1)
        with fast_precision(self, features):
            hidden = self.body(features)
        return self.head(hidden.to(features.dtype))
