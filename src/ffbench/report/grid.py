"""A table of text, and its Markdown, in which users' names stay text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import NamedTuple

import pandas as pd

ABSENT = "-"
SEEDS_LINE = "std over seeds"


@dataclass(frozen=True)
class Cell:
    """A figure.

    Attributes:
        error: The bootstrap's standard deviation, which follows it after ±.
        published: A published figure, which follows it in brackets.
        seeds: Its spread over seeds, which stands on a line of its own beneath it.
        hardware: What it was measured on, if it is a time.
    """

    text: str
    bold: bool = False
    error: str = ""
    published: str = ""
    seeds: str = ""
    hardware: tuple[str, ...] = ()


class Column(NamedTuple):
    """Neighbouring columns with the same ``span`` stand under it together."""

    title: str
    span: str = ""


type Line = Sequence[str | Cell]
"""A cell for each column, or a single one, which is a heading."""


@dataclass(eq=False)
class Panel:
    """Lines under one header.

    Attributes:
        labels: The titles of the columns on the left, which hold words.
        groups: The lines, in groups that rules set apart.
        title: What tells it from the table's other panels.
    """

    labels: list[str]
    columns: list[Column]
    groups: list[list[Line]]
    title: str = ""

    def cells(self) -> Iterator[Cell]:
        return (as_cell(cell) for group in self.groups for line in group for cell in line)

    def seeds_line(self, line: Line) -> list[str] | None:
        """What stands beneath ``line``, if any of its figures has several seeds."""
        spreads = [as_cell(cell).seeds for cell in line[len(self.labels) :]]
        return [*[""] * (len(self.labels) - 1), SEEDS_LINE, *spreads] if any(spreads) else None


@dataclass(eq=False)
class Grid:
    """One table.

    Attributes:
        name: That of its files, and its LaTeX label after ``tab:``.
        data: The numbers behind it, one a line, for the CSV file.
        notes: Paragraphs that stand beneath it.
    """

    name: str
    caption: str
    panels: list[Panel]
    data: pd.DataFrame
    notes: list[str] = field(default_factory=list)

    def cells(self) -> Iterator[Cell]:
        return (cell for panel in self.panels for cell in panel.cells())

    def hardware(self) -> dict[str, str]:
        """The letter that marks the seconds of each machine; an empty one if there is a single machine."""
        machines = list(dict.fromkeys(machine for cell in self.cells() for machine in cell.hardware))
        if len(machines) == 1:
            return {machines[0]: ""}
        return {machine: ascii_lowercase[index % 26] * (1 + index // 26) for index, machine in enumerate(machines)}

    def markdown(self) -> str:
        letters = self.hardware()
        tables = [_markdown_panel(panel, letters) for panel in self.panels]
        return "\n\n".join([_escaped(self.caption), *tables, *map(_escaped, self.notes)]) + "\n"


def as_cell(cell: str | Cell) -> Cell:
    return Cell(cell) if isinstance(cell, str) else cell


def printable(text: str) -> str:
    """Without control characters, by which a name could steer a terminal or TeX."""
    return "".join(character if character.isprintable() else " " for character in text)


def marks(cell: Cell, letters: dict[str, str]) -> str:
    """The letters of its hardware."""
    return ",".join(sorted(filter(None, (letters[machine] for machine in cell.hardware))))


def markdown_table(header: list[str], lines: Sequence[list[str]]) -> str:
    """From cells that are Markdown already."""
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines])


def _markdown_panel(panel: Panel, letters: dict[str, str]) -> str:
    def text(cell: Cell) -> str:
        figure = _escaped(cell.text) + (f" ± {cell.error}" if cell.error else "")
        bracketed = cell.published or marks(cell, letters)
        return (f"**{figure}**" if cell.bold else figure) + (f" ({bracketed})" if bracketed else "")

    header = [*panel.labels, *(f"{column.span} {column.title}" for column in panel.columns)]
    lines = []
    for line in (line for group in panel.groups for line in group):
        cells = [text(as_cell(cell)) for cell in line]
        lines.append(cells if len(cells) > 1 else [f"**{cells[0]}**", *[""] * (len(header) - 1)])
        if beneath := panel.seeds_line(line):
            lines.append([f"*{cell}*" if cell else "" for cell in beneath])
    table = markdown_table(list(map(_escaped, header)), lines)
    return f"**{_escaped(panel.title)}**\n\n{table}" if panel.title else table


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
