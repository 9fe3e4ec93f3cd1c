"""``ffbench map``: from station files to a grid, or to series at listed points, and a picture."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require, require_at_least
from ffbench.core.files import atomic, require_free
from ffbench.io.reading.axis import Axis, Step
from ffbench.io.reading.names import listing
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.reader import read_stations
from ffbench.io.reading.rows import Readings, paths_of
from ffbench.io.reading.sheets import NETCDF
from ffbench.io.reading.sites import Sites, Table
from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import channel_slices
from ffbench.io.writing.table_files import beside
from ffbench.report.console import print_errors, print_summary
from ffbench.workflows.mapping.field import Field
from ffbench.workflows.mapping.map_files import Places, write_csv, write_netcdf

RESOLUTION = 50
MOST_GIGABYTES = 100
LEAST_STATIONS = 3
MODELS = ("mean", "idw", "kriging")


@dataclass(eq=False)
class Map:
    """The files that :func:`map_field` wrote, and each method's error at stations that were left out."""

    path: Path
    picture: Path
    errors: pd.DataFrame


def map_field(
    readings: Readings,
    sensors: Table | None = None,
    out: str | Path = "field.nc",
    *,
    resolution: int = RESOLUTION,
    bounds: Sequence[float] | None = None,
    points: Table | None = None,
    start: str | None = None,
    end: str | None = None,
    every: str | None = None,
    model: str | None = None,
    overwrite: bool = False,
    quiet: bool = False,
    **options: Any,
) -> Map:
    """Estimate the field between the stations, by whichever method does best at stations that are left out.

    Args:
        readings: Files, folders of them, a DataFrame or an xarray Dataset.
        sensors: A table of the stations' coordinates, if the readings do not have them.
        out: A NetCDF file, or with ``points`` also a CSV file. The picture goes beside it.
        resolution: The nodes along the grid's longer side.
        bounds: West, south, east and north; by default the stations' own, with a margin.
        points: A table of places to estimate, in place of a grid.
        start: The first time to write.
        end: The last. A date alone takes in the whole of that day.
        every: Map means over this length of time, such as 1D or 1month.
        model: The one method to use: mean, idw or kriging.
        overwrite: Whether existing outputs may be replaced.
        quiet: Print nothing.
        options: Those of :class:`ffbench.io.reading.options.ReadOptions`.
    """
    from ffbench.report.map_figure import map_figure

    out, reading = Path(out), ReadOptions(**options)
    is_csv = points is not None and out.suffix.lower() == ".csv"
    require(is_csv or out.suffix.lower() in NETCDF, f"-o {out} must end in .nc, or with --points in .nc or .csv.")
    require(model in (None, *MODELS), f"There is no method '{model}'; --model takes {', '.join(MODELS)}.")
    require_at_least(2, resolution=resolution)
    inputs = [*paths_of(readings, sensors), *(Path(each) for each in (sensors, points) if isinstance(each, str | Path))]
    require_free([out, beside(out, ".png")], inputs, overwrite)
    stations = read_stations(readings, sensors, reading)
    require(
        stations.located.sum() >= LEAST_STATIONS,
        f"A map needs {LEAST_STATIONS} stations with coordinates, not {stations.located.sum()}; pass --sensors.",
    )
    if points is None:
        places = Places.grid(stations, resolution, bounds)
    else:
        places = Places.listed(stations, Sites.read(points, replace(reading, coordinates=())))
    times, values = _averaged(stations, every)
    steps = _between(times, start, end, stations)
    gigabytes = 12e-9 * len(places) * len(times[steps]) * len(stations.variables)
    require(
        gigabytes <= MOST_GIGABYTES,
        f"The map would take {gigabytes:,.0f} GB, over the limit of {MOST_GIGABYTES}; lower --resolution, "
        "or pass --every, --start and --end, or fewer --variables.",
    )
    told = len(stations.notes)
    if not quiet:
        size = f"{len(places):,} places × {len(times[steps]):,} steps, up to {gigabytes * 1000:,.1f} MB"
        print_summary(stations.summary() | {"Map": size}, stations.notes)

    fields = _fields(stations, values, model)
    errors = pd.concat([field.errors for field in fields], ignore_index=True)
    if not quiet:
        print_errors("Error at stations left out", errors, stations.notes[told:])
    with ExitStack() as stack:
        scratch, picture = (stack.enter_context(atomic(path)) for path in (out, beside(out, ".png")))
        (write_csv if is_csv else write_netcdf)(scratch, stations, fields, places, times, steps)
        shown = Places.grid(stations, 80, bounds)
        layers = {field.spread.variable: shown.overview(field, steps) for field in fields}
        marks = None if points is None else places.coordinates(slice(None))
        map_figure(stations, shown.axes, layers, errors, times[steps], marks).savefig(picture, dpi=110)
    if not quiet:
        print(f"Wrote {out}, {beside(out, '.png')}")
    return Map(out, beside(out, ".png"), errors)


