"""A user's files as a dataset, for ``ffbench fit`` and for the commands that read station files."""

from pathlib import Path

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ffbench.core.domain import Domain
from ffbench.core.errors import require
from ffbench.io.reading.names import listing
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.reader import read_stations
from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import channel_slices
from ffbench.sources.base import Source, hours_since_1970, station_dataset


class StationFiles(Source):
    """Reads what ``ffbench impute`` reads. A direction is scored as its sine and cosine.

    Args:
        files: A file, a folder or a list of them.
        sensors: The table of the stations' coordinates.
        name: The dataset's name in scores and tables; by default that of the first file.
        options: What the reader is not to guess.
    """

    def __init__(
        self,
        files: list[str] | str | None = None,
        sensors: str | None = None,
        name: str | None = None,
        options: ReadOptions = ReadOptions(),
    ) -> None:
        require(files, "Name your readings with --data.source.files.")
        self.files = [files] if isinstance(files, str) else files or []
        self.sensors, self.name, self.options = sensors, name, options

    def load(self) -> xr.Dataset:
        stations = read_stations(self.files, self.sensors, self.options)
        return dataset_of(stations, stations.values, name=self.name or Path(self.files[0]).name.partition(".")[0])


def dataset_of(stations: Stations, values: NDArray, positions: NDArray | None = None, name: str = "own") -> xr.Dataset:
    """``values`` (S, T, C) on the axis of ``stations``, at their own positions unless others (S, 2) are given."""
    axis, positions = stations.axis, stations.positions() if positions is None else positions
    parts = list(zip(stations.variables, stations.units, channel_slices(stations.variables), strict=True))
    dataset = station_dataset(
        name,
        values,
        positions,
        np.arange(axis.count),
        ["all " if channel == "all" else channel for channel in stations.channels],  # 'all' names the pooled score
        stations.sensors,
        f"The user's own files: {listing(sheet.name for sheet in stations.rows.sheets)}",
        Domain.around(positions, axis.count, axis.step.hours, axis.step.per_day, hours_since_1970(axis.times[0])),
        static=stations.static,
        units=["" if variable.turn else unit for variable, unit, _ in parts for _ in variable.channels],
    )
    return dataset.assign_coords(time=axis.times).assign_attrs(
        unplaced=[name for name, located in zip(stations.sensors, stations.located, strict=True) if not located],
        directions=[part.start for variable, _, part in parts if variable.turn],
    )
