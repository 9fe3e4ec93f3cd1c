"""Covariates from rasters, such as an elevation model."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS

from ffbench.core.domain import turned_towards
from ffbench.core.errors import FFBenchError, require
from ffbench.io.maps.crs import System, converted, parse_crs

WINDOW = 512


class Raster:
    """The first band of a file that GDAL reads, sampled at places in ``crs``.

    Where either system is unknown, the places and the raster are taken to share one.
    """

    def __init__(self, path: str | Path, crs: System | None) -> None:
        self.path, self.crs = Path(path), parse_crs(crs, "--crs")
        require(self.path.is_file(), f"There is no raster {path}; check the path.")
        with self._opened() as file:
            require(file.count, f"{path} holds several rasters or none; save the one that you mean as a GeoTIFF.")
            require(not file.transform.is_identity, f"{path} does not say where it lies; georeference it.")
            self.own = CRS.from_wkt(file.crs.to_wkt()) if file.crs else None

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        import rasterio

        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
                file = rasterio.open(self.path)
            with file:
                yield file
        except rasterio.errors.RasterioError as error:
            raise FFBenchError(f"{self.path} cannot be read as a raster; give a whole GeoTIFF.") from error

    def sample(self, coordinates: NDArray) -> NDArray:
        """(N,), bilinear between the cells that have data; NaN in a cell without any, and beyond the raster.

        Only the windows that hold a place are read, so the raster may be larger than memory.
        """
        places, values = converted(coordinates, self.crs, self.own), np.full(len(coordinates), np.nan)
        with self._opened() as file:
            if self.own and self.own.is_geographic:
                places = turned_towards(places, (file.bounds.left + file.bounds.right) / 2)
            inverse = np.reshape(~file.transform, (3, 3))[[1, 0]]
            cells = places @ inverse[:, :2].T + inverse[:, 2]  # rows and columns, with fractions
            inside = np.flatnonzero(((cells >= 0) & (cells < file.shape)).all(1))
            corners, window_of = np.unique(cells[inside] // WINDOW * WINDOW, axis=0, return_inverse=True)
            for index, corner in enumerate(corners.astype(int)):
                first, last = np.maximum(corner - 1, 0), np.minimum(corner + WINDOW + 1, file.shape)
                band = file.read(1, window=tuple(zip(first.tolist(), last.tolist(), strict=True)), masked=True)
                own = inside[window_of == index]
                values[own] = _bilinear(band.astype(float).filled(np.nan), cells[own] - first)
            return values * file.scales[0] + file.offsets[0]


def _bilinear(band: NDArray, cells: NDArray) -> NDArray:
    from scipy.ndimage import map_coordinates

    known = np.isfinite(band)
    total, weight = (
        map_coordinates(part, cells.T - 0.5, order=1, mode="nearest")
        for part in (np.where(known, band, 0), known * 1.0)
    )
    return total / np.where(known[*cells.astype(int).T], weight, np.nan)
