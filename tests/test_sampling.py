import numpy as np
import pytest
import torch
from helpers import random_record
from scipy.spatial import cKDTree

from ffbench.core.domain import Domain, metres_from_degrees
from ffbench.core.gaps import GappedWindows, Gaps
from ffbench.core.records import Observations, Queries
from ffbench.core.sampling import Points, Windows

OPEN, PERIODIC = (Domain((0, 0), (1, 1), 30, periodic=periodic) for periodic in (False, True))
SAMPLINGS = [
    Points(batch_size=16, sensors=3, radius=4, hide_sensors=0.3),
    Points(batch_size=16, sensors=99, radius=0),
    Windows(batch_size=16),
    Windows(batch_size=16, length=8, hide_rates=(0.0, 0.5), hide_sensors=0.3),
    Windows(batch_size=16, length=50),
    GappedWindows(batch_size=16, length=6, margin=5, hide_sensors=0.3, gaps=Gaps(outages=0, blackouts=0.5)),
    Points(batch_size=16, sensors=3, radius=4, horizon=2),
    Windows(batch_size=16, length=4, horizon=2),
]


def draw(sampling, record, seed):
    generator = torch.Generator().manual_seed(seed)
    readings = record.visible.nonzero()
    return sampling.draw(record, OPEN, readings[torch.randint(len(readings), (16,), generator=generator)], generator)


@pytest.mark.parametrize("sampling", SAMPLINGS)
@pytest.mark.parametrize("seed", range(5))
def test_a_target_is_never_in_its_own_context(sampling, seed):
    record = random_record(seed)  # every value is unique, so a copy anywhere would show
    before = record.values.clone()
    batch = draw(sampling, record, seed)
    queries = batch.sample.queries
    assert len(queries) >= 16
    torch.testing.assert_close(batch.targets, before[queries.sensors, queries.steps], equal_nan=True)
    for target, owner in zip(batch.targets, batch.sample.owner, strict=True):
        assert not torch.isin(target, batch.sample.values[owner]).any()
    torch.testing.assert_close(record.values, before, equal_nan=True)


@pytest.mark.parametrize(
    "sampling",
    [Points(batch_size=16, sensors=7, radius=4, hide_sensors=1), Windows(batch_size=16, length=8, hide_sensors=1)],
)
def test_a_hidden_sensor_is_hidden_throughout(sampling):
    record = random_record(0)
    sample = draw(sampling, record, 0).sample
    for sensor, owner in zip(sample.queries.sensors, sample.owner, strict=True):
        assert not torch.isin(record.values[sensor], sample.values[owner]).any()


@pytest.mark.parametrize("seed", range(5))
def test_gaps_in_one_channel_leave_the_other_visible(seed):
    record = random_record(seed, missing=0)
    batch = draw(GappedWindows(batch_size=16, length=6, margin=5, gaps=Gaps(outages=1)), record, seed)
    sample, queries = batch.sample, batch.sample.queries
    shown = sample.values[sample.owner, queries.sensors, queries.steps - sample.steps[sample.owner, 0]]
    assert (shown.isnan() != batch.targets.isnan()).all()
    assert 0 < batch.targets.isnan().float().mean() < 0.25


@pytest.mark.parametrize(
    "sampling",
    [
        Points(batch_size=16, sensors=7, radius=2, horizon=3),
        Windows(batch_size=16, length=1, horizon=3),
        GappedWindows(batch_size=16, length=4, margin=6, horizon=3),
    ],
)
def test_a_forecasts_context_ends_at_its_origin(sampling):
    record = Observations(torch.rand(7, 2), torch.arange(30.0).expand(7, 30)[..., None])  # each value is its step
    drawn = draw(sampling, record, 0).sample
    for sample in (drawn, sampling.gather(record, OPEN, drawn.queries)):
        latest = sample.values.nan_to_num(-1).flatten(1).amax(1)[sample.owner]
        assert torch.equal(latest, (sample.queries.times - 3).clamp(min=-1))


@pytest.mark.parametrize("domain", [OPEN, PERIODIC])
@pytest.mark.parametrize("seed", range(3))
def test_contexts_hold_the_nearest_reporting_sensors(domain, seed):
    record = random_record(seed, sensors=30, missing=0)
    record = Observations(record.positions, record.values.index_fill(0, torch.arange(5), torch.nan))
    queries = Queries.anywhere(domain.from_unit(torch.rand(50, 3)))
    sample = Points(batch_size=1, sensors=4, radius=1).gather(record, domain, queries)
    tree = cKDTree(record.positions[5:], boxsize=1 if domain.periodic else None)
    np.testing.assert_array_equal(sample.positions, record.positions[5:][tree.query(queries.positions, 4)[1]])


def test_steps_outside_the_record_are_missing_not_repeated():
    record = random_record(0, missing=0)
    queries = Queries.at_sensors(record.positions, torch.tensor([2]), torch.tensor([0]))
    values = Points(batch_size=1, sensors=1, radius=2).gather(record, OPEN, queries).values[0, 0]
    assert values[:2].isnan().all()
    assert torch.equal(values[2:], record.values[2, :3])


@pytest.mark.parametrize("length", [1, 2, 7, 24, 50])
def test_every_query_lands_once_in_a_window_that_holds_it(length):
    record, sampling = random_record(0), Windows(batch_size=3, length=length)
    queries = Queries.at_sensors(record.positions, torch.zeros(30).long(), torch.randperm(30))
    groups = list(sampling.groups(record, queries))
    assert sorted(torch.cat(groups).tolist()) == list(range(30))
    for group in groups:
        sample = sampling.gather(record, OPEN, queries[group])
        assert (sample.steps[sample.owner] == sample.queries.steps[:, None]).any(1).all()


@pytest.mark.parametrize(
    ("longitude", "latitude", "metres"),
    [([77, 77], [28, 29], 110_828), ([179.5, -179.5], [0, 0], 111_319), ([10, 11], [60, 60], 55_800)],
)
def test_degrees_become_the_metres_of_the_wgs84_tables(longitude, latitude, metres):
    first, second = metres_from_degrees(longitude, latitude)
    assert np.linalg.norm(first - second) == pytest.approx(metres, rel=2e-4)
