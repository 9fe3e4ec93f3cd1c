"""Made-up values in the shapes of real exports, each with its right reading."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reading import estimates, names, read, series, written

import ffbench

FOLDER = Path(__file__).parent / "awkward_files"


@pytest.mark.parametrize(
    ("file", "sensors", "variables", "start", "step", "steps", "readings", "first"),
    [
        ("one_gauge_many_empty_columns.csv", 1, "NUMERIEKEWAARDE", "2023-03-15", "10 min", 20, 20, 56),
        ("insert_stamp", 2, "t|u|ff", "2021-02-14", "1 h", 24, 144, 280.86),
        ("field_value_export.csv", 2, "co|temperature", "2023-06-15 09:00", "10 s", 14, 55, 0.503),
        ("logger_with_gps_columns.dat", 1, "Pressure|Temp|Humidity", "2022-08-15", "10 min", 24, 72, 870.1),
        ("year_first_two_digits.csv", 1, "Temp, °C|RH, %", "2022-06-09 20:00", "15 min", 40, 80, 18.13),
        ("wide_staggered_stamps.csv", 2, "value", "2023-04-17", "1 h", 28, 56, 12.1),
        ("decimal_hours.csv", 1, "NEE", "2020-06-14", "30 min", 48, 45, 0.45),
        ("day_by_24_hours.csv", 1, "AMB_TEMP|O3|PM2.5", "2022-03-13", "1 h", 192, 575, 17.9),
        ("month_by_31_days.csv", 1, "TMAX|TMIN", "2019-01-01", "1 day", 181, 362, 159),
        ("year_doy_hour.txt", 1, "NEE|Tair", "2018-04-10 00:30", "30 min", 50, 99, -0.72),
        ("single_quotes.csv", 1, "buoy7.salt [psu]", "2004-08-15 10:00", "1 min", 30, 30, 27.06),
        ("half_a_step_apart.csv", 3, "temp", "2024-01-01", "10 min", 16, 47, 0),
        ("download.zip", 1, "temp", "2015-06-14", "1 h", 24, 24, 14.6),
        ("across_greenwich.csv", 3, "temp", "2021-02-14", "1 h", 12, 36, 7.7),
    ],
)
def test_the_right_reading(file, sensors, variables, start, step, steps, readings, first):
    stations = read(FOLDER / file)
    assert (len(stations.sensors), "|".join(names(stations))) == (sensors, variables)
    assert (stations.axis.times[0], str(stations.axis.step), stations.axis.count) == (pd.Timestamp(start), step, steps)
    assert (stations.present.sum(), stations.values[0, 0, 0]) == (readings, first)


def test_a_loggers_channels_are_one_stations_variables():
    stations = read(FOLDER / "logger_channels.dat")
    assert (stations.present.shape, stations.summary()["Not used"]) == ((1, 30, 14), "RECORD")
    assert [variable.name for variable in stations.variables if variable.turn] == ["WD_1_WVc"]


def test_a_direction_in_tens_of_degrees():
    stations = read(FOLDER / "direction_in_tens.csv")
    assert stations.coordinates.tolist() == [[-80.1, 44.2]]
    assert [variable.turn for variable in stations.variables] == [0, 36, 0]
    assert stations.units == ["°C", "10s deg", "km/h"]
    filled = estimates(stations)
    filled[0, 8, 1, 0] = stations.variables[1].decode(stations.values[0, [7, 9], 1:3].mean(0))
    assert written(stations, filled)["Wind Dir (10s deg)"][7:10].tolist() == ["35", "36", "1"]


def test_columns_of_hours_and_of_days():
    assert series(read(FOLDER / "day_by_24_hours.csv"), "O3").iloc[[0, 23, 24]].tolist() == [35.9, 36.4, 34.0]
    tmax = series(read(FOLDER / "month_by_31_days.csv"), "TMAX")
    assert tmax[["2019-01-02", "2019-02-28", "2019-03-01"]].tolist() == [158, 201, 142]


def test_added_rows_are_spelled_as_the_file_is():
    assert written(read(FOLDER / "decimal_hours.csv"))["Hour"].tolist() == [f"{half / 2:g}" for half in range(48)]
    for zone in ("Europe/Amsterdam", None):
        table = written(read(FOLDER / "daily_across_clock_change.csv", timezone=zone))
        assert table.query("temp_filled == 'true'")["time"].tolist() == ["2023-03-27T00:00:00+02:00"]


def test_stations_that_report_by_turns_have_only_their_real_gaps():
    table = written(read(FOLDER / "half_a_step_apart.csv")).query("temp_filled == 'true'")
    assert table[["time", "station"]].to_numpy().tolist() == [["2024-01-01 01:25:00", "C"]]
    written(read(FOLDER / "wide_staggered_stamps.csv"))
    assert Path("out.csv").read_text() == (FOLDER / "wide_staggered_stamps.csv").read_text()


def test_a_stamp_of_24_00_ends_its_day():
    stations = read(FOLDER / "hour_ending.csv")
    days = (stations.axis.times - np.timedelta64(int(stations.closing), "us")).astype("datetime64[D]")
    assert pd.Series(stations.values.mean(0)[:, 0]).groupby(days).mean().tolist() == [11, 51]
    assert not read(FOLDER / "hour_ending.csv", stamps="start").closing


def test_single_cells_between_steps_take_their_own_estimates():
    cells = (np.array([10, 11]), np.array([0, 0]), np.array([[50.0, 49, 52], [51, 50, 53]]))
    table = written(read(FOLDER / "rate_changes.csv", step="1h"), cells=cells).query("temp_filled == 'true'")
    assert table[["temp", "temp_low", "temp_high"]].to_numpy().tolist() == [["50", "49", "52"], ["51", "50", "53"]]


def test_a_station_that_moves_is_two_places_and_one_name():
    stations = read(FOLDER / "station_moves.csv")
    assert stations.sensors[4:] == ["M", "M (2)"]
    assert stations.coordinates[4:].tolist() == [[5.1, 50.5], [5.9, 50.5]]
    assert stations.present[4:, :, 0].sum(1).tolist() == [7, 4]
    filled = estimates(stations)
    filled[5] = 19.9
    table = written(stations, filled)
    assert len(table) == 60
    assert table.query("temp_filled == 'true'").iloc[0, :5].tolist() == ["2024-01-01 09:00", "M", "5.9", "50.5", "19.9"]


def test_nines_differ_by_column():
    for missing in ([], ["WVHT=99"]):
        stations = read(FOLDER / "buoy_nines_and_minutes.txt", separator="space", missing=missing)
        assert (stations.axis.count, str(stations.axis.step)) == (36, "10 min")
        counts = dict(zip(names(stations), stations.present.sum((0, 1)), strict=True))
        assert counts == {"WDIR": 36, "WSPD": 36, "WVHT": 12, "PRES": 36, "ATMP": 36}


def test_marked_readings_are_kept_and_doubted():
    stations = read(FOLDER / "suspect_suffix.csv")
    assert (stations.present.sum(), stations.values[0, 5, 0]) == (60, 65)
    assert np.argwhere(stations.suspect).tolist() == [[0, 5, 0], [0, 11, 0], [0, 20, 0]]
    assert written(stations)["HourlyDryBulbTemperature"][5] == "65s"


def test_degrees_minutes_and_seconds():
    stations = read(FOLDER / "dms_readings.csv", FOLDER / "dms_stations.csv")
    np.testing.assert_allclose(stations.coordinates[:2], [[-2.25, 47.175], [-3.09, 47.67]])


def test_longitudes_across_greenwich_are_neighbours():
    assert np.ptp(read(FOLDER / "across_greenwich.csv").positions()[:, 0]) < 150_000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "options", "column", "expected", "within"),
    [
        ("logger_channels.dat", {"variables": ["WS_1_WVc", "WD_1_WVc"]}, "WD_1_WVc", [358], 2),
        ("logger_channels.dat", {"variables": "SWC_05_Avg"}, "SWC_05_Avg", [0.3135], 0.001),
        ("direction_in_tens.csv", {}, "Wind Dir (10s deg)", [36], 0.5),
        ("half_a_step_apart.csv", {}, "temp", [8.5], 0.2),
        ("rate_changes.csv", {"step": "1h"}, "temp", [50, 51], 0.3),
        ("daily_across_clock_change.csv", {"timezone": "Europe/Amsterdam"}, "temp", [5], 0.1),
        ("station_moves.csv", {}, "temp", [19.9], 0.2),
    ],
)
def test_the_right_fills(file, options, column, expected, within):
    table = ffbench.impute(FOLDER / file, quiet=True, **options).filled
    assert table[column][table[f"{column}_filled"]].tolist() == pytest.approx(expected, abs=within)
