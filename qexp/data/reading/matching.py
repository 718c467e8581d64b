"""Finds a plan's columns in new cells, by name or else by position, and refuses cells that lack them."""

import re
from difflib import get_close_matches

from qexp.data.plan import BY_PATH, Plan
from qexp.data.tabular.cells import Cells
from qexp.data.tabular.files import one_column
from qexp.data.tabular.names import some
from qexp.errors import UserError, require
from qexp.wording import plural

_SERIES = 30  # numbered inputs; fewer are more likely to be sensors, to which one may be added


def own_names(plan: Plan, cells: Cells) -> list[str]:
    """The columns that the file itself holds."""
    attached = {*plan.attached, *BY_PATH.values()}
    return [name for name in cells.names if name not in attached]


def by_position(plan: Plan, cells: Cells, *, labelled: bool) -> dict[str, str]:
    """The cells' name for each column of a plan, where neither file has a header."""
    # Without the label, the columns after it have moved one to the left.
    names = [name for name in map(str, range(plan.width)) if labelled or name != plan.label]
    found = dict(zip(names, own_names(plan, cells), strict=False))
    return found | {name: name for name in plan.attached if name in cells.names}


def holds_label(plan: Plan, cells: Cells) -> bool:
    """Whether a file without a header has the label where the training file had it."""
    count, labelled = len(own_names(plan, cells)), plan.label is not None
    require(
        count in (plan.width, plan.width - labelled),
        f"{cells.origin} has {count} columns and no header, but the training file had "
        f"{plan.width}{' with its label' if labelled else ''}. Give it the same columns, in that order.",
    )
    require(
        count == plan.width or plan.label == str(plan.width - 1) or cells.written < plan.written,
        f"{cells.origin} has no header and an empty last column, so its label may or may not be "
        "there. Write NA for the gaps, or remove the separator at the end of each row.",
    )
    return count == plan.width


def by_name(plan: Plan, cells: Cells) -> dict[str, str]:
    """The cells' name for each column of a plan that they have."""
    count = len(own_names(plan, cells))
    require(
        cells.named or not plan.inputs[0].isdecimal() or count in (len(plan.inputs), plan.width),
        f"{cells.origin} has {count} columns and no header, but the detector reads "
        f"{len(plan.inputs)}. Give it the same columns, in that order.",
    )
    wanted = dict.fromkeys([*plan.inputs, *plan.ids, *plan.constants, *filter(None, [plan.label])])
    exact = set(wanted).intersection(cells.names)
    matches = {name: cells.match(name) for name in wanted}
    # Columns `t` and `T` must not both be served by the one that is present.
    found = {
        name: match for name, match in matches.items() if match and (match == name or match not in exact)
    }
    if missing := _missing(plan, found):
        require(len(cells.names) > 1 or len(wanted) == 1 or found, one_column(cells))
        near = get_close_matches(missing[0], sorted(set(cells.names) - set(found.values()))[:1000], n=1)
        remedy = f"If '{near[0]}' is meant, rename it." if near else "Add what is missing."
        raise UserError(
            f"{cells.origin} lacks the {plural(len(missing), 'column')} {some(map(repr, missing))}, "
            f"which the detector needs. {remedy if cells.named else 'Add a row of column names.'}"
        )
    if plan.series is None:
        _refuse_longer_rows(plan, cells)
    return found


def _missing(plan: Plan, found: dict[str, str]) -> list[str]:
    """The inputs that were not found, and that the rows cannot be read without."""
    absent, inputs = [name for name in plan.inputs if name not in found], list(plan.inputs)
    if plan.series is not None:  # where series may end early, so may the header
        only_the_end = absent == inputs[len(inputs) - len(absent) :] and len(absent) < len(inputs) - 1
        return [] if plan.series.any_length and only_the_end else absent
    return absent if len(absent) == len(inputs) else [name for name in absent if name not in plan.constants]


def _refuse_longer_rows(plan: Plan, cells: Cells) -> None:
    """Inputs `t0` to `t59` are samples, so `t60` shows a longer series."""
    numbered = [parts for name in plan.inputs if (parts := re.fullmatch(r"(\D+)(\d+)", name))]
    stems = {parts[1] for parts in numbered}
    if plan.header and len(numbered) == len(plan.inputs) >= _SERIES and len(stems) == 1:
        following = f"{stems.pop()}{max(int(parts[2]) for parts in numbered) + 1}"
        require(
            following in plan.header or not cells.match(following),
            f"{cells.origin} goes on past '{plan.inputs[-1]}', where the training file ended. "
            f"Remove '{following}' and the columns after it, or train on rows as long as these.",
        )
