"""``ffbench impute``: from station files to a filled table, its report and its fitted model."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ffbench.core.errors import require, require_positive
from ffbench.core.files import atomic, require_free
from ffbench.io.reading.names import identity, listing
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.reader import read_stations
from ffbench.io.reading.rows import Readings, paths_of
from ffbench.io.reading.sheets import NETCDF
from ffbench.io.reading.sites import Table
from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import channel_slices
from ffbench.io.writing import table_files
from ffbench.io.writing.filled_table import SUFFIXES, FilledTable, filled_table, require_room
from ffbench.report.console import print_errors, print_summary
from ffbench.workflows.impute.filler import Filler
from ffbench.workflows.impute.methods import KINDS
from ffbench.workflows.mapping.field import Field

MINUTES = 3.0


@dataclass(eq=False)
class Imputation:
    """What :func:`impute` found.

    Attributes:
        estimates: (station, step, variable, 3): the estimate and the ends of its 90% interval; NaN outside the gaps.
        errors: Each method's error by variable and length of gap, with ``used`` true for the one that filled it.
        fitted: The fitted model, for ``impute(..., fitted=...)``.
        like: The input, if it was a DataFrame or a Dataset.
        inputs: The files that were read.
    """

    stations: Stations
    estimates: NDArray
    errors: pd.DataFrame
    fitted: Filler
    like: pd.DataFrame | xr.Dataset | None
    inputs: list[Path]

    @cached_property
    def _table(self) -> FilledTable:
        return filled_table(self.stations, self.estimates)

    @cached_property
    def filled(self) -> pd.DataFrame | xr.Dataset:
        """A Dataset for a Dataset or one NetCDF file, and otherwise a DataFrame, with the input's index."""
        series = self.stations.rows.series
        if series is None:
            return self._indexed(self._table.table)
        added = {}
        for name in (variable.name for variable in self.stations.variables):
            units = {key: value for key, value in series.dataset[name].attrs.items() if key == "units"}
            meanings = (
                f"whether {name} is an estimate",
                *(f"{end} end of the 90% interval" for end in ("lower", "upper")),
            )
            for suffix, meaning in zip(SUFFIXES, meanings, strict=True):
                added[name + suffix] = {"long_name": meaning} | (units if suffix != SUFFIXES[0] else {})
        return series.rebuilt(self._table.table, added)

    @cached_property
    def flags(self) -> pd.DataFrame | None:
        """For a wide table, each station's ``_filled``, ``_low`` and ``_high``."""
        return None if self._table.flags is None else self._indexed(self._table.flags)

    def _indexed(self, table: pd.DataFrame) -> pd.DataFrame:
        if not isinstance(self.like, pd.DataFrame):
            return table
        labels = {str(label): label for label in self.like}
        keys = [name for name in self.stations.rows.sheets[0].cells if name not in labels and name in table]
        if len(keys) == self.like.index.nlevels:
            table = table.set_index(keys).rename_axis(self.like.index.names)
        return table.rename(columns=labels).rename_axis(columns=self.like.columns.name)

    def save(self, out: str | Path, overwrite: bool = False) -> list[Path]:
        """Write the table, any flags, the report and the model, all or none. Returns their paths."""
        from ffbench.report.network_page import network_page

        paths = _outputs(Path(out), self.stations)
        require_free(list(paths.values()), self.inputs, overwrite)
        separator, decimal = self.stations.rows.sheets[0].separator, self.stations.decimal
        with ExitStack() as stack:
            scratch = {name: stack.enter_context(atomic(path)) for name, path in paths.items()}
            if paths["table"].suffix.lower() in NETCDF:
                self.filled.to_netcdf(scratch["table"])
            else:
                table_files.write_table(scratch["table"], self._table.table, self._table.written, separator, decimal)
            if self._table.flags is not None:
                table_files.write_table(scratch["flags"], self._table.flags, {}, separator, decimal)
            page = network_page(paths["table"].name, self.stations, self.estimates, self.errors)
            scratch["report"].write_text(page, encoding="utf-8")
            self.fitted.save(scratch["model"])
        return list(paths.values())


def impute(
    readings: Readings,
    sensors: Table | None = None,
    out: str | Path | None = None,
    *,
    model: str | None = None,
    minutes: float = MINUTES,
    fitted: str | Path | Filler | None = None,
    overwrite: bool = False,
    quiet: bool = False,
    **options: Any,
) -> Imputation:
    """Fill the gaps of a network of stations, by whichever method does best on readings that are hidden for a trial.

    Args:
        readings: Files, folders of them, a DataFrame or an xarray Dataset.
        sensors: A table of the stations' coordinates, if the readings do not have them.
        out: Where to write the filled table, with the report and the model beside it. By default nothing is written.
        model: The one method to use: linear, smoother, mean, idw, kriging or hybrid.
        minutes: The longest that the hybrid may train.
        fitted: An earlier fit or its file, which is applied without training.
        overwrite: Whether existing outputs may be replaced.
        quiet: Print nothing.
        options: Those of :class:`ffbench.io.reading.options.ReadOptions`.
    """
    require(model in (None, *KINDS), f"There is no method '{model}'; --model takes {', '.join(KINDS)}.")
    require(model is None or fitted is None, "A fitted model keeps its methods; drop --model or --fitted.")
    require_positive(minutes=minutes)
    inputs = [*paths_of(readings, sensors), *(Path(each) for each in (sensors, fitted) if isinstance(each, str | Path))]
    if out is not None:
        require_free(list(_outputs(Path(out), None).values()), inputs, overwrite)
    filler, reading = Filler.load(Path(fitted)) if isinstance(fitted, str | Path) else fitted, ReadOptions(**options)
    stations = read_stations(readings, sensors, reading)
    require_room(stations)
    if out is not None:
        require_free(list(_outputs(Path(out), stations).values()), inputs, overwrite)
    if filler:
        _note_differences(stations, filler)
    told = len(stations.notes)
    if not quiet:
        print_summary(stations.summary(), stations.notes)

    filler = filler or Filler.fit(stations, model, minutes, quiet)
    estimates = filler.fill(stations)
    tables = [filler.errors, *_fill_silent_series(stations, estimates)]
    errors = pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
    _fill_beside_readings(stations, estimates, errors)
    like = readings if isinstance(readings, pd.DataFrame | xr.Dataset) else None
    result = Imputation(stations, estimates, errors, filler, like, inputs)
    if untested := [each.name for each in filler.variables if each.name not in set(filler.errors["variable"])]:
        stations.notes.append(f"Too few readings to measure the error: {listing(untested)}.")
    if not quiet:
        print_errors("Error on hidden readings", errors, stations.notes[told:])
    if out is not None:
        paths = result.save(out, overwrite)
        if not quiet:
            print(f"Wrote {', '.join(map(str, paths))}")
    return result


