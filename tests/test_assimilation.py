import json
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import data, fit, score, scores, simulation, tiny_model
from scipy import stats

from ffbench.core.domain import Domain
from ffbench.core.records import Observations, Queries
from ffbench.models import Assimilation
from ffbench.models.assimilation.modal import Group
from ffbench.models.assimilation.periodic import PeriodicBasis
from ffbench.models.assimilation.propagator import Corrections, Propagator
from ffbench.models.assimilation.regression import Normal
from ffbench.models.assimilation.waves import Forcing, free_waves, has_waves, operator
from ffbench.physics.equations import HeatEquation, ShallowWaterEquation, TransportEquation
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
    assert torch.autograd.gradcheck(normal.negative_log_evidence, (given.requires_grad_(), noise.requires_grad_()))


def test_the_evidence_finds_how_many_modes_the_start_has():
    x = 2 * np.pi * np.arange(32)[:, None] / 32
    np.save("start.npy", np.cos(x + x.T) + np.sin(3 * x) + 0.5 * np.cos(2 * x - 2 * x.T))
    split = SensorSpace(ShallowWater(grid=32, frames=60, duration=0.25, start="start.npy")).current
    model = Assimilation(modes=5).fit(split.problem, split.training_record, split.validation)
    assert model.diagnostics()["modes"] == 3


@pytest.mark.parametrize(
    ("count", "error", "least", "most"), [(10, 1, 1, 1.25), (10, 4, 3, 5), (5, 1, 2.3, 3), (5, 4, 3, 5)]
)
def test_leaving_sensors_out_finds_by_how_much_the_prior_is_too_narrow(count, error, least, most):
    """Each group reads weights of its own, so that its error when it is left out is that of the prior.

    Five groups cannot vouch for an interval, so theirs is widened even where the prior is right.
    """
    torch.manual_seed(0)
    split = SensorSpace(ShallowWater(grid=8, frames=20, duration=0.1)).current
    basis = PeriodicBasis(ShallowWaterEquation(), split.problem, modes=6)
    root, noise = basis.prior(basis.settings, 0), basis.noise(basis.settings)
    weights, groups = error * root * torch.randn_like(root), []
    for rows in (30 * noise / root).diag().chunk(count):
        groups.append(Group(Normal.of(rows, rows @ weights + noise * torch.randn(len(rows))), rows))
    basis.measure_widening(groups)
    assert least <= basis.widening < most


def steady_wind(east, north, sponge_rate=0.0):
    equation = TransportEquation([[east, north]] * 2, 0.4, 1e-3, 0.1, sponge_rate)
    return equation, Domain((0.0, 0.0), (1.0, 1.0), 41, 0.01)


def test_the_transport_solver_carries_and_spreads_a_puff_as_the_analytic_solution_does():
    corrections = Corrections(gain=math.log(1.25), turn=math.pi / 2, smear=0.01)
    propagator = Propagator(*steady_wind(0.4, 0.48), 48, corrections, torch.device("cpu"))
    axis = torch.linspace(0, 1, 48)

    def puff(centre, speed, t):
        variance = 0.06**2 + 2 * (1e-3 + 0.01 * abs(speed) / 2) * t
        return 0.06 / variance**0.5 * torch.exp(-((axis - centre - speed * t) ** 2) / (2 * variance))

    start, end = (puff(0.6, -0.6, t)[:, None] * puff(0.35, 0.5, t) for t in (0, 0.4))
    *_, solved = propagator.solve(0 * start[None], start[None])
    torch.testing.assert_close(solved[0], end, atol=5e-3, rtol=0)


