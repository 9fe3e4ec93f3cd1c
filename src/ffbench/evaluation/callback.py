"""The evaluation callback that every model shares."""

from typing import Any

import pandas as pd
import torch
from lightning.pytorch import Callback, LightningModule, Trainer

from ffbench.core.errors import require
from ffbench.core.records import MEDIAN, EvaluationBatch
from ffbench.evaluation.bootstrap import SUMS
from ffbench.evaluation.metric import BlockErrors
from ffbench.evaluation.results import Outcome, Results
from ffbench.regimes.base import Regime, Stage
from ffbench.regimes.targets import Readings


class Evaluation(Callback):
    """Scores a model's answers against truth that the model never holds.

    After each validation, test or prediction pass, ``outcomes`` has one entry per set of targets, summed over all
    processes. It logs ``val_rmse``, ``val_mae`` and ``val_nrmse``, or the same with ``test_``. The last is the RMSE
    with each variable in standard deviations of its training readings, and all variables weighing the same.
    """

    def __init__(self) -> None:
        self.outcomes: list[Outcome] = []

    def _start(self, model: LightningModule, stage: Stage) -> None:
        self._regime: Regime = model.trainer.datamodule  # type: ignore[attr-defined]
        self._targets = self._regime.targets(stage)
        self._metrics = [BlockErrors(each.blocks, len(each.variables)).to(model.device) for each in self._targets]
        self._kept: list[tuple[int, int, torch.Tensor]] = []
        self._finite = True

    def _add(self, prediction: Any, batch: EvaluationBatch) -> None:
        targets = self._targets[batch.group]
        answers = [prediction.mean[..., None]]
        if prediction.quantiles is not None:
            answers.append(prediction.quantiles[..., [0, -1, MEDIAN]])
        answer = torch.cat(answers, -1)[:, : len(targets.variables)].cpu()
        self._finite &= bool(answer.isfinite().all())
        is_reading = isinstance(targets, Readings)
        self._metrics[batch.group].update(prediction, targets.truth(batch.chunk), use_median=is_reading)
        if len(answer) and (is_reading or targets.regime is None):
            self._kept.append((batch.group, batch.chunk.start, answer))

    def _finish(self, trainer: Trainer) -> None:
        shares: list[Any] = [(self._finite, self._kept)] * trainer.world_size
        if trainer.world_size > 1:
            with torch.inference_mode(False):
                torch.distributed.all_gather_object(shares, shares[0])
        require(
            all(finite for finite, _ in shares),
            "The model's predictions are not finite, so nothing was scored. Lower model.budget.learning_rate.",
        )
        kept = sorted((part for _, parts in shares for part in parts), key=lambda part: part[:2])
        self.outcomes = []
        for group, (targets, metric) in enumerate(zip(self._targets, self._metrics, strict=True)):
            answers = [answer for index, _, answer in kept if index == group]
            sums = _total(metric)
            self.outcomes.append(Outcome(targets, sums.numpy(), torch.cat(answers).numpy() if answers else None))

    def on_validation_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._start(pl_module, "validation")

    def on_test_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._start(pl_module, "test")

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        self._add(outputs, batch)

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._finish(trainer)
        self._log(pl_module, "val")

    def _log(self, pl_module: LightningModule, prefix: str) -> None:
        totals = dict(zip(SUMS, self.outcomes[0].sums.sum((0, 1)).tolist(), strict=True))
        pl_module.log(f"{prefix}_rmse", (totals["squared_error"] / totals["n"]) ** 0.5, sync_dist=True)
        pl_module.log(f"{prefix}_mae", totals["absolute_error"] / totals["n"], sync_dist=True)
        stds = self._regime.current.problem.std
        by_variable = (dict(zip(SUMS, sums, strict=True)) for sums in self.outcomes[0].sums.sum(0).tolist())
        # Variables that no sensor reads come last, and have no standard deviation.
        pairs = zip(by_variable, stds, strict=False)
        squares = [sums["squared_error"] / sums["n"] / std**2 for sums, std in pairs if sums["n"]]
        pl_module.log(f"{prefix}_nrmse", (sum(squares) / len(squares)) ** 0.5, sync_dist=True)

    def on_test_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._finish(trainer)
        self._log(pl_module, "test")

    def on_predict_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._finish(trainer)

    def scores(self, model: str = "") -> pd.DataFrame:
        """The last pass's rows of scores.csv."""
        return Results(model, self.outcomes).scores

    on_test_batch_end = on_predict_batch_end = on_validation_batch_end
    on_predict_epoch_start = on_test_epoch_start


def _total(metric: BlockErrors) -> torch.Tensor:
    """The sums over all processes. Unlike ``compute``, it does not warn when a process had no share of the targets."""
    with metric.sync_context(should_sync=torch.distributed.is_initialized()):
        return metric.sums.cpu().clone()
