"""Turning a model's arguments into plain values, and those back into a model."""

import sys
from dataclasses import asdict, is_dataclass
from typing import Any

from ffbench.core.errors import FFBenchError
from ffbench.core.messages import shorten


def plain(value: Any) -> Any:
    """With dataclasses as dictionaries and tuples as lists, as a YAML file would have them."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    return [plain(inner) for inner in value] if isinstance(value, list | tuple) else value


def class_path(kind: type) -> str:
    """ffbench's own models go by their public names, which stay when their files move."""
    is_public = getattr(sys.modules["ffbench.models"], kind.__name__, None) is kind
    return f"{'ffbench.models' if is_public else kind.__module__}.{kind.__qualname__}"


def instantiate[T](base: type[T], config: dict[str, Any]) -> T:
    """The subclass of ``base`` that ``config`` names, with its ``init_args`` checked against their annotations."""
    from jsonargparse import ArgumentError, ArgumentParser

    parser = ArgumentParser(exit_on_error=False)
    parser.add_subclass_arguments(base, "model", required=True)
    try:
        return parser.instantiate(parser.parse_object({"model": config})).model
    except (ArgumentError, ValueError, TypeError) as error:
        raise FFBenchError(shorten(str(error), [])) from error
