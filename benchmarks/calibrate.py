"""Write the steps of the `cpu` budget, so that every learned model of experiments/paper.yaml trains equally long.

    python benchmarks/calibrate.py [PATTERN]

It times each pair for a moment on one thread, so leave it a core of its own. With a pattern such as '*_pinn', the
other models keep their steps.
"""

import itertools
import json
import sys
from fnmatch import fnmatchcase

import torch
import yaml
from stepping import prepared, training
from timing import side_by_side

from ffbench.core.files import write_text
from ffbench.models import Network
from ffbench.models.physics_loss import BALANCE_EVERY
from ffbench.regimes import Regime
from ffbench.runner.configs import read, shipped_experiments
from ffbench.workflows.sweep.plan import plan

SECONDS = 200
FILE = shipped_experiments() / "sweeps/cpu_steps.yaml"


def step_seconds(model: Network, regime: Regime) -> float:
    """With physics, the mean over a whole cycle, one step of which also balances the terms."""
    steps, cycle = training(model, regime), BALANCE_EVERY if model.physics else 1
    return side_by_side({"": lambda: list(itertools.islice(steps, cycle))}, 0.6, turns=3)[""] / cycle


def main(pattern: str = "*") -> None:
    torch.set_num_threads(1)
    steps = read(FILE)
    jobs = [job for job in plan(shipped_experiments() / "paper.yaml", "cpu")[1] if not job.varied]
    for data, own in itertools.groupby((job for job in jobs if fnmatchcase(job.model, pattern)), lambda job: job.data):
        regime = None
        for job in own:
            sections = [f"--{key}={json.dumps(job.config[key])}" for key in ("data", "model")]
            model, regime = prepared(*sections, *job.arguments, regime=regime, calibrated=False)
            if isinstance(model, Network):
                model, _ = prepared(*sections, *job.arguments, regime=regime)
                steps.setdefault(data, {})[job.model] = int(float(f"{SECONDS / step_seconds(model, regime):.2g}"))
    heading = f"# Steps that take {SECONDS} seconds on one thread of an AMD EPYC. Written by benchmarks/calibrate.py.\n"
    write_text(FILE, heading + yaml.safe_dump(steps, sort_keys=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
