"""Readings far off their prediction while all around them is calm."""

import numpy as np
from numpy.typing import NDArray

from ffbench.models.var.series import moving_mean
from ffbench.models.var.spread import slopes
from ffbench.workflows.shared.faults.residuals import Residuals, typical_size

DRY = 0.25
"""A station that reads zero for more than this share of the time is treated as a rain gauge."""
MOST_SHOWERS = 0.004
"""At most this share of rain gauges' readings is doubted. If more stand out, that is how it rains there."""
DOUBTFUL = -3.5
"""The log odds past which a spike is reported."""
WEIGHTS, BIAS = np.array([3.0, 2.7, -1.3, -1.6, -2.2, -4.0]), -4.7
"""Give the log odds of a spike from the logarithms of its signs. Fitted to spikes injected into seven networks."""


def spike_odds(residuals: Residuals) -> NDArray:
    """(S, T), the log odds that each reading is a spike.

    They rise with its error, measured both in the station's usual errors and in its standard deviation. They fall with
    the errors of the steps around it, with those of its neighbours, and with the station's own large errors.
    """
    peaks, seen, fill = residuals.peaks, residuals.seen, residuals.fill
    sizes = abs(residuals.errors)
    active = seen & (residuals.values != 0)  # dry spells and nights say nothing of how large errors can be
    sizes = (sizes / typical_size(sizes, np.where(active.any(1, keepdims=True), active, seen))).astype("f4")
    bounded, counted = np.minimum(sizes, 10), seen.astype("f4")

    def unrest(width: int) -> NDArray:
        total, count = ((moving_mean(part, width) * width - part)[peaks] for part in (bounded, counted))
        return (total.clip(0) + 1) / (count + 1)

    nearness = np.square(slopes(fill.process.dynamics.fast), dtype="f4") + np.float32(1e-9)
    np.fill_diagonal(nearness, 0)
    nearness /= np.maximum(nearness.sum(1, keepdims=True), 1e-9)
    total, count = ((nearness @ part)[peaks] for part in (bounded, counted))
    departures = (residuals.values - residuals.expected) / residuals.spread
    tail = np.array([_large(own[among]) for own, among in zip(sizes, active, strict=True)])[np.nonzero(peaks)[0]]
    columns = [sizes[peaks], abs(departures[peaks]), unrest(9), unrest(65), (total + 0.2) / (count + 0.2), tail]
    odds = np.full(peaks.shape, -np.inf, "f4")
    odds[peaks] = np.log(np.stack(columns, 1) + 1e-3) @ WEIGHTS + BIAS
    _allow_for_showers(odds, residuals.values, seen.sum(1) - active.sum(1) > DRY * seen.sum(1))
    return odds


def _allow_for_showers(odds: NDArray, values: NDArray, often_zero: NDArray) -> None:
    """Rain may fall on one station alone, so there a spike is sure only far past the network's usual peaks."""
    if not often_zero.any():
        return
    amounts = values[often_zero][values[often_zero] > 0]
    heaviest = -np.sort(-amounts)[max(len(amounts) // 1000, 2)] if len(amounts) > 2 else np.inf
    possible = often_zero[:, None] & (values >= 0) & (values <= 4 * heaviest)
    if possible.any():
        too_common = np.quantile(odds[possible].clip(-99), 1 - MOST_SHOWERS) - DOUBTFUL
        odds[possible] = np.minimum(odds[possible] - max(too_common + 1e-3, 2.0), 0)


def _large(sizes: NDArray) -> float:
    """The 99th percentile of ``sizes``, but never one of the three greatest, and no less than normal errors give."""
    rank = max(len(sizes) // 100, 3)
    return max(np.partition(sizes, -rank - 1)[-rank - 1], 3.0) if len(sizes) > rank else np.inf
