"""Dropout without a random draw per element, which on a CPU costs more than the layers' matrix products."""

import torch
from torch import Tensor, nn

PERIOD = 2**19 - 1
"""A prime, so that the pattern lines up with no axis of a tensor."""
_TAPES: dict[tuple[float, torch.dtype], Tensor] = {}


def dropout(values: Tensor, rate: float) -> Tensor:
    """On a CPU, the mask is read from a random place on a fixed, endless tape of independent draws."""
    return values * _mask(values, rate) if _has_tape(values, rate) else nn.functional.dropout(values, rate)


def add_dropped(residual: Tensor, values: Tensor, rate: float) -> Tensor:
    """``residual + dropout(values, rate)``, in one pass."""
    if _has_tape(values, rate):
        return residual.addcmul(values, _mask(values, rate))
    return residual + nn.functional.dropout(values, rate)


def _has_tape(values: Tensor, rate: float) -> bool:
    return 0 < rate < 1 and values.is_cpu and not torch.compiler.is_compiling()


def _mask(values: Tensor, rate: float) -> Tensor:
    key, count = (rate, values.dtype), values.numel()
    if len(_TAPES.get(key, ())) < count + PERIOD:
        kept = torch.rand(PERIOD, generator=torch.Generator().manual_seed(0)) >= rate
        with torch.inference_mode(False):
            _TAPES[key] = (kept / kept.double().mean()).to(values.dtype).repeat(count // PERIOD + 2)
    start = int(torch.randint(PERIOD, ()))
    return _TAPES[key][start : start + count].view(values.shape)
