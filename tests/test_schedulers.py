"""Real signals, Slurm's variables and submitit's own classes."""

import json
import os
import pickle
import signal
import subprocess
import time
from pathlib import Path

import pandas as pd
import pytest
import submitit
import torch
from helpers import assert_same_weights, command, data, fit, refusal, run, scores, tiny_model, write_config
from lightning.pytorch import Callback
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment
from submitit.core import job_environment, utils

from ffbench.cli import main
from ffbench.core.errors import FFBenchError
from ffbench.core.stopping import Stopped
from ffbench.models.trainers import QUIET, make_trainer
from ffbench.runner.folder import locked
from ffbench.workflows.sweep.command import Task
from ffbench.workflows.sweep.plan import plan
from ffbench.workflows.sweep.slurm import submitit_settings

MODEL = tiny_model("fieldformer", dropout=0.1, budget={"steps": 11, "batch_size": 8, "rounds": 3})
LONG = tiny_model("fieldformer", budget={"steps": 80, "batch_size": 8, "rounds": 4})
ALLOCATION = {"JOB_ID": 77, "JOB_NAME": "job", "NTASKS": 4, "NNODES": 1, "PROCID": 3, "LOCALID": 3, "NODEID": 0}


class Signal(Callback):
    """Sends this process a signal within the given training batch, counted over all folds."""

    def __init__(self, batch: int, name: str = "SIGTERM"):
        self.left, self.number = batch, getattr(signal, name)

    def on_before_backward(self, *_):
        Signal.seen += 1
        if Signal.seen == self.left:
            os.kill(os.getpid(), self.number)


def signalled(arguments, batch, name="SIGTERM"):
    Signal.seen = 0
    callback = {"class_path": "test_schedulers.Signal", "init_args": {"batch": batch, "name": name}}
    return main(["fit", *map(str, arguments), f"--trainer.callbacks={json.dumps([callback])}"])


def saved_step(folder):
    return torch.load(f"{folder}/last.ckpt", weights_only=True)["global_step"]


def in_slurm(monkeypatch, **variables):
    for name, value in (ALLOCATION | variables).items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))


@pytest.mark.parametrize(
    ("accumulation", "batches", "steps"),
    [(1, [1, 3, 2, 3], [1, 4, 6, 9]), (2, [3, 15], [2, 10])],  # rounds end at steps 4, 8 and 11
)
def test_a_fit_saves_at_sigterm_and_resumes_to_the_same_result(accumulation, batches, steps):
    option = f"--trainer.accumulate_grad_batches={accumulation}"
    whole = fit("whole", data(), MODEL, option)
    arguments = ["--config", "whole.yaml", "--out", "run", option]
    for batch, step in zip(batches, steps, strict=True):
        assert signalled(arguments, batch) == 143
        assert saved_step("run") == step
        assert not Path("run/run.json").exists()
        arguments = ["--ckpt_path", "run/last.ckpt"]
    run("fit", *arguments)
    assert_same_weights(whole / "last.ckpt", "run/last.ckpt")
    assert pd.read_csv("run/curve.csv")["step"].tolist() == [4, 8, 11]
    pd.testing.assert_frame_equal(scores("run"), scores(whole))
    assert not list(Path("run").glob(".*"))


def test_ctrl_c_saves_too_and_a_run_resumes_only_once_at_a_time(capsys):
    assert signalled(["--config", write_config("tiny", data(), MODEL), "--out", "run"], 2, "SIGINT") == 130
    assert "Stopped at step 2. Resume with: ffbench fit --ckpt_path run/last.ckpt" in capsys.readouterr().err
    with locked(Path("run")):
        assert "still going" in refusal(capsys, "fit", "--ckpt_path", "run/last.ckpt")


