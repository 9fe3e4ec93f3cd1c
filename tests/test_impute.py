import base64
import re
from functools import partialmethod
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
from helpers import assert_same, refusal, run

import ffbench
from ffbench.core.errors import FFBenchError
from ffbench.core.hiding import gap_classes, hide
from ffbench.sources.base import Role
from ffbench.sources.sample import sample_network
from ffbench.workflows.impute.fit import Fit
from ffbench.workflows.impute.fitting import split_of

VARIABLES = ["pm25", "temperature"]
BRIEF = {"hybrid": {"minutes": 0.01}, "kriging": {}, None: {}}


def impute(readings, sensors=None, out=None, model="linear", **options):
    return ffbench.impute(readings, sensors, out, model=model, quiet=True, **options)


def texts(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


@pytest.fixture
def files():
    readings, stations = sample_network(5, 4)
    readings.to_csv("in.csv", index=False)
    stations.to_csv("stations.csv", index=False)
    return readings, stations


@pytest.fixture(scope="module")
def trained():
    readings, stations = sample_network(8, 40, seed=1)
    return readings, stations, impute(readings, stations, model=None)


def test_the_default_beats_interpolation_and_knows_its_error(trained):
    readings, _, result = trained
    truth, table = sample_network(8, 40, seed=1, gaps=False)[0], result.filled
    linear = readings.groupby("station")[VARIABLES].transform(lambda series: series.interpolate(limit_direction="both"))
    reported = result.errors.query("used and gap == 'all gaps'").set_index("variable")
    for name in VARIABLES:
        gaps = readings[name].isna()
        assert table[f"{name}_filled"].equals(gaps)
        error, control = (np.sqrt(((each[name] - truth[name])[gaps] ** 2).mean()) for each in (table, linear))
        assert error < 0.6 * control
        assert reported.loc[name, "rmse"] == pytest.approx(error, rel=0.3)
        assert reported.loc[name, "rmse_low"] < error < reported.loc[name, "rmse_high"]
        assert 0.8 < truth[name].between(table[f"{name}_low"], table[f"{name}_high"])[gaps].mean() < 0.98


@pytest.mark.usefixtures("undrawn")
def test_a_saved_model_fills_later_files_with_other_stations(trained):
    readings, stations, result = trained
    result.save("first.csv")
    pd.testing.assert_frame_equal(impute(readings, stations, model=None, fitted="first.ckpt").filled, result.filled)

    later = readings[readings["time"] >= "2024-05-20 07:00"]  # which starts at another time of day
    again = impute(later, stations, model=None, fitted="first.ckpt").filled.set_index(["station", "time"])
    middle = again.query("time > '2024-05-29'")
    np.testing.assert_allclose(
        middle["pm25"], result.filled.set_index(["station", "time"]).loc[middle.index, "pm25"], rtol=0.02
    )

    changed = later[later["station"] != "S1"].replace({"S2": "new"}).drop(columns="temperature")
    again = impute(changed, model=None, fitted="first.ckpt")
    assert again.filled["pm25"].notna().all()
    assert "New since the fit: new." in again.stations.notes
    with pytest.raises(FFBenchError, match="--step"):
        impute(later[later["time"].dt.hour == 0], model=None, fitted="first.ckpt")


@pytest.mark.parametrize("model", ["hybrid", "linear", None])
def test_the_readings_that_give_the_stated_error_play_no_part_in_the_fit(files, monkeypatch, model):
    monkeypatch.setattr("ffbench.workflows.impute.fit.Fit.fill", partialmethod(without_refit, Fit.fill))
    readings, options = files[0], {"minutes": 0.02} if model else {}
    honest = impute(readings, model=model, **options)
    tested = split_of(honest.stations, honest.stations.values).roles == Role.TEST
    poisoned = readings.copy()
    poisoned[VARIABLES] = poisoned[VARIABLES].mask(tested.reshape(-1, 2), poisoned[VARIABLES] + 0.7)
    fooled = impute(poisoned, model=model, **options)
    assert_same(honest.fitted.model.state_dict(), fooled.fitted.model.state_dict())
    assert not honest.errors["rmse"].equals(fooled.errors["rmse"])


def without_refit(fit, fill, *arguments, refit):
    """The last step learns from every reading, but only after the error has been measured."""
    return fill(fit, *arguments)


@pytest.mark.parametrize("seed", range(5))
def test_hidden_readings_are_shaped_like_the_gaps(seed):
    rng, present = np.random.default_rng(seed), np.ones((12, 4000, 2), bool)
    for sensor, start in zip(rng.integers(12, size=40), rng.integers(3900, size=40), strict=True):
        present[sensor, start : start + 40, 0] = False
    choose, check = hide(present, 0.05, 2, seed)
    assert not (choose & check).any()
    assert present[choose | check].all()
    assert check.mean() == pytest.approx(0.05, rel=0.25)
    assert (gap_classes(present & ~check)[check] == 3).mean() > 0.6
    assert check[..., 0].sum() > 4 * check[..., 1].sum()


def test_gap_classes():
    present = np.array([[0, 1, 0, 0, 1, 0, 0, 0, 0, 0], [0] * 10], bool)[..., None]
    assert gap_classes(present)[..., 0].tolist() == [[0, -1, 1, 1, -1, 2, 2, 2, 2, 2], [7] * 10]


def test_the_command_keeps_every_cell_and_adds_absent_steps(capsys):
    Path("in.csv").write_text(
        "Site;Time;Flow (m³/s);Town;Status\n"
        "01;13.03.2024 00:00+01:00;123456789,123456789;Ulm;ok\n"
        "01;13.03.2024 03:00+01:00;-999;Ulm;ok\n"
        "01;13.03.2024 04:00+01:00;10,50;Ulm;ok\n"
        "01;13.03.2024 05:00+01:00;n/a;Ulm;ok\n"
        "01;13.03.2024 02:00+01:00;8,5;Ulm;ok\n",
        encoding="utf-8",
    )
    run("impute", "in.csv", "-o", "out.csv")
    table = texts("out.csv", sep=";")
    assert list(table) == [
        "Site",
        "Time",
        *(f"Flow (m³/s){end}" for end in ("", "_filled", "_low", "_high")),
        "Town",
        "Status",
    ]
    assert table["Time"].tolist() == [f"13.03.2024 0{hour}:00+01:00" for hour in range(6)]
    assert table.iloc[[0, 2, 4], 2].tolist() == ["123456789,123456789", "8,5", "10,50"]
    assert table.iloc[:, 3].tolist() == ["false", "true"] * 3
    assert table.iloc[1, [0, 6, 7]].tolist() == ["01", "Ulm", ""]
    assert "1 cells of -999 count as gaps" in capsys.readouterr().out


def test_a_table_aligned_with_spaces():
    text = "time        flow  level\n2024-03-13   1.0    7.0\n2024-03-14    NA    8.0\n2024-03-15   3.0    9.0\n"
    Path("in.txt").write_text(text)
    impute("in.txt", out="out.csv", separator="space", layout="long")
    assert pd.read_csv("out.csv")[["flow", "level"]].to_numpy().tolist() == [[1, 7], [2, 8], [3, 9]]
    Path("in.txt").write_text(text.replace("NA", "  "))
    with pytest.raises(FFBenchError, match="row 3 has more or fewer fields"):
        impute("in.txt", separator="space", layout="long")


@pytest.mark.parametrize("steps", [2, 7, 61])
@pytest.mark.parametrize("model", ["hybrid", "kriging", None])
def test_any_length_is_filled_to_its_end(steps, model, request):
    if model:
        request.getfixturevalue("undrawn")
    readings, stations = sample_network(4, 3, gaps=False)
    readings = readings[readings.groupby("station").cumcount() < steps]
    readings = readings.drop(readings.index[[0, -1]])  # stations that cover different periods
    stations.loc[1, ["longitude", "latitude"]] = stations.loc[0, ["longitude", "latitude"]]  # two at one spot
    table = impute(readings.assign(level=7.123456, empty=np.nan), stations, "out.csv", model, **BRIEF[model]).filled
    assert len(table) == 4 * steps
    assert table["pm25_filled"].tolist() == [True, *[False] * (4 * steps - 2), True]
    assert (table["pm25_low"] <= table["pm25"])[table["pm25_filled"]].all()
    assert (table["level"] == 7.123456).all()
    assert table["empty"].isna().all()


def test_a_wide_table_keeps_its_shape_and_index(files):
    wide = files[0].pivot(index="time", columns="station", values="pm25").tz_localize("Asia/Kolkata")
    result = impute(wide.drop(wide.index[10]), files[1], "out.parquet")
    expected = wide.mask(wide.index.to_series() == wide.index[10], axis=0)
    pd.testing.assert_frame_equal(
        result.filled, expected.interpolate(limit_direction="both"), atol=0.01, check_freq=False
    )
    assert result.flags["S2_filled"].tolist() == expected["S2"].isna().tolist()
    assert list(pd.read_parquet("out.flags.parquet"))[:4] == ["time", "S1_filled", "S1_low", "S1_high"]


def test_parameter_and_value(files):
    table = files[0].melt(["station", "time"], var_name="parameter").dropna()
    table = table.assign(unit=table["parameter"].str[0]).query("station != 'S1' or parameter == 'pm25'")
    result, long = impute(table, files[1]).filled, impute(files[0]).filled
    assert len(result) == 9 * 96
    assert (result["unit"] == result["parameter"].str[0]).all()
    assert result.query("parameter == 'pm25'")["value"].tolist() == long["pm25"].tolist()


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_added_steps_follow_the_clock_change(zone):
    hours = pd.date_range("2024-10-26 20:00", periods=14, freq="h", tz="Europe/Berlin")
    table = pd.DataFrame({"time": hours, "pm25": np.arange(14.0)})
    table.drop([3, 10, 11]).to_csv("in.csv", index=False, date_format="%Y-%m-%d %H:%M" if zone else None)
    impute("in.csv", out="out.csv", timezone=zone)
    assert texts("out.csv")["time"].tolist() == list(hours.strftime("%Y-%m-%d %H:%M") if zone else hours.astype(str))
    pd.testing.assert_frame_equal(impute(table.drop([5, 6, 7, 8])).filled[["time", "pm25"]], table)


def test_irregular_repeated_and_stray_rows_are_all_kept():
    seconds = np.cumsum(np.random.default_rng(0).integers(50, 70, 200))
    table = pd.DataFrame({"time": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s"), "pm25": seconds / 60})
    stray = pd.DataFrame({"time": [pd.Timestamp("1970-01-01"), *table["time"][[7, 9]]], "pm25": [5, 8.5, np.nan]})
    given = pd.concat([table.drop(range(100, 110)), stray])
    result = impute(given).filled
    kept, added = (result[result["pm25_filled"] == flag] for flag in (False, True))
    assert sorted(zip(kept["time"], kept["pm25"], strict=True)) == sorted(given.dropna().itertuples(index=False))
    assert 10 <= len(added) <= 12
    np.testing.assert_allclose(added["pm25"], (added["time"] - pd.Timestamp("2024-01-01")).dt.seconds / 60, atol=1)


@pytest.mark.parametrize("model", ["linear", "hybrid"])
def test_directions_wrap_and_amounts_stay_positive(model):
    rng, hours = np.random.default_rng(0), pd.date_range("2024-01-01", periods=300, freq="h")
    table = pd.DataFrame(
        {"time": hours, "wind_dir": rng.normal(0, 10, 300).round() % 360, "rain": rng.normal(0, 1, 300).clip(0)}
    )
    table.loc[rng.random(300) < 0.2, ["wind_dir", "rain"]] = np.nan
    result = impute(table, model=model, minutes=0.02)
    gaps = result.filled[result.filled["rain_filled"]]
    assert (np.cos(np.radians(gaps["wind_dir"])) > 0.85).all()
    assert gaps["wind_dir"].between(0, 360).all()
    assert result.errors.query("variable == 'wind_dir' and used and gap == 'all gaps'")["rmse"].item() < 25
    assert (gaps[["rain", "rain_low"]] >= 0).all(axis=None)


def test_points_of_the_compass_stay_words():
    table = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=6), "wd": ["W", "NW", None, "NE", "E", "S"]})
    assert impute(table).filled["wd"].tolist() == ["W", "NW", "N", "NE", "E", "S"]


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_a_station_without_readings_is_estimated_and_named(layout):
    truth, stations = sample_network(12, 6, gaps=False)
    readings = truth[truth["station"] != "S03"][["station", "time", "temperature"]]
    if layout == "wide":
        result = impute(
            readings.pivot(index="time", columns="station", values="temperature"),
            stations,
            "out.csv",
            all_stations=True,
        )
        estimates, flags = result.filled["S03"], result.flags["S03_filled"]
    else:
        result = impute(readings, stations, "out.csv", all_stations=True)
        estimates, flags = (
            result.filled.query("station == 'S03'")[name] for name in ("temperature", "temperature_filled")
        )
    assert flags.all()
    np.testing.assert_allclose(estimates, truth.query("station == 'S03'")["temperature"], atol=2)
    assert re.search("estimated from other stations throughout, at S03", str(result.stations.notes))
    assert "station left out" in set(result.errors["gap"])


