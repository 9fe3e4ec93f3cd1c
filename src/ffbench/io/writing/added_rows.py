"""The rows that a table lacks: one for each step that a series has no row for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.io.reading.columns import Column, blocks, code_type, first_rows, varies
from ffbench.io.reading.names import means
from ffbench.io.reading.stations import Stations


@dataclass(eq=False)
class AddedRows:
    """N rows. Keys that the table does not have, such as the station of a wide one, count as zero.

    Attributes:
        sensor: (N,).
        variable: (N,).
        step: (N,).
        cells: The columns that are not empty. Their cells begin with the table's own, and -1 codes an empty one.
        order: Indices into the table's R rows and then these, by station, variable and time, within the period.
    """

    sensor: NDArray
    variable: NDArray
    step: NDArray
    cells: dict[str, Column]
    order: NDArray

    @classmethod
    def of(cls, stations: Stations, estimated: NDArray) -> AddedRows:
        """``estimated`` (S, V) says which series have any estimate."""
        layout, count = stations.layout, len(stations.rows)
        width = len(stations.variables) + 1 if layout.parameter else 1
        size = width * (1 if layout.wide else len(stations.sensors))
        series: NDArray = np.zeros(count, code_type(size))
        if not layout.wide:
            series += (stations.home * width).astype(series.dtype)[stations.sensor_of[:, 0]]
        if layout.parameter:  # the last series of each station holds the variables that are not filled
            series += stations.variable_of[:, 0] % width
        firsts = first_rows(series, size)
        wanted = firsts >= 0
        if not layout.wide:  # a station gets no variable that it does not measure, unless it has no row at all
            is_new = ~wanted.reshape(-1, width).any(1) & (stations.home == np.arange(len(stations.home)))
            wanted |= (is_new[:, None] & (np.pad(estimated, ((0, 0), (0, 1))) if layout.parameter else True)).ravel()
        if layout.parameter:
            wanted[width - 1 :: width] = False
        new_series, step = (each.astype(np.int32) for each in np.nonzero(_absent(stations, series, wanted)))
        sensor, variable = np.divmod(new_series, width)
        like = firsts[new_series]
        moments, times = _times(stations, step, like)
        order = _order(stations, series, new_series, moments, times)
        if (stations.home != np.arange(len(stations.home))).any():  # a station is where its last row put it
            last = order[np.maximum.accumulate(np.where(order < count, np.arange(len(order)), 0))]
            last = last[order >= count][np.argsort(order[order >= count])].clip(max=count - 1)
            like = np.where(series[last] == new_series, last, like)
            sensor = np.where(like >= 0, stations.sensor_of[like, 0], sensor)
        cells = (
            _repeated(stations, series, like, sensor, variable) | _stamps(stations, moments, times) if len(step) else {}
        )
        if stations.period != slice(None):
            steps = np.r_[stations.step_of, step][order]
            order = order[(stations.period.start <= steps) & (steps < stations.period.stop)]
        return cls(sensor, variable, step, cells, order)


def _absent(stations: Stations, series: NDArray, wanted: NDArray) -> NDArray:
    """(series, T), the steps without a row."""
    absent = np.zeros((len(wanted), stations.axis.count + 1), bool)  # stray rows fall into the last column
    absent[:, stations.period] = wanted[:, None]
    absent[series, stations.step_of] = False
    if stations.timing.shift is not None:  # irregular rows can straddle a step without any being absent
        place = stations.place
        order = np.lexsort((place, series))
        before = order[:-1][
            (np.diff(place[order]) <= 1.5) & (np.diff(series[order]) == 0) & (np.diff(stations.step_of[order]) == 2)
        ]
        absent[series[before], stations.step_of[before] + 1] = False
    return absent[:, :-1]


def _times(stations: Stations, step: NDArray, like: NDArray) -> tuple[NDArray, NDArray]:
    """Each added row's index among the distinct new times, and those. A series that is always late stays so."""
    times, timing = stations.axis.times[step], stations.timing
    if timing.shift is not None and not timing.by_turns:
        unit = 60e6 if (timing.moments == timing.moments.astype("datetime64[m]")).all() else 1e6
        late = np.where(like >= 0, timing.shift[like], 0).astype(float) * stations.axis.step.microseconds
        times = times + ((late / unit).round() * unit).astype("timedelta64[us]")
    moments, times = pd.factorize(times)
    return moments.astype(np.int32), times


