"""How well `ffbench impute` fills real files, and whether the errors and intervals that it reports are true.

    python benchmarks/own_data.py delhi beijing [--seed 0] [-- options of impute]

A tenth of the readings is blanked, half as points and half as day-long outages of a station. The command runs on the
blanked file, and pandas' linear interpolation is the control.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import run_command

from ffbench.core.files import data_folder
from ffbench.workflows.impute.filler import Filler

DAY = 24
REPORTED = {"points": "1 step", "days": "17-64 steps"}


def load(name: str) -> tuple[pd.DataFrame, Path]:
    """The readings, indexed by station and time in that order, and the table of stations."""
    folder = data_folder() / name
    if name == "delhi":
        return pd.read_csv(folder / "readings.csv", index_col=[0, 1]).sort_index(), folder / "govdata_locations.csv"
    table = pd.concat(map(pd.read_csv, sorted(folder.glob("PRSA*.csv"))))
    table["time"] = pd.to_datetime(table[["year", "month", "day", "hour"]])
    table = table.set_index(["station", "time"]).drop(columns=["No", "year", "month", "day", "hour", "wd"])
    return table, folder / "location.csv"


def blanks(readings: pd.DataFrame, seed: int) -> dict[str, np.ndarray]:
    rng, (stations, steps) = np.random.default_rng(seed), readings.index.levshape
    days = np.zeros((stations, steps), bool)
    while days.mean() < 0.05:
        station, start = rng.integers(stations), rng.integers(1, steps - DAY)
        if not days[station, start - 1 : start + DAY + 1].any():
            days[station, start : start + DAY] = True
    points = (rng.random(readings.shape) < 0.05 / 0.95) & ~days.reshape(-1, 1)
    return {"points": points, "days": np.broadcast_to(days.reshape(-1, 1), readings.shape)}


def measure(name: str, seed: int, options: list[str]) -> None:
    truth, sensors = load(name)
    masks = blanks(truth, seed)
    hidden = masks["points"] | masks["days"]
    blanked = truth.mask(hidden)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        blanked.to_csv(folder / "in.csv")
        arguments = ["impute", folder / "in.csv", "--sensors", sensors, "-o", folder / "out.csv", *options]
        seconds, gigabytes = run_command(*arguments)
        filled = pd.read_csv(folder / "out.csv", index_col=[0, 1]).sort_index().set_axis(truth.index)
        errors = Filler.load(folder / "out.ckpt").errors.query("used").set_index(["variable", "gap"])
    linear = blanked.groupby(level=0).transform(lambda series: series.interpolate(limit_direction="both"))

    def rmse(estimates: pd.Series, where: np.ndarray) -> float:
        return float(np.sqrt(((estimates - truth[estimates.name])[where] ** 2).mean()))

    rows = {}
    for index, variable in enumerate(truth):
        cells = hidden[:, index] & truth[variable].notna().to_numpy()
        ours, control = rmse(filled[variable], cells), rmse(linear[variable], cells)
        inside = truth[variable].between(filled[f"{variable}_low"], filled[f"{variable}_high"])
        row = {"method": errors.loc[variable, "method"].iloc[0], "rmse": ours, "linear": control}
        row |= {"% under": 100 * (1 - ours / control), "% covered": 100 * inside[cells].mean()}
        for kind, gap in REPORTED.items():
            true = rmse(filled[variable], masks[kind][:, index])
            row |= {kind: true, f"{kind}: % off": 100 * (errors.loc[(variable, gap), "rmse"] / true - 1)}
        rows[variable] = row
    print(f"\n{name}: {seconds:.0f} s, {gigabytes:.2f} GB")
    print(pd.DataFrame.from_dict(rows, "index").to_string(float_format="{:.4g}".format), flush=True)


if __name__ == "__main__":
    own, _, rest = " ".join(sys.argv[1:]).partition(" -- ")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("datasets", nargs="+", choices=["delhi", "beijing"])
    parser.add_argument("--seed", type=int, default=0, help="the seed of the blanks")
    chosen = parser.parse_args(own.split())
    for dataset in chosen.datasets:
        measure(dataset, chosen.seed, rest.split())
