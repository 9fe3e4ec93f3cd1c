"""From files, a DataFrame or a Dataset to :class:`Stations`."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.axis import Axis, Step, strays
from ffbench.io.reading.cells import text
from ffbench.io.reading.layout import Layout, find_keys, find_values, labels_of
from ffbench.io.reading.names import identity, listing, means, pick, unit_of
from ffbench.io.reading.netcdf import MOST_VALUES
from ffbench.io.reading.numbers import NumberReader, codes_among
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.placing import place_stations
from ffbench.io.reading.rows import Readings, Rows
from ffbench.io.reading.sites import Sites, Table
from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import Variable
from ffbench.io.reading.zones import localised

MOST_STATIONS = 10_000
MOST_VARIABLES = 200


def read_stations(readings: Readings, sensors: Table | None = None, options: ReadOptions | None = None) -> Stations:
    """Read station data in any of the layouts that docs/your-data.md lists.

    Args:
        readings: Files, folders of them, a DataFrame or a Dataset.
        sensors: A table of the stations' coordinates.
        options: What is not to be guessed.
    """
    options = options or ReadOptions()
    rows = Rows.read(readings, sensors, options)
    sites = None if sensors is None else Sites.read(sensors, options)
    numbers = NumberReader(rows.cells.drop(columns=list(rows.timed)), options.decimal, options.missing)
    layout = _layout(rows, numbers, sites, options)

    if layout.wide:
        sensor_of, names = np.arange(len(layout.values))[None], list(layout.values)
    else:
        codes, names = labels_of(rows.cells, layout.sensor)
        sensor_of, names = codes[:, None], names if layout.sensor else rows.titles()[:1]
    require(len(names) <= MOST_STATIONS, f"{len(names):,} stations are over the limit of 10,000; check --sensor.")
    if "" in names:
        row = rows.where(int((sensor_of == names.index("")).argmax()))
        raise FFBenchError(f"{row} names no station under '{listing(layout.sensor)}'; fill it in, or change --sensor.")
    values = np.stack([numbers[name].values for name in layout.values], 1)
    variable_of, variables = _variables(rows, layout, numbers, values, options)

    series = sensor_of[:, 0] * (len(variables) + 1) + variable_of[:, 0] + np.zeros(len(values), int)
    rows.clocks[0] = localised(rows.clocks[0], series, options.timezone)
    times, place, axis = _place_in_time(rows, series, options)
    coordinates, degrees, names = place_stations(
        rows, layout, sensor_of, names, sites, numbers.decimal, options.all_stations
    )
    require(
        len(names) * axis.count * len(variables) <= MOST_VALUES,
        f"{len(names)} stations × {axis.count:,} steps of {axis.step} × {len(variables)} variables is over the limit "
        "of 200 million values; split the period, or pass a longer --step or fewer --variables.",
    )
    listed = sites.find(names)[0] if sites else np.zeros(0, int)
    static = {name: np.r_[column, np.nan][listed] for name, column in (sites.static if sites else {}).items()}
    units = [
        str(rows.series.dataset[each.name].attrs.get("units", "")) if rows.series else unit_of(each.name)
        for each in variables
    ]
    stations = Stations(
        *(rows, layout, values, sensor_of, variable_of, place, times, axis, names, variables),
        *(coordinates, degrees, numbers.decimal, rows.notes, static, units),
    )
    _check_repeats(stations, series)
    return stations


def _layout(rows: Rows, numbers: NumberReader, sites: Sites | None, options: ReadOptions) -> Layout:
    by_file = options.sensor == ["file"] and "file" not in rows.cells
    times, unnamed = rows.clocks[0].instants, replace(options, sensor=["none"])
    if rows.series:
        options = replace(options, sensor=["station"], variables=options.variables or rows.series.variables)
    layout = find_keys(rows.cells, rows.timed, times, numbers, sites, unnamed if by_file else options)
    find_values(layout, rows.cells, rows.timed, numbers, sites, unnamed if by_file else options)
    if layout.sensor or options.sensor == ["none"] or not (by_file or len(rows.sheets) > 1):
        return layout

    titles = rows.titles(by_file)
    listed = bool(sites and (sites.find(titles)[0] >= 0).any())
    spans = pd.Series(times).groupby(rows.sheet).agg(["min", "max"]).sort_values("min")
    overlap = bool((spans["min"].to_numpy()[1:] < spans["max"].cummax().to_numpy()[:-1]).any())
    if layout.wide and not listed and (options.layout == "wide" or not overlap):
        return layout
    require(
        by_file or listed or overlap or titles != rows.titles(True),
        "The files name no station and cover different periods. Pass --sensor file if each is a station, "
        "or --sensor none if they are all one.",
    )
    if layout.wide:
        layout.wide = False
        find_values(layout, rows.cells, rows.timed, numbers, None, unnamed)
    layout.sensor = [next(name for name in ("station", "station file") if name not in rows.cells)]
    rows.cells.insert(0, layout.sensor[0], pd.Series(titles, dtype="str").take(rows.sheet).to_numpy())
    return layout


def _variables(
    rows: Rows, layout: Layout, numbers: NumberReader, values: NDArray, options: ReadOptions
) -> tuple[NDArray, list[Variable]]:
    """Each cell's variable, and the variables. Codes in ``values`` become NaN."""
    wanted = options.variables
    if layout.parameter:
        codes, names = labels_of(rows.cells, layout.parameter)
        variable_of = codes[:, None]
        if wanted and [identity(name) for name in wanted] != [identity(name) for name in layout.values]:
            chosen = {pick(name, names, "--variables") for name in wanted}
            names = [name if name in chosen else "" for name in names]
    elif layout.wide:
        require(len(wanted) <= 1, "A wide table has one variable, which --variables names; or pass --layout long.")
        variable_of, names = np.zeros((1, len(layout.values)), int), list(wanted or ["value"])
    else:
        variable_of, names = np.arange(len(layout.values))[None], layout.values
    require(len(names) <= MOST_VARIABLES, f"{len(names)} variables are over the limit of 200; check --layout.")
    angles = {pick(name, names, "--angles") for name in options.angles if name != "none"}

    unread = np.stack([numbers[name].unread for name in layout.values], 1)
    compass = np.array([[numbers[name].compass for name in layout.values]])
    variables: list[Variable] = []
    renumbered, empty = np.full(len(names), -1), []
    for index, name in ((index, name) for index, name in enumerate(names) if name):
        own = np.broadcast_to(variable_of == index, values.shape)
        if (own & unread).any():
            row, column = np.argwhere(own & unread)[0]
            cell = text(rows.cells[layout.values[column]].iloc[row])[:40]
            raise FFBenchError(
                f"{rows.where(int(row))} has '{cell}' under '{layout.values[column]}', which is no number. Correct it, "
                f"or pass --missing '{cell}' if it means no reading, or --decimal if the mark was misread."
            )
        if codes_found := codes_among(values[own], options.missing):
            coded = own & np.isin(values, codes_found)
            rows.notes.append(
                f"{name}: {coded.sum():,} cells of {listing(f'{code:g}' for code in codes_found)} count as gaps."
            )
            values[coded] = np.nan
        readings = values[own & ~np.isnan(values)]
        if len(readings):
            require(np.abs(readings).max() < 1e15, f"{name} has {np.abs(readings).max():g}; pass it to --missing.")
            worded = bool((own & compass).any())
            attributes = rows.series.dataset[name].attrs if rows.series else {}
            is_angle = name in angles if options.angles else means(attributes.get("standard_name", name), "angle")
            is_angle &= bool(options.angles) or np.abs(readings).max() <= 360
            renumbered[index] = len(variables)
            variables.append(Variable.of(name, readings, is_angle or worded, worded))
        else:
            empty.append(name)
    require(variables, f"{listing(empty)} has no readings; name other --variables.")
    if empty:
        rows.notes.append(f"No readings, and so left empty: {listing(empty, 30)}.")
    return renumbered[variable_of], variables


