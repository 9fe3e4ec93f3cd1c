"""`impute` on a very large table, under a cap on memory.

python benchmarks/size.py [MILLIONS OF VALUES]
"""

import sys
import tempfile
from pathlib import Path

from timing import run_command

from ffbench.sources.sample import sample_network

MILLIONS, STATIONS, MOST_GIGABYTES = 100, 1000, 12
CAPPED = f"""
import resource, sys
from ffbench.cli import main
resource.setrlimit(resource.RLIMIT_DATA, ({MOST_GIGABYTES} * 10**9,) * 2)
sys.exit(main(sys.argv[1:]))
"""


def size(millions: float = MILLIONS) -> dict:
    """A wide table of hourly temperatures."""
    readings, stations = sample_network(STATIONS, round(millions * 1e6 / STATIONS / 24))
    with tempfile.TemporaryDirectory() as scratch:
        given, places, out = (Path(scratch, name) for name in ("in.parquet", "stations.csv", "out.parquet"))
        readings.pivot(index="time", columns="station", values="temperature").reset_index().to_parquet(given)
        stations.to_csv(places, index=False)
        del readings
        seconds, gigabytes = run_command("impute", given, "--sensors", places, "-o", out, program=("-c", CAPPED))
    return {"size": {f"{millions:g} million values": {"seconds": seconds, "GB": gigabytes}}}


if __name__ == "__main__":
    print(size(*map(float, sys.argv[1:])))
