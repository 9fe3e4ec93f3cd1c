"""What only real processes show: kills, DDP and installs."""

import json
import os
import shutil
import site
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr
from helpers import (
    MODELS,
    command,
    data,
    fit,
    run,
    run_process,
    scores,
    simulation,
    tiny_model,
    write_config,
)

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
WAVES = data("FullField", simulation("ShallowWater"), field_points=500)


def test_a_killed_run_resumes_from_another_folder():
    model = tiny_model("fieldformer", budget={"steps": 80, "batch_size": 8, "rounds": 4})
    with subprocess.Popen(command("fit", "--config", write_config("long", WAVES, model), "--out", "killed")) as process:
        while not Path("killed/last.ckpt").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert not Path("killed/run.json").exists()
    Path("elsewhere").mkdir()
    script = "import sys, ffbench.cli as c; assert c.main(sys.argv[1:]) == 0; assert 'wandb' not in sys.modules"
    subprocess.run(
        [sys.executable, "-c", script, "fit", "--ckpt_path=../killed/last.ckpt"], cwd="elsewhere", check=True
    )
    pd.testing.assert_frame_equal(scores("killed"), scores(fit("whole", WAVES, model)))


def test_two_processes_train_and_score_as_one_does():
    # One process gets 8,192 field points and the other 9, and one has no share of the validation readings.
    dataset = data("FullField", simulation("ShallowWater", frames=61, sensors=7), field_points=8201)
    run_process("fit", "--config", write_config("ddp", dataset, tiny_model("fieldformer_pinn")), "--trainer.devices", 2)
    (folder,) = Path("runs").iterdir()
    assert json.loads((folder / "run.json").read_text())["hardware"]["processes"] == 2

    run("test", "--ckpt_path", folder / "best.ckpt", "--out", "one")
    run_process("test", "--ckpt_path", folder / "best.ckpt", "--trainer.devices", 2, "--out", "two")
    assert set(scores("one")["n"]) == {44, 8201, 3 * 8201}
    for name in ("scores.csv", "controls.csv"):
        assert Path("one", name).read_text() == Path("two", name).read_text() == (folder / name).read_text()
    for name in ("predictions.nc", "field.nc"):
        xr.testing.assert_equal(xr.load_dataset(f"one/{name}"), xr.load_dataset(f"two/{name}"))


def test_a_control_runs_k_fold_on_two_processes():
    one = fit("one", data("Holdout", folds=3), tiny_model("kriging"))
    run_process("fit", "--config", "one.yaml", "--trainer.devices", 2, "--out", "two")
    pd.testing.assert_frame_equal(scores("two"), scores(one))


def test_every_model_runs_on_two_nodes():
    """Two launches on loopback, as a scheduler makes them. Each fits every model in turn."""
    for name in MODELS:
        write_config(name, WAVES, tiny_model(name, steps=2))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    script = (
        "import sys; from ffbench.cli import main\n"
        "for name in sys.argv[1:]:\n"
        "    assert main(['fit', '-c', f'{name}.yaml', '--out', name, '--trainer.num_nodes=2']) == 0"
    )
    cluster = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "WORLD_SIZE": "2", "LOCAL_RANK": "0"}
    nodes = [
        subprocess.Popen([sys.executable, "-c", script, *MODELS], env=cluster | {"NODE_RANK": rank}) for rank in "01"
    ]
    try:
        assert [node.wait(400) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.kill()
    for name in MODELS:
        assert json.loads(Path(name, "run.json").read_text())["hardware"]["processes"] == 2
        assert set(scores(name)["n"]) == set(scores("linear")["n"])
        assert scores(name)["mean"].notna().all()


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_an_install_outside_the_checkout_has_the_experiments(kind, tmp_path):
    copy, target = tmp_path / "copy", tmp_path / "site"
    for name in ("src", "experiments"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info", "results"))
    for name in ("setup.py", "setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    if kind == "git":
        author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for words in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "copy"]):
            subprocess.run(["git", *words], cwd=copy, check=True)
        source = f"git+{copy.as_uri()}"
    else:  # through the source archive, as a release is built
        subprocess.run([sys.executable, "-m", "build", "-nq", copy], check=True, capture_output=True)
        (source,) = (copy / "dist").glob("*.whl")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", target, source], check=True)
    copied = shutil.move(copy / "experiments", tmp_path / "copied")
    shutil.rmtree(copy)

    def files(folder, ending):
        return {path.relative_to(folder) for path in folder.rglob(f"*.{ending}")}

    for ending in ("py", "html", "js", "csv", "toml"):
        assert files(target / "ffbench", ending) == files(ROOT / "src/ffbench", ending)
    assert files(target / "ffbench/experiments", "yaml") == files(copied, "yaml")
    # -S keeps the editable install out of the way.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(target), *site.getsitepackages()])}
    small = ["--data.source.frames=60", "--data.source.duration=0.3", "--data.source.grid=8", "--trainer.max_steps=1"]
    arguments = ["fit", "--config", "experiments/swe_fieldformer.yaml", *small, "--out", "run"]
    subprocess.run([sys.executable, "-S", target / "bin/ffbench", *arguments], env=environment, check=True)
    assert set(scores("run")["model"]) == {"fieldformer"}
    if kind == "wheel":
        arguments = [
            "impute",
            ROOT / "examples/readings.csv",
            "--sensors",
            ROOT / "examples/stations.csv",
            "-o",
            "f.csv",
        ]
        subprocess.run([sys.executable, "-S", target / "bin/ffbench", *arguments], env=environment, check=True)
        assert pd.read_csv("f.csv")[["pm25", "temperature"]].notna().all(axis=None)


def test_help_needs_no_heavy_import():
    script = "import sys, ffbench.cli as c; c._parser().format_help(); assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