@pytest.mark.parametrize("form", ["orthogonal", "contiguous", "indexed"])
@pytest.mark.usefixtures("undrawn")
def test_cf_time_series(files, form):
    readings, stations = files
    readings = readings[readings["time"] != "2024-05-02"]
    if form == "orthogonal":
        dataset = readings.set_index(["time", "station"]).to_xarray()
        dataset["pm25"].encoding = {"dtype": "int16", "scale_factor": 0.1, "_FillValue": -1}
    else:
        dataset = xr.Dataset(
            {name: ("obs", readings[name]) for name in ("time", *VARIABLES)}, {"station": stations["station"].tolist()}
        )
        if form == "contiguous":
            dataset["row_size"] = ("station", [95] * 5, {"sample_dimension": "obs"})
        else:
            dataset["owner"] = ("obs", np.repeat(range(5), 95), {"instance_dimension": "station"})
    dataset["pm25"].attrs["units"] = "ug m-3"
    dataset.assign_coords(lon=("station", stations["longitude"]), lat=("station", stations["latitude"])).to_netcdf(
        "in.nc"
    )
    run("impute", "in.nc", "-o", "out.nc", "--model", "idw")
    result, expected = xr.load_dataset("out.nc"), impute(readings, stations, model="idw").filled
    np.testing.assert_allclose(result["pm25"].transpose("station", "time").values.ravel(), expected["pm25"], atol=0.011)
    assert result["pm25_low"].attrs["units"] == "ug m-3"
    assert result["pm25_filled"].sel(time="2024-05-02T00").all()
    assert form != "orthogonal" or result["pm25"].dims == ("time", "station")


