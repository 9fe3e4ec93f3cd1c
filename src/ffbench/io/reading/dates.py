"""Dates as people spell them."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require

UNIT = "datetime64[us]"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAY_AND_MONTH = r"(\d{1,2})[-/.](\d{1,2})[-/.](?:\d{4}|\d\d)(?!\d)"
_DATE = (
    rf"(?:[a-z]{{3,9}},? )?(?:\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|{DAY_AND_MONTH}|(?:19|20)\d{{6}}(?=[ T])|"
    rf"(?:\d{{1,2}}(?:st|nd|rd|th)?\.?[- /]?)?{_MONTH}[- /]?(?:\d{{1,2}}(?:st|nd|rd|th)?,? )?\d{{2,4}})"
)
CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]\.?m\.?)?(?: ?(?:z|[a-z]{3,4})?(?:[+-]\d\d(?::?\d\d)?)?)?"
SPELLED = re.compile(rf"{_DATE}(?:(?:T|,? +|_)(?:{CLOCK}|\d\d(?:\d{{4}}z?)?))?|\d{{4}}-(?:0\d|1[0-2])", re.IGNORECASE)
COMPACT = re.compile(r"(?:1[89]|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:[0-2]\d(?:[0-5]\d){0,2})?")
EPOCH = re.compile(r"[12]\d{9}(?:\d{3}|\.\d+)?")
_OFFSET = re.compile(r"(?i)(?<=[\dm]) ?(?:(?:utc|gmt)?([+-])(\d\d):?(\d\d)?|z|utc|gmt)$")
_COMPACT_FORMATS = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
EXCEL_DAY_ZERO = np.datetime64("1899-12-30", "us")
UNIX_ZERO = np.datetime64(0, "us")


def looks_dated(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in (SPELLED, COMPACT, EPOCH))


@dataclass(eq=False)
class Dates:
    """Parsed texts.

    Attributes:
        wall: What the clock showed; NaT for a text that is no date.
        offset: How far that is ahead of UTC; NaT where the text does not say.
        suffix: The offset as it was written.
        spell: Writes other wall times as these were written, without the offset.
    """

    wall: NDArray
    offset: NDArray
    suffix: NDArray
    spell: Callable[[pd.DatetimeIndex], pd.Index]


def parse_dates(texts: pd.Series, order: str | None, column: str) -> Dates:
    """``order`` says whether the day or the month comes first, where the texts leave that open."""
    offsets, suffixes = np.full(len(texts), "NaT", "timedelta64[us]"), np.full(len(texts), "", object)
    numeric = texts.str.fullmatch(r"\d+(\.\d+)?")
    if numeric.sum() > (texts != "").sum() / 2:
        counted, write = _numbers(texts.where(numeric))
        return Dates(counted, offsets, suffixes, write)

    bare = []
    for index, cell in enumerate(texts.tolist()):
        found = _OFFSET.search(cell) if ":" in cell or cell.endswith("Z") else None
        if found:
            sign, hours, minutes = found.groups("0")
            offsets[index] = np.timedelta64((-1 if sign == "-" else 1) * (60 * int(hours) + int(minutes)), "m")
            suffixes[index] = found[0]
        bare.append((cell[: found.start()] if found else cell) if SPELLED.fullmatch(cell) else None)
    stamps = pd.Series(bare, dtype="str")
    named = stamps.str.extract(r"(?i):\d\d(?: ?[ap]m)? ?([a-z]{3,4})$")[0].dropna()
    if len(named):
        raise FFBenchError(
            f"'{column}' has times in {named.iloc[0]}, which names no single zone; remove it and pass --timezone."
        )
    midnight = stamps.str.contains(r"[ T]24:00(?::00)?$")  # the end of that day
    stamps = stamps.str.replace(r"([ T])24:00", r"\g<1>00:00", regex=True)
    ordered = stamps.str.match(DAY_AND_MONTH)
    dayfirst = _day_comes_first(stamps[ordered], order, column)

    wall = pd.to_datetime(stamps.where(~ordered), format="ISO8601", errors="coerce").astype(UNIT)
    example = max(stamps.dropna(), key=len, default="")
    pattern = _pattern(example, dayfirst)
    for format_, among in ((pattern, True), ("mixed", ordered), ("mixed", ~ordered)):
        if format_ and (left := wall.isna() & stamps.notna() & among).any():
            first = dayfirst and among is ordered
            wall[left] = pd.to_datetime(stamps[left], format=format_, dayfirst=first, errors="coerce").astype(UNIT)
    wall += pd.to_timedelta(midnight.astype(int), "D")

    def spell(times: pd.DatetimeIndex) -> pd.Index:
        written = times.strftime(pattern or "%Y-%m-%d %H:%M:%S")
        exact = pattern is None or (pd.to_datetime(written, format=pattern) == times).all()
        return written if exact else times.strftime("%Y-%m-%d %H:%M:%S")

    return Dates(wall.to_numpy(UNIT), offsets, suffixes, spell)


def _pattern(example: str, dayfirst: bool) -> str | None:
    """The strftime pattern of ``example``, if pandas knows it."""
    ordered = re.match(DAY_AND_MONTH, example)
    if ordered:  # pandas guesses no two-digit year, and takes the order as a hint only
        mark, year = example[ordered.end(1)], "%Y" if ordered.end() - ordered.end(2) > 4 else "%y"
        clock = _pattern(f"2001-02-03{example[ordered.end() :]}", False)
        return clock and clock.replace("%Y-%m-%d", mark.join(["%d", "%m", year] if dayfirst else ["%m", "%d", year]))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pd.tseries.api.guess_datetime_format(example)


def _day_comes_first(stamps: pd.Series, order: str | None, column: str) -> bool:
    if stamps.empty:
        return False
    first, second = (part for _, part in stamps.str.extract(DAY_AND_MONTH).astype(int).items())
    proof = {"dayfirst": stamps[first > 12], "monthfirst": stamps[second > 12]}
    if order is None:
        proven = [name for name, found in proof.items() if len(found)]
        open_ = stamps[first != second]
        if not proven and len(open_):
            raise FFBenchError(
                f"'{open_.iloc[0]}' in '{column}' could be day first or month first; "
                "pass --dates dayfirst or --dates monthfirst."
            )
        order = proven[0] if proven else "dayfirst"
    against = proof["monthfirst" if order == "dayfirst" else "dayfirst"]
    require(
        against.empty,
        f"'{column}' is read as {order}, which '{against.min()}' cannot be; change --dates, or spell all dates alike.",
    )
    return order == "dayfirst"


def _numbers(digits: pd.Series) -> tuple[NDArray, Callable[[pd.DatetimeIndex], pd.Index]]:
    """Digits such as 20150802, Unix times, and a spreadsheet's count of days."""
    size, typical = int(digits.str.len().median()), digits.astype(float).median()
    if size in _COMPACT_FORMATS and re.fullmatch(r"(1[89]|20)\d+", digits.dropna().iloc[0]):
        wall = pd.to_datetime(digits, format=_COMPACT_FORMATS[size], errors="coerce")
        if wall.count() > 0.9 * digits.count():
            return wall.to_numpy(UNIT), lambda times: times.strftime(_COMPACT_FORMATS[size])
    known = ((1e11, 5e12, UNIX_ZERO, "ms"), (1e8, 5e9, UNIX_ZERO, "s"), (2e4, 7e4, EXCEL_DAY_ZERO, "D"))
    for least, most, zero, unit in known:
        if least < typical < most:
            counts = digits.astype(float)
            lapse = pd.to_timedelta(counts.where(counts < most), unit).dt.round("s" if unit == "D" else "ms")
            return (zero + lapse).to_numpy(UNIT), _counter(zero, pd.Timedelta(1, unit))
    return np.full(len(digits), "NaT", UNIT), lambda times: times


def _counter(zero: np.datetime64, unit: pd.Timedelta) -> Callable[[pd.DatetimeIndex], pd.Index]:
    return lambda times: ((times - zero) / unit).map("{:.15g}".format)
