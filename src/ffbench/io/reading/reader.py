"""From files, a DataFrame or a Dataset to :class:`Stations`: profile the columns, give the roles, check the whole."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.axis import Axis, Step, phases, strays, take_turns
from ffbench.io.reading.columns import joined, labels_of, repeats
from ffbench.io.reading.containers import Readings
from ffbench.io.reading.layout import Survey
from ffbench.io.reading.names import listing
from ffbench.io.reading.netcdf import MOST_VALUES
from ffbench.io.reading.numbers import decimal_mark
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.placing import Network
from ffbench.io.reading.profiles import Profile, Profiles
from ffbench.io.reading.quality import doubtful
from ffbench.io.reading.readings import read_quantities
from ffbench.io.reading.roles import find_layout
from ffbench.io.reading.rows import Rows
from ffbench.io.reading.sites import Sites, Table
from ffbench.io.reading.stations import Stations, Timing
from ffbench.io.reading.zones import localised, with_zone


def read_stations(readings: Readings, sensors: Table | None = None, options: ReadOptions | None = None) -> Stations:
    """Read station data in any of the layouts that docs/reading.md lists.

    Args:
        readings: Files, folders of them, a DataFrame or a Dataset.
        sensors: A table of the stations' coordinates.
        options: What is not to be guessed.
    """
    options = options or ReadOptions()
    sites = None if sensors is None else Sites.read(sensors, options, strict=False)
    rows = Rows.read(readings, sensors, sites, options)
    if rows.series:
        options = replace(options, sensor=["station"], variables=options.variables or rows.series.variables)
    untimed = {name: column for name, column in rows.cells.items() if name not in rows.timed}
    units = {name: unit for sheet in rows.sheets for name, unit in sheet.units.items() if unit}
    profiles = Profiles(rows.cells, units, options.decimal or decimal_mark(untimed), options)
    layout = find_layout(Survey(rows, profiles, sites, options))
    network = Network.of(rows, layout)
    quantities = read_quantities(rows, layout, profiles, options)

    series = np.zeros(len(rows), np.int16) if layout.wide else network.sensor_of[:, 0]
    if layout.parameter:
        series = joined(series, labels_of([rows.cells[name] for name in layout.parameter])[0])
    rows.clocks = [
        localised(rows.clocks[0], series, options.timezone),
        *(with_zone(each, None) for each in rows.clocks[1:]),
    ]
    timing = _place_in_time(rows, series, quantities.columns, options)
    network.place(rows, layout, profiles, sites, options.all_stations)
    count, variables = len(network.names), quantities.variables
    require(
        count * timing.axis.count * len(variables) <= MOST_VALUES,
        f"{count} stations × {timing.axis.count:,} steps of {timing.axis.step} × {len(variables)} variables is over "
        "the limit of 200 million values; split the period, or pass a longer --step or fewer --variables.",
    )
    used = {*layout.values, *layout.sensor, *layout.parameter, *rows.earlier}
    flags = [profiles[name] for name in untimed if name not in used and profiles[name].is_flag]
    closing = options.stamps == "end" if options.stamps else rows.closing and bool(timing.axis.step.per_day)
    stations = Stations(
        *(rows, layout, quantities.columns, network.sensor_of, quantities.variable_of, timing),
        *(network.names, network.home, network.coordinates, network.degrees, network.static),
        *(variables, quantities.units, doubtful(quantities.columns, flags, list(rows.cells))),
        *(closing, profiles.decimal, rows.notes),
    )
    _check_repeats(stations, series)
    return stations


def _place_in_time(rows: Rows, series: NDArray, columns: list[Profile], options: ReadOptions) -> Timing:
    clock, sample = rows.clocks[0], rows.sample
    own = _own_rows(clock.instants[clock.codes[sample]], series[sample], columns, sample)
    sample = sample if own is None else sample[own]
    step = (
        Step.parse(options.step) if options.step else Step.between(clock.instants[clock.codes[sample]], series[sample])
    )
    moments = clock.instants if step.per_day else clock.wall
    if not options.step and not step.per_day:
        step = Step.between(moments[clock.codes[sample]], series[sample])
    stray = strays(moments, step)
    if stray.any():
        row = int(stray[clock.codes].argmax())
        rows.notes.append(
            f"{stray[clock.codes].sum()} row(s) lie far from all others in time, such as {rows.where(row)} "
            f"({pd.Timestamp(clock.wall[clock.codes[row]])}). They are kept as they are, and not used."
        )
    first, last, usual = moments[~stray].min(), moments[~stray].max(), clock.codes[sample]
    axis = Axis.through(np.r_[moments[usual[~stray[usual]]], first, last], step)
    most = 1000 if options.step else 200
    require(
        axis.count <= most * len(moments),
        f"The times run from {pd.Timestamp(first)} to {pd.Timestamp(last)}, and under one step of {step} in {most} "
        "has a row. Check --dates and --time, remove stray rows, or pass the --step that you mean.",
    )
    place, shift = np.where(stray, np.nan, axis.positions(moments)), None
    if (np.abs(place - place.round()) > 0.01).any():
        if own is not None:
            series = joined(series, np.argmax([~np.isnan(each.values()) for each in columns], 0))
        shift = phases(place[clock.codes], series).astype(np.float32)[series] * (not step.monthly)
        ends = np.floor(np.array([end(place[clock.codes] - shift) for end in (np.nanmin, np.nanmax)]) + 0.5).astype(int)
        axis = replace(axis, start=axis.start + int(ends[0]) * step.length, count=int(ends[1] - ends[0]) + 1)
        place -= ends[0]
    require(axis.count > 1, f"All rows fall within one step of {step}; pass a shorter --step.")
    return Timing(axis, moments, place, shift, own is not None)


def _own_rows(times: NDArray, series: NDArray, columns: list[Profile], sample: NDArray) -> NDArray | None:
    """If the columns report by turns, each in rows of its own, which rows of the sample are the fullest column's."""
    fullest = max(columns, key=lambda column: column.share)
    if fullest.share > 0.7 or sum(column.share for column in columns) < 0.9:
        return None
    own = ~np.isnan(fullest.values(sample))
    used = np.any([~np.isnan(column.values(sample)) for column in columns], 0)
    return own if used.mean() > 0.8 and take_turns(times[own], series[own], times) else None


