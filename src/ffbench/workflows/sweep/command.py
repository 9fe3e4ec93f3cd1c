"""``ffbench sweep``: each run of a matrix as its own ``ffbench fit``, here or on Slurm."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue

import torch
import yaml
from filelock import FileLock, Timeout

from ffbench.core.errors import FFBenchError, require, require_at_least
from ffbench.core.files import write_text
from ffbench.evaluation.record import SWEEP_FILE
from ffbench.runner import configs, tracking
from ffbench.runner.parser import Runner
from ffbench.workflows.sweep.plan import Job, plan

SMALL_FILES = ("config.yaml", "scores.csv", "controls.csv", "blocks.csv", "curve.csv", SWEEP_FILE, "run.json")
SLURM = {"timeout_min": 24 * 60, "gpus_per_node": 1, "cpus_per_task": 4, "mem_gb": 16, "slurm_array_parallelism": 32}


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

    def __call__(self, environment: dict[str, str] | None = None) -> str | None:
        """Start or resume the run, and return why it failed, if it did."""
        checkpoint = self.folder / "last.ckpt"
        arguments = ["--config", str(self.file(".yaml"))]
        if checkpoint.exists():
            arguments += ["--ckpt_path", str(checkpoint)]
        else:
            try:
                arguments += [*self.job.arguments, *self._steps(), "--out", str(self.folder)]
            except FFBenchError as error:
                return str(error)
            shutil.rmtree(self.folder, ignore_errors=True)
            write_text(self.file(".json"), json.dumps(self.job.record(self.budget), indent=2))
            write_text(self.file(".yaml"), yaml.safe_dump(self.job.config))
        command = [sys.executable, "-m", "ffbench", "fit", *arguments, *(["--wandb", self.wandb] if self.wandb else [])]
        with self.file(".log").open("wb") as log:
            status = subprocess.call(command, stdout=log, stderr=log, env=os.environ | (environment or {}))
        if status == 0:
            return None
        lines = self.file(".log").read_text(encoding="utf-8", errors="replace").strip().splitlines()
        return f"killed by signal {-status}" if status < 0 else "".join(lines[-1:]).removeprefix("ffbench: error: ")

    def _steps(self) -> list[str]:
        if self.job.passes is None:
            return []
        runner = Runner("fit", [self.job.config], self.job.arguments)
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
                shutil.copyfile(self.folder / name, keep / self.job.name / name)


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

    (out / ".sweep").mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".sweep/lock").acquire(blocking=False)
    except Timeout as error:
        raise FFBenchError(f"Another sweep is running in {out}; wait for it, or choose another --out.") from error
    with lock:
        tasks = {task: task.state(keep) for task in tasks}
        moved = "its folder holds a run with other settings; move that away, or choose another --out"
        failures = {task.job.name: moved for task, state in tasks.items() if state == "other settings"}
        waiting = [task for task, state in tasks.items() if state in ("to do", "stopped")]
        for task in (task for task, state in tasks.items() if state == "finished"):
            task.finish(keep, task.job in firsts)
        print(f"{len(tasks) - len(waiting) - len(failures)} of {len(tasks)} runs are finished; {len(waiting)} to run")
        results = _locally(waiting, jobs) if slurm is None else _on_slurm(waiting, slurm)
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
    return out


def _locally(tasks: list[Task], jobs: int | None) -> Iterator[tuple[Task, str | None]]:
    """Each job gets one GPU in turn, and its share of the processor's threads."""
    gpus = [str(index) for index in range(torch.cuda.device_count())]
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(gpus)).split(",") if gpus else []
    jobs, free = jobs or len(gpus) or 1, SimpleQueue[dict[str, str]]()
    for slot in range(jobs):
        threads = {"OMP_NUM_THREADS": str(max(torch.get_num_threads() // jobs, 1))}
        free.put(threads | ({"CUDA_VISIBLE_DEVICES": gpus[slot % len(gpus)]} if gpus else {}))

    def run(task: Task) -> tuple[Task, str | None]:
        environment = free.get()
        try:
            return task, task(environment)
        finally:
            free.put(environment)

    pool = ThreadPoolExecutor(jobs)
    try:
        yield from (future.result() for future in as_completed([pool.submit(run, task) for task in tasks]))
    finally:
        pool.shutdown(cancel_futures=True)


def _on_slurm(tasks: list[Task], settings: Sequence[str]) -> Iterator[tuple[Task, str | None]]:
    require(find_spec("submitit"), 'Slurm needs one more library: pip install "ffbench[slurm]".')
    require(shutil.which("sbatch") and shutil.which("srun"), "Slurm is not installed here; drop --slurm.")
    require(
        all("=" in each for each in settings), "--slurm takes settings such as slurm_partition=gpu timeout_min=600."
    )
    import submitit

    if not tasks:
        return
    given = {key: yaml.safe_load(value) for key, _, value in (each.partition("=") for each in settings)}
    executor = submitit.AutoExecutor(tasks[0].out / ".sweep/slurm", cluster="slurm")
    try:
        executor.update_parameters(name="ffbench", **SLURM | given)
        submitted = dict(zip(executor.submit_array(tasks), tasks, strict=True))
    except (NameError, ValueError, AssertionError, submitit.core.utils.FailedJobError) as error:
        raise FFBenchError(f"Slurm refused the runs: {' '.join(str(error).split())[:300]}") from error
    try:
        for job in submitit.helpers.as_completed(list(submitted), poll_frequency=2):
            task = submitted.pop(job)
            failure = job.exception()
            yield task, str(failure).strip().splitlines()[0] if failure else job.result()
    finally:
        for job in submitted:  # a later sweep would otherwise start them a second time
            job.cancel(check=False)


def _holds(path: Path, record: dict) -> bool:
    return path.exists() and json.loads(path.read_text(encoding="utf-8")) == json.loads(json.dumps(record))
