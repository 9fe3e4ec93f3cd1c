"""Where ffbench keeps things, and how it writes them."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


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


def write_text(path: Path, text: str) -> None:
    """Write ``text`` whole or not at all."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
