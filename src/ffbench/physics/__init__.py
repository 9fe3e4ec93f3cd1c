"""Each equation once, for the simulators and the physics-informed models alike."""

from ffbench.physics.equations import Equation

__all__ = ["Equation"]
