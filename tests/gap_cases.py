"""Made-up series (S, T), and a way to fill them with a model as `impute` would."""

import numpy as np
import torch
from scipy.signal import lfilter

from ffbench.core.domain import Domain
from ffbench.core.hiding import hide
from ffbench.core.problem import Problem
from ffbench.core.records import Examples, Observations, Queries


def weather(rng, sensors, steps, memory=0.97, shared=0.9):
    """First-order autoregressions of unit variance, most of it common to the sensors."""
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(sensors + 1, steps + 900)))[:, 900:]
    return np.sqrt(shared) * noise[:1] + np.sqrt(1 - shared) * noise[1:]


def cycle(steps, period):
    return np.sin(2 * np.pi * np.arange(steps) / period)[None]


def gaps(rng, sensors, steps, lengths=(1, 1, 2, 6, 24), share=0.08):
    hidden = np.zeros((sensors, steps), bool)
    while hidden.mean() < share:
        length = rng.choice(lengths)
        start = rng.integers(1, steps - length - 1)
        hidden[rng.integers(sensors), start : start + length] = True
    return hidden


def record_of(values, hidden=False, **rest):
    """Of (S, T) or (S, T, C). The first sensors of any record are in the same places."""
    values = np.atleast_3d(np.where(hidden, np.nan, values))
    positions = np.random.default_rng(0).random((len(values), 2))
    return Observations(torch.from_numpy(positions), torch.from_numpy(values), **rest)


def at(record, cells):
    return Queries.at_sensors(record.positions, *torch.from_numpy(cells).nonzero().T)


def prepared(model, record, hours=1.0, **settings):
    """``model`` fitted to ``record``, with its own quantiles left uncalibrated."""
    held = hide(~record.values.isnan().numpy(), 0.05, 1)[0]
    training, cells = record.without(torch.from_numpy(held)), held.any(-1)
    domain = Domain((0.0, 0.0), (1.0, 1.0), record.steps, hours, start=420_768.0)
    problem = Problem.of(domain, [f"c{index}" for index in range(held.shape[-1])], training)
    answers = record.values.masked_fill(torch.from_numpy(~held), torch.nan)[torch.from_numpy(cells)]
    model.prepare(Problem(**vars(problem) | settings), training, Examples(training, at(record, cells), answers))
    model.refit(record)
    return model.eval()


def answers(model, record, cells):
    """The first channel's means, lows and highs (N,) at ``cells`` (S, T)."""
    prediction = model.predict(record, at(record, cells))
    return prediction.mean[:, 0].numpy(), *prediction.quantiles[:, 0, [0, -1]].T.numpy()


def filled(model, truth, hidden, hours=1.0):
    record = record_of(truth, hidden)
    return answers(prepared(model, record, hours), record, hidden)


def linear(truth, hidden):
    steps = np.arange(truth.shape[1])
    return np.stack([np.interp(steps, steps[~gap], row[~gap]) for row, gap in zip(truth, hidden, strict=True)])


def rmse(errors):
    return np.sqrt(np.mean(np.square(errors)))
