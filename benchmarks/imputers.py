"""The default of `impute` beside scikit-learn's IterativeImputer and PyPOTS' SAITS, on a small and a large network.

Each gets the same blanked table. The command's seconds include its start-up, files, intervals and report. The others
are timed in this process, after their imports. `pip install ".[bench]"` adds the peers.
"""

import logging
import time
import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd
from own_data import Blanked

import ffbench
from ffbench.core.errors import FFBenchError

NETWORKS = {"irish_wind": 3000, "delhi_pollution": 25_000}
"""How many of its last steps each has."""
WINDOW = 24


def imputers() -> dict:
    tables = {}
    for name, steps in NETWORKS.items():
        try:
            tables[f"imputers on {name}"] = _compare(Blanked.of(name, steps=steps))
        except FFBenchError as error:
            print(error)
    return tables


def _compare(data: Blanked) -> dict:
    filled, _, seconds, gigabytes = data.through_the_command()
    rows = {"ffbench impute": {"seconds": seconds, "GB": gigabytes, **data.rmse(filled)}}
    impute, wide = ffbench.impute, data.given.unstack("station").dropna(axis=1, how="all")
    methods = {"ffbench.impute": lambda: impute(data.given, data.stations, quiet=True).filled, "linear": data.linear}
    if find_spec("sklearn"):
        methods["IterativeImputer"] = _iterative(wide)
    if find_spec("pypots"):
        methods["PyPOTS SAITS"] = _saits(wide, max(seconds, 20))
    for name, method in methods.items():
        start = time.perf_counter()
        filled = method()
        rows[name] = {"seconds": time.perf_counter() - start, **data.rmse(filled.reindex(data.truth.index))}
    return rows


def _long(values: np.ndarray, wide: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(values, wide.index, wide.columns).stack("station").swaplevel()


def _iterative(wide: pd.DataFrame):
    from sklearn.impute import IterativeImputer

    warnings.filterwarnings("ignore", ".*Early stopping criterion not reached")
    return lambda: _long(IterativeImputer(random_state=0).fit_transform(wide.to_numpy()), wide)


def _saits(wide: pd.DataFrame, seconds: float):
    """It trains for at least as long as our command takes."""
    from pypots.imputation import SAITS
    from pypots.utils.logging import logger

    def fill() -> pd.DataFrame:
        standard = ((wide - wide.mean()) / wide.std()).to_numpy(np.float32)
        padded = np.pad(standard, ((0, -len(wide) % WINDOW), (0, 0)), constant_values=np.nan)
        windows, end = {"X": padded.reshape(-1, WINDOW, wide.shape[1])}, time.perf_counter() + seconds
        sizes = {"n_layers": 2, "d_model": 256, "n_heads": 4, "d_k": 64, "d_v": 64, "d_ffn": 128, "dropout": 0.1}
        model = SAITS(WINDOW, wide.shape[1], **sizes, epochs=1, verbose=False)
        while time.perf_counter() < end:
            model.fit(windows)
        filled = model.impute(windows).reshape(padded.shape)[: len(wide)]
        return _long(filled * wide.std().to_numpy() + wide.mean().to_numpy(), wide)

    logger.setLevel(logging.ERROR)
    return fill
