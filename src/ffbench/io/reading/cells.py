"""Cells as text. A column is parsed once per distinct cell, whatever type its file gave it."""

import unicodedata
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.formulas import unguarded


def text(cell: object) -> str:
    if isinstance(cell, str):
        return unguarded(cell).strip()
    if pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    if isinstance(cell, datetime) and cell.tzinfo is None and cell.time() == time():
        return str(cell.date())
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell)


@dataclass(eq=False)
class Distinct:
    """A column's distinct cells as stripped text, and each row's index among them.

    Attributes:
        typed: Which of them had a type of their own, such as a spreadsheet's numbers.
    """

    codes: NDArray
    texts: pd.Series
    typed: NDArray

    @classmethod
    def of(cls, column: pd.Series) -> Distinct:
        codes, cells = pd.factorize(column, use_na_sentinel=False)
        listed = cells.tolist()
        typed = np.array([not isinstance(cell, str) for cell in listed], bool)
        return cls(codes, pd.Series([text(cell) for cell in listed], dtype="str"), typed)

    @cached_property
    def plain(self) -> pd.Series:
        """The texts with ordinary digits, spaces and minus signs."""
        if self.texts.str.isascii().all():
            return self.texts
        return self.texts.map(lambda cell: unicodedata.normalize("NFKC", cell).replace("−", "-"))

    def rows(self, per_text: pd.Series | NDArray) -> NDArray:
        return np.asarray(per_text)[self.codes]
