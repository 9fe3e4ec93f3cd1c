"""Beijing's weather, hourly from March 2013 to February 2017."""

import numpy as np
import pandas as pd
import xarray as xr

from ffbench.io.reading.numbers import COMPASS
from ffbench.sources.base import Source
from ffbench.sources.downloads import local_file
from ffbench.sources.stations import hourly_dataset, read_columns, wind_components

SITES = ["Changping", "Dongsi", "Gucheng", "Huairou", "Shunyi", "Wanliu"]
"""The other six sites copy the weather of one of these, and would leak its test values."""


def relative_humidity(temperature: pd.Series, dew_point: pd.Series) -> pd.Series:
    """In percent, from degrees Celsius, by the Magnus formula."""
    exponent = 17.625 * (dew_point / (243.04 + dew_point) - temperature / (243.04 + temperature))
    return (100 * np.exp(exponent)).clip(upper=100)


class BeijingWeather(Source):
    """The four variables of ``delhi_atmosphere`` at six sites."""

    def load(self) -> xr.Dataset:
        sites = read_columns(local_file("beijing", "location.csv"), ["site_name"], ["Longitude", "Latitude"])
        table = pd.concat([self._site(name) for name in SITES])
        dataset = hourly_dataset("beijing_weather", "beijing", table, sites.set_index("site_name").reindex(SITES))
        return dataset.assign_attrs(holdout=(["Gucheng"], ["Wanliu"]))

    def _site(self, name: str) -> pd.DataFrame:
        path = local_file("beijing", f"PRSA_Data_{name}_20130301-20170228.csv")
        clock = ["year", "month", "day", "hour"]
        table = read_columns(path, ["wd"], [*clock, "TEMP", "DEWP", "WSPM"])
        direction = table["wd"].map({word: 22.5 * index for index, word in enumerate(COMPASS)})
        return pd.DataFrame(
            {
                "sensor": name,
                "time": pd.to_datetime(table[clock]),
                "AT": table["TEMP"],
                "RH": relative_humidity(table["TEMP"], table["DEWP"]),
                **wind_components(table["WSPM"], direction),
            }
        )
