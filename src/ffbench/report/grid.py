"""A table of text, and its LaTeX and Markdown, in which users' names stay text."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "±": r"$\pm$", "\n": " "}
    | {"†": r"\dag{}", "‡": r"\ddag{}", "§": r"\S{}", "↓": r"$\downarrow$"}
)
ROWS_A_PAGE = 44


class Bold(str):
    """A cell to be set in bold."""


@dataclass(eq=False)
class Grid:
    """One table.

    Attributes:
        groups: Its rows, in groups that rules set apart.
        labels: How many columns on the left hold words.
        data: The numbers behind it, one a row, for the CSV file.
    """

    name: str
    caption: str
    header: list[str]
    groups: list[list[list[str]]]
    data: pd.DataFrame
    labels: int = 1

    def markdown(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))

        rows = [self.header, ["---"] * len(self.header), *(row for group in self.groups for row in group)]
        lines = [f"| {' | '.join(_set(row, escape, '**%s**'))} |" for row in rows]
        return "\n".join([escape(self.caption), "", *lines, ""])

    def latex(self) -> str:
        """For a document that loads booktabs and graphicx. It shrinks to the text's width, and runs on over pages."""

        def line(row: list[str]) -> str:
            return " & ".join(_set(row, lambda text: text.translate(LATEX), r"\textbf{%s}")) + r" \\"

        pages: list[list[str]] = [[]]
        for group in filter(None, self.groups):
            if pages[-1] and len(pages[-1]) + len(group) > ROWS_A_PAGE:
                pages.append([])
            pages[-1] += [r"\midrule", *map(line, group)]
        columns, lines = "l" * self.labels + "r" * (len(self.header) - self.labels), []
        for number, page in enumerate(pages):
            caption = r"Continued.\par" if number else rf"\caption{{{self.caption.translate(LATEX)}}}"
            lines += [r"\begin{table}", r"\centering\small", caption]
            lines += [
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{columns}}}",
            ]
            lines += [r"\toprule", line(self.header), *page, r"\bottomrule", r"\end{tabular}}", r"\end{table}"]
        return "\n".join([*lines, ""])


def _set(row: list[str], escape: Callable[[str], str], bold: str) -> list[str]:
    return [bold % escape(cell) if isinstance(cell, Bold) else escape(cell) for cell in row]
