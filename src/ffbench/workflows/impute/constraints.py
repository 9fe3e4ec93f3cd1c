"""Holding estimates to what their kind of quantity allows.

Each function changes ``estimates`` (S, T, 3) in place: the estimate and its interval, NaN where none was asked for.
``readings`` (S, T) are those that the model saw.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

NEARBY_DAYS = 15


def decimal_places(readings: NDArray, otherwise: int) -> NDArray:
    """(S,), enough for four digits of each station's spread, and three of its usual change per step."""
    places = np.full(len(readings), otherwise)
    for station, own in enumerate(readings):
        own = own[~np.isnan(own)]
        if len(own) > 2 and (size := min(own.std(), 10 * np.abs(np.diff(own)).mean())):
            places[station] = max(3 - np.floor(np.log10(size)), 0)
    return places


def relative_amounts(estimates: NDArray, readings: NDArray) -> NDArray:
    """(S, T), each estimate over its station's mean amount; NaN at stations that never read zero."""
    means = np.nansum(readings, 1) / (readings > 0).sum(1).clip(1)
    return estimates[..., 0] / np.where((readings == 0).any(1), means.clip(1e-300), np.nan)[:, None]


def dry_threshold(estimates: NDArray, readings: NDArray, truth: NDArray) -> float:
    """The relative amount under which as many estimates lie as there are zeros in their ``truth`` (S, T)."""
    amounts = relative_amounts(estimates, readings)
    tried = ~np.isnan(amounts)
    if tried.sum() < 20:
        return 0.1
    return float(np.quantile(amounts[tried], (truth[tried] == 0).mean(), method="lower").clip(0, 0.5))


def keep_dry(estimates: NDArray, readings: NDArray, threshold: float, steps_per_day: float) -> None:
    """Small amounts become zero, and so do all at the times of day that are always zero, such as nights for the sun."""
    dry = relative_amounts(estimates, readings) <= threshold
    if steps_per_day >= 4 and steps_per_day.is_integer():
        dry |= _night(readings, int(steps_per_day)) & ~np.isnan(estimates[..., 0])
    estimates[dry, :2] = 0


def _night(readings: NDArray, day: int) -> NDArray:
    """(S, T), the steps whose time of day reads zero on all nearby days, if zeros follow the clock at all."""
    stations, steps = readings.shape
    days = np.pad(readings, ((0, 0), (0, -steps % day)), constant_values=np.nan).reshape(stations, -1, day)
    zeros, amounts = days == 0, days > 0
    share = amounts.sum((0, 1)) / (zeros | amounts).sum((0, 1)).clip(1)
    if share.min() > 0.02 or share.max() < 0.7:
        return np.zeros(readings.shape, bool)
    zeros, amounts = (
        NEARBY_DAYS * uniform_filter1d(each, NEARBY_DAYS, 1, np.float32, "constant") for each in (zeros, amounts)
    )
    return ((zeros > 2.5) & (amounts < 0.5)).reshape(stations, -1)[:, :steps]


def keep_rising(estimates: NDArray, readings: NDArray) -> None:
    """A meter stays between the readings on either side, and never falls, but in a gap in which it was reset."""
    for own, series in zip(estimates, map(pd.Series, readings), strict=True):
        before, after = series.ffill().fillna(-np.inf).to_numpy(), series.bfill().fillna(np.inf).to_numpy()
        held = ~np.isnan(own[:, 0]) & (before <= after)
        within = pd.DataFrame(own[held].clip(before[held, None], after[held, None]))
        own[held] = within.groupby(series.notna().cumsum().to_numpy()[held]).cummax()


def keep_order(estimates: NDArray, readings: dict[int, NDArray], pairs: list[tuple[int, int]]) -> None:
    """For ``estimates`` (S, T, V, 3), and ``pairs`` of variables (lower, upper) from the lowest up.

    An estimate gives way to a reading, and of two estimates the one with the wider interval does.
    """
    for lower, upper in reversed(pairs):
        below, above = estimates[:, :, lower], estimates[:, :, upper]
        gives_way = (below[..., 0] > above[..., 0]) & (np.ptp(below, axis=-1) > np.ptp(above, axis=-1))
        ceiling = np.fmin(readings[upper], np.where(gives_way, above[..., 0], np.nan))
        np.minimum(below[..., :2], ceiling[..., None], out=below[..., :2], where=~np.isnan(ceiling[..., None]))
        np.minimum(below[..., 2], readings[upper], out=below[..., 2], where=~np.isnan(readings[upper]))
    for lower, upper in pairs:
        below, above = estimates[:, :, lower], estimates[:, :, upper]
        floor = np.fmax(readings[lower], below[..., 0])[..., None]
        np.maximum(above[..., ::2], floor, out=above[..., ::2], where=~np.isnan(floor))
        np.maximum(above[..., 1], readings[lower], out=above[..., 1], where=~np.isnan(readings[lower]))
