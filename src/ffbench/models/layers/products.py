"""Linear layers that call oneDNN directly on a CPU with AVX-512.

For float32 PyTorch calls MKL, which is half as fast on AMD's processors. For bfloat16 it copies the bias out first,
which matters only in predictions.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ffbench.models.layers.precision import needs_full_precision

HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
LEAST_ROWS, LEAST_WIDTH = 1024, 16
"""Smaller products do not repay the kernel that oneDNN generates for each shape."""


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """As :func:`torch.nn.functional.linear`."""
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else weight.dtype
    suits_onednn = (
        HAS_ONEDNN
        and inputs.is_cpu
        and (dtype == torch.float32 or (dtype == torch.bfloat16 and not torch.is_grad_enabled()))
        and not torch.compiler.is_compiling()
        and not needs_full_precision()
        and min(weight.shape) >= LEAST_WIDTH
        and inputs.numel() >= LEAST_ROWS * weight.shape[1]
    )
    if not suits_onednn:
        return functional.linear(inputs, weight, bias)
    left, right = inputs.flatten(0, -2).to(dtype), weight.to(dtype)
    return _Product.apply(left, right, None if bias is None else bias.to(dtype)).unflatten(0, inputs.shape[:-1])


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class _Product(torch.autograd.Function):
    """left (M, K) times the transpose of right (N, K), plus bias (N,). Its gradients are products of the same kind."""

    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(left, right)
        if not (right.is_contiguous() or right.T.is_contiguous()):
            right = right.contiguous()
        return torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (left, right), gradient = context.saved_tensors, gradients[0].contiguous()
        for_left = for_right = for_bias = None
        if context.needs_input_grad[0]:
            for_left = _Product.apply(gradient, right.T, None)
        if context.needs_input_grad[1]:  # the first factor is copied, so the narrower one goes first
            if left.shape[1] < gradient.shape[1]:
                for_right = _Product.apply(left.T, gradient.T, None).T
            else:
                for_right = _Product.apply(gradient.T, left.T, None)
        if context.needs_input_grad[2]:
            for_bias = gradient.sum(0)
        return for_left, for_right, for_bias
