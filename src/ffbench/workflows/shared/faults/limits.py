"""Readings that no instrument of their kind can give."""

import numpy as np
from numpy.typing import NDArray

GAP = 20.0
"""A value is out of all range if the empty stretch before it is this many times the range of the rest."""
LEAST_VALUES = 8
"""The distinct values that the rest must have for their range to mean anything."""
MOST_POOLED = 2**20


def out_of_range(series: NDArray) -> NDArray:
    """(S, T): values far beyond all others of the network, or alone far beyond all others of their station."""
    beyond, levels = np.zeros(series.shape, bool), np.zeros(len(series))
    for row, own in enumerate(series):
        if len(readings := own[~np.isnan(own)]):
            low, high = _fences(readings)
            beyond[row], levels[row] = (own < low) | (own > high), np.median(readings)
    if not beyond.any():
        return beyond
    stride = series.size // MOST_POOLED + 1
    usual = np.where(beyond[:, ::stride], np.nan, series[:, ::stride] - levels[:, None])
    low, high = np.nanmin(usual), np.nanmax(usual)
    rows, steps = np.nonzero(beyond)
    sizes = series[rows, steps] - levels[rows]
    unlike_any = (sizes > high + GAP * (high - low)) | (sizes < low - GAP * (high - low))
    at_once = np.asarray(beyond.sum(0))
    beyond[rows, steps] = unlike_any | (at_once[steps] == 1)
    return beyond


def below_zero(series: NDArray) -> NDArray:
    """(S, T): clearly negative values, if the readings crowd against zero from above and hardly ever pass it."""
    negative = series < 0
    if not negative.any():
        return negative
    sample = series[:, :: series.size // MOST_POOLED + 1]
    sample = sample[~np.isnan(sample)]
    if not (sample > 0).any():
        return np.zeros_like(negative)
    margin = np.median(sample[sample > 0]) / 2
    just_above, below = ((sample >= 0) & (sample < margin)).sum(), (sample < 0).sum()
    return (series < -margin) & (just_above >= 0.1 * len(sample) and below <= 0.02 * just_above)


def counts_up(series: NDArray) -> NDArray:
    """(S,), which stations are meters: they rise often, and fall only at a rare reset or glitch."""
    changes = np.diff(series, axis=1)
    rises, falls = (changes > 0).sum(1), (changes < 0).sum(1)
    return (rises >= 10) & (falls <= 0.05 * rises)


def out_of_order(meter: NDArray) -> NDArray:
    """(T,): readings of a meter that lie far outside the two on either side, which are in order themselves."""
    steps, found = np.flatnonzero(~np.isnan(meter)), np.zeros(len(meter), bool)
    before, own, after = meter[steps[:-2]], meter[steps[1:-1]], meter[steps[2:]]
    changes = np.diff(meter[steps])
    margin = 3 * np.quantile(changes[changes > 0], 0.9)
    found[steps[1:-1]] = (before <= after) & ((own < before - margin) | (own > after + margin))
    return found


def _fences(readings: NDArray) -> tuple[float, float]:
    """The least and the greatest of ``readings`` that are not cut off from the bulk."""
    values, counts = np.unique(readings, return_counts=True)
    return -_last_of_bulk(-values[::-1], counts[::-1]), _last_of_bulk(values, counts)


def _last_of_bulk(values: NDArray, counts: NDArray) -> float:
    """Of distinct, rising ``values``: the last before a gap that cuts off at most a quarter of the readings."""
    first = len(values) // 10
    cut_off = np.diff(values) > GAP * (values[:-1] - values[first])
    cut_off &= counts.cumsum()[:-1] >= 0.75 * counts.sum()
    cut_off[: max(LEAST_VALUES - 1, int(0.75 * len(values)) - 1)] = False
    return float(values[cut_off.argmax()] if cut_off.any() else values[-1])
