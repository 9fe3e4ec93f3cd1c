"""Readings averaged over short intervals, which makes their normal equations cheap."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ffbench.models.assimilation.modal import GROUPS, Group, probed
from ffbench.models.assimilation.regression import Normal, total


@dataclass(eq=False)
class Series:
    """One sensor's readings, averaged over each interval between the solver's knots.

    Attributes:
        frames: (B,), the mean time step of each interval's readings.
        means: (B,), their mean.
        counts: (B,), their number.
        scatter: The sum of squares of all readings about those means.
        features: (B, M), what each weight adds to the means.
    """

    frames: Tensor
    means: Tensor
    counts: Tensor
    scatter: Tensor
    features: Tensor

    @classmethod
    def of(cls, values: Tensor, knots: int, steps: int) -> Series:
        """From ``values`` (T,), which are NaN where there is no reading. It has no features yet."""
        frames = values.isfinite().nonzero()[:, 0]
        readings = values[frames].double()
        _, interval, counts = (frames * knots // (steps - 1)).unique(return_inverse=True, return_counts=True)

        def averaged(terms: Tensor) -> Tensor:
            return terms.new_zeros(len(counts)).index_add(0, interval, terms) / counts

        means = averaged(readings)
        scatter = (readings - means[interval]).square().sum()
        return cls(averaged(frames.double()), means, counts.double(), scatter, means.new_zeros(len(means), 0))

    def normal(self) -> Normal:
        """The normal equations of all the readings."""
        roots = self.counts.sqrt()
        binned = Normal.of(self.features * roots[:, None], self.means * roots)
        return replace(binned, energy=binned.energy + self.scatter, count=self.counts.sum().item())


def grouped(design: list[Series]) -> list[Group]:
    """Gives the last two features of each series columns of their own, after those that all share."""
    shared, groups = design[0].features.shape[1] - 2, []
    for first in range(min(GROUPS, len(design))):
        normals, rows = [], []
        for sensor in range(first, len(design), GROUPS):
            series = design[sensor]
            features = series.means.new_zeros(len(series.means), shared + 2 * len(design))
            features[:, :shared] = series.features[:, :shared]
            features[:, shared + 2 * sensor : shared + 2 * sensor + 2] = series.features[:, shared:]
            normals.append(replace(series, features=features).normal())
            rows.append(features)
        groups.append(Group(total(normals), probed(torch.cat(rows))))
    return groups
