"""The steps of a map: means over periods, and those between --start and --end."""

import numpy as np
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.axis import Axis, Step
from ffbench.io.reading.period import bound_of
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


def steps_between(stations: Stations, times: NDArray, start: str | None, end: str | None) -> NDArray:
    """The indices of the ``times`` from ``start`` to ``end``."""
    first = times[0] if start is None else bound_of(stations, start, False)
    last = times[-1] if end is None else bound_of(stations, end, True)
    steps = np.flatnonzero((first <= times) & (times <= last))
    walls = stations.walls[[0, -1]].astype("datetime64[s]")
    require(len(steps), f"No step lies between --start and --end; the files run from {walls[0]} to {walls[1]}.")
    return steps
