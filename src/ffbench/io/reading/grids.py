"""Dense fields from CF NetCDF files."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require

MOST_VALUES = 250_000_000
DEGREE = 111_195
"""In metres, along a meridian."""
AXES = {
    "T": {"t", "time", "valid_time"},
    "X": {"x", "lon", "longitude", "degrees_east", "degree_east", "projection_x_coordinate", "easting"},
    "Y": {"y", "lat", "latitude", "degrees_north", "degree_north", "projection_y_coordinate", "northing"},
}
"""The words that mark an axis, as its name, ``axis``, ``standard_name`` or ``units``."""


@dataclass(eq=False)
class Grid:
    """Fields on rising axes.

    Attributes:
        values: (T, X, Y, C), NaN where there is none.
        times: (T,), dates or plain numbers.
        degrees: Whether ``x`` and ``y`` are longitude and latitude.
    """

    values: NDArray
    times: NDArray
    x: NDArray
    y: NDArray
    degrees: bool
    variables: list[str]
    units: list[str]

    @property
    def step(self) -> float:
        """The mean step: in hours between dates, and otherwise in the file's own unit."""
        span = self.times[-1] - self.times[0]
        length = span / np.timedelta64(1, "h") if isinstance(span, np.timedelta64) else span
        return float(length) / (len(self.times) - 1)

    def planar(self, x: NDArray, y: NDArray) -> tuple[NDArray, NDArray]:
        """Relative to the grid's centre. Degrees become metres of an equirectangular projection, which keeps a grid."""
        x, y = x - (self.x[0] + self.x[-1]) / 2, y - (middle := (self.y[0] + self.y[-1]) / 2)
        if not self.degrees:
            return x, y
        return ((x + 180) % 360 - 180) * DEGREE * math.cos(math.radians(middle)), y * DEGREE

    def planar_axes(self) -> tuple[NDArray, NDArray]:
        return self.planar(self.x, self.y)


def gridded_variables(file: Any) -> dict[str, dict[str, str]]:
    """For each variable of an open file that lies on time, x and y alone, the dimension that is each of those."""
    axes = {name: _axis(file[name]) for name in file.dimensions if name in file.variables}
    found = {}
    for name, variable in file.variables.items():
        long = [each for each, size in zip(variable.dimensions, variable.shape, strict=True) if size != 1]
        own = {axes.get(each, ""): each for each in long}
        if len(long) == 3 and set(own) == set(AXES) and np.issubdtype(variable.dtype, np.number):
            found[name] = own
    return found


def _words(coordinate: Any) -> set[str]:
    marks = (getattr(coordinate, key, "") for key in ("name", "axis", "standard_name", "units"))
    return {str(mark).lower() for mark in marks}


def _axis(coordinate: Any) -> str:
    if " since " in str(getattr(coordinate, "units", "")):
        return "T"
    return next((axis for axis, words in AXES.items() if words & _words(coordinate)), "")


def open_netcdf(path: Path) -> Any:
    import netCDF4

    require(path.is_file(), f"There is no file {path}.")
    try:
        return netCDF4.Dataset(path.resolve())
    except OSError as error:
        raise FFBenchError(f"{path} is not a NetCDF file, or is damaged ({error.strerror}).") from error


def read_grid(path: Path, variables: Sequence[str] | None = None) -> Grid:
    """Packed values are unpacked. Fill values, and those outside a stated valid range, become NaN."""
    with open_netcdf(path) as file:
        found = gridded_variables(file)
        require(found, f"{path} has no variable on axes of time, x and y alone; cut out one level, or regrid it.")
        names = list(dict.fromkeys(variables or found))
        for name in names:
            require(name in found, f"{path} has no gridded variable '{name}'; choose from {', '.join(found)}.")
            require(found[name] == found[names[0]], f"{name} and {names[0]} lie on different grids; name one of them.")
        size = sum(file[name].size for name in names)
        require(
            size <= MOST_VALUES, f"{path} has {size:,} values, over the limit of {MOST_VALUES:,}; coarsen or cut it."
        )
        dimensions = [found[names[0]][axis] for axis in AXES]
        times, (x, y) = _times(file[dimensions[0]], path), (_numbers(file[each], float) for each in dimensions[1:])
        degrees = any(word.startswith(("lon", "degree")) for word in _words(file[dimensions[1]]))
        values = np.stack([_arranged(file[name], dimensions) for name in names], -1)
        units = [str(getattr(file[name], "units", "")) for name in names]

    axes = [times, np.unwrap(x, period=360) if degrees else x, y]
    for index, (axis, name) in enumerate(zip(axes, dimensions, strict=True)):
        if axis[0] > axis[-1]:
            axes[index], values = axis[::-1], np.flip(values, index)
        require(
            (axes[index][1:] > axes[index][:-1]).all(), f"In {path}, {name} has gaps, repeats or disorder; sort it."
        )
    steps = np.diff(axes[0]).astype(float)
    require(
        steps.max() < 1.15 * steps.min(), f"The times of {path} are uneven; add the absent steps as missing values."
    )
    if degrees and axes[1][-1] - axes[1][0] > 360 - 1e-6:  # the first meridian stands twice
        axes[1], values = axes[1][:-1], values[:, :-1]
    for name, own in zip(names, np.moveaxis(values, -1, 0), strict=True):
        require(np.isfinite(own).any(), f"{name} has no values in {path}; name the other variables.")
    return Grid(np.ascontiguousarray(values), axes[0], axes[1], axes[2], degrees, names, units)


def _numbers(variable: Any, dtype: type) -> NDArray:
    values = np.ma.filled(variable[:].astype(dtype), np.nan)
    values[np.isinf(values)] = np.nan
    return values


def _arranged(variable: Any, dimensions: list[str]) -> NDArray:
    """(T, X, Y)."""
    own = [each for each in variable.dimensions if each in dimensions]
    return _numbers(variable, np.float32).squeeze().transpose([own.index(each) for each in dimensions])


def _times(coordinate: Any, path: Path) -> NDArray:
    """Dates, where the file has them. The year of a model's calendar is stretched to a real one, so seasons stay."""
    import netCDF4

    numbers, units = _numbers(coordinate, float), str(getattr(coordinate, "units", ""))
    require(np.isfinite(numbers).all(), f"A time of {path} is missing; remove that step.")
    if " since " not in units:
        return numbers
    calendar = "360_day" if units.startswith("month") else str(getattr(coordinate, "calendar", "standard")).lower()
    try:
        dates: Any = netCDF4.num2date(numbers, units, calendar)
    except (ValueError, OverflowError) as error:
        raise FFBenchError(f"The times of {path} cannot be read ({error}); give them CF units.") from error
    seconds = np.array([(date - dates[0]).total_seconds() for date in dates])
    year = {"360_day": 360, "noleap": 365, "365_day": 365, "all_leap": 366, "366_day": 366}.get(calendar, 365.2425)
    first = dates[0]
    into_month = ((first.day - 1) * 24 + first.hour) * 3600 + first.minute * 60 + first.second
    month = np.datetime64((first.year - 1970) * 12 + first.month - 1, "M")
    return month + np.rint((into_month + seconds * 365.2425 / year) * 1000).astype("timedelta64[ms]")
