"""Give every learned model of the paper's tables the same search, and keep the results in experiments/tuned.

    python benchmarks/tune.py [PATTERN] [--jobs N]

experiments/sweeps/tuning.yaml lists the pairs, such as swe_siren. Each search has one thread. Finished trials are kept
under runs/tuning, and are not repeated.
"""

import argparse
import json
import shutil
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase

import torch

from ffbench.runner.configs import shipped_experiments
from ffbench.workflows.sweep.plan import Job, plan
from ffbench.workflows.tune.command import tune


def search(job: Job) -> None:
    torch.set_num_threads(1)
    name = f"{job.data}_{job.model}"
    sections = [f"--{key}={json.dumps(job.config[key])}" for key in ("data", "model")]
    best = tune([*sections, *job.arguments, f"--out=runs/tuning/{name}"])
    kept = shipped_experiments() / "tuned"
    kept.mkdir(exist_ok=True)
    shutil.copyfile(best, kept / f"{name}.yaml")
    shutil.copyfile(best.with_name("trials.csv"), kept / f"{name}.csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pattern", nargs="?", default="*")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    jobs = plan(shipped_experiments() / "sweeps/tuning.yaml", None)[1]
    with ProcessPoolExecutor(options.jobs) as pool:
        list(pool.map(search, [job for job in jobs if fnmatchcase(f"{job.data}_{job.model}", options.pattern)]))


if __name__ == "__main__":
    main()
