"""A table's rows of cells under their column names, and where in a file they start."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from ffbench.core.errors import require
from ffbench.io.reading.columns import Column
from ffbench.io.reading.dates import DATED
from ffbench.io.reading.names import UNIT_LIKE, first_meaning, means

EXCEL = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
PARQUET = (".parquet", ".pq")
NETCDF = (".nc", ".nc4", ".cdf")
TEXT = (".csv", ".tsv", ".txt", ".dat", ".gz")
MOST_STATIONS = 10_000
SUFFIXES = ("_filled", "_low", "_high")
"""Of the columns that ``impute`` adds to each column of readings."""
type Head = list[list[str]]


@dataclass(eq=False)
class Sheet:
    """One table.

    Attributes:
        name: What messages call it.
        stem: What a station is called if the table is all that names it.
        first: The number of its first row in the file.
        facts: The first value after each label above the header.
        titles: All text above the header.
        wide: Whether a file of flags beside it shows that its columns are stations.
    """

    name: str
    stem: str
    cells: dict[str, Column]
    first: int = 1
    units: dict[str, str] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    titles: str = ""
    separator: str | None = None
    wide: bool = False

    def __len__(self) -> int:
        return max((len(column.codes) for column in self.cells.values()), default=0)

    @classmethod
    def of(cls, table: pd.DataFrame, name: str) -> Sheet:
        """A table that has its column names already. An index with names or times joins the columns."""
        require(table.columns.nlevels == 1, f"{name} has several levels of column names; stack the stations into rows.")
        require_narrow(list(map(str, table.columns)), name)
        if table.index.names != [None] or isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex):
            names = [level or "time" for level in table.index.names]
            table = table.rename_axis(names).reset_index(drop=set(names) <= set(table.columns))
        columns = [Column.of(column) for _, column in table.items()]
        return cls(name, name.partition(".")[0], dict(zip(_unique(map(str, table.columns)), columns, strict=True)))

    @classmethod
    def under(cls, head: Head, header: int, start: int, columns: Iterable[Column], name: str, stem: str) -> Sheet:
        """The table whose ``columns`` begin at row ``start`` of the file. Its names are in row ``header``."""
        require(header >= 0, f"{name} has no header; put a row of column names above the data.")
        names = _unique(each or f"column {index + 1}" for index, each in enumerate(head[header]))
        named = zip(names, head[header], columns, strict=True)
        cells = {name: column for name, given, column in named if given or any(column.texts())}
        below = head[header + 1] if start > header + 1 and any(map(UNIT_LIKE.fullmatch, head[header + 1])) else []
        units = {name: unit.strip("()[]-") for name, unit in zip(names, below, strict=False)}
        labelled = [[cell for cell in row if cell] for row in head[:header]]
        facts = {row[0]: row[1] for row in labelled if len(row) == 2}
        return cls(name, stem, cells, start + 1, units, facts, " ".join(map(" ".join, labelled)))


def require_narrow(names: list[str], table: str) -> None:
    """Refuse too many stations before any of them is read."""
    if len(names) > MOST_STATIONS:
        keys = {name for name in names[:20] if not name or means(name, "time", "minute", "parameter", "unit")}
        count = sum(name not in keys and not name.endswith(SUFFIXES) for name in names) - (not keys)
        require(count <= MOST_STATIONS, f"{table} has {count:,} columns, over the limit of 10,000 stations; split it.")


def dated_header(head: Head) -> tuple[int, int] | None:
    """The rows of the header and of the first data. Titles above the header and units below it are passed over."""
    rows = {index: row[:100] for index, row in enumerate(head) if any(row)}
    dated = {index: {place for place, cell in enumerate(row) if _is_dated(cell)} for index, row in rows.items()}
    usual = [place for place, _ in Counter(place for places in dated.values() for place in places).most_common(1)]
    order = list(rows)
    for place, index in enumerate(order):
        year = first_meaning(rows[index], "year")
        if year and any(means(cell, "month", "doy") or cell.lower().startswith("jan") for cell in rows[index]):
            numbered = (row for row in order[place + 1 :] if rows[row][rows[index].index(year)][:1].isdigit())
            return index, next(numbered, index + 1)
        if usual and all(usual[0] in dated[each] for each in order[place : place + 3]):
            above = order[max(place - 5, 0) : place]
            width = max(_width(head[each]) for each in order[place:])

            def merit(row: int, width: int = width) -> tuple[int, int, bool, int]:
                cells = [cell for cell in head[row] if cell and not _is_dated(cell)]
                timed = any(means(cell, "time") for cell in head[row][usual[0] : usual[0] + 1])
                # A logger's title can have more fields than its table.
                count = min(len(set(cells)), width) if timed or _width(head[row]) <= width else 1
                return count, -sum(bool(UNIT_LIKE.fullmatch(cell)) for cell in cells), timed, row

            header = max(above, key=merit, default=-1)
            numeric = (row for row in above if row > header and any(map(_is_number, head[row])))
            return header, next(numeric, index)
    return None


def place_header(head: Head) -> tuple[int, int] | None:
    for index, row in enumerate(head):
        pairs = ({first_meaning(row, axis) for axis in axes} for axes in (("longitude", "latitude"), "xy"))
        if any(len(pair - {None}) == 2 for pair in pairs):
            return index, index + 1
    return None


def fullest_header(head: Head) -> tuple[int, int]:
    """The first of the fullest rows, so that later messages can list the columns."""
    header = max(range(len(head)), key=lambda row: len(set(head[row]) - {""}))
    return header, header + 1


def _width(row: list[str]) -> int:
    return next((len(row) - place for place, cell in enumerate(reversed(row)) if cell), 0)


def _is_dated(cell: str) -> bool:
    return len(cell) > 5 and bool(DATED.fullmatch(cell) or re.fullmatch(r"[12]\d{9}(\d{3}|\.\d+)?", cell))


def _is_number(cell: str) -> bool:
    return cell.lstrip("+-").replace(".", "").replace(",", "").isdigit()


def _unique(names: Iterable[str]) -> list[str]:
    seen = Counter[str]()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return unique
