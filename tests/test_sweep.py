import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import yaml
from helpers import command, data, fit, refusal, run, run_process, scores, simulation, tiny_model

from ffbench.models import Network
from ffbench.report.comparison import compare, find_runs
from ffbench.runner import configs
from ffbench.runner.parser import Runner, split_arguments
from ffbench.workflows.sweep.plan import plan

WAVES = data("FullField", simulation("ShallowWater"), field_points=500)


def sweep_file(models, **entry):
    Path("waves.yaml").write_text(json.dumps(WAVES))
    for name, config in models.items():
        Path(f"{name}.yaml").write_text(json.dumps(config))
    matrix = [{"data": "waves.yaml", "models": [f"{name}.yaml" for name in models], **entry}]
    Path("plan.yaml").write_text(json.dumps({"matrix": matrix, "budgets": {"cpu": {"seeds": [1]}}}))
    return "plan.yaml"


@pytest.mark.slow
def test_a_sweep_survives_a_kill_and_a_failure_and_feeds_the_tables(capsys):
    long = tiny_model("fieldformer", budget={"steps": 200, "batch_size": 8, "rounds": 10})
    file = sweep_file({"long": long, "broken": tiny_model("siren", width=-1), "kriging": tiny_model("kriging")})
    folder = Path("runs/plan/cpu/waves_long_seed1")
    with subprocess.Popen(command("sweep", file), start_new_session=True) as process:
        while not (folder / "last.ckpt").exists() and process.poll() is None:
            time.sleep(0.01)
        os.killpg(process.pid, 9)
    run("sweep", file, "--list")
    assert [line.split(maxsplit=1)[1] for line in capsys.readouterr().out.splitlines()] == ["stopped", "to do", "to do"]

    assert "1 of 3 runs failed" in refusal(capsys, "sweep", file, "--jobs", 2, "--keep", "kept")
    assert "width is -1" in Path("runs/plan/cpu/.sweep/waves_broken_seed1.log").read_text()
    pd.testing.assert_frame_equal(scores(folder), scores(fit("whole", WAVES, long, "--seed_everything=1")))
    assert not list(Path("kept").rglob("*.ckpt"))

    before = (folder / "run.json").stat().st_mtime_ns
    run("sweep", file, "--only", "*long*")
    sweep_file({"long": tiny_model("fieldformer")})
    assert "1 of 1 runs failed" in refusal(capsys, "sweep", file)  # other settings never replace a result
    assert (folder / "run.json").stat().st_mtime_ns == before

    run("tables", "kept")
    rmse = scores(folder).query("regime == 'full_field' and variable == 'all' and metric == 'rmse'")["mean"].item()
    rows = {
        line.split(" | ")[0][2:]: line.split(" | ")[1:]
        for line in Path("tables/table3_cpu_published.md").read_text().split("\n\n")[1].splitlines()
    }
    assert rows["fieldformer"][0] == "- (0.1818)"
    assert rows["fieldformer"][4].replace("*", "") == f"{rmse:#.4g} (0.2015)"
    assert len(list(Path("tables").glob("table?_cpu.tex"))) == 8


