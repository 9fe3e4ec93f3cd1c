"""What the reader makes of a user's files."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.io.reading.axis import Axis
from ffbench.io.reading.columns import Column, blocks, first_rows
from ffbench.io.reading.layout import Layout
from ffbench.io.reading.names import listing
from ffbench.io.reading.numbers import read_cells
from ffbench.io.reading.period import spanning
from ffbench.io.reading.profiles import Profile
from ffbench.io.reading.rows import Rows
from ffbench.io.reading.sheets import SUFFIXES
from ffbench.io.reading.variables import Variable, channel_slices

if TYPE_CHECKING:
    from ffbench.core.domain import Plane

GOLDEN_ANGLE = 2.39996


@dataclass(eq=False)
class Timing:
    """Where the M moments of the rows' clock lie on the axis.

    Attributes:
        moments: (M,), their times as the axis counts them.
        place: (M,), in steps; NaN for a stray one.
        shift: (R,), the share of a step by which the row's series is always late; None if all rows are on steps.
        by_turns: Whether the columns report in rows of their own, so that most empty cells are no gaps.
    """

    axis: Axis
    moments: NDArray
    place: NDArray
    shift: NDArray | None
    by_turns: bool


@dataclass(eq=False)
class Stations:
    """R rows of K value columns, each cell tied to one of S stations, T steps and V variables.

    Attributes:
        sensor_of: (R, 1) or (1, K).
        variable_of: (R, 1) or (1, K); -1 for cells that are not filled.
        home: (S,), the station itself, or for the later place of one that moved, its first.
        coordinates: (S, 2) as given; NaN for a station without any.
        static: (S,) by name: elevation and the like, NaN where unknown.
        units: Each variable's unit, or an empty string.
        doubts: (R,) for each value column that has flagged or marked readings.
        closing: Whether each time ends the step that it stands for, so that midnight belongs to the day before.
        decimal: The decimal mark.
        notes: What the user should know about how the files were read.
        period: The steps that the user asks for.
    """

    rows: Rows
    layout: Layout
    columns: list[Profile]
    sensor_of: NDArray
    variable_of: NDArray
    timing: Timing
    sensors: list[str]
    home: NDArray
    coordinates: NDArray
    degrees: bool
    static: dict[str, NDArray]
    variables: list[Variable]
    units: list[str]
    doubts: dict[str, NDArray]
    closing: bool
    decimal: str
    notes: list[str]
    period: slice = slice(None)

    @property
    def axis(self) -> Axis:
        return self.timing.axis

    def spanning(self, start: object = None, end: object = None) -> Stations:
        """With ``period`` set to the steps from ``start`` to ``end``, and the axis extended to hold them."""
        return self if start is None and end is None else spanning(self, start, end)

    @property
    def channels(self) -> list[str]:
        return [channel for variable in self.variables for channel in variable.channels]

    @property
    def in_utc(self) -> bool:
        """Whether the axis is in UTC. Days and longer steps follow the local calendar."""
        return self.rows.clocks[0].aware and bool(self.axis.step.per_day)

    @cached_property
    def numbers(self) -> NDArray:
        """(R, K), the readings exactly; NaN for gaps and codes."""
        return np.stack([column.values() for column in self.columns], 1)

    @property
    def times(self) -> NDArray:
        """(R,), each row's time as the axis counts it."""
        return self.timing.moments[self.rows.clocks[0].codes]

    @property
    def place(self) -> NDArray:
        """(R,), each row's time in steps, less the lateness of its series; NaN for a stray one."""
        place = self.timing.place[self.rows.clocks[0].codes]
        return place if self.timing.shift is None else place - self.timing.shift

    @cached_property
    def step_of(self) -> NDArray:
        """(R,), each row's nearest step; -1 for a stray one."""
        even = self.timing.shift is None
        steps = np.nan_to_num(np.floor((self.timing.place if even else self.place) + 0.5), nan=-1).astype(np.int32)
        return steps[self.rows.clocks[0].codes] if even else steps

    def rows_before(self, times: NDArray) -> NDArray:
        """For each time, a row of the latest moment that is not after it, or else of the first."""
        order = np.argsort(self.timing.moments)
        before = order[(np.searchsorted(self.timing.moments[order], times, "right") - 1).clip(0)]
        return first_rows(self.rows.clocks[0].codes)[before]

    @cached_property
    def walls(self) -> NDArray:
        """(T,), the steps as the files' own clock shows them."""
        times = self.axis.times
        return self.rows.clocks[0].walls_at(times, self.rows_before(times)) if self.in_utc else times

    def _readings(self) -> Iterator[tuple[Profile, int, NDArray, NDArray]]:
        """Block by block: a column, a variable, the rows of its readings there, and each one's index in (S, T)."""
        shape = (len(self.rows), len(self.columns))
        sensors, variables = np.broadcast_to(self.sensor_of, shape), np.broadcast_to(self.variable_of, shape)
        for index, column in enumerate(self.columns):
            for part in blocks(len(self.rows)):
                owners = np.where(np.isnan(column.values(part)) | (self.step_of[part] < 0), -1, variables[part, index])
                for variable in np.flatnonzero(np.bincount(owners + 1)[1:]).tolist():
                    rows = np.flatnonzero(owners == variable) + part.start
                    yield column, variable, rows, sensors[rows, index] * np.int64(self.axis.count) + self.step_of[rows]

    @cached_property
    def values(self) -> NDArray:
        """(S, T, C) in float64: the mean of the readings at each step."""
        shape, parts = (len(self.sensors), self.axis.count, len(self.channels)), channel_slices(self.variables)
        sums, counts = np.zeros(np.prod(shape)), np.zeros(np.prod(shape), np.float32)
        for column, variable, rows, where in self._readings():
            for channel, encoded in enumerate(
                self.variables[variable].encode(column.values(rows)).T, parts[variable].start
            ):
                np.add.at(sums, where * shape[2] + channel, encoded)
                np.add.at(counts, where * shape[2] + channel, np.float32(1))
        counts[counts == 0] = np.nan
        return np.divide(sums, counts, out=sums).reshape(shape)

    @cached_property
    def present(self) -> NDArray:
        """(S, T, V)."""
        return ~np.isnan(self.values)[..., [part.start for part in channel_slices(self.variables)]]

    def _gathered(self, cells: dict[str, NDArray], empty: float | bool) -> NDArray:
        """(S, T, V) from (R,) by value column. Of the readings that share a step, the greatest counts."""
        grid = np.zeros((len(self.sensors) * self.axis.count, len(self.variables)), type(empty))
        if empty:
            grid[:] = empty
        for column, variable, rows, where in self._readings() if cells else ():
            if column.name in cells:
                np.fmax.at(grid[:, variable], where, cells[column.name][rows])
        return grid.reshape(len(self.sensors), self.axis.count, -1)

    @cached_property
    def suspect(self) -> NDArray:
        """(S, T, V), the readings that the files' own flags or marks call doubtful."""
        return self._gathered(self.doubts, False)

    def _added(self, suffix: str) -> dict[str, Column]:
        names = (name for name in self.layout.values if name + suffix in self.rows.earlier)
        return {name: self.rows.cells[name + suffix] for name in names}

    @cached_property
    def filled(self) -> NDArray:
        """(S, T, V), the values that an earlier run of ``impute`` estimated."""
        added = self._added(SUFFIXES[0]).items()
        flags = {name: np.isin(np.strings.lower(each.texts()), ["true", "1"])[each.codes] for name, each in added}
        return self._gathered(flags, False)

    @cached_property
    def intervals(self) -> NDArray | None:
        """(S, T, V, 2), the ends of the intervals of those estimates; None unless ``impute`` wrote the files."""
        ends = (
            {name: read_cells(each, self.decimal)[0][each.codes] for name, each in self._added(suffix).items()}
            for suffix in SUFFIXES[1:]
        )
        return np.stack([self._gathered(each, np.nan) for each in ends], -1) if self.rows.earlier else None

    @property
    def located(self) -> NDArray:
        return ~np.isnan(self.coordinates[:, 0])

    @property
    def plane(self) -> Plane:
        from ffbench.core.domain import Plane  # which imports torch

        return Plane.about(self.coordinates[self.located], self.degrees) if self.located.any() else Plane((0, 0), False)

    def positions(self, plane: Plane | None = None) -> NDArray:
        """(S, 2). Stations without coordinates are spread evenly over the middle of the others."""
        positions = np.zeros_like(self.coordinates)
        positions[self.located] = (plane or self.plane).positions(self.coordinates[self.located])
        turns = np.arange((~self.located).sum()) + 0.5
        spiral = np.sqrt(turns / max(len(turns), 1)) * np.exp(1j * GOLDEN_ANGLE * turns) * (positions.std() or 1.0)
        positions[~self.located] = np.stack([spiral.real, spiral.imag], 1)
        return positions

    def summary(self) -> dict[str, str]:
        """What was understood, for the user to check."""
        layout, times, count = self.layout, pd.DatetimeIndex(self.axis.times[[0, -1]]), len(self.rows.sheets)
        source = "columns" if layout.wide else f"'{listing(layout.sensor)}'" if layout.sensor else ""
        kind = "degrees" if self.degrees else "planar units"
        placed = f"{self.located.sum()} with coordinates in {kind}" if self.located.any() else "no coordinates"
        shares = [f"{1 - share:.1%} missing" for share in self.present.mean((0, 1))]
        for index, share in enumerate(self.filled.mean((0, 1)) if self.rows.earlier else ()):
            shares[index] += f", {share:.1%} estimated"
        variables = [
            f"{variable.name} ({'direction, ' * bool(variable.turn)}{share})"
            for variable, share in zip(self.variables, shares, strict=True)
        ]
        used = {*layout.sensor, *layout.parameter, *layout.values, *layout.coordinates, *self.rows.earlier}
        used |= {name for clock in self.rows.clocks for name in clock.columns.values()}
        others = [name for name in self.rows.cells if name not in used]
        return {
            "Rows": f"{len(self.rows):,} in {count} table{'s' * (count > 1)}, {layout} layout",
            "Stations": f"{len(self.sensors)}{f' from {source}' * bool(source)}: {listing(self.sensors, 4)}; {placed}",
            "Period": f"{times[0]} to {times[1]}{' UTC' * self.in_utc}, "
            f"from '{listing(self.rows.clocks[0].columns.values())}'{', each time the end of its step' * self.closing}",
            "Step": f"{self.axis.step}, {self.axis.count:,} steps",
            "Variables": "; ".join(variables),
        } | ({"Not used": listing(others, 12)} if others else {})
