"""Finding faulty readings, so that no model learns from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import channel_slices
from ffbench.workflows.shared.faults.limits import out_of_range
from ffbench.workflows.shared.faults.stuck import stuck

REASONS = ("", "flagged in the file", "impossible", "stuck", "spike", "jump")
MARKED, IMPOSSIBLE, STUCK, SPIKE, JUMP = range(1, len(REASONS))


@dataclass(eq=False)
class Screening:
    """What is wrong with the readings of ``stations``.

    Attributes:
        reasons: (S, T, V), indices into :data:`REASONS`; 0 where nothing is wrong.
        faulty: (S, T, V), the readings that models must not learn from. Other readings with a reason are doubtful.
    """

    stations: Stations
    reasons: NDArray
    faulty: NDArray

    @cached_property
    def values(self) -> NDArray:
        """(S, T, C): ``stations.values`` with NaN for faulty readings. Without any, it is that very array."""
        if not self.faulty.any():
            return self.stations.values
        values = self.stations.values.copy()
        for index, part in enumerate(channel_slices(self.stations.variables)):
            values[self.faulty[..., index], part] = np.nan
        return values


def screened(stations: Stations) -> Screening:
    """Find the faulty readings, and count them in ``stations.notes``. No series loses all its readings."""
    reasons = np.where(stations.suspect & stations.present, MARKED, 0).astype(np.uint8)
    for index, (variable, part) in enumerate(zip(stations.variables, channel_slices(stations.variables), strict=True)):
        if not variable.turn:
            series = np.where(stations.filled[..., index], np.nan, stations.values[..., part.start])
            reasons[stuck(series), index] = STUCK
            reasons[out_of_range(series), index] = IMPOSSIBLE
    faulty = reasons > 0
    faulty &= (stations.present & ~faulty).any(1, keepdims=True)
    if counts := [(count, REASONS[code]) for code, count in enumerate(np.bincount(reasons[faulty])) if count]:
        kinds = ", ".join(f"{count:,} {reason}" for count, reason in counts)
        stations.notes.append(f"Faulty readings, which no estimate uses: {kinds}. `ffbench check` shows them.")
    return Screening(stations, reasons, faulty)
