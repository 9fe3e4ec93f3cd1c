"""Stations' names and coordinates."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.cells import text
from ffbench.io.reading.names import first_meaning, identity, listing, means, pick, words
from ffbench.io.reading.numbers import NumberReader
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.sheets import Sheet, read_sheets

type Table = str | Path | pd.DataFrame


def coordinate_columns(columns: Iterable[str], named: Sequence[str] = ()) -> list[str]:
    """Those of longitude and latitude, or else of x and y; none if there are neither."""
    columns = list(columns)
    if named:
        pair = [pick(name, columns, "--coordinates") for name in named]
        return pair[::-1] if means(pair[0], "latitude") else pair
    for meanings in (("longitude", "latitude"), ("x", "y")):
        if len(pair := [name for meaning in meanings if (name := first_meaning(columns, meaning))]) == 2:
            return pair
    return []


def read_coordinates(cells: pd.DataFrame, columns: list[str], decimal: str | None) -> NDArray:
    """(R, 2); NaN where a row has none."""
    degrees = means(columns[0], "longitude")
    # Degrees have no thousands, so each of their commas is a decimal mark.
    pair = cells[columns].replace(",", ".", regex=True) if degrees else cells[columns]
    numbers = NumberReader(pair, "." if degrees else decimal)
    for name in columns:
        if numbers[name].unread.any():
            cell = text(cells[name].iloc[numbers[name].unread.argmax()])
            raise FFBenchError(f"'{cell[:40]}' in '{name}' is no coordinate; write it as a decimal number.")
    coordinates = np.stack([numbers[name].values for name in columns], 1)
    coordinates[np.isnan(coordinates).any(1) | np.isin(coordinates, (-999, -9999)).all(1)] = np.nan
    require(
        not degrees or not (np.abs(coordinates) > (360, 90)).any(),
        f"'{columns[0]}' and '{columns[1]}' are not degrees; check that they are not swapped, or name them x and y.",
    )
    return coordinates


def covariates(cells: pd.DataFrame, decimal: str | None) -> dict[str, NDArray]:
    """The columns of numbers that describe a place, such as its elevation."""
    numbers, found = NumberReader(cells, decimal), {}
    for name in cells:
        values, is_elevation = numbers[name].values, means(name, "elevation") and "elevation" not in found
        known = values[~np.isnan(values)]
        counts = len(known) > 2 and (np.diff(known) == 1).all()
        named = means(name, "sensor", "label", "time", "flag", "longitude", "latitude", "x", "y")
        if (
            numbers[name].is_numeric
            and len(known)
            and (is_elevation or not (named or counts or name == cells.columns[0]))
        ):
            found["elevation" if is_elevation else name] = np.where(np.isin(values, (-999, -9999)), np.nan, values)
    return found


@dataclass(eq=False)
class Sites:
    """A table of places.

    Attributes:
        labels: Its other columns, as text. Any of them may hold the names.
        coordinates: (N, 2).
        static: (N,) by name: elevation and the like, NaN where unknown.
    """

    name: str
    labels: pd.DataFrame
    coordinates: NDArray
    degrees: bool
    static: dict[str, NDArray]

    @classmethod
    def read(cls, table: Table, options: ReadOptions) -> Sites:
        if isinstance(table, pd.DataFrame):
            sheet = Sheet.of(table, "The table of places")
        else:
            sheet = read_sheets(Path(table), ReadOptions(encoding=options.encoding), dated=False)[0]
        columns = coordinate_columns(sheet.cells, options.coordinates)
        require(
            columns,
            f"{sheet.name} has no longitude and latitude, or x and y, among {listing(sheet.cells)}; "
            "name them with --coordinates.",
        )
        coordinates = read_coordinates(sheet.cells, columns, options.decimal)
        placed = ~np.isnan(coordinates[:, 0])
        require(placed.any(), f"{sheet.name} has no row with both coordinates; fill them in.")
        labels = sheet.cells.drop(columns=columns)[placed].map(text)
        static = covariates(sheet.cells.drop(columns=columns)[placed], options.decimal)
        return cls(sheet.name, labels, coordinates[placed], means(columns[0], "longitude"), static)

    def names(self) -> list[str]:
        """The places' names where nothing says which column holds them."""
        column = first_meaning(self.labels, "sensor") or next(iter(self.labels), None)
        return self.labels[column].tolist() if column else [str(row) for row in range(1, len(self.labels) + 1)]

    def find(self, names: Sequence[str]) -> tuple[NDArray, list[str]]:
        """The row of each name or -1, by the column that knows most of them; and that column's names."""
        best, labels = np.full(len(names), -1), self.names()
        for column in sorted(self.labels, key=lambda column: not means(column, "sensor")):
            rows = _match(names, self.labels[column].tolist())
            if (rows >= 0).sum() > (best >= 0).sum():
                best, labels = rows, self.labels[column].tolist()
        return best, labels

    def locate(self, names: Sequence[str]) -> tuple[NDArray, dict[str, NDArray]]:
        """The coordinates (S, 2) of ``names``, NaN for those not listed; and the listed stations that are left."""
        rows, labels = self.find(names)
        require(
            (rows >= 0).any(),
            f"{self.name} lists none of the stations {listing(names, 3)}; it has {listing(labels, 3)}. "
            "Spell them alike, or name the readings' column of stations with --sensor.",
        )
        places = pd.DataFrame(self.coordinates, [identity(label) for label in labels]).drop(index="", errors="ignore")
        moved = places.groupby(level=0).nunique().max(axis=1) > 1
        require(
            not moved.any(), f"{self.name} gives '{moved.idxmax()}' two places; keep one of its rows in that table."
        )
        used = {identity(labels[row]) for row in rows[rows >= 0]} | {""}
        left = {
            label: place for label, place in zip(labels, self.coordinates, strict=True) if identity(label) not in used
        }
        return np.where(rows[:, None] >= 0, self.coordinates[rows], np.nan), left


def _match(names: Sequence[str], labels: Sequence[str]) -> NDArray:
    """Exactly at first; then without punctuation, and without the zeros that spreadsheets strip, if that is unique."""
    rows = np.full(len(names), -1)
    for form in (identity, lambda name: words(name).replace(" ", ""), lambda name: identity(name).lstrip("0")):
        places = {form(label): row for row, label in enumerate(labels)}
        labelled = Counter(form(label) for label in {identity(label): label for label in labels}.values())
        named = Counter(map(form, names))
        for index in np.flatnonzero(rows < 0).tolist():
            key = form(names[index])
            if key and labelled[key] == named[key] == 1:
                rows[index] = places[key]
    return rows
