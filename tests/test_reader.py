"""Station files as people have them. Each is read to the right values, or refused with its cause and its flag."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reading import read, refused, saved, typed

HOURS = pd.date_range("2024-01-12", periods=48, freq="h")
TRUTH = np.random.default_rng(0).uniform(1, 2000, (3, 48, 2)).round(2)
TRUTH[0, 5:9, 0] = TRUTH[2, 40:] = np.nan
NAMES = ["007", "012", "Süd"]
SITES = pd.DataFrame({"id": NAMES, "lon": [10.0, 10.1, 10.2], "lat": [48.0, 48.2, 48.1]})


def long_table(times=HOURS):
    index = pd.MultiIndex.from_product([NAMES, times], names=["station", "time"])
    return pd.DataFrame(TRUTH.reshape(-1, 2), index, ["pm25", "no2"]).reset_index()


def wide_table():
    return pd.DataFrame(TRUTH[..., 0].T, HOURS.rename("time"), NAMES).reset_index()


def assert_truth(stations, channels=(0, 1), hours=HOURS):
    assert stations.sensors == NAMES
    np.testing.assert_array_equal(stations.axis.times, hours)
    np.testing.assert_array_equal(stations.values, TRUTH[..., channels])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sep": ";", "decimal": ","},
        {"sep": "\t", "lineterminator": "\r\n"},
        {"sep": "|", "lineterminator": "\r"},
        {"decimal": ",", "quoting": 1},
        {"encoding": "utf-8-sig", "na_rep": "No data"},
        {"na_rep": "-999"},
        {"na_rep": "-9999.0"},
        {"na_rep": "99999"},
        {"na_rep": "#DIV/0!", "float_format": "%.6e"},
        pytest.param({"float_format": "{:,.2f}".format}, id="thousands"),
        *({"date_format": spelling} for spelling in ("%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%Y %H:%M:%S")),
        *({"date_format": spelling} for spelling in ("%d-%b-%Y %H:%M", "%B %d, %Y %H:%M", "%Y%m%d%H", "%Y%m%dT%H%M%S")),
    ],
    ids=str,
)
def test_spellings_give_the_same_readings(options):
    assert_truth(read(saved(long_table(), **options)))
    assert_truth(read(saved(wide_table(), **options)), [0])


@pytest.mark.parametrize("seed", range(5))
def test_order_case_and_repeats_change_nothing(seed):
    table = long_table()
    table = pd.concat([table, table.sample(9, random_state=seed)]).sample(frac=1, random_state=seed)
    table = table[["pm25", "time", "no2", "station"]].rename(columns=lambda name: f"{name.upper()} ")
    assert_truth(read(saved(table.dropna(subset=["PM25 ", "NO2 "], how="all"))))


def test_titles_units_empty_rows_and_a_total_are_passed_over():
    header, *rows = long_table().to_csv(index=False).splitlines()
    lines = ["Air quality", "Exported,2024-02-01", "", header, ",,µg/m³,ppb", *rows[:9], "", ",,,", header, *rows[9:]]
    stations = read(typed("\n".join([*lines, "Total,,1,2", ",,,", ""])))
    assert_truth(stations)
    assert "row 153" in stations.notes[0]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_by_its_flag(encoding):
    refused("--encoding", saved(long_table(), encoding=encoding))
    assert_truth(read("in.csv", encoding=encoding))


def test_other_formats():
    table = long_table()
    Path("in.csv.gz").write_bytes(gzip.compress(table.to_csv(index=False).encode()))
    table.to_parquet("in.parquet")
    with pd.ExcelWriter("in.xlsx") as book:
        pd.DataFrame({"notes": ["made by hand"]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, index=False, startrow=2, startcol=1)
    table.set_index(["station", "time"]).to_xarray().to_netcdf("in.nc")
    Path("in.xlsx").rename("in.XLSX")
    for name in ("in.csv.gz", "in.parquet", "in.XLSX", "in.nc"):
        assert_truth(read(name))


def test_a_wide_table_takes_any_station_name_and_says_what_it_leaves():
    stations = read(wide_table().rename(columns={"012": "Alt Treptow"}).assign(status=1, id=range(48)))
    assert stations.sensors == ["007", "Alt Treptow", "Süd"]
    assert stations.summary()["Not used"] == "status, id"
    refused("not Series", wide_table()["Süd"])


def test_parameter_and_value():
    table = long_table().melt(["station", "time"], var_name="parameter").assign(unit="ppb")
    assert_truth(read(saved(table)), [1, 0])
    assert_truth(read("in.csv", variables="PM25"), [0])
    table.loc[(table["station"] == "007") & (table["parameter"] == "no2"), "unit"] = "ppm"
    assert read(saved(table)).channels == ["no2 ppb", "no2 ppm", "pm25 ppb"]


def test_one_file_per_station():
    Path("folder").mkdir()
    for name, part in long_table().groupby("station"):
        saved(part.drop(columns="station").rename(columns=str.upper if name == "012" else str), f"folder/{name}.csv")
    stations = read("folder", saved(SITES, "folder/sites.csv"))
    assert_truth(stations)
    np.testing.assert_array_equal(stations.coordinates, SITES[["lon", "lat"]])


def test_files_of_different_periods_are_not_guessed_at():
    table = long_table().query("station == '012'").drop(columns="station")
    files = [saved(table[:24], "a.csv"), saved(table[24:], "b.csv")]
    refused("--sensor file .* --sensor none", files)
    assert read(files, sensor="file").sensors == ["a", "b"]
    np.testing.assert_array_equal(read(files, sensor="none").values[0], TRUTH[1])


def test_times_in_parts():
    table = long_table()
    time = table.pop("time").dt
    assert_truth(read(saved(table.assign(Year=time.year, Month=time.month, Day=time.day, Hour=time.hour))))
    assert_truth(read(saved(table.assign(date=time.date, time=time.strftime("%H%M")))))
    assert_truth(read(saved(table.assign(epoch=time.as_unit("s").astype(int)))))
    ending = (time.floor("h") - pd.Timedelta(hours=1)).dt
    assert_truth(read(saved(table.assign(Date=ending.date, Time=(ending.hour + 1).map("{:02}:00".format)))))


def test_dates_that_could_be_either():
    hours = pd.date_range("2024-03-04", periods=48, freq="h")
    saved(long_table(hours), date_format="%d/%m/%Y %H:%M")
    refused("'04/03/2024 00:00'.* --dates dayfirst", "in.csv")
    assert_truth(read("in.csv", dates="dayfirst"), hours=hours)
    refused("'13/01/2024 00:00' cannot be", saved(long_table(), date_format="%d/%m/%Y %H:%M"), dates="monthfirst")


def test_dates_that_a_spreadsheet_half_converted():
    table = long_table()
    table["time"] = [
        time.replace(month=12, day=1) if time.day == 12 else f"{time:%d/%m/%Y %H:%M}" for time in table["time"]
    ]
    table.to_excel("in.xlsx", index=False)
    refused("swapped", "in.xlsx")


@pytest.mark.parametrize("start", ["2024-03-30", "2024-10-26"])
@pytest.mark.parametrize("newest_first", [False, True])
def test_daylight_saving(start, newest_first):
    hours = pd.date_range(start, periods=48, freq="h", tz="Europe/Berlin")
    table, utc = long_table(hours)[:: -1 if newest_first else 1], hours.tz_convert(None)
    assert_truth(read(saved(table)), hours=utc)  # mixed offsets
    refused("daylight saving.*--timezone", saved(table, date_format="%Y-%m-%d %H:%M"))
    assert_truth(read("in.csv", timezone="Europe/Berlin"), hours=utc)


def test_a_clock_that_never_changes_needs_no_zone():
    hours = pd.date_range("2024-03-30", periods=48, freq="h")
    assert_truth(read(saved(long_table(hours))), hours=hours)
    refused("does not exist in Europe/Berlin", "in.csv", timezone="Europe/Berlin")


def test_times_with_and_without_an_offset():
    table = long_table().astype({"time": str})
    table.loc[:20, "time"] += "Z"
    refused("--timezone", saved(table))
    assert_truth(read("in.csv", timezone="UTC"))


@pytest.mark.parametrize("stray", ["1970-01-01", "2099-01-12", "0224-01-12"])
def test_a_stray_time_allocates_nothing(stray):
    stations = read(typed(long_table().to_csv(index=False) + f"007,{stray} 00:00:00,1,2\n"))
    assert_truth(stations)
    assert "row 146" in stations.notes[0]


@pytest.mark.parametrize(
    ("frequency", "step"),
    [("MS", "1 month"), ("ME", "1 month"), ("QS", "3 months"), ("YS", "1 year"), ("W", "7 days"), ("500ms", "0.5 s")],
)
def test_other_steps(frequency, step):
    times = pd.date_range("1990-01-01", periods=48, freq=frequency)
    table = long_table(times)
    stations = read(saved(table[table["time"] != times[44]]))
    assert str(stations.axis.step) == step
    np.testing.assert_array_equal(stations.axis.times, times)


def test_a_high_reading_is_no_code():
    pressures = np.linspace(990, 999.9, 48).round(1)
    stations = read(saved(pd.DataFrame({"time": HOURS, "pressure": pressures, "pm10": [999, *range(100, 570, 10)]})))
    assert stations.present.all()
    assert not read("in.csv", missing=999).present[0, 0, 1]


def test_unknown_words_and_doubtful_commas_are_refused():
    table = long_table().astype({"no2": object})
    table.loc[3, "no2"] = "Calib"
    refused("row 5 has 'Calib' under 'no2'.*--missing", saved(table))
    assert np.isnan(read("in.csv", missing=["calib"]).values[0, 3, 1])
    typed("time;flow\n2024-01-01;1,234\n2024-01-02;2,500\n")
    refused("--decimal", "in.csv")
    assert read("in.csv", decimal=",").numbers.ravel().tolist() == [1.234, 2.5]


def test_stations_are_matched_to_their_table():
    sites = SITES.assign(id=[7, 12, "SÜD"])  # as a spreadsheet leaves them
    np.testing.assert_array_equal(
        read(saved(long_table()), saved(sites, "s.csv", sep=";", decimal=",")).coordinates, SITES[["lon", "lat"]]
    )
    stations = read("in.csv", SITES[:2])
    assert stations.located.tolist() == [True, True, False]
    assert "--sensors" in stations.notes[0]
    refused("lists none of the stations", "in.csv", SITES.assign(id=list("abc")))
    refused("two places", "in.csv", pd.concat([SITES, SITES.assign(lat=1.0)]))
    refused("swapped", "in.csv", SITES.assign(lat=100.0))


def test_a_network_across_the_180th_meridian():
    positions = read(long_table(), SITES.assign(lon=[179.9, -179.9, 180], lat=0.0)).positions()
    np.testing.assert_allclose(positions[:, 0], [-11_132, 11_132, 0], atol=1)  # a degree is 111.32 km there


def test_planar_coordinates_in_the_file():
    table = long_table().assign(easting=np.repeat([500_000.0, 500_300, 500_600], 48), northing=5_300_000)
    stations = read(saved(table))
    assert_truth(stations)
    np.testing.assert_array_equal(stations.positions(), [[-300, 0], [0, 0], [300, 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("time,pm25\n", "no rows"),
        ("2024-01-01,1\n2024-01-02,2\n", "no header"),
        ("a,b\n1,2\n3,4\n", "--time"),
        ("time       pm25\n2024-01-01  1.5\n2024-01-02 12.0\n", "--separator space"),
        ("time,pm25\n2024-01-01,1\n2024-01-02,2\n2024-01-03,2\n2024-02-30,3\n", "row 5 has '2024-02-30'"),
        ("time,pm25\n2024-01-01,x\n2024-01-02,y\n", "--variables"),
        ("time,pm25,pm25\n2024-01-01,1,2\n2024-01-02,3,4\n", "Two columns are named"),
        ("time,pm25\n" + "".join(f"2024-01-0{1 + row % 2},{row}\n" for row in range(9)), "--sensor"),
        ("time,pm25\n2024-01-01 01:00 EST,1\n2024-01-01 02:00 EST,2\n", "--timezone"),
        ("time,pm25\n" + "".join(f"{year}-01-01 00:00:0{s},1\n" for year in (1990, 2024) for s in range(9)), "--step"),
    ],
)
def test_refusals(text, message):
    refused(message, typed(text))


@pytest.mark.parametrize("name", ["in.xlsx", "in.parquet", "in.nc", "in.csv.gz"])
def test_a_damaged_file(name):
    refused("cannot be read", typed("time,pm25\n2024-01-01,1\n", name))
