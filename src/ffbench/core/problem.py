"""All that a model is told about a dataset before it sees a reading."""

from dataclasses import asdict, dataclass, field
from typing import Any

import torch

from ffbench.core.domain import Domain
from ffbench.core.errors import require
from ffbench.core.records import Observations


@dataclass(frozen=True)
class Problem:
    """Plain values only, so that a checkpoint can hold them.

    Attributes:
        channels: The channels that sensors read.
        outputs: The field's channels: those that sensors read, then those that none reads.
        mean: Each read channel's mean over the training readings.
        std: Their standard deviations.
        sensors: The positions of the sensors that have training readings.
        spacing: The mean distance from one of those sensors to its nearest neighbour.
        equation: A simulation's equation, as :meth:`ffbench.physics.equations.Equation.describe` gives it.
        horizon: In forecasting, how many steps before a query its readings end; otherwise 0.
        static: The names of the static covariates.
        covariates: The names of the changing covariates.
        units: Each read channel's unit, or an empty string.
        directions: The channels that are the sine of a direction. Its cosine is the next channel.
        precise: Whether the readings need float64 to keep their digits.
    """

    domain: Domain
    channels: list[str]
    outputs: list[str]
    mean: list[float]
    std: list[float]
    sensors: list[list[float]]
    spacing: float
    equation: dict[str, Any] | None = None
    horizon: int = 0
    static: list[str] = field(default_factory=list)
    covariates: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    directions: list[int] = field(default_factory=list)
    precise: bool = False

    @classmethod
    def of(cls, domain: Domain, channels: list[str], training: Observations) -> Problem:
        """That of a record with no equation and no unread channel."""
        mean, std = [], []
        for name, values in zip(channels, training.values.unbind(-1), strict=True):
            values = values[~values.isnan()].double()
            require(len(values), f"There are no training readings of {name}; leave that channel out.")
            mean.append(values.mean().item())
            std.append(values.std(correction=0).item() or 1.0)
        sensors = training.positions[training.reporting]
        distances = domain.distances(sensors, sensors)
        spacing = distances.masked_fill(distances == 0, max(domain.size)).amin(1).mean().item()
        return cls(
            domain,
            channels,
            channels,
            mean,
            std,
            sensors.tolist(),
            spacing,
            precise=training.values.dtype == torch.float64,
        )

    def to_plain(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Problem:
        return cls(**{**plain, "domain": Domain(**plain["domain"])})
