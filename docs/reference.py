"""Writes the Python reference in docs/api.md from the signatures and docstrings."""

import annotationlib
import dataclasses
import inspect
import pkgutil
import re
from collections.abc import Iterator
from typing import Any

import ffbench

MARKER = "<!-- reference -->\n"
DESCRIBED = {
    "Station files": [
        *(f"ffbench.{name}" for name in ffbench.__all__),
        "ffbench.io.reading.options.ReadOptions",
        "ffbench.sources.sample.sample_network",
    ],
    "What they return": [
        "ffbench.workflows.check.command.Check",
        "ffbench.workflows.impute.result.Imputation",
        "ffbench.workflows.mapping.command.Map",
        "ffbench.workflows.place.command.Placement",
    ],
    "Runs": [
        "ffbench.runner.fit",
        "ffbench.runner.evaluate",
        "ffbench.runner.load_model",
        "ffbench.runner.check_leaks",
    ],
    "Fitting and predicting": [
        "ffbench.models.Model.fit",
        "ffbench.models.Model.predict",
        "ffbench.models.Model.load_from_checkpoint",
        "ffbench.models.Budget",
        "ffbench.core.records.Observations",
        "ffbench.core.records.Queries.anywhere",
        "ffbench.core.records.Queries.at_sensors",
        "ffbench.core.records.Prediction",
    ],
}
"""The names that get a section of their own, by heading."""
RESULTS = {
    "Check": ["flags", "events", "save"],
    "Imputation": ["filled", "flags", "errors", "fitted", "estimates", "summary", "save"],
    "Map": ["path", "picture", "page", "errors"],
    "Placement": ["new", "present", "path", "picture"],
}
"""The members that are meant for users."""
LISTED = {"Models": "ffbench.models", "Regimes": "ffbench.regimes", "Sources": "ffbench.sources"}
"""The packages whose exports each get a row."""


def with_reference(page: str) -> str:
    """The page with the reference after its marker, if it has one."""
    introduction, marker, _ = page.partition(MARKER)
    return introduction + marker + "".join(f"\n{part}\n" for part in parts()) if marker else page


def parts() -> Iterator[str]:
    for heading, names in DESCRIBED.items():
        yield f"## {heading}"
        for name in names:
            yield from described(name)
    for heading, package in LISTED.items():
        yield f"## {heading}"
        yield f"Import these from `{package}`. `help()` on a class explains its settings."
        module = pkgutil.resolve_name(package)
        exports = {name: getattr(module, name) for name in sorted(module.__all__, key=str.lower)}
        rows = [
            (f"`{name}`", summary(export), ", ".join(f"`{each}`" for each in arguments(export)))
            for name, export in exports.items()
            if not any(f"{package}.{name}" in names for names in DESCRIBED.values())
        ]
        yield table(("Name", "What it is", "Arguments and defaults"), rows)


def described(name: str) -> Iterator[str]:
    subject = pkgutil.resolve_name(name)
    short_name, meanings = name.rpartition(".")[2], entries(subject)
    if short_name in RESULTS:
        yield from (f"### `{short_name}`", summary(subject))
        yield table(("Member", "Meaning"), [member(subject, each, meanings) for each in RESULTS[short_name]])
        return
    yield from (f"### `{name}`", summary(subject))
    given = arguments(subject)
    if meanings:
        yield table(("Argument", "Meaning"), [(f"`{each}`", meanings.get(bare(each), "")) for each in given])
    else:
        yield f"Call it as `{short_name}({', '.join(given)})`."
    if returned := section(subject, "Returns"):
        yield f"Returns: {prose(returned)}"


def member(result: type, name: str, meanings: dict[str, str]) -> tuple[str, str]:
    if name in meanings:
        return f"`{name}`", meanings[name]
    attribute = getattr(result, name)
    call = f"({', '.join(arguments(attribute))})" if inspect.isfunction(attribute) else ""
    return f"`{name}{call}`", summary(attribute)


def arguments(subject: Any) -> list[str]:
    """Each as a call would spell it, with its default."""
    if inspect.isclass(subject):
        subject = subject.__init__
    if subject is object.__init__:
        return []
    signature = inspect.signature(subject, annotation_format=annotationlib.Format.STRING)
    return [
        str(each.replace(annotation=each.empty)) if each.default is each.empty else f"{name}={spelled(each.default)}"
        for name, each in signature.parameters.items()
        if name != "self"
    ]


def spelled(value: Any) -> str:
    """A default value. A dataclass shows only the fields that differ from its own defaults."""
    if not dataclasses.is_dataclass(value):
        return repr(value).replace("<factory>", "...")
    usual = type(value)()
    fields = [each.name for each in dataclasses.fields(value) if getattr(value, each.name) != getattr(usual, each.name)]
    return f"{type(value).__name__}({', '.join(f'{name}={spelled(getattr(value, name))}' for name in fields)})"


def bare(argument: str) -> str:
    return argument.partition("=")[0].lstrip("*")


def summary(subject: Any) -> str:
    """The docstring's first paragraph."""
    return prose((inspect.getdoc(subject) or "").partition("\n\n")[0])


def section(subject: Any, heading: str) -> str:
    """The indented text under a heading of the docstring."""
    found = re.search(rf"^(?:{heading}):\n((?: .*\n?)+)", inspect.getdoc(subject) or "", re.M)
    return found[1] if found else ""


def entries(subject: Any) -> dict[str, str]:
    """What the docstring says of each argument or attribute."""
    found = re.findall(r"^    (\w+): (.*(?:\n     .*)*)", section(subject, "Args|Attributes"), re.M)
    return {name: prose(text) for name, text in found}


def prose(text: str) -> str:
    """Docstring text as one line of Markdown."""
    return re.sub(r":\w+:`~?", "`", " ".join(text.split())).replace("``", "`")


def table(header: tuple[str, ...], rows: list[Any]) -> str:
    lines = [" | ".join(cell.replace("|", r"\|") for cell in row) for row in [header, *rows]]
    return "\n".join([f"| {lines[0]} |", "|---" * len(header) + "|", *(f"| {line} |" for line in lines[1:])])
