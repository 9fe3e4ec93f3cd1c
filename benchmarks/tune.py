"""Tune every learned model on validation with the same number of trials and the same time, then write its experiment.

    python benchmarks/tune.py swe delhi_pollution [--models siren svgp]

Each candidate of benchmarks/candidates.yaml trains on one thread for the dataset's ``trial_seconds``. The one with
the lowest validation RMSE then trains for ``seconds``, and becomes experiments/<dataset>_<model>.yaml at whichever
of the two lengths validates better.
Finished trials are kept under runs/tuning and are not repeated.
"""

import argparse
import hashlib
import json
import shutil
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import yaml

from ffbench.evaluation.record import Run
from ffbench.runner import configs, fit
from ffbench.runner.parser import Runner
from ffbench.runner.training import bound_model

ROOT = Path(__file__).parents[1]


def experiment(dataset: str, model: str, settings: dict[str, Any], **budget: int) -> dict[str, Any]:
    arguments = settings | {"budget": settings.get("budget", {}) | budget}
    return {"data": f"data/{dataset}.yaml", "model": configs.read_section("model", model) | {"init_args": arguments}}


def seconds_per_step(dataset: str, model_name: str, settings: dict[str, Any]) -> float:
    """The median processor time of a training step."""
    config = experiment(dataset, model_name, settings) | {"data": configs.read_section("data", dataset)}
    runner = Runner("fit", [config])
    regime = runner.regime
    regime.select()
    model, record, generator = bound_model(runner, prepared=True), regime.current.training_record, torch.Generator()
    sampling = replace(model.sampling, hide_sensors=1.0) if regime.hides_sensors else model.sampling
    optimiser, readings, times = torch.optim.AdamW(model.parameters(), 1e-6, foreach=True), record.visible.nonzero(), []
    for _ in range(15):
        start = time.process_time()
        drawn = readings[torch.randint(len(readings), (sampling.batch_size,))]
        optimiser.zero_grad()
        model.training_step(sampling.draw(record, regime.current.problem.domain, drawn, generator)).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        times.append(time.process_time() - start)
    return sorted(times)[len(times) // 2]


def trial(dataset: str, model: str, settings: dict[str, Any], seconds: float, rounds: int) -> dict[str, Any]:
    key = hashlib.sha256(json.dumps([settings, seconds], sort_keys=True).encode()).hexdigest()[:8]
    folder = ROOT / "runs" / "tuning" / f"{dataset}_{model}_{key}"
    summary = folder / "trial.json"
    if not summary.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        steps = round(seconds / seconds_per_step(dataset, model, settings))
        config = folder / "trial.yaml"
        config.write_text(yaml.safe_dump(experiment(dataset, model, settings, steps=steps, rounds=rounds)))
        run = Run.read(fit([f"--config={config}", "--score=validation", f"--out={folder / 'run'}"]))
        rmse = run.scores.query("variable == 'all' and metric == 'rmse'")["mean"].item()
        summary.write_text(json.dumps({"rmse": rmse, "steps": steps, "rounds": rounds}))
    return json.loads(summary.read_text())


def main() -> None:
    plan = yaml.safe_load((ROOT / "benchmarks" / "candidates.yaml").read_text())
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("datasets", nargs="+", choices=list(plan))
    parser.add_argument("--models", nargs="+")
    options = parser.parse_args()
    torch.set_num_threads(1)
    for dataset in options.datasets:
        for model, candidates in plan[dataset]["models"].items():
            if options.models and model not in options.models:
                continue
            trials = [trial(dataset, model, settings, plan[dataset]["trial_seconds"], 1) for settings in candidates]
            best = min(range(len(trials)), key=lambda index: trials[index]["rmse"])
            trials.append(trial(dataset, model, candidates[best], plan[dataset]["seconds"], 5))
            length = min(trials[best], trials[-1], key=lambda each: each["rmse"])
            budget = {"steps": length["steps"], "rounds": length["rounds"]}
            header = "# Chosen on validation by benchmarks/tune.py.\n"
            config = yaml.safe_dump(experiment(dataset, model, candidates[best], **budget), sort_keys=False)
            (ROOT / "experiments" / f"{dataset}_{model}.yaml").write_text(header + config)
            print(f"{dataset} {model}:", *(f"{each['rmse']:.5g}" for each in trials), budget, flush=True)


if __name__ == "__main__":
    main()
