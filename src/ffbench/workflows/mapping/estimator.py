"""From a fitted variable to the layers of its map, with their masks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS

from ffbench.core.domain import Plane
from ffbench.io.maps.areas import Area
from ffbench.io.maps.content import Layer, Quantity
from ffbench.io.maps.crs import converted
from ffbench.io.maps.places import Places, Tile
from ffbench.workflows.mapping.covariates import Covariates
from ffbench.workflows.mapping.exceedance import probability_above, threshold_of
from ffbench.workflows.mapping.fitting import FittedVariable
from ffbench.workflows.shared.estimates import decoded


@dataclass(eq=False)
class Ground:
    """What all variables of a map share.

    Attributes:
        plane: Turns the stations' coordinates into a model's positions.
        crs: That of the stations' coordinates.
        area: The polygon beyond which a grid is empty, in the grid's system.
        reach: The distance from a station beyond which a grid is empty, as positions count it; None to choose one.
    """

    plane: Plane
    crs: CRS | None
    covariates: Covariates
    area: Area | None
    reach: float | None


@dataclass(eq=False)
class Estimator:
    """One variable at any places. ``limits`` are those whose probability of being exceeded is wanted."""

    fitted: FittedVariable
    ground: Ground
    unit: str
    limits: list[float]

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(np.unique(self.fitted.record.positions.double().numpy(), axis=0))

    @cached_property
    def reach(self) -> float:
        """By default twice the usual distance between neighbours, or more where stations come in small groups."""
        if self.ground.reach is not None:
            return self.ground.reach
        if self._tree.n == 1:
            return np.inf
        distances = self._tree.query(self._tree.data, [2, min(4, self._tree.n)])[0]
        return float((np.quantile(distances, 0.9, axis=0) * [2, 1]).max())

    @cached_property
    def thresholds(self) -> list[float]:
        return [threshold_of(limit, self.fitted.record.values.numpy()) for limit in self.limits]

    def locate(self, places: Places, tile: Tile) -> tuple[NDArray, NDArray, NDArray]:
        """Of the places that get an estimate: their indices in the tile, positions (N, 2) and covariates (N, K)."""
        coordinates = places.coordinates(tile)
        own = converted(coordinates, places.crs, self.ground.crs)
        kept = np.isfinite(own).all(1)
        if self.ground.plane.degrees:
            own = np.where(own[:, :1] > 360, own - [360, 0], own)
            kept &= np.abs(own[:, 1]) <= 90
        if self.ground.area and not places.names:
            kept &= self.ground.area.contains(coordinates)
        indices = np.flatnonzero(kept)
        positions = self.ground.plane.positions(own[indices])
        if not places.names:
            near = ~self.is_far(positions)
            indices, positions = indices[near], positions[near]
        given = {name: values[tile][indices] for name, values in places.static.items()}
        return indices, positions, self.ground.covariates.at(own[indices], given)

    def is_far(self, positions: NDArray) -> NDArray:
        return self._tree.query(positions)[0] > self.reach

    def estimate(self, places: Places, tile: Tile, steps: NDArray) -> NDArray:
        """(layers, N, U). It is NaN under a mask, and at a step where no station has a reading."""
        variable = self.fitted.variable
        layers = np.full((3 + len(self.limits), len(places.coordinates(tile)), len(steps)), np.nan)
        indices, positions, static = self.locate(places, tile)
        busy = np.flatnonzero(self._busy[steps])
        if len(indices) and len(busy):
            prediction = self.fitted.predict(positions, static, steps[busy])
            assert prediction.quantiles is not None
            values = [*decoded(variable, prediction, slice(0, len(variable.channels))).T]
            values += [probability_above(each, prediction.quantiles[:, 0], variable) for each in self.thresholds]
            layers[:, indices[:, None], busy] = np.reshape(values, (len(layers), len(indices), len(busy)))
        return layers

    @cached_property
    def _busy(self) -> NDArray:
        return self.fitted.record.visible.any(0).numpy()

    def quantity(self) -> Quantity:
        name, errors = self.fitted.variable.name, self.fitted.errors
        layers = [
            Layer("", name, self.unit),
            Layer("_low", f"lower end of the 90% interval of {name}", self.unit),
            Layer("_high", f"upper end of the 90% interval of {name}", self.unit),
        ]
        for limit in self.limits:
            text = np.format_float_positional(limit, trim="-")
            ending = "_above_" + text.replace("-", "minus_").replace(".", "p")
            layers.append(Layer(ending, f"probability that {name} is above {text}", "1"))
        attributes: dict[str, str | float] = {"method": self.fitted.model.label}
        if self.covariates:
            attributes["covariates"] = ", ".join(self.covariates)
        for row in errors[errors["used"].astype(bool)].itertuples():
            attributes |= {f"leave_stations_out_{name}": getattr(row, name) for name in ("rmse", "mae", "coverage")}
        return Quantity(name, layers, attributes, self.fitted.model.problem.precise, self.estimate)

    @property
    def covariates(self) -> list[str]:
        return self.fitted.model.problem.static
