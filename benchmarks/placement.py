"""The gains that ``ffbench place`` expects, beside those that are then measured on data that it did not see."""

import numpy as np
import pandas as pd
import torch
import xarray as xr

import ffbench
from ffbench.core.problem import Problem
from ffbench.core.records import Observations, Past, Queries
from ffbench.models import GaussianProcess, PastCovariance
from ffbench.regimes.split import observations
from ffbench.sources import PacificSST, PublicNetwork
from ffbench.sources.grids import domain_of

NETWORKS = ("croatia", "de_rb_2005", "catalonia", "trentino", "camp_fire")
NEW, DRAWS, STEPS = 5, 3, 366


def dense(count: int) -> dict[str, float]:
    """Place from the first 240 months, and rebuild the other 108 from readings of the same month."""
    grid = PacificSST().read()[0]
    history = xr.DataArray(grid.values[:240, ..., 0], {"time": grid.times[:240], "lon": grid.x, "lat": grid.y})
    new = ffbench.place(history, count=count, quiet=True).new
    i, j = np.nonzero(np.isfinite(grid.values[0, ..., 0]))
    cells = torch.tensor(np.stack(grid.planar(grid.x[i], grid.y[j]), 1)).float()
    field = torch.tensor(grid.values[:, i, j])
    chosen = [np.flatnonzero((grid.x[i] == x) & (grid.y[j] == y))[0] for x, y in new[["longitude", "latitude"]].values]

    def rmse(sensors: list[int]) -> float:
        record = Observations(cells[sensors], field[:, sensors].transpose(0, 1), past=Past(cells, field[:240]))
        model = PastCovariance(lags=0, localisation=count / (count + 30))
        model.bind(Problem.of(domain_of(grid), ["sst"], record))
        steps = torch.arange(240, 348).repeat_interleave(len(cells))[:, None]
        estimates = model.predict(record, Queries.anywhere(torch.cat([cells.repeat(108, 1), steps], 1))).mean
        return (estimates - field[240:].flatten(0, 1)).square().mean().sqrt().item()

    half = count // 2
    expected = new["rmse_with"].to_numpy()[[half - 1, -1]]
    return compared(*expected, rmse(chosen[:half]), rmse(chosen))


def network(name: str, seed: int) -> dict[str, float]:
    """A third of the stations are present, a third are candidates, and the error is measured at the last third."""
    dataset = PublicNetwork(name).load().isel(channel=[0], time=slice(-STEPS, None))
    dataset = dataset.drop_vars(["static", "covariates"], errors="ignore")
    dataset = dataset.isel(sensor=(dataset["readings"].notnull().mean(["time", "channel"]) > 0.8).to_numpy())
    rng = np.random.default_rng(seed)
    present, candidates, targets = np.array_split(rng.permutation(dataset.sizes["sensor"]), 3)
    sites = pd.DataFrame({"station": [f"s{each}" for each in range(dataset.sizes["sensor"])]})
    sites = sites.assign(x=dataset["x"].to_numpy(), y=dataset["y"].to_numpy())
    table = pd.DataFrame(dataset["readings"][present, :, 0].T, dataset["time"].to_index(), sites["station"][present])
    lists = {"candidates": sites.iloc[candidates], "targets": sites.iloc[targets]}
    new = ffbench.place(table.reset_index(), sites.iloc[present], count=NEW, quiet=True, **lists).new

    whole, record = observations(dataset), observations(dataset.isel(sensor=present))
    model = GaussianProcess()
    model.bind(Problem.of(dataset.attrs["domain"], ["value"], record))
    model.calibrate(record)
    rows, steps = whole.visible[targets].nonzero(as_tuple=True)
    queries = Queries.anywhere(torch.cat([whole.positions[targets][rows], steps[:, None]], 1))

    def rmse(added: list[int]) -> float:
        estimates = model.predict(observations(dataset.isel(sensor=[*present, *added])), queries).mean
        return (estimates - whole.values[targets][rows, steps]).square().mean().sqrt().item()

    before, after = rmse([]), rmse([int(each[1:]) for each in new["name"]])
    random = np.mean([rmse(list(rng.choice(candidates, NEW, replace=False))) for _ in range(3)])
    result = compared(new["rmse_without"].iloc[0], new["rmse_with"].iloc[-1], before, after)
    return result | {"random gain %": 100 * (1 - random / before)}


def compared(expected_before: float, expected: float, measured_before: float, measured: float) -> dict[str, float]:
    return {
        "expected RMSE": expected,
        "measured RMSE": measured,
        "expected gain %": 100 * (1 - expected / expected_before),
        "measured gain %": 100 * (1 - measured / measured_before),
    }


if __name__ == "__main__":
    results = {f"pacific_sst, {count // 2} to {count}": dense(count) for count in (10, 30)}
    for name in NETWORKS:
        results[name] = pd.DataFrame([network(name, seed) for seed in range(DRAWS)]).mean().to_dict()
    print(pd.DataFrame(results).T.round(3).to_string())