@pytest.mark.slow
def test_slurm_gets_one_array_and_a_varied_setting_gets_a_figure(monkeypatch, tmp_path):
    """A stand-in for Slurm runs the script that submitit writes, task by task."""
    scripts = {
        "sbatch": 'cp "$1" submitted; export SLURM_JOB_ID=7 SLURM_ARRAY_JOB_ID=7\n'
        "for task in 0 1; do SLURM_ARRAY_TASK_ID=$task bash submitted; done &>log &\n"
        "echo Submitted batch job 7",
        "srun": f'while [ "$1" != {sys.executable} ]; do shift; done; exec "$@"',
        "sacct": "true",
    }
    Path("bin").mkdir()
    for name, text in scripts.items():
        Path("bin", name).write_text(f"#!/bin/bash\n{text}\n")
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    file = sweep_file({"idw": tiny_model("idw")}, vary={"data.source.sensors": [4, 30]})
    run_process("sweep", file, "--slurm", "slurm_partition=short", "gpus_per_node=0")
    assert {"#SBATCH --partition=short", "#SBATCH --array=0-1%2"} < set(Path("submitted").read_text().splitlines())
    run("tables")
    table = pd.read_csv("tables/sensors_cpu.csv").query("model == 'idw' and regime == 'full_field'")
    assert table["value"].tolist() == [4, 30]
    assert table["mean"].is_monotonic_decreasing
    shown = pd.read_csv("tables/sensors_cpu.csv").query("value == 30").set_index(["regime", "model"])["mean"]
    (path,) = Path("runs").rglob("*_sensors30_*/scores.csv")
    own = pd.read_csv(path).set_index(["regime", "variable", "metric"])["mean"]
    assert shown["sensor_space", "noise floor"] == pytest.approx(own["sensor_space", "all", "noise_floor"])
    assert shown["full_field, eta", "idw"] == pytest.approx(own["full_field", "eta", "rmse"])
    assert Path("tables/figures/sensors_cpu_swe.png").exists()


@pytest.mark.slow
@pytest.mark.parametrize("budget", ["cpu", "paper"])
def test_the_papers_sweep_has_every_published_pair(budget):
    jobs = plan(configs.shipped_experiments() / "paper.yaml", budget)[1]
    published = pd.read_csv(Path(configs.__file__).parents[1] / "report/published.csv").replace(
        "delhi_atmosphere", "beijing_weather"
    )
    pairs = {(row.dataset + "_holdout" * (row.regime == "holdout"), row.model) for row in published.itertuples()}
    assert pairs <= {(job.data, job.model) for job in jobs}
    for job in {json.dumps([job.config["model"], sorted(job.options)]): job for job in jobs}.values():
        model = Runner("fit", [job.config], split_arguments("fit", job.arguments)[2]).new_model()
        assert model.label == job.model
        if isinstance(model, Network):  # the sweep sets its length, in passes or in steps, and never leaves the default
            assert job.passes or model.budget.steps == job.options["model.budget.steps"]
        else:
            assert (job.passes, model.budget.steps) == (None, 1)


@pytest.mark.parametrize(
    ("name", "passes", "steps", "batch"),
    [
        ("swe_fieldformer", 80, None, 64),
        ("delhi_pollution_fieldformer", 100, None, 64),
        ("swe_svgp", 300, None, 512),
        ("heat_siren", 300, None, 2048),
        ("heat_imputeformer", None, 120 * 19, 8),  # 10,000 steps hold 155 windows, which make 19 whole batches
    ],
)
def test_the_paper_budget_has_the_published_epochs_and_batches(name, passes, steps, batch):
    (job,) = (job for job in plan(configs.locate("paper"), "paper")[1] if job.name == f"{name}_seed123")
    assert (job.passes, job.options.get("model.budget.steps")) == (passes, steps)
    assert job.options["model.budget.batch_size"] == batch


def test_a_rule_changes_the_budgets_seconds_and_an_entry_its_seeds():
    matrix = [{"data": "swe", "models": ["siren", "svgp"]}, {"data": "swe", "models": "siren", "seeds": [2, 3]}]
    budget = {"seeds": [1], "seconds": 40, "rules": [{"models": "svgp", "seconds": 8}]}
    Path("plan.yaml").write_text(json.dumps({"matrix": matrix, "budgets": {"cpu": budget}}))
    assert {job.name: job.arguments for job in plan(Path("plan.yaml"), None)[1]} == {
        "swe_svgp_seed1": ["--seconds=8"],
        **{f"swe_siren_seed{seed}": ["--seconds=40"] for seed in (1, 2, 3)},
    }


