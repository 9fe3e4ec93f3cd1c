"""A user's files as a dataset for ``ffbench fit``."""

from pathlib import Path

import numpy as np
import xarray as xr

from ffbench.core.domain import Domain
from ffbench.core.errors import require
from ffbench.io.reading.names import listing
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.reader import read_stations
from ffbench.sources.base import Source, station_dataset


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
        axis, positions = stations.axis, stations.positions()
        hours = axis.step.microseconds / 3.6e9
        dataset = station_dataset(
            self.name or Path(self.files[0]).name.partition(".")[0],
            stations.values.astype(np.float32),
            positions,
            np.arange(axis.count),
            stations.channels,
            stations.sensors,
            f"The user's own files: {listing(sheet.name for sheet in stations.rows.sheets)}",
            Domain.around(positions, axis.count, hours, axis.step.per_day),
        )
        unplaced = [name for name, located in zip(stations.sensors, stations.located, strict=True) if not located]
        return dataset.assign_coords(time=axis.times).assign_attrs(unplaced=unplaced)
