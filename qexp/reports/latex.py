"""A table as LaTeX floats that fit a two-column journal: in one column, or else across both."""

import re
import textwrap
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, takewhile

from qexp.evaluation.scores.values import Score
from qexp.reports.blocks import ReportTable, Value, text
from qexp.reports.export import textual
from qexp.reports.style import LEAK_WARNING, one_line

# What a column of 8 cm holds at \footnotesize: digits across, and lines down beside a caption.
DIGITS, LINES = 54, 44
_ACROSS_BOTH = 2 * DIGITS + 3
# A table is shrunk to this share of its size rather than cut in two.
_SMALLEST = 0.85
# Letters in a line: of a column that names the rows, of a heading at least, of any other cell, and of a word.
_NAMES, _HEAD, _WORDS, _LONGEST_WORD = 18, 7, 26, 20
# In digits: the space between two columns, and the widths of narrow and wide characters.
_PADDING, _NARROW, _WIDE = 1.4, 0.68, 1.55
# LaTeX holds only so many floats that wait for a page.
_WAITING = 12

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
_OPENING = r"""% Compiles by itself. To \input it, load booktabs and graphicx.
\ifdefined\section\def\qexpend{}\else
\documentclass[twocolumn]{article}
\usepackage[T1]{fontenc}
\usepackage{booktabs,graphicx}
\def\qexpend{\end{document}}\begin{document}
\fi
\providecommand{\qexplines}[2]{\begin{tabular}[t]{@{}#1@{}}#2\end{tabular}}
\providecommand{\qexpfit}[1]{\sbox0{#1}%
\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{#1}}\fi\fi\usebox0}
"""
_FLOAT = r"""\begin{{{environment}}}[tp]
\caption{{{caption}}}\label{{{label}}}
\centering\smallskip\footnotesize\setlength{{\tabcolsep}}{{3pt}}
\qexpfit{{\begin{{tabular}}{{@{{}}{alignment}@{{}}}}
\toprule
{head}
\midrule
{body}
\bottomrule
\end{{tabular}}}}
\end{{{environment}}}
"""


def to_latex(table: ReportTable, label: str) -> bytes:
    r"""The table, in as many floats as it needs. Each repeats the columns that name the rows.

    Args:
        label: The first float is `\ref{tab:LABEL}`, and the next ones `tab:LABEL-2` and so on.

    Example:
        >>> table = ReportTable("Scores", ["Model", "F1"], [["qnn", Score(0.9, 0.8, 0.95)]])
        >>> r"\caption{Scores.}\label{tab:scores}" in to_latex(table, "scores").decode()
        True
    """
    layout = _Layout(table)
    floats: list[str] = []
    for rows in layout.row_parts():
        for columns in layout.column_parts():
            words = (
                [f"{table.title}, continued."] if floats else [f"{table.title}.", *layout.facts, table.note]
            )
            warning = rf"\textbf{{{LEAK_WARNING}.}} " if table.leaking else ""
            floats.append(
                _FLOAT.format(
                    environment="table" if layout.width(columns) <= DIGITS else "table*",
                    caption=warning + _escape(" ".join(words).strip()),
                    label=f"tab:{label}-{len(floats) + 1}" if floats else f"tab:{label}",
                    alignment="".join(layout.sides[column] for column in columns),
                    head=layout.head(columns),
                    body="\n".join(layout.row(row, columns) for row in rows),
                )
            )
    pages = ["".join(floats[start : start + _WAITING]) for start in range(0, len(floats), _WAITING)]
    return (_OPENING + "\\clearpage\n".join(pages) + "\\qexpend\n").encode()


