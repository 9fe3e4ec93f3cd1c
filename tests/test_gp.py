"""The Gaussian process, against PyKrige, dense algebra and fields with a known law."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from pykrige.ok import OrdinaryKriging

from ffbench.core.domain import Domain
from ffbench.core.problem import Problem
from ffbench.core.records import Observations, Queries
from ffbench.models import GaussianProcess
from ffbench.models.gp import completion, kernel, neighbourhoods
from ffbench.models.gp.kernel import Pairs, Places, System


def fitted(positions, values, static=None):
    record = Observations(positions, values[..., None], static)
    problem = Problem.of(Domain.around(positions.numpy(), values.shape[1]), ["v"], record)
    model = GaussianProcess()
    model.bind(replace(problem, static=[] if static is None else list("abc")[: static.shape[1]]))
    model.calibrate(record)
    return model, record


def everywhere(model, record, positions, static=None):
    """The mean (N, T) and the quantiles (N, T, 19) at ``positions``."""
    steps = record.steps
    coordinates = torch.cat(
        [positions.repeat_interleave(steps, 0), torch.arange(steps).repeat(len(positions))[:, None]], 1
    )
    static = None if static is None else static.repeat_interleave(steps, 0)
    answer = model.predict(record, Queries.anywhere(coordinates, static))
    return answer.mean.view(-1, steps), answer.quantiles.view(len(positions), steps, -1)


def draws(count, steps, seed=0, stretch=1.0):
    """Positions, their covariance with an exponential of length 0.4, and draws of it with a nugget of 0.05."""
    generator = torch.Generator().manual_seed(seed)
    positions = torch.rand(count, 2, generator=generator)
    stretched = positions.double() / torch.tensor([stretch, 1])
    covariance = (-torch.cdist(stretched, stretched) / 0.4).exp()
    noise = torch.randn(count, steps, generator=generator, dtype=torch.float64)
    return positions, covariance, (torch.linalg.cholesky(covariance + 0.05 * torch.eye(count)) @ noise).float()


def rmse(errors):
    return errors.square().mean().sqrt().item()


def test_the_equations_are_pykriges():
    positions, covariance, values = draws(25, 1)
    weights, variance = System(covariance[:20, :20]).solve(covariance[20:, :20], torch.ones(5))
    x, y = positions.double().numpy().T
    reference = OrdinaryKriging(
        x[:20], y[:20], values[:20, 0].numpy(), "exponential", {"sill": 1, "range": 1.2, "nugget": 0}
    )
    expected, expected_variance = reference.execute("points", x[20:], y[20:])
    np.testing.assert_allclose(weights @ values[:20, 0].double(), expected, atol=1e-6)
    np.testing.assert_allclose(variance, expected_variance, atol=1e-6)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 1000), st.integers(0, 2), st.sampled_from([2, 4]))
def test_every_kernel_is_a_covariance(seed, covariates, dimensions):
    generator = torch.Generator().manual_seed(seed)
    places = Places(*(torch.randn(30, size, generator=generator).double() for size in (dimensions, covariates)))
    usual, spread = kernel.prior(covariates)
    parameters = usual + spread * kernel.MOST_DEVIATIONS * (2 * torch.rand(len(usual), generator=generator) - 1)
    matrix = kernel.covariance(parameters, Pairs(places, places))
    assert torch.linalg.eigvalsh(matrix).min() > -1e-9
    torch.testing.assert_close(kernel.variance(parameters, places), matrix.diag())


def test_it_nears_the_best_estimate_of_an_anisotropic_field_and_its_intervals_hold():
    positions, covariance, values = draws(90, 200, stretch=3.0)
    best = covariance[60:, :60] @ torch.linalg.solve(covariance[:60, :60] + 0.05 * torch.eye(60), values[:60].double())
    model, record = fitted(positions[:60], values[:60])
    mean, quantiles = everywhere(model, record, positions[60:])
    assert rmse(mean - values[60:]) < 1.02 * rmse(best - values[60:])
    inside = (quantiles[..., 0] <= values[60:]) & (values[60:] <= quantiles[..., -1])
    assert inside.float().mean() == pytest.approx(0.9, abs=0.03)

    estimated = model.covariance(positions, positions)
    semivariance = (estimated.diag()[:, None] + estimated.diag()) / 2 - estimated + model.noise()
    apart = ~torch.eye(90, dtype=torch.bool)
    assert (semivariance / (1.05 - covariance))[apart].log().abs().mean() < 0.1


def test_it_learns_a_lapse_rate_and_widens_where_the_elevation_is_unknown():
    positions, _, values = draws(60, 40)
    elevation = 2000 * torch.rand(60, 1, generator=torch.Generator().manual_seed(1))
    values = values - 0.0065 * elevation
    static = torch.cat([elevation, torch.ones(60, 1), torch.full((60, 1), torch.nan)], 1)
    model, record = fitted(positions[:45], values[:45], static[:45])
    mean, quantiles = everywhere(model, record, positions[45:], static[45:])
    assert rmse(mean - values[45:]) < 0.7
    blind, blind_quantiles = everywhere(model, record, positions[45:])
    assert 2 < rmse(blind - values[45:]) < 6
    widths = [(each[..., -1] - each[..., 0]).median() for each in (quantiles, blind_quantiles)]
    assert widths[1] > 3 * widths[0]


def test_rain_is_never_negative_and_keeps_its_total():
    positions, _, values = draws(70, 200)
    rain = (values - 0.3).clamp(min=0) ** 2
    mean, quantiles = everywhere(*fitted(positions[:50], rain[:50]), positions[50:])
    assert quantiles.min() == 0
    assert mean.mean().item() == pytest.approx(rain[50:].mean().item(), rel=0.08)


def test_gaps_take_their_conditional_mean():
    generator = torch.Generator().manual_seed(0)
    _, covariance, swings = draws(4, 6)
    gaps, precision = torch.rand(4, 6, generator=generator) < 0.3, torch.linalg.inv(covariance)
    swings = swings.double().masked_fill(gaps, 0)
    lags = (torch.arange(6)[:, None] - torch.arange(6)).abs()
    joint, hidden = torch.kron(covariance, 0.7 ** lags.double()), gaps.flatten()
    expected = joint[hidden][:, ~hidden] @ torch.linalg.solve(joint[~hidden][:, ~hidden], swings[~gaps])
    torch.testing.assert_close(completion._correction(swings, gaps, precision, 0.7)[gaps], expected, atol=1e-5, rtol=0)


def test_a_large_network_has_no_seams_and_loses_nothing(monkeypatch):
    positions, _, values = draws(200, 12)
    line = torch.stack([torch.linspace(0, 1, 1500), torch.linspace(0.2, 0.7, 1500)], 1)
    exact = everywhere(*fitted(positions, values), line)[0]
    for name, value in {"MOST_IN_ONE": 50, "CORE": 15, "SIZE": 48}.items():
        monkeypatch.setattr(neighbourhoods, name, value)
    pieced = everywhere(*fitted(positions, values), line)[0]
    assert rmse(pieced - exact) < 0.05
    assert (pieced - exact).diff(dim=0).abs().max() < 0.01


def test_stations_that_differ_by_constants():
    positions = draws(20, 1)[0]
    values = 10 * positions[:, :1] + torch.arange(30.0)
    values[3, 7] = torch.nan
    mean, _ = everywhere(*fitted(positions, values), torch.tensor([[0.5, 0.5]]))
    torch.testing.assert_close(mean[0], 5 + torch.arange(30.0), atol=0.05, rtol=0)


@pytest.mark.parametrize(("count", "steps"), [(1, 5), (2, 5), (3, 1), (8, 2)])
@pytest.mark.parametrize("constant", [False, True])
def test_tiny_and_constant_records(count, steps, constant):
    positions, _, values = draws(count, steps)
    positions[-1] = positions[0]
    values = torch.full_like(values, 7.0) if constant else values
    mean, quantiles = everywhere(*fitted(positions, values), torch.tensor([[0.5, 0.5]]))
    assert quantiles.isfinite().all()
    assert (values.min() - 0.5 <= mean).all() and (mean <= values.max() + 0.5).all()
