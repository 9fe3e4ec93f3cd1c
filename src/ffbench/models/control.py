"""The base of the controls: the simple estimates that stand beside every score."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from ffbench.core.problem import Problem
from ffbench.core.records import Examples, Observations, Prediction, Queries
from ffbench.models.solved import Solved


class Control(Solved):
    """Has at most one ``setting``, which :meth:`calibrate` picks from ``candidates`` by standardised validation RMSE.

    In forecasting every control is persistence.
    """

    setting: Tensor

    def __init__(self, candidates: Sequence[float] = (0.0,)) -> None:
        super().__init__()
        self.candidates = candidates
        self._memo: dict[str, tuple[Observations, float, Tensor]] = {}

    def build(self, problem: Problem) -> None:
        super().build(problem)
        self.register_buffer("setting", torch.tensor(float(self.candidates[0])))

    def calibrate(self, record: Observations, validation: Examples) -> None:
        def error(candidate: float) -> float:
            self.setting.fill_(candidate)
            estimates = self.predict(validation.record, validation.queries).mean[:, : self.width_out]
            return ((estimates - validation.values) / self.std).square().nanmean(0).nanmean().item()

        if len(self.candidates) > 1 and not self.problem.horizon:
            self.setting.fill_(min(self.candidates, key=error))

    def diagnostics(self) -> dict[str, float]:
        return {"setting": self.setting.item()} if len(self.candidates) > 1 else {}

    def estimate(self, record: Observations, queries: Queries) -> Prediction:
        return self.persist(record, queries) if self.problem.horizon else self.interpolate(record, queries)

    @abstractmethod
    def interpolate(self, record: Observations, queries: Queries) -> Prediction:
        """The control's answer in every regime but forecasting."""

    def persist(self, record: Observations, queries: Queries) -> Prediction:
        """Each sensor's last reading up to the query's origin, and 1/distance² between those elsewhere."""

        def carried_forward(values: Tensor) -> Tensor:
            values = nn.functional.pad(values, (0, 0, 1, 0), value=torch.nan)  # the step before the record
            steps = torch.arange(values.shape[1], device=values.device)[:, None]
            return values.gather(1, (steps * ~values.isnan()).cummax(1).values)

        origins = (queries.steps - self.problem.horizon + 1).clamp(0, record.steps)
        return Prediction(self.from_series(record, queries, self.once(record, carried_forward), origins.float()))

    def from_completed(
        self, record: Observations, queries: Queries, complete: Callable[[Tensor], Tensor]
    ) -> Prediction:
        """:meth:`from_series` at the queries' own times, in what ``complete`` makes of the record's values."""
        times = queries.times.clamp(0, record.steps - 1)
        return Prediction(self.from_series(record, queries, self.once(record, complete), times))

    def from_series(self, record: Observations, queries: Queries, series: Tensor, times: Tensor) -> Tensor:
        """``series`` (S, T, C) at ``times``: a sensor's own if it has one, else 1/distance² between the others'."""
        before, after, share = times.floor().long(), times.ceil().long(), times.frac()[:, None].to(series)
        sensors = queries.sensors
        estimates = torch.lerp(series[sensors, before], series[sensors, after], share)
        estimates[sensors < 0] = torch.nan
        away = estimates.isnan().any(1)
        frames = torch.lerp(series[:, before[away]], series[:, after[away]], share[away]).transpose(0, 1)
        estimates[away] = or_else(estimates[away], self.blend(record, queries[away], frames, 2))
        return or_else(estimates, self.mean)

    def once(self, record: Observations, compute: Callable[[Tensor], Tensor]) -> Tensor:
        """``compute(record.values)``, kept for as long as the record and the setting stay the same."""
        setting = self.setting.item()
        kept = self._memo.get(compute.__name__)
        if kept is None or kept[0] is not record or kept[1] != setting:
            kept = self._memo[compute.__name__] = record, setting, compute(record.values)
        return kept[2]

    def blend(self, record: Observations, queries: Queries, values: Tensor, power: float) -> Tensor:
        """The inverse-distance mean (N, C) of values (N, S, C); NaN where no sensor has one."""
        weights = self.problem.domain.inverse_distance(queries.positions, record.positions, power)[:, None].to(values)
        return ((weights @ values.nan_to_num()) / (weights @ (~values.isnan()).to(values)))[:, 0]


class SeriesControl(Control):
    """Completes each sensor's own series in time, and uses 1/distance² between those series everywhere else."""

    @abstractmethod
    def complete(self, values: Tensor) -> Tensor:
        """(S, T, C) without gaps, but for series that have no reading at all."""

    def interpolate(self, record: Observations, queries: Queries) -> Prediction:
        return self.from_completed(record, queries, self._by_sensor)

    def _by_sensor(self, values: Tensor) -> Tensor:
        """:meth:`complete`, a few sensors at a time, which keeps its temporaries small."""
        return torch.cat([self.complete(part) for part in values.split(max(2**18 // values[0].numel(), 1))])


def or_else(values: Tensor, fallback: Tensor) -> Tensor:
    return torch.where(values.isnan(), fallback, values)


def steps_of(record: Observations, queries: Queries) -> Tensor:
    """(N,): the step of the record that is nearest to each query."""
    return queries.steps.clamp(0, record.steps - 1)
