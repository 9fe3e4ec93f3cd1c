"""Sharing the processor: how many threads the numerical libraries start, and what those do while idle."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
"""LightGBM and Arrow read the first, torch the first two, and each BLAS its own."""
WAITING = {"OMP_WAIT_POLICY": "PASSIVE", "GOMP_SPINCOUNT": "1000", "KMP_BLOCKTIME": "0"}
"""An idle OpenMP thread spins for about as long as waking it would take, some microseconds, and then sleeps.

By default it spins for milliseconds, on a core that the thread which it waits for may need.
"""


def share_processor() -> None:
    """Set what the user has left unset. The libraries read how to wait when they load, so call it before that."""
    if not WAITING.keys() & os.environ.keys():
        os.environ.update(WAITING)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # a power of two, in cycles

    count = thread_count()
    if count >= (os.cpu_count() or 1) or _number("OMP_NUM_THREADS"):
        return  # every library's own default is right
    os.environ.update({name: str(count) for name in COUNTS if not _number(name)})
    if "numpy" in sys.modules:
        _limit_loaded_libraries(count)


def thread_count() -> int:
    """The user's setting, or else the cores that the affinity, the container's quota and the Slurm task allow."""
    if asked := next(filter(None, map(_number, COUNTS)), None):
        return asked
    return min(filter(None, (os.process_cpu_count() or 1, quota(), _number("SLURM_CPUS_PER_TASK"))))


def quota(mount: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int | None:
    """The whole cores of the tightest CPU quota on this process's control group or those above it."""
    shares = []
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)  # versions 1 and 2
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                words = " ".join((mount / controllers / folder / name).read_text() for name in names).split()
                shares.append(int(words[0]) / int(words[1]))
    return min((max(math.floor(share), 1) for share in shares if share > 0), default=None)


def _number(variable: str) -> int:
    """A variable's count, or 0 if it has none. OpenMP allows a list, whose first number is the outer team's."""
    text = os.environ.get(variable, "").partition(",")[0].strip()
    return int(text) if text.isdecimal() else 0


def _limit_loaded_libraries(count: int) -> None:
    from threadpoolctl import ThreadpoolController

    for library in ThreadpoolController().lib_controllers:
        library.set_num_threads(min(library.num_threads, count))
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(min(torch.get_num_threads(), count))
