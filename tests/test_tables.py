import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from altered_runs import altered
from helpers import data, fit, refusal, run, score, simulation, stations, tiny_model
from hypothesis import given, settings
from hypothesis import strategies as st

from ffbench.core.units import units_of
from ffbench.evaluation.record import Run
from ffbench.report.cells import figure, spread
from ffbench.report.comparison import compare, find_runs
from ffbench.report.grid import Column, Grid, Panel
from ffbench.report.latex import LINES_A_PAGE, latex
from ffbench.report.score_tables import comparison_table
from ffbench.sources.stations import hourly_dataset


@pytest.mark.slow
def test_seeds_are_averaged_and_reruns_count_once():
    model = tiny_model("siren")
    first, second = (fit(f"seed{seed}", data(), model, f"--seed_everything={seed}") for seed in (1, 2))
    run("test", "--ckpt_path", first / "best.ckpt")
    run("validate", "--ckpt_path", first / "best.ckpt")
    run("tables", ".", "--no-pdf")
    table = pd.read_csv("tables/heat_sensor_space.csv").query("metric == 'rmse'").set_index("model")
    assert table.loc["siren", "seeds"] == 2
    assert table.loc["siren", "mean"] == pytest.approx((score(first) + score(second)) / 2, rel=1e-5)
    assert table.loc["noise floor", "mean"] == pytest.approx(score(first, "noise_floor"))
    best = table.drop("noise floor")["mean"].min()
    assert f"**{best:#.4g} ±" in Path("tables/heat_sensor_space.md").read_text()
    assert list(Path("tables/figures").glob("seed1_*_field.png"))


@pytest.mark.slow
def test_other_data_get_their_own_table_and_other_settings_their_own_row():
    fit("narrow", data(), tiny_model("smoother", width=1))
    fit("wide", data(), tiny_model("smoother", width=9))
    run("tables", ".", "--no-pdf")
    assert {"smoother (narrow)", "smoother (wide)"} < set(pd.read_csv("tables/heat_sensor_space.csv")["model"])
    fit("other", data(source=simulation(seed=1)), tiny_model("smoother"))
    run("tables", ".", "--no-pdf")
    assert len(list(Path("tables").glob("heat_*.csv"))) == 2
    assert not Path("tables/heat_sensor_space.csv").exists()


@pytest.mark.slow
def test_runs_that_were_told_another_equation_are_not_averaged():
    for name, error in (("true", 0), ("off", 0.1)):
        fit(name, data(source=simulation(stated_error=error)), tiny_model("siren_pinn"))
    run("tables", ".", "--no-pdf")
    assert {"siren_pinn (true)", "siren_pinn (off)"} < set(pd.read_csv("tables/heat_sensor_space.csv")["model"])


def test_names_stay_text():
    name = r"=SUM(1)|<b>$x_1$%\input{a}"
    folder = fit("run", data(source=stations(name="../odd & name", first_channel=name)), tiny_model("mean"))
    assert name in set(Run.read(folder).scores["variable"])
    run("tables", "run", "--no-pdf")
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
    assert "not written by ffbench" in refusal(capsys, "tables", "run", "--no-pdf")
    assert Path("tables/heat_sensor_space.tex").read_text() == "mine"


def swept(template, dataset, model, errors, controls, seconds=1.0):
    """A copy of a run as one of a sweep, with the given RMSE of its two variables, and of each control on both."""
    folder = Path(shutil.copytree(template, f"runs/{dataset}_{model}"))
    facts = json.loads((folder / "run.json").read_text())
    facts |= {"dataset": dataset, "model": model, "fit_seconds": seconds, "predict_seconds": 2 * seconds}
    (folder / "run.json").write_text(json.dumps(facts))
    (folder / "sweep.json").write_text(json.dumps({"budget": "wide", "varied": {}}))
    table = pd.read_csv(folder / "scores.csv")
    table["mean"] = table["variable"].map({"a": errors[0], "b": errors[1], "all": 99})
    table.assign(model=model).to_csv(folder / "scores.csv", index=False)
    table = pd.read_csv(folder / "controls.csv")
    table.assign(mean=table["model"].map(controls).fillna(1e6)).to_csv(folder / "controls.csv", index=False)


@pytest.mark.slow
def test_models_are_ranked_by_the_geometric_mean_over_the_best_control():
    template = fit("template", data(source=stations()), tiny_model("linear"))
    small, large = {"linear": 1, "idw": 4}, {"linear": 1000, "idw": 500}  # linear is better in ratio, and worse in sum
    swept(template, "small", "even", (0.5, 0.5), small, seconds=10)
    swept(template, "large", "even", (500, 500), large, seconds=1)
    swept(template, "small", "uneven", (0.01, 0.25), small)
    swept(template, "large", "uneven", (1800, 1800), large)
    swept(template, "small", "partial", (0.001, 0.001), small)
    run("tables", "runs", "--no-pdf")
    table = pd.read_csv("tables/ranking_sensor_space_wide.csv").set_index("model")
    assert table.index[:4].tolist() == ["uneven", "even", "linear (control)", "idw (control)"]
    np.testing.assert_allclose(table["relative_rmse"][:4], [0.3, 0.5, 1, 2**0.5], rtol=1e-5)
    assert table.loc["uneven", "worst"] == pytest.approx(1.8)
    assert table.loc["even", "seconds"] == 33
    assert "| partial | - | - | - | - | **0.001** |" in Path("tables/ranking_sensor_space_wide.md").read_text()
    assert not list(Path("tables").glob("table?_*"))


