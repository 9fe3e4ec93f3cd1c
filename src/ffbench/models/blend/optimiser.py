"""AdamW for arrays."""

import numpy as np
from numpy.typing import NDArray

MOMENTUM, MEMORY = 0.9, 0.99
"""The decay per step of the mean of the gradient, and of its square."""


class AdamW:
    """Changes ``weights`` in place."""

    def __init__(self, weights: dict[str, NDArray], decay: float) -> None:
        self.weights, self.decay, self.count = weights, decay, 0
        self.means = {name: np.zeros_like(array) for name, array in weights.items()}
        self.squares = {name: np.zeros_like(array) for name, array in weights.items()}

    def step(self, gradient: dict[str, NDArray], rate: float) -> None:
        self.count += 1
        unbiased = (1 - MEMORY**self.count) ** 0.5 / (1 - MOMENTUM**self.count)
        for name, array in self.weights.items():
            mean, square, own = self.means[name], self.squares[name], gradient[name]
            mean += (1 - MOMENTUM) * (own - mean)
            square += (1 - MEMORY) * (own * own - square)
            array *= 1 - rate * self.decay
            array -= rate * unbiased * mean / (np.sqrt(square) + 1e-9)