def _order(stations: Stations, series: NDArray, new_series: NDArray, moments: NDArray, times: NDArray) -> NDArray:
    """The table's rows and the added ones, by series and time."""
    known = stations.timing.moments
    distinct, ranks = np.unique(np.r_[known, times], return_inverse=True)
    size = len(distinct) * (max(int(series.max()), int(new_series.max(initial=0))) + 1)
    keys = np.concatenate([series, new_series], dtype=np.promote_types(code_type(size), np.int32))
    keys *= len(distinct)
    old, new = np.split(keys, [len(series)])
    new += ranks[len(known) :][moments]
    for part in blocks(len(old)):
        old[part] += ranks[stations.rows.clocks[0].codes[part]]
    if size <= 2 * len(keys):  # rows that fill a grid take their places in it, with half the memory of a sort
        order = first_rows(keys, size)
        if np.count_nonzero(order >= 0) == len(keys):
            return order if size == len(keys) else order[order >= 0]
    return np.argsort(keys, kind="stable").astype(np.int32)


def _repeated(
    stations: Stations, series: NDArray, like: NDArray, sensor: NDArray, variable: NDArray
) -> dict[str, Column]:
    """The keys of the rows ``like`` the added ones, and what else never changes in their series."""
    rows, layout = stations.rows, stations.layout
    unlisted = like < 0  # a station that only the table of stations lists
    if unlisted.any() and layout.parameter:
        like = np.where(unlisted, first_rows(stations.variable_of[:, 0] + 1)[variable + 1], like)
    skipped = {*layout.values, *(name for clock in rows.clocks for name in clock.columns.values())}
    cells = {}
    for name, column in rows.cells.items():
        if name in skipped or (means(name, "flag") and name not in layout.sensor):
            continue
        keep = ~unlisted | (name in layout.parameter or (bool(layout.parameter) and means(name, "unit")))
        if name not in [*layout.sensor, *layout.parameter, *layout.coordinates]:
            keep &= ~varies(column.keys(), series)[series[like]]
        cells[name] = Column(np.where(keep, column.codes[like], -1), column.cells)
    if unlisted.any():
        known = {layout.sensor[0]: stations.sensors} | dict(
            zip(layout.coordinates, stations.coordinates.T, strict=False)
        )
        for name, values in known.items():
            old, new = pd.Series(cells[name].cells), pd.Series(values)
            if pd.api.types.is_numeric_dtype(old) and pd.to_numeric(new, errors="coerce").count() == new.count():
                new = pd.to_numeric(new)
            else:
                old, new = old.astype("str"), new.astype("str")
            cells[name] = Column(np.where(unlisted, len(old) + sensor, cells[name].codes), pd.concat([old, new]).array)
    return cells


def _stamps(stations: Stations, moments: NDArray, times: NDArray) -> dict[str, Column]:
    """The cells of each clock, spelled as those of the row before."""
    rows, cells = stations.rows, {}
    near = stations.rows_before(times)
    lapses = times - stations.timing.moments[rows.clocks[0].codes[near]]
    for clock in rows.clocks:
        in_utc = stations.in_utc and clock.aware
        own = (clock.instants if in_utc else clock.wall)[clock.codes[near]] + lapses
        if (known := ~np.isnat(own)).any():
            for name, new in clock.spell(own[known], in_utc, near[known], rows.cells).items():
                old = pd.Series(rows.cells[name].cells)
                codes = np.where(known, len(old) + np.cumsum(known) - 1, -1).astype(np.int32)
                cells[name] = Column(codes[moments], pd.concat([old, new]).array)
    return cells
