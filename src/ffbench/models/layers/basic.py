"""Perceptrons, and the handling of missing values."""

import itertools

import torch
from torch import Tensor, nn

from ffbench.models.layers.products import Linear


def mlp(*sizes: int) -> nn.Sequential:
    """Linear layers of these sizes, with GELU between them."""
    layers = [layer for a, b in itertools.pairwise(sizes) for layer in (Linear(a, b), nn.GELU())]
    return nn.Sequential(*layers[:-1])


def with_flags(values: Tensor) -> Tensor:
    """(..., 2C): the values with zero where missing, then a flag per channel that says which are real."""
    return torch.cat([values.nan_to_num(), ~values.isnan()], -1)


def masked_mean(tokens: Tensor, visible: Tensor | None) -> Tensor:
    """The mean (N, D) of the ``visible`` (N, L) tokens (N, L, D), or zero if there are none. None stands for all."""
    if visible is None:
        return tokens.sum(1) / tokens.shape[1]
    return (visible[:, None].to(tokens.dtype) @ tokens)[:, 0] / visible.sum(1, keepdim=True).clamp(min=1)
