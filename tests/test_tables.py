from pathlib import Path

import pandas as pd
import pytest
from helpers import data, fit, refusal, run, score, simulation, stations, tiny_model

from ffbench.evaluation.record import Run


def test_seeds_are_averaged_and_reruns_count_once():
    model = tiny_model("siren")
    first, second = (fit(f"seed{seed}", data(), model, f"--seed_everything={seed}") for seed in (1, 2))
    run("test", "--ckpt_path", first / "best.ckpt")
    run("validate", "--ckpt_path", first / "best.ckpt")
    run("tables", ".")
    table = pd.read_csv("tables/heat_sensor_space.csv").query("metric == 'rmse'").set_index("model")
    assert table.loc["siren", "seeds"] == 2
    assert table.loc["siren", "mean"] == pytest.approx((score(first) + score(second)) / 2, rel=1e-5)
    assert table.loc["noise floor", "mean"] == pytest.approx(score(first, "noise_floor"))
    best = table.drop("noise floor")["mean"].min()
    assert f"**{best:#.4g} ±" in Path("tables/heat_sensor_space.md").read_text()
    assert list(Path("tables/figures").glob("seed1_*_field.png"))


def test_other_data_get_their_own_table_and_other_settings_their_own_row():
    fit("narrow", data(), tiny_model("smoother", width=1))
    fit("wide", data(), tiny_model("smoother", width=9))
    run("tables", ".")
    assert {"smoother (narrow)", "smoother (wide)"} < set(pd.read_csv("tables/heat_sensor_space.csv")["model"])
    fit("other", data(source=simulation(seed=1)), tiny_model("smoother"))
    run("tables", ".")
    assert len(list(Path("tables").glob("heat_*.csv"))) == 2
    assert not Path("tables/heat_sensor_space.csv").exists()


def test_runs_that_were_told_another_equation_are_not_averaged():
    for name, error in (("true", 0), ("off", 0.1)):
        fit(name, data(source=simulation(stated_error=error)), tiny_model("siren_pinn"))
    run("tables", ".")
    assert {"siren_pinn (true)", "siren_pinn (off)"} < set(pd.read_csv("tables/heat_sensor_space.csv")["model"])


def test_names_stay_text():
    name = r"=SUM(1)|<b>$x_1$%\input{a}"
    folder = fit("run", data(source=stations(name="../odd & name", first_channel=name)), tiny_model("mean"))
    assert name in set(Run.read(folder).scores["variable"])
    run("tables", "run")
    tex, markdown, csv = (next(Path("tables").glob(f"*odd*.{ending}")).read_text() for ending in ("tex", "md", "csv"))
    assert r"=SUM(1)\textbar{}\textless{}b\textgreater{}\$x\_1\$\%\textbackslash{}input\{a\}" in tex
    assert r"=SUM(1)\|\<b\>\$x_1\$%\\input{a}" in markdown
    for text in (csv, (folder / "scores.csv").read_text()):
        assert ",'=SUM" in text


def test_a_users_own_file_is_never_replaced(capsys):
    assert "ffbench fit" in refusal(capsys, "tables")
    fit("run", data(), tiny_model("mean"))
    Path("tables").mkdir()
    Path("tables/heat_sensor_space.tex").write_text("mine")
    assert "not written by ffbench" in refusal(capsys, "tables", "run")
    assert Path("tables/heat_sensor_space.tex").read_text() == "mine"