def test_a_fit_that_is_stopped_before_its_first_step_leaves_no_folder(monkeypatch):
    monkeypatch.setattr("ffbench.models.Model.prepare", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert main(["fit", "--config", str(write_config("tiny", data(), MODEL)), "--out", "run"]) == 143
    assert not Path("run").exists()


def test_impute_leaves_nothing_when_it_is_stopped_in_training(monkeypatch):
    readings = Path(__file__).parents[1] / "examples/readings.csv"
    pd.read_csv(readings).groupby("station").head(200).to_csv("readings.csv", index=False)
    monkeypatch.setattr("ffbench.models.Hybrid.training_step", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert main(["impute", "readings.csv", "-o", "filled.csv", "--model", "hybrid"]) == 143
    assert os.listdir() == ["readings.csv"]


@pytest.mark.parametrize("variables", [{}, {"NTASKS_PER_NODE": 4, "STEP_NUM_TASKS": 4}])
def test_a_plain_fit_ignores_the_allocation_around_it(monkeypatch, variables):
    in_slurm(monkeypatch, **variables)
    monkeypatch.setattr("lightning.pytorch.utilities.rank_zero_only.rank", 3)  # as on import
    Path("hpc_ckpt_1.ckpt").write_text("another project's")
    folder = fit("run", data(), tiny_model("fieldformer"))
    assert json.loads((folder / "run.json").read_text())["hardware"]["processes"] == 1
    assert "val_rmse" in pd.read_csv(folder / "logs/version_0/metrics.csv")


def test_several_devices_wait_only_for_tasks_that_srun_has_started(monkeypatch):
    def cluster(**hardware):
        return make_trainer(QUIET | {"accelerator": "cpu"} | hardware).strategy.cluster_environment

    monkeypatch.setattr("lightning.pytorch.utilities.rank_zero_only.rank", 0)
    monkeypatch.delenv("MASTER_ADDR", raising=False)
    in_slurm(monkeypatch, NTASKS=2, NTASKS_PER_NODE=2, PROCID=0, LOCALID=0)
    assert type(cluster(devices=2)) is LightningEnvironment
    with pytest.raises(FFBenchError, match="start the command with srun"):
        cluster(devices=1, num_nodes=2)
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    assert type(cluster(devices=2)) is SLURMEnvironment
    with pytest.raises(FFBenchError, match="2 tasks for 4 devices"):
        cluster(devices=2, num_nodes=2)


@pytest.mark.parametrize(
    ("words", "lines", "minutes"),
    [
        ("slurm_time=10:00:00", "--time=10:00:00", 600),
        ("slurm_time=2-12", "--time=2-12", 3600),
        ("slurm_time=30:01", "--time=30:01", 31),
        ("timeout_min=090 mem_gb=0.5", "--time=90 --mem=512MB", 90),
        ("slurm_account=0123 slurm_partition=no slurm_qos=1_000", "--account=0123 --partition=no --qos=1_000", 1440),
        ("slurm_constraint=[a|b] slurm_exclusive=true", "--constraint='[a|b]' --exclusive", 1440),
        ("slurm_additional_parameters={begin:\t16:00,\trequeue:\ttrue}", "--begin=16:00 --requeue", 1440),
    ],
)
def test_slurm_settings_reach_sbatch_as_they_are_meant(monkeypatch, words, lines, minutes):
    executor = slurm_executor(monkeypatch, [word.replace("\t", " ") for word in words.split(" ")])
    assert {f"#SBATCH {line}" for line in lines.split()} < set(executor._make_submission_file_text("", "").split("\n"))
    assert executor.parameters["time"] == minutes


def slurm_executor(monkeypatch, words):
    monkeypatch.setattr(submitit.SlurmExecutor, "affinity", classmethod(lambda cls: 2))
    executor = submitit.AutoExecutor("slurm", cluster="slurm")
    executor.update_parameters(**submitit_settings(words))
    return executor._executor


def test_a_default_gives_way_to_a_setting_that_excludes_it(monkeypatch):
    words = ["slurm_mem_per_cpu=2G", "slurm_gres=gpu:a100:1", "slurm_setup=module load cuda"]
    script = slurm_executor(monkeypatch, words)._make_submission_file_text("", "")
    assert "--mem=" not in script
    assert "--gpus-per-node" not in script
    assert "\nmodule load cuda\n" in script
    for word in ("slurm_time=soon", "timeout_min=10:00:00", "slurm_additional_parameters=[", "partition"):
        with pytest.raises(FFBenchError, match="slurm"):
            submitit_settings([word])


def long_sweep():
    Path("heat.yaml").write_text(json.dumps(data()))
    Path("long.yaml").write_text(json.dumps(LONG))
    Path("plan.yaml").write_text(json.dumps({"matrix": [{"data": "heat.yaml", "models": "long.yaml"}]}))
    return Path("out/heat_long_seed123").resolve()


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None
        time.sleep(0.01)


def stop(arguments, once):
    with subprocess.Popen(command(*arguments)) as process:
        wait_for(once, process)
        process.terminate()
    return process.returncode


@pytest.mark.slow
def test_a_sweep_passes_sigterm_on_and_its_run_resumes_inside_an_allocation(monkeypatch):
    folder = long_sweep()
    in_slurm(monkeypatch)
    assert stop(["sweep", "plan.yaml", "--out", "out"], folder / "last.ckpt") == 143
    assert f"Stopped at step {saved_step(folder)}." in Path(f"out/.sweep/{folder.name}.log").read_text()
    assert not list(folder.glob(".*"))
    run("sweep", "plan.yaml", "--out", "out")
    assert_same_weights(folder / "last.ckpt", fit("whole", data(), LONG) / "last.ckpt")


@pytest.mark.slow
def test_two_processes_stop_at_the_same_step_when_one_has_the_signal(monkeypatch):
    in_slurm(monkeypatch, NTASKS=1, PROCID=0, LOCALID=0)
    arguments = ["fit", "--config", write_config("long", data(), LONG), "--out", "run", "--trainer.devices", 2]
    # Lightning kills the first process if it happens to see the second one end first.
    assert stop(arguments, Path("run/last.ckpt")) in (143, -signal.SIGKILL)
    assert 20 <= saved_step("run") < 80


@pytest.mark.slow
def test_a_job_whose_time_is_up_is_requeued_and_resumes(monkeypatch):
    folder, requeued, wait = long_sweep(), [], subprocess.Popen.wait
    Path("out/.sweep").mkdir(parents=True)
    delayed = utils.DelayedSubmission(Task(plan(Path("plan.yaml"), None)[1][0], "default", folder.parent, None))
    delayed.set_timeout(submitit_settings(["slurm_time=00:05:00"])["timeout_min"], 3)
    in_slurm(monkeypatch, PROCID=0)
    monkeypatch.setenv("SUBMITIT_EXECUTOR", "slurm")
    environment, paths = submitit.JobEnvironment(), utils.JobPaths(Path.cwd(), "77")
    monkeypatch.setattr(type(environment), "_requeue", lambda self, countdown: requeued.append(countdown))
    handler = job_environment.SignalHandler(environment, paths, delayed)

    def time_is_up(process):
        patch.undo()
        wait_for(folder / "last.ckpt", process)
        handler.checkpoint_and_try_requeue(signal.SIGUSR2)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(subprocess.Popen, "wait", time_is_up)
        delayed.result()
    assert (requeued, subprocess.Popen.wait) == ([2], wait)
    stopped_at = saved_step(folder)
    assert utils.DelayedSubmission.load(paths.submitted_pickle).result() is None
    assert stopped_at < pd.read_csv(folder / "logs/version_1/metrics.csv")["step"].min() + 1 <= saved_step(folder)
    assert pickle.loads(pickle.dumps(delayed.function))() is None  # a finished run is not started again


def test_a_preempted_job_reports_no_result(monkeypatch):
    folder = long_sweep()
    monkeypatch.setattr(Task, "start", lambda *_: subprocess.Popen("exit 143", shell=True))
    with pytest.raises(Stopped):
        Task(plan(Path("plan.yaml"), None)[1][0], "default", folder.parent, None)()
