import subprocess
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from helpers import needs_download

from ffbench.core.errors import FFBenchError
from ffbench.physics.equations import HeatEquation
from ffbench.regimes import SensorSpace
from ffbench.sources import Heat, PollutionSim, ShallowWater
from ffbench.sources.wind import Wind

SMALL = {"grid": 16, "frames": 50, "duration": 0.2}


@pytest.mark.parametrize(
    ("source", "sigma", "floor", "size"),
    [(Heat(), 0.09623, 0.09712, 0.17826), (ShallowWater(), 0.04331, 0.04371, 0.18141)],
)
@pytest.mark.slow
def test_the_papers_simulations_match_its_check_values(source, sigma, floor, size):
    regime = SensorSpace(source)
    regime.select()
    dataset, truth = regime.dataset, regime.targets("test")[0].truth(slice(None))
    assert np.rint(63 * np.stack([dataset["x"], dataset["y"]], 1)[:3]).tolist() == [[49, 20], [45, 55], [12, 55]]
    assert dataset.attrs["domain"].size == pytest.approx((64 / 63, 64 / 63))
    assert dataset.attrs["sigma"] == pytest.approx(sigma, abs=5e-6)
    assert (truth.values - truth.clean).square().mean().sqrt() == pytest.approx(floor, abs=5e-6)
    field = dataset["field"].to_numpy()
    assert np.sqrt(np.mean([np.square(frame).mean() for frame in field], dtype=float)) == pytest.approx(size, abs=5e-6)


def test_a_heat_mode_decays_at_its_analytic_rate():
    x = np.arange(48) / 47
    k = 2 * np.pi * 47 / 48
    np.save("start.npy", np.sin(k * x)[:, None] * np.cos(k * x))
    source = Heat(grid=48, frames=400, duration=2.0, start="start.npy", equation=HeatEquation(forcing_amplitude=0))
    field = source.load()["field"].to_numpy()[..., 0]
    np.testing.assert_allclose(field[-1], field[0] * np.exp(-0.011 * k**2 * 2), atol=1e-3)


def test_a_finer_truth_is_four_times_closer_to_the_exact_wave():
    x, k = np.arange(16) / 15, 2 * np.pi * 15 / 16
    np.save("start.npy", np.cos(k * x)[:, None] * np.ones(16))

    def error(refine):
        dataset = ShallowWater(grid=16, frames=4000, duration=0.4, start="start.npy", refine=refine).load()
        exact = np.cos(k * x) * np.cos(np.sqrt(9.81) * k * dataset["time"].to_numpy()[:, None])
        return np.abs(dataset["field"].to_numpy()[:, :, 0, 0] - exact).max()

    assert error(1) / error(2) == pytest.approx(4, rel=0.1)


def test_a_finer_truth_has_the_same_noise():
    coarse, fine = (ShallowWater(**SMALL, refine=refine).load() for refine in (1, 2))
    np.testing.assert_allclose(fine["readings"] - fine["clean"], coarse["readings"] - coarse["clean"], atol=1e-6)


@pytest.mark.parametrize("kind", [Heat, ShallowWater, partial(PollutionSim, inputs="generated")])
def test_more_sensors_add_to_a_network_and_change_none_of_its_readings(kind):
    few, usual, many = (kind(**SMALL, **change).load() for change in ({"sensors": 5}, {}, {"sensors": 256}))
    assert few.attrs["sigma"] == usual.attrs["sigma"] == many.attrs["sigma"]
    assert usual.attrs["sigma"] == pytest.approx(float(abs(usual["clean"]).max()) / 10)
    for smaller in (few, usual):
        assert smaller["readings"].equals(many["readings"][: smaller.sizes["sensor"]])
    assert len(set(zip(many["x"].to_numpy(), many["y"].to_numpy(), strict=True))) == 256


def test_the_limited_scheme_keeps_a_puff_that_the_upwind_scheme_smears():
    @dataclass
    class Puff(PollutionSim):
        def hidden_inputs(self):
            x, y = self.nodes
            return {"start": puff(x, y, 0), "source_map": 0 * x * y}

    def puff(x, y, t):
        variance = 0.08**2 + 2 * 3e-4 * t
        return 0.08**2 / variance * np.e ** (-((x - 0.35 - t) ** 2 + (y - 0.6 + t / 2) ** 2) / (2 * variance))

    wind, axis = Wind(1.0, -0.5, 0, 0, direction_swing=0, direction_noise=0), np.linspace(0, 1, 30)
    solvers = [{}, {"refine": 2}, {"scheme": "limited"}, {"scheme": "limited", "refine": 2}]
    datasets = [
        Puff(grid=30, frames=40, duration=0.25, inputs="generated", wind=wind, **each).load() for each in solvers
    ]
    errors = [float(abs(each["field"][-1, ..., 0] - puff(axis[:, None], axis, 0.25)).max()) for each in datasets]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 0.06 < 0.4 < errors[0]
    assert len({each.attrs["sigma"] for each in datasets}) == 1
    assert datasets[-1]["field"].min() >= 0


