"""The linear stack and the trees that predict the autoregression's error, in units."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ffbench.models.boosted.features import Features

TREES = {
    # Under the square, a few large errors would be learned by heart.
    "objective": "huber",
    "alpha": 1.5,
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
    """The ridge weights of the other estimates, in short gaps and in long ones."""
    inputs = _stack_inputs(features)
    weighted = inputs.T * weights
    gram = (weighted @ inputs).astype(float)
    return np.linalg.solve(gram + np.diag(100 + 0.03 * gram.diagonal()), weighted @ errors).astype("f4")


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
