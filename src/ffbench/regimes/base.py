"""What every regime does once it has given each reading a role."""

import hashlib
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
from ffbench.core.records import Examples, Observations
from ffbench.core.sampling import Sampling
from ffbench.regimes.loaders import QuestionLoader, TrainingLoader
from ffbench.regimes.targets import Readings, Snapshots, Targets, sensor_positions
from ffbench.sources.base import Role, Source

Split = Literal["validation", "test"]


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
    folds: int = 1
    horizon: int = 0

    def __init__(self, source: Source, seed: int = 123) -> None:
        super().__init__()
        require_at_least(0, seed=seed)
        self.source, self.seed = source, seed
        self.draws_snapshots = True

    @abstractmethod
    def split(self, present: NDArray, fold: int) -> NDArray:
        """The :class:`Role` (S, T) of each reading, given which are ``present`` (S, T)."""

    @cached_property
    def dataset(self) -> xr.Dataset:
        return self.source.load()

    def select(self, fold: int = 0) -> None:
        """Make ``fold`` the current split."""
        present = self.dataset["readings"].notnull().any("channel").to_numpy()
        roles = np.where(present, self.split(present, fold), Role.NONE).astype(np.int8)
        for role in (Role.TRAIN, Role.VALIDATION, Role.TEST):
            require(
                (roles == role).any(),
                f"The {self.name} split of {self.dataset.attrs['name']} leaves no {role.name.lower()} readings; "
                "use more sensors or a longer record.",
            )
        self.distribute(self.dataset, roles)

    def distribute(self, dataset: xr.Dataset, roles: NDArray) -> None:
        """Derive from ``dataset`` all that models get and all that they are scored on."""

        def showing(visible: NDArray) -> Observations:
            values = np.where(visible[..., None], dataset["readings"].to_numpy(), np.nan)
            return observations(dataset, values)

        self.roles = roles
        trained, validating = roles == Role.TRAIN, self.validation_context(roles)
        self.training_record = showing(trained)
        self.validation_record = self.training_record if np.array_equal(validating, trained) else showing(validating)
        self.test_record = showing(self.test_context(roles))
        self.problem = replace(_describe(dataset, self.training_record), horizon=self.horizon)
        self._validation = Readings(dataset, self.reading_regime, roles == Role.VALIDATION, self.folds > 1)
        self._test = self.test_targets(dataset, roles == Role.TEST)
        self._snapshots = [Snapshots(dataset)] if "field" in dataset else []

    def validation_context(self, roles: NDArray) -> NDArray:
        """Which readings (S, T) validation sees."""
        return roles == Role.TRAIN

    def test_context(self, roles: NDArray) -> NDArray:
        """Which readings (S, T) the test sees."""
        return np.isin(roles, (Role.TRAIN, Role.VALIDATION))

    @property
    def reading_regime(self) -> str:
        """The regime under which readings are scored."""
        return self.name

    def test_targets(self, dataset: xr.Dataset, tested: NDArray) -> list[Targets]:
        return [Readings(dataset, self.reading_regime, tested, self.folds > 1)]

    def targets(self, split: Split) -> list[Targets]:
        if split == "validation":
            return [self._validation]
        return [*self._test, *self._snapshots] if self.draws_snapshots else self._test

    def validation_examples(self) -> Examples:
        everything = slice(None)
        return Examples(
            self.validation_record, self._validation.queries(everything), self._validation.truth(everything).values
        )

    def fingerprints(self) -> dict[str, str]:
        """Short hashes of the data and of the current split. Scores are comparable only where both agree."""
        positions = sensor_positions(self.dataset).numpy()
        readings = np.nan_to_num(self.dataset["readings"].to_numpy(), nan=np.inf)
        return {"data": fingerprint(positions, readings), "split": fingerprint(self.roles)}

    def serve(self, sampling: Sampling, steps_per_round: int, seed: int) -> None:
        """Say how training batches are drawn, and how many steps lie between validations."""
        self._sampling = replace(sampling, hide_sensors=1.0) if self.hides_sensors else sampling
        self._steps_per_round, self._batch_seed = steps_per_round, seed

    def train_dataloader(self) -> TrainingLoader:
        trainer = self.trainer
        assert trainer is not None
        steps = min(self._steps_per_round, max(trainer.max_steps - trainer.global_step, 1))
        record = self.training_record.to(trainer.strategy.root_device)
        length = steps * trainer.accumulate_grad_batches
        return TrainingLoader(trainer, record, self.problem.domain, self._sampling, length, self._batch_seed)

    def val_dataloader(self) -> QuestionLoader:
        return self._questions(self.validation_record, "validation")

    def test_dataloader(self) -> QuestionLoader:
        return self._questions(self.test_record, "test")

    def predict_dataloader(self) -> QuestionLoader:
        return self.test_dataloader()

    def _questions(self, record: Observations, split: Split) -> QuestionLoader:
        assert self.trainer is not None
        return QuestionLoader(self.trainer, record.to(self.trainer.strategy.root_device), self.targets(split))

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch  # the loaders build batches on the device


def observations(dataset: xr.Dataset, values: NDArray) -> Observations:
    """``values`` (S, T, C) with all else of ``dataset`` that a model may see."""
    names = ("static", "covariates", "lends_gaps")
    parts: dict[str, Any] = {name: torch.tensor(dataset[name].to_numpy()) for name in names if name in dataset}
    return Observations(sensor_positions(dataset), torch.from_numpy(values), **parts)


def fingerprint(*arrays: NDArray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode() + array.tobytes())
    return digest.hexdigest()[:16]


def _describe(dataset: xr.Dataset, training: Observations) -> Problem:
    channels = dataset["channel"].to_numpy().tolist()
    outputs = dataset["component"].to_numpy().tolist() if "field" in dataset else channels
    problem = Problem.of(dataset.attrs["domain"], channels, training)
    labels = {"static": "static_name", "covariates": "covariates_name", "units": "unit"}
    named = {field: dataset[label].to_numpy().tolist() for field, label in labels.items() if label in dataset.coords}
    return replace(problem, outputs=outputs, equation=dataset.attrs.get("equation"), **named)
