"""The user's table again, with absent steps added and estimates in the gaps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.names import means
from ffbench.io.reading.numbers import COMPASS
from ffbench.io.reading.stations import Stations

SUFFIXES = ("_filled", "_low", "_high")


@dataclass(eq=False)
class FilledTable:
    """Rows in the order of station, variable and time.

    Attributes:
        table: The input's columns, and in a long table each variable's three more.
        flags: For a wide table, its keys and those three columns per station.
        written: For each column of readings that was text, that text; missing where the cell is no reading.
    """

    table: pd.DataFrame
    flags: pd.DataFrame | None
    written: dict[str, pd.Series]


def require_room(stations: Stations) -> None:
    """Refuse a table in which the added columns' names are taken."""
    for name in stations.layout.values:
        for added in (name + suffix for suffix in SUFFIXES):
            require(
                added not in stations.rows.cells,
                f"The input has a column '{added}', which the output needs. If these are filled data, give the "
                "original files; otherwise rename that column.",
            )


def filled_table(stations: Stations, filled: NDArray, replaced: NDArray | None = None) -> FilledTable:
    """``filled`` (S, T, V, 3) holds the estimates and their intervals. Readings under ``replaced`` count as gaps."""
    layout, count = stations.layout, len(stations.place)
    sensor, variable = (
        each[:, 0] if len(each) == count else np.zeros(count, int)
        for each in (stations.sensor_of, stations.variable_of)
    )
    new_sensor, new_variable, new_step = _absent(stations, sensor, variable, filled)
    table = pd.concat([stations.rows.cells, _new_rows(stations, sensor, variable, new_sensor, new_variable, new_step)])
    sensor, variable = np.r_[sensor, new_sensor], np.r_[variable, new_variable]
    order = np.lexsort((np.r_[stations.times, stations.axis.times[new_step]], variable, sensor))
    table, step = table.iloc[order].reset_index(drop=True), np.r_[stations.step_of, new_step][order]
    sensor, variable = sensor[order], variable[order]

    names = stations.sensors if layout.wide else layout.values
    columns, added, written = {name: table[name] for name in table}, {}, {}
    for index, name in enumerate(names):
        own_sensor = np.full(len(step), index) if layout.wide else sensor
        own_variable = (
            variable if layout.parameter else np.full(len(step), stations.variable_of[0, index * (not layout.wide)])
        )
        if (own_variable < 0).all():
            continue
        readings = np.full(len(step), np.nan)
        if name in table:
            readings = np.r_[stations.numbers[:, index], readings[count:]][order]
        if replaced is not None:
            readings[replaced[own_sensor, step, own_variable] & (step >= 0) & (own_variable >= 0)] = np.nan
        wanted = np.isnan(readings) & (step >= 0) & (own_variable >= 0)
        estimate, low, high = np.where(wanted, filled[own_sensor, step, own_variable].T, np.nan)
        compass = any(stations.variables[each].compass for each in np.unique(own_variable[own_variable >= 0]))
        original = table.get(name, pd.Series(readings))
        if compass:
            words = np.array(COMPASS)[np.nan_to_num(estimate / 22.5).round().astype(int) % len(COMPASS)]
            columns[name] = original.where(~np.isnan(readings)).mask(~np.isnan(estimate), words)
        else:
            is_float = pd.api.types.is_float_dtype(original)
            columns[name] = pd.Series(np.where(wanted, estimate, readings)).astype(
                original.dtype if is_float else float
            )
            if isinstance(original.dtype, pd.StringDtype):
                written[name] = original.where(~np.isnan(readings) | (own_variable < 0))
        parts = (~np.isnan(estimate), low, high)
        added[name] = {name + suffix: pd.Series(part) for suffix, part in zip(SUFFIXES, parts, strict=True)}

    if not layout.wide:
        long = {
            key: part for name, column in columns.items() for key, part in {name: column, **added.get(name, {})}.items()
        }
        return FilledTable(pd.DataFrame(long), None, written)
    keys = {name: table[name] for name in [*stations.rows.clocks[0].columns.values(), *layout.parameter]}
    flags = keys | {key: part for parts in added.values() for key, part in parts.items()}
    return FilledTable(pd.DataFrame(columns), pd.DataFrame(flags), written)


