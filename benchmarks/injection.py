"""Faults of stated sizes, put into real readings."""

import numpy as np

KINDS = ("spike", "stuck", "jump")


def injected(values, seed):
    """A copy of ``values`` (stations, steps) with faults, and a list of them as (kind, station, steps).

    Sizes are in standard deviations of the station. A fault goes up where going down would make negative what never is.
    - Spikes: one reading in 1,000, off by 3 to 8.
    - Stuck runs: a reading repeated for 12 to 96 steps, which changes at least half of them; one in 5,000 readings.
    - Jumps: 48 to 240 steps, at most a fifth of the record, off by 1 to 3; one in 10,000 readings. One in
      five lasts to the end of the record, and so has no second edge.
    There are at least 8 of each, and no two touch.
    """
    random, faulty, faults = np.random.default_rng(seed), values.copy(), []
    taken, spread = np.zeros(values.shape, bool), np.nanstd(values, axis=1)
    readings, floor = np.argwhere(~np.isnan(values)), 0 if np.nanmin(values) >= 0 else -np.inf
    longest = min(240, values.shape[1] // 5)
    plan = {"jump": (10_000, 48, longest, (1, 3)), "stuck": (5000, 12, 96, (0, 0)), "spike": (1000, 1, 1, (3, 8))}
    for kind, (one_in, least, most, sizes) in plan.items():
        wanted = len(faults) + max(len(readings) // one_in, 8)
        while len(faults) < wanted:
            (station, start), length = random.choice(readings), random.integers(least, most + 1)
            if kind == "jump" and random.random() < 0.2:
                start = values.shape[1] - length
            steps = start + np.flatnonzero(~np.isnan(values[station, start : start + length]))
            true, around = values[station, steps], np.s_[station, max(start - 5, 0) : start + length + 5]
            if len(steps) < 0.8 * length or taken[around].any():
                continue
            offset = random.uniform(*sizes) * spread[station]
            offset *= random.choice([-1, 1]) if true.min() - offset >= floor else 1
            wrong = np.full(len(steps), true[0]) if kind == "stuck" else true + offset
            if (wrong != true).mean() >= 0.5:
                faulty[station, steps], taken[around] = wrong, True
                faults.append((kind, station, steps))
    return faulty, faults


def scores(flagged, values, faults):
    """The share found of each kind, where found means that half of a fault's readings are flagged, and false alarms."""
    untouched, found = ~np.isnan(values), {kind: [] for kind in KINDS}
    for kind, station, steps in faults:
        untouched[station, steps] = False
        found[kind].append(flagged[station, steps].mean() >= 0.5)
    return {kind: float(np.mean(each)) for kind, each in found.items()} | {"false": float(flagged[untouched].mean())}
