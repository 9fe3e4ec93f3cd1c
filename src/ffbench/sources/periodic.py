"""The two periodic simulations: heat and shallow water."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from ffbench.core.domain import Domain
from ffbench.core.errors import FFBenchError, require, require_at_least, require_positive
from ffbench.physics.derivatives import FiniteDifferences
from ffbench.physics.equations import Equation, HeatEquation, ShallowWaterEquation
from ffbench.sources.simulation import Simulation, smooth_random_field


@dataclass
class PeriodicSimulation(Simulation):
    """Explicit Euler steps on a grid whose neighbours wrap by index, so that the period is one cell more than 1.

    Args:
        start: The starting field: ``paper``, ``random``, or the path of a .npy array of shape (grid, grid).
        start_seed: The seed of a random start.
        start_length: The length scale of a random start, and the width of the shallow-water bump.
    """

    update_order: ClassVar[tuple[int, ...]] = (0,)

    start: str = "paper"
    start_seed: int = 0
    start_length: float = 0.08

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(start_length=self.start_length)
        require_at_least(0, start_seed=self.start_seed)

    @property
    def nodes(self) -> tuple[Tensor, Tensor]:
        axis = torch.arange(self.grid * self.refine, dtype=torch.float64) / ((self.grid - 1) * self.refine)
        return axis[:, None], axis[None, :]

    @abstractmethod
    def paper_start(self, x: Tensor, y: Tensor) -> Tensor: ...

    def domain(self) -> Domain:
        period = self.grid * self.spacing
        return Domain((0.0, 0.0), (period, period), self.frames, self.time_step, periodic=True)

    def hidden_inputs(self) -> dict[str, Tensor]:
        if self.start == "paper":
            return {"start": self.paper_start(*self.nodes)}
        if self.start == "random":
            rng = np.random.default_rng(self.start_seed)
            return {"start": self._refined(smooth_random_field(self.grid, self.start_length, rng))}
        path = Path(self.start).expanduser()
        try:
            start = np.asarray(np.load(path), float)
        except (OSError, ValueError, EOFError) as error:
            raise FFBenchError(f"start is '{self.start}'; set it to paper, random or a readable .npy file.") from error
        require(start.shape == (self.grid,) * 2, f"{path} has the shape {start.shape}; it must be (grid, grid).")
        return {"start": self._refined(torch.from_numpy(start))}

    def _refined(self, field: Tensor) -> Tensor:
        """The trigonometric interpolant of ``field`` on the finer grid."""
        if self.refine == 1:
            return field
        cycles = torch.fft.fftfreq(self.grid, 1 / self.grid).round().long()
        spectrum = torch.zeros((self.grid * self.refine,) * 2, dtype=torch.complex128)
        spectrum[cycles[:, None], cycles] = torch.fft.fft2(field, norm="forward")
        return torch.fft.ifft2(spectrum, norm="forward").real

    def advance(self, equation: Equation, state: list[Tensor], t: Tensor, inputs: dict[str, Tensor]) -> list[Tensor]:
        state, d, (x, y) = list(state), FiniteDifferences(self.spacing / self.refine), self.nodes
        substeps = math.ceil(self.time_step / equation.longest_step(d.spacing))
        step = self.time_step / substeps
        for substep in range(substeps):
            for channel in self.update_order:
                state[channel] = state[channel] + step * equation.tendency(channel, state, d, x, y, t + substep * step)
        return state


@dataclass
class Heat(PeriodicSimulation):
    """Forced anisotropic diffusion, from sin(2πx) sin(2πy).

    Args:
        equation: The diffusivities and the forcing.
    """

    name = "heat"

    equation: HeatEquation = field(default_factory=HeatEquation)

    def physics(self) -> Equation:
        return self.equation

    def paper_start(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.sin(2 * math.pi * x) * torch.sin(2 * math.pi * y)


@dataclass
class ShallowWater(PeriodicSimulation):
    """Linear shallow-water waves from a bump at rest. Sensors read the height alone.

    Args:
        equation: Gravity and depth.
    """

    name = "swe"
    update_order = (1, 2, 0)  # the height follows the new velocities, which keeps the scheme stable

    equation: ShallowWaterEquation = field(default_factory=ShallowWaterEquation)

    def physics(self) -> Equation:
        return self.equation

    def paper_start(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.exp(-((x - 0.5) ** 2 + (y - 0.5) ** 2) / (2 * self.start_length**2))
