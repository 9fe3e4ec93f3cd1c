"""What every regime does once it has given each reading a role."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import torch
import xarray as xr
from lightning.pytorch import LightningDataModule
from numpy.typing import NDArray

from ffbench.core.errors import require, require_at_least
from ffbench.core.problem import Problem
from ffbench.core.records import Observations
from ffbench.core.sampling import Sampling
from ffbench.regimes.loaders import EvaluationLoader, TrainingLoader
from ffbench.regimes.split import Split, observations
from ffbench.regimes.targets import Readings, Snapshots, Targets
from ffbench.sources.base import Role, Source

type Stage = Literal["validation", "test"]


class Regime(LightningDataModule, ABC):
    """Splits a source's readings, and hands models only what is visible.

    Training and validation see the training readings. The test also sees the validation readings.

    Args:
        source: The simulator or reader.
        seed: The seed of the split.
    """

    name: str
    hides_sensors: ClassVar[bool] = False
    """Whether targets lie at unseen sensors, so that training should always hide the target's sensor."""
    required_roles: tuple[Role, ...] = (Role.TRAIN, Role.VALIDATION, Role.TEST)
    folds: int = 1
    horizon: int = 0
    _most_validated: int | None = None

    def __init__(self, source: Source, seed: int = 123) -> None:
        super().__init__()
        require_at_least(0, seed=seed)
        self.source, self.seed = source, seed
        self.draws_snapshots = True

    @abstractmethod
    def split(self, present: NDArray, fold: int) -> NDArray:
        """The :class:`Role` (S, T) or (S, T, C) of each reading, given which are ``present`` (S, T)."""

    @cached_property
    def dataset(self) -> xr.Dataset:
        return self.source.load()

    @cached_property
    def current(self) -> Split:
        """The split that the loaders serve: the first fold's, until :meth:`select` chooses another."""
        return self.make_split()

    def select(self, fold: int = 0) -> Split:
        self.current = self.make_split(fold)
        return self.current

    def make_split(self, fold: int = 0) -> Split:
        readings = self.dataset["readings"].notnull().to_numpy()
        present = np.asarray(readings.any(-1))
        roles = self.split(present, fold).astype(np.int8)
        roles[~(readings if roles.ndim == 3 else present)] = Role.NONE
        for role in self.required_roles:
            require(
                (roles == role).any(),
                f"The {self.name} split of {self.dataset.attrs['name']} leaves no {role.name.lower()} readings; "
                "use more sensors or a longer record.",
            )
        return self.distribute(self.dataset, roles)

    def distribute(self, dataset: xr.Dataset, roles: NDArray) -> Split:
        """Derive from ``dataset`` all that models get and all that they are scored on."""
        trained, validating = roles == Role.TRAIN, self.validation_context(roles)
        training = observations(dataset, trained)
        return Split(
            dataset,
            roles,
            replace(_describe(dataset, training), horizon=self.horizon),
            training,
            training if np.array_equal(validating, trained) else observations(dataset, validating),
            observations(dataset, self.test_context(roles)),
            self.readings(dataset, roles == Role.VALIDATION),
            self.test_targets(dataset, roles == Role.TEST),
        )

    def validation_context(self, roles: NDArray) -> NDArray:
        """Which readings validation sees."""
        return roles == Role.TRAIN

    def test_context(self, roles: NDArray) -> NDArray:
        """Which readings the test sees."""
        return (roles == Role.TRAIN) | (roles == Role.VALIDATION)

    @property
    def reading_regime(self) -> str:
        """The regime under which readings are scored."""
        return self.name

    def readings(self, dataset: xr.Dataset, mask: NDArray) -> Readings:
        return Readings(dataset, self.reading_regime, mask, self.folds > 1)

    def test_targets(self, dataset: xr.Dataset, tested: NDArray) -> list[Targets]:
        return [self.readings(dataset, tested)]

    def targets(self, stage: Stage) -> list[Targets]:
        split = self.current
        if stage == "validation":
            is_round = self.trainer is not None and self.trainer.state.fn == "fit"
            most = self._most_validated if is_round else None
            return [split.validation_targets.thinned(most) if most else split.validation_targets]
        drawn = self.draws_snapshots and "field" in split.dataset
        return [*split.test_targets, Snapshots(split.dataset)] if drawn else split.test_targets

    def serve(self, sampling: Sampling, steps_per_round: int, seed: int, most_validated: int | None = None) -> None:
        """Called by the model: how batches are drawn, the steps between validations, and the most targets of one."""
        self._most_validated = most_validated
        self._sampling = replace(sampling, hide_sensors=1.0) if self.hides_sensors else sampling
        self._steps_per_round, self._batch_seed = steps_per_round, seed

    def train_dataloader(self) -> TrainingLoader:
        trainer, split = self.trainer, self.current
        assert trainer is not None
        progress: Any = trainer.fit_loop.epoch_loop.batch_progress  # of a round that is resumed midway
        taken = 0 if progress.is_last_batch else progress.current.processed // trainer.accumulate_grad_batches
        steps = min(self._steps_per_round, max(trainer.max_steps - trainer.global_step + taken, 1))
        record = split.training_record.to(trainer.strategy.root_device)
        length = steps * trainer.accumulate_grad_batches
        return TrainingLoader(trainer, record, split.problem.domain, self._sampling, length, self._batch_seed)

    def val_dataloader(self) -> EvaluationLoader:
        return self._loader(self.current.validation_record, "validation")

    def test_dataloader(self) -> EvaluationLoader:
        return self._loader(self.current.test_record, "test")

    def predict_dataloader(self) -> EvaluationLoader:
        return self.test_dataloader()

    def _loader(self, record: Observations, stage: Stage) -> EvaluationLoader:
        assert self.trainer is not None
        return EvaluationLoader(self.trainer, record.to(self.trainer.strategy.root_device), self.targets(stage))

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch  # the loaders build batches on the device


def _describe(dataset: xr.Dataset, training: Observations) -> Problem:
    channels = dataset["channel"].to_numpy().tolist()
    outputs = dataset["component"].to_numpy().tolist() if "field" in dataset else channels
    labels = {"static": "static_name", "covariates": "covariates_name", "units": "unit"}
    named = {field: dataset[label].to_numpy().tolist() for field, label in labels.items() if label in dataset.coords}
    named |= {key: dataset.attrs[key] for key in ("equation", "directions") if key in dataset.attrs}
    return replace(Problem.of(dataset.attrs["domain"], channels, training), outputs=outputs, **named)
