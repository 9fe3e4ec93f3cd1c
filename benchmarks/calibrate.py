"""Write the steps of the `cpu` budget, so that every learned model of experiments/paper.yaml trains equally long.

    python benchmarks/calibrate.py

It times each pair for a moment on one thread, so run nothing else meanwhile.
"""

import json

import torch
import yaml
from stepping import prepared, training
from timing import side_by_side

from ffbench.core.files import write_text
from ffbench.models import Solved
from ffbench.runner.configs import shipped_experiments
from ffbench.workflows.sweep_plan import plan

SECONDS = 200

if __name__ == "__main__":
    torch.set_num_threads(1)
    steps: dict[str, dict[str, int]] = {}
    regime = None
    for job in (job for job in plan(shipped_experiments() / "paper.yaml", "cpu")[1] if not job.varied):
        sections = [f"--{key}={json.dumps(job.config[key])}" for key in ("data", "model")]
        model, regime = prepared(
            *sections, *job.arguments, regime=regime if job.data in steps else None, calibrated=False
        )
        own = steps.setdefault(job.data, {})
        if not isinstance(model, Solved):
            model.calibrate(regime.training_record, regime.validation_examples())
            seconds = side_by_side({"": training(model, regime).__next__}, 0.6, turns=3)[""]
            own[job.model] = int(float(f"{SECONDS / seconds:.2g}"))
    heading = f"# Steps that take {SECONDS} seconds on one thread of an AMD EPYC. Written by benchmarks/calibrate.py.\n"
    write_text(shipped_experiments() / "sweeps/cpu_steps.yaml", heading + yaml.safe_dump(steps, sort_keys=False))
