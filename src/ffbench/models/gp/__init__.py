"""The model ``gp`` and its parts."""

from ffbench.models.gp.model import GaussianProcess

__all__ = ["GaussianProcess"]
