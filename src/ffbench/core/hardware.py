"""What is picked for the machine."""

import ctypes
import os
import platform
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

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


class Compiled:
    """A function with fused kernels, which runs as it is written from the moment that compiling it fails.

    With ``graphs`` it is replayed as a CUDA graph, whose every call overwrites the outputs and gradients of the last.
    That suits only a training loop that calls it once per optimiser step.
    """

    def __init__(self, function: Callable[..., Tensor], graphs: bool) -> None:
        self.function, self.graphs, self.failed = function, graphs, False
        self._fast: Callable[..., Tensor] | None = None

    def __call__(self, *arguments: Any) -> Tensor:
        if not self.failed:
            try:
                return self._compiled(*arguments)
            except torch.OutOfMemoryError:
                raise
            except Exception as error:  # the compiler, Triton and the C toolchain share no class of error
                self.failed = True
                cause = " ".join(str(error).split())[:200]
                warnings.warn(f"Compiling failed, so training goes on without it: {cause}", stacklevel=2)
        return self.function(*arguments)

    def _compiled(self, *arguments: Any) -> Tensor:
        from torch._functorch import config

        if self._fast is None:
            self._fast = torch.compile(self.function, mode="reduce-overhead" if self.graphs else None, dynamic=False)
        if self.graphs:
            torch.compiler.cudagraph_mark_step_begin()
        with config.patch(force_non_lazy_backward_lowering=True):  # or a failure would first show in backward()
            return self._fast(*arguments).clone()


compiled = cache(Compiled)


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
