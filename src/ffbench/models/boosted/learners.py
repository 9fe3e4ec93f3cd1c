"""The linear stack and the trees that predict the autoregression's error, in units."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ffbench.models.boosted.features import Features

HUBER = 1.5
"""In units: larger errors count in a straight line. Under the square, a few of them would be learned by heart."""
TREES = {
    "objective": "huber",
    "alpha": HUBER,
    "learning_rate": 0.14,
    "num_leaves": 31,
    "min_data_in_leaf": 100,
    "feature_fraction": 0.2,
    "lambda_l2": 30,
    "max_bin": 31,
    "bin_construct_sample_cnt": 4_000,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
    # Its threads spin while they wait, which is ruinous on a busy machine, and its OpenMP may not be torch's.
    "num_threads": 1,
}


def _stack_inputs(features: Features) -> NDArray:
    short = features.length[:, None].astype("f4") ** -0.5
    return np.hstack([features.others * short, features.others * (1 - short)])


def fit_stack(features: Features, errors: NDArray, weights: NDArray) -> NDArray:
    """The ridge weights of the other estimates, in short gaps and in long ones, under Huber's loss."""
    inputs, slopes = _stack_inputs(features), np.zeros(2 * features.others.shape[1], "f4")
    for _ in range(3):
        weighted = inputs.T * (weights * HUBER / np.maximum(abs(errors - inputs @ slopes), HUBER))
        gram = (weighted @ inputs).astype(float)
        slopes = np.linalg.solve(gram + np.diag(100 + 0.03 * gram.diagonal()), weighted @ errors).astype("f4")
    return slopes


def stacked(slopes: NDArray, features: Features) -> NDArray:
    return _stack_inputs(features) @ slopes


def fit_trees(features: Features, start: NDArray, errors: NDArray, weights: NDArray, count: int) -> NDArray:
    """``count`` trees for what the estimates ``start`` leave of ``errors``, as the bytes of LightGBM's text."""
    import lightgbm

    data = lightgbm.Dataset(np.column_stack([features.table, start]), errors - start, weight=weights)
    return np.frombuffer(lightgbm.train(TREES, data, count).model_to_string().encode(), np.uint8)


def boosted(text: NDArray, features: Features, start: NDArray) -> NDArray:
    if not len(start):
        return start
    return start + _booster(text.tobytes()).predict(np.column_stack([features.table, start]), num_threads=1)


@lru_cache(maxsize=2)
def _booster(text: bytes) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=text.decode())
