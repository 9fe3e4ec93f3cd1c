"""What each column holds. Roles are given from these profiles."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ffbench.io.reading.columns import Column, first_rows, joined, tally, text
from ffbench.io.reading.names import identity, means, unit_of
from ffbench.io.reading.numbers import Kind, read_cells, sure_codes
from ffbench.io.reading.options import ReadOptions


@dataclass(eq=False)
class Profile:
    """A column with D cells, read as numbers.

    Attributes:
        numbers: (D,), NaN where the cell is no reading.
        kinds: (D,), the :class:`Kind` of each cell.
    """

    name: str
    unit: str
    column: Column
    numbers: NDArray
    kinds: NDArray

    @cached_property
    def counts(self) -> NDArray:
        """(D,), the rows that hold each cell."""
        return tally(self.column.codes, len(self.numbers))

    @cached_property
    def share(self) -> float:
        """Of the rows that hold a reading."""
        return self.counts[self.kinds <= Kind.POINT].sum() / len(self.column.codes)

    @cached_property
    def levels(self) -> NDArray:
        """The distinct readings in order; of a great many, a part."""
        numbers = self.numbers[:: len(self.numbers) // 20_000 + 1]
        return np.unique(numbers[~np.isnan(numbers)])

    @cached_property
    def numeric(self) -> bool:
        """Whether readings outweigh words, in rows or in variety. An empty column is numeric."""
        words, known = self.kinds == Kind.WORD, self.kinds <= Kind.POINT
        return bool(words.sum() < known.sum() or self.counts[words].sum() <= self.counts[known].sum())

    @property
    def whole(self) -> bool:
        return not (self.levels % 1).any()

    @property
    def is_quantity(self) -> bool:
        return means(self.name, "quantity", "angle")

    @property
    def physical(self) -> bool:
        """Whether its name or its unit is that of a measured quantity."""
        return bool(self.unit) or self.is_quantity

    @property
    def is_flag(self) -> bool:
        is_named = means(self.name, "flag") and not means(self.name, "place")
        return is_named and (not self.numeric or (self.whole and len(self.levels) <= 20))

    def values(self, rows: NDArray | slice = slice(None)) -> NDArray:
        return self.numbers[self.column.codes[rows]]

    def drop(self, cells: NDArray, kind: Kind) -> None:
        self.numbers[cells], self.kinds[cells] = np.nan, kind

    def drop_words(self, missing: set[str], among: NDArray | bool = True) -> None:
        cells = np.flatnonzero((self.kinds != Kind.NUMBER) & among) if missing else np.zeros(0, int)
        self.drop(cells[[identity(text(self.column.cells[cell])) in missing for cell in cells]], Kind.BLANK)

    def split_by(self, groups: NDArray) -> tuple[Profile, NDArray]:
        """With no cell shared between the groups of rows, and the group of each cell."""
        codes = joined(self.column.codes, groups)
        rows = first_rows(codes)
        cells = self.column.codes[rows]
        column = Column(codes, self.column.cells.take(cells))
        return replace(self, column=column, numbers=self.numbers[cells], kinds=self.kinds[cells]), groups[rows]


@dataclass(eq=False)
class Profiles(dict[str, Profile]):
    """The profiles of a table's columns, each made when it is first needed."""

    cells: Mapping[str, Column]
    units: Mapping[str, str]
    decimal: str
    options: ReadOptions

    def __missing__(self, name: str) -> Profile:
        profile = self._read(name, self.decimal)
        if not profile.numeric and (other := self._read(name, ",."[self.decimal == ","])).numeric:
            profile = other
        return self.setdefault(name, profile)

    def _read(self, name: str, decimal: str) -> Profile:
        column = self.cells[name]
        profile = Profile(name, self.units.get(name) or unit_of(name), column, *read_cells(column, decimal))
        profile.drop(sure_codes(profile.numbers), Kind.CODE)
        if self.options.missing:
            profile.drop_words(self.options.missing_in(name))
        # A few points of the compass are stray words, and a few marked numbers without plain ones are names.
        tally = np.bincount(profile.kinds, minlength=len(Kind))
        if tally[Kind.POINT] < max(2 if means(name, "angle") else 4, tally[Kind.WORD] + tally[Kind.NUMBER]):
            profile.drop(profile.kinds == Kind.POINT, Kind.WORD)
        if not tally[Kind.NUMBER] and tally[Kind.MARKED] < 10 and not profile.physical:
            profile.drop(profile.kinds == Kind.MARKED, Kind.WORD)
        return profile
