import math

import pytest
import torch
from helpers import bound, random_record

from ffbench.core.domain import Domain
from ffbench.core.problem import Problem
from ffbench.core.records import Queries
from ffbench.models import FieldFormer, FourierMLP, Physics, Siren
from ffbench.models.fieldformer.unread import LinearHead
from ffbench.models.physics_loss import DifferenceLoss, PhysicsLoss, time_reach
from ffbench.physics.boundaries import apply_open_boundary, radiation_residual
from ffbench.physics.derivatives import Autograd
from ffbench.physics.equations import HeatEquation, ShallowWaterEquation, TransportEquation, equation_from
from ffbench.sources import Heat, PollutionSim, ShallowWater


def forced_heat(x, y, t):
    k, omega = 12 * math.pi, 2 * math.pi / 10
    decay = 0.011 * k**2
    forced = 5 * (decay * torch.sin(omega * t) - omega * torch.cos(omega * t)) / (decay**2 + omega**2)
    free = torch.sin(3 * x) * torch.sin(5 * y) * torch.exp(-(0.01 * 9 + 0.001 * 25) * t)
    return [forced * torch.cos(k * x) * torch.cos(k * y) + free]


def plane_wave(x, y, t):
    speed = math.sqrt(9.81)
    eta = torch.cos(3 * x + 4 * y - 5 * speed * t)
    return [eta, speed * 0.6 * eta, speed * 0.8 * eta]


def drifting_puff(x, y, t):
    spread = 0.01 + 2 * 0.003 * t
    return [0.01 * torch.exp(-((x - 0.3 - 0.4 * t) ** 2 + (y - 0.6 + 0.2 * t) ** 2) / (2 * spread)) / spread]


EXACT = [
    (HeatEquation(), forced_heat),
    (ShallowWaterEquation(), plane_wave),
    (TransportEquation([[0.4, -0.2]] * 3, 0.5, 0.003, 0.1, 40.0), drifting_puff),
]


def physics_loss(equation, periodic=True, kind=PhysicsLoss, **settings):
    domain = Domain((0.0, 0.0), (1.0, 1.0), 101, 0.01, periodic)
    channels = list(equation.channels)
    return kind(Physics(**settings), Problem(domain, channels[:1], channels, [0], [1], [], 1, equation.describe()))


def as_field(solution, time_step=0.01):
    return lambda points: torch.stack(solution(points[:, 0], points[:, 1], time_step * points[:, 2]), 1)


@pytest.mark.parametrize(("equation", "solution"), EXACT)
def test_exact_solutions_have_no_residual(equation, solution):
    torch.manual_seed(0)
    points, loss = 0.1 + 0.8 * torch.rand(200, 3, dtype=torch.float64), physics_loss(equation).double()
    assert loss.residual(as_field(solution), points).abs().max() < 1e-9
    assert loss.residual(as_field(solution, time_step=0.02), points).abs().max() > 0.05


@pytest.mark.parametrize(
    ("source", "share"),
    [
        (Heat(frames=500, duration=1.0, equation=HeatEquation(forcing_wavenumber=4)), 0.05),
        (ShallowWater(frames=500, duration=0.25), 0.06),
        (PollutionSim(inputs="generated", grid=120, frames=500, duration=0.25), 0.1),
    ],
)
def test_simulated_fields_nearly_solve_their_equation(source, share):
    """A local quadratic through five-point stencils, unlike the simulators' own, is differentiated by autograd."""
    dataset = source.load()
    equation, field = equation_from(dataset.attrs["equation"]), torch.tensor(dataset["field"].to_numpy()).double()
    generator, margin = torch.Generator().manual_seed(0), source.grid // 8
    i, j = torch.randint(margin, source.grid - margin, (2, 500), generator=generator)
    k = torch.randint(2, 498, (500,), generator=generator)
    spacing = torch.tensor([source.spacing, source.spacing, source.time_step]).double()
    nodes = torch.stack([i, j, k], 1) * spacing
    d = Autograd(nodes.clone().requires_grad_())
    values, away = field[k, i, j], (d.points - nodes) / spacing
    for axis, (di, dj, dk) in enumerate(torch.eye(3).long()):
        a, b, c, e, f = (field[k + n * dk, i + n * di, j + n * dj] for n in range(-2, 3))
        slope, bend = (a - 8 * b + 8 * e - f) / 12, (-a + 16 * b - 30 * c + 16 * e - f) / 12
        values = values + slope * away[:, axis, None] + bend / 2 * away[:, axis, None] ** 2
    state = values.unbind(1)
    source_map = torch.tensor(dataset["source_map"].to_numpy())[i, j] if "source_map" in dataset else 0.0
    change = torch.stack([d.first(channel, 2) for channel in state], 1)
    assert (equation.residual(state, d, source_map).norm(dim=0) < share * change.norm(dim=0)).all()