def _check_repeats(stations: Stations, series: NDArray) -> None:
    """A few rows that disagree about one station and time are averaged. Many mean that a key column was missed."""
    rows, timing = stations.rows, stations.timing
    if timing.shift is not None and np.nanmax(np.abs(stations.place - stations.step_of)) > 0.01:
        stations.notes.append("Times are irregular. Every row is kept, and counts towards its nearest step.")
    if timing.shift is not None and np.ptp(timing.shift) > 0.05:
        stations.notes.append("Stations report at different times within a step. Each keeps its own.")
    moments = np.unique(timing.moments, return_inverse=True)[1].astype(np.int32)[rows.clocks[0].codes]
    repeated = repeats(series, moments)
    if not len(repeated):
        return
    spread = pd.DataFrame(np.stack([each.values(repeated) for each in stations.columns], 1))
    spread = spread.groupby([series[repeated], moments[repeated]])
    clashes = repeated[(spread.transform("max") > spread.transform("min")).any(axis=1).to_numpy()]
    if len(clashes):
        example = f"{rows.where(clashes[0])} ({pd.Timestamp(timing.moments[rows.clocks[0].codes[clashes[0]]])})"
        require(
            len(clashes) <= max(0.1 * len(series), 4),
            f"{len(clashes):,} rows share a station and time with other readings, such as {example}. Name the "
            f"columns that tell them apart with --sensor, --parameter or --time; there are {listing(rows.cells, 12)}.",
        )
        stations.notes.append(
            f"{len(clashes)} rows disagree with another of the same time, such as {example}. All are kept."
        )
