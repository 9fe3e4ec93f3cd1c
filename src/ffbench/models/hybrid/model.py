"""The hybrid: a global first guess, corrected by local attention, with calibrated quantiles."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ffbench.core.errors import require, require_at_least, require_share
from ffbench.core.gaps import GappedWindows, Gaps
from ffbench.core.problem import Problem
from ffbench.core.records import MEDIAN, QUANTILES, Examples, Observations, Prediction, Queries, quantile_loss
from ffbench.core.sampling import Batch, Sample
from ffbench.models.base import Budget
from ffbench.models.blend.model import Blend
from ffbench.models.hybrid.blocks import SpaceTimeBlock
from ffbench.models.hybrid.fills import FILL_ALTERNATIVES, FILL_FEATURES, with_fills
from ffbench.models.hybrid.first_guess import ALTERNATIVES, FEATURES, STEP_FEATURES, first_guess, step_features
from ffbench.models.hybrid.gains import with_gains
from ffbench.models.hybrid.muon import MuonWithAdamW
from ffbench.models.hybrid.neighbours import MIX_ALTERNATIVES, MIX_FEATURES, Affinities, mixed_features
from ffbench.models.hybrid.trend import Trend
from ffbench.models.layers import HIDDEN_KEY, Warp, fast_precision, mlp
from ffbench.models.network import Network, mean_where_known
from ffbench.models.var.start import FilledSample, FilledWindows, FirstFills, Start, unfilled

PLACES_AT_ONCE = 128
USUAL_SIZE = 0.25
"""Of an error, in standard deviations of its channel. ``even_out`` leaves the weight of such errors at 1."""


class Hybrid(Network):
    """Fills a whole window of all sensors in one pass, and gives a mean, a median and 19 quantiles.

    Any other place joins the window as a sensor without readings, which attends to the others but not they to it.

    Args:
        window: The steps that attention covers; an even number.
        margin: The further steps on either side from which the first guess bridges long outages.
        width: The width of a token.
        layers: Blocks of attention across sensors and along time.
        heads: Attention heads.
        dropout: The dropout rate.
        gaps: The gaps that training cuts.
        hide_sensors: The share of training windows that hide whole sensors instead, and treat them as unseen.
        budget: The training settings. The attention blocks are trained by Muon.
        mixes: How many means of the other sensors, with weights learned pair by pair, join the first guess's features.
            With any, attention also learns a bias per pair.
        favour_median: How much of the mean's squared error gives way, in the loss, to the median's absolute error.
        start: Makes the fills of ``var`` the first guess. Its gaps then take the place of ``gaps`` in training.
        blended: The share of the model ``blend`` in the answers at sensors that have readings, but for forecasts.
        covariates: Whether it works on departures from a linear trend in the static covariates, such as elevation.
        convolve: A quicker form for filling gaps. A convolution over three steps replaces the attention along time,
            tokens carry each sensor's changes from step to step, and Muon also trains the embedding and the head's
            hidden layer. Forecasts do without.
        even_out: The loss is divided by this power of an error's expected size, so that peaks dominate it less.
        gains: Training scales positive, skewed channels by random factors, whose logarithms have this spread.
    """

    name = "hybrid"
    sampling: GappedWindows
    trained_at: Tensor

    def __init__(
        self,
        window: int = 24,
        margin: int = 168,
        width: int = 48,
        layers: int = 3,
        heads: int = 3,
        dropout: float = 0.1,
        gaps: Gaps = Gaps(),
        hide_sensors: float = 0.05,
        budget: Budget = Budget(steps=3000, batch_size=4, learning_rate=4e-3, weight_decay=0.05, rounds=3),
        mixes: int = 0,
        favour_median: float = 0.0,
        start: Start | None = None,
        blended: float = 0.0,
        covariates: bool = False,
        convolve: bool = False,
        even_out: float = 0.0,
        gains: float = 0.0,
    ) -> None:
        require(window >= 2 and window % 2 == 0, f"window is {window}; set it to an even number of 2 or more.")
        require_at_least(1, width=width, layers=layers, heads=heads)
        require_at_least(0, mixes=mixes)
        require_share(dropout=dropout, favour_median=favour_median, blended=blended, even_out=even_out, gains=gains)
        windows = GappedWindows(
            batch_size=budget.batch_size, hide_sensors=hide_sensors, length=window, margin=margin, gaps=gaps
        )
        super().__init__(windows, budget)
        self.width, self.layers, self.heads, self.dropout = width, layers, heads, dropout
        self.mixes, self.favour_median, self.start, self.blended = mixes, favour_median, start, blended
        self.covariates, self.convolve, self.even_out, self.gains = covariates, convolve, even_out, gains

    def build(self, problem: Problem) -> None:
        channels, width, sensors = len(problem.channels), self.width, len(problem.sensors)
        self.register_buffer("trained_at", torch.tensor(problem.sensors), persistent=False)
        self.warp = Warp(channels)
        self.trend = Trend(len(problem.static), channels) if self.covariates and problem.static else None
        self.first = FirstFills(self.start, problem) if self.start and not problem.horizon else None
        if self.first:
            settings: dict[str, Any] = vars(self.sampling) | {"first": self.first}
            self.sampling = FilledWindows(**settings)
        self.blend = Blend() if self.blended and not problem.horizon else None
        if self.blend:
            self.blend.bind(problem)
            self.blend.requires_grad_(False)
        self.alternatives = ALTERNATIVES + MIX_ALTERNATIVES * self.mixes + FILL_ALTERNATIVES * bool(self.first)
        count = FEATURES + MIX_FEATURES * self.mixes + FILL_FEATURES * bool(self.first)
        self.convolves = self.convolve and not problem.horizon
        self.embed = mlp(channels * (count + STEP_FEATURES * self.convolves) + 4, 2 * width, width)
        self.identities = nn.Parameter(0.1 * torch.randn(sensors, width))
        self.site_levels = nn.Parameter(torch.zeros(sensors, channels))
        self.geometry = mlp(4, 32, self.layers * self.heads)
        if self.mixes:
            self.affinities = Affinities(problem, self.mixes + self.layers * self.heads)
        self.blocks = nn.ModuleList(
            SpaceTimeBlock(width, self.heads, self.sampling.length, self.dropout, self.convolves)
            for _ in range(self.layers)
        )
        last = nn.Linear(2 * width, channels * (self.alternatives + 2 + len(QUANTILES) - 1))
        for parameter in last.parameters():
            nn.init.zeros_(parameter)
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), last)

    def calibrate(self, record: Observations, validation: Examples) -> None:
        self.warp.fit(record.values)
        if self.trend and record.static is not None:
            self.trend.fit(record.static[record.reporting], self.warp(record.values[record.reporting]))
        if self.first:
            self.first.var.refit(record)
        if self.blend:
            self.blend.calibrate(record, validation)

    def refit(self, record: Observations) -> None:
        if self.first:
            self.first.var.refit(record)
        if self.blend:
            self.blend.refit(record)

    def on_fit_end(self) -> None:
        super().on_fit_end()
        if self.first:
            self.first.rounds = None  # frees their memory

    def optimiser(self) -> torch.optim.Optimizer:
        hidden = nn.ModuleList([self.blocks, self.embed, self.head[1]]) if self.convolves else self.blocks
        return MuonWithAdamW(self, hidden, self.budget)

    def training_step(self, batch: Batch) -> Tensor:
        if self.gains:
            batch = with_gains(batch, self.gains, self.warp.shift > 0)
        return super().training_step(replace(batch, sample=self._with_static(batch.sample, batch.record)))

    def _with_static(self, sample: Sample, record: Observations) -> Sample:
        """With the covariates of its sensors, which may be one patch of the record's."""
        if self.trend is None or record.static is None:
            return sample
        members = self.problem.domain.distances(sample.positions[0], record.positions).argmin(1)
        return replace(sample, static=record.static[members][None])

    def _without_trend(self, sample: Sample) -> tuple[Sample, Tensor | None]:
        """``sample`` as departures from the trend, and that trend (S, C)."""
        if self.trend is None or sample.static is None:
            return sample, None
        trend = self.trend(sample.static[0])
        if isinstance(sample, FilledSample):
            sample = replace(sample, fills=sample.fills - trend[:, None, :, None])
        return replace(sample, values=sample.values - trend[:, None]), trend

    def standardised(self, sample: Sample) -> Sample:
        if isinstance(sample, FilledSample):
            sample = replace(sample, fills=self.warp(sample.fills.mT).mT.float())
        return replace(sample, values=self.warp(sample.values).float())

    def forward(self, sample: Sample) -> Tensor:
        """(N, 1 + 19, C): the mean and the quantiles on the warped scale. Every query must be at a sensor."""
        return self._answer(sample)[0]

    def _answer(self, sample: Sample) -> tuple[Tensor, Tensor]:
        """What :meth:`forward` gives, and the size (N, C) of an error in original units."""
        sample, trend = self._without_trend(sample)
        domain, window, positions = self.problem.domain, self.sampling.window, sample.positions[0]
        values, steps = sample.values, sample.steps[:, window]
        distances = domain.distances(positions, positions) / self.problem.spacing
        first = first_guess(values, distances, window, domain.day)

        known = (domain.distances(positions, self.trained_at) < 1e-4 * self.problem.spacing) & sample.reporting[:, None]
        known = known / known.sum(1, keepdim=True).clamp(min=1)
        unseen = torch.zeros_like(values[:, :, 0, 0]) if sample.unseen is None else sample.unseen.float()
        identity = (known @ self.identities) * (1 - unseen[..., None])
        has_readings = ~values.isnan().flatten(2).all(-1)
        keys = has_readings[:, None, :] | torch.eye(len(positions), dtype=torch.bool, device=values.device)
        biases = self._geometry(positions, distances)[:, None] + ~keys[:, None] * HIDDEN_KEY

        features = first.features
        if self.mixes:
            pairs = self.affinities(known.argmax(1), known.sum(1) * (1 - unseen))
            biases = biases + 8 * pairs[:, self.mixes :].unflatten(1, (self.layers, self.heads)).transpose(0, 1)
            mixed = mixed_features(first, 4 * pairs[:, : self.mixes], distances, window).flatten(-2)
            estimates, others = mixed.tensor_split([MIX_ALTERNATIVES * self.mixes], -1)
            features = torch.cat([estimates, features, others], -1)

        guess, spread = first.guess, torch.ones_like(first.guess)
        if self.first:
            fills = sample.fills if isinstance(sample, FilledSample) else None
            guess, spread, features = with_fills(first, features, fills, values[:, :, window])
        if self.convolves:
            features = torch.cat([features, step_features(first, values, guess, window)], -1)

        phase = domain.time_of_day(steps)[..., None]
        clock = torch.cat([phase.sin(), phase.cos(), (2 * phase).sin(), (2 * phase).cos()], -1)
        inputs = torch.cat([features.flatten(3), clock[:, None].expand(-1, len(positions), -1, -1)], -1)
        with fast_precision(self, inputs):
            tokens = self.embed(inputs)
            tokens = tokens + identity[:, :, None].to(tokens.dtype)
            for block, bias in zip(self.blocks, biases, strict=True):
                tokens = block(tokens, bias)

        owner, sensors = sample.owner, sample.queries.sensors
        at = owner, sensors, (sample.queries.steps - steps[owner, 0]).clamp(0, steps.shape[1] - 1)
        outputs = self.head(tokens[at].float()).unflatten(1, (values.shape[-1], -1))
        gates, shift, skew, rises = outputs.split([self.alternatives, 1, 1, len(QUANTILES) - 1], -1)
        spread = spread[at][..., None]
        median = spread * shift + (gates * features[..., : self.alternatives][at]).sum(-1, keepdim=True) / 2
        ladder = functional.pad((functional.softplus(rises) * _NORMAL_RISES.to(rises)).cumsum(-1), (1, 0))
        offsets = median + spread * torch.cat([skew / 4, ladder - ladder[..., MEDIAN, None]], -1)

        # A hidden sensor's own level cannot be told from the others. In training a parameter of its own absorbs it,
        # so that the network gains nothing by recognising which sensor is hidden.
        centre = guess[at] if trend is None else guess[at] + trend[sensors]
        levelled = centre + (known @ self.site_levels)[sensors] * unseen[owner, sensors, None] * 4
        scale = first.scale[owner, 0, 0]
        return levelled[:, None] + scale[:, None] * offsets.mT, scale * self.warp.slope(centre)

    def _geometry(self, positions: Tensor, distances: Tensor) -> Tensor:
        """(layers, heads, S, S): the attention bias between sensors, which starts as a power of their distance."""
        offsets = self.problem.domain.offset(positions[None], positions[:, None]) / self.problem.spacing
        far = (distances + 0.2).log()[..., None]
        learned = self.geometry(
            torch.cat([offsets / (distances[..., None] + 1), far, 1 / (1 + 4 * distances[..., None])], -1)
        )
        powers = torch.linspace(0.5, 3, self.heads, device=far.device).repeat(self.layers)
        return (learned - powers * far).permute(2, 0, 1).unflatten(0, (self.layers, self.heads))

    def loss(self, sample: Sample, targets: Tensor) -> Tensor:
        """The quantile loss plus the mean's squared error, both in original units.

        The squares are divided by the expected size of an error, which evens out their gradients and, as it depends
        on the context alone, leaves the best answer where it was.
        """
        warped, size = self._answer(sample)
        answers, truth = (self.warp.inverse(warped) - self.mean) / self.std, targets.nan_to_num()
        squares = (answers[:, 0] - truth).square() * self.std / size
        central = torch.lerp(squares, (answers[:, 1 + MEDIAN] - truth).abs(), self.favour_median)
        weights = (USUAL_SIZE * self.std / size) ** self.even_out
        return mean_where_known(weights * (quantile_loss(answers[:, 1:].mT, truth) + central / 2), targets)

    def uncalibrated(self, record: Observations, queries: Queries) -> Prediction:
        answer, read = super().uncalibrated(record, queries), slice(self.width_out)
        asked = (queries.sensors >= 0) & record.reporting[queries.sensors]
        if self.blend and asked.any():
            other = self.blend.uncalibrated(record, queries[asked])
            for own, added in ((answer.mean, other.mean), (answer.quantiles, other.quantiles)):
                assert own is not None
                assert added is not None
                own[asked, read] = own[asked, read].lerp(added[:, read], self.blended)
        return answer

    def estimate(self, record: Observations, queries: Queries) -> Prediction:
        if self.sampling.horizon:
            sample = self._with_static(self.sampling.gather(record, self.problem.domain, queries), record)
            warped = self._anywhere(self.standardised(sample))
        else:
            sample, shares = self.sampling.overlapping(record, queries)
            sample = self._with_static(sample, record)
            warped = (shares[..., None, None] * self._anywhere(self.standardised(sample)).unflatten(0, (2, -1))).sum(0)
        answers = self.warp.inverse(warped)
        return Prediction(answers[:, 0].maximum(self.warp.floor), answers[:, 1:].mT)

    def _anywhere(self, sample: Sample) -> Tensor:
        """:meth:`forward` for any queries."""
        away = sample.queries.sensors < 0
        answers = sample.values.new_empty(len(away), 1 + len(QUANTILES), self.width_out)
        silent = ~away & ~sample.reporting[sample.queries.sensors] & bool(self.first)
        for asked, seen in ((~away & ~silent, sample), (silent, unfilled(sample))):
            if asked.any():
                answers[asked] = self(replace(seen, queries=sample.queries[asked], owner=sample.owner[asked]))
        for context in sample.owner[away].unique():
            for index in (away & (sample.owner == context)).nonzero()[:, 0].split(PLACES_AT_ONCE):
                answers[index] = self(_with_places(sample, context, sample.queries[index]))
        return answers


_NORMAL_RISES = torch.special.ndtri(QUANTILES).diff()


def _with_places(sample: Sample, context: Tensor, queries: Queries) -> Sample:
    """One context of ``sample``, with a sensor without readings at each place of ``queries``."""
    places, which = queries.positions.unique(dim=0, return_inverse=True)
    values = functional.pad(sample.values[context], (0, 0, 0, 0, 0, len(places)), value=torch.nan)
    positions, reporting = torch.cat([sample.positions[0], places]), functional.pad(sample.reporting, (0, len(places)))
    asked = Queries(queries.coordinates, len(sample.reporting) + which)
    added = Sample(
        positions[None], sample.steps[context][None], values[None], asked, torch.zeros_like(which), reporting
    )
    if sample.static is not None:
        static = sample.static.new_full((len(places), sample.static.shape[-1]), torch.nan)
        if queries.static is not None:
            static[which] = queries.static.to(static)
        added.static = torch.cat([sample.static[0], static])[None]
    return added
