"""Columns as their distinct cells and a code for each row, so that a cell is parsed once however often it occurs."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray

from ffbench.core.formulas import unguarded
from ffbench.io.reading.names import identity

BLOCK = 2**18
"""Long arrays are worked through in blocks of this length, to bound the memory of temporary ones."""


def text(cell: object) -> str:
    if isinstance(cell, str):
        return unguarded(cell).strip()
    if pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    if isinstance(cell, datetime) and cell.tzinfo is None and cell.time() == time():
        return str(cell.date())
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell)


def plain(cell: str) -> str:
    """With ordinary digits, spaces and minus signs."""
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")


def blocks(length: int, size: int = BLOCK) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, length, size))


def code_type(size: int) -> type:
    return np.int16 if size < 2**15 else np.int32 if size < 2**31 else np.int64


def compact(codes: NDArray, size: int) -> tuple[NDArray, NDArray]:
    """``codes`` under ``size`` renumbered without holes, and the old code of each new one."""
    if size > 8 * len(codes):
        kept, codes = np.unique(codes, return_inverse=True)
        return codes.astype(code_type(len(kept))), kept
    used = np.zeros(size, bool)
    used[codes] = True
    kept = np.flatnonzero(used)
    return (np.cumsum(used, dtype=code_type(len(kept))) - 1)[codes], kept


def joined(codes: NDArray, *others: NDArray) -> NDArray:
    """One code for each combination that occurs."""
    for other in others:
        width = int(other.max()) + 1
        size = (int(codes.max()) + 1) * width
        codes = compact(codes.astype(code_type(size)) * width + other, size)[0]
    return codes


def first_rows(codes: NDArray, size: int = 0) -> NDArray:
    """The first row of each code, or -1."""
    rows = np.full(size or int(codes.max()) + 1, -1, np.int32)
    for part in reversed(list(blocks(len(codes)))):
        rows[codes[part][::-1]] = np.arange(len(codes[part]))[::-1] + part.start
    return rows


def tally(codes: NDArray, size: int) -> NDArray:
    """How often each code occurs, without the 64-bit copy that ``bincount`` makes."""
    counts = np.zeros(size, np.int32)
    for part in blocks(len(codes)):
        np.add.at(counts, codes[part], np.int32(1))
    return counts


def repeats(codes: NDArray, others: NDArray) -> NDArray:
    """The rows whose pair of codes occurs more than once."""
    width = int(others.max()) + 1
    pairs = codes.astype(code_type((int(codes.max()) + 1) * width)) * width + others
    ordered = np.sort(pairs)
    twice = ordered[1:][ordered[1:] == ordered[:-1]]
    return np.flatnonzero(np.isin(pairs, twice)) if len(twice) else twice


def varies(codes: NDArray, groups: NDArray) -> NDArray:
    """Whether each group has more than one code."""
    first = first_rows(groups)
    return np.bincount(groups[codes[first][groups] != codes], minlength=len(first)) > 0


@dataclass(eq=False)
class Column:
    """Row ``r`` holds ``cells[codes[r]]``. Every cell is used, but a cell may be listed twice."""

    codes: NDArray
    cells: ExtensionArray

    @classmethod
    def of(cls, column: pd.Series) -> Column:
        if column.dtype.kind == "f" and len(column) > BLOCK and column.iloc[:1000].nunique() > 900:
            return cls(np.arange(len(column), dtype=np.int32), column.array)  # too varied to gain from codes
        try:
            codes, cells = pd.factorize(column, use_na_sentinel=False)
        except TypeError:  # lists and records
            return cls.of(column.map(str))
        return cls(codes.astype(code_type(len(cells))), cells.array)

    @classmethod
    def stacked(cls, columns: Sequence[Column]) -> Column:
        if len(columns) == 1:
            return columns[0]
        merged = cls.of(pd.concat([pd.Series(each.cells) for each in columns], ignore_index=True))
        parts = np.split(merged.codes, np.cumsum([len(each.cells) for each in columns[:-1]]))
        return cls(np.concatenate([part[each.codes] for part, each in zip(parts, columns, strict=True)]), merged.cells)

    def take(self, rows: NDArray | slice) -> Column:
        codes, kept = compact(self.codes[rows], len(self.cells))
        return Column(codes, self.cells.take(kept))

    def __iter__(self) -> Iterator[object]:
        """The cells, each with its own type."""
        for part in blocks(len(self.cells)):
            yield from np.asarray(self.cells[part], object)

    def texts(self) -> list[str]:
        return [text(cell) for cell in self]

    def has_text(self) -> NDArray:
        """Whether each row's cell is not empty."""
        return np.array(self.texts(), bool)[self.codes]

    def at(self, row: int) -> str:
        return text(self.cells[self.codes[row]])

    def keys(self, rows: NDArray | slice = slice(None)) -> NDArray:
        """Codes that are the same where the cells are."""
        return Column.of(pd.Series(self.cells)).codes[self.codes[rows]]


def labels_of(columns: Sequence[Column]) -> tuple[NDArray, list[str]]:
    """Each row's number among the sorted labels that ``columns`` give, and those labels. Letter case is ignored."""
    codes = joined(*(column.keys() for column in columns))
    rows = first_rows(codes)
    parts = (map(text, column.cells.take(column.codes[rows]).tolist()) for column in columns)
    labels = [" ".join(cells).strip() for cells in zip(*parts, strict=True)]
    _, first, merged = np.unique([identity(label) for label in labels], return_index=True, return_inverse=True)
    return merged.astype(np.int32)[codes], [labels[index] for index in first]
