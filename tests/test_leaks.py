"""Leaks through masks, through AQI-36's own protocol, and between folds. test_contract.py has those through values."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import Stations, assert_no_leak, assert_same, data, fit, needs_download, stations, tiny_model

from ffbench.core.gaps import GappedWindows, Gaps
from ffbench.core.hiding import gap_classes, hide
from ffbench.regimes import Holdout, Outage
from ffbench.sources import AQI36
from ffbench.sources.base import InMemory, Role
from ffbench.workflows.shared.models import new_model

pytestmark = pytest.mark.usefixtures("one_control")

TEST_MONTHS = [3, 6, 9, 12]
COPYING = {"hybrid": {"gaps": {"copied": 1.0}}, "boosted": {}, "blend": {}}


@pytest.fixture
def aqi36(data_folder):
    """A made-up year in the files' layout. Station 0 has gaps only in the months that follow the test months."""
    rng, hours = np.random.default_rng(0), pd.date_range("2014-05-01 01:00", "2015-04-30 23:00", freq="h")
    names = [f"00100{index}" for index in range(4)]
    ground = pd.DataFrame(
        40 + 20 * np.sin(np.arange(len(hours)) / 30)[:, None] + rng.random((len(hours), 4)), hours, names
    )
    ground.loc[hours.month.isin([1, 4, 7, 10]) & (hours.hour < 12), names[0]] = np.nan
    ground.loc[hours.hour == 20, names[1]] = np.nan
    missing = ground.copy()
    missing.loc[hours.month.isin(TEST_MONTHS) & (hours.hour < 12), names[0]] = np.nan
    missing.loc[hours.hour == 15, names[2]] = np.nan
    folder = data_folder / "aqi36"
    folder.mkdir(parents=True)
    for name, table in (("ground", ground), ("missing", missing)):
        table.to_csv(folder / f"pm25_{name}.txt", index_label="datetime", date_format="%Y/%m/%d %H:%M:%S")
    sites = {"sensor_id": names, "latitude": 40 + rng.random(4) / 5, "longitude": 116 + rng.random(4) / 5}
    pd.DataFrame(sites).to_csv(folder / "pm25_latlng.txt", index=False)
    return Outage(AQI36()).current


def share_of_windows_with_the_tests_pattern(split, record):
    """Of training windows, those that hide readings of station 0 and leave station 3's visible."""
    windows = GappedWindows(batch_size=2000, length=12, margin=48, gaps=Gaps(points=0, copied=1))
    generator, readings = torch.Generator().manual_seed(0), record.visible[3:].nonzero() + torch.tensor([3, 0])
    drawn = readings[torch.randint(len(readings), (2000,), generator=generator)]
    sample = windows.draw(record, split.problem.domain, drawn, generator).sample
    hidden = sample.values.isnan() & ~record.read(torch.arange(4).expand(2000, -1), sample.steps).isnan()
    return (hidden[:, 0] & ~sample.values[:, 3].isnan()).flatten(1).any(1).float().mean()


def test_training_on_aqi36_never_copies_the_tests_gaps(aqi36):
    record = aqi36.training_record
    assert share_of_windows_with_the_tests_pattern(aqi36, record) == 0
    unguarded = type(record)(record.positions, record.values)
    assert share_of_windows_with_the_tests_pattern(aqi36, unguarded) > 0.3


def test_hiding_copies_only_the_gaps_that_are_lent():
    present, lends = np.ones((10, 4000, 1), bool), np.arange(4000) < 2000
    present[0, 2000:][np.arange(2000) % 50 < 30] = False
    present[1, :2000:7] = False
    for lenders, copied in ((None, True), (lends, False)):
        (hidden,) = hide(present, 0.03, 1, 0, lenders)
        assert ((gap_classes(~hidden)[0] == 3).sum() > 200) == copied


@pytest.mark.slow
@pytest.mark.parametrize("name", COPYING)
def test_aqi36_does_not_leak(aqi36, name):
    dataset = {"class_path": "ffbench.regimes.Outage", "init_args": {"source": "ffbench.sources.AQI36"}}
    model = tiny_model(name, **COPYING[name])
    assert_no_leak(fit("first", dataset, model), dataset, model)


@needs_download("aqi36")
def test_the_real_aqi36_lends_no_month_that_the_tests_gaps_came_from():
    split = Outage(AQI36()).current
    months = split.dataset["time"].dt.month.to_numpy()
    assert set(months[split.training_record.lending_steps]) == {2, 5, 8, 11}
    # The reason: June's targets lie where July has its gaps.
    june, july = (split.roles[:, months == 6], split.dataset["readings"].to_numpy()[:, months == 7, 0][:, :720])
    assert np.isnan(july[june == Role.TEST]).mean() > 0.95


@pytest.mark.parametrize("folds", [1, 3])
@pytest.mark.parametrize("name", [*COPYING, "fieldformer"])
def test_a_fit_does_not_depend_on_which_test_readings_exist(name, folds):
    def fitted(dataset):
        regime = Holdout(InMemory(dataset.assign_attrs(holdout=(["1"], ["0", "3"]))), folds=folds)
        split = regime.current
        model = new_model(name, **tiny_model(name, **COPYING.get(name, {}))["init_args"])
        return split, model.fit(split.problem, split.training_record, split.validation).state_dict()

    dataset = Stations(noise=0.1).load()
    split, weights = fitted(dataset)
    thinned = (split.roles == Role.TEST) & (np.arange(80) % 9 < 4)
    assert_same(weights, fitted(dataset.assign(readings=dataset["readings"].where(~thinned[..., None])))[1])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fieldformer", "hybrid", "kriging", "blend", "gp"])
def test_k_fold_does_not_leak_in_any_fold(name):
    dataset, model = data("Holdout", stations(), folds=3), tiny_model(name)
    assert_no_leak(fit("first", dataset, model), dataset, model)
