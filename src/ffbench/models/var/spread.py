"""How far off a fill may be: from the series' variograms, and from how restless the record is around it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ffbench.models.var.jumps import WIDEST
from ffbench.models.var.process import Fill
from ffbench.models.var.series import Holes, moving_mean, row_means

LEAST_PAIRS = 8
LEAST_GROWTH = 0.15
"""Past the longest lag that was measured, a variogram grows at least as this power of the lag."""
SIGNS = 7
"""The number of columns of :func:`signs`."""


@dataclass(eq=False)
class Variograms:
    """Half the mean squared change of each series over 1, 2, 4 … steps, as logarithms (D, lags).

    Attributes:
        local: That of the part which the other series do not explain.
        total: That of the series itself, less its cycles.
    """

    local: NDArray
    total: NDArray

    @classmethod
    def of(cls, fill: Fill) -> Variograms:
        dynamics, seen = fill.process.dynamics, fill.sheet.holes.seen
        parts = [unexplained(precision, fill.anomalies) for precision in (dynamics.slow, dynamics.fast)]
        total, *local = (_variogram(series, seen) for series in (fill.anomalies, *parts))
        return cls(np.minimum.reduce([total, *local]), total)

    def in_gaps(self, fill: Fill) -> NDArray:
        """(M,), the standard deviation of the standardised fill in each of the sheet's holes."""
        holes, dynamics, channels = fill.sheet.holes, fill.process.dynamics, fill.sheet.channels
        least = 1 / dynamics.same_step.diagonal()[holes.rows]
        own = np.maximum(_bridge_variance(self.local, holes.rows, holes.before, holes.after), least)
        # The errors of neighbours that are missing too come through the regression on them.
        squares = np.square(slopes(dynamics.fast), dtype="f4")
        squares /= np.maximum(squares.sum(1, keepdims=True), 1)
        variance = own + (squares @ holes.filled(np.zeros_like(fill.anomalies), own)).take(holes.cells)
        ceiling = _bridge_variance(self.total, holes.rows, holes.before, holes.after)
        variance = np.minimum(variance, np.maximum(ceiling, own))
        for channel in np.unique(channels):
            dark = Holes(holes.seen[channels == channel].any(0, keepdims=True))
            inside = np.flatnonzero((channels == channel)[holes.rows] & ~dark.seen[0, holes.steps])
            at = np.searchsorted(dark.steps, holes.steps[inside])
            blackout = _bridge_variance(self.total, holes.rows[inside], dark.before[at], dark.after[at])
            variance[inside] = np.maximum(variance[inside], blackout)
        if fill.jumps.ndim:  # a jump may lie anywhere in a short gap
            first, last, own = (fill.jumps.take(cells) for cells in (*holes.ends, holes.cells))
            variance += ((own - first) * (last - own)).clip(0) * (holes.run < WIDEST)
        return np.sqrt(variance)

    def ahead(self, rows: NDArray, steps: NDArray) -> NDArray:
        """(N,), the standard deviation of a forecast of ``rows`` (N,) that is ``steps`` (N,) past a reading."""
        return np.sqrt(_bridge_variance(self.total, rows, steps, np.full(len(rows), np.inf)))


def slopes(precision: NDArray) -> NDArray:
    """(D, D), the regression of each series on the others."""
    return np.eye(len(precision)) - precision / precision.diagonal()[:, None]


def unexplained(precision: NDArray, series: NDArray) -> NDArray:
    """(D, T), the residuals of that regression."""
    return (precision / precision.diagonal()[:, None]).astype("f4") @ series


