"""Series without any reading, which are estimated from the stations around them as a map is."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.io.reading.names import listing
from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import channel_slices
from ffbench.workflows.mapping.variables import estimate_silent


def fill_silent_series(
    stations: Stations, readings: NDArray, wanted: NDArray, estimates: NDArray
) -> list[pd.DataFrame]:
    """Estimate the series that have no reading from the stations around them. Returns the errors of doing so."""
    errors, reports = [], np.asarray(stations.present.any(1))
    for index, (variable, part) in enumerate(zip(stations.variables, channel_slices(stations.variables), strict=True)):
        known, silent = reports[:, index] & stations.located, ~reports[:, index] & wanted[..., index].any(1)
        reachable = silent & stations.located & known.any()
        if stations.layout.parameter and not stations.layout.wide:  # only series that the output has
            has_rows = np.isin(np.arange(len(silent)), stations.sensor_of[stations.variable_of == index])
            silent &= has_rows | ~reports.any(1)
            reachable &= silent
        if reachable.any():
            fills = np.full_like(readings, np.nan)  # they stand in at the steps where no station reports
            fills[..., part] = variable.encode(estimates[..., index, 0])
            estimates[reachable, :, index], table = estimate_silent(stations, readings, index, reachable, fills)
            estimates[~wanted[..., index], index] = np.nan
            errors.append(table)
        for among, fate in (
            (reachable, "estimated from other stations throughout"),
            (silent & ~reachable, "left empty for want of coordinates"),
        ):
            if among.any():
                names = listing(np.array(stations.sensors)[among])
                stations.notes.append(f"{variable.name} has no readings, and is {fate}, at {names}.")
    return errors
