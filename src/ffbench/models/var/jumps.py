"""Sudden and lasting changes of level, which a linear filter would smear into the gaps nearby."""

import numpy as np
from numpy.typing import NDArray

from ffbench.models.var.series import row_means

SIDE = 8
"""A jump has this many steady readings on either side."""
STEADINESS = 3.0
"""It is this many times the ranges of those readings together."""
WIDEST = 5
"""The most steps between the two readings across it."""
RAMP = 32
"""The steps on either side over which it is spread."""


def jump_offsets(series: NDArray, seen: NDArray) -> NDArray:
    """(D, T), or zero if there are no jumps: what to take from ``series`` to turn each jump into a gentle ramp.

    The offsets vanish away from a jump, so it does not matter to the rest of a record whether one is found.
    """
    cells, count = np.flatnonzero(seen), series.shape[1]
    readings = series.take(cells)
    sizes = abs(np.diff(readings))
    last = np.flatnonzero(sizes[1:-1] > STEADINESS * (sizes[:-2] + sizes[2:])) + 1
    last = last[(last >= SIDE - 1) & (last < len(cells) - SIDE)]
    one_row = cells[last - SIDE + 1] // count == cells[last + SIDE] // count
    last = last[one_row & (cells[last + 1] - cells[last] <= WIDEST)]
    sides = readings[last[:, None] + np.arange(1 - SIDE, SIDE + 1)].reshape(-1, 2, SIDE)
    steady = sizes[last] > STEADINESS * np.ptp(sides, axis=2).sum(1)
    steady[steady] = ~_tells_of_others(series, seen, cells[last[steady]], cells[last[steady] + 1])
    last, heights = last[steady], np.diff(sides[steady].mean(2))
    if not len(last):
        return np.zeros((), "f4")

    (rows, before), width = np.divmod(cells[last, None], count), cells[last + 1, None] - cells[last, None]
    away = np.arange(-RAMP, RAMP + WIDEST + 1)
    ramp = np.sin(np.pi / 2 * ((away - width / 2) / RAMP).clip(-1, 1))
    shapes = (away / width).clip(0, 1) - (1 + ramp) / 2
    offsets, steps = np.zeros_like(series), before + away
    np.add.at(offsets, (rows, steps.clip(0, count - 1)), heights * shapes * ((steps >= 0) & (steps < count)))
    return offsets


def _tells_of_others(series: NDArray, seen: NDArray, before: NDArray, after: NDArray) -> NDArray:
    """(N,): whether the network moves with the jump between those cells, and some series lacks a reading there."""
    if not len(before):
        return np.zeros(0, bool)
    (rows, first), last = np.divmod(before, series.shape[1]), after % series.shape[1]
    usual = row_means(abs(np.diff(series)), seen[:, 1:] & seen[:, :-1]) + 1e-9
    both = seen[:, first] & seen[:, last]
    lacking = ~both.all(0)
    both[rows, np.arange(len(rows))] = False
    moves = row_means((abs(series[:, last] - series[:, first]) / usual).clip(max=20).T, both.T)[:, 0]
    return lacking & (moves > 2 * np.sqrt(last - first))
