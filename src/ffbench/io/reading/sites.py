"""Stations' names and coordinates."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.clock import Cells
from ffbench.io.reading.columns import first_rows, joined, plain
from ffbench.io.reading.files import read_sheets
from ffbench.io.reading.names import first_meaning, identity, listing, means, pick, words
from ffbench.io.reading.numbers import Kind, decimal_mark, read_cells, sure_codes
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.profiles import Profile, Profiles
from ffbench.io.reading.sheets import Sheet, place_header

type Table = str | Path | pd.DataFrame
_DEGREES = re.compile(
    r"""(?P<before>[NSEW])? ?(?P<sign>[-+])?(?P<parts>(\d+(\.\d+)?([°OD:'′’"”M -]+|$|(?=[NSEW]))){1,3})"""
    r"(?P<after>[NSEW])?"
)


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


def read_degrees(cell: str) -> float:
    """From 47.175, 47,175, 47°10'30"N, N 47 10.5 or 471030N."""
    found = _DEGREES.fullmatch(plain(cell).upper().replace(",", "."))
    if not found:
        return math.nan
    side, parts = found["before"] or found["after"] or "", re.findall(r"\d+(?:\.\d+)?", found["parts"])
    if side and len(parts) == 1 and (packed := re.fullmatch(r"(\d{2,3})(\d\d)(\d\d)?(\.\d+)?", parts[0])):
        parts = [each for each in packed.groups()[:3] if each]
        parts[-1] += packed[4] or ""
    numbers = [float(part) for part in parts]
    size = sum(number / 60**place for place, number in enumerate(numbers))
    if max(numbers[1:], default=0) > 60:
        return math.nan
    return -size if found["sign"] == "-" or side in ("S", "W") else size


def read_places(columns: Cells, decimal: str | None) -> tuple[NDArray, NDArray, str | None]:
    """From two columns of coordinates: each row's place, those places (P, 2), and why any is unreadable."""
    codes = joined(*(column.keys() for column in columns.values()))
    pair = {name: column.take(first_rows(codes)) for name, column in columns.items()}
    degrees, fault, axes = means(next(iter(pair)), "longitude"), None, []
    for (name, column), most in zip(pair.items(), (360, 90), strict=True):
        # Degrees have no thousands, so each of their commas is a decimal mark.
        numbers, kinds = read_cells(column, "." if degrees else decimal or decimal_mark(pair))
        given, texts = (kinds != Kind.BLANK) & ~sure_codes(numbers), column.texts()
        has_parts = np.array([degrees and ("," in each or " " in each) for each in texts])
        for index in np.flatnonzero(given & ((kinds != Kind.NUMBER) | has_parts)):
            numbers[index] = read_degrees(texts[index]) if degrees else np.nan
        wrong = given & ~(np.abs(numbers) <= (most if degrees else np.inf))
        if wrong.any():
            fault = f"'{texts[wrong.argmax()][:40]}' in '{name}' is no coordinate{' in degrees' * degrees}"
        axes.append(np.where(given & ~wrong, numbers, np.nan)[column.codes])
    places = np.stack(axes, 1)
    places[np.isnan(places).any(1)] = np.nan
    return codes, places, fault


def covariates(profiles: Iterable[Profile], rows: NDArray) -> dict[str, NDArray]:
    """The columns of numbers that describe places, such as their elevation, at one row for each place."""
    found: dict[str, NDArray] = {}
    for profile in (each for each in profiles if each.numeric and each.share):
        values, levels = profile.values(rows), profile.levels
        if means(profile.name, "elevation") and "elevation" not in found:
            in_feet = re.search(r"\b(ft|feet)\b", words(f"{profile.name} {profile.unit}"))
            found["elevation"] = values * (0.3048 if in_feet else 1)
            continue
        counted = (np.diff(levels) == 1).all() or (levels[0] >= 1000 and len(str(levels[0])) == len(str(levels[-1])))
        is_id = (
            profile.whole
            and not profile.unit
            and (means(profile.name, "place") or (counted and len(levels) == len(values)))
        )
        named = means(profile.name, "sensor", "label", "record", "time", "flag", "longitude", "latitude", "x", "y")
        if len(levels) > 1 and not is_id and not named:
            found[profile.name] = values
    return found


@dataclass(eq=False)
class Sites:
    """A table of places.

    Attributes:
        labels: Its other columns, as text. Any of them may hold the names.
        coordinates: (N, 2).
        static: (N,) by name: elevation and the like, NaN where unknown.
        fault: What is wrong with the coordinates that are NaN.
    """

    name: str
    labels: dict[str, list[str]]
    coordinates: NDArray
    degrees: bool
    static: dict[str, NDArray]
    fault: str | None = None

    @classmethod
    def read(cls, table: Table, options: ReadOptions, strict: bool = True) -> Sites:
        """Unless ``strict``, places without readable coordinates are kept, with NaN."""
        if isinstance(table, pd.DataFrame):
            sheet = Sheet.of(table, "The table of places")
        else:
            sheet = read_sheets(Path(table), ReadOptions(encoding=options.encoding), place_header)[0]
        pair = coordinate_columns(sheet.cells, options.coordinates)
        require(
            pair and len(sheet),
            f"{sheet.name} has no longitude and latitude, or x and y, among {listing(sheet.cells)}; "
            "name them with --coordinates.",
        )
        codes, places, fault = read_places({name: sheet.cells[name] for name in pair}, options.decimal)
        placed = ~np.isnan(places[codes, 0])
        swapped = (
            fault and not read_places(dict(zip(pair, map(sheet.cells.__getitem__, pair[::-1]), strict=True)), None)[2]
        )
        require(not swapped, f"{fault}; check that '{pair[0]}' and '{pair[1]}' are not swapped, or name them x and y.")
        require(not (strict and fault), f"{fault}; write it as a decimal number, or name the columns x and y.")
        require(placed.any() or fault, f"{sheet.name} has no row with both coordinates; fill them in.")
        others = {name: column for name, column in sheet.cells.items() if name not in pair}
        rows = np.flatnonzero(placed if strict else placed | np.any([each.has_text() for each in others.values()], 0))
        labels = {
            name: np.array(column.texts(), object)[column.codes[rows]].tolist() for name, column in others.items()
        }
        numeric = {name: column for name, column in sheet.cells.items() if not means(name, "sensor", "label")}
        profiles = Profiles(others, sheet.units, options.decimal or decimal_mark(numeric, ask=False), ReadOptions())
        static = covariates((profiles[name] for name in others), rows)
        return cls(sheet.name, labels, places[codes[rows]], means(pair[0], "longitude"), static, fault)

    def names(self) -> list[str]:
        """The places' names where nothing says which column holds them."""
        column = first_meaning(self.labels, "sensor") or next(
            (name for name in self.labels if not means(name, "elevation")), None
        )
        return self.labels[column] if column else [str(row + 1) for row in range(len(self.coordinates))]

    def find(self, names: Sequence[str]) -> tuple[NDArray, str | None]:
        """The row of each name or -1, by the column that knows most of them; and that column."""
        best, found = np.full(len(names), -1), None
        for column in sorted(self.labels, key=lambda column: not means(column, "sensor")):
            if (best < 0).any() and not means(column, "elevation"):
                rows = _match(names, self.labels[column])
                if (rows >= 0).sum() > (best >= 0).sum():
                    best, found = rows, column
        return best, found


def _match(names: Sequence[str], labels: Sequence[str]) -> NDArray:
    """Exactly at first; then without punctuation, and without the zeros that spreadsheets strip, if that is unique."""
    rows = np.full(len(names), -1)
    for form in (identity, lambda name: words(name).replace(" ", ""), lambda name: identity(name).lstrip("0")):
        if (rows >= 0).all():
            break
        places = {form(label): row for row, label in enumerate(labels)}
        labelled = Counter(form(label) for label in {identity(label): label for label in labels}.values())
        named = Counter(map(form, names))
        for index in np.flatnonzero(rows < 0).tolist():
            key = form(names[index])
            if key and labelled[key] == named[key] == 1:
                rows[index] = places[key]
    return rows
