"""When networks compute in bfloat16."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor, nn

from ffbench.core.hardware import has_bfloat16

_FULL_PRECISION = ContextVar("full_precision", default=False)


@contextmanager
def full_precision() -> Iterator[None]:
    """Turn :func:`fast_precision` off, for derivatives that bfloat16 is too coarse for."""
    token = _FULL_PRECISION.set(True)
    try:
        yield
    finally:
        _FULL_PRECISION.reset(token)


def needs_full_precision() -> bool:
    return _FULL_PRECISION.get()


def fast_precision(module: nn.Module, like: Tensor, predicting_too: bool = False) -> torch.autocast:
    """bfloat16 products, on hardware that has them natively, while ``module`` trains."""
    wanted = (module.training or predicting_too) and like.dtype == torch.float32 and not _FULL_PRECISION.get()
    return torch.autocast(like.device.type, torch.bfloat16, wanted and has_bfloat16(like.device.type))
