"""Real exports, read where a copy of them lies beside the checkout. The right readings come with them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ffbench

FOLDER = Path(__file__).parents[2] / "shared/user_files"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="needs the sample exports")


def filled(name):
    return ffbench.impute(FOLDER / name, out=name, model="linear", quiet=True)


@pytest.mark.parametrize(
    ("name", "steps", "start", "column", "first"),
    [
        ("cpcb_portal_2021_hourly_AshokVihar.xlsx", 745, "2019-12-01", "PM2.5", 157),
        ("cpcb_excel_resaved_mixed_dates_Burari.csv", 499, "2015-01-01", "PM10", 688.9),
        ("cpcb_repository_15min_Powai.csv", 499, "2024-01-01", "PM2.5 (µg/m³)", 46.5),
        ("dwd_produkt_klima_tag_03987.txt", 550, "2015-08-02", "LUFTTEMPERATUR", 22.4),
    ],
)
def test_one_station_in_even_steps(name, steps, start, column, first):
    result = filled(name)
    assert len(result.filled) == result.stations.axis.count == steps
    assert result.stations.axis.times[0] == pd.Timestamp(start)
    assert result.filled[column][0] == first
    assert result.filled[column].notna().all()
    if "Ozone" in result.filled:
        assert result.filled["Ozone_filled"][1] == ("AshokVihar" in name)
    if "Powai" in name:
        assert (result.filled["Toluene (µg/m³)"] == "").all()
        assert "Toluene" in result.stations.notes[0]


def test_openaq():
    result = filled("openaq_v1_export.csv")
    assert (len(result.stations.sensors), len(result.stations.variables)) == (1, 5)
    table = result.filled
    assert table.query("utc == '2020-11-05T14:00:00Z' and parameter == 'pm25'")["value"].tolist() == [25.13]
    assert (pd.to_datetime(table["utc"]) == pd.to_datetime(table["local"])).all()
    assert table["local"].str.endswith("+05:30").all()


def test_epa():
    table = filled("epa_aqs_api_hourly.csv").filled
    assert (len(table), (~table["sample_measurement_filled"]).sum()) == (399, 334)
    assert set(table["site_number"]) == {"0021"}


def test_ukair():
    stations = filled("ukair_AirQualityDataHourly_a.csv").stations
    assert stations.values[0, stations.axis.times == np.datetime64("2024-01-02"), 0] == 2.61267
    assert stations.coordinates.tolist() == [[-2.959861, 56.475434]]


def test_sensor_community():
    table = filled("2019-12-31_sds011_sensor_553.csv").filled
    assert ((~table["P1_filled"]).sum(), table["P1"][0]) == (228, 37.5)


def test_cf_time_series():
    assert dict(filled("cf_timeseries.nc").filled["pr"].sizes) == {"station": 10, "time": 20}
