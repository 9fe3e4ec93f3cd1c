"""Writing a table in the format that its file's name asks for."""

import gzip
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ffbench.core.errors import require
from ffbench.core.formulas import as_text
from ffbench.io.reading.sheets import PARQUET, TEXT

EXCEL_ROWS = 2**20 - 1
FORMATS = (*TEXT, *PARQUET, ".xlsx")
ROWS_AT_ONCE = 200_000


def beside(path: Path, ending: str) -> Path:
    """filled.csv.gz and ``.html`` give filled.html."""
    return path.with_name(Path(path.name.removesuffix(".gz")).stem + ending)


def ending_of(path: Path) -> str:
    return path.name.removeprefix(beside(path, "").name)


def write_table(
    path: Path, table: pd.DataFrame, written: Mapping[str, pd.Series], separator: str | None, decimal: str
) -> None:
    """In text files, the cells of ``written`` that are not missing stand in for the table's numbers."""
    kind = path.suffix.lower()
    if kind in PARQUET:
        table.astype({name: "str" for name in table if table[name].dtype == object}).to_parquet(path, index=False)
    elif kind == ".xlsx":
        _write_excel(path, table)
    else:
        separator = "\t" if kind == ".tsv" else "," if separator in (None, " ") else separator
        opener: Any = partial(gzip.open, compresslevel=4) if kind == ".gz" else open
        with opener(path, "wt", encoding="utf-8", newline="") as file:
            for start in range(0, len(table), ROWS_AT_ONCE):
                rows = slice(start, start + ROWS_AT_ONCE)
                part = table.iloc[rows].apply(as_cells, decimal=decimal)
                for name, cells in written.items():
                    part[name] = cells.iloc[rows].fillna(part[name])
                header = [as_text(name) for name in table] if start == 0 else False
                part.to_csv(file, sep=separator, header=header, index=False, lineterminator="\n")


def as_cells(column: pd.Series, decimal: str = ".") -> pd.Series:
    """As text, in which no name can run as a spreadsheet's formula."""
    if pd.api.types.is_bool_dtype(column):
        return column.map({True: "true", False: "false"})
    codes, cells = pd.factorize(column)
    texts = pd.Series(cells).astype("str")
    if pd.api.types.is_numeric_dtype(column):
        texts = texts.str.removesuffix(".0").str.replace(".", decimal)
    elif column.dtype.kind != "M":
        harmless = texts.str.fullmatch(r"[-+]?[\d.,]*([eE][-+]?\d+)? *")
        guarded = texts.str.match(r"'[-=+@']")
        texts = texts.where(harmless | guarded, texts.map(as_text))
    return pd.Series(np.append(texts.to_numpy(object), "")[codes], column.index, "str")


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
