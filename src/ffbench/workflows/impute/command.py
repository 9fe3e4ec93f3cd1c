"""``ffbench impute``: from station files to a filled table, its report and its fitted model."""

import inspect
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ffbench.core.errors import require, require_positive
from ffbench.core.files import require_free
from ffbench.core.hiding import gap_lengths
from ffbench.core.records import Observations
from ffbench.io.reading.axis import Step
from ffbench.io.reading.containers import Readings, input_paths
from ffbench.io.reading.names import identity, listing
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.reader import read_stations
from ffbench.io.reading.sites import Table
from ffbench.io.reading.stations import Stations
from ffbench.io.writing.filled_table import require_room
from ffbench.models import Model
from ffbench.models.checkpoint import classes_in
from ffbench.models.hybrid.sizing import sized_settings
from ffbench.report.console import print_errors, print_summary
from ffbench.workflows.impute.between_steps import cells_between_steps
from ffbench.workflows.impute.fit import Fit
from ffbench.workflows.impute.fitting import fit_and_fill
from ffbench.workflows.impute.kinds import describe, kinds_by_name, ordered_pairs, with_kinds
from ffbench.workflows.impute.result import Imputation, output_paths
from ffbench.workflows.impute.silent import fill_silent_series
from ffbench.workflows.shared.models import new_model, on_device
from ffbench.workflows.shared.screening import screened

DEFAULT_MODEL = "blend"
HYBRID_MINUTES = 3.0


def impute(
    readings: Readings,
    sensors: Table | None = None,
    out: str | Path | None = None,
    *,
    model: str | Model | None = None,
    minutes: float | None = None,
    fitted: str | Path | Fit | None = None,
    kinds: Mapping[str, str] | Sequence[str] = (),
    max_gap: str | int | None = None,
    start: str | None = None,
    end: str | None = None,
    replace_faulty: bool = False,
    device: str = "auto",
    overwrite: bool = False,
    quiet: bool = False,
    **options: Any,
) -> Imputation:
    """Fill the gaps of a network of stations, and measure the error on readings that are hidden for a trial.

    Args:
        readings: Files, folders of them, a DataFrame or an xarray Dataset.
        sensors: A table of the stations' coordinates, if the readings do not have them.
        out: Where to write the filled table, with the report and the model beside it. By default nothing is written.
        model: A shipped model's name, a model file or a model; by default ``blend``.
        minutes: About how long the network of ``blend`` or ``hybrid`` trains.
        fitted: An earlier fit or its file, which is applied without training.
        kinds: Variables' kinds by name, or as ``NAME=KIND``, where the readings are not to decide.
        max_gap: Longer gaps stay empty. A length of time such as 6h, or a number of steps.
        start: The first time to write, which may lie before the readings.
        end: The last. A date alone takes in the whole of that day.
        replace_faulty: Whether faulty readings give way to estimates. They are never learned from.
        device: Where a network trains: auto, cpu, cuda or cuda:N.
        overwrite: Whether existing outputs may be replaced.
        quiet: Print nothing.
        options: Those of :class:`ffbench.io.reading.options.ReadOptions`.
    """
    if minutes is not None:
        require_positive(minutes=minutes)
    chosen_device = on_device(device)
    pattern = new_model(model or DEFAULT_MODEL) if model or fitted is None else None
    fit = None if fitted is None else _opened(fitted, pattern)
    require(not (fit and kinds), "A fitted model keeps its variables' kinds; drop --kinds or --fitted.")
    inputs = input_paths(readings, sensors, fitted)
    if out is not None:
        require_free(list(output_paths(Path(out), None).values()), inputs, overwrite)
    stations = read_stations(readings, sensors, ReadOptions(**options)).spanning(start, end)
    require_room(stations)
    if out is not None:
        require_free(list(output_paths(Path(out), stations).values()), inputs, overwrite)

    screening = screened(stations)
    stations.variables = screening.variables
    replaced = screening.faulty if replace_faulty else None
    wanted = _wanted(stations, replaced, max_gap)
    if fit:
        _note_differences(stations, fit)
        variables, orders = fit.variables, fit.orders
    else:
        variables = with_kinds(stations.variables, screening.values, kinds_by_name(kinds))
        orders = ordered_pairs(variables, screening.values)
    summary, told = stations.summary() | describe(variables, orders), len(stations.notes)
    if not quiet:
        print_summary(summary, stations.notes)

    if fit:
        estimates = fit.fill(stations, screening.values, wanted)
    else:
        make_model = partial(_sized, pattern, model == "hybrid", minutes)
        with chosen_device:
            fit, estimates = fit_and_fill(stations, screening.values, wanted, variables, orders, make_model, quiet)
    tables = [fit.errors, *fill_silent_series(stations, screening.values, wanted, estimates)]
    errors = pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
    _note_unmeasured(stations, fit)
    cells = cells_between_steps(stations, stations.present & ~screening.faulty, estimates)
    like = readings if isinstance(readings, pd.DataFrame | xr.Dataset) else None
    result = Imputation(stations, estimates, errors, fit, summary, like, inputs, replaced, cells)
    if not quiet:
        print_errors("Error to expect, from hidden readings", errors, stations.notes[told:])
    if out is not None:
        paths = result.save(out, overwrite)
        if not quiet:
            print(f"Wrote {', '.join(map(str, paths))}")
    return result


