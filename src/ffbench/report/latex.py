"""A table as LaTeX, in which users' names stay text, and all tables as one PDF."""

import math
import re
import shutil
import subprocess
import tempfile
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched, chain, groupby
from pathlib import Path

from ffbench.core.errors import FFBenchError, require
from ffbench.report.grid import Cell, Grid, Line, Panel, as_cell, marks, printable

# Symbols come from the mathematical fonts, which every installation has as outlines.
SYMBOLS = {"±": r"\pm", "†": r"\dagger", "‡": r"\ddagger", "§": r"\mathsection", "↓": r"\downarrow", "µ": r"\mu"}
SYMBOLS |= {"°": r"^\circ", "¹": "^1", "²": "^2", "³": "^3", "⁻": "^-", "−": "-"}
SYMBOLS |= {letter: "\\" + unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"}
SYMBOLS |= {"λ": r"\lambda", "Δ": r"\Delta", "Ω": r"\Omega"}
ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "`": "{`}", '"': r'\texttt{"}'}
    | {character: f"${code}$" for character, code in SYMBOLS.items()}
)
WIDEST = 144
"""In digits: the widest panel that shrinks to a page and stays easy to read."""
LINES_A_PAGE = 54
SECONDS_TO_COMPILE = 300
PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[margin=14mm,includefoot,footskip=7mm]{geometry}
\usepackage{booktabs,graphicx}
\IfFileExists{lmodern.sty}{\usepackage[T1]{fontenc}\usepackage{lmodern}}{}
\makeatletter
% Tables stand in order, under the names of their files.
\renewenvironment{table}{\par\noindent\begin{minipage}{\linewidth}\def\@captype{table}\bookmark}%
  {\end{minipage}\par\vspace{9mm}}
