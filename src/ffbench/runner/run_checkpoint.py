"""The callback that keeps a training run's state: best weights, patience, curve and checkpoints."""

import sys
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning_utilities import apply_to_collection

from ffbench.core.errors import require
from ffbench.core.stopping import request
from ffbench.models import Model
from ffbench.models.checkpoint import History
from ffbench.runner.time_cap import clock


class RunCheckpoint(Checkpoint):
    """Writes last.ckpt after every round and best.ckpt after every improvement.

    After a signal it finishes the step, writes last.ckpt and stops the run.

    All of its state is the history's last fold, which every checkpoint holds, so a run resumes from any folder.
    """

    def __init__(self, folder: Path, history: History, model: Model) -> None:
        self.folder, self.history, self.model, self.fold = folder, history, model, history.folds[-1]
        self._losses: list[torch.Tensor] = []
        self._improved = False

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._accelerator = trainer.strategy.root_device.type
        self._since = clock(self._accelerator)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self._losses.append(outputs["loss"])
        has_stepped = (batch_idx + 1) % trainer.accumulate_grad_batches == 0
        stopping = has_stepped and not trainer.is_last_batch and self._must_stop(trainer)
        if stopping or trainer.is_last_batch or len(self._losses) == 50:  # reading the loss waits for the device
            self._log_loss(trainer)
        if stopping:
            self._save(trainer)
            self._stop(trainer)

    def _log_loss(self, trainer: Trainer) -> None:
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
        rmse, nrmse = (trainer.callback_metrics[name].item() for name in ("val_rmse", "val_nrmse"))
        self.fold.curve.append([trainer.global_step, self._clock(), rmse, nrmse])
        self.fold.stale += 1
        if nrmse < self.fold.nrmse:
            self.fold.nrmse, self.fold.stale = nrmse, 0
            self._keep_weights()

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not self.fold.curve:  # with validation turned off, the latest weights are the best known
            self._keep_weights()
        trainer.should_stop |= self.fold.stale >= self.model.budget.patience
        self.fold.done = trainer.should_stop or trainer.global_step >= trainer.max_steps
        self._save(trainer)
        if self._must_stop(trainer):
            self._stop(trainer)

    def _must_stop(self, trainer: Trainer) -> bool:
        """Whether any process has had a signal. All of them learn of it at the same step."""
        if trainer.world_size > 1:
            own = torch.tensor(request.number, device=trainer.strategy.root_device)
            highest = int(trainer.strategy.reduce(own, reduce_op="max"))
            request.number = request.number or highest
            return highest > 0
        return request.number > 0

    def _stop(self, trainer: Trainer) -> None:
        if trainer.is_global_zero:
            resume = f"ffbench fit --ckpt_path {self.folder / 'last.ckpt'}"
            print(f"\nStopped at step {trainer.global_step}. Resume with: {resume}", file=sys.stderr)
        request.obey()

    def _save(self, trainer: Trainer) -> None:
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
        now = clock(self._accelerator)
        self.fold.seconds, self._since = self.fold.seconds + now - self._since, now
        return self.fold.seconds
