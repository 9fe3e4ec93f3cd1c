"""The model ``blend``."""

import numpy as np
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.core.records import Examples, Observations
from ffbench.models.blend.gating import BATCH, fit_gating, gated
from ffbench.models.blend.shares import classes_of, fit_shares
from ffbench.models.boosted.features import Features
from ffbench.models.boosted.model import Boosted
from ffbench.models.var.analysis import DOWN, MEAN, MEDIAN

STEPS = 800
"""Of the network, by default."""
STEPS_A_MINUTE = 8000
EFFORT_A_MINUTE = 4
MOST_EFFORT = 20
LEAST_PASSES, PASSES = 3, 6
"""The network sees each example at least and at most this often."""
LEAST_EXAMPLES = 10_000
LEAST_READINGS = 50_000
"""In a record with fewer, the learners that can memorise them have smaller safe shares."""
LEAST_GAIN = 0.01
"""By default there is no network if the trees take less than this share off the squared error on validation."""
MOST_VALIDATION = 40_000


class Blend(Boosted):
    """The default of ``impute``: the autoregression, corrected by a linear stack, by trees and by a small network.

    Their shares are learned on validation for each length of gap, and shrunk towards safe ones. The network, where
    there is one, also gives the median and the widths of the interval.

    Args:
        minutes: About how long to spend on the network and its examples. The work follows from this at a fixed rate,
            never from the clock. 0 trains none. By default it gets a second or two, and none where the trees show on
            validation that the autoregression leaves nothing to learn.
    """

    name = "blend"

    def __init__(self, minutes: float | None = None) -> None:
        require(minutes is None or 0 <= minutes < np.inf, f"minutes is {minutes}; set it to 0 or more.")
        effort = min(1 + EFFORT_A_MINUTE * (minutes or 0), MOST_EFFORT)
        super().__init__(round(90 * effort**0.5), effort)
        self.minutes = minutes

    def learn(self, record: Observations, validation: Examples) -> None:
        checks = self._checks(validation)
        if not (practised := self.practise(record)):
            return
        examples, errors = practised
        self.fit_learners(examples, errors)
        held, truth = checks or (examples[:0], errors[:0])
        if self.minutes or (self.minutes is None and len(errors) >= LEAST_EXAMPLES and self._pays(held, truth)):
            steps = STEPS + round(STEPS_A_MINUTE * (self.minutes or 0))
            width = 96 if min(steps, PASSES * len(errors) // BATCH) < 2000 else 192
            steps = min(max(steps, LEAST_PASSES * len(errors) // BATCH), PASSES * len(errors) // BATCH)
            self.learned.values["network"] = fit_gating(examples, errors, steps, width)

        safe = np.array([0.4, 0.6])
        if "network" in self.learned.values:
            is_large = (~record.values.isnan()).sum() >= LEAST_READINGS
            safe = np.array([0.15, 0.45, 0.4] if is_large else [0.3, 0.45, 0.25])
        safe *= len(errors) / (len(errors) + 2000)
        means, medians, _ = self._members(held)
        rest = held.weights(), held.length, safe
        self.learned.values["mean_shares"] = fit_shares(means, truth, *rest)
        self.learned.values["median_shares"] = fit_shares(medians, truth - _median_of(held), *rest, robust=True)

    def corrected(self, examples: Features) -> NDArray:
        means, medians, widths = self._members(examples)
        classes, values = classes_of(examples.length), self.learned.values
        answers = examples.base.copy()
        answers[:, MEAN] += examples.unit * np.vecdot(means, values["mean_shares"][classes])
        answers[:, MEDIAN] += examples.unit * np.vecdot(medians, values["median_shares"][classes])
        answers[:, DOWN:] = widths
        return answers

    def _members(self, examples: Features) -> tuple[NDArray, NDArray, NDArray]:
        """Each learner's correction (N, K) of the mean and of the median, in units, and the widths (N, 2)."""
        corrections = self.corrections(examples)
        if "network" not in self.learned.values:
            return corrections, corrections, examples.base[:, DOWN:]
        answers = gated(self.learned.values["network"], examples)
        means = np.column_stack([corrections, answers[:, MEAN]])
        # The others learn means, so the network's distance from mean to median goes with them.
        shift = answers[:, MEDIAN] - answers[:, MEAN] - _median_of(examples)
        return means, means + shift[:, None], answers[:, DOWN:] * examples.unit[:, None]

    def _checks(self, validation: Examples) -> tuple[Features, NDArray] | None:
        """The features of validation readings, and the autoregression's errors there."""
        parts, errors = [], []
        for analysis, holes, readings in self.validation_holes(validation):
            every = len(holes) // MOST_VALIDATION + 1
            parts.append(self.features(analysis, holes[::every]))
            errors.append(parts[-1].in_units(readings[::every]))
        return (Features.joined(parts), np.concatenate(errors)) if parts else None

    def _pays(self, held: Features, errors: NDArray) -> bool:
        """Whether the trees' gain comes within two standard errors of :data:`LEAST_GAIN`."""
        weights = held.weights()
        gains = weights * (errors**2 - (errors - self.corrections(held)[:, 1]) ** 2)
        doubt = np.sqrt(np.square(gains) @ held.length**0.5)
        return bool(gains.sum() + 2 * doubt > LEAST_GAIN * (weights @ errors**2))


def _median_of(examples: Features) -> NDArray:
    """(N,), the autoregression's median less its mean, in units."""
    return (examples.base[:, MEDIAN] - examples.base[:, MEAN]) / examples.unit
