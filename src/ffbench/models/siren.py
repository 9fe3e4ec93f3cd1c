"""SIREN: a coordinate network with sine activations (Sitzmann et al., 2020)."""

import math

import torch
from torch import Tensor, nn

from ffbench.core.errors import require_at_least, require_positive
from ffbench.core.problem import Problem
from ffbench.core.sampling import Points, Sample
from ffbench.models.base import Budget
from ffbench.models.layers import fast_precision
from ffbench.models.network import Network
from ffbench.models.physics_loss import Physics

OMEGA = 30.0


class Siren(Network):
    """Maps (x, y, t) in [−1, 1]³ to the field through layers sin(30 (Wx + b)), and reads no context.

    Args:
        width: The width of the sine layers.
        layers: Sine layers.
        space_cycles: The most cycles across the domain that the first layer starts with.
        shortest_period: The shortest period that it starts with, in steps.
        time_stretch: Time runs over [−``time_stretch``, ``time_stretch``] instead. The starting periods stay the same,
            and training moves them that many times faster.
        budget: The training settings.
        physics: Turns the physics terms on.
    """

    name = "siren"

    def __init__(
        self,
        width: int = 256,
        layers: int = 5,
        space_cycles: float = 2.0,
        shortest_period: float = 100.0,
        time_stretch: float = 1.0,
        budget: Budget = Budget(steps=6000, batch_size=1024, learning_rate=1e-4),
        physics: Physics | None = None,
    ) -> None:
        require_at_least(1, width=width, layers=layers)
        require_positive(space_cycles=space_cycles, shortest_period=shortest_period, time_stretch=time_stretch)
        super().__init__(Points(batch_size=budget.batch_size), budget, physics)
        self.width, self.layers, self.space_cycles, self.shortest_period = width, layers, space_cycles, shortest_period
        self.time_stretch = time_stretch

    def build(self, problem: Problem) -> None:
        self.first = nn.Linear(3, self.width)
        self.hidden = nn.ModuleList(nn.Linear(self.width, self.width) for _ in range(self.layers - 1))
        self.head = nn.Linear(self.width, self.width_out)
        time_cycles = problem.domain.steps / self.shortest_period / self.time_stretch
        cycles = torch.tensor([self.space_cycles, self.space_cycles, time_cycles])
        bound = math.sqrt(6 / self.width) / OMEGA
        with torch.no_grad():
            self.first.weight.uniform_(-1, 1).mul_(math.pi * cycles / OMEGA)
            for layer in (*self.hidden, self.head):
                assert isinstance(layer, nn.Linear)
                layer.weight.uniform_(-bound, bound)

    def forward(self, sample: Sample) -> Tensor:
        inputs = 2 * self.problem.domain.to_unit(sample.queries.coordinates) - 1
        hidden = torch.sin(OMEGA * self.first(inputs * inputs.new_tensor([1, 1, self.time_stretch])))
        with fast_precision(self, inputs):
            for layer in self.hidden:
                hidden = torch.sin(OMEGA * layer(hidden))
        return self.head(hidden.to(inputs.dtype))