def test_published_scores_join_only_the_table_of_their_own_targets():
    (comparison,) = compare(find_runs([fit("run", data(), tiny_model("mean"))]))
    aqi36 = replace(comparison, dataset="aqi36", regime="outage", count=20_434)
    assert "| GRIN (published) | - | 12.08 |" in comparison_table(aqi36).markdown()
    assert "published" not in comparison_table(replace(aqi36, count=20_433)).markdown()
    for folds in ("published", 10):
        Path("run/config.yaml").write_text(json.dumps({"data": data("Holdout", folds=folds)}))
        croatia = replace(comparison, dataset="croatia", regime="holdout", count=55_746)
        assert ("| RFSI (published) | 1.399 | 0.955 |" in comparison_table(croatia).markdown()) == (folds != 10)


def test_capped_seeds_are_one_row_with_their_spread_and_other_hardware_is_marked():
    template = fit("template", data(), tiny_model("mean"))
    for seed, rmse in enumerate([1.0, 2.0, 6.0]):
        altered(template, f"runs/capped_seed{seed}", rmse, seed=seed, steps=100 + seed, seconds_cap=60, fit_seconds=50)
    altered(template, "runs/longer", 9.0, seed=7, steps=100, seconds_cap=600, fit_seconds=500)
    altered(template, "runs/fast", 8.0, seed=8, steps=100, device="H100", seconds_cap=60, fit_seconds=50)
    run("tables", "runs", "--no-pdf")
    table = pd.read_csv("tables/heat_sensor_space.csv").query("metric == 'rmse'").set_index("model")
    rows = table.loc[["mean (capped)", "mean (longer)", "mean (fast)"]]
    np.testing.assert_allclose(
        rows[["mean", "seeds", "seed_std"]], [[3, 3, 7**0.5], [9, 1, np.nan], [8, 1, np.nan]], 1e-6
    )
    text = Path("tables/heat_sensor_space.md").read_text()
    assert re.search(
        r"\| mean \(capped\) \| \**3.000 ± .* \| 50 \(a\) \|\n\| \*std over seeds\* \| \*2.6 \(n = 3\)\*", text
    )
    assert re.search(r"\| mean \(fast\) .* \| 50 \(b\) \|", text)
    assert "(b) one H100 GPU" in text
    assert r"\label{tab:heat_sensor_space}" in Path("tables/heat_sensor_space.tex").read_text()


@pytest.mark.slow
def test_units_reach_the_tables_from_a_users_file():
    hours = pd.date_range("2020-01-01", periods=60, freq="h")
    lines = [
        (time, name, x, x * x, np.sin(step + x)) for step, time in enumerate(hours) for x, name in enumerate("ABC")
    ]
    table = pd.DataFrame(lines, columns=["time", "station", "x", "y", "ozone"])
    table.assign(**{"rain (mm)": table["ozone"] + 2}).to_csv("own.csv", index=False)
    source = {"class_path": "ffbench.sources.StationFiles", "init_args": {"files": "own.csv"}}
    folder = fit("run", data(source=source), tiny_model("mean"))
    assert Run.read(folder).facts["units"] == {"rain (mm)": "mm"}
    run("tables", "run", "--no-pdf")
    assert "| ozone RMSE | ozone MAE | rain (mm) RMSE |" in Path("tables/own_sensor_space.md").read_text()
    altered(folder, "other/run", 1.0, units={"ozone": "ppb"})
    run("tables", "other", "--no-pdf")
    assert "| ozone (ppb) RMSE |" in Path("tables/own_sensor_space.md").read_text()
    assert set(pd.read_csv("tables/own_sensor_space.csv").query("variable == 'ozone'")["unit"]) == {"ppb"}


def test_the_hourly_datasets_know_their_units():
    table = pd.DataFrame({"sensor": "A", "time": pd.date_range("2020", periods=2, freq="h"), "PM10": 1.0, "AT": 2.0})
    sites = pd.DataFrame({"Longitude": [77.0, 77.1], "Latitude": [28.0, 28.1]}, ["A", "B"])
    with mock.patch("ffbench.sources.stations.origin_of", str):
        assert units_of(hourly_dataset("name", "delhi", table, sites)) == {"PM10": "µg/m³", "AT": "°C"}


