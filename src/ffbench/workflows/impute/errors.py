"""The errors that ``impute`` states: those measured on hidden readings, and the one to expect in the real gaps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.hiding import CLASSES, class_names
from ffbench.evaluation.bootstrap import resampling_weights
from ffbench.io.reading.variables import Variable
from ffbench.regimes.targets import TIME_BLOCKS
from ffbench.workflows.shared.estimates import half_widths

ALL_GAPS = "all gaps"
PRIOR_BLOCKS = 5
"""A class's own error counts for as much as the pooled one once it was measured in this many blocks of time."""
UNTRIED = 1.5
"""The factor by which the range reaches higher if all of the error lies in gaps of a kind that could not be tried."""


@dataclass(eq=False)
class Fills:
    """One variable's estimates (N, 3), with the class of each one's gap and its block of time."""

    variable: Variable
    estimates: NDArray
    classes: NDArray
    blocks: NDArray

    @classmethod
    def at(cls, variable: Variable, estimates: NDArray, classes: NDArray, cells: NDArray) -> Fills:
        """From ``estimates`` (S, T, 3) and ``classes`` (S, T), under ``cells`` (S, T)."""
        blocks = cells.nonzero()[1] * TIME_BLOCKS // cells.shape[1]
        return cls(variable, estimates[cells], classes[cells].clip(0, CLASSES - 1), blocks)

    @property
    def widths(self) -> NDArray:
        return np.add(*half_widths(self.variable, self.estimates))

    def by_class(self, weights: NDArray | None = None) -> NDArray:
        return np.bincount(self.classes, weights, CLASSES)


@dataclass(eq=False)
class Trial:
    """One method's ``fills`` of hidden ``readings`` (N,)."""

    method: str
    fills: Fills
    readings: NDArray

    @cached_property
    def errors(self) -> NDArray:
        return self.fills.variable.error(self.fills.estimates[:, 0], self.readings)

    def scores(self, among: NDArray) -> dict[str, float]:
        """Its scores on the readings ``among`` (N,), and ``spread``, the standard error of the RMSE's logarithm."""
        below, above = half_widths(self.fills.variable, self.fills.estimates[among])
        errors, (_, blocks) = self.errors[among], np.unique(self.fills.blocks[among], return_inverse=True)
        sums = np.column_stack([np.bincount(blocks, errors**2), np.bincount(blocks)])
        rmse = np.sqrt(np.divide(*(resampling_weights(len(sums)) @ sums).T))
        return {
            "rmse": rmse[0],
            "mae": np.abs(errors).mean(),
            "coverage": np.mean((-above <= errors) & (errors <= below)),
            "n": among.sum(),
            # A bootstrap of few blocks sees too little of the variation.
            "spread": np.hypot(rmse[1:].std() / (rmse[0] or 1), 0.5 / len(sums)),
        }


def error_rows(trials: list[Trial], real: Fills) -> list[dict[str, Any]]:
    """One variable's rows. The first of ``trials`` is the method used, which filled the ``real`` gaps."""
    rows: list[dict[str, Any]] = []
    names = class_names()
    gaps = real if len(real.classes) else trials[0].fills
    for trial in trials if len(trials[0].readings) else ():
        used, tried = trial is trials[0], np.flatnonzero(trial.fills.by_class())
        scores = pd.DataFrame([trial.scores(trial.fills.classes == kind) for kind in tried], tried)
        weights = _weights(tried, gaps.by_class())
        expected, untried = _expected(trial, trials[0].fills, gaps)
        overall = expected | {"coverage": weights @ scores["coverage"], "n": len(trial.readings)}
        by_class = {
            kind: row | _range(row["rmse"], row["rmse"], row["spread"]) for kind, row in scores.to_dict("index").items()
        }
        by_class |= untried if used else {}
        named = {ALL_GAPS: overall} | {names[kind]: by_class[kind] for kind in sorted(by_class)}
        for gap, row in named.items():
            unstated = {} if used else dict.fromkeys(("coverage", "rmse_low", "rmse_high"), np.nan)
            rows.append(
                {"variable": real.variable.name, "method": trial.method, "used": used, "gap": gap} | row | unstated
            )
    return rows


def _weights(tried: NDArray, counts: NDArray) -> NDArray:
    """Each ``tried`` class's share of ``counts`` (CLASSES,), in which an untried class counts towards the nearest."""
    nearest = np.abs(np.arange(CLASSES)[:, None] - tried).argmin(1)
    return np.bincount(nearest, counts, len(tried)) / counts.sum()


def _range(low: float, high: float, spread: float) -> dict[str, float]:
    """It reaches further up than down, since a sample more often misses the rare large errors than has too many."""
    return {"rmse_low": low * np.exp(-2.5 * spread), "rmse_high": high * np.exp(3 * spread)}


def _expected(trial: Trial, hidden: Fills, real: Fills) -> tuple[dict[str, float], dict[int, dict[str, float]]]:
    """The errors over all ``real`` gaps, and in each class of them that was not tried.

    The hidden readings give the ratio of the trial's errors to the widths of the intervals in ``hidden``. The real
    gaps' widths then say how much harder or easier they are, such as a blackout longer than any that could be hidden.
    """
    counts = real.by_class()
    blocks = np.array([len(np.unique(hidden.blocks[hidden.classes == kind])) for kind in range(CLASSES)])
    trust, sums = blocks / (blocks + PRIOR_BLOCKS), {}
    least = max(hidden.widths.mean() / 10, 1e-100)  # an interval without width does not rule out an error
    for metric, power in (("rmse", 2), ("mae", 1)):
        errors, widths = (
            hidden.by_class(np.abs(trial.errors) ** power),
            hidden.by_class((hidden.widths + least) ** power),
        )
        ratios = trust * errors / np.where(blocks > 0, widths, 1) + (1 - trust) * errors.sum() / widths.sum()
        sums[metric] = ratios * real.by_class((real.widths + least) ** power)

    measured = trial.scores(np.ones(len(trial.readings), bool))
    shares = np.bincount(real.blocks, (real.widths + least) ** 2)
    concentration = np.sqrt(np.square(shares / shares.sum()).sum())  # near 1 if one event holds most of the error

    def stated(among: NDArray) -> dict[str, float]:
        squares, count = sums["rmse"] * among, counts @ among
        # The real gaps are a sample too, and their own error varies about what is expected.
        sampling = max(measured["spread"] * np.sqrt(len(trial.readings) / count), concentration / 3)
        spread = min(np.hypot(measured["spread"], sampling), 0.6)
        widening = UNTRIED ** (squares @ (1 - trust) / (squares.sum() or 1))
        rmse = np.sqrt(squares.sum() / count)
        # The range also takes in the error as it was measured, in case the widths mislead.
        low, high = sorted([rmse, measured["rmse"]])
        return {"rmse": rmse, "mae": sums["mae"] @ among / count} | _range(low, high * widening, spread)

    untried = np.flatnonzero((counts > 0) & (blocks == 0)).tolist()
    return stated(np.ones(CLASSES)), {kind: stated(np.eye(CLASSES)[kind]) | {"n": 0} for kind in untried}