def test_names_stay_text(files):
    names = {"S1": "=1+1", "S2": "<script>alert(1)</script>", "S3": "$\\nothing$", "S4": "-12"}
    readings, stations = (table.replace(names) for table in files)
    readings = readings.rename(columns={"pm25": "@<b>pm25"})
    impute(readings, stations, "book.xlsx")
    impute(readings, stations, "out.csv")
    assert set(texts("out.csv")["station"]) == {"'=1+1", names["S2"], names["S3"], "-12", "S5"}
    assert "'@<b>pm25" in texts("out.csv")
    cells = {cell.value: cell.data_type for cell in openpyxl.load_workbook("book.xlsx").active["A"]}
    assert cells["=1+1"] == "s"
    page = Path("out.html").read_text(encoding="utf-8")
    assert not re.search("<script|<b>|https?:", page)
    pictures = [ElementTree.fromstring(base64.b64decode(each)) for each in re.findall('base64,([^"]+)', page)]
    assert set(names.values()) <= set(pictures[0].itertext())


def test_nothing_is_overwritten_unasked(files, capsys):
    before = Path("in.csv").read_bytes()
    Path("link.csv").symlink_to("in.csv")
    for out in ("in.csv", "link.csv", "stations.csv"):
        line = refusal(capsys, "impute", "in.csv", "--sensors", "stations.csv", "-o", out, "--overwrite")
        assert "one of the inputs" in line
    Path("out.html").write_text("mine")
    assert "out.html exists" in refusal(capsys, "impute", "in.csv", "-o", "out.csv")
    assert (Path("in.csv").read_bytes(), Path("out.html").read_text()) == (before, "mine")
    run("impute", "in.csv", "-o", "out.csv", "--overwrite", "--model", "mean")
    assert "give the original" in refusal(capsys, "impute", "out.csv", "-o", "twice.csv")


