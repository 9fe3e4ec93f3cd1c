"""Real exports, where a copy of them lies beside the checkout, and made-up files in the same shapes."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from reading import estimates, names, read, saved, series, typed, written

from ffbench.io.writing.filled_table import FilledTable

FOLDER = Path(__file__).parents[2] / "shared/user_files"
real = pytest.mark.skipif(not FOLDER.is_dir(), reason="needs the sample exports")
HOURS = pd.date_range("2019-12-11", periods=72, freq="h")
READINGS = np.random.default_rng(0).uniform(5, 90, (2, 72)).round(2)
READINGS[1, 1] = np.nan


def filled(name):
    """The stations, and their table with one estimate in all gaps."""
    stations = read(FOLDER / name)
    return stations, FilledTable(stations, estimates(stations)).table


def assert_readings(stations, variables, times=HOURS):
    assert (len(stations.sensors), names(stations)) == (1, variables)
    np.testing.assert_array_equal(stations.axis.times, times)
    np.testing.assert_array_equal(stations.values[0].T, READINGS[: len(variables)])


@real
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
    stations, table = filled(name)
    assert len(table) == stations.axis.count == steps
    assert stations.axis.times[0] == pd.Timestamp(start)
    assert table[column][0] == first
    assert table[column].notna().all()
    if "Ozone" in table:
        assert table["Ozone_filled"][1] == ("AshokVihar" in name)
    if "Powai" in name:
        assert (table["Toluene (µg/m³)"] == "").all()
        assert "Toluene" in stations.notes[0]


@real
def test_openaq():
    stations, table = filled("openaq_v1_export.csv")
    assert (len(stations.sensors), len(stations.variables)) == (1, 5)
    assert table.query("utc == '2020-11-05T14:00:00Z' and parameter == 'pm25'")["value"].tolist() == [25.13]
    assert (pd.to_datetime(table["utc"]) == pd.to_datetime(table["local"])).all()
    assert table["local"].str.endswith("+05:30").all()


@real
def test_epa():
    _, table = filled("epa_aqs_api_hourly.csv")
    assert (len(table), (~table["sample_measurement_filled"]).sum()) == (399, 334)
    assert set(table["site_number"]) == {"0021"}


@real
def test_ukair():
    stations, _ = filled("ukair_AirQualityDataHourly_a.csv")
    assert series(stations, "Nitrogen dioxide")["2024-01-02 00:00"] == 2.61267
    assert stations.coordinates.tolist() == [[-2.959861, 56.475434]]


@real
def test_sensor_community():
    _, table = filled("2019-12-31_sds011_sensor_553.csv")
    assert ((~table["P1_filled"]).sum(), table["P1"][0]) == (228, 37.5)


@real
def test_cf_time_series():
    stations, table = filled("cf_timeseries.nc")
    assert dict(stations.rows.series.rebuilt(table, {})["pr"].sizes) == {"station": 10, "time": 20}


def test_a_spreadsheet_under_many_titles():
    titles = [["Control board"], [], ["Station", "Hill Road"], ["From", "11-12-2019 00:00"], ["To", "13-12-2019 23:00"]]
    start, end = (times.strftime("%d-%m-%Y %H:%M") for times in (HOURS, HOURS.shift(1)))
    cells = pd.DataFrame(READINGS.T, dtype=object).fillna("None")
    rows = [["From Date", "To Date", "PM2.5", "Ozone"], *zip(start, end, cells[0], cells[1], strict=True)]
    pd.DataFrame(dict(enumerate(row)) for row in [*titles, *[[]] * 11, *rows]).to_excel(
        "in.xlsx", header=False, index=False
    )
    assert_readings(read("in.xlsx"), ["PM2.5", "Ozone"])
    assert read("in.xlsx").sensors == ["Hill Road"]


def test_two_spellings_of_dates_in_one_column():
    stamps = [f"{t.day}/{t.month}/{t.year} {t.hour}:00" if t.day < 13 else f"{t:%d-%m-%Y %H:%M}" for t in HOURS]
    table = pd.DataFrame({"From Date": stamps, "PM10": READINGS[0], "City": "Ulm", "lat": 48.4, "lon": 10.0})
    assert_readings(read(saved(table, encoding="utf-8-sig")), ["PM10"])


def test_units_in_the_names_and_empty_columns():
    columns = {"Timestamp": HOURS, "PM2.5 (µg/m³)": READINGS[0], "Xylene (µg/m³)": np.nan, "RH (%)": READINGS[1]}
    stations = read(saved(pd.DataFrame(columns)))
    assert_readings(stations, ["PM2.5 (µg/m³)", "RH (%)"])
    assert (stations.units, set(written(stations)["Xylene (µg/m³)"])) == (["µg/m³", "%"], {""})
    assert "Xylene" in stations.notes[0]


def test_parameters_newest_first_with_two_clocks_and_quoted_json():
    local = (HOURS + pd.Timedelta("330min")).strftime("%Y-%m-%dT%H:%M:%S+05:30")
    table = pd.DataFrame({"location": "Lake, North", "utc": HOURS.strftime("%Y-%m-%dT%H:%M:%SZ"), "local": local})
    table = table.assign(co=READINGS[0], pm25=READINGS[1]).melt(list(table), var_name="parameter").dropna()
    stations = read(saved(table.assign(unit="ppb", attribution='[{"a":"b","c":"d"}]')[::-1]))
    assert_readings(stations, ["co", "pm25"])
    assert written(stations).query("value_filled == 'true'")["local"].tolist() == [local[1]]


def test_many_numeric_codes_and_a_row_number():
    codes = {"row_UTC": range(72), "county_code": 183, "site_number": "0021", "poc": 3, "parameter": "PM2.5 - Local"}
    clock = {"date_gmt": HOURS.strftime("%Y-%m-%d"), "time_gmt": HOURS.strftime("%H:%M")}
    rest = {"sample_measurement": READINGS[0], "detection_limit": 5.0, "date_of_last_change": "2020-01-10"}
    assert_readings(read(saved(pd.DataFrame(codes | clock | rest))), ["PM2.5 - Local"])


def test_titles_with_coordinates_and_hours_up_to_24():
    before = HOURS.shift(-1)
    cells = pd.Series(READINGS[0]).astype(str).mask(HOURS[3] == HOURS, "No data")
    rows = [
        f"{time:%Y-%m-%d},{time.hour + 1:02}:00:00,{cell},V ugm-3" for time, cell in zip(before, cells, strict=True)
    ]
    titles = ["Supplied on 13/02/2020", 'Site Name,,"Mill Lane",', "Latitude,,56.4,,", "Longitude,,-2.9,,"]
    stations = read(typed("\n".join([*titles, 'Date,Time,"Nitrogen dioxide",Status', *rows])))
    assert (series(stations, "Nitrogen dioxide")["2019-12-12 00:00"], stations.present.sum()) == (READINGS[0, 24], 71)
    assert (stations.sensors, stations.coordinates.tolist()) == (["Mill Lane"], [[-2.9, 56.4]])


def test_irregular_times_between_semicolons():
    times = HOURS[0] + pd.to_timedelta(np.random.default_rng(0).integers(145, 152, 72).cumsum(), "s")
    table = pd.DataFrame({"sensor_id": 7, "location": 59, "timestamp": times, "P1": READINGS[0], "durP1": np.nan})
    stations = read(saved(table, sep=";", date_format="%Y-%m-%dT%H:%M:%S"))
    assert (str(stations.axis.step), names(stations)) == ("150 s", ["P1"])
    assert written(stations)["P1"].astype(float).tolist() == READINGS[0].tolist()


def test_padded_fields_and_dates_of_eight_digits():
    days = pd.date_range("2015-08-02", periods=72)
    cells = np.nan_to_num(READINGS.T, nan=-999)
    rows = [f"  987;{day:%Y%m%d};   3;{one:7};{two:7};eor" for day, (one, two) in zip(days, cells, strict=True)]
    header = "STATIONS_ID; MESS_DATUM; QUALITAETS_NIVEAU; LUFTTEMPERATUR;DAMPFDRUCK;eor"
    assert_readings(read(typed("\n".join([header, *rows]), "in.txt")), ["LUFTTEMPERATUR", "DAMPFDRUCK"], days)


def test_yearly_steps_in_netcdf():
    years = pd.date_range("1950", periods=72, freq="YS")
    places = {"lon": ("station", [8.0, 9.0]), "lat": ("station", [47.0, 48.0]), "alt": ("station", [400, 900])}
    xr.Dataset({"pr": (("station", "time"), READINGS)}, {"time": years} | places).to_netcdf("in.nc")
    stations = read("in.nc")
    np.testing.assert_array_equal(stations.values[..., 0], READINGS)
    assert (str(stations.axis.step), stations.static["elevation"].tolist()) == ("1 year", [400, 900])
