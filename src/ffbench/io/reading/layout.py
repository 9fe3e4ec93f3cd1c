"""Which columns name the station and the variable, and which hold readings."""

from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.axis import take_turns
from ffbench.io.reading.columns import Column, joined, labels_of, varies
from ffbench.io.reading.likeness import are_stations
from ffbench.io.reading.names import first_meaning, identity, listing, means, pick
from ffbench.io.reading.numbers import Kind
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.profiles import Profile, Profiles
from ffbench.io.reading.rows import Rows
from ffbench.io.reading.sites import Sites, coordinate_columns


@dataclass(eq=False)
class Layout:
    """Each cell of a ``values`` column is one reading.

    Its station is the column if the table is ``wide``, and otherwise what the row has under ``sensor``. Its variable
    is what the row has under ``parameter``; without that, the column of a long table, or the one of a wide table.
    """

    sensor: list[str] = field(default_factory=list)
    parameter: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    coordinates: list[str] = field(default_factory=list)
    wide: bool = False

    def __str__(self) -> str:
        return "wide" if self.wide else "parameter and value" if self.parameter else "long"


class Roles:
    """Gives each column its role, by its profile and by what it varies with in a sample of the rows."""

    def __init__(self, rows: Rows, profiles: Profiles, sites: Sites | None, options: ReadOptions) -> None:
        self.rows, self.profiles, self.sites, self.options = rows, profiles, sites, options
        self.times = rows.clocks[0].instants[rows.clocks[0].codes[rows.sample]]
        self.layout = Layout()

    @property
    def free(self) -> list[str]:
        layout = self.layout
        taken = {*self.rows.timed, *self.rows.earlier, *layout.sensor, *layout.parameter, *layout.coordinates}
        return [name for name in self.rows.cells if name not in taken]

    def find(self) -> Layout:
        layout, options, cells = self.layout, self.options, self.rows.cells
        named = () if self.sites else options.coordinates
        pair = coordinate_columns(self.free, named)
        # An x and a y that change with every row are readings.
        if named or (pair and (means(pair[0], "longitude") or 2 * self._groups(pair).max() < len(self.times))):
            layout.coordinates = pair
        by_file = options.sensor == ["file"] and "file" not in cells
        if options.sensor and options.sensor != ["none"] and not by_file:
            layout.sensor = [pick(name, cells, "--sensor") for name in options.sensor]
        self._find_parameter()
        self._find_keys(seek_station=not options.sensor and options.layout != "wide")
        self._find_values(may_be_wide=not layout.sensor and not options.sensor)
        if not layout.sensor and options.sensor != ["none"] and (by_file or len(self.rows.sheets) > 1):
            self._name_by_file(by_file)
        return layout

    def _groups(self, names: list[str], start: NDArray | None = None) -> NDArray:
        """One code for each combination of cells in the sample."""
        start = np.zeros(len(self.times), int) if start is None else start
        return joined(start, *(self.rows.cells[name].keys(self.rows.sample) for name in names))

    def _labels(self, names: list[str]) -> list[str]:
        return labels_of([self.rows.cells[name].take(self.rows.sample) for name in names])[1]

    def _listed(self, labels: list[str]) -> NDArray:
        return self.sites.find(labels)[0] >= 0 if self.sites else np.zeros(len(labels), bool)

    def _find_parameter(self) -> None:
        free, profiles = self.free, self.profiles
        named = [name for name in free if means(name, "parameter") and any(self.rows.cells[name].texts())]
        parameter = min(named, key=lambda name: profiles[name].numeric, default=None)
        if self.options.parameter:
            self.layout.parameter = [pick(self.options.parameter, self.rows.cells, "--parameter")]
        elif parameter and (self._value_column() or not (profiles[parameter].numeric or self._is_remark(parameter))):
            self.layout.parameter = [parameter]

    def _is_remark(self, name: str) -> bool:
        """Whether a column has one label for several columns of readings, which it then cannot name."""
        return len(self._labels([name])) == 1 and sum(self.profiles[each].physical for each in self.free) > 1

    def _value_column(self) -> str | None:
        if self.options.value:
            return pick(self.options.value, self.rows.cells, "--value")
        valued = [name for name in self.free if means(name, "value") and self.profiles[name].numeric]
        valued = [name for name in valued if self.profiles[name].share]
        return min(valued, key=lambda name: identity(name) != "value", default=None)

    def _find_keys(self, seek_station: bool) -> None:
        """Add the columns that tell rows of one time apart, each as a part of the station or of the variable."""
        layout, moments = self.layout, np.unique(self.times, return_inverse=True)[1]
        keys: list[list[str]] = []
        while key := self._next_key(self._groups([*layout.sensor, *layout.parameter, *chain(*keys)], moments), keys):
            keys.append(key)
        sure = [key for key in keys if len(key) > 1 or self._merit(key) > (False, False, False)]
        for key in [key for key in keys if key not in sure]:  # a remark can tell some rows apart by chance
            others = [*layout.sensor, *layout.parameter, *chain(*(each for each in keys if each != key))]
            if self._groups(others, moments).max() == self._groups(others + key, moments).max():
                keys.remove(key)
        if seek_station and not sure and (station := self._lone_station(keys)):
            sure = [station]
        stations = [key for key in keys if key in sure or not self._is_parameter(key[0], sure, keys)]
        layout.parameter += [key[0] for key in keys if key not in stations]
        if seek_station:
            # A site's name adds nothing to the names of its sensors, unless other sites use the same ones.
            needed = [
                key for key in sure if key in keys or varies(self._groups(key), self._groups([*chain(*stations)])).any()
            ]
            layout.sensor = list(dict.fromkeys(chain(*(needed + stations or sure))))
        if layout.parameter and (unit := first_meaning(self.free, "unit")):
            given = np.array(self.rows.cells[unit].texts(), bool)[self.rows.cells[unit].codes]
            pair = [labels_of([self.rows.cells[name]])[0][given] for name in (unit, layout.parameter[0])]
            layout.parameter += [unit] * bool(given.any() and varies(*pair).any())  # two units are two variables

    def _merit(self, key: list[str]) -> tuple[bool, bool, bool]:
        """The signs, beside its structure, that a column names stations."""
        return (
            bool(self.sites and self._listed(self._labels(key)).any()),
            means(key[0], "sensor"),
            means(key[0], "place"),
        )

    def _could_be_key(self, profile: Profile) -> bool:
        if profile.is_flag or means(profile.name, "unit", "value") or profile.name in self.options.variables:
            return False
        is_full = profile.counts[np.isin(profile.kinds, (Kind.BLANK, Kind.CODE))].sum() < len(self.rows) / 100
        return (
            not profile.numeric
            or means(profile.name, "sensor")
            or (is_full and not means(profile.name, "quantity", "angle"))
        )

    def _next_key(self, groups: NDArray, keys: list[list[str]]) -> list[str] | None:
        """The column that best tells apart the rows within ``groups``."""
        count, crowd, merits = groups.max() + 1, np.bincount(groups).max(), []
        if crowd == 1:
            return None
        in_one_file = len(self.rows.sheets) == 1 or joined(groups, self.rows.sheet[self.rows.sample]).max() < 0.9 * len(
            groups
        )
        candidates = [[name] for name in self.free if self._could_be_key(self.profiles[name])]
        for key in [*candidates, *filter(None, [self.layout.coordinates])]:
            profile, is_named = self.profiles[key[0]], means(key[0], "sensor")
            if key in keys or (profile.numeric and len(profile.levels) > 10 * crowd and not is_named):
                continue
            labels, apart = self._groups(key).max() + 1, self._groups(key, groups).max() + 1
            if (
                apart < 1.05 * count + 1
                or labels > apart / (1.1 if is_named else 2)
                or (labels > 10 * crowd and not is_named)
            ):
                continue
            merit = self._merit(key)
            is_label = not profile.numeric or len(key) > 1 or (profile.whole and (any(merit) or profile.share < 0.9))
            # Readings tell rows apart too, but with many more values than there are rows at a time.
            if is_label or (in_one_file and labels <= 2 * crowd and apart - count > 0.9 * (len(groups) - count)):
                merits.append(((is_label, round(apart / len(groups), 2), merit, len(key) == 1, labels), key))
        return max(merits, key=lambda pair: pair[0])[1] if merits else None

    def _lone_station(self, keys: list[list[str]]) -> list[str] | None:
        """The column of stations that share no times: a single one, or several that report by turns."""
        merits = []
        # Among columns such as sensor_1 and sensor_2, one that is stuck does not name the station.
        is_one_of_many = sum(means(name, "place") and len(self.profiles[name].levels) > 1 for name in self.free) > 1
        for name in self.free:
            profile = self.profiles[name]
            if [name] in keys or not self._could_be_key(profile):
                continue
            is_hinted = means(name, "sensor") or (means(name, "place") and not is_one_of_many)
            if profile.numeric and not (profile.whole and is_hinted):
                continue
            groups, (listed, named, hinted) = self._groups([name]), self._merit([name])
            labels = groups.max() + 1
            if labels == len(groups) or not any(self._labels([name])):
                continue  # row numbers, or remarks
            smoother, even = self._take_turns(groups) if 1 < labels <= len(groups) / 3 else (False, False)
            if (
                smoother
                or even
                or listed
                or named
                or (hinted and not profile.numeric)
                or (hinted and labels == 1 and profile.levels.any())
            ):
                merits.append(((smoother, listed, named, even, labels), [name]))
        return max(merits, key=lambda pair: pair[0])[1] if merits else None

    def _take_turns(self, groups: NDArray) -> tuple[bool, bool]:
        """Whether groups of rows alternate in time, each with a smoother course than all; and with an even step."""
        orders = np.argsort(self.times), np.lexsort((self.times, groups))
        if (np.diff(groups[orders[0]]) != 0).mean() < 0.3:
            return False, False
        columns = (self.profiles[name] for name in self.free[:20] if len(self.profiles[name].levels) > 5)
        leaps = (
            [pd.Series(each.values(self.rows.sample[order])).diff().abs().mean() for order in orders]
            for each in columns
        )
        return any(own < 0.7 * mixed for mixed, own in leaps), take_turns(self.times, groups, self.times)

    def _is_parameter(self, name: str, stations: list[list[str]], keys: list[list[str]]) -> bool:
        """Whether a key that shows no sign of naming stations names variables."""
        others = [self.profiles[each] for each in self.free if [each] not in keys + stations]
        measured = [each for each in others if each.numeric and len(each.levels) > 1]
        value, unit = self._value_column(), first_meaning(self.free, "unit")
        if self.layout.parameter or (not value and any(means(each.name, "quantity", "angle") for each in measured)):
            return False
        labels, groups = self._labels([name]), self._groups([name])
        if self._names_quantities(name):
            return True
        if not value and len(measured) != 1:
            return False
        if means(name, "topic") or (value and (stations or self.layout.sensor) and not self.profiles[name].numeric):
            return True
        if unit and len(self._labels([unit])) > 1 and not varies(self._groups([unit]), groups).any():
            return True
        rivals = [key[0] for key in stations + keys if key != [name]]
        if any(self._names_quantities(rival) for rival in rivals):
            return False
        if rivals and not self.profiles[name].numeric and not self.options.sensor:
            raise FFBenchError(
                f"'{name}' ({listing(labels, 3)}) could name variables or stations; "
                f"pass --parameter '{name}', or --sensor '{rivals[0]}' '{name}'."
            )
        return False

    def _names_quantities(self, name: str) -> bool:
        return bool(np.mean([means(label, "quantity", "angle") for label in self._labels([name])]) >= 0.5)

    def _find_values(self, may_be_wide: bool) -> None:
        layout, options, free = self.layout, self.options, self.free
        layout.wide = options.layout == "wide"
        if (options.value or (layout.parameter and not layout.wide)) and (value := self._value_column()):
            layout.values = [value]
            return
        numeric = [self.profiles[name] for name in free if self.profiles[name].numeric]
        listed = self._listed([each.name for each in numeric]) & (may_be_wide or layout.wide)
        series = self._groups(layout.sensor + layout.parameter)
        order = np.lexsort((self.times, series))
        flagged = [each for each in numeric if each.name + "_filled" in self.rows.earlier]
        candidates = [
            each for each, known in zip(numeric, listed, strict=True) if known or not self._is_label(each, order)
        ]
        measured = [each for each in candidates if not self._is_steady(each, series)]
        if flagged:
            layout.wide, candidates, measured = self.rows.sheets[0].wide, flagged, flagged
        elif may_be_wide and not options.layout:
            varying = [each for each in measured if len(each.levels) > 1 and not _is_copy(each, measured)]
            layout.wide = bool(listed.any()) or are_stations(varying, self.rows.sample, bool(layout.parameter))
        if layout.wide:  # a station may be stuck, but at a value like those of the others
            top = max((each.levels[-1] for each in measured if each.share), default=np.inf)
            kept = {*measured, *(each for each, known in zip(numeric, listed, strict=True) if known)}
            measured = [each for each in candidates if each in kept or (each.levels[:1] <= top).all()]
        else:
            measured = [
                each for each in measured if not _is_copy(each, measured) and (each.share or not layout.parameter)
            ]
        if not any(each.share for each in measured):
            measured = (
                candidates
                if any(each.share for each in candidates)
                else [each for each in numeric if not means(each.name, "record", "label", "flag")]
            )
        layout.values = [each.name for each in measured]
        if options.variables and not layout.wide and not layout.parameter:
            layout.values = list(dict.fromkeys(pick(name, free, "--variables") for name in options.variables))
        self._check_values()

    def _is_label(self, profile: Profile, order: NDArray) -> bool:
        """Whether a column of numbers holds flags, codes, parts of the time or the numbers of the records."""
        name = profile.name
        if profile.is_flag or means(name, "unit", "calendar"):
            return True
        if profile.whole and (means(name, "label") or (self.layout.sensor and means(name, "sensor"))):
            return True
        is_named = means(name, "record") or (means(name, "time") and not means(name, "quantity"))
        if profile.share < 1 or not (is_named or (profile.whole and not profile.physical and len(order) >= 10)):
            return False
        values = profile.values(self.rows.sample)
        if means(name, "record") and not profile.physical and profile.whole and len(pd.unique(values)) == len(values):
            return True
        steps = [np.diff(each) for each in (values, values[order])]
        if not profile.whole:
            return bool((steps[1] > 0).mean() > 0.98)
        return any((each == sign).mean() > 0.8 for each in steps for sign in (1, -1))

    def _is_steady(self, profile: Profile, series: NDArray) -> bool:
        """Whether a column describes its station, rather than what happens there."""
        count, levels = series.max() + 1, profile.levels
        if means(profile.name, "elevation") and len(levels) <= 2 * count < len(series):
            return True
        if (
            not levels.any()
            or len(levels) > count
            or 3 * count > len(series)
            or means(profile.name, "quantity", "angle")
        ):
            return False
        return not (profile.unit and len(levels) == 1) and not varies(self._groups([profile.name]), series).any()

    def _check_values(self) -> None:
        layout = self.layout
        require(
            any(self.profiles[name].share for name in layout.values),
            f"No column has readings; the others are {listing(layout.values or self.free) or 'none'}. Name them with "
            "--variables, and words that mean no reading with --missing.",
        )
        require(
            layout.wide or not layout.parameter or len(layout.values) == 1,
            f"The readings of each '{listing(layout.parameter)}' could be in {listing(layout.values)}; "
            "name one with --value.",
        )
        for base, mark, _ in (name.rpartition(" #") for name in layout.values):
            twice = mark and base in layout.values
            require(not twice, f"Two columns are named '{base}'; rename one, or choose with --variables.")

    def _name_by_file(self, by_file: bool) -> None:
        """Add a column of the files' stations, unless the files are the periods of one wide table."""
        rows, layout, clock = self.rows, self.layout, self.rows.clocks[0]
        titles = rows.titles(by_file)
        listed = self._listed(titles).any()
        spans = pd.Series(clock.instants[clock.codes]).groupby(rows.sheet).agg(["min", "max"]).sort_values("min")
        overlap = (spans["min"].to_numpy()[1:] < spans["max"].cummax().to_numpy()[:-1]).any()
        shared = set(rows.sheets[0].cells).intersection(rows.sheets[-1].cells, layout.values)
        if layout.wide and not listed and not by_file and (self.options.layout == "wide" or not overlap or not shared):
            return
        require(
            by_file or listed or overlap or titles != rows.titles(True),
            "The files name no station and cover different periods. Pass --sensor file if each is a station, "
            "or --sensor none if they are all one.",
        )
        layout.sensor = [next(name for name in ("station", "station file") if name not in rows.cells)]
        column = Column(rows.sheet, pd.array(titles, dtype="str")).take(slice(None))
        rows.cells = {layout.sensor[0]: column} | rows.cells
        self._find_values(may_be_wide=False)


def _is_copy(profile: Profile, others: list[Profile]) -> bool:
    """Whether a column repeats another under a longer name, as the text of a number does."""
    return len(others) < 200 and any(
        other is not profile
        and identity(profile.name).endswith(identity(other.name))
        and len(other.levels) > 1
        and np.array_equal(profile.values(), other.values(), equal_nan=True)
        for other in others
    )
