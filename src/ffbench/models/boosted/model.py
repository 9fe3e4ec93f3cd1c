"""The model ``boosted``."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from ffbench.core.errors import require_at_least, require_positive
from ffbench.core.problem import Problem
from ffbench.core.records import Examples, Observations
from ffbench.models.boosted import practice
from ffbench.models.boosted.features import EDITION, Features, features
from ffbench.models.boosted.learners import boosted, fit_stack, fit_trees, stacked
from ffbench.models.var.analysis import MEAN, MEDIAN, Analysis
from ffbench.models.var.model import VAR

LEAST_EXAMPLES = 500
"""With fewer, the autoregression stands uncorrected."""
EXAMPLES, ROUNDS, SECONDS = 100_000, 16, 2.5
"""At an effort of 1, practice ends with this many examples or rounds, or at this estimate of its cost.

Rounds that are worth less count for less, but there are never more than half as many again.
"""
MOST_FOR_LOGARITHM = 50_000
"""A record of more cells does without the fill on the logarithmic scale, which its trees make up for."""
HOLES_AT_ONCE = 2**14
MOST_THREADS = 4


class Boosted(VAR):
    """The autoregression, corrected by a linear stack of other estimates and then by LightGBM.

    Both learn from readings that are hidden again in the shapes of the record's own gaps. They predict the error in
    original units, as a multiple of its expected size, so no correction is ever exponentiated. Corrections fade in
    gaps much longer than any that they were learned on. Forecasts are the autoregression's.

    Args:
        trees: The number of trees, for the usual number of examples.
        effort: A factor on the number of examples.
    """

    name = "boosted"

    def __init__(self, trees: int = 90, effort: float = 1.0) -> None:
        require_at_least(1, trees=trees)
        require_positive(effort=effort)
        super().__init__()
        self.powers, self.trees, self.effort = (0.5, 0.0, 1.0), trees, effort

    def build(self, problem: Problem) -> None:
        super().build(problem)
        self.learned.values["edition"] = EDITION

    def calibrate(self, record: Observations, validation: Examples) -> None:
        if record.values.numel() > MOST_FOR_LOGARITHM:
            self.learned.values["powers"] = [power for power in self.powers if power]
        super().calibrate(record, validation)

    def scales(self) -> tuple[float, ...]:
        return tuple(self.learned.values.get("powers", self.powers))

    def learn(self, record: Observations, validation: Examples) -> None:
        if examples := self.practise(record):
            self.fit_learners(*examples)

    def practise(self, record: Observations) -> tuple[Features, NDArray] | None:
        """The features of readings that are hidden again, and the errors (N,) there; None if they are too few."""
        solution, parts, errors = self.solution(record), list[Features](), list[NDArray]()
        tiles = [tile for tile in solution.tiling.tiles if tile.fitted]
        sharing, wanted, progress = min(len(tiles), 4), round(EXAMPLES * self.effort), np.zeros(3)
        for analysis, holes, readings in practice.rounds(solution.table, tiles, self.scales()) if tiles else ():
            every = max(len(holes) * sharing // (2 * wanted), 1)
            parts.append(Features.joined(_in_chunks(partial(self.features, analysis), holes[::every])))
            errors.append(parts[-1].in_units(readings[::every]))
            worth = practice.worth(parts[-1].novelty, int(analysis.sheet.holes.seen.sum()) * sharing)
            spent = len(errors[-1]) / EXAMPLES, practice.cost(analysis) / sharing / SECONDS, 1 / ROUNDS
            gained = np.array([worth, worth, max(worth, 2 / 3)]) * spent
            progress += gained
            del analysis  # before the next one is fitted
            if (progress + gained / 2).max() >= self.effort:
                break
        return (Features.joined(parts), np.concatenate(errors)) if sum(map(len, errors)) >= LEAST_EXAMPLES else None

    def features(self, analysis: Analysis, holes: NDArray) -> Features:
        values = self.learned.values
        return features(analysis, holes, values["weights"], values.get("edition", 1))

    def fit_learners(self, examples: Features, errors: NDArray) -> None:
        weights = examples.training_weights()
        slopes = fit_stack(examples, errors, weights)
        plenty = min(len(errors) / 50_000, max(len(errors) / (EXAMPLES * self.effort), 1))
        count = max(round(self.trees * plenty**0.5), 1)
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
        return np.concatenate(_in_chunks(partial(self._faded, analysis), holes))

    def _faded(self, analysis: Analysis, holes: NDArray) -> NDArray:
        examples = self.features(analysis, holes)
        trust = 1 / (1 + (examples.length / (4 * self.learned.values["longest"])) ** 4)
        return examples.base + trust[:, None] * (self.corrected(examples) - examples.base)


def _in_chunks[T](work: Callable[[NDArray], T], holes: NDArray) -> list[T]:
    """``work`` on each chunk of ``holes``. The first fills the caches, and threads then share out the others."""
    first, *others = np.array_split(holes, len(holes) // HOLES_AT_ONCE + 1)
    results = [work(first)]
    threads = min(torch.get_num_threads(), MOST_THREADS, len(others))
    if threads < 2:
        return [*results, *map(work, others)]
    with ThreadPoolExecutor(threads) as pool:
        return [*results, *pool.map(work, others)]
