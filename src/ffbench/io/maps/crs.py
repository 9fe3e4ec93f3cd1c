"""Coordinate reference systems. None stands for planar coordinates whose system is not known."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError, ProjError

from ffbench.core.errors import FFBenchError, require

type System = CRS | str | int
DEGREES = "EPSG:4326"


def parse_crs(given: System | None, flag: str) -> CRS | None:
    if given is None:
        return None
    try:
        crs = CRS.from_user_input(given).to_2d()
    except CRSError as error:
        raise FFBenchError(f"{flag} '{str(given)[:60]}' is no coordinate system; write it as EPSG:32633.") from error
    require(crs.is_geographic or crs.is_projected, f"{flag} {crs.name} has no map plane; choose another system.")
    return crs


@lru_cache(maxsize=16)
def _transformer(source: CRS, target: CRS) -> Transformer:
    try:
        return Transformer.from_crs(source, target, always_xy=True)
    except ProjError as error:
        raise FFBenchError(f"{source.name} cannot be converted to {target.name}; choose another system.") from error


def converted(coordinates: NDArray, source: CRS | None, target: CRS | None) -> NDArray:
    """``coordinates`` (N, 2), easting first; NaN where ``target`` cannot show them. Unchanged if either is unknown."""
    if source is None or target is None or source == target:
        return coordinates
    result = np.stack(_transformer(source, target).transform(*coordinates.T), 1)
    return np.where(np.isfinite(result).all(1, keepdims=True), result, np.nan)
