"""From the columns of readings to variables: their codes, marks, units and directions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.columns import first_rows, labels_of, text
from ffbench.io.reading.layout import Layout
from ffbench.io.reading.likeness import MOST_VARIABLES
from ffbench.io.reading.names import first_meaning, identity, listing, means, pick, unit_of
from ffbench.io.reading.numbers import Kind, likely_codes, named_codes
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.profiles import Profile, Profiles
from ffbench.io.reading.rows import Rows
from ffbench.io.reading.variables import Variable

MOST_SHOWN = 2**21
"""A variable is described from about this many of its readings at most, and its extremes."""
type Parts = list[tuple[Profile, NDArray]]
"""The columns that hold a variable, each with a mask of the cells that are that variable's."""


@dataclass(eq=False)
class Quantities:
    """The K columns of readings, in which codes are now NaN, and their variables.

    Attributes:
        variable_of: (R, 1) or (1, K); -1 for cells that are not filled.
    """

    columns: list[Profile]
    variable_of: NDArray
    variables: list[Variable]
    units: list[str]


def read_quantities(rows: Rows, layout: Layout, profiles: Profiles, options: ReadOptions) -> Quantities:
    columns, wanted = [profiles[name] for name in layout.values], options.variables
    if layout.parameter:
        codes, names = labels_of([rows.cells[name] for name in layout.parameter])
        variable_of, examples = codes[:, None], first_rows(codes)
        if wanted and [identity(name) for name in wanted] != [identity(name) for name in layout.values]:
            chosen = {pick(name, names, "--variables") for name in wanted}
            names = [name if name in chosen else "" for name in names]
        split = [each.split_by(codes) for each in columns]
    else:
        require(
            len(wanted) <= 1 or not layout.wide,
            "A wide table has one variable, which --variables names; or pass --layout long.",
        )
        names = list(wanted or ["value"]) if layout.wide else layout.values
        variable_of, examples = np.arange(len(columns))[None] * (not layout.wide), np.zeros(len(names), int)
        split = [
            (each, np.broadcast_to(index, each.kinds.shape))
            for each, index in zip(columns, variable_of[0], strict=True)
        ]
    require(
        sum(map(bool, names)) <= MOST_VARIABLES, f"{len(names)} variables are over the limit of 200; check --layout."
    )
    for name in (str(code).rpartition("=")[0] for code in options.missing):
        if name:
            pick(name, dict.fromkeys([*names, *rows.cells]), "--missing")
    angles = {pick(name, names, "--angles") for name in options.angles if name != "none"}
    unit_column = first_meaning(rows.cells, "unit") if layout.parameter or len(names) == 1 else None

    found = Quantities([column for column, _ in split], variable_of, [], [])
    renumbered, empty = np.full(len(names), -1, np.int32), []
    for index, name in ((index, name) for index, name in enumerate(names) if name):
        parts = [(column, own) for column, owners in split if (own := owners == index).any()]
        title = rows.series.dataset[name].attrs.get("standard_name", name) if rows.series else name
        units = {column.unit for column, _ in parts}
        unit = units.pop() if len(units) == 1 else ""
        unit = unit or unit_of(name) or (rows.cells[unit_column].at(examples[index]) if unit_column else "")
        is_angle = name in angles if options.angles else means(title, "angle")
        _drop_codes(
            name, parts, 360 if is_angle else 100 if means(title, "humidity") or unit == "%" else None, rows, options
        )
        readings = _readings(parts)
        if not len(readings):
            empty.append(name)
            continue
        highest = np.abs(readings).max()
        require(highest < 1e15, f"{name} has {highest:g}; pass it to --missing.")
        worded = any((column.kinds[own] == Kind.POINT).any() for column, own in parts)
        if not options.angles:
            is_angle = highest <= 360 and (is_angle or _wraps(readings))
        variable = Variable.of(name, readings, bool(is_angle or worded), worded)
        in_tens = re.search(r"10|tens|deca", f"{name} {unit}".lower().replace("10m", "")) or highest > 30
        if is_angle and highest <= 36 and in_tens and not (readings % 1).any():
            variable = replace(variable, turn=36.0)
        renumbered[index] = len(found.variables)
        found.variables.append(variable)
        found.units.append(unit)
    require(found.variables, f"{listing(empty)} has no readings; name other --variables.")
    if empty:
        rows.notes.append(f"No readings, and so left empty: {listing(empty, 30)}.")
    return replace(found, variable_of=renumbered[variable_of])


