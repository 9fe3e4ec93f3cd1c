"""Simulated fields on disk, shared safely between concurrent runs."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from torch import Tensor

from ffbench.core.errors import require
from ffbench.core.files import atomic, cache_folder

SCHEMES = 1
"""Part of every key: raise it when a simulator's numbers change."""


def cached_field(name: str, recipe: dict[str, Any], shape: tuple[int, ...], frames: Iterable[Tensor]) -> NDArray:
    """Map the field of ``recipe`` into memory, consuming ``frames`` only if no run has stored it yet."""

    def digest(value: Tensor) -> str:
        return hashlib.sha256(value.float().numpy().tobytes()).hexdigest()

    key = hashlib.sha256(json.dumps([SCHEMES, shape, recipe], sort_keys=True, default=digest).encode()).hexdigest()
    path = cache_folder() / f"{name}-{key[:16]}.npy"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists() or path.stat().st_size < 4 * np.prod(shape):
            for leftover in path.parent.glob(f".{path.stem}.*"):  # from a killed run
                leftover.unlink()
            with atomic(path) as scratch, scratch.open("wb") as file:
                np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
                for frame in frames:
                    values = frame.numpy().astype("<f4")
                    require(np.isfinite(values).all(), f"The {name} field is not finite; check its settings.")
                    file.write(values.tobytes())
    return np.load(path, mmap_mode="r")
