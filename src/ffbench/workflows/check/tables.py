"""A screening as tables: by reading, by run of flagged readings, and in total."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.io.reading.stations import Stations
from ffbench.workflows.shared.faults.findings import REASONS
from ffbench.workflows.shared.screening import Screening

FLAGS = ("ok", "doubtful", "faulty")
FATES = {"faulty": "No estimate uses them", "doubtful": "They may be real, and estimates still use them"}


def flags_of(screening: Screening) -> pd.DataFrame:
    """In the order of station, variable and row. Readings that share a step share its flag."""
    stations = screening.stations
    known = ~np.isnan(stations.numbers) & (stations.variable_of >= 0) & (stations.step_of[:, None] >= 0)
    sensor, variable, step, time = (
        np.broadcast_to(each, known.shape)[known]
        for each in (stations.sensor_of, stations.variable_of, stations.step_of[:, None], stations.times[:, None])
    )
    order = np.lexsort((variable, sensor))
    order = order[~stations.filled[sensor, step, variable][order]]
    cells = sensor[order], step[order], variable[order]
    assert screening.expected is not None
    expected = screening.expected[cells]
    for index, own in enumerate(screening.variables):
        among = cells[2] == index
        expected[among] = expected[among].round(own.decimals).clip(*own.bounds)
    labels = _labels(screening, *cells)
    columns = {name: labels[name] for name in ("station", "variable")}
    columns |= {"time": _stamps(stations, time[order]), "value": stations.numbers[known][order]}
    return pd.DataFrame(columns | labels | {"expected": expected}, copy=False)


def events_of(screening: Screening) -> pd.DataFrame:
    """A run goes on across gaps, and ends at a reading with another flag or reason."""
    stations, runs = screening.stations, [np.empty((0, 5), int)]
    for sensor, variable in np.argwhere(screening.reasons.any(1)):
        series = np.s_[sensor, :, variable]
        steps = np.flatnonzero(stations.present[series] & ~stations.filled[series])
        states = (2 * screening.reasons[series] + screening.faulty[series])[steps].astype(int)
        starts = np.flatnonzero(np.diff(states, prepend=-1))
        lengths = np.diff(starts, append=len(steps))
        own = np.broadcast_arrays(sensor, variable, steps[starts], steps[starts + lengths - 1], lengths)
        runs.append(np.stack(own, 1)[states[starts] > 0])
    sensor, variable, first, last, count = np.concatenate(runs).T
    times = stations.axis.times
    spans = {"start": _stamps(stations, times[first]), "end": _stamps(stations, times[last]), "readings": count}
    return pd.DataFrame(_labels(screening, sensor, first, variable) | spans)


def totals_of(screening: Screening) -> dict[str, str]:
    """A line on the faulty readings, and one on the doubtful ones."""
    readings, lines = max((screening.stations.present & ~screening.stations.filled).sum(), 1), {}
    for flag, among in (("faulty", screening.faulty), ("doubtful", (screening.reasons > 0) & ~screening.faulty)):
        counts = np.bincount(screening.reasons[among])
        kinds = ", ".join(f"{count:,} {REASONS[code]}" for code, count in enumerate(counts) if count)
        line = f"{counts.sum():,} of {readings:,} readings ({counts.sum() / readings:.2%}): {kinds}. {FATES[flag]}."
        lines[flag.title()] = line if kinds else "none"
    return lines


def _labels(screening: Screening, sensor: NDArray, step: NDArray, variable: NDArray) -> dict[str, pd.Categorical]:
    stations, reasons = screening.stations, screening.reasons[sensor, step, variable]
    return {
        "station": pd.Categorical(stations.sensors).take(sensor),
        "variable": pd.Categorical([each.name for each in stations.variables]).take(variable),
        "flag": pd.Categorical.from_codes(np.sign(reasons) + screening.faulty[sensor, step, variable], FLAGS),
        "reason": pd.Categorical.from_codes(reasons, REASONS),
    }


def _stamps(stations: Stations, times: NDArray) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(times, tz="UTC" if stations.in_utc else None)
