"""What a run records about where it ran."""

import os
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

import ffbench


def environment(device: torch.device, processes: int) -> dict[str, Any]:
    """The software and hardware of this run."""
    libraries = {name: version(name) for name in ("torch", "lightning", "torchmetrics", "numpy", "xarray")}
    return {
        "versions": {"ffbench": ffbench.__version__, "python": platform.python_version(), **libraries},
        "git_commit": _commit(),
        "hardware": {
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
            "machine": f"{platform.system()} {platform.machine()} {torch.backends.cpu.get_cpu_capability()}",
            "cores": os.cpu_count(),
            "threads": torch.get_num_threads(),
            "processes": processes,
        },
    }


def _commit() -> str | None:
    """The commit of ffbench's own checkout, if it runs from one."""
    checkout = Path(ffbench.__file__).parents[2]
    if not (checkout / ".git").exists():
        return None
    command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except OSError, subprocess.CalledProcessError:
        return None
