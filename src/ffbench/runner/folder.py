"""Claiming a run folder, so that no run ever writes into another's."""

import itertools
import re
from datetime import datetime
from pathlib import Path

import yaml

from ffbench.core.errors import require
from ffbench.core.files import write_text
from ffbench.runner.configs import Config

RUNS = Path("runs")


def require_unused(folder: Path) -> None:
    require(
        not folder.exists() or (folder.is_dir() and not any(folder.iterdir())),
        f"{folder} exists and is not an empty folder. Choose another --out, or resume it with --ckpt_path.",
    )


def claim(out: Path | None, name: str, settings: Config) -> Path:
    """Take ``out``, or a new folder under runs/, and write config.yaml into it."""
    if out is None:
        stem = re.sub(r"[^\w-]+", "_", f"{name}_{datetime.now():%Y%m%d-%H%M%S}")
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        out = next(RUNS / name for name in names if _take(RUNS / name))
    else:
        require_unused(out)
        require(_take(out), f"Another run has just taken {out}; choose another --out.")
    write_text(out / "config.yaml", yaml.safe_dump(settings, sort_keys=False))
    return out


def _take(folder: Path) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        (folder / "config.yaml").touch(exist_ok=False)  # of several concurrent runs, one succeeds
    except FileExistsError:
        return False
    return True
