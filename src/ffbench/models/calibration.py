"""Split conformal calibration: the one place where an interval is made to hold 90% of the readings."""

import math
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from ffbench.core.hiding import CLASSES
from ffbench.core.problem import Problem
from ffbench.core.records import MEDIAN, Examples, Observations, Prediction, Queries
from ffbench.models.layers import Warp

COVERAGE = 0.9
PRIOR_GAPS = 10
"""A class's own scale counts for as much as the pooled one once it has been measured on this many gaps."""
WIDENING = 1.2
"""The factor per class, for up to two classes, by which gaps longer than any validated one get wider intervals."""

_VARIABILITY: WeakKeyDictionary[Observations, dict[tuple[float, ...], Tensor]] = WeakKeyDictionary()


class Calibration(nn.Module):
    """Scales a model's quantiles about their median, by channel and by the length of the gap that a query lies in.

    A model without quantiles gets Gaussian ones first. Their width follows the estimate's level, if the channel is
    skewed, and how much the sensor's readings change from step to step.
    """

    scale: Tensor
    """(C, CLASSES + 1), by class of gap and then for places without readings; NaN until it is fitted."""
    variability: Tensor
    """(C,), the median over the sensors of the mean change per step, on the warped scale."""

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        channels = len(problem.channels)
        self.directions, self.forecasts = problem.directions, bool(problem.horizon)
        self.warp = Warp(channels)
        self.register_buffer("scale", torch.full((channels, CLASSES + 1), torch.nan))
        self.register_buffer("variability", torch.full((channels,), torch.nan))

    def forward(self, prediction: Prediction, record: Observations, queries: Queries) -> Prediction:
        """``prediction`` with calibrated quantiles for its read channels; unchanged before :meth:`fit`."""
        if self.scale.isnan().any():
            return prediction
        channels = len(self.scale)
        quantiles = self.quantiles(prediction, record, queries)
        scale = self.scale.T.gather(0, self._classes(record, queries))[..., None]
        median = quantiles[:, :channels, MEDIAN, None]
        floor = self.warp.floor.masked_fill(record.has_negatives, -torch.inf)  # a later file may go below zero
        scaled = (median + scale * (quantiles[:, :channels] - median)).maximum(floor[:, None])
        return Prediction(prediction.mean, torch.cat([scaled, quantiles[:, channels:]], 1))

    def fit(self, prediction: Prediction, validation: Examples) -> None:
        """From the uncalibrated ``prediction`` of the validation targets. :attr:`warp` must be fitted first."""
        record, queries, channels = validation.record, validation.queries, len(self.scale)
        has_quantiles = prediction.quantiles is not None
        if not has_quantiles:
            self.variability.copy_(self._variability(record).nanmedian(0).values)
            unmeasured = self._scale_of_a_constant(record)
        quantiles = self.quantiles(prediction, record, queries)[:, :channels]
        scores = self._nonconformity(Prediction(prediction.mean[:, :channels], quantiles), validation.values)
        classes = self._classes(record, queries)
        for channel in range(channels):
            known = scores[:, channel].isfinite()
            own, kinds = scores[known, channel], classes[known, channel]
            gaps = kinds[_starts_a_gap(queries[known])].bincount(minlength=CLASSES + 1)
            measured = torch.stack([conformal_quantile(own[kinds == kind]) for kind in range(CLASSES + 1)])
            if has_quantiles:
                pooled = conformal_quantile(own) if len(own) >= 20 else WIDENING
                scale = (gaps * measured + PRIOR_GAPS * pooled) / (gaps + PRIOR_GAPS) * _widening(gaps)
            else:
                scale = measured + (unmeasured[channel] - measured).clamp(min=0) / (gaps + 1)
            self.scale[channel] = scale.clamp(min=0.25 * has_quantiles)

    def _classes(self, record: Observations, queries: Queries) -> Tensor:
        """(N, C). A query at a reading, and any forecast at a sensor, counts as the shortest gap."""
        classes = record.gap_classes[queries.sensors, queries.steps.clamp(0, record.steps - 1)].long().clamp(min=0)
        return (classes * (not self.forecasts)).masked_fill(queries.sensors[:, None] < 0, CLASSES)

    def quantiles(self, prediction: Prediction, record: Observations, queries: Queries) -> Tensor:
        """The uncalibrated quantiles (N, outputs, 19): those of ``prediction``, or Gaussian ones if it has none."""
        if prediction.quantiles is not None:
            return prediction.quantiles
        mean, channels = prediction.mean, len(self.scale)
        relative = (self._variability(record) / self.variability)[queries.sensors]
        relative = relative.masked_fill(queries.sensors[:, None] < 0, 1).nan_to_num(1.0, 1.0)
        std = torch.zeros_like(mean)
        std[:, :channels] = relative * self.warp.slope(self.warp(mean[:, :channels]))
        return Prediction.gaussian(mean, std).quantiles  # type: ignore[return-value]

    def _variability(self, record: Observations) -> Tensor:
        """(S, C), each series' mean change per step on the warped scale; NaN for one that is constant or empty."""
        kept, key = _VARIABILITY.setdefault(record, {}), (*self.warp.shift.tolist(), *self.warp.spread.tolist())
        if key not in kept:
            changes = torch.stack([self.warp(series).diff(dim=0).abs().nanmean(0) for series in record.values])
            kept[key] = changes.masked_fill(changes == 0, torch.nan)
        return kept[key]

    def _scale_of_a_constant(self, record: Observations) -> Tensor:
        """(C,), the scale that each sensor's mean would need as its estimate. It stands in where nothing is known."""
        sensors, steps = record.visible.nonzero()[:: max(record.visible.numel() // 20_000, 1)].unbind(1)
        constants = Prediction(record.values.nanmean(1)[sensors])
        constants.quantiles = self.quantiles(constants, record, Queries.at_sensors(record.positions, sensors, steps))
        scores = self._nonconformity(constants, record.values[sensors, steps])
        return torch.stack([conformal_quantile(own[own.isfinite()]) for own in scores.T])

    def _nonconformity(self, prediction: Prediction, values: Tensor) -> Tensor:
        """(N, C), the factor by which each interval would have to grow to hold its reading."""
        assert prediction.quantiles is not None
        low, median, high = prediction.quantiles[..., [0, MEDIAN, -1]].unbind(-1)
        values = values.to(median)
        scores = (values - median).abs() / torch.where(values < median, median - low, high - median).clamp(min=1e-12)
        for first in self.directions:
            pair = slice(first, first + 2)
            angle, reach = direction_of(prediction, pair)
            error = (torch.atan2(*values[:, pair].T) - angle + math.pi) % (2 * math.pi) - math.pi
            scores[:, pair] = (error.abs() / reach.clamp(min=1e-12))[:, None]
        return scores.clamp(max=1e3)


def direction_of(prediction: Prediction, pair: slice) -> tuple[Tensor, Tensor]:
    """The angle (N,) whose sine and cosine are the channels ``pair``, and its interval's half-width, in radians."""
    assert prediction.quantiles is not None
    vector, quantiles = prediction.mean[:, pair], prediction.quantiles[:, pair]
    half_width = (quantiles[..., -1] - quantiles[..., 0]).mean(1) / 2
    return torch.atan2(*vector.T), half_width / vector.norm(dim=1).clamp(min=0.2)  # a short vector is less certain


def conformal_quantile(scores: Tensor) -> Tensor:
    """The score that a new one stays under with probability :data:`COVERAGE`; the largest of few, and 0 of none."""
    if not len(scores):
        return scores.new_zeros(())
    return scores.kthvalue(min(math.ceil(COVERAGE * (len(scores) + 1)), len(scores))).values


def _starts_a_gap(queries: Queries) -> Tensor:
    """(N,), whether the same sensor's step before is not among ``queries``. A place that is no sensor always counts."""
    cells = queries.sensors * 2**32 + queries.steps
    return ~torch.isin(cells - 1, cells) | (queries.sensors < 0)


def _widening(gaps: Tensor) -> Tensor:
    """(CLASSES + 1,), given the number of validated gaps in each class."""
    classes = torch.arange(len(gaps), device=gaps.device)
    longest = (classes * (gaps > 0)).max()
    return WIDENING ** (classes - longest).clamp(0, 2)
