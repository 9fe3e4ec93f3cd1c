"""Fitting and scoring from configs, for the command line and for Python."""

from ffbench.runner.checkpoints import load_model
from ffbench.runner.jobs import evaluate, fit
from ffbench.runner.leaks import check_leaks

__all__ = ["check_leaks", "evaluate", "fit", "load_model"]
