"""Polygons that mask a map."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import CRS

from ffbench.core.domain import turned_towards
from ffbench.core.errors import FFBenchError, require
from ffbench.io.maps.crs import System, converted, parse_crs

type Polygons = str | Path | shapely.Geometry


@dataclass(eq=False)
class Area:
    """The union of some polygons. ``degrees`` says whether their coordinates are longitude and latitude."""

    shape: shapely.Geometry
    degrees: bool

    @classmethod
    def read(cls, source: Polygons, crs: System | None) -> Area:
        """From any vector file that GDAL reads, converted to ``crs``. A geometry is taken to be in ``crs`` already."""
        target = parse_crs(crs, "--crs")
        is_shape = isinstance(source, shapely.Geometry)
        shapes, own = (np.array([source]), None) if is_shape else _geometries(Path(source))
        parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shapes)))
        polygons = parts[shapely.get_type_id(parts) == shapely.GeometryType.POLYGON]
        require(len(polygons), f"{'The mask' if is_shape else source} has no polygon; give a file of polygons.")
        shape = shapely.union_all(polygons)
        if own and target and own != target:
            # Straight sides bend in another system, so they get more corners first.
            shape = shapely.segmentize(shape, shape.envelope.length / 1000)
            shape = shapely.transform(shape, lambda corners: converted(corners, own, target))
            require(
                np.isfinite(shapely.get_coordinates(shape)).all(),
                f"{source} cannot be converted from {own.name}, which it declares; save it with its true system.",
            )
        shapely.prepare(shape)
        return cls(shape, bool(target and target.is_geographic))

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """West, south, east and north."""
        return self.shape.bounds

    def contains(self, coordinates: NDArray) -> NDArray:
        """(N,), for ``coordinates`` (N, 2). The outline counts as inside."""
        if self.degrees:
            coordinates = turned_towards(coordinates, (self.bounds[0] + self.bounds[2]) / 2)
        return shapely.intersects_xy(self.shape, coordinates)

    def rings(self) -> list[NDArray]:
        """The outlines, each (N, 2), without detail that a picture could not show."""
        simple = shapely.simplify(self.shape, self.shape.envelope.length / 4000)
        return [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(simple))]


def _geometries(path: Path) -> tuple[NDArray, CRS | None]:
    from pyogrio import errors, raw

    require(path.exists(), f"There is no file {path}; check the path of the polygon.")
    try:
        facts, _, shapes, _ = raw.read(path, columns=[], force_2d=True)
    except (errors.DataSourceError, errors.DataLayerError, errors.FeatureError, errors.GeometryError) as error:
        raise FFBenchError(f"{path} cannot be read as polygons; give a GeoJSON, GeoPackage or Shapefile.") from error
    require(shapes is not None, f"{path} has no polygon; give a file of polygons.")
    return shapely.from_wkb(shapes, on_invalid="fix"), CRS.from_user_input(facts["crs"]) if facts["crs"] else None
