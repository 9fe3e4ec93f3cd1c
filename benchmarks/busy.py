"""Wall time of several short fits at once over one alone, and of the small commands. Run nothing else meanwhile."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ffbench.core.threads import COUNTS, WAITING
from ffbench.sources.sample import sample_network

WAVES = ["--data.source.frames=1000", "--data.source.duration=0.5", "--data.source.grid=32", "--data.field_points=2000"]
FIT = ["fit", "--config=swe_fieldformer", *WAVES, "--model.budget.rounds=1"]
STEPS = 300


def seconds(folder: Path, *commands: list[str]) -> float:
    """Until the last of the commands ends. They start together, with no thread settings, and may cache bytecode."""
    unset = {*COUNTS, *WAITING, "OPENBLAS_THREAD_TIMEOUT", "PYTHONDONTWRITEBYTECODE"}
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment["FFBENCH_CACHE"] = str(folder / "cache")
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        options = {"cwd": folder, "env": environment, "stdout": log, "stderr": log}
        processes = [subprocess.Popen([sys.executable, "-m", "ffbench", *each], **options) for each in commands]
        statuses = [process.wait() for process in processes]
        if any(statuses):
            log.seek(0)
            raise RuntimeError(f"{commands[0]} failed:\n{log.read().decode()[-2000:]}")
        return time.perf_counter() - start


def crowd() -> dict:
    """Whole commands, and their training alone, which is where threads wait for one another."""
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        seconds(folder, [*FIT, "--model.budget.steps=1"])  # simulates, and warms the caches
        for count in (1, 2, 6):
            runs = [f"{count}_{index}" for index in range(count)]
            whole = seconds(folder, *([*FIT, f"--model.budget.steps={STEPS}", f"--out={run}"] for run in runs))
            training = max(json.loads((folder / run / "run.json").read_text())["fit_seconds"] for run in runs)
            rows[f"{count} at once"] = {"s": whole, "training s": training}
    alone = dict(rows["1 at once"])
    for row in rows.values():
        row |= {"ratio": row["s"] / alone["s"], "training ratio": row["training s"] / alone["training s"]}
    return {"crowd": rows}


def small() -> dict:
    """The faster of two runs, on 12 made-up stations over 20 days and on a short simulation."""
    files = ["readings.csv", "--sensors=stations.csv"]
    commands = {
        "impute": ["impute", *files, "-o", "filled{}.csv"],
        "impute --fitted": ["impute", *files, "-o", "again{}.csv", "--fitted=filled0.ckpt"],
        "map": ["map", *files, "-o", "field{}.nc"],
        "predict": ["predict", "--ckpt_path=run/best.ckpt", "--out=predicted{}"],
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, table in zip(("readings", "stations"), sample_network(12, 20, seed=7), strict=True):
            table.to_csv(folder / f"{name}.csv", index=False)
        seconds(folder, [*FIT, "--model.budget.steps=1", "--out=run"])
        rows = {
            name: {"s": min(seconds(folder, [word.format(turn) for word in command]) for turn in range(2))}
            for name, command in commands.items()
        }
    return {"small": rows}
