"""The base of the models that take no gradient steps."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from ffbench.core.problem import Problem
from ffbench.core.records import Observations, Queries
from ffbench.core.sampling import MOST_QUERIES, Points
from ffbench.models.base import Budget, Model


class Solved(Model):
    """Fits in :meth:`calibrate`, then idles through one step so that Lightning treats it like any other model."""

    def __init__(self) -> None:
        super().__init__(Points(batch_size=1), Budget(steps=1, clip=0.0, rounds=1))

    def build(self, problem: Problem) -> None:
        self.anchor = nn.Parameter(torch.zeros(()))  # DDP refuses a module without a parameter

    def parameter_count(self) -> int:
        return 0

    def groups(self, record: Observations, queries: Queries) -> Iterator[Tensor]:
        size = max(1, min(MOST_QUERIES, 2**21 // len(record.positions)))
        yield from torch.arange(len(queries), device=self.device).split(size)

    def schedule(self, max_steps: int, max_epochs: int | None) -> tuple[int, int]:
        return 1, 1

    def training_step(self, batch: object) -> Tensor:
        return 0 * self.anchor

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD([self.anchor], lr=0.0)


class Learned(nn.Module):
    """Fitted values whose shapes depend on the data. Checkpoints keep ``values``: tensors and plain types only."""

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[str, Any] = {}

    def get_extra_state(self) -> dict[str, Any]:
        return self.values

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.values = state
