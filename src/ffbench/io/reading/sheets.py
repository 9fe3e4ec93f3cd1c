"""From a file to its rows of cells under their column names."""

import csv
import gzip
import io
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.cells import text
from ffbench.io.reading.dates import looks_dated
from ffbench.io.reading.names import first_meaning, means
from ffbench.io.reading.options import ReadOptions

EXCEL = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
PARQUET = (".parquet", ".pq")
NETCDF = (".nc", ".nc4", ".cdf")
TEXT = (".csv", ".tsv", ".txt", ".dat", ".gz")
MOST_BYTES = 4 * 2**30
HEAD = 200
"""The header lies within this many rows of the top."""


@dataclass(eq=False)
class Sheet:
    """One table.

    Attributes:
        name: What messages call it.
        stem: What a station is called if the table is all that names it.
        cells: Its rows, indexed by their numbers in the file.
        facts: The first value after each label above the header.
    """

    name: str
    stem: str
    cells: pd.DataFrame
    facts: dict[str, str] = field(default_factory=dict)
    separator: str | None = None

    @classmethod
    def of(cls, table: pd.DataFrame, name: str) -> Sheet:
        """A table that has its column names already. An index with names or times joins the columns."""
        require(table.columns.nlevels == 1, f"{name} has several levels of column names; stack the stations into rows.")
        if table.index.names != [None] or isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex):
            names = [level or "time" for level in table.index.names]
            table = table.rename_axis(names).reset_index(drop=set(names) <= set(table.columns))
        cells = table.set_axis(_unique(map(str, table.columns)), axis=1).set_axis(pd.RangeIndex(1, len(table) + 1))
        return cls(name, name.partition(".")[0], cells)


