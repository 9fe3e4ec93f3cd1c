"""Search spaces: which settings a search may change, and to what. docs/tuning.md describes the file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from ffbench.core.errors import require
from ffbench.runner import configs
from ffbench.runner.configs import Config

FORMS = "give a list of choices, {low: A, high: B}, {low: A, high: B, log: true} or {factor: F}"
_ABSENT = object()


@dataclass(frozen=True)
class Space:
    """Optuna's distributions by dotted option, and the values of the first trial. Choices are held as JSON."""

    distributions: dict[str, BaseDistribution]
    start: dict[str, Any]

    @classmethod
    def around(cls, entries: Config, settings: Config) -> Space:
        """The space of ``entries``, widened where need be to hold the values in a run's ``settings``."""
        distributions: dict[str, BaseDistribution] = {}
        start = {}
        for option, entry in entries.items():
            require(str(option).startswith("model."), f"Only the model is tuned, so '{option}' must start with model.")
            value = _setting(settings, option)
            require(value is not _ABSENT, f"The model has no setting {option}; take it out of the search space.")
            if isinstance(entry, list) and entry:
                start[option] = json.dumps(value)
                choices = entry if value in entry else [*entry, value]
                texts = [start[option] if choice == value else json.dumps(choice) for choice in choices]
                distributions[option] = CategoricalDistribution(texts)
            else:
                start[option], distributions[option] = value, _range(option, entry, value)
        return cls(distributions, start)


def shipped_entries(label: str, settings: Config) -> Config:
    """What is searched for the model ``label``. One that ffbench does not know gets the settings of every network."""
    spaces = configs.read(configs.shipped_experiments() / "sweeps/spaces.yaml")
    known = spaces["any"] | spaces.get(label.removesuffix("_pinn"), {})
    return {option: entry for option, entry in known.items() if _setting(settings, option) is not _ABSENT}


def read_entries(path: Path) -> Config:
    require(path.is_file(), f"There is no search space at {path}; docs/tuning.md shows such a file.")
    return configs.read(path)


def as_arguments(values: dict[str, Any]) -> list[str]:
    """A trial's values as options of ``ffbench fit``."""
    return [f"--{option}={_text(value)}" for option, value in values.items()]


def _text(value: Any) -> str:
    value = json.loads(value) if isinstance(value, str) else value
    return value if isinstance(value, str) else json.dumps(value)


def _setting(settings: Config, option: str) -> Any:
    node: Any = settings
    for key in option.split("."):
        if not isinstance(node, dict):
            return _ABSENT
        node = (node if key == "init_args" else node.get("init_args", node)).get(key, _ABSENT)
    return node


def _range(option: str, entry: Any, value: Any) -> BaseDistribution:
    """Whole numbers if the setting is one."""
    keys = set(entry) - {"log"} if isinstance(entry, dict) else set()
    require(keys in ({"low", "high"}, {"factor"}), f"For {option}, {FORMS}.")
    require(type(value) in (int, float), f"{option} is {value}, which is no number; give it a list of choices.")
    try:
        bounds = {key: float(entry[key]) for key in keys}  # YAML reads 1e-3 as text
    except TypeError, ValueError:
        bounds = {}
    require(bounds and bounds.get("factor", 1) >= 1, f"For {option}, give numbers, and a factor of 1 or more.")
    log = bool(entry.get("log", "factor" in entry))
    if "factor" in bounds:
        bounds = {"low": value / bounds["factor"], "high": value * bounds["factor"]}
    require(bounds["low"] <= bounds["high"], f"For {option}, low must not be above high.")
    low, high = min(bounds["low"], value), max(bounds["high"], value)
    require(low > 0 or not log, f"{option} is searched in ratios, so it and its range must be above 0.")
    if isinstance(value, int):
        return IntDistribution(max(round(low), 1) if log else round(low), round(high), log=log)
    return FloatDistribution(low, high, log=log)
