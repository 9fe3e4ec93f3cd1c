"""Claiming a run folder, so that no run ever writes into another's."""

import itertools
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import yaml
from filelock import FileLock, Timeout

from ffbench.core.errors import FFBenchError, require
from ffbench.core.files import require_writable, write_text
from ffbench.core.stopping import Stopped
from ffbench.runner.configs import Config

RUNS = Path("runs")
LOCK = ".lock"


def require_unused(folder: Path) -> None:
    require(
        not folder.exists() or (folder.is_dir() and not any(folder.iterdir())),
        f"{folder} exists and is not an empty folder. Choose another --out, or resume it with --ckpt_path.",
    )


def safe_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", name)


def write_config(folder: Path, settings: Config) -> None:
    write_text(folder / "config.yaml", yaml.safe_dump(settings, sort_keys=False))


@contextmanager
def claimed(out: Path | None, name: str, settings: Config) -> Iterator[Path]:
    """Take ``out``, or a new folder under runs/, and write config.yaml into it.

    If a signal or the disk ends the block before there is a checkpoint, the folder goes, so that the same command can
    be given again.
    """
    existed = out is not None and out.exists()
    if out is None:
        stem = safe_name(f"{name}_{datetime.now():%Y%m%d-%H%M%S}")
        names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        out = next(RUNS / name for name in names if _take(RUNS / name))
    else:
        require_unused(out)
        require(_take(out), f"Another run has just taken {out}; choose another --out.")
    try:
        with locked(out):
            write_config(out, settings)
            yield out
    except Stopped, KeyboardInterrupt, OSError:
        if not any((out / file).exists() for file in ("best.ckpt", "last.ckpt", "run.json")):
            empty(out)
            if not existed:
                with suppress(OSError):
                    out.rmdir()
        raise


@contextmanager
def reopened(folder: Path) -> Iterator[Path]:
    """The folder of a run that resumes, without the scratch files that a kill has left."""
    with locked(folder):
        for leftover in folder.glob(".*." + "[0-9a-f]" * 9 + ".*"):
            leftover.unlink()
        require_writable(folder / "last.ckpt")
        yield folder


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes out of a run's folder. The system frees the lock when its process dies."""
    try:
        lock = FileLock(folder / LOCK).acquire(blocking=False)
    except Timeout as error:
        raise FFBenchError(f"A run is still going in {folder}; wait for it, or stop it.") from error
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows deletes it on release instead
                (folder / LOCK).unlink()


def empty(folder: Path) -> None:
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        elif path.name != LOCK:
            path.unlink()


def _take(folder: Path) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        (folder / "config.yaml").touch(exist_ok=False)  # of several concurrent runs, one succeeds
    except FileExistsError:
        return False
    return True