def test_a_tuned_model_file_replaces_its_own_models_settings_and_adds_to_a_variants():
    for name in ("hybrid", "siren"):
        tuned = configs.read_section("model", name) | {"init_args": {"layers": 2}}
        Path(f"waves_{name}.yaml").write_text(json.dumps(tuned))
    matrix, budget = [{"data": "swe", "models": ["hybrid", "siren_pinn"]}], {"rules": [{"like": "waves"}]}
    Path("plan.yaml").write_text(json.dumps({"matrix": matrix, "budgets": {"cpu": budget}}))
    hybrid, variant = (job.config["model"]["init_args"] for job in plan(Path("plan.yaml"), None)[1])
    assert hybrid == {"layers": 2}
    assert variant["layers"] == 2
    assert variant["physics"]


@pytest.mark.slow
def test_passes_become_steps():
    file = sweep_file({"net": tiny_model("siren")})
    settings = json.loads(Path(file).read_text())
    settings["budgets"]["cpu"]["rules"] = [{"models": "n*", "passes": 2, "set": {"model.budget.batch_size": 100}}]
    Path(file).write_text(json.dumps(settings))
    run("sweep", file, "--out", "out")
    assert pd.read_csv("out/waves_net_seed1/curve.csv")["step"].max() == 2 * (9 * 60 * 8 // 10 // 100)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("matrix: [{data: swe, model: idw}]", "unknown key 'model'"),
        ("matrix: [{data: swe, models: [idw, idw]}]", "twice"),
        ("matrix: [{data: swe, models: idv}]", "such as idw"),
        ("budgets: {}", "no matrix"),
    ],
)
def test_a_faulty_file_is_refused_before_any_run(capsys, text, message):
    Path("plan.yaml").write_text(text)
    assert message in refusal(capsys, "sweep", "plan.yaml")
    assert not Path("runs").exists()


def test_bold_follows_the_paired_bootstrap():
    """Errors that differ little but in every block are told apart; errors that differ at random are not."""
    first = fit("first", data(), tiny_model("smoother"))
    blocks, table = pd.read_csv(first / "blocks.csv"), scores(first)
    facts = json.loads((first / "run.json").read_text())
    wobble = 1 + 0.5 * (-1) ** blocks.index.to_numpy()
    wobble *= 1.01 * blocks["squared_error"].sum() / (wobble * blocks["squared_error"]).sum()
    for name, factor in (("steady", 1.01), ("wobbly", wobble)):
        shutil.copytree(first, name)
        blocks.assign(squared_error=blocks["squared_error"] * factor).to_csv(f"{name}/blocks.csv", index=False)
        table.assign(mean=table["mean"] * 1.01**0.5).to_csv(f"{name}/scores.csv", index=False)
        Path(name, "run.json").write_text(json.dumps(facts | {"model": name}))
    Path("steady/curve.csv").write_text("step,seconds,val_rmse,fold\n1,1,2.0,0\n2,2,1.9,0\n")
    for folder in ("first", "steady", "wobbly"):
        pd.read_csv(f"{folder}/controls.csv").query("model == 'smoother'").to_csv(f"{folder}/controls.csv", index=False)
    rows = compare(find_runs([Path()]))[0].records(["rmse"]).query("variable == 'all'").set_index("model")
    assert rows["best"][["smoother", "steady", "wobbly", "smoother (control)"]].tolist() == [True, False, True, True]
    assert rows.index[rows["improving"]].tolist() == ["steady"]


def test_the_wandb_sweep_file_scores_validation_with_settings_that_exist():
    file = yaml.safe_load((configs.shipped_experiments() / "sweeps/wandb_fieldformer.yaml").read_text())
    chosen = [f"--{key}={space.get('min') or space['values'][0]}" for key, space in file["parameters"].items()]
    small = ["--data.source.frames=60", "--data.source.duration=0.3", "--data.source.grid=8", "--trainer.max_steps=1"]
    run(*(word for word in file["command"][1:-1] if word not in ("--wandb", "online")), *chosen, *small, "--out", "run")
    assert json.loads(Path("run/run.json").read_text())["split"] == "validation"
    assert file["metric"]["name"] in pd.read_csv("run/logs/version_0/metrics.csv")
