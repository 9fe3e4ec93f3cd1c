"""Delhi's government monitors, hourly from May 2018 to October 2020."""

import pandas as pd
import xarray as xr

from ffbench.core.errors import FFBenchError
from ffbench.sources.base import Source
from ffbench.sources.downloads import local_file
from ffbench.sources.stations import hourly_dataset, read_columns, wind_components

PUSA = {"Pusa_DPCC": "Pusa", "Pusa_IMD": "Pusa"}
"""Two monitors at one spot, which are averaged into one sensor."""


def stations() -> pd.DataFrame:
    """``Longitude`` and ``Latitude`` by sensor, in the file's order but for Pusa, which is last."""
    table = read_columns(local_file("delhi", "govdata_locations.csv"), ["Monitor ID"], ["Longitude", "Latitude"])
    sites = table.replace(PUSA).groupby("Monitor ID", sort=False).mean()
    return sites.loc[sorted(sites.index, key=lambda name: name == "Pusa")]


def readings(columns: list[str], advice: str = "") -> pd.DataFrame:
    """``sensor``, ``time`` on Delhi's clock, and ``columns``."""
    path = local_file("delhi", "readings.csv")
    table = read_columns(path, ["monitor_id", "timestamp_round"], columns, advice)
    codes, stamps = pd.factorize(table["timestamp_round"], use_na_sentinel=False)
    try:
        times = pd.to_datetime(stamps, format="ISO8601")
    except ValueError as error:
        raise FFBenchError(f"{path}: write every timestamp_round like 2018-05-01 00:00:00+05:30.") from error
    if times.tz is not None:
        times = times.tz_convert("Asia/Kolkata").tz_localize(None)
    return table[columns].assign(sensor=table["monitor_id"].replace(PUSA), time=times[codes])


class DelhiPollution(Source):
    """PM10 and PM2.5 in µg/m³."""

    def load(self) -> xr.Dataset:
        table = readings(["pm10", "pm25"]).rename(columns={"pm10": "PM10", "pm25": "PM2.5"})
        validation = ["AyaNagar_IMD", "NehruNagar_DPCC", "Pusa"]
        test = ["DwarkaSector8_DPCC", "JNS_DPCC", "VivekVihar_DPCC"]
        return hourly_dataset("delhi_pollution", "delhi", table, stations()).assign_attrs(holdout=(validation, test))


class DelhiAtmosphere(Source):
    """Temperature, relative humidity and the two wind components."""

    def load(self) -> xr.Dataset:
        advice = (
            "delhi_atmosphere needs the authors' file, which has weather: move this one away and run "
            "`ffbench download delhi`, or use beijing_weather."
        )
        table = readings(["AT", "RH", "WD", "WS"], advice)
        table = table.assign(**wind_components(table["WS"], table["WD"])).drop(columns=["WD", "WS"])
        validation = ["Jahangirpuri_DPCC", "MDCNS_DPCC", "VivekVihar_DPCC"]
        test = ["AshokVihar_DPCC", "DKSSR_DPCC", "NehruNagar_DPCC"]
        return hourly_dataset("delhi_atmosphere", "delhi", table, stations()).assign_attrs(holdout=(validation, test))
