"""Error against wall time on Delhi's sensor space: ours beside PyPOTS, which `pip install ".[bench]"` adds.

Our times are those of whole commands, with start-up, loading and scoring. PyPOTS is timed on training alone, and is
credited with the best test error that it shows at any time.
"""

import logging
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from timing import run_command

from ffbench.core.files import data_folder
from ffbench.regimes import SensorSpace
from ffbench.sources import DelhiPollution
from ffbench.sources.base import Role

WINDOW, LOOKS = 24, (15, 30, 60, 120, 240)
OURS = {
    "linear": ("--data", "delhi_pollution", "--model", "linear"),
    "hybrid, quick": ("--config", "delhi_pollution_hybrid_quick"),
    "imputeformer, 600 steps": (
        "--config",
        "delhi_pollution_imputeformer",
        "--trainer.max_steps",
        600,
        "--model.budget.rounds",
        1,
    ),
}


def peers() -> dict:
    if not (data_folder() / "delhi").is_dir():
        print("The peers need `ffbench download delhi`.")
        return {}
    rows = {}
    for name, arguments in OURS.items():
        with tempfile.TemporaryDirectory() as folder:
            seconds, _ = run_command("fit", *arguments, "--out", folder)
            scores = pd.read_csv(Path(folder, "scores.csv")).query("metric == 'rmse' and variable != 'all'")
        rows[name] = {"seconds": seconds, **dict(zip(scores["variable"], scores["mean"], strict=True))}
    if find_spec("pypots"):
        regime = SensorSpace(DelhiPollution())
        regime.select()
        rows |= _pypots(regime, "SAITS") | _pypots(regime, "ImputeFormer")
    else:
        print('PyPOTS is not installed; `pip install ".[bench]"` adds it.')
    return {"peers": rows}


def _pypots(regime: SensorSpace, name: str) -> dict:
    from pypots import imputation
    from pypots.utils.logging import logger

    logger.setLevel(logging.ERROR)
    mean, std = np.array(regime.current.problem.mean), np.array(regime.current.problem.std)
    sensors, steps, channels = regime.current.training_record.values.shape

    def windows(values: np.ndarray) -> dict:
        return {"X": ((values - mean) / std).transpose(1, 0, 2).reshape(steps // WINDOW, WINDOW, -1).astype(np.float32)}

    shape = {"n_steps": WINDOW, "n_features": sensors * channels, "n_layers": 2, "epochs": 1, "verbose": False}
    if name == "SAITS":
        model = imputation.SAITS(**shape, d_model=256, n_heads=4, d_k=64, d_v=64, d_ffn=128, dropout=0.1)
    else:
        model = imputation.ImputeFormer(
            **shape, d_input_embed=16, d_learnable_embed=32, d_proj=8, d_ffn=96, n_temporal_heads=4, batch_size=8
        )
    training, visible = (
        windows(record.values.numpy()) for record in (regime.current.training_record, regime.current.test_record)
    )
    truth, tested = regime.dataset["readings"].to_numpy(), regime.current.roles == Role.TEST
    rows, spent, looked, best = {}, 0.0, 0.0, np.full(channels, np.inf)
    for due in LOOKS:
        while spent < due:
            start = time.perf_counter()
            model.fit(training)
            spent += time.perf_counter() - start
            if spent >= min(due, looked + 15):
                filled = model.impute(visible).reshape(steps, sensors, channels).transpose(1, 0, 2) * std + mean
                best, looked = np.minimum(best, np.sqrt(np.nanmean((filled - truth)[tested] ** 2, 0))), spent
        rows[f"PyPOTS {name}, {due} s"] = {
            "seconds": spent,
            **dict(zip(regime.current.problem.channels, best.tolist(), strict=True)),
        }
    return rows
