"""All the tests on one variable, tile by tile."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ffbench.models.var.sheet import Sheet
from ffbench.workflows.shared.faults import limits, spikes
from ffbench.workflows.shared.faults.jumps import WINDOW, possible_jumps
from ffbench.workflows.shared.faults.residuals import BURST, Residuals
from ffbench.workflows.shared.faults.stuck import LEAST_VALUES, SURE, Run, unlikely_runs
from ffbench.workflows.shared.tiles import tiles

REASONS = ("", "flagged in the file", "impossible", "stuck", "spike", "jump")
MARKED, IMPOSSIBLE, STUCK, SPIKE, JUMP = range(1, len(REASONS))
DOUBTFUL = {STUCK: 0.0, SPIKE: spikes.DOUBTFUL, JUMP: -0.75}
"""The log odds past which a reading gets a reason."""
FAULTY = {STUCK: SURE, SPIKE: 6.0, JUMP: np.inf}
"""Those past which no model learns from it. Readings alone cannot tell a jump from a real change at one place."""
PLUME = 3.0
"""A rise in a skewed variable needs this much more, since a plume or a flash flood may reach one station alone."""
LEAST_READINGS = 30
"""A station with fewer in a tile gets no prediction."""


@dataclass(eq=False)
class Findings:
    """Arrays (S, T) for one variable.

    Attributes:
        reasons: Indices into :data:`REASONS`.
        faulty: Which of the readings with a reason are surely wrong; the others are doubtful.
        expected: What each reading should be, or NaN. If it is None, only the faulty readings are looked for.
    """

    reasons: NDArray
    faulty: NDArray
    expected: NDArray | None = None

    def mark(self, where: tuple | NDArray, reason: int, faulty: bool = True) -> None:
        """Give a reason to the readings that have none, or a lesser one."""
        free = ~self.faulty[where] if faulty else self.reasons[where] == 0
        reasons: NDArray = np.where(free, reason, self.reasons[where])
        self.reasons[where] = reasons
        self.faulty[where] |= faulty

    def judge(self, where: tuple, reason: int, odds: float) -> None:
        if odds > DOUBTFUL[reason]:
            self.mark(where, reason, odds > FAULTY[reason])


def find_faults(series: NDArray, positions: NDArray, hours: NDArray, step: float, findings: Findings) -> None:
    """Add the faults of ``series`` (S, T) to ``findings``. It has ``positions`` (S, 2), and steps of ``step`` hours."""
    findings.mark(np.nonzero(limits.out_of_range(series) | limits.below_zero(series)), IMPOSSIBLE)
    for rows, steps in tiles(positions, len(hours)):
        own = Findings(findings.reasons[rows, steps], findings.faulty[rows, steps])
        if findings.expected is not None:
            own.expected = findings.expected[rows, steps]
        values = np.where(own.faulty, np.nan, series[rows, steps])
        _search(Sheet(values, np.zeros(len(rows), int), positions[rows], hours[steps], step), own)
        findings.reasons[rows, steps], findings.faulty[rows, steps] = own.reasons, own.faulty
        if findings.expected is not None:
            findings.expected[rows, steps] = own.expected


def find_stuck_vanes(angles: NDArray, findings: Findings) -> None:
    """For directions (S, T), which may swing to anything from one step to the next."""
    for run in unlikely_runs(np.where(findings.faulty, np.nan, angles)):
        findings.judge((run.row, run.steps[1:]), STUCK, run.odds())


def _search(sheet: Sheet, findings: Findings) -> None:
    """Test one tile. Its values are overwritten."""
    values = sheet.values
    for row in np.flatnonzero(limits.counts_up(values)):
        findings.mark((row, limits.out_of_order(values[row])), SPIKE)
        values[row] = np.nan
    runs = unlikely_runs(values)
    for run in runs:
        values[run.row, run.steps[1:]] = np.nan
    rows = np.flatnonzero([_is_predictable(own) for own in values])
    lines = {row: line for line, row in enumerate(rows.tolist())}
    for run in (run for run in runs if run.row not in lines):
        findings.judge((run.row, run.steps[1:]), STUCK, run.odds())
    if len(rows):
        residuals = Residuals.of(
            Sheet(values[rows], sheet.channels[rows], sheet.positions[rows], sheet.hours, sheet.step)
        )
        _judge_by_prediction(residuals, rows, [(lines[run.row], run) for run in runs if run.row in lines], findings)


def _judge_by_prediction(residuals: Residuals, rows: NDArray, runs: list[tuple[int, Run]], findings: Findings) -> None:
    """``residuals`` are those of the tile's ``rows``, and each of ``runs`` comes with its line in them."""
    for line, run in runs:
        odds = run.odds(residuals.expected[line, run.steps], residuals.spread[line, 0])
        findings.judge((run.row, run.steps[1:]), STUCK, odds)
    peaks = spikes.spike_odds(residuals)
    may_be_plume = (residuals.fill.process.scale.shift[:, None] > 0) & (residuals.errors > 0)
    lines, steps = np.nonzero(peaks > FAULTY[SPIKE] + PLUME * may_be_plume)
    findings.mark((rows[lines], steps), SPIKE)
    if findings.expected is None:
        return
    findings.expected[rows] = residuals.expected
    for jump in possible_jumps(residuals) if residuals.values.shape[1] >= 3 * WINDOW else ():
        if jump.odds > DOUBTFUL[JUMP]:
            steps = jump.start + np.flatnonzero(residuals.seen[jump.row, jump.start : jump.stop])
            findings.judge((rows[jump.row], steps), JUMP, jump.odds)
            findings.expected[rows[jump.row], jump.start : jump.stop] = jump.expected
            peaks[jump.row, max(jump.start - BURST, 0) : jump.stop + BURST] = -np.inf  # its edges look like spikes
    lines, steps = np.nonzero(peaks > DOUBTFUL[SPIKE])
    findings.mark((rows[lines], steps), SPIKE, faulty=False)


def _is_predictable(own: NDArray) -> bool:
    readings = own[~np.isnan(own)]
    return len(readings) >= LEAST_READINGS and len(np.unique(readings)) >= LEAST_VALUES
