"""How well `ffbench impute` fills real networks, and whether the errors and intervals that it states are true.

    python benchmarks/own_data.py delhi_pollution beijing_weather danube [--seed 0] [-- options of impute]
    python benchmarks/own_data.py --table

A tenth of each dataset's readings is blanked, half as points and half as outages of 24 steps at a station. The command
runs on the blanked file, and pandas' linear interpolation is the control. `beijing_weather` has only the six sites
with weather of their own, since the others copy one of those and would give its hidden readings away.

`--table` prints a Markdown table of twelve networks, each cut to one variable and its last few thousand steps, with
scikit-learn's `IterativeImputer` as a second control.
"""

import argparse
import sys
import tempfile
import warnings
from dataclasses import dataclass
from functools import cached_property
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
CUTS = {
    "Beijing, air temperature": ("beijing_weather", "AT", 8760),
    "Camp Fire, PM2.5": ("camp_fire", "PM2.5", 360),
    "Cook Farm, soil moisture": ("cookfarm", "soil_moisture", 729),
    "Danube, discharge": ("danube", "discharge", 3000),
    "Germany, rural PM10": ("de_rb_2005", "PM10", 365),
    "Delhi, PM2.5": ("delhi_pollution", "PM2.5", 8784),
    "HOPE, irradiance": ("hope_solar", "irradiance", 3601),
    "Ireland, wind": ("irish_wind", "wind_speed", 3000),
    "METR-LA, road speed": ("metr_la_week", "speed", 2016),
    "Switzerland, groundwater": ("swiss_groundwater", "head", 4000),
    "Trentino, rain": ("trentino", "precipitation", 2000),
    "Trentino, daily maximum": ("trentino", "max_temperature", 2000),
}
"""The table's rows: the dataset, its variable, and the number of steps."""
LEAST_SHARE = 0.3
"""Of its readings, for a station to stay in a cut."""


@dataclass
class Blanked:
    """A dataset's last steps as a table indexed by station and time, and the cells of it that are blanked."""

    truth: pd.DataFrame
    stations: pd.DataFrame
    masks: dict[str, np.ndarray]

    @classmethod
    def of(cls, name: str, seed: int = 0, steps: int = MOST_STEPS, variable: str | None = None) -> Blanked:
        """With ``variable``, that one alone, at the stations that have a fair share of its readings."""
        dataset = instantiate(Regime, configs.read_section("data", name)).dataset
        dataset = dataset.sel(channel=[variable]) if variable else dataset
        stop = np.flatnonzero(dataset["readings"].count(["sensor", "channel"]))[-1] + 1
        dataset = dataset.isel(time=slice(max(stop - steps, 0), stop))
        shares = dataset["readings"].notnull().mean(["time", "channel"])
        dataset = dataset.sel(sensor=shares > (LEAST_SHARE if variable else 0)).rename(sensor="station")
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

    @cached_property
    def given(self) -> pd.DataFrame:
        return self.truth.mask(self.masks["all"])

    def rmse(self, filled: pd.DataFrame, mask: str = "all") -> pd.Series:
        """By variable."""
        return (filled[self.truth.columns] - self.truth).where(self.masks[mask]).pow(2).mean() ** 0.5

    def coverage(self, filled: pd.DataFrame) -> pd.Series:
        """By variable, the percentage of the blanked readings that lie in their intervals."""
        inside = {each: own.between(filled[f"{each}_low"], filled[f"{each}_high"]) for each, own in self.truth.items()}
        return 100 * pd.DataFrame(inside).astype(float).where(self.masks["all"]).mean()

    @cached_property
    def wide(self) -> pd.DataFrame:
        """What is given, with a column for each series that has readings."""
        return self.given.unstack("station").dropna(axis=1, how="all")

    def from_wide(self, values: np.ndarray) -> pd.DataFrame:
        """The long table of ``values`` that are shaped like :attr:`wide`."""
        table = pd.DataFrame(values, self.wide.index, self.wide.columns)
        return table.stack("station").swaplevel().reindex(self.truth.index)

    def iterative(self) -> pd.DataFrame:
        """scikit-learn's ``IterativeImputer``, with 5 rounds and 30 neighbours."""
        from sklearn.impute import IterativeImputer

        imputer = IterativeImputer(max_iter=5, n_nearest_features=30, random_state=0)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Early stopping criterion not reached")
            return self.from_wide(imputer.fit_transform(self.wide.to_numpy()))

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
    table["% under"] = 100 * (1 - table["rmse"] / table["linear"])
    table["% covered"] = data.coverage(filled)
    for kind, gap in STATED.items():
        true, stated = data.rmse(filled, kind), errors.loc[gap].reindex(truth.columns)
        table[f"{kind}: % off"] = 100 * (stated["rmse"] / true - 1)
        table[f"{kind}: in range"] = true.between(stated["rmse_low"], stated["rmse_high"])
    print(f"\n{name}: {seconds:.0f} s, {gigabytes:.2f} GB")
    print(table.to_string(float_format="{:.4g}".format), flush=True)


def compare(datasets: list[str], seed: int, options: list[str]) -> None:
    """Print the rows of :data:`CUTS` that come from ``datasets``, or all of them."""
    print("| Network | Stations × steps | RMSE | 90% coverage | Linear interpolation | `IterativeImputer` | Seconds |")
    print("|---" * 7 + "|")
    for label, (name, variable, steps) in CUTS.items():
        if datasets and name not in datasets:
            continue
        data = Blanked.of(name, seed, steps, variable)
        filled, _, seconds, _ = data.through_the_command(*options)
        own, *controls = (f"{data.rmse(each).item():#.4g}" for each in (filled, data.linear(), data.iterative()))
        size = "{} × {:,}".format(*data.truth.index.levshape)
        cells = [label, size, own, f"{data.coverage(filled).item():.0f}%", *controls, f"{seconds:.0f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    words = [*sys.argv[1:], "--"]
    own, options = words[: words.index("--")], words[words.index("--") + 1 : -1]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("datasets", nargs="*", help="names of downloaded datasets")
    parser.add_argument("--table", action="store_true", help="print the table, or the rows of the datasets named")
    parser.add_argument("--seed", type=int, default=0, help="the seed of the blanks")
    chosen = parser.parse_args(own)
    if chosen.table:
        compare(chosen.datasets, chosen.seed, options)
    elif not chosen.datasets:
        parser.error("name a dataset, or pass --table")
    else:
        for dataset in chosen.datasets:
            measure(dataset, chosen.seed, options)
