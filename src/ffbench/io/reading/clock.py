"""The columns that give each row's time: finding them, reading them, and writing new times in their spelling."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta, tzinfo
from datetime import time as time_of_day

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.cells import Distinct, text
from ffbench.io.reading.dates import CLOCK, DAY_AND_MONTH, SPELLED, UNIT, Dates, looks_dated, parse_dates
from ffbench.io.reading.names import first_meaning, listing, means, pick, words
from ffbench.io.reading.options import ReadOptions

PARTS = ("year", "month", "day", "hour", "minute", "second")
SECONDS = {"hour": 3600, "hhmm": 36, "minute": 60, "second": 1}
Columns = dict[str, str]
"""A column name by its role: ``date``, ``clock`` or one of :data:`PARTS`."""


@dataclass(eq=False)
class Clock:
    """Each row's time.

    Attributes:
        wall: (R,), what the clock showed; NaT for a row without a time.
        offset: (R,), how far that is ahead of UTC; NaT if that is unknown.
        suffix: (R,), the offset as written.
        zone: The rule for the offsets of other times, if it is known.
    """

    columns: Columns
    wall: NDArray
    offset: NDArray
    suffix: NDArray
    dates: Dates | None = None
    zone: tzinfo | None = None

    @property
    def aware(self) -> bool:
        return not np.isnat(self.offset).all()

    @property
    def instants(self) -> NDArray:
        """In UTC if the offsets are known."""
        return self.wall - self.offset if self.aware else self.wall

    def take(self, rows: NDArray) -> Clock:
        return replace(self, wall=self.wall[rows], offset=self.offset[rows], suffix=self.suffix[rows])

    def walls_at(self, instants: NDArray, near: NDArray) -> NDArray:
        """What the clock shows at ``instants``. Without a zone, each takes the offset of its row in ``near``."""
        if self.zone:
            return pd.DatetimeIndex(instants, tz="UTC").tz_convert(self.zone).tz_localize(None).to_numpy(UNIT)
        return instants + self.offset[near] if self.aware else instants

    def spell(self, times: NDArray, in_utc: bool, near: NDArray, cells: pd.DataFrame) -> dict[str, pd.Series]:
        """New cells for ``times``, of the type and spelling of the rows ``near`` them."""
        walls = self.walls_at(times, near) if in_utc else times
        codes, distinct = pd.factorize(pd.DatetimeIndex(walls))
        spelled = {}
        for role, name in self.columns.items():
            column = cells[name]
            example = next((cell for cell in column.iloc[near[:100]].tolist() if text(cell)), "")
            if isinstance(column.dtype, pd.DatetimeTZDtype):
                first = np.ones(len(times), bool)
                zoned = pd.DatetimeIndex(times).tz_localize("UTC" if in_utc else self.zone, first, "shift_forward")
                spelled[name] = pd.Series(zoned.tz_convert(self.zone)).astype(column.dtype)
                continue
            new = pd.Series(np.asarray(self._spell(role, distinct, example, column))[codes])
            if isinstance(example, str) and role == ("clock" if "clock" in self.columns else "date"):
                new = new + self.suffix[near]
            spelled[name] = pd.to_numeric(new) if isinstance(example, int | float) else new
        return spelled

    def _spell(self, role: str, times: pd.DatetimeIndex, example: object, column: pd.Series) -> pd.Index | NDArray:
        if role == "clock":
            if isinstance(example, time_of_day | timedelta):
                return times.time
            return times.strftime("%H:%M:%S" if str(example).count(":") > 1 or times.second.any() else "%H:%M")
        if role != "date":
            numbers = 100 * times.hour + times.minute if role == "hhmm" else getattr(times, role)
            width = 0 if not isinstance(example, str) else int(Distinct.of(column).texts.str.len().min())
            return numbers.astype(str).str.zfill(width)
        days = times.normalize() if len(self.columns) > 1 else times
        if isinstance(example, pd.Period):
            return days.to_period(example.freq)
        if isinstance(example, date):
            return days if isinstance(example, datetime) else days.date
        assert self.dates is not None
        return self.dates.spell(days)


def find_clocks(cells: pd.DataFrame, options: ReadOptions) -> list[Columns]:
    """Every way in which the columns give a time, the best first."""
    sample = cells.iloc[:: max(len(cells) // 500, 1)]
    shown = {name: [cell for cell in map(text, column.tolist()) if cell] for name, column in sample.items()}

    def mostly(name: str, test: Callable[[str], object]) -> bool:
        return sum(bool(test(cell)) for cell in shown[name]) > len(shown[name]) / 2

    def is_date(name: str) -> bool:
        if mostly(name, SPELLED.fullmatch):
            return True
        counted = re.compile(r"[2-6]\d{4}(\.\d+)?|(19|20)\d\d(0\d|1[0-2])?")
        return means(name, "time") and (mostly(name, looks_dated) or mostly(name, counted.fullmatch))

    clocks = [name for name in cells if mostly(name, re.compile(CLOCK, re.IGNORECASE).fullmatch)]
    parts = {role: name for role in PARTS if (name := first_meaning(cells.columns.difference(clocks), role))}
    found = [parts] if {"year", "month"} <= set(parts) else []
    for name in (name for name in cells if is_date(name) and not (found and name in parts.values())):
        columns = {"date": name}
        if not any(":" in cell or (len(cell) > 9 and cell.isdigit()) for cell in shown[name]):
            place = cells.columns.get_loc(name)
            if beside := sorted(clocks, key=lambda clock: abs(cells.columns.get_loc(clock) - place - 0.5)):
                columns["clock"] = beside[0]
            elif parts.get("hour", name) != name:
                columns |= {role: parts[role] for role in PARTS[3:] if role in parts}
        found.append(columns)

    def merit(columns: Columns) -> tuple[float, bool, bool]:
        names, example = list(columns.values()), shown[next(reversed(columns.values()))][0]
        variety = len(cells[names].drop_duplicates()) if len(found) > 1 else 1
        zoned = re.search(r"utc|gmt", words(names[0])) or re.search(r":\d\d ?(Z|[+-]\d\d)", example)
        return variety, not means(names[0], "end"), bool(zoned)

    merits = [merit(columns) for columns in found]
    most = max((variety for variety, *_ in merits), default=0)
    ranked = sorted(zip(merits, found, strict=True), key=lambda pair: pair[0][1:], reverse=True)
    found = [columns for (variety, *_), columns in ranked if variety > 0.9 * most]  # not the date of an export
    if options.time:
        names = [pick(name, cells, "--time") for name in options.time]
        roles = PARTS if means(names[0], "year") and len(names) > 1 else ("date", *PARTS[3:])
        require(len(names) <= len(roles), "--time takes a date and a time, or a year, month, day, hour and minute.")
        given = {"clock" if name in clocks else role: name for role, name in zip(roles, names, strict=False)}
        found = [given, *(columns for columns in found if not set(columns.values()) & set(names))]
    require(found, f"No column holds dates; the columns are {listing(cells)}. Name it with --time.")
    return found


def read_clock(cells: pd.DataFrame, columns: Columns, order: str | None) -> Clock:
    count, columns = len(cells), dict(columns)
    require("date" in columns or "year" in columns, f"'{columns.get('clock')}' has no dates; give --time both columns.")
    if "date" not in columns:
        parts = {role: _whole(cells[columns[role]]) if role in columns else np.ones(count) for role in PARTS[:3]}
        wall = pd.to_datetime(pd.DataFrame(parts), errors="coerce").to_numpy(UNIT)
        clock = Clock(columns, wall, np.full(count, "NaT", "timedelta64[us]"), np.full(count, "", object))
    else:
        clock = _read_dates(cells, columns, order)
    for role in [role for role in PARTS[3:] if role in columns]:
        numbers = _whole(cells[columns[role]])
        if role == "hour" and np.nanmedian(numbers) > 24:  # 1330 is half past one
            numbers, columns["hhmm"] = numbers // 100 + numbers % 100 / 60, columns.pop("hour")
        seconds = np.where(numbers <= 60, numbers, np.nan) * SECONDS[role]
        clock.wall = clock.wall + pd.to_timedelta(seconds.round(), "s").to_numpy("timedelta64[us]")
    return clock


def _read_dates(cells: pd.DataFrame, columns: Columns, order: str | None) -> Clock:
    column, name = cells[columns["date"]], columns["date"]
    if pd.api.types.is_datetime64_any_dtype(column) and "clock" not in columns:
        zone, wall = column.dt.tz, column.dt.tz_localize(None).to_numpy(UNIT)
        utc = column.dt.tz_convert(None).to_numpy(UNIT) if zone else np.datetime64("NaT", "us")
        return Clock(columns, wall, wall - utc, np.full(len(wall), "", object), zone=zone)
    days = Distinct.of(column)
    if column.dtype == object:
        _refuse_half_converted(column)
    dates = stamps = parse_dates(days.plain, order, name)
    if "clock" in columns:
        hours = Distinct.of(cells[columns["clock"]])
        iso = pd.Series(pd.DatetimeIndex(dates.wall).strftime("%Y-%m-%d "), dtype="str").fillna("")
        days = Distinct.of(iso.take(days.codes).reset_index(drop=True) + hours.plain.take(hours.codes).to_numpy())
        stamps = parse_dates(days.texts, None, columns["clock"])
    return Clock(columns, days.rows(stamps.wall), days.rows(stamps.offset), days.rows(stamps.suffix), dates)


def _refuse_half_converted(column: pd.Series) -> None:
    """A spreadsheet set to month first turns the day-first dates that it can into wrong ones, and leaves the rest."""
    cells = column.unique()
    typed = [cell for cell in cells if isinstance(cell, date)]
    left = [cell for cell in cells if isinstance(cell, str) and re.match(DAY_AND_MONTH, cell)]
    if typed and left and all(cell.day <= 12 for cell in typed):
        raise FFBenchError(
            f"'{column.name}' mixes spreadsheet dates with text such as '{left[0]}', so some days and months were "
            "probably swapped. Use the file as it was before a spreadsheet saved it."
        )


def _whole(column: pd.Series) -> NDArray:
    cells = Distinct.of(column)
    return cells.rows(pd.to_numeric(cells.plain, errors="coerce").astype(float))
