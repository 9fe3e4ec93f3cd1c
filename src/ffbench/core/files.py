"""Where ffbench keeps things, and how it writes them."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from ffbench.core.errors import require


def data_folder() -> Path:
    """The folder of the downloaded datasets."""
    return Path(os.environ.get("FFBENCH_DATA") or user_cache_path("ffbench")).expanduser()


def cache_folder() -> Path:
    """The folder of the simulated fields, which is safe to delete."""
    return Path(os.environ.get("FFBENCH_CACHE") or user_cache_path("ffbench") / "simulations").expanduser()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes ``path`` only if the block finishes."""
    scratch = path.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def require_free(outputs: Sequence[Path], inputs: Sequence[Path], overwrite: bool) -> None:
    """Refuse outputs that would replace an input, or without ``overwrite`` any file."""
    for path in outputs:
        require(path.parent.is_dir(), f"There is no folder {path.parent}; create it, or choose another -o.")
        require(os.access(path.parent, os.W_OK), f"The folder {path.parent} is not writable; choose another -o.")
        if path.exists():
            is_input = any(each.exists() and path.samefile(each) for each in inputs)
            require(not is_input, f"{path} is one of the inputs, which are never replaced; choose another -o.")
            require(not path.is_dir(), f"{path} is a folder; give -o the name of a file.")
            require(overwrite, f"{path} exists; choose another -o, or pass --overwrite.")


def write_text(path: Path, text: str) -> None:
    """Write ``text`` whole or not at all."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
