"""How time grows with the input: every model and command at two sizes, and networks of thousands of sensors."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from stepping import DEVICE, prepared, seconds_per_step
from timing import run_command, side_by_side

from ffbench.core.records import Queries
from ffbench.models import Solved
from ffbench.runner.configs import shipped_experiments
from ffbench.sources.sample import sample_network


def models() -> dict:
    """On a heat record with other sensors than the shipped one, and on one with ten times its steps."""
    rows: dict[str, dict] = {}
    for size, frames in (("1×", 1000), ("10×", 10_000)):
        data = ["--data", "heat_sensor_space", "--data.source.seed", 7, "--data.source.grid", 32]
        data += ["--data.source.frames", frames, "--data.source.duration", frames / 500]
        regime = prepared(*data, "--model", "mean")[1]
        queries = regime.current.validation.queries[:2000]
        for path in sorted((shipped_experiments() / "models").glob("*.yaml")):
            start = time.perf_counter()
            model, _ = prepared(*data, "--model", path.stem, regime=regime)
            row = rows.setdefault(path.stem, {})
            row[f"set-up s {size}"] = time.perf_counter() - start
            if not isinstance(model, Solved):
                row[f"step ms {size}"] = 1000 * seconds_per_step(model, regime, 0.5)
            start = time.perf_counter()
            model.eval().predict(regime.current.validation_record, queries)
            row[f"query µs {size}"] = 1e6 * (time.perf_counter() - start) / len(queries)
    return {"models": rows}


def commands() -> dict:
    """Whole commands, and the same jobs from Python, on made-up networks of 12 stations over 20 and 200 days."""
    rows: dict[str, dict] = {}
    for name, arguments, status in (("--help", ["--help"], 0), ("a mistyped command", ["fti"], 2)):
        rows[name] = {"s 1×": min(run_command(*arguments, status=status)[0] for _ in range(3))}
    for size, factor in (("1×", 1), ("10×", 10)):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            files = _network(folder, 12, 20 * factor)
            own = ["--data", "own", "--data.source.files", files[0], "--data.source.sensors", files[2]]
            waves = ["--data", "swe", "--data.source.frames", 500 * factor, "--data.source.duration", factor / 4]
            script = f"import ffbench; ffbench.impute({str(files[0])!r}, fitted={str(folder / 'a.ckpt')!r}).filled"
            jobs = {
                "fit, simulating": ["fit", *waves, "--model", "mean", "--out", folder / "simulated"],
                "fit, own files": [
                    "fit",
                    *own,
                    "--model",
                    "fieldformer",
                    "--trainer.max_steps",
                    100,
                    "--out",
                    folder / "run",
                ],
                "test": ["test", "--ckpt_path", folder / "run/best.ckpt", "--out", folder / "test"],
                "predict": ["predict", "--ckpt_path", folder / "run/best.ckpt", "--out", folder / "predict"],
                "tables": ["tables", folder / "run", folder / "simulated", "--out", folder / "tables"],
                "impute": ["impute", *files, "-o", folder / "a.csv"],
                "impute --fitted": ["impute", *files, "-o", folder / "b.csv", "--fitted", folder / "a.ckpt"],
                "the same from Python": ["-c", script],
                "map": ["map", *files, "-o", folder / "field.nc"],
            }
            os.environ["FFBENCH_CACHE"] = str(folder / "cache")
            for name, arguments in jobs.items():
                program = () if arguments[0] == "-c" else ("-m", "ffbench")
                seconds, gigabytes = run_command(*arguments, program=program)
                rows.setdefault(name, {}).update({f"s {size}": seconds, f"GB {size}": gigabytes})
            del os.environ["FFBENCH_CACHE"]
    return {"commands": rows}


def scale() -> dict:
    """A year of hours of one variable at 32 and at 2,000 sensors, each in a process of its own."""
    rows = {}
    for model in ("fieldformer", "hybrid"):
        for sensors in (32, 2000):
            with tempfile.TemporaryDirectory() as folder:
                seconds, gigabytes = run_command(model, sensors, folder, program=(__file__,))
                rows[f"{model}, {sensors:,}"] = json.loads(Path(folder, "row.json").read_text()) | {
                    "s": seconds,
                    "GB": gigabytes,
                }
    return {"scale": rows}


def _network(folder: Path, stations: int, days: int) -> list:
    for name, table in zip(("readings", "stations"), sample_network(stations, days, seed=7), strict=True):
        table.to_csv(folder / f"{name}.csv", index=False)
    return [folder / "readings.csv", "--sensors", folder / "stations.csv"]


def _train_and_fill(name: str, sensors: int, folder: Path) -> None:
    """Trains for ten seconds, then fills every gap of the record."""
    readings, stations = sample_network(sensors, 365, seed=7)
    wide = readings["pm25"].to_numpy().reshape(sensors, -1).T
    readings = readings[["time"]][: len(wide)].join(pd.DataFrame(wide, columns=stations["station"]))
    readings.to_parquet(folder / "readings.parquet")
    stations.to_csv(folder / "stations.csv", index=False)
    files = ["--data.source.files", folder / "readings.parquet", "--data.source.sensors", folder / "stations.csv"]
    model, regime = prepared("--data", "own", *files, "--model", name)
    step, record = seconds_per_step(model, regime, 10), regime.current.test_record.to(DEVICE)
    queries = Queries.at_sensors(
        record.positions, *torch.from_numpy(np.isnan(wide.T)).to(DEVICE).nonzero(as_tuple=True)
    )
    if sensors < 100:
        seconds = side_by_side({"": lambda: model.predict(record, queries)}, 3, turns=2)[""]
    else:
        start = time.perf_counter()
        assert model.predict(record, queries).mean.isfinite().all()
        seconds = time.perf_counter() - start
    row = {"step ms": 1000 * step, "filled": len(queries), "query µs": 1e6 * seconds / len(queries)}
    (folder / "row.json").write_text(json.dumps(row))


if __name__ == "__main__":
    _train_and_fill(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))
