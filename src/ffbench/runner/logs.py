"""Loggers that lay the folds of a k-fold run end to end, since each fold's trainer counts its steps from zero."""

from collections.abc import Mapping
from typing import Any

from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger


class FoldLogger(Logger):
    """Once told of a fold, it adds the earlier folds' steps to each row's, and the fold's number to the row."""

    _fold: int | None = None
    _first_step = 0

    def begin_fold(self, fold: int, steps_per_fold: int) -> None:
        self._fold, self._first_step = fold, fold * steps_per_fold

    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        if self._fold is not None and step is not None:
            metrics, step = {**metrics, "fold": self._fold}, self._first_step + step
        super().log_metrics(metrics, step)  # type: ignore[safe-super, arg-type]


class CsvLog(FoldLogger, CSVLogger):
    """RUN/logs."""


class WandbLog(FoldLogger, WandbLogger):
    """A W&B run."""
