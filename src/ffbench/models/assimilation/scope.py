"""Which problems the solvers here can take."""

from ffbench.core.problem import Problem
from ffbench.models.assimilation.waves import has_waves
from ffbench.physics.equations import Equation, TransportEquation, equation_from

NEEDS = "needs a simulation of transport, or a periodic one whose equation is linear with constant coefficients"


def solvable_equation(problem: Problem) -> Equation | None:
    """The problem's equation, if it has one that meets :data:`NEEDS`."""
    if problem.equation is None or len(problem.channels) > 1:
        return None
    equation, domain = equation_from(problem.equation), problem.domain
    if isinstance(equation, TransportEquation):
        return equation if tuple(domain.size) == (1.0, 1.0) and not domain.periodic else None
    return equation if domain.periodic and has_waves(equation) else None
