"""From text, Excel and Parquet files to sheets."""

import csv
import gzip
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.columns import BLOCK, Column, compact, text
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.sheets import EXCEL, PARQUET, Head, Sheet, dated_header, fullest_header, require_narrow

MOST_BYTES = 4 * 2**30
HEAD = 200
"""The header lies within this many rows of the top."""
DAMAGE = (ValueError, EOFError, csv.Error, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)
type HeaderFinder = Callable[[Head], tuple[int, int] | None]


def beside(path: Path, ending: str) -> Path:
    """filled.csv.gz and ``.html`` give filled.html."""
    return path.with_name(Path(path.name.removesuffix(".gz")).stem + ending)


def ending_of(path: Path) -> str:
    return path.name.removeprefix(beside(path, "").name)


def damaged(path: Path, error: Exception) -> FFBenchError:
    return FFBenchError(f"{path} cannot be read ({str(error).strip().partition('\n')[0][:150]}); export it again.")


def read_sheets(path: Path, options: ReadOptions, find: HeaderFinder = dated_header) -> list[Sheet]:
    """The tables of a file, each under the header that ``find`` gives."""
    require(path.is_file(), f"There is no file {path}.")
    require(path.stat().st_size <= MOST_BYTES, f"{path} is over the limit of 4 GB; split it by period.")
    kind = path.suffix.lower()
    try:
        if kind in PARQUET:
            partitions = dict(part.split("=", 1) for part in path.parent.parts if re.fullmatch(r"\w+=.+", part))
            table = pd.read_parquet(path)
            return [
                Sheet.of(table.assign(**{key: partitions[key] for key in partitions if key not in table}), path.name)
            ]
        return _excel(path, options.sheet, find) if kind in EXCEL else [_text(path, options, find)]
    except DAMAGE as error:
        raise damaged(path, error) from error


def _excel(path: Path, sheet: str | None, find: HeaderFinder) -> list[Sheet]:
    from python_calamine import CalamineError

    try:
        with pd.ExcelFile(path, engine="calamine") as book:
            titles = book.sheet_names
            require(sheet in (None, *titles), f"{path} has no sheet '{sheet}'; --sheet takes {', '.join(titles)}.")
            grids = pd.read_excel(book, [sheet] if sheet else titles, header=None, dtype=object, keep_default_na=False)
    except CalamineError as error:
        raise damaged(path, error) from error
    heads = {title: [[text(cell) for cell in row] for row in grid[:HEAD].to_numpy()] for title, grid in grids.items()}
    longest = max(grids, key=lambda title: len(grids[title]))
    require(len(grids[longest]), f"{path} is empty; export it again.")
    found = {title: rows for title, head in heads.items() if (rows := find(head))}
    sheets = []
    for title, (header, start) in (found or {longest: fullest_header(heads[longest])}).items():
        names = (f"{path.name}, sheet {title},", title) if len(found) > 1 else (path.name, path.stem)
        columns = (Column.of(column) for _, column in grids[title][start:].items())
        sheets.append(Sheet.under(heads[title], header, start, columns, *names))
    return sheets


