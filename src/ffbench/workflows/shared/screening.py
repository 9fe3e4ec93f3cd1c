"""Finding faulty readings, so that no model learns from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ffbench.io.reading.names import means
from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import Variable, channel_slices
from ffbench.workflows.shared.faults.findings import (
    IMPOSSIBLE,
    MARKED,
    REASONS,
    Findings,
    find_faults,
    find_stuck_vanes,
)
from ffbench.workflows.shared.tiles import hours_of

MOST_HUMIDITY = 110.0
"""In percent. Sensors in fog read a little over 100."""


@dataclass(eq=False)
class Screening:
    """What is wrong with the readings of ``stations``.

    Attributes:
        reasons: (S, T, V), indices into :data:`REASONS`; 0 where nothing is wrong.
        faulty: (S, T, V), the readings that models must not learn from. Other readings with a reason are doubtful.
        expected: (S, T, V), what the other readings say each one should be; NaN where they say nothing.
    """

    stations: Stations
    reasons: NDArray
    faulty: NDArray
    expected: NDArray | None = None

    @cached_property
    def values(self) -> NDArray:
        """(S, T, C): ``stations.values`` with NaN for faulty readings. Without any, it is that very array."""
        if not self.faulty.any():
            return self.stations.values
        values = self.stations.values.copy()
        for index, part in enumerate(channel_slices(self.stations.variables)):
            values[self.faulty[..., index], part] = np.nan
        return values

    @cached_property
    def variables(self) -> list[Variable]:
        """Those of ``stations``, with the bounds and rounding that their sound readings give."""
        variables = list(self.stations.variables)
        for index, (variable, part) in enumerate(zip(variables, channel_slices(variables), strict=True)):
            if self.faulty[..., index].any():
                variables[index] = variable.described_by(self.values[..., part])
        return variables


def screened(stations: Stations) -> Screening:
    """Find the faulty readings, and count them in ``stations.notes``. No series loses all its readings."""
    screening = examined(stations, thorough=False)
    counts = np.bincount(screening.reasons[screening.faulty])
    if kinds := ", ".join(f"{count:,} {REASONS[code]}" for code, count in enumerate(counts) if count):
        stations.notes.append(f"Faulty readings, which no estimate uses: {kinds}. `ffbench check` shows them.")
    return screening


def examined(stations: Stations, thorough: bool = True) -> Screening:
    """Test every reading. Unless ``thorough``, there is no search for jumps and nothing is ``expected``."""
    readings = stations.present & ~stations.filled
    faulty = stations.suspect & readings
    reasons, expected = faulty * np.uint8(MARKED), np.full(faulty.shape, np.nan) if thorough else None
    hours, step = hours_of(stations.axis)
    positions = stations.positions()
    for index, (variable, part) in enumerate(zip(stations.variables, channel_slices(stations.variables), strict=True)):
        findings = Findings(reasons[..., index], faulty[..., index], None if expected is None else expected[..., index])
        series = variable.decode(stations.values[..., part]) if variable.turn else stations.values[..., part.start]
        if (estimated := stations.filled[..., index]).any():
            series = np.where(estimated, np.nan, series)
        if variable.turn:
            findings.mark(_past_a_turn(stations, index), IMPOSSIBLE)
            find_stuck_vanes(series, findings)
        else:
            findings.mark(_past_saturation(variable, series), IMPOSSIBLE)
            find_faults(series, positions, hours, step, findings)
    faulty &= (readings & ~faulty).any(1, keepdims=True)
    return Screening(stations, reasons, faulty, expected)


def _past_a_turn(stations: Stations, index: int) -> tuple[NDArray, NDArray]:
    """The stations and steps of directions that no vane gives. Some count on to a turn and a half."""
    turn, steps = stations.variables[index].turn, stations.step_of[:, None]
    beyond = (stations.variable_of == index) & (steps >= 0) & (abs(stations.numbers - turn / 2) > turn)
    return np.broadcast_to(stations.sensor_of, beyond.shape)[beyond], np.broadcast_to(steps, beyond.shape)[beyond]


def _past_saturation(variable: Variable, series: NDArray) -> tuple[NDArray, ...]:
    """The stations and steps of a relative humidity's readings under 0 or well over 100."""
    if means(variable.name, "humidity"):
        beyond = (series < 0) | (series > MOST_HUMIDITY)
        if beyond.sum() < 0.05 * (series > 0).sum() and 30 < np.nanmedian(series) <= 100:
            return np.nonzero(beyond)
    return np.nonzero(series[:0])
