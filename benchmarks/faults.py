"""What `ffbench check` finds of faults injected into the real networks, beside SaQC.

python benchmarks/bench.py faults

SaQC runs if it is installed, or under the Python that SAQC_PYTHON names. It gets the mix of tests and thresholds that
finds the most on these very faults with no more false alarms than ours, whereas our settings are fixed. It finds a jump
if its test for jumps fires within 12 steps of either edge.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from injection import KINDS, injected, scores
from real_networks import TUNING, real_networks

import ffbench

SEEDS = (11, 12, 13)


def faults() -> dict:
    """Percentages: of each kind of fault found, and of the untouched readings flagged."""
    rows, cases = {}, {}
    for name, readings, stations in real_networks():
        trials = []
        for seed in SEEDS:
            values, known = injected(readings.to_numpy().T, seed)
            start = time.process_time()
            table = pd.DataFrame(values.T, readings.index, readings.columns)
            screening = ffbench.check(table, stations, quiet=True).screening
            seconds = time.process_time() - start
            own = scores(screening.reasons[..., 0] > 0, values, known)
            trials.append(own | {"false and faulty": scores(screening.faulty[..., 0], values, known)["false"]})
            cases.setdefault(name, (values, known, own))
        rows[name] = (100 * pd.DataFrame(trials).mean()).to_dict() | {"processor seconds": seconds}
    if not rows:
        return {}
    table = pd.DataFrame(rows).T
    tuned = table.index.isin(TUNING)
    for label, among in {"mean of tuning": table[tuned], "mean of the others": table[~tuned], "mean": table}.items():
        rows[label] = among.mean().to_dict()
    python = os.environ.get("SAQC_PYTHON") or (find_spec("saqc") and sys.executable)
    return {"faults_found": rows} | ({"faults_beside_saqc": _beside_saqc(python, cases)} if python else {})


def _beside_saqc(python, cases):
    with tempfile.TemporaryDirectory() as folder:
        given, result = Path(folder, "readings.npz"), Path(folder, "flags.npz")
        np.savez(given, **{name: values for name, (values, *_) in cases.items()})
        subprocess.run([python, Path(__file__).with_name("saqc_tests.py"), given, result], check=True)
        with np.load(result) as file:
            flags = dict(file)
    settings = sorted({key.partition("/")[2] for key in flags})
    outcomes = {setting: _outcome(setting, flags, cases) for setting in settings}
    weights = _fault_weights(cases)
    false_weights = np.concatenate([np.full(count, 1 / count / len(cases)) for count in _untouched_counts(cases)])
    ours = pd.DataFrame([own for *_, own in cases.values()]).mean()

    families = [[None, *group] for _, group in itertools.groupby(settings, lambda setting: setting.partition("/")[0])]
    mixes = [mix for mix in ([each for each in mix if each] for mix in itertools.product(*families)) if mix]
    found = np.array([np.any([outcomes[setting][0] for setting in mix], 0) for mix in mixes]) @ weights
    for best in np.argsort(-found.sum(1)):
        false = false_weights[np.unique(np.concatenate([outcomes[setting][1] for setting in mixes[best]]))].sum()
        if false <= ours["false"]:
            break
    print(f"SaQC's best mix: {', '.join(mixes[best])}")
    table = 100 * pd.DataFrame({"ffbench": ours, "SaQC": pd.Series([*found[best], false], [*KINDS, "false"])}).T
    return table.assign(missed=100 - table[list(KINDS)].mean(axis=1)).to_dict("index")


def _outcome(setting, flags, cases):
    """Over all networks: whether it finds each fault, and the indices of the untouched readings that it flags."""
    found, false = [], []
    for name, (values, known, _) in cases.items():
        flagged, untouched = flags[f"{name}/{setting}"], ~np.isnan(values)
        for kind, station, steps in known:
            untouched[station, steps] = False
            at_edge = any(flagged[station, max(edge - 12, 0) : edge + 13].any() for edge in steps[[0, -1]])
            found.append(flagged[station, steps].mean() >= 0.5 or (kind == "jump" and "jumps" in setting and at_edge))
        false.append(flagged[untouched])
    return np.array(found), np.flatnonzero(np.concatenate(false))


def _untouched_counts(cases):
    return [np.isfinite(values).sum() - sum(len(steps) for *_, steps in known) for values, known, _ in cases.values()]


def _fault_weights(cases):
    """(faults, kinds), which average over each network's faults of a kind and then over the networks."""
    kinds = [np.array([[kind == each for each in KINDS] for kind, *_ in known]) for _, known, _ in cases.values()]
    return np.concatenate([each / each.sum(0) for each in kinds]) / len(cases)
