"""Numbers as people spell them, and the codes that stand for none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError
from ffbench.io.reading.cells import Distinct
from ffbench.io.reading.names import identity

NO_READING = r"|[-–—.?*/]+|n/?a|n\.a\.|nan|nat|null|none|nil|no ?data|missing|[+-]?inf(inity)?|∞|<na>|\\n|#[\w/]+[!?]?"
COMPASS = ["N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE", "S", "SSW", "SW", "WSW", "W", "WNW", "NW", "NNW"]
_NUMBER = {
    mark: rf"[+-]?((\d+|[1-9]\d{{0,2}}([{other} ']\d{{3}})+)(\{mark}\d*)?|\{mark}\d+)([eE][+-]?\d+)?"
    for mark, other in ((".", ","), (",", "."))
}
_SURE_CODE = re.compile(r"-9{3,}(\.9+)?|-(8888|7777|32768|32767)|-?9\.969\d*e\+36|-?(1|3\.4\d*)e\+[23]\d")
_LIKELY_CODE = re.compile(r"-?9{2,}(\.9+)?|32767|65535")


@dataclass(eq=False)
class Numbers:
    """A column read as numbers.

    Attributes:
        values: (R,) in float64, NaN where the cell has no number.
        unread: (R,), whether it has text that is neither a number nor known to mean none.
        is_numeric: Whether numbers outweigh such text, in rows or in variety.
        compass: Whether the numbers are degrees that were written as points of the compass.
    """

    values: NDArray
    unread: NDArray
    is_numeric: bool
    compass: bool = False


class NumberReader:
    """Reads the columns of one table, which share a decimal mark."""

    def __init__(self, cells: pd.DataFrame, decimal: str | None, missing: Sequence[str | float] = ()) -> None:
        self.cells, self.missing = cells, {identity(word) for word in missing}
        self._texts = {
            name: Distinct.of(column) for name, column in cells.items() if not pd.api.types.is_numeric_dtype(column)
        }
        self.decimal = decimal or self._mark()
        self._read: dict[str, Numbers] = {}

    def _mark(self) -> str:
        votes, doubtful = {".": 0, ",": 0}, None
        for name, cells in self._texts.items():
            dot, comma = (cells.plain.str.fullmatch(_NUMBER[mark]) & ~cells.typed for mark in ".,")
            if (dot | comma).mean() >= 0.3:
                votes["."] += (dot & ~comma).sum()
                votes[","] += (comma & ~dot).sum()
                if (either := dot & comma & cells.plain.str.contains(",")).any():
                    doubtful = f"'{cells.plain[either].iloc[0]}' in '{name}'"
        if doubtful and not any(votes.values()):
            raise FFBenchError(f"The comma of {doubtful} could mark decimals or thousands; pass --decimal , or .")
        return "," if votes[","] > votes["."] else "."

    def __getitem__(self, name: str) -> Numbers:
        if name not in self._read:
            self._read[name] = self._from_text(name) if name in self._texts else self._from_numbers(name)
        return self._read[name]

    def _from_numbers(self, name: str) -> Numbers:
        values = self.cells[name].to_numpy(float, na_value=np.nan)
        is_flag = pd.api.types.is_bool_dtype(self.cells[name])
        values = np.where(np.isfinite(values) & (not is_flag), values, np.nan)
        return Numbers(values, np.full(len(values), is_flag), not is_flag)

    def _from_text(self, name: str) -> Numbers:
        cells = self._texts[name]
        texts, lower = cells.plain, cells.plain.str.lower()
        empty = lower.str.fullmatch(NO_READING) | lower.isin(self.missing)
        points = texts.str.upper().map({point: 22.5 * index for index, point in enumerate(COMPASS)}).astype(float)
        if compass := bool(points.count() >= 4 and points.count() > (~empty).sum() / 2):
            values = points.to_numpy(copy=True)
        else:
            mark = self.decimal
            texts = texts.mask(cells.typed, texts.str.replace(".", mark))
            digits = texts.where(texts.str.fullmatch(_NUMBER[mark])).str.replace(rf"[^\deE+\-{mark}]", "", regex=True)
            values = np.array(digits.str.replace(",", ".").tolist(), float)
        unread = np.isnan(values) & ~empty
        values[~np.isfinite(values)] = np.nan
        known = np.isfinite(values)
        is_numeric = unread.sum() < known.sum() or cells.rows(unread).sum() <= cells.rows(known).sum()
        return Numbers(cells.rows(values), cells.rows(unread), bool(is_numeric), compass)


def codes_among(values: NDArray, missing: Sequence[str | float]) -> list[float]:
    """The numbers among one variable's ``values`` that mean no reading.

    -999 and its like always do. A number such as 9999 does if it lies far from all others, unless codes are named.
    """
    named = pd.to_numeric(pd.Series(missing, dtype="str").str.replace(",", "."), errors="coerce").dropna().tolist()
    distinct = np.unique(values[~np.isnan(values)])
    given = np.isin(distinct.astype(np.float32), np.array(named, np.float32))
    ends = np.r_[distinct[:4], distinct[-4:]]
    spelled = {value: np.format_float_positional(np.float32(value), trim="-") for value in ends if abs(value) < 1e19}
    spelled |= {value: f"{value:.5g}" for value in ends if abs(value) >= 1e19}
    sure = [value for value, cell in spelled.items() if _SURE_CODE.fullmatch(cell)]
    likely = [value for value, cell in spelled.items() if _LIKELY_CODE.fullmatch(cell) and not missing]
    rest = distinct[~np.isin(distinct, sure + likely) & ~given]
    if len(rest) > 1:
        reach = 2 * (rest[-1] - rest[0])
        below = rest[0] - reach if rest[0] < 0 else 0  # a variable that is otherwise never negative
        sure += [value for value in likely if value < below or (value > rest[-1] + reach and value >= 999)]
    return sorted({*sure, *distinct[given]})
