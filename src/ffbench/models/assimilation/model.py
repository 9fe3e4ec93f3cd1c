"""Assimilation: the posterior of the field, given a linear equation and the readings."""

import torch
from torch import Tensor

from ffbench.core.errors import FFBenchError, require, require_at_least
from ffbench.core.problem import Problem
from ffbench.core.records import Examples, Observations, Prediction, Queries
from ffbench.models.assimilation.periodic import PeriodicBasis
from ffbench.models.assimilation.regression import Basis, Posterior
from ffbench.models.assimilation.transport import TransportBasis
from ffbench.models.solved import Solved
from ffbench.physics.equations import TransportEquation, equation_from


class Assimilation(Solved):
    """Bayesian regression on solutions of the equation. It knows what the physics-informed models know, and no more.

    Fitting chooses the priors, the noise and the corrections to the equation from the training
    readings. Predicting conditions on whatever record it is given.

    Args:
        modes: On a periodic domain, the most cycles across it that the unknown start has.
        source_nodes: On the open domain, nodes per side of the unknown source; the start has about half as many.
        grids: On the open domain, the candidates for nodes per side of the model's own solver.
    """

    name = "assimilation"
    trained_steps: Tensor

    def __init__(self, modes: int = 10, source_nodes: int = 14, grids: tuple[int, ...] = (24, 32, 48)) -> None:
        require(1 <= modes <= 32, f"modes is {modes}; set it between 1 and 32.")
        require(2 <= source_nodes <= 48, f"source_nodes is {source_nodes}; set it between 2 and 48.")
        require_at_least(4, grids=min(grids, default=0))
        super().__init__()
        self.modes, self.source_nodes, self.grids = modes, source_nodes, grids
        self._posterior: tuple[Observations, Posterior] | None = None

    @property
    def width_out(self) -> int:
        return len(self.problem.outputs)

    def build(self, problem: Problem) -> None:
        super().build(problem)
        if problem.equation is None:
            raise FFBenchError("assimilation needs a simulation with a known equation; use hybrid for this data.")
        equation = equation_from(problem.equation)
        self.basis: Basis = (
            TransportBasis(equation, problem, self.source_nodes, self.grids)
            if isinstance(equation, TransportEquation)
            else PeriodicBasis(equation, problem, self.modes)
        )
        self.register_buffer("trained_steps", torch.tensor(0))

    def calibrate(self, record: Observations, validation: Examples) -> None:
        self.trained_steps.fill_(record.visible.any(0).nonzero().max() + 1)
        self.basis.tune(record)
        self._posterior = None

    def diagnostics(self) -> dict[str, float]:
        return {"noise": self.basis.noise(self.basis.settings).item()}

    def estimate(self, record: Observations, queries: Queries) -> Prediction:
        if self._posterior is None or self._posterior[0] is not record:
            # A forecast runs on from the training period, which ends before every target's origin.
            used = record.values[:, : int(self.trained_steps) if self.problem.horizon else None]
            self._posterior = record, self.basis.condition(Observations(record.positions, used))
        mean, variance = self._posterior[1](queries.coordinates)
        variance[:, 0] += self.basis.noise(self.basis.settings) ** 2 * (queries.sensors >= 0)
        return Prediction.gaussian(mean, variance.sqrt())
