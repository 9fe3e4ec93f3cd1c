"""What ``impute`` returns, and the files that it writes."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.core.files import writing
from ffbench.io.reading.containers import flags_of
from ffbench.io.reading.files import beside
from ffbench.io.reading.sheets import NETCDF, SUFFIXES
from ffbench.io.reading.stations import Stations
from ffbench.io.writing import table_files
from ffbench.io.writing.filled_table import FilledTable
from ffbench.workflows.impute.fit import Fit


@dataclass(eq=False)
class Imputation:
    """What :func:`ffbench.impute` found.

    Attributes:
        estimates: (station, step, variable, 3): the estimate and the ends of its 90% interval; NaN outside the gaps.
        errors: The error by variable and length of gap, of the model (``used``) and of the controls.
        fitted: The fitted model, for ``impute(..., fitted=...)``.
        summary: What was understood of the files.
        like: The input, if it was a DataFrame or a Dataset.
        inputs: The files that were read.
        replaced: (station, step, variable), the faulty readings that gave way to estimates, if that was asked for.
        cells: The rows, columns and estimates of blank cells that lie between steps.
    """

    stations: Stations
    estimates: NDArray
    errors: pd.DataFrame
    fitted: Fit
    summary: dict[str, str]
    like: pd.DataFrame | xr.Dataset | None
    inputs: list[Path]
    replaced: NDArray | None
    cells: tuple[NDArray, NDArray, NDArray] | None

    @cached_property
    def _table(self) -> FilledTable:
        return FilledTable(self.stations, self.estimates, self.replaced, self.cells)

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

        paths = output_paths(Path(out), self.stations)
        with writing(list(paths.values()), self.inputs, overwrite) as scratches:
            scratch = dict(zip(paths, scratches, strict=True))
            if paths["table"].suffix.lower() in NETCDF:
                self.filled.to_netcdf(scratch["table"])
            else:
                self._table.save(scratch["table"], scratch.get("flags"))
            page = network_page(paths["table"].name, self.stations, self.summary, self.estimates, self.errors)
            scratch["report"].write_text(page, encoding="utf-8")
            self.fitted.save(scratch["model"])
        return list(paths.values())


def output_paths(out: Path, stations: Stations | None) -> dict[str, Path]:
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
            paths["flags"] = flags_of(out)
    return paths | {"report": beside(out, ".html"), "model": beside(out, ".ckpt")}