def _text(path: Path, options: ReadOptions, find: HeaderFinder) -> Sheet:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=options.encoding) as file:
            lines = file.read(2**22).removeprefix("\ufeff").split("\n")
            lines = lines[:HEAD] if len(lines) > HEAD or not file.read(1) else lines[:-1] or lines
            if any("\0" in line for line in lines[:5]):
                raise UnicodeError
            require(any(map(str.strip, lines)), f"{path} is empty; export it again.")
            file.seek(0)
            return _delimited(file, lines, path, options, find)
    except (UnicodeError, LookupError) as error:
        with opener(path, "rb") as file:
            is_binary = re.match(rb"(?s)(?!\xff\xfe|\xfe\xff).*[\x01-\x08\x0e-\x19]", file.read(4096))
        require(
            not is_binary, f"{path} is a binary file of an unknown kind; export it as CSV, Parquet or NetCDF (.nc)."
        )
        raise FFBenchError(
            f"{path} is not {options.encoding} text. Name its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from error


def _delimited(file: IO[str], lines: list[str], path: Path, options: ReadOptions, find: HeaderFinder) -> Sheet:
    full = [line for line in lines if line.strip()]
    body = full[len(full) // 2 :][-20:]  # below any titles
    quoted = sum(bool(re.search(r"(^|[,;\t| ])'[^']*'\s*([,;\t| ]|$)", line[:1000])) for line in body)
    quote = "'" if quoted > len(body) / 2 and '"' not in body[-1] else '"'

    def split(lines: list[str], separator: str) -> Head:
        return list(csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True))

    named = {"tab": "\t", "\\t": "\t", "space": " "}.get(options.separator or "", options.separator)
    require(named is None or len(named) == 1, "--separator takes one character, or the word tab or space.")
    # Commas come last, since they are also decimal marks.
    splitting = (each for each in "\t;|" if sum(len(row) > 1 for row in split(body, each)) >= len(body) / 2)
    separator = named or next(splitting, ",")
    rows = split([f"{line}\n" for line in lines], separator)
    width = max(map(len, rows))
    require(width > 1, f"{path} reads as one column; name what separates its fields, such as --separator space.")
    head = [[text(cell) for cell in row] + [""] * (width - len(row)) for row in rows[: 10 + 10**5 // width]]
    header, start = find(head) or fullest_header(head)
    if separator == " " and head[header][0] == "#":
        head[header] = [*head[header][1:], ""]
    require_narrow([name for name in head[header] if name], path.name)
    chunks = pd.read_csv(
        file,
        **{"sep": separator, "quotechar": quote, "skipinitialspace": True, "skip_blank_lines": False},
        **{"names": range(width), "dtype": object, "na_filter": False, "low_memory": False},
        chunksize=max(4 * BLOCK // width, HEAD),
    )
    sheet = Sheet.under(head, header, start, _columns(chunks, start, path), path.name, beside(path, "").name)
    sheet.separator = separator
    if separator == " ":  # which cannot show an empty cell, so that the later ones would shift
        fields = sum(column.has_text().astype(np.int16) for column in sheet.cells.values())
        uneven = np.flatnonzero((fields != 0) & (fields != sum(map(bool, head[header])))) + start + 1
        require(
            not len(uneven),
            f"{path.name} row {min(uneven, default=0)} has more or fewer fields than its header; save it as CSV.",
        )
    return sheet


def _columns(chunks: Iterator[pd.DataFrame], start: int, path: Path) -> Iterator[Column]:
    """The columns from row ``start`` on. Only one chunk at a time is held as Python strings."""
    known: dict[str, int] = {}
    buffer, texts, count, size = bytearray(), [], 0, 0  # one buffer, as many small ones would not be given back
    for chunk in chunks:
        codes, cells = pd.factorize(chunk.to_numpy().ravel("F"))
        if len(known) > 4 * BLOCK:
            known.clear()
        new = [cell for cell in cells if cell not in known]
        known.update(zip(new, range(count, count + len(new)), strict=True))
        texts.append(pa.array(new, pa.large_string()))
        count, size = count + len(new), size + texts[-1].nbytes + len(codes)
        require(size <= 2 * MOST_BYTES, f"{path} unpacks to over the limit of 4 GB; split it by period.")
        numbered = np.fromiter(map(known.__getitem__, cells), np.int32, len(cells))
        buffer += numbered[codes].reshape(chunk.shape, order="F").tobytes()
    vocabulary = pd.array(pa.concat_arrays(texts), dtype="str")
    del known, texts
    for column in np.frombuffer(buffer, np.int32).reshape(-1, chunk.shape[1])[start:].T:
        codes, kept = compact(np.ascontiguousarray(column), count)
        yield Column(codes, vocabulary.take(kept))
