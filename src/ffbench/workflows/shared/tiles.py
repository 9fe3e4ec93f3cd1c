"""Cutting one variable's series into parts on which an autoregression is quick to fit."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ffbench.io.reading.axis import Axis
from ffbench.sources.base import hours_since_1970

MOST_STATIONS, MOST_CELLS = 64, 2**20


def tiles(positions: NDArray, steps: int) -> Iterator[tuple[NDArray, slice]]:
    """Groups of stations whose ``positions`` (S, 2) are near each other, over equal parts of the record."""
    for rows in np.array_split(KDTree(positions).indices, -(-len(positions) // MOST_STATIONS)):
        edges = np.linspace(0, steps, -(-steps * len(rows) // MOST_CELLS) + 1).astype(int)
        yield from ((rows, slice(*ends)) for ends in pairwise(edges))


def hours_of(axis: Axis) -> tuple[NDArray, float]:
    """The time of each step (T,) and the length of one, in hours."""
    return hours_since_1970(axis.times[0]) + axis.step.hours * np.arange(axis.count), axis.step.hours
