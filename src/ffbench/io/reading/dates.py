"""Dates as people spell them. One pattern both reads a spelling and writes new times in it."""

import calendar
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.options import ReadOptions

UNIT, LAPSE = "datetime64[us]", "timedelta64[us]"
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
CLOCK = (
    r"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?(?P<suffix> ?(?:z|[a-z]{3,4})? ?(?:[+-]\d\d?(?::?\d\d)?)?)"
)
_WEEKDAY, _THEN_CLOCK = r"(?:(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*),? )?", rf"(?:(?:,? +|[T_:-]){CLOCK})?"
_NAME, _DAY = rf"(?P<name>(?:{'|'.join(MONTHS)})[a-z]*)\.?", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR, _ANY_YEAR = r"(?P<year>\d{4})", r"(?P<year>\d{4}|\d\d)"
_PACKED = r"(?P<month>0\d|1[0-2])(?P<day>[0-3]\d)"
_DAYS = (
    rf"{_YEAR}[-/.年](?P<month>\d\d?)[-/.月]{_DAY}日?",
    r"(?P<a>\d\d?)[-/.] ?(?P<b>\d\d?)[-/.] ?(?P<c>\d{4}|\d\d)",
    rf"{_DAY}\.?[- /]?{_NAME}[- /]?{_ANY_YEAR}",
    rf"{_NAME}[- /]?{_DAY}(?:,? |[-/]){_ANY_YEAR}",
    rf"{_YEAR}[- /]{_NAME}[- /]{_DAY}",
)
SPELLED = (
    *(_WEEKDAY + day + _THEN_CLOCK for day in _DAYS),
    rf"(?P<year>(?:1[89]|20)\d\d){_PACKED}(?:[T _:-]?{CLOCK})?",
    rf"{_YEAR}[-/](?P<month>0\d|1[0-2])",
    rf"(?P<month>\d\d?)/{_YEAR}",
    rf"{_NAME}[- /]?{_ANY_YEAR}",
    rf"{_YEAR}-(?P<doy>[0-3]\d\d){_THEN_CLOCK}",
)
_DIGITS = (
    SPELLED[5],
    r"(?P<year>(?:1[89]|20)\d\d)(?P<month>\d\d)?",
    rf"(?P<year>(?:19|20)\d\d)(?P<doy>[0-3]\d\d)(?:{CLOCK})?",
    rf"(?P<year>\d\d){_PACKED}(?:(?P<hour>\d\d)(?P<minute>\d[05])?)?",
)
"""What digits alone may be, in a column that is named as a time."""
_COUNTS = ((1e17, 5e18, "ns"), (1e14, 5e15, "us"), (1e11, 5e12, "ms"), (1e8, 5e9, "s"), (2e4, 7e4, "D"))
DATED = re.compile("|".join(re.sub(r"\?P<\w+>", "?:", form) for form in SPELLED), re.IGNORECASE)
ORDERS = {
    "dayfirst": {"a": "day", "b": "month", "c": "year"},
    "monthfirst": {"a": "month", "b": "day", "c": "year"},
    "yearfirst": {"a": "year", "b": "month", "c": "day"},
}
type Speller = Callable[[pd.DatetimeIndex, NDArray], Sequence[str]]
"""Writes wall times without their offset. The second argument says which of them are written as 24:00."""


@dataclass(eq=False)
class Dates:
    """Parsed texts.

    Attributes:
        wall: What the clock showed; NaT for a text that is no date.
        offset: How far that is ahead of UTC; NaT where the text does not say.
        suffix: The offset as it was written.
        closes_days: Whether midnight is written as 24:00.
    """

    wall: NDArray
    offset: NDArray
    suffix: NDArray
    spell: Speller
    closes_days: bool = False


def days_of(year: NDArray, month: NDArray, day: NDArray) -> NDArray:
    """NaT where there is no such day. Where ``month`` is NaN, ``day`` counts through the year."""
    year = np.where(year < 100, year + np.where(year + 2000 > date.today().year + 10, 1900, 2000), year)
    months = np.nan_to_num((year - 1970) * 12 + np.nan_to_num(month - 1)).astype(int)
    first, after = (each.astype("datetime64[M]").astype(UNIT) for each in (months, months + 1 + 11 * np.isnan(month)))
    days = first + lapse_of((day - 1) * 86_400)
    valid = (year < 3000) & ~((month < 1) | (month > 12)) & (day >= 1) & (days < after)
    return np.asarray(np.where(valid, days, None)).astype(UNIT)


