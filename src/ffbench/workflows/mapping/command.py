"""``ffbench map``: from station files to a grid, or to series at listed points, with a picture and a page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.core.files import require_free, writing
from ffbench.io.maps.areas import Polygons
from ffbench.io.maps.content import Content
from ffbench.io.maps.crs import System
from ffbench.io.maps.geotiff import MOST_BANDS, write_geotiff
from ffbench.io.maps.netcdf import write_netcdf
from ffbench.io.maps.places import Places
from ffbench.io.maps.table import write_csv
from ffbench.io.reading.axis import Step
from ffbench.io.reading.containers import Readings, input_paths
from ffbench.io.reading.files import beside
from ffbench.io.reading.names import listing
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.period import steps_between
from ffbench.io.reading.reader import read_stations
from ffbench.io.reading.sheets import NETCDF
from ffbench.io.reading.sites import Sites, Table
from ffbench.io.reading.stations import Stations
from ffbench.models import Model
from ffbench.report.console import print_errors, print_summary
from ffbench.workflows.mapping.covariates import Rasters, raster_paths
from ffbench.workflows.mapping.estimator import Estimator
from ffbench.workflows.mapping.exceedance import limits_of
from ffbench.workflows.mapping.fitting import DEFAULT_MODEL
from ffbench.workflows.mapping.layout import RESOLUTION, Layout
from ffbench.workflows.mapping.notes import add_notes
from ffbench.workflows.mapping.periods import averaged
from ffbench.workflows.mapping.variables import fit_variable, reporting, without_fills
from ffbench.workflows.mapping.view import view_of
from ffbench.workflows.shared.limits import Limits
from ffbench.workflows.shared.models import new_model, on_device
from ffbench.workflows.shared.screening import screened

MOST_GIGABYTES = 100
LEAST_STATIONS = 3
GEOTIFF = (".tif", ".tiff")


@dataclass(eq=False)
class Map:
    """What :func:`map_field` wrote and measured.

    Attributes:
        path: The map's file.
        picture: The picture beside it.
        errors: The errors at stations left out, of the model (``used``) and of the controls.
        page: The HTML page beside it.
    """

    path: Path
    picture: Path
    errors: pd.DataFrame
    page: Path


def map_field(
    readings: Readings,
    sensors: Table | None = None,
    out: str | Path = "field.nc",
    *,
    resolution: int = RESOLUTION,
    cell: float | None = None,
    bounds: Sequence[float] | None = None,
    points: Table | None = None,
    crs: System | None = None,
    stations_crs: System | None = None,
    raster: Rasters | None = None,
    covariates: Sequence[str] | None = None,
    mask: Polygons | None = None,
    max_distance: float | None = None,
    exceed: Limits | None = None,
    start: str | None = None,
    end: str | None = None,
    every: str | None = None,
    model: str | Model | None = None,
    device: str = "auto",
    overwrite: bool = False,
    quiet: bool = False,
    **options: Any,
) -> Map:
    """Estimate the field between the stations, and measure its error at stations that are left out.

    Args:
        readings: Files, folders of them, a DataFrame or an xarray Dataset.
        sensors: A table of the stations' coordinates, if the readings do not have them.
        out: A NetCDF file; for a grid also a GeoTIFF, and for ``points`` also a CSV file. The picture and the page go
            beside it.
        resolution: The nodes along the grid's longer side.
        cell: The side of a cell in the output's units, in place of ``resolution``.
        bounds: West, south, east and north; by default those of ``mask``, or the stations' own with a margin.
        points: A table of places to estimate, in place of a grid.
        crs: The output's coordinate system, such as EPSG:32633; by default the stations'.
        stations_crs: That of the stations and points; by default WGS 84 for degrees, and ``crs`` for x and y.
        raster: Files of covariates, by name. A file alone is the elevation.
        covariates: The only covariates to use; by default all that are known at the places.
        mask: A file of polygons, or a shapely geometry in the output's system, beyond which the grid is empty.
        max_distance: The grid is empty further than this from every station: in km, or in the units of x and y.
        exceed: Limits by variable, for the probability of exceeding each.
        start: The first time to write.
        end: The last. A date alone takes in the whole of that day.
        every: Map means over this length of time, such as 1D or 1month.
        model: A shipped model's name, a model file or an unfitted model; by default gp.
        device: Where networks train: auto, cpu, cuda or cuda:N.
        overwrite: Whether existing outputs may be replaced.
        quiet: Print nothing.
        options: Those of :class:`ffbench.io.reading.options.ReadOptions`.
    """
    from ffbench.report.map_figure import map_figure
    from ffbench.report.map_page import map_page

    out, reading, rasters = Path(out), ReadOptions(**options), raster_paths(raster)
    write = _writer(out, points is not None)
    covariates = [covariates] if isinstance(covariates, str) else covariates
    layout = Layout(resolution, cell, bounds, crs, stations_crs, mask, max_distance, rasters, covariates)
    pattern = new_model(model or DEFAULT_MODEL)
    training = on_device(device)
    outputs = [out, beside(out, ".png"), beside(out, ".map.html")]
    inputs = input_paths(readings, sensors, points, mask, *rasters.values())
    require_free(outputs, inputs, overwrite)

    stations = read_stations(readings, sensors, reading)
    originals = ", or the original files if their title rows have coordinates" if stations.rows.earlier else ""
    require(
        stations.located.sum() >= LEAST_STATIONS,
        f"A map needs {LEAST_STATIONS} stations with coordinates, not {stations.located.sum()}; "
        f"pass --sensors{originals}.",
    )
    sites = None if points is None else Sites.read(points, replace(reading, coordinates=()))
    places, shown, ground = layout.arrange(stations, sites)
    limits = limits_of(exceed, stations.variables)
    values, fills = without_fills(stations, screened(stations).values)
    times, step = stations.axis.times, stations.axis.step
    if every is not None:
        step = Step.parse(every, "--every")
        fills = None if fills is None else averaged(stations, np.where(np.isnan(values), fills, values), step)[1]
        times, values = averaged(stations, values, step)
    steps = steps_between(stations, times, start, end)
    mapped = _mappable(stations, values)
    layers = 3 * len(mapped) + sum(map(len, limits.values()))
    facts = stations.summary() | {"Map": _size(places, len(steps), layers, write is write_geotiff)}
    facts |= {"Using": listing(ground.covariates.at_stations)} if ground.covariates.at_stations else {}
    told = len(stations.notes)
    if not quiet:
        print_summary(facts, stations.notes)

    estimators = []
    with training:
        for index in mapped:
            static = ground.covariates.at_stations
            fitted = fit_variable(stations, index, values, fills, (times[0], step), static, pattern, quiet)
            estimators.append(Estimator(fitted, ground, stations.units[index], limits.get(fitted.variable.name, [])))
    errors = pd.concat([each.fitted.errors for each in estimators], ignore_index=True)
    add_notes(stations, estimators, places if places.names else shown, steps)
    if not quiet:
        print_errors("Error at stations left out", errors, stations.notes[told:])

    content = Content([each.quantity() for each in estimators], places, steps, times[steps], stations.in_utc)
    with writing(outputs, inputs, overwrite) as (scratch, picture, page):
        write(scratch, content)
        members = [reporting(stations, index, values) for index in mapped]
        view = view_of(stations, content, shown, estimators, members, step)
        map_figure(view).savefig(picture, dpi=110)
        page.write_text(map_page(out.name, view, facts, stations.notes), encoding="utf-8")
    if not quiet:
        print(f"Wrote {', '.join(map(str, outputs))}")
    return Map(outputs[0], outputs[1], errors, outputs[2])


def _writer(out: Path, has_points: bool) -> Callable[[Path, Content], None]:
    writers = dict.fromkeys(NETCDF, write_netcdf)
    writers |= {".csv": write_csv} if has_points else dict.fromkeys(GEOTIFF, write_geotiff)
    require(out.suffix.lower() in writers, f"-o {out} must end in .nc or .tif, or with --points in .nc or .csv.")
    return writers[out.suffix.lower()]


def _mappable(stations: Stations, values: NDArray) -> list[int]:
    """The variables that enough stations report."""
    counts = [reporting(stations, index, values).sum() for index in range(len(stations.variables))]
    sparse = [
        variable.name for variable, count in zip(stations.variables, counts, strict=True) if count < LEAST_STATIONS
    ]
    require(
        len(sparse) < len(counts),
        f"No variable has readings at {LEAST_STATIONS} stations with coordinates; add stations.",
    )
    if sparse:
        stations.notes.append(f"Not mapped, for having fewer than {LEAST_STATIONS} stations: {listing(sparse)}.")
    return [index for index, count in enumerate(counts) if count >= LEAST_STATIONS]


def _size(places: Places, steps: int, layers: int, in_bands: bool) -> str:
    """The map's size in words. One that is too large is refused."""
    gigabytes = 4e-9 * len(places) * steps * layers
    cure = "pass --every, --start and --end, or fewer --variables."
    require(
        gigabytes <= MOST_GIGABYTES,
        f"The map would take {gigabytes:,.0f} GB, over the limit of {MOST_GIGABYTES}; lower --resolution, or {cure}",
    )
    require(
        not in_bands or steps * layers <= MOST_BANDS,
        f"The map has {steps * layers:,} bands, over a GeoTIFF's limit of {MOST_BANDS:,}; write NetCDF, or {cure}",
    )
    system = f", in {places.crs.name}" if places.crs else ""
    return f"{len(places):,} places × {steps:,} steps, up to {gigabytes * 1000:,.1f} MB{system}"
