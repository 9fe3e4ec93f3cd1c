"""Maps with rasters, polygons and coordinate systems, as GDAL and a browser see them."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
import xarray as xr
from helpers import run
from pyogrio import raw
from pyproj import Geod, Transformer
from rasterio.transform import from_origin

import ffbench
from ffbench.io.maps import rasters
from ffbench.io.maps.areas import Area
from ffbench.io.maps.rasters import Raster
from ffbench.models import Budget, FieldFormer

TO_UTM = Transformer.from_crs(4326, 32632, always_xy=True)
DAYS = pd.date_range("2024-01-01", periods=12)
TRIANGLE = shapely.Polygon([(10.1, 46.1), (10.9, 46.1), (10.5, 46.9)])


@pytest.fixture(autouse=True)
def few_folds(monkeypatch):
    monkeypatch.setattr("ffbench.workflows.mapping.folds.FOLDS", 3)


def elevation(longitude, latitude):
    return 1500 + 1000 * np.sin(30 * longitude) * np.cos(25 * latitude)


def temperature(longitude, latitude, day):
    return 5 * (latitude - 46) + day - 0.0065 * elevation(longitude, latitude)


def mountains(count=30):
    """Readings and the table of stations, with dem.tif in UTM."""
    rng = np.random.default_rng(0)
    longitude, latitude = rng.uniform([[10], [46]], [[11], [47]], (2, count))
    stations = pd.DataFrame({"station": [f"s{each}" for each in range(count)], "longitude": longitude})
    stations = stations.assign(latitude=latitude, elevation=elevation(longitude, latitude))
    values = temperature(longitude, latitude, np.arange(12)[:, None]) + rng.normal(0, 0.05, (12, count))
    wide = pd.DataFrame(values, pd.Index(DAYS, name="time"), stations["station"])
    x, y = np.meshgrid(550_250 + 500 * np.arange(260), 5_229_750 - 500 * np.arange(320))
    write_raster("dem.tif", elevation(*TO_UTM.transform(x, y, direction="INVERSE")), 550_000, 5_230_000, 500, 32632)
    return wide.stack().rename("temperature").reset_index(), stations


def write_raster(path, values, west, north, cell, crs, **more):
    shape = {"height": len(values), "width": values.shape[1], "count": 1, "dtype": values.dtype}
    with rasterio.open(
        path, "w", "GTiff", crs=crs, transform=from_origin(west, north, cell, cell), **shape, **more
    ) as f:
        f.write(values, 1)


def test_a_raster_is_bilinear_across_its_windows_and_empty_without_data(monkeypatch):
    monkeypatch.setattr(rasters, "WINDOW", 4)
    longitude, latitude = np.meshgrid(350.5 + np.arange(10), 9.5 - np.arange(10))
    values = (2 * longitude + 6 * latitude).astype("int16")
    values[0, 0] = -1
    write_raster("plane.tif", values, 350, 10, 1, 4326, nodata=-1)
    places = np.random.default_rng(0).uniform([-8.5, 0.5], [-0.5, 8.5], (50, 2))
    raster = Raster("plane.tif", "EPSG:4326")
    np.testing.assert_allclose(raster.sample(places), 2 * (places[:, 0] + 360) + 6 * places[:, 1])
    assert np.isnan(raster.sample(np.array([[-9.5, 9.5], [1, 5], [np.nan, np.nan]]))).all()


def test_a_polygon_keeps_its_hole_in_another_system():
    corners = shapely.box(10, 46, 11, 47).difference(shapely.box(10.4, 46.4, 10.6, 46.6))
    shapes = shapely.to_wkb([shapely.transform(corners, TO_UTM.transform, interleaved=False)])
    raw.write("area.gpkg", shapes, [], [], geometry_type="Polygon", crs="EPSG:32632")
    inside = Area.read("area.gpkg", "EPSG:4326").contains(np.array([[10.2, 46.2], [10.5, 46.5], [11.2, 46.5]]))
    assert inside.tolist() == [True, False, False]


def test_the_stated_error_is_that_of_the_map_as_made():
    readings, stations = mountains()
    common = {"resolution": 12, "bounds": (10.1, 46.1, 10.9, 46.9), "quiet": True, "overwrite": True}
    stated = {}
    for name, table, raster in (
        ("table", stations, "dem.tif"),
        ("raster", stations.drop(columns="elevation"), {"elevation": "dem.tif"}),
        ("neither", stations, None),
    ):
        stated[name] = ffbench.map_field(readings, table, raster=raster, **common).errors.query("used")["rmse"].item()
        field = xr.load_dataset("field.nc")["temperature"]
        error = field - temperature(field["longitude"], field["latitude"], xr.DataArray(np.arange(12), dims="time"))
        assert np.sqrt((error**2).mean()).item() == pytest.approx(stated[name], rel=0.35, abs=0.06)
        assert ("covariates" in field.attrs) == (raster is not None)
    assert max(stated["table"], stated["raster"]) < 0.2 < 2 < stated["neither"]


@pytest.mark.slow
def test_fieldformer_learns_a_lapse_rate_when_it_is_given_covariates():
    def error(covariates):
        budget = Budget(steps=150, batch_size=32, learning_rate=1e-2)
        model = FieldFormer(radius=0, width=16, layers=1, covariates=covariates, budget=budget)
        options = {"raster": "dem.tif", "resolution": 2, "max_distance": np.inf, "overwrite": True, "quiet": True}
        return ffbench.map_field(*network, model=model, **options).errors.query("used")["rmse"].item()

    network = mountains(40)
    assert error(True) < 0.5 * error(False)


def test_points_bring_their_own_elevation_and_are_never_masked():
    readings, stations = mountains()
    points = pd.DataFrame(
        {"name": ["low", "high", "far"], "lon": [10.5, 10.5, 14], "lat": 46.5, "altitude": [500, 2500, 9]}
    )
    ffbench.map_field(readings, stations, "at.csv", points=points, mask=shapely.box(10, 46, 10.3, 46.3), quiet=True)
    means = pd.read_csv("at.csv").groupby("point")["temperature"].mean()
    assert means["low"] - means["high"] == pytest.approx(13, abs=0.3)
    assert np.isfinite(means["far"])


def test_cells_far_from_every_station_are_empty():
    readings, stations = mountains()
    common = {"bounds": (9, 45, 12, 48), "resolution": 25, "model": "idw", "quiet": True}
    ffbench.map_field(readings, stations, "ten.nc", max_distance=10, **common)
    ffbench.map_field(readings, stations, "default.nc", **common)
    ten, default = (xr.load_dataset(name)["temperature"][0] for name in ("ten.nc", "default.nc"))
    nodes = np.meshgrid(ten["longitude"], ten["latitude"])
    ends = np.broadcast_arrays(*(each[..., None] for each in nodes), stations["longitude"], stations["latitude"])
    distance = Geod(ellps="WGS84").inv(*ends)[2].min(-1)
    np.testing.assert_array_equal(ten.notnull(), distance < 10_000)
    assert default.notnull().to_numpy()[distance < 15_000].all()
    assert default.isnull().to_numpy()[distance > 50_000].all()


def projected_maps():
    readings, stations = mountains(12)
    readings.to_csv("in.csv", index=False)
    stations.to_csv("stations.csv", index=False)
    Path("area.geojson").write_text(shapely.to_geojson(TRIANGLE))
    options = "--sensors stations.csv --crs EPSG:32632 --cell 2000 --mask area.geojson --raster dem.tif --exceed 0"
    for out in ("grid.nc", "image.tif"):
        run("map", "in.csv", *options.split(), "--max-distance", "inf", "--quiet", "-o", out)
    return xr.load_dataset("grid.nc")


@pytest.mark.slow
def test_a_projected_geotiff_has_the_netcdfs_values_inside_the_polygon():
    field = projected_maps()
    longitude, latitude = TO_UTM.transform(*np.meshgrid(field["x"], field["y"]), direction="INVERSE")
    np.testing.assert_array_equal(field["temperature"][3].notnull(), shapely.contains_xy(TRIANGLE, longitude, latitude))
    assert abs(field["temperature"][3] - temperature(longitude, latitude, 3)).mean() < 0.5
    with rasterio.open("image.tif") as image:
        assert (image.crs.to_epsg(), image.res, image.bounds.left % 2000) == (32632, (2000, 2000), 0)
        assert image.xy(0, 0) == (field["x"][0], field["y"][-1])
        for name in ("temperature", "temperature_high", "temperature_above_0"):
            band = image.descriptions.index(f"{name} 2024-01-04") + 1
            np.testing.assert_allclose(image.read(band)[::-1], field[name][3], atol=0.002)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("gdalinfo"), reason="needs GDAL's programs")
def test_gdal_finds_the_right_value_at_a_longitude_and_latitude():
    x, y = TO_UTM.transform(10.45, 46.3)
    expected = projected_maps()["temperature"][3].sel(x=x, y=y, method="nearest").item()
    for source in ("NETCDF:grid.nc:temperature", "image.tif"):
        described = subprocess.run(["gdalinfo", "-json", source], capture_output=True, text=True, check=True)
        assert not described.stderr
        assert json.loads(described.stdout)["coordinateSystem"]["wkt"].endswith('ID["EPSG",32632]]')
        asked = ["gdallocationinfo", "-valonly", "-wgs84", "-b", "4", source, "10.45", "46.3"]
        assert float(subprocess.check_output(asked)) == pytest.approx(expected, abs=0.002)


@pytest.fixture
def browser(tmp_path):
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync window-size=1200,1000" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    for flag in [*flags.split(), f"user-data-dir={tmp_path / 'profile'}"]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.mark.slow
def test_the_page_in_a_browser(browser):
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.support.ui import Select, WebDriverWait

    readings, stations = mountains(12)
    marked_up = "</script><b>damp</b>"
    readings[marked_up] = 50 + readings["temperature"]
    common = {"raster": "dem.tif", "resolution": 15, "max_distance": np.inf, "exceed": {"temperature": 0}}
    result = ffbench.map_field(readings, stations, quiet=True, **common)
    field = xr.load_dataset("field.nc")
    browser.get(result.page.resolve().as_uri())

    def find(selector):
        return browser.find_element("css selector", selector)

    def picture(panel):
        return browser.execute_script("return arguments[0].toDataURL()", find(f"#{panel} canvas"))

    first = picture("estimate")
    find("#step").send_keys(Keys.RIGHT * 3)
    assert find("#time").text == "2024-01-04"
    assert picture("estimate") != first

    ActionChains(browser).move_to_element_with_offset(find("#estimate canvas"), 70, -90).perform()
    numbers = [float(each) for each in re.findall(r"(?:ude|:) (-?\d+(?:\.\d+)?)", find("#readout").text)]
    node = field.isel(time=3).sel(longitude=numbers[0], latitude=numbers[1], method="nearest", tolerance=1e-4)
    assert numbers[1] > 46.5  # north is up
    width = node["temperature_high"] - node["temperature_low"]
    assert numbers[2:] == pytest.approx(np.array([node["temperature"], width, node["temperature_above_0"]]), abs=0.05)

    widths = picture("doubt")
    Select(find("#layer")).select_by_visible_text("Probability that temperature is above 0")
    assert picture("doubt") != widths
    Select(find("#variable")).select_by_visible_text(marked_up)
    assert not browser.find_elements("css selector", "b")
    stated = result.errors.query("used and variable == @marked_up")["rmse"].item()
    assert float(find("section:not([hidden]) .used td").text) == pytest.approx(stated, rel=0.001)
    find("#play").click()
    WebDriverWait(browser, 30).until(lambda _: find("#time").text != "2024-01-04")
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []
