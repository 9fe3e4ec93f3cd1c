"""FieldFormer: a transformer over the readings nearest to each query."""

import math
from dataclasses import replace
from typing import Any, Literal, cast

import torch
from torch import Tensor, nn

from ffbench.core.errors import require, require_at_least, require_share
from ffbench.core.hardware import compiled
from ffbench.core.problem import Problem
from ffbench.core.records import Examples, Observations
from ffbench.core.sampling import Points, Sample
from ffbench.models.base import Budget
from ffbench.models.fieldformer.unread import LinearHead
from ffbench.models.layers import Block, fast_precision, mlp, with_flags
from ffbench.models.network import Network, mean_where_known
from ffbench.models.physics_loss import Physics
from ffbench.models.var.start import FILLS, FilledPoints, FilledSample, FirstFills, Start

WIDE = 96
"""From this width on, matrix products take most of the time, and predictions use bfloat16 too."""
CACHED_VALUES = 3 * 2**18
WORTH_COMPILING = 10_000
"""Steps. A shorter run would not win back the time that compiling takes."""


class FieldFormer(Network):
    """Encodes each nearby reading by its γ-scaled offset from the query, then attends, pools and predicts.

    It has no absolute coordinate, so it takes new sensors as they come. An empty context gives the training mean.

    Args:
        sensors: How many of the nearest reporting sensors form the context.
        radius: The steps taken on either side of the query.
        tokens: Keep only this many visible readings, nearest sensors first.
        width: The width of a token.
        layers: Encoder layers.
        heads: Attention heads.
        dropout: The dropout rate.
        local_scaling: Whether each context is shifted by its own mean (``centre``), or also divided by its own
            standard deviation (``standardise``). The head is told both.
        hide_sensors: The share of training queries whose own sensor is hidden throughout.
        jitter: The offsets of those queries are turned by a random angle, and each is stretched by a log-normal factor
            with this spread. The network then learns how readings relate to distance, rather than recognising the
            hidden sensor by its neighbours' layout.
        budget: The training settings.
        physics: Turns the physics terms on.
        start: Makes it correct the fills of ``var``, which the paper's model does not.
        covariates: Whether each token also says how its sensor's static covariates differ from the query's.
        linear_head: Whether the channels that no sensor reads, which only ``physics`` can train, get a head of their
            own that is linear in the readings.
    """

    name = "fieldformer"
    static_weight: Tensor
    """(F,), one over each covariate's standard deviation among the training sensors; 0 for one that does not vary."""

    def __init__(
        self,
        sensors: int = 4,
        radius: int = 8,
        tokens: int | None = None,
        width: int = 48,
        layers: int = 2,
        heads: int = 2,
        dropout: float = 0.0,
        local_scaling: Literal["none", "centre", "standardise"] = "none",
        hide_sensors: float = 0.1,
        jitter: float = 0.2,
        budget: Budget = Budget(steps=3000, batch_size=128, learning_rate=4e-3),
        physics: Physics | None = None,
        start: Start | None = None,
        covariates: bool = False,
        linear_head: bool = False,
    ) -> None:
        require_at_least(1, sensors=sensors, width=width, layers=layers, tokens=1 if tokens is None else tokens)
        require_at_least(0, jitter=jitter)
        require_share(dropout=dropout)
        context = min(sensors * (2 * radius + 1), tokens or math.inf)
        require(context <= 2048, f"A context of {context} tokens is over the limit of 2048; lower sensors or radius.")
        sampling = Points(batch_size=budget.batch_size, hide_sensors=hide_sensors, sensors=sensors, radius=radius)
        super().__init__(sampling, budget, physics)
        self.radius, self.tokens, self.width, self.layers, self.heads = radius, tokens, width, layers, heads
        self.dropout, self.local_scaling, self.jitter, self.start = dropout, local_scaling, jitter, start
        self.covariates, self.linear_head = covariates, linear_head

    def build(self, problem: Problem) -> None:
        self.static_count = len(problem.static) * self.covariates
        if self.static_count:
            self.register_buffer("static_weight", torch.zeros(self.static_count))
        self.embed = mlp(5 + 2 * (len(problem.channels) + self.static_count), self.width, self.width)
        self.build_gamma()
        self.build_encoder()
        self.norm = nn.LayerNorm(self.width)
        self.first = FirstFills(self.start, problem) if self.start and not problem.horizon else None
        if self.first:
            settings: dict[str, Any] = vars(self.sampling) | {"first": self.first}
            self.sampling = FilledPoints(**settings)
        told = 2 + (FILLS + 1) * bool(self.first)
        read = len(problem.channels)
        apart = (self.width_out - read) * self.linear_head
        self.head = mlp(self.width + told * read, self.width, self.width_out - apart)
        self.unread_head = LinearHead(read, apart) if apart else None

    def calibrate(self, record: Observations, validation: Examples) -> None:
        if self.first:
            self.first.var.refit(record)
        if self.static_count and record.static is not None:
            static = record.static[record.reporting]
            spread = (static - static.nanmean(0)).square().nanmean(0).sqrt()
            self.static_weight.copy_(torch.where(spread > 0, 1 / spread, 0))

    def standardised(self, sample: Sample) -> Sample:
        if isinstance(sample, FilledSample):
            sample = replace(sample, fills=((sample.fills.mT - self.mean) / self.std).mT.float())
        return super().standardised(sample)

    def build_gamma(self) -> None:
        self.log_gamma = nn.Parameter(torch.zeros(3))

    def gamma(self, coordinates: Tensor) -> Tensor:
        """The scales (N, 3) of offsets that are measured in sensor spacings and in window radii."""
        return self.log_gamma.exp().expand(len(coordinates), 3)

    def build_encoder(self) -> None:
        blocks = (Block(self.width, self.heads, 2 * self.width, self.dropout) for _ in range(self.layers))
        self.blocks = nn.ModuleList(blocks)

    def pool(self, tokens: Tensor, visible: Tensor | None) -> Tensor:
        """Encode tokens (N, L, D), and reduce those that are ``visible`` (N, L) to one vector each."""
        *early, last = self.blocks
        for block in early:
            tokens = block(tokens, visible)
        return cast(Block, last).pooled(tokens, visible)

    def forward(self, sample: Sample) -> Tensor:
        offsets, values = self._offsets(sample), sample.values.flatten(1, 2)
        visible = ~values.isnan().all(-1)
        if self.static_count:
            offsets = torch.cat([offsets, self._static_offsets(sample)], -1)
        if self.tokens is not None and self.tokens < visible.shape[1]:
            kept = (~visible).byte().argsort(dim=1, stable=True)[:, : self.tokens, None]
            offsets, values = offsets.take_along_dim(kept, 1), values.take_along_dim(kept, 1)
            visible = visible.take_along_dim(kept[..., 0], 1)
        centre, scale = self._local_scale(values)
        told, size, answered = [], scale[:, 0], visible.any(1, keepdim=True)
        if self.first:
            missing = values.new_full((*size.shape, FILLS), torch.nan)
            fill, other, high = (sample.fills if isinstance(sample, FilledSample) else missing).unbind(-1)
            known, std = ~fill.isnan(), (high - fill).clamp(min=1e-4)
            told = [part.nan_to_num() for part in (fill, ((other - fill) / std).tanh(), std.log() / 2, known.float())]
            centre, size = torch.where(known, fill, centre[:, 0])[:, None], torch.where(known, std, size)
            answered = answered | known.any(1, keepdim=True)

        # Two nearness features resolve the short distances that matter most and that a linear map barely tells apart.
        squares = torch.stack([offsets[..., :2].square().sum(-1), offsets[..., 2].square()], -1)
        features = torch.cat([offsets, 1 / (1 + 16 * squares), with_flags((values - centre) / scale)], -1)
        with fast_precision(self, features, predicting_too=self.width >= WIDE):
            pooled = self._encode_fast(features, visible)
        told += [centre[:, 0], scale[:, 0].log() / 2]
        outputs = self.head(torch.cat([self.norm(pooled.to(features.dtype)), *told], 1))

        read = values.shape[-1]
        unread = outputs[:, read:] if self.unread_head is None else self._unread(self.unread_head, sample)
        return torch.cat([centre[:, 0] + size * outputs[:, :read], unread], 1) * answered

    def _unread(self, head: LinearHead, sample: Sample) -> Tensor:
        space = self.problem.domain.offset(sample.positions, sample.queries.positions[:, None]) / self.problem.spacing
        return head(space, (sample.steps - sample.queries.times[:, None]) / max(self.radius, 1), sample.values)

    def encode(self, features: Tensor, visible: Tensor) -> Tensor:
        is_full = features.is_cpu and not torch.compiler.is_compiling() and bool(visible.all())  # a GPU would wait
        return self.pool(self.embed(features), None if is_full else visible)

    def _encode_fast(self, features: Tensor, visible: Tensor) -> Tensor:
        """:meth:`encode`, compiled for a GPU, and in parts that fit the cache when a CPU predicts."""
        if features.is_cuda and self.training and not self.physics and self.budget.steps >= WORTH_COMPILING:
            once_a_step = self._trainer is None or self._trainer.accumulate_grad_batches == 1
            return compiled(FieldFormer.encode, once_a_step)(self, features, visible)
        if features.is_cuda or self.training:
            return self.encode(features, visible)
        count = max(CACHED_VALUES // (features.shape[1] * self.width), 1)
        return torch.cat([self.encode(*part) for part in zip(features.split(count), visible.split(count), strict=True)])

    def loss(self, sample: Sample, targets: Tensor) -> Tensor:
        """The mean square on each context's own scale, so that a few extreme hours do not rule the gradient."""
        if self.local_scaling != "standardise":
            return super().loss(sample, targets)
        variance = self._local_scale(sample.values.flatten(1, 2))[1][:, 0].square().clamp(min=0.05**2)
        error = self(sample)[:, : targets.shape[1]] - targets.nan_to_num()
        return mean_where_known(error.square() / variance, targets)

    def _offsets(self, sample: Sample) -> Tensor:
        """(N, K × W, 3), scaled by γ."""
        queries = sample.queries
        space = self.problem.domain.offset(sample.positions, queries.positions[:, None]) / (2 * self.problem.spacing)
        if self.training:
            away = (queries.sensors >= 0) & (space[:, 0] != 0).any(-1)
            angle = (2 * math.pi * torch.rand_like(queries.times) * away)[:, None]
            (x, y), cos, sin = space.unbind(-1), angle.cos(), angle.sin()
            space = torch.stack([cos * x - sin * y, sin * x + cos * y], -1)
            space = space * (self.jitter * away[:, None] * torch.randn_like(x)).exp()[..., None]
        time = (sample.steps - queries.times[:, None]) / max(self.radius, 1)
        parts = torch.broadcast_tensors(space[:, :, None, 0], space[:, :, None, 1], time[:, None, :])
        return torch.stack(parts, -1).flatten(1, 2) * self.gamma(queries.coordinates)[:, None]

    def _static_offsets(self, sample: Sample) -> Tensor:
        """(N, K × W, 2F): each sensor's covariates less the query's, with flags for those that are known."""
        count, sensors, steps, _ = sample.values.shape
        offsets = sample.values.new_full((count, sensors, self.static_count), torch.nan)
        if sample.static is not None and sample.query_static is not None:
            offsets = ((sample.static - sample.query_static[:, None]) * self.static_weight).to(offsets)
        return with_flags(offsets).repeat_interleave(steps, 1)

    def _local_scale(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Each context's centre and scale (N, 1, C), from its visible values alone."""
        centre, scale = torch.zeros_like(values[:, :1]), torch.ones_like(values[:, :1])
        if self.local_scaling != "none":
            centre = values.nanmean(1, keepdim=True).nan_to_num()
        if self.local_scaling == "standardise":
            scale = ((values - centre).square().nanmean(1, keepdim=True).nan_to_num(1.0) + 1e-4).sqrt()
        return centre, scale

    def diagnostics(self) -> dict[str, float]:
        middle = self.problem.domain.from_unit(self.mean.new_full((1, 3), 0.5))
        gamma = zip("xyt", self.gamma(middle)[0].tolist(), strict=True)
        return super().diagnostics() | {f"gamma/{axis}": value for axis, value in gamma}
