"""``ffbench place``: from station files or a gridded history to a table of places, and a picture."""

import tempfile
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from ffbench.core.errors import require
from ffbench.core.files import require_free, writing
from ffbench.core.placement import MOST_CANDIDATES, MOST_NEW, MOST_PRESENT
from ffbench.io.maps.areas import Area, Polygons
from ffbench.io.maps.crs import DEGREES, System, parse_crs
from ffbench.io.reading.containers import Readings, input_paths, paths_of
from ffbench.io.reading.files import beside
from ffbench.io.reading.grids import Grid, gridded_variables, open_netcdf, read_grid
from ffbench.io.reading.names import listing
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.reader import read_stations
from ffbench.io.reading.sheets import NETCDF
from ffbench.io.reading.sites import Sites, Table
from ffbench.io.writing.own_tables import table_path
from ffbench.io.writing.table_files import write_table
from ffbench.report.console import print_summary
from ffbench.report.grid import printable
from ffbench.workflows.mapping.covariates import Rasters, raster_paths
from ffbench.workflows.place.history import HistoryStudy
from ffbench.workflows.place.network import NetworkStudy
from ffbench.workflows.place.study import Places, Study

SHOWN_PRESENT = 3


@dataclass(eq=False)
class Placement:
    """What :func:`place` found. Both tables have a row per sensor and variable.

    Attributes:
        new: The new sensors, the most useful first. Each one's gain comes on top of those before it.
        present: The present sensors, the least useful first. Each one's gain is beside all the other present ones.
        path: The file of both tables, if one was written.
        picture: The picture beside it.
    """

    new: pd.DataFrame
    present: pd.DataFrame
    path: Path | None
    picture: Path | None


def place(
    readings: Readings | xr.DataArray,
    sensors: Table | None = None,
    out: str | Path | None = None,
    *,
    count: int = 5,
    candidates: Table | None = None,
    area: Polygons | None = None,
    targets: Table | None = None,
    raster: Rasters | None = None,
    stations_crs: System | None = None,
    overwrite: bool = False,
    quiet: bool = False,
    **options: Any,
) -> Placement:
    """Find where ``count`` new sensors would lower the error most, and what each present one adds.

    Args:
        readings: Station readings, as :func:`ffbench.impute` takes them; or a dense history, as one gridded NetCDF
            file or xarray object.
        sensors: A table of the present stations' coordinates.
        out: A table to write. The picture goes beside it.
        count: How many sensors to add.
        candidates: A table of the places where one could stand; by default anywhere. They must lie in the area.
        area: A file of polygons or a shapely geometry; by default the hull of the stations, or the whole grid.
        targets: A table of the places whose error counts; by default the whole area.
        raster: For a network, covariates such as elevation, as :func:`ffbench.map_field` takes them.
        stations_crs: The system of planar coordinates, to which polygons and rasters are converted.
        overwrite: Whether existing outputs may be replaced.
        quiet: Print nothing.
        options: Those of :class:`ffbench.io.reading.options.ReadOptions`.
    """
    reading, rasters = ReadOptions(**options), raster_paths(raster)
    require(
        isinstance(count, Integral) and 0 <= count <= MOST_NEW, f"--count must be a whole number from 0 to {MOST_NEW}."
    )
    if isinstance(readings, xr.DataArray):
        readings = readings.to_dataset(name=readings.name or "value")
    inputs = input_paths(readings, sensors, candidates, area, targets, *rasters.values())
    outputs = [] if out is None else [table_path(out), beside(Path(out), ".png")]
    require_free(outputs, inputs, overwrite)

    source = _grid(readings, reading) or read_stations(readings, sensors, reading)
    crs = parse_crs(DEGREES if source.degrees else stations_crs, "--stations-crs")
    polygon = None if area is None else Area.read(area, crs)
    listed = _places(candidates, "--candidates", reading, source.degrees, MOST_CANDIDATES)
    scored = _places(targets, "--targets", reading, source.degrees, MOST_CANDIDATES)
    notes: list[str] = [] if isinstance(source, Grid) else source.notes
    if polygon and listed:
        inside = polygon.contains(listed.coordinates)
        require(inside.any(), "No candidate lies within the area; check both, and --stations-crs.")
        if not inside.all():
            notes.append(f"Candidates left out, for lying outside the area: {listing(listed[~inside].names)}.")
        listed = listed[inside]
    study: Study
    if isinstance(source, Grid):
        require(not rasters, "A dense history needs no covariates; drop --raster.")
        present = _places(sensors, "--sensors", reading, source.degrees, MOST_PRESENT)
        require(count or present, "With --count 0, name the present sensors with --sensors.")
        study = HistoryStudy(source, present, listed, scored, polygon, count, notes)
    else:
        require(
            len(source.sensors) <= MOST_PRESENT,
            f"{len(source.sensors):,} stations are over the limit of {MOST_PRESENT:,}; place one region at a time.",
        )
        study = NetworkStudy(source, listed, scored, polygon, rasters, crs, count)

    new, kept = study.tables(study.choose())
    if not quiet:
        _print(study, new, kept, notes)
    if not outputs:
        return Placement(new, kept, None, None)
    _write(study, new, kept, outputs, inputs, overwrite)
    if not quiet:
        print(f"Wrote {outputs[0]}, {outputs[1]}")
    return Placement(new, kept, outputs[0], outputs[1])


