"""The rows of all of a user's files as one table, each with its time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading import sheets
from ffbench.io.reading.cells import text
from ffbench.io.reading.clock import Clock, find_clocks, read_clock
from ffbench.io.reading.names import first_meaning, identity, listing, means
from ffbench.io.reading.netcdf import TimeSeries
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.sheets import Sheet
from ffbench.io.reading.sites import coordinate_columns, read_coordinates

type Readings = str | Path | Sequence[str | Path] | pd.DataFrame | xr.Dataset
FOOTER = 10
"""Rows without a time are passed over if they are among the last this many of a file."""


def paths_of(readings: Readings, besides: object = None) -> list[Path]:
    """The files that are named, with each folder's tables in its place."""
    if isinstance(readings, pd.DataFrame | xr.Dataset):
        return []
    skipped = Path(besides).resolve() if isinstance(besides, str | Path) else None
    kinds, paths = sheets.TEXT + sheets.EXCEL + sheets.PARQUET + sheets.NETCDF, {}
    for name in readings if isinstance(readings, list | tuple) else [readings]:
        require(
            isinstance(name, str | Path), f"Pass a DataFrame, a Dataset or a list of files, not {type(name).__name__}."
        )
        given = Path(str(name))
        inside = sorted(given.glob("[!.~]*")) if given.is_dir() else []
        for path in [each for each in inside if each.suffix.lower() in kinds] if given.is_dir() else [given]:
            paths[path.resolve()] = path
    found = [path for key, path in paths.items() if key != skipped]
    require(found, "No file of readings was found; name CSV, Excel, Parquet or NetCDF files, or their folder.")
    return found


@dataclass(eq=False)
class Rows:
    """One table, whose columns are matched by name in any letter case.

    Attributes:
        sheet: (R,), the index of each row's sheet.
        line: (R,), its number there.
        clocks: Each way in which the rows give their times; the first one counts.
        series: The dataset, if the input was one.
    """

    sheets: list[Sheet]
    cells: pd.DataFrame
    sheet: NDArray
    line: NDArray
    series: TimeSeries | None
    clocks: list[Clock] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, readings: Readings, besides: object, options: ReadOptions) -> Rows:
        found: list[Sheet | TimeSeries] = []
        if isinstance(readings, pd.DataFrame):
            found = [Sheet.of(readings, "The table")]
        elif isinstance(readings, xr.Dataset):
            found = [TimeSeries.of(readings, "The dataset")]
        for path in paths_of(readings, besides):
            is_netcdf = path.suffix.lower() in sheets.NETCDF
            found += [TimeSeries.open(path)] if is_netcdf else sheets.read_sheets(path, options)
        tables = [each.sheet if isinstance(each, TimeSeries) else each for each in found]
        spelling: dict[str, str] = {}
        for table in tables if len(tables) > 1 else ():
            names = [spelling.setdefault(identity(name), name) for name in table.cells]
            table.cells.columns = names if len(set(names)) == len(names) else table.cells.columns
        cells = pd.concat([table.cells for table in tables])
        require(len(cells), f"{tables[0].name} has no rows under its header; export it again.")
        sheet = np.repeat(np.arange(len(tables)), [len(table.cells) for table in tables])
        series = found[0] if len(found) == 1 and isinstance(found[0], TimeSeries) else None
        rows = cls(tables, cells.reset_index(drop=True), sheet, cells.index.to_numpy(), series)
        rows._read_times(options)
        return rows

    def where(self, row: int) -> str:
        return f"{self.sheets[self.sheet[row]].name} row {self.line[row]}"

    @property
    def timed(self) -> set[str]:
        return {name for clock in self.clocks for name in clock.columns.values()}

    def _read_times(self, options: ReadOptions) -> None:
        main, *others = find_clocks(self.cells, options)
        for each in self.sheets:
            require(
                set(main.values()) <= set(each.cells),
                f"{each.name} has no column '{listing(main.values())}' as the others do. Leave it out, "
                "or pass it with --sensors if it lists the stations.",
            )
        clock = read_clock(self.cells, main, options.dates)
        timeless, name = np.isnat(clock.wall), next(iter(main.values()))
        self._require_harmless(np.flatnonzero(timeless), name)
        require(not timeless.all(), f"'{name}' has no dates; name the right column with --time.")
        if timeless.any():
            self.cells = self.cells[~timeless].reset_index(drop=True)
            self.sheet, self.line, clock = self.sheet[~timeless], self.line[~timeless], clock.take(~timeless)
        self.clocks = [clock]
        for columns in others:
            try:
                self.clocks.append(read_clock(self.cells, columns, options.dates))
            except FFBenchError:
                self.notes.append(f"'{listing(columns.values())}' is left empty in added rows.")

    def _require_harmless(self, rows: NDArray, name: str) -> None:
        """Rows without a time must be empty, a repeated header, words alone, or a footer."""
        cells, passed = self.cells.iloc[rows], []
        last = np.cumsum([len(each.cells) for each in self.sheets])[self.sheet[rows]]
        filled = (cells.notna() & cells.ne("")).any(axis=1).to_numpy()
        for row, end in zip(rows[filled], last[filled], strict=True):
            texts = self.cells.iloc[row].map(text)
            if texts[name] == name or not texts.str.match(r"[-+]?[\d.]").any():
                continue
            require(
                end - row <= FOOTER and not texts[name][:1].isdigit(),
                f"{self.where(row)} has '{texts[name][:40]}' under '{name}', which is no time; "
                "correct that row, or name the right columns with --time.",
            )
            passed.append(self.where(row))
        if passed:
            self.notes.append(f"Left out, for having no time: {listing(passed)}.")

    def titles(self, by_file: bool = False) -> list[str]:
        """The station of each sheet: what its title rows say, or else its file's name."""
        named = [each.facts.get(first_meaning(each.facts, "sensor") or "") for each in self.sheets]
        return [each.stem if by_file or not name else name for each, name in zip(self.sheets, named, strict=True)]

    def title_coordinates(self) -> NDArray | None:
        """(R, 2), if title rows give longitudes and latitudes."""
        pairs = []
        for each in self.sheets:
            labels = coordinate_columns(label for label in each.facts if means(label, "longitude", "latitude"))
            pairs.append([each.facts[label] for label in labels] or ["", ""])
        if not any(map(any, pairs)):
            return None
        table = pd.DataFrame(pairs, columns=["longitude", "latitude"])
        return read_coordinates(table, list(table), None)[self.sheet]