def _opened(fitted: str | Path | Fit, pattern: Model | None) -> Fit:
    """With a fit, ``--model`` only vouches for a class of the user's own."""
    trusted = classes_in(pattern.describe()) if pattern else set()
    fit = fitted if isinstance(fitted, Fit) else Fit.load(Path(fitted), trusted)
    require(
        pattern is None or type(pattern) is type(fit.model),
        "A fitted model stays what it is; drop --model or --fitted.",
    )
    return fit


def _sized(pattern: Any, is_untuned_hybrid: bool, minutes: float | None, record: Observations) -> Model:
    """The model to fit to ``record``, with the training time that was asked for."""
    if is_untuned_hybrid:
        return new_model(pattern, **sized_settings(record, minutes or HYBRID_MINUTES))
    if minutes is not None and "minutes" in inspect.signature(type(pattern)).parameters:
        return new_model(pattern, minutes=minutes)
    return pattern


def _wanted(stations: Stations, replaced: NDArray | None, max_gap: str | int | None) -> NDArray:
    """(S, T, V), the cells to estimate."""
    gaps = ~stations.present if replaced is None else ~stations.present | replaced
    if max_gap is not None:
        text = str(max_gap)
        steps = (
            int(text)
            if text.isdecimal()
            else Step.parse(text, "--max-gap").microseconds / stations.axis.step.microseconds
        )
        require(
            steps >= 1, f"--max-gap is under the step of {stations.axis.step}, so nothing would be filled; raise it."
        )
        too_long = gap_lengths(~gaps) > steps
        gaps &= ~too_long
        if count := too_long[:, stations.period].sum():
            stations.notes.append(f"{count:,} values lie in gaps longer than {max_gap}, and stay empty.")
    wanted = np.zeros_like(gaps)
    wanted[:, stations.period] = gaps[:, stations.period]
    return wanted


def _note_unmeasured(stations: Stations, fit: Fit) -> None:
    if untested := [each.name for each in fit.variables if each.name not in set(fit.errors["variable"])]:
        stations.notes.append(f"Too few readings to measure the error, so the intervals are wide: {listing(untested)}.")
    if untried := list(dict.fromkeys(fit.errors["gap"][fit.errors["n"] == 0])):
        stations.notes.append(
            f"No gap of {listing(untried)} could be hidden for the trial, so the error of such gaps is extrapolated, "
            "and their intervals are widened."
        )


def _note_differences(stations: Stations, fit: Fit) -> None:
    require(
        stations.axis.step == fit.step,
        f"These files have steps of {stations.axis.step}, and the model was fitted on steps of {fit.step}; "
        "pass that as --step, or fit them without --fitted.",
    )
    stations.notes.append("The model was fitted earlier, and its errors by length of gap are those measured then.")
    fitted = {identity(variable.name) for variable in fit.variables}
    if new := [variable.name for variable in stations.variables if identity(variable.name) not in fitted]:
        stations.notes.append(f"Not in the fitted model, and so not filled: {listing(new)}.")
    if new := [name for name in stations.sensors if identity(name) not in fit.positions]:
        stations.notes.append(f"New since the fit: {listing(new)}.")
