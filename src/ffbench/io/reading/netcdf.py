"""CF time series to a long table, and back."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.columns import Column
from ffbench.io.reading.names import listing, means
from ffbench.io.reading.sheets import SUFFIXES, Sheet

MOST_VALUES = 200_000_000
RANGES = ("valid_range", "valid_min", "valid_max", "actual_range")
UNITS = {"degrees_east": "longitude", "degrees_north": "latitude"}
STANDARD = {"projection_x_coordinate": "x", "projection_y_coordinate": "y"} | {name: name for name in UNITS.values()}


@dataclass(eq=False)
class TimeSeries:
    """A dataset of stations: over (station, time), or in one of CF's incomplete and ragged forms.

    Attributes:
        time: The name of the variable of times.
        station: The dimension of the stations, if there are several.
        names: Their names.
        variables: The readings.
    """

    dataset: xr.Dataset
    time: str
    station: str | None
    names: list[str]
    variables: list[str]
    sheet: Sheet

    @classmethod
    def open(cls, path: Path) -> TimeSeries:
        require(path.is_file(), f"There is no file {path}.")
        try:
            with xr.open_dataset(path, engine="netcdf4", decode_coords="all", decode_timedelta=False) as dataset:
                return cls.of(dataset, path.name)
        except (OSError, ValueError) as error:
            raise FFBenchError(f"{path} cannot be read as NetCDF ({str(error)[:150]}); export it again.") from error

    @classmethod
    def of(cls, dataset: xr.Dataset, name: str) -> TimeSeries:
        arrays = {str(key): dataset[key] for key in dataset.variables}
        dated = [key for key, array in arrays.items() if array.dtype.kind == "M" and array.ndim]
        require(dated, f"{name} has no times in the standard calendar; convert them with xarray's convert_calendar.")
        time = min(dated, key=lambda key: (key != "time", arrays[key].ndim, -arrays[key].size))
        along = arrays[time].dims[-1]
        owners, station = _ragged(arrays, str(along))
        variables = [
            str(key)
            for key, array in dataset.data_vars.items()
            if along in array.dims and array.dtype.kind in "fiu" and "instance_dimension" not in array.attrs
            if not {"flag_values", "flag_masks"} & set(array.attrs)
            if not (str(key).endswith(SUFFIXES) and str(key).rpartition("_")[0] + SUFFIXES[0] in arrays)
        ]
        across = {str(dim) for key in variables for dim in arrays[key].dims} - {along}
        require(
            variables and len(across) <= 1,
            f"{name} needs variables over time and at most one other dimension, not {listing(sorted(across))}; "
            "select one level, or stack the others into stations.",
        )
        require(
            sum(arrays[key].size for key in variables) <= MOST_VALUES, f"{name} has over 200 million values; split it."
        )
        dataset, station = dataset.load(), station or next(iter(across), None)

        described = {key: array for key, array in arrays.items() if array.dims in ((station,), ())}
        ids = [array for array in described.values() if array.attrs.get("cf_role") == "timeseries_id"]
        ids += [array for key, array in described.items() if key == station or means(key, "sensor")]
        count = dataset.sizes[station] if station else 1
        labels = np.atleast_1d(ids[0].to_numpy()) if ids else np.arange(1, count + 1) if station else [Path(name).stem]
        names = [each.decode() if isinstance(each, bytes) else str(each) for each in labels]
        require(len(set(names)) == count, f"{name} has two stations of one name; give each its own.")
        columns = {"station": xr.DataArray(names, dims=station) if station else xr.DataArray(names[0])}
        for key, array in described.items():
            axis = UNITS.get(array.attrs.get("units", "")) or STANDARD.get(array.attrs.get("standard_name", ""))
            if array.dtype.kind in "fiu" and key != station and "sample_dimension" not in array.attrs:
                columns[axis or key] = _valid(array)
        if owners is not None:
            columns = {key: array.isel({station: owners}, missing_dims="ignore") for key, array in columns.items()}
        columns |= {"time": arrays[time], **{key: _valid(arrays[key]) for key in variables}}
        sizes = {dim: size for array in columns.values() for dim, size in array.sizes.items()}
        for key, array in arrays.items():
            is_flag = "flag_values" in array.attrs or key.endswith(SUFFIXES)
            if is_flag and key not in columns and along in array.dims and set(array.dims) <= set(sizes):
                columns[key] = array
        cells = {key: _column(array, sizes) for key, array in columns.items()}
        if not (timed := ~cells["time"].cells.isna()).all():
            cells = {key: column.take(timed[cells["time"].codes]) for key, column in cells.items()}
        units = {key: str(array.attrs.get("units", "")) for key, array in columns.items()}
        return cls(dataset, time, station, names, variables, Sheet(name, name.partition(".")[0], cells, units=units))

    def rebuilt(self, table: pd.DataFrame, added: dict[str, dict[str, str]]) -> xr.Dataset:
        """The dataset with the rows of ``table``, over (station, time). ``added`` are new columns' attributes."""
        times, steps = np.unique(table["time"].to_numpy(), return_inverse=True)
        stations = pd.Index(self.names).get_indexer(table["station"])
        clock = self.dataset[self.time]
        along = str(clock.dims[-1])
        if clock.dims == (self.time,) and self.dataset.indexes[self.time].is_unique:
            result = self.dataset.reindex({self.time: times})
        else:
            counts = [key for key, array in self.dataset.variables.items() if "sample_dimension" in array.attrs]
            result = self.dataset.drop_dims(along).drop_vars(counts).assign_coords({self.time: times})
        require(len(self.names) * len(times) <= MOST_VALUES, "The stations share too few times; write a .csv instead.")
        result[self.time].attrs, result[self.time].encoding = clock.attrs, {}
        dims = (self.station, self.time) if self.station else (self.time,)
        for key in [*self.variables, *added]:
            column, like = table[key].to_numpy(), self.dataset.get(key, self.dataset[self.variables[0]])
            empty, kind = (False, column.dtype) if column.dtype == bool else (np.nan, np.result_type(column, "f4"))
            values: NDArray = np.full((len(self.names), len(times)), empty, kind)
            values[stations, steps] = column
            # Without the old packing and valid range, which would round the estimates or hide them.
            attributes = {name: value for name, value in like.attrs.items() if name not in RANGES}
            array: xr.Variable = xr.Variable(dims, values if self.station else values[0], added.get(key, attributes))
            result[key] = array.transpose(*like.dims) if set(like.dims) == set(dims) else array
        for other, array in result.variables.items():
            if self.time in array.dims and other not in table and "_FillValue" not in array.encoding:
                array.encoding.pop("dtype", None)  # added steps have no integer
        result.encoding = {}
        return result


