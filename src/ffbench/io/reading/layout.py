"""Which columns name the station and the variable, and which hold readings."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ffbench.io.reading.columns import joined, labels_of
from ffbench.io.reading.names import identity, means, pick
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.profiles import Profiles
from ffbench.io.reading.rows import Rows
from ffbench.io.reading.sites import Sites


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


class Survey:
    """A table whose ``layout`` is being worked out, on a sample of its rows."""

    def __init__(self, rows: Rows, profiles: Profiles, sites: Sites | None, options: ReadOptions) -> None:
        self.rows, self.profiles, self.sites, self.options = rows, profiles, sites, options
        self.times = rows.clocks[0].instants[rows.clocks[0].codes[rows.sample]]
        self.layout = Layout()

    @property
    def free(self) -> list[str]:
        layout = self.layout
        taken = {*self.rows.timed, *self.rows.earlier, *layout.sensor, *layout.parameter, *layout.coordinates}
        return [name for name in self.rows.cells if name not in taken]

    def groups(self, names: list[str], start: NDArray | None = None) -> NDArray:
        """One code for each combination of cells in the sample."""
        start = np.zeros(len(self.times), int) if start is None else start
        return joined(start, *(self.rows.cells[name].keys(self.rows.sample) for name in names))

    def labels(self, names: list[str]) -> list[str]:
        return labels_of([self.rows.cells[name].take(self.rows.sample) for name in names])[1]

    def listed(self, labels: list[str]) -> NDArray:
        return self.sites.find(labels)[0] >= 0 if self.sites else np.zeros(len(labels), bool)

    def value_column(self) -> str | None:
        if self.options.value:
            return pick(self.options.value, self.rows.cells, "--value")
        valued = [name for name in self.free if means(name, "value") and self.profiles[name].numeric]
        valued = [name for name in valued if self.profiles[name].share]
        return min(valued, key=lambda name: identity(name) != "value", default=None)
