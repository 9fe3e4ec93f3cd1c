"""SaQC's tests at a range of settings, on the arrays (stations, steps) of one .npz file. It needs only SaQC.

python benchmarks/saqc_tests.py readings.npz flags.npz
"""

import sys
import warnings

import numpy as np
import pandas as pd
import saqc

SCORE = {"method": "modified", "min_residuals": 1.5}
SETTINGS = {
    "offset": [("own", "flagOffset", {"window": "2h", "thresh": size, "tolerance": size}) for size in (1.5, 2.5, 3.5)],
    "z in time": [
        (source, "flagZScore", SCORE | {"window": "25h", "thresh": size})
        for source in ("own", "departures")
        for size in (6, 12, 30)
    ],
    "z in space": [("own", "flagZScore", SCORE | {"window": 1, "axis": 1, "thresh": size}) for size in (6, 15)],
    "local outlier factor": [("own", "flagUniLOF", {"thresh": size}) for size in (1.7, 3)],
    "constants": [("above the least", "flagConstants", {"window": f"{steps}h"}) for steps in (8, 12, 20, 36)],
    "jumps": [("departures", "flagJumps", {"window": "24h", "thresh": size}) for size in (0.6, 0.9, 1.3)],
}
"""Sizes are in each station's standard deviations, and an hour stands for one step."""


def flags_of(values):
    table = pd.DataFrame(values.T, pd.date_range("2000", periods=values.shape[1], freq="h")).rename(columns=str)
    own = (table - table.median()) / table.std()
    sources = {"own": own, "departures": own.sub(own.median(axis=1), axis=0), "above the least": own[own > own.min()]}
    for family, settings in SETTINGS.items():
        for index, (source, test, options) in enumerate(settings):
            flags = getattr(saqc.SaQC(sources[source]), test)(list(table), **options).flags
            yield f"{family}/{index}", np.stack([flags[name] > 0 for name in table])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    cases = np.load(sys.argv[1])
    np.savez_compressed(sys.argv[2], **{f"{name}/{key}": each for name in cases for key, each in flags_of(cases[name])})
