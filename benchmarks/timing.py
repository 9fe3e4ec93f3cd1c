"""The clocks that the benchmarks share."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

import torch


def run_command(
    *arguments: object, program: tuple[str, ...] = ("-m", "ffbench"), status: int = 0
) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a whole ffbench command, start-up included."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([sys.executable, *program, *map(str, arguments)], stdout=log, stderr=log)
        _, ending, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if os.waitstatus_to_exitcode(ending) != status:
            log.seek(0)
            raise RuntimeError(f"{arguments} failed:\n{log.read().decode()[-2000:]}")
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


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
