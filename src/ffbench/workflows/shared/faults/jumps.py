"""Stretches in which one station's level is off that of the others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import correlate1d, maximum_filter1d

from ffbench.models.var.spread import unexplained
from ffbench.workflows.shared.faults.residuals import Residuals, typical_size

WINDOW = 24
"""The steps on either side of an edge that are compared, and the fewest that a jump lasts."""
LEAST_EDGE, LEAST_CHANGE = 5.0, 1.5
"""A jump begins with an edge and a change of level that are this many times the station's usual ones."""
TOLERANCE = 0.35
"""A reading counts towards a jump if its own offset differs from the jump's by less than this share."""
CLOSING = 0.7
"""An opposite edge with this share of the first one's strength ends the jump."""
WEIGHTS, BIAS = np.array([0.5, 1.0, 1.0, 1.0, -2.9, -1.0]), -2.0
"""Give the log odds of a jump from the logarithms of its signs. Fitted to jumps injected into seven networks."""


@dataclass
class Jump:
    """Station ``row`` is off from step ``start`` until before ``stop``.

    Attributes:
        expected: (stop - start,), the readings without the offset.
        odds: The log odds that it is a fault.
    """

    row: int
    start: int
    stop: int
    expected: NDArray
    odds: float


def possible_jumps(residuals: Residuals) -> list[Jump]:
    """Each stretch that has a sharp edge at one end or both. One with two is listed twice."""
    fill, seen = residuals.fill, residuals.seen
    errors, stds = fill.leave_one_out
    # Weighted by their precision, leave-one-out errors sum to the best test of a step, whatever the series' memory.
    ramp = np.arange(1, WINDOW + 1) / WINDOW
    edges = correlate1d(np.where(fill.sheet.holes.seen, errors / stds**2, 0), np.r_[-ramp, ramp[::-1]], mode="constant")
    edges /= typical_size(edges, seen)
    levels = unexplained(fill.process.dynamics.slow, fill.anomalies)
    changes = correlate1d(levels, np.sign(np.arange(2 * WINDOW) - WINDOW + 0.5) / WINDOW)
    usual_change = typical_size(changes, seen)
    strength = abs(edges)
    sharpest = strength == maximum_filter1d(strength, WINDOW // 2 + 1)
    # An edge shows more faintly at the stations that are predicted from it.
    strongest = maximum_filter1d(strength.max(0), 3)
    starts = sharpest & (strength > LEAST_EDGE) & (strength >= 0.8 * strongest)
    starts &= changes * np.sign(edges) > LEAST_CHANGE * usual_change

    found = []
    for row in np.flatnonzero(starts.any(1)):
        ranked = np.sort(strength[row, sharpest[row]])[::-1]
        usual_edge = ranked[min(4 + seen[row].sum() // 500, len(ranked) - 1)]
        middle = np.median(levels[row, seen[row]])
        level, edge = np.where(seen[row], levels[row] - middle, np.nan), edges[row] * sharpest[row]
        for step in np.flatnonzero(starts[row]):
            if (span := _span(level, edge, int(step))) is None:
                continue
            start, stop, offset, other = span
            # A reading just outside an edge may have been hidden as a peak, and filled with the level inside.
            outside = residuals.peaks[row] & (residuals.errors[row] / offset < -0.25)
            start, stop = start + outside[start], stop - outside[stop - 1]
            read, expected = (
                fill.process.scale.inverse(fill.standard[row, start:stop] - by, row) for by in (0, offset)
            )
            size = abs(np.median(read - expected)) / residuals.spread[row, 0]
            scatter = np.nanmean(abs(level[start:stop] - np.nanmedian(level[start:stop]))) / abs(offset)
            signs = [strength[row, step], other, abs(offset) / usual_change[row, 0], size, usual_edge, scatter]
            odds = np.log(np.array(signs) + 0.02) @ WEIGHTS + BIAS
            found.append(Jump(int(row), start, stop, expected, odds))
    return found


def _span(level: NDArray, edge: NDArray, step: int) -> tuple[int, int, float, float] | None:
    """The stretch that begins or ends at ``step``, from one station's ``level`` (T,) and its sharpest edges (T,).

    It lies on the side whose level is further from zero, and a side that an opposite edge closes counts double.

    Returns:
        Its first step, the step after its last, its offset, and the strength of its other edge.
    """
    sides = level[:step][::-1], level[step:]
    nearest = [side[~np.isnan(side)][:WINDOW] for side in sides]
    if min(map(len, nearest)) < WINDOW // 2:
        return None
    beside = np.array([np.median(each) for each in nearest])
    if (beside[1] - beside[0]) * edge[step] <= 0:
        return None
    returns = [-opposite / edge[step] for opposite in (edge[:step][::-1], np.pad(edge[step + 1 :], (0, 1)))]
    for each in returns:
        each[: WINDOW // 2], each[-1] = 0, 0.6  # the end of the record closes it nearly as well as an edge
    closed = np.array([each.max() >= CLOSING for each in returns])
    side = int((abs(beside) * np.where(closed, 2, 1)).argmax())
    ahead, outside = sides[side], beside[1 - side]
    reach = np.argmax(returns[side] >= CLOSING) + 1 if closed[side] else len(ahead)
    shares = (ahead[:reach] - outside) / (beside[side] - outside)
    stays = np.nan_to_num(1 - abs(shares - 1) / TOLERANCE).clip(-1, 1).cumsum()
    length = int(np.argmax(stays / WINDOW + 4 * returns[side][:reach].clip(0, 1))) + 1
    readings = np.isfinite(ahead[:length]).sum()
    if not WINDOW <= readings <= np.isfinite(level).sum() / 2 or not (offset := np.nanmedian(ahead[:length]) - outside):
        return None
    start = step if side else step - length
    return start, start + length, offset, max(returns[side][length - 1] * abs(edge[step]), 1)