@pytest.mark.usefixtures("undrawn")
def test_a_failure_leaves_no_part_behind(files, monkeypatch, capsys):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(Fit, "save", full)
    refusal(capsys, "impute", "in.csv", "-o", "out.csv", "--model", "linear")
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "stations.csv"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "out.pdf"], "must end in"),
        (["-o", "out.nc"], "input's layout"),
        (["-o", "nowhere/out.csv"], "no folder"),
        (["-o", "out.csv", "--model", "magic"], "--model takes"),
        (["-o", "out.csv", "--minutes", "0"], "minutes"),
        (["-o", "out.csv", "--variables", "pm26"], "choose from pm25"),
        (["-o", "out.csv", "--fitted", "stations.csv"], "not written by ffbench impute"),
        ([], "-o/--out"),
    ],
)
def test_refusals(files, capsys, arguments, message):
    assert message in refusal(capsys, "impute", "in.csv", *arguments)


@pytest.mark.parametrize("regime", ["", "_holdout", "_kfold", "_forecast", "_outage", "_copied_gaps"])
def test_the_same_files_are_a_dataset(files, regime, capsys):
    arguments = ["fit", "--data", f"own{regime}", "--data.source.files", "in.csv", "--model", "linear"]
    arguments += ["--data.lengths", "[3, 6]"] * (regime == "_outage")
    run(*arguments, "--data.source.sensors", "stations.csv", "--out", "run")
    answers = xr.load_dataset("run/predictions.nc").sel(channel="pm25").to_dataframe().dropna(subset="observed")
    given = files[0].rename(columns={"station": "sensor"}).set_index(["sensor", "time"])["pm25"]
    np.testing.assert_allclose(answers["observed"], given[answers.index], rtol=1e-6)
    if regime == "_forecast":
        expected = given.groupby("sensor").ffill().groupby("sensor").shift()
    else:
        expected = given.mask(given.index.isin(answers.index)).unstack(0).interpolate(limit_direction="both").T.stack()
    if regime in ("_holdout", "_kfold"):
        assert answers.groupby("sensor").size().to_dict().items() <= given.groupby("sensor").count().to_dict().items()
        assert "coordinates" in refusal(capsys, *arguments)
    else:
        np.testing.assert_allclose(answers["predicted"], expected[answers.index], rtol=1e-5)


