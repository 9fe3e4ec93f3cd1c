"""The iterables that Lightning draws from. Whole batches are cut by indexing a record that stays on the device."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from lightning.pytorch import Trainer

from ffbench.core.domain import Domain
from ffbench.core.records import EvaluationBatch, Observations
from ffbench.core.sampling import Batch, Sampling
from ffbench.regimes.targets import Targets


@dataclass(eq=False)
class TrainingLoader:
    """Random batches that depend only on the seed, the process and the step, so a resumed run draws the same ones."""

    trainer: Trainer
    record: Observations
    domain: Domain
    sampling: Sampling
    length: int
    seed: int

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Batch]:
        readings = self.record.visible.nonzero()
        generator = torch.Generator(readings.device)
        begun = self.trainer.fit_loop.epoch_loop.batch_progress.current.ready  # a resumed round goes on from there
        for index in range(begun, self.length):
            entropy = [self.seed, self.trainer.global_rank, self.trainer.global_step, index]
            for_data, for_model = np.random.SeedSequence(entropy).generate_state(2).tolist()
            generator.manual_seed(for_data)
            _default_generator(readings.device).manual_seed(for_model)  # dropout, augmentation, collocation
            drawn = torch.randint(
                len(readings), (self.sampling.batch_size,), generator=generator, device=readings.device
            )
            yield self.sampling.draw(self.record, self.domain, readings[drawn], generator)


def _default_generator(device: torch.device) -> torch.Generator:
    return torch.cuda.default_generators[device.index] if device.type == "cuda" else torch.default_generator


@dataclass(eq=False)
class EvaluationLoader:
    """This process's share of the targets' chunks.

    Processes must take equally many steps, so a short share ends with an empty batch and no target counts twice.
    """

    trainer: Trainer
    record: Observations
    targets: list[Targets]

    def __len__(self) -> int:
        return math.ceil(sum(len(targets.chunks) for targets in self.targets) / self.trainer.world_size)

    def __iter__(self) -> Iterator[EvaluationBatch]:
        chunks = [(index, chunk) for index, targets in enumerate(self.targets) for chunk in targets.chunks]
        share = chunks[self.trainer.global_rank :: self.trainer.world_size]
        for index, chunk in share + [(0, slice(0, 0))] * (len(self) - len(share)):
            yield EvaluationBatch(
                self.record, self.targets[index].queries(chunk).to(self.record.values.device), index, chunk
            )
