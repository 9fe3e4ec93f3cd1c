"""Daily, weekly and yearly profiles, each harmonic shrunk by how well two halves of the record agree on it."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.ndimage import median_filter

from ffbench.models.var.series import moving_mean

HOURS = (24.0, 168.0, 8766.0)
MOST_BINS = (1440, 2016, 365)
NUDGE = 0.4
"""Rounds a time to its bin. Stamps on the half step would fall either way at 0.5."""
DOUBT = 2.0
"""A harmonic is kept where its power exceeds this many times that of its noise."""


def fit_cycles(
    series: NDArray, trusted: NDArray, channels: NDArray, hours: NDArray, step: float
) -> dict[float, NDArray]:
    """The profiles (D, bins) by period in hours, for those periods that complete ``series`` covers twice.

    Args:
        series: (D, T), without gaps.
        trusted: (T,), the steps to learn from.
        channels: (D,), each row's channel.
        hours: (T,), the time of each step.
        step: The hours in a step.
    """
    profiles = {}
    for period, most in zip(HOURS, MOST_BINS, strict=True):
        length = round(period / step)
        if length < 3 or trusted.sum() < 1.9 * length:
            continue
        bins = min(length, most)
        swings = series - _level(series, length)
        half = ((hours - hours[0]) // period % 2).astype(int)
        slots = half * bins + np.floor(hours / period * bins + NUDGE).astype(int) % bins
        steps = np.flatnonzero(trusted)
        members = sparse.csr_array((np.ones(len(steps), "f4"), (slots[steps], steps)), (2 * bins, len(hours)))
        totals, counts = (members @ swings.T).T.reshape(-1, 2, bins), members.sum(1).reshape(2, bins)
        both = totals.sum(1) / np.maximum(counts.sum(0), 1)
        disagreement = np.diff(totals / np.maximum(counts, 1), axis=1)[:, 0] / 2
        # Steps that do not divide the period, or gaps, can leave a bin empty.
        both, disagreement = _wrapped(both, counts.sum(0) > 0), _wrapped(disagreement, counts.min(0) > 0)
        profile = np.zeros_like(both)
        for channel in np.unique(channels):
            rows = channels == channel
            common, noise = both[rows].mean(0, keepdims=True), disagreement[rows].mean(0, keepdims=True)
            profile[rows] = _shrunk(common, noise) + _shrunk(both[rows] - common, disagreement[rows] - noise)
        profiles[period] = profile.astype("f4")
        series = series - cycles_at({period: profiles[period]}, hours)
    return profiles


def cycles_at(profiles: dict[float, NDArray], hours: NDArray) -> NDArray:
    """(D, T), or zero without profiles: their sum at ``hours`` (T,)."""
    total = np.zeros((), "f4")
    for period, profile in profiles.items():
        bins = profile.shape[1]
        places = hours / period * bins
        if abs(np.diff(places[:2])).sum() > 0.9:  # a bin per step
            total = total + profile.take(np.floor(places + NUDGE).astype(int) % bins, axis=1)
        else:
            first, share = np.floor(places).astype(int), (places % 1).astype("f4")
            total = total + profile.take(first % bins, axis=1) * (1 - share)
            total += profile.take((first + 1) % bins, axis=1) * share
    return total


def _level(series: NDArray, length: int) -> NDArray:
    """The mean over one period. Near the ends it follows the trend, and not the part of a period that is there."""
    level, half = moving_mean(series, length), length // 2
    span = max(min(length, series.shape[1] - 2 * half - 1), 1)
    reach = np.arange(1, half + 1, dtype="f4") / span
    first, last = level[:, half, None], level[:, -half - 1, None]
    level[:, :half] = first + (first - level[:, half + span, None]) * reach[::-1]
    level[:, -half:] = last + (last - level[:, -half - 1 - span, None]) * reach
    return level


def _wrapped(profiles: NDArray, known: NDArray) -> NDArray:
    if known.all() or not known.any():
        return profiles
    bins = np.arange(len(known))
    return np.stack([np.interp(bins, bins[known], row[known], period=len(bins)) for row in profiles])


def _shrunk(profiles: NDArray, noise: NDArray) -> NDArray:
    """A Wiener filter with one gain per harmonic for all rows, which keeps the linear relations between them."""
    spectrum = np.fft.rfft(profiles)
    power, floor = np.square(abs(spectrum)).mean(0), np.square(abs(np.fft.rfft(noise))).mean(0)
    floor = np.maximum(floor, median_filter(floor, 7, mode="nearest"))
    gain = (1 - DOUBT * floor / (power + 1e-30)).clip(0)
    gain[0] = 0
    return np.fft.irfft(spectrum * gain, profiles.shape[1])
