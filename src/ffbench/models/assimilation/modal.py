"""Bases of modes: how many to use, and how far to widen the field's intervals. Both come from the readings alone."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ffbench.core.records import QUANTILES, Observations
from ffbench.models.assimilation.regression import Basis, Normal, total
from ffbench.models.calibration import conformal_quantile

GROUPS = 16
"""Sensors are left out in at most this many groups."""
ENOUGH_GROUPS = 9
"""The fewest that can vouch for a 90% interval, since a new one exceeds the worst of n with probability 1 / (n + 1)."""
UNMEASURED = 2.5
"""The least widening with fewer groups. Simulations with three to seven sensors needed between 1 and 2.3."""
PROBES = 200
"""A group that is left out is estimated at about this many of its readings."""
DECISIVE = 10.0
"""A difference in log evidence that ends a search."""


@dataclass(eq=False)
class Group:
    """Some sensors' normal equations, and the features (P, M) of a few readings spread through theirs."""

    normal: Normal
    probes: Tensor

    def __mul__(self, weight: float) -> Group:
        return Group(self.normal * weight, self.probes)

    def select(self, kept: Tensor) -> Group:
        return Group(self.normal.select(kept), self.probes[:, kept])


def probed(rows: Tensor) -> Tensor:
    """A copy of about :data:`PROBES` of ``rows``, evenly spaced."""
    return rows[:: max(len(rows) // PROBES, 1)].clone()


class ModalBasis(Basis):
    """Solutions that are ordered by their cycles across the domain.

    Attributes:
        modes: The most cycles in use.
        misfit: The RMS of the error that no weight stands for. It is added to the field's uncertainty.
    """

    modes: Tensor
    misfit: Tensor

    def __init__(self, settings: int, size: float, modes: int) -> None:
        super().__init__(settings, size)
        self.register_buffer("modes", torch.tensor(modes))
        self.register_buffer("misfit", torch.tensor(0.0))

    def diagnostics(self) -> dict[str, float]:
        return super().diagnostics() | {"modes": self.modes.item(), "misfit": self.misfit.item()}

    @abstractmethod
    def groups(self, record: Observations) -> list[Group]:
        """The readings of ``record``, with sensor i in group i mod :data:`GROUPS`."""

    @abstractmethod
    def cycles(self, count: int) -> Tensor:
        """(``count``,), the least :attr:`modes` at which each of the weights now in use is kept."""

    def normal(self, record: Observations) -> Normal:
        return total(group.normal for group in self.groups(record))

    def choose_modes(self, groups: list[Group], candidates: Sequence[int]) -> tuple[list[Group], float]:
        """Keep the candidate with the most evidence. None may exceed the present :attr:`modes`.

        Returns:
            The groups for that candidate, and its lead in log evidence over the next smaller one.
        """
        normal = total(group.normal for group in groups)
        cycles, costs, settings = self.cycles(len(normal.moment)), {}, {}
        for modes in sorted(candidates, reverse=True):
            self.modes.fill_(modes)
            costs[modes] = self.fit_settings(normal.select(cycles <= modes), iterations=20)
            settings[modes] = self.settings.clone()
            if costs[modes] > min(costs.values()) + DECISIVE:
                break
        best = min(costs, key=lambda modes: costs[modes])
        self.modes.fill_(best)
        self.settings.copy_(settings[best])
        lead = min((cost for modes, cost in costs.items() if modes < best), default=costs[best]) - costs[best]
        return [group.select(cycles <= best) for group in groups], lead

    def measure_widening(self, groups: list[Group]) -> None:
        """Leave out each group, and widen the intervals until they hold 90% of the estimates that include it.

        Noise hides the field's error in the readings themselves. But if the model is right, the change of an estimate
        when readings are added has the variance that they remove, and that can be checked.
        """
        groups = [group for group in groups if group.normal.count]
        least = 1.0 if len(groups) >= ENOUGH_GROUPS else UNMEASURED  # sensors cannot show that narrower would do
        if len(groups) < 3:
            self.widening.fill_(least)
            return
        everything = total(group.normal for group in groups)
        root, noise = self.prior(self.settings, len(everything.moment)), self.noise(self.settings)
        mean, spread = everything.posterior(root, noise)
        changes = []
        for group in groups:
            other_mean, other_spread = (everything + group.normal * -1).posterior(root, noise)
            removed = (group.probes @ other_spread).square().sum(1) - (group.probes @ spread).square().sum(1)
            changes.append((group.probes @ (mean - other_mean)).abs() / removed.clamp(min=1e-30).sqrt())
        factor = conformal_quantile(torch.cat(changes)) / torch.special.ndtri(QUANTILES[-1])
        self.widening.copy_(factor.clamp(min=least))
