"""Writing a table in the format that its file's name asks for, a block of rows at a time."""

import gzip
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.core.formulas import as_text
from ffbench.io.reading.columns import Column, blocks
from ffbench.io.reading.sheets import PARQUET, TEXT

EXCEL_ROWS = 2**20 - 1
FORMATS = (*TEXT, *PARQUET, ".xlsx")
_HARMLESS = re.compile(r"[-+]?(\d[\d.,' ]*([eE][-+]?\d+)? ?[A-Za-z*#]{0,2}|[\d.,]*) *|'[-=+@'].*", re.DOTALL)
"""Numbers, and what is guarded already."""


@dataclass(eq=False)
class Part:
    """Some rows of one column. A text file takes the given cell where there is one; other formats take the numbers.

    Attributes:
        given: Cells, with a code of -1 where there is none. All blocks of a column share the same cells.
        numbers: Floats or booleans.
    """

    given: Column | None = None
    numbers: NDArray | None = None

    def cells(self) -> Any:
        assert self.given is not None
        return self.given.cells.take(self.given.codes, allow_fill=True)


type Block = dict[str, Part]


def frame_of(block: Block) -> pd.DataFrame:
    columns = {name: part.cells() if part.numbers is None else part.numbers for name, part in block.items()}
    return pd.DataFrame(columns, copy=False)


def write_table(path: Path, table: pd.DataFrame, separator: str | None, decimal: str) -> None:
    def part(name: str) -> Part:
        if table[name].dtype in (bool, float, np.float32):
            return Part(None, table[name].to_numpy())
        codes, cells = pd.factorize(table[name])
        return Part(Column(codes, cells.array), None)

    def cut(whole: Part, rows: slice) -> Part:
        given = whole.given and Column(whole.given.codes[rows], whole.given.cells)
        return Part(given, None if whole.numbers is None else whole.numbers[rows])

    parts = {name: part(name) for name in table}
    cuts = ({name: cut(whole, rows) for name, whole in parts.items()} for rows in blocks(max(len(table), 1)))
    write_blocks(path, cuts, separator, decimal)


def write_blocks(path: Path, table: Iterable[Block], separator: str | None, decimal: str) -> None:
    kind = path.suffix.lower()
    if kind in PARQUET:
        _write_parquet(path, map(frame_of, table))
    elif kind == ".xlsx":
        _write_excel(path, pd.concat(map(frame_of, table)))
    else:
        opener: Any = partial(gzip.open, compresslevel=4) if kind == ".gz" else open
        with opener(path, "wb") as file:
            _write_text(file, table, "\t" if kind == ".tsv" else (separator or ",").replace(" ", ","), decimal)


def _write_text(file: IO[bytes], table: Iterable[Block], separator: str, decimal: str) -> None:
    @lru_cache(2**16)
    def field(cell: str) -> str:
        """As text that cannot run as a spreadsheet's formula, and in quotes if it needs them."""
        cell = cell if _HARMLESS.fullmatch(cell) else as_text(cell)
        return f'"{cell.replace('"', '""')}"' if re.search(f'["\r\n{re.escape(separator)}]', cell) else cell

    def numerals(numbers: Any) -> pa.Array:
        texts = pc.cast(pa.array(numbers, from_pandas=True), pa.string())
        if numbers.dtype.kind == "f" and (large := np.abs(np.asarray(numbers, float)) >= 1e10).any():
            texts = pc.replace_with_mask(texts, large, [str(each).removesuffix(".0") for each in numbers[large]])
        if decimal == ".":
            return texts
        texts = pc.replace_substring(texts, ".", decimal)
        return pc.replace_substring_regex(texts, "(.*,.*)", r'"\1"') if decimal == separator else texts

    def spelled(column: Column) -> pa.Array:
        if column.cells.dtype.kind in "fiub":
            return numerals(pd.Series(column.cells))
        cells = column.cells if column.cells.dtype == "str" else pd.Series(column.cells).astype("str").array
        return pa.array(
            (field(cell) if isinstance(cell, str) else None for cell in Column(column.codes, cells)), pa.string()
        )

    known: dict[str, pa.Array] = {}
    for index, block in enumerate(table):
        if index == 0:
            known = {name: spelled(part.given) for name, part in block.items() if part.given}
            file.write((separator.join(field(str(name)) for name in block) + "\n").encode())
        columns = []
        for name, part in block.items():
            if part.given is None:
                columns.append(numerals(part.numbers))
                continue
            absent = part.given.codes < 0
            columns.append(known[name].take(pa.array(part.given.codes, mask=absent)))
            if part.numbers is not None:
                columns[-1] = pc.coalesce(columns[-1], numerals(np.where(absent, part.numbers, np.nan)))
        lines = pc.binary_join_element_wise(*columns, separator, null_handling="replace")
        if len(lines):
            file.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer())
            file.write(b"\n")


def _write_parquet(path: Path, frames: Iterable[pd.DataFrame]) -> None:
    texts = (frame.astype({name: "str" for name in frame if frame[name].dtype == object}) for frame in frames)
    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in texts)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table.cast(first.schema))


def require_fits(path: Path, rows: int, columns: int) -> None:
    require(
        path.suffix.lower() != ".xlsx" or (rows <= EXCEL_ROWS and columns <= 2**14),
        f"About {rows:,} rows of {columns:,} columns do not fit in an Excel sheet; give -o a .csv or .parquet file.",
    )


def _write_excel(path: Path, table: pd.DataFrame) -> None:
    require_fits(path, *table.shape)
    zoned = {name: "str" for name in table if isinstance(table[name].dtype, pd.DatetimeTZDtype)}  # Excel has no zones
    options = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
    with pd.ExcelWriter(path, engine="xlsxwriter", engine_kwargs=options) as book:
        table.astype(zoned).to_excel(book, index=False)
