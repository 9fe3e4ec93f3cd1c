import math

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import data, fit, score, simulation, tiny_model
from scipy import stats

from ffbench.core.domain import Domain
from ffbench.core.records import Observations, Queries
from ffbench.models.assimilation.regression import Normal
from ffbench.models.assimilation.waves import Forcing, free_waves, operator
from ffbench.physics.equations import HeatEquation, ShallowWaterEquation
from ffbench.regimes import SensorSpace
from ffbench.runner import load_model
from ffbench.sources import ShallowWater

EXACT = torch.zeros(4, dtype=torch.float64)


@pytest.mark.parametrize("diagonal", [False, True])
def test_the_regression_is_the_gaussian_process_of_its_features(diagonal):
    torch.manual_seed(0)
    features, values, root = torch.randn(20, 5).double(), torch.randn(20).double(), torch.randn(5, 5).double()
    root = root.diagonal().diag() if diagonal else root
    prior, noise = root @ root.T, torch.tensor(0.3).double()
    covariance = features @ prior @ features.T + noise**2 * torch.eye(20)
    gain = prior @ features.T @ covariance.inverse()

    normal = Normal.of(features[:8], values[:8]) + Normal.of(features[8:], values[8:])
    given = root.diagonal() if diagonal else root
    mean, spread = normal.posterior(given, noise)
    torch.testing.assert_close(mean, gain @ values)
    torch.testing.assert_close(spread @ spread.T, prior - gain @ features @ prior)
    expected = -stats.multivariate_normal(cov=covariance.numpy()).logpdf(values) - 10 * math.log(2 * math.pi)
    assert normal.negative_log_evidence(given, noise).item() == pytest.approx(expected)


def test_shallow_water_waves_have_their_textbook_speed_and_shape():
    waves = free_waves(ShallowWaterEquation(), torch.tensor([[3.0, 4.0]]).double(), EXACT, 10.0)
    speed = math.sqrt(9.81)
    np.testing.assert_allclose(waves.rates, [-5j * speed, 5j * speed], atol=1e-9)
    np.testing.assert_allclose(waves.shapes[0], [1, 0.6 * speed, 0.8 * speed], atol=1e-9)


def test_the_forced_response_is_the_analytic_one():
    equation, k, omega = HeatEquation(forcing_wavenumber=4), 4 * math.pi, 2 * math.pi / 10
    forcing = Forcing.of(equation, Domain((0, 0), (1, 1), 500, 0.01, True))
    response = forcing.response(operator(equation, forcing.wavevectors, EXACT, 1.0)[:, 0, 0])
    points, t, decay = torch.rand(30, 2).double(), 4.99 * torch.rand(30).double(), 0.011 * k**2
    size = 5 * (decay * torch.sin(omega * t) - omega * torch.cos(omega * t) + omega * torch.exp(-decay * t))
    expected = size / (decay**2 + omega**2) * torch.cos(k * points).prod(1)
    torch.testing.assert_close(forcing.at(response, points, t), expected, atol=1e-4, rtol=0)


WAVES = {"grid": 24, "frames": 500, "duration": 2.0, "sensors": 16, "start_length": 0.15}


# A quarter of these sensors lie on the edges, where the model's solver differs most from the simulator's.
CROWDED = {"grid": 16, "frames": 600, "duration": 4.0, "sensors": 60, "noise": 0.02, "sponge_nodes": 2}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "settings", "share"),
    [
        (simulation("ShallowWater", **WAVES), {"modes": 4}, 0.35),
        (simulation("ShallowWater", **WAVES, refine=2, stated_error=0.02, start="random"), {"modes": 4}, 0.35),
        (simulation("Heat", grid=32, frames=400, duration=4.0, sensors=20), {"modes": 4}, 0.35),
        (simulation("PollutionSim", **CROWDED), {"source_nodes": 8, "grids": [12, 18]}, 0.8),
    ],
)
def test_it_recovers_the_field_better_than_any_control(source, settings, share):
    folder = fit("run", data("FullField", source, field_points=3000), tiny_model("assimilation", **settings))
    ours, controls = (
        pd.read_csv(folder / name).query("regime == 'full_field' and variable == 'all' and metric == 'rmse'")["mean"]
        for name in ("scores.csv", "controls.csv")
    )
    assert ours.item() < share * controls.min()
    # Where the pollution inversion distrusts its solver, it widens its intervals on purpose.
    assert 0.86 < score(folder, "coverage") < (0.98 if "grids" in settings else 0.94)


def test_its_variance_grows_as_readings_are_taken_away():
    folder = fit("run", data("SensorSpace", simulation("ShallowWater", **WAVES)), tiny_model("assimilation", modes=3))
    regime = SensorSpace(ShallowWater(**WAVES))
    regime.select()
    model, full = load_model(folder / "best.ckpt"), regime.current.test_record
    few, queries = Observations(full.positions[:2], full.values[:2]), Queries.anywhere(torch.rand(50, 3))
    narrow, wide = (model.predict(record, queries).quantiles.diff().sum(-1).mean(0) for record in (full, few))
    assert (wide > 3 * narrow).all()
