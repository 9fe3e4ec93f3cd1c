"""Training on readings that are scaled at random, so that a network cannot learn a short record by heart."""

from dataclasses import replace

import torch
from torch import Tensor

from ffbench.core.sampling import Batch
from ffbench.models.var.start import FilledSample

OWN_SHARE = 0.25
"""The spread of each sensor's own factor, relative to that of its window's."""


def with_gains(batch: Batch, spread: float, channels: Tensor) -> Batch:
    """``batch`` with the readings, fills and targets of ``channels`` (C,) times a factor per window and sensor.

    The logarithm of a window's factor has the standard deviation ``spread``.
    """
    sample = batch.sample
    of_window, of_sensor = torch.randn_like(sample.values[:, :1, :1, :1]), torch.randn_like(sample.values[:, :, :1, :1])
    gains = (spread * (of_window + OWN_SHARE * of_sensor) * channels).exp()
    sample = replace(sample, values=sample.values * gains)
    if isinstance(sample, FilledSample):
        sample = replace(sample, fills=sample.fills * gains[..., None])
    return replace(batch, sample=sample, targets=batch.targets * gains[sample.owner, sample.queries.sensors, 0])
