"""The places of a map, and writing it block by block so that memory does not grow with its size."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench import __version__
from ffbench.core.domain import Plane
from ffbench.core.errors import require
from ffbench.core.formulas import as_text
from ffbench.io.reading.sites import Sites
from ffbench.io.reading.stations import Stations
from ffbench.workflows.mapping.field import Field

PLACES_AT_ONCE = 4096
VALUES_AT_ONCE = 2**20
ENDINGS = ("", "_low", "_high")


@dataclass(eq=False)
class Places:
    """A grid with the ``axes`` x and y, or with ``names`` a list of points whose coordinates those are."""

    plane: Plane
    axes: tuple[NDArray, NDArray]
    names: list[str] | None = None

    @classmethod
    def grid(cls, stations: Stations, resolution: int, bounds: Sequence[float] | None) -> Places:
        plane = stations.plane
        own = plane.unwrapped(stations.coordinates[stations.located])
        squeeze = np.array([math.cos(math.radians(plane.centre[1])) if plane.degrees else 1, 1])
        margin = 0.05 * ((np.ptp(own, axis=0) * squeeze).max() or 1e-3) / squeeze
        low, high = own.min(0) - margin, own.max(0) + margin
        if bounds is not None:
            require(len(bounds) == 4, "--bounds takes west, south, east and north.")
            low, high = np.array(bounds, float).reshape(2, 2)
            high[0] += 360 * (plane.degrees and low[0] > 0 > high[0])  # across the 180th meridian
            require((low < high).all() and np.isfinite(bounds).all(), "--bounds must be west, south, east and north.")
        if plane.degrees:
            low[1], high[1] = max(low[1], -90), min(high[1], 90)
        sides = (high - low) * squeeze
        counts = np.maximum((resolution * sides / sides.max()).round().astype(int), 2)
        require(counts.max() <= 100_000, "--resolution is over the limit of 100,000; lower it.")
        return cls(plane, (np.linspace(low[0], high[0], counts[0]), np.linspace(low[1], high[1], counts[1])))

    @classmethod
    def listed(cls, stations: Stations, points: Sites) -> Places:
        require(
            points.degrees == stations.degrees, "Give the points and the stations both in degrees, or both in x and y."
        )
        return cls(stations.plane, (points.coordinates[:, 0], points.coordinates[:, 1]), points.names())

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.names),) if self.names else (len(self.axes[1]), len(self.axes[0]))

    @property
    def labels(self) -> tuple[str, str]:
        return ("longitude", "latitude") if self.plane.degrees else ("x", "y")

    def __len__(self) -> int:
        return math.prod(self.shape)

    def coordinates(self, *tile: slice) -> NDArray:
        x, y = self.axes
        if self.names:
            return np.stack([x[tile], y[tile]], 1)
        return np.stack(np.meshgrid(x[tile[1]], y[tile[0]]), -1).reshape(-1, 2)

    def tiles(self, size: int) -> Iterator[tuple[slice, ...]]:
        sides = self.tile_shape(size)
        for corner in np.ndindex(*(math.ceil(length / side) for length, side in zip(self.shape, sides, strict=True))):
            yield tuple(
                slice(at * side, min((at + 1) * side, end))
                for at, side, end in zip(corner, sides, self.shape, strict=True)
            )

    def tile_shape(self, size: int) -> list[int]:
        return [min(length, size if self.names else math.isqrt(size)) for length in self.shape]

    def overview(self, field: Field, steps: slice) -> NDArray:
        """(2, y, x): the mean estimate, and the mean width of its interval, over up to 400 of the steps."""
        variable, count = field.spread.variable, steps.stop - steps.start
        sampled = steps.start + np.sort(np.random.default_rng(0).permutation(count)[:400])
        estimate, low, high = field.estimate(
            field.at(self.plane.positions(self.coordinates(slice(None), slice(None)))), sampled
        )
        known = ~np.isnan(estimate[0])
        if not known.any():
            return np.full((2, *self.shape), np.nan)
        width = (high - low) % variable.turn if variable.turn else high - low
        mean = variable.decode(variable.encode(estimate[:, known]).mean(1))
        return np.stack([mean, width[:, known].mean(1)]).reshape(2, *self.shape)


def _spans(steps: slice, length: int) -> Iterator[slice]:
    return (slice(first, min(first + length, steps.stop)) for first in range(steps.start, steps.stop, length))


def write_netcdf(
    path: Path, stations: Stations, fields: list[Field], places: Places, times: NDArray, steps: slice
) -> None:
    dimensions = ("point",) if places.names else places.labels[::-1]
    tile = places.tile_shape(PLACES_AT_ONCE)
    span = min(VALUES_AT_ONCE // math.prod(tile), len(times[steps]))
    with netCDF4.Dataset(path, "w") as file:
        file.setncatts(
            {"Conventions": "CF-1.8", "source": f"ffbench {__version__}", "title": "Estimates between stations"}
        )
        for name, length in zip(("time", *dimensions), (len(times[steps]), *places.shape), strict=True):
            file.createDimension(name, length)
        clock, first = file.createVariable("time", "f8", ("time",)), times[steps][0].astype("datetime64[s]")
        clock.setncatts({"standard_name": "time", "axis": "T", "calendar": "proleptic_gregorian"})
        clock.units, clock[:] = f"seconds since {pd.Timestamp(first)}", (times[steps] - first) / np.timedelta64(1, "s")
        clock.comment = "UTC" if stations.in_utc else "The time of the input's own clock"
        for name, values, way in zip(places.labels, places.axes, ("east", "north"), strict=True):
            axis = file.createVariable(name, "f8", dimensions if places.names else (name,))
            axis[:], axis.standard_name = values, name if places.plane.degrees else f"projection_{name}_coordinate"
            axis.setncatts({"units": f"degrees_{way}"} if places.plane.degrees else {})
        if places.names:
            file.featureType, names = "timeSeries", file.createVariable("point", str, dimensions)
            names[:], names.cf_role = np.array(places.names, object), "timeseries_id"

        for field in fields:
            arrays = []
            for name, attributes in _described(field, stations, list(file.variables)).items():
                shape = ("time", *dimensions)
                array = file.createVariable(
                    name,
                    "f4",
                    shape,
                    "zlib",
                    complevel=1,
                    chunksizes=(span, *tile),
                    fill_value=np.nan,
                )
                array.set_var_chunk_cache(size=4 * VALUES_AT_ONCE)
                array.setncatts(attributes | ({"coordinates": " ".join(places.labels)} if places.names else {}))
                arrays.append(array)
            for where in places.tiles(PLACES_AT_ONCE):
                weights = field.at(places.plane.positions(places.coordinates(*where)))
                for when in _spans(steps, span):
                    block = slice(when.start - steps.start, when.stop - steps.start), *where
                    for array, values in zip(arrays, field.estimate(weights, when), strict=True):
                        array[block] = values.T.reshape([part.stop - part.start for part in block])


def _described(field: Field, stations: Stations, taken: list[str]) -> dict[str, dict[str, object]]:
    """The names and attributes of a variable's three arrays."""
    title, series = field.spread.variable.name, stations.rows.series
    bare, unit = re.fullmatch(r"(.*?)(?:\s*[(\[](.*)[)\]])?", title, re.DOTALL).groups()  # type: ignore[union-attr]
    name = re.sub(r"[^\w.]+", "_", bare).strip("_.") or "value"
    while any(name + ending in taken for ending in ENDINGS):
        name += "_"
    unit = series.dataset[title].attrs.get("units") if series else unit
    units = {"units": unit} if unit else {}
    own = {"long_name": title, "method": field.method, "ancillary_variables": f"{name}_low {name}_high"}
    for row in field.errors[field.errors["used"].astype(bool)].itertuples():
        own |= {f"leave_stations_out_{metric}": getattr(row, metric) for metric in ("rmse", "mae", "coverage")}
    ends = [{"long_name": f"{end} end of the 90% interval of {title}"} for end in ("lower", "upper")]
    return {name + ending: attributes | units for ending, attributes in zip(ENDINGS, [own, *ends], strict=True)}


def write_csv(
    path: Path, stations: Stations, fields: list[Field], places: Places, times: NDArray, steps: slice
) -> None:
    assert places.names
    stamps = pd.DatetimeIndex(times[steps], tz="UTC" if stations.in_utc else None).astype(str).to_numpy()
    with path.open("w", encoding="utf-8", newline="") as file:
        for (where,) in places.tiles(max(min(VALUES_AT_ONCE // len(stamps) // len(fields), PLACES_AT_ONCE), 1)):
            coordinates = places.coordinates(where)
            columns = {"point": np.repeat([as_text(name) for name in places.names[where]], len(stamps))}
            columns |= dict(zip(places.labels, coordinates.repeat(len(stamps), 0).T, strict=True))
            columns["time"] = np.tile(stamps, len(coordinates))
            for field in fields:
                estimates = field.estimate(field.at(places.plane.positions(coordinates)), steps)
                for ending, values in zip(ENDINGS, estimates, strict=True):
                    columns[as_text(field.spread.variable.name + ending)] = values.ravel()
            pd.DataFrame(columns).to_csv(file, header=where.start == 0, index=False, lineterminator="\n")
