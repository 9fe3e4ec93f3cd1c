"""One variable away from its stations: a fitted model, with the error and the intervals of leaving stations out."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
import xarray as xr
from numpy.typing import NDArray

from ffbench.core.domain import Domain
from ffbench.core.records import Examples, Observations, Prediction, Queries
from ffbench.evaluation.bootstrap import score_table
from ffbench.evaluation.metric import interval_errors
from ffbench.io.reading.axis import Step
from ffbench.io.reading.variables import Variable
from ffbench.models import InverseDistance, Mean, Model
from ffbench.models.base import CALIBRATION_TARGETS
from ffbench.models.calibration import Calibration
from ffbench.regimes.split import Split
from ffbench.sources.base import InMemory, hours_since_1970, station_dataset
from ffbench.workflows.mapping.folds import NO_FOLD, StationsLeftOut
from ffbench.workflows.shared.estimates import ERROR_COLUMNS, decoded, half_widths
from ffbench.workflows.shared.models import new_model

DEFAULT_MODEL = "gp"
MOST_CHECKED = 200_000
MOST_PAIRS = 200_000_000
"""Of a checked reading and a station, which is what the controls' cost grows with."""
ENOUGH_LEFT_OUT = 600
"""A large network's folds stop once this many stations have been left out."""
TRAINED_FOLDS = 3
"""The folds of a model that takes gradient steps."""


def variable_dataset(
    variable: Variable,
    values: NDArray,
    positions: NDArray,
    static: dict[str, NDArray],
    start: np.datetime64,
    step: Step,
) -> xr.Dataset:
    """The ``values`` (S, T, channels) of stations at ``positions`` (S, 2) that each have a reading."""
    if values.shape[1] == 1:  # a dataset has two steps or more
        values = np.concatenate([values, np.full_like(values, np.nan)], 1)
    steps = values.shape[1]
    domain = Domain.around(positions, steps, step.hours, step.per_day, hours_since_1970(start))
    channels = ["sine", "cosine"] if variable.turn else ["value"]
    dataset = station_dataset("map", values, positions, np.arange(steps), channels, domain=domain, static=static)
    return dataset.assign_attrs(directions=[0] if variable.turn else [])


@dataclass(eq=False)
class Fold:
    """Readings of stations that a model did not see.

    Attributes:
        stations: (N,), the station of each.
        examples: The readings, asked for as any place is, with a part of the record that the model saw.
        prediction: The model's, uncalibrated.
        calibration: The model's, not yet fitted.
        controls: The controls' estimates (N, channels), by name.
    """

    stations: NDArray
    examples: Examples
    prediction: Prediction
    calibration: Calibration
    controls: dict[str, torch.Tensor]


@dataclass(eq=False)
class LeftOut:
    """Each checked reading (N,), its station, and its calibrated prediction and ``estimates`` (N, 3)."""

    readings: NDArray
    stations: NDArray
    prediction: Prediction
    estimates: NDArray


@dataclass(eq=False)
class FittedVariable:
    """A model that is fitted to all stations.

    Attributes:
        errors: Those of the model and the controls, at stations that neither the fit nor the calibration saw.
        left_out: What they are measured on; None if all stations are at one place.
    """

    variable: Variable
    model: Model
    record: Observations
    errors: pd.DataFrame
    left_out: LeftOut | None

    @classmethod
    def fit(cls, variable: Variable, dataset: xr.Dataset, pattern: str | Model, quiet: bool = True) -> FittedVariable:
        regime = StationsLeftOut(InMemory(dataset))
        folds = _folds(regime, pattern, quiet)
        split = regime.make_split(NO_FOLD)
        model, record = _fitted(pattern, split, quiet), split.test_record
        if not folds:  # nothing can be measured, so the intervals are as wide as the readings' own spread
            none = Examples(record, Queries.anywhere(torch.zeros(0, 3)), record.values[:0, 0])
            model.calibration.cpu().fit(Prediction(none.values), none)
            return cls(variable, model.to(model.device), record, pd.DataFrame(columns=ERROR_COLUMNS), None)
        _calibrate(model.calibration, folds, record)
        left_out = _judged(variable, folds)
        errors = _errors(variable, model.label, left_out, folds)
        return cls(variable, model.to(model.device), record, errors, left_out)

    def with_steps(self, steps: NDArray, values: NDArray) -> FittedVariable:
        """Answering also from ``values`` (S, U, channels) at ``steps`` (U,)."""
        merged = self.record.values.clone()
        merged[:, steps] = torch.from_numpy(values).to(merged)
        return replace(self, record=replace(self.record, values=merged))

    def predict(self, positions: NDArray, static: NDArray, steps: NDArray) -> Prediction:
        """At ``positions`` (N, 2) with covariates (N, K) and at ``steps`` (U,), flattened from (N, U)."""
        places = torch.from_numpy(positions).repeat_interleave(len(steps), 0)
        times = torch.from_numpy(steps).repeat(len(positions))[:, None]
        covariates = torch.from_numpy(static).float().repeat_interleave(len(steps), 0) if static.shape[1] else None
        return _on_cpu(self.model.predict(self.record, Queries.anywhere(torch.cat([places, times], 1), covariates)))


