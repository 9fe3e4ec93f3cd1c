"""Progress bars: one over all training steps, and one for a slow scoring pass."""

import sys
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer
from tqdm import tqdm


class Progress(Callback):
    """Draws on standard error, and only now and then when that is a file."""

    def __init__(self, title: str = "", enabled: bool = True) -> None:
        self.title, self.enabled = title, enabled

    def _open(self, trainer: Trainer, title: str, **options: Any) -> None:
        interval = 0.2 if sys.stderr.isatty() else 15
        self._bar = tqdm(
            desc=title, mininterval=interval, disable=not (self.enabled and trainer.is_global_zero), **options
        )

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._open(trainer, self.title, total=trainer.max_steps, initial=trainer.global_step, unit="step")

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self._bar.update(trainer.global_step - self._bar.n)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._bar.set_postfix(val_rmse=f"{trainer.callback_metrics['val_rmse']:.5g}", refresh=False)

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        batches = trainer.num_test_batches if trainer.testing else trainer.num_predict_batches
        self._open(trainer, f"asking {pl_module.label}", total=sum(batches), unit="batch", delay=2, leave=False)

    def on_test_batch_end(self, *_: Any, **__: Any) -> None:
        self._bar.update()

    def on_train_end(self, *_: Any, **__: Any) -> None:
        if hasattr(self, "_bar"):
            self._bar.close()

    on_predict_start = on_test_start
    on_predict_batch_end = on_test_batch_end
    on_test_end = on_predict_end = on_exception = on_train_end
