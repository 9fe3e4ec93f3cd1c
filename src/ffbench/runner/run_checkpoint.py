"""The callback that keeps a training run's state: best weights, patience, curve and checkpoints."""

import time
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning_utilities import apply_to_collection

from ffbench.core.errors import require
from ffbench.models import Model
from ffbench.models.checkpoint import History


class RunCheckpoint(Checkpoint):
    """Writes last.ckpt after every round and best.ckpt after every improvement.

    All of its state is the history's last fold, which every checkpoint holds, so a run resumes from any folder.
    """

    def __init__(self, folder: Path, history: History, model: Model) -> None:
        self.folder, self.history, self.model, self.fold = folder, history, model, history.folds[-1]
        self._since = time.perf_counter()
        self._losses: list[torch.Tensor] = []
        self._improved = False

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self._losses.append(outputs["loss"])
        if len(self._losses) < 50 and not trainer.is_last_batch:
            return  # reading the loss waits for the device
        loss, self._losses = torch.stack(self._losses).mean(), []
        require(
            trainer.strategy.reduce(loss).isfinite(),
            f"The loss is not finite by step {trainer.global_step}, so the run stopped without a score. "
            "Lower model.budget.learning_rate.",
        )
        metrics = {"train_loss": loss.item(), "learning_rate": trainer.optimizers[0].param_groups[0]["lr"]}
        for logger in trainer.loggers:
            logger.log_metrics(metrics | self.model.diagnostics(), trainer.global_step)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.sanity_checking:
            return
        rmse = trainer.callback_metrics["val_rmse"].item()
        self.fold.curve.append([trainer.global_step, self._clock(), rmse])
        self.fold.stale += 1
        if rmse < self.fold.rmse:
            self.fold.rmse, self.fold.stale = rmse, 0
            self._keep_weights()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not self.fold.curve:  # with validation turned off, the latest weights are the best known
            self._keep_weights()
        trainer.should_stop |= self.fold.stale >= self.model.budget.patience
        self.fold.done = trainer.should_stop or trainer.global_step >= trainer.max_steps
        self._clock()
        if self._improved:
            trainer.save_checkpoint(self.folder / "best.ckpt", weights_only=False)
        trainer.save_checkpoint(self.folder / "last.ckpt", weights_only=False)
        self._improved = False

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint["ffbench"] = self.history.to_plain()

    def _keep_weights(self) -> None:
        self.fold.weights = apply_to_collection(
            dict(self.model.state_dict()), torch.Tensor, lambda each: each.cpu().clone()
        )
        self._improved = True

    def _clock(self) -> float:
        now = time.perf_counter()
        self.fold.seconds, self._since = self.fold.seconds + now - self._since, now
        return self.fold.seconds
