"""Fitting the autoregression to completed series: whiten, regress each on its own past, then on everyone's."""

import numpy as np
from numpy.typing import NDArray

from ffbench.models.var.covariance import covariance, effective_steps
from ffbench.models.var.dynamics import Dynamics
from ffbench.models.var.sheet import Sheet

LAGS = 2
"""The lags between series."""
LEVELS = (16, 128)
"""The steps over which a series' own past is averaged, so that its level may drift."""
PARTNERS = 6
"""The most correlated series, whose lags a series may lean on more freely than on the rest."""
OWN_PRIOR, PARTNER_PRIOR = 200, 700
"""In steps: how strongly a series' own lags, and its partners', are drawn to those of all series."""
PENALTIES = np.geomspace(1, 1e5, 16)


def fit_dynamics(series: NDArray, sheet: Sheet) -> Dynamics:
    """Fit to ``series`` (D, T): the anomalies of ``sheet``, with estimates in its gaps."""
    changes = _changes(series)
    weights = _step_weights(changes, sheet)
    rough = covariance(changes, weights, sheet)
    std = np.sqrt(rough.diagonal())
    correlation = rough / std / std[:, None]
    sizes, axes = np.linalg.eigh(correlation)
    whiten = (axes / np.sqrt(sizes + 0.005)) @ axes.T / std

    partners = np.argsort(2 * np.eye(len(std)) - abs(correlation))[:, : min(PARTNERS, len(std) - 1)]
    own, among, intercept, residuals = _own_past(whiten.astype("f4") @ series, partners, weights, sheet.day)
    between, constant, residuals = _everyones_past(residuals, series, weights)

    colour = np.linalg.inv(whiten)
    precision = colour.T @ np.linalg.solve(covariance(colour.astype("f4") @ residuals, weights, sheet), colour)
    mixing = np.concatenate([whiten[None], -among @ whiten - between])
    return Dynamics(*(part.astype("f4") for part in (mixing, own, intercept + constant, precision)))


def _changes(series: NDArray) -> NDArray:
    """The centred innovations of one first-order autoregression for all rows."""
    before, after = series[:, :-1], series[:, 1:]
    kept = (before * after).sum(dtype=float) / (np.square(before).sum(dtype=float) + 1e-30)
    changes = after - np.float32(kept) * before
    return np.pad(changes - changes.mean(1, keepdims=True), ((0, 0), (1, 0)))


def _step_weights(changes: NDArray, sheet: Sheet) -> NDArray:
    """(T,): steps count by their share of readings, and somewhat less when the whole network is restless."""
    squares = np.square(changes)
    unrest = (squares / (squares.mean(1, keepdims=True) + 1e-20)).mean(0)
    weights = (sheet.holes.seen.mean(0, dtype="f4") + 1e-3) * (unrest + 0.1) ** -0.3
    weights[:LAGS] *= 1e-3
    return weights / weights.mean()


def _own_past(white: NDArray, partners: NDArray, weights: NDArray, day: int) -> tuple[NDArray, ...]:
    """Regress each whitened series on its own past and its ``partners``' (D, P).

    Returns:
        The filters (D, L), the partners' coefficients (lags, D, D), the intercepts (D,) and the residuals (D, T).
    """
    count, steps = white.shape
    windows = [(1, 1), (2, 2), (3, 3), *((1, width) for width in LEVELS if width <= steps / 3)]
    windows += [(lag, lag) for lag in (day - 1, day, day + 1) if 6 <= day <= min(steps / 4, 288)]
    reach, terms = max(last for _, last in windows), len(windows)
    padded = np.pad(white, ((0, 0), (reach, 0)), mode="edge")

    def table(row: int) -> NDArray:
        """(K + 1, T): the regressors, then the target. Differences from the last value keep float32 exact enough."""
        sums = np.concatenate([[0], padded[row].cumsum(dtype=float)])
        columns = np.empty((terms + LAGS * partners.shape[1] + 2, steps), "f4")
        for column, (first, last) in zip(columns, windows, strict=False):
            column[:] = (sums[reach - first + 1 :][:steps] - sums[reach - last :][:steps]) / (last - first + 1)
        for lag, block in enumerate(np.split(columns[terms:-2], LAGS), 1):
            block[:] = padded[partners[row], reach - lag : -lag]
        columns[-2], columns[-1] = 1, white[row] - columns[0]
        columns[1:terms] -= columns[0]
        return columns

    roots = np.sqrt(weights, dtype=float)
    grams = np.stack([(weighted := table(row) * roots) @ weighted.T for row in range(count)])
    gram, moment = grams[:, :-1, :-1], grams[:, :-1, -1]
    usual, identity = gram.mean(0), np.eye(gram.shape[1])
    shared = np.linalg.solve(usual + identity * (1e-9 * usual.diagonal() + 3 / count), moment.mean(0))
    borrowed = np.zeros(len(usual), bool)
    borrowed[terms:-1] = True
    prior = usual * OWN_PRIOR / steps * np.outer(~borrowed, ~borrowed) + np.diag(PARTNER_PRIOR * borrowed + 1e-3)
    prior = prior + 1e-9 * identity * gram
    slopes = shared + np.linalg.solve(gram + prior, (moment - gram @ shared)[..., None])[..., 0]
    residuals = np.stack([np.append(-slopes[row], 1).astype("f4") @ table(row) for row in range(count)])

    basis = np.zeros((terms, reach + 1))
    for line, (first, last) in zip(basis, windows, strict=True):
        line[first : last + 1] = 1 / (last - first + 1)
    basis[1:] -= basis[0]
    filters = -slopes[:, :terms] @ basis
    filters[:, :2] += 1, -1
    among = np.zeros((LAGS, count, count))
    for matrix, block in zip(among, np.split(slopes[:, terms:-1], LAGS, 1), strict=True):
        np.put_along_axis(matrix, partners, block, 1)
    return filters, among, slopes[:, -1], residuals


def _everyones_past(residuals: NDArray, series: NDArray, weights: NDArray) -> tuple[NDArray, ...]:
    """Ridge regression of ``residuals`` on the lags of all ``series``, with the penalty of greatest evidence.

    Returns:
        The coefficients (lags, D, D), the intercepts (D,) and the new residuals (D, T).
    """
    count, steps = series.shape
    padded, scales = np.pad(series, ((0, 0), (LAGS, 0)), mode="edge"), 1 / (series.std(1) + 1e-6)
    scales = np.concatenate([scales / lag**0.5 for lag in range(1, LAGS + 1)] + [[30.0]])
    lagged = np.concatenate([padded[:, LAGS - lag : -lag] for lag in range(1, LAGS + 1)] + [np.ones((1, steps), "f4")])
    roots = np.sqrt(weights, dtype=float)
    inputs, outputs = lagged * roots, residuals * roots
    sizes, axes = np.linalg.eigh(inputs @ inputs.T * scales * scales[:, None])
    sizes, axes = sizes.clip(0)[:, None], axes * scales[:, None]
    moments = outputs @ inputs.T @ axes
    left = np.vecdot(outputs, outputs)[:, None] - moments**2 @ (1 / (sizes + PENALTIES))
    cost = effective_steps(weights) * np.log(left.clip(1e-20)).mean(0) + np.log1p(sizes / PENALTIES).sum(0)
    slopes = moments / (sizes.T + PENALTIES[cost.argmin()]) @ axes.T
    between = slopes[:, :-1].reshape(count, LAGS, count).swapaxes(0, 1)
    return between, slopes[:, -1], residuals - slopes.astype("f4") @ lagged
