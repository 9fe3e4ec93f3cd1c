"""A sweep's runs as one Slurm job array, through submitit."""

import math
import re
import shutil
from collections.abc import Callable, Generator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import yaml

from ffbench.core.errors import FFBenchError, require

DEFAULTS = {"timeout_min": 24 * 60, "gpus_per_node": 1, "cpus_per_task": 4, "mem_gb": 16, "slurm_array_parallelism": 32}
RIVALS = {
    "gpus_per_node": {"slurm_gres", "slurm_gpus_per_task"},
    "cpus_per_task": {"slurm_cpus_per_gpu"},
    "mem_gb": {"slurm_mem_per_cpu", "slurm_mem_per_gpu"},
}
"""The settings that sbatch refuses beside a default, or that the default would override."""
NUMBERS = re.compile(r"timeout_min|mem_gb|nodes|num_gpus|(n?tasks|cpus|gpus)_per_\w+|array_parallelism|signal_delay_s")
SWITCHES = {"true": True, "false": False}


def submitit_settings(words: Sequence[str]) -> dict[str, Any]:
    """submitit's keyword arguments, from the defaults and the KEY=VALUE ``words`` of ``--slurm``."""
    require(all("=" in word for word in words), "--slurm takes settings such as slurm_partition=gpu timeout_min=600.")
    given = {key: _value(key, text) for key, _, text in (word.partition("=") for word in words)}
    defaults = {key: value for key, value in DEFAULTS.items() if not RIVALS.get(key, set()) & given.keys()}
    settings: dict[str, Any] = {"name": "ffbench"} | defaults | given
    if time := settings.pop("slurm_time", None):
        # Before it requeues a job, submitit computes with the limit, so it needs minutes. sbatch gets the text.
        settings["timeout_min"] = _minutes(time)
        settings["slurm_additional_parameters"] = {"time": time} | (settings.get("slurm_additional_parameters") or {})
    return settings


def _value(key: str, text: str) -> Any:
    """Text stays as it is typed unless the setting is of another type: YAML would make numbers of 10:00:00 and 0123."""
    name = key.removeprefix("slurm_")
    if text in ("", "null"):
        return None
    if NUMBERS.fullmatch(name):
        require(re.fullmatch(r"[0-9]+(\.[0-9]+)?", text), f"--slurm needs a number for {key}, not '{text}'.")
        return float(text) if "." in text else int(text)
    if name in ("exclusive", "stderr_to_stdout", "use_srun"):
        value = SWITCHES.get(text.lower(), text)
        return value or None if name == "exclusive" else value  # sbatch has no --exclusive=False
    if name in ("setup", "teardown", "srun_args"):
        return _collection(key, text, list) if text.startswith("[") else [text]
    if name == "additional_parameters":
        return {flag: value == "true" or value for flag, value in _collection(key, text, dict).items()}
    return text


def _collection(key: str, text: str, kind: type) -> Any:
    complaint = f"--slurm needs {key} in the form {'[one, two]' if kind is list else '{name: value}'}."
    try:
        parsed = yaml.load(text, yaml.BaseLoader)  # which reads every scalar as text
    except yaml.YAMLError as error:
        raise FFBenchError(complaint) from error
    require(isinstance(parsed, kind), complaint)
    return parsed


def _minutes(time: str) -> int:
    """From sbatch's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S."""
    match = re.fullmatch(r"(?:([0-9]+)-)?([0-9]+(?::[0-9]+){0,2})", time)
    if match is None:
        raise FFBenchError(f"slurm_time is '{time}'; give minutes, hours:minutes:seconds or days-hours.")
    days, parts = match[1], [int(part) for part in match[2].split(":")]
    units = (3600, 60, 1) if days or len(parts) == 3 else (60, 1)
    seconds = 86400 * int(days or 0) + sum(part * unit for part, unit in zip(parts, units, strict=False))
    return math.ceil(seconds / 60)


def run_array[T: Callable[[], str | None]](
    tasks: list[T], words: Sequence[str], folder: Path
) -> Generator[tuple[T, str | None]]:
    """Each task as it ends, with the reason if it failed. Closing the generator cancels the rest."""
    require(find_spec("submitit"), 'Slurm needs one more library: pip install "ffbench[slurm]".')
    require(shutil.which("sbatch") and shutil.which("srun"), "Slurm is not installed here; drop --slurm.")
    settings = submitit_settings(words)
    if not tasks:
        return
    import submitit

    executor = submitit.AutoExecutor(folder, cluster="slurm")
    try:
        executor.update_parameters(**settings)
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
