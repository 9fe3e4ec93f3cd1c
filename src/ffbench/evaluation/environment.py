"""What a run records about where it ran."""

import os
import platform
import re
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
            "processor": _processor(),
            "cores": os.cpu_count(),
            "threads": torch.get_num_threads(),
            "processes": processes,
        },
    }


def _processor() -> str:
    """Its model, which Python's own call does not give on Linux."""
    path = Path("/proc/cpuinfo")
    found = re.search(r"^model name\s*: (.+)", path.read_text(encoding="utf-8"), re.M) if path.exists() else None
    return found[1] if found else platform.processor()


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