def _outputs(out: Path, stations: Stations | None) -> dict[str, Path]:
    kind = out.suffix.lower()
    require(kind in table_files.FORMATS + NETCDF, f"-o {out} must end in .csv, .csv.gz, .tsv, .xlsx, .parquet or .nc.")
    paths = {"table": out}
    if stations:
        is_series = stations.rows.series is not None
        require(kind not in NETCDF or is_series, "The output has the input's layout, so .nc needs one NetCDF file.")
        series = (1 if stations.layout.wide else len(stations.sensors)) * (
            len(stations.variables) if stations.layout.parameter else 1
        )
        table_files.require_fits(out, series * stations.axis.count, 3 * len(stations.layout.values))
        if stations.layout.wide:
            paths["flags"] = table_files.beside(out, f".flags{table_files.ending_of(out)}")
    return paths | {"report": table_files.beside(out, ".html"), "model": table_files.beside(out, ".ckpt")}


def _note_differences(stations: Stations, filler: Filler) -> None:
    require(
        stations.axis.step == filler.step,
        f"These files have steps of {stations.axis.step}, and the model was fitted on steps of {filler.step}; "
        "pass that as --step, or fit them without --fitted.",
    )
    stations.notes.append("The model was fitted earlier, and its errors by length of gap are those measured then.")
    fitted = {identity(variable.name) for variable in filler.variables}
    if new := [variable.name for variable in stations.variables if identity(variable.name) not in fitted]:
        stations.notes.append(f"Not in the fitted model, and so not filled: {listing(new)}.")
    if new := [name for name in stations.sensors if identity(name) not in filler.positions]:
        stations.notes.append(f"New since the fit: {listing(new)}.")


def _fill_silent_series(stations: Stations, estimates: NDArray) -> list[pd.DataFrame]:
    """Estimate the series that have no reading from the stations around them. Returns the errors of doing so."""
    errors, positions, reports = [], stations.positions(), np.asarray(stations.present.any(1))
    for index, (variable, part) in enumerate(zip(stations.variables, channel_slices(stations.variables), strict=True)):
        known, silent = reports[:, index] & stations.located, ~reports[:, index]
        reachable = silent & stations.located & known.any()
        if stations.layout.parameter and not stations.layout.wide:  # only series that the output has
            has_rows = np.isin(np.arange(len(silent)), stations.sensor_of[stations.variable_of == index])
            silent &= has_rows | ~reports.any(1)
            reachable &= silent
        if reachable.any():
            field = Field.fit(variable, positions[known], stations.values[known][..., part])
            blackouts = np.isnan(field.spread.series)
            field.spread.series[blackouts] = variable.encode(estimates[known, :, index, 0])[blackouts]
            estimates[reachable, :, index] = field.estimate(field.at(positions[reachable])).transpose(1, 2, 0)
            errors.append(field.errors)
        for among, fate in (
            (reachable, "estimated from other stations throughout"),
            (silent & ~reachable, "left empty for want of coordinates"),
        ):
            if among.any():
                names = listing(np.array(stations.sensors)[among])
                stations.notes.append(f"{variable.name} has no readings, and is {fate}, at {names}.")
    return errors


def _fill_beside_readings(stations: Stations, estimates: NDArray, errors: pd.DataFrame) -> None:
    """An empty cell whose step has another row's reading takes that, with the error of the shortest gaps."""
    for index, (variable, part) in enumerate(zip(stations.variables, channel_slices(stations.variables), strict=True)):
        empty = (stations.variable_of == index) & np.isnan(stations.numbers) & (stations.step_of[:, None] >= 0)
        sensors, steps = (
            np.broadcast_to(each, empty.shape)[empty] for each in (stations.sensor_of, stations.step_of[:, None])
        )
        shared = stations.present[sensors, steps, index]
        sensors, steps = sensors[shared], steps[shared]
        value = variable.decode(stations.values[sensors, steps, part])
        reach = 1.645 * errors["rmse"][(errors["variable"] == variable.name) & errors["used"].astype(bool)].min()
        estimates[sensors, steps, index] = np.stack(
            [value, *variable.interval(value, value * 0 + reach, value * 0 + reach)], 1
        )