def test_the_description_holds_neither_start_nor_source():
    description = PollutionSim(inputs="generated", frames=20, duration=0.02).physics().describe()
    assert set(description) == {"name", "wind", "time_step", "diffusivity", "sponge_width", "sponge_rate"}


def test_the_learned_source_stands_in_for_the_map():
    loss = physics_loss(EXACT[2][0], periodic=False)
    growing, points = as_field(lambda x, y, t: [3 * t]), 0.2 + 0.6 * torch.rand(20, 3)
    loss.source.data.fill_(3 / loss.rate.item())
    assert loss.residual(growing, points).abs().max() < 1e-6


def test_the_periodic_term_measures_the_jump_between_faces():
    loss = physics_loss(HeatEquation(), periodic_weight=1.0)
    assert loss.periodic(as_field(lambda x, y, t: [torch.sin(2 * math.pi * (x + y))])) < 1e-10
    assert loss.periodic(as_field(lambda x, y, t: [2 * x])) == pytest.approx(2.0)  # a jump of 2 on half the pairs


def test_the_sponge_term_is_the_weighted_square_in_the_layer():
    torch.manual_seed(0)
    loss = physics_loss(EXACT[2][0], False, sponge_weight=1.0, radiation_weight=0.0, boundary_points=20_000)
    # The mean of a linear ramp's square is 1/3; the corners, where two ramps meet, add a little.
    assert loss.open_edges(as_field(lambda x, y, t: [2 + 0 * x])).item() == pytest.approx(4 / 3, abs=0.15)


@pytest.mark.parametrize("slope", [1.0, -1.0])
def test_radiation_lets_waves_out_but_not_in(slope):
    u_n = torch.tensor([slope])
    assert radiation_residual(-1.5 * u_n, u_n, 2.0).abs() < 1e-6
    assert radiation_residual(1.5 * u_n, u_n, 2.0).abs() > 0.5


def test_the_simulators_boundary_carries_a_ramp_out():
    x = torch.arange(6.0)[:, None].expand(6, 6)
    new = x - 0.3
    new[[0, -1]] = 99.0
    apply_open_boundary(new, x, torch.tensor([1.0, 0.0]))
    assert new[:, 2].tolist() == pytest.approx([0.7, 0.7, 1.7, 2.7, 3.7, 4.7])


def test_balancing_gives_the_residual_its_share_of_the_gradient():
    loss, size = physics_loss(HeatEquation(), weight=0.25, periodic_weight=0.0), torch.nn.Parameter(torch.tensor(2.0))
    term = loss(as_field(lambda x, y, t: [size * t]), 3 * size, [size], step=0)
    assert torch.autograd.grad(term, size)[0].abs() == pytest.approx(0.25 * 3, rel=1e-5)


@pytest.mark.parametrize("kind", [FieldFormer, FourierMLP, Siren])
def test_second_derivatives_of_the_models_match_finite_differences(kind):
    record = random_record(0, channels=1)
    model = bound(
        kind(width=16, layers=2, physics=Physics()), record, True, equation=HeatEquation().describe()
    ).double()

    def field(points):
        sample = model.sampling.gather(record, model.problem.domain, Queries(points, torch.full((len(points),), -1)))
        sample.values = sample.values.double()
        return model(sample)[:, 0]

    points, step = torch.tensor([[0.31, 0.62, 10.2]]).double(), torch.tensor([1e-5, 0, 0]).double()
    d = Autograd(points.clone().requires_grad_())
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        exact = d.second(field(d.points), 0)
    numeric = (field(points + step) - 2 * field(points) + field(points - step)) / step[0] ** 2
    assert exact.item() == pytest.approx(numeric.item(), rel=1e-3)


