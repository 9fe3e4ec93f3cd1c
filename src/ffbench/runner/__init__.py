"""Fitting and scoring from configs, for the command line and for Python."""

from ffbench.runner.checkpoints import load_model
from ffbench.runner.jobs import evaluate, fit

__all__ = ["evaluate", "fit", "load_model"]
