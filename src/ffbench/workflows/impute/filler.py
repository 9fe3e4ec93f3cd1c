"""Fitting the methods to a network, filling its gaps, and keeping the fit for later files."""

import pickle
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from ffbench.core.domain import Domain, Plane
from ffbench.core.errors import FFBenchError, require
from ffbench.core.hiding import CLASSES, class_counts, gap_classes, hide
from ffbench.core.records import Examples, Observations
from ffbench.evaluation.record import FORMAT, require_format
from ffbench.io.reading.axis import Step
from ffbench.io.reading.names import identity, listing
from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import Variable, channel_slices
from ffbench.models import Hybrid
from ffbench.workflows.impute.likeness import placed_by_likeness
from ffbench.workflows.impute.methods import KINDS, SPATIAL, Answer, Method, queries_at
from ffbench.workflows.impute.trial import COLUMNS, Hidden, stretch

HIDDEN_SHARE = 0.05
"""Of the readings, for the choice and again for each check."""
CHECKS = 2
"""Each hides its own readings alone, so that the record is hardly thinner than when it is filled."""
MOST_HIDDEN = 60_000
"""Per variable, likewise."""
LEAST_TO_TRAIN = 200
"""With fewer steps that have a reading, over all stations, the hybrid is not tried."""


@dataclass(eq=False)
class Filler:
    """A fitted network.

    Attributes:
        methods: The method of each variable. Those that use the hybrid share it.
        factors: Each variable's stretch of the intervals, by class of gap.
        errors: Those of every method tried, on readings that took no part in training, choosing or calibrating.
        start: The first step, as :class:`ffbench.io.reading.axis.Axis` counts it. It fixes the time of day.
        in_utc: Whether that is in UTC.
        positions: Each station's place on ``plane``, by its name.
    """

    variables: list[Variable]
    methods: list[Method]
    factors: list[list[float]]
    errors: pd.DataFrame
    step: Step
    start: int
    in_utc: bool
    plane: Plane
    positions: dict[str, list[float]]

    @classmethod
    def fit(cls, stations: Stations, model: str | None, minutes: float, quiet: bool) -> Filler:
        variables, present, parts = stations.variables, stations.present, channel_slices(stations.variables)
        choose, *checks = hide(present, min(HIDDEN_SHARE, MOST_HIDDEN * len(variables) / present.sum()), 1 + CHECKS)
        training = _without(stations, np.logical_or.reduce([choose, *checks]))
        positions = placed_by_likeness(stations.positions(), stations.located, training).astype(np.float32)
        axis = stations.axis
        domain = Domain.around(positions, axis.count, axis.step.microseconds / 3.6e9, axis.step.per_day)

        def record(part: slice) -> Observations:
            return Observations(torch.from_numpy(positions), torch.from_numpy(training[..., part]))

        names = [name for name in KINDS if model in (None, name) or name == "linear"]
        shared = {}
        if model == Hybrid.name or (model is None and present.any(-1).sum() >= LEAST_TO_TRAIN):
            shared[Hybrid.name] = Method.hybrid(stations.channels, domain, record(slice(None)), minutes, quiet)
        rivals = []
        for index, (variable, part) in enumerate(zip(variables, parts, strict=True)):
            own, cells = record(part), choose[..., index]
            examples = Examples(
                own, queries_at(own, cells), torch.from_numpy(stations.values[..., part][cells]).float()
            )
            usable = [name for name in names if name == model or name not in SPATIAL or own.reporting.sum() > 1]
            controls = [name for name in usable if name != Hybrid.name]
            rivals.append({name: Method.control(name, part, variable.channels, domain, examples) for name in controls})
            rivals[-1] |= shared

        choosing = _try(stations, rivals, positions, training, choose)
        passes = [_try(stations, rivals, positions, _without(stations, check), check) for check in checks]
        checking = [Hidden.joined(parts) for parts in zip(*passes, strict=True)]
        methods, factors, errors = [], [], []
        for index, classes in enumerate(gap_classes(present).transpose(2, 0, 1)):
            real = class_counts(classes)
            used = model or choosing[index].best(real)
            methods.append(rivals[index][used])
            spread = _spread(variables[index], rivals[index]["linear"], training[..., parts[index]])
            factors.append(choosing[index].factors(used, spread, used == Hybrid.name))
            errors += checking[index].errors(used, factors[-1], real).to_numpy().tolist()
        places = dict(zip(map(identity, stations.sensors), positions.tolist(), strict=True))
        table = pd.DataFrame(errors, columns=COLUMNS)
        return cls(variables, methods, factors, table, axis.step, axis.start, stations.in_utc, stations.plane, places)

    def fill(self, stations: Stations) -> NDArray:
        """(S, T, V, 3): the estimate and its interval in the gaps of series that have readings, and otherwise NaN."""
        known = {identity(variable.name): index for index, variable in enumerate(self.variables)}
        pairs = {
            own: known[key]
            for own, variable in enumerate(stations.variables)
            if (key := identity(variable.name)) in known
        }
        require(pairs, f"The fitted model fills {listing(known)}, which these files lack; fit them without --fitted.")
        require(
            stations.in_utc == self.in_utc,
            "Only one of these files and the fitted ones has a time zone; use --timezone for both or for neither.",
        )
        # Earlier steps are added until the record starts at the time of day at which the fitted one did.
        lead = round((stations.axis.start - self.start) / self.step.length % (self.step.per_day or 1))
        parts, own_parts = channel_slices(self.variables), channel_slices(stations.variables)
        sensors, steps, _ = stations.values.shape
        values = np.full((sensors, lead + steps, parts[-1].stop), np.nan, np.float32)
        wanted, classes = np.zeros((sensors, lead + steps, len(parts)), bool), gap_classes(stations.present)
        variables = list(self.variables)
        for own, index in pairs.items():
            variables[index] = stations.variables[own]
            require(variables[index].turn == self.variables[index].turn, "Pass the --angles that the fit had.")
            values[:, lead:, parts[index]] = stations.values[..., own_parts[own]]
            wanted[:, lead:, index] = (classes[..., own] >= 0) & (classes[..., own] < CLASSES)

        fitted = np.array([self.positions.get(identity(name), [np.nan] * 2) for name in stations.sensors])
        located = stations.located & (stations.degrees == self.plane.degrees) & (self.plane.centre != (0, 0))
        positions = np.where(located[:, None], stations.positions(self.plane), fitted) if located.any() else fitted
        positions = placed_by_likeness(np.nan_to_num(positions), ~np.isnan(positions[:, 0]), values)
        rivals = [{"": method} for method in self.methods]
        answers = _answers(variables, rivals, positions.astype(np.float32), values, wanted)

        filled = np.full((*classes.shape, 3), np.nan)
        for own, index in pairs.items():
            cells, answer = wanted[:, lead:, index], answers[index][""]
            factor = np.array(self.factors[index])[classes[..., own][cells]]
            interval = variables[index].interval(answer.estimate, factor * answer.below, factor * answer.above)
            filled[:, :, own][cells] = np.stack([answer.estimate, *interval], 1)
        return filled

    def save(self, path: Path) -> None:
        methods = list({id(method): method for method in self.methods}.values())
        plain = vars(self) | {
            "variables": [asdict(variable) for variable in self.variables],
            "methods": [methods.index(method) for method in self.methods],
            "errors": self.errors.to_dict("list"),
            "step": asdict(self.step),
            "plane": asdict(self.plane),
        }
        torch.save({"format": FORMAT, "filler": plain, "methods": [method.to_plain() for method in methods]}, path)

    @classmethod
    def load(cls, path: Path) -> Filler:
        require(path.is_file(), f"There is no fitted model at {path}; give --fitted the .ckpt that impute wrote.")
        try:
            saved = torch.load(path, map_location="cpu", weights_only=True)
            plain: dict[str, Any] = saved["filler"]
            require_format(saved["format"], path)
            methods = [Method.from_plain(method) for method in saved["methods"]]
            plain["variables"] = [Variable(**variable) for variable in plain["variables"]]
            plain["methods"], plain["errors"] = (
                [methods[index] for index in plain["methods"]],
                pd.DataFrame(plain["errors"]),
            )
            plain["step"], plain["plane"] = Step(**plain["step"]), Plane(**plain["plane"])
            return cls(**plain)
        except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, TypeError, ValueError) as error:
            raise FFBenchError(f"{path} is damaged or was not written by ffbench impute; fit again.") from error


