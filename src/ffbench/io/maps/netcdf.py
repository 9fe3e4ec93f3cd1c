"""A map as CF NetCDF."""

from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import pandas as pd

from ffbench import __version__
from ffbench.io.maps.content import VALUES_AT_ONCE, Content
from ffbench.io.maps.places import Places


def write_netcdf(path: Path, content: Content) -> None:
    places = content.places
    dimensions = ("time", *(("point",) if places.names else places.labels[::-1]))
    file: Any
    with netCDF4.Dataset(path, "w") as file:
        file.setncatts(
            {"Conventions": "CF-1.8", "source": f"ffbench {__version__}", "title": "Estimates between stations"}
        )
        for name, length in zip(dimensions, (len(content.times), *places.shape), strict=True):
            file.createDimension(name, length)
        _write_times(file, content)
        located = _write_places(file, places)
        for quantity in content.quantities:
            name, arrays = quantity.identifier(list(file.variables)), []
            for layer in quantity.layers:
                array = file.createVariable(
                    name + layer.ending,
                    "f8" if quantity.precise else "f4",
                    dimensions,
                    "zlib",
                    complevel=1,
                    chunksizes=content.block_shape,
                    fill_value=np.nan,
                )
                array.set_var_chunk_cache(size=8 * VALUES_AT_ONCE)
                array.setncatts({"long_name": layer.description} | ({"units": layer.unit} if layer.unit else {}))
                array.setncatts(located)
                arrays.append(array)
            ancillary = " ".join(array.name for array in arrays[1:])
            arrays[0].setncatts(quantity.attributes | {"ancillary_variables": ancillary})
            for where, block in content.blocks(quantity):
                for array, values in zip(arrays, block, strict=True):
                    array[where] = values


def _write_times(file: Any, content: Content) -> None:
    clock, first = file.createVariable("time", "f8", ("time",)), content.times[0].astype("datetime64[s]")
    clock.setncatts({"standard_name": "time", "axis": "T", "calendar": "proleptic_gregorian"})
    clock.units = f"seconds since {pd.Timestamp(first)}"
    clock.comment = "UTC" if content.in_utc else "The time of the input's own clock"
    clock[:] = (content.times - first) / np.timedelta64(1, "s")


def _write_places(file: Any, places: Places) -> dict[str, str]:
    """Returns the attributes that tie an array to them."""
    for name, values, letter, way in zip(places.labels, places.axes, "XY", ("east", "north"), strict=True):
        axis = file.createVariable(name, "f8", ("point",) if places.names else (name,))
        axis[:] = values
        axis.standard_name = name if places.degrees else f"projection_{name}_coordinate"
        if not places.names:
            axis.axis = letter
        if places.crs:
            metres = places.crs.axis_info[0].unit_conversion_factor
            axis.units = f"degrees_{way}" if places.degrees else "m" if metres == 1 else f"{metres!r} m"
    auxiliary: list[str] = []
    located = {}
    if places.names:
        file.featureType, names = "timeSeries", file.createVariable("point", str, ("point",))
        names[:], names.cf_role = np.array(places.names, object), "timeseries_id"
        auxiliary += places.labels
    if places.crs:
        mapping = file.createVariable("crs", "i4")
        mapping.setncatts(places.crs.to_cf())
        mapping.assignValue(0)
        auxiliary.append("crs")
        located["grid_mapping"] = "crs"
    return located | ({"coordinates": " ".join(auxiliary)} if auxiliary else {})
