"""The split of a map: whole stations are left out in turn."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ffbench.regimes import Regime
from ffbench.sources.base import Role, Source

FOLDS = 10
NO_FOLD = -1


class StationsLeftOut(Regime):
    """Every tenth place is tested, and those of the next fold validate. :data:`NO_FOLD` tests none.

    Stations at one place stay together, since a twin would give its partner's readings away.
    """

    name = "station left out"
    hides_sensors = True
    required_roles = (Role.TRAIN,)

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.folds = int(self.fold_of.max()) + 1

    @cached_property
    def fold_of(self) -> NDArray:
        """(S,)."""
        places = self.dataset["x"].to_numpy() + 1j * self.dataset["y"].to_numpy()
        _, firsts, place_of = np.unique(places, return_index=True, return_inverse=True)
        return firsts.argsort().argsort()[place_of] % FOLDS

    def split(self, present: NDArray, fold: int) -> NDArray:
        roles = np.full(present.shape, Role.TRAIN)
        if self.folds - (fold != NO_FOLD) > 1:
            roles[self.fold_of == (fold + 1) % self.folds] = Role.VALIDATION
        roles[self.fold_of == fold] = Role.TEST
        return roles
