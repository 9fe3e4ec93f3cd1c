"""Fitting a model to a user's network, and measuring it beside the controls on readings that are hidden from both."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.hiding import gap_classes
from ffbench.core.records import Observations
from ffbench.io.reading.names import identity
from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import Variable, channel_slices
from ffbench.models import Linear, Model, SpaceTime
from ffbench.regimes.copied_gaps import CopiedGaps
from ffbench.regimes.split import Split
from ffbench.sources.base import InMemory, Role
from ffbench.sources.station_files import dataset_of
from ffbench.workflows.impute.constraints import dry_threshold
from ffbench.workflows.impute.errors import Fills, Trial, error_rows
from ffbench.workflows.impute.filling import fill
from ffbench.workflows.impute.fit import Fit, as_channels
from ffbench.workflows.impute.likeness import placed_by_likeness
from ffbench.workflows.shared.estimates import ERROR_COLUMNS

CONTROLS = (Linear, SpaceTime)


def fit_and_fill(
    stations: Stations,
    readings: NDArray,
    wanted: NDArray,
    variables: list[Variable],
    orders: list[tuple[int, int]],
    make_model: Callable[[Observations], Model],
    quiet: bool,
) -> tuple[Fit, NDArray]:
    """The fit, and its estimates (S, T, V, 3) for the gaps of ``readings`` (S, T, C).

    Args:
        stations: The files.
        readings: Their values without the faulty ones.
        wanted: (S, T, V), the gaps to fill.
        variables: Their variables, each with its kind.
        orders: The pairs of those that are always in order.
        make_model: Gives an unfitted model for the training record.
        quiet: Show no progress.
    """
    values = readings
    if any(variable.codes for variable in variables):
        parts = zip(variables, channel_slices(variables), strict=True)
        values = np.concatenate([as_channels(variable, readings[..., part]) for variable, part in parts], -1)
    split = split_of(stations, values)
    model = make_model(split.training_record).fit(split.problem, split.training_record, split.validation, quiet)
    variables = _with_thresholds(model, variables, split, values)
    trials = [_trials(model, variables, orders, split, values)]
    for kind in (kind for kind in CONTROLS if kind.name != model.name):
        control = kind().fit(split.problem, split.training_record, split.validation)
        trials.append(_trials(control, variables, orders, split, values))

    places = dict(zip(map(identity, stations.sensors), split.training_record.positions.tolist(), strict=True))
    del split, control  # their records take more memory than all that follows
    axis, errors = stations.axis, pd.DataFrame(columns=ERROR_COLUMNS)
    fit = Fit(model, variables, orders, errors, axis.step, axis.start, stations.in_utc, stations.plane, places)
    estimates, rows = fit.fill(stations, readings, wanted, refit=True), []
    for index, (variable, part) in enumerate(zip(variables, channel_slices(variables), strict=True)):
        own, classes = estimates[:, :, index], gap_classes(~np.isnan(values[..., part.start, None]))[..., 0]
        rows += error_rows([each[index] for each in trials], Fills.at(variable, own, classes, ~np.isnan(own[..., 0])))
    return replace(fit, errors=pd.DataFrame(rows, columns=ERROR_COLUMNS)), estimates


def split_of(stations: Stations, values: NDArray) -> Split:
    """Copied gaps. Stations without coordinates are placed by their training readings alone."""
    dataset = dataset_of(stations, values)
    regime, present = CopiedGaps(InMemory(dataset)), ~np.isnan(values)
    roles = np.where(present, regime.split(present.any(-1), 0), np.int8(Role.NONE))
    if not stations.located.all():
        trained = np.where(roles == Role.TRAIN, dataset["readings"].to_numpy(), np.nan)
        dataset = dataset_of(stations, values, placed_by_likeness(stations.positions(), stations.located, trained))
    return regime.distribute(dataset, roles)


def _with_thresholds(model: Model, variables: list[Variable], split: Split, values: NDArray) -> list[Variable]:
    """Validation says under which estimate an intermittent variable is dry."""
    firsts = [part.start for part in channel_slices(variables)]
    intermittent = np.array([variable.kind == "intermittent" for variable in variables])
    if not intermittent.any():
        return variables
    seen, wanted = np.where(split.roles == Role.TRAIN, values, np.nan), split.roles[..., firsts] == Role.VALIDATION
    unconstrained = [replace(variable, kind="continuous") for variable in variables]
    estimates = fill(model, unconstrained, [], split.validation_record, seen, wanted & intermittent)
    variables = list(variables)
    for index in np.flatnonzero(intermittent):
        threshold = dry_threshold(estimates[:, :, index], seen[..., firsts[index]], values[..., firsts[index]])
        variables[index] = replace(variables[index], dry_below=threshold)
    return variables


def _trials(
    model: Model, variables: list[Variable], orders: list[tuple[int, int]], split: Split, values: NDArray
) -> list[Trial]:
    """Each variable's fills of the test readings."""
    parts, hidden = channel_slices(variables), split.roles == Role.TEST
    wanted = hidden[..., [part.start for part in parts]]
    estimates = fill(model, variables, orders, split.test_record, np.where(hidden, np.nan, values), wanted)
    classes, trials = split.test_record.gap_classes.numpy(), []
    for index, (variable, part) in enumerate(zip(variables, parts, strict=True)):
        cells = wanted[..., index]
        fills = Fills.at(variable, estimates[:, :, index], classes[..., part.start], cells)
        trials.append(Trial(model.label, fills, variable.decode(values[..., part][cells], 12)))
    return trials
