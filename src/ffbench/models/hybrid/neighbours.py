"""What the hybrid learns about particular pairs of sensors, beyond their distance."""

import torch
from torch import Tensor, nn

from ffbench.core.problem import Problem
from ffbench.models.hybrid.first_guess import FirstGuess
from ffbench.models.layers import HIDDEN_KEY

NEAREST = 48
MIX_ALTERNATIVES = 2
MIX_FEATURES = MIX_ALTERNATIVES + 2


class Affinities(nn.Module):
    """Learned numbers for each trained sensor and each of its nearest neighbours, starting at zero."""

    neighbours: Tensor

    def __init__(self, problem: Problem, count: int) -> None:
        super().__init__()
        sensors = torch.tensor(problem.sensors)
        nearest = problem.domain.distances(sensors, sensors).topk(min(NEAREST, len(sensors)), largest=False).indices
        self.register_buffer("neighbours", nearest)
        self.table = nn.Parameter(torch.zeros(*nearest.shape, count))

    def forward(self, index: Tensor, familiar: Tensor) -> Tensor:
        """(B, count, S, S) for the trained sensors ``index`` (S,); zero unless both are ``familiar`` (B, S)."""
        places = (self.neighbours[index][..., None] == index).to(self.table.dtype)
        pairs = (self.table[index].mT @ places).transpose(0, 1)
        return pairs * (familiar[:, None, :, None] * familiar[:, None, None, :])


def mixed_features(first: FirstGuess, affinities: Tensor, distances: Tensor, window: slice) -> Tensor:
    """(B, S, W, C, :data:`MIX_FEATURES`, M): M learned means of the other sensors, less the first guess.

    The first two features are estimates: such a mean plus the sensor's own deviation from it, bridged or averaged.

    Args:
        first: The first guess.
        affinities: (B, M, S, S), added to a multiple of the log distance to give the log weights.
        distances: (S, S), in sensor spacings.
        window: The part of the context that is wanted.
    """
    powers = torch.linspace(0.5, 2.5, affinities.shape[1], device=distances.device)[:, None, None]
    itself = torch.eye(len(distances), device=distances.device) * HIDDEN_KEY
    weights = (affinities - powers * (distances + 0.2).log() + itself).softmax(-1).transpose(0, 1)[:, :, None]
    seen = first.own.known.to(weights.dtype)
    trust = (seen + 0.15) * first.own.any + 1e-6
    means = (weights @ (trust * first.completed)) / (weights @ trust)  # (M, B, C, S, L)

    deviation = first.completed - means
    places = torch.arange(means.shape[-1], device=means.device)
    nearness = seen / (1 + ((places - (window.start + window.stop) / 2) / 24).square())
    usual = (deviation * nearness).sum(-1, keepdim=True) / (nearness.sum(-1, keepdim=True) + 1e-3)
    before, after = (means[..., (places[window] + shift).clamp(0, len(places) - 1)] for shift in (-1, 1))
    now = means[..., window] - first.guess.movedim(3, 1)
    bridged = first.own.between(deviation, window) * first.own.any
    features = torch.stack([now + bridged, now + usual, now, (after - before) / 2])
    return (features.permute(2, 4, 5, 3, 0, 1) / first.scale[..., None, None]).clamp(-12, 12)
