"""The means over periods that ``--every`` asks for."""

import numpy as np
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.axis import Axis, Step
from ffbench.io.reading.stations import Stations


def averaged(stations: Stations, values: NDArray, step: Step) -> tuple[NDArray, NDArray]:
    """The start of each period, and the means (S, periods, C) of those that have at least half of their ``values``."""
    axis = stations.axis
    require(step.microseconds >= axis.step.microseconds, f"--every is shorter than the step of {axis.step}; raise it.")
    # Days are those of the files' own standard time. A time that ends its step belongs to the period before.
    offset = stations.rows.clocks[0].offset.min() if stations.in_utc else np.timedelta64(0, "us")
    ticks = Axis(0, step, 0).positions(axis.times + offset - np.timedelta64(int(stations.closing), "ms"))
    periods, firsts, sizes = np.unique(np.floor(ticks).astype(int), return_index=True, return_counts=True)
    counts = np.add.reduceat(~np.isnan(values), firsts, axis=1, dtype=np.float32)
    sums = np.add.reduceat(np.nan_to_num(values), firsts, axis=1)
    times = Axis(periods[0] * step.length, step, periods[-1] - periods[0] + 1).times[periods - periods[0]]
    return times - offset, sums / np.where(counts >= np.median(sizes) / 2, counts, np.nan)
