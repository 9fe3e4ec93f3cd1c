"""Cutting a large network into patches, so that work grows with the number of sensors and not with its square."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

WHOLE = 64
"""A network of up to this many sensors is one patch."""
CORE, PATCH = 36, 48
"""A patch answers for up to ``CORE`` sensors, and reads the nearest others too, ``PATCH`` in all."""


@dataclass(eq=False)
class Patches:
    """P patches of K sensors.

    Attributes:
        members: (P, K), the sensors that each patch reads.
        patch: (S,), the patch that answers for each sensor.
        place: (S,), the sensor's index among that patch's members.
    """

    members: Tensor
    patch: Tensor
    place: Tensor

    @classmethod
    def of(cls, positions: Tensor, reporting: Tensor) -> Patches:
        everyone = torch.arange(len(positions), device=positions.device)
        if len(positions) <= WHOLE:
            return cls(everyone[None], torch.zeros_like(everyone), everyone)
        members, patch, place = [], torch.empty_like(everyone), torch.empty_like(everyone)
        cores = compact_groups(positions.cpu().numpy(), np.arange(len(positions)), -(-len(positions) // CORE))
        for index, core in enumerate(map(everyone.new_tensor, cores)):
            distance = (positions[:, None] - positions[core]).norm(dim=-1).amin(1).masked_fill(~reporting, torch.inf)
            distance[core] = torch.arange(-len(core), 0, device=core.device, dtype=distance.dtype)
            members.append(distance.topk(PATCH, largest=False).indices)
            patch[core], place[core] = index, everyone[: len(core)]
        return cls(torch.stack(members), patch, place)


def compact_groups(positions: NDArray, members: NDArray, count: int) -> list[NDArray]:
    """``members`` of ``positions`` (S, 2) as ``count`` equal groups, by cutting across the longer side in turn."""
    if count == 1:
        return [members]
    own, half = positions[members], count // 2
    ordered = members[own[:, np.ptp(own, axis=0).argmax()].argsort(stable=True)]
    first, second = np.split(ordered, [len(members) * half // count])
    return compact_groups(positions, first, half) + compact_groups(positions, second, count - half)