def _without(stations: Stations, hidden: NDArray) -> NDArray:
    widths = [len(variable.channels) for variable in stations.variables]
    return np.where(hidden.repeat(widths, -1), np.nan, stations.values).astype(np.float32)


def _answers(
    variables: list[Variable], rivals: list[dict[str, Method]], positions: NDArray, values: NDArray, wanted: NDArray
) -> list[dict[str, Answer]]:
    """Each variable's methods' answers at its ``wanted`` (S, T, V) cells. A shared method is asked once."""
    answers: list[dict[str, Answer]] = [{} for _ in variables]
    asked: dict[int, tuple[NDArray, tuple[NDArray, ...]]] = {}
    for index, (variable, part) in enumerate(zip(variables, channel_slices(variables), strict=True)):
        for name, method in rivals[index].items():
            if id(method) not in asked:
                cells = np.asarray(wanted[..., [method in methods.values() for methods in rivals]].any(-1))
                asked[id(method)] = cells, method.ask(positions, values, cells)
            cells, arrays = asked[id(method)]
            own = slice(part.start - method.channels.start, part.stop - method.channels.start)
            answers[index][name] = Answer.of(variable, *(array[wanted[..., index][cells], own] for array in arrays))
    return answers


def _try(
    stations: Stations, rivals: list[dict[str, Method]], positions: NDArray, visible: NDArray, hidden: NDArray
) -> list[Hidden]:
    variables, parts = stations.variables, channel_slices(stations.variables)
    classes = gap_classes(~np.isnan(visible[..., [part.start for part in parts]]))
    firsts = hidden & np.diff(hidden, axis=1, prepend=False)
    return [
        Hidden(
            variables[index],
            variables[index].decode(stations.values[..., parts[index]][hidden[..., index]]),
            classes[..., index][hidden[..., index]].astype(int),
            firsts[..., index][hidden[..., index]],
            answers,
        )
        for index, answers in enumerate(_answers(variables, rivals, positions, visible, hidden))
    ]


def _spread(variable: Variable, control: Method, values: NDArray) -> float:
    """The factor with which a control's interval would hold the readings if it knew only their mean."""
    readings = values[~np.isnan(values[..., 0])]
    mean = torch.from_numpy(readings.mean(0, keepdims=True))
    reach = control.warp.slope(control.warp(mean)).numpy()
    return stretch(Answer.of(variable, mean.numpy(), reach, reach).misses(variable, variable.decode(readings)))
