"""How long the error of a fill persists, as shares of its variance that hold for 1, 4, 16 … steps."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from ffbench.models.var.process import fit_process
from ffbench.models.var.series import row_means
from ffbench.models.var.sheet import Sheet
from ffbench.models.var.spread import unexplained
from ffbench.workflows.shared.tiles import tiles

SPANS = 4 ** np.arange(9)
LAGS = 2 ** np.arange(17)
BESIDE, ALONE, EMPTY = range(3)
"""What a step is estimated from: the stations that report then, only other times, or nothing."""
LEAST_READINGS = 30


def error_shares(series: NDArray, positions: NDArray, hours: NDArray, step: float) -> NDArray:
    """(S, 3, K) from readings (S, T): for each kind of estimate, the share of its error that lasts for each span.

    An error is the part of a series that the estimate cannot know, so it has that part's variogram. Without the
    readings to measure one, the error lasts throughout a gap.
    """
    variograms = np.full((len(series), 3, len(LAGS)), np.nan)
    for rows, steps in tiles(positions, len(hours)):
        values = series[rows, steps]
        usable = (np.isfinite(values).sum(1) >= LEAST_READINGS) & (
            np.fmax.reduce(values, 1) > np.fmin.reduce(values, 1)
        )
        usable &= np.isnan(variograms[rows, 0, 0]).any()  # one stretch of a long record is enough
        if (rows := rows[usable]).size:
            sheet = Sheet(values[usable], np.zeros(len(rows), int), positions[rows], hours[steps], step)
            fill = fit_process(sheet, 1.0)
            parts = unexplained(fill.process.dynamics.slow, fill.anomalies), fill.anomalies, fill.standard
            own = np.stack([_variogram(part, sheet.holes.seen) for part in parts], 1)
            variograms[rows] = (own + own.mean(0)) / 2  # one station's long lags are few, so it leans on the others
    shares = np.zeros((len(series), 3, len(SPANS)))
    shares[..., -1] = 1
    for cell in zip(*np.nonzero(variograms[..., 0] > 0), strict=True):
        shares[cell] = _shares(variograms[cell])
    return shares


def _variogram(series: NDArray, seen: NDArray) -> NDArray:
    """(D, lags), as a share of each row's variance. It never falls, and is NaN past a third of the record."""
    table = np.full((len(series), len(LAGS)), np.nan)
    for column, lag in zip(table.T, LAGS[series.shape[1] / 3 >= LAGS], strict=False):
        column[:] = row_means(np.square(series[:, lag:] - series[:, :-lag]), seen[:, lag:] & seen[:, :-lag])[:, 0] / 2
    variance = row_means(np.square(series - row_means(series, seen)), seen)
    return np.maximum.accumulate(table, 1) / (variance + 1e-30)


def _shares(variogram: NDArray) -> NDArray:
    """(K,). Noise that is drawn anew every ``span`` steps has the variogram min(lag / span, 1)."""
    known = ~np.isnan(variogram)
    lags, shares = LAGS[known], np.zeros(len(SPANS))
    spans = SPANS[: np.searchsorted(SPANS, 2 * lags[-1]) + 1]
    shares[: len(spans)] = nnls(np.minimum(lags[:, None] / spans, 1) / variogram[known, None], np.ones(len(lags)))[0]
    return shares / shares.sum()
