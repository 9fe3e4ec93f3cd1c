"""Random networks in random layouts and spellings read back the same, or are refused with a question."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from reading import names, read

from ffbench.core.errors import FFBenchError

LEVELS = {"temp": 12, "PM2.5 (µg/m³)": 40, "pressure": 1005, "xq": 3, "Abfluss": 250}
STATIONS = (
    ["A", "B", "C", "D"],
    ["007", "012", "113", "240"],
    ["Ash Lane", "Elm", "Süd", "Oak"],
    ["S1", "S2", "S3", "S4"],
)
KEYS = ("station", "Site ID", "Monitoring location identifier", "poste", "wo")
TIMES = (
    *({"time": form} for form in ("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%MZ", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p")),
    *({"when": form} for form in ("%d-%b-%y %H:%M", "%Y%m%d%H%M", "%Y%m%d:%H%M", "%d/%m/%y %H:%M", "%y.%m.%d %H:%M")),
    {"Date": "%Y/%m/%d", "Time": "%H:%M"},
    {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M"},
    {"Year": "%Y", "DOY": "%j", "HHMM": "%H%M"},
)
CASES = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 10**6),
        "layout": st.sampled_from(["long", "wide", "parameter", "files"]),
        "spelling": st.sampled_from(TIMES),
        "marks": st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("|", ".")]),
        "gap": st.sampled_from(["", "NA", "-999", "-9999.9", "n/a", "99999"]),
        "line_end": st.sampled_from(["\n", "\r\n"]),
        "titled": st.booleans(),
        "numbered": st.booleans(),
        "shuffled": st.booleans(),
    }
)


def random_network(rng, layout):
    """The stations, times, variables and readings (S, T, V)."""
    sensors = STATIONS[rng.integers(len(STATIONS))][: rng.integers(2, 5)]
    start = pd.Timestamp("2015-01-01") + pd.Timedelta(days=int(rng.integers(3000)))
    times = pd.date_range(start, periods=rng.integers(30, 80), freq=str(rng.choice(["30min", "h", "6h", "D"])))
    variables = sorted(rng.choice(list(LEVELS), 1 if layout == "wide" else rng.integers(1, 4), replace=False).tolist())
    shape = (len(sensors), len(times), len(variables))
    swings = rng.normal(0, 1, shape[1:]).cumsum(0) + rng.normal(0, 0.5, shape)
    values = (np.array([LEVELS[name] for name in variables]) * (1 + swings / 100)).round(2)
    values[:, 1:-1][rng.random((shape[0], shape[1] - 2, shape[2])) < 0.1] = np.nan
    return sensors, times, variables, values


def write_files(rng, network, case):
    sensors, times, variables, values = network
    key = str(rng.choice(KEYS))
    index = pd.MultiIndex.from_product([sensors, times], names=[key, "stamp"])
    table = pd.DataFrame(values.reshape(-1, len(variables)), index, variables).reset_index()
    if case["layout"] == "wide":
        table = table.pivot(index="stamp", columns=key, values=variables[0]).reset_index()
    elif case["layout"] == "parameter":
        table = table.melt([key, "stamp"], var_name=str(rng.choice(["parameter", "Pollutant name"])))
    stamps = table.pop("stamp")
    for place, (name, form) in enumerate(case["spelling"].items()):
        table.insert(place, name, stamps.dt.strftime(form))
    table = table.sample(frac=1, random_state=0) if case["shuffled"] else table
    parts = (
        {name: part.drop(columns=key) for name, part in table.groupby(key)}
        if case["layout"] == "files"
        else {"in": table}
    )
    for name, part in parts.items():
        if case["numbered"]:
            part.insert(0, "Satz", range(100, 100 + len(part)))
        separator, decimal = case["marks"]
        gap = case["gap"].replace(".", decimal)
        text = part.to_csv(index=False, sep=separator, decimal=decimal, na_rep=gap, lineterminator=case["line_end"])
        title = f"Export{case['line_end']}Made{separator}2024-01-31{case['line_end'] * 2}" * case["titled"]
        Path(f"{name}.csv").write_bytes((title + text).encode())
    return [f"{name}.csv" for name in parts]


@pytest.mark.slow
def test_random_files_read_back_the_same():
    asked = []

    @settings(max_examples=120, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(CASES)
    def check(case):
        rng = np.random.default_rng(case["seed"])
        sensors, times, variables, values = network = random_network(rng, case["layout"])
        try:
            stations = read(write_files(rng, network, case))
        except FFBenchError as error:
            assert re.search(r"could .*; pass --\w+.* or --\w+", str(error))
            asked.append(True)
            return
        asked.append(False)
        assert sorted(stations.sensors) == sorted(sensors)
        assert sorted(names(stations)) == (["value"] if case["layout"] == "wide" else variables)
        np.testing.assert_array_equal(stations.axis.times, times)
        rows = [stations.sensors.index(name) for name in sensors]
        np.testing.assert_array_equal(stations.values[rows][..., np.argsort(names(stations))], values)

    check()
    assert np.mean(asked) <= 0.1
