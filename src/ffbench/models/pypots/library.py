"""Importing PyPOTS, and constructing and running its imputers."""

import difflib
import inspect
import logging
import os
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache, reduce
from importlib import import_module
from importlib.util import find_spec
from operator import attrgetter
from types import ModuleType
from typing import Any
from unittest import mock

import numpy as np
import torch
from lightning_utilities import apply_to_collection

from ffbench.core.errors import FFBenchError, require

USUAL_SIZES = {
    "n_layers": 2,
    "n_heads": 4,
    "n_channels": 32,
    "d_model": 64,
    "d_ffn": 128,
    "d_k": 16,
    "d_v": 16,
    "d_time_embedding": 32,
    "d_feature_embedding": 16,
    "d_diffusion_embedding": 32,
    "rnn_hidden_size": 64,
    "latent_size": 16,
}
"""For the arguments that an imputer requires and the user leaves out. Checkpoints rely on these values."""
RESERVED = ("n_steps", "n_features", "epochs", "device", "saving_path", "model_saving_strategy", "verbose")
"""The arguments that the adapter sets."""
PRETRAINED = ("GPT4TS", "MOMENT", "TimeLLM")
"""The imputers that fetch a language model from the Hugging Face Hub."""
LEARNED_ATTRIBUTES = {"CSAI": ("intervals", "replacement_probabilities"), "Koopa": ("model.backbone.mask_spectrum",)}
"""What imputers learn outside their weights."""


@cache
def imputation() -> ModuleType:
    """``pypots.imputation``, imported without its banner and without the folder that it would make in the home."""
    require(find_spec("pypots"), "The model pypots needs PyPOTS; install it with: pip install 'ffbench[pypots]'")
    with (
        tempfile.TemporaryDirectory() as home,
        mock.patch.dict(os.environ, HOME=home, USERPROFILE=home),
        _without_logs(),
    ):
        import_module("tsdb")
    with tempfile.TemporaryFile("w", encoding="utf-8") as banner, redirect_stdout(banner), _without_logs():
        return import_module("pypots.imputation")


def imputer_class(name: str) -> type:
    """The imputer called ``name``, in any case."""
    known = {each.lower(): each for each in imputation().__all__}
    close = ", ".join(known[each] for each in difflib.get_close_matches(name.lower(), known, cutoff=0))
    require(name.lower() in known, f"PyPOTS has no imputer '{name}'; set imputer to one such as {close}.")
    name = known[name.lower()]
    require(
        name not in PRETRAINED or "HF_HUB_OFFLINE" in os.environ,
        f"{name} downloads a language model; set HF_HUB_OFFLINE=0 to allow that, or to 1 to use a cached one.",
    )
    return getattr(imputation(), name)


def accepted(function: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of ``arguments`` that ``function`` names."""
    parameters = inspect.signature(function).parameters
    return {key: value for key, value in arguments.items() if key in parameters}


def completed(kind: type, arguments: dict[str, Any]) -> dict[str, Any]:
    """The user's ``arguments`` for ``kind``, checked, and with the usual sizes for required ones that they lack."""
    name = kind.__name__
    free = {key: each for key, each in inspect.signature(kind).parameters.items() if key not in RESERVED}
    for key in arguments:
        require(key in free, f"{name}'s arguments cannot hold '{key}'; they are: {', '.join(free) or 'none'}.")
    required = [key for key, each in free.items() if each.default is each.empty]
    unset = [key for key, each in free.items() if key in required or each.default is None]
    arguments = {key: USUAL_SIZES[key] for key in unset if key in USUAL_SIZES} | arguments
    missing = [key for key in required if key not in arguments]
    require(not missing, f"{name} needs {', '.join(missing)}; give each in arguments.")
    return arguments


def state_of(imputer: Any) -> dict[str, Any]:
    """All that a network has learned, as tensors on the CPU and plain values."""
    attributes = {path: attrgetter(path)(imputer) for path in LEARNED_ATTRIBUTES.get(type(imputer).__name__, ())}
    state = {"weights": dict(imputer.model.state_dict()), "attributes": attributes}
    state = apply_to_collection(state, (np.ndarray, np.generic), lambda array: array.tolist())
    return apply_to_collection(state, torch.Tensor, torch.Tensor.cpu)


def restore(imputer: Any, state: dict[str, Any]) -> None:
    """The inverse of :func:`state_of`."""
    imputer.model.load_state_dict(state["weights"])
    for path in LEARNED_ATTRIBUTES.get(type(imputer).__name__, ()):
        *owners, name = path.split(".")
        setattr(reduce(getattr, owners, imputer), name, state["attributes"][path])


@contextmanager
def running(name: str, seed: int) -> Iterator[None]:
    """A block in which PyPOTS is quiet, draws from ``seed`` alone, and fails with a short error."""
    state = np.random.get_state()
    try:
        with torch.random.fork_rng(), _without_logs():
            torch.manual_seed(seed)
            np.random.seed(seed)
            yield
    except (AssertionError, ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        cause = " ".join(str(error.__context__ or error).split())[:200].rstrip(".")
        raise FFBenchError(f"PyPOTS's {name} failed: {cause}. Check its arguments and the window.") from error
    finally:
        np.random.set_state(state)


@contextmanager
def _without_logs() -> Iterator[None]:
    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
