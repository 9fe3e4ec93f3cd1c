"""FieldFormer's `paper` preset against the plain baseline and the machine's matrix products, on SWE."""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import plain
import torch
from stepping import DEVICE, prepared, seconds_per_step, training
from timing import now, side_by_side

from ffbench.core.hardware import has_bfloat16
from ffbench.core.records import Observations

PRESET = ("--data", "swe_sensor_space", "--model", "fieldformer_paper")
BATCH = 2048 if DEVICE.type == "cuda" else 64
QUERIES = 65_536 if DEVICE.type == "cuda" else 1024
FLOP = 2 * plain.TOKENS * plain.LAYERS * (8 * plain.WIDTH**2 + 2 * plain.TOKENS * plain.WIDTH)
"""Per query, forward, in the encoder's products. Training takes three times as many."""
GOAL = 0.0507
"""About the validation RMSE that one epoch of the authors' code reaches."""


def in_float32(call: Callable[[], object]) -> Callable[[], object]:
    def limited() -> None:
        os.environ["FFBENCH_PRECISION"] = "float32"
        has_bfloat16.cache_clear()
        call()
        del os.environ["FFBENCH_PRECISION"]
        has_bfloat16.cache_clear()

    return limited


def paper_preset() -> dict:
    """Queries per second, and their ratios to the baseline's."""
    model, regime = prepared(*PRESET, "--model.budget.batch_size", BATCH)
    undropped, _ = prepared(*PRESET, "--model.budget.batch_size", BATCH, "--model.dropout", 0, regime=regime)
    record, examples = regime.current.training_record.to(DEVICE), regime.current.validation
    baseline = plain.Plain(
        Observations(record.positions, (record.values - model.mean) / model.std), regime.current.problem.spacing
    )
    baseline.to(DEVICE)
    queries = examples.queries[torch.arange(QUERIES) % len(examples.queries)].to(DEVICE)

    steps = {"plain": plain.training(baseline, 64), "ours": training(model, regime)}
    steps |= {"ours, no dropout": training(undropped, regime)}
    if BATCH != 64:
        steps["plain, our batch"] = plain.training(baseline, BATCH)
    calls: dict[str, Callable[[], object]] = {name: each.__next__ for name, each in steps.items()}
    times = side_by_side(calls | {"ours, float32": in_float32(calls["ours"])}, 8)
    train = {name: (64 if name == "plain" else BATCH) / each for name, each in times.items()}

    def predict() -> object:
        return model.eval().predict(record, queries)

    calls = {"plain": lambda: plain.predict(baseline, queries.sensors, queries.steps), "ours": predict}
    infer = {
        name: QUERIES / each for name, each in side_by_side(calls | {"ours, float32": in_float32(predict)}, 5).items()
    }
    for suffix, flops in _ceilings().items():
        train[f"ceiling{suffix}"], infer[f"ceiling{suffix}"] = flops / FLOP / 3, flops / FLOP

    table = {
        name: {"training/s": train[name], "training ratio": train[name] / train["plain"]}
        | ({"inference/s": infer[name], "inference ratio": infer[name] / infer["plain"]} if name in infer else {})
        for name in train
    }
    result = {"train_ratio": table["ours"]["training ratio"], "inference_ratio": table["ours"]["inference ratio"]}
    return result | {"paper_preset": table} | (_race(regime) if DEVICE.type == "cuda" else {})


def _ceilings() -> dict[str, float]:
    """Floating-point operations per second in large square products."""
    size = 8192 if DEVICE.type == "cuda" else 2048
    kinds = {", float32": torch.float32} | ({", bfloat16": torch.bfloat16} if has_bfloat16(DEVICE.type) else {})
    squares = {name: torch.randn(size, size, dtype=kind, device=DEVICE) for name, kind in kinds.items()}
    times = side_by_side({name: lambda each=each: each @ each for name, each in squares.items()}, 1)
    return {name: 2 * size**3 / each for name, each in times.items()}


def _race(regime: object, limit: float = 240) -> dict:
    """Each side's seconds of training, from fresh weights, until the validation RMSE is :data:`GOAL`."""
    model, regime = prepared(
        *PRESET, "--model.budget.batch_size", BATCH, "--model.budget.learning_rate", 1e-3, regime=regime
    )
    record, examples = regime.current.training_record.to(DEVICE), regime.current.validation
    baseline = plain.Plain(
        Observations(record.positions, (record.values - model.mean) / model.std), regime.current.problem.spacing
    )
    queries, mean, std = examples.queries[:QUERIES:8], model.mean.item(), model.std.item()

    def seconds(steps: Iterator, predict: Callable[[], torch.Tensor]) -> float:
        spent = 0.0
        while spent < limit:
            start = now()
            for _ in range(50):
                next(steps)
            spent += now() - start
            if (predict().cpu() - examples.values[:QUERIES:8, 0]).square().mean().sqrt() <= GOAL:
                return spent
        return float("nan")

    sides = {
        "plain": (
            plain.training(baseline.to(DEVICE), 64),
            lambda: mean + std * plain.predict(baseline, queries.sensors, queries.steps),
        ),
        "ours": (training(model, regime), lambda: model.eval().predict(record, queries).mean[:, 0]),
    }
    return {"time_to_goal": {name: {"seconds": seconds(*side)} for name, side in sides.items()}}


def overhead() -> dict:
    """The share of a compact FieldFormer's step that goes to Lightning, logging and batching."""
    model, regime = prepared("--config", "swe_fieldformer")
    bare, whole = [], []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(5):
            bare.append(side_by_side({"": training(model, regime, batches=50).__next__}, 1.5, turns=2)[""])
            whole.append(seconds_per_step(model, regime, 1.5, Path(folder)))
    bare_step, whole_step = sorted(bare)[2], sorted(whole)[2]
    row = {"bare ms": 1000 * bare_step, "whole ms": 1000 * whole_step, "overhead %": 100 * (1 - bare_step / whole_step)}
    return {"overhead": {"swe_fieldformer": row}}
