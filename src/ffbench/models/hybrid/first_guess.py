"""The hybrid's global part: a cheap estimate from a long context, and the features for correcting it.

Series here are (B, C, S, L), so that both time and sensors are reached by plain matrix operations.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from ffbench.core.interpolation import Bridge

SPANS = (3, 12, 48)
"""The radii of the moving means of a sensor's deviation."""
ALTERNATIVES = 5 + len(SPANS)
FEATURES = ALTERNATIVES + 22
STEP_FEATURES = 7


@dataclass(eq=False)
class FirstGuess:
    """For the window alone, unless stated.

    Attributes:
        guess: (B, S, W, C), the other sensors' mean plus the sensor's own deviation from it, bridged in time.
        scale: (B, 1, 1, C), the size of those deviations.
        features: (B, S, W, C, :data:`FEATURES`). The first :data:`ALTERNATIVES` are other estimates less ``guess``, in
            units of ``scale``.
        completed: (B, C, S, L), every series of the whole context with its gaps roughly filled.
        own: The bridge over those gaps.
    """

    guess: Tensor
    scale: Tensor
    features: Tensor
    completed: Tensor
    own: Bridge


@torch.no_grad()
def first_guess(values: Tensor, distances: Tensor, window: slice, day: float) -> FirstGuess:
    """Work out the guess and its features.

    Args:
        values: (B, S, L, C), standardised, with NaN where nothing is visible.
        distances: (S, S), in sensor spacings.
        window: The part of L that is wanted.
        day: Steps per day, or 0.
    """
    series = values.permute(0, 3, 1, 2).contiguous()
    seen = ~series.isnan()
    wide = (1 / (distances + 0.2)).fill_diagonal_(0)
    own, level = Bridge(seen), _mean(series.flatten(2), 0.0)[..., None]

    # Sensors come and go, which would make a mean of the others jump. So each is first completed from a rough mean.
    rough, support = _others(series, wide)
    network = Bridge(support > 0)
    rough = torch.where(network.any, network(rough), level)
    completed = rough + own(series - rough)
    broad, near = (_others(completed, weights)[0] for weights in (wide**1.5, wide**2.5))
    broad, near = (torch.where(mean.isnan(), rough, mean) for mean in (broad, near))

    deviation = series - near
    # An unseen sensor takes its mean level from the broad average, and its changes in time from the near one.
    usual = _mean(deviation, _mean(broad - near, 0.0))
    deviation = deviation - usual
    scale = _mean(deviation.square().flatten(2), 0.25)[..., None].sqrt() + 0.01
    bridged = own(deviation, window).nan_to_num()
    guess = (near + usual)[..., window] + bridged
    before, after = (end.nan_to_num() for end in own.ends(deviation, window))

    def around(part: Tensor, shift: int) -> Tensor:
        return part[
            ..., (torch.arange(window.start, window.stop, device=part.device) + shift).clamp(0, part.shape[-1] - 1)
        ]

    daily = _same_time_of_day(deviation, round(day))
    alternatives = [
        -bridged,
        (own(series, window) - guess).nan_to_num(),
        after - before,
        daily[..., window] - own(daily, window).nan_to_num(),
        (broad - near)[..., window] - own(broad - near, window).nan_to_num(),
        *(mean - bridged for mean in _moving_means(deviation, window)),
    ]
    shifts = (-2, -1, 1, 2)
    sized = [
        *alternatives,
        usual.expand_as(guess),
        daily[..., window],
        *((around(deviation, shift) - bridged).nan_to_num() for shift in shifts),
        *((around(near, shift) - near[..., window]) / abs(shift) for shift in shifts),
    ]
    plain = [
        guess,
        near[..., window],
        guess - guess.mean(-1, keepdim=True),
        scale.log().expand_as(guess) / 2,
        *(around(seen, shift) for shift in (-1, 0, 1)),
        *(gap.float().log1p() / 3 for gap in own.gaps(window)),
        *(gap.float().log1p() / 2 for gap in network.gaps(window)),
        (support[..., window] + 0.1).log() / 2,
    ]
    features = torch.cat([(torch.stack(sized, -1) / scale[..., None]).clamp(-12, 12), torch.stack(plain, -1)], -1)
    completed = torch.where(completed.isnan(), rough, completed)
    return FirstGuess(guess.movedim(1, 3), scale.movedim(1, 3), features.movedim(1, 3), completed, own)


def step_features(first: FirstGuess, values: Tensor, guess: Tensor, window: slice) -> Tensor:
    """(B, S, W, C, :data:`STEP_FEATURES`): how each sensor's own ``values`` (B, S, L, C) change from step to step.

    They are the changes on either side and their difference, the readings at the ends of a gap less ``guess``
    (B, S, W, C), and whether a reading repeats the one before or after.
    """
    padded = torch.nn.functional.pad(values, (0, 0, 1, 1), value=torch.nan)
    before, now, after = (padded[:, :, shift:][:, :, window] for shift in range(3))
    ends = (end.movedim(1, 3) - guess for end in first.own.ends(values.movedim(3, 1), window))
    changes = torch.stack([now - before, after - now, 2 * now - before - after, *ends], -1) / first.scale[..., None]
    return torch.cat([(2 * changes).nan_to_num().asinh(), torch.stack([now == before, now == after], -1)], -1)


def _mean(series: Tensor, otherwise: Tensor | float) -> Tensor:
    mean = series.nanmean(-1, keepdim=True)
    return torch.where(mean.isnan(), otherwise, mean)


def _others(series: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The weighted mean of the other sensors, NaN where none has a value, and their total weight."""
    support = weights @ (~series.isnan()).to(series.dtype)
    return weights @ series.nan_to_num() / support, support


def _moving_means(series: Tensor, window: slice) -> list[Tensor]:
    """Means within each of :data:`SPANS`, drawn towards zero where there are few values."""
    sums = torch.nn.functional.pad(torch.stack([series.nan_to_num(), ~series.isnan()]).cumsum(-1), (1, 0))
    places, means = torch.arange(window.start, window.stop, device=series.device), []
    for span in SPANS:
        total, count = sums[..., (places + span + 1).clamp(max=series.shape[-1])] - sums[..., (places - span).clamp(0)]
        means.append(total / (count + 0.5))
    return means


def _same_time_of_day(series: Tensor, day: int) -> Tensor:
    """At each step, the mean over the other days of the context, drawn towards zero where there are few."""
    length = series.shape[-1]
    if not 1 < day < length:
        return torch.zeros_like(series)
    parts = torch.stack([series.nan_to_num(), ~series.isnan()])
    days = torch.nn.functional.pad(parts, (0, -length % day)).unflatten(-1, (-1, day))
    total, count = (days.sum(-2, keepdim=True) - days).flatten(-2)[..., :length]
    return total / (count + 2)
