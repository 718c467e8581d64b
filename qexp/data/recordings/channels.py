"""Tells a recording's channels from its clock, counters and text."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from qexp.data.formats.array_channels import spellings
from qexp.data.recordings.clocks import HEAD, counts_round, has_coarse_clock, runs_evenly
from qexp.data.roles.columns import COUNTER, TIMESTAMP, interpret, looks_like_label
from qexp.data.roles.machines import machine_columns
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.dates import holds_dates
from qexp.data.tabular.names import setting, some
from qexp.errors import UserError, require
from qexp.questions import Answer, OpenQuestions, Question

LIKE_LABEL, CLOCK_PART, TEXT = "looks like a label", "part of a clock", "text"


def find(cells: Cells, name: str, option: str) -> str:
    """The column that an option names."""
    if found := next(filter(None, map(cells.match, spellings(name, cells.aliases))), None):
        return found
    for other in spellings(name, cells.aliases):
        require(
            other not in cells.unread,
            f"{cells.origin}: '{name}' has {cells.unread.get(other)}. Choose channels of real numbers that "
            "have one length and one rate.",
        )
    try:
        return replace(cells, named=cells.named or bool(cells.aliases)).find(name, option)
    except UserError as error:
        raise UserError(str(error) if cells.origin in str(error) else f"{cells.origin}: {error}") from None


def survey(cells: Cells, taken: Collection[str], *, sound: bool) -> tuple[list[str], dict[str, str]]:
    """Of the columns that are not taken: the channels, and why each of the others is none."""
    names = [name for name in cells.names if name not in taken]
    if sound or len(cells.names) == 1:
        return names, {}
    first = head(cells)
    reasons = {name: reason for name in names if (reason := _reason(cells, first, name))}
    if clock(reasons) is None and cells.names[0] in set(names) - set(reasons) and has_coarse_clock(cells):
        reasons = {cells.names[0]: TIMESTAMP} | reasons
    reasons |= dict.fromkeys(_clock_parts(first, names, reasons), CLOCK_PART)
    return [name for name in names if name not in reasons], reasons


def other_columns(cells: Cells, taken: Collection[str]) -> dict[str, str]:
    """Why each column beside the chosen channels is left out. A bad cell in one of them is no error."""
    reasons = {name: "not in dataset.channels" for name in cells.names if name not in taken}
    first = head(cells)
    for name in reasons:
        with suppress(UserError):
            if _reason(first, first, name) == TIMESTAMP:
                reasons[name] = TIMESTAMP
    return reasons


def head(cells: Cells) -> Cells:
    """The first rows, which show what a column is."""
    return replace(cells, table=cells.table.slice(0, HEAD), rows=cells.rows[:HEAD])


def clock(reasons: dict[str, str]) -> str | None:
    """The first column that was left out as a time."""
    return next((name for name, reason in reasons.items() if reason == TIMESTAMP), None)


def machine_column(cells: Cells, taken: Collection[str], *, window: int) -> str | None:
    """The column that names machines, provided that each has samples enough for a window."""
    for name, codes in machine_columns(cells, taken).items():
        sizes = np.bincount(codes)
        # Whole numbers under a name such as `Id` may be a current, which neither keeps nor takes turns.
        stacked = np.count_nonzero(np.diff(codes)) < len(codes) / window
        orderly = stacked or np.ptp(sizes) <= 1 or cells.numbers_if_any(name) is None
        if orderly and np.median(sizes) >= window and not cells.categories(name).isna().any():
            return name
    return None


def ask_about_runs(cells: Cells, names: Sequence[str]) -> None:
    """Groups of arrays that repeat each other's names may be sensors, or runs that follow each other."""
    members = defaultdict(list)
    for name in names if cells.aliases else ():
        group, _, own = name.rpartition(".")
        if group and not own.isdecimal():
            members[group].append(own)
    if len(set(map(tuple, members.values()))) == len(members):
        return
    first = next(iter(members))
    answers = (
        Answer("If they were recorded together", (setting("dataset.channels", list(names)),)),
        Answer(
            "To read the first alone",
            (setting("dataset.channels", [f"{first}.{own}" for own in members[first]]),),
        ),
    )
    finding = (
        f"{cells.origin} has the same channels in several groups ({some(members, 4)}). "
        "If these are several runs, save each as a file."
    )
    raise OpenQuestions([Question(finding, answers)])


def _clock_parts(first: Cells, names: list[str], reasons: dict[str, str]) -> list[str]:
    """Columns that count round and round, such as microseconds, and the seconds, minutes and hours before."""
    parts = []
    for index, name in enumerate(names):
        if reasons.get(name) not in (None, COUNTER, TIMESTAMP) or holds_dates(first, name):
            continue
        finer = first.parse(name).values
        if not (np.array_equal(finer, np.rint(finer)) and counts_round(finer)):
            continue
        carried = []
        for before in reversed(names[max(0, index - 3) : index]):
            coarser = first.parse(before).values
            # A field of a clock moves only when the finer one starts again.
            if not np.isin(coarser, range(61)).all() or np.diff(coarser)[np.diff(finer) >= 0].any():
                break
            carried.append(before)
            finer = coarser
        if name not in reasons or len(carried) > 1:
            parts += [name, *carried]
    return parts


def _reason(cells: Cells, first: Cells, name: str) -> str | None:
    # A measurement shows in its first rows.
    column = interpret(first if len(np.unique(first.parse(name).values % 1)) > 30 else cells, name)
    if isinstance(column, str):
        return column
    if looks_like_label(name, column):
        return LIKE_LABEL
    if isinstance(column, pd.Categorical):
        return TEXT
    if runs_evenly(column[:HEAD]):
        return COUNTER if abs(column[1] - column[0]) == 1 else TIMESTAMP
    return "empty" if np.isnan(column).all() else None
