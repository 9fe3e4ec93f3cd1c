"""Where ffbench keeps things, and how it writes them."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import SoftFileLock, Timeout
from platformdirs import user_cache_path

from ffbench.core.errors import FFBenchError, require
from ffbench.core.stopping import request, stoppable

LOCK_SECONDS = 10
PROBE_BYTES = 2**16


class WriteError(FFBenchError, OSError):
    """The system refuses a file: the disk is full, say, or the folder is read-only."""


def data_folder() -> Path:
    """The folder of the downloaded datasets."""
    return Path(os.environ.get("FFBENCH_DATA") or user_cache_path("ffbench")).expanduser()


def cache_folder() -> Path:
    """The folder of the simulated fields, which is safe to delete."""
    return Path(os.environ.get("FFBENCH_CACHE") or user_cache_path("ffbench") / "simulations").expanduser()


def require_free(outputs: Sequence[Path], inputs: Sequence[Path], overwrite: bool) -> None:
    """Refuse outputs that cannot be written, or that would replace an input, or without ``overwrite`` any file."""
    for path in outputs:
        require(path.parent.is_dir(), f"There is no folder {path.parent}; create it, or choose another -o.")
        require(os.access(path.parent, os.W_OK), f"The folder {path.parent} is not writable; choose another -o.")
        _require_replaceable(path, inputs, overwrite)
        require_writable(path)


def require_writable(path: Path) -> None:
    """Try a small file beside ``path``, since permissions tell nothing of a full disk, a quota or too long a name."""
    with _explained(path), suppress(FileNotFoundError):
        path.lstat()
    with _scratch([path]) as (scratch,):
        scratch.write_bytes(b"\n")


@contextmanager
def writing(outputs: Sequence[Path], inputs: Sequence[Path], overwrite: bool) -> Iterator[list[Path]]:
    """Yield a scratch path for each of a command's outputs. If the block finishes, they all take their names.

    The outputs are checked again at that moment, under a lock. Of two commands with the same outputs the later one
    therefore fails, or with ``overwrite`` replaces every file.
    """
    require_free(outputs, inputs, overwrite)
    with _scratch(outputs) as scratches:
        yield scratches
        _flush(scratches)
        with stoppable(held=True), _locked(outputs[0].parent):
            for path in outputs:
                _require_replaceable(path, inputs, overwrite)
            for scratch, path in zip(scratches, outputs, strict=True):
                scratch.replace(path)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes ``path`` only if the block finishes."""
    with _scratch([path]) as (scratch,):
        yield scratch
        _flush([scratch])
        scratch.replace(path)


def write_text(path: Path, text: str) -> None:
    """Write ``text`` whole or not at all."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def _require_replaceable(path: Path, inputs: Sequence[Path], overwrite: bool) -> None:
    if not path.exists():
        return
    is_input = any(each.exists() and path.samefile(each) for each in inputs)
    require(not is_input, f"{path} is one of the inputs, which are never replaced; choose another -o.")
    require(not path.is_dir(), f"{path} is a folder; give -o the name of a file.")
    require(path.is_file(), f"{path} is a device or a pipe; give -o the name of a file.")
    require(overwrite, f"{path} exists; choose another -o, or pass --overwrite.")


@contextmanager
def _scratch(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Hidden paths beside ``paths``, with the same endings, that are gone after the block however it ends."""
    mark = uuid.uuid4().hex[:8]
    scratches = [
        path.with_name(f".{path.stem[:50]}.{mark}{index}{path.suffix[:20]}") for index, path in enumerate(paths)
    ]
    with stoppable():
        try:
            yield scratches
        except FFBenchError:
            raise
        except Exception:
            # torch, netCDF and Excel's writers each hide a full disk in an error of their own, so ask the system.
            for scratch, path in zip(scratches, paths, strict=True):
                with _explained(path), scratch.open("ab") as file:
                    file.write(bytes(PROBE_BYTES))
            raise
        finally:
            for scratch in scratches:
                with suppress(OSError):
                    scratch.unlink()


def _flush(scratches: Sequence[Path]) -> None:
    """Wait for the disk, since network file systems report a full one late. Work that was told to stop ends here."""
    for scratch in scratches:
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
    if not request.held:
        request.obey()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cure = "make room there, or choose another place"
        raise WriteError(f"{path} cannot be written ({error.strerror}); {cure}.") from error


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock is a file's existence, which holds across machines and leaves nothing behind."""
    lock = SoftFileLock(folder / ".ffbench.lock", timeout=LOCK_SECONDS)
    try:
        with lock:
            yield
    except Timeout as error:
        raise FFBenchError(f"Another command is writing in {folder}; if none is, delete {lock.lock_file}.") from error
