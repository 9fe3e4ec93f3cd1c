"""The clocks that the benchmarks share."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import torch

LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
"""A small process in between, since a child's peak memory starts from that of its parent."""


def run_command(
    *arguments: object, program: tuple[str, ...] = ("-m", "ffbench"), status: int = 0
) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a whole ffbench command, start-up included."""
    launch = subprocess.run(
        [sys.executable, "-c", LAUNCHER, sys.executable, *program, *map(str, arguments)],
        capture_output=True,
        check=True,
    )
    ending, seconds, peak = map(float, launch.stdout.split())
    if ending != status:
        raise RuntimeError(f"{arguments} failed:\n{launch.stderr.decode()[-2000:]}")
    return seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e9


def now() -> float:
    """The time once the device has done all that it was asked."""
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter()


def side_by_side(calls: dict[str, Callable[[], object]], seconds: float, turns: int = 5) -> dict[str, float]:
    """Each call's median seconds. They take turns, so that a change in the machine's load falls on all alike."""

    times: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(turns + 1):
        for name, call in calls.items():
            start, count = now(), 0
            while not count or time.perf_counter() - start < seconds / turns:
                call()
                count += 1
            times[name] += [(now() - start) / count] if turn else []  # the first turn warms up
    return {name: statistics.median(each) for name, each in times.items()}
