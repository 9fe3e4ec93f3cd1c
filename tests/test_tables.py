import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import data, fit, refusal, run, score, simulation, stations, tiny_model

from ffbench.evaluation.record import Run
from ffbench.report.comparison import compare, find_runs
from ffbench.report.score_tables import comparison_table

KEPT = Path(__file__).parents[1] / "experiments/results"


@pytest.mark.slow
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


@pytest.mark.slow
def test_other_data_get_their_own_table_and_other_settings_their_own_row():
    fit("narrow", data(), tiny_model("smoother", width=1))
    fit("wide", data(), tiny_model("smoother", width=9))
    run("tables", ".")
    assert {"smoother (narrow)", "smoother (wide)"} < set(pd.read_csv("tables/heat_sensor_space.csv")["model"])
    fit("other", data(source=simulation(seed=1)), tiny_model("smoother"))
    run("tables", ".")
    assert len(list(Path("tables").glob("heat_*.csv"))) == 2
    assert not Path("tables/heat_sensor_space.csv").exists()


@pytest.mark.slow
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
    run("tables", "runs")
    table = pd.read_csv("tables/ranking_sensor_space_wide.csv").set_index("model")
    assert table.index[:4].tolist() == ["uneven", "even", "linear (control)", "idw (control)"]
    np.testing.assert_allclose(table["relative_rmse"][:4], [0.3, 0.5, 1, 2**0.5], rtol=1e-5)
    assert table.loc["uneven", "worst"] == pytest.approx(1.8)
    assert table.loc["even", "seconds"] == 33
    assert "| partial | - | - | - | - | **0.001** |" in Path("tables/ranking_sensor_space_wide.md").read_text()
    assert not list(Path("tables").glob("table?_*"))


def test_published_scores_join_only_the_table_of_their_own_targets():
    (comparison,) = compare(find_runs([KEPT / "cpu/aqi36_kriging_seed123"]))
    assert "| GRIN (published) | - | 12.08 |" in comparison_table(comparison).markdown()
    comparison.count -= 1
    assert "published" not in comparison_table(comparison).markdown()

    run_folder = next(iter(comparison.runs.values()))[0]
    run_folder.folder = Path()
    comparison.dataset, comparison.regime, comparison.count = "croatia", "holdout", 55_746
    for folds in ("published", 10):
        Path("config.yaml").write_text(json.dumps({"data": data("Holdout", folds=folds)}))
        assert ("| RFSI (published) | 1.399 | 0.955 |" in comparison_table(comparison).markdown()) == (folds != 10)


@pytest.mark.slow
def test_every_kind_of_table_compiles():
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs pdflatex, with booktabs")
    fit("odd", data(source=stations(name="odd & name", first_channel=r"µ|<b>$x_1$%\input{a}")), tiny_model("mean"))
    run("tables", "odd", KEPT)
    tables = sorted(Path("tables").glob("*.tex"))
    assert {"table8_cpu_published", "ranking_holdout_cpu", "sensors_cpu"} < {path.stem for path in tables}
    inputs = "".join(rf"\input{{{path}}}\clearpage" for path in tables)
    Path("all.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{inputs}\end{{document}}"
    )
    result = subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], stdin=subprocess.DEVNULL, capture_output=True)
    assert result.returncode == 0, result.stdout[-1000:]
