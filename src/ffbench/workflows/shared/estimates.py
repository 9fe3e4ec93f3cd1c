"""From a model's channels to a variable's estimates, as the user gets them."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ffbench.core.records import Prediction
from ffbench.io.reading.variables import Variable
from ffbench.models.calibration import direction_of

ERROR_COLUMNS = ["variable", "method", "used", "gap", "rmse", "mae", "coverage", "n", "rmse_low", "rmse_high"]
"""Of the tables of errors that ``impute`` and ``map`` state."""


def decoded(variable: Variable, prediction: Prediction, channels: slice, decimals: ArrayLike | None = None) -> NDArray:
    """(N, 3): the estimate and the ends of its 90% interval, rounded and within the variable's bounds.

    Args:
        variable: What the channels stand for.
        prediction: A calibrated one.
        channels: The variable's one channel, or the two of a direction.
        decimals: (N,), the decimal places of each estimate; by default the variable's.
    """
    assert prediction.quantiles is not None
    estimate = variable.decode(prediction.mean[:, channels].cpu().numpy(), decimals)
    if variable.turn:
        half_width = direction_of(prediction, channels)[1].cpu().double().numpy() * variable.turn / (2 * math.pi)
        return np.stack([estimate, *variable.interval(estimate, half_width, half_width)], 1)
    ends = prediction.quantiles[:, channels, [0, -1]].cpu().numpy()
    low, high = variable.decode(ends[..., 0], decimals), variable.decode(ends[..., 1], decimals)
    return np.stack([estimate, np.minimum(low, estimate), np.maximum(high, estimate)], 1)


def half_widths(variable: Variable, estimates: NDArray) -> tuple[NDArray, NDArray]:
    """How far the intervals of ``estimates`` (N, 3) reach down and up."""
    estimate, low, high = estimates.T
    return np.abs(variable.error(estimate, low)), np.abs(variable.error(high, estimate))
