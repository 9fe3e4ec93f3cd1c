"""The conformal calibration, and the splits that it is fitted on."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import Stations
from hypothesis import given, settings
from hypothesis import strategies as st

from ffbench.core.records import Prediction, Queries
from ffbench.models import Linear
from ffbench.models.calibration import conformal_quantile
from ffbench.regimes import Forecast, Holdout, Outage, SensorSpace
from ffbench.regimes.copied_gaps import CopiedGaps
from ffbench.sources import station_dataset
from ffbench.sources.base import InMemory, Role

seeded = settings(derandomize=True, deadline=None, max_examples=15, database=None)


@seeded
@given(st.integers(9, 200), st.integers(0, 1000))
def test_the_conformal_quantile_covers_nine_in_ten_of_exchangeable_scores(count, seed):
    scores = torch.rand(count + 1, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
    covered = sum(score <= conformal_quantile(scores[scores != score]) for score in scores)
    assert covered == math.ceil(0.9 * (count + 1))


class Misstating(Linear):
    """States a standard deviation that has nothing to do with its errors."""

    def __init__(self, std):
        super().__init__()
        self.stated = std

    def estimate(self, record, queries):
        mean = super().estimate(record, queries).mean
        return Prediction.gaussian(mean, torch.full_like(mean, self.stated))


def random_walks(seed, steps=3000):
    rng = np.random.default_rng(seed)
    walks = rng.normal(size=(30, steps, 1)).cumsum(1) - 500
    return InMemory(station_dataset("walks", walks, rng.random((30, 2)), np.arange(steps), ["level"]))


@settings(seeded, max_examples=6)
@given(st.sampled_from([None, 0.05, 2.0]), st.integers(0, 1000))
def test_each_length_of_gap_gets_its_own_coverage(std, seed):
    split = Outage(random_walks(seed), seed, lengths=(1, 12)).current
    model = (Linear() if std is None else Misstating(std)).fit(split.problem, split.training_record, split.validation)
    queries, truth = split.test_targets[0].queries(slice(None)), split.test_targets[0].truth(slice(None)).values
    low, high = model.predict(split.test_record, queries).quantiles[..., [0, -1]].unbind(-1)
    single = split.test_record.gap_classes[queries.sensors, queries.steps] == 0
    for among in (single, ~single):
        assert ((low <= truth) & (truth <= high))[among].float().mean() == pytest.approx(0.9, abs=0.04)
    # Between two readings, a random walk has a variance of a half.
    assert (high - low)[single].median() == pytest.approx(2 * 1.645 * 0.5**0.5, rel=0.1)


@pytest.mark.parametrize("model", [Linear(), Misstating(1.0)], ids=["without quantiles", "with"])
def test_a_gap_longer_than_any_tried_gets_a_wider_interval(model):
    split = Outage(random_walks(0), lengths=(1,)).current
    model.fit(split.problem, split.training_record, split.validation)
    hidden = torch.zeros(30, 3000, 1, dtype=torch.bool)
    hidden[0, 1000:1200] = True
    record = split.test_record.without(hidden)
    single = (record.gap_classes[0, :, 0] == 0).nonzero()[0].item()
    queries = Queries.at_sensors(record.positions, torch.tensor([0, 0]), torch.tensor([single, 1100]))
    short, long = model.predict(record, queries).quantiles[:, 0, [0, -1]].diff()
    assert long > 1.4 * short


def test_intervals_stop_at_zero_only_while_the_readings_do():
    walks = random_walks(0, 300).load()
    split = SensorSpace(InMemory(walks.assign(readings=abs(walks["readings"] + 500)))).current
    model = Linear().fit(split.problem, split.training_record, split.validation)
    record, queries = split.test_record, split.test_targets[0].queries(slice(None))
    assert model.predict(record, queries).quantiles.min() == 0
    colder = model.predict(replace(record, values=record.values - 100), queries)
    assert (colder.quantiles[..., 0] < colder.mean).all()


REGIMES = {
    "sensor_space": SensorSpace,
    "outage": lambda source, seed: Outage(source, seed, (2, 6)),
    "holdout": Holdout,
    "kfold": lambda source, seed: Holdout(source, seed, folds=3),
    "copied_gaps": CopiedGaps,
}


@settings(seeded, max_examples=30)
@given(st.sampled_from(sorted(REGIMES)), st.integers(60, 200), st.integers(0, 1000))
def test_a_split_gives_each_reading_one_role_and_hides_its_targets(name, steps, seed):
    regime = REGIMES[name](Stations(steps=steps), seed)
    split, readings = regime.make_split(seed % regime.folds), regime.dataset["readings"].to_numpy()
    roles = np.where(np.isnan(readings), Role.NONE, np.atleast_3d(split.roles))
    assert ((roles == Role.NONE) == np.isnan(readings)).all()
    for record, visible in ((split.training_record, [Role.TRAIN]), (split.test_record, [Role.TRAIN, Role.VALIDATION])):
        np.testing.assert_array_equal(record.values, np.where(np.isin(roles, visible), readings, np.nan))
    for targets, role in ((split.validation_targets, Role.VALIDATION), (split.test_targets[0], Role.TEST)):
        queries, found = targets.queries(slice(None)), np.full(readings.shape, np.nan)
        found[queries.sensors, queries.steps] = targets.truth(slice(None)).values
        np.testing.assert_array_equal(found, np.where(roles == role, readings, np.nan))
    assert regime.make_split(seed % regime.folds).fingerprints == split.fingerprints


@seeded
@given(st.integers(60, 200), st.integers(1, 5))
def test_a_forecast_is_never_fitted_on_what_follows_its_origin(steps, horizon):
    roles = Forecast(Stations(steps=steps), horizon).current.roles
    first, last = (
        (lambda role: np.flatnonzero((roles == role).any(0))[0]),
        (lambda role: np.flatnonzero((roles == role).any(0))[-1]),
    )
    assert last(Role.TRAIN) <= first(Role.VALIDATION) - horizon
    assert last(Role.VALIDATION) <= first(Role.TEST) - horizon
