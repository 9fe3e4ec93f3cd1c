"""The regime that hides whole sensors."""

import numpy as np
from numpy.typing import NDArray

from ffbench.core.errors import require, require_at_least
from ffbench.regimes.base import Regime
from ffbench.sources.base import Role, Source

HELD_OUT = 3
LEAST_PRESENT = 0.1


class Holdout(Regime):
    """Validates and tests at sensors that are never trained on.

    Unless they are named, the sensors are the dataset's usual ones, or else three and three at random among those
    with every channel at least 10% present.

    Args:
        source: The simulator or reader.
        seed: The seed of a random choice of sensors.
        validation_sensors: Their names.
        test_sensors: Their names.
        folds: With more than one, sensor i of those with readings is tested in fold i mod ``folds``, and up to three
            sensors of the next fold validate. One run trains every fold and pools the errors.
    """

    name = "holdout"
    hides_sensors = True

    def __init__(
        self,
        source: Source,
        seed: int = 123,
        validation_sensors: list[str | int] | None = None,
        test_sensors: list[str | int] | None = None,
        folds: int = 1,
    ) -> None:
        super().__init__(source, seed)
        require_at_least(1, folds=folds)
        require(bool(validation_sensors) == bool(test_sensors), "Name both validation_sensors and test_sensors.")
        require(folds == 1 or not test_sensors, "K-fold holdout tests every sensor; drop folds or the sensor names.")
        self.named = (validation_sensors, test_sensors) if validation_sensors and test_sensors else None
        self.folds = folds

    def split(self, present: NDArray, fold: int) -> NDArray:
        unplaced = self.dataset.attrs.get("unplaced")
        require(not unplaced, f"Holdout needs every station's coordinates; add those of {(unplaced or [''])[0]}.")
        validation, test = self._fold(present, fold) if self.folds > 1 else self._single()
        roles = np.full(present.shape, Role.TRAIN)
        roles[validation], roles[test] = Role.VALIDATION, Role.TEST
        return roles

    def _fold(self, present: NDArray, fold: int) -> tuple[NDArray, NDArray]:
        sensors = np.flatnonzero(present.any(1))
        require(self.folds <= len(sensors), f"Only {len(sensors)} sensors have readings; lower folds to that or less.")
        return sensors[(fold + 1) % self.folds :: self.folds][:HELD_OUT], sensors[fold :: self.folds]

    def _single(self) -> tuple[NDArray, NDArray]:
        named = self.named or self.dataset.attrs.get("holdout")
        if named is None:
            share = self.dataset["readings"].notnull().mean("time").min("channel").to_numpy()
            eligible = np.random.default_rng(self.seed).permutation(np.flatnonzero(share >= LEAST_PRESENT))
            count = min(HELD_OUT, len(eligible) // 3)
            return eligible[:count], eligible[count : 2 * count]
        known = self.dataset["sensor"].to_numpy()
        validation, test = ([str(name) for name in names] for names in named)
        for name in validation + test:
            require(name in known, f"There is no sensor '{name}'; choose from {', '.join(known[:40])}.")
            require(name not in validation or name not in test, f"Sensor '{name}' cannot both validate and test.")
        return np.flatnonzero(np.isin(known, validation)), np.flatnonzero(np.isin(known, test))
