"""Finding and reading the YAML files that a command names."""

import difflib
from pathlib import Path
from typing import Any

import yaml

import ffbench
from ffbench.core.errors import FFBenchError, require

Config = dict[str, Any]
SECTIONS = {"data": "data", "model": "models"}
"""The sections that a file can stand for, and the folder of the shipped files of each."""


def shipped_experiments() -> Path:
    package = Path(ffbench.__file__).parent
    installed = package / "experiments"
    return installed if installed.is_dir() else package.parents[1] / "experiments"


def locate(name: str, folder: str = "", beside: Path = Path()) -> Path:
    """The file that ``name`` means: a local one if there is one, or else a shipped one by its path or bare name."""
    if path := _find(name, folder, beside):
        return path
    known = data_names() if folder == SECTIONS["data"] else shipped_names(folder)
    close = difflib.get_close_matches(Path(name).stem, known, cutoff=0)
    raise FFBenchError(f"There is no config file '{name}'. Give a path, or a shipped name such as {', '.join(close)}.")


def _find(name: str, folder: str, beside: Path) -> Path | None:
    given, shipped = Path(name).expanduser(), shipped_experiments()
    within = Path(*given.parts[1:]) if given.parts[:1] == ("experiments",) else given
    bare = Path(folder, f"{name.removesuffix('.yaml')}.yaml")
    paths = (beside / given, given, shipped / within, "experiments" / bare, shipped / bare)
    return next((path for path in paths if path.is_file()), None)


def shipped_names(folder: str) -> list[str]:
    return sorted(path.stem for path in (shipped_experiments() / folder).glob("*.yaml"))


def shipped_regimes() -> dict[str, Config]:
    """Each regime without a source, by the ending that asks for it."""
    return read(shipped_experiments() / "regimes.yaml")


def data_names() -> list[str]:
    """Every shipped ``<dataset>`` and ``<dataset>_<regime>``."""
    endings = ["", *(f"_{regime}" for regime in shipped_regimes())]
    return [dataset + ending for dataset in shipped_names(SECTIONS["data"]) for ending in endings]


def _paired(name: str, beside: Path) -> Config | None:
    """If ``name`` is ``<dataset>_<regime>``, the source in the dataset's file under that regime."""
    stem = name.removesuffix(".yaml")
    for ending, regime in shipped_regimes().items():
        if not stem.endswith(f"_{ending}"):
            continue
        if path := _find(stem.removesuffix(f"_{ending}") + name.removeprefix(stem), SECTIONS["data"], beside):
            settings = read(path).get("init_args")
            require(isinstance(settings, dict) and "source" in settings, f"{path} names no source under init_args.")
            assert settings is not None
            return regime | {"init_args": {"source": settings["source"], **regime.get("init_args", {})}}
    return None


def read(path: Path) -> Config:
    try:
        config = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise FFBenchError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    require(isinstance(config, dict), f"{path} must hold keys and values, like the files in experiments/.")
    return config


def names_a_file(value: object) -> bool:
    """Whether a section's value is a file or a shipped name, rather than a class or inline settings."""
    return isinstance(value, str) and (value.endswith((".yaml", ".yml", ".json")) or not set(value) & set(".:{"))


def read_section(section: str, name: str, beside: Path = Path()) -> Config:
    """The file that ``name`` means. Data without a file of their own are resolved as ``<dataset>_<regime>``."""
    if section == "data" and not _find(name, SECTIONS[section], beside) and (pair := _paired(name, beside)):
        return pair
    path = locate(name, SECTIONS[section], beside)
    config = read(path)
    require("class_path" in config, f"{path} has no class_path, so it is not a {section} file; pass it with --config.")
    return config


def read_experiment(name: str) -> Config:
    """A whole config, with the files that its sections name read in."""
    path = locate(name)
    config = read(path)
    require("class_path" not in config, f"{path} describes one class; pass it with --data or --model.")
    files = {section: config[section] for section in SECTIONS if names_a_file(config.get(section))}
    return config | {section: read_section(section, file, path.parent) for section, file in files.items()}


def layered(configs: list[Config]) -> list[Config]:
    """Drop each section that a later config names a class for, so that one model's settings never reach another."""
    kept, replaced = [], set[str]()
    for config in reversed(configs):
        kept.append({key: value for key, value in config.items() if key not in replaced})
        replaced |= {key for key in SECTIONS if isinstance(config.get(key), dict) and "class_path" in config[key]}
    return kept[::-1]


def with_absolute_paths(node: Any, key: str = "") -> Any:
    """A config that means the same from any folder."""
    if isinstance(node, dict):
        return {inner: with_absolute_paths(value, inner) for inner, value in node.items()}
    if isinstance(node, list):
        return [with_absolute_paths(value, key) for value in node]
    is_file = isinstance(node, str) and (key == "files" or (Path(node).suffix and Path(node).is_file()))
    return str(Path(node).resolve()) if is_file else node
