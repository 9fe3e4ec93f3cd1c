"""Sensors that repeat one value for longer than chance allows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

LEAST_LENGTH = 6
LEAST_VALUES = 12
"""A station with fewer distinct values holds codes or settings, which may last for any time."""
LEAST_SURPRISE = 5.0
SURE = 10.0
"""The log odds past which a run is surely stuck."""
COUNTED = 8
"""The chance of a repeat is measured on this many readings of each run, so that stuck runs cannot hide each other."""


@dataclass
class Run:
    """One value, repeated at ``steps`` of the station ``row``.

    Attributes:
        surprise: Minus the log of its chance, if the station repeats itself as it does elsewhere.
        resting: Whether the value is one where such series rest, such as zero.
        resolution: The station's least usual change.
        usual_leap: Its median change.
        leap: The change that ends it, or 0 if it ends the series.
    """

    row: int
    steps: NDArray
    value: float
    surprise: float
    resting: bool
    resolution: float
    usual_leap: float
    leap: float

    def odds(self, expected: NDArray | None = None, spread: float = np.inf) -> float:
        """Roughly the log odds that it is stuck, given the predictions at its steps and the station's ``spread``."""
        departure = 0.0 if expected is None else np.sqrt(np.mean(np.square(expected - self.value)))
        if self.resting:
            return self.surprise - 10 if departure > 0.5 * spread else -np.inf
        should_move = max(departure, self.leap / 2) > 6 * self.resolution
        odds = self.surprise + 2 * np.log(max(self.leap / self.usual_leap, 1)) - (12 if should_move else 35)
        may_be_calm = 0 < self.leap < 3.5 * self.resolution and departure < 0.5 * spread < np.inf
        return min(odds, SURE) if may_be_calm else odds


def unlikely_runs(series: NDArray) -> list[Run]:
    """The runs that may be stuck. A repeat counts for less while the other stations repeat themselves too."""
    changes = np.diff(series, axis=1, prepend=np.nan)
    moved, compared = abs(changes) > 0, ~np.isnan(changes)
    all_moved, all_compared = moved.sum(0), compared.sum(0)
    runs = []
    for row in np.flatnonzero((~np.isnan(series)).sum(1) > moved.sum(1) + LEAST_LENGTH - 1):
        activity = (all_moved - moved[row] + 0.005) / (all_compared - compared[row] + 0.01)
        runs += _unlikely_runs(int(row), series[row], np.digitize(activity, [0.15, 0.4, 0.7]))
    return runs


def _unlikely_runs(row: int, own: NDArray, activity: NDArray) -> list[Run]:
    steps = np.flatnonzero(~np.isnan(own))
    changed = np.diff(own[steps], prepend=np.nan) != 0
    starts = np.flatnonzero(changed)
    values, lengths = own[steps[starts]], np.diff(starts, append=len(steps))
    if lengths.max() < LEAST_LENGTH or len(distinct := np.unique(values)) < LEAST_VALUES:
        return []
    resting = values == 0
    for end in distinct[[0, -1]]:
        if (lengths[values == end] > 1).sum() >= 3:
            resting |= values == end

    # Each reading after the first either repeats its run or ends it.
    run_of = changed.cumsum()[:-1] - 1
    age, repeats = np.arange(len(run_of)) - starts[run_of], ~changed[1:]
    classes = activity[steps[1:]] + 4 * resting[run_of]

    def chance(among: NDArray, prior: NDArray | float) -> NDArray:
        tries, hits = (np.bincount(classes[each], minlength=8) for each in (among, among & repeats))
        return (hits + 20 * prior) / (tries + 20)

    young = age < COUNTED
    overall = chance(young, np.repeat([repeats[young & (classes < 4)].mean(), 0.9], 4)).clip(0.01)
    again = np.maximum(chance(young & (age > 0), overall), overall)
    surprise = np.bincount(run_of, -np.log(again)[classes] * repeats, len(starts))

    leaps = np.append(abs(np.diff(values)), 0)
    resolution, usual_leap = np.quantile(leaps[:-1], [0.1, 0.5])
    return [
        Run(
            row,
            steps[starts[run] : starts[run] + lengths[run]],
            values[run],
            surprise[run],
            resting[run],
            resolution,
            usual_leap,
            leaps[run],
        )
        for run in np.flatnonzero((lengths >= LEAST_LENGTH) & (surprise > LEAST_SURPRISE))
    ]
