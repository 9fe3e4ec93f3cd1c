"""The steps that ``--start`` and ``--end`` ask for."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.netcdf import MOST_VALUES

if TYPE_CHECKING:
    from ffbench.io.reading.stations import Stations


def _bound(stations: Stations, bound: object, is_end: bool) -> np.datetime64:
    """On the axis's clock. A bound without an offset is in the files' own time, and a date takes in its whole day."""
    flag, clock = "--end" if is_end else "--start", stations.rows.clocks[0]
    try:
        moment = pd.to_datetime(str(bound), format="ISO8601")
        period = None if moment.tz else pd.Period(str(bound))
    except ValueError as error:
        raise FFBenchError(f"{flag} '{bound}' is no time; write it as 2024-01-31 or 2024-01-31T18:00.") from error
    if period is None:
        require(stations.in_utc, f"The files' times have no offset; drop that of {flag}.")
        return np.datetime64(moment.tz_convert(None), "us")
    wall = np.datetime64((period.end_time if is_end else period.start_time).floor("us"), "us")
    wall += np.timedelta64(int(stations.closing and not re.search(r"\d[T ]\d", str(bound))), "us")
    if stations.in_utc and clock.zone:
        zoned = pd.Timestamp(wall).tz_localize(clock.zone, not is_end, "shift_forward")
        return np.datetime64(zoned.tz_convert(None), "us")
    return wall - clock.offset[np.abs(clock.wall - wall).argmin()] if stations.in_utc else wall


def _bounds(stations: Stations, times: NDArray, start: object, end: object) -> tuple[np.datetime64, np.datetime64]:
    """Those of ``times`` stand in for a bound that is None."""
    first = times[0] if start is None else _bound(stations, start, False)
    return first, times[-1] if end is None else _bound(stations, end, True)


def _within(stations: Stations, times: NDArray, first: np.datetime64, last: np.datetime64) -> NDArray:
    steps = np.flatnonzero((first <= times) & (times <= last))
    walls = pd.DatetimeIndex(stations.walls[[0, -1]])
    require(len(steps), f"No step lies between --start and --end; the files run from {walls[0]} to {walls[1]}.")
    return steps


def steps_between(stations: Stations, times: NDArray, start: object, end: object) -> NDArray:
    """The indices of the ``times`` from ``start`` to ``end``."""
    return _within(stations, times, *_bounds(stations, times, start, end))


def spanning(stations: Stations, start: object, end: object) -> Stations:
    axis = stations.axis
    first, last = _bounds(stations, axis.times, start, end)
    low, high = np.floor(axis.positions(np.array([first, last]))).astype(int).tolist()
    require(
        (max(high, axis.count) - min(low, 0)) * len(stations.sensors) * len(stations.variables) <= MOST_VALUES,
        "With --start and --end there are over 200 million values; ask for a shorter period.",
    )
    times = replace(axis, start=axis.start + low * axis.step.length, count=max(high - low + 1, 0)).times
    inside = _within(stations, times, first, last) + low
    before, stop = max(-int(inside[0]), 0), int(inside[-1]) + 1
    axis = replace(axis, start=axis.start - before * axis.step.length, count=before + max(stop, axis.count))
    timing = replace(stations.timing, axis=axis, place=stations.timing.place + before)
    return replace(stations, timing=timing, period=slice(before + int(inside[0]), before + stop))
