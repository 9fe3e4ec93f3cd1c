"""``ffbench sweep``: each run of a matrix as its own ``ffbench fit``, here or on Slurm."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import torch
import yaml
from filelock import FileLock, Timeout

from ffbench.core.errors import FFBenchError, require, require_at_least
from ffbench.core.files import atomic, require_writable, write_text
from ffbench.core.stopping import SIGNALS, Stopped, stoppable
from ffbench.core.threads import COUNTS
from ffbench.evaluation.record import SWEEP_FILE
from ffbench.runner import configs, tracking
from ffbench.runner.folder import empty, locked
from ffbench.runner.parser import Runner, split_arguments
from ffbench.workflows.sweep.plan import Job, plan
from ffbench.workflows.sweep.slurm import run_array

SMALL_FILES = ("config.yaml", "scores.csv", "controls.csv", "blocks.csv", "curve.csv", SWEEP_FILE, "run.json")
POLL_SECONDS = 0.1


@dataclass(eq=False)
class Task:
    """A job in its folder. It holds plain values, so that Slurm can call it on another machine."""

    job: Job
    budget: str
    out: Path
    wandb: str | None

    @property
    def folder(self) -> Path:
        return self.out / self.job.name

    def file(self, ending: str) -> Path:
        return self.out / ".sweep" / f"{self.job.name}{ending}"

    def state(self, keep: Path | None) -> str:
        record = self.job.record(self.budget)
        if keep and (keep / self.job.name / "run.json").exists():
            return "finished" if _holds(keep / self.job.name / SWEEP_FILE, record) else "other settings"
        if not self.folder.exists():
            return "to do"
        if not (_holds(self.file(".json"), record) or _holds(self.folder / SWEEP_FILE, record)):
            return "other settings" if self._has_results else "to do"
        if (self.folder / "run.json").exists():
            return "finished"
        return "stopped" if self._has_results else "to do"

    @property
    def _has_results(self) -> bool:
        """Whether the folder holds more than a start that this sweep made and that saved nothing."""
        names = {path.name for path in self.folder.glob("[!.]*")}
        return bool(names - {"config.yaml", "logs", "wandb"} if self.file(".json").exists() else names)

    def __call__(self) -> str | None:
        """A Slurm job: run to the end, and return why it failed, if it did."""
        if (self.folder / "run.json").exists():  # it was requeued just as it finished
            return None
        try:
            process = self.start({})
        except FFBenchError as error:
            return str(error)
        try:
            status = process.wait()
        finally:
            _stop([process])
        if (number := _signal_of(status)) in SIGNALS:
            raise Stopped(128 + number)  # submitit then records no result, and awaits the requeued job's
        return self.failure(status)

    def checkpoint(self) -> Any:
        """What submitit requeues when the time is up: the same call, which resumes."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)

    def start(self, environment: dict[str, str]) -> subprocess.Popen:
        """Start or resume the run, in a process of its own."""
        checkpoint = self.folder / "last.ckpt"
        arguments = ["--config", str(self.file(".yaml"))]
        if checkpoint.exists():
            arguments += ["--ckpt_path", str(checkpoint)]
        else:
            arguments += [*self.job.arguments, *self._steps(), "--out", str(self.folder)]
            if self.folder.exists():
                with locked(self.folder):  # a killed sweep's run may still be going
                    empty(self.folder)
            write_text(self.file(".json"), json.dumps(self.job.record(self.budget), indent=2))
            write_text(self.file(".yaml"), yaml.safe_dump(self.job.config))
        command = [sys.executable, "-m", "ffbench", "fit", *arguments, *(["--wandb", self.wandb] if self.wandb else [])]
        with self.file(".log").open("ab") as log:
            return subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment)

    def failure(self, status: int) -> str | None:
        if status == 0:
            return None
        if number := _signal_of(status):
            return f"stopped by signal {number}"
        lines = self.file(".log").read_text(encoding="utf-8", errors="replace").strip().splitlines()
        return "".join(lines[-1:]).removeprefix("ffbench: error: ") or f"exit status {status}"

    def _steps(self) -> list[str]:
        if self.job.passes is None:
            return []
        runner = Runner("fit", [self.job.config], split_arguments("fit", self.job.arguments)[2])
        runner.regime.select()
        batches = int(runner.regime.current.training_record.visible.sum()) // runner.new_model().budget.batch_size
        return [f"--model.budget.steps={max(round(self.job.passes * batches), 1)}"]

    def finish(self, keep: Path | None, with_controls: bool) -> None:
        """Mark the finished folder as the sweep's, and copy its small files."""
        if not (self.folder / "run.json").exists() or (keep and (keep / self.job.name / "run.json").exists()):
            return
        write_text(self.folder / SWEEP_FILE, json.dumps(self.job.record(self.budget), indent=2) + "\n")
        if keep:
            (keep / self.job.name).mkdir(parents=True, exist_ok=True)
            for name in ["control_blocks.csv"] * with_controls + list(SMALL_FILES):
                with atomic(keep / self.job.name / name) as scratch:
                    shutil.copyfile(self.folder / name, scratch)