\long\def\@makecaption#1#2{\parbox{\linewidth}{\small\textbf{\name.} #2}\par}
\newcommand\nexttable[2]{\def\name{#1}\gdef\bookmark{\gdef\bookmark{}%
  \pdfdest name{#2} xyz \pdfoutline goto name{#2} {#2}}}
% A character that the fonts lack shows as its number, or else as a question mark.
\newcommand\fallback[2]{\ifcsname u8:\detokenize{#1}\endcsname\else\DeclareUnicodeCharacter{#2}{[U+#2]}\fi}
\def\TextSymbolUnavailable#1{?}
\makeatother
\emergencystretch=3em
"""


def latex(grid: Grid) -> str:
    """For a document that loads booktabs and graphicx. It shrinks to fit the page, and runs on over pages."""
    letters = grid.hardware()
    pages: list[list[Panel]] = [[]]
    for panel in (short for whole in grid.panels for narrow in _narrow(whole) for short in _short(narrow)):
        if pages[-1] and sum(map(_height, [*pages[-1], panel])) > LINES_A_PAGE:
            pages.append([])
        pages[-1].append(panel)
    label = f"tab:{grid.name}"
    lines: list[str] = []
    for number, page in enumerate(pages, 1):
        lines += [r"\begin{table}", r"\centering\small\setlength{\tabcolsep}{4pt}"]
        lines += [rf"\caption{{{_text(grid.caption)}}}\label{{{label}}}" if number == 1 else r"\emph{Continued.}"]
        lines += [
            r"\par\medskip",
            r"\resizebox*{!}{\ifdim\totalheight>.77\textheight.77\textheight\else\totalheight\fi}{%",
        ]
        lines += [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        lines += [
            r"\begin{tabular}{@{}c@{}}",
            "\\\\ \\addlinespace[2ex]\n".join(_tabular(each, letters) for each in page),
        ]
        lines += [r"\end{tabular}}}"]
        if number == len(pages) and grid.notes:
            notes = "\\par\n".join(map(_text, grid.notes))
            lines += [r"\par\medskip", rf"\parbox{{\linewidth}}{{\footnotesize\raggedright {notes}}}"]
        lines += [r"\end{table}"]
    return "\n".join([*lines, ""])


def pdf(tables: dict[str, str]) -> bytes:
    """One document of the LaTeX of ``tables``, each under its name."""
    program = shutil.which("pdflatex")
    require(program, "pdflatex is not installed")
    body = "".join(
        rf"\nexttable{{{_text(name)}}}{{{name.encode('ascii', 'xmlcharrefreplace').decode().replace('&#', '')}}}{text}"
        for name, text in tables.items()
    )
    fallbacks = "".join(rf"\fallback{{{each}}}{{{ord(each):04X}}}" for each in sorted(set(body)) if not each.isascii())
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "tables.tex")
        source.write_text(rf"{PREAMBLE}{fallbacks}\begin{{document}}{body}\end{{document}}", encoding="utf-8")
        command = [str(program), "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", source.name]
        try:
            result = subprocess.run(
                command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=SECONDS_TO_COMPILE
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise FFBenchError(f"pdflatex did not finish ({error})") from error
        cause = re.search(r"^! (.*)", result.stdout.decode(errors="replace"), re.MULTILINE)
        require(result.returncode == 0, f"pdflatex failed ({cause[1].strip() if cause else 'it gave no reason'})")
        return source.with_suffix(".pdf").read_bytes()


def _text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", printable(text).translate(ESCAPES))  # which would join into a dash


def _cell(cell: Cell, letters: dict[str, str]) -> str:
    text = _text(cell.text)
    if cell.bold:
        text = rf"{{\fontseries{{b}}\selectfont {text}}}"  # a bold whose digits are no wider
    if cell.error:
        text += rf"{{\scriptsize\,$\pm${cell.error}}}"
    if cell.published:
        text += rf"{{\footnotesize\ ({cell.published})}}"
    if mark := marks(cell, letters):
        text += rf"\textsuperscript{{\,{mark}}}"
    return text


def _tabular(panel: Panel, letters: dict[str, str]) -> str:
    def row(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    def heading(text: str) -> str:
        return row([rf"\multicolumn{{{left + len(panel.columns)}}}{{l}}{{\textbf{{{_text(text)}}}}}"])

    left = len(panel.labels)
    lines = [rf"\begin{{tabular}}{{{'l' * (left + len(panel.columns))}}}", r"\toprule"]
    if panel.title:
        lines.append(heading(panel.title))
    if any(column.span for column in panel.columns):
        spans = [(panel.columns[places[0]].span, places) for places in _spans(panel)]
        titles = [rf"\multicolumn{{{len(places)}}}{{c}}{{{_text(span)}}}" for span, places in spans]
        rules = [rf"\cmidrule(lr){{{left + places[0] + 1}-{left + places[-1] + 1}}}" for span, places in spans if span]
        lines += [row([""] * left + titles), "".join(rules)]
    lines.append(row([_text(title) for title in [*panel.labels, *(column.title for column in panel.columns)]]))
    for group in filter(None, panel.groups):
        lines.append(r"\midrule")
        for line in group:
            cells = [_cell(as_cell(cell), letters) for cell in line]
            lines.append(row(cells) if len(cells) > 1 else heading(as_cell(line[0]).text))
            if beneath := panel.seeds_line(line):
                cells = [rf"{{\scriptsize\itshape {_text(cell)}}}" if cell else "" for cell in beneath]
                cells[left - 1] = rf"\quad{cells[left - 1]}"
                lines[-1] += "[-0.4ex]"
                lines.append(row(cells))
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _spans(panel: Panel) -> list[list[int]]:
    """The places of the columns that stand together. A column without a span stands alone."""
    keys = [column.span or place for place, column in enumerate(panel.columns)]
    return [list(places) for _, places in groupby(range(len(keys)), keys.__getitem__)]


def _narrow(panel: Panel) -> Iterator[Panel]:
    """The fewest panels, with about equally many spans, that are each at most :data:`WIDEST` wide."""
    spans, left = _spans(panel), len(panel.labels)
    titles = [*panel.labels, *(column.title for column in panel.columns)]
    lines: list[Line] = [titles, *(line for group in panel.groups for line in group if len(line) > 1)]
    widths = [2 + max(_width(as_cell(cell)) for cell in column) for column in zip(*lines, strict=True)]
    for count in range(1, len(spans) + 1):
        parts = [list(chain(*part)) for part in batched(spans, math.ceil(len(spans) / count), strict=False)]
        if all(sum(widths[:left]) + sum(widths[left + place] for place in part) <= WIDEST for part in parts):
            break
    for part in parts:
        kept = [*range(left), *(left + place for place in part)]
        groups: list[list[Line]] = [
            [[line[place] for place in kept if place < len(line)] for line in group] for group in panel.groups
        ]
        yield replace(panel, columns=[panel.columns[place] for place in part], groups=groups)


def _width(cell: Cell) -> float:
    small = cell.error + cell.published
    return max(len(cell.text) + (0.8 * len(small) + 2 if small else 0), 0.8 * len(cell.seeds))


def _short(panel: Panel) -> Iterator[Panel]:
    """Panels that each fit on a page. A group is cut only if it is longer than one."""
    groups: list[list[Line]] = []
    for group in panel.groups:
        is_long = _height(replace(panel, groups=[group])) > LINES_A_PAGE
        for part in map(list, batched(group, LINES_A_PAGE // 2 - 2, strict=False)) if is_long else [group]:
            if groups and _height(replace(panel, groups=[*groups, part])) > LINES_A_PAGE:
                yield replace(panel, groups=groups)
                groups = []
            groups.append(part)
    yield replace(panel, groups=groups)


def _height(panel: Panel) -> float:
    """In lines, with its header and rules."""
    lines = [line for group in panel.groups for line in group]
    return 3 + bool(panel.title) + len(panel.groups) / 2 + sum(1.8 if panel.seeds_line(line) else 1 for line in lines)
