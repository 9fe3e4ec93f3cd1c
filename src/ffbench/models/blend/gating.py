"""A small network that weighs the other estimates hole by hole, and says how wide the error is."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ffbench.models.boosted.features import Features
from ffbench.models.var.analysis import MEAN, MEDIAN

BATCH = 512
RATE, DECAY = 4e-3, 0.5
ONE_SIGMA = 0.1587
"""The share of a normal distribution that lies more than a standard deviation below its median."""


class Gating(nn.Module):
    """Gives (N, 4) in units from the autoregression's mean: the mean, the median, and the widths below and above."""

    centre: Tensor
    spread: Tensor

    def __init__(self, inputs: int, others: int, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("spread", torch.ones(inputs))
        self.body = nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU())
        self.head = nn.Linear(width, 2 * others + 4)
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)

    def forward(self, table: Tensor, others: Tensor, base: Tensor) -> Tensor:
        outputs = self.head(self.body((table - self.centre) / self.spread))
        gates = outputs[:, 4:].unflatten(1, (2, -1))
        centres = base[:, :2] + outputs[:, :2] + 0.1 * (gates * others[:, None]).sum(-1)
        return torch.cat([centres, base[:, 2:] * (2 * torch.tanh(outputs[:, 2:4] / 2)).exp()], 1)


def _tensors(features: Features) -> list[Tensor]:
    base = features.base.copy()
    base[:, [MEAN, MEDIAN]] -= features.base[:, MEAN, None]
    parts = np.arcsinh(features.table), features.others, base / features.unit[:, None]
    return [torch.from_numpy(np.ascontiguousarray(part, "f4")) for part in parts]


def _loss(answers: Tensor, errors: Tensor) -> Tensor:
    """(N,): a robust square for the mean, and the pinball loss for the median and for the ends of the widths."""
    mean, median, down, up = answers.unbind(1)
    excess = errors[:, None] - torch.stack([median.detach() - down, median, median.detach() + up], 1)
    levels = errors.new_tensor([ONE_SIGMA, 0.5, 1 - ONE_SIGMA])
    pinball = torch.maximum(levels * excess, (levels - 1) * excess).sum(1)
    return functional.huber_loss(mean, errors, reduction="none", delta=2.5) + pinball


@torch.enable_grad()
def fit_gating(features: Features, errors: NDArray, steps: int, width: int) -> dict[str, NDArray]:
    """Train on the CPU from a fixed seed, and return the weights."""
    inputs, targets, weights = _tensors(features), torch.from_numpy(errors), torch.from_numpy(features.weights())
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = Gating(inputs[0].shape[1], inputs[1].shape[1], width)
        order = torch.cat([torch.randperm(len(errors)) for _ in range(steps * BATCH // len(errors) + 1)])
    network.centre, network.spread = inputs[0].mean(0), inputs[0].std(0) + 0.05
    optimiser = torch.optim.AdamW(
        network.parameters(), RATE, weight_decay=DECAY * min(1000 / steps, 1) ** 0.5, fused=True
    )
    for step, batch in enumerate(order.split(BATCH)[:steps]):
        optimiser.param_groups[0]["lr"] = RATE * min((step + 1) / 20, 1 - step / steps)
        answers = network(*(part.index_select(0, batch) for part in inputs))
        optimiser.zero_grad()
        (weights[batch] * _loss(answers, targets[batch])).mean().backward()
        optimiser.step()
    return {name: tensor.numpy() for name, tensor in network.state_dict().items()}


@torch.no_grad()
def gated(weights: dict[str, NDArray], features: Features) -> NDArray:
    with torch.device("meta"):
        network = Gating(len(weights["centre"]), features.others.shape[1], len(weights["body.0.bias"]))
    network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()}, assign=True)
    return network(*_tensors(features)).numpy()
