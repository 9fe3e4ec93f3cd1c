"""Each station's coordinates and covariates, from wherever the user has put them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.columns import Column, first_rows, joined, labels_of, tally, varies
from ffbench.io.reading.layout import Layout
from ffbench.io.reading.names import identity, listing, means
from ffbench.io.reading.profiles import Profiles
from ffbench.io.reading.rows import Rows
from ffbench.io.reading.sheets import MOST_STATIONS
from ffbench.io.reading.sites import Sites, coordinate_columns, covariates, read_places

MOST_MOVES = 10
"""A station with more places than this travels, and is put at its median."""


@dataclass(eq=False)
class Network:
    """S stations.

    Attributes:
        sensor_of: (R, 1) or (1, K).
        home: (S,), the station itself, or for the later place of one that moved, its first.
    """

    sensor_of: NDArray
    names: list[str]
    coordinates: NDArray
    home: NDArray
    degrees: bool = True
    static: dict[str, NDArray] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Rows, layout: Layout) -> Network:
        """As yet without places."""
        if layout.wide:
            sensor_of, names = np.arange(len(layout.values), dtype=np.int32)[None], list(layout.values)
        elif layout.sensor:
            codes, names = labels_of([rows.cells[name] for name in layout.sensor])
            sensor_of = codes[:, None]
        else:
            sensor_of, names = np.zeros((len(rows), 1), np.int32), rows.titles()[:1]
        require(len(names) <= MOST_STATIONS, f"{len(names):,} stations are over the limit of 10,000; check --sensor.")
        if not names[0]:
            row = rows.where(int(sensor_of.argmin()))
            keys = listing(layout.sensor)
            raise FFBenchError(f"{row} names no station under '{keys}'; fill it in, or change --sensor.")
        return cls(sensor_of, names, np.full((len(names), 2), np.nan), np.arange(len(names)))

    def place(self, rows: Rows, layout: Layout, profiles: Profiles, sites: Sites | None, everyone: bool) -> None:
        if not layout.wide:
            self._place_by_rows(rows, layout, profiles.decimal, may_move=not sites)
            taken = {*layout.sensor, *layout.parameter, *layout.values, *rows.timed, *rows.earlier}
            sensor = self.sensor_of[:, 0]
            numeric = (profiles[name] for name in rows.cells if name not in taken and profiles[name].numeric)
            steady = [each for each in numeric if each.share and not varies(each.column.keys(), sensor).any()]
            self.static = covariates(steady, first_rows(sensor)) if steady else {}
        if sites:
            self._place_by_table(rows, layout, sites, everyone and len(layout.sensor) < 2 and not rows.series)
        unplaced = [name for name, place in zip(self.names, self.coordinates, strict=True) if np.isnan(place[0])]
        if 0 < len(unplaced) < len(self.names):
            rows.notes.append(f"No coordinates, which a row in the --sensors table would give: {listing(unplaced)}.")

    def _place_by_rows(self, rows: Rows, layout: Layout, decimal: str, may_move: bool) -> None:
        columns = {name: rows.cells[name] for name in layout.coordinates} or _titled(rows)
        if not columns:
            return
        self.degrees, sensor = means(next(iter(columns)), "longitude"), self.sensor_of[:, 0]
        codes, places, fault = read_places(columns, decimal)
        if fault:
            rows.notes.append(f"{fault}, and is not used.")
        visit = joined(sensor, codes)
        first = first_rows(visit)
        table = pd.DataFrame(places[codes[first]], columns=["x", "y"])
        table = table.assign(sensor=sensor[first], rows=tally(visit, len(first)))
        # GPS noise and rounding are no moves: about 50 m in a small network, and 600 m in a large one.
        extent = (table[["x", "y"]].max() - table[["x", "y"]].min()).max()
        tolerance = np.clip(extent / 100, 0.0005, 0.006) if self.degrees else extent / 100
        spread = table.groupby("sensor")[["x", "y"]].agg(lambda axis: axis.max() - axis.min()).max(axis=1)
        if may_move and (spread > tolerance).any():
            times = pd.Series(rows.clocks[0].wall[rows.clocks[0].codes]).groupby(visit)
            table = table.assign(start=times.min())
            for index in spread.index[spread > tolerance]:
                self._split(table, index, tolerance, rows.notes)
            self.sensor_of = table["sensor"].to_numpy(np.int32)[visit][:, None]
        ordered = table.dropna().sort_values("x")
        past_half = ordered.groupby("sensor")["rows"].transform(lambda rows: rows.cumsum() >= rows.sum() / 2)
        middles = ordered[past_half.astype(bool)]
        self.coordinates = middles.groupby("sensor")[["x", "y"]].first().reindex(range(len(self.names))).to_numpy()

    def _split(self, table: pd.DataFrame, index: int, tolerance: float, notes: list[str]) -> None:
        """Give each later place of one station a number of its own in ``table``."""
        own, name = table[table["sensor"] == index].sort_values("start"), self.names[index]
        stays: list[Any] = []
        left = own.dropna()
        while len(left) and len(stays) <= MOST_MOVES:
            apart = (left[["x", "y"]] - left[["x", "y"]].iloc[0]).abs()
            near = (np.minimum(apart, 360 - apart) if self.degrees else apart).max(axis=1) <= tolerance
            stays, left = [*stays, left[near]], left[~near]
        if len(stays) > MOST_MOVES:
            notes.append(f"{name} has many places, and counts as standing at their median.")
            return
        stays = [stay for stay in stays if stay["rows"].sum() > 1]  # a single row elsewhere is a slip
        for number, stay in enumerate(stays[1:], 2):
            unplaced = own.index[own["x"].isna() & (own["start"] >= stay["start"].min())]
            table.loc[stay.index.union(unplaced), "sensor"] = len(self.names)
            self.names, self.home = [*self.names, f"{name} ({number})"], np.r_[self.home, index]
            notes.append(f"{name} moves on {stay['start'].min()}, and counts as '{self.names[-1]}' at its new place.")

    def _place_by_table(self, rows: Rows, layout: Layout, sites: Sites, everyone: bool) -> None:
        found, column = sites.find(self.names)
        if not column and len(layout.sensor) > 1:  # the sensors of one site share its row
            codes, names = labels_of([rows.cells[layout.sensor[0]]])
            found, column = sites.find(names)
            found = found[codes[first_rows(self.sensor_of[:, 0])]]
        require(
            column,
            f"{sites.name} lists none of the stations {listing(self.names, 3)}; it has {listing(sites.names(), 3)}. "
            "Spell them alike, or name the readings' column of stations with --sensor.",
        )
        if sites.fault:
            rows.notes.append(f"In {sites.name}, {sites.fault}, and is not used.")
        labels = sites.labels[str(column)]
        keys = pd.Series([identity(label) for label in labels])
        moved = pd.DataFrame(sites.coordinates).groupby(keys).nunique().max(axis=1).drop("", errors="ignore") > 1
        require(not moved.any(), f"{sites.name} gives '{moved.idxmax()}' two places; keep one of its rows there.")
        others = np.flatnonzero(~keys.isin([*keys[found[found >= 0]], ""]) & ~keys.duplicated())
        if len(others) and not everyone:
            absent = listing(labels[row] for row in others)
            rows.notes.append(f"Listed in {sites.name} without rows, and left out unless --all-stations: {absent}.")
        others = others if everyone else others[:0]
        found, self.names = np.r_[found, others], self.names + [labels[row] for row in others]
        self.home = np.arange(len(found))

        def merged(listed: NDArray | None, own: NDArray | None) -> NDArray:
            """The table's value where it has one."""
            table = pd.DataFrame(listed).reindex(found).reset_index(drop=True)
            return table.combine_first(pd.DataFrame(own)).to_numpy(float)

        require(
            sites.degrees == self.degrees or np.isnan(self.coordinates[found[: len(self.coordinates)] < 0]).all(),
            f"Only one of {sites.name} and the readings has its coordinates in degrees; list every station in it.",
        )
        self.coordinates, self.degrees = merged(sites.coordinates, self.coordinates), sites.degrees
        names = [name for name in {**sites.static, **self.static} if name != column]
        self.static = {name: merged(sites.static.get(name), self.static.get(name))[:, 0] for name in names}


def _titled(rows: Rows) -> dict[str, Column]:
    """Columns of the longitudes and latitudes that title rows give."""
    pairs = []
    for sheet in rows.sheets:
        labels = coordinate_columns(label for label in sheet.facts if means(label, "longitude", "latitude"))
        pairs.append([sheet.facts[label] for label in labels] or ["", ""])
    table = pd.DataFrame(pairs, columns=["longitude", "latitude"])
    return {name: Column(rows.sheet, table[name].array) for name in table if any(map(any, pairs))}
