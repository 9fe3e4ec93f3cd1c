"""The units of a dataset's variables."""

import xarray as xr

DIMENSIONLESS = "1"
"""The unit of a pure number, as the CF conventions write it."""


def units_of(dataset: xr.Dataset) -> dict[str, str]:
    """By variable, whether sensors read it or not, the units that are known."""
    units: dict[str, str] = {}
    for names, label in (("component", "component_unit"), ("channel", "unit")):
        if label in dataset.coords:
            pairs = zip(dataset[names].to_numpy().tolist(), dataset[label].to_numpy().tolist(), strict=True)
            units |= {name: unit for name, unit in pairs if unit}
    return units
