"""The simulated wind over Delhi: a daily cycle with seeded gusts."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ffbench.core.errors import require_at_least, require_positive


@dataclass(frozen=True)
class Wind:
    """A wind that is the same everywhere.

    Args:
        east: The base velocity along x.
        north: The base velocity along y.
        speed_swing: The daily swing of the speed, as a share of the base; it peaks at 14:00.
        speed_noise: The standard deviation of the speed's AR(1) noise, as a share of the base.
        speed_hours: That noise's correlation time.
        direction_swing: The daily swing of the direction, in degrees.
        direction_noise: The standard deviation of the direction's AR(1) noise, in degrees.
        direction_hours: That noise's correlation time.
        seed: The seed of both noises.
    """

    east: float = 1.12
    north: float = 0.984
    speed_swing: float = 0.5
    speed_noise: float = 0.12
    speed_hours: float = 2.0
    direction_swing: float = 8.0
    direction_noise: float = 5.0
    direction_hours: float = 3.0
    seed: int = 0

    def __post_init__(self) -> None:
        require_positive(speed_hours=self.speed_hours, direction_hours=self.direction_hours)
        require_at_least(0, seed=self.seed)

    def series(self, hours: NDArray) -> NDArray:
        """The velocity (T, 2) at evenly spaced ``hours`` after midnight."""
        rng = np.random.default_rng(self.seed)

        def gusts(correlation_hours: float) -> NDArray:
            memory = math.exp(-(hours[1] - hours[0]) / correlation_hours)
            noise = rng.normal(size=len(hours))
            for k in range(1, len(noise)):
                noise[k] = memory * noise[k - 1] + math.sqrt(1 - memory**2) * noise[k]
            return noise

        share = (
            1 + self.speed_swing * np.cos(2 * np.pi * (hours - 14) / 24) + self.speed_noise * gusts(self.speed_hours)
        )
        turn = self.direction_swing * np.sin(2 * np.pi * (hours - 15) / 24)
        turn += self.direction_noise * gusts(self.direction_hours)
        velocity = complex(self.east, self.north) * share.clip(0) * np.exp(1j * np.radians(turn))
        return np.stack([velocity.real, velocity.imag], 1)