def distance(equation, solution, reach=0.01, periodic=False):
    """The residual by differences at seeded points, for a solution that a weight of one multiplies."""
    loss, weight = physics_loss(equation, periodic, DifferenceLoss, reach=reach), torch.ones((), requires_grad=True)
    points = 0.2 + 0.6 * torch.rand(50, 3, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    loss.double().time_reach = 1
    return loss.distance(lambda at: weight * as_field(solution)(at), points)[0].abs()


@pytest.mark.parametrize(("equation", "solution"), EXACT)
def test_differences_tell_an_exact_solution_from_one_that_runs_too_fast(equation, solution):
    exact = distance(equation, solution).mean()
    assert exact < 0.05 * distance(equation, lambda x, y, t: solution(x, y, 2 * t)).mean()


def test_differences_see_the_jumps_that_hide_a_wrong_field_from_autograd():
    def sawtooth(x, y, t):  # flat within each step, while it rises by one from step to step
        return [(t / 0.01).round() + 0 * x]

    still = HeatEquation(1e-9, 1e-9, forcing_amplitude=0.0)
    assert physics_loss(still).residual(as_field(sawtooth), torch.rand(20, 3)).abs().max() == 0
    # The least change lowers the later value by one and raises the earlier by one.
    assert distance(still, sawtooth).flatten().tolist() == pytest.approx([math.sqrt(2)] * 50, rel=1e-4)


def test_stencils_join_the_faces_of_a_periodic_domain():
    def ramp(x, y, t):
        return [x]

    unforced = HeatEquation(forcing_amplitude=0.0)
    assert distance(unforced, ramp, reach=0.4).max() < 1e-9
    assert distance(unforced, ramp, reach=0.4, periodic=True).max() > 1e-4


def test_a_steady_current_that_the_equation_allows_is_penalised():
    loss = physics_loss(ShallowWaterEquation(), True, DifferenceLoss, difference_weight=1.0, unread_weight=0.5)
    current = loss.scale[1] * torch.tensor(2.0, requires_grad=True)
    field = as_field(lambda x, y, t: [0 * x, current + 0 * x, 0 * x])
    assert loss.penalty(field, random_record(0, channels=1)).item() == pytest.approx(0.5 * 2**2)


@pytest.mark.parametrize(("period", "reach"), [(12, 1), (80, 4), (320, 16)])
@pytest.mark.parametrize("noise", [0.0, 0.5])
def test_the_reach_in_time_follows_the_period_and_not_the_noise(period, reach, noise):
    """1 − cos(2π × 2 reach / period) stays under a quarter up to a reach of 0.0575 periods."""
    torch.manual_seed(0)
    values = torch.sin(2 * math.pi * torch.arange(4000) / period)[None, :, None] + noise * torch.randn(5, 4000, 1)
    assert time_reach(values.masked_fill(torch.rand(5, 4000, 1) < 0.2, torch.nan)) == reach


def test_the_linear_head_starts_at_zero_and_is_linear_in_the_readings():
    torch.manual_seed(0)
    head, space, time = LinearHead(1, 2), torch.randn(6, 4, 2), torch.linspace(-1, 1, 9).expand(6, 9)
    first, second = torch.randn(2, 6, 4, 9, 1).masked_fill(torch.rand(6, 4, 9, 1) < 0.4, torch.nan)
    assert not head(space, time, first).any()
    torch.nn.init.normal_(head.weigh[-1].weight)
    combined = 2 * head(space, time, first) - head(space, time, second)
    torch.testing.assert_close(head(space, time, 2 * first - second), combined, atol=1e-3, rtol=1e-3)
    assert not head(space, time, first * torch.nan).any()
