"""Overlapping groups of stations, which keep the cost of a large network linear and its map continuous."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

MOST_IN_ONE = 400
"""Up to this many stations are solved together, exactly."""
CORE = 100
SIZE = 256
BLENDED = 8


class Neighbourhoods:
    """Every station is in the core of one neighbourhood, which also holds the stations around that core.

    Attributes:
        members: (B, M), each neighbourhood's stations.
        home: (S,), the neighbourhood whose core holds the station.
    """

    def __init__(self, coordinates: Tensor) -> None:
        from scipy.spatial import KDTree

        count = len(coordinates)
        self.home = torch.zeros(count, dtype=torch.long)
        self.members = torch.arange(count)[None]
        if count <= MOST_IN_ONE:
            return
        points = coordinates.numpy()
        self.tree = KDTree(points)
        cores = _halved(points, np.arange(count))
        for index, core in enumerate(cores):
            self.home[core] = index
        self.members = torch.from_numpy(np.stack([self._around(core) for core in cores]))

    def _around(self, core: NDArray) -> NDArray:
        """The core, then its stations' nearest neighbours, then their second nearest, and so on."""
        ranked = np.concatenate([core, self.tree.query(self.tree.data[core], SIZE)[1].T.ravel()])
        first_places = np.sort(np.unique(ranked, return_index=True)[1])
        return ranked[first_places[:SIZE]]

    def core(self, index: int) -> Tensor:
        """(M,), which members of a neighbourhood are its core."""
        return self.home[self.members[index]] == index

    def shares(self, coordinates: Tensor) -> Tensor:
        """(N, B), each neighbourhood's share in the estimate at a place. They sum to one, and are continuous.

        The nearest stations vote for their homes, each with a weight that is zero when it ceases to be one of them.
        """
        shares = coordinates.new_zeros(len(coordinates), len(self.members))
        if len(self.members) == 1:
            return shares + 1
        distances, nearest = map(torch.from_numpy, self.tree.query(coordinates.numpy(), BLENDED + 1))
        votes = (1 - distances / distances[:, -1:].clamp(min=1e-12)).square()
        votes[:, 0] += 1e-12  # for a place that is equally far from them all
        return shares.scatter_add(1, self.home[nearest], votes / votes.sum(1, keepdim=True))


def _halved(points: NDArray, stations: NDArray) -> list[NDArray]:
    """Cut across the longer side until no part has more than :data:`CORE` stations."""
    if len(stations) <= CORE:
        return [stations]
    own = points[stations]
    order = np.argsort(own[:, np.ptp(own, axis=0).argmax()], kind="stable")
    return [core for half in np.array_split(stations[order], 2) for core in _halved(points, half)]
