"""The columns that give each row's time: finding them, reading them, and writing new times in their spelling."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.axis import regularity
from ffbench.io.reading.columns import Column, compact, first_rows, joined, plain, text
from ffbench.io.reading.dates import CLOCK, DATED, LAPSE, UNIT, Dates, Speller, days_of, lapse_of, parse_dates
from ffbench.io.reading.names import listing, means, pick, words
from ffbench.io.reading.options import ReadOptions

PARTS = {"year": 2999, "month": 12, "day": 31, "doy": 367, "hour": 240_000, "minute": 59, "second": 60}
"""The greatest value of each part of a time."""
type Roles = dict[str, str]
"""A column name by its role: ``date``, ``clock`` or one of :data:`PARTS`."""
type Cells = Mapping[str, Column]


@dataclass(eq=False)
class Clock:
    """The M moments that the rows name.

    Attributes:
        codes: (R,), each row's moment.
        wall: (M,), what the clock showed; NaT for rows without a time.
        offset: (M,), how far that is ahead of UTC; NaT if that is unknown.
        suffix: (M,), the offset as written.
        closes_days: Whether midnight is written as hour 24.
        zone: The rule for the offsets of other times, if it is known.
    """

    columns: Roles
    codes: NDArray
    wall: NDArray
    offset: NDArray
    suffix: NDArray
    spellers: dict[str, Speller]
    closes_days: bool
    zone: tzinfo | None = None

    @property
    def aware(self) -> bool:
        return not np.isnat(self.offset).all()

    @property
    def instants(self) -> NDArray:
        """(M,), in UTC if the offsets are known."""
        return self.wall - self.offset if self.aware else self.wall

    def take(self, rows: NDArray | slice) -> Clock:
        codes, kept = compact(self.codes[rows], len(self.wall))
        return replace(self, codes=codes, wall=self.wall[kept], offset=self.offset[kept], suffix=self.suffix[kept])

    def walls_at(self, instants: NDArray, near: NDArray) -> NDArray:
        """What the clock shows at ``instants``. Without a zone, each takes the offset of its row in ``near``."""
        if self.zone:
            return pd.DatetimeIndex(instants, tz="UTC").tz_convert(self.zone).tz_localize(None).to_numpy(UNIT)
        return instants + self.offset[self.codes[near]] if self.aware else instants

    def spell(self, times: NDArray, in_utc: bool, near: NDArray, cells: Cells) -> dict[str, pd.Series]:
        """New cells for ``times``, of the type and spelling of the rows ``near`` them."""
        walls = pd.DatetimeIndex(self.walls_at(times, near) if in_utc else times)
        offsets, suffixes = self.offset[self.codes[near]], self.suffix[self.codes[near]]
        if self.zone:
            first = np.ones(len(times), bool)
            zoned = pd.DatetimeIndex(times).tz_localize("UTC" if in_utc else self.zone, first, "shift_forward")
            zoned, known = zoned.tz_convert(self.zone), dict(zip(self.offset.tolist(), self.suffix, strict=True))
            for index in np.flatnonzero((walls - zoned.tz_convert(None) != offsets) & (suffixes != "")):
                suffixes[index] = known.get(zoned[index].utcoffset(), zoned[index].isoformat()[-6:])
        closing = self.closes_days & (walls == walls.normalize())
        walls -= pd.to_timedelta(closing.astype(int), "D")
        spelled = {}
        for role, name in self.columns.items():
            example = cells[name].cells[cells[name].codes[near[0]]]
            own = walls.normalize() if role == "date" and len(self.columns) > 1 else walls
            if isinstance(cells[name].cells.dtype, pd.DatetimeTZDtype):
                new = pd.Series(zoned)
            elif isinstance(example, pd.Period):
                new = pd.Series(own.to_period(example.freq))
            elif isinstance(example, date | time | timedelta):
                kinds = {datetime: own, date: own.date, time: own.time, timedelta: own - own.normalize()}
                new = pd.Series(next(each for kind, each in kinds.items() if isinstance(example, kind)))
            else:
                new = pd.Series(self.spellers[role](own, closing & (role != "date" or len(self.columns) == 1)))
                if not isinstance(example, str):
                    new = pd.to_numeric(new)
                elif role == ("clock" if "clock" in self.columns else "date"):
                    new += suffixes
            spelled[name] = new.astype(cells[name].cells.dtype) if cells[name].cells.dtype.kind == "M" else new
        return spelled


def find_clocks(cells: Cells, options: ReadOptions) -> tuple[list[Clock], set[str]]:
    """The clock of the readings with those that keep pace with it, and all columns that hold any kind of time."""
    names = list(cells)
    names = [name for place, name in enumerate(names) if min(place, len(names) - place) < 100 or means(name, "time")]
    shown = {name: _sample(cells[name]) for name in names}

    def mostly(name: str, pattern: str | re.Pattern) -> bool:
        return sum(bool(re.fullmatch(pattern, cell)) for cell in shown[name]) > len(shown[name]) / 2

    clocks = [name for name in names if mostly(name, rf"(?i)(?=\d\d?(:| ?[ap]m)){CLOCK}")]
    parts = _parts({name: shown[name] for name in names if name not in clocks})
    found = [parts] if "year" in parts and {"month", "doy"} & set(parts) else []
    counted = r"[2-6]\d{4}([.,]\d+)?|(1[89]|20)\d\d|\d{6,19}|\d{9,10}[.,]\d+"
    for name in names:
        is_date = mostly(name, DATED) or (means(name, "time") and mostly(name, counted))
        if is_date and not (found and name in found[0].values()):
            found.append({"date": name})
    for roles in found:
        roles |= _time_of_day(roles, names, shown, clocks, parts)
    timed = {*clocks, *(name for roles in found for name in roles.values())}
    if options.time:
        named = [pick(name, cells, "--time") for name in options.time]
        order = ["date", "hour", "minute", "second"]
        if len(named) > 1 and not mostly(named[0], DATED):
            by_day = max(_numbers(_sample(cells[named[1]])), default=0) > 12 or parts.get("doy") == named[1]
            order[:1] = ["year", "doy"] if by_day else ["year", "month", "day"]
        require(len(named) <= len(order), "--time takes a date and a time, or a year, month, day, hour and minute.")
        given = {"clock" if name in clocks else role: name for role, name in zip(order, named, strict=False)}
        found = [given, *(roles for roles in found if not set(roles.values()) & set(named))]
    require(found, f"No column holds dates; the columns are {listing(cells)}. Name it with --time.")

    read: list[Clock | FFBenchError] = []
    for roles in found:
        try:
            read.append(read_clock(cells, roles, options))
        except FFBenchError as error:  # which matters only if this is the clock of the readings
            read.append(error)
    main = read[0 if options.time or len(found) == 1 else _best(found, read, cells)]
    if isinstance(main, FFBenchError):
        raise main
    others = [each for each in read if isinstance(each, Clock) and each is not main and _keeps_pace(each, main)]
    return [main, *others], timed | set(main.columns.values())


def _sample(column: Column) -> list[str]:
    rows = np.linspace(0, len(column.codes) - 1, 100).astype(int)
    return [plain(cell) for cell in map(text, column.cells.take(column.codes[rows]).tolist()) if cell]


def _numbers(texts: list[str]) -> NDArray:
    return pd.to_numeric([cell.replace(",", ".") for cell in texts], errors="coerce").astype(float)


def _parts(shown: dict[str, list[str]]) -> Roles:
    """The columns that are named as a part of a time, and whose numbers could be that part."""
    parts: Roles = {}
    for role, most in PARTS.items():
        names = [name for name in shown if means(name, role) and name not in parts.values()]
        if role in ("minute", "second"):  # which follow the hour, unlike a minimum or millimetres
            before = parts.get("hour" if role == "minute" else "minute")
            names = [
                name for last, name in zip(shown, list(shown)[1:], strict=False) if last == before and name in names
            ]
        if role == ("doy" if "month" in parts else "day"):
            continue
        for name in names:
            numbers = _numbers(shown[name])
            fits = (numbers >= 0) & (numbers <= most) & ((numbers % 1 == 0) | (role in ("doy", "hour", "second")))
            if fits.sum() > 0.9 * len(fits):
                parts.setdefault(role, name)
    return parts


def _time_of_day(roles: Roles, names: list[str], shown: dict[str, list[str]], clocks: list[str], parts: Roles) -> Roles:
    """The columns that give the time of day to dates that have none."""
    name = roles.get("date") or roles.get("day") or roles.get("doy")
    if (
        not name
        or "hour" in roles
        or any(re.search(r"\d\d(?<!00):|[1-9]:\d\d|:(?!00)|\d{9}", cell) for cell in shown[name])
    ):
        return {}
    place = names.index(name)
    if beside := [clock for clock in clocks if not means(clock, "aside") and len(shown[clock]) > len(shown[name]) / 2]:
        return {"clock": min(beside, key=lambda clock: abs(names.index(clock) - place - 0.5))}
    if parts.get("hour", name) != name:
        return {role: parts[role] for role in ("hour", "minute", "second") if role in parts}
    for other in names[place + 1 : place + 2]:  # under any name but a station's, the numbers of all hours of the day
        hours = set(_numbers(shown[other]).tolist())
        if len(hours) > 12 and {23, 24} & hours and hours <= set(range(25)) and re.match(r"h|u", words(other)):
            return {} if means(other, "quantity") else {"hour": other}
    return {}


def _best(found: list[Roles], read: list[Clock | FFBenchError], cells: Cells) -> int:
    """Readings are taken at even times, unlike insertions, and at many times, unlike exports."""
    table = pd.DataFrame(index=range(len(found)), columns=["own", "even", "start", "zoned", "timed"], data=True)
    for index, (roles, clock) in enumerate(zip(found, read, strict=True)):
        name = next(iter(roles.values()))
        table.loc[index, ["own", "start"]] = not means(name, "aside"), not means(name, "end")
        table.loc[index, "variety"] = joined(*(cells[each].codes for each in roles.values())).max() + 1
        table.loc[index, "zoned"] = bool(re.search("utc|gmt", words(name)))
        if isinstance(clock, Clock):
            times = np.unique(clock.wall[~np.isnat(clock.wall)])
            table.loc[index, ["variety", "even"]] = len(times), regularity(times, tolerance=0)[1] > 0.5
            table.loc[index, "timed"] = len(np.unique(times - times.astype("datetime64[D]"))) > 1
            table.loc[index, "zoned"] |= clock.aware
    for kept in (table["variety"] > 1, table["own"], table["even"] & table["timed"]):
        table = table[kept[table.index]] if kept[table.index].any() else table
    table = table[table["variety"] >= 0.9 * table["variety"].max()]
    return table.sort_values(["even", "start", "zoned"], ascending=False, kind="stable").index[0]


def _keeps_pace(other: Clock, main: Clock) -> bool:
    """As the end of an interval does, or the same time in another zone."""
    lags = other.wall[other.codes[first_rows(main.codes)]] - main.wall
    return 0 < len(np.unique(lags[~np.isnat(lags)])) <= 4 and len(other.wall) > 0.9 * len(main.wall)


def read_clock(cells: Cells, roles: Roles, options: ReadOptions) -> Clock:
    require("date" in roles or "year" in roles, f"'{roles.get('clock')}' has no dates; give --time both columns.")
    codes = joined(*(cells[name].codes for name in roles.values()))
    rows = first_rows(codes)
    own = {role: cells[name].codes[rows] for role, name in roles.items()}
    unknown = np.full(len(rows), "NaT", LAPSE), np.full(len(rows), "", object)
    clock = Clock(roles, codes, np.zeros(len(rows), UNIT), *unknown, {}, False)
    parts = {"month": np.full(len(rows), np.nan), "day": np.ones(len(rows))}
    for role, name in roles.items():
        if role in ("date", "clock"):
            dates = _read_dates(cells[name], name, role, options)
            clock.wall += (dates.wall - np.datetime64(0, "us"))[own[role]]
            clock.offset, clock.suffix = dates.offset[own[role]], dates.suffix[own[role]]
            clock.spellers[role], clock.zone = dates.spell, getattr(cells[name].cells.dtype, "tz", None)
            clock.closes_days |= dates.closes_days
            continue
        numbers, clock.spellers[role] = _read_part(role, [plain(cell) for cell in cells[name].texts()], "hour" in roles)
        if role in ("hour", "minute", "second"):
            clock.wall += lapse_of(numbers)[own[role]]
            clock.closes_days |= bool((numbers == 86_400).any())
        else:
            parts[role.replace("doy", "day")] = numbers[own[role]]
    if "year" in roles:
        clock.wall += days_of(**parts) - np.datetime64(0, "us")
    return clock


def _read_dates(column: Column, name: str, role: str, options: ReadOptions) -> Dates:
    if column.cells.dtype.kind == "M" and role == "date":
        times = pd.DatetimeIndex(column.cells)
        wall = times.tz_localize(None).to_numpy(UNIT)
        utc = times.tz_convert(None).to_numpy(UNIT) if times.tz else np.datetime64("NaT", "us")
        return Dates(wall, wall - utc, np.full(len(wall), "", object), lambda times, _: times.astype(str))
    # A spreadsheet set to month first turns the day-first dates that it can into wrong ones, and leaves the rest.
    if days := [cell.day for cell in column if isinstance(cell, date)]:
        left = [cell for cell in column if isinstance(cell, str) and re.match(r"\d\d?[-/.]\d\d?[-/.]\d\d", cell)]
        require(
            not left or max(days) > 12,
            f"'{name}' mixes spreadsheet dates with text such as '{min(left, default='')}', so some days and months "
            "were probably swapped. Use the file as it was before a spreadsheet saved it.",
        )
    texts = [plain(cell) for cell in column.texts()]
    return parse_dates(texts, name, options, [CLOCK]) if role == "clock" else parse_dates(texts, name, options)


def _read_part(role: str, texts: list[str], has_hour: bool) -> tuple[NDArray, Speller]:
    """The numbers of one part, in seconds if it is shorter than a day, and how to write that part of other times."""
    numbers = _numbers(texts)
    known = numbers[~np.isnan(numbers)]
    top, fractional = np.quantile(known, 0.9, method="higher") if len(known) else 0, bool((known % 1).any())
    packed = role == "hour" and top > 24  # 1330 or 133000 is half past one
    scale = 24 if role == "hour" and fractional and known.max() <= 1 and len(known) > 3 else 1  # a share of the day
    width, mark = min(filter(None, map(len, texts)), default=0), ".,"["," in "".join(texts)]

    def spell(times: pd.DatetimeIndex, closing: NDArray) -> list[str]:
        hours = (times - times.normalize()) / pd.Timedelta(1, "h") + 24 * closing
        new = getattr(times, role.replace("doy", "day_of_year")) % (100 if role == "year" and top < 100 else 10_000)
        if packed:
            new = (hours // 1 * 100 + times.minute) * (100 if top > 2400 else 1) + times.second * (top > 2400)
        elif role == "hour":
            new = hours / scale if fractional else hours // 1
        elif role == "doy" and not has_hour:
            new = new + hours / 24
        return [
            np.format_float_positional(float(each), 5, trim="-").replace(".", mark).zfill(width * (not fractional))
            for each in new
        ]

    if packed:
        digits = numbers * (1 if top > 2400 else 100)
        return digits // 10_000 * 3600 + digits // 100 % 100 * 60 + digits % 100, spell
    if role == "doy":
        return (np.floor(numbers) if has_hour else (numbers * 1440).round() / 1440), spell
    if role not in ("hour", "minute", "second"):
        return numbers, spell
    seconds = np.where(numbers <= 60, numbers, np.nan) * scale * {"hour": 3600, "minute": 60, "second": 1}[role]
    minutes = (seconds / 60).round() * 60  # 0.17 hours are ten minutes
    return (seconds.round(3) if role == "second" or (abs(seconds - minutes) > 19).any() else minutes), spell