def _place_in_time(rows: Rows, series: NDArray, options: ReadOptions) -> tuple[NDArray, NDArray, Axis]:
    clock = rows.clocks[0]
    step = Step.parse(options.step) if options.step else Step.between(clock.instants, series)
    times = clock.instants if step.per_day else clock.wall
    if not options.step and not step.per_day:
        step = Step.between(times, series)
    stray = strays(times, step)
    if stray.any():
        row = int(stray.argmax())
        rows.notes.append(
            f"{stray.sum()} row(s) lie far from all others in time, such as {rows.where(row)} "
            f"({pd.Timestamp(clock.wall[row])}). They are kept as they are, and not used."
        )
    axis = Axis.through(times[~stray], step)
    require(axis.count > 1, f"All rows fall within one step of {step}; pass a shorter --step.")
    require(
        axis.count <= 1000 * len(np.unique(times)),
        f"The times run from {pd.Timestamp(times[~stray].min())} to {pd.Timestamp(times[~stray].max())}, and under "
        f"one step of {step} in a thousand has a row; remove the stray rows, or pass a longer --step.",
    )
    return times, np.where(stray, np.nan, axis.positions(times)), axis


def _check_repeats(stations: Stations, series: NDArray) -> None:
    """A few rows that disagree about one station and time are averaged. Many mean that a key column was missed."""
    keys = pd.DataFrame({"series": series, "time": stations.times})
    repeated = keys.duplicated(keep=False).to_numpy()
    spread = pd.DataFrame(stations.numbers[repeated]).groupby([series[repeated], stations.times[repeated]])
    clashes = np.flatnonzero(repeated)[(spread.transform("max") > spread.transform("min")).any(axis=1).to_numpy()]
    if len(clashes):
        example = f"{stations.rows.where(clashes[0])} ({pd.Timestamp(stations.times[clashes[0]])})"
        require(
            len(clashes) <= max(0.1 * len(series), 4),
            f"{len(clashes):,} rows share a station and time with other readings, such as {example}. "
            "Name the columns that tell them apart with --sensor, --parameter or --time.",
        )
        stations.notes.append(
            f"{len(clashes)} rows disagree with another of the same time, such as {example}. All are kept."
        )
    if (np.abs(stations.place - stations.step_of) > 0.01).any():
        stations.notes.append("Times are irregular. Every row is kept, and counts towards its nearest step.")
