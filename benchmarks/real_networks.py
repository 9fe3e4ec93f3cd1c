"""The downloaded networks as a user would hold them, cut to a size at which a benchmark takes seconds."""

import numpy as np
import pandas as pd

from ffbench.core.files import data_folder
from ffbench.sources import DelhiPollution, PublicNetwork
from ffbench.sources.public_networks import NETWORKS

STEPS, STATIONS = 3000, 48
TUNING = ("catalonia", "croatia", "delhi", "hope_solar", "irish_wind", "swiss_groundwater")
"""The networks on which settings were chosen."""


def real_networks():
    """Yield a name, readings (time by station) and a table of the stations, for each network that is downloaded."""
    for name in ("delhi", *NETWORKS):
        if not (data_folder() / name).is_dir():
            print(f"Skipping {name}, which needs `ffbench download {name}`.")
            continue
        dataset = (DelhiPollution() if name == "delhi" else PublicNetwork(name)).load()
        yield name, *_cut(dataset, 0)
        if name == "trentino":
            yield "trentino_rain", *_cut(dataset, 2)


def _cut(dataset, channel):
    """The last steps, at the stations nearest the middle among those that have over half of their readings."""
    values = dataset["readings"].to_numpy()[..., channel]
    stop = np.flatnonzero(np.isfinite(values).any(0))[-1] + 1
    steps = slice(max(stop - STEPS, 0), stop)
    places = np.column_stack([dataset["x"], dataset["y"]])
    kept = np.flatnonzero(np.isfinite(values[:, steps]).mean(1) > 0.5)
    kept = np.sort(kept[np.hypot(*(places[kept] - np.median(places, 0)).T).argsort()[:STATIONS]])
    names = [f"S{index:03}" for index in kept]
    times = pd.DatetimeIndex(dataset["time"].to_numpy()[steps], name="time")
    readings = pd.DataFrame(values[kept, steps].T.astype(str).astype(float), times, names)  # float32's own digits
    return readings, pd.DataFrame({"station": names, "x": places[kept, 0], "y": places[kept, 1]})