class _Layout:
    """A table's cells as short lines of text, and where it must be cut.

    Attributes:
        facts: Sentences that stand for the leading columns, and the counts, in which all rows are alike.
        names: As many of the other leading columns of words as it takes to tell the rows apart.
    """

    def __init__(self, table: ReportTable) -> None:
        self.table, words = table, textual(table)
        self.sides = ["l" if is_text else "r" for is_text in words]
        leading = list(takewhile(lambda column: words[column], range(min(len(words) - 1, 4))))
        counts = [c for c, value in enumerate(table.rows[0] if table.rows else ()) if isinstance(value, int)]
        alike = [
            c for c in leading + counts if len(table.rows) > 1 and len({row[c] for row in table.rows}) == 1
        ]
        self.facts = [f"{table.heads[c][1]}: {text(table.rows[0][c])}." for c in alike]
        self.names: list[int] = []
        rest = [column for column in range(len(words)) if column not in alike]
        for column in rest:
            named = {tuple(row[name] for name in self.names) for row in table.rows}
            if column not in leading or (self.names and len(named) == len(table.rows)):
                break
            self.names.append(column)
        self.values = [column for column in rest if column not in self.names]
        limits = [_NAMES if column in self.names else _WORDS for column in range(len(words))]
        self.cells = [[_lines(value, limits[c]) for c, value in enumerate(row)] for row in table.rows]
        self.widths = []
        for column, (_, name) in enumerate(table.heads):
            lines = [line for row in self.cells for line in row[column]] + _wrapped(name, _HEAD)
            self.widths.append(max(map(_digits, lines)))

    def column_parts(self) -> list[list[int]]:
        """The columns of each float. Columns under one heading stay together where they can."""
        if self.width(self.names + self.values) * _SMALLEST <= _ACROSS_BOTH:
            return [self.names + self.values]
        room = _ACROSS_BOTH - self.width(self.names)
        pieces: list[list[int]] = []
        for group, run in groupby(self.values, lambda column: self.table.heads[column][0]):
            columns = list(run)
            pieces += [columns] if group and self.width(columns) <= room else [[c] for c in columns]
        parts: list[list[int]] = [[]]
        for piece in pieces:
            if parts[-1] and self.width(parts[-1] + piece) > room:
                parts.append([])
            parts[-1] += piece
        return [self.names + part for part in parts]

    def row_parts(self) -> list[list[int]]:
        """The rows of each float."""
        parts: list[list[int]] = [[]]
        used = 0
        for place, row in enumerate(self.cells):
            height = max(map(len, row))
            if parts[-1] and used + height > LINES:
                parts.append([])
                used = 0
            parts[-1].append(place)
            used += height
        return parts

    def head(self, columns: Sequence[int]) -> str:
        """The headings of groups of columns, if there are any, and then the columns' names."""
        heads, spans = self.table.heads, []
        for group, run in groupby(columns, lambda column: heads[column][0]):
            own = list(run)
            words = _stacked(_wrapped(group, int(0.85 * self.width(own))), "c")
            spans.append(rf"\multicolumn{{{len(own)}}}{{c}}{{{words}}}")
        names = [
            _stacked(_wrapped(heads[c][1], max(int(0.8 * self.widths[c]), _HEAD)), self.sides[c])
            for c in columns
        ]
        lines = [spans, names] if any(heads[column][0] for column in columns) else [names]
        return "\n".join(" & ".join(line) + r" \\" for line in lines)

    def row(self, row: int, columns: Sequence[int]) -> str:
        """One row's cells."""
        cells = [_stacked(self.cells[row][column], self.sides[column]) for column in columns]
        return " & ".join(cells) + r" \\"

    def width(self, columns: Sequence[int]) -> float:
        """In digits."""
        return sum(self.widths[column] + _PADDING for column in columns)


def _lines(value: Value, limit: int) -> list[str]:
    if isinstance(value, Score):
        return [text(value.mean), re.sub(r"\b0\.", ".", value.interval)]
    return _wrapped(text(value), limit)


def _wrapped(words: str, limit: int) -> list[str]:
    broken = re.sub(rf"(\S{{{_LONGEST_WORD}}})(?=\S\S)", r"\1 ", one_line(words, 400))
    return textwrap.wrap(broken, max(limit, 1), break_long_words=False) or [""]


def _digits(line: str) -> float:
    """About how wide a line is, in digits."""
    narrow, wide = len(re.findall(r"[ .,:()\[\]_filjt-]", line)), len(re.findall(r"[A-Zmw+=<%]", line))
    return len(line) - narrow - wide + _NARROW * narrow + _WIDE * wide


def _stacked(lines: Sequence[str], side: str) -> str:
    escaped = r"\\".join(map(_escape, lines))
    return escaped if len(lines) == 1 else rf"\qexplines{{{side}}}{{{escaped}}}"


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
