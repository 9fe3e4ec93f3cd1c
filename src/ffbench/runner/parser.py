"""The LightningCLI that turns arguments into a model, a regime and trainers."""

import argparse
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import ArgumentError
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from ffbench.core.errors import FFBenchError, require
from ffbench.core.messages import shorten
from ffbench.models import Model
from ffbench.models.trainers import QUIET, TRAINER_DEFAULTS, best_accelerator, hush_lightning, make_trainer
from ffbench.regimes import Regime
from ffbench.runner import configs
from ffbench.runner.configs import Config

HARDWARE = ("accelerator", "devices", "num_nodes", "strategy", "plugins")


def positive(text: str) -> float:
    """An option's type. argparse puts its name in the error."""
    if not 0 < float(text) < math.inf:
        raise ValueError(text)
    return float(text)


def own_options(command: str) -> argparse.ArgumentParser:
    """The options that say what to do, as opposed to the settings that a run records."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--ckpt_path", type=Path, help="resume this run" if command == "fit" else "the checkpoint")
    parser.add_argument("--out", type=Path, help="the run folder, new or empty; by default a new one under runs/")
    parser.add_argument("--wandb", choices=["online", "offline"], help="also log to Weights & Biases")
    if command == "fit":
        parser.add_argument("--score", choices=["test", "validation"], help="the split to score; tune on validation")
        parser.add_argument("--seconds", type=positive, help="train no longer than about this, per fold")
    return parser


def split_arguments(
    command: str, arguments: Sequence[str], parser: argparse.ArgumentParser | None = None
) -> tuple[argparse.Namespace, list[Config], list[str]]:
    """The command's own options or ``parser``'s, the config files that it names, and the remaining overrides."""
    parser = parser or own_options(command)
    parser.add_argument("-c", "--config", action="append", default=[])
    for section in configs.SECTIONS:
        parser.add_argument(f"--{section}")
    try:
        options, overrides = parser.parse_known_args([str(argument) for argument in arguments])
    except argparse.ArgumentError as error:
        raise FFBenchError(f"{error}.") from error
    files = [configs.read_experiment(name) for name in options.config]
    for section in configs.SECTIONS:
        if (value := getattr(options, section)) is not None:
            is_file = configs.names_a_file(value)
            files.append({section: configs.read_section(section, value) if is_file else _inline(value)})
    return options, files, overrides


def _inline(value: str) -> Any:
    try:
        parsed = yaml.safe_load(value)
    except yaml.YAMLError as error:
        raise FFBenchError(f"'{value}' is not a file, a class or valid YAML.") from error
    return {"class_path": parsed} if isinstance(parsed, str) else parsed


class Runner(LightningCLI):
    """Parses once, then makes a fresh model and trainer for each fold.

    Attributes:
        settings: The whole config in plain values, as config.yaml records it.
    """

    def __init__(self, command: str, files: list[Config], overrides: Sequence[str] = ()) -> None:
        hush_lightning()
        self.command = command
        super().__init__(
            Model,
            Regime,
            subclass_mode_model=True,
            subclass_mode_data=True,
            save_config_callback=None,
            trainer_defaults=TRAINER_DEFAULTS,
            seed_everything_default=123,
            parser_kwargs={"prog": f"ffbench {command}", "exit_on_error": False},
            args=[*(f"--config={json.dumps(file, default=str)}" for file in configs.layered(files)), *overrides],
            run=False,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        options = own_options(self.command).format_help().partition("options:")[2]
        parser.epilog = f"Also: {' '.join(options.split())}".replace(" --", "; --").replace(":;", ":")

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        try:
            self.config = parser.parse_args(args)
        except ArgumentError as error:
            raise FFBenchError(shorten(str(error), parser._option_string_actions)) from error
        seed, trainer = self.config["seed_everything"], self.config["trainer"]
        require(type(seed) is int and 0 <= seed < 2**32, "Set seed_everything to a whole number from 0 to 2³² − 1.")
        require(
            trainer["precision"] in (None, 32, "32", "32-true"),
            "Drop trainer.precision: each model picks its own precision, and coordinates need float32.",
        )
        require(not trainer["fast_dev_run"], "Use --trainer.max_steps 1 in place of fast_dev_run.")
        require(trainer["enable_checkpointing"] is not False, "Drop enable_checkpointing: runs need their checkpoints.")

    def instantiate_classes(self) -> None:
        self.settings: Config = yaml.safe_load(self.parser.dump(self.config, skip_unset=False))
        self.settings["data"] = configs.with_absolute_paths(self.settings["data"])
        self.seed: int = self.config["seed_everything"]
        self.regime: Regime = self._instances()["data"]

    def _instances(self) -> Any:
        try:
            return self.parser.instantiate(self.config)
        except (ValueError, TypeError) as error:
            raise FFBenchError(shorten(str(error), [])) from error

    def limit_steps(self, steps: int) -> None:
        self.config["trainer"]["max_steps"] = self.settings["trainer"]["max_steps"] = steps

    def model_file(self) -> Config:
        """The model's class, with those of its settings that differ from the defaults."""
        return yaml.safe_load(self.parser.dump(self.config, skip_default=True, skip_unset=False))["model"]

    def new_model(self) -> Model:
        return self._instances()["model"]

    def trainer_arguments(self) -> dict[str, Any]:
        arguments = dict(self._instances()["trainer"])
        if arguments["accelerator"] == "auto":
            arguments["accelerator"] = best_accelerator()
        return arguments

    def scoring_trainer(self, callbacks: list[Callback]) -> Trainer:
        """A trainer on the chosen hardware that logs nothing, and that no training limit cuts short."""
        hardware = {key: value for key, value in self.trainer_arguments().items() if key in HARDWARE}
        return make_trainer(TRAINER_DEFAULTS | hardware | QUIET | {"callbacks": callbacks})
