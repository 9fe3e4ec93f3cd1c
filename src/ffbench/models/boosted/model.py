"""The model ``boosted``."""

import numpy as np
from numpy.typing import NDArray

from ffbench.core.errors import require_at_least, require_positive
from ffbench.core.records import Examples, Observations
from ffbench.models.boosted import practice
from ffbench.models.boosted.features import Features, features
from ffbench.models.boosted.learners import boosted, fit_stack, fit_trees, stacked
from ffbench.models.var.analysis import MEAN, MEDIAN, Analysis
from ffbench.models.var.model import VAR

LEAST_EXAMPLES = 500
"""With fewer, the autoregression stands uncorrected."""
EXAMPLES, ROUNDS, SECONDS = 100_000, 16, 2.5
"""At an effort of 1, practice ends with this many examples or rounds, or at this estimate of its cost."""
HOLES_AT_ONCE = 2**16


class Boosted(VAR):
    """The autoregression, corrected by a linear stack of other estimates and then by LightGBM.

    Both learn from readings that are hidden again in the shapes of the record's own gaps. They predict the error in
    original units, as a multiple of its expected size, so no correction is ever exponentiated. Corrections fade in
    gaps much longer than any that they were learned on. Forecasts are the autoregression's.

    Args:
        trees: The number of trees.
        effort: A factor on the number of examples.
    """

    name = "boosted"

    def __init__(self, trees: int = 120, effort: float = 1.0) -> None:
        require_at_least(1, trees=trees)
        require_positive(effort=effort)
        super().__init__()
        self.powers, self.trees, self.effort = (0.5, 0.0, 1.0), trees, effort

    def learn(self, record: Observations, validation: Examples) -> None:
        if examples := self.practise(record):
            self.fit_learners(*examples)

    def practise(self, record: Observations) -> tuple[Features, NDArray] | None:
        """The features of readings that are hidden again, and the errors (N,) there; None if they are too few."""
        solution, parts, errors, spent = self.solution(record), [], [], 0.0
        tiles = [tile for tile in solution.tiling.tiles if tile.fitted]
        wanted = round(EXAMPLES * self.effort)
        for analysis, holes, readings in practice.rounds(solution.table, tiles, self.powers) if tiles else ():
            every = max(len(holes) * min(len(tiles), 4) // (2 * wanted), 1)
            parts.append(self.features(analysis, holes[::every]))
            errors.append(parts[-1].in_units(readings[::every]))
            spent += practice.cost(analysis) / min(len(tiles), 4)
            if max(sum(map(len, errors)) / EXAMPLES, len(parts) / ROUNDS, spent / SECONDS) >= self.effort:
                break
        return (Features.joined(parts), np.concatenate(errors)) if sum(map(len, errors)) >= LEAST_EXAMPLES else None

    def features(self, analysis: Analysis, holes: NDArray) -> Features:
        return features(analysis, holes, self.learned.values["weights"])

    def fit_learners(self, examples: Features, errors: NDArray) -> None:
        weights = examples.weights()
        slopes = fit_stack(examples, errors, weights)
        count = max(round(self.trees * min(len(errors) / 50_000, 1) ** 0.5), 1)
        trees = fit_trees(examples, stacked(slopes, examples), errors, weights, count)
        longest = float(np.quantile(examples.length, 0.99))
        self.learned.values |= {"stack": slopes, "trees": trees, "longest": longest}

    def corrections(self, examples: Features) -> NDArray:
        """(N, 2) in units: those of the stack, and of the stack with the trees."""
        start = stacked(self.learned.values["stack"], examples)
        return np.column_stack([start, boosted(self.learned.values["trees"], examples, start)])

    def corrected(self, examples: Features) -> NDArray:
        """(N, 4), as :meth:`answer` gives it before any fading."""
        answers = examples.base.copy()
        answers[:, [MEAN, MEDIAN]] += (examples.unit * self.corrections(examples)[:, 1])[:, None]
        return answers

    def answer(self, analysis: Analysis, holes: NDArray) -> NDArray:
        if "trees" not in self.learned.values or not len(holes):
            return super().answer(analysis, holes)
        parts = []
        for part in np.array_split(holes, len(holes) // HOLES_AT_ONCE + 1):
            examples = self.features(analysis, part)
            trust = 1 / (1 + (examples.length / (4 * self.learned.values["longest"])) ** 4)
            parts.append(examples.base + trust[:, None] * (self.corrected(examples) - examples.base))
        return np.concatenate(parts)
