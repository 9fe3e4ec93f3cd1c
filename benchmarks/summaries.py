"""How often the 90% intervals of `ffbench summarise` hold the truth, on the real networks.

python benchmarks/bench.py summaries

About 15% of the readings are blanked, in equal shares as gaps of 1, 6, 24 and 96 steps, and filled by `ffbench impute`
with its defaults. The networks' own gaps have no truth, so their estimates count as readings.
"""

import numpy as np
import pandas as pd
from real_networks import TUNING, real_networks

import ffbench

SEED, SHARE, LENGTHS = 21, 0.15, (1, 6, 24, 96)


def blanked_and_filled(readings, stations, seed):
    """The complete truth (time by station), and a table as `impute` writes it."""
    random, hidden = np.random.default_rng(seed), np.zeros(readings.shape, bool)
    for length in LENGTHS:
        count = round(hidden.size * SHARE / len(LENGTHS) / length)
        for step, station in random.integers(0, hidden.shape, (count, 2)):
            hidden[step : step + length, station] = True
    hidden &= readings.notna().to_numpy()
    estimate, low, high = ffbench.impute(readings.mask(hidden), stations, quiet=True).estimates[:, :, 0].T
    truth = readings.where(readings.notna(), estimate)
    filled = truth.mask(hidden, estimate).reset_index().melt("time", var_name="station")
    ends = {"value_low": np.where(hidden, low, np.nan), "value_high": np.where(hidden, high, np.nan)}
    return truth, filled.assign(**{name: each.T.ravel() for name, each in ({"value_filled": hidden} | ends).items()})


def coverage(truth, filled, stations):
    """In percent, over the periods that have a fill: the means and the counts over the 80th percentile."""
    step, limit, row = truth.index[1] - truth.index[0], np.quantile(truth, 0.8), {}
    periods = {"short": "day", "long": "month"} if step < pd.Timedelta("1D") else {"short": "month", "long": "year"}
    if truth.index[-1] - truth.index[0] < pd.Timedelta("60D"):
        periods["long"] = "all"
    for length, by in periods.items():
        options = {"by": by, "statistics": "mean", "over": limit, "complete": 0, "keep_faulty": True, "quiet": True}
        table = ffbench.summarise(filled, stations, **options).set_index(["period", "station"])
        labels = truth.index.strftime({"day": "%Y-%m-%d", "month": "%Y-%m", "year": "%Y", "all": "all"}[by])
        sizes = truth.notna().groupby(labels).sum().stack()
        fills = filled.pivot(index="time", columns="station", values="value_filled").groupby(labels).sum().stack()
        right = {"mean": truth.groupby(labels).mean().stack(), "count": (truth > limit).groupby(labels).sum().stack()}
        for (name, true), rows in zip(right.items(), (table[::2], table[1::2]), strict=True):
            rows = rows.reindex(true.index)
            whole = ((sizes - fills) / sizes - rows["measured"]).abs() < 1e-3  # the files cover the period
            held = true.between(rows["low"] - 1e-9, rows["high"] + 1e-9)
            row[f"{name}, {length}"] = 100 * held[whole & (fills > 0) & rows["complete"]].mean()
    return row


def summaries() -> dict:
    """The short period is a day and the long one a month or the whole record; for daily steps, a month and a year."""
    rows = {
        name: coverage(*blanked_and_filled(readings, stations, SEED), stations)
        for name, readings, stations in real_networks()
    }
    table = pd.DataFrame(rows).T
    means = {"mean of the others": table[~table.index.isin(TUNING)].mean(), "mean": table.mean()}
    return {"summary_coverage": rows | {name: mean.to_dict() for name, mean in means.items()}}
