"""From the options of ``map`` to its places, masks and covariates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pyproj import CRS

from ffbench.core.errors import require, require_at_least
from ffbench.io.maps.areas import Area, Polygons
from ffbench.io.maps.crs import DEGREES, System, parse_crs
from ffbench.io.maps.places import Places, box_around, box_of, shown_in
from ffbench.io.reading.sites import Sites
from ffbench.io.reading.stations import Stations
from ffbench.workflows.mapping.covariates import Covariates
from ffbench.workflows.mapping.estimator import Ground

RESOLUTION = 50
MOST_SHOWN = 100
MARGIN = 0.05


@dataclass(eq=False)
class Layout:
    """Where a map is made. The fields are the arguments of :func:`ffbench.map_field`, which are checked at once."""

    resolution: int
    cell: float | None
    bounds: Sequence[float] | None
    crs: System | None
    stations_crs: System | None
    mask: Polygons | None
    max_distance: float | None
    rasters: dict[str, Path]
    covariates: Sequence[str] | None

    def __post_init__(self) -> None:
        require_at_least(2, resolution=self.resolution)
        require(self.cell is None or 0 < self.cell < math.inf, "--cell must be a positive length.")
        require(self.max_distance is None or self.max_distance > 0, "--max-distance must be positive, or inf.")
        self._systems = parse_crs(self.stations_crs, "--stations-crs"), parse_crs(self.crs, "--crs")

    def systems(self, stations: Stations) -> tuple[CRS | None, CRS | None]:
        """That of the stations, and that of the output."""
        own, output = self._systems
        if own is None and stations.degrees:
            own = CRS(DEGREES)
        elif own is None and output is not None:
            require(output.is_projected, "Name the system of the stations' x and y with --stations-crs.")
            stations.notes.append(f"The stations' x and y are taken to be in {output.name}; see --stations-crs.")
            own = output
        require(
            own is None or own.is_geographic == stations.degrees,
            "Longitude and latitude need a --stations-crs in degrees, and x and y a projected one; "
            "choose another, or rename the columns.",
        )
        return own, output or own

    def arrange(self, stations: Stations, points: Sites | None) -> tuple[Places, Places, Ground]:
        """The places to write, the grid to draw, and what lies under both."""
        own, crs = self.systems(stations)
        area = None if self.mask is None else Area.read(self.mask, crs)
        if self.bounds is not None:
            box = box_of(self.bounds, crs, own)
        elif area:
            box = np.reshape(area.bounds, (2, 2))
        else:
            box = box_around(shown_in(stations.coordinates[stations.located], own, crs), crs, MARGIN)
        places = shown = Places.grid(box, crs, self.resolution, self.cell)
        if max(places.shape) > MOST_SHOWN:
            shown = Places.grid(places.box, crs, MOST_SHOWN)
        if points:
            same_kind = points.degrees == stations.degrees
            require(same_kind or own, "Give the points and the stations both in degrees, or both in x and y.")
            theirs = own if same_kind else CRS(DEGREES) if points.degrees else crs
            require(points.degrees or not theirs or theirs.is_projected, "Name the system of the points with --crs.")
            x, y = shown_in(points.coordinates, theirs, crs).T
            places = Places((x, y), crs, points.names(), points.static)
        covariates = Covariates.choose(stations, self.rasters, places.static, self.covariates, own)
        reach = None if self.max_distance is None else self.max_distance * distance_unit(stations)[0]
        return places, shown, Ground(stations.plane, own, covariates, area, reach)


def distance_unit(stations: Stations) -> tuple[float, str]:
    """The length of the unit in which users give distances, as positions count it, and what follows a number."""
    return (1000.0, " km") if stations.degrees else (1.0, "")