def read_sheets(path: Path, options: ReadOptions, dated: bool = True) -> list[Sheet]:
    """The tables of a text, Excel or Parquet file: of readings if ``dated``, and otherwise of places."""
    require(path.is_file(), f"There is no file {path}.")
    require(path.stat().st_size <= MOST_BYTES, f"{path} is over the limit of 4 GB; split it by period.")
    kind, stem, separator = path.suffix.lower(), Path(path.name.removesuffix(".gz")).stem, None
    try:
        if kind in PARQUET:
            return [Sheet.of(pd.read_parquet(path), path.name)]
        if kind in EXCEL:
            grids = _excel(path, options.sheet if dated else None)
        else:
            grid, separator = _delimited(path, options)
            grids = {"": grid}
    except (ValueError, EOFError, csv.Error, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise FFBenchError(f"{path} cannot be read ({str(error).splitlines()[0][:150]}); export it again.") from error

    heads = {title: [[text(cell) for cell in row] for row in grid[:HEAD].to_numpy()] for title, grid in grids.items()}
    found = {title: (_dated_header if dated else _place_header)(head) for title, head in heads.items()}
    if not any(found.values()):  # the first full row, so that later messages can list the columns
        title = max(grids, key=lambda title: len(grids[title]))
        require(len(grids[title]), f"{path} is empty; export it again.")
        header = max(range(len(heads[title])), key=lambda row: len(set(heads[title][row]) - {""}))
        found = {title: (header, header + 1)}
    tables = {title: rows for title, rows in found.items() if rows}
    sheets = []
    for title, (header, start) in tables.items():
        name = path.name if len(tables) == 1 else f"{path.name}, sheet {title},"
        require(header >= 0, f"{name} has no header; put a row of column names above the data.")
        names = [each or f"column {index + 1}" for index, each in enumerate(heads[title][header])]
        cells = grids[title].iloc[start:].set_axis(_unique(names), axis=1)
        unused = [not given and cells.iloc[:, index].eq("").all() for index, given in enumerate(heads[title][header])]
        if separator == " ":  # which cannot show an empty cell, so that the later ones would shift
            uneven = cells.index[~cells.ne("").sum(axis=1).isin([0, sum(map(bool, heads[title][header]))])] + 1
            require(
                uneven.empty, f"{name} row {uneven.min()} has more or fewer fields than its header; save it as CSV."
            )
        labelled = ([cell for cell in row if cell] for row in heads[title][:header])
        facts = {row[0]: row[1] for row in labelled if len(row) == 2}
        cells = cells.loc[:, [not each for each in unused]].set_axis(cells.index + 1)
        sheets.append(Sheet(name, stem if len(tables) == 1 else title, cells, facts, separator))
    return sheets


def _excel(path: Path, sheet: str | None) -> dict[str, pd.DataFrame]:
    from python_calamine import CalamineError

    try:
        with pd.ExcelFile(path, engine="calamine") as book:
            titles = book.sheet_names
            require(sheet in (None, *titles), f"{path} has no sheet '{sheet}'; --sheet takes {', '.join(titles)}.")
            return pd.read_excel(book, [sheet] if sheet else titles, header=None, dtype=object, keep_default_na=False)
    except CalamineError as error:
        raise ValueError(error) from error


def _delimited(path: Path, options: ReadOptions) -> tuple[pd.DataFrame, str]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding=options.encoding) as file:
            content = file.read(MOST_BYTES + 1).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise FFBenchError(
            f"{path} is not {options.encoding} text. Name its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error
    require(len(content) <= MOST_BYTES, f"{path} unpacks to over the limit of 4 GB; split it by period.")
    require(content.strip(), f"{path} is empty; export it again.")
    head = content[: 2**24].split("\n", HEAD)[:HEAD]
    require("\0" not in head[0], f"{path} is not {options.encoding} text. If it is UTF-16, pass --encoding utf-16.")

    def widths(separator: str) -> list[int]:
        return [len(row) for row in csv.reader(head, delimiter=separator, skipinitialspace=True) if row]

    named = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator or "", options.separator)
    require(named is None or len(named) == 1, "--separator takes one character, or the word tab or space.")
    # Commas come last, since they are also decimal marks.
    splitting = (each for each in "\t;|" if sum(width > 1 for width in widths(each)) >= len(widths(each)) / 2)
    separator = named or next(splitting, ",")
    require(
        max(widths(separator)) > 1,
        f"{path} reads as one column; name what separates its fields, such as --separator space.",
    )
    grid = pd.read_csv(
        io.BytesIO(content.encode()),
        sep=separator,
        names=range(max(widths(separator))),
        dtype="str",
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    return grid.fillna(""), separator


def _dated_header(head: list[list[str]]) -> tuple[int, int] | None:
    """The rows of the header and of the first data. Titles above the header and units below it are passed over."""
    rows = [index for index, row in enumerate(head) if any(row)]
    dated = {index: {column for column, cell in enumerate(head[index]) if looks_dated(cell)} for index in rows}
    for place, index in enumerate(rows):
        if first_meaning(head[index], "year") and first_meaning(head[index], "month"):
            return index, index + 1
        if set.intersection(*(dated[each] for each in rows[place : place + 3])):
            above = rows[max(place - 3, 0) : place]
            if not above:
                return -1, index

            def merit(row: int) -> tuple[int, bool, int]:
                return len(set(head[row]) - {""}), any(means(cell, "time") for cell in head[row]), row

            header = max(above, key=merit)
            numeric = (row for row in above if row > header and any(map(_is_number, head[row])))
            return header, next(numeric, index)
    return None


def _place_header(head: list[list[str]]) -> tuple[int, int] | None:
    for index, row in enumerate(head):
        if all(first_meaning(row, axis) for axis in ("longitude", "latitude")) or all(
            first_meaning(row, axis) for axis in "xy"
        ):
            return index, index + 1
    return None


def _is_number(cell: str) -> bool:
    return cell.lstrip("+-").replace(".", "").replace(",", "").isdigit()


def _unique(names: Iterable[str]) -> list[str]:
    seen = Counter[str]()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return unique
