"""Tables with a column for each hour of the day, day of the month or month of the year."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.clock import Cells, Clock
from ffbench.io.reading.columns import Column
from ffbench.io.reading.dates import MONTHS, UNIT, lapse_of
from ffbench.io.reading.names import listing, means
from ffbench.io.reading.numbers import Kind, read_cells
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.sites import Sites

_TIME_STEM = r"(?i)\W*(h|hr|he|hh|hour|hora|uhr|d|day|d[ií]a|tag|m|month|v|val\w*)?[\W_]*"


@dataclass(eq=False)
class Fold:
    """N columns that are times within the period of a row.

    Attributes:
        groups: The N columns of readings, and any N of their flags, under the name of the column that they become.
        numbers: (N,), the hour, day or month of each.
        part: Which of those they are.
    """

    groups: dict[str, list[str]]
    numbers: NDArray
    part: str

    @classmethod
    def find(cls, cells: Cells, clock: Clock, sites: Sites | None, options: ReadOptions) -> Fold | None:
        if options.layout in ("long", "wide") or len(cells) > 2000:
            return None
        families: dict[str, dict[float, str]] = defaultdict(dict)
        for name in cells:
            if found := re.fullmatch(r"(\D*)(\d\d?)(?::(\d\d)(?::00)?(?: ?- ?[\d:]+)?)?(\D*)", name):
                families[found[1] + ":" * bool(found[3]) + found[4]][int(found[2]) + int(found[3] or 0) / 60] = name
            elif re.fullmatch(r"[A-Za-z]{3,9}", name) and name[:3].lower() in MONTHS:
                families["month"][MONTHS.index(name[:3].lower()) + 1] = name
        stems = [stem for stem, family in families.items() if _part(stem, sorted(family), clock.wall)]
        stems.sort(key=lambda stem: (means(stem, "flag"), -sum(len(cells[n].cells) for n in families[stem].values())))
        require(
            stems or options.layout != "times",
            "--layout times needs a column for each hour, day or month, and rows that are days, months or years.",
        )
        if not stems:
            return None
        stem, numbers = stems[0], sorted(families[stems[0]])
        part, names = _part(stem, numbers, clock.wall), [families[stem][number] for number in numbers]
        if not options.layout:
            grouped = {name for each in stems for name in families[each].values()} | set(clock.columns.values())
            keyed = any(
                means(name, "sensor") or (read_cells(cells[name], ".")[1] == Kind.WORD).all()
                for name in cells.keys() - grouped
            )
            listed = sites and (sites.find(names)[0] >= 0).mean() > 0.5 and not keyed
            if listed or not (re.fullmatch(_TIME_STEM, stem) or (keyed and means(stem, "quantity"))):
                return None
            require(
                keyed or len(stem) > 1 or stem.lower() in (":", "h") or numbers[0] == 0,
                f"The columns {listing(names, 3)} could be {part}s or stations; pass --layout times or --layout wide.",
            )
        groups = {
            "value" if each == stem and re.fullmatch(_TIME_STEM, stem) else each.strip(" _:") or "value 2": [
                families[each][number] for number in numbers
            ]
            for each in stems
            if sorted(families[each]) == numbers
        }
        return cls(groups, np.array(numbers), part)

    def unfold(self, cells: Cells, clock: Clock) -> tuple[dict[str, Column], NDArray]:
        """A table with a row for each cell and its time in the column ``time``, and the old row of each new one."""
        walls = clock.wall[:, None]
        if self.part == "month":
            times = (walls.astype("datetime64[M]") + (self.numbers - 1).astype("timedelta64[M]")).astype(UNIT)
        else:
            times = walls + lapse_of(self.numbers * 3600 if self.part == "hour" else (self.numbers - 1) * 86_400)
        exists = (times.astype("datetime64[M]") == walls.astype("datetime64[M]")) | (self.part != "day")
        rows, places = np.nonzero(exists[clock.codes])
        used = {name for names in self.groups.values() for name in names} | set(clock.columns.values())
        table = {"time": Column.of(pd.Series(times[clock.codes[rows], places]))}
        table |= {name: column.take(rows) for name, column in cells.items() if name not in {*used, "time"}}
        for name, names in self.groups.items():
            table[name] = Column.stacked([cells[each] for each in names]).take(places * len(clock.codes) + rows)
        return table, rows


def _part(stem: str, numbers: list[float], walls: NDArray) -> str:
    """What columns of these numbers are, if the rows' times are just one level coarser."""
    if numbers in ([*range(24)], [*range(1, 25)]) or (":" in stem and len(numbers) > 1):
        part, period = "hour", "D"
    else:
        part, period = {31: ("day", "M"), 12: ("month", "Y")}.get(len(numbers), ("", "D"))
        part *= numbers == [*range(1, len(numbers) + 1)]
    return part if part and (walls.astype(f"datetime64[{period}]") == walls).all() else ""
