"""A table as CSV, and what the other formats need to know of its shape."""

import csv
from io import StringIO
from itertools import groupby

import pandas as pd

from qexp.evaluation.scores.values import Score
from qexp.reports.blocks import ReportTable
from qexp.reports.style import LEAK_WARNING
from qexp.spreadsheet import inert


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