def lapse_of(seconds: NDArray) -> NDArray:
    return np.where(np.abs(seconds) < 1e12, np.round(seconds * 1e6), np.nan).astype(LAPSE)


def parse_dates(texts: list[str], column: str, options: ReadOptions, forms: Sequence[str] = SPELLED) -> Dates:
    """With ``forms`` of :data:`CLOCK` alone, the times of day fall on 1 January 1970."""
    cells = pd.Series(texts, dtype="str")
    digits = cells.str.fullmatch(r"\d+([.,]\d+)?")
    if forms is not SPELLED or digits.sum() <= (cells != "").sum() / 2:
        return _parse(cells, forms, column, options)
    for form in _DIGITS:
        dates = _parse(cells, [form], column, options)
        if (~np.isnat(dates.wall)).sum() > 0.9 * digits.sum():
            return dates
    counts = cells.where(digits).str.replace(",", ".").astype(float)
    most, unit = next(((most, unit) for least, most, unit in _COUNTS if least < counts.median() < most), (0, "s"))
    zero, seconds = np.datetime64("1899-12-30" if unit == "D" else "1970", "us"), pd.Timedelta(1, unit).value / 1e9
    dates.wall = zero + lapse_of((counts.where(counts < most) * seconds).round(0 if unit == "D" else 3).to_numpy())
    dates.spell = lambda times, _: [
        np.format_float_positional(count, 6, trim="-") for count in (times - zero) / pd.Timedelta(1, unit)
    ]
    return dates


def _parse(cells: pd.Series, forms: Sequence[str], column: str, options: ReadOptions) -> Dates:
    found, left = {}, cells
    for form in forms:
        matches = pc.extract_regex(pa.array(left), f"(?i)^{form}$")
        hit = np.asarray(pc.is_valid(matches))
        found[form] = pa.Table.from_struct_array(matches.filter(hit)).to_pandas().set_axis(left.index[hit])
        if (left := left[~hit]).empty:
            break
    form = max(found, key=lambda form: len(found[form]))
    fields = pd.concat(found.values()).reindex(cells.index)
    matched = ~cells.index.isin(left.index)

    def read(field: str, convert: Callable[[str], float] = float, default: float = np.nan) -> NDArray:
        codes, texts = pd.factorize(fields[field]) if field in fields else (np.full(len(cells), -1), [])
        return np.array([*(convert(each) if each else default for each in texts), default])[codes]

    hour, minute, second = (read(field, default=0) for field in ("hour", "minute", "second"))
    half = read("half", lambda half: 12 * (half in "pP"))
    hour = np.where(np.isnan(half), hour, hour % 12 + half)
    seconds = 3600 * hour + 60 * minute + second + read("fraction", lambda digits: float(f"0.{digits}"), 0)
    time_of_day = lapse_of(np.where(matched & (seconds <= 86_400) & (minute < 60) & (second <= 60), seconds, np.nan))
    month = np.fmax(read("month"), read("name", lambda name: MONTHS.index(name[:3].lower()) + 1))
    days = days_of(read("year", default=1970), month, np.fmax(read("day", default=1), read("doy")))
    order = "dayfirst"
    if (unordered := ~np.isnan(read("a"))).any():
        parts = {order: {role: read(field) for field, role in roles.items()} for order, roles in ORDERS.items()}
        readings = {order: days_of(**each) for order, each in parts.items()}
        timed = {order: (each + time_of_day)[unordered] for order, each in readings.items()}
        order = _order(timed, cells[unordered], column, options.dates)
        days = np.where(unordered, readings[order], days)
    offset = lapse_of(read("suffix", partial(_offset, column=column, options=options)))
    suffix = fields.get("suffix", pd.Series("", cells.index)).fillna("").to_numpy(object)
    example = cells[found[form].index].pipe(lambda own: own[own.str.len().idxmax()] if len(own) else "")
    short = {field for field in found[form] if (found[form][field].str.len() == 1).any()}
    spell = partial(_spell, re.fullmatch(form, example, re.IGNORECASE), ORDERS[order], short)
    return Dates(days + time_of_day, offset, suffix, spell, bool((hour == 24).any()))


