"""SVGP: a sparse variational Gaussian process (Hensman et al., 2013)."""

import torch
from torch import Tensor

from ffbench.core.errors import require_at_least
from ffbench.core.problem import Problem
from ffbench.core.records import Examples, Observations, Prediction, Queries
from ffbench.core.sampling import Points, Sample
from ffbench.models.base import Budget
from ffbench.models.network import Network, mean_where_known


class SVGP(Network):
    """One process per channel, trained on the evidence lower bound. It reads no context.

    A few hundred inducing points cannot follow thousands of oscillations with a short length scale, so the kernel
    also has cosines at the strongest periods of the training readings.

    Args:
        inducing: Learned inducing points, which start at training sensors and evenly spread times.
        cycles: How many such periods the kernel has.
        budget: The training settings.
    """

    name = "svgp"
    readings: Tensor

    def __init__(
        self,
        inducing: int = 512,
        cycles: int = 12,
        budget: Budget = Budget(steps=800, batch_size=1024, learning_rate=3e-2, weight_decay=0.0),
    ) -> None:
        require_at_least(1, inducing=inducing, cycles=cycles)
        super().__init__(Points(batch_size=budget.batch_size), budget)
        self.inducing, self.cycles = inducing, cycles

    def build(self, problem: Problem) -> None:
        from ffbench.models.svgp.process import Process  # GPyTorch is slow to import

        # Space is measured in sensor spacings, and time in gaps between inducing points.
        self.units = (problem.spacing, problem.spacing, problem.domain.steps / self.inducing)
        periods = [side / problem.spacing for side in problem.domain.size] if problem.domain.periodic else None
        sensors = torch.tensor(problem.sensors)
        order = torch.cat([torch.randperm(len(sensors)) for _ in range(self.inducing // len(sensors) + 1)])
        steps = torch.linspace(0, problem.domain.steps - 1, self.inducing)
        start = self._inputs(torch.cat([sensors[order[: self.inducing]], steps[:, None]], 1))
        self.process = Process(start, len(problem.channels), self.cycles, periods).double()
        self.register_buffer("readings", torch.tensor(0))

    def calibrate(self, record: Observations, validation: Examples) -> None:
        self.readings.fill_((~record.values.isnan()).sum())
        frequencies, shares = strongest_cycles((record.values - self.mean) / self.std, self.cycles)
        self.process.kernel.start_cycles(frequencies * self.units[2], shares)

    def _inputs(self, coordinates: Tensor) -> Tensor:
        return coordinates.double() / coordinates.new_tensor(self.units)

    def forward(self, sample: Sample) -> Tensor:
        return self.process(self._inputs(sample.queries.coordinates)).mean.T.float()

    def loss(self, sample: Sample, targets: Tensor) -> Tensor:
        latent = self.process(self._inputs(sample.queries.coordinates))
        fit = self.process.likelihood.expected_log_prob(targets.nan_to_num().T.double(), latent).T
        return self.process.variational_strategy.kl_divergence().sum() / self.readings - mean_where_known(fit, targets)

    def estimate(self, record: Observations, queries: Queries) -> Prediction:
        latent = self.process(self._inputs(queries.coordinates))
        variance = latent.variance + self.process.likelihood.noise * (queries.sensors >= 0)
        return Prediction.gaussian(self.mean + self.std * latent.mean.T, self.std * variance.T.sqrt())


def strongest_cycles(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The highest peaks of each channel's periodogram, averaged over sensors.

    Args:
        values: (S, T, C), standardised, with NaN for gaps.
        count: How many peaks.

    Returns:
        Their frequencies in cycles per step, and the share of the variance that each holds, both (C, count).
    """
    length, taper = max(16 * values.shape[1], 2 * count), torch.hann_window(values.shape[1])[:, None]
    power = torch.zeros(values.shape[2], length // 2 + 1)
    for series in values:
        power += torch.fft.rfft((series - series.nanmean(0)).nan_to_num() * taper, length, 0).abs().square().T
    power /= power.sum(1, keepdim=True).clamp(min=1e-12)
    is_peak = power == torch.nn.functional.max_pool1d(power, 3, 1, 1)
    heights, places = (power * is_peak).topk(count)
    return places.double() / length, 24 * heights  # a Hann peak is 1.5 bins wide, and each bin is sampled 16 times
