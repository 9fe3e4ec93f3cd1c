"""Numbers as people spell them, and the codes that stand for none."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from enum import IntEnum
from functools import lru_cache
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.columns import Column, plain, text

COMPASS = ["N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE", "S", "SSW", "SW", "WSW", "W", "WNW", "NW", "NNW"]
_BLANK = re.compile(
    r"(?i)|[-–—.?*/]+|n/?a|n\.a\.|nan|nat|null|none|nil|no ?data|missing|mm?|[+-]?inf(inity)?|∞|<na>|\\n|#[\w/]+[!?]?"
)
_TRACE = re.compile(r"(?i)t|tr|trace|bdl|< ?(lod|loq|m?dl)")
_NUMBER = {
    mark: re.compile(
        r"(?P<limit>[<>≤≥]=? ?)?"
        rf"(?P<number>[+-]?((\d+|[1-9]\d{{0,2}}([{other} ']\d{{3}})+)(\{mark}\d*)?|\{mark}\d+)([eE][+-]?\d+)?)"
        r"(?P<mark> ?([A-Za-jl-z]{1,2}|[*#!?]+))?"
    )
    for mark, other in ((".", ","), (",", "."))
}
_DIGITS = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_RUNS = [f"{'9' * whole}.{'9' * decimals}" for whole in range(1, 13) for decimals in range(5)]
NINES = np.array([*map(float, _RUNS), *(np.float32(run) for run in _RUNS if len(run) < 9)])
_SURE_CODES = np.r_[-NINES[NINES >= 999], -8888, -7777, -32768, -32767]
_LIKELY_CODES = np.unique(np.r_[NINES[NINES >= 99], -NINES, 32767, 65535])


class Kind(IntEnum):
    """What a cell holds. The first four kinds are readings."""

    NUMBER = 0
    MARKED = 1  # such as 65s
    LIMIT = 2  # such as <0.5
    POINT = 3  # of the compass
    BLANK = 4
    CODE = 5  # such as -999
    WORD = 6


@lru_cache(2**16)
def read_cell(cell: str, decimal: str) -> tuple[float, Kind]:
    """A reading below a limit counts as half of that limit."""
    cell = plain(text(cell))
    if found := _NUMBER[decimal].fullmatch(cell):
        number = float(found["number"].translate(_DIGITS[decimal]))
        if found["limit"]:
            return number / 2 if cell[0] in "<≤" and number > 0 else number, Kind.LIMIT
        return number, Kind.MARKED if found["mark"] else Kind.NUMBER
    if cell.upper() in COMPASS:
        return 22.5 * COMPASS.index(cell.upper()), Kind.POINT
    if _TRACE.fullmatch(cell):
        return 0.0, Kind.LIMIT
    return math.nan, Kind.BLANK if _BLANK.fullmatch(cell) else Kind.WORD


def read_cells(column: Column, decimal: str) -> tuple[NDArray, NDArray]:
    """The number and the kind of each of the column's cells."""
    if column.cells.dtype.kind in "fiu":
        numbers = column.cells.to_numpy(float, na_value=np.nan, copy=True)
        return numbers, np.where(np.isfinite(numbers), np.int8(Kind.NUMBER), np.int8(Kind.BLANK))
    pairs = (read_cell(cell, decimal) if isinstance(cell, str) else read_cell(text(cell), ".") for cell in column)
    read = np.fromiter(pairs, [("number", float), ("kind", np.int8)], len(column.cells))
    return read["number"], read["kind"]


def decimal_mark(columns: Mapping[str, Column], ask: bool = True) -> str:
    """The mark under which more cells are numbers. 1,234 is a number under both."""
    votes, doubtful = {".": 0, ",": 0}, None
    for name in list(columns)[:: len(columns) // 200 + 1]:
        cells = [cell for cell in islice(columns[name], 2000) if isinstance(cell, str)]
        dot, comma = ({cell for cell in cells if read_cell(cell, mark)[1] <= Kind.LIMIT} for mark in ".,")
        if len(dot | comma) >= 0.3 * len(cells):
            votes["."] += len(dot - comma)
            votes[","] += len(comma - dot)
            doubtful = min((f"'{cell}' in '{name}'" for cell in dot & comma if "," in cell), default=doubtful)
    require(
        any(votes.values()) or not doubtful or not ask,
        f"The comma of {doubtful} could mark decimals or thousands; pass --decimal , or .",
    )
    return "," if votes[","] > votes["."] else "."


def sure_codes(numbers: NDArray) -> NDArray:
    """Which numbers mean no reading wherever they stand: -999 and its like, and the fill values of binary formats."""
    coded, low = np.abs(numbers) >= 1e20, numbers <= -999
    if low.any():
        coded[low] = np.isin(numbers[low], _SURE_CODES)
    return coded


def named_codes(numbers: NDArray, missing: Iterable[str]) -> NDArray | None:
    """Those of ``numbers`` that the user names; None if the user names no number."""
    named = pd.to_numeric([code.replace(",", ".") for code in missing], errors="coerce").astype(np.float32)
    return None if np.isnan(named).all() else np.unique(numbers[np.isin(numbers.astype(np.float32), named)])


def likely_codes(cells: Iterable[tuple[NDArray, NDArray]], ceiling: float | None) -> list[float]:
    """The runs of nines that lie far from a variable's other numbers.

    Args:
        cells: For each of the variable's columns, its numbers and how often each occurs.
        ceiling: The greatest possible reading, where that is known.
    """
    suspects, ends, codes = Counter[float](), [], []
    for numbers, counts in cells:
        suspected = _LIKELY_CODES[_LIKELY_CODES[:-1].searchsorted(numbers)] == numbers
        for number, count in zip(numbers[suspected], counts[suspected], strict=True):
            suspects[number] += count
        if len(rest := numbers[~suspected]):
            ends += [rest.min(), rest.max()]
    low, high = min(ends, default=0), max(ends, default=0)
    for value, count in suspects.items():
        repeated = count >= 3
        reach = (high - low) * (1 if repeated else 2)
        if value < 0:
            is_code = (value < low - reach or low >= 0) if value <= -99 else repeated and low >= 0 and ends
        elif ceiling and value > ceiling:
            is_code = True
        elif ceiling == 100:
            is_code = False
        else:
            is_code = value > max(high + reach, high * (1.5 if value >= 999 else 2 if repeated else 10))
        codes += [value] * bool(is_code)
    return codes
