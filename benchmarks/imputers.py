"""The default of `impute` beside scikit-learn's IterativeImputer and PyPOTS' SAITS, on a small and a large network.

Each gets the same blanked table. The command's seconds include its start-up, files, intervals and report. The others
are timed in this process, after their imports. `pip install ".[bench]"` adds the peers.

    python benchmarks/bench.py imputers
    python benchmarks/imputers.py DATASET [--steps 3000]
"""

import argparse
import logging
import os
import time
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from lightning.pytorch import seed_everything
from own_data import Blanked

import ffbench
from ffbench.core.errors import FFBenchError

NETWORKS = {"irish_wind": 3000, "delhi_pollution": 25_000}
"""How many of its last steps each has."""
WINDOW = 24
SAITS_SIZES = {"n_layers": 2, "d_model": 256, "n_heads": 4, "d_k": 64, "d_v": 64, "d_ffn": 128, "dropout": 0.1}
LEAST_TRAINING = 20
"""SAITS trains for as long as our command takes, and for at least this many seconds."""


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
    impute = ffbench.impute
    methods = {"ffbench.impute": lambda: impute(data.given, data.stations, quiet=True).filled, "linear": data.linear}
    if _imported("sklearn.impute"):
        methods["IterativeImputer"] = data.iterative
    if _imported("pypots.imputation"):
        methods["PyPOTS SAITS"] = partial(_saits, data, max(seconds, LEAST_TRAINING))
    for name, method in methods.items():
        start = time.perf_counter()
        filled = method()
        rows[name] = {"seconds": time.perf_counter() - start, **data.rmse(filled.reindex(data.truth.index))}
    return rows


def _imported(module: str) -> bool:
    package = module.partition(".")[0]
    if not find_spec(package):
        print(f"Skipping {package}, which is not installed.")
        return False
    with Path(os.devnull).open("w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):  # PyPOTS prints its logo
        import_module(module)
    return True


def _saits(data: Blanked, seconds: float) -> pd.DataFrame:
    """It trains for whole epochs until ``seconds`` have passed, on windows that start at another step in each."""
    from pypots.imputation import SAITS
    from pypots.utils.logging import logger

    logger.setLevel(logging.ERROR)
    seed_everything(0, verbose=False)
    wide, end = data.wide, time.perf_counter() + seconds
    mean, std = wide.mean().to_numpy(), wide.std().to_numpy()
    standard = ((wide.to_numpy() - mean) / std).astype(np.float32)

    def windows(lead: int) -> dict[str, np.ndarray]:
        padded = np.pad(standard, ((lead, -(lead + len(wide)) % WINDOW), (0, 0)), constant_values=np.nan)
        return {"X": padded.reshape(-1, WINDOW, wide.shape[1])}

    model = SAITS(WINDOW, wide.shape[1], **SAITS_SIZES, epochs=1, verbose=False)
    while time.perf_counter() < end:
        model.fit(windows(np.random.randint(WINDOW)))
    filled = model.impute(windows(0)).reshape(-1, wide.shape[1])[: len(wide)]
    return data.from_wide(filled * std + mean)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", help="the name of a downloaded dataset")
    parser.add_argument("--steps", type=int, default=3000, help="how many of its last steps to take")
    chosen = parser.parse_args()
    table = pd.DataFrame.from_dict(_compare(Blanked.of(chosen.dataset, steps=chosen.steps)), "index")
    print(table.to_string(float_format="{:.4g}".format, na_rep=""))
