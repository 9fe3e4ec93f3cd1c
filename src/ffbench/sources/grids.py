"""Dense fields on a grid: a user's CF NetCDF file, and the Pacific's sea surface temperature."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ffbench.core.domain import Domain
from ffbench.core.errors import require, require_at_least
from ffbench.io.reading.grids import Grid, read_grid
from ffbench.sources.base import FIELD, Source, hours_since_1970, station_dataset
from ffbench.sources.downloads import origin_of, verified_folder


class GridSource(Source):
    """A dense field, read without noise by sensors in random cells.

    Args:
        sensors: How many.
        seed: The seed of their cells.
    """

    def __init__(self, sensors: int = 30, seed: int = 42) -> None:
        require_at_least(1, sensors=sensors)
        require_at_least(0, seed=seed)
        self.sensors, self.seed = sensors, seed

    @abstractmethod
    def read(self) -> tuple[Grid, dict[str, Any]]:
        """The grid, and the dataset's attributes: at least ``name`` and ``origin``."""

    def load(self) -> xr.Dataset:
        grid, attributes = self.read()
        cells = np.flatnonzero(np.isfinite(grid.values).any((0, 3)))
        require(self.sensors < len(cells), f"The grid has only {len(cells)} cells with values; lower sensors.")
        x, y = grid.planar_axes()
        coordinates = {"time": grid.times, "grid_x": x, "grid_y": y, "component": grid.variables}
        field = xr.Dataset({"field": (FIELD, grid.values)}, coordinates, attributes | {"domain": domain_of(grid)})
        field.coords["unit"] = "channel", grid.units
        return with_sensors(field, np.random.default_rng(self.seed).choice(cells, self.sensors, replace=False))


def domain_of(grid: Grid) -> Domain:
    """The grid with a 5% margin, without which periodic encodings could not tell opposite edges apart."""
    x, y = grid.planar_axes()
    size = 1.1 * float(np.ptp(x)), 1.1 * float(np.ptp(y))
    dated = np.issubdtype(grid.times.dtype, np.datetime64)
    start, day = (hours_since_1970(grid.times[0]), 24 / grid.step) if dated else (None, 0.0)
    return Domain((-size[0] / 2, -size[1] / 2), size, len(grid.times), grid.step, day=day * (day >= 1), start=start)


def cell_positions(dataset: xr.Dataset, cells: NDArray) -> NDArray:
    """(N, 2), from the numbers of cells in (x, y) order."""
    i, j = np.divmod(cells, dataset.sizes["grid_y"])
    return np.stack([dataset["grid_x"].to_numpy()[i], dataset["grid_y"].to_numpy()[j]], 1)


def with_sensors(dataset: xr.Dataset, cells: NDArray, seed: int = 0) -> xr.Dataset:
    """``dataset`` with sensors in ``cells`` in place of its own. They have its noise ``sigma``, if it has one."""
    units, (i, j) = dataset["unit"].to_numpy().tolist(), np.divmod(cells, dataset.sizes["grid_y"])
    readings = np.array(dataset["field"].to_numpy()[:, i, j, : len(units)]).transpose(1, 0, 2)
    if sigma := dataset.attrs.get("sigma"):
        readings = readings + np.random.default_rng(seed).normal(0, sigma, readings.shape)
    stations = station_dataset(
        dataset.attrs["name"],
        readings,
        cell_positions(dataset, cells),
        np.arange(dataset.sizes["time"]),  # months are not evenly spaced
        dataset["component"].to_numpy().tolist()[: len(units)],
        units=units,
    )
    rest = dataset.drop_dims(["sensor", "channel"], errors="ignore")
    return rest.merge(stations.assign_coords(time=dataset["time"]), join="exact").assign_attrs(dataset.attrs)


class GridFile(GridSource):
    """A CF NetCDF file whose variables lie on time and two axes of space.

    Args:
        file: Its path.
        variables: Those to use; by default all that lie on the grid.
        name: The dataset's name in scores and tables; by default the file's.
        sensors: How many random cells are read.
        seed: The seed of those cells.
    """

    def __init__(
        self,
        file: str | None = None,
        variables: list[str] | None = None,
        name: str | None = None,
        sensors: int = 30,
        seed: int = 42,
    ) -> None:
        super().__init__(sensors, seed)
        require(file, "Name your NetCDF file with --data.source.file.")
        self.file, self.variables, self.name = Path(file or ""), variables, name

    def read(self) -> tuple[Grid, dict[str, Any]]:
        attributes = {"name": self.name or self.file.stem, "origin": f"The user's own file: {self.file.name}"}
        return read_grid(self.file, self.variables), attributes


class PacificSST(GridSource):
    """Monthly sea surface temperature in the tropical Pacific from 1982 to 2010, on cells of one degree.

    Args:
        sensors: How many random cells are read.
        seed: The seed of those cells.
    """

    def read(self) -> tuple[Grid, dict[str, Any]]:
        import rdata

        # rdata cannot convert a RasterBrick as a whole, so its array is taken from the parsed file.
        brick = rdata.parser.parse_file(verified_folder("pacific_sst") / "pacificSST.RData").object.value[0]
        rows = _slot(_slot(brick, "data"), "values").value.reshape(348, 30, 140)
        values = np.where(rows == 0, np.nan, rows)[:, ::-1].transpose(0, 2, 1)[..., None]  # 0 is land; rows run south
        times = pd.date_range("1982-01", periods=348, freq="MS").to_numpy()
        x, y = np.arange(150.5, 290), np.arange(-14.5, 15)
        grid = Grid(np.ascontiguousarray(values, np.float32), times, x, y, True, ["sst"], ["°C"])
        attributes = {"past_steps": 240, "outage_lengths": (1, 3, 6, 12)}
        return grid, attributes | {"name": "pacific_sst", "origin": origin_of("pacific_sst")}


def _slot(parsed: Any, name: str) -> Any:
    """An attribute of a parsed R object, whose attributes are a linked list."""
    entry = parsed.attributes
    while (entry.tag.referenced_object or entry.tag).value.value != name.encode():
        entry = entry.value[1]
    return entry.value[0]