def test_without_a_working_latex_one_line_says_so_and_no_old_pdf_stays(monkeypatch, capsys):
    fit("run", data(source=stations()), tiny_model("mean"))
    Path("run/predictions.nc").unlink()  # so that no figure is drawn
    Path("bin").mkdir()
    monkeypatch.setenv("PATH", str(Path("bin").resolve()))
    program = Path("bin/pdflatex")
    for script, line in [
        ('echo "$@" >tables.pdf', "all_tables.pdf has all the tables"),
        ("echo '! LaTeX Error: no booktabs.'; exit 1", "pdflatex failed (LaTeX Error: no booktabs.)"),
        (None, "pdflatex is not installed"),
    ]:
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755 if script else 0o644)
        run("tables", "run")
        assert line in capsys.readouterr().out.splitlines()[-1]
        made = [path.read_text() for path in Path("tables").glob("*.pdf")]
        assert ["-no-shell-escape" in text for text in made] == [True] * ("has all" in line)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.floats(1e-7, 1e6))
def test_a_figure_keeps_four_digits_and_no_exponent(value):
    assert re.fullmatch(r"\d+(\.\d+)?", figure(value))
    assert float(figure(value)) == pytest.approx(value, rel=5.01e-4)
    assert value >= 1000 or len(figure(value).replace(".", "").lstrip("0")) == 4


@pytest.mark.parametrize(
    ("std", "mean", "text"),
    [(7.3e-5, 0.00819, "0.000073"), (4.2e-6, 0.3174, "0.00000"), (1.03, 29.85, "1.0"), (2e-10, 1.234e-9, "2e-10")],
)
def test_a_spread_has_two_digits_unless_they_say_nothing_of_the_mean(std, mean, text):
    assert spread(std, mean) == text


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(1, 30), st.integers(1, 130))
def test_a_wide_or_long_table_is_cut_and_loses_no_figure(columns, rows):
    lines = [[f"row{row}", *(f"cell{row}x{column}." for column in range(columns))] for row in range(rows)]
    panel = Panel(["Model"], [Column(str(column), f"span{column // 2}") for column in range(columns)], [lines])
    text = latex(Grid("name", "caption", [panel], pd.DataFrame()))
    assert sorted(re.findall(r"cell\w+\.", text)) == sorted(cell for line in lines for cell in line[1:])
    assert text.count(r"\label") == 1
    assert max(page.count("\nrow") for page in text.split(r"\end{table}")) <= LINES_A_PAGE
    assert max(line.count("cell") for line in text.splitlines()) <= 16


@pytest.mark.slow
def test_every_kind_of_table_is_made_and_compiles():
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs pdflatex, with booktabs")
    odd = stations(name="odd & näme 雨", first_channel='µ|<b>$x_1$%\\input{a} ą «雨» \x1b"')
    fit("odd", data(source=odd), tiny_model("kriging"))
    waves = simulation("ShallowWater")
    for name, config, varied in [
        ("paper", data("FullField", waves), {}),
        ("heat", data("FullField"), {}),
        ("fair", data("FieldHoldout", waves), {}),
        ("single", data("Holdout", stations(name="delhi_pollution")), {}),
        ("folds", data("Holdout", stations(name="delhi_pollution"), folds=2), {}),
        ("few", data("FullField", simulation(sensors=4)), {"data.source.sensors": 4}),
        ("many", data("FullField", simulation(sensors=8)), {"data.source.sensors": 8}),
        ("hard", data("FullField", simulation(refine=2)), {"data.source.refine": 2, "data.source.stated_error": 0}),
    ]:
        (fit(name, config, tiny_model("idw")) / "sweep.json").write_text(
            json.dumps({"budget": "cpu", "varied": varied})
        )
    for path in list(Path().glob("*/*.nc")):
        path.unlink()
    run("tables", ".")
    names = {path.stem for path in Path("tables").glob("*.tex")}
    assert {"table8_cpu_published", "ranking_full_field_cpu", "sensors_cpu", "tuned", "uncertainty"} < names
    assert {"delhi_pollution_holdout", "delhi_pollution_holdout_2_folds"} < names
    assert not [name for name in names if "other_data" in name]  # folds stay out of the paper's tables
    assert Path("tables/all_tables.pdf").read_bytes().startswith(b"%PDF")

    for table, folder in [("table3_cpu", "paper"), ("field_holdout_cpu", "fair")]:
        text = Path(f"tables/{table}.md").read_text()
        own = Run.read(Path(folder)).scores.query("metric == 'rmse' and regime != 'sensor_space'")
        assert "| Model | height η RMSE | height η MAE | velocity u RMSE |" in text
        assert "dimensionless" in text
        assert "| forcing (control) |" in text
        assert all(f"{mean:#.4g} ±" in text for mean in own["mean"])
    lines = Path("tables/settings_cpu.md").read_text().split("\n\n")[1].splitlines()[2:]
    assert [line.split(" | ")[1] for line in lines] == ["nothing varied", "refine 2, stated_error 0"]

    # A paper needs only the two packages, and can refer to a table.
    body = r"\input{tables/table3_cpu}\input{tables/settings_cpu}"
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{body}\end{{document}}"
    )
    result = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], stdin=subprocess.DEVNULL, capture_output=True)
    assert result.returncode == 0, result.stdout[-1000:]
    assert r"\newlabel{tab:settings_cpu}{{2}" in Path("paper.aux").read_text()
