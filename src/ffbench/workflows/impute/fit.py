"""A model fitted to a user's network, with all that it needs to fill these files or later ones."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from ffbench.core.domain import Plane
from ffbench.core.errors import FFBenchError, require
from ffbench.core.records import Observations
from ffbench.io.reading.axis import Step
from ffbench.io.reading.names import identity, listing
from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import Variable, channel_slices
from ffbench.models import Model
from ffbench.models.checkpoint import UNREADABLE, read_checkpoint
from ffbench.models.settings import instantiate
from ffbench.workflows.impute.filling import fill
from ffbench.workflows.impute.likeness import placed_by_likeness
from ffbench.workflows.shared.estimates import ERROR_COLUMNS

FOREIGN = "was not written by ffbench impute; fit again"


@dataclass(eq=False)
class Fit:
    """A fitted network.

    Attributes:
        orders: The pairs of variables (lower, upper) that are always in order.
        errors: Those of the model and the controls, on readings that took no part in fitting or calibrating them.
        start: The first step, as :class:`ffbench.io.reading.axis.Axis` counts it.
        in_utc: Whether that is in UTC.
        positions: Each station's place on ``plane``, by its name.
    """

    model: Model
    variables: list[Variable]
    orders: list[tuple[int, int]]
    errors: pd.DataFrame
    step: Step
    start: int
    in_utc: bool
    plane: Plane
    positions: dict[str, list[float]]

    def fill(self, stations: Stations, readings: NDArray, wanted: NDArray, refit: bool = False) -> NDArray:
        """(S, T, V, 3): the estimate and its interval in the wanted gaps of series that have readings, or else NaN.

        Args:
            stations: The fitted files, or later ones.
            readings: Their values (S, T, C) without the faulty ones.
            wanted: (S, T, V), the gaps to fill.
            refit: Whether the model first learns from all of them.
        """
        matches = self._matches(stations)
        # Earlier steps are added until the record starts at the time of day at which the fitted one did.
        elapsed = (stations.axis.start - self.start) / self.step.length
        lead = round(elapsed % (self.step.per_day or 1))
        parts, own_parts = channel_slices(self.variables), channel_slices(stations.variables)
        values = np.full((len(readings), lead + readings.shape[1], parts[-1].stop), np.nan)
        asked, variables = np.zeros((*values.shape[:2], len(parts)), bool), list(self.variables)
        for own, index in matches.items():
            fitted, found = variables[index], stations.variables[own]
            require(found.turn == fitted.turn, "Pass the --angles that the fit had.")
            variables[index] = replace(found, kind=fitted.kind, codes=fitted.codes, dry_below=fitted.dry_below)
            values[:, lead:, parts[index]] = as_channels(fitted, readings[..., own_parts[own]])
            asked[:, lead:, index] = wanted[..., own] & stations.present[..., own].any(1, keepdims=True)

        record = Observations(
            torch.from_numpy(self._positions(stations, values)),
            torch.from_numpy(values).to(self.model.mean.dtype),
            self._static(stations),
            offset=round(elapsed - lead),
        )
        if refit:
            self.model.refit(record)
        estimates = fill(self.model, variables, self.orders, record, values, asked)[:, lead:]
        if list(matches.values()) == list(range(len(variables))) and len(variables) == len(stations.variables):
            return estimates
        rearranged = np.full((*readings.shape[:2], len(stations.variables), 3), np.nan)
        rearranged[:, :, list(matches)] = estimates[:, :, list(matches.values())]
        return rearranged

    def _matches(self, stations: Stations) -> dict[int, int]:
        """The index of the fitted variable, for each of those of ``stations`` that has one."""
        known = {identity(variable.name): index for index, variable in enumerate(self.variables)}
        names = [identity(variable.name) for variable in stations.variables]
        matches = {own: known[name] for own, name in enumerate(names) if name in known}
        require(matches, f"The fitted model fills {listing(known)}, which these files lack; fit them without --fitted.")
        require(
            stations.in_utc == self.in_utc,
            "Only one of these files and the fitted ones has a time zone; use --timezone for both or for neither.",
        )
        return matches

    def _positions(self, stations: Stations, values: NDArray) -> NDArray:
        """(S, 2): from a station's coordinates, or else from the fit, or else from the stations that read like it."""
        fitted = np.array([self.positions.get(identity(name), [np.nan] * 2) for name in stations.sensors])
        located = stations.located & (stations.degrees == self.plane.degrees) & (self.plane.centre != (0, 0))
        positions = np.where(located[:, None], stations.positions(self.plane), fitted) if located.any() else fitted
        return placed_by_likeness(np.nan_to_num(positions), ~np.isnan(positions[:, 0]), values)

    def _static(self, stations: Stations) -> torch.Tensor | None:
        unknown = np.full(len(stations.sensors), np.nan)
        columns = [stations.static.get(name, unknown) for name in self.model.problem.static]
        return torch.from_numpy(np.stack(columns, 1)).float() if columns else None

    def save(self, path: Path) -> None:
        """As a checkpoint, which :func:`ffbench.runner.load_model` opens too."""
        network = {key: value for key, value in vars(self).items() if key != "model"} | {
            "variables": [asdict(variable) for variable in self.variables],
            "errors": self.errors.to_dict("list"),
            "step": asdict(self.step),
            "plane": asdict(self.plane),
        }
        history = replace(self.model.history(), identity="impute", network=network)
        torch.save({"state_dict": dict(self.model.state_dict()), "ffbench": history.to_plain()}, path)

    @classmethod
    def load(cls, path: Path, trusted: Collection[str] = ()) -> Fit:
        require(path.is_file(), f"There is no fitted model at {path}; give --fitted the .ckpt that impute wrote.")
        history, weights = read_checkpoint(path, trusted, FOREIGN)
        network: Any = history.network
        try:
            network |= {
                "variables": [Variable(**variable) for variable in network["variables"]],
                "errors": pd.DataFrame(network["errors"], columns=ERROR_COLUMNS).astype(
                    {"rmse_low": float, "rmse_high": float}
                ),
                "step": Step(**network["step"]),
                "plane": Plane(**network["plane"]),
            }
            model = instantiate(Model, history.config["model"])  # type: ignore[type-abstract]
            return cls(model.restore(history.folds[0].problem, weights), **network)
        except UNREADABLE as error:
            raise FFBenchError(f"{path} is damaged or {FOREIGN}.") from error


def as_channels(variable: Variable, readings: NDArray) -> NDArray:
    """A variable's part (S, T, channels) of the reader's values as its model sees it: codes become their ranks."""
    return variable.encode(readings[..., 0]) if variable.codes else readings
