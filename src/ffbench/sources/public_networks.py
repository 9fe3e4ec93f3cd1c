"""Public station networks beyond city air, each described by a row of :data:`NETWORKS`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from ffbench.core.domain import metres_from_degrees
from ffbench.core.errors import require
from ffbench.sources import public_files as files
from ffbench.sources.base import Source, station_dataset
from ffbench.sources.downloads import origin_of, verified_folder


@dataclass(frozen=True)
class Description:
    """How a download becomes a dataset.

    Attributes:
        read: Reads the download's folder.
        channels: The readings, as ``name: (variable in the files, unit)``.
        outage_lengths: The lengths, in steps, of the gaps that the outage regime makes.
        static: The static covariates, as ``name: column of the stations``.
        covariates: The changing covariates, as ``name: variable in the files``.
        step: The time between readings.
        crs: That of the stations' x and y.
    """

    read: Callable[..., files.Tables]
    channels: dict[str, tuple[str, str]]
    outage_lengths: tuple[int, ...]
    static: dict[str, str] = field(default_factory=dict)
    covariates: dict[str, str] = field(default_factory=dict)
    step: str = "D"
    crs: str = "EPSG:4326"


# The files also hold columns that were computed from the readings, such as each station's mean. As covariates they
# would leak hidden values, so none is listed.
NETWORKS = {
    "camp_fire": Description(
        files.air_monitor, {"PM2.5": ("pm25", "µg/m³")}, (1, 3, 12, 48), {"elevation": "elevation"}, step="h"
    ),
    "catalonia": Description(
        partial(files.spacetime, file="stfdf_temp.rda", names="staid", folds="folds.rda"),
        {"precipitation": ("prcp", "mm")},
        (1, 3, 14, 60),
        {"elevation": "dem"},
        {"satellite_precipitation": "imerg", "max_temperature": "tmax", "min_temperature": "tmin"},
    ),
    "cookfarm": Description(
        files.cookfarm,
        {"soil_moisture": ("Port1VW", "m³/m³")},
        (1, 7, 30, 60),
        {"elevation": "DEM", "wetness_index": "TWI"},
        {"precipitation": "Precip_wrcc", "max_temperature": "MaxT_wrcc", "min_temperature": "MinT_wrcc"},
        crs="EPSG:26911",
    ),
    "croatia": Description(
        partial(files.spacetime, file="stfdf.rda", names="ST_ID", folds="folds.rda"),
        {"temperature": ("TEMP", "°C")},
        (1, 3, 7, 30),
        {"elevation": "HRdem", "distance_to_sea": "HRdsea", "wetness_index": "HRtwi"},
        {"surface_temperature": "MODIS.LST", "insolation": "INSOL"},
        crs="EPSG:32633",
    ),
    "danube": Description(
        files.danube,
        {"discharge": ("flow", "m³/s")},
        (1, 7, 30, 365),
        {"catchment_area": "Area", "catchment_elevation": "Alt"},
    ),
    "de_rb_2005": Description(
        partial(files.spacetime, file="DE_RB_2005.rda", names="station_european_code"),
        {"PM10": ("PM10", "µg/m³")},
        (1, 3, 7, 30),
        {"elevation": "station_altitude"},
        crs="EPSG:32632",
    ),
    "hope_solar": Description(
        files.hope_solar, {"irradiance": ("data", "W/m²")}, (2, 10, 60, 300), step="s", crs="EPSG:32633"
    ),
    "irish_wind": Description(files.irish_wind, {"wind_speed": ("wind", "knots")}, (1, 7, 30, 180)),
    "metr_la_week": Description(files.metr_la, {"speed": ("speed", "mph")}, (1, 6, 36, 288), step="5min"),
    "swiss_groundwater": Description(
        files.swiss_groundwater, {"head": ("head", "m")}, (1, 7, 30, 365), {"elevation": "z"}
    ),
    "trentino": Description(
        files.trentino,
        {
            "max_temperature": ("TEMPERATURE_MAX", "°C"),
            "min_temperature": ("TEMPERATURE_MIN", "°C"),
            "precipitation": ("PRECIPITATION", "mm"),
        },
        (1, 7, 30, 365),
        {"elevation": "elevation"},
    ),
}


class PublicNetwork(Source):
    """A network that ``ffbench download`` fetches under the same name.

    Args:
        name: One of :data:`NETWORKS`, such as ``croatia``.
    """

    def __init__(self, name: str) -> None:
        require(name in NETWORKS, f"There is no network named '{name}'; choose from {', '.join(NETWORKS)}.")
        self.name = name

    def load(self) -> xr.Dataset:
        from pyproj import Transformer

        description = NETWORKS[self.name]
        variables, sites = description.read(verified_folder(self.name))
        stamps = next(iter(variables.values())).index
        times = pd.date_range(stamps.min(), stamps.max(), freq=description.step)
        longitude, latitude = Transformer.from_crs(description.crs, "EPSG:4326", always_xy=True).transform(
            sites["x"].to_numpy(float), sites["y"].to_numpy(float)
        )

        def series(variable: str) -> np.ndarray:
            return _numbers(variables[variable].reindex(index=times, columns=sites.index)).T

        dataset = station_dataset(
            self.name,
            np.stack([series(variable) for variable, _ in description.channels.values()], -1),
            metres_from_degrees(longitude, latitude),
            times,
            list(description.channels),
            list(sites.index),
            origin_of(self.name),
            static={name: _numbers(sites[column]) for name, column in description.static.items()},
            covariates={name: series(variable) for name, variable in description.covariates.items()},
            units=[unit for _, unit in description.channels.values()],
        )
        if "fold" in sites:
            dataset.coords["fold"] = "sensor", sites["fold"].to_numpy(int)
        dataset = dataset.assign_coords(longitude=("sensor", longitude), latitude=("sensor", latitude))
        return dataset.assign_attrs(outage_lengths=description.outage_lengths)


def _numbers(table: pd.DataFrame | pd.Series) -> np.ndarray:
    """R marks a missing value with a signalling NaN, at which NumPy would warn."""
    values = table.to_numpy(float)
    return np.where(np.isnan(values), np.nan, values)