def sweep(
    file: str | Path,
    budget: str | None = None,
    out: Path | None = None,
    only: Sequence[str] = (),
    listing: bool = False,
    jobs: int | None = None,
    slurm: Sequence[str] | None = None,
    keep: Path | None = None,
    wandb: str | None = None,
) -> Path:
    """Run what is not finished, and raise an error that lists the failures, if any. Returns the folder of the runs.

    The arguments are the command's options.
    """
    path = configs.locate(str(file))
    budget, planned = plan(path, budget)
    out = Path(out or Path("runs", path.stem, budget))
    chosen = [job for job in planned if not only or any(fnmatchcase(job.name, pattern) for pattern in only)]
    require(chosen, f"No run is named like {', '.join(only)}; --list shows their names.")
    tasks = {Task(job, budget, out.resolve(), wandb): "" for job in chosen}
    if listing:
        for task in tasks:
            print(f"{task.job.name:60}{task.state(keep)}")
        return out
    require_at_least(1, jobs=1 if jobs is None else jobs)
    tracking.require_account(wandb)
    # The controls' blocks are the same in every run on the same data, so only the first run's are kept.
    firsts = {(job.data, str(job.varied)): job for job in reversed(planned)}.values()

    for folder in filter(None, (out / ".sweep", keep)):
        folder.mkdir(parents=True, exist_ok=True)
        require_writable(folder / SWEEP_FILE)
    try:
        lock = FileLock(out / ".sweep/lock").acquire(blocking=False)
    except Timeout as error:
        raise FFBenchError(f"Another sweep is running in {out}; wait for it, or choose another --out.") from error
    with stoppable(), lock:
        tasks = {task: task.state(keep) for task in tasks}
        moved = "its folder holds a run with other settings; move that away, or choose another --out"
        failures = {task.job.name: moved for task, state in tasks.items() if state == "other settings"}
        waiting = [task for task, state in tasks.items() if state in ("to do", "stopped")]
        for task in (task for task, state in tasks.items() if state == "finished"):
            task.finish(keep, task.job in firsts)
        print(f"{len(tasks) - len(waiting) - len(failures)} of {len(tasks)} runs are finished; {len(waiting)} to run")
        results = (
            _locally(waiting, jobs) if slurm is None else run_array(waiting, slurm, out.resolve() / ".sweep/slurm")
        )
        with closing(results):
            for count, (task, failure) in enumerate(results, 1):
                print(f"[{count}/{len(waiting)}] {task.job.name} {'failed' if failure else 'finished'}", flush=True)
                if failure:
                    failures[task.job.name] = failure
                else:
                    task.finish(keep, task.job in firsts)
    for name, failure in failures.items():
        print(f"{name}: {failure}", file=sys.stderr)
    require(
        not failures,
        f"{len(failures)} of {len(tasks)} runs failed; see {out / '.sweep'}. The same command tries them again.",
    )
    print(f"The runs are in {out}. Compare them with: ffbench tables {out}")
    return out


def _locally(tasks: list[Task], jobs: int | None) -> Generator[tuple[Task, str | None]]:
    """Each task as it ends, with the reason if it failed. Closing the generator stops the rest."""
    free, waiting = _shares(jobs), tasks[::-1]
    running: dict[subprocess.Popen, tuple[Task, dict[str, str]]] = {}
    try:
        while waiting or running:
            if waiting and free:
                task = waiting.pop()
                try:
                    with stoppable(held=True):  # or a process could start and never be stopped
                        process = task.start(free[0])
                        running[process] = task, free.pop(0)
                except FFBenchError as error:
                    yield task, str(error)
                continue
            time.sleep(POLL_SECONDS)
            for process in [each for each in running if each.poll() is not None]:
                task, share = running.pop(process)
                free.append(share)
                yield task, task.failure(process.returncode)
    finally:
        _stop(list(running))


def _shares(jobs: int | None) -> list[dict[str, str]]:
    """The environment of each job: one GPU in turn, and its share of the processor's threads."""
    gpus = [str(index) for index in range(torch.cuda.device_count())]
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(gpus)).split(",") if gpus else []
    jobs = jobs or len(gpus) or 1
    threads = dict.fromkeys(COUNTS, str(max(torch.get_num_threads() // jobs, 1)))
    return [threads | ({"CUDA_VISIBLE_DEVICES": gpus[slot % len(gpus)]} if gpus else {}) for slot in range(jobs)]


def _stop(processes: list[subprocess.Popen]) -> None:
    """Ask the runs to stop, and wait until they have saved."""
    for process in processes:
        process.terminate()
    for process in processes:
        process.wait()


def _signal_of(status: int) -> int:
    """The signal that killed a process or that it obeyed, or 0."""
    return -status if status < 0 else max(status - 128, 0)


def _holds(path: Path, record: dict) -> bool:
    return path.exists() and json.loads(path.read_text(encoding="utf-8")) == json.loads(json.dumps(record))
