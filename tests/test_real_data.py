import numpy as np
import pandas as pd
import pytest
from helpers import needs_download, refusal, run, score, scores

from ffbench.core.errors import FFBenchError
from ffbench.regimes import Holdout, Outage, SensorSpace
from ffbench.sources import AQI36, BeijingWeather, DelhiAtmosphere, DelhiPollution
from ffbench.sources.base import Role
from ffbench.sources.beijing import relative_humidity

NAMES = ["Pusa_DPCC", "Pusa_IMD", "Jahangirpuri_DPCC", "MDCNS_DPCC", "VivekVihar_DPCC"]
NAMES += ["AshokVihar_DPCC", "DKSSR_DPCC", "NehruNagar_DPCC", "Other_DPCC"]


@pytest.fixture
def delhi(data_folder):
    """Generated files with the columns of the authors' own. Station i reads 20 + i degrees, in a west wind."""
    folder = data_folder / "delhi"
    folder.mkdir(parents=True)
    sites = {"Monitor ID": NAMES, "Latitude": 28.5 + np.arange(9) / 50, "Longitude": 77.1, "Location": "Delhi, India"}
    pd.DataFrame(sites).to_csv(folder / "govdata_locations.csv", index=False)
    rows = [
        (name, str(hour), 20 + index, 50 + hour.hour, 270, 2, -5, 30)
        for index, name in enumerate(NAMES)
        for hour in pd.date_range("2018-05-01", periods=30, freq="h", tz="Asia/Kolkata").delete(3)
    ]
    table = pd.DataFrame(rows, columns=["monitor_id", "timestamp_round", "AT", "RH", "WD", "WS", "pm10", "pm25"])
    table.sample(frac=1, random_state=0).to_csv(folder / "readings.csv", index=False)
    return folder / "readings.csv"


def test_the_atmosphere_reader(delhi):
    dataset = DelhiAtmosphere().load()
    assert dataset["sensor"].to_numpy().tolist() == [*NAMES[2:], "Pusa"]
    assert dataset["channel"].to_numpy().tolist() == ["AT", "RH", "U_x", "V_y"]
    pusa = dataset["readings"].sel(sensor="Pusa")
    np.testing.assert_allclose(pusa.sel(time="2018-05-01 02:00"), [20.5, 52, 2, 0], atol=1e-6)
    assert pusa.sel(time="2018-05-01 03:00").isnull().all()
    assert np.diff(dataset["y"])[0] == pytest.approx(2217, abs=2)  # a fiftieth of a degree


def test_the_atmosphere_runs_with_the_papers_holdout(delhi):
    run("fit", "--data", "delhi_atmosphere_holdout", "--model", "mean", "--out", "run")
    assert set(scores("run")["variable"]) == {"AT", "RH", "U_x", "V_y", "all"}
    assert set(scores("run").query("variable == 'AT'")["n"]) == {3 * 29}


def test_absent_weather_columns_are_named(delhi, capsys):
    pd.read_csv(delhi).drop(columns=["AT", "WS"]).to_csv(delhi, index=False)
    message = refusal(capsys, "fit", "--data", "delhi_atmosphere", "--model", "mean")
    assert "lacks the columns AT, WS" in message
    assert "beijing_weather" in message


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Nowhere,2018-05-01 00:00:00+05:30,1,1,1,1,1,1", "no coordinates for"),
        ("Pusa_IMD,1900-05-01 00:00:00+05:30,1,1,1,1,1,1", "50 years"),
        ("Pusa_IMD,2018-05-01 00:20:00+05:30,1,1,1,1,1,1", "whole hour"),
        ("Pusa_IMD,yesterday,1,1,1,1,1,1", "timestamp_round"),
        ("Pusa_IMD,2018-05-01 00:00:00+05:30,1,1,1,1,high,1", "cannot be read"),
    ],
)
def test_a_damaged_row_is_refused(delhi, row, message):
    delhi.write_text(delhi.read_text() + row)
    with pytest.raises(FFBenchError, match=message):
        DelhiPollution().load()


@pytest.mark.parametrize(
    ("dataset", "name"), [("delhi_pollution", "delhi"), ("aqi36",) * 2, ("beijing_weather", "beijing")]
)
def test_missing_data_names_the_command(data_folder, capsys, dataset, name):
    assert f"`ffbench download {name}`" in refusal(capsys, "fit", "--data", dataset, "--model", "mean")


def test_relative_humidity_matches_psychrometric_tables():
    humidity = relative_humidity(pd.Series([20.0, 30, 5]), pd.Series([10.0, 20, 5]))
    assert humidity.tolist() == pytest.approx([52.5, 55.1, 100], abs=0.2)


@needs_download("delhi")
def test_delhi_has_the_papers_sensors_and_hours():
    regime = Holdout(DelhiPollution())
    regime.select()
    readings = regime.dataset["readings"]
    assert readings.shape == (32, 21_960, 2)
    tested = readings.isel(sensor=(regime.current.roles == Role.TEST).any(1))
    assert tested["sensor"].to_numpy().tolist() == ["DwarkaSector8_DPCC", "JNS_DPCC", "VivekVihar_DPCC"]
    assert tested.count(["sensor", "time"]).to_numpy() == pytest.approx([62_540, 64_220], abs=15)


@needs_download("aqi36")
def test_aqi36_follows_its_standard_protocol():
    regime = Outage(AQI36())
    regime.select()
    months = regime.dataset["time"].dt.month.to_numpy()
    assert set(months[(regime.current.roles == Role.TRAIN).any(0)]) == {1, 2, 4, 5, 7, 8, 10, 11}
    assert set(months[(regime.current.roles == Role.VALIDATION).any(0)]) == {2, 5, 8, 11}
    run("fit", "--data", "aqi36", "--model", "linear", "--out", "run")
    assert set(scores("run")["n"]) == {20_434}
    assert score("run", "mae") == pytest.approx(14.68, abs=0.05)


@needs_download("beijing")
def test_beijings_first_hour_at_wanliu():
    regime = SensorSpace(BeijingWeather())
    first = regime.dataset["readings"].sel(sensor="Wanliu", time="2013-03-01 00:00")
    assert regime.dataset["readings"].shape == (6, 35_064, 4)
    # The file says −0.7 °C, a dew point of −18.8 °C, and 4.4 m/s from the north-north-west.
    np.testing.assert_allclose(first, [-0.7, 23.95, 1.684, -4.065], atol=0.1)
