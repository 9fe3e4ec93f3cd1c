"""Windows with a long margin, trained by hiding gaps like those of real networks."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from ffbench.core.domain import Domain
from ffbench.core.errors import require_at_least, require_share
from ffbench.core.records import Observations, Queries
from ffbench.core.sampling import Batch, Sample, Windows

STRANGERS = 0.2
"""The share of the sensors that a context hides, when it hides whole sensors."""


@dataclass(frozen=True)
class Gaps:
    """The gaps that training cuts into each window. Lengths are log-uniform from one step.

    Args:
        points: The mean share of scattered readings.
        outages: The share of sensors that get an outage. A fifth of the outages take one channel only.
        longest_outage: In steps.
        group_outages: The share of windows in which one outage hits up to nine sensors in ten, as when an operator's
            feed fails.
        blackouts: The share of windows in which the whole network goes dark.
        longest_blackout: In steps.
    """

    points: float = 0.1
    outages: float = 0.2
    longest_outage: int = 400
    group_outages: float = 0.1
    blackouts: float = 0.1
    longest_blackout: int = 24

    def __post_init__(self) -> None:
        require_share(
            points=self.points, outages=self.outages, group_outages=self.group_outages, blackouts=self.blackouts
        )
        require_at_least(1, longest_outage=self.longest_outage, longest_blackout=self.longest_blackout)


@dataclass(frozen=True, kw_only=True)
class GappedWindows(Windows):
    """Windows whose contexts run ``margin`` steps further on either side. Targets lie within the window itself."""

    margin: int = 0
    gaps: Gaps = Gaps()

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(0, margin=self.margin)

    @property
    def window(self) -> slice:
        """Where the window lies in its context."""
        return slice(self.margin, self.margin + self.length)

    def draw(self, record: Observations, domain: Domain, readings: Tensor, generator: torch.Generator) -> Batch:
        if self.horizon:
            return super().draw(record, domain, readings, generator)
        count, sensors, channels = len(readings), len(record.positions), record.values.shape[-1]
        each = torch.arange(count, device=readings.device)

        def uniform(*shape: int) -> Tensor:
            return torch.rand(count, *shape, generator=generator, device=readings.device)

        def runs(share: float, longest: int, rows: int) -> Tensor:
            """(B, rows, L): runs that overlap the window."""
            length = (uniform(rows, 1) * math.log(longest + 1)).exp().floor()
            first = self.margin + (uniform(rows, 1) * (self.length + length - 1)).floor() - length + 1
            places = torch.arange(steps.shape[1], device=readings.device)
            return (uniform(rows, 1) < share) & (places >= first) & (places < first + length)

        place = (uniform() * self.length).long()
        positions, steps, values = self._read(record, readings[:, 1] - place)

        hidden = runs(self.gaps.blackouts, self.gaps.longest_blackout, 1).repeat(1, sensors, 1)
        hidden |= runs(self.gaps.group_outages, self.gaps.longest_outage, 1) & (
            uniform(sensors, 1) < 0.9 * uniform(1, 1)
        )
        hidden[:, :, self.window] |= uniform(sensors, self.length) < 2 * self.gaps.points * uniform(1, 1)
        hidden[each, readings[:, 0], self.margin + place] = True  # so that no batch is empty
        one_channel = (uniform(sensors, 1, 1) * channels).long() == torch.arange(channels, device=readings.device)
        outage = runs(self.gaps.outages, self.gaps.longest_outage, sensors)[..., None]
        hidden = hidden[..., None] | (outage & (one_channel | (uniform(sensors, 1, 1) > 0.2)))

        whole = uniform(1) < self.hide_sensors
        strangers = uniform(sensors) < STRANGERS
        strangers[each, readings[:, 0]] = True
        strangers &= whole
        hidden = torch.where(whole[..., None, None], strangers[..., None, None], hidden)

        answers = values.masked_fill(~hidden, torch.nan)[:, :, self.window]
        owner, asked, places = (~answers.isnan().all(-1)).nonzero(as_tuple=True)
        queries = Queries.at_sensors(record.positions, asked, steps[owner, self.margin + places])
        values.masked_fill_(hidden, torch.nan)
        sample = Sample(positions, steps, values, queries, owner, record.reporting, strangers)
        return Batch(sample, answers[owner, asked, places], record)

    def overlapping(self, record: Observations, queries: Queries) -> tuple[Sample, Tensor]:
        """A sample that asks each query in the two windows around it, and weights (2, N) to blend the answers."""
        half, steps = self.length // 2, queries.steps.clamp(0, record.steps - 1)
        later = steps // half * half
        starts, owner = torch.cat([later - half, later]).unique(return_inverse=True)
        twice = queries[torch.arange(len(queries), device=steps.device).repeat(2)]
        share = (steps - later + 0.5) / half
        return Sample(*self._read(record, starts), twice, owner, record.reporting), torch.stack([1 - share, share])

    def _read(self, record: Observations, starts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        positions, steps, values = self._read_steps(record, starts - self.margin, self.length + 2 * self.margin)
        if self.horizon:  # the window ends at the origin
            values[:, :, self.window.stop :] = torch.nan
        return positions, steps, values
