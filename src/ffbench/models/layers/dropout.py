"""Dropout without a random draw per element, which on a CPU costs more than the layers' matrix products."""

import torch
from torch import Tensor, nn

PERIOD = 2**19 - 1
"""A prime, so that the pattern lines up with no axis of a tensor."""
_TAPES: dict[tuple[float, torch.dtype], Tensor] = {}


def dropout(values: Tensor, rate: float) -> Tensor:
    """On a CPU, the mask is read from a random place on a fixed, endless tape of independent draws."""
    if not 0 < rate < 1 or not values.is_cpu or torch.compiler.is_compiling():
        return nn.functional.dropout(values, rate)
    key, count = (rate, values.dtype), values.numel()
    if len(_TAPES.get(key, ())) < count + PERIOD:
        kept = torch.rand(PERIOD, generator=torch.Generator().manual_seed(0)) >= rate
        with torch.inference_mode(False):
            _TAPES[key] = (kept / kept.double().mean()).to(values.dtype).repeat(count // PERIOD + 2)
    start = int(torch.randint(PERIOD, ()))
    return values * _TAPES[key][start : start + count].view(values.shape)
