"""The one saved form of a fitted model, for runs, plain Lightning scripts and ``impute``.

A checkpoint holds Lightning's ``state_dict`` and, under ``ffbench``, a :class:`History`. Both hold only tensors and
plain values, so it loads with ``weights_only=True``.
"""

import pickle
import re
import uuid
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from ffbench.core.errors import FFBenchError, require
from ffbench.models.migrations import FORMAT, migrate

OWN_CLASS = re.compile(r"ffbench\.(models|regimes|sources|physics)(\.[a-z_0-9]+){0,2}\.[A-Z]\w*")
CURVE = ("step", "seconds", "val_rmse", "val_nrmse")
UNREADABLE = pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError, TypeError, ValueError, AttributeError


@dataclass
class Fold:
    """How far one fold's training has come.

    Attributes:
        problem: What its model was bound to, in plain values.
        fingerprints: Those of its data and split.
        weights: The best weights so far.
        nrmse: Their standardised validation RMSE.
        stale: Rounds since then.
        curve: A row of :data:`CURVE` per round.
        seconds: Time spent fitting.
        done: Whether training is over.
    """

    problem: dict[str, Any]
    fingerprints: dict[str, str]
    weights: dict[str, Any] = field(default_factory=dict)
    nrmse: float = float("inf")
    stale: int = 0
    curve: list[list[float]] = field(default_factory=list)
    seconds: float = 0.0
    done: bool = False


@dataclass
class History:
    """What ffbench adds to a Lightning checkpoint.

    Attributes:
        config: The ``model`` as a class path and its arguments; from a run, also its data, seed and trainer.
        folds: Every fold begun so far.
        split: The split that a run scores.
        network: From ``impute``, what it needs to read later files as it read the fitted ones.
        seconds_cap: The time to which a run's steps were cut, per fold.
    """

    config: dict[str, Any]
    folds: list[Fold] = field(default_factory=list)
    split: str = "test"
    identity: str = field(default_factory=lambda: uuid.uuid4().hex)
    network: dict[str, Any] | None = None
    seconds_cap: float | None = None

    def to_plain(self) -> dict[str, Any]:
        return {"format": FORMAT, **vars(self), "folds": [vars(fold) for fold in self.folds]}


def portable(settings: dict[str, Any]) -> dict[str, Any]:
    """The part of a config that a checkpoint keeps: no trainer setting that could name a class, a path or a service."""
    trainer = {key: value for key, value in settings.get("trainer", {}).items() if isinstance(value, int | float)}
    return {key: settings[key] for key in ("seed_everything", "model", "data") if key in settings} | {
        "trainer": trainer
    }


def classes_in(node: Any, key: str = "") -> set[str]:
    """Every class that a config could make the parser import."""
    if isinstance(node, dict):
        return {name for inner, value in node.items() for name in classes_in(value, str(inner).split(".")[-1])}
    if isinstance(node, list | tuple):
        return {name for value in node for name in classes_in(value, key)}
    return (
        {node}
        if isinstance(node, str) and key in ("class_path", "model", "models", "data", "source", "equation")
        else set()
    )


def read_checkpoint(
    path: Path, trusted: Collection[str] = (), complaint: str = "is not an ffbench checkpoint; use the run's other one"
) -> tuple[History, dict[str, Any]]:
    """A checkpoint's history and its own weights. It may name only ffbench's classes and the ``trusted`` ones."""
    require(path.is_file(), f"There is no checkpoint at {path}; give the path of a .ckpt file that ffbench wrote.")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        migrate(checkpoint, path)
        saved, weights = checkpoint["ffbench"], checkpoint["state_dict"]
        del saved["format"]
        saved |= {"config": portable(saved["config"]), "folds": [Fold(**fold) for fold in saved["folds"]]}
        history = History(**saved)
    except UNREADABLE as error:
        raise FFBenchError(f"{path} is damaged or {complaint}.") from error
    for name in sorted(classes_in(history.config) - set(trusted)):
        require(
            OWN_CLASS.fullmatch(name),
            f"{path} names the class {name}, which is not ffbench's. If you trust it, pass the config that names it.",
        )
    return history, weights
