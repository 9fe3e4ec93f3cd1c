"""Muon for the hidden matrices and AdamW for the rest, as the single optimiser that Lightning expects."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from ffbench.core.hardware import has_bfloat16
from ffbench.models.base import Budget


class StackedMuon(torch.optim.Muon):
    """PyTorch's Muon with Nesterov momentum and AdamW's step size, on all matrices of a shape at once.

    PyTorch's own step is always in bfloat16. Where that is emulated, it takes as long as the rest of a training step.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        rate, momentum, by_shape = group["lr"], group["momentum"], defaultdict(list)
        for matrix in group["params"]:
            by_shape[matrix.shape].append(matrix)
            if not self.state[matrix]:
                self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
        for shape, matrices in by_shape.items():
            means = [self.state[each]["momentum_buffer"].lerp_(each.grad, 1 - momentum) for each in matrices]
            updates = torch.stack([each.grad for each in matrices]).lerp_(torch.stack(means), momentum)
            for matrix, update in zip(matrices, _orthogonalised(updates, group), strict=True):
                matrix.mul_(1 - rate * group["weight_decay"]).add_(update, alpha=-0.2 * rate * max(shape) ** 0.5)


def _orthogonalised(stack: Tensor, group: dict[str, Any]) -> Tensor:
    """(N, rows, columns) with singular values near 1, by Newton-Schulz iteration."""
    if stack.shape[1] > stack.shape[2]:
        return _orthogonalised(stack.mT, group).mT
    a, b, c = group["ns_coefficients"]
    stack = stack / stack.norm(dim=(1, 2), keepdim=True).clamp(min=group["eps"])
    stack = stack.bfloat16() if has_bfloat16(stack.device.type) else stack
    for _ in range(group["ns_steps"]):
        gram = stack @ stack.mT
        stack = stack.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), stack, beta=a)
    return stack


class MuonWithAdamW(torch.optim.Optimizer):
    """Both share this optimiser's state and groups, so schedules and checkpoints see one optimiser."""

    def __init__(self, model: nn.Module, hidden: nn.Module, budget: Budget) -> None:
        matrices = [parameter for parameter in hidden.parameters() if parameter.ndim == 2]
        others = [parameter for parameter in model.parameters() if not any(parameter is each for each in matrices)]
        self.parts = [
            StackedMuon(matrices, budget.learning_rate, budget.weight_decay),
            torch.optim.AdamW(
                others, budget.learning_rate, (0.9, 0.99), weight_decay=budget.weight_decay, foreach=True
            ),
        ]
        super().__init__([part.param_groups[0] for part in self.parts], {})

    def step(self, closure: Callable[[], float] | None = None) -> Any:
        loss = closure() if closure else None
        for part, group in zip(self.parts, self.param_groups, strict=True):
            part.state, part.param_groups = self.state, [group]  # loading a checkpoint replaces both
            part.step()
        return loss
