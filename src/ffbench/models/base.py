"""The model contract: given visible observations and query coordinates, return predictions."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from lightning.pytorch import LightningModule
from torch import Tensor

from ffbench.core.errors import FFBenchError, require, require_at_least, require_positive
from ffbench.core.hardware import keep_freed_memory
from ffbench.core.problem import Problem
from ffbench.core.records import EvaluationBatch, Examples, Observations, Prediction, Queries
from ffbench.core.sampling import Sampling
from ffbench.models.calibration import Calibration
from ffbench.models.checkpoint import Fold, History, read_checkpoint
from ffbench.models.migrations import migrate
from ffbench.models.settings import class_path, instantiate, plain
from ffbench.regimes import Regime
from ffbench.regimes.targets import spread_periods

CALIBRATION_TARGETS = 30_000
DEFAULT_EPOCHS = 1000
"""What Lightning sets ``max_epochs`` to when it is given no limit."""


@dataclass(frozen=True)
class Budget:
    """How a model is trained: AdamW, with the rate rising over the first tenth and then falling as a cosine.

    Args:
        steps: Optimiser steps.
        batch_size: Contexts per step and process.
        learning_rate: The peak rate.
        weight_decay: AdamW's decay.
        clip: The largest gradient norm; 0 turns clipping off.
        rounds: How many times the run validates and saves checkpoints. Lightning calls a round an epoch.
        patience: Stop after this many rounds without a better validation score.
        validation_targets: A round validates on at most about so many readings, in periods spread through the record.
    """

    steps: int = 2000
    batch_size: int = 256
    learning_rate: float = 3e-3
    weight_decay: float = 1e-4
    clip: float = 1.0
    rounds: int = 5
    patience: int = 12
    validation_targets: int | None = None

    def __post_init__(self) -> None:
        require_at_least(1, steps=self.steps, batch_size=self.batch_size, rounds=self.rounds, patience=self.patience)
        require_at_least(0, weight_decay=self.weight_decay, clip=self.clip)
        require_positive(learning_rate=self.learning_rate)
        if self.validation_targets is not None:
            require_at_least(1, validation_targets=self.validation_targets)

    def steps_per_round(self, steps: int) -> int:
        return math.ceil(steps / self.rounds)


class Model(LightningModule, ABC):
    """Owns the scaling, and answers every kind of evaluation step through :meth:`predict`.

    A model is constructed from its settings. Its weights are built when it meets its data, in ``Trainer.fit`` with any
    regime or in :meth:`fit` with a record.
    """

    name: ClassVar[str]
    """The model's name in scores and tables."""
    sees_adjacent_times: ClassVar[bool] = True
    """False for models that read one frame at a time, which tables mark."""

    problem: Problem
    mean: Tensor
    std: Tensor
    settings: dict[str, Any]
    """The arguments that it was constructed with."""

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        model = super().__new__(cls)
        given = inspect.signature(cls.__init__).bind_partial(None, *arguments, **keywords)
        settings = dict(list(given.arguments.items())[1:])
        for name, parameter in given.signature.parameters.items():
            if parameter.kind is parameter.VAR_KEYWORD:
                settings |= settings.pop(name, {})
        object.__setattr__(model, "settings", settings)
        return model

    def __init__(self, sampling: Sampling, budget: Budget) -> None:
        super().__init__()
        self.sampling, self.budget = sampling, budget

    @property
    def label(self) -> str:
        return self.name

    @property
    def width_out(self) -> int:
        """How many of the problem's outputs the model estimates. The rest come out as their prior mean, zero."""
        return len(self.problem.channels)

    def bind(self, problem: Problem) -> None:
        """Build the weights for ``problem``. Torch's present seed sets them, and later the training batches."""
        keep_freed_memory()
        self.seed = torch.initial_seed() % 2**32
        self.problem, self.sampling = problem, replace(self.sampling, horizon=problem.horizon)
        dtype = torch.float64 if problem.precise else torch.float32
        self.register_buffer("mean", torch.tensor(problem.mean, dtype=dtype), persistent=False)
        self.register_buffer("std", torch.tensor(problem.std, dtype=dtype), persistent=False)
        self.calibration = Calibration(problem)
        self.build(problem)

    def prepare(self, problem: Problem, record: Observations, validation: Examples) -> None:
        """All that comes before the first gradient step."""
        self.bind(problem)
        self.calibration.warp.fit(record.values)
        self.calibrate(record, validation)

    def fit(self, problem: Problem, record: Observations, validation: Examples, quiet: bool = True) -> Self:
        """Fit to ``record`` directly, with seed 0, and calibrate intervals whether or not the model has its own."""
        with torch.random.fork_rng():
            torch.manual_seed(0)
            self.prepare(problem, record, validation)
            self.optimise(record, quiet)
        self.eval().calibrate_intervals(validation, always=True)
        return self

    @abstractmethod
    def build(self, problem: Problem) -> None:
        """Create the layers, parameters and buffers."""

    def calibrate(self, record: Observations, validation: Examples) -> None:
        """Set what depends on the training readings, once before training. Keep it in parameters or buffers."""

    def optimise(self, record: Observations, quiet: bool) -> None:
        """Take the gradient steps of a direct :meth:`fit`."""

    def refit(self, record: Observations) -> None:
        """Learn also from the readings that were held back, where that is cheap. Settings and intervals stay."""

    def calibrate_intervals(self, validation: Examples, always: bool = False) -> None:
        """Fit the conformal scales, on periods spread through ``validation``.

        A model without quantiles of its own gets intervals only with ``always``.
        """
        record, queries = validation.record.to(self.device, self.mean.dtype), validation.queries.to(self.device)
        if not always and self.uncalibrated(record, queries[:1]).quantiles is None:
            return
        chosen = spread_periods(queries.steps, CALIBRATION_TARGETS)
        examples = Examples(record, queries[chosen], validation.values.to(self.device)[chosen])
        self.calibration.fit(self.uncalibrated(record, examples.queries), examples)

    @abstractmethod
    def estimate(self, record: Observations, queries: Queries) -> Prediction:
        """The first :attr:`width_out` outputs in original units, for one group of queries."""

    def groups(self, record: Observations, queries: Queries) -> Iterator[Tensor]:
        """The indices of the queries that are estimated together."""
        return self.sampling.groups(record, queries)

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def diagnostics(self) -> dict[str, float]:
        """Learned quantities worth plotting against the step."""
        return {}

    @torch.no_grad()
    def predict(self, record: Observations, queries: Queries) -> Prediction:
        """Estimate every output (N, outputs) in original units. The record may hold sensors never trained on."""
        require(hasattr(self, "problem"), f"This {self.label} is not fitted; fit it, or load a checkpoint.")
        channels = self.problem.channels
        require(record.values.shape[-1] == len(channels), f"The readings must have the channels {channels}.")
        require(queries.coordinates.isfinite().all(), "A query's coordinates are not finite; give each an x, y and t.")
        record, queries = record.to(self.device, self.mean.dtype), queries.to(self.device)
        return self.calibration(self.uncalibrated(record, queries), record, queries)

    @torch.no_grad()
    def uncalibrated(self, record: Observations, queries: Queries) -> Prediction:
        """:meth:`estimate` for any number of queries."""
        answer = Prediction(self.mean.new_zeros(len(queries), len(self.problem.outputs)))
        for group in self.groups(record, queries) if len(queries) else ():
            part = self.estimate(record, queries[group])
            answer.mean[group, : self.width_out] = part.mean.to(answer.mean)
            if part.quantiles is not None:
                if answer.quantiles is None:
                    answer.quantiles = answer.mean.new_zeros(*answer.mean.shape, part.quantiles.shape[-1])
                answer.quantiles[group, : self.width_out] = part.quantiles.to(answer.mean)
        return answer

    def validation_step(self, batch: EvaluationBatch) -> Prediction:  # type: ignore[override]
        return self.predict(batch.record, batch.queries)

    test_step = validation_step  # type: ignore[assignment]

    def predict_step(self, batch: EvaluationBatch) -> Prediction:
        return self.validation_step(batch)

    def schedule(self, max_steps: int, max_epochs: int | None) -> tuple[int, int]:
        """The steps in all and per round: the budget's, unless the trainer has limits of its own."""
        steps = self.budget.steps if max_steps == -1 else max_steps
        rounds = None if max_epochs in (-1, DEFAULT_EPOCHS) else max_epochs
        require_at_least(1, max_steps=steps, max_epochs=1 if rounds is None else rounds)
        per_round = self.budget.steps_per_round(steps)
        if rounds is None:
            return steps, per_round
        return rounds * per_round if max_steps == -1 else min(steps, rounds * per_round), per_round

    def setup(self, stage: str) -> None:
        """Meet the trainer's regime: prepare for its split, and tell it how to draw batches."""
        trainer, regime = self.trainer, self._regime()
        if stage != "fit":
            return
        if regime is None:
            require(hasattr(self, "problem"), "Give Trainer.fit a regime as its data, such as Outage(AQI36()).")
            return
        split = regime.current
        if not hasattr(self, "problem"):
            self.prepare(split.problem, split.training_record, split.validation)
        require(self.problem == split.problem, "This model was fitted on other data or another fold; make a new one.")
        steps, per_round = self.schedule(trainer.max_steps, trainer.max_epochs)
        trainer.fit_loop.epoch_loop.max_steps = steps
        # The last round may be short, so each round gets a loader of its own length.
        trainer.reload_dataloaders_every_n_epochs = 1  # type: ignore[attr-defined]
        regime.serve(self.sampling, per_round, self.seed, self.budget.validation_targets)
        self.train()

    def _regime(self) -> Regime | None:
        data = getattr(self._trainer, "datamodule", None)
        return data if isinstance(data, Regime) else None

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        limit = self.budget.clip if gradient_clip_val is None else gradient_clip_val
        self.clip_gradients(optimizer, limit, gradient_clip_algorithm)

    def on_validation_epoch_end(self) -> None:
        if self.trainer.state.fn == "fit" and not self.trainer.sanity_checking and (regime := self._regime()):
            self.calibrate_intervals(regime.current.validation)

    def on_fit_end(self) -> None:
        self.eval()

    def describe(self) -> dict[str, Any]:
        """The config from which it can be constructed again."""
        return {"class_path": class_path(type(self)), "init_args": plain(self.settings)}

    def history(self) -> History:
        regime = self._regime()
        fold = Fold(self.problem.to_plain(), regime.current.fingerprints if regime else {})
        return History({"model": self.describe()}, [fold])

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if "ffbench" not in checkpoint:  # a run's callback has written a fuller history
            checkpoint["ffbench"] = self.history().to_plain()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        migrate(checkpoint, "The checkpoint")
        if not hasattr(self, "problem"):
            self.bind(Problem.from_plain(checkpoint["ffbench"]["folds"][-1]["problem"]))

    def restore(self, problem: dict[str, Any], weights: dict[str, Any]) -> Self:
        """Bind a new model to ``problem`` and give it ``weights``."""
        with torch.random.fork_rng():
            self.bind(Problem.from_plain(problem))
        try:
            self.load_state_dict(weights)
        except RuntimeError as error:
            raise FFBenchError("The checkpoint's weights do not fit this model; drop the --model options.") from error
        return self.eval()

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | Path,
        map_location: Any = None,
        *,
        fold: int = 0,
        trusted: Collection[str] = (),
        **settings: Any,
    ) -> Self:
        """The fitted model of any checkpoint that ffbench or Lightning wrote. It needs no data.

        Args:
            checkpoint_path: The file.
            map_location: The device; by default the CPU.
            fold: Which model of a k-fold run.
            trusted: The paths of classes beyond ffbench's and this one that the checkpoint may name.
            settings: Arguments that replace the saved ones.
        """
        history, weights = read_checkpoint(Path(checkpoint_path), {class_path(cls), *trusted})
        require(0 <= fold < len(history.folds), f"fold must be between 0 and {len(history.folds) - 1}.")
        history.folds[-1].weights = weights
        config, chosen = history.config["model"], history.folds[fold]
        for option in ("weights_only", "strict"):  # Lightning's own, which are always true here
            settings.pop(option, None)
        model = instantiate(cls, config | {"init_args": config.get("init_args", {}) | plain(settings)})
        return model.restore(chosen.problem, chosen.weights).to(map_location or "cpu")
