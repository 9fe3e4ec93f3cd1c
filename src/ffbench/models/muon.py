"""Muon for the hidden matrices and AdamW for the rest, as the single optimiser that Lightning expects."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from ffbench.models.base import Budget


class MuonWithAdamW(torch.optim.Optimizer):
    """Both share this optimiser's state and groups, so schedules and checkpoints see one optimiser."""

    def __init__(self, model: nn.Module, hidden: nn.Module, budget: Budget) -> None:
        matrices = [parameter for parameter in hidden.parameters() if parameter.ndim == 2]
        others = [parameter for parameter in model.parameters() if not any(parameter is each for each in matrices)]
        self.parts = [
            torch.optim.Muon(matrices, budget.learning_rate, budget.weight_decay, adjust_lr_fn="match_rms_adamw"),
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
