"""A table as CSV and as LaTeX."""

import csv
import re
import unicodedata
from functools import lru_cache
from io import StringIO
from itertools import groupby

import pandas as pd

from qexp.reports.blocks import ReportTable, Score, text
from qexp.reports.style import LEAK_WARNING, one_line
from qexp.spreadsheet import inert

_ESCAPES = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "\N{EN DASH}": r"\textendash{}",
    "…": r"\dots{}",
}
# Only a document class defines \section, so the file can tell whether it was \input or stands alone.
_LATEX = r"""% Compiles by itself. To \input it, load booktabs and longtable.
\ifdefined\section\def\qexpend{{}}\else
\documentclass{{article}}
\usepackage[paperwidth={width}cm,paperheight=30cm,margin=1.5cm]{{geometry}}
\usepackage[T1]{{fontenc}}
\usepackage{{booktabs,longtable}}
\def\qexpend{{\end{{document}}}}\begin{{document}}\setlength{{\LTcapwidth}}{{\textwidth}}
\fi
{{\footnotesize\setlength{{\tabcolsep}}{{3pt}}
\begin{{longtable}}{{{alignment}}}
\caption{{{caption}}}\\
\toprule
{head}
\midrule
\endhead
{body}
\bottomrule
\end{{longtable}}}}
\qexpend
"""


def textual(table: ReportTable) -> list[bool]:
    """For each column, whether it holds only words."""
    return [
        all(isinstance(row[column], str | None) for row in table.rows) for column in range(len(table.columns))
    ]


def head_groups(table: ReportTable) -> list[tuple[str, int]]:
    """Each heading over the columns' names with the number that it spans; empty if there is none."""
    groups = [(group, len(list(run))) for group, run in groupby(group for group, _ in table.heads)]
    return groups if any(group for group, _ in groups) else []


def to_csv(table: ReportTable) -> bytes:
    """Numbers in full, and the ends of each interval in columns of their own."""
    columns: list[list] = []
    for place, (group, name) in enumerate(table.heads):
        head = f"{group}: {name}" if group else name
        values = [row[place] for row in table.rows]
        columns.append([head, *(value.mean if isinstance(value, Score) else value for value in values)])
        if any(isinstance(value, Score) for value in values):
            columns += [
                [f"{head} {end}", *(getattr(v, end, None) for v in values)] for end in ("low", "high")
            ]
    if table.leaking:
        columns.append(["Warning", *[LEAK_WARNING] * len(table.rows)])
    words = list({value for column in columns for value in column if isinstance(value, str)})
    safe = dict(zip(words, inert(pd.Series(words, dtype="str")), strict=True))
    file = StringIO()
    csv.writer(file).writerows(
        [safe.get(value, value) for value in row] for row in zip(*columns, strict=True)
    )
    return file.getvalue().encode()


def to_latex(table: ReportTable) -> bytes:
    """A `longtable`, on a page that is wide enough for it."""

    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    names = [name for _, name in table.heads]
    head = [line([_escape(name) for name in names])]
    if groups := head_groups(table):
        head.insert(0, line([rf"\multicolumn{{{span}}}{{c}}{{{_escape(group)}}}" for group, span in groups]))
    body = [[text(value) for value in row] for row in table.rows]
    letters = sum(max(map(len, column)) + 2 for column in zip(names, *body, strict=True))
    letters += sum(max(len(group) - 12 * span, 0) for group, span in groups)
    warning = rf"\textbf{{{LEAK_WARNING}.}} " if table.leaking else ""
    return _LATEX.format(
        width=min(max(21, round(6 + 0.19 * letters)), 500),
        alignment="".join("l" if words else "r" for words in textual(table)),
        caption=f"{warning}{_escape(table.title)}. {_escape(table.note)}".strip(),
        head="\n".join(head),
        body="\n".join(line([_escape(cell) for cell in row]) for row in body),
    ).encode()


@lru_cache(maxsize=8192)
def _escape(words: str) -> str:
    """Text that prints as itself. A letter that pdfLaTeX has no glyph for becomes its code point."""

    def replacement(match: re.Match[str]) -> str:
        character = match[0]
        if character in "-,`":
            return character + "{}"  # or it would join the next one in a ligature
        accented = character < "\u0180" and unicodedata.normalize("NFD", character)[0].isascii()
        printable = accented or "\xa1" <= character <= "\xff" or character in "ŁłŒœ"
        return _ESCAPES.get(character, character if printable else f"U+{ord(character):04X}")

    return re.sub(r"[#$%&_{}\\~^<>|\[*]|[^ -~]|([-,`])(?=\1)", replacement, one_line(words, 900))
