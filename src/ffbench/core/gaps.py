"""Windows with a long margin, trained by hiding gaps like those of real networks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from ffbench.core.domain import Domain
from ffbench.core.errors import require_at_least, require_share
from ffbench.core.records import Observations, Queries
from ffbench.core.sampling import Batch, Sample, Windows

UNSEEN_SHARE = 0.2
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
        copied: The share of windows that get the record's own gaps from another time in place of the outages and
            blackouts.
    """

    points: float = 0.1
    outages: float = 0.2
    longest_outage: int = 400
    group_outages: float = 0.1
    blackouts: float = 0.1
    longest_blackout: int = 24
    copied: float = 0.0

    def __post_init__(self) -> None:
        require_share(
            points=self.points, outages=self.outages, group_outages=self.group_outages, blackouts=self.blackouts
        )
        require_share(copied=self.copied)
        require_at_least(1, longest_outage=self.longest_outage, longest_blackout=self.longest_blackout)


@dataclass(frozen=True, kw_only=True)
class GappedWindows(Windows):
    """Windows whose contexts run ``margin`` steps further on either side. Targets lie within the window itself.

    In a large network, the contexts of one sample hold one patch of sensors, and its queries number them as it does.
    """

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
        members, own = self._patch(record, readings[:, 0])
        if self.horizon:  # every reading of the drawn steps is a target, and lies beyond its context
            owner, asked = record.visible[members[:, None], readings[:, 1]].T.nonzero(as_tuple=True)
            queries = Queries.at_sensors(record.positions[members], asked, readings[owner, 1])
            targets = record.values[members[asked], readings[owner, 1]]
            return Batch(self._sample(record, members, self._starts(record, queries), queries), targets, record)
        count, sensors, channels = len(readings), len(members), record.values.shape[-1]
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
        positions, steps, values = self._context(record, members, readings[:, 1] - place)

        hidden = runs(self.gaps.blackouts, self.gaps.longest_blackout, 1).repeat(1, sensors, 1)
        hidden |= runs(self.gaps.group_outages, self.gaps.longest_outage, 1) & (
            uniform(sensors, 1) < 0.9 * uniform(1, 1)
        )
        points = torch.zeros_like(hidden)
        points[:, :, self.window] = uniform(sensors, self.length) < 2 * self.gaps.points * uniform(1, 1)
        points[each, own, self.margin + place] = True  # so that no batch is empty
        hidden |= points
        one_channel = (uniform(sensors, 1, 1) * channels).long() == torch.arange(channels, device=readings.device)
        outage = runs(self.gaps.outages, self.gaps.longest_outage, sensors)[..., None]
        hidden = hidden[..., None] | (outage & (one_channel | (uniform(sensors, 1, 1) > 0.2)))

        if self.gaps.copied and len(lenders := record.lending_steps):
            other = lenders[(uniform() * len(lenders)).long()] - (uniform() * self.length).long()
            copy = record.lent_gaps(members.expand(count, -1), self._steps(other))
            dark = copy.all(1, keepdim=True)  # far from the window, this is mostly the end of the record or of a split
            dark[:, :, max(self.margin - self.length, 0) : self.margin + 2 * self.length] = False
            copy &= ~dark
            hidden = torch.where(uniform(1, 1, 1) < self.gaps.copied, copy | points[..., None], hidden)

        whole = uniform(1) < self.hide_sensors
        unseen = uniform(sensors) < UNSEEN_SHARE
        unseen[each, own] = True
        unseen &= whole
        hidden = torch.where(whole[..., None, None], unseen[..., None, None], hidden)

        answers = values.masked_fill(~hidden, torch.nan)[:, :, self.window]
        owner, asked, places = (~answers.isnan().all(-1)).nonzero(as_tuple=True)
        queries = Queries.at_sensors(positions[0], asked, steps[owner, self.margin + places])
        values.masked_fill_(hidden, torch.nan)
        sample = Sample(positions, steps, values, queries, owner, record.reporting[members], unseen)
        return Batch(sample, answers[owner, asked, places], record)

    def groups(self, record: Observations, queries: Queries) -> Iterator[Tensor]:
        patch = record.patches.patch[_nearest_sensors(record, queries)]
        for members in patch.argsort(stable=True).split(patch.bincount().tolist()):
            if len(members):
                yield from (members[group] for group in super().groups(record, queries[members]))

    def gather(self, record: Observations, domain: Domain, queries: Queries) -> Sample:
        members, queries = self._localised(record, queries)
        return self._sample(record, members, self._starts(record, queries), queries)

    def overlapping(self, record: Observations, queries: Queries) -> tuple[Sample, Tensor]:
        """A sample that asks each query in the two windows around it, and weights (2, N) to blend the answers."""
        members, queries = self._localised(record, queries)
        half, steps = self.length // 2, queries.steps.clamp(0, record.steps - 1)
        later = steps // half * half
        twice = queries[torch.arange(len(queries), device=steps.device).repeat(2)]
        share = (steps - later + 0.5) / half
        return self._sample(record, members, torch.cat([later - half, later]), twice), torch.stack([1 - share, share])

    def _patch(self, record: Observations, sensors: Tensor) -> tuple[Tensor, Tensor]:
        """The members of the first sensor's patch, and each sensor's index among the members of its own."""
        patches = record.patches
        return patches.members[patches.patch[sensors[:1]]][0], patches.place[sensors]

    def _localised(self, record: Observations, queries: Queries) -> tuple[Tensor, Queries]:
        """The patch of one group of queries, and those with their sensors numbered as in it."""
        members, _ = self._patch(record, _nearest_sensors(record, queries[:1]))
        places = record.patches.place[queries.sensors].masked_fill(queries.sensors < 0, -1)
        return members, Queries(queries.coordinates, places, queries.static)

    def _sample(self, record: Observations, members: Tensor, starts: Tensor, queries: Queries) -> Sample:
        starts, owner = starts.unique(return_inverse=True)
        return Sample(*self._context(record, members, starts), queries, owner, record.reporting[members])

    def _steps(self, starts: Tensor) -> Tensor:
        return starts[:, None] + torch.arange(-self.margin, self.length + self.margin, device=starts.device)

    def _context(self, record: Observations, members: Tensor, starts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        steps = self._steps(starts)
        values = record.read(members.expand(len(starts), -1), steps)
        if self.horizon:  # the window ends at the origin
            values[:, :, self.window.stop :] = torch.nan
        return record.positions[members].expand(len(starts), -1, -1), steps, values


def _nearest_sensors(record: Observations, queries: Queries) -> Tensor:
    """(N,): each query's own sensor, or else one in the patch that answers for its place."""
    sensors, away = queries.sensors.clamp(min=0), queries.sensors < 0
    if len(record.patches.members) > 1:
        for part in away.nonzero()[:, 0].split(1024):
            sensors[part] = (queries.positions[part, None] - record.positions).norm(dim=-1).argmin(1)
    return sensors
