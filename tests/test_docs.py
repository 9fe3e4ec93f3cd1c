"""The manual's examples run as written, and the code keeps the shape that it describes."""

import re
import runpy
import shlex
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import assert_same, data, fit, refusal, run, score, scores, simulation, tiny_model

from ffbench.sources.sample import sample_network

ROOT = Path(__file__).parents[1]
EXTENDING = (ROOT / "docs/extending.md").read_text(encoding="utf-8")


def follow(monkeypatch, *headings):
    """Save the files of the page on extending, and run the commands under ``headings``."""
    for name, content in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", EXTENDING, re.DOTALL):
        Path(name).write_text(content, encoding="utf-8")
    monkeypatch.syspath_prepend(".")
    Path("examples").symlink_to(ROOT / "examples")
    sections = dict(section.split("\n", 1) for section in EXTENDING.split("\n## "))
    for heading in headings:
        for line in re.findall(r"^PYTHONPATH=\. ffbench (.*)", sections[heading], re.MULTILINE):
            run(*shlex.split(line))


@pytest.mark.slow
def test_the_example_of_a_model_on_windows(monkeypatch, capsys):
    follow(monkeypatch, "A model on windows", "Test it for leaks")
    assert score("windows") < 0.15
    assert capsys.readouterr().out.splitlines()[-1] in EXTENDING.splitlines()


@pytest.mark.slow
def test_the_example_of_an_equation(monkeypatch):
    follow(monkeypatch, "An equation")
    assert score("gauges") < 0.03  # at gauges that it never saw, where idw scores 0.067
    assert scores("drift").query("regime == 'full_field' and metric == 'rmse'")["mean"].max() < 0.26
    run("fit", "--config", "gauges/config.yaml", "--data.source.equation.speed=-2023.6", "--out", "backwards")
    assert score("backwards") > 3 * score("gauges")


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("pypots"), reason="needs the extra pypots")
def test_the_example_of_a_pypots_imputer(monkeypatch):
    follow(monkeypatch, "A PyPOTS imputer")
    assert score("brits") < 0.1


@pytest.mark.slow
def test_the_example_of_a_new_model_and_dataset(monkeypatch, capsys):
    follow(monkeypatch, "A dataset", "A model on points")
    assert score("again") == score("points") < score("lines") < 0.15  # a constant scores 0.71

    truth, filled = sample_network(gaps=False)[0], pd.read_csv("filled.csv")
    errors = (filled["temperature"] - truth["temperature"])[filled["temperature_filled"]]
    assert errors.abs().mean() < 0.3 * truth["temperature"].std()
    daily = truth.groupby(truth["time"].dt.date)["temperature"].mean()
    np.testing.assert_allclose(
        xr.load_dataset("field.nc")["temperature"].mean(["latitude", "longitude"]), daily, atol=1.5
    )
    again = [
        "impute",
        "examples/readings.csv",
        "--sensors",
        "examples/stations.csv",
        "--fitted",
        "filled.ckpt",
        "-o",
        "again.csv",
    ]
    assert "names the class stencil.Stencil" in refusal(capsys, *again)
    run(*again, "--model", "stencil.yaml")
    assert Path("again.csv").read_text() == Path("filled.csv").read_text()

    names = runpy.run_path("script.py")
    assert names["scores"].query("metric == 'rmse'")["mean"].max() < 0.2
    assert_same(names["best"].state_dict(), names["model"].state_dict())


def test_the_python_example():
    manual = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    fit("my_run", data(source=simulation("ShallowWater")), tiny_model("fieldformer"))
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    assert names["answer"].mean.shape == (2, 3)
    assert names["answer"].mean.isfinite().all()


@pytest.mark.slow
def test_the_commands_for_users_data_run_as_written():
    Path("examples").symlink_to(ROOT / "examples")
    manual = (ROOT / "docs/your-data.md").read_text(encoding="utf-8")
    lines = re.findall(r"^ffbench (.*)", manual, re.MULTILINE)
    assert set(re.findall(r"^ffbench ((?:impute|map) .*)", (ROOT / "README.md").read_text("utf-8"), re.M)) < set(lines)
    for line in lines:
        run(*shlex.split(line))
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    assert Path("later.csv").read_text() == Path("filled.csv").read_text()
    assert Path("from_python.html").exists()
