"""The readings that a file's own marks and quality flags call doubtful."""

import re

import numpy as np
from numpy.typing import NDArray

from ffbench.io.reading.names import words
from ffbench.io.reading.numbers import Kind
from ffbench.io.reading.profiles import Profile

_BAD = r"(.* )?(suspect|bad|invalid|not valid|(doubt|question|erro|fail|reject|fault|malfunc|unreliab)\w*|poor)( .*)?"
_GOOD = r"|0|ok|good|valid|pass\w*|false|v|g|a|p|(no|not) .*"
RARE = 0.2
"""Conventions differ, so a flag that does not say what it means counts only on under this share of the rows."""


def doubtful(columns: list[Profile], flags: list[Profile], order: list[str]) -> dict[str, NDArray]:
    """(R,) for each of ``columns`` that has a doubtful reading. ``order`` is that of the table's columns."""
    found = {}
    for column in columns:
        marked = column.kinds == Kind.MARKED
        if 0 < column.counts[marked].sum() < len(column.column.codes) * column.share / 2:  # or the mark is a unit
            found[column.name] = marked[column.column.codes]
    names = {words(each.name): each.name for each in columns}
    for flag in flags:
        if (bad := _bad_cells(flag)).any():
            # A flag is of the column that it names; or else of the one before it, unless it is the only flag.
            named = max((name for name in names if f" {name} " in f" {words(flag.name)} "), key=len, default=None)
            before = [name for name in order[: order.index(flag.name)] if words(name) in names][-1:]
            for name in [names[named]] if named else before if len(flags) > 1 and before else names.values():
                found[name] = found.get(name, False) | bad[flag.column.codes]
    return found


def _bad_cells(flag: Profile) -> NDArray:
    name, cells = words(flag.name), [words(cell) for cell in flag.column.texts()]
    said = np.array([bool(re.fullmatch(_BAD, cell)) and not cell.startswith("no ") for cell in cells])
    if re.search(r"\bvalid", name):
        return said | (flag.numbers <= 0) | np.isin(cells, ["false", "no", "n"])
    usual = cells[flag.counts.argmax()]
    if not re.search(r"\b(q ?flags?|flags?|qc|qa|q|quality)\b", name) or not re.fullmatch(_GOOD + "|1", usual):
        guessed = np.array([cell.partition(" ")[0] == "s" for cell in cells])
    elif usual == "1":  # the scale of the oceanographers: 1 good, 2 not checked, 3 suspect, 4 bad
        guessed = np.isin(cells, ["3", "4"])
    else:
        guessed = np.array([not re.fullmatch(_GOOD + "|t|e", cell) for cell in cells])
    return said | (guessed & (flag.counts[guessed].sum() < RARE * flag.counts.sum()))
