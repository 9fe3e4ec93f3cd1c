"""The even time axis on which rows are placed."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.dates import UNIT

SECOND = 10**6
DAY = 86_400 * SECOND
MONTH = round(30.44 * DAY)
ROUND_STEPS = SECOND * np.array(
    [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 15, 20, 30, 45, 60, 90, 120, 150, 180, 240, 300, 360, 480, 600]
    + [720, 900, 1200, 1800, 2700, *(3600 * hours for hours in (1, 1.5, 2, 3, 4, 6, 8, 12))]
    + [86_400 * days for days in range(1, 28)]
)


@dataclass(frozen=True)
class Step:
    """A length in microseconds, or in calendar months."""

    length: int
    monthly: bool = False

    @classmethod
    def parse(cls, text: str, flag: str = "--step") -> Step:
        if found := re.fullmatch(r"([1-9]\d*)? ?(month|year)s?", text.lower()):
            return cls(int(found[1] or 1) * (12 if found[2] == "year" else 1), True)
        try:
            length = pd.Timedelta(re.sub(r"(?<=\d)d$", "D", text)) // pd.Timedelta(1, "us")
        except ValueError as error:
            raise FFBenchError(f"{flag} '{text}' is no length of time; write 10min, 1h, 1D or 1month.") from error
        require(length >= 1000, f"{flag} '{text}' is under a millisecond; give it a unit, as in 10min.")
        return cls(length)

    @classmethod
    def between(cls, times: NDArray, series: NDArray) -> Step:
        """The usual distance from one row of a series to the next."""
        lapses = _lapses(times, series)
        require(len(lapses), "All rows have the same time, and a series needs two or more; check --time.")
        lengths, counts = np.unique(lapses, return_counts=True)
        common = lengths[(counts >= min(len(lapses) / 10, int(counts.max()))) & (lengths <= lengths[counts.argmax()])]
        usual = int(max((each for each in common[-10:] if (lapses % each == 0).mean() >= 0.9), default=0))
        if not usual:
            usual = int(np.quantile(lapses, 0.5, method="lower"))
            if usual < 27 * DAY:
                usual = int(ROUND_STEPS[np.abs(np.log(ROUND_STEPS / usual)).argmin()])
        calendar = usual > 27 * DAY and ((lapses % usual != 0).any() or len(lapses) < 6)
        return cls(round(usual / MONTH), True) if calendar else cls(usual)

    @property
    def microseconds(self) -> int:
        return self.length * (MONTH if self.monthly else 1)

    @property
    def hours(self) -> float:
        return self.microseconds / (3600 * SECOND)

    @property
    def per_day(self) -> float:
        """Steps per day, or 0 where they are too long to show a daily cycle."""
        return DAY / self.microseconds if self.microseconds < DAY else 0.0

    def __str__(self) -> str:
        units = {"year": 12, "month": 1} if self.monthly else {"day": DAY, "h": DAY // 24, "min": 60 * SECOND}
        name, size = next(((name, size) for name, size in units.items() if self.length % size == 0), ("s", SECOND))
        return f"{self.length / size:g} {name}{'s' * (self.length > size and len(name) > 2 and name != 'min')}"


@dataclass(frozen=True)
class Axis:
    """``count`` steps from ``start``, which counts microseconds or months from 1970.

    Attributes:
        within: For months, the microseconds from the first of the month; negative from the first of the next.
    """

    start: int
    step: Step
    count: int
    within: int = 0

    @classmethod
    def through(cls, times: NDArray, step: Step) -> Axis:
        """The axis that passes through most of ``times``, and covers them all."""
        ticks, within = _ticks(times, step), 0
        phases, counts = np.unique(ticks % step.length, return_counts=True)
        phase = int(phases[counts.argmax()])
        if counts.max() < 0.3 * len(ticks):  # irregular times: whole seconds near their mean phase, if they have one
            pull = np.exp(2j * np.pi * (ticks % step.length) / step.length).mean()
            phase = round(np.angle(pull) / (2 * np.pi) * 12) * step.length // 12 if abs(pull) > 0.5 else 0
        if step.monthly:
            ends = ((times + np.timedelta64(1, "D")).astype("datetime64[M]") > times.astype("datetime64[M]")).all()
            lapses = times - (times.astype("datetime64[M]") + np.timedelta64(int(ends), "M")).astype(UNIT)
            within = int(np.quantile(lapses.view(np.int64), 0.5, method="lower"))
        first, last = (int(np.floor((tick - phase) / step.length + 0.5)) for tick in (ticks.min(), ticks.max()))
        return cls(phase + first * step.length, step, last - first + 1, within)

    def positions(self, times: NDArray) -> NDArray:
        """In steps, with fractions."""
        return (_ticks(times, self.step) - self.start) / self.step.length

    @property
    def times(self) -> NDArray:
        ticks = self.start + self.step.length * np.arange(self.count)
        if not self.step.monthly:
            return ticks.astype(UNIT)
        return (ticks + (self.within < 0)).astype("datetime64[M]").astype(UNIT) + np.timedelta64(self.within, "us")


def _ticks(times: NDArray, step: Step) -> NDArray:
    return times.astype("datetime64[M]" if step.monthly else UNIT).view(np.int64)


def strays(times: NDArray, step: Step) -> NDArray:
    """Which times lie, few in number, far beyond the rest: further than the rest span, or than five years."""
    ticks = np.unique(times.view(np.int64))
    few = max(len(ticks) // 100, min(len(ticks) // 5, 3))
    span = int(ticks[-1 - few] - ticks[few])
    breaks = np.flatnonzero(np.diff(ticks) > max(min(2 * span, 60 * MONTH), 100 * step.microseconds, MONTH))
    first = max((each + 1 for each in breaks if each < few), default=0)
    last = min((each for each in breaks if each >= len(ticks) - 1 - few), default=len(ticks) - 1)
    return (times.view(np.int64) < ticks[first]) | (times.view(np.int64) > ticks[last])


def _lapses(times: NDArray, series: NDArray | None) -> NDArray:
    """The microseconds from each time to the next of its series."""
    ticks, series = times.view(np.int64), np.zeros(len(times), int) if series is None else series
    order = np.lexsort((ticks, series))
    lapses = np.diff(ticks[order])[np.diff(series[order]) == 0]
    return lapses[lapses > 0] if (lapses > 0).any() else np.diff(np.unique(ticks))


def regularity(times: NDArray, series: NDArray | None = None, tolerance: float = 0.25) -> tuple[float, float]:
    """The median lapse within a series, and the share of lapses that are within ``tolerance`` of it."""
    lapses = _lapses(times, series)
    median = float(np.quantile(lapses, 0.5, method="lower")) if len(lapses) else 0.0
    return median, float((np.abs(lapses - median) <= tolerance * median).sum() / max(len(lapses), 1))


def take_turns(times: NDArray, series: NDArray, all_times: NDArray) -> bool:
    """Whether each series keeps an even step of its own, between the times of the others."""
    step, share = regularity(times, series)
    return share > 0.7 and len(times) > 4 and step > 1.4 * np.quantile(_lapses(all_times, None), 0.25)


def phases(place: NDArray, series: NDArray) -> NDArray:
    """The share of a step by which each series is late, of rows at ``place`` steps. It is 0 for an irregular one."""
    known = ~np.isnan(place)
    place, owners, count = place[known], series[known], int(series.max()) + 1
    cosine, sine = (np.bincount(owners, wave(2 * np.pi * place), count) for wave in (np.cos, np.sin))
    steady = np.hypot(cosine, sine) > 0.8 * np.bincount(owners, minlength=count)
    phase = np.where(steady, (np.arctan2(sine, cosine) / (2 * np.pi)).round(9) % 1, 0)
    # A step starts after the widest pause between series, or among like pauses with the series that reports first.
    ring = np.unique(phase)
    pauses = np.diff(ring, prepend=ring[-1] - 1) + 0.1 * (ring == phase[owners[place.argmin()]])
    phase += phase < ring[pauses.argmax()]
    return np.where(steady, phase - np.floor(np.median(phase) + 0.45), 0)
