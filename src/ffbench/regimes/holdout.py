"""The regime that hides whole sensors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ffbench.core.errors import require, require_at_least
from ffbench.regimes.base import Regime
from ffbench.sources.base import Role, Source

HELD_OUT = 3
VALIDATION_SHARE = 0.2
LEAST_PRESENT = 0.1


class Holdout(Regime):
    """Validates and tests at sensors that are never trained on.

    Unless they are named, the sensors are the dataset's usual ones, or else three and three at random among those
    with every channel at least 10% present. More of those then validate, up to ``validation_share``.

    Args:
        source: The simulator or reader.
        seed: The seed of a random choice of sensors.
        validation_sensors: Their names.
        test_sensors: Their names.
        folds: With more than one, sensor i of those with readings is tested in fold i mod ``folds``, and sensors of
            the next fold validate. ``each`` leaves one sensor out at a time, and ``published`` takes the folds that
            come with the dataset; sensors spread over the other folds then validate. One run trains every fold and
            pools the errors. The test always sees every sensor outside its own fold.
        validation_share: The share of the sensors that validate, where that is more than the usual three. With 0, a
            dataset keeps its published split.
    """

    name = "holdout"
    hides_sensors = True

    def __init__(
        self,
        source: Source,
        seed: int = 123,
        validation_sensors: list[str | int] | None = None,
        test_sensors: list[str | int] | None = None,
        folds: int | Literal["each", "published"] = 1,
        validation_share: float = VALIDATION_SHARE,
    ) -> None:
        super().__init__(source, seed)
        require(0 <= validation_share <= 0.5, f"validation_share is {validation_share}; set it between 0 and 0.5.")
        self.validation_share = validation_share
        if folds not in ("each", "published"):
            require_at_least(1, folds=int(folds))
        require(bool(validation_sensors) == bool(test_sensors), "Name both validation_sensors and test_sensors.")
        require(folds == 1 or not test_sensors, "K-fold holdout tests every sensor; drop folds or the sensor names.")
        self.named = (validation_sensors, test_sensors) if validation_sensors and test_sensors else None
        self.scheme = folds

    @cached_property
    def folds(self) -> int:  # type: ignore[override]
        return self.scheme if isinstance(self.scheme, int) else len(self._tested)

    @cached_property
    def _reporting(self) -> NDArray:
        return np.flatnonzero(self.dataset["readings"].notnull().any(["time", "channel"]))

    @cached_property
    def _tested(self) -> list[NDArray]:
        """The sensors that each fold tests."""
        sensors = self._reporting
        if self.scheme == "published":
            require(
                "fold" in self.dataset.coords,
                f"{self.dataset.attrs['name']} has no published folds; set folds to a number, or to each.",
            )
            published = self.dataset["fold"].to_numpy()[sensors]
            return [sensors[published == fold] for fold in np.unique(published)]
        count = len(sensors) if self.scheme == "each" else int(self.scheme)
        require(count <= len(sensors), f"Only {len(sensors)} sensors have readings; lower folds to that or less.")
        return [sensors[fold::count] for fold in range(count)]

    def split(self, present: NDArray, fold: int) -> NDArray:
        unplaced = self.dataset.attrs.get("unplaced")
        require(not unplaced, f"Holdout needs every station's coordinates; add those of {(unplaced or [''])[0]}.")
        validation, test = self._single() if self.scheme == 1 else self._fold(fold)
        roles = np.full(present.shape, Role.TRAIN)
        roles[validation], roles[test] = Role.VALIDATION, Role.TEST
        return roles

    @property
    def _validating(self) -> int:
        return round(self.validation_share * len(self._reporting))

    def _fold(self, fold: int) -> tuple[NDArray, NDArray]:
        test, wanted = self._tested[fold], max(HELD_OUT, self._validating)
        if isinstance(self.scheme, int):
            return self._tested[(fold + 1) % self.folds][:wanted], test
        others = np.roll(np.setdiff1d(self._reporting, test), -fold)
        count = min(wanted, len(others) // 2)
        return others[np.linspace(0, len(others), count, endpoint=False).astype(int)], test

    def _single(self) -> tuple[NDArray, NDArray]:
        if self.named:
            return self._indices(self.named)
        share = self.dataset["readings"].notnull().mean("time").min("channel").to_numpy()
        eligible = np.random.default_rng(self.seed).permutation(np.flatnonzero(share >= LEAST_PRESENT))
        count, usual = min(HELD_OUT, len(eligible) // 3), self.dataset.attrs.get("holdout")
        validation, test = self._indices(usual) if usual else (eligible[:count], eligible[count : 2 * count])
        others = eligible[~np.isin(eligible, [*validation, *test])]
        added = min(max(self._validating - len(validation), 0), len(others) // 2)
        return np.concatenate([validation, others[:added]]), test

    def _indices(self, named: Sequence[Sequence[str | int]]) -> tuple[NDArray, NDArray]:
        known = self.dataset["sensor"].to_numpy()
        validation, test = ([str(name) for name in names] for names in named)
        for name in validation + test:
            require(name in known, f"There is no sensor '{name}'; choose from {', '.join(known[:40])}.")
            require(name not in validation or name not in test, f"Sensor '{name}' cannot both validate and test.")
        return np.flatnonzero(np.isin(known, validation)), np.flatnonzero(np.isin(known, test))
