"""From a sweep file to its list of runs. docs/paper.md describes the file."""

import itertools
import json
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ffbench.core.errors import require
from ffbench.runner import configs
from ffbench.runner.configs import Config

KEYS = {
    "the file": {"matrix", "budgets"},
    "a matrix entry": {"data", "models", "vary", "seeds"},
    "a budget": {"seeds", "rules", "steps", "seconds"},
    "a rule": {"data", "models", "like", "set", "passes", "seconds"},
}


@dataclass(eq=False)
class Job:
    """One run.

    Attributes:
        config: Its experiment.
        options: Dotted options on top of that.
        varied: Those of them that the matrix varies.
        passes: If set, the run takes as many steps as pass over the training readings so many times.
    """

    name: str
    data: str
    model: str
    config: Config
    options: dict[str, Any]
    varied: dict[str, Any]
    passes: float | None = None

    @property
    def arguments(self) -> list[str]:
        return [
            f"--{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in self.options.items()
        ]

    def record(self, budget: str) -> dict[str, Any]:
        """What its folder keeps, by which a sweep knows the run as its own."""
        return {
            "budget": budget,
            "varied": self.varied,
            "config": self.config,
            "options": self.options,
            "passes": self.passes,
        }


def plan(path: Path, budget: str | None) -> tuple[str, list[Job]]:
    """The budget's name and its runs."""
    file = _checked(configs.read(path), "the file", path)
    require(isinstance(file.get("matrix"), list), f"{path} has no matrix; see experiments/paper.yaml.")
    budgets = file.get("budgets") or {"default": {}}
    budget = budget or str(next(iter(budgets)))
    require(budget in budgets, f"{path} has no budget '{budget}'; --budget takes {', '.join(budgets)}.")
    chosen = _checked(budgets[budget] or {}, "a budget", path)
    rules = [_checked(rule, "a rule", path) for rule in chosen.get("rules", [])]
    steps = configs.read(configs.locate(chosen["steps"], beside=path.parent)) if "steps" in chosen else {}

    jobs: dict[str, Job] = {}
    for entry in (_checked(entry, "a matrix entry", path) for entry in file["matrix"]):
        require("data" in entry and "models" in entry, f"Each entry of the matrix of {path} needs data and models.")
        vary = {key: _listed(values) for key, values in entry.get("vary", {}).items()}
        seeds = entry.get("seeds", chosen.get("seeds", 123))
        axes = (_listed(entry["data"]), _listed(entry["models"]), _listed(seeds), *vary.values())
        for data, model, seed, *values in itertools.product(*axes):
            varied = dict(zip(vary, values, strict=True))
            parts = [
                Path(data).stem,
                Path(model).stem,
                *(f"{key.rpartition('.')[2]}{value}" for key, value in varied.items()),
            ]
            name = re.sub(r"[^\w.-]", "_", "_".join([*parts, f"seed{seed}"]))
            sections = {"data": data, "model": model}
            config = {key: configs.read_section(key, file, path.parent) for key, file in sections.items()}
            job = Job(name, parts[0], parts[1], config | {"seed_everything": seed}, {}, varied)
            for rule in [{key: chosen[key] for key in chosen.keys() & {"seconds"}}, *rules]:
                _apply(rule, job, path.parent)
            if count := steps.get(job.data, {}).get(job.model):
                job.options["model.budget.steps"] = count
            job.options |= varied
            require(name not in jobs, f"{path} lists {name} twice; remove one.")
            jobs[name] = job
    return budget, list(jobs.values())


def _apply(rule: Config, job: Job, beside: Path) -> None:
    for key, name in (("data", job.data), ("models", job.model)):
        if not any(fnmatchcase(name, pattern) for pattern in _listed(rule.get(key, "*"))):
            return
    if "like" in rule:
        words = job.model.split("_")
        names = (f"{rule['like']}_{'_'.join(words[:count])}.yaml" for count in range(len(words), 0, -1))
        tuned = (folder / name for name in names for folder in (beside, configs.shipped_experiments()))
        if path := next((path for path in tuned if path.is_file()), None):
            own, model = job.config["model"].get("init_args", {}), configs.read(path)
            if "class_path" not in model:
                model = configs.read_experiment(str(path))["model"]
            elif path.stem.endswith(job.model):  # as ffbench tune writes it: what it leaves out is the class's default
                own = {}
            job.config["model"]["init_args"] = own | model.get("init_args", {})
    job.options |= rule.get("set", {}) | ({"seconds": rule["seconds"]} if "seconds" in rule else {})
    job.passes = rule.get("passes", job.passes)


def _checked(node: Any, what: str, path: Path) -> Config:
    known = f"{what} takes {', '.join(sorted(KEYS[what]))}."
    require(isinstance(node, dict), f"In {path}, {known}")
    unknown = set(node) - KEYS[what]
    require(not unknown, f"{path} has the unknown key '{min(map(str, unknown), default='')}'; {known}")
    return node


def _listed(value: Any) -> list:
    return value if isinstance(value, list) else [value]
