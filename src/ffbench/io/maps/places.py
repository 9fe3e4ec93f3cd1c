"""The places of a map: a grid, or listed points."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS

from ffbench.core.domain import Plane, turned_towards
from ffbench.core.errors import require
from ffbench.io.maps.crs import converted

type Tile = tuple[slice, ...]
MOST_NODES = 100_000


@dataclass(eq=False)
class Places:
    """A grid with the ``axes`` x and y, or with ``names`` a list of points whose coordinates those are.

    Attributes:
        crs: That of the axes, if it is known.
        static: The points' covariates (N,) by name.
    """

    axes: tuple[NDArray, NDArray]
    crs: CRS | None
    names: list[str] | None = None
    static: dict[str, NDArray] = field(default_factory=dict)

    @classmethod
    def grid(cls, box: NDArray, crs: CRS | None, resolution: int, cell: float | None = None) -> Places:
        """Over ``box`` (2, 2): ``resolution`` nodes along its longer side, or the square cells that cover it."""
        low, high = box
        if cell is None:
            sides = (high - low) * squeeze(box, crs)
            counts = np.maximum((resolution * sides / sides.max()).round(), 2)
        else:  # the cells' edges lie at whole multiples of their size
            first = np.floor((low / cell).round(6))
            counts = np.maximum(np.ceil((high / cell).round(6)) - first, 2)
            low, high = (first + 0.5) * cell, (first + counts - 0.5) * cell
        require(
            counts.max() <= MOST_NODES,
            f"A side of the grid is over the limit of {MOST_NODES:,} nodes; lower --resolution, or raise --cell.",
        )
        x, y = (np.linspace(first, last, int(count)) for first, last, count in zip(low, high, counts, strict=True))
        return cls((x, y), crs)

    @property
    def degrees(self) -> bool:
        return bool(self.crs and self.crs.is_geographic)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.names),) if self.names else (len(self.axes[1]), len(self.axes[0]))

    @property
    def labels(self) -> tuple[str, str]:
        return ("longitude", "latitude") if self.degrees else ("x", "y")

    @property
    def whole(self) -> Tile:
        return tuple(slice(0, length) for length in self.shape)

    @property
    def box(self) -> NDArray:
        """(2, 2): the least x and y, then the greatest."""
        return np.array([[end(axis) for axis in self.axes] for end in (np.min, np.max)])

    @property
    def aspect(self) -> float:
        """The length on the ground of a unit of y, over that of a unit of x."""
        return 1 / squeeze(self.box, self.crs)[0]

    def __len__(self) -> int:
        return math.prod(self.shape)

    def coordinates(self, tile: Tile) -> NDArray:
        """(N, 2), row by row."""
        x, y = self.axes
        if self.names:
            return np.stack([x[tile], y[tile]], 1)
        return np.stack(np.meshgrid(x[tile[1]], y[tile[0]]), -1).reshape(-1, 2)

    def tile_shape(self, size: int) -> list[int]:
        return [min(length, size if self.names else math.isqrt(size)) for length in self.shape]

    def tiles(self, size: int) -> Iterator[Tile]:
        sides = self.tile_shape(size)
        for corner in np.ndindex(*(math.ceil(length / side) for length, side in zip(self.shape, sides, strict=True))):
            yield tuple(
                slice(at * side, min((at + 1) * side, end))
                for at, side, end in zip(corner, sides, self.shape, strict=True)
            )

    def beside(self, coordinates: NDArray, crs: CRS | None) -> NDArray:
        """``coordinates`` (N, 2) in ``crs``, as these axes count them."""
        coordinates = converted(coordinates, crs, self.crs)
        return turned_towards(coordinates, self.box[:, 0].mean()) if self.degrees else coordinates

    def part(self, rows: slice) -> Places:
        """Some of the listed points."""
        assert self.names
        static = {name: values[rows] for name, values in self.static.items()}
        return replace(self, axes=(self.axes[0][rows], self.axes[1][rows]), names=self.names[rows], static=static)


def squeeze(box: NDArray, crs: CRS | None) -> NDArray:
    """(2,): the relative lengths on the ground of a unit of x and of y, in the middle of ``box``."""
    degrees = crs and crs.is_geographic
    return np.array([max(math.cos(math.radians(box[:, 1].mean())), 0.05) if degrees else 1, 1])


def box_around(coordinates: NDArray, crs: CRS | None, margin: float) -> NDArray:
    """(2, 2), the box that holds ``coordinates`` (N, 2), with a ``margin`` as a share of its longer side."""
    degrees = bool(crs and crs.is_geographic)
    coordinates = Plane.about(coordinates, degrees).unwrapped(coordinates)
    box = np.stack([coordinates.min(0), coordinates.max(0)])
    lengths = squeeze(box, crs)
    box = box + np.array([[-1], [1]]) * margin * (((box[1] - box[0]) * lengths).max() or 1e-3) / lengths
    return box.clip((-np.inf, -90), (np.inf, 90)) if degrees else box


def box_of(bounds: Sequence[float], crs: CRS | None, stations_crs: CRS | None) -> NDArray:
    """(2, 2) from --bounds, which are in ``crs``. For stations in degrees they may be degrees in any case."""
    require(len(bounds) == 4, "--bounds takes west, south, east and north.")
    box = np.array(bounds, float).reshape(2, 2)
    may_be_degrees = stations_crs and stations_crs.is_geographic and (np.abs(box) <= (360, 90)).all()
    own = stations_crs if may_be_degrees and not (crs and crs.is_geographic) else crs
    degrees = own and own.is_geographic
    west, east = box[:, 0]
    if degrees and west > 180 and west > east:  # across Greenwich, in longitudes up to 360
        box[0, 0] -= 360
    elif degrees and west > 0 > east:  # across the 180th meridian
        box[1, 0] += 360
    require((box[0] < box[1]).all() and np.isfinite(box).all(), "--bounds must be west, south, east and north.")
    if degrees:
        box[:, 1] = box[:, 1].clip(-90, 90)
    if own is crs:
        return box
    nodes = Places.grid(box, own, 21)
    return box_around(shown_in(nodes.coordinates(nodes.whole), own, crs), crs, 0)


def shown_in(coordinates: NDArray, source: CRS | None, target: CRS | None) -> NDArray:
    """:func:`converted`, for places that the map must show."""
    coordinates = converted(coordinates, source, target)
    require(np.isfinite(coordinates).all(), "--crs cannot show this part of the earth; choose another system.")
    return coordinates
