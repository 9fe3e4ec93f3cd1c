"""The share of each correction in the blend, by length of gap."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import lsq_linear

from ffbench.core.hiding import CLASSES, SHORTEST

DOUBT = 0.1
"""The prior standard deviation of a share about the safe one, and of a class's share about that of all classes."""


def classes_of(lengths: NDArray) -> NDArray:
    return np.searchsorted(SHORTEST, lengths, "right") - 1


def fit_shares(
    corrections: NDArray, errors: NDArray, weights: NDArray, lengths: NDArray, safe: NDArray, robust: bool = False
) -> NDArray:
    """(CLASSES, K), between 0 and 1, by which ``corrections`` (N, K) best give ``errors`` (N,).

    Args:
        corrections: Of each learner.
        errors: Those of the autoregression.
        weights: (N,), of the examples.
        lengths: (N,), of their gaps. The errors in one gap are alike, so each counts for less in a long one.
        safe: (K,), the shares that stand where the examples say little.
        robust: Whether to aim at the absolute error, and not the square.
    """
    if not len(errors):
        return np.tile(safe, (CLASSES, 1))
    left = errors - corrections @ safe
    if robust:
        weights = weights / np.maximum(abs(left), 0.3 * abs(left).mean() + 1e-9)
    weights = weights / (np.mean(weights * left**2) + 1e-12) / lengths**0.5

    def shrunk(chosen: NDArray, prior: NDArray) -> NDArray:
        roots = np.sqrt(weights[chosen])
        inputs = np.vstack([corrections[chosen] * roots[:, None], np.eye(len(prior)) / DOUBT])
        return lsq_linear(inputs, np.concatenate([errors[chosen] * roots, prior / DOUBT]), (0, 1), "bvls").x

    classes = classes_of(lengths)
    overall = shrunk(classes >= 0, safe)
    return np.stack([shrunk(classes == kind, overall) for kind in range(CLASSES)])
