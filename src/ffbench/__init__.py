"""Benchmarks and tools for filling gaps in sparse sensor networks and reconstructing the field between sensors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ffbench.core.threads import share_processor

if TYPE_CHECKING:
    from ffbench.workflows.check.command import check
    from ffbench.workflows.impute.command import impute
    from ffbench.workflows.mapping.command import map_field
    from ffbench.workflows.place.command import place
    from ffbench.workflows.summarise.command import summarise

__version__ = "0.4.0"
__all__ = ["check", "impute", "map_field", "place", "summarise"]
_WORKFLOWS = {"impute": "impute", "map_field": "mapping", "check": "check", "summarise": "summarise", "place": "place"}

share_processor()  # before torch starts its threads


def __getattr__(name: str) -> Any:
    """Import a workflow when it is first used, so that the command line starts at once."""
    if name not in _WORKFLOWS:
        raise AttributeError(f"module 'ffbench' has no attribute '{name}'")
    return getattr(import_module(f"ffbench.workflows.{_WORKFLOWS[name]}.command"), name)
