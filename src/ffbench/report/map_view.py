"""What the picture and the page of a map are drawn from: F frames on a grid that is small enough to show."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.io.maps.content import Layer
from ffbench.io.maps.places import Places
from ffbench.io.reading.variables import Variable


@dataclass(eq=False)
class Shown:
    """One variable.

    Attributes:
        grid: (layers, F, y, x): the estimate, the ends of its interval, and any probabilities.
        points: (layers, F, N), the same at listed points.
        stations: Each one's name, x and y, and its rmse, bias and n when it is left out.
        readings: (F, stations).
        errors: The table of errors at stations left out.
    """

    variable: Variable
    layers: list[Layer]
    grid: NDArray
    points: NDArray | None
    stations: pd.DataFrame
    readings: NDArray
    errors: pd.DataFrame

    def width(self, values: NDArray) -> NDArray:
        """That of the intervals in ``values`` (layers, ...)."""
        width = values[2] - values[1]
        return width % self.variable.turn if self.variable.turn else width

    def means(self) -> tuple[NDArray, NDArray]:
        """The estimate and the width of its interval (y, x), as means over the frames."""
        known = ~np.isnan(self.grid[0]).all((1, 2))
        frames = self.grid[:, known if known.any() else slice(None)]
        return self.variable.decode(self.variable.encode(frames[0]).mean(0)), self.width(frames).mean(0)


@dataclass(eq=False)
class View:
    """A map's variables, with every place in the coordinates of ``grid``.

    Attributes:
        rings: The outlines (N, 2) of the mask.
        stamps: The frames' times.
        steps: How many steps the map has, of which the frames are some.
        period: Its first and last time.
    """

    grid: Places
    points: Places | None
    rings: list[NDArray]
    stamps: list[str]
    steps: int
    period: tuple[str, ...]
    variables: list[Shown]
