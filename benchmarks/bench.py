"""`make bench`: prints each part's table, and keeps them in runs/bench.json. Run nothing else meanwhile.

python benchmarks/bench.py [PART ...]
"""

import argparse
import json
from pathlib import Path

import busy
import faults
import growth
import imputers
import pandas as pd
import paper_speed
import peers
import size
import summaries
from stepping import DEVICE

from ffbench.core.files import write_text
from ffbench.core.hardware import has_bfloat16
from ffbench.evaluation.environment import environment

PARTS = {
    "paper": paper_speed.paper_preset,
    "overhead": paper_speed.overhead,
    "peers": peers.peers,
    "models": growth.models,
    "commands": growth.commands,
    "crowd": busy.crowd,
    "small": busy.small,
    "scale": growth.scale,
    "imputers": imputers.imputers,
    "size": size.size,
    "faults": faults.faults,
    "summaries": summaries.summaries,
}
RECORD = Path("runs/bench.json")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    results = environment(DEVICE, 1) | {"native_bfloat16": has_bfloat16(DEVICE.type)}
    RECORD.parent.mkdir(exist_ok=True)
    for part in chosen:
        for name, value in PARTS[part]().items():
            results[name] = value
            is_table = isinstance(value, dict)
            table = (
                pd.DataFrame.from_dict(value, "index").to_string(float_format="{:.4g}".format, na_rep="")
                if is_table
                else ""
            )
            print(f"\n{name}\n{table}" if is_table else f"{name}: {value:.2f}", flush=True)
        write_text(RECORD, json.dumps(results, indent=2, ensure_ascii=False).replace("NaN", "null") + "\n")
