"""The control ``forcing``."""

from collections.abc import Callable

import torch
from torch import Tensor

from ffbench.core.errors import FFBenchError
from ffbench.core.problem import Problem
from ffbench.core.records import Observations, Prediction, Queries
from ffbench.models.assimilation.propagator import Corrections, Propagator
from ffbench.models.assimilation.regression import on_grid, readings_of
from ffbench.models.assimilation.scope import NEEDS, solvable_equation
from ffbench.models.assimilation.waves import Forcing, operator
from ffbench.models.control import Control
from ffbench.physics.equations import Equation, TransportEquation

FITTED_READINGS = 10_000
NODES = 32
"""Per side of the grid on which transport is solved."""

type Terms = Callable[[Tensor], Tensor]
"""Maps coordinates (N, 3) to (N, 1 + K): the known part of the field, and K parts whose sizes are unknown."""


class KnownForcing(Control):
    """The equation's answer to what is known: its forcing, from a start that is the same everywhere.

    An unknown source is also taken to be the same everywhere. The readings give only those one or two levels, by least
    squares, so a model that does no better has learned nothing about the field's pattern from the sensors.
    """

    name = "forcing"

    def __init__(self) -> None:
        super().__init__()

    def build(self, problem: Problem) -> None:
        super().build(problem)
        equation = solvable_equation(problem)
        if equation is None:
            raise FFBenchError(f"forcing {NEEDS}; use mean for this data.")
        self._equation = equation
        self._terms: Terms | None = None

    def interpolate(self, record: Observations, queries: Queries) -> Prediction:
        if self._terms is None:
            self._terms = _terms(self._equation, self.problem)
        terms = self._terms

        def levels(values: Tensor) -> Tensor:
            sensors, steps, readings = (part.cpu() for part in readings_of(record))
            chosen = torch.randperm(len(steps), generator=torch.Generator().manual_seed(0))[:FITTED_READINGS]
            parts = terms(Queries.at_sensors(record.positions.cpu(), sensors[chosen], steps[chosen]).coordinates)
            return parts[:, 1:].pinverse() @ (readings[chosen] - parts[:, 0])

        parts = terms(queries.coordinates.cpu())
        field = parts[:, 0] + parts[:, 1:] @ self.once(record, levels)
        return Prediction(field[:, None].to(self.mean))


def _terms(equation: Equation, problem: Problem) -> Terms:
    """On the CPU, in float64."""
    domain = problem.domain
    if isinstance(equation, TransportEquation):
        propagator = Propagator(equation, domain, NODES, Corrections(), torch.device("cpu"))
        source, start = torch.eye(2)[..., None, None].expand(2, 2, NODES, NODES)
        responses = on_grid(torch.stack(list(propagator.solve(source, start))).movedim(1, -1), domain.steps)
        return lambda at: torch.cat([torch.zeros(len(at), 1), *responses(at)], 1).double()

    forcing = Forcing.of(equation, domain)
    if forcing is None:
        return lambda at: torch.tensor([0.0, 1.0]).double().expand(len(at), 2)
    response = forcing.response(operator(equation, forcing.wavevectors, torch.zeros(4), 1.0)[:, 0, 0])

    def terms(coordinates: Tensor) -> Tensor:
        known = forcing.at(response, coordinates[:, :2].double(), coordinates[:, 2].double() * domain.time_step)
        return torch.stack([known, torch.ones_like(known)], 1)

    return terms