def _grid(readings: Readings, options: ReadOptions) -> Grid | None:
    """The dense history that ``readings`` are, if they are one."""
    if isinstance(readings, xr.Dataset):
        if all(variable.ndim < 3 for variable in readings.data_vars.values()):
            return None
        with tempfile.TemporaryDirectory() as folder:
            readings.to_netcdf(path := Path(folder, "history.nc"))
            return _grid(path, options)
    paths = paths_of(readings)
    if not paths or paths[0].suffix.lower() not in NETCDF:
        return None
    with open_netcdf(paths[0]) as file:
        if not gridded_variables(file):
            return None
    require(len(paths) == 1, "A dense history is one NetCDF file; join these along time first.")
    return read_grid(paths[0], options.variables)


def _places(table: Table | None, flag: str, options: ReadOptions, degrees: bool, most: int) -> Places | None:
    if table is None:
        return None
    sites = Sites.read(table, options if flag == "--sensors" else replace(options, coordinates=()))
    wanted = "longitude and latitude" if degrees else "x and y"
    require(sites.degrees == degrees, f"Give {flag} the columns {wanted}, as the readings have.")
    require(
        len(sites.coordinates) <= most,
        f"{flag} lists {len(sites.coordinates):,} places, over the limit of {most:,}; thin them.",
    )
    return Places(sites.coordinates, sites.names(), sites.static)


def _print(study: Study, new: pd.DataFrame, present: pd.DataFrame, notes: list[str]) -> None:
    counts = f"{len(study.present):,} present, {len(study.candidates):,} candidates, {len(study.targets):,} targets"
    print_summary(study.facts | {"Places": counts}, notes)
    _print_rows("New sensors, the most useful first", new)
    _print_rows("The present sensors that add least", present[present["rank"] <= SHOWN_PRESENT])


def _print_rows(title: str, table: pd.DataFrame) -> None:
    if table.empty:
        return
    formats = dict.fromkeys(table.columns[3:5], "{:.8g}") | {"gain": "{:.2g}", "gain_percent": "{:.2f}"}
    formats |= dict.fromkeys(["rmse_without", "rmse_with"], "{:#.4g}")
    shown = table.drop(columns=["sensor"] if any(table["name"]) else ["sensor", "name"])
    text = shown.to_string(index=False, formatters={name: form.format for name, form in formats.items()})
    for line in ["", title, *text.splitlines()]:
        print(printable(line))


def _write(
    study: Study, new: pd.DataFrame, present: pd.DataFrame, outputs: list[Path], inputs: list[Path], overwrite: bool
) -> None:
    from ffbench.workflows.place.figure import placement_figure

    table = pd.concat([rows for rows in (new, present) if len(rows)], ignore_index=True)
    for name in ("rmse_without", "rmse_with", "gain", "gain_percent"):
        table[name] = table[name].map("{:.6g}".format).astype(float)
    with writing(outputs, inputs, overwrite) as (scratch, picture):
        write_table(scratch, table, None, ".")
        placement_figure(study, new, present).savefig(picture, dpi=110)
