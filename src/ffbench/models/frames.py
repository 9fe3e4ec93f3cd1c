"""How the models that read one frame are trained."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ffbench.core.domain import Domain
from ffbench.core.records import Observations, Queries
from ffbench.core.sampling import Batch, Windows


@dataclass(frozen=True, kw_only=True)
class Frames(Windows):
    """Single frames. Where the record has past dense fields, the targets are ``cells`` random cells of each frame."""

    cells: int = 64

    def draw(self, record: Observations, domain: Domain, readings: Tensor, generator: torch.Generator) -> Batch:
        if record.past is None:
            return super().draw(record, domain, readings, generator)
        steps = readings[:, 1].repeat_interleave(self.cells)
        cells = torch.randint(len(record.past.positions), steps.shape, generator=generator, device=steps.device)
        queries = Queries.anywhere(torch.cat([record.past.positions[cells], steps[:, None]], 1))
        sample, targets = self.gather(record, domain, queries), record.past.values[steps, cells]
        if targets.isnan().all():  # the loss needs a target, so such a batch hides sensors instead
            return super().draw(record, domain, readings, generator)
        return Batch(sample, targets, record)
