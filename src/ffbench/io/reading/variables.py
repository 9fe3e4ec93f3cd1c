"""A user's variables, and the channels that models see for them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ffbench.io.reading.names import means

KINDS = ("continuous", "intermittent", "cumulative", "codes")


@dataclass(frozen=True)
class Variable:
    """One measured thing. A direction becomes two channels, its sine and its cosine.

    Attributes:
        turn: For a direction, the size of a full turn; otherwise 0.
        compass: Whether it is written as points of the compass.
        lowest: Its least reading.
        highest: Its greatest.
        decimals: The decimal places that estimates get.
        kind: One of :data:`KINDS`.
        codes: For the kind ``codes``, its values in rising order. Its channel holds their ranks.
        dry_below: For the kind ``intermittent``, estimates under this share of a station's mean amount become zero.
    """

    name: str
    turn: float = 0.0
    compass: bool = False
    lowest: float = -math.inf
    highest: float = math.inf
    decimals: int = 6
    kind: str = "continuous"
    codes: tuple[float, ...] = ()
    dry_below: float = 0.0

    @classmethod
    def of(cls, name: str, readings: NDArray, angle: bool, compass: bool) -> Variable:
        lowest, highest = float(readings.min()), float(readings.max())
        radians = means(name, "radians") or (3 < highest < 6.3 and (readings % 1).any())
        turn = (2 * math.pi if radians else 360.0) if angle else 0.0
        spread = float(readings.std()) if highest > lowest else 0.0
        return cls(name, turn, compass, lowest, highest, max(3 - math.floor(math.log10(spread or 1)), 0))

    def described_by(self, values: NDArray) -> Variable:
        """With the range and decimals of ``values``, which may have NaN. A direction stays as it is."""
        if self.turn:
            return self
        own = Variable.of(self.name, values[~np.isnan(values)], False, False)
        return replace(self, lowest=own.lowest, highest=own.highest, decimals=own.decimals)

    @property
    def channels(self) -> list[str]:
        return [f"{self.name} sine", f"{self.name} cosine"] if self.turn else [self.name]

    @property
    def bounds(self) -> tuple[float, float]:
        """What is never negative stays so, a humidity stays within 100%, and a constant stays what it is."""
        if self.lowest == self.highest:
            return self.lowest, self.highest
        is_share = self.highest <= 100 and ("%" in self.name or means(self.name, "humidity"))
        return 0.0 if self.lowest >= 0 else -math.inf, 100.0 if is_share else math.inf

    def encode(self, values: NDArray) -> NDArray:
        """(...) to (..., channels)."""
        if self.codes:
            return np.interp(values, self.codes, range(len(self.codes)))[..., None]
        if not self.turn:
            return values[..., None]
        return np.stack([wave(values * (2 * math.pi / self.turn)) for wave in (np.sin, np.cos)], -1)

    def decode(self, channels: NDArray, decimals: ArrayLike | None = None) -> NDArray:
        """(..., channels) to (...), within the variable's bounds, and rounded to its own or these ``decimals``."""
        channels = channels.astype(float)
        if self.codes:
            ranks = channels[..., 0].round().clip(0, len(self.codes) - 1)
            return np.interp(ranks, range(len(self.codes)), self.codes)
        if not self.turn:
            unit = 10.0 ** np.asarray(self.decimals if decimals is None else decimals)
            return (np.rint(channels[..., 0] * unit) / unit).clip(*self.bounds)
        return self.wrapped(np.arctan2(channels[..., 0], channels[..., 1]) * (self.turn / (2 * math.pi)))

    def wrapped(self, angles: NDArray) -> NDArray:
        start = -self.turn / 2 if self.lowest < 0 else 0
        return ((angles - start).round(self.decimals) % self.turn + start).round(self.decimals)

    def error(self, estimates: NDArray, readings: NDArray) -> NDArray:
        """For a direction, the short way round."""
        error = estimates - readings
        return (error + self.turn / 2) % self.turn - self.turn / 2 if self.turn else error

    def interval(self, estimates: NDArray, below: NDArray, above: NDArray) -> tuple[NDArray, NDArray]:
        """Its ends. That of a direction runs clockwise from the first to the second, which may be the smaller."""
        if self.turn:
            most = self.turn / 2 - 10.0**-self.decimals
            return self.wrapped(estimates - np.minimum(below, most)), self.wrapped(estimates + np.minimum(above, most))
        low, high = (estimates - below).round(self.decimals), (estimates + above).round(self.decimals)
        return low.clip(self.bounds[0], estimates), high.clip(estimates, self.bounds[1])


def channel_slices(variables: Sequence[Variable]) -> list[slice]:
    ends = np.cumsum([len(variable.channels) for variable in variables]).tolist()
    return [slice(end - len(variable.channels), end) for variable, end in zip(variables, ends, strict=True)]