def _fitted(pattern: str | Model, split: Split, quiet: bool) -> Model:
    """The validation stations choose settings, and are learned from too, since no score comes from them."""
    model, validation = new_model(pattern), split.validation
    model.sampling = replace(model.sampling, hide_sensors=1.0)
    chosen = _thinned(len(validation.queries), _most_checked(len(split.roles)) // 10)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        examples = Examples(validation.record, validation.queries[chosen], validation.values[chosen])
        model.prepare(split.problem, split.test_record, examples)
        model.optimise(split.test_record, quiet)
    return model.eval()


def _folds(regime: StationsLeftOut, pattern: str | Model, quiet: bool) -> list[Fold]:
    stations = len(regime.fold_of)
    count = min(regime.folds, max(math.ceil(ENOUGH_LEFT_OUT / stations * regime.folds), 2))
    if new_model(pattern).budget.steps > 1:
        count = min(count, TRAINED_FOLDS)
    folds = []
    for index in range(count if regime.folds > 1 else 0):
        split = regime.make_split(index)
        record, targets = split.test_record, split.test_targets[0]
        queries, values = targets.queries(slice(None)), targets.truth(slice(None)).values
        mapped = record.visible.any(0)[queries.steps].nonzero()[:, 0]  # other steps stay empty
        chosen = mapped[_thinned(len(mapped), _most_checked(stations) // count)]
        if len(chosen):
            sensors = queries.sensors[chosen]
            places = Queries.anywhere(
                queries.coordinates[chosen], None if record.static is None else record.static[sensors]
            )
            model = _fitted(pattern, split, quiet)
            prediction = _on_cpu(model.predict(record, places))
            controls = {}
            for control in (InverseDistance(power=2), Mean("network")):
                control.bind(split.problem)
                controls[control.label] = control.predict(record, places).mean
            examples = Examples(_some_stations(record), places, values[chosen])
            folds.append(Fold(sensors.numpy(), examples, prediction, model.calibration, controls))
    return folds


def _some_stations(record: Observations) -> Observations:
    """Enough of ``record`` for a calibration, which takes only the readings' spread from it."""
    reporting = record.reporting.nonzero()[:, 0]
    chosen = reporting[_thinned(len(reporting), max(MOST_CHECKED // record.steps, 3))]
    return Observations(record.positions[chosen], record.values[chosen])


def _most_checked(stations: int) -> int:
    return min(MOST_CHECKED, MOST_PAIRS // stations)


def _thinned(count: int, most: int) -> torch.Tensor:
    """Up to ``most`` of ``count`` indices, at random and in rising order."""
    return torch.randperm(count, generator=torch.Generator().manual_seed(0))[:most].sort().values


def _on_cpu(prediction: Prediction) -> Prediction:
    return Prediction(prediction.mean.cpu(), None if prediction.quantiles is None else prediction.quantiles.cpu())


def _joined(predictions: list[Prediction]) -> Prediction:
    quantiles = [each.quantiles for each in predictions if each.quantiles is not None]
    return Prediction(torch.cat([each.mean for each in predictions]), torch.cat(quantiles) if quantiles else None)


def _calibrate(calibration: Calibration, folds: list[Fold], record: Observations) -> None:
    """On the pooled predictions of ``folds``. Intervals from few stations are widened, as a new one may be worse."""
    pooled = _joined([fold.prediction for fold in folds])
    coordinates = torch.cat([fold.examples.queries.coordinates for fold in folds])
    values = torch.cat([fold.examples.values for fold in folds])
    chosen = _thinned(len(values), CALIBRATION_TARGETS)
    prediction = Prediction(pooled.mean[chosen], None if pooled.quantiles is None else pooled.quantiles[chosen])
    calibration.cpu().fit(prediction, Examples(record, Queries.anywhere(coordinates[chosen]), values[chosen]))
    calibration.scale *= 1 + 1 / sum(len(np.unique(fold.stations)) for fold in folds)


def _judged(variable: Variable, folds: list[Fold]) -> LeftOut:
    """Each fold with intervals that the other folds calibrate."""
    predictions = []
    for fold in folds:
        record = fold.examples.record
        _calibrate(fold.calibration, [other for other in folds if other is not fold] or [fold], record)
        predictions.append(fold.calibration(fold.prediction, record, fold.examples.queries))
    prediction = _joined(predictions)
    readings = variable.decode(torch.cat([fold.examples.values for fold in folds]).numpy())
    stations = np.concatenate([fold.stations for fold in folds])
    return LeftOut(readings, stations, prediction, decoded(variable, prediction, slice(0, len(variable.channels))))


def _errors(variable: Variable, label: str, left_out: LeftOut, folds: list[Fold]) -> pd.DataFrame:
    """The interval of each RMSE comes from resampling the stations."""
    estimates = {label: left_out.estimates[:, 0]}
    for name in folds[0].controls:
        estimates.setdefault(name, variable.decode(torch.cat([fold.controls[name] for fold in folds]).numpy()))
    reach, rows = half_widths(variable, left_out.estimates), []
    for name, values in estimates.items():
        blocks = interval_errors("value", variable.error(values, left_out.readings), *reach, left_out.stations)
        scores = score_table(blocks).query("variable == 'value'").set_index("metric")
        rmse, means = scores.loc["rmse"], scores["mean"]
        measured = [rmse["mean"], means["mae"], means["coverage"] if name == label else np.nan, len(values)]
        rows.append([variable.name, name, name == label, StationsLeftOut.name, *measured, rmse["low"], rmse["high"]])
    return pd.DataFrame(rows, columns=ERROR_COLUMNS)
