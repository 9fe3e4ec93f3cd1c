import netCDF4
import numpy as np
import pytest
import xarray as xr
from grid_files import two_patterns
from helpers import needs_download

from ffbench.core.errors import FFBenchError
from ffbench.sources import GridFile, PacificSST


def loaded(array, encoding=None, **settings):
    array.to_netcdf("grid.nc", encoding=encoding)
    return GridFile("grid.nc", **{"sensors": 4} | settings).load()


@pytest.mark.parametrize(
    "change",
    [
        lambda array: array,
        lambda array: array.transpose("lon", "time", "lat"),
        lambda array: array.isel(time=slice(None, None, -1), lon=slice(None, None, -1)),
        lambda array: array.expand_dims(depth=[0.0], axis=1),
        lambda array: array.assign_coords(lon=(array["lon"] + 345) % 360),
        lambda array: array.rename(lat="j").assign_coords(j=("j", array["lat"].values, {"units": "degrees_north"})),
    ],
)
def test_any_order_of_axes_gives_the_same_field(change):
    truth = two_patterns(12)
    dataset = loaded(change(truth))
    np.testing.assert_allclose(dataset["field"][..., 0], truth.sortby("lat").transpose("time", "lon", "lat"), rtol=1e-6)
    np.testing.assert_array_equal(dataset["time"], truth["time"])
    np.testing.assert_allclose(np.diff(dataset["grid_x"]), 76_540, rtol=3e-3)  # a degree of longitude at 46.5° N
    at_sensors = dataset["field"].sel(grid_x=dataset["x"], grid_y=dataset["y"]).transpose("sensor", ...)
    np.testing.assert_array_equal(dataset["readings"], at_sensors)
    assert dataset["readings"].notnull().all()
    assert dataset["unit"].item() == "degC"


def test_packing_fill_values_and_valid_ranges_are_applied():
    truth = two_patterns(12)
    truth.to_netcdf("grid.nc", encoding={"sst": {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -999}})
    with netCDF4.Dataset("grid.nc", "a") as file:
        file["sst"].valid_range = np.array([0, 4000], "int16")
        file["sst"][3, 0, 9] = 99.0
    truth[3, 0, 9] = np.nan
    field = GridFile("grid.nc").load()["field"][..., 0]
    np.testing.assert_allclose(field, truth.sortby("lat").transpose("time", "lon", "lat"), atol=0.006)


@pytest.mark.parametrize(
    ("step", "attributes"),
    [(30, {"units": "days since 2000-01-01", "calendar": "360_day"}), (1, {"units": "months since 2000-01-01"})],
)
def test_twelve_steps_of_a_models_calendar_make_a_year(step, attributes):
    dataset = loaded(two_patterns(24).assign_coords(time=("time", step * np.arange(24), attributes)))
    assert 12 * dataset.attrs["domain"].time_step == pytest.approx(365.2425 * 24)


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda array: array.drop_isel(time=4), {}, "uneven"),
        (lambda array: array.isel(lon=[0, 2, 1, 3]), {}, "disorder"),
        (lambda array: array.expand_dims(depth=[0, 5]), {}, "one level"),
        (lambda array: array * np.nan, {}, "no values"),
        (lambda array: array, {"variables": ["salt"]}, "choose from sst"),
        (lambda array: array, {"sensors": 76}, "only 76 cells"),
    ],
)
def test_unusable_files_are_refused(change, settings, message):
    with pytest.raises(FFBenchError, match=message):
        loaded(change(two_patterns(12)), **settings)


def test_each_gridded_variable_is_a_channel():
    truth = two_patterns(12)
    dataset = loaded(xr.Dataset({"a": truth, "b": -truth, "height": truth[0].drop_vars("time")}))
    assert dataset["channel"].to_numpy().tolist() == ["a", "b"]
    np.testing.assert_array_equal(dataset["readings"][..., 0], -dataset["readings"][..., 1])


@needs_download("pacific_sst")
def test_the_pacific_has_its_coasts_and_its_el_nino():
    field = (
        PacificSST().load()["field"][..., 0].assign_coords(grid_x=np.arange(150.5, 290), grid_y=np.arange(-14.5, 15))
    )
    assert field.isnull().all("time").sum() == field.isnull().any("time").sum() == 259
    assert field.sel(grid_x=283.5, grid_y=-5.5).isnull().all()  # Peru
    assert field.sel(grid_x=283.5, grid_y=13.5).notnull().all()  # the Caribbean
    nino3 = field.sel(grid_x=slice(210, 270), grid_y=slice(-5, 5)).mean(["grid_x", "grid_y"]).groupby("time.month")
    assert str((nino3 - nino3.mean()).idxmax().to_numpy())[:7] in ("1997-11", "1997-12")
