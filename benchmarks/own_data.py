"""How well `ffbench impute` fills real networks, and whether the errors and intervals that it states are true.

    python benchmarks/own_data.py delhi_pollution beijing_weather danube [--seed 0] [-- options of impute]

A tenth of each dataset's readings is blanked, half as points and half as outages of 24 steps at a station. The command
runs on the blanked file, and pandas' linear interpolation is the control. `beijing_weather` has only the six sites
with weather of their own, since the others copy one of those and would give its hidden readings away.
"""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from timing import run_command

from ffbench.models.settings import instantiate
from ffbench.regimes import Regime
from ffbench.runner import configs
from ffbench.workflows.impute.fit import Fit

OUTAGE = 24
MOST_STEPS = 25_000
STATED = {"points": "1 step", "outages": "17-64 steps"}


@dataclass
class Blanked:
    """A dataset's last steps as a table indexed by station and time, and the cells of it that are blanked."""

    truth: pd.DataFrame
    stations: pd.DataFrame
    masks: dict[str, np.ndarray]

    @classmethod
    def of(cls, name: str, seed: int = 0, steps: int = MOST_STEPS) -> Blanked:
        dataset = instantiate(Regime, configs.read_section("data", name)).dataset.isel(time=slice(-steps, None))
        dataset = dataset.sel(sensor=dataset["readings"].count(["time", "channel"]) > 0).rename(sensor="station")
        truth = dataset["readings"].to_series().unstack("channel").astype(str).astype(float).rename_axis(columns=None)
        stations = pd.DataFrame({key: dataset[key] for key in ("station", "x", "y")})
        rng, (count, steps) = np.random.default_rng(seed), truth.index.levshape
        outages = np.zeros((count, steps), bool)
        while outages.mean() < 0.05:
            station, start = rng.integers(count), rng.integers(1, steps - OUTAGE)
            if not outages[station, start - 1 : start + OUTAGE + 1].any():
                outages[station, start : start + OUTAGE] = True
        outages = outages.reshape(-1, 1) & truth.notna().to_numpy()
        points = (rng.random(truth.shape) < 0.05 / 0.95) & ~outages & truth.notna().to_numpy()
        return cls(truth, stations, {"points": points, "outages": outages, "all": points | outages})

    @property
    def given(self) -> pd.DataFrame:
        return self.truth.mask(self.masks["all"])

    def rmse(self, filled: pd.DataFrame, mask: str = "all") -> pd.Series:
        """By variable."""
        return (filled[self.truth.columns] - self.truth).where(self.masks[mask]).pow(2).mean() ** 0.5

    def linear(self) -> pd.DataFrame:
        return self.given.groupby(level=0).transform(lambda series: series.interpolate(limit_direction="both"))

    def through_the_command(self, *options: str) -> tuple[pd.DataFrame, pd.DataFrame, float, float]:
        """The filled table, the stated errors, the seconds and the peak gigabytes."""
        with tempfile.TemporaryDirectory() as scratch:
            readings, stations, out = (Path(scratch, f"{name}.csv") for name in ("in", "stations", "out"))
            self.given.to_csv(readings)
            self.stations.to_csv(stations, index=False)
            seconds, gigabytes = run_command("impute", readings, "--sensors", stations, "-o", out, *options)
            filled = pd.read_csv(out, dtype={"station": str}, parse_dates=["time"]).set_index(["station", "time"])
            return filled.reindex(self.truth.index), Fit.load(out.with_suffix(".ckpt")).errors, seconds, gigabytes


def measure(name: str, seed: int, options: list[str]) -> None:
    data = Blanked.of(name, seed)
    filled, errors, seconds, gigabytes = data.through_the_command(*options)
    truth, errors = data.truth, errors.query("used").set_index(["gap", "variable"])
    table = pd.DataFrame({"rmse": data.rmse(filled), "linear": data.rmse(data.linear())})
    inside = pd.DataFrame({each: truth[each].between(filled[f"{each}_low"], filled[f"{each}_high"]) for each in truth})
    table["% under"] = 100 * (1 - table["rmse"] / table["linear"])
    table["% covered"] = 100 * inside.astype(float).where(data.masks["all"]).mean()
    for kind, gap in STATED.items():
        true, stated = data.rmse(filled, kind), errors.loc[gap].reindex(truth.columns)
        table[f"{kind}: % off"] = 100 * (stated["rmse"] / true - 1)
        table[f"{kind}: in range"] = true.between(stated["rmse_low"], stated["rmse_high"])
    print(f"\n{name}: {seconds:.0f} s, {gigabytes:.2f} GB")
    print(table.to_string(float_format="{:.4g}".format), flush=True)


if __name__ == "__main__":
    own, _, rest = " ".join(sys.argv[1:]).partition(" -- ")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("datasets", nargs="+", help="names of downloaded datasets")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the blanks")
    chosen = parser.parse_args(own.split())
    for dataset in chosen.datasets:
        measure(dataset, chosen.seed, rest.split())
