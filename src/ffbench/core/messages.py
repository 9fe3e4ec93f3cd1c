"""Turning jsonargparse's nested reports into one line."""

import difflib
import inspect
import re
import sys
from collections.abc import Iterable

NOISE = re.compile(
    r"Does not validate|Subtypes:|Errors:|Given value|Parser key|Problem with given|Expected a <class 'NoneType'>"
)
UNKNOWN = re.compile(r"Option '([^']+)' is not accepted|unrecognized arguments: -*([^\s=]+)|accept option '([^']+)'")


def shorten(report: str, options: Iterable[str]) -> str:
    """The innermost cause in ``report``, with its key. ``options`` are the top-level ones, for suggestions."""
    if "arguments are required" in report:
        return "Say what to run: --config experiments/swe_fieldformer.yaml, or both --data and --model."
    keys = re.findall(r'Parser key "([^"]+)"', report)
    if unknown := UNKNOWN.search(report):
        name = next(filter(None, unknown.groups()))
        classes = re.findall(r"class_path '([^']+)'", report)
        known = _settings_of(classes[-1]) if classes else [option.lstrip("-") for option in options]
        close = difflib.get_close_matches(name, known, 1)
        listing = f"--{keys[0]}.help CLASS" if keys else "--help"
        cure = f"did you mean '{close[0]}'?" if close else f"{listing} lists the settings."
        return f"'{'.'.join([*keys, name])}' is not a setting; {cure}"
    causes = [line.strip(" -") for line in report.splitlines() if line.strip() and not NOISE.search(line)]
    cause = re.sub(r"<class '([^']+)'>|typing\.Literal", r"\1", " or ".join(causes[:2]))[:300]
    if "No module named" in cause:
        cause += "; check the class's path, and put a module of your own on PYTHONPATH, as in PYTHONPATH=. ffbench"
    return f"{'.'.join(keys)}: {cause}" if keys else cause


def _settings_of(class_path: str) -> list[str]:
    """The argument names of a class that the parser has already imported, with those of its dataclass defaults."""
    module, _, name = class_path.rpartition(".")
    kind = getattr(sys.modules.get(module), name, None)
    parameters = inspect.signature(kind).parameters.values() if kind else ()
    nested = [
        f"{each.name}.{inner}" for each in parameters for inner in getattr(each.default, "__dataclass_fields__", ())
    ]
    return [each.name for each in parameters] + nested
