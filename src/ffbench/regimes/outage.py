"""The regime that hides hours to weeks at a sensor."""

import numpy as np
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.regimes.base import Regime
from ffbench.sources.base import Role, Source

SHARE = 0.1
USUAL_LENGTHS = (6, 24, 168, 336)


class Outage(Regime):
    """Seeded runs at one sensor hide a tenth of the readings for validation and a tenth for the test.

    A dataset with an outage protocol of its own (``aqi36``) uses that instead.

    Args:
        source: The simulator or reader.
        seed: The seed of the runs.
        lengths: The runs' lengths in steps. Each length hides an equal share of the readings. By default they are the
            dataset's own, or else 6, 24, 168 and 336.
    """

    name = "outage"

    def __init__(self, source: Source, seed: int = 123, lengths: tuple[int, ...] | None = None) -> None:
        super().__init__(source, seed)
        require(
            lengths is None or (lengths and min(lengths) >= 1),
            "lengths must list one or more run lengths of at least one step.",
        )
        self.lengths = lengths

    def test_context(self, roles: NDArray) -> NDArray:
        own = self.dataset.get("outage_context")
        return super().test_context(roles) if own is None else own.to_numpy() & (roles != Role.TEST)

    def split(self, present: NDArray, fold: int) -> NDArray:
        if "outage_role" in self.dataset:
            return self.dataset["outage_role"].to_numpy()
        sensors, steps = present.shape
        lengths = self.lengths or self.dataset.attrs.get("outage_lengths", USUAL_LENGTHS)
        require(2 * max(lengths) <= steps, f"The record has only {steps} steps; keep lengths under half of that.")
        rng, roles = np.random.default_rng(self.seed), np.full(present.shape, Role.TRAIN)
        quota = SHARE * present.sum() / len(lengths)
        for length in sorted(lengths, reverse=True):
            for role in (Role.TEST, Role.VALIDATION):
                hidden = 0
                for _ in range(100 * present.size // length):
                    sensor, start = rng.integers(sensors), rng.integers(steps - length + 1)
                    # Runs never touch, so that each gap has the length that it was given.
                    if (roles[sensor, max(start - 1, 0) : start + length + 1] == Role.TRAIN).all():
                        roles[sensor, start : start + length] = role
                        hidden += present[sensor, start : start + length].sum()
                    if hidden >= quota:
                        break
                require(hidden >= quota, f"Outages of {length} steps do not fit in this record; shorten lengths.")
        return roles
