"""A made-up network of air-quality stations, for trying the commands and for timing them at any size."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

WAVES = 24


def sample_network(
    stations: int = 10, days: int = 30, seed: int = 0, gaps: bool = True
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A long table of hourly ``pm25`` and ``temperature``, and a table of the stations, about 5 km apart.

    Both variables have a daily cycle, weather that the whole network shares, patterns that drift across it, and
    noise. With ``gaps``, about a tenth of the readings is missing, as single hours and as outages of up to two days.
    """
    rng, steps = np.random.default_rng(seed), 24 * days
    places = rng.uniform(-2.5, 2.5, (stations, 2)) * np.sqrt(stations)
    day = 2 * np.pi * np.arange(steps) / 24

    def wander(count: int, hours: float) -> np.ndarray:
        noise = rng.normal(size=(count, steps))
        return gaussian_filter1d(noise, hours, mode="wrap") * np.sqrt(2 * np.sqrt(np.pi) * hours)

    def patterns() -> np.ndarray:
        shapes = np.cos(places @ rng.normal(size=(2, WAVES)) / 9 + rng.uniform(0, 2 * np.pi, WAVES))
        return shapes @ wander(WAVES, 3) / np.sqrt(WAVES / 2)

    def per_station(spread: float, length: int = 1) -> np.ndarray:
        return rng.normal(0, spread, (stations, length))

    log_pm = 3.2 + 0.45 * wander(1, 12) + 0.12 * wander(1, 1) + 0.25 * np.cos(day) + 0.18 * patterns()
    heat = 14 + 3 * wander(1, 24) - 4 * np.cos(day - 0.8) + 0.6 * patterns()
    values = np.stack(
        [
            np.exp(log_pm + per_station(0.15) + per_station(0.06, steps)),
            heat + per_station(0.5) + per_station(0.15, steps),
        ],
        -1,
    ).round(1)
    if gaps:
        values[rng.random(values.shape) < 0.03] = np.nan
        for station, start in zip(*np.nonzero(rng.random((stations, steps)) < 1 / 350), strict=True):
            values[station, start : start + rng.integers(4, 48)] = np.nan

    names = [f"S{number:0{len(str(stations))}}" for number in range(1, stations + 1)]
    index = pd.MultiIndex.from_product(
        [names, pd.date_range("2024-05-01", periods=steps, freq="h")], names=["station", "time"]
    )
    readings = pd.DataFrame(values.reshape(-1, 2), index, ["pm25", "temperature"]).reset_index()
    degrees = ((10, 48) + places / (74.5, 111.2)).round(4)
    return readings, pd.DataFrame({"station": names, "longitude": degrees[:, 0], "latitude": degrees[:, 1]})