def _absent(stations: Stations, sensor: NDArray, variable: NDArray, filled: NDArray) -> tuple[NDArray, ...]:
    """The station, variable and step of each row to add. Keys that the rows do not have count as zero."""
    layout, steps = stations.layout, stations.axis.count
    sensors, variables = 1 if layout.wide else len(stations.sensors), len(stations.variables) if layout.parameter else 1
    used = (stations.step_of >= 0) & (variable >= 0)
    cells = (sensor[used] * variables + variable[used], stations.step_of[used])
    first, last = np.full((2, sensors * variables, steps), np.nan)
    np.fmin.at(first, cells, stations.place[used])
    np.fmax.at(last, cells, stations.place[used])
    # Irregular rows can straddle a step without any being absent.
    lapse = pd.DataFrame(first.T).bfill().to_numpy().T - pd.DataFrame(last.T).ffill().to_numpy().T
    absent = np.isnan(first) & ~(lapse <= 1.5)
    if layout.parameter and not layout.wide:  # a station gets no variable that it does not measure, unless it has none
        has_rows = (~np.isnan(first)).any(1).reshape(sensors, variables)
        estimated = ~np.isnan(filled[..., 0]).all(1)
        absent &= (has_rows | (estimated & ~has_rows.any(1, keepdims=True))).reshape(-1, 1)
    series, step = np.nonzero(absent)
    return *np.divmod(series, variables), step


def _new_rows(
    stations: Stations, sensor: NDArray, variable: NDArray, new_sensor: NDArray, new_variable: NDArray, step: NDArray
) -> pd.DataFrame:
    """Their times are spelled as those of the row before, and they repeat what never changes in their series."""
    cells, layout, clocks = stations.rows.cells, stations.layout, stations.rows.clocks
    if not len(step):
        return cells.iloc[:0]
    width = len(stations.variables) + 1
    series, new_series = sensor * width + variable + 1, new_sensor * width + new_variable + 1
    first_rows = pd.Series(np.arange(len(cells))).groupby(series).first()
    like = first_rows.reindex(new_series, fill_value=-1).to_numpy()
    stranger = like < 0  # a station that only the table of stations lists
    like = np.where(stranger, pd.Series(np.arange(len(cells))).groupby(variable).first()[new_variable], like)

    rows = {}
    for name in cells.columns.difference(list(stations.rows.timed), sort=False):
        column = cells[name]
        if name in [*layout.sensor, *layout.parameter, *layout.coordinates]:
            keep = ~stranger | (name in layout.parameter)
        elif name in layout.values or means(name, "flag"):
            keep = np.zeros(len(like), bool)
        else:
            steady = (column.groupby(series).nunique(dropna=False) == 1).reindex(new_series, fill_value=False)
            keep = steady.to_numpy() | (stranger & bool(layout.parameter) & means(name, "unit"))
        if not keep.all() and column.dtype.kind in "iub":
            column = cells[name] = column.convert_dtypes()  # which can hold a missing cell
        rows[name] = column.iloc[like].reset_index(drop=True).where(keep)
    if stranger.any():
        rows[layout.sensor[0]] = _put(rows[layout.sensor[0]], stranger, np.array(stations.sensors, object)[new_sensor])
        for name, coordinates in zip(layout.coordinates, stations.coordinates[new_sensor].T, strict=False):
            rows[name] = _put(rows[name], stranger, coordinates)

    ordered = np.argsort(stations.times, kind="stable")
    times = stations.axis.times[step]
    near = ordered[(np.searchsorted(stations.times[ordered], times, "right") - 1).clip(0)]
    for clock in clocks:
        in_utc = stations.in_utc and clock.aware
        own = times + ((clock.instants if in_utc else clock.wall)[near] - stations.times[near])
        known = ~np.isnat(own)
        for name, column in clock.spell(own[known], in_utc, near[known], cells).items():
            rows[name] = column.set_axis(np.flatnonzero(known))
    return pd.DataFrame(rows)[list(cells)]


def _put(column: pd.Series, where: NDArray, values: NDArray) -> pd.Series:
    """``values`` in the column's own type, if they can be."""
    new = pd.Series(values[where], np.flatnonzero(where))
    if pd.api.types.is_numeric_dtype(column) and pd.to_numeric(new, errors="coerce").notna().all():
        return column.mask(where, pd.to_numeric(new))
    return column.astype("str").mask(where, new.astype("str"))