def test_a_stated_error_speeds_up_and_turns_the_stated_wind():
    true, stated = (PollutionSim(**SMALL, inputs="generated", stated_error=error).load() for error in (0, 0.1))
    assert stated["readings"].equals(true["readings"])
    before, after = (np.array(each.attrs["equation"]["wind"]) @ [1, 1j] for each in (true, stated))
    np.testing.assert_allclose(after / before, 1.1 * np.exp(0.1j))


def test_a_stated_error_changes_what_models_are_told_and_not_the_data():
    true, misstated = ShallowWater(**SMALL).load(), ShallowWater(**SMALL, stated_error=0.02).load()
    assert misstated["readings"].equals(true["readings"])
    assert misstated.attrs["equation"] == pytest.approx({"name": "swe", "gravity": 10.0062, "depth": 1.02})


@pytest.mark.parametrize("seed", range(3))
def test_shallow_water_conserves_mass_and_energy(seed):
    field = ShallowWater(grid=24, frames=1000, duration=1.0, start="random", start_seed=seed).load()["field"].to_numpy()
    energy = (field**2 @ [9.81, 1, 1]).sum((1, 2))
    np.testing.assert_allclose(field[..., 0].mean((1, 2)), field[0, ..., 0].mean(), atol=1e-6)
    np.testing.assert_allclose(energy, energy[0], rtol=0.05)


@pytest.mark.parametrize("change", [{"seed": 1}, {"sensors": 5}, {"noise": 0.3}, {"start": "random"}, {"grid": 17}])
def test_each_setting_changes_the_readings(change):
    assert not Heat(**SMALL).load()["readings"].equals(Heat(**SMALL | change).load()["readings"])


@pytest.mark.slow
def test_concurrent_runs_share_one_whole_cache_file(tmp_path, monkeypatch):
    monkeypatch.setenv("FFBENCH_CACHE", str(tmp_path / "cache"))
    code = "from ffbench.sources import Heat; print(Heat(frames=3000).load()['field'][-1].sum().item())"
    processes = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in range(2)]
    sums = {float(process.communicate(timeout=120)[0]) for process in processes}
    (file,) = (tmp_path / "cache").glob("*.npy")
    assert sums == {np.load(file)[-1].sum().item()}

    file.write_bytes(file.read_bytes()[:1000])  # a truncated file is simulated again
    assert {Heat(frames=3000).load()["field"][-1].sum().item()} == sums


def test_pollution_stays_bounded_at_its_edges():
    dataset = PollutionSim(inputs="generated", grid=20, frames=1500, duration=6.0).load()
    field = dataset["field"].to_numpy()[..., 0]
    assert dataset.attrs["name"] == "pollution_sim_generated"
    assert field.min() >= 0
    assert max(field[1:, [0, -1]].max(), field[1:, :, [0, -1]].max()) <= field[:, 1:-1, 1:-1].max() < 2


def test_pollution_never_falls_back_to_generated_inputs(data_folder):
    with pytest.raises(FFBenchError, match="ffbench download delhi"):
        PollutionSim().load()


@needs_download("delhi")
@pytest.mark.slow
def test_pollution_over_delhi_matches_its_check_values():
    dataset = PollutionSim().load()
    assert dataset.sizes["sensor"] == 32
    assert float(dataset["source_map"].max()) == pytest.approx(2.138, abs=5e-4)
    assert float(dataset["source_map"].mean()) == pytest.approx(0.1352, abs=5e-5)
    assert float(dataset["field"].min()) >= 0
    assert 0.9 < float(dataset["field"].max()) < 1.2


def test_the_wind_has_its_daily_cycle_and_its_gusts():
    hours = np.arange(0, 24 * 400, 0.25)
    calm, gusty = (np.linalg.norm(wind.series(hours), axis=1) for wind in (Wind(speed_noise=0), Wind(speed_swing=0)))
    base = np.hypot(1.12, 0.984)
    assert calm[[4 * 14, 4 * 2]] == pytest.approx([1.5 * base, 0.5 * base])
    assert gusty.std() / base == pytest.approx(0.12, rel=0.05)
    assert np.corrcoef(gusty[8:], gusty[:-8])[0, 1] == pytest.approx(np.exp(-1), abs=0.04)
