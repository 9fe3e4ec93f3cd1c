"""Blank cells in rows that are closer together than the step, such as 10-minute rows under ``--step 1h``."""

import numpy as np
import torch
from numpy.typing import NDArray

from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import Variable, channel_slices
from ffbench.models.calibration import conformal_quantile
from ffbench.workflows.shared.estimates import half_widths


def cells_between_steps(
    stations: Stations, usable: NDArray, estimates: NDArray
) -> tuple[NDArray, NDArray, NDArray] | None:
    """The rows, columns and estimates (N, 3) of the blank cells in series that have several rows to a step.

    A model estimates the mean of a step. Where the step has readings, a blank is instead interpolated between its
    series' own rows. Where it has none, the blank's interval also allows for the changes within a step.

    Args:
        stations: The files.
        usable: (S, T, V), the steps that have a reading which is not faulty.
        estimates: (S, T, V, 3), those of the steps.
    """
    if stations.timing.by_turns or not _has_shared_steps(stations):
        return None
    numbers, count = stations.numbers, len(stations.variables)
    sensors, steps, variables = np.broadcast_arrays(stations.sensor_of, stations.step_of[:, None], stations.variable_of)
    rows, columns = ((variables >= 0) & (steps >= 0)).nonzero()
    series = (sensors * count + variables)[rows, columns]
    order = np.lexsort((stations.place[rows], series))
    found, answers = [], []
    for group in np.split(order, np.flatnonzero(np.diff(series[order])) + 1):
        sensor, index = divmod(series[group[0]], count)
        variable, own = stations.variables[index], numbers[rows[group], columns[group]]
        times, at = stations.place[rows[group]], stations.step_of[rows[group]]
        in_read_step = usable[sensor, at, index]
        known, blank = in_read_step & ~np.isnan(own), np.isnan(own)
        if (near := blank & in_read_step).any():
            found.append(group[near])
            answers.append(_interpolated(variable, times[known], own[known], times[near]))
        if (far := blank & ~in_read_step).any() and known.any():
            means = variable.decode(stations.values[sensor, at[known], channel_slices(stations.variables)[index]])
            within = conformal_quantile(torch.from_numpy(np.abs(variable.error(means, own[known])))).item()
            whole = estimates[sensor, at[far], index]
            below, above = np.hypot(half_widths(variable, whole), within)
            found.append(group[far])
            answers.append(np.stack([whole[:, 0], *variable.interval(whole[:, 0], below, above)], 1))
    if not found:
        return None
    return rows[np.concatenate(found)], columns[np.concatenate(found)], np.concatenate(answers)


def _has_shared_steps(stations: Stations) -> bool:
    keys = stations.step_of.astype(np.int64)
    for owner, count in (
        (stations.sensor_of, len(stations.sensors)),
        (stations.variable_of, len(stations.variables) + 1),
    ):
        if len(owner) == len(keys):
            keys = keys * count + owner[:, 0]
    return bool((np.diff(np.sort(keys[stations.step_of >= 0])) == 0).any())


def _interpolated(variable: Variable, times: NDArray, readings: NDArray, wanted: NDArray) -> NDArray:
    """(N, 3). The interval is that of a random walk, scaled on each reading's miss from its two neighbours' line."""
    channels = variable.encode(readings)
    estimate = variable.decode(np.stack([np.interp(wanted, times, channel) for channel in channels.T], 1))
    spacing = max(np.median(np.diff(times)), 1e-3) if len(times) > 1 else 1.0

    def deviation(back: NDArray, forward: NDArray) -> NDArray:
        return np.sqrt(1 / (1 / back.clip(spacing / 2) + 1 / forward.clip(spacing / 2)))

    back, forward = np.diff(times)[:-1], np.diff(times)[1:]
    share = ((back + 1e-9) / (back + forward + 2e-9))[:, None]
    left_out = variable.decode(channels[:-2] * (1 - share) + channels[2:] * share)
    scores = np.abs(variable.error(left_out, readings[1:-1])) / deviation(back, forward)
    padded, after = np.r_[-np.inf, times, np.inf], np.searchsorted(times, wanted) + 1
    half_width = conformal_quantile(torch.from_numpy(scores)).item() * deviation(
        wanted - padded[after - 1], padded[after] - wanted
    )

    # It is never narrower than the readings' resolution, or than their range where too few show their errors.
    changes = np.diff(np.unique(readings))
    least = variable.highest - variable.lowest if len(scores) < 9 else changes.min() / 2 if len(changes) else 0.0
    return np.stack([estimate, *variable.interval(estimate, half_width.clip(least), half_width.clip(least))], 1)