def _variogram(series: NDArray, seen: NDArray) -> NDArray:
    steps = series.shape[1]
    stride = max(steps // 4000, 1) | 1
    lags = 2 ** np.arange(max(int(np.log2(max(steps / 3, 1))) + 1, 2))
    table = np.full((len(series), len(lags)), np.nan)
    for column, lag in zip(table.T, lags, strict=True):
        later, earlier = np.s_[:, lag::stride], np.s_[:, :-lag:stride]
        pairs = seen[later] & seen[earlier]
        squares = row_means(np.square(series[later] - series[earlier]), pairs)[:, 0]
        column[:] = np.where(pairs.sum(1) >= LEAST_PAIRS, np.log(squares / 2 + 1e-14), np.nan)
    variance = row_means(np.square(series - row_means(series, seen)), seen)[:, 0]
    for row, overall in zip(table, np.log(variance + 1e-14), strict=True):
        known = np.flatnonzero(~np.isnan(row))
        if len(known) < 3:
            row[:] = overall
        else:
            row[:] = _at(np.maximum.accumulate(np.interp(np.arange(known[-1] + 1), known, row[known]))[None], 0, lags)
    return table.astype("f4")


def _at(table: NDArray, rows: NDArray | int, lags: NDArray) -> NDArray:
    """The logarithm of the variograms of ``rows`` at ``lags``, which goes on as a power law past the table."""
    octave, last = np.log2(lags), table.shape[1] - 1
    first = np.minimum(octave.astype(int), last - 1)
    lower = table[rows, first]
    inside = lower + (table[rows, first + 1] - lower) * np.minimum(octave - first, 1)
    back = min(last, 3)
    growth = ((table[:, last] - table[:, last - back]) / back).clip(LEAST_GROWTH * np.log(2), 2 * np.log(2))
    return inside + growth[rows] * (octave - last).clip(0)


def _bridge_variance(table: NDArray, rows: NDArray, before: NDArray, after: NDArray) -> NDArray:
    """The variance of kriging from the readings ``before`` and ``after`` steps away, which may be infinite."""
    longest = 2.0 ** table.shape[1]
    near, far = np.minimum(before, after), np.maximum(before, after)
    unseen, one_sided = np.isinf(near), np.isinf(far)
    near = np.where(unseen, longest, near)
    far = np.where(one_sided, near, far)
    to_near, to_far, across, sill = (np.exp(_at(table, rows, lags)) for lags in (near, far, near + far, 4 * near))
    share = np.where(one_sided, 0, (0.5 + (to_near - to_far) / (2 * across)).clip(0, 1))
    variance = 2 * ((1 - share) * to_near + share * to_far - share * (1 - share) * across)
    return np.clip(variance, 0.2 * to_near, sill)


def signs(fill: Fill, std: NDArray) -> NDArray:
    """(M, :data:`SIGNS`): what tells, in each hole, whether its standard deviation ``std`` (M,) is too small."""
    holes, (errors, expected) = fill.sheet.holes, fill.leave_one_out
    seen = holes.seen.astype("f4")
    sizes = np.minimum(abs(errors) / expected, 10) * seen
    usual = max(float(sizes.sum() / (seen.sum() + 1e-9)), 0.05)

    def around(width: int) -> NDArray:
        total, count = (moving_mean(part, width) * width for part in (sizes, seen))
        return holes.bridge(np.log((total + usual) / (count + 1) / usual), 4 * width)

    nearness = np.square(slopes(fill.process.dynamics.fast), dtype="f4") + np.float32(1e-9)
    nearness /= nearness.sum(1, keepdims=True)
    total, count = ((nearness @ moving_mean(part, 3)).take(holes.cells) for part in (sizes, seen))
    columns = [
        np.ones(len(std)),
        around(7),
        around(65),
        np.log((total.clip(0) + 0.2 * usual) / (count + 0.2) / usual),
        1 - count,
        np.tanh(fill.standard.take(holes.cells) / 2),
        np.tanh(np.log(std * np.sqrt(fill.process.dynamics.same_step.diagonal())[holes.rows])),
    ]
    return np.stack(columns, 1, dtype="f4")


PRIOR_WEIGHTS = np.array([0.0, 0.3, 0.4, 0.4, 0.0, 0.0, 0.0])


def fit_weights(features: NDArray, sizes: NDArray) -> NDArray:
    """The weights under which ``exp(features @ weights)`` is the standard deviation of errors of these ``sizes``."""
    weights, sizes, ridge = PRIOR_WEIGHTS, np.minimum(sizes / 0.8, 30), np.diag([10.0] + [100.0] * (SIGNS - 1))
    inverse = np.linalg.inv(features.T @ features + ridge)
    for _ in range(15):  # Fisher scoring of a gamma regression
        excess = np.minimum(sizes / np.exp(features @ weights), 30) - 1
        weights = weights + (inverse @ (features.T @ excess - ridge @ (weights - PRIOR_WEIGHTS))).clip(-0.5, 0.5)
    return weights
