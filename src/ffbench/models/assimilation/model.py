"""Assimilation: the posterior of the field, given a linear equation and the readings."""

import torch
from torch import Tensor

from ffbench.core.errors import FFBenchError, require, require_at_least
from ffbench.core.problem import Problem
from ffbench.core.records import Examples, Observations, Prediction, Queries
from ffbench.models.assimilation.periodic import PeriodicBasis
from ffbench.models.assimilation.regression import Basis, Posterior
from ffbench.models.assimilation.scope import NEEDS, solvable_equation
from ffbench.models.assimilation.transport import TransportBasis
from ffbench.models.assimilation.upwind import UpwindBasis
from ffbench.models.calibration import Calibration
from ffbench.models.solved import Solved
from ffbench.physics.equations import TransportEquation


class ReadingCalibration(Calibration):
    """Leaves the field's intervals alone: a scale that is measured on readings mostly describes their noise."""

    def forward(self, prediction: Prediction, record: Observations, queries: Queries) -> Prediction:
        scaled = super().forward(prediction, record, queries).quantiles
        if scaled is None or prediction.quantiles is None:
            return prediction
        return Prediction(prediction.mean, scaled.where(queries.sensors[:, None, None] >= 0, prediction.quantiles))


class Assimilation(Solved):
    """Bayesian regression on solutions of the equation. It knows what the physics-informed models know, and no more.

    Fitting chooses the priors, the noise and the corrections to the equation from the training
    readings. Predicting conditions on whatever record it is given.

    Args:
        modes: The most cycles across the domain that the unknown start or source may have. The evidence chooses how
            many it has.
        source_nodes: With ``grids``, nodes per side of the unknown source; the start has about half as many.
        grids: On the open domain, solve with the simulator's own upwind scheme, on the best of these nodes per side.
            That flatters the score on upwind data, and its intervals on the field are not calibrated.
    """

    name = "assimilation"
    trained_steps: Tensor

    def __init__(self, modes: int = 16, source_nodes: int = 14, grids: tuple[int, ...] | None = None) -> None:
        require(1 <= modes <= 32, f"modes is {modes}; set it between 1 and 32.")
        require(2 <= source_nodes <= 48, f"source_nodes is {source_nodes}; set it between 2 and 48.")
        if grids is not None:
            require_at_least(4, grids=min(grids, default=0))
        super().__init__()
        self.modes, self.source_nodes, self.grids = modes, source_nodes, grids
        self._posterior: tuple[Observations, Posterior] | None = None

    @property
    def width_out(self) -> int:
        return len(self.problem.outputs)

    def build(self, problem: Problem) -> None:
        super().build(problem)
        equation = solvable_equation(problem)
        if equation is None:
            raise FFBenchError(f"assimilation {NEEDS}; use hybrid or a physics-informed model for this data.")
        self.basis: Basis
        if not isinstance(equation, TransportEquation):
            self.basis = PeriodicBasis(equation, problem, self.modes)
        elif self.grids:
            self.basis = UpwindBasis(equation, problem, self.source_nodes, self.grids)
        else:
            self.basis = TransportBasis(equation, problem, self.modes)
        self.calibration = ReadingCalibration(problem)
        self.register_buffer("trained_steps", torch.tensor(0))

    def calibrate(self, record: Observations, validation: Examples) -> None:
        self.trained_steps.fill_(record.visible.any(0).nonzero().max() + 1)
        self._posterior = record, self.basis.condition(self.basis.tune(record))

    def diagnostics(self) -> dict[str, float]:
        return self.basis.diagnostics()

    def estimate(self, record: Observations, queries: Queries) -> Prediction:
        if self._posterior is None or self._posterior[0] is not record:
            # A forecast runs on from the training period, which ends before every target's origin.
            used = record.values[:, : int(self.trained_steps) if self.problem.horizon else None]
            self._posterior = record, self.basis.condition(self.basis.normal(Observations(record.positions, used)))
        mean, variance = self._posterior[1](queries.coordinates)
        variance[queries.sensors < 0] *= self.basis.widening**2
        variance[:, 0] += self.basis.noise(self.basis.settings) ** 2 * (queries.sensors >= 0)
        return Prediction.gaussian(mean, variance.sqrt())
