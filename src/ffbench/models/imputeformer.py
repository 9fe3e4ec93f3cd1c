"""ImputeFormer: low-rank attention along time and across sensors (Nie et al., 2024)."""

import torch
from torch import Tensor, nn

from ffbench.core.errors import require, require_at_least, require_share
from ffbench.core.problem import Problem
from ffbench.core.sampling import Sample, Windows
from ffbench.models.base import Budget
from ffbench.models.layers import Attention, fast_precision, mlp, with_flags
from ffbench.models.network import Network, mean_where_known


class PostNorm(nn.Module):
    """Adds a branch to its tokens, then a feed-forward step, each followed by LayerNorm."""

    def __init__(self, width: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.first, self.second = nn.LayerNorm(width), nn.LayerNorm(width)
        self.feed, self.dropout = mlp(width, hidden, width), nn.Dropout(dropout)

    def forward(self, tokens: Tensor, branch: Tensor) -> Tensor:
        tokens = self.first(tokens + self.dropout(branch))
        return self.second(tokens + self.dropout(self.feed(tokens)))


class ProjectedTemporalAttention(nn.Module):
    """Squeezes each sensor's window through a few learned projectors, and spreads it out again."""

    def __init__(self, width: int, heads: int, projectors: int, dropout: float) -> None:
        super().__init__()
        self.projectors = nn.Parameter(torch.randn(1, projectors, width))
        self.inflow, self.outflow = Attention(width, heads), Attention(width, heads)
        self.finish = PostNorm(width, width, dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        """(B, S, W, D) to the same."""
        series = tokens.flatten(0, 1)
        summary = self.inflow(self.projectors, series, series)
        return self.finish(series, self.outflow(series, self.projectors, summary)).view_as(tokens)


class EmbeddedSpatialAttention(nn.Module):
    """Mixes sensors with weights that come from their embeddings and not from the readings."""

    def __init__(self, width: int, embedding: int) -> None:
        super().__init__()
        self.affinity, self.value = nn.Linear(embedding, width), nn.Linear(width, width)
        self.finish = PostNorm(width, 2 * width, 0.0)

    def forward(self, tokens: Tensor, embedding: Tensor) -> Tensor:
        """(B, S, W, D) to the same, given the embedding (S, W, E)."""
        affinity = self.affinity(embedding.flatten(1))
        mixed = affinity.softmax(1) @ (affinity.softmax(0).T @ self.value(tokens).flatten(2))
        return self.finish(tokens, mixed.view_as(tokens))


class ImputeFormer(Network):
    """Fills a window of all reporting sensors at once, with a mean absolute and a Fourier sparsity loss.

    The original has no answer off its nodes. Here a new sensor takes the inverse-distance mean of the trained
    embeddings, and any other place takes that of the sensors' filled series.

    Args:
        window: Steps per window.
        width: The width of a token.
        embedding: How much of that width is the learned embedding of (sensor, place in the window).
        layers: Pairs of a temporal and a spatial layer.
        heads: Attention heads.
        projectors: The rank of the temporal attention.
        dropout: The dropout rate.
        hide_rates: The shares of a training window's readings that may become its targets.
        hide_sensors: The share of training windows that hide whole sensors instead.
        fourier_weight: The weight of the sparsity term.
        budget: The training settings.
    """

    name = "imputeformer"
    trained_at: Tensor

    def __init__(
        self,
        window: int = 24,
        width: int = 48,
        embedding: int = 24,
        layers: int = 3,
        heads: int = 4,
        projectors: int = 8,
        dropout: float = 0.0,
        hide_rates: tuple[float, ...] = (0.2, 0.5, 0.8),
        hide_sensors: float = 0.1,
        fourier_weight: float = 0.01,
        budget: Budget = Budget(steps=3000, batch_size=4, learning_rate=3e-3, clip=5.0),
    ) -> None:
        require_at_least(1, embedding=embedding, layers=layers, projectors=projectors)
        require_at_least(0, fourier_weight=fourier_weight)
        require_share(dropout=dropout)
        require(embedding < width, f"embedding ({embedding}) is part of width ({width}); make it the smaller.")
        windows = Windows(batch_size=budget.batch_size, hide_sensors=hide_sensors, length=window, hide_rates=hide_rates)
        super().__init__(windows, budget)
        self.window, self.width, self.embedding_width, self.layers = window, width, embedding, layers
        self.heads, self.projectors, self.dropout, self.fourier_weight = heads, projectors, dropout, fourier_weight

    def build(self, problem: Problem) -> None:
        width, embedding, layers = self.width, self.embedding_width, range(self.layers)
        self.register_buffer("trained_at", torch.tensor(problem.sensors), persistent=False)
        self.embedding = nn.Parameter(
            nn.init.xavier_uniform_(torch.empty(len(problem.sensors), self.window, embedding))
        )
        self.lift = nn.Linear(2 * len(problem.channels) + 2, width - embedding)
        self.temporal = nn.ModuleList(
            ProjectedTemporalAttention(width, self.heads, self.projectors, self.dropout) for _ in layers
        )
        self.spatial = nn.ModuleList(EmbeddedSpatialAttention(width, self.window * embedding) for _ in layers)
        self.head = mlp(width, width, width, self.width_out)

    def forward(self, sample: Sample) -> Tensor:
        if not sample.reporting.any():
            return sample.values.new_zeros(len(sample.queries), self.width_out)
        return self._answer(sample, self._fill(sample))

    def loss(self, sample: Sample, targets: Tensor) -> Tensor:
        filled = self._fill(sample)
        error = mean_where_known((self._answer(sample, filled) - targets.nan_to_num()).abs(), targets)
        return error + self.fourier_weight * torch.fft.fft2(filled, dim=(1, 2), norm="ortho").abs().mean()

    def _fill(self, sample: Sample) -> Tensor:
        """(B, reporting sensors, W, C). Readings stay as they are, since no loss trains the outputs there."""
        values = sample.values[:, sample.reporting]
        phase = self.problem.domain.time_of_day(sample.steps).to(values.dtype)
        clock = torch.stack([phase.sin(), phase.cos()], -1)[:, None].expand(*values.shape[:3], 2)
        shares = self._shares(sample.positions[0, sample.reporting], self.trained_at)
        embedding = torch.tensordot(shares, self.embedding, 1)
        with fast_precision(self, values):
            lifted = self.lift(torch.cat([with_flags(values), clock], -1))
            tokens = torch.cat([lifted, embedding.to(lifted.dtype).expand(len(values), -1, -1, -1)], -1)
            for temporal, spatial in zip(self.temporal, self.spatial, strict=True):
                tokens = spatial(temporal(tokens), embedding)
        return torch.where(values.isnan(), self.head(tokens.to(values.dtype)), values)

    def _answer(self, sample: Sample, filled: Tensor) -> Tensor:
        queries = sample.queries
        place = (queries.steps - sample.steps[sample.owner, 0]).clamp(0, self.window - 1)
        own = queries.sensors[:, None] == sample.reporting.nonzero()[:, 0]
        near = self._shares(queries.positions, sample.positions[0, sample.reporting])
        weights = torch.where(own.any(1, keepdim=True), own, near)
        frames = filled.transpose(1, 2).flatten(0, 1).index_select(0, sample.owner * self.window + place)
        return (weights[..., None] * frames).sum(1)

    def _shares(self, rows: Tensor, columns: Tensor) -> Tensor:
        weights = self.problem.domain.inverse_distance(rows, columns, 2)
        return weights / weights.sum(1, keepdim=True)
