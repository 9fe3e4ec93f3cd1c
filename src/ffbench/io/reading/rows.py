"""The rows of all of a user's files as one table, each with its time."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.clock import Clock, find_clocks
from ffbench.io.reading.columns import BLOCK, Column
from ffbench.io.reading.containers import Readings, paths_of, read_tables
from ffbench.io.reading.folded import Fold
from ffbench.io.reading.names import first_meaning, identity, listing, means
from ffbench.io.reading.netcdf import TimeSeries
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.sheets import SUFFIXES, Sheet
from ffbench.io.reading.sites import Sites

FOOTER = 10
"""Rows without a time are passed over if they are among the last this many of a file."""


@dataclass(eq=False)
class Rows:
    """One table, whose columns are matched by name in any letter case.

    Attributes:
        origin: (R,), each row's index among the rows of all sheets.
        ends: The index at which each sheet ends.
        series: The dataset, if the input was one.
        clocks: Each way in which the rows give their times; the first one counts.
        timed: The columns of those and of any other times.
        closing: Whether the files show that a time is the end of its step.
    """

    sheets: list[Sheet]
    cells: dict[str, Column]
    origin: pd.Index
    ends: NDArray
    series: TimeSeries | None
    notes: list[str]
    clocks: list[Clock] = field(default_factory=list)
    timed: set[str] = field(default_factory=set)
    closing: bool = False

    @classmethod
    def read(cls, readings: Readings, besides: object, sites: Sites | None, options: ReadOptions) -> Rows:
        notes: list[str] = []
        found = [table for path in paths_of(readings, besides) for table in read_tables(path, options, notes)]
        if isinstance(readings, pd.DataFrame):
            found = [Sheet.of(readings, "The table")]
        elif isinstance(readings, xr.Dataset):
            found = [TimeSeries.of(readings, "The dataset")]
        sheets = [each.sheet if isinstance(each, TimeSeries) else each for each in found]
        spelling: dict[str, str] = {}
        for sheet in sheets if len(sheets) > 1 else ():
            names = [spelling.setdefault(identity(name), name) for name in sheet.cells]
            if len(set(names)) == len(names):
                sheet.cells = dict(zip(names, sheet.cells.values(), strict=True))
        ends = np.cumsum([len(sheet) for sheet in sheets])
        require(ends[-1], f"{sheets[0].name} has no rows under its header; export it again.")
        cells = {name: _stacked(sheets, name) for name in dict.fromkeys(name for each in sheets for name in each.cells)}
        series = found[0] if len(found) == 1 and isinstance(found[0], TimeSeries) else None
        rows = cls(sheets, cells, pd.RangeIndex(ends[-1]), ends, series, notes)
        rows._read_times(options)
        if fold := Fold.find(rows.cells, rows.clocks[0], sites, options):
            rows.cells, old = fold.unfold(rows.cells, rows.clocks[0])
            rows.origin, rows.closing = rows.origin[old], bool(fold.numbers[-1] == 24)
            rows.clocks, rows.timed = find_clocks(rows.cells, replace(options, time=["time"]))
            notes.append(f"Each of {len(fold.numbers)} columns is one {fold.part}. The output has a row for each.")
        return rows

    def __len__(self) -> int:
        return len(self.origin)

    @property
    def sheet(self) -> NDArray:
        """(R,), the index of each row's sheet."""
        return np.searchsorted(self.ends, self.origin, "right").astype(np.int32)

    @cached_property
    def sample(self) -> NDArray:
        """The rows that roles are judged on: all of a small table, and of a large one those of eight periods."""
        clock, stride = self.clocks[0], len(self) // BLOCK + 1
        ranks = np.argsort(np.argsort(clock.wall))
        return np.flatnonzero((ranks // max(len(ranks) // (8 * stride), 20) % stride == 0)[clock.codes])

    @cached_property
    def earlier(self) -> set[str]:
        """The columns that an earlier run of ``impute`` added."""
        added = ({name + suffix for suffix in SUFFIXES} for name in self.cells if name + SUFFIXES[0] in self.cells)
        return {name for names in added if names <= self.cells.keys() for name in names}

    def where(self, row: int) -> str:
        index = np.searchsorted(self.ends, self.origin[row], "right")
        sheet = self.sheets[index]
        return f"{sheet.name} row {sheet.first + self.origin[row] - np.r_[0, self.ends][index]}"

    def _read_times(self, options: ReadOptions) -> None:
        self.clocks, self.timed = find_clocks(self.cells, options)
        clock, name = self.clocks[0], next(iter(self.clocks[0].columns.values()))
        for each in self.sheets:
            require(
                set(clock.columns.values()) <= set(each.cells),
                f"{each.name} has no column '{listing(clock.columns.values())}' as the others do. Leave it out, "
                "or pass it with --sensors if it lists the stations.",
            )
        titled = re.search(r"(?i)(hour|period|interval)[- ]ending", self.sheets[0].titles)
        self.closing = bool(clock.closes_days or titled or any(means(each, "end") for each in clock.columns.values()))
        timeless = np.isnat(clock.wall)[clock.codes]
        require(not timeless.all(), f"'{name}' has no dates; name the right column with --time.")
        if timeless.any():
            self._require_harmless(np.flatnonzero(timeless), list(clock.columns.values()))
            self.cells = {key: column.take(~timeless) for key, column in self.cells.items()}
            self.origin, self.clocks = self.origin[~timeless], [each.take(~timeless) for each in self.clocks]

    def _require_harmless(self, rows: NDArray, names: list[str]) -> None:
        """Rows without a time must be empty, a repeated header, words alone, or a footer."""
        numeric, passed = np.zeros(len(rows), bool), []
        for column in (each.take(rows) for each in self.cells.values()):
            numeric |= np.array([bool(re.match(r"[-+]?[\d.]", cell)) for cell in column.texts()])[column.codes]
        for row in rows[numeric]:
            if (cell := self.cells[names[0]].at(row)) != names[0]:
                require(
                    self.ends[np.searchsorted(self.ends, row, "right")] - row <= FOOTER and not cell[:1].isdigit(),
                    f"{self.where(row)} has '{listing(self.cells[each].at(row) for each in names)}' under "
                    f"'{listing(names)}', which is no time; "
                    "correct that row, or name the right columns with --time.",
                )
                passed.append(self.where(row))
        if passed:
            self.notes.append(f"Left out, for having no time: {listing(passed)}.")

    def titles(self, by_file: bool = False) -> list[str]:
        """The station of each sheet: what its title rows say, or else its file's name."""
        named = [each.facts.get(first_meaning(each.facts, "sensor") or "") for each in self.sheets]
        return [each.stem if by_file or not name else name for each, name in zip(self.sheets, named, strict=True)]


def _stacked(sheets: list[Sheet], name: str) -> Column:
    """One column through all sheets, with empty cells in those that lack it."""
    cells = next(sheet.cells[name].cells for sheet in sheets if name in sheet.cells)
    return Column.stacked(
        [
            sheet.cells.get(name) or Column(np.zeros(len(sheet), np.int16), cells.take([-1], allow_fill=True))
            for sheet in sheets
        ]
    )