def test_max_gap_leaves_longer_gaps_empty():
    table = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=30, freq="h"), "level": np.sin(np.arange(30))})
    table.loc[[3, 4, 5, 10, 11, 12, 13], "level"] = np.nan
    for limit in ("3h", 3):
        filled = impute(table, max_gap=limit).filled
        assert filled.index[filled["level"].isna()].tolist() == [10, 11, 12, 13]
        assert filled.index[filled["level_filled"]].tolist() == [3, 4, 5]
    with pytest.raises(FFBenchError, match="--max-gap"):
        impute(table, max_gap="10min")


def test_start_and_end_give_the_period(files):
    whole = impute(files[0]).filled.set_index(["station", "time"])
    part = impute(files[0], start="2024-05-03", end="2024-05-05").filled.set_index(["station", "time"])
    assert part.loc["S1"].index.tolist() == pd.date_range("2024-05-03", periods=72, freq="h").tolist()
    assert part.query("time >= '2024-05-05'")["pm25_filled"].all()
    shared = part.index.intersection(whole.index)
    np.testing.assert_allclose(part.loc[shared, "pm25"], whole.loc[shared, "pm25"], atol=0.01)


def test_a_faulty_reading_stays_unless_it_is_to_be_replaced(files):
    readings, true = files[0], files[0].loc[50, "temperature"]
    readings.loc[50:51, "temperature"] = 1e6, np.nan
    kept, replaced = (impute(readings, replace_faulty=flag).filled for flag in (False, True))
    assert kept.loc[50, ["temperature", "temperature_filled"]].tolist() == [1e6, False]
    assert replaced.loc[50, "temperature_filled"]
    assert replaced.loc[50, "temperature"] == pytest.approx(true, abs=1.5)
    assert kept.loc[51, "temperature"] == replaced.loc[51, "temperature"]


def test_blank_cells_between_steps_follow_their_own_rows():
    rng = np.random.default_rng(0)
    truth = pd.DataFrame(
        {"time": pd.date_range("2024-01-01", periods=3000, freq="10min"), "level": rng.normal(size=3000).cumsum()}
    )
    blank = rng.random(3000) < 0.1
    blank[[0, -1]], blank[600:630] = False, True
    filled = impute(truth.assign(level=truth["level"].mask(blank)), step="1h").filled
    covered = truth["level"].between(filled["level_low"], filled["level_high"])
    blank[590:640] = False
    np.testing.assert_allclose(
        filled["level"][blank], truth["level"].mask(filled["level_filled"]).interpolate()[blank], atol=0.01
    )
    assert covered[blank].mean() == pytest.approx(0.9, abs=0.05)
    assert covered[600:630].mean() > 0.7
