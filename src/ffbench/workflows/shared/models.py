"""The model that ``--model`` names."""

from typing import Any

from ffbench.core.errors import require
from ffbench.models import Model
from ffbench.models.settings import instantiate
from ffbench.runner import configs


def model_config(name: str) -> dict[str, Any]:
    """From a shipped model's name, a model file or a class path."""
    if not configs.names_a_file(name):
        return {"class_path": name}
    known = sorted(path.stem for path in (configs.shipped_experiments() / "models").glob("*.yaml"))
    require(
        name in known or "." in name,
        f"There is no model '{name}'; --model takes a YAML file of your own, or one of {', '.join(known)}.",
    )
    return configs.read_section("model", name)


def new_model(model: str | Model) -> Model:
    """An unfitted model. One that is given as an object is a pattern, and stays as it is."""
    if isinstance(model, Model):
        return type(model)(**model.settings)
    return instantiate(Model, model_config(str(model)))  # type: ignore[type-abstract]
