import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from helpers import Stations, bound, data, fit, random_record, stations, tiny_model
from pykrige import OrdinaryKriging
from scipy.ndimage import gaussian_filter1d

from ffbench.core.records import Examples, Observations, Queries
from ffbench.models import InverseDistance, Kriging, Linear, Mean, Smoother

NAN = float("nan")
LINE = Observations(
    torch.tensor([[0.1, 0.5], [0.4, 0.5], [0.9, 0.5]]),
    torch.tensor([[2, NAN, 4], [8, NAN, NAN], [NAN, NAN, NAN]])[..., None],
)


def everywhere(model, record):
    sensors, steps = torch.cartesian_prod(torch.arange(len(record.positions)), torch.arange(record.steps)).T
    answer = bound(model, record).predict(record, Queries.at_sensors(record.positions, sensors, steps))
    return answer.mean.view_as(record.values).numpy()


def at(model, record, *point, periodic=False):
    return bound(model, record, periodic).predict(record, Queries.anywhere(torch.tensor([point]))).mean.item()


@pytest.mark.parametrize("seed", range(5))
def test_linear_is_numpys_interp(seed):
    record = random_record(seed, missing=0.6)
    ours, steps = everywhere(Linear(), record), np.arange(record.steps)
    for sensor, channel in np.ndindex(7, 2):
        series = record.values[sensor, :, channel].numpy()
        known = ~np.isnan(series)
        np.testing.assert_allclose(ours[sensor, :, channel], np.interp(steps, steps[known], series[known]), atol=1e-6)


@pytest.mark.parametrize("width", [2.0, 5.0, 200.0])
def test_the_smoother_is_scipys_gaussian_filter_normalised(width):
    record = random_record(0)
    values = record.values.numpy()
    top, bottom = (
        gaussian_filter1d(part, width, 1, mode="constant", truncate=8)
        for part in (np.nan_to_num(values), 1.0 - np.isnan(values))
    )
    np.testing.assert_allclose(everywhere(Smoother(width), record), top / bottom, atol=1e-5)


def test_the_smoothers_width_follows_the_validation_readings():
    def chosen(noise):
        generator, steps = torch.Generator().manual_seed(0), torch.arange(2000)
        values = (torch.sin(steps / 30) + noise * torch.randn(2000, generator=generator))[None, :, None]
        record = Observations(torch.zeros(1, 2), values.index_fill(1, steps[::7], NAN))
        model = bound(Smoother(), record)
        queries = Queries.at_sensors(record.positions, 0 * steps[::7], steps[::7])
        model.calibrate(record, Examples(record, queries, values[0, ::7]))
        return model.setting.item()

    assert chosen(0.0) < 1
    assert 5 < chosen(1.0) < 25


@pytest.mark.parametrize("name", ["mean", "linear", "smoother", "idw", "kriging", "space_time"])
def test_in_forecasting_every_control_is_persistence(name):
    folder = fit("run", data("Forecast", stations(), horizon=2), tiny_model(name))
    predicted = xr.load_dataset(folder / "predictions.nc")["predicted"].to_numpy()[..., 0]
    expected = pd.DataFrame(Stations().load()["readings"].to_numpy()[..., 0].T).ffill().shift(2).to_numpy().T
    tested = ~np.isnan(predicted)
    assert tested.sum() > 50
    np.testing.assert_array_equal(predicted[tested], expected[tested])


def test_means_by_hand():
    assert everywhere(Mean("time"), LINE)[:, 1, 0].tolist() == [3, 8, 0]
    assert everywhere(Mean("network"), LINE)[2, :, 0].tolist() == [5, 0, 4]


def test_inverse_distance_by_hand():
    assert at(InverseDistance(1), LINE, 0.2, 0.5, 0) == pytest.approx((2 * 10 + 8 * 5) / 15)
    assert at(InverseDistance(1), LINE, 0.1, 0.5, 0) == pytest.approx(2, abs=1e-4)
    assert at(InverseDistance(1), LINE, 0.9, 0.5, 0, periodic=True) == pytest.approx((2 * 5 + 8 * 2) / 7)
    assert at(InverseDistance(1), LINE, 0.25, 0.5, 1) == pytest.approx((3 + 8) / 2)  # nobody reports at step 1


@pytest.mark.parametrize("seed", range(3))
def test_kriging_is_pykriges(seed):
    record = random_record(seed, sensors=12, channels=1)
    model, points = bound(Kriging(), record), torch.rand(10, 2)
    model.variograms[0] = torch.tensor([1.5, 0.2, 0.3])
    ours = model.predict(record, Queries.anywhere(torch.cat([points, torch.full((10, 1), 4)], 1)))
    seen = record.visible[:, 4]
    variogram = {"psill": 1.5, "range": 3 * 0.3, "nugget": 0.2}
    reference = OrdinaryKriging(
        *record.positions[seen].T.double().numpy(), record.values[seen, 4, 0].numpy(), "exponential", variogram
    )
    mean, variance = reference.execute("points", *points.T.double().numpy())
    np.testing.assert_allclose(ours.mean[:, 0], mean, atol=1e-5)
    std = (ours.quantiles[:, 0, -1] - ours.mean[:, 0]) / 1.644854
    np.testing.assert_allclose(std**2 + 0.2, variance, atol=1e-4)  # the field itself has no nugget


def test_kriging_recovers_a_known_variogram():
    generator = torch.Generator().manual_seed(0)
    positions = torch.rand(40, 2, generator=generator)
    covariance = 2 * torch.exp(-torch.cdist(positions, positions) / 0.25) + 0.3 * torch.eye(40)
    values = torch.linalg.cholesky(covariance) @ torch.randn(40, 4000, generator=generator)
    record = Observations(positions, values[..., None])
    model = bound(Kriging(), record)
    model.calibrate(record, None)
    assert model.variograms[0].tolist() == pytest.approx([2, 0.3, 0.25], rel=0.2)
