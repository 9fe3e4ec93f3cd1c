"""A user's own equation, from its residual to a reloaded checkpoint."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from helpers import data, fit, refusal, run, scores, stations, tiny_model, write_config

from ffbench.core.errors import FFBenchError
from ffbench.physics import Equation
from ffbench.physics.derivatives import Autograd
from ffbench.physics.equations import HeatEquation, equation_from
from ffbench.physics.stencils import OFFSETS, local_polynomial, stencil_size
from ffbench.runner import load_model
from ffbench.sources import Simulated


@dataclass(frozen=True)
class Drift(Equation):
    speed: float = 0.5
    diffusivity: float = 0.01

    def tendency(self, channel, state, d, x, y, t):
        (u,) = state
        return self.diffusivity * (d.second(u, 0) + d.second(u, 1)) - self.speed * d.first(u, 0)


class Burgers(Equation):
    def tendency(self, channel, state, d, x, y, t):
        return -d.first(state[0] ** 2 / 2, 0)


class Sheared(Equation):
    def tendency(self, channel, state, d, x, y, t):
        return d.first(x * d.first(state[0], 0), 0) + d.first(d.first(state[0], 0), 1)


class Dispersive(Equation):
    def tendency(self, channel, state, d, x, y, t):
        return d.first(d.second(state[0], 0), 0)


class Oscillator(Equation):
    channels = ("a", "b", "unread")

    def tendency(self, channel, state, d, x, y, t):
        return (state[2], 0, -state[0])[channel]


def drifting_wave(x, y, t, k=2 * math.pi):
    return torch.sin(k * (x - 0.5 * t)) * torch.cos(k * y) * torch.exp(-0.02 * k**2 * t)


@pytest.mark.parametrize(
    ("equation", "solution", "size"),
    [
        (Drift(), drifting_wave, 7),
        (Burgers(), lambda x, y, t: x / (1 + t), 6),
        (Sheared(), lambda x, y, t: x * y + (y + 1) * t, 9),
    ],
)
def test_an_analytic_solution_has_no_residual_by_autograd_or_by_differences(equation, solution, size):
    points, reach = torch.rand(30, 3, dtype=torch.float64), torch.full((3,), 1e-4, dtype=torch.float64)
    assert stencil_size(equation, points) == size
    for factor, is_solution in ((1, True), (2, False)):
        d, stretch = Autograd(points.clone().requires_grad_()), torch.tensor([1, 1, factor])
        exact = equation.residual([solution(*(d.points * stretch).unbind(1))], d)
        around = solution(*((points + OFFSETS[:size, None] * reach) * stretch).unbind(-1))
        field, d = local_polynomial(around[..., None], points, reach)
        torch.testing.assert_close(equation.residual(field.unbind(1), d), exact, atol=1e-5, rtol=0)
        assert (exact.abs().max() < 1e-9) == is_solution


def test_differences_refuse_a_third_derivative():
    with pytest.raises(FFBenchError, match="beyond the second"):
        stencil_size(Dispersive(), torch.rand(5, 3))


def test_the_simulation_follows_the_analytic_solution():
    axis, k = torch.linspace(0, 1, 16, dtype=torch.float64), 2 * math.pi * 15 / 16
    np.save("start.npy", drifting_wave(axis[:, None], axis, torch.tensor(0.0), k))
    field = Simulated(equation=Drift(), grid=16, frames=6, start="start.npy").load()["field"][..., 0]
    times = torch.linspace(0, 2, 6, dtype=torch.float64)[:, None, None]
    np.testing.assert_allclose(field, drifting_wave(axis[:, None], axis, times, k), atol=1e-4)


def test_an_edited_equation_is_simulated_again(monkeypatch):
    source = Simulated(equation=Drift(), grid=8, frames=4)
    assert source.load()["field"].std("time").max() > 0.1
    monkeypatch.setattr(Drift, "tendency", lambda *_: 0)
    assert source.load()["field"].std("time").max() == 0


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_simulation_that_blows_up_is_refused():
    with pytest.raises(FFBenchError, match=r"blows up|not finite"):
        Simulated(equation=Drift(diffusivity=-0.1), grid=8, frames=4).load()


def test_a_description_rebuilds_the_users_class_and_imports_nothing():
    class Cooler(HeatEquation): ...

    assert equation_from(Drift(speed=np.float64(2)).describe(0.5)) == Drift(3.0, 0.015)
    assert type(equation_from(Cooler().describe())) is Cooler
    with pytest.raises(FFBenchError, match="not known here"):
        equation_from({"name": "json.JSONDecoder"})


def test_an_equation_that_cannot_be_saved_is_refused():
    class Plain(Burgers):
        def __init__(self, speed=1.0): ...

    for equation in (Plain(), Drift(speed=torch.tensor(1.0))):
        with pytest.raises(FFBenchError, match="cannot be saved"):
            equation.describe()


def with_equation(source, equation):
    arguments = {"source": source, "equation": f"test_own_equation.{equation}"}
    return {"class_path": "ffbench.sources.WithEquation", "init_args": arguments}


def simulated():
    arguments = {"equation": "test_own_equation.Drift", "grid": 8, "frames": 30}
    return data("FullField", {"class_path": "ffbench.sources.Simulated", "init_args": arguments}, field_points=100)


def gridded():
    axis = torch.linspace(0, 1, 8)
    values = drifting_wave(axis, axis[:, None], axis[:, None, None]).numpy()
    xr.Dataset({"dye": (("time", "y", "x"), values)}, dict.fromkeys(("time", "y", "x"), axis.numpy())).to_netcdf(
        "in.nc"
    )
    source = {"class_path": "ffbench.sources.GridFile", "init_args": {"file": "in.nc"}}
    return data("FullField", with_equation(source, "Oscillator"), field_points=100)


@pytest.mark.parametrize(
    ("dataset", "model"),
    [
        pytest.param(simulated, "fieldformer_pinn"),
        pytest.param(gridded, "fourier_mlp_pinn", marks=pytest.mark.slow),
        pytest.param(
            lambda: data(source=with_equation(stations(), "Oscillator")), "siren_pinn", marks=pytest.mark.slow
        ),
        pytest.param(
            lambda: data(source=with_equation(stations(), "Oscillator")), "fieldformer_pinn", marks=pytest.mark.slow
        ),
    ],
)
def test_a_run_reloads_only_with_the_users_config(dataset, model, capsys):
    checkpoint = fit("first", dataset(), tiny_model(model)) / "best.ckpt"
    assert np.isfinite(scores("first")["mean"]).all()
    assert "which is not ffbench's" in refusal(capsys, "test", "--ckpt_path", checkpoint)
    run("test", "--ckpt_path", checkpoint, "--config", "first.yaml", "--out", "again")
    pd.testing.assert_frame_equal(scores("again"), scores("first"))
    assert isinstance(load_model(checkpoint, ["first.yaml"]).physics_loss.equation, Drift | Oscillator)


def test_variables_in_another_order_than_the_channels_are_refused(capsys):
    config = write_config(
        "wrong", data(source=with_equation(stations(first_channel="c"), "Oscillator")), tiny_model("siren_pinn")
    )
    assert "begin its channels with" in refusal(capsys, "fit", "--config", config)
