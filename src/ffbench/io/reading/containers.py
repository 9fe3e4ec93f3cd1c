"""Folders and zip files, and the file of flags that ``impute`` leaves beside a wide table."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import xarray as xr

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.files import DAMAGE, MOST_BYTES, beside, damaged, ending_of, read_sheets
from ffbench.io.reading.names import identity, listing
from ffbench.io.reading.netcdf import TimeSeries
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.sheets import EXCEL, NETCDF, PARQUET, SUFFIXES, TEXT, Sheet

type Readings = str | Path | Sequence[str | Path] | pd.DataFrame | xr.Dataset
TABLES = TEXT + EXCEL + PARQUET + NETCDF


def flags_of(path: Path) -> Path:
    return beside(path, f".flags{ending_of(path)}")


def paths_of(readings: Readings, besides: object = None) -> list[Path]:
    """The files that are named, with each folder's tables in its place."""
    if isinstance(readings, pd.DataFrame | xr.Dataset):
        return []
    paths: dict[Path, Path] = {}
    for name in readings if isinstance(readings, list | tuple) else [readings]:
        require(
            isinstance(name, str | Path), f"Pass a DataFrame, a Dataset or a list of files, not {type(name).__name__}."
        )
        paths |= {path.resolve(): path for path in _inside(Path(str(name)))}
    skipped = {*map(flags_of, paths), *(path.resolve() for path in _files_among(besides))}
    found = [path for key, path in paths.items() if key not in skipped]
    require(found, "No file of readings was found; name CSV, Excel, Parquet, NetCDF or zip files, or their folder.")
    return found


def input_paths(readings: Readings, sensors: object, *others: object) -> list[Path]:
    """The files that a command reads, and so must never replace."""
    return [*paths_of(readings, sensors), *_files_among(sensors, *others)]


def _files_among(*arguments: object) -> list[Path]:
    return [Path(each) for each in arguments if isinstance(each, str | Path)]


def _inside(path: Path) -> list[Path]:
    """A folder's tables, and those of its partitions, such as year=2024."""
    if not path.is_dir():
        return [path]
    wanted = [
        each
        for each in sorted(path.glob("[!.~]*"))
        if each.suffix.lower() in (*TABLES, ".zip") or (each.is_dir() and "=" in each.name)
    ]
    return [file for each in wanted for file in _inside(each)]


def read_tables(path: Path, options: ReadOptions, notes: list[str]) -> list[Sheet | TimeSeries]:
    require(path.is_file(), f"There is no file {path}.")
    if path.suffix.lower() == ".zip":
        return _unzipped(path, options, notes)
    if path.suffix.lower() in NETCDF:
        return [TimeSeries.open(path)]
    sheets = read_sheets(path, options)
    if flags_of(path).is_file():
        sheet, flags = sheets[0], read_sheets(flags_of(path), options)[0]
        keys = [name for name in flags.cells if not name.endswith(SUFFIXES)]
        if len(keys) < len(flags.cells):
            require(
                len(sheet) == len(flags) and all(_same(sheet, flags, name) for name in keys),
                f"{flags.name} has other rows than {sheet.name}; keep both as impute wrote them, or move it away.",
            )
            sheet.cells, sheet.wide = flags.cells | sheet.cells, True
    return list(sheets)


def _same(sheet: Sheet, flags: Sheet, name: str) -> bool:
    rows = range(0, len(sheet), len(sheet) // 100 + 1)
    return name in sheet.cells and all(sheet.cells[name].at(row) == flags.cells[name].at(row) for row in rows)


def _unzipped(path: Path, options: ReadOptions, notes: list[str]) -> list[Sheet | TimeSeries]:
    """The largest table and those like it. Archives also hold notes and lists of stations, which are left out."""
    found: list[Sheet | TimeSeries] = []
    try:
        with zipfile.ZipFile(path) as archive, TemporaryDirectory() as folder:
            members = [each for each in archive.infolist() if Path(each.filename).suffix.lower() in TABLES]
            members = [each for each in members if not Path(each.filename).name.startswith(".")]
            members.sort(key=lambda member: -member.file_size)
            require(members, f"{path} holds no CSV, Excel, Parquet or NetCDF file; unpack it, and name the table.")
            size = sum(each.file_size for each in members)
            require(size <= MOST_BYTES, f"{path} unpacks to over the limit of 4 GB; unpack it, and name its files.")
            for member in members:
                try:
                    found += read_tables(Path(archive.extract(member, folder)), options, notes)
                except FFBenchError as error:
                    reason = str(error).replace(folder, str(path))
                    require(member.file_size < members[0].file_size / 4, reason)
                    notes.append(f"Left out: {reason}")
    except (*DAMAGE, RuntimeError) as error:  # the last for a password, or an unknown compression
        raise damaged(path, error) from error
    sheets = [each.sheet if isinstance(each, TimeSeries) else each for each in found]
    names = [{identity(name) for name in sheet.cells} for sheet in sheets]
    first = identity(next(iter(sheets[0].cells), ""))
    alike = [2 * len(own & names[0]) >= min(len(own), len(names[0])) and first in own for own in names]
    if others := [sheet.name for sheet, kept in zip(sheets, alike, strict=True) if not kept]:
        notes.append(f"Left out of {path.name}, for having other columns than {sheets[0].name}: {listing(others)}.")
    return [each for each, kept in zip(found, alike, strict=True) if kept]