def test_tracing_sensors_back_gives_what_solving_forward_does():
    torch.manual_seed(0)
    equation = TransportEquation([[1.0, -0.5], [-0.6, 0.8], [1.5, 0.2]], 0.2, 1e-3, 0.1, 0.0)
    propagator = Propagator(equation, steady_wind(0, 0)[1], 16, Corrections(), torch.device("cpu"))
    positions, shapes = torch.rand(5, 2), torch.rand(16, 2)
    along_x, along_y = propagator.sampler(positions)
    pattern = (shapes[:, :1] * shapes[:, 1])[None]
    solved = torch.stack(list(propagator.solve(torch.cat([pattern, 0 * pattern]), torch.cat([0 * pattern, pattern]))))
    of_source, of_start = (along_x @ solved * along_y).sum(-1).unbind(1)
    responses = propagator.start_responses(positions, shapes)
    torch.testing.assert_close(responses[..., 0, 0] * responses[..., 1, 1], of_start)
    torch.testing.assert_close(
        propagator.source_responses(positions, shapes)[..., 0, 1], of_source[:: propagator.stride]
    )


@pytest.mark.slow
def test_it_corrects_a_misstated_wind_and_recovers_the_field_of_another_scheme():
    settings = {"grid": 24, "frames": 600, "duration": 1.6, "sensors": 40, "noise": 0.02, "stated_error": 0.05}
    source = simulation("PollutionSim", **settings, refine=2, scheme="limited")
    folder = fit("run", data("FieldHoldout", source, field_points=3000), tiny_model("assimilation", modes=6))
    learned = json.loads((folder / "run.json").read_text())["learned"]
    assert [learned["gain"], learned["turn"], learned["smear"]] == pytest.approx([-0.049, -0.05, 0], abs=0.025)
    trivial = pd.read_csv(folder / "controls.csv").query("model == 'forcing' and metric == 'rmse'")["mean"].min()
    assert score(folder) < 0.4 * trivial
    assert 0.8 < score(folder, "coverage") < 0.995


@dataclass(frozen=True)
class Altered(HeatEquation):
    term: str = ""

    def tendency(self, channel, state, d, x, y, t):
        extra = {"decay": -state[0], "square": state[0] ** 2, "uneven": x * state[0], "changing": t * state[0]}
        return super().tendency(channel, state, d, x, y, t) + extra[self.term]


def test_only_linear_equations_with_constant_coefficients_have_waves():
    assert [term for term in ("decay", "square", "uneven", "changing") if has_waves(Altered(term=term))] == ["decay"]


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
CROWDED = {"grid": 16, "frames": 300, "duration": 2.0, "sensors": 60, "noise": 0.02, "sponge_nodes": 2}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "settings", "share"),
    [
        (simulation("ShallowWater", **WAVES), {"modes": 4}, 0.35),
        (simulation("ShallowWater", **WAVES, refine=2, stated_error=0.02, start="random"), {"modes": 4}, 0.35),
        (simulation("Heat", grid=32, frames=400, duration=4.0, sensors=20), {"modes": 8}, 0.35),
        (simulation("PollutionSim", **CROWDED), {"modes": 4}, 0.8),
    ],
)
def test_it_recovers_the_field_better_than_any_control(source, settings, share):
    folder = fit("run", data("FullField", source, field_points=3000), tiny_model("assimilation", **settings))
    ours, controls = (
        pd.read_csv(folder / name).query("regime == 'full_field' and variable == 'all' and metric == 'rmse'")["mean"]
        for name in ("scores.csv", "controls.csv")
    )
    assert ours.item() < share * controls.min()
    assert 0.86 < score(folder, "coverage") < 0.94
    on_field = scores(folder).query("regime == 'full_field' and variable == 'all' and metric == 'coverage'")
    assert 0.75 < on_field["mean"].item() < 0.995


def test_its_variance_grows_as_readings_are_taken_away():
    folder = fit("run", data("SensorSpace", simulation("ShallowWater", **WAVES)), tiny_model("assimilation", modes=3))
    regime = SensorSpace(ShallowWater(**WAVES))
    regime.select()
    model, full = load_model(folder / "best.ckpt"), regime.current.test_record
    few, queries = Observations(full.positions[:2], full.values[:2]), Queries.anywhere(torch.rand(50, 3))
    narrow, wide = (model.predict(record, queries).quantiles.diff().sum(-1).mean(0) for record in (full, few))
    assert (wide > 3 * narrow).all()
