"""Benchmarks and tools for filling gaps in sparse sensor networks and reconstructing the field between sensors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ffbench.workflows.impute import impute
    from ffbench.workflows.maps import map_field

__version__ = "0.2.0"
__all__ = ["impute", "map_field"]


def __getattr__(name: str) -> Any:
    """Import a workflow when it is first used, so that the command line starts at once."""
    if name not in __all__:
        raise AttributeError(f"module 'ffbench' has no attribute '{name}'")
    return getattr(import_module(f"ffbench.workflows.{'impute' if name == 'impute' else 'maps'}"), name)
