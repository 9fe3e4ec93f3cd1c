"""The covariance of many series from few steps."""

import numpy as np
from numpy.typing import NDArray

from ffbench.models.var.sheet import Sheet

PARENTS = 6
"""In the sparse estimate, each series is regressed on this many others."""
SPARSE_STEPS = 20
"""The sparse estimate counts as this many steps for each series."""
RANGES = (0.03, 0.1, 0.3, 1.0, 3.0)
"""The ranges that are tried for the fall of correlation with distance, in median distances."""


def covariance(residuals: NDArray, weights: NDArray, sheet: Sheet) -> NDArray:
    """(D, D), from ``residuals`` (D, T) of completed series and ``weights`` (T,).

    The sample's correlations are drawn towards a function of distance, and then towards a sparse precision. Filled
    cells follow the other series too well, so the variance that they lack is put back.
    """
    sample = ((residuals * weights) @ residuals.T).astype(float) / weights.sum()
    sample[np.diag_indices_from(sample)] *= 1 + 1e-5
    sample[np.diag_indices_from(sample)] += 1e-12
    std, count, steps = np.sqrt(sample.diagonal()), len(sample), effective_steps(weights)
    correlation = sample / std / std[:, None]

    smooth = np.eye(count)
    for channel in np.unique(sheet.channels):
        block = np.ix_(*[sheet.channels == channel] * 2)
        smooth[block] = _by_distance(correlation[block], sheet.distances[block])
    peers = np.bincount(sheet.channels).max()
    correlation += peers / (peers + steps) * (smooth - correlation)
    if count > PARENTS + 1:
        correlation += SPARSE_STEPS * count / (SPARSE_STEPS * count + steps) * (_sparse(correlation) - correlation)

    missing = ~sheet.holes.seen @ weights / weights.sum()
    correlation += np.diag(missing / (1 - 0.9 * missing) / np.linalg.inv(correlation).diagonal())
    return correlation * std * std[:, None]


def effective_steps(weights: NDArray) -> float:
    return float(weights.sum() ** 2 / (weights @ weights))


def _by_distance(correlation: NDArray, distances: NDArray) -> NDArray:
    """A constant, an exponential in distance and a nugget, fitted mainly to each series' nearest neighbours."""
    count = len(correlation)
    if count < 3:
        return np.eye(count)
    others = ~np.eye(count, dtype=bool)
    distances = distances / (np.median(distances[others]) or 1.0)
    weights = (1 / np.maximum(distances.argsort(1).argsort(1), 1))[others]
    weights /= weights.sum()
    observed, fits = correlation[others], []
    for reach in RANGES:
        kernel = np.exp(-distances / reach)
        decay = kernel[others]
        centred = decay - weights @ decay
        slope = np.clip((weights * centred) @ observed / (weights @ centred**2 + 1e-12), 0, 0.98)
        constant = np.clip(weights @ (observed - slope * decay), 0, 0.98 - slope)
        fits.append((weights @ (observed - constant - slope * decay) ** 2, constant + slope * kernel))
    return np.where(others, min(fits, key=lambda fit: fit[0])[1], 1.0)


def _sparse(correlation: NDArray) -> NDArray:
    """The inverse of the mean of Vecchia's approximations to the precision, over a few orders of the series."""
    rows, rng = np.arange(len(correlation))[:, None], np.random.default_rng(0)
    orders = [sign * order for order in [rng.permutation(len(rows)) for _ in range(3)] for sign in (1, -1)]
    precision = np.zeros_like(correlation)
    for order in orders:
        earlier = order < order[:, None]
        parents = np.argpartition(np.where(earlier, -abs(correlation), 1), PARENTS)[:, :PARENTS]
        real = earlier[rows, parents]
        among = correlation[parents[:, :, None], parents[:, None]]
        among = np.where(real[:, :, None] & real[:, None], among, np.eye(PARENTS))
        toward = correlation[rows, parents] * real
        slopes = np.linalg.solve(among, toward[..., None])[..., 0]
        factor = np.zeros_like(correlation)
        factor[rows, parents] = -slopes
        factor[rows, rows] = 1
        precision += factor.T @ (factor / (1 - np.vecdot(slopes, toward))[:, None])
    return np.linalg.inv(precision / len(orders))
