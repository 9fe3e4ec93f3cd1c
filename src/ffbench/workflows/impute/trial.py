"""One variable's contest: which method fills it, how wide its intervals are, and what error to expect."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.hiding import CLASSES, class_names
from ffbench.io.reading.variables import Variable
from ffbench.workflows.impute.methods import Answer

COVERAGE = 0.9
LEAST_RUNS = 5
STANDARD_ERRORS = 1.5
ALL_GAPS = "all gaps"
COLUMNS = ["variable", "method", "used", "gap", "rmse", "mae", "coverage", "n"]


def stretch(misses: NDArray) -> float:
    """Split conformal prediction: the factor that makes an interval hold :data:`COVERAGE` of new readings."""
    return float(np.quantile(misses, min(COVERAGE * (1 + 1 / len(misses)), 1), method="higher"))


@dataclass(eq=False)
class Hidden:
    """One variable's hidden readings (N,), the classes of their gaps, and each method's answer for them."""

    variable: Variable
    readings: NDArray
    classes: NDArray
    opens: NDArray
    """(N,), whether each is the first of a run."""
    answers: dict[str, Answer]

    @classmethod
    def joined(cls, parts: Sequence[Hidden]) -> Hidden:
        arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in ("readings", "classes", "opens"))
        readings, classes, opens = arrays
        answers = {name: np.hstack([astuple(part.answers[name]) for part in parts]) for name in parts[0].answers}
        return cls(parts[0].variable, readings, classes, opens, {name: Answer(*each) for name, each in answers.items()})

    def weights(self, real: NDArray) -> NDArray:
        """(N,), by which each class counts as much as it does among the ``real`` (CLASSES,) missing cells."""
        counts = np.bincount(self.classes, minlength=CLASSES)
        tried = np.flatnonzero(counts)
        nearest = tried[np.abs(np.arange(CLASSES)[:, None] - tried).argmin(1)]
        shares = np.bincount(nearest, real if real.any() else counts, CLASSES)
        return (shares / shares.sum() / np.maximum(counts, 1))[self.classes]

    def best(self, real: NDArray) -> str:
        """The method of least squared error, among the first and those that beat it by more than chance."""
        first, runs = next(iter(self.answers)), self.opens.cumsum() - 1
        if self.opens.sum() < LEAST_RUNS:
            return first
        weights, gains = self.weights(real), {first: 0.0}
        for name in self.answers:
            gain = np.bincount(runs, weights * (self._errors(first) ** 2 - self._errors(name) ** 2))
            if gain.sum() > STANDARD_ERRORS * gain.std(ddof=1) * np.sqrt(len(gain)):
                gains[name] = gain.sum()
        return max(gains, key=gains.__getitem__)

    def factors(self, name: str, spread: float, has_intervals: bool) -> list[float]:
        """By class. One with few gaps leans on the method's own interval, or else on the readings' ``spread``."""
        answer, factors = self.answers[name], []
        misses = answer.misses(self.variable, self.readings)
        for kind, gaps in enumerate(np.bincount(self.classes[self.opens], minlength=CLASSES)):
            own = stretch(misses[self.classes == kind]) if gaps else 0.0
            if has_intervals:
                pooled = stretch(misses) if len(misses) >= 20 else 1.0
                factors.append((gaps * own + 10 * pooled) / (gaps + 10))
            else:
                factors.append(own + max(spread - own, 0) / (gaps + 1))
        return [float(factor) for factor in factors]

    def errors(self, used: str, factors: list[float], real: NDArray) -> pd.DataFrame:
        """Each method's error by class, and over all gaps as the record has them."""
        rows: list[list[Any]] = []
        for name, answer in self.answers.items() if len(self.readings) else ():
            errors, covered = self._errors(name), np.full(len(self.readings), np.nan)
            if name == used:
                covered = answer.misses(self.variable, self.readings) <= np.array(factors)[self.classes]
            kinds = {gap: self.classes == kind for kind, gap in enumerate(class_names())}
            for gap, weights in ({ALL_GAPS: self.weights(real)} | kinds).items():
                if weights.any():
                    squared, absolute, coverage = np.average([errors**2, np.abs(errors), covered], 1, weights)
                    count = len(errors) if gap == ALL_GAPS else weights.sum()
                    rows.append([self.variable.name, name, name == used, gap, squared**0.5, absolute, coverage, count])
        return pd.DataFrame(rows, columns=COLUMNS)

    def _errors(self, name: str) -> NDArray:
        return self.variable.error(self.answers[name].estimate, self.readings)
