"""The user's table again, with absent steps added and estimates in the gaps."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.columns import BLOCK, Column, blocks
from ffbench.io.reading.numbers import COMPASS
from ffbench.io.reading.sheets import SUFFIXES
from ffbench.io.reading.stations import Stations
from ffbench.io.writing.added_rows import AddedRows
from ffbench.io.writing.table_files import Block, Part, frame_of, write_blocks

type Cells = tuple[NDArray, NDArray, NDArray]
"""The rows (N,) and columns (N,) of single cells of ``Stations.numbers``, and their estimates (N, 3)."""


def require_room(stations: Stations) -> None:
    """Refuse a table in which the added columns' names are taken."""
    for name in stations.layout.values:
        for added in (name + suffix for suffix in SUFFIXES):
            require(
                added not in stations.rows.cells,
                f"The input has a column '{added}', which the output needs. If these are filled data, give the "
                "original files; otherwise rename that column.",
            )


class FilledTable:
    """The table with the estimates and intervals of ``filled`` (S, T, V, 3) in its gaps, by station, variable and time.

    A cell whose estimate is NaN stays empty. Readings under ``replaced`` (S, T, V) count as gaps. ``cells`` win over
    the estimates of their steps. :meth:`save` never holds more than a block of rows.
    """

    def __init__(
        self, stations: Stations, filled: NDArray, replaced: NDArray | None = None, cells: Cells | None = None
    ) -> None:
        self.stations, self.filled, self.replaced = stations, filled, replaced
        self._single: dict[int, pd.DataFrame] = {}
        if cells is not None:
            self._single = dict(list(pd.DataFrame(_doubles(cells[2]), cells[0]).groupby(cells[1])))
        self.added = AddedRows.of(stations, np.array([~np.isnan(each[..., 0]).all(0) for each in filled]))
        self._cells = {name: self._all_cells(name) for name in stations.rows.cells}

    @cached_property
    def _whole(self) -> tuple[Block, Block]:
        return self._block(slice(0, None))

    @cached_property
    def table(self) -> pd.DataFrame:
        """The input's columns, and in a long table each variable's three more."""
        return frame_of(self._whole[0])

    @cached_property
    def flags(self) -> pd.DataFrame | None:
        """For a wide table, its keys and those three columns per station."""
        return frame_of(self._whole[1]) if self.stations.layout.wide else None

    def save(self, path: Path, flags: Path | None = None) -> None:
        """Write the table to ``path``, and the flags of a wide one to ``flags``, spelled as the input was."""
        separator, decimal = self.stations.rows.sheets[0].separator, self.stations.decimal
        write_blocks(path, self._blocks(0), separator, decimal)
        if flags:
            write_blocks(flags, self._blocks(1), separator, decimal)

    def _blocks(self, which: int) -> Iterator[Block]:
        size = min(max(4 * BLOCK // len(self._cells), 400), BLOCK // 2)
        return (self._block(rows)[which] for rows in blocks(len(self.added.order), size))

    def _all_cells(self, name: str) -> pd.api.extensions.ExtensionArray:
        """The cells that a column's codes refer to, of a type that can hold an empty one if added rows need that."""
        added = self.added.cells.get(name)
        cells = (added or self.stations.rows.cells[name]).cells
        if cells.dtype.kind in "iub" and len(self.added.step) and (not added or added.codes.min() < 0):
            return pd.Series(cells).convert_dtypes().array
        return cells

    def _block(self, part: slice) -> tuple[Block, Block]:
        """Some rows of the table, and the same rows of its flags."""
        stations, added, layout = self.stations, self.added, self.stations.layout
        order, count = added.order[part], len(stations.rows)
        is_new = order >= count
        rows, new = np.where(is_new, 0, order), order[is_new] - count

        def merged(old: NDArray, others: NDArray | None) -> NDArray:
            codes = old[rows].astype(np.int32)
            codes[is_new] = -1 if others is None else others[new]
            return codes

        table = {}
        for name, column in stations.rows.cells.items():
            others = added.cells[name].codes if name in added.cells else None
            table[name] = Part(Column(merged(column.codes, others), self._cells[name]))
        step = merged(stations.step_of, added.step)
        sensor = None if layout.wide else merged(stations.sensor_of[:, 0], added.sensor)
        variable = merged(stations.variable_of[:, 0], added.variable) if layout.parameter else None
        first = self._first_of_step(part, step) if stations.timing.by_turns else None
        flags = {}
        for index, name in enumerate(stations.sensors if layout.wide else layout.values):
            own = stations.variable_of[0, index * (not layout.wide)] if variable is None else variable
            if variable is None and own < 0:
                continue
            readings, given = np.full(len(step), np.nan), table[name].given if name in table else None
            if given:
                readings[~is_new] = stations.columns[index].values(rows[~is_new])
            place = np.broadcast_arrays(index if sensor is None else sensor, step, own)
            single = self._single[index].reindex(order).to_numpy().T if index in self._single else None
            table[name], parts = self._filled_part(given, readings, place, first, single)
            flags[name] = {name + suffix: Part(None, each) for suffix, each in zip(SUFFIXES, parts, strict=True)}
        if not layout.wide:
            return {key: each for name in table for key, each in {name: table[name], **flags.get(name, {})}.items()}, {}
        keys = {name: table[name] for name in [*stations.rows.clocks[0].columns.values(), *layout.parameter]}
        return table, keys | {key: each for parts in flags.values() for key, each in parts.items()}

    def _first_of_step(self, part: slice, step: NDArray) -> NDArray:
        """Whether each row is the first of its step."""
        before = self.added.order[part.start - 1] if part.start else len(self.stations.rows)
        return np.diff(step, prepend=self.stations.step_of[before] if before < len(self.stations.rows) else -1) != 0

    def _filled_part(
        self,
        given: Column | None,
        readings: NDArray,
        place: tuple[NDArray, ...],
        first: NDArray | None,
        single: NDArray | None,
    ) -> tuple[Part, tuple[NDArray, ...]]:
        """One column of readings with its estimates, and its flags and intervals. ``place`` indexes (S, T, V)."""
        variables, used = self.stations.variables, (place[1] >= 0) & (place[2] >= 0)
        is_gap = np.isnan(readings)
        wanted = is_gap if first is None else is_gap & first & ~self.stations.present[place]
        if self.replaced is not None:
            replaced = self.replaced[place] & ~is_gap & used
            is_gap, wanted = is_gap | replaced, wanted | replaced
        wanted = wanted & used
        estimate, low, high = ends = np.full((3, len(readings)), np.nan)
        ends[:, wanted] = _doubles(self.filled[tuple(index[wanted] for index in place)]).T
        if single is not None:
            np.copyto(ends, single, where=wanted & ~np.isnan(single[0]))
        estimated = ~np.isnan(estimate)
        ends[1:, ~estimated] = np.nan
        compass = np.zeros(len(readings), bool)
        for index in np.flatnonzero([each.turn for each in variables]):
            own, turn = place[2] == index, variables[index].turn
            compass |= own & variables[index].compass
            if variables[index].lowest > 0 and variables[index].highest == turn:  # north is a whole turn, not 0
                estimate[own & (estimate < 0.5)] = turn
        numbers, flags = np.where(is_gap, estimate, readings), (estimated, low, high)
        if given is None:
            return Part(None, numbers), flags
        given = Column(np.where(is_gap & (place[2] >= 0), -1, given.codes), given.cells)
        if any(each.compass for each in variables) and self._is_worded(place[2]):
            points = np.nan_to_num(estimate / 22.5).round().astype(int) % len(COMPASS)
            codes = np.where(compass & estimated, len(given.cells) + points, given.codes)
            cells = pd.concat([pd.Series(given.cells), pd.Series(COMPASS, dtype="str")]).array
            return Part(Column(codes, cells), numbers if self.stations.layout.parameter else None), flags
        if given.cells.dtype.kind == "f":
            numbers = numbers.astype(given.cells.dtype.numpy_dtype)
        return Part(given if isinstance(given.cells.dtype, pd.StringDtype) else None, numbers), flags

    def _is_worded(self, variable: NDArray) -> bool:
        return bool(self.stations.layout.parameter) or self.stations.variables[variable[0]].compass


def _doubles(estimates: NDArray) -> NDArray:
    """In float64, without the false digits that widening a float32 gives."""
    if estimates.dtype != np.float32:
        return estimates
    shortest = pc.cast(pa.array(estimates.ravel()), pa.string())
    return pc.cast(shortest, pa.float64()).to_numpy().reshape(estimates.shape)
