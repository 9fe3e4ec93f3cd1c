"""What the readers of the Delhi, Beijing and AQI-36 files share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ffbench.core.domain import metres_from_degrees
from ffbench.core.errors import FFBenchError, require
from ffbench.sources.base import station_dataset
from ffbench.sources.downloads import origin_of

MOST_HOURS = 50 * 8766
UNITS = {"PM10": "µg/m³", "PM2.5": "µg/m³", "AT": "°C", "RH": "%", "U_x": "m/s", "V_y": "m/s"}


def read_columns(path: Path, text: Sequence[str], numbers: Sequence[str], advice: str = "") -> pd.DataFrame:
    """The named columns of a downloaded CSV file."""
    advice = advice or f"Move it away and run `ffbench download {path.parent.name}`."
    types = dict.fromkeys(text, "str") | dict.fromkeys(numbers, "float64")
    try:
        table = pd.read_csv(path, usecols=types.__contains__, dtype=types)
    except ValueError as error:
        raise FFBenchError(f"{path} cannot be read ({str(error).splitlines()[0]}). {advice}") from error
    absent = [name for name in types if name not in table]
    require(not absent, f"{path} lacks the columns {', '.join(absent)}. {advice}")
    return table.dropna(how="all")


def wind_components(speed: pd.Series, direction: pd.Series) -> dict[str, pd.Series]:
    """The velocity east and north, from a direction in degrees from which the wind blows."""
    angle = np.radians(direction)
    calm = speed == 0  # calm air has no direction, and needs none
    return {"U_x": (-speed * np.sin(angle)).mask(calm, 0.0), "V_y": (-speed * np.cos(angle)).mask(calm, 0.0)}


def hourly_dataset(name: str, download: str, table: pd.DataFrame, sites: pd.DataFrame) -> xr.Dataset:
    """Lay a long table out as sensors × hours × channels.

    Args:
        name: The dataset's name.
        download: The name of its download.
        table: ``sensor``, ``time`` and a column per channel of :data:`UNITS`. Rows of a sensor and hour are averaged.
        sites: ``Longitude`` and ``Latitude`` by sensor name, in the order that the sensors take.
    """
    unknown = sorted(set(table["sensor"].unique()) - set(sites.index), key=str)
    require(not unknown, f"{name}: no coordinates for {unknown[:3]}; add them to the locations file.")
    first, last = table["time"].min(), table["time"].max()
    require(
        last - first <= pd.Timedelta(hours=MOST_HOURS),
        f"{name}: the times run from {first} to {last}, over the limit of 50 years; remove the stray rows.",
    )
    require((table["time"] == table["time"].dt.floor("h")).all(), f"{name}: every time must be a whole hour.")
    hours = pd.date_range(first, last, freq="h")
    grid = table.groupby(["sensor", "time"]).mean().reindex(pd.MultiIndex.from_product([sites.index, hours]))
    readings = grid.to_numpy().reshape(len(sites), len(hours), -1)
    positions = metres_from_degrees(sites["Longitude"], sites["Latitude"])
    units = [UNITS[channel] for channel in grid]
    dataset = station_dataset(
        name, readings, positions, hours, list(grid), list(sites.index), origin_of(download), units=units
    )
    return dataset.assign_coords(
        longitude=("sensor", sites["Longitude"].to_numpy()), latitude=("sensor", sites["Latitude"].to_numpy())
    )
