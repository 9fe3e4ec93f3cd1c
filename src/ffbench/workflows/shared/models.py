"""The model that ``--model`` names, and the device that ``--device`` names."""

import re
from contextlib import AbstractContextManager
from typing import Any

import torch

from ffbench.core.errors import require
from ffbench.models import Model
from ffbench.models.settings import instantiate
from ffbench.models.trainers import chosen_device, training_on
from ffbench.runner import configs


def model_config(name: str) -> dict[str, Any]:
    """From a shipped model's name, a model file or a class path."""
    if not configs.names_a_file(name):
        return {"class_path": name}
    known = configs.shipped_names("models")
    require(
        name in known or "." in name,
        f"There is no model '{name}'; --model takes a YAML file of your own, or one of {', '.join(known)}.",
    )
    return configs.read_section("model", name)


def new_model(model: str | Model, **settings: Any) -> Model:
    """An unfitted model, with ``settings`` in place of its own. One given as an object is only a pattern."""
    if isinstance(model, Model) and not settings:
        return type(model)(**model.settings)
    config = model.describe() if isinstance(model, Model) else model_config(str(model))
    config |= {"init_args": config.get("init_args", {}) | settings}
    return instantiate(Model, config)  # type: ignore[type-abstract]


def on_device(device: str | torch.device | None) -> AbstractContextManager[None]:
    """A block within which networks train on ``auto``, ``cpu``, ``cuda`` or ``cuda:N``. It refuses an absent GPU."""
    name = str(device or "auto")
    if name == "auto":
        return training_on(chosen_device())
    require(
        re.fullmatch(r"cpu|cuda(:(0|[1-9][0-9]?))?", name), f"--device takes auto, cpu, cuda or cuda:N, not '{name}'."
    )
    chosen = torch.device(name)
    if chosen.type == "cuda":
        count = torch.cuda.device_count()
        cure = f"the last is cuda:{count - 1}" if count else "PyTorch finds no CUDA GPU here, so pass --device cpu"
        require((chosen.index or 0) < count, f"There is no device {name}; {cure}.")
    return training_on(chosen)
