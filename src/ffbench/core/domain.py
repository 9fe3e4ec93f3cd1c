"""The space and time that a record covers."""

import math
from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from ffbench.core.errors import require
from ffbench.core.hardware import constant


@dataclass(frozen=True)
class Domain:
    """A rectangle in planar units, and a regular time axis.

    Models count time in steps from the first reading, which float32 holds exactly for any record that fits in memory.

    Attributes:
        origin: The lower corner (x, y).
        size: The side lengths. On a periodic domain these are the periods.
        steps: The number of time steps.
        time_step: The length of a step in the dataset's unit of time (hours, for station data).
        periodic: Whether both spatial axes wrap.
        day: Steps per day, or 0 where there is no daily cycle.
        start: The time of the first step in hours since 1970, or None if the record has no dates.
    """

    origin: tuple[float, float]
    size: tuple[float, float]
    steps: int
    time_step: float = 1.0
    periodic: bool = False
    day: float = 0.0
    start: float | None = field(default=None, compare=False)

    @classmethod
    def around(
        cls, positions: NDArray, steps: int, time_step: float = 1.0, day: float = 0.0, start: float | None = None
    ) -> Domain:
        """The open square that holds ``positions`` (sensors, 2) with a 5% margin."""
        low, high = positions.min(0), positions.max(0)
        side = 1.1 * float((high - low).max()) or 1.0
        x, y = ((low + high - side) / 2).tolist()
        return cls((x, y), (side, side), steps, time_step, day=day, start=start)

    def offset(self, to: Tensor, start: Tensor) -> Tensor:
        """``to - start`` for positions (..., 2), the short way round on a periodic domain."""
        difference = to - start
        if not self.periodic:
            return difference
        size = constant(tuple(self.size), difference.dtype, difference.device)
        return difference - size * torch.round(difference.detach() / size)

    def distances(self, rows: Tensor, columns: Tensor) -> Tensor:
        """The distances (N, M) between positions (N, 2) and positions (M, 2)."""
        return torch.hypot(*self.offset(columns[None], rows[:, None]).unbind(-1))

    def inverse_distance(self, rows: Tensor, columns: Tensor, power: float) -> Tensor:
        """Unnormalised weights (N, M) in (0, 1]. A column at a row's own position outweighs all others."""
        near = 1e-6 * max(self.size)
        return (near / self.distances(rows, columns).clamp(min=near)) ** power

    def time_of_day(self, steps: Tensor) -> Tensor:
        """As an angle that is zero at the first step, and everywhere if there is no daily cycle."""
        return steps % self.day / self.day * (2 * math.pi) if self.day else steps * 0.0

    def hours(self, steps: Tensor) -> Tensor:
        """The times of ``steps`` in hours since 1970, in float64. Without dates, they count from the first step."""
        return (self.start or 0.0) + steps.double() * self.time_step

    def to_unit(self, points: Tensor) -> Tensor:
        """Map positions (..., 2) or coordinates (..., 3) into the unit box."""
        origin, extent = self._box(points)
        return (points - origin) / extent

    def from_unit(self, points: Tensor) -> Tensor:
        """The inverse of :meth:`to_unit`."""
        origin, extent = self._box(points)
        return origin + points * extent

    def _box(self, points: Tensor) -> Tensor:
        box = (*self.origin, 0), (*self.size, max(self.steps - 1, 1))
        return constant(box, points.dtype, points.device)[:, : points.shape[-1]]


@dataclass(frozen=True)
class Plane:
    """Planar positions about a centre: metres of an azimuthal equidistant projection, if the input is in degrees."""

    centre: tuple[float, float]
    degrees: bool

    @classmethod
    def about(cls, coordinates: NDArray, degrees: bool) -> Plane:
        """The plane about the middle of ``coordinates`` (N, 2)."""
        x, y = coordinates.T
        middle = np.angle(np.exp(1j * np.radians(x)).mean(), deg=True) if degrees else x.mean()  # even across 180°
        return cls((float(middle), float(y.mean())), degrees)

    def unwrapped(self, coordinates: NDArray) -> NDArray:
        """With longitudes that run on across the 180th meridian."""
        return turned_towards(coordinates, self.centre[0]) if self.degrees else coordinates

    @property
    def aspect(self) -> float:
        """The length on the ground of a unit of y, over that of a unit of x."""
        return 1 / max(math.cos(math.radians(self.centre[1])), 0.05) if self.degrees else 1

    def positions(self, coordinates: NDArray) -> NDArray:
        if not self.degrees:
            return coordinates - self.centre
        from pyproj import Proj

        require(
            (np.abs(coordinates) <= (360, 90)).all(),
            "Some coordinates are missing or are not degrees; check that longitude and latitude are not swapped.",
        )
        project = Proj(proj="aeqd", lon_0=self.centre[0], lat_0=self.centre[1], ellps="WGS84")
        return np.stack(project(*coordinates.T), axis=-1)


def turned_towards(coordinates: NDArray, longitude: float) -> NDArray:
    """(N, 2) in degrees, with each longitude moved by whole turns to within half a turn of ``longitude``."""
    return coordinates - np.round((coordinates[:, :1] - longitude) / 360) * np.array([360, 0])


def metres_from_degrees(longitude: ArrayLike, latitude: ArrayLike) -> NDArray:
    """Project positions to metres east and north (N, 2) of their centre."""
    coordinates = np.stack([np.asarray(longitude, float), np.asarray(latitude, float)], -1)
    return Plane.about(coordinates, True).positions(coordinates)