def _valid(array: xr.DataArray) -> xr.DataArray:
    """With NaN outside the valid range and for the default fill value, neither of which xarray applies."""
    from netCDF4 import default_fillvals

    stored = np.dtype(array.encoding.get("dtype", array.dtype))
    scale, offset = (float(array.encoding.get(*pair)) for pair in (("scale_factor", 1), ("add_offset", 0)))
    packed = (array.to_numpy() - offset) / scale if (scale, offset) != (1, 0) else array.to_numpy()
    packed = packed.round() if stored.kind in "iu" else packed
    invalid = np.zeros(array.shape, bool)
    ends = array.attrs.get("valid_range", [array.attrs.get("valid_min"), array.attrs.get("valid_max")])
    for end, beyond in zip(ends, (np.less, np.greater), strict=False):
        if isinstance(end, int | float | np.number):  # of the packed type, unless it is given unpacked
            invalid |= beyond(
                array.to_numpy() if stored.kind in "iu" and isinstance(end, float | np.floating) else packed, end
            )
    if "dtype" in array.encoding and "_FillValue" not in array.encoding and stored.itemsize > 1:
        invalid |= packed == stored.type(default_fillvals[stored.str[1:]])
    return array.where(~invalid) if invalid.any() else array


def _column(array: xr.DataArray, sizes: dict[Hashable, int]) -> Column:
    """Repeated along the dimensions that it lacks. Flags become the words for what they mean."""
    cells = pd.Series(array.to_numpy().ravel())
    if "flag_meanings" in array.attrs and "flag_values" in array.attrs:
        cells = cells.map(dict(zip(np.ravel(array.flag_values), array.flag_meanings.split(), strict=False)))
    column = Column.of(cells)
    codes = xr.Variable(array.dims, column.codes.reshape(array.shape)).set_dims(sizes)
    return Column(codes.to_numpy().ravel(), column.cells)


def _ragged(arrays: dict[str, xr.DataArray], along: str) -> tuple[xr.Variable | None, str | None]:
    """In a ragged dataset, each sample's station, and the stations' dimension."""
    for array in arrays.values():
        if array.attrs.get("sample_dimension") == along:
            owners = np.repeat(np.arange(array.size), array.to_numpy().astype(int))
            return xr.Variable(along, owners), str(array.dims[0])
        if "instance_dimension" in array.attrs:
            return xr.Variable(along, array.to_numpy().astype(int)), array.attrs["instance_dimension"]
    return None, None
