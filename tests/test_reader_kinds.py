"""Each kind of layout, time, code, place and container, under other names than the sample files have."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from reading import FILL, estimates, names, read, refused, saved, series, typed, written

from ffbench.core.errors import FFBenchError
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.sites import Sites, read_degrees
from ffbench.io.writing.filled_table import FilledTable

HOURS = pd.date_range("2021-02-13", periods=48, freq="h")
WALKS = np.random.default_rng(1).normal(0, 0.3, (6, 48)).cumsum(1).round(2)
TEMPERATURES = (WALKS[:3] + 10).round(2)


def one_station(**columns):
    return pd.DataFrame({"time": HOURS, "temp": TEMPERATURES[0]} | columns)


def network(key="station", labels=("A", "B", "C"), **columns):
    table = {key: np.repeat(labels, 48), "time": np.tile(HOURS, 3), "temp": TEMPERATURES.ravel()}
    return pd.DataFrame(table | columns)


def assert_network(stations, variables=("temp",)):
    assert names(stations) == list(variables)
    np.testing.assert_array_equal(stations.axis.times, HOURS)
    np.testing.assert_array_equal(stations.values[..., 0], TEMPERATURES)


@pytest.mark.parametrize(
    ("key", "labels"),
    [("Air Quality Station EoI Code", ["X1", "X2", "X3"]), ("POSTE", [7005, 7015, 7020]), ("where", ["a", "b", "c"])],
)
def test_a_station_column_under_any_name(key, labels):
    rng = np.random.default_rng(0)
    extra = {
        "dd": rng.integers(0, 36, 144) * 10,
        "Satz": np.arange(144) + 500,
        "sky": rng.choice(["clear", "fog"], 144),
    }
    stations = read(saved(network(key, labels, **extra)))
    assert_network(stations, ["temp", "dd"])
    assert (stations.sensors, stations.variables[1].turn) == ([str(label) for label in labels], 360)


def test_stations_that_share_no_time_under_an_unknown_name():
    table = network("wo")
    table["time"] += pd.to_timedelta(np.repeat([0, 20, 40], 48), "min")
    assert_network(read(saved(table.sort_values("time"))))


def test_a_remark_does_not_name_the_stations_of_several_files():
    table = network(sky=np.random.default_rng(0).choice([f"cloud {kind}" for kind in "abcdefghijklmnop"], 144))
    stations = read([saved(part.drop(columns="station"), f"{name}.csv") for name, part in table.groupby("station")])
    assert_network(stations)


def test_irregular_stations_are_told_apart_by_their_levels():
    late = pd.to_timedelta(np.random.default_rng(0).integers(0, 3000, 144), "s")
    table = network("thing", temp=(TEMPERATURES + np.c_[[0, 5, 10]]).ravel())
    assert read(table.assign(time=table["time"] + late)).sensors == list("ABC")


def test_a_table_of_facts_above_the_header():
    facts = "latitude,longitude,elevation,utc_offset,zone\n52.5,13.4,38,0,GMT\n\n"
    assert names(read(typed(facts + one_station().to_csv(index=False)))) == ["temp"]


def test_sensors_within_sites():
    table = pd.concat([network(depth=0.1), network(depth=0.5, temp=TEMPERATURES.ravel() - 3)])
    stations = read(saved(table), pd.DataFrame({"station": list("ABC"), "x": [0, 1, 2], "y": 0}))
    assert stations.sensors == [f"{site} {depth}" for site in "ABC" for depth in (0.1, 0.5)]
    assert stations.coordinates[:, 0].tolist() == [0, 0, 1, 1, 2, 2]


def test_two_keys_that_could_be_either_are_asked_about():
    table = network("host").rename(columns={"temp": "value"})
    saved(pd.concat([table.assign(what="idle"), table.assign(what="load", value=table["value"] + 1)]))
    refused("could name variables or stations; pass --parameter", "in.csv")
    assert_network(read("in.csv", parameter="what"), ["idle", "load"])
    assert len(read("in.csv", sensor=["host", "what"]).sensors) == 6


def test_columns_are_stations_or_variables_by_what_they_hold():
    def table(*columns):
        return pd.DataFrame({"time": HOURS} | dict(zip(["alpha", "beta", "gamma"], columns, strict=True)))

    assert read(table(*(10 + WALKS[0] + WALKS[1:4] / 9))).sensors == ["alpha", "beta", "gamma"]
    noise = np.random.default_rng(0).normal(0, 0.1, (3, 48))
    assert names(read(table(*(noise + np.c_[[1, 50, 1000]])))) == ["alpha", "beta", "gamma"]
    refused("--layout wide or --layout long", table(*(noise + np.c_[[300, 500, 900]])))
    assert read(table(*(noise + np.c_[[300, 500, 900]])), layout="wide").present.shape == (3, 48, 1)


@pytest.mark.parametrize(
    ("headers", "first"),
    [([f"H{hour:02}" for hour in range(1, 25)], 1), ([f"{hour:02}:00" for hour in range(24)], 0)],
)
def test_a_column_for_each_hour(headers, first):
    table = pd.DataFrame(TEMPERATURES.reshape(6, 24), columns=headers)
    table = table.assign(day=["2021-02-13", "2021-02-14"] * 3, site=np.repeat(list("ABC"), 2))
    stations = read(saved(table))
    np.testing.assert_array_equal(stations.values[..., 0], TEMPERATURES)
    assert (stations.axis.times[0], stations.closing) == (HOURS[first], bool(first))


def test_numbered_columns_that_could_be_stations():
    days = pd.date_range("2021-02-13", periods=6, name="date")
    table = pd.DataFrame(WALKS[:, :24], days, range(1, 25))
    refused("--layout times or --layout wide", table)
    assert read(table, layout="times").present.shape == (1, 144, 1)
    assert read(table, layout="wide").present.shape == read(table.add_prefix("S")).present.shape == (24, 6, 1)


def test_a_column_for_each_month():
    header = "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec"
    rows = [",".join(map(str, [1990 + year, *WALKS[year, :12]])) for year in range(3)]
    assert series(read(typed("\n".join(["Rain", header, *rows]))), "value")["1991-03-01"] == WALKS[1, 2]


@pytest.mark.parametrize(
    "spelling",
    [
        {"stamp": "%Y%m%d%H:%M"},
        {"stamp": "%Y%m%d:%H%M"},
        {"stamp": "%Y%m%d%H%M"},
        {"date": "%y%m%d%H%M"},
        {"stamp": "%y-%m-%d %H:%M"},
        {"stamp": "%d/%m/%y %H:%M"},
        {"stamp": "%a, %d %b %Y %I:%M %p"},
        {"stamp": "%Y-%j %H:%M:%S.%f"},
        {"stamp": "%Y-%m-%dT%H:%M:%SZ"},
        {"yr": "%Y", "jday": "%j", "hhmm": "%H%M"},
        {"YY": "%y", "MM": "%m", "DD": "%d", "hh": "%H", "mm": "%M"},
        {"date": "%d.%m.%Y", "time": "%H:%M"},
        {"date": "%Y%m%d", "time": "%H%M%S"},
        {"date": "%Y-%m-%d 00:00:00", "hour": "%H"},
        {"date": "%Y-%m-%d", "HE": "%H"},
    ],
    ids=str,
)
def test_times_are_read_and_added_in_the_files_spelling(spelling):
    table = pd.DataFrame({name: HOURS.strftime(form) for name, form in spelling.items()}).assign(temp=TEMPERATURES[0])
    stations = read(saved(table.drop([5, 24, 37])))
    np.testing.assert_array_equal(stations.axis.times, HOURS)
    pd.testing.assert_frame_equal(written(stations)[list(spelling)], table[list(spelling)])


def test_added_rows_keep_short_numbers_and_24_00():
    hours = [f"{day}/1/2021,{hour}:00" for day in (13, 14, 15) for hour in range(1, 25)]
    rows = [f"{stamp},{index % 7}" for index, stamp in enumerate(hours) if index not in (3, 23)]
    table = written(read(typed("\n".join(["Date,Time,no2", *rows]))))
    assert (table["Date"] + "," + table["Time"]).tolist() == hours


def test_two_digit_years_that_could_be_days():
    saved(one_station(time=pd.date_range("2021-06-15", periods=48, freq="min")), date_format="%y/%m/%d %H:%M")
    refused("--dates dayfirst or --dates yearfirst", "in.csv")
    assert read("in.csv", dates="yearfirst").axis.times[0] == pd.Timestamp("2021-06-15")


def test_second_time_columns():
    late = pd.to_timedelta(np.random.default_rng(0).integers(60, 900, 144), "s")
    table = network()
    table = table.assign(stored=table["time"] + late, until=table["time"] + pd.Timedelta(hours=1))
    stations = read(saved(table[["stored", "until", "station", "time", "temp"]].drop(7)))
    np.testing.assert_array_equal(stations.axis.times, HOURS)
    assert written(stations).iloc[7, :4].tolist() == ["", "2021-02-13 08:00:00", "A", "2021-02-13 07:00:00"]
    assert read(one_station().rename(columns={"time": "period end"})).closing


def test_a_named_zone_is_read_once_it_is_given():
    saved(one_station(), date_format="%Y-%m-%d %H:%M EST")
    refused("--timezone", "in.csv")
    assert read("in.csv", timezone="America/New_York").axis.times[0] == HOURS[5]


def test_a_period_cuts_and_extends_the_table():
    stations = read(saved(one_station())).spanning("2021-02-12 22:00", "2021-02-13")
    table = written(stations)
    assert table["time"].tolist() == pd.date_range("2021-02-12 22:00", periods=26, freq="h").astype(str).tolist()
    assert table["temp"].astype(float).tolist() == [FILL, FILL, *TEMPERATURES[0, :24]]
    assert len(written(read("in.csv").spanning(end="2021-02-15"))) == 72
    with pytest.raises(FFBenchError, match="200 million"):
        read(one_station(time=pd.date_range("2021", periods=48, freq="s"))).spanning("1990")


def test_readings_below_a_limit_are_no_gaps():
    stations = read(saved(one_station(lead=["<0.5", "0.7", "", "< 1"] * 12)))
    np.testing.assert_array_equal(series(stations, "lead")[:4], [0.25, 0.7, np.nan, 0.5])
    assert written(stations)["lead"][:4].tolist() == ["<0.5", "0.7", "7.5", "< 1"]


def test_codes_are_judged_by_column():
    nines = np.arange(48) % 8 == 0
    columns = {"gust": (4 + WALKS[1], 99.9), "pressure": (1003 + WALKS[2], 999.9), "rh": (40 + WALKS[3], 99)}
    table = one_station(**{name: np.where(nines, code, own.round(1)) for name, (own, code) in columns.items()})
    assert read(table).present.sum((0, 1)).tolist() == [48, 42, 48, 48]
    assert read(table, missing="pressure=999.9").present.sum((0, 1)).tolist() == [48, 42, 42, 48]
    refused("--missing names 'presure'", table, missing="presure=999.9")


@pytest.mark.parametrize(
    ("name", "usual", "other", "doubted"),
    [
        ("temp_qc", 0, 2, [1, 0]),
        ("rh QC", 1, 4, [0, 1]),
        ("Validity", 1, -1, [1, 1]),
        ("status", "verified", "suspect", [1, 1]),
        ("status", "verified", "provisional", [0, 0]),
        ("QN", 3, 10, [0, 0]),
    ],
)
def test_quality_flags(name, usual, other, doubted):
    stations = read(saved(one_station(rh=50 + WALKS[1], **{name: [usual] * 47 + [other]})))
    assert names(stations) == ["temp", "rh"]
    assert stations.suspect[0, -1].tolist() == stations.suspect.sum((0, 1)).tolist() == doubted


@pytest.mark.parametrize(
    ("cell", "degrees"),
    [("47° 10′ 30″ S", -47.175), ("N47 10.5", 47.175), ("-2:15:00", -2.25), ("0021500W", -2.25), ("2,25 E", 2.25)],
)
def test_spellings_of_degrees(cell, degrees):
    assert read_degrees(cell) == pytest.approx(degrees)


def test_covariates_are_neither_ids_nor_coordinates():
    sites = {"row": [1, 2, 3], "station": list("CBA"), "wmo": [10384, 10147, 10865], "lon": 8.0, "lat": [47, 48, 49]}
    sites = pd.DataFrame(sites | {"Altitude (m)": [300, -999, 100], "slope": [0.1, 0.2, 0.3]})
    stations = read(network(canopy=np.repeat([2.5, 9.0, 4.0], 48)), sites)
    assert_network(stations)
    expected = {"elevation": [100, np.nan, 300], "slope": [0.3, 0.2, 0.1], "canopy": [2.5, 9, 4]}
    np.testing.assert_equal(stations.static, expected)
    assert list(Sites.read(sites, ReadOptions()).static) == ["elevation", "slope"]


def test_listed_stations_are_added_on_request_and_bad_coordinates_stop_nothing():
    sites = pd.DataFrame({"station": list("ABCD"), "lon": ["8", "see map", "9", "10"], "lat": 47})
    stations = read(saved(network()), sites)
    assert stations.located.tolist() == [True, False, True]
    assert "--all-stations: D" in str(stations.notes)
    assert written(read("in.csv", sites, all_stations=True)).query("station == 'D'")["temp"].tolist() == ["7.5"] * 48
    with pytest.raises(FFBenchError, match="see map"):
        Sites.read(sites, ReadOptions())


def test_gps_noise_is_no_move():
    stations = read(network(lon=np.repeat([179.9, -179.9, 179.8], 48) + WALKS[:3].ravel() / 1e4, lat=-17.0))
    np.testing.assert_allclose(stations.coordinates[:, 0], [179.9, -179.9, 179.8], atol=1e-3)


def test_a_zip_file_with_notes_and_several_tables():
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.writestr("readme.txt", "Terms of use")
        archive.writestr("history.csv", "from,height\n1990-01-01,2\n2001-01-01,3\n")
        for name, part in network().groupby("station"):
            archive.writestr(f"data/{name}.csv", part.to_csv(index=False))
    assert_network(read("in.zip"))


def test_several_parquet_files_and_partitions():
    network().to_parquet("parts", partition_cols=["station"])
    assert_network(read("parts"))
    for name, part in network().groupby("station"):
        part.set_index("time").to_parquet(f"{name}.parquet")
    assert_network(read(["A.parquet", "B.parquet", "C.parquet"]))


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_binary_file_is_called_that(encoding):
    Path("in.h5").write_bytes(b"\x89HDF\r\n\x1a\n\x00\x00\x08\x08" + bytes(range(256)))
    refused("binary file of an unknown kind", "in.h5", encoding=encoding)


def test_too_many_columns_are_refused_before_any_row_is_read():
    header = ",".join(["time", *(f"S{index}" for index in range(10_001))])
    refused("10,001 columns", typed("\n".join([header, "2021-01-01,1", "2021-01-02,1"])))


def test_netcdf_ranges_and_default_fills_are_no_readings():
    import netCDF4

    with netCDF4.Dataset("in.nc", "w") as file:
        file.createDimension("time", 6)
        file.createVariable("time", "i4", "time").units = "hours since 2021-01-01"
        packed, floats = file.createVariable("temp", "i2", "time"), file.createVariable("rain", "f4", "time")
        file["time"][:], packed[:5], floats[:5] = range(6), [100, 600, -600, 500, 0], [0, -1, 2, 3, 4]
        packed.setncatts({"scale_factor": 0.1, "add_offset": 273.0, "valid_range": np.int16([-500, 500]), "units": "K"})
        floats.valid_min = np.float32(0)
    with netCDF4.Dataset("in.nc") as file:
        expected = np.stack([file[name][:].filled(np.nan) for name in ("temp", "rain")], 1)
    for source in ("in.nc", xr.load_dataset("in.nc")):
        stations = read(source)
        np.testing.assert_allclose(stations.values[0], expected)
    assert (stations.present.sum((0, 1)).tolist(), stations.units) == ([3, 4], ["K", ""])
    result = stations.rows.series.rebuilt(FilledTable(stations, estimates(stations)).table, {})
    assert result["temp"].attrs == {"units": "K"}


@pytest.mark.parametrize("wide", [False, True])
def test_an_earlier_output_tells_its_fills_from_its_readings(wide):
    table = network().drop([3, 50])
    first = read(saved(table.pivot(index="time", columns="station", values="temp").reset_index() if wide else table))
    written(first)
    again = read("out.csv")
    assert (again.sensors, len(again.variables), first.intervals) == (list("ABC"), 1, None)
    np.testing.assert_array_equal(again.filled, ~first.present)
    assert again.intervals[again.filled].tolist() == [[FILL - 1, FILL + 1]] * 2
    assert np.isnan(again.intervals[first.present]).all()


def test_replaced_readings_and_absent_estimates():
    stations = read(saved(one_station().drop([1, 2])))
    filled, replaced = estimates(stations), np.zeros_like(stations.present)
    filled[0, 2, 0, 0], replaced[0, 3] = np.nan, True
    table = written(stations, filled, replaced=replaced)[1:5]
    assert table["temp"].tolist() == ["7.5", "", "7.5", str(TEMPERATURES[0, 4])]
    assert table["temp_filled"].tolist() == ["true", "false", "true", "false"]
    assert table["temp_low"].tolist() == ["6.5", "", "6.5", ""]


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
def test_blocks_make_the_same_table(ending, monkeypatch):
    monkeypatch.setattr("ffbench.io.writing.filled_table.BLOCK", 64)
    stations = read(network(note='a "b", c', count=np.arange(144) % 3).sample(130, random_state=0))
    table = FilledTable(stations, estimates(stations))
    table.save(Path(f"out{ending}"))
    back = pd.read_csv("out.csv", parse_dates=["time"]) if ending == ".csv" else pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(back, table.table, check_dtype=False)
    assert len(back) == 144


@pytest.mark.parametrize(
    ("name", "turn"), [("Windrichtung (Grad)", 360), ("radar wind direction", 360), ("wind_dir_rad", 2 * np.pi)]
)
def test_only_the_word_itself_makes_a_direction_radians(name, turn):
    stations = read(one_station(**{name: np.linspace(0, turn / 4, 48)}))
    np.testing.assert_allclose(series(stations, f"{name} sine").iloc[[0, -1]], [0, 1], atol=1e-9)
