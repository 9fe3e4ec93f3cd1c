"""What a map's files hold. Estimates are asked for block by block, so that memory does not grow with a map's size."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.io.maps.places import Places, Tile

PLACES_AT_ONCE = 1024
VALUES_AT_ONCE = 2**18


@dataclass(frozen=True)
class Layer:
    """One array of a quantity. ``ending`` follows the quantity's name."""

    ending: str
    description: str
    unit: str


@dataclass(eq=False)
class Quantity:
    """A mapped variable.

    Attributes:
        layers: The estimate, the ends of its interval, and any probabilities.
        attributes: How it was estimated, and how well.
        precise: Whether float32 would lose its digits.
        estimate: Gives (layers, N, U) for a tile of some places, at steps (U,).
    """

    name: str
    layers: list[Layer]
    attributes: dict[str, str | float]
    precise: bool
    estimate: Callable[[Places, Tile, NDArray], NDArray]

    def identifier(self, taken: list[str]) -> str:
        """Its name without the unit and without signs, such that none of its layers' names is ``taken``."""
        bare = re.sub(r"\s*[(\[].*[)\]]$", "", self.name, flags=re.DOTALL)
        name = re.sub(r"[^\w.]+", "_", bare).strip("_.") or "value"
        while any(name + layer.ending in taken for layer in self.layers):
            name += "_"
        return name


@dataclass(eq=False)
class Content:
    """``quantities`` at ``places``, at the ``steps`` (U,) of the record, whose ``times`` (U,) may be in UTC."""

    quantities: list[Quantity]
    places: Places
    steps: NDArray
    times: NDArray
    in_utc: bool

    @property
    def stamps(self) -> NDArray:
        """(U,), the times as text."""
        return np.asarray(pd.DatetimeIndex(self.times, tz="UTC" if self.in_utc else None).astype(str))

    @property
    def block_shape(self) -> list[int]:
        """Steps, then places."""
        tile = self.places.tile_shape(PLACES_AT_ONCE)
        return [min(VALUES_AT_ONCE // math.prod(tile), len(self.steps)), *tile]

    def from_the_north(self) -> Content:
        """With the grid's rows in the opposite order."""
        x, y = self.places.axes
        return replace(self, places=replace(self.places, axes=(x, y[::-1])))

    def blocks(self, quantity: Quantity) -> Iterator[tuple[Tile, NDArray]]:
        """Where each block lies in (time, *places), and its values (layers, time, *places)."""
        span = self.block_shape[0]
        for tile in self.places.tiles(PLACES_AT_ONCE):
            for first in range(0, len(self.steps), span):
                when = slice(first, min(first + span, len(self.steps)))
                values = quantity.estimate(self.places, tile, self.steps[when]).transpose(0, 2, 1)
                yield (when, *tile), values.reshape(len(values), *(part.stop - part.start for part in (when, *tile)))

    def array(self, quantity: Quantity) -> NDArray:
        """All of it at once: (layers, time, *places)."""
        array = np.empty((len(quantity.layers), len(self.steps), *self.places.shape))
        for where, values in self.blocks(quantity):
            array[:, *where] = values
        return array
