"""A small gridded NetCDF file whose truth is known."""

import numpy as np
import pandas as pd
import xarray as xr


def two_patterns(steps=120, noise=0.0):
    """Monthly fields: a rough fixed map, a yearly cycle, and two patterns of random strength. One corner is land."""
    rng = np.random.default_rng(0)
    lat, lon = np.arange(50.0, 42, -1), np.arange(10.0, 20)
    y, x = np.meshgrid(np.linspace(0, 1, len(lat)), np.linspace(0, 1, len(lon)), indexing="ij")
    patterns = np.stack([np.cos(np.pi * x), np.cos(np.pi * y)])
    season = np.sin(np.arange(steps) * np.pi / 6)[:, None, None] * x / 2
    values = 20 + rng.normal(size=x.shape) + season + np.tensordot(rng.normal(size=(steps, 2)), patterns, 1)
    values += noise * rng.normal(size=values.shape)
    values[:, :2, :2] = np.nan
    coordinates = {"time": pd.date_range("2000-01", periods=steps, freq="MS"), "lat": lat, "lon": lon}
    return xr.DataArray(values, coordinates, name="sst", attrs={"units": "degC"})
