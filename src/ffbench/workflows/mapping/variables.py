"""Fitting each of the stations' variables for a map."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.io.reading.axis import Step
from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import channel_slices
from ffbench.models import Model
from ffbench.workflows.mapping.fitting import DEFAULT_MODEL, FittedVariable, variable_dataset
from ffbench.workflows.shared.estimates import decoded

SILENT_AT_ONCE = 2**18


def without_fills(stations: Stations, values: NDArray) -> tuple[NDArray, NDArray | None]:
    """The readings among ``values`` (S, T, C), and the estimates that an earlier ``impute`` made, if there are any.

    Those estimates are no evidence, and a neighbour's would give away the readings of a station that is left out.
    """
    if not stations.filled.any():
        return values, None
    filled = stations.filled.repeat([len(variable.channels) for variable in stations.variables], -1)
    return np.where(filled, np.nan, values), np.where(filled, values, np.nan)


def fit_variable(
    stations: Stations,
    index: int,
    readings: NDArray,
    fills: NDArray | None,
    axis: tuple[np.datetime64, Step],
    static: dict[str, NDArray],
    model: str | Model = DEFAULT_MODEL,
    quiet: bool = True,
) -> FittedVariable:
    """From the stations of :func:`reporting`.

    Args:
        stations: Their places and variables.
        index: Which variable.
        readings: (S, T, C), of all variables.
        fills: Like ``readings``: estimates that stand in at the steps where no station has a reading.
        axis: The first time, and the step.
        static: The covariates (S,) to use, by name.
        model: As ``--model`` names it.
        quiet: Whether a model that trains shows no progress.
    """
    part, known = channel_slices(stations.variables)[index], reporting(stations, index, readings)
    values = readings[known, :, part]
    variable = stations.variables[index].described_by(readings[..., part])
    static = {name: column[known] for name, column in static.items()}
    dataset = variable_dataset(variable, values, stations.positions()[known], static, *axis)
    fitted = FittedVariable.fit(variable, dataset, model, quiet)
    dark = np.flatnonzero(np.isnan(values).all((0, 2)))
    return fitted if fills is None or not len(dark) else fitted.with_steps(dark, fills[known, :, part][:, dark])


def reporting(stations: Stations, index: int, readings: NDArray) -> NDArray:
    """(S,), the stations that have coordinates and a reading of a variable."""
    return stations.located & ~np.isnan(readings[..., channel_slices(stations.variables)[index].start]).all(1)


def estimate_silent(
    stations: Stations, values: NDArray, index: int, wanted: NDArray, fills: NDArray | None = None
) -> tuple[NDArray, pd.DataFrame]:
    """A variable at ``wanted`` (S,) stations that have none of its readings, as a map would estimate it.

    ``values`` and ``fills`` are the ``readings`` and ``fills`` of :func:`fit_variable`. Returns the estimates and their
    intervals (wanted, T, 3), and the errors at stations left out.
    """
    static = {name: column for name, column in stations.static.items() if np.isfinite(column[wanted]).any()}
    readings = without_fills(stations, values)[0]
    if not reporting(stations, index, readings).any():
        readings = values
    fitted = fit_variable(stations, index, readings, fills, (stations.axis.times[0], stations.axis.step), static)
    positions, steps = stations.positions(), np.arange(values.shape[1])
    estimates = np.empty((wanted.sum(), len(steps), 3))
    channels = slice(0, len(fitted.variable.channels))
    for row, station in enumerate(np.flatnonzero(wanted)):
        covariates = np.array([[column[station] for column in static.values()]])
        for span in np.array_split(steps, len(steps) // SILENT_AT_ONCE + 1):
            prediction = fitted.predict(positions[[station]], covariates, span)
            estimates[row, span] = decoded(fitted.variable, prediction, channels)
    return estimates, fitted.errors