def _drop_codes(name: str, parts: Parts, ceiling: float | None, rows: Rows, options: ReadOptions) -> None:
    """Turn one variable's codes into gaps, refuse its words, and note what was found."""
    named = False
    for column, own in parts:
        if missing := options.missing_in(name, column.name):
            column.drop_words(missing, own)
            if (codes := named_codes(column.numbers[own], missing)) is not None:
                column.drop(own & np.isin(column.numbers, codes), Kind.CODE)
                named = True
        if (words := own & (column.kinds == Kind.WORD)).any():
            row = int(words[column.column.codes].argmax())
            cell = column.column.at(row)[:40]
            raise FFBenchError(
                f"{rows.where(row)} has '{cell}' under '{column.name}', which is no number. Correct it, "
                f"or pass --missing '{cell}' if it means no reading, or --decimal if the mark was misread."
            )
    likely = [] if named else likely_codes(_known(parts), ceiling)
    if ceiling == 360:  # one or two values beyond a full turn stand for calm, variable or missing
        beyond = {number for numbers, _ in _known(parts) for number in np.unique(numbers[numbers > 400])[:3]}
        likely += beyond if len(beyond) <= 2 else ()
    for column, own in parts if likely else ():
        column.drop(own & np.isin(column.numbers, likely), Kind.CODE)
    fates = {
        Kind.CODE: "count as gaps",
        Kind.MARKED: "have a mark, and are kept as readings",
        Kind.LIMIT: "are readings beyond a limit; one below it counts as half of it",
    }
    for kind, fate in fates.items():
        cells = [(column, mask) for column, own in parts if (mask := own & (column.kinds == kind)).any()]
        if cells:
            examples = dict.fromkeys(
                text(cell) for column, mask in cells[:20] for cell in column.column.cells[mask][:20]
            )
            count = sum(column.counts[mask].sum() for column, mask in cells)
            rows.notes.append(f"{name}: {count:,} cells of {listing(examples, 3)} {fate}.")


def _known(parts: Parts) -> Iterator[tuple[NDArray, NDArray]]:
    for column, own in parts:
        mask = own & (column.kinds <= Kind.POINT)
        yield column.numbers[mask], column.counts[mask]


def _readings(parts: Parts) -> NDArray:
    """A variable's readings in the order of the rows, column after column."""
    stride = sum(int(column.counts[own].sum()) for column, own in parts) // MOST_SHOWN + 1
    readings = []
    for column, own in parts:
        known, codes = own & (column.kinds <= Kind.POINT), column.column.codes
        is_known: NDArray = known[codes]
        shown: NDArray = codes[is_known]
        shown = shown[::stride]
        readings.append(column.numbers[shown])
        if stride > 1 and known.any():
            numbers: NDArray = column.numbers[known]
            readings.append(np.array([numbers.min(), numbers.max()]))
    return np.concatenate(readings)


def _wraps(readings: NDArray) -> bool:
    """Whether readings leap between about 0 and about 360 more often than by half of that, as only directions do."""
    leaps = np.abs(np.diff(readings))
    around, across = (leaps > 320).sum(), ((leaps > 100) & (leaps < 260)).sum()
    return bool(readings.min() >= 0 and readings.max() >= 350 and around > max(3, across) and np.median(leaps) > 0)
