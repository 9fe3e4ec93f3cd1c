"""What is picked for the machine."""

import ctypes
import os
import platform
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from shutil import which

import torch
from torch import Tensor

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


@cache
def has_bfloat16(device: str) -> bool:
    """Whether products in bfloat16 are native there. FFBENCH_PRECISION=float32 says no."""
    if os.environ.get("FFBENCH_PRECISION") == "float32":
        return False
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


@cache
def compiled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """``function`` with fused kernels and CUDA graphs, where Triton and the C compiler that it needs are installed."""
    if find_spec("triton") is None or not (os.environ.get("CC") or which("gcc") or which("clang")):
        return function
    return torch.compile(function, mode="reduce-overhead", dynamic=False)


@cache
def constant(values: tuple, dtype: torch.dtype, device: torch.device) -> Tensor:
    """A tensor that is copied to the device once, since each copy makes the host wait. Treat it as read-only."""
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=dtype, device=device)


@cache
def keep_freed_memory() -> None:
    """Stop glibc from returning a step's tensors to the system, which then has to map and zero them for the next."""
    if platform.libc_ver()[0] == "glibc" and "MALLOC_TRIM_THRESHOLD_" not in os.environ:
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 * 2**20)  # the most that it takes
        libc.mallopt(M_TRIM_THRESHOLD, 512 * 2**20)
