"""A small network that weighs the other estimates hole by hole, and says how wide the error is.

It is written in NumPy with its own gradient. At this size torch spends most of a step on dispatch, and its optimisers
take longer to import than the whole training takes.
"""

import numpy as np
from numpy.typing import NDArray

from ffbench.models.blend.optimiser import AdamW
from ffbench.models.boosted.features import Features
from ffbench.models.var.analysis import DOWN, MEAN, MEDIAN, UP

BATCH = 512
RATE, DECAY = 4e-3, 0.6
LAYERS = ("body.0", "body.2", "head")
GATE = 0.1
"""The weight of another estimate for each unit of its gate."""
HUBER = 2.5
"""In units: beyond this, the loss of the mean grows in a straight line."""
ONE_SIGMA = 0.1587
"""The share of a normal distribution that lies more than a standard deviation below its median."""

type Weights = dict[str, NDArray]


class Pass:
    """The network on one batch.

    Args:
        weights: Each layer's ``weight`` (outputs, inputs) and ``bias``.
        table: (N, F), the standardised features.
        others: (N, A), the other estimates.
        base: (N, 4), the autoregression's answer.

    Attributes:
        answers: (N, 4), the mean, the median, and the widths below and above. All are in units from ``base``'s mean.
    """

    def __init__(self, weights: Weights, table: NDArray, others: NDArray, base: NDArray) -> None:
        self.weights, self.others = weights, others
        self.inputs, self.sigmoids = [table], list[NDArray]()
        for layer in LAYERS[:-1]:
            hidden = self._linear(layer)
            sigmoid = np.tanh(hidden * 0.5)
            sigmoid += 1
            sigmoid *= 0.5
            hidden *= sigmoid  # SiLU
            self.inputs.append(hidden)
            self.sigmoids.append(sigmoid)
        outputs = self._linear(LAYERS[-1])
        gates = outputs[:, 4:].reshape(len(table), 2, others.shape[1])
        centres = base[:, :DOWN] + outputs[:, :DOWN] + GATE * np.einsum("nka,na->nk", gates, others)
        self.stretch = np.tanh(outputs[:, DOWN:4] / 2)
        self.answers = np.hstack([centres, base[:, DOWN:] * np.exp(2 * self.stretch)])

    def _linear(self, layer: str) -> NDArray:
        outputs = self.inputs[-1] @ self.weights[f"{layer}.weight"].T
        outputs += self.weights[f"{layer}.bias"]
        return outputs

    def gradient(self, of_answers: NDArray) -> Weights:
        """That of a loss with respect to the weights, from its gradient (N, 4) with respect to the answers."""
        of_centres = of_answers[:, :DOWN]
        of_widths = of_answers[:, DOWN:] * self.answers[:, DOWN:] * (1 - self.stretch**2)
        of_gates = [GATE * column[:, None] * self.others for column in of_centres.T]
        slopes, gradient = np.hstack([of_centres, of_widths, *of_gates]), {}
        for depth, layer in reversed(list(enumerate(LAYERS))):
            inputs = self.inputs[depth]
            gradient[f"{layer}.weight"] = slopes.T @ inputs
            gradient[f"{layer}.bias"] = np.ones(len(slopes), slopes.dtype) @ slopes
            if depth:
                sigmoid = self.sigmoids[depth - 1]
                slopes = slopes @ self.weights[f"{layer}.weight"]
                slopes *= sigmoid + inputs * (1 - sigmoid)
        return gradient


def loss_gradient(answers: NDArray, errors: NDArray) -> NDArray:
    """(N, 4): of a robust square for the mean, and the pinball loss for the median and for the ends of the widths."""
    gradient, left = np.empty_like(answers), errors - answers[:, MEDIAN]
    gradient[:, MEAN] = (answers[:, MEAN] - errors).clip(-HUBER, HUBER)
    gradient[:, MEDIAN] = (left < 0) - 0.5
    gradient[:, DOWN] = ONE_SIGMA - (left < -answers[:, DOWN])
    gradient[:, UP] = ONE_SIGMA - (left > answers[:, UP])
    return gradient


def initial_weights(inputs: int, others: int, width: int, rng: np.random.Generator) -> Weights:
    """Under these the network gives the autoregression's answer."""
    weights, sizes = {}, (inputs, width, width, 2 * others + 4)
    for layer, columns, rows in zip(LAYERS, sizes, sizes[1:], strict=False):
        bound = 0 if layer == LAYERS[-1] else columns**-0.5
        weights[f"{layer}.weight"] = rng.uniform(-bound, bound, (rows, columns)).astype("f4")
        weights[f"{layer}.bias"] = rng.uniform(-bound, bound, rows).astype("f4")
    return weights


def fit_gating(features: Features, errors: NDArray, steps: int, width: int) -> Weights:
    """Train from a fixed seed."""
    (table, others, base), importance = _inputs(features), features.training_weights() / BATCH
    centre, spread = table.mean(0), table.std(0) + 0.05
    table -= centre
    table /= spread
    rng = np.random.default_rng(0)
    weights = initial_weights(table.shape[1], others.shape[1], width, rng)
    optimiser = AdamW(weights, DECAY * min(1000 / steps, 1) ** 0.5)
    order = np.concatenate([rng.permutation(len(errors)) for _ in range(steps * BATCH // len(errors) + 1)])
    for step, batch in enumerate(order[: steps * BATCH].reshape(steps, BATCH)):
        forward = Pass(weights, *(part.take(batch, 0) for part in (table, others, base)))
        gradient = forward.gradient(importance[batch, None] * loss_gradient(forward.answers, errors[batch]))
        optimiser.step(gradient, RATE * min((step + 1) / 20, 1 - step / steps))
    return weights | {"centre": centre, "spread": spread}


def gated(weights: Weights, features: Features) -> NDArray:
    """(N, 4), as :attr:`Pass.answers`."""
    table, others, base = _inputs(features)
    return Pass(weights, (table - weights["centre"]) / weights["spread"], others, base).answers


def _inputs(features: Features) -> list[NDArray]:
    base = features.base.copy()
    base[:, [MEAN, MEDIAN]] -= features.base[:, MEAN, None]
    parts = np.arcsinh(features.table), features.others, base / features.unit[:, None]
    return [np.ascontiguousarray(part, "f4") for part in parts]