def _fields(stations: Stations, values: NDArray, model: str | None) -> list[Field]:
    fields, sparse, positions = [], [], stations.positions()
    for variable, part in zip(stations.variables, channel_slices(stations.variables), strict=True):
        known = stations.located & ~np.isnan(values[..., part.start]).all(1)
        if known.sum() >= LEAST_STATIONS:
            fields.append(Field.fit(variable, positions[known], values[known][..., part], model))
        else:
            sparse.append(variable.name)
    require(fields, f"No variable has readings at {LEAST_STATIONS} stations with coordinates; add stations.")
    if sparse:
        stations.notes.append(f"Not mapped, for having fewer than {LEAST_STATIONS} stations: {listing(sparse)}.")
    if dark := max(int(field.spread.absent.all(0).sum()) for field in fields):
        stations.notes.append(f"Up to {dark:,} steps of a variable have no reading at any station, and stay empty.")
    return fields


def _averaged(stations: Stations, every: str | None) -> tuple[NDArray, NDArray]:
    """The start of each period, and the means (S, periods, C) of those that have at least half of their readings."""
    if every is None:
        return stations.axis.times, stations.values
    step, axis = Step.parse(every), stations.axis
    require(step.microseconds >= axis.step.microseconds, f"--every is shorter than the step of {axis.step}; raise it.")
    ticks = Axis(0, step, 0).positions(axis.times + _offset(stations))  # so that days are local ones
    periods, firsts, sizes = np.unique(np.floor(ticks).astype(int), return_index=True, return_counts=True)
    counts = np.add.reduceat(~np.isnan(stations.values), firsts, axis=1, dtype=np.float32)
    sums = np.add.reduceat(np.nan_to_num(stations.values), firsts, axis=1)
    times = Axis(periods[0] * step.length, step, periods[-1] - periods[0] + 1).times[periods - periods[0]]
    return times - _offset(stations), sums / np.where(counts >= np.median(sizes) / 2, counts, np.nan)


def _offset(stations: Stations) -> np.timedelta64:
    """From the axis to the files' own standard time."""
    return stations.rows.clocks[0].offset.min() if stations.in_utc else np.timedelta64(0, "us")


def _between(times: NDArray, start: str | None, end: str | None, stations: Stations) -> slice:
    """Bounds without an offset are in the files' own time."""
    clock, walls = stations.rows.clocks[0], times
    if stations.in_utc:
        order = np.argsort(stations.times)
        walls = clock.walls_at(times, order[(np.searchsorted(stations.times[order], times, "right") - 1).clip(0)])
    inside = np.ones(len(times), bool)
    for flag, bound in (("--start", start), ("--end", end)):
        if bound is not None:
            try:
                moment = pd.to_datetime(str(bound), format="ISO8601")
                period = pd.Period(str(bound)) if moment.tz is None else None
            except ValueError as error:
                raise FFBenchError(
                    f"{flag} '{bound}' is no time; write it as 2024-01-31 or 2024-01-31T18:00."
                ) from error
            require(period or stations.in_utc, f"The files' times have no offset; drop that of {flag}.")
            own, first, last = (
                (walls, period.start_time, period.end_time) if period else (times, *[moment.tz_convert(None)] * 2)
            )
            inside &= own >= first if flag == "--start" else own <= last
    found = np.flatnonzero(inside)
    require(
        len(found),
        f"No step lies between --start and --end; they run from {pd.Timestamp(walls[0])} to {pd.Timestamp(walls[-1])}.",
    )
    return slice(found[0], found[-1] + 1)
