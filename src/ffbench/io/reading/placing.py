"""Each station's coordinates, from wherever the user has put them."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.layout import Layout
from ffbench.io.reading.names import listing, means
from ffbench.io.reading.rows import Rows
from ffbench.io.reading.sites import Sites, read_coordinates


def place_stations(
    rows: Rows, layout: Layout, sensor_of: NDArray, names: list[str], sites: Sites | None, decimal: str, everyone: bool
) -> tuple[NDArray, bool, list[str]]:
    """The coordinates (S, 2), whether they are degrees, and the names with those that only ``sites`` lists."""
    coordinates, degrees = np.full((len(names), 2), np.nan), True
    if layout.coordinates:
        per_row, degrees = (
            read_coordinates(rows.cells, layout.coordinates, decimal),
            means(layout.coordinates[0], "longitude"),
        )
    else:
        per_row = rows.title_coordinates()  # type: ignore[assignment]
    if per_row is not None and not layout.wide:
        middles = pd.DataFrame(per_row).groupby(sensor_of[:, 0]).quantile(0.5, interpolation="lower")
        coordinates[middles.index] = middles.to_numpy()
    if sites:
        listed, left = sites.locate(names)
        require(
            sites.degrees == degrees or not (np.isnan(listed) & ~np.isnan(coordinates)).any(),
            f"Only one of {sites.name} and the readings has its coordinates in degrees; list every station in it.",
        )
        coordinates, degrees = np.where(np.isnan(listed), coordinates, listed), sites.degrees
        near = left if everyone and len(layout.sensor) < 2 and not rows.series else {}
        if len(near) < len(left):
            rows.notes.append(
                f"Listed in {sites.name}, with no rows; --all-stations adds them: {listing(sorted(left.keys() - near))}."
            )
        coordinates, names = np.vstack([coordinates, *near.values()]), [*names, *near]
    unplaced = [name for name, place in zip(names, coordinates, strict=True) if np.isnan(place).any()]
    if 0 < len(unplaced) < len(names):
        rows.notes.append(f"No coordinates, which a row in the --sensors table would give: {listing(unplaced)}.")
    return coordinates, degrees, names