def _offset(suffix: str, column: str, options: ReadOptions) -> float:
    """In seconds."""
    if found := re.search(r"([+-])(\d\d?):?(\d\d)?$", suffix):
        return int(f"{found[1]}1") * (3600 * int(found[2]) + 60 * int(found[3] or 0))
    is_utc = suffix.strip().lower() in ("z", "utc", "gmt")
    require(
        is_utc or options.timezone, f"'{column}' has times in{suffix}, which names no single zone; pass --timezone."
    )
    return 0 if is_utc else np.nan


def _order(readings: dict[str, NDArray], cells: pd.Series, column: str, given: str | None) -> str:
    """Which order of day, month and year to take, of the times that each one gives."""
    invalid = {order: np.isnat(times) for order, times in readings.items()}
    possible = ~np.all(list(invalid.values()), 0)
    orders = [given] if given else [order for order in readings if not (invalid[order] & possible).any()]
    order = orders[0] if orders else min(readings, key=lambda order: invalid[order].sum())
    against = cells[invalid[order] & possible]
    require(
        against.empty,
        f"'{column}' is read as {order}, which '{against.min()}' cannot be; change --dates, or spell all dates alike.",
    )
    if "yearfirst" in orders[1:] and possible.any():
        # Days taken for years stretch the record several hundredfold.
        first, other = (min(np.ptp(readings[each][possible]) for each in part) for part in (orders[-1:], orders[:-1]))
        times = pd.DatetimeIndex(readings["yearfirst"][possible])
        if 5 * first < other and (times.hour.nunique() > 1 or len(times) > 31):
            return "yearfirst"
        if first > 5 * other or not 1970 <= times.year.min() <= date.today().year:
            orders.pop()
    differing = cells[np.any([readings[each] != readings[order] for each in orders], 0) & possible]
    require(
        differing.empty,
        f"'{differing.min()}' in '{column}' could be {' or '.join(orders).replace('first', ' first')}; "
        f"pass {' or '.join(f'--dates {each}' for each in orders)}.",
    )
    return order


def _spell(
    example: re.Match | None, roles: dict[str, str], short: set[str], times: pd.DatetimeIndex, closing: NDArray
) -> list[str]:
    """As ``example`` is written. The fields in ``short`` have no leading zero."""
    written = {
        roles.get(field, field): field for field, cell in (example.groupdict() if example else {}).items() if cell
    }
    needed = {"day": times.day > 1, "hour": times.hour, "minute": times.minute, "second": times.second}
    if not example or any(
        needed[role].any()
        for role in needed.keys() - written - {"day" * ("month" not in written and "name" not in written)}
    ):
        return list((times + pd.to_timedelta(closing.astype(int), "D")).astype(str))
    hours = (times.hour + 11) % 12 + 1 if "half" in written else times.hour + 24 * closing
    words = {
        "name": np.array(calendar.month_name[:])[times.month],
        "weekday": np.array(calendar.day_name[:])[times.day_of_week],
        "half": np.where(times.hour < 12, "A", "P"),
        "fraction": np.strings.zfill(np.asarray(times.microsecond).astype(str), 6),
    }
    if short & {"a", "b", "day", "month"}:
        short = short | {written.get("day", ""), written.get("month", "")}
    texts, end = np.full(len(times), "", np.dtypes.StringDType()), 0
    for role, field in sorted(written.items(), key=lambda pair: example.start(pair[1])):
        old = example[field]
        if role in words:
            new = words[role] if len(old) > 3 and role != "fraction" else words[role].astype(f"U{len(old)}")
            new = np.strings.upper(new) if old.isupper() else np.strings.lower(new) if old.islower() else new
        elif role != "suffix":
            numbers = hours if role == "hour" else getattr(times, role.replace("doy", "day_of_year"))
            new = np.strings.zfill(
                np.asarray(numbers % 10 ** max(len(old), 2)).astype(str), len(old) * (field not in short)
            )
        texts = texts + example.string[end : example.start(field)] + ("" if role == "suffix" else new)
        end = example.end(field)
    return (texts + example.string[end:]).tolist()
