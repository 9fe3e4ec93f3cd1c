import itertools

import numpy as np
import pytest
import torch
from helpers import Stations

from ffbench.core.errors import FFBenchError
from ffbench.regimes import Forecast, FullField, Holdout, Outage, SensorSpace
from ffbench.sources import ShallowWater
from ffbench.sources.base import Role

WAVES = ShallowWater(grid=12, frames=200, duration=1.0, sensors=9)


def selected(regime, fold=0):
    regime.select(fold)
    return regime


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [SensorSpace, Holdout, Outage])
def test_models_get_exactly_the_readings_that_their_stage_allows(kind, seed):
    regime = selected(kind(Stations(steps=700), seed, **({"lengths": (3, 20)} if kind is Outage else {})))
    present, roles = regime.dataset["readings"].notnull().any("channel").to_numpy(), regime.current.roles
    np.testing.assert_array_equal(roles != Role.NONE, present)
    np.testing.assert_array_equal(regime.current.training_record.visible, roles == Role.TRAIN)
    np.testing.assert_array_equal(regime.current.test_record.visible, present & (roles != Role.TEST))


def test_sensor_space_cuts_at_eighty_and_ninety_percent():
    roles = selected(SensorSpace(WAVES)).current.roles
    assert np.bincount(roles.ravel()).tolist() == [0, 1440, 180, 180]


def test_k_fold_tests_each_reporting_sensor_once():
    regime, reporting = Holdout(Stations(), folds=5), [0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 11]
    for fold in range(5):
        roles = selected(regime, fold).current.roles.max(1)
        assert np.flatnonzero(roles == Role.TEST).tolist() == reporting[fold::5]
        assert np.flatnonzero(roles == Role.VALIDATION).tolist() == reporting[(fold + 1) % 5 :: 5][:3]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"validation_sensors": ["0"], "test_sensors": ["nowhere"]}, "no sensor 'nowhere'"),
        ({"validation_sensors": ["0"], "test_sensors": [0]}, "both validate and test"),
        ({"validation_sensors": ["0"], "test_sensors": ["7"]}, "no test readings"),
        ({"folds": 50}, "lower folds"),
    ],
)
def test_impossible_holdouts_are_refused(settings, message):
    with pytest.raises(FFBenchError, match=message):
        Holdout(Stations(), **settings).select()


def test_outages_have_the_stated_lengths_in_equal_shares():
    roles = selected(Outage(ShallowWater(grid=8, frames=4000, duration=1.0), lengths=(6, 48))).current.roles
    for role in (Role.VALIDATION, Role.TEST):
        runs = [len(list(run)) for row in roles for value, run in itertools.groupby(row) if value == role]
        assert set(runs) == {6, 48}
        assert [runs.count(length) * length / roles.size for length in (6, 48)] == pytest.approx([0.05] * 2, abs=1e-3)


def test_forecast_splits_in_time_order_with_a_gap():
    roles = selected(Forecast(WAVES, horizon=6)).current.roles
    assert (roles == roles[0]).all()
    assert [(role, len(list(run))) for role, run in itertools.groupby(roles[0])] == [
        (Role.TRAIN, 160),
        (Role.NONE, 5),
        (Role.VALIDATION, 15),
        (Role.NONE, 5),
        (Role.TEST, 15),
    ]


def test_the_field_subsample_is_fixed_and_spread_through_time():
    first, second = (selected(FullField(WAVES, field_points=5000)).targets("test")[1] for _ in range(2))
    np.testing.assert_array_equal(first.points, second.points)
    assert len(np.unique(first.points)) == 5000
    assert len(first.truth(first.chunks[0]).blocks.unique()) == 100


def test_the_whole_field_streams_in_chunks():
    regime = selected(FullField(WAVES, field_points="all"))
    targets, field = regime.targets("test")[1], regime.dataset["field"]
    assert targets.points is None
    assert len(targets.chunks) > 1
    streamed = torch.cat([targets.truth(chunk).values for chunk in targets.chunks])
    np.testing.assert_array_equal(streamed, field.to_numpy().reshape(-1, 3))
    x, y, step = targets.queries(targets.chunks[1]).coordinates[77].tolist()
    expected = field[int(step)].sel(grid_x=x, grid_y=y, method="nearest")
    np.testing.assert_array_equal(targets.truth(targets.chunks[1]).values[77], expected)
