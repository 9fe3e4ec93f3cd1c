"""Sensors that repeat one value for longer than chance allows."""

import numpy as np
from numpy.typing import NDArray


def stuck(series: NDArray) -> NDArray:
    """(S, T): long runs of a value that is neither zero nor an end of the station's range."""
    found = np.zeros(series.shape, bool)
    for row, own in enumerate(series):
        steps = np.flatnonzero(~np.isnan(own))
        starts = np.flatnonzero(np.diff(own[steps], prepend=np.nan) != 0)
        values, lengths = own[steps[starts]], np.diff(starts, append=len(steps))
        if len(np.unique(values)) >= 20:
            resting = np.isin(values, [0, values.min(), values.max()])
            found[row, steps] = np.repeat(~resting & (lengths >= 12 * np.quantile(lengths, 0.95)), lengths)
    return found
