"""What the reader makes of a user's files."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.domain import Plane
from ffbench.io.reading.axis import Axis
from ffbench.io.reading.layout import Layout
from ffbench.io.reading.names import listing
from ffbench.io.reading.rows import Rows
from ffbench.io.reading.variables import Variable, channel_slices

GOLDEN_ANGLE = 2.39996


@dataclass(eq=False)
class Stations:
    """R rows of K value columns, each cell tied to one of S stations, T steps and V variables.

    Attributes:
        numbers: (R, K), the readings exactly; NaN for gaps and codes.
        sensor_of: (R, 1) or (1, K).
        variable_of: (R, 1) or (1, K); -1 for cells that are not filled.
        place: (R,), each row's time in steps; NaN for a stray one.
        times: (R,), that time as the axis counts it.
        coordinates: (S, 2) as given; NaN for a station without any.
        decimal: The decimal mark.
        notes: What the user should know about how the files were read.
        static: (S,) by name: elevation and the like, NaN where unknown.
        units: Each variable's unit, or an empty string.
        intervals: (S, T, V, 2), the intervals of the estimates, if the files are an output of ``impute``.
        closing: Whether each time ends the step that it stands for, so that midnight belongs to the day before.
    """

    rows: Rows
    layout: Layout
    numbers: NDArray
    sensor_of: NDArray
    variable_of: NDArray
    place: NDArray
    times: NDArray
    axis: Axis
    sensors: list[str]
    variables: list[Variable]
    coordinates: NDArray
    degrees: bool
    decimal: str
    notes: list[str]
    static: dict[str, NDArray]
    units: list[str]
    intervals: NDArray | None = None
    closing: bool = False

    @cached_property
    def suspect(self) -> NDArray:
        """(S, T, V), the readings that the files' own flags or marks call doubtful."""
        return np.zeros_like(self.present)

    @cached_property
    def filled(self) -> NDArray:
        """(S, T, V), the values that an earlier run of ``impute`` estimated."""
        return np.zeros_like(self.present)

    @property
    def channels(self) -> list[str]:
        return [channel for variable in self.variables for channel in variable.channels]

    @property
    def in_utc(self) -> bool:
        """Whether the axis is in UTC. Days and longer steps follow the local calendar."""
        return self.rows.clocks[0].aware and bool(self.axis.step.per_day)

    @cached_property
    def step_of(self) -> NDArray:
        """(R,), each row's nearest step; -1 for a stray one."""
        return np.nan_to_num(np.floor(self.place + 0.5).clip(0, self.axis.count - 1), nan=-1).astype(int)

    def cells_of(self, variable: int) -> tuple[NDArray, NDArray]:
        """The readings of one variable, and each one's index in (S, T)."""
        used = (self.variable_of == variable) & (self.step_of[:, None] >= 0) & ~np.isnan(self.numbers)
        return self.numbers[used], np.broadcast_to(
            self.sensor_of * self.axis.count + self.step_of[:, None], used.shape
        )[used]

    @cached_property
    def values(self) -> NDArray:
        """(S, T, C) in float64: the mean of the readings at each step."""
        values = np.empty((len(self.sensors) * self.axis.count, len(self.channels)))
        for index, (variable, part) in enumerate(zip(self.variables, channel_slices(self.variables), strict=True)):
            readings, where = self.cells_of(index)
            count = np.bincount(where, minlength=len(values))
            for channel, encoded in enumerate(variable.encode(readings).T, part.start):
                values[:, channel] = np.bincount(where, encoded, len(values)) / np.where(count, count, np.nan)
        return values.reshape(len(self.sensors), self.axis.count, -1)

    @cached_property
    def present(self) -> NDArray:
        """(S, T, V)."""
        return ~np.isnan(self.values[..., [part.start for part in channel_slices(self.variables)]])

    @property
    def located(self) -> NDArray:
        return ~np.isnan(self.coordinates[:, 0])

    @property
    def plane(self) -> Plane:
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
        variables = [
            f"{variable.name} ({'direction, ' * bool(variable.turn)}{1 - share:.1%} missing)"
            for variable, share in zip(self.variables, self.present.mean((0, 1)), strict=True)
        ]
        used = {*layout.sensor, *layout.parameter, *layout.values, *layout.coordinates, *self.rows.timed}
        others = [name for name in self.rows.cells if name not in used]
        return {
            "Rows": f"{len(self.place):,} in {count} table{'s' * (count > 1)}, {layout} layout",
            "Stations": f"{len(self.sensors)}{f' from {source}' * bool(source)}: {listing(self.sensors, 4)}; {placed}",
            "Period": f"{times[0]} to {times[1]}{' UTC' * self.in_utc}, "
            f"from '{listing(self.rows.clocks[0].columns.values())}'",
            "Step": f"{self.axis.step}, {self.axis.count:,} steps",
            "Variables": "; ".join(variables),
        } | ({"Not used": listing(others, 12)} if others else {})
